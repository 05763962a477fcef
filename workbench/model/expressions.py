"""Values, variables and the expressions built from them."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from operator import ge, gt, le, lt
from typing import Any, Literal, TypeAlias

from msgspec import Struct

Number: TypeAlias = int | Fraction
ValueKind: TypeAlias = Literal["boolean", "integer", "real", "text", "null", "interval", "jurisdiction", "unset"]
# Only lowering makes `differs`, which says whether a write is a change. It also holds if just one side is unset.
Comparison: TypeAlias = Literal["==", "!=", "<", "<=", ">", ">=", "differs"]
Operator: TypeAlias = Literal["+", "-", "*", "/", "//", "%"]
Scope: TypeAlias = Literal[
    "thing",
    "env",
    "tenant",
    "shared",  # Clocks, parameters and the variables of machines: bare names, one namespace per project.
    "capability",  # This and the next four are read through a Predicate and belong to a tenant.
    "authority",
    "latency",
    "budget",
    "jurisdiction",
    "argument",  # Of the tool call at hand.
    "ledger",  # What expansion keeps of calls and approvals for rules to read. It conflicts with nothing.
    "monitor",  # Likewise, but only properties read it.
    "local",  # A variable of one run of an automation, unset at its start. This and the next two come from lowering.
    "state",  # Control state, such as which child of a machine's region is active.
    "hidden",
    "instance",  # Declared in the language of templates, and named in full: `Train(0).x`, `queue[2]`.
]
PredicateName: TypeAlias = Literal[
    "capability_required",
    "capability_granted",
    "authority_at_least",
    "authority_required",
    "latency_at_most",
    "budget_within",
    "jurisdiction_allowed",
    "jurisdiction_forbidden",
    "approved",
    "refused",
    "pending",
]
CallMeasure: TypeAlias = Literal["called", "calls", "cost"]
ToolSetKind: TypeAlias = Literal[
    "named", "any", "high_risk", "reads_untrusted", "reads_private", "sends_out", "outside", "data_from", "budget"
]

MAX_NESTING = 64
MAX_DIGITS = 1000
_MOST_SPLITS = 10  # Each can double the cases. Past this, conditionals are left to Maude.


class Value(Struct, frozen=True, gc=False):
    """A constant. The kind keeps `1`, `1.0` and `true` apart, which Python's own equality would not."""

    kind: ValueKind
    data: Any = None

    @property
    def is_number(self) -> bool:
        return self.kind == "integer" or self.kind == "real"


class Var(Struct, frozen=True, order=True, gc=False):
    """A variable's name. The owner is a Thing or a tenant, and empty in the `env` and `shared` scopes."""

    scope: Scope
    owner: str
    name: str


class Arithmetic(Struct, frozen=True, gc=False):
    """An operation on two numbers.

    `/` is exact, `//` rounds down, and `%` is what `//` leaves, with the sign of the divisor.
    """

    operator: Operator
    left: "Expr"
    right: "Expr"


class Conditional(Struct, frozen=True, gc=False):
    """The value `then` if the test holds, and else `otherwise`."""

    test: "Expr"
    then: "Expr"
    otherwise: "Expr"
    discrete: bool = False  # Set by expansion if the test reads only stored values, so it needs no split into cases.


class Compare(Struct, frozen=True, gc=False):
    """A test. It is false when either side is unset, also for `!=`."""

    operator: Comparison
    left: "Expr"
    right: "Expr"


class Not(Struct, frozen=True, gc=False):
    operand: "Expr"


class And(Struct, frozen=True, gc=False):
    operands: tuple["Expr", ...]


class Or(Struct, frozen=True, gc=False):
    operands: tuple["Expr", ...]


class InState(Struct, frozen=True, gc=False):
    machine: str
    state: str


class Unknown(Struct, frozen=True, gc=False):
    """A guard or value in a foreign language, kept as written. Every outcome of it is explored."""

    text: str


class Code(Unknown, frozen=True, gc=False):
    """A condition in the language of templates, kept as written. Expansion gives it its meaning."""


class Template(Unknown, frozen=True, gc=False):
    """A Jinja template of Home Assistant. Expansion evaluates it as far as it can."""


class HomeCondition(Unknown, frozen=True, gc=False):
    """A condition of Home Assistant that is no plain comparison, as a JSON object. Expansion gives it its meaning."""


class Predicate(Struct, frozen=True, gc=False):
    """A test that only agent rules have. It keeps its spelling, so that an export says what the import said."""

    name: PredicateName
    tenant: str  # Empty for the tenant at hand: that of the machine or the call, or else the only one.
    arguments: tuple[Value, ...]

    @property
    def meaning(self) -> "Expr":
        """The same test in terms of plain variables."""
        first = self.arguments[0]
        match self.name:
            case "capability_required" | "capability_granted":
                return Compare("==", Var("capability", self.tenant, first.data), TRUE)
            case "authority_at_least" | "authority_required":
                return Compare(">=", Var("authority", self.tenant, ""), first)
            case "latency_at_most":
                return Compare("<=", Var("latency", self.tenant, ""), first)
            case "budget_within":
                budget = Var("budget", self.tenant, first.data)
                return And((Compare(">=", budget, self.arguments[1]), Compare("<=", budget, self.arguments[2])))
            case "jurisdiction_allowed" | "jurisdiction_forbidden":
                allowed = Compare("==", Var("jurisdiction", self.tenant, first.data), TRUE)
                return allowed if self.name == "jurisdiction_allowed" else Not(allowed)
            case "approved" | "refused" | "pending":
                return Compare("==", Var("ledger", self.tenant, f"{self.name}({first.data})"), TRUE)


class ToolSet(Struct, frozen=True, gc=False):
    """One tool, or all those with some trait. The name is that of the tool, jurisdiction or budget."""

    kind: ToolSetKind
    name: str = ""


class CallFilter(Struct, frozen=True, gc=False):
    """Picks out tool calls."""

    tools: tuple[ToolSet, ...]  # Any of them.
    agent: str = ""
    where: "Expr" = Value("boolean", True)  # Tested just before the call. Bare names are the call's arguments.
    without: str = ""  # Only calls that no approval of this class covers. One approval covers one call.


class Calls(Struct, frozen=True, gc=False):
    """Whether some calls have been made (a condition), or their number or cost (a value). `walk` sees a leaf."""

    measure: CallMeasure
    of: CallFilter
    since: CallFilter | None = None  # Each such call starts the count again.
    per: Fraction | None = None  # Only the calls of the last so many seconds count.
    tenant: str = ""  # Empty for the tenant at hand and, in a property, for all tenants together.


# A boolean variable that stands as a condition is always held as `Compare("==", variable, TRUE)`.
Expr: TypeAlias = (
    Value | Var | Arithmetic | Conditional | Compare | Not | And | Or | InState | Unknown | Predicate | Calls
)

# Building a union for `isinstance` at each call would take longer than the test.
_LEAVES = (Var, Value)
_BINARY = (Compare, Arithmetic)

TRUE = Value("boolean", True)
FALSE = Value("boolean", False)
NULL = Value("null")
UNSET = Value("unset")

PREDICATE_ARGUMENTS: dict[PredicateName, tuple[Literal["text", "number"], ...]] = {
    "capability_required": ("text",),
    "capability_granted": ("text",),
    "authority_at_least": ("number",),
    "authority_required": ("number",),
    "latency_at_most": ("number",),
    "budget_within": ("text", "number", "number"),
    "jurisdiction_allowed": ("text",),
    "jurisdiction_forbidden": ("text",),
    "approved": ("text",),
    "refused": ("text",),
    "pending": ("text",),
}
AUTHORS_SCOPES = ("thing", "env", "tenant", "shared")  # Those of the variables that an author names.
BOOKKEEPING = ("ledger", "monitor")  # The scopes in which calls and approvals are kept track of.
APPROVAL_TESTS = ("approved", "refused", "pending")
MIRRORED: dict[Comparison, Comparison] = {"==": "==", "!=": "!=", "<": ">", "<=": ">=", ">": "<", ">=": "<="}
OPPOSITE: dict[Comparison, Comparison] = {"==": "!=", "!=": "==", "<": ">=", "<=": ">", ">": "<=", ">=": "<"}
ORDERINGS = {"<": lt, "<=": le, ">": gt, ">=": ge}


def constant(data: bool | int | float | Fraction | str | None) -> Value:
    """The value of a Python scalar. A float keeps its exact IEEE 754 value."""
    if isinstance(data, str):
        return Value("text", data)
    if isinstance(data, bool):
        return TRUE if data else FALSE
    if isinstance(data, int):
        return Value("integer", data)
    return NULL if data is None else Value("real", Fraction(data))


def number(data: Number) -> Value:
    """A number in its plainest spelling: an integer whenever it is whole."""
    return Value("integer", data.numerator) if data.denominator == 1 else Value("real", data)


def shared(name: str) -> Var:
    return Var("shared", "", name)


def all_of(conditions: Iterable[Expr]) -> Expr:
    """The flat conjunction, which is TRUE for no conditions."""
    parts = [part for each in conditions for part in conjuncts(each)]
    if FALSE in parts:
        return FALSE
    return And(tuple(parts)) if len(parts) > 1 else parts[0] if parts else TRUE


def any_of(conditions: Iterable[Expr]) -> Expr:
    """The flat disjunction, which is FALSE for no conditions."""
    nested = (each.operands if isinstance(each, Or) else (each,) for each in conditions)
    parts = [part for group in nested for part in group if part != FALSE]
    if TRUE in parts:
        return TRUE
    return Or(tuple(parts)) if len(parts) > 1 else parts[0] if parts else FALSE


def negation(condition: Expr) -> Expr:
    if isinstance(condition, Not):
        return condition.operand
    return FALSE if condition == TRUE else TRUE if condition == FALSE else Not(condition)


def conjuncts(condition: Expr) -> tuple[Expr, ...]:
    if isinstance(condition, And):
        return tuple(part for operand in condition.operands for part in conjuncts(operand))
    return () if condition == TRUE else (condition,)


def walk(expression: Expr) -> Iterator[Expr]:
    """Every node in reading order, the meaning of each Predicate included."""
    pending = [expression]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, _LEAVES):
            continue
        if isinstance(node, _BINARY):
            pending += (node.right, node.left)
        elif isinstance(node, And | Or):
            pending += node.operands[::-1]
        elif isinstance(node, Not):
            pending.append(node.operand)
        elif isinstance(node, Conditional):
            pending += (node.otherwise, node.then, node.test)
        elif isinstance(node, Predicate):
            pending.append(node.meaning)


def variables_in(expression: Expr) -> list[Var]:
    """The variables that an expression reads, each once, in reading order."""
    found: dict[Var, None] = {}
    _note_variables(expression, found)
    return list(found)


def _note_variables(node: Expr, found: dict[Var, None]) -> None:
    """Adds the variables of an expression to `found`.

    It is several times as fast as `walk`, and lowering and slicing spend most of their time here.
    """
    if type(node) is Var:
        found[node] = None
    elif type(node) is Compare or type(node) is Arithmetic:
        _note_variables(node.left, found)
        if type(node.right) is not Value:
            _note_variables(node.right, found)
    elif type(node) is And or type(node) is Or:
        for operand in node.operands:
            _note_variables(operand, found)
    elif type(node) is Not:
        _note_variables(node.operand, found)
    elif type(node) is not Value:
        found.update((each, None) for each in walk(node) if isinstance(each, Var))


def rewrite(expression: Expr, change: Callable[[Expr], Expr]) -> Expr:
    """Apply `change` to every node from the leaves up. A Predicate counts as a leaf."""
    if isinstance(expression, Compare):
        expression = Compare(expression.operator, rewrite(expression.left, change), rewrite(expression.right, change))
    elif isinstance(expression, Arithmetic):
        left, right = rewrite(expression.left, change), rewrite(expression.right, change)
        expression = Arithmetic(expression.operator, left, right)
    elif isinstance(expression, And | Or):
        expression = type(expression)(tuple(rewrite(operand, change) for operand in expression.operands))
    elif isinstance(expression, Not):
        expression = Not(rewrite(expression.operand, change))
    elif isinstance(expression, Conditional):
        test, then, otherwise = (
            rewrite(each, change) for each in (expression.test, expression.then, expression.otherwise)
        )
        expression = Conditional(test, then, otherwise, expression.discrete)
    return change(expression)


def first_cases(expression: Expr) -> tuple[Expr, Expr, Expr] | None:
    """The test of the outermost conditional, and the expression as it reads when that holds and when it fails."""
    pending = [node for node in walk(expression) if isinstance(node, Conditional) and not node.discrete]
    if not pending or len({node.test for node in pending}) > _MOST_SPLITS:
        return None
    test = pending[0].test

    def assuming(holds: bool) -> Expr:
        def chosen(node: Expr) -> Expr:
            if isinstance(node, Conditional) and node.test == test:
                return node.then if holds else node.otherwise
            return node

        return rewrite(expression, chosen)

    return test, assuming(True), assuming(False)
