"""Turns a statechart into a flat automaton, with a location for each configuration that its arrows lead to."""

import json
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from workbench.ir.commands import Command, unsupported
from workbench.ir.constant_folding import substituted
from workbench.ir.lower.configurations import Configuration
from workbench.ir.lower.transitions import MachineStructure, Passage
from workbench.model.expressions import FALSE, UNSET, Expr, Value, Var
from workbench.model.plain import PlainStep
from workbench.model.steps import Write, rewrite_steps

MOST_LOCATIONS = 5000


class FlatEdge(NamedTuple):
    source: int
    target: int
    guard: Expr
    steps: tuple[PlainStep, ...]
    command: Command


class FlatMachine:
    """A statechart as a flat automaton.

    The first configuration is the initial one, and `opening` are the steps that lead into it. Raises WorkerError.
    """

    def __init__(self, layout: MachineStructure) -> None:
        self.configurations: list[Configuration] = []
        self.edges: list[FlatEdge] = []
        self._layout = layout
        self._memories = {layout.memory(each.id): each.id for found in layout.histories.values() for each in found}
        self._variables = [*layout.regions.values(), *self._memories]
        self._controls: list[dict[Var, Value]] = []
        self._positions: dict[tuple[Value, ...], int] = {}
        _, self.opening = self._after(dict.fromkeys(self._variables, UNSET), Passage(layout, (), {}).begin())
        for source, configuration in enumerate(self.configurations):
            for command in _commands_of(configuration):
                if (guard := self.known_in(source, command.guard)) != FALSE:
                    target, steps = self._after(self._controls[source], command.steps)
                    self.edges.append(FlatEdge(source, target, guard, steps, command))

    def known_in(self, position: int, condition: Expr) -> Expr:
        """The condition with the tests of the machine's own states worked out."""
        return substituted(condition, self._controls[position])

    def _after(self, before: dict[Var, Value], steps: Sequence[PlainStep]) -> tuple[int, tuple[PlainStep, ...]]:
        control, others = dict(before), []
        for step in steps:
            if isinstance(step, Write) and step.target in control and isinstance(step.value, Value):
                control[step.target] = step.value
            else:
                others.append(step)
        key = tuple(control.values())
        if key not in self._positions:
            if len(self._positions) == MOST_LOCATIONS:
                raise unsupported(f"more than {MOST_LOCATIONS:,} combinations of active states")
            self._positions[key] = len(self._controls)
            self._controls.append(control)
            regions = self._layout.regions.items()
            children = {parent: control[var].data for parent, var in regions if control[var] != UNSET}
            kept = {
                name: tuple(json.loads(text)) for var, name in self._memories.items() if (text := control[var].data)
            }
            self.configurations.append(Configuration(self._layout, children, kept))
        return self._positions[key], rewrite_steps(others, lambda node: substituted(node, before))  # type: ignore[arg-type]


def _commands_of(configuration: Configuration) -> Iterator[Command]:
    if configuration.passing:
        yield from configuration.onward
        return
    yield from configuration.unprompted
    for event in configuration.events:
        yield from configuration.reactions(event)
