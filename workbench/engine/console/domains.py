"""What a symbolic search needs of sets of values. The dimensions of a set have positions and no names."""

from collections.abc import Hashable, Sequence
from typing import Any, Protocol, TypeAlias

from workbench.engine.console.formulas import Formula, SmtVariable, Step, Valuation

Region: TypeAlias = Any


class Domain(Protocol):
    """The operations on sets of values that a symbolic search needs.

    Any method may raise NeedsSolverError, and then changes nothing.
    """

    everything: Region  # The one set that has no dimensions and is not empty.

    def image(self, region: Region, step: Step) -> Region | None:
        """The values of the step's outputs, with all else eliminated. None if there are none."""

    def meets(self, region: Region, step: Step) -> bool:
        """Whether the step's guard may hold in the region. It is false only if the guard holds nowhere there."""

    def fold(self, key: Hashable, region: Region, number: int) -> tuple[Region | None, int | None]:
        """What is new among the regions under this key, which is then kept; or None and the number of a cover."""

    def formula(self, region: Region, variables: Sequence[SmtVariable]) -> Formula:
        """The region, with these names for its dimensions."""

    def witness(self, regions: Sequence[Region], steps: Sequence[Step]) -> list[Valuation] | None:
        """Values for the variables of each step of a path, given the region before it. None if none were found."""
