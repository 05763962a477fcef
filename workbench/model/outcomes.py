"""The three ways in which a check can end."""

from typing import TypeAlias

from msgspec import Struct

from workbench.model.expressions import Value
from workbench.model.report import Reason
from workbench.model.traces import Scenario


class Proved(Struct, frozen=True):
    """A search that covers every run, or more than every run, found no fault."""


class Shown(Struct, frozen=True):
    """A run with the fault was replayed. If it needs some outcome of `unknowns`, the fault is only possible."""

    example: Scenario
    values: tuple[Value, ...] = ()
    unknowns: tuple[str, ...] = ()


class Unsettled(Struct, frozen=True):
    """A check that ended with neither a proof nor a run. It is never evidence of safety."""

    reason: Reason


Outcome: TypeAlias = Proved | Shown | Unsettled
