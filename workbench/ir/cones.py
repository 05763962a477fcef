"""Cones of influence: the actions, and the steps of each, that can bear on a question."""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import TypeAlias

from workbench.ir.commands import Command
from workbench.ir.dependencies import Action, DependencyGraph, Key, key_of
from workbench.ir.observations import TimerStarted, Woken
from workbench.model.expressions import Value, Var, variables_in
from workbench.model.plain import Drift, Observation, PlainStep, branch
from workbench.model.steps import Branch, Write

# The steps with which a monitor follows an observation.
Instrumentation: TypeAlias = Callable[[Observation], Sequence[PlainStep]]


class StepIndex:
    """Remembers what each branch provides, so that slicing skips the branches that cannot matter."""

    def __init__(self, graph: DependencyGraph, temporaries: Container[Var]) -> None:
        self.graph = graph
        self.temporaries = temporaries
        self._provided: dict[int, tuple[Branch, frozenset[Key]]] = {}

    def provided(self, step: PlainStep) -> frozenset[Key]:
        if type(step) is not Branch:
            return frozenset([key_of(step) if isinstance(step, Observation) else getattr(step, "target", None)])
        if id(step) not in self._provided:
            inner = map(self.provided, (*step.then, *step.otherwise))
            self._provided[id(step)] = step, frozenset[Key]().union(*inner)
        return self._provided[id(step)][1]


class Cone:
    """A cone of influence: the seeds, and the `allowed` actions that provide something which the cone needs."""

    def __init__(
        self,
        index: StepIndex,
        seeds: Iterable[Action],
        keys: Iterable[Key],
        instrumentation: Instrumentation,
        allowed: Callable[[Action, Key], bool],
        whole_rules: bool = False,
    ) -> None:
        self.needed: set[Key] = set(keys)
        self.steps: dict[Action, list[PlainStep]] = {}
        self._index = index
        self._instrumentation = instrumentation
        graph, done = index.graph, set[Key]()
        stale = dict.fromkeys(seeds)
        while stale:
            for action in list(stale):
                for each in graph.by_rule.get(action.rule, [action]) if whole_rules else [action]:
                    stale.update({} if each in self.steps else {each: None})
            for action in stale:
                self.needed.add(("starts", action.name))
                self.needed.update(action.read if action.kind == "machine" else variables_in(action.command.guard))
            for action in stale:
                self.steps[action] = self.sliced(action.command)
            fresh, done = self.needed - done, set(self.needed)
            providers = ((each, key) for key in fresh for each in graph.providers.get(key, ()))
            stale = {each: None for each, key in providers if each in self.steps or allowed(each, key)}
        # Sets have no order, and a search should not depend on one.
        self.steps = dict(sorted(self.steps.items(), key=lambda each: graph.position[each[0]]))

    def sliced(self, command: Command) -> list[PlainStep]:
        return self._sliced(command.steps, set())

    def _sliced(self, steps: Sequence[PlainStep], live: set[Key]) -> list[PlainStep]:
        """Keeps the steps that provide something needed, from the last backwards.

        `live` holds the temporaries that later steps read.
        """
        needed, provided, kept = self.needed, self._index.provided, list[PlainStep]()
        for step in reversed(steps):
            if type(step) is Write:
                if step.target in needed or step.target in live:
                    kept.append(step)
                    self._need(() if type(step.value) is Value else variables_in(step.value), live)
            elif type(step) is Branch:
                if not (needed.isdisjoint(keys := provided(step)) and live.isdisjoint(keys)):
                    then, otherwise = self._sliced(step.then, live), self._sliced(step.otherwise, live)
                    if then or otherwise:
                        kept.append(branch(step.condition, then, otherwise))
                        self._need(variables_in(step.condition), live)
            elif isinstance(step, Observation):
                if key_of(step) in needed:
                    kept += reversed(self._sliced(self._instrumentation(step), live))
                    kept += [step] if isinstance(step, Woken | TimerStarted) else []
            elif type(step) is Drift and step.target in needed:
                kept.append(step)
                needed.add(step.outcome)
        return kept[::-1]

    def _need(self, variables: Iterable[Var], live: set[Key]) -> None:
        for var in variables:
            (live if var in self._index.temporaries else self.needed).add(var)
