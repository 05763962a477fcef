"""Evaluates Jinja templates over symbols. They are parsed and never run, and what is not understood is opaque."""

import ast
import operator
import re
from collections.abc import Callable, Sequence
from datetime import timedelta
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any, NamedTuple

from jinja2 import Environment, TemplateSyntaxError, nodes
from msgspec.structs import replace

from workbench.ir.lower.home import entity_lists, functions
from workbench.ir.lower.home.comparisons import compare, contains, linear
from workbench.ir.lower.home.evaluation import Evaluation, TemplateContext, TemplateFailure, TooMuchWork
from workbench.ir.lower.home.literals import SECRET, amount_in, is_template
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    UNSURE,
    DomainStates,
    LinearSum,
    Moment,
    Opaque,
    PartialRecord,
    Reading,
    Selection,
    Span,
    Symbol,
    Symbolic,
    UnnamedEntities,
    boolean,
    cases,
    is_constant,
    mapped,
    named,
    simplified,
    truth,
    with_tests,
)
from workbench.model.expressions import FALSE, TRUE, Compare, Comparison, Expr, Value, Var, all_of, any_of, negation

_RELATIONS: dict[str, Comparison] = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">="}
_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
_NUMERIC = re.compile(r"[+-]?(?!0\d)\d*(?:\.\d*)?")
_MAX_ROUNDS = 100


class Rendered(NamedTuple):
    value: Symbol
    failure: Expr = FALSE  # When the template raises an error.
    reads: tuple[Var, ...] = ()


def render(data: Any, surroundings: TemplateContext, *, parse: bool = True) -> Rendered:
    """The value of any setting. With `parse`, text that spells a number or a list becomes one, as in a variable."""
    if isinstance(data, list | dict):
        parts = [render(each, surroundings) for each in (data.values() if isinstance(data, dict) else data)]
        values = [each.value for each in parts]
        return Rendered(
            dict(zip(data, values, strict=True)) if isinstance(data, dict) else values,
            any_of(dict.fromkeys(each.failure for each in parts)),
            tuple(var for each in parts for var in each.reads),
        )
    if not is_template(data):
        return Rendered(OPAQUE if isinstance(data, str) and data.startswith(SECRET) else data)
    interpreter, text = _Interpreter(surroundings), data.strip()
    try:
        body = syntax_tree(text).body
        value = interpreter.text(interpreter.statements(body), strip=True)
    except TemplateFailure:
        return Rendered(OPAQUE, TRUE, tuple(interpreter.reads))
    except (TooMuchWork, TemplateSyntaxError, RecursionError):
        return Rendered(OPAQUE, FALSE, tuple(interpreter.reads))

    def finished(test: Expr) -> Expr:
        return named(simplified(test, lambda atom: _without_ages(atom, surroundings)) if has_ages else test, text)

    has_ages = "last_" in text or "timestamp" in text
    value = with_tests(mapped(value, _parsed) if parse else value, finished, _lasting if has_ages else None)
    return Rendered(value, finished(any_of(interpreter.failures)), tuple(interpreter.reads))


def _without_ages(atom: Expr, surroundings: TemplateContext) -> Expr:
    if not isinstance(atom, Compare) or not isinstance(age := atom.left, Var) or age.scope != "hidden":
        return atom
    if not age.owner or not isinstance(bound := atom.right, Value):
        return UNSURE
    if not bound.is_number:
        return surroundings.is_older(age, None)
    if atom.operator == "==" or bound.data <= 0:
        return UNSURE
    test = surroundings.is_older(age, Fraction(bound.data))
    return test if atom.operator in (">", ">=") else negation(test)


def _lasting(leaf: Symbol) -> Symbol:
    """An age or a timestamp does not outlast its evaluation."""
    amount = leaf.seconds if isinstance(leaf, Moment | Span) else leaf
    return OPAQUE if isinstance(amount, LinearSum) and any(var.scope == "hidden" for var, _ in amount.terms) else leaf


@cache
def _environment() -> Environment:
    return Environment(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])


@lru_cache(maxsize=8192)
def syntax_tree(text: str) -> nodes.Template:
    """Parses a template. Raises TemplateSyntaxError. The tree is shared, so it must not be changed."""
    return _environment().parse(text)


def _parsed(value: Symbol) -> Symbol:
    if isinstance(value, Reading) and not value.options:
        return replace(value, is_text=False)
    if not isinstance(value, str) or not (value[:1] in "[{(TFN" or _NUMERIC.fullmatch(value)):
        return value
    try:
        result = ast.literal_eval(value)
    except (ValueError, TypeError, SyntaxError, MemoryError, RecursionError):
        return value
    return result if isinstance(result, int | float | list | dict | tuple | None) else value


class _Interpreter(Evaluation):
    def __init__(self, surroundings: TemplateContext) -> None:
        super().__init__(surroundings)
        self._locals: dict[str, Symbol] = {}  # An attribute of a namespace is kept under `NAME.ATTRIBUTE`.

    def statements(self, body: Sequence[nodes.Node]) -> list[Symbol]:
        """The parts of the output."""
        output: list[Symbol] = []
        for node in body:
            match node:
                case nodes.Output():
                    output += map(self.value, node.nodes)
                case nodes.Assign(target=nodes.Name(name=name), node=nodes.Call(node=nodes.Name(name="namespace"))):
                    entries = node.node.kwargs  # type: ignore[attr-defined]
                    self._locals |= {name: OPAQUE} | {f"{name}.{each.key}": self.value(each.value) for each in entries}
                case nodes.Assign(target=nodes.Name() | nodes.NSRef() as target):
                    self._locals[_name_of(target)] = self.value(node.node)
                case nodes.If():
                    output.append(self._conditional([node, *node.elif_], node.else_))
                case nodes.For():
                    output += self._loop(node)
                case _:
                    self._forget(node)
                    output += [] if isinstance(node, nodes.Macro | nodes.FromImport | nodes.Assign) else [OPAQUE]
        return output

    def _forget(self, node: nodes.Node) -> None:
        """Whatever a statement that is not followed may set becomes opaque."""
        for target in node.find_all((nodes.Name, nodes.NSRef)):
            if getattr(target, "ctx", "store") == "store" or isinstance(node, nodes.ExprStmt):
                self._locals[_name_of(target)] = OPAQUE
        if isinstance(node, nodes.Import | nodes.FromImport | nodes.Include):
            self.read_unnamed()
        for inner in node.find_all(nodes.Getattr) if isinstance(node, nodes.Macro) else ():
            if isinstance(inner.node, nodes.Name) and inner.node.name == "states":
                self.consulted(self.listed(DomainStates(inner.attr)))
        for alias in getattr(node, "names", ()):
            self._locals[alias if isinstance(alias, str) else alias[1]] = OPAQUE
        if isinstance(node, nodes.Import):
            self._locals[node.target] = OPAQUE

    def _conditional(self, arms: list[nodes.If], otherwise: list[nodes.Node]) -> Symbol:
        if not arms:
            return self.text(self.statements(otherwise))
        first, *rest = arms
        return self._either(
            truth(self.value(first.test)),
            lambda: self.text(self.statements(first.body)),
            lambda: self._conditional(rest, otherwise),
        )

    def _either(self, test: Expr, then: Callable[[], Symbol], otherwise: Callable[[], Symbol]) -> Symbol:
        """Follows both ways, and merges what they set."""
        if test in (TRUE, FALSE):
            return then() if test == TRUE else otherwise()
        before, after = self._locals, []

        def follow(way: Callable[[], Symbol]) -> Symbol:
            self._locals = dict(before)
            after.append(self._locals)
            result = way()
            after[-1] = self._locals
            return result

        result = self.over_arms(((test, then), (TRUE, otherwise)), follow)
        first, second = after[0], after[-1]
        self._locals = {
            name: first[name]
            if name in first and first[name] is second.get(name)
            else cases(((test, self._local(first, name)), (TRUE, self._local(second, name))))
            for name in first | second
        }
        return result

    def _local(self, known: dict[str, Symbol], name: str) -> Symbol:
        return known[name] if name in known else self.surroundings.variable(name)

    def _loop(self, node: nodes.For) -> list[Symbol]:
        items = self.consulted(self.listed(self.value(node.iter)))
        items = items if isinstance(items, Selection) else functions.selection(items)
        jumps = any(node.find_all((nodes.Break, nodes.Continue)))
        if (
            not items
            or len(items.items) > _MAX_ROUNDS
            or jumps
            or node.else_
            or not isinstance(node.target, nodes.Name)
        ):
            self._forget(node)
            return [OPAQUE]
        output, outer = [], dict(self._locals)
        is_plain = not node.test and all(test == TRUE for test, _ in items.items)
        for index, (test, item) in enumerate(items.items):
            place = {"index": index + 1, "index0": index, "first": not index, "last": index == len(items.items) - 1}
            self._locals |= {node.target.name: item, "loop": PartialRecord(place if is_plain else {})}
            wanted = all_of((test, truth(self.value(node.test)))) if node.test else test
            output.append(self._either(wanted, lambda: self.text(self.statements(node.body)), lambda: ""))
            # Only what is set in a namespace outlasts a round.
            self._locals = outer | {name: value for name, value in self._locals.items() if "." in name}
        return output

    def value(self, node: nodes.Node) -> Symbol:
        return self.consulted(self._unconsulted(node))

    def _unconsulted(self, node: nodes.Node) -> Symbol:
        self.spend()
        match node:
            case nodes.Const():
                return node.value
            case nodes.TemplateData():
                return node.data
            case nodes.Name(name=name):
                return self._local(self._locals, name)
            case nodes.Getattr(node=nodes.Name(name=name)) if f"{name}.{node.attr}" in self._locals:
                return self._locals[f"{name}.{node.attr}"]
            case nodes.Getattr():
                return self.each(lambda owner: functions.member(self, owner, node.attr), self.value(node.node))
            case nodes.Getitem():
                owner, key = self.value(node.node), self.finite(self.value(node.arg))
                return self.each(lambda *both: functions.member(self, *both), owner, key)
            case nodes.Filter(node=nodes.Node() as subject):
                return self._filtered(node, self.listed(self._unconsulted(subject)))
            case nodes.Test(node=nodes.Node() as subject):
                return self._call(node, functions.apply_test, node.name, self.value(subject))
            case nodes.Call(node=nodes.Name(name=name)) if name not in self._locals:
                return self._call(node, functions.apply_function, name)
            case nodes.Call(node=nodes.Getattr(node=owner, attr=name)):
                return self._call(node, functions.apply_method, name, self.value(owner))
            case nodes.Not():
                return boolean(negation(truth(self.value(node.node))))
            case nodes.And() | nodes.Or():
                left = self.value(node.left)
                ways = (lambda: self.value(node.right), lambda: _given(left, isinstance(node, nodes.Or)))
                return self._either(truth(left), *(ways if isinstance(node, nodes.And) else ways[::-1]))
            case nodes.CondExpr():
                other = node.expr2
                return self._either(
                    truth(self.value(node.test)),
                    lambda: self.value(node.expr1),
                    lambda: self.value(other) if other else UNDEFINED,
                )
            case nodes.Compare():
                sides = [self.value(each) for each in (node.expr, *(each.expr for each in node.ops))]
                return boolean(all_of(map(self._compare, (each.op for each in node.ops), sides, sides[1:])))
            case nodes.Concat():
                return self.joined(list(map(self.value, node.nodes)))
            case nodes.Neg():
                return self.each(lambda value: self._arithmetic("-", 0, value), self.value(node.node))
            case nodes.BinExpr():
                sign = node.operator
                return self.each(lambda *both: self._arithmetic(sign, *both), *map(self.value, (node.left, node.right)))
            case nodes.List() | nodes.Tuple():
                return list(map(self.value, node.items))
            case nodes.Dict():
                entries = [(self.value(each.key), self.value(each.value)) for each in node.items]
                return dict(entries) if all(isinstance(key, str | int | float) for key, _ in entries) else OPAQUE
            case nodes.Slice():
                ends = [each and self.value(each) for each in (node.start, node.stop, node.step)]
                return slice(*ends) if is_constant(ends) else OPAQUE
        return OPAQUE

    def _filtered(self, node: nodes.Filter, subject: Symbol) -> Symbol:
        if not isinstance(subject, UnnamedEntities) or node.dyn_args or node.dyn_kwargs:
            return self._call(node, functions.apply_filter, node.name, subject)
        arguments, options = self._arguments(node)
        if narrowed := entity_lists.filtered(subject, node.name, arguments, options):
            return narrowed if narrowed.named is None else entity_lists.spelt_out(self.consulted(narrowed))
        taken = entity_lists.taken_from(self.consulted(subject), node.name, arguments)
        return taken or functions.apply_filter(self, node.name, [subject, *arguments], options)

    def _call(self, node: Any, call: functions.Applier, name: str, *first: Symbol) -> Symbol:
        arguments, options = self._arguments(node, *first)
        return OPAQUE if node.dyn_args or node.dyn_kwargs else call(self, name, arguments, options)

    def _arguments(self, node: Any, *first: Symbol) -> tuple[list[Symbol], dict[str, Symbol]]:
        arguments = [self.consulted(self.listed(each)) for each in (*first, *map(self.value, node.args))]
        return arguments, {each.key: self.value(each.value) for each in node.kwargs}

    def _compare(self, name: str, left: Symbol, right: Symbol) -> Expr:
        if name in _RELATIONS:
            if name not in ("eq", "ne"):
                left, right = self._ordered(left, right), self._ordered(right, left)
            return compare(_RELATIONS[name], left, right)
        if isinstance(right, str | Reading):
            test = truth(self.each(lambda *both: boolean(contains(*both)), self.finite(right), self.finite(left)))
        else:
            test = contains(right, left)
        return test if name == "in" else negation(test)

    def _ordered(self, side: Symbol, other: Symbol) -> Symbol:
        """Ordering a missing attribute against a number is an error."""
        is_attribute = isinstance(side, Reading) and not side.is_text
        return self.amount(side) if is_attribute and isinstance(other, int | float | LinearSum) else side

    def _arithmetic(self, sign: str, left: Symbol, right: Symbol) -> Symbol:
        if is_constant([left, right]):
            is_repetition = sign in "*%" and not (isinstance(left, int | float) and isinstance(right, int | float))
            return (
                OPAQUE if is_repetition or sign not in _OPERATORS else functions.computed(_OPERATORS[sign], left, right)
            )
        if sign == "+" and any(isinstance(each, str) or getattr(each, "is_text", False) for each in (left, right)):
            return self.joined([left, right])
        if sign == "+" and (lists := [functions.selection(left), functions.selection(right)]) and all(lists):
            return Selection(tuple(item for each in lists if each for item in each.items))
        if isinstance(left, Moment) and isinstance(right, timedelta) and sign in "+-":
            return Moment(linear(right, Fraction(1 if sign == "+" else -1), left.seconds))
        if isinstance(left, Moment) and isinstance(right, Moment) and sign == "-":
            return Span(linear(right.seconds, Fraction(-1), left.seconds))
        if isinstance(left, Opaque) or isinstance(right, Opaque):
            return OPAQUE
        left, right = (self.amount(each) if isinstance(each, Reading) else each for each in (left, right))
        if sign == "*" and isinstance(right, Symbolic):
            left, right = right, left
        result = None
        if sign in "+-":
            result = linear(right, Fraction(1 if sign == "+" else -1), left)
        elif sign in ("*", "/") and isinstance(right, int | float) and 0 < abs(right) < 1e30:
            result = linear(left, amount_in(right) if sign == "*" else 1 / amount_in(right))
        return OPAQUE if result is None else result


def _given(value: Symbol, is_true: bool) -> Symbol:
    """What `a or b` gives when `a` is true, and `a and b` when it is not."""
    is_test = isinstance(value, Symbolic) and value == boolean(truth(value))
    return is_true if is_test or (truth(value) == UNSURE and not is_true) else value


def _name_of(target: nodes.Node) -> str:
    return f"{target.name}.{target.attr}" if isinstance(target, nodes.NSRef) else str(getattr(target, "name", ""))
