"""Reads the simple Jinja templates. They are parsed and never run; whatever is not understood is unknown."""

import operator
from collections.abc import Callable, Iterator
from functools import cache, lru_cache
from types import NoneType
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes

from workbench.formats.home_assistant.documents import Tagged
from workbench.formats.home_assistant.meanings import (
    MAX_LENGTH,
    Cases,
    Meaning,
    NotUnderstood,
    Numeric,
    Path,
    Waited,
    amount_in,
    cases_of,
    compare,
    entity_in,
    joined,
    scalar_in,
    truth,
)
from workbench.formats.home_assistant.purposes import ABSENT
from workbench.formats.home_assistant.scalars import is_template, state_of, value_of
from workbench.model.events import TIME_OF_DAY, TRIGGER_FROM, TRIGGER_ID, TRIGGER_THING, TRIGGER_TO, event_data
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Or,
    Unknown,
    Value,
    Var,
    all_of,
    any_of,
    negation,
    number,
)

NEW_ATTRIBUTES = "trigger.to_state"  # The owner of what `read` is asked for as trigger.to_state.attributes.

_SUMS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_TRIGGER_FIELDS = {
    ("id",): TRIGGER_ID,
    ("entity_id",): TRIGGER_THING,
    ("to_state", "state"): TRIGGER_TO,
    ("from_state", "state"): TRIGGER_FROM,
}


class Templates:
    """`lookup` gives the meaning of a variable, and `read` that of a Var. Both may raise NotUnderstood."""

    def __init__(self, lookup: Callable[[str], Meaning], read: Callable[[Var], Meaning]) -> None:
        self._lookup = lookup
        self._read = read
        self._locals: dict[str, Meaning | None] = {}
        self._text = ""

    def meaning(self, data: Any) -> Meaning:
        """Of any YAML value. Raises NotUnderstood."""
        if isinstance(data, dict | list):
            return data
        if isinstance(data, Tagged):
            raise NotUnderstood
        if not is_template(data):
            return value_of(data)
        outer, self._locals, self._text = (self._locals, self._text), {}, data.strip()
        try:
            return self._block(_parsed(data))
        except RecursionError:
            raise NotUnderstood from None
        finally:
            self._locals, self._text = outer

    def condition(self, data: Any) -> Expr:
        try:
            return truth(self.meaning(data), rendered=True)
        except NotUnderstood:
            return Unknown(str(data).strip())

    def _block(self, body: list[nodes.Node]) -> Meaning:
        results: list[Meaning] = []
        for node in body:
            if isinstance(node, nodes.Assign) and isinstance(node.target, nodes.Name):
                try:
                    self._locals[node.target.name] = self._value(node.node)
                except NotUnderstood:
                    self._locals[node.target.name] = None
            elif isinstance(node, nodes.If) and not any(node.find_all(nodes.Assign)):
                arms = [(self._test(arm.test), arm.body) for arm in (node, *node.elif_)]
                results.append(cases_of([(test, self._block(body)) for test, body in _reachable(arms, node.else_)]))
            elif isinstance(node, nodes.Output):
                results += map(self._value, node.nodes)
            else:
                raise NotUnderstood
        shown = [each for each in results if not (isinstance(each, Value) and not str(each.data).strip())]
        if len(shown) == 1 and not isinstance(shown[0], Value):
            return shown[0]
        return joined(results, strip=True) if len(shown) != 1 or shown[0].kind == "text" else shown[0]  # type: ignore[union-attr]

    def _test(self, node: nodes.Node) -> Expr:
        try:
            return truth(self._value(node), rendered=False)
        except NotUnderstood:
            return Unknown(f"part of {self._text}")

    def _value(self, node: nodes.Node) -> Meaning:
        match node:
            case nodes.Const():
                return value_of(node.value)
            case nodes.TemplateData():
                return Value("text", node.data)
            case nodes.List() | nodes.Tuple():
                return [scalar_in(self._value(item)) for item in node.items]
            case nodes.Name():
                if node.name in self._locals:
                    if (meaning := self._locals[node.name]) is None:
                        raise NotUnderstood
                    return meaning
                return Path((node.name,)) if node.name in ("trigger", "states") else self._lookup(node.name)
            case nodes.Getattr():
                return self._member(self._value(node.node), node.attr)
            case nodes.Getitem():
                return self._member(self._value(node.node), scalar_in(self._value(node.arg)))
            case nodes.Test(node=nodes.Getattr(node=nodes.Name(name="wait"), attr="trigger"), name="none"):
                return negation(self._test(node.node))
            case nodes.Compare(
                expr=nodes.Getattr(node=nodes.Name(name="wait"), attr=field),
                ops=[nodes.Operand(op="eq" | "ne" as relation, expr=nodes.Const(value=value))],
            ) if isinstance(value, bool if field == "completed" else NoneType):
                completed = self._test(node.expr)
                return completed if bool(value) == (relation == "eq") else negation(completed)
            case nodes.Not():
                return negation(self._test(node.node))
            case nodes.And() | nodes.Or():
                tests = [self._test(node.left), self._test(node.right)]
                if all(isinstance(test, Unknown) for test in tests) or not _is_test(node):
                    raise NotUnderstood
                return all_of(tests) if isinstance(node, nodes.And) else any_of(tests)
            case nodes.CondExpr() if node.expr2:
                arms = _reachable([(self._test(node.test), node.expr1)], node.expr2)
                return cases_of([(test, self._value(each)) for test, each in arms])
            case nodes.Compare():
                sides = [node.expr, *(each.expr for each in node.ops)]
                return all_of(map(self._compare, (each.op for each in node.ops), sides, sides[1:]))
            case nodes.Concat():
                return joined([self._value(part) for part in node.nodes])
            case nodes.Neg():
                return number(-amount_in(self._value(node.node)))
            case nodes.Add() | nodes.Sub() | nodes.Mul():
                result = _SUMS[node.operator](amount_in(self._value(node.left)), amount_in(self._value(node.right)))
                if abs(result) < 1e30 and result.denominator < 1e30:
                    return number(result)
            case nodes.Filter(node=nodes.Node() as subject, kwargs=[]):
                return self._apply(node.name, [self._value(each) for each in (subject, *node.args)])
            case nodes.Call(node=nodes.Name(name="is_state"), args=[_, wanted]) if _is_number(wanted):
                return FALSE
            case nodes.Call(node=nodes.Name(name=name), kwargs=[]):
                return self._apply(name, [self._value(each) for each in node.args])
        raise NotUnderstood

    def _compare(self, name: str, left: nodes.Node, right: nodes.Node) -> Expr:
        """Without a filter a state is text: it equals no number, and its order is that of the alphabet."""
        if _is_state(left) or _is_state(right):
            if name not in ("eq", "ne", "in", "notin"):
                raise NotUnderstood
            if _is_number(left) or _is_number(right):
                return FALSE if name in ("eq", "in") else TRUE
        return compare(name, self._value(left), self._value(right))

    def _member(self, owner: Meaning, key: Any) -> Meaning:
        if isinstance(owner, dict) and not isinstance(key, list | dict) and key in owner:
            return self.meaning(owner[key])
        if isinstance(owner, Var) and owner.owner == "event" and isinstance(key, str):
            return event_data(f"{owner.name}.{key}")
        if isinstance(owner, Waited) and key in ("completed", "trigger"):
            return owner.completed  # The trigger is none unless the wait was completed.
        if not isinstance(owner, Path):
            raise NotUnderstood
        match (*owner.parts, *str(key).split(".")):
            case ("states", domain, name, "state"):
                return self._read(state_of(f"{domain}.{name}"))
            case ("states", domain, name, "attributes", attribute):
                return self._read(state_of(f"{domain}.{name}", attribute))
            case ("trigger", "event", "data", name) | ("trigger", "payload" | "payload_json" | "topic" as name):
                return self._read(event_data(name))
            case ("trigger", "to_state", "attributes", name):
                return self._read(Var("thing", NEW_ATTRIBUTES, name))
            case ("now", "hour"):
                return Numeric(TIME_OF_DAY, None, 3600)
            case ("trigger", *rest) if tuple(rest) in _TRIGGER_FIELDS:
                return self._read(_TRIGGER_FIELDS[tuple(rest)])
            case parts:
                return Path(parts)

    def _apply(self, function: str, arguments: list[Meaning]) -> Meaning:
        match function, arguments:
            case (("states" | "is_state" | "state_attr" | "is_state_attr"), [Cases(cases), *rest]):
                return cases_of([(test, self._apply(function, [entity, *rest])) for test, entity in cases])
            case "states", [entity]:
                return self._read(state_of(entity_in(entity)))
            case "state_attr", [entity, attribute]:
                return self._read(state_of(entity_in(entity), scalar_in(attribute)))
            case (("is_state" | "is_state_attr"), [*subject, wanted]):
                value = self._apply("states" if function == "is_state" else "state_attr", subject)
                return compare("in" if function == "is_state" and isinstance(wanted, list) else "eq", value, wanted)
            case "is_number", [Var() as var]:
                return Or((Compare(">=", var, number(0)), Compare("<", var, number(0))))
            case "has_value", [entity]:
                return compare("notin", self._apply("states", [entity]), list(ABSENT))
            case "now", []:
                return Path(("now",))
            case (("float" | "int"), [Value() as value, *_]) if value.is_number:
                return number(int(value.data)) if function == "int" else value
            case (("float" | "int"), [Var() as var, *default]):
                fallback = number(amount_in(default[0])) if default else None
                return Numeric(var, fallback, 1 if function == "int" else 0)
            case (("length" | "count"), [list() as items]):
                return number(len(items))
            case "default", [Value() | list() as value, _]:
                return value
            case "default", [Var("thing", "event") as var, Value(), *_]:  # An event's data may be anything anyway.
                return var
        raise NotUnderstood


def _reachable(arms: list[tuple[Expr, Any]], otherwise: Any) -> Iterator[tuple[Expr, Any]]:
    """What a blueprint's inputs rule out need not be understood."""
    for test, body in (*arms, (TRUE, otherwise)):
        if test != FALSE:
            yield test, body
        if test == TRUE:
            return


def _is_state(node: nodes.Node) -> bool:
    match node:
        case nodes.Getattr(attr="state", node=nodes.Getattr(attr="to_state" | "from_state")):
            return True
        case nodes.Getattr(attr="state", node=nodes.Getattr(node=nodes.Getattr(node=nodes.Name(name="states")))):
            return True
        case nodes.Call(node=nodes.Name(name="states")):
            return True
    return False


def _is_number(node: nodes.Node) -> bool:
    """Or a list of nothing else."""
    if isinstance(node, nodes.List | nodes.Tuple):
        return all(map(_is_number, node.items))
    return isinstance(node, nodes.Const) and isinstance(node.value, int | float)


def _is_test(node: nodes.Node) -> bool:
    """`a or "text"` gives one of its operands, which is a condition only if neither is plainly a value."""
    if isinstance(node, nodes.And | nodes.Or):
        return _is_test(node.left) and _is_test(node.right)
    return not isinstance(node, nodes.List | nodes.Const) or isinstance(getattr(node, "value", None), bool)


@cache
def _environment() -> Environment:
    return Environment(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])


@lru_cache(maxsize=4096)
def _tree(text: str) -> nodes.Template | None:
    try:
        return _environment().parse(text) if len(text) <= MAX_LENGTH else None
    except (TemplateSyntaxError, ValueError):
        return None


def _parsed(text: str) -> list[nodes.Node]:
    if (tree := _tree(text)) is None:
        raise NotUnderstood
    return tree.body
