"""Evaluates the statements and expressions of Jinja over symbols. What is not understood is opaque."""

import operator
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from fractions import Fraction
from functools import cache, lru_cache
from typing import Any

from jinja2 import Environment, TemplateSyntaxError, nodes

from workbench.ir.lower.home import entity_lists, functions, intervals
from workbench.ir.lower.home.comparisons import compare, contains, linear
from workbench.ir.lower.home.evaluation import Evaluation, TemplateContext, finite
from workbench.ir.lower.home.literals import amount_in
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
    truth,
)
from workbench.model.expressions import FALSE, TRUE, Comparison, Expr, Value, all_of, negation

_RELATIONS: dict[str, Comparison] = {"eq": "==", "ne": "!=", "lt": "<", "lteq": "<=", "gt": ">", "gteq": ">="}
_OPERATORS = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "//": operator.floordiv,
    "%": operator.mod,
}
_MAX_ROUNDS = 100
_MAX_DEPTH = 6  # Of macros and imports.


@cache
def _environment() -> Environment:
    return Environment(extensions=["jinja2.ext.loopcontrols", "jinja2.ext.do"])


@lru_cache(maxsize=8192)
def syntax_tree(text: str) -> nodes.Template:
    """Parses a template. Raises TemplateSyntaxError. The tree is shared, so it must not be changed."""
    return _environment().parse(text)


@lru_cache(maxsize=8192)  # A script is evaluated at each of its calls.
def _nodes_in(node: nodes.Node, kind: type[nodes.Node] | tuple[type[nodes.Node], ...]) -> tuple[Any, ...]:
    return tuple(node.find_all(kind))


@lru_cache(maxsize=4096)
def names_in(text: str) -> frozenset[str]:
    """The names that a template uses, of variables and of functions."""
    with suppress(TemplateSyntaxError, RecursionError):
        return frozenset(each.name for each in syntax_tree(text).find_all(nodes.Name))
    return frozenset()


class _Macro(Symbolic, frozen=True, eq=False):
    node: nodes.Macro
    module: dict[str, Symbol] | None = None  # What the file that it was imported from defines.


class JinjaInterpreter(Evaluation):
    def __init__(self, surroundings: TemplateContext, hour: int | None = None, trigger_id: Value | None = None) -> None:
        super().__init__(surroundings, hour, trigger_id)
        self.has_imported = False
        self._tree = nodes.Template([])
        self._depth = 0  # Of macros and imports.
        self._is_imported = False  # These statements are from another file, and do not see the variables of the run.
        self._locals: dict[str, Symbol] = {}  # An attribute of a namespace is kept under `NAME.ATTRIBUTE`.

    def output(self, tree: nodes.Template) -> Symbol:
        self._tree = tree
        return self.text(self.statements(tree.body), strip=True)

    def text(self, parts: list[Symbol], strip: bool = False) -> Symbol:
        # A macro gives text, with all its white space.
        return self.joined(parts) if self._depth else super().text(parts, strip)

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
                case nodes.AssignBlock(target=nodes.Name(name=name), filter=None) if _only_gives_text(node):
                    with self._inside(dict(self._locals), self._is_imported):
                        text = self.joined(self.statements(node.body))
                    self._locals[name] = text
                case nodes.If():
                    output.append(self._conditional([node, *node.elif_], node.else_))
                case nodes.For():
                    output += self._loop(node)
                case nodes.Macro() if _is_plain(node):
                    self._locals[node.name] = _Macro(node)
                case nodes.FromImport() | nodes.Import() if (module := self._imported(node)) is not None:
                    if isinstance(node, nodes.Import):
                        self._locals |= {f"{node.target}.{name}": each for name, each in module.items()}
                        self._locals[node.target] = OPAQUE
                    for name in getattr(node, "names", ()):
                        own, alias = (name, name) if isinstance(name, str) else name
                        self._locals[alias] = module.get(own, OPAQUE)
                case _:
                    self._forget(node)
                    output += [] if isinstance(node, nodes.Macro | nodes.FromImport | nodes.Assign) else [OPAQUE]
        return output

    def _imported(self, node: nodes.FromImport | nodes.Import) -> dict[str, Symbol] | None:
        """The macros and constants of a file in `custom_templates`, if the home has that file."""
        text = self.surroundings.entities.home.macros.get(getattr(node.template, "value", ""))
        if text is None or node.with_context or self._depth >= _MAX_DEPTH:
            return None
        self.has_imported = True
        module: dict[str, Symbol] = {}
        with self._inside({}, is_imported=True):
            self.statements(syntax_tree(text).body)
            for name, value in self._locals.items():
                if isinstance(value, _Macro):
                    module[name] = _Macro(value.node, module if value.module is None else value.module)
                elif "." not in name:  # Home Assistant runs the file once, so a state that it reads is an old one.
                    module[name] = value if is_constant(value) else OPAQUE
        return module

    def _called(self, macro: _Macro, call: nodes.Call) -> Symbol:
        arguments, options = self._arguments(call)
        names = [each.name for each in macro.node.args]
        fits = len(arguments) <= len(names) and options.keys() <= set(names[len(arguments) :])
        if not fits or call.dyn_args or call.dyn_kwargs or self._depth >= _MAX_DEPTH:
            return OPAQUE
        given = dict(zip(names, arguments, strict=False)) | options
        defaults = dict(zip(names[::-1], macro.node.defaults[::-1], strict=False))
        outer = self._seen_by(macro.node) if macro.module is None else macro.module
        with self._inside(outer | given, is_imported=self._is_imported or macro.module is not None):
            for name in (each for each in names if each not in given):
                self._locals[name] = self.value(defaults[name]) if name in defaults else UNDEFINED
            return self.joined(self.statements(macro.node.body))

    def _seen_by(self, macro: nodes.Macro) -> dict[str, Symbol]:
        """The template's own variables. One that is set in several places may be hidden by another of its name."""
        stores = Counter(each.name for each in _nodes_in(self._tree, nodes.Name) if each.ctx != "load")
        tops = Counter(getattr(each.target, "name", "") for each in self._tree.body if isinstance(each, nodes.Assign))
        stores.subtract(each.name for each in _nodes_in(macro, nodes.Name) if each.ctx != "load")
        unclear = {name for name, count in stores.items() if count > tops[name]}
        names = {*self._locals, *unclear}
        return {name: OPAQUE if name.partition(".")[0] in unclear else self._locals[name] for name in names}

    @contextmanager
    def _inside(self, variables: dict[str, Symbol], is_imported: bool) -> Iterator[None]:
        outer = self._locals, self._is_imported
        self._locals, self._is_imported, self._depth = variables, is_imported, self._depth + 1
        try:
            yield
        finally:
            (self._locals, self._is_imported), self._depth = outer, self._depth - 1

    def _forget(self, node: nodes.Node) -> None:
        """Makes opaque whatever a statement that is not followed may set."""
        for target in _nodes_in(node, (nodes.Name, nodes.NSRef)):
            if getattr(target, "ctx", "store") == "store" or isinstance(node, nodes.ExprStmt):
                self._locals[_name_of(target)] = OPAQUE
        if isinstance(node, nodes.Import | nodes.FromImport | nodes.Include):
            self.read_unnamed()
        for inner in _nodes_in(node, nodes.Getattr) if isinstance(node, nodes.Macro) else ():
            if isinstance(inner.node, nodes.Name) and inner.node.name == "states":
                self.consulted(self.listed(DomainStates(inner.attr)))
        for alias in getattr(node, "names", ()):
            self._locals[alias if isinstance(alias, str) else alias[1]] = OPAQUE
        if isinstance(node, nodes.Import | nodes.Macro):
            self._locals[node.target if isinstance(node, nodes.Import) else node.name] = OPAQUE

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
        if name in known:
            return known[name]
        return (DomainStates() if name == "states" else OPAQUE) if self._is_imported else self.variable(name)

    def _loop(self, node: nodes.For) -> list[Symbol]:
        items = self.consulted(self.listed(self.value(node.iter)))
        items = items if isinstance(items, Selection) else functions.selection(items)
        jumps = any(_nodes_in(node, (nodes.Break, nodes.Continue)))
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
        return self.consulted(self.unconsulted(node))

    def unconsulted(self, node: nodes.Node) -> Symbol:
        """The node's value. A list of unnamed entities does not count as read yet."""
        self.spend()
        match node:
            case nodes.Const():
                return node.value
            case nodes.TemplateData():
                return node.data
            case nodes.Name(name=name):
                return OPAQUE if isinstance(found := self._local(self._locals, name), _Macro) else found
            case nodes.Getattr(node=nodes.Name(name=name)) if f"{name}.{node.attr}" in self._locals:
                return self._locals[f"{name}.{node.attr}"]
            case nodes.Getattr():
                return self.each(lambda owner: functions.member(self, owner, node.attr), self.value(node.node))
            case nodes.Getitem():
                owner, key = self.value(node.node), finite(self.value(node.arg))
                if isinstance(node.arg, nodes.Slice) and not isinstance(key, slice):  # It may give several items.
                    return OPAQUE
                return self.each(lambda *both: functions.member(self, *both), owner, key)
            case nodes.Filter(node=nodes.Node() as subject):
                return self._filtered(node, self.listed(self.unconsulted(subject)))
            case nodes.Test(node=nodes.Node() as subject):
                return self._call(node, functions.apply_test, node.name, self.value(subject))
            case nodes.Call(node=nodes.Name(name=name)) if name not in self._locals:
                return self._call(node, functions.apply_function, name)
            case nodes.Call(node=callee) if isinstance(macro := self._locals.get(_dotted(callee)), _Macro):
                return self._called(macro, node)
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
            test = truth(self.each(lambda *both: boolean(contains(*both)), finite(right), finite(left)))
        else:
            test = contains(right, left)
        return test if name == "in" else negation(test)

    def _ordered(self, side: Symbol, other: Symbol) -> Symbol:
        """One side of a comparison by order. Ordering a missing attribute against a number is an error."""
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
            return intervals.calculated(sign, left, right)
        left, right = (self.amount(each) if isinstance(each, Reading) else each for each in (left, right))
        if sign == "*" and isinstance(right, Symbolic):
            left, right = right, left
        result = None
        if sign in "+-":
            result = linear(right, Fraction(1 if sign == "+" else -1), left)
        elif sign in ("*", "/") and isinstance(right, int | float) and 0 < abs(right) < 1e30:
            result = linear(left, amount_in(right) if sign == "*" else 1 / amount_in(right))
        return intervals.calculated(sign, left, right) if result is None else result


def _given(value: Symbol, is_true: bool) -> Symbol:
    """What `a or b` gives when `a` is true, and `a and b` when it is not."""
    is_test = isinstance(value, Symbolic) and value == boolean(truth(value))
    return is_true if is_test or (truth(value) == UNSURE and not is_true) else value


def _is_plain(macro: nodes.Macro) -> bool:
    """Whether it only gives text: it changes no namespace but its own, and takes no block or further arguments."""
    own = {each.target.name for each in _nodes_in(macro, nodes.Assign) if isinstance(each.target, nodes.Name)}
    special = any(each.name in ("caller", "varargs", "kwargs") for each in _nodes_in(macro, nodes.Name))
    has_effects = any(_nodes_in(macro, nodes.ExprStmt)) or any(e.name not in own for e in _nodes_in(macro, nodes.NSRef))
    return not (special or has_effects)


def _only_gives_text(block: nodes.AssignBlock) -> bool:
    return not _nodes_in(block, (nodes.ExprStmt, nodes.NSRef))


def _dotted(node: nodes.Node) -> str:
    """The name, or `NAME.ATTRIBUTE`, if the node is one of those."""
    if isinstance(node, nodes.Getattr):
        return f"{_dotted(node.node)}.{node.attr}"
    return node.name if isinstance(node, nodes.Name) else ""


def _name_of(target: nodes.Node) -> str:
    return f"{target.name}.{target.attr}" if isinstance(target, nodes.NSRef) else str(getattr(target, "name", ""))
