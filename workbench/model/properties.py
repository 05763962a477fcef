"""What the user claims about a project."""

from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.model.expressions import FALSE, TRUE, Expr, Not

PropertyKind: TypeAlias = Literal["never", "always", "reachable", "eventually", "leads_to", "no_deadlock"]

# A condition that is true on purpose. In a property, plain TRUE stands for a part that was left out.
EMPTY_CONJUNCTION = Not(FALSE)


class Property(Struct, frozen=True):
    id: str
    kind: PropertyKind
    condition: Expr = TRUE
    response: Expr = TRUE  # What `leads_to` must lead to.
    within: Expr | None = None  # Its deadline in seconds: a constant, or an expression over parameters.
    parameters: tuple[str, ...] = ()  # The parameters that the region speaks of; none means all.
