"""Values, expressions and stores as terms of `maude/expressions.maude`, and back."""

from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction

from workbench.engine.maude.interpreter import Tree
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    And,
    Arithmetic,
    Compare,
    Conditional,
    Expr,
    Not,
    Number,
    Or,
    Value,
    Var,
)
from workbench.model.plain import Drift, PlainStep, is_numeric
from workbench.model.rules import Variable
from workbench.model.steps import Branch, Write
from workbench.workers.jobs import WorkerError

_ARITHMETIC = {"+": "add", "-": "sub", "*": "mul", "/": "div", "//": "floorDiv", "%": "modulo"}
_TESTS = {"differs": "differ", "==": "equal", "!=": "unequal", "<": "lt", "<=": "le", ">": "lt", ">=": "le"}
_NAMED = {"yes": TRUE, "no": FALSE, "unset": UNSET}


def nest(operator: str, terms: Sequence[str], identity: str) -> str:
    """Joins terms with a binary operator, in a balanced tree so that long lists do not exhaust Maude's stack."""
    if len(terms) < 2:
        return terms[0] if terms else identity
    middle = len(terms) // 2
    return f"{operator}({nest(operator, terms[:middle], identity)},{nest(operator, terms[middle:], identity)})"


def store_term(bindings: Iterable[tuple[int, str]]) -> str:
    openings = [f"b({index},{term}," for index, term in bindings]
    return "".join(openings) + "nil" + ")" * len(openings)


def domains_term(domains: Iterable[tuple[int, Sequence[str]]]) -> str:
    ranges = [f"range({index},{nest('oneOf', terms, 'noValue')})" for index, terms in domains]
    return nest("ranges", ranges, "fixed")


def bindings_in(store: Tree) -> list[tuple[int, Tree]]:
    bindings = []
    while store != "nil":
        _, index, value, store = store
        bindings.append((int(index), value))
    return bindings


def rational(numeral: str) -> Number:
    return Fraction(numeral) if "/" in numeral else int(numeral)


def term_of(tree: Tree) -> str:
    return tree if isinstance(tree, str) else f"{tree[0]}({','.join(map(term_of, tree[1:]))})"


class Encoder:
    """Numbers variables and texts as it meets them. Expressions must be in plain form (`model/plain.py`)."""

    def __init__(self, declarations: Mapping[Var, Variable]) -> None:
        self.declarations = declarations
        self.variables: list[Var] = []
        self.atoms: list[Value] = []
        self._indices: dict[Var, int] = {}
        self._terms: dict[Value, str] = {value: term for term, value in _NAMED.items()}

    def index(self, var: Var) -> int:
        index = self._indices.get(var)
        if index is None:
            index = self._indices[var] = len(self.variables)
            self.variables.append(var)
        return index

    def value(self, value: Value) -> str:
        if value.kind == "integer":
            return f"i({value.data})"
        if value.kind == "real":
            return f"r({value.data})"
        term = self._terms.get(value)
        if term is None:
            term = self._terms[value] = f"t({len(self.atoms)})"
            self.atoms.append(value)
        return term

    def decode(self, value: Tree) -> Value:
        if value in _NAMED:
            return _NAMED[value]
        if value[0] == "t":
            return self.atoms[int(value[1])]
        if value[0] == "i":
            return Value("integer", int(value[1]))
        if value[0] == "r":
            return Value("real", Fraction(value[1]))
        raise WorkerError("crash", "Maude left a value unevaluated.")

    def read(self, term: str) -> Value:
        """The value of a term that `value` gave."""
        return self.decode((term[0], term[2:-1]) if term[-1] == ")" else term)

    def expression(self, expression: Expr) -> str:
        if isinstance(expression, Var):
            return f"v({self.index(expression)})"
        if isinstance(expression, Value):
            return self.value(expression)
        if isinstance(expression, Compare | Arithmetic):
            return self.operation(expression, self.expression(expression.left), self.expression(expression.right))
        if isinstance(expression, And):
            return nest("both", [self.expression(each) for each in expression.operands], "yes")
        if isinstance(expression, Or):
            return nest("either", [self.expression(each) for each in expression.operands], "no")
        if isinstance(expression, Not):
            return f"neg({self.expression(expression.operand)})"
        assert isinstance(expression, Conditional), "the expression is not in plain form"
        parts = (expression.test, expression.then, expression.otherwise)
        return f"cond({','.join(map(self.expression, parts))})"

    def steps(self, steps: Iterable[PlainStep]) -> str:
        return nest("seq", [term for step in steps if (term := self.step(step))], "skip")

    def step(self, step: PlainStep) -> str:
        """A step as a term. Empty for one that changes no variable."""
        if isinstance(step, Write):
            value = self.expression(step.value)
            if is_numeric(step.target, self.declarations):
                value = f"plain({value})"
            return f"set({self.index(step.target)},{value})"
        if isinstance(step, Branch):
            return f"branch({self.expression(step.condition)},{self.steps(step.then)},{self.steps(step.otherwise)})"
        if isinstance(step, Drift):
            return f"drift({self.index(step.target)},{self.index(step.outcome)},{'up' if step.rises else 'down'})"
        return ""

    def operation(self, node: Compare | Arithmetic, left: str, right: str) -> str:
        """The node's operator, applied to these terms in place of its own operands."""
        if isinstance(node, Arithmetic):
            return f"{_ARITHMETIC[node.operator]}({left},{right})"
        if node.operator in (">", ">="):
            left, right = right, left
        elif node.operator in ("==", "!=", "differs") and (
            is_numeric(node.left, self.declarations) or is_numeric(node.right, self.declarations)
        ):
            left, right = f"plain({left})", f"plain({right})"
        return f"{_TESTS[node.operator]}({left},{right})"
