"""The steps of a command by number, with the steps and the variables that each one depends on."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from workbench.ir.commands import Command
from workbench.ir.dependencies import Key, key_of
from workbench.model.expressions import Value, Var, variables_in
from workbench.model.plain import Drift, Observation, PlainStep
from workbench.model.steps import Branch, Write

TOP = -1  # The number of the branch around a command's outermost steps.


class Support(NamedTuple):
    """Some steps, with the branches around them and the writes of the temporaries that they read. Both are bits."""

    steps: int = 0
    variables: int = 0  # Those that they read, other than temporaries.

    def joined(self, other: "Support") -> "Support":
        return Support(self.steps | other.steps, self.variables | other.variables)


class CommandOutline:
    """The steps of a command, numbered in reading order, with where each key is provided."""

    def __init__(self, command: Command, temporaries: Container[Var]) -> None:
        self.variables: list[Var] = []  # By their bits.
        self._bits: dict[Var, int] = {}
        self._temporaries = temporaries
        self._by_variable: dict[Var, Support] = {}
        self._up_to: dict[Var, list[Support]] = defaultdict(list)  # For a temporary, that of its first so many writes.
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

    def support_of_writes(self, var: Var) -> Support:
        if var not in self._by_variable:
            steps = variables = 0
            for each in map(self._supports.__getitem__, self.sites.get(var, ())):
                steps, variables = steps | each.steps, variables | each.variables
            self._by_variable[var] = Support(steps, variables)
        return self._by_variable[var]

    def support_of(self, number: int, read: Iterable[Var]) -> Support:
        """That of a step which reads those variables."""
        return self._support(number, read, self._supports)

    @cached_property
    def _supports(self) -> dict[int, Support]:
        """Those of the branches and the writes."""
        supports = {TOP: Support()}
        for number, step in enumerate(self.steps):
            if type(step) is Branch:
                supports[number] = self._support(number, variables_in(step.condition), supports)
            elif type(step) is Drift:
                supports[number] = self._support(number, [step.outcome], supports)
            elif type(step) is Write:
                read = () if type(step.value) is Value else variables_in(step.value)
                own = supports[number] = self._support(number, read, supports)
                if step.target in self._temporaries:
                    earlier = self._up_to[step.target]
                    earlier.append(own.joined(earlier[-1]) if earlier else own)
        return supports

    def _support(self, number: int, read: Iterable[Var], known: dict[int, Support]) -> Support:
        steps, variables = known[self.parents[number]]
        for var in read:
            if var not in self._temporaries:
                if var not in self._bits:
                    self._bits[var] = 1 << len(self.variables)
                    self.variables.append(var)
                variables |= self._bits[var]
            elif count := bisect_left(self.sites.get(var, ()), number):
                written = self._up_to[var][count - 1]
                steps, variables = steps | written.steps, variables | written.variables
        return Support(steps | 1 << number, variables)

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


def positions(bits: int) -> Iterator[int]:
    """Those of the bits that are set, from the highest to the lowest."""
    digits = f"{bits:b}"
    at = digits.find("1")
    while at >= 0:
        yield len(digits) - 1 - at
        at = digits.find("1", at + 1)
