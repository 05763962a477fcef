"""What the outcome of a template tells of its parts, where those depend only on named entities and the time.

Such a part has one value while those stay as they are, so some outcomes of two templates exclude each other.
"""

import math
import operator
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache
from itertools import pairwise
from typing import Any, Literal, NamedTuple, TypeAlias

from jinja2 import TemplateSyntaxError, nodes

from workbench.ir.lower.home.interpreter import syntax_tree
from workbench.ir.lower.home.literals import ENTITY_ID
from workbench.ir.lower.home.symbols import Symbol, is_constant

_ON_AN_ENTITY = frozenset({"states", "state_attr", "is_state", "is_state_attr", "has_value"})
_PURE_NAMES = """
    abs as_datetime as_local as_timedelta as_timestamp average bool boolean capitalize contains count d default defined
    divisibleby even first float from_json iif in int is_number join last length list lower match max median min
    multiply none now number odd regex_findall regex_findall_index regex_match regex_replace regex_search replace round
    search slugify sort string strptime sum timedelta timestamp_custom timestamp_local timestamp_utc title today_at trim
    undefined unique upper utcnow
"""
_PURE = frozenset(_PURE_NAMES.split())
# With these the clock alone could keep a quick loop going. `last_reported` and its like change with no change of state.
_RESTLESS = ("second", "microsecond", "last_reported", "last_updated", "last_triggered", "context")
_RELATIONS: dict[str, Callable[[Any, Any], Any]] = {
    **{each: getattr(operator, each) for each in ("eq", "ne", "lt", "gt")},
    "lteq": operator.le,
    "gteq": operator.ge,
    "in": lambda value, options: value in options,
    "notin": lambda value, options: value not in options,
}
_MIRRORED = {"eq": "eq", "ne": "ne", "lt": "gt", "gt": "lt", "lteq": "gteq", "gteq": "lteq"}
_MAX_PARTS = 200
_FAILS = object()  # In place of the value of a part that raises an error.

Outcome: TypeAlias = Literal["yes", "no", "not yes"]  # The last also stands for an error.


class Term(NamedTuple):
    """An expression without variables. Equal texts have equal values."""

    text: str
    entities: frozenset[str] = frozenset()
    size: int = 1


class Claim(NamedTuple):
    """That a test of a term has an outcome. The relation `passes` asks if the term passes as a condition."""

    term: Term
    relation: str
    constant: Any
    outcome: Outcome

    def allows(self, value: object) -> bool:
        result = None
        with suppress(TypeError):
            result = None if value is _FAILS else bool(_TESTS[self.relation](value, self.constant))
        return result is not True if self.outcome == "not yes" else result is (self.outcome == "yes")


_TESTS = _RELATIONS | {"true": lambda value, _: value, "passes": lambda value, _: str(value).strip().lower() == "true"}


class _Unsteady(Exception):
    """The expression may depend on something else."""


def exclude_each_other(one: Claim, other: Claim) -> bool:
    """Whether no value of their term meets both."""
    given = (each.constant if isinstance(each.constant, tuple) else (each.constant,) for each in (one, other))
    constants = [each for some in given for each in some]
    if any(isinstance(each.constant, str) and each.relation not in ("eq", "ne") for each in (one, other)):
        return one[:3] == other[:3] and {one.outcome, other.outcome} in ({"yes", "no"}, {"yes", "not yes"})
    marks = sorted({0, 1, *(each for each in constants if isinstance(each, int | float))})
    numbers = (marks[0] - 1, marks[-1] + 1, math.nan, *marks, *((low + high) / 2 for low, high in pairwise(marks)))
    samples = (_FAILS, True, False, None, "", [], [0], "true", " tRue", " other", *constants, *numbers)
    return one.term == other.term and not any(one.allows(each) and other.allows(each) for each in samples)


class ClaimTable:
    """The claims that the outcomes of a home's tests make. The first pass adds them, and the second asks."""

    def __init__(self) -> None:
        self.by_term: dict[Term, dict[Claim, set[object]]] = defaultdict(lambda: defaultdict(set))  # With their runs.
        self.templates: dict[Term, str] = {}  # One that has the term.
        self.numbers: dict[Claim, int] = {}
        self.rivals = cache(self._rivals)

    def add(self, claim: Claim, template: str, runs: Iterable[object]) -> None:
        self.by_term[claim.term][claim].update(runs)
        self.templates.setdefault(claim.term, template)
        self.numbers.setdefault(claim, len(self.numbers) + 1)

    def _rivals(self, claim: Claim) -> list[Claim]:
        """Those that exclude it, and that can be made in another run."""
        alike = self.by_term[claim.term]
        return [each for each in alike if len(alike[claim] | alike[each]) > 1 and exclude_each_other(claim, each)]


def claims_of(text: str, variables: Mapping[str, Symbol], holds: bool) -> list[Claim]:
    """What follows if the template passes as a condition in a run with these variables, or if it does not."""
    try:
        *settings, output = (each for each in syntax_tree(text).body if not _is_blank(each))
    except (TemplateSyntaxError, RecursionError, ValueError):
        return []
    shown = [each for each in getattr(output, "nodes", ()) if not _is_blank(each)]
    if len(shown) != 1 or not all(isinstance(getattr(each, "node", None), nodes.Expr) for each in settings):
        return []
    reader = _Reader(variables)
    for each in settings:
        if not isinstance(each, nodes.Assign) or not isinstance(each.target, nodes.Name):
            return []
        reader.assign(each.target.name, each.node)
    claims = list(reader.claims(shown[0], True)) if holds else []
    with suppress(_Unsteady):
        claims.append(Claim(reader.term(shown[0]), "passes", None, "yes" if holds else "not yes"))
    return claims


def _is_blank(node: nodes.Node) -> bool:
    if isinstance(node, nodes.Output):
        return all(map(_is_blank, node.nodes))
    return isinstance(node, nodes.TemplateData) and not node.data.strip()


class _Reader:
    def __init__(self, variables: Mapping[str, Symbol]) -> None:
        self._names = {name: Term(repr(each)) if is_constant(each) else None for name, each in variables.items()}
        self._scalars = {name: each for name, each in variables.items() if isinstance(each, str | int | float)}

    def assign(self, name: str, node: nodes.Node) -> None:
        self._scalars.pop(name, None)
        try:
            self._names[name] = self.term(node)
        except _Unsteady:
            self._names[name] = None

    def claims(self, node: nodes.Node, is_true: bool) -> Iterator[Claim]:
        """What follows if Jinja takes the expression for true, or for false."""
        if isinstance(node, nodes.Not):
            yield from self.claims(node.node, not is_true)
        elif isinstance(node, nodes.And if is_true else nodes.Or):
            assert isinstance(node, nodes.BinExpr)
            yield from (*self.claims(node.left, is_true), *self.claims(node.right, is_true))
        else:
            outcome: Outcome = "yes" if is_true else "no"
            with suppress(_Unsteady):
                yield Claim(self.term(node), "true", None, outcome)
                if isinstance(node, nodes.Compare) and len(node.ops) == 1:
                    yield Claim(*self._compared(node.expr, node.ops[0].op, node.ops[0].expr), outcome)

    def _compared(self, left: nodes.Node, relation: str, right: nodes.Node) -> tuple[Term, str, Any]:
        left, right = (
            nodes.Const(self._scalars[each.name])
            if isinstance(each, nodes.Name) and each.name in self._scalars
            else each
            for each in (left, right)
        )
        if isinstance(right, nodes.List | nodes.Tuple) and all(isinstance(each, nodes.Const) for each in right.items):
            if relation not in _MIRRORED:
                return self.term(left), relation, tuple(each.value for each in right.items)  # type: ignore[attr-defined]
        elif relation in _MIRRORED and isinstance(right, nodes.Const):
            return self.term(left), relation, right.value
        elif relation in _MIRRORED and isinstance(left, nodes.Const):
            return self.term(right), _MIRRORED[relation], left.value
        elif relation in _MIRRORED:  # Their order, as a number to compare with zero.
            terms = [self.term(left), self.term(right)]
            return _joined("order", sorted(terms)), relation if terms[0] < terms[1] else _MIRRORED[relation], 0
        raise _Unsteady

    def term(self, node: Any) -> Term:
        match node:
            case nodes.Const():
                return Term(repr(node.value))
            case nodes.Name(name=name):
                if known := self._names.get(name):
                    return known
                raise _Unsteady
            case nodes.Getattr(node=nodes.Getattr(node=nodes.Name(name="states"), attr=domain), attr=name):
                return self._reading("states", "object", [Term(repr(f"{domain}.{name}"))])
            case nodes.Call(node=nodes.Name(name=name)) | nodes.Filter(name=name) | nodes.Test(name=name):
                callee = node.node if isinstance(node, nodes.Call) else None
                parts = [self.term(each) for each in node.iter_child_nodes() if each is not callee]
                if name in _ON_AN_ENTITY:
                    return self._reading(name, name, parts)
                if name not in _PURE or name in self._names:
                    raise _Unsteady
                return _joined(f"{type(node).__name__} {name} {bool(node.dyn_args)}", parts)
            case nodes.Getattr(attr=word) | nodes.Getitem(arg=nodes.Const(value=word)) if word in _RESTLESS:
                raise _Unsteady
        fields = [each if isinstance(each, str) else bool(each) for _, each in node.iter_fields()]
        term = _joined(f"{type(node).__name__} {fields}", list(map(self.term, node.iter_child_nodes())))
        if isinstance(node, nodes.Mod) and "now" in term.text and re.search("timestamp|seconds", term.text):
            raise _Unsteady
        return term

    def _reading(self, function: str, name: str, parts: list[Term]) -> Term:
        entity = parts[0].text[1:-1] if parts else ""
        if function in self._names or not ENTITY_ID.fullmatch(entity) or any(e.text[1:-1] in _RESTLESS for e in parts):
            raise _Unsteady
        joined = _joined(name, parts)
        return joined._replace(entities=joined.entities | {entity})


def _joined(head: str, parts: list[Term]) -> Term:
    size = 1 + sum(each.size for each in parts)
    if size > _MAX_PARTS or any("%S" in each.text for each in parts):
        raise _Unsteady
    entities = frozenset[str]().union(*(each.entities for each in parts))
    return Term(f"{head}({', '.join(each.text for each in parts)})", entities, size)
