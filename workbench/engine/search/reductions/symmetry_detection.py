"""Finds machines that can trade places without anything else being able to tell."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeAlias

from msgspec import Struct
from msgspec.structs import astuple, replace

from workbench.engine.network import Network
from workbench.ir.commands import Command
from workbench.ir.lower.rules import FAULT
from workbench.ir.lower.transitions import MachineStructure
from workbench.model.expressions import And, Arithmetic, Compare, Expr, Or, Value, Var
from workbench.model.plain import variables_of
from workbench.model.steps import Write

# A constant that stands for one machine in a shared variable, as 3 does in `turn := 3` and `turn == 3`.
Badge: TypeAlias = tuple[Var, Value]


class SymmetricMachine(NamedTuple):
    """A member of a symmetric group, with what only it names. The other members list theirs in the same order."""

    variables: list[Var]
    badges: list[Badge]


def symmetric_groups(network: Network, observers: Iterable[Command]) -> list[list[SymmetricMachine]]:
    """The groups of machines that are the same but for their own variables, badges and events.

    The properties must read the same when two of them trade places, as they do if they name neither, or speak of all
    alike.
    """
    outlines = {tuple(layout.states) for layout in network.layouts}
    if len(outlines) == len(network.layouts) or not network.is_always_settled:
        return []
    texts = [_text_of(layout, network) for layout in network.layouts]
    timed = tuple((state.rates, state.running) for layout in network.layouts for state in layout.machine.states)
    others = (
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
    telling.update(var for var, value in _mentions(tuple(network.tests)) if value is None or value.kind == "real")
    own = {each for each, found in users.items() if len(found) == 1} - {*network.of_type("parameter")}
    own -= {each for each in own if isinstance(each, tuple) and (each[0] in telling or each[0] in own)}
    alike: dict[Hashable, list[SymmetricMachine]] = defaultdict(list)
    for layout, text in zip(network.layouts, texts, strict=True):
        if _keeps_to_itself(layout, network) and _hears_in_any_order(layout, network, own):
            member = SymmetricMachine([], [])
            shape = _anonymous(text, own, member)
            kinds = [
                (replace(network.declaration(var), var=Var(var.scope, "", "")), var in network.inputs)
                for var in member.variables
            ]
            alike[shape, *kinds].append(member)
    groups = (group for members in alike.values() for group in _untold_apart(members, network.tests))
    return [group for group in groups if len(group) > 1]


def _untold_apart(members: list[SymmetricMachine], tests: Sequence[Expr]) -> list[list[SymmetricMachine]]:
    groups: list[list[SymmetricMachine]] = []
    as_written = [_traded(test, {}) for test in tests] if len(members) > 1 else []
    for member in members:
        for group in groups:
            pairs = [*zip((*member.variables, *member.badges), (*group[0].variables, *group[0].badges), strict=True)]
            trades = dict(pairs) | {second: first for first, second in pairs}
            if [_traded(test, trades) for test in tests] == as_written:
                group.append(member)
                break
        else:
            groups.append([member])
    return groups


def _traded(node: object, trades: Mapping[object, object]) -> Hashable:
    """The condition after the trades, in a form that ignores the order within `and`, `or`, sums and equations."""
    if isinstance(node, Var):
        return trades.get(node, node)
    if isinstance(node, Compare) and (badge := _with_constant(node)):
        return node.operator, trades.get(badge) or (trades.get(badge[0], badge[0]), badge[1])
    operator, operands = _unordered(node)
    if operator:
        return operator, frozenset(Counter(_traded(each, trades) for each in operands).items())
    parts = _parts(node)
    return node if parts is None else (type(node), *(_traded(part, trades) for part in parts))


def _unordered(node: object) -> tuple[str, list[object]]:
    match node:
        case And(operands) | Or(operands):
            operator, parts = type(node).__name__, list(operands)
        case Arithmetic("+" as operator, left, right):
            parts = [left, right]
        case Compare("==" | "!=" as operator, left, right):
            return operator, [left, right]
        case _:
            return "", []
    nested = ((part, *_unordered(part)) for part in parts)
    return operator, [each for part, inner, found in nested for each in (found if inner == operator else [part])]


def _hears_in_any_order(layout: MachineStructure, network: Network, own: set[Var | Badge]) -> bool:
    """Whether the machine keeps to its own variables when it receives a broadcast.

    Receivers take their steps in turn, which shows otherwise.
    """
    heard = {f"{each.name}?" for each in network.project.channels if each.broadcast}
    steps = [
        step
        for found in layout.arrows.values()
        for arrow in found
        if network.sync_of(arrow.fired) in heard
        for block in (arrow.steps, *layout.entry.values(), *layout.exit.values())
        for step in block
    ]
    return all(var in own or var == FAULT for var in variables_of(steps))


def _keeps_to_itself(layout: MachineStructure, network: Network) -> bool:
    """Whether the machine shares no event, sets no rate and does not run to completion.

    Where machines take an event together, or disagree on a rate, their order counts.
    """
    machine = layout.machine
    events = {event for each in machine.transitions for event in each.events}
    return not (machine.run_to_completion or any(state.rates for state in machine.states)) and all(
        len(network.listeners(event)) == 1 and network.comes_from_outside(event) for event in events
    )


def _text_of(layout: MachineStructure, network: Network) -> tuple[object, ...]:
    """All that its behaviour depends on, with its events numbered."""
    events: dict[str, int] = {}
    arrows = [
        replace(arrow, fired=(), events=tuple(str(events.setdefault(each, len(events))) for each in arrow.events))
        for found in layout.arrows.values()
        for arrow in found
    ]
    states = [(each.id, each.kind, each.parent, each.urgent, each.committed) for each in layout.machine.states]
    channels = [network.sync_of(arrow.fired) for found in layout.arrows.values() for arrow in found]
    tables = (layout.regions, layout.timers, layout.invariants, layout.entry, layout.exit)
    memories = [layout.memory(state.id) for found in layout.histories.values() for state in found]
    flags = [layout.lapsed(arrow) for found in layout.arrows.values() for arrow in found]
    parts = (states, *(table.items() for table in tables), memories, flags, arrows, channels)
    return layout.machine.priority, *map(tuple, parts)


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


def _anonymous(node: object, own: set[Var | Badge], member: SymmetricMachine) -> Hashable:
    """The node with each of the machine's own names replaced by its position in the member, to which it is added."""
    if isinstance(node, Var) and node in own:
        member.variables.extend({node}.difference(member.variables))
        return SymmetricMachine, member.variables.index(node)
    if (badge := _with_constant(node)) and badge in own:
        member.badges.extend({badge}.difference(member.badges))
        return (
            SymmetricMachine,
            node.operator if isinstance(node, Compare) else ":=",
            badge[0],
            member.badges.index(badge),
        )
    parts = _parts(node)
    return node if parts is None else (type(node), *(_anonymous(part, own, member) for part in parts))
