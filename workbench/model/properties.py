"""Properties: what the user claims about all runs of a project."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.disturbances import DISTURBANCES, Disturbance
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Not, Var

PropertyKind: TypeAlias = Literal[
    "never", "always", "reachable", "eventually", "leads_to", "no_deadlock", "possibly_always"
]

# A condition that is true on purpose. In a property, plain TRUE stands for a part that was left out.
EMPTY_CONJUNCTION = Not(FALSE)
# The word `deadlock` in a query: no step is possible, now or after any delay.
DEADLOCK = Compare("==", Var("state", "", "deadlock"), TRUE)


class Property(Struct, frozen=True):
    id: str
    kind: PropertyKind
    condition: Expr = TRUE
    response: Expr = TRUE  # What `leads_to` must lead to.
    within: Expr | None = None  # Its deadline in seconds: a constant, or an expression over parameters.
    parameters: tuple[str, ...] = ()  # The parameters that the region speaks of; none means all.
    is_query: bool = False  # It is meant as in UPPAAL: nothing has to happen, and runs in which time stops count.
    unless: tuple[Disturbance, ...] = ()  # What it assumes does not happen to a home.
    # Expansion sets the rest.
    obstacle: str = ""  # Why it cannot be checked.
    undefined: Expr = FALSE  # When it has no value, as with an index out of range.
    wording: str = ""  # What it waits for, or else its condition, as the author wrote it.


def assuming(claim: Property, disturbance: Disturbance, is_absent: bool = True) -> Property:
    """The property with the disturbance assumed away, or counted again."""
    absent = {*claim.unless, disturbance} if is_absent else {*claim.unless} - {disturbance}
    return replace(claim, unless=tuple(each for each in DISTURBANCES if each in absent))
