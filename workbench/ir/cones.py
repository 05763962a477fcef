"""Cones of influence: the actions, and the steps of each, that can bear on a question."""

import math
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cache, cached_property, partial
from typing import TypeAlias

from workbench.ir.commands import Command
from workbench.ir.dependencies import Action, DependencyGraph, Key
from workbench.ir.footprint import Footprint
from workbench.ir.observations import TimerStarted, Woken
from workbench.ir.outlines import TOP, CommandOutline, Support, positions
from workbench.model.expressions import Var, variables_in
from workbench.model.plain import Observation, PlainStep, branch
from workbench.model.steps import Branch

# The steps with which a monitor follows an observation.
Instrumentation: TypeAlias = Callable[[Observation], Sequence[PlainStep]]
# Whether an action may join a cone that needs a key of it.
Admission: TypeAlias = Callable[[Action, Key], bool]


class StepIndex:
    """What all the cones of one system share: the outline of each command."""

    def __init__(self, graph: DependencyGraph, temporaries: Container[Var]) -> None:
        self.graph = graph
        self.outline = cache(partial(CommandOutline, temporaries=temporaries))


class _Slice:
    """The steps of one command that provide some keys, with the branches around them and the temporaries they read."""

    def __init__(self, index: StepIndex, command: Command, instrumentation: Instrumentation) -> None:
        self.outline = index.outline(command)
        self._instrumentation = instrumentation
        self._support = Support()
        self._followed: dict[int, Sequence[PlainStep]] = {}  # What each of its observations becomes.

    @property
    def size(self) -> int:
        return self._support.steps.bit_count()

    @property
    def read(self) -> list[Var]:
        """The variables that it reads, other than temporaries."""
        return self._variables(self._support.variables)

    def provide(self, key: Key) -> list[Var]:
        """Takes in the steps that provide the key, and gives the variables that the slice did not read before."""
        outline, before = self.outline, self._support.variables
        if isinstance(key, Var):
            self._support = self._support.joined(outline.support_of_writes(key))
        for number in () if isinstance(key, Var) else outline.sites.get(key, ()):
            observation = outline.steps[number]
            assert isinstance(observation, Observation)
            own = [observation] if isinstance(observation, Woken | TimerStarted) else []
            if (added := self._instrumentation(observation)) or own:
                self._followed[number] = [*own, *added]
                read = Footprint.of((), (), added).read if added else ()
                self._support = self._support.joined(outline.support_of(number, read))
        return self._variables(self._support.variables & ~before)

    def steps(self) -> list[PlainStep]:
        outline = self.outline
        sides: dict[tuple[int, bool], list[PlainStep]] = defaultdict(list)  # Each from its last step to its first.
        for number in positions(self._support.steps):
            step = outline.steps[number]
            if type(step) is Branch:
                step = branch(step.condition, sides.pop((number, False), [])[::-1], sides.pop((number, True), [])[::-1])
            made = self._followed[number][::-1] if number in self._followed else (step,)
            sides[outline.parents[number], outline.is_otherwise[number]] += made
        return sides[TOP, False][::-1]

    def _variables(self, bits: int) -> list[Var]:
        return [self.outline.variables[each] for each in positions(bits)] if bits else []


class Cone:
    """The seeds, and those of the other actions that are `allowed` and provide something that the cone needs.

    It stops growing past `most_steps`, and is then good for nothing but its size.
    """

    def __init__(
        self,
        index: StepIndex,
        seeds: Iterable[Action],
        keys: Iterable[Key],
        instrumentation: Instrumentation,
        allowed: Admission,
        whole_rules: bool = False,
        most_steps: float = math.inf,
    ) -> None:
        self.needed: set[Key] = set()
        self._index = index
        self._instrumentation = instrumentation
        self._slices: dict[Action, _Slice] = {}
        graph, pending, joining = index.graph, list(keys), list(seeds)
        self.size = 0  # The count of its steps.
        while (pending or joining) and self.size <= most_steps:
            if joining and (action := joining.pop()) not in self._slices:
                joining += graph.by_rule.get(action.rule, ()) if whole_rules else ()
                self._slices[action] = own = _Slice(index, action.command, instrumentation)
                pending.append(("starts", action.name))
                pending += action.read if action.kind == "machine" else variables_in(action.command.guard)
                pending += [
                    var for key in self.needed.intersection(own.outline.sites) for var in self._provide(own, key)
                ]
            elif not joining and pending and (key := pending.pop()) not in self.needed:
                self.needed.add(key)
                for provider in graph.providers.get(key, ()):
                    if provider in self._slices:
                        pending += self._provide(self._slices[provider], key)
                    elif allowed(provider, key):
                        joining.append(provider)
        # Sets have no order, and a search should not depend on one.
        self.actions = dict.fromkeys(graph.in_order(self._slices))

    @cached_property
    def steps(self) -> dict[Action, list[PlainStep]]:
        return {action: self._slices[action].steps() for action in self.actions}

    def read_by(self, action: Action) -> set[Var]:
        return {*self._slices[action].read, *variables_in(action.command.guard)}

    def sliced(self, command: Command) -> list[PlainStep]:
        """The steps of a command that is no action of its own, such as a machine's transition."""
        own = _Slice(self._index, command, self._instrumentation)
        pending = list(self.needed.intersection(own.outline.sites))
        for key in pending:
            pending += own.provide(key)
        self.needed.update(pending)
        return own.steps()

    def _provide(self, own: _Slice, key: Key) -> list[Var]:
        before, read = own.size, own.provide(key)
        self.size += own.size - before
        return read
