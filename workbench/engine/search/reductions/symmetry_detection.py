"""Finds machines that can trade places without anything else being able to tell."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import astuple, replace

from workbench.engine.network import Network
from workbench.ir.commands import Command
from workbench.ir.lower.transitions import Layout
from workbench.model.expressions import Compare, Value, Var
from workbench.model.steps import Write

# A constant that stands for one machine in a shared variable, as 3 does in `turn := 3` and `turn == 3`.
Badge: TypeAlias = tuple[Var, Value]


class SymmetricMachine(NamedTuple):
    """What only this machine names. Its twins list theirs in the same order."""

    variables: list[Var]
    badges: list[Badge]


def symmetric_groups(network: Network, observers: Iterable[Command]) -> list[list[SymmetricMachine]]:
    """Twins are the same but for their own variables, badges and events. One that a property names has none."""
    if len(network.layouts) < 2 or not network.is_always_settled:
        return []
    texts = [_text_of(layout) for layout in network.layouts]
    timed = tuple(state.rates for layout in network.layouts for state in layout.machine.states)
    others = (
        tuple(network.tests),
        timed,
        *((each.guard, each.steps) for each in (*network.commands_outside_machines, *observers)),
    )
    users: dict[Var | Badge, set[int]] = defaultdict(set)
    telling = {*network.inputs, *network.of_type("clock"), *network.of_type("parameter")}
    for position, text in enumerate([*texts, others]):
        for var, value in _mentions(text):
            users[var].add(position)
            if value is None or value.kind == "real":
                telling.add(var)  # More can be seen of its value than which constant it is.
            else:
                users[var, value].add(position)
    own = {each for each, found in users.items() if len(found) == 1} - {*network.of_type("parameter")}
    own -= {each for each in own if isinstance(each, tuple) and (each[0] in telling or each[0] in own)}
    alike: dict[Hashable, list[SymmetricMachine]] = defaultdict(list)
    for layout, text in zip(network.layouts, texts, strict=True):
        if _keeps_to_itself(layout, network):
            twin = SymmetricMachine([], [])
            shape = _anonymous(text, own, twin)
            kinds = [
                (replace(network.declaration(var), var=Var(var.scope, "", "")), var in network.inputs)
                for var in twin.variables
            ]
            alike[shape, *kinds].append(twin)
    return [group for group in alike.values() if len(group) > 1]


def _keeps_to_itself(layout: Layout, network: Network) -> bool:
    """Where machines take an event together, or disagree on a rate, their order counts."""
    machine = layout.machine
    events = {event for each in machine.transitions for event in each.events}
    return not (machine.run_to_completion or any(state.rates for state in machine.states)) and all(
        len(network.listeners(event)) == 1 and network.comes_from_outside(event) for event in events
    )


def _text_of(layout: Layout) -> tuple[object, ...]:
    """All that its behaviour depends on, with its events numbered."""
    events: dict[str, int] = {}
    arrows = [
        replace(arrow, fired=(), events=tuple(str(events.setdefault(each, len(events))) for each in arrow.events))
        for found in layout.arrows.values()
        for arrow in found
    ]
    states = [(each.id, each.kind, each.parent, each.urgent) for each in layout.machine.states]
    tables = (layout.regions, layout.timers, layout.invariants, layout.entry, layout.exit)
    memories = [layout.memory(state.id) for found in layout.histories.values() for state in found]
    flags = [layout.lapsed(arrow) for found in layout.arrows.values() for arrow in found]
    return tuple(map(tuple, (states, *(table.items() for table in tables), memories, flags, arrows)))


def _with_constant(node: object) -> Badge | None:
    match node:
        case Compare("==" | "!=", Var() as var, Value() as value) | Write(var, Value() as value):
            return var, value
    return None


def _parts(node: object) -> tuple[object, ...] | None:
    return astuple(node) if isinstance(node, Struct) else node if isinstance(node, tuple) else None


def _mentions(node: object) -> Iterator[tuple[Var, Value | None]]:
    if pair := _with_constant(node):
        yield pair
    elif isinstance(node, Var):
        yield node, None
    else:
        for part in _parts(node) or ():
            yield from _mentions(part)


def _anonymous(node: object, own: set[Var | Badge], twin: SymmetricMachine) -> Hashable:
    """What is the machine's own is added to the twin, and named by its place there."""
    if isinstance(node, Var) and node in own:
        twin.variables.extend({node}.difference(twin.variables))
        return SymmetricMachine, twin.variables.index(node)
    if (badge := _with_constant(node)) and badge in own:
        twin.badges.extend({badge}.difference(twin.badges))
        return (
            SymmetricMachine,
            node.operator if isinstance(node, Compare) else ":=",
            badge[0],
            twin.badges.index(badge),
        )
    parts = _parts(node)
    return node if parts is None else (type(node), *(_anonymous(part, own, twin) for part in parts))
