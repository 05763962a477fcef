"""Sets of parameter values."""

from collections.abc import Mapping
from typing import Literal

from msgspec import Struct

from workbench.model.expressions import Number


class Inequality(Struct, frozen=True):
    """The sum of the constant and the named terms stands in `relation` to zero."""

    coefficients: tuple[tuple[str, int], ...]
    constant: int
    relation: Literal[">=", ">", "=="]

    def holds(self, values: Mapping[str, Number]) -> bool:
        total = self.constant + sum(factor * values[name] for name, factor in self.coefficients)
        return total == 0 if self.relation == "==" else total > 0 if self.relation == ">" else total >= 0


class Region(Struct, frozen=True):
    """A union of convex parts, inside the domain of values with which the project can start."""

    parameters: tuple[str, ...]
    parts: tuple[tuple[Inequality, ...], ...]
    domain: tuple[Inequality, ...]
    text: str  # In words, leaving out what the domain says anyway.
    start_needs: str = ""  # What the first state needs beyond the declared ranges. Other values have no run at all.

    def contains(self, values: Mapping[str, Number]) -> bool:
        return any(all(row.holds(values) for row in part) for part in self.parts)
