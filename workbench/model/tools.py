"""What a project declares for its agents: tools, classes of approval, and tenants."""

from fractions import Fraction
from typing import Literal

from msgspec import Struct

from workbench.model.expressions import (
    APPROVAL_TESTS,
    MIRRORED,
    OPPOSITE,
    TRUE,
    CallFilter,
    Calls,
    Compare,
    Expr,
    Not,
    Predicate,
    ToolSet,
    ToolSetKind,
    Value,
    Var,
)
from workbench.model.jurisdictions import covers
from workbench.model.properties import Property
from workbench.model.rules import Variable


class ToolArgument(Struct, frozen=True):
    """An argument of a tool. If a call leaves it out, the language model chooses any value of its type."""

    name: str
    type: Literal["any", "boolean", "enumeration", "integer", "number", "text"] = "any"
    values: tuple[str, ...] = ()  # Of an enumeration.
    low: Fraction | None = None
    high: Fraction | None = None

    def declaration(self, var: Var) -> Variable:
        return Variable(var, self.type, self.values, self.low, self.high)


class Tool(Struct, frozen=True):
    """What holds for every call of a tool. Bare names in its expressions are its arguments."""

    name: str
    description: str = ""
    arguments: tuple[ToolArgument, ...] = ()
    risk: Literal["low", "high"] = "low"  # A tool of high risk must name an approval.
    approval: str = ""  # The class of the approval that a call needs, and uses up.
    approval_when: Expr = TRUE  # Which calls need it.
    capability: str = ""  # What the caller's tenant must have been granted.
    jurisdiction: str = ""  # Where it runs.
    cost: Expr | None = None
    budget: str = ""  # The name under which `budget_within` reads what its calls have cost.
    reads_untrusted: bool = False
    reads_private: bool = False
    sends_out: bool = False
    data_from: str = ""  # The jurisdiction of the data that it reads.

    @property
    def numbers(self) -> set[str]:
        """The arguments that are declared as numbers, so that their spelling does not count."""
        return {each.name for each in self.arguments if each.type in ("integer", "number")}

    def is_in(self, tools: ToolSet) -> bool:
        match tools.kind:
            case "any":
                return True
            case "named":
                return self.name == tools.name
            case "high_risk":
                return self.risk == "high"
            case "outside":
                return not covers(tools.name, self.jurisdiction)
            case "data_from":
                return covers(tools.name, self.data_from)
            case "budget":
                return self.budget == tools.name
            case "reads_untrusted" | "reads_private" | "sends_out":
                return bool(getattr(self, tools.kind))


class ApprovalClass(Struct, frozen=True):
    name: str
    approver: str = ""  # Who answers, as diagrams name them.
    expires: Fraction | None = None  # Seconds from the answer until an unused approval lapses.


class Tenant(Struct, frozen=True):
    name: str
    authority: int | None = None  # None makes the level an input.
    capabilities: tuple[str, ...] = ()  # Those that are granted at the start.


def is_call_test(part: object) -> bool:
    """Whether it speaks of calls or approvals, which only a project with agents has."""
    return isinstance(part, Calls) or (isinstance(part, Predicate) and part.name in APPROVAL_TESTS)


def upper_bound(claim: Property) -> Calls | None:
    """The calls, if all that the property is about is whether they are made, or their number or cost passes a limit."""
    if claim.kind not in ("always", "never", "reachable"):
        return None
    return in_excess(claim.condition, outcome=claim.kind != "always")


def in_excess(test: Expr, outcome: bool) -> Calls | None:
    """The calls, if the test has that outcome just when there are too many of them."""
    match test:
        case Not(operand):
            return in_excess(operand, not outcome)
        case Calls() if outcome:
            return test
        case Compare(operator, Value() as limit, Calls() as calls):
            return in_excess(Compare(MIRRORED[operator], calls, limit), outcome)
        case Compare(operator, Calls() as calls, Value() as limit):
            operator = operator if outcome else OPPOSITE[operator]
            is_any = (operator, calls.measure) == ("!=", "calls") and limit.is_number and limit.data == 0
            return calls if operator in (">", ">=") or is_any else None
    return None


def called(kind: ToolSetKind, name: str = "", where: Expr = TRUE, without: str = "") -> Calls:
    """The test whether a tool of one set has been called."""
    return Calls("called", CallFilter((ToolSet(kind, name),), where=where, without=without))
