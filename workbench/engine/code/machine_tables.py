"""Lists a machine's commands, each with a test of its state variables that says where it applies."""

import json
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple, TypeAlias

from workbench.engine.network import Network
from workbench.ir.commands import Command, unsupported
from workbench.ir.lower.configurations import Configuration
from workbench.ir.lower.transitions import MachineStructure
from workbench.model.expressions import UNSET, Compare, Expr, Not, Value, Var, all_of, any_of, conjuncts
from workbench.model.plain import PlainStep
from workbench.model.refs import Ref
from workbench.model.steps import Write

Occasion: TypeAlias = Literal["onward", "eager", "timeout", "lazy", "outside", "raised"]
Control: TypeAlias = tuple[Value, ...]

_MOST_CONFIGURATIONS = 5000


class TableEntry(NamedTuple):
    occasion: Occasion
    trigger: str  # The event, or the prose that stands for one.
    guard: Expr
    steps: tuple[PlainStep, ...]
    fired: tuple[Ref, ...]
    event: str


class MachineTable:
    """A machine's commands in all its configurations.

    A set of configurations is a whole number, with one bit for each.
    """

    def __init__(self, network: Network, layout: MachineStructure, raised: Iterable[str]) -> None:
        self._network, self._layout, self._raised = network, layout, list(raised)
        self._histories = [state.id for states in layout.histories.values() for state in states]
        self._variables = [*layout.regions.values(), *map(layout.memory, self._histories)]
        self._controls = [self._after((UNSET,) * len(self._variables), network.opening.steps)]
        self._configurations: list[Configuration] = []
        self._having: dict[tuple[int, Value], int] = defaultdict(int)
        places: dict[TableEntry, int] = defaultdict(int)
        known = set(self._controls)
        for serial, control in enumerate(self._controls):
            if serial == _MOST_CONFIGURATIONS:
                raise unsupported(f"it has over {_MOST_CONFIGURATIONS:,} configurations; make machines of its regions")
            self._configurations.append(self._configuration(control))
            for position, value in enumerate(control):
                self._having[position, value] |= 1 << serial
            for entry in self._entries(self._configurations[-1]):
                places[entry] |= 1 << serial
                if (following := self._after(control, entry.steps)) not in known:
                    known.add(following)
                    self._controls.append(following)
        order = {each.id: position for position, each in enumerate(layout.machine.transitions)}
        ranked = sorted(places, key=lambda entry: [order[ref.id] for ref in entry.fired] or [len(order)])
        self.entries = [entry._replace(guard=all_of([self._test_for(places[entry]), entry.guard])) for entry in ranked]

    def where(self, condition: Callable[[Configuration], Expr]) -> Expr:
        """One condition that agrees with each configuration's own."""
        places: dict[Expr, int] = defaultdict(int)
        for serial, configuration in enumerate(self._configurations):
            places[condition(configuration)] |= 1 << serial
        return any_of(all_of([self._test_for(each), test]) for test, each in places.items())

    def _entries(self, configuration: Configuration) -> Iterator[TableEntry]:
        # The runtime itself sees to it that nothing else is taken while an eager transition can be.
        quiet = set(conjuncts(configuration.quiet))

        def entry(occasion: Occasion, command: Command, trigger: str = "") -> TableEntry:
            tests = (each for each in conjuncts(command.guard) if occasion in ("onward", "eager") or each not in quiet)
            return TableEntry(occasion, trigger, all_of(tests), command.steps, command.fired, command.event)

        if configuration.passing:
            yield from (entry("onward", command) for command in configuration.onward)
            return
        eager = configuration.reactions(None)
        yield from (entry("eager", command) for command in eager)
        for command in (each for each in configuration.unprompted if each not in eager):
            transition = self._network.transition(command.fired[0]) if command.fired else None
            if transition is None or transition.after is not None:
                yield entry("timeout", command)
            else:
                yield entry("outside" if transition.label else "lazy", command, transition.label)
        for event in filter(self._network.comes_from_outside, configuration.events):
            yield from (entry("outside", command, event) for command in configuration.reactions(event))
        for event in self._raised:
            yield from (entry("raised", command, event) for command in configuration.reactions(event))

    def _after(self, control: Control, steps: Iterable[PlainStep]) -> Control:
        values: dict[Var, Expr] = {step.target: step.value for step in steps if isinstance(step, Write)}
        written = (values.get(var) for var in self._variables)
        return tuple(new if isinstance(new, Value) else old for old, new in zip(control, written, strict=True))

    def _configuration(self, control: Control) -> Configuration:
        regions = self._layout.regions
        children = {parent: child.data for parent, child in zip(regions, control, strict=False) if child != UNSET}
        kept = zip(self._histories, control[len(regions) :], strict=True)
        memories = {history: tuple(json.loads(text.data)) for history, text in kept if text != UNSET}
        return Configuration(self._layout, children, memories)

    def _test_for(self, wanted: int) -> Expr:
        """Covers the set with conjunctions that are each as short as they can be made, one test at a time."""
        everything, left, parts = (1 << len(self._controls)) - 1, wanted, []
        while left:
            control = self._controls[(left & -left).bit_length() - 1]
            tests = list(enumerate(control))
            regions = len(self._layout.regions)
            # The test of an active state that covers most is the last to be given up.
            for test in sorted(tests, key=lambda each: (each[0] < regions and each[1] != UNSET, self._size(each))):
                rest = [each for each in tests if each != test]
                tests = tests if self._meeting(rest, everything) & ~wanted else rest
            left &= ~self._meeting(tests, everything)
            parts.append(all_of(_has(self._variables[position], value) for position, value in tests))
        return any_of(parts)

    def _size(self, test: tuple[int, Value]) -> int:
        return self._having[test].bit_count()

    def _meeting(self, tests: Iterable[tuple[int, Value]], among: int) -> int:
        for test in tests:
            among &= self._having[test]
        return among


def _has(var: Var, value: Value) -> Expr:
    return Not(Compare("differs", var, UNSET)) if value == UNSET else Compare("==", var, value)
