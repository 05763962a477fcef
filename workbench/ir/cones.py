"""Cones of influence: the actions, and the steps of each, that can bear on a question."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Callable, Container, Iterable, Sequence
from functools import cached_property
from typing import TypeAlias

from workbench.ir.commands import Command
from workbench.ir.dependencies import Action, DependencyGraph, Key, key_of
from workbench.ir.footprint import Footprint
from workbench.ir.observations import TimerStarted, Woken
from workbench.model.expressions import Value, Var, variables_in
from workbench.model.plain import Drift, Observation, PlainStep, branch
from workbench.model.steps import Branch, Write

# The steps with which a monitor follows an observation.
Instrumentation: TypeAlias = Callable[[Observation], Sequence[PlainStep]]
# Whether an action may join a cone that needs a key of it.
Admission: TypeAlias = Callable[[Action, Key], bool]

TOP = -1  # The number of the branch around a command's outermost steps.


class Outline:
    """The steps of a command, numbered in reading order, with where each key is provided."""

    def __init__(self, command: Command) -> None:
        self.steps: list[PlainStep] = []
        self.parents: list[int] = []  # The number of the branch that each lies in.
        self.is_otherwise: list[bool] = []
        self.sites: dict[Key, list[int]] = defaultdict(list)
        self._add(command.steps, TOP, False)

    def block_of(self, number: int) -> tuple[int, bool]:
        """The branch that the step lies in, and whether on its second side."""
        return self.parents[number], self.is_otherwise[number]

    def blocks_around(self, number: int) -> list[tuple[int, bool]]:
        """Its own block and those around it. Whenever the step runs, so do all the steps of these."""
        blocks = [self.block_of(number)]
        while blocks[-1][0] != TOP:
            blocks.append(self.block_of(blocks[-1][0]))
        return blocks

    def sure_write(self, var: Var, number: int) -> Write | None:
        """The last write of the variable before the step, if it is the same one on every way there."""
        sites = self.sites.get(var, [])
        if not (count := bisect_left(sites, number)) or self.block_of(sites[count - 1]) not in self.blocks_around(
            number
        ):
            return None
        return write if isinstance(write := self.steps[sites[count - 1]], Write) else None

    def _add(self, steps: Sequence[PlainStep], parent: int, is_otherwise: bool) -> None:
        for step in steps:
            number = len(self.steps)
            self.steps.append(step)
            self.parents.append(parent)
            self.is_otherwise.append(is_otherwise)
            if type(step) is Branch:
                self._add(step.then, number, False)
                self._add(step.otherwise, number, True)
            elif type(step) is Write or type(step) is Drift:
                self.sites[step.target].append(number)
            elif isinstance(step, Observation):
                self.sites[key_of(step)].append(number)


class StepIndex:
    """What all the cones of one system share: the outline of each command, and the variables that each step reads."""

    def __init__(self, graph: DependencyGraph, temporaries: Container[Var]) -> None:
        self.graph = graph
        self.temporaries = temporaries
        self._outlines: dict[Command, Outline] = {}
        self._reads: dict[int, Sequence[Var]] = {}  # By the identity of a step, which its outline keeps alive.

    def outline(self, command: Command) -> Outline:
        if command not in self._outlines:
            self._outlines[command] = Outline(command)
        return self._outlines[command]

    def reads(self, step: Branch | Write | Drift) -> Sequence[Var]:
        if type(step) is Write and type(step.value) is Value:
            return ()
        if id(step) not in self._reads:
            self._reads[id(step)] = (
                [step.outcome]
                if isinstance(step, Drift)
                else variables_in(step.value if isinstance(step, Write) else step.condition)
            )
        return self._reads[id(step)]


class _Slice:
    """The steps of one command that provide some keys, with the branches around them and the temporaries they read."""

    def __init__(self, index: StepIndex, command: Command, instrumentation: Instrumentation) -> None:
        self.outline = index.outline(command)
        self.read: set[Var] = set()  # Other than temporaries.
        self.kept: dict[int, Sequence[PlainStep]] = {TOP: ()}  # What each step becomes. A branch is made at the end.
        self._index = index
        self._instrumentation = instrumentation
        self._live_until: dict[Var, int] = {}  # The last step that reads each temporary.

    def provide(self, key: Key) -> list[Var]:
        """Takes in the steps that provide the key, and gives the variables that the slice did not read before."""
        outline, kept, fresh = self.outline, self.kept, list[Var]()
        pending = list(outline.sites.get(key, ()))
        while pending:
            if (number := pending.pop()) in kept:
                continue
            step = outline.steps[number]
            if isinstance(step, Branch | Write | Drift):
                kept[number], read = (step,), self._index.reads(step)
            elif isinstance(step, Observation) and (followed := self._followed(step)):
                kept[number], read = followed, list(Footprint.of((), (), followed).read)
            else:
                continue
            pending.append(outline.parents[number])
            for var in read:
                if var not in self._index.temporaries:
                    fresh += [] if var in self.read else [var]
                    self.read.add(var)
                elif (before := self._live_until.get(var, TOP)) < number:
                    self._live_until[var] = number
                    writes = outline.sites.get(var, [])
                    pending += writes[bisect_left(writes, before) : bisect_left(writes, number)]
        return fresh

    def steps(self) -> list[PlainStep]:
        outline = self.outline
        sides: dict[tuple[int, bool], list[PlainStep]] = defaultdict(list)  # Each from its last step to its first.
        for number in sorted(self.kept, reverse=True)[:-1]:
            step, made = outline.steps[number], self.kept[number]
            if type(step) is Branch:
                made = (
                    branch(step.condition, sides.pop((number, False), [])[::-1], sides.pop((number, True), [])[::-1]),
                )
            sides[outline.parents[number], outline.is_otherwise[number]] += made[::-1]
        return sides[TOP, False][::-1]

    def _followed(self, observation: Observation) -> list[PlainStep]:
        own = [observation] if isinstance(observation, Woken | TimerStarted) else []
        return [*own, *self._instrumentation(observation)]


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
        before, read = len(own.kept), own.provide(key)
        self.size += len(own.kept) - before
        return read
