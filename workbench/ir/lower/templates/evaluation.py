"""Evaluates expressions of the template language as far as their values are known, and emits steps for the rest."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from workbench.ir.lower.templates import scalars
from workbench.ir.lower.templates.emitter import Emitter
from workbench.ir.lower.templates.entities import (
    Array,
    Entity,
    Family,
    Function,
    IndexedElement,
    InstanceView,
    Namespace,
    Record,
    ScalarCell,
    Statistical,
    leaves_of,
    parts_of,
)
from workbench.ir.lower.templates.scalars import NO, YES, Amount, Integer, Scalar, Truth, known
from workbench.ir.lower.templates.types import Types
from workbench.language.templates import syntax
from workbench.language.templates.parser import COMPARISONS
from workbench.language.templates.syntax import CodeError, Declarator, Name, Term
from workbench.model.expressions import InState, Var

_FEW_ELEMENTS = 8
_CONNECTIVES = {"&&": "and", "and": "and", "||": "or", "or": "or", "imply": "imply"}
_STATISTICAL_FUNCTION = re.compile(
    r"a?(sin|cos|tan)h?|atan2|f(abs|mod|ma|max|min|dim|int)|exp(2|m1)?|ln|log(10|2|1p)?|pow|sqrt|cbrt|hypot"
    r"|ceil|floor|trunc|round|random(_[a-z]+)?"
)


class PartialEvaluator(ABC):
    def __init__(self, emitter: Emitter) -> None:
        self.emitter = emitter
        self.types = Types(self.constant)
        self.rates: dict[Var, Integer] | None = None  # In an invariant, the rates that it gives to clocks.
        self.line = 0  # Of the name that was read last.

    @abstractmethod
    def call(self, function: Function, arguments: Sequence[Term], scope: Namespace) -> Entity: ...

    def constant(self, term: Term, scope: Namespace) -> int:
        value = scalars.as_integer(self.scalar(term, scope))
        if not value.is_known:
            raise CodeError("a constant is needed here", self.line)
        return value.low

    def scalar(self, term: Term, scope: Namespace) -> Scalar:
        return self._one(self.value(term, scope))

    def truth(self, term: Term, scope: Namespace) -> Truth:
        return scalars.as_truth(self.scalar(term, scope))

    def value(self, term: Term, scope: Namespace) -> Entity:
        return self.loaded(self.entity(term, scope))

    def entity(self, term: Term, scope: Namespace, lasting: bool = False) -> Entity:
        """What the term stands for. A `lasting` element stays the same one although its index changes later."""
        self.emitter.spend()
        match term:
            case Name():
                return self._named(term, scope)
            case syntax.Numeral(value):
                if isinstance(value, bool):
                    return YES if value else NO
                return known(value) if isinstance(value, int) else Statistical()
            case syntax.Subscript(array, index):
                owner = self.entity(array, scope, lasting or has_effects(index))
                return self._element(owner, self.scalar(index, scope), lasting, _root(array))
            case syntax.Member(owner, name):
                return self._member(self.entity(owner, scope, lasting), name)
            case syntax.Application(callee, arguments):
                return self._applied(callee, arguments, scope)
            case syntax.Prefixed(operator, operand):
                return self._prefixed(operator, self.value(operand, scope))
            case syntax.Infix():
                return self._infix(term, scope)
            case syntax.Ternary():
                return self._ternary(term, scope, lasting)
            case syntax.Assignment():
                return self._assigned(term, scope)
            case syntax.Quantified():
                return self._quantified(term, scope)
            case syntax.Braces(items):
                return Array(0, tuple(self.values(items, scope)))
        raise CodeError("a rate such as x' == 0 can stand only in an invariant", self.line)

    def values(self, terms: Sequence[Term], scope: Namespace) -> list[Entity]:
        """Evaluates terms from left to right, each as it was before the later ones changed anything."""
        return self._in_turn([partial(self.value, term, scope) for term in terms])

    def loaded(self, entity: Entity) -> Entity:
        if isinstance(entity, ScalarCell) and entity.type.kind != "channel":
            return Statistical() if entity.type.kind == "statistical" else self.emitter.read(entity)
        if (parts := parts_of(entity)) is not None:
            return _like(entity, [self.loaded(each) for each in parts])
        if isinstance(entity, IndexedElement):
            then, otherwise = self.loaded(entity.then), self.loaded(entity.otherwise)
            if isinstance(then, Scalar) and isinstance(otherwise, Scalar):
                return scalars.choose(entity.test, then, otherwise)
            return Statistical() if Statistical() in (then, otherwise) else entity
        return entity

    def store(self, target: Entity, value: Entity) -> None:
        if isinstance(target, IndexedElement):
            self.emitter.branch(
                target.test, lambda: self.store(target.then, value), lambda: self.store(target.otherwise, value)
            )
        elif parts_of(target) is not None:
            for cell, part in self._pairs(target, value):
                self.store(cell, part)
        elif not isinstance(target, ScalarCell) or target.read_only or target.type.kind == "channel":
            raise CodeError("only a variable or a clock can be assigned to, and this is none, or a constant", self.line)
        elif target.type.kind != "statistical":
            self.emitter.write(target, self._one(value))

    def each_value(self, bound: Declarator, scope: Namespace) -> Iterator[Namespace]:
        for value in self.types.values(bound.type, scope):
            yield scope.new_child({bound.name.text: known(value)})

    def _in_turn(self, evaluations: Sequence[Callable[[], Entity]]) -> list[Entity]:
        results = [(evaluate(), len(self.emitter.steps)) for evaluate in evaluations]
        return [self._held(value, since) for value, since in reversed(results)][::-1]

    def _held(self, value: Entity, since: int) -> Entity:
        if since < len(self.emitter.steps) and (parts := parts_of(value)) is not None:
            return _like(value, [self._held(each, since) for each in parts])
        return self.emitter.held(value, since) if isinstance(value, Scalar) else value

    def _one(self, value: Entity) -> Scalar:
        if isinstance(value, Scalar):
            return value
        if isinstance(value, Statistical):
            raise CodeError(
                "a double or a hybrid clock decides something here, as only statistical checking allows", self.line
            )
        raise CodeError("a number or a truth is needed here", self.line)

    def _pairs(self, left: Entity, right: Entity) -> list[tuple[Entity, Entity]]:
        lefts, rights = [*leaves_of(left)], [*leaves_of(right)]
        if len(lefts) != len(rights) or parts_of(right) is None:
            raise CodeError("these arrays or records differ in size", self.line)
        return list(zip(lefts, rights, strict=True))

    def _named(self, name: Name, scope: Namespace) -> Entity:
        self.line = name.line
        try:
            return scope[name.text]
        except KeyError:
            raise CodeError(f"{name.text} is not declared", name.line) from None

    def _member(self, owner: Entity, name: Name) -> Entity:
        if isinstance(owner, IndexedElement):
            return IndexedElement(owner.test, self._member(owner.then, name), self._member(owner.otherwise, name))
        if isinstance(owner, InstanceView):
            if name.text in owner.states:
                return Truth(InState(owner.id, name.text))
            if name.text in owner.scope.maps[0]:
                return owner.scope[name.text]
            raise CodeError(f"{owner.id} has no state or variable {name.text}", name.line)
        if isinstance(owner, Record) and name.text in owner.fields:
            return owner.fields[name.text]
        advice = "; say which instance, as in P(0)" if isinstance(owner, Family) else ""
        raise CodeError(f"there is no field {name.text}{advice}", name.line)

    def _element(self, owner: Entity, position: Scalar, lasting: bool, name: str) -> Entity:
        shape = owner
        while isinstance(shape, IndexedElement):
            shape = shape.then
        items = parts_of(owner)
        if not isinstance(shape, Array) or items is None:
            raise CodeError(f"{name} has no elements to pick from", self.line)
        first, last = shape.first, shape.first + len(items) - 1
        index = scalars.as_integer(position)
        self.emitter.require(
            scalars.within(index, first, last), f"An index of {name} can lie outside {first} to {last}"
        )
        if lasting:
            index = scalars.as_integer(self.emitter.copied(index, len(self.emitter.steps)))

        def among(low: int, high: int) -> Entity:
            if low == high:
                return items[low - first]
            if high - low < _FEW_ELEMENTS:
                return IndexedElement(
                    scalars.compare("==", index, known(low)), items[low - first], among(low + 1, high)
                )
            middle = (low + high) // 2
            return IndexedElement(
                scalars.compare("<=", index, known(middle)), among(low, middle), among(middle + 1, high)
            )

        return among(min(max(index.low, first), last), max(min(index.high, last), first))

    def _applied(self, callee: Term, arguments: Sequence[Term], scope: Namespace) -> Entity:
        if isinstance(callee, Name) and callee.text not in scope:
            if callee.text == "abs" and len(arguments) == 1:
                return scalars.magnitude(scalars.as_integer(self.scalar(arguments[0], scope)))
            if _STATISTICAL_FUNCTION.fullmatch(callee.text):
                return Statistical()
        found = self.entity(callee, scope)
        if isinstance(found, Function):
            return self.call(found, arguments, scope)
        if not isinstance(found, Family):
            raise CodeError(f"{_root(callee)} is not a function", self.line)
        member = found.members
        for argument in arguments:
            index = self.scalar(argument, scope)
            member = self._element(member, index, lasting=False, name=_root(callee))
        return member

    def _prefixed(self, operator: str, operand: Entity) -> Entity:
        if isinstance(operand, Statistical):
            return operand
        value = self._one(operand)
        if operator in ("!", "not"):
            return scalars.negated(scalars.as_truth(value))
        return scalars.computed("+" if operator == "+" else "-", known(-1 if operator == "~" else 0), value)

    def _infix(self, term: syntax.Infix, scope: Namespace) -> Entity:
        sign = term.operator
        if sign in _CONNECTIVES:
            return self._connected(term, scope)
        if sign == "==" and self.rates is not None and syntax.Derivative in (type(term.left), type(term.right)):
            return self._rate(term, scope, self.rates)
        if sign in COMPARISONS and isinstance(term.left, syntax.Prefixed) and term.left.operator == "not":
            operand = self.value(term.left.operand, scope)
            if isinstance(operand, Amount) or (isinstance(operand, Integer) and (operand.low < 0 or operand.high > 1)):
                raise CodeError(
                    f"write not (a {sign} b) or (not a) {sign} b: UPPAAL's versions differ on it", self.line
                )
        return self._operated(sign, *self.values((term.left, term.right), scope))

    def _operated(self, sign: str, left: Entity, right: Entity) -> Entity:
        if isinstance(left, Statistical) or isinstance(right, Statistical):
            return Statistical()
        if sign in ("==", "!=") and parts_of(left) is not None:
            pairs = self._pairs(left, right)
            same = scalars.conjunction(*(scalars.compare("==", self._one(a), self._one(b)) for a, b in pairs))
            return same if sign == "==" else scalars.negated(same)
        first, second = self._one(left), self._one(right)
        if sign == "xor":
            return scalars.compare("!=", scalars.as_truth(first), scalars.as_truth(second))
        if sign in COMPARISONS:
            return scalars.compare(sign, first, second)
        self.emitter.require(*scalars.valid_right_side(sign, second))
        return scalars.computed(sign, first, second)

    def _rate(self, term: syntax.Infix, scope: Namespace, rates: dict[Var, Integer]) -> Truth:
        derivative, rate = (
            (term.left, term.right) if isinstance(term.left, syntax.Derivative) else (term.right, term.left)
        )
        assert isinstance(derivative, syntax.Derivative)
        clock, value = self.entity(derivative.clock, scope), self.value(rate, scope)
        if isinstance(self.loaded(clock), Statistical):
            return YES
        if not isinstance(clock, ScalarCell) or clock.type.kind != "clock" or self.emitter.nesting:
            raise CodeError("give the rate of one fixed clock, joined to the rest of the invariant by &&", self.line)
        rates[clock.var] = speed = scalars.as_integer(self._one(value))
        if not speed.is_known:
            self.emitter.require(scalars.within(speed, 0, 1), "A rate that is computed can be other than 0 or 1")
        return YES

    def _connected(self, term: syntax.Infix, scope: Namespace) -> Truth:
        connective = _CONNECTIVES[term.operator]
        if connective == "imply":
            return self._lazily("or", [(syntax.Prefixed("!", term.left), scope), (term.right, scope)])
        operands: list[Term] = []
        rest: Term = term
        while isinstance(rest, syntax.Infix) and _CONNECTIVES.get(rest.operator) == connective:
            operands.append(rest.right)
            rest = rest.left
        return self._lazily(connective, [(each, scope) for each in (rest, *reversed(operands))])

    def _lazily(self, connective: str, operands: Sequence[tuple[Term, Namespace]]) -> Truth:
        """Evaluates `and` or `or` with short-circuiting.

        An operand is evaluated only if those before it leave the answer open. Tests of clocks have no say.
        """
        joined = scalars.conjunction if connective == "and" else scalars.disjunction
        so_far, timed = joined(), []
        for term, scope in operands:
            since = len(self.emitter.steps)
            is_open = so_far if connective == "and" else scalars.negated(so_far)
            if self.rates is not None and connective == "and" and _has_rate(term):
                is_open = YES
            further, _ = self.emitter.branch(is_open, partial(self.truth, term, scope), lambda: NO)
            if further is not None:
                so_far = scalars.as_truth(self.emitter.held(so_far, since))
                if further.discrete:
                    so_far = joined(so_far, further)
                else:
                    timed.append(further)
        return joined(so_far, *timed)

    def _ternary(self, term: syntax.Ternary, scope: Namespace, lasting: bool) -> Entity:
        test = self.truth(term.test, scope)
        if lasting or has_effects(term.then) or has_effects(term.otherwise):
            test = scalars.as_truth(self.emitter.copied(test, len(self.emitter.steps))) if test.discrete else test
        sides = (partial(self.entity, each, scope, lasting) for each in (term.then, term.otherwise))
        then, otherwise = self.emitter.branch(test, *sides)
        if then is None or otherwise is None:
            return then or otherwise or NO
        if parts_of(then) is not None:
            self._pairs(then, otherwise)
        return IndexedElement(test, then, otherwise)

    def _assigned(self, term: syntax.Assignment, scope: Namespace) -> Entity:
        target = self.entity(term.target, scope, lasting=True)
        value, is_whole = self.value(term.value, scope), parts_of(target) is not None
        if term.operator:
            value = self._operated(term.operator, self.loaded(target), value)
        if is_whole:
            # Each part is read before any is written, since the two sides may overlap.
            value = Array(0, tuple(map(self._copied, leaves_of(value))))
        self.store(target, value)
        if term.postfix:
            return self._operated("-" if term.operator == "+" else "+", self.loaded(target), known(1))
        return target

    def _copied(self, value: Entity) -> Entity:
        return self.emitter.copied(value, len(self.emitter.steps)) if isinstance(value, Integer | Truth) else value

    def _quantified(self, term: syntax.Quantified, scope: Namespace) -> Entity:
        scopes = list(self.each_value(term.bound, scope))
        if term.quantifier != "sum":
            return self._lazily("and" if term.quantifier == "forall" else "or", [(term.body, each) for each in scopes])
        terms = self._in_turn([partial(self.value, term.body, each) for each in scopes])
        while len(terms) > 1:  # In pairs, so that a long sum is not a deep one.
            sums = [self._operated("+", *pair) for pair in zip(terms[::2], terms[1::2], strict=False)]
            terms = sums + terms[2 * len(sums) :]
        return terms[0] if terms else known(0)


def has_effects(term: object) -> bool:
    """Whether evaluating it may write a variable."""
    return any(isinstance(node, syntax.Assignment | syntax.Application) for node in syntax.nodes_in(term))


def _has_rate(term: Term) -> bool:
    return any(isinstance(node, syntax.Derivative) for node in syntax.nodes_in(term))


def _like(model: Entity, parts: list[Entity]) -> Entity:
    while isinstance(model, IndexedElement):
        model = model.then
    if isinstance(model, Record):
        return Record(dict(zip(model.fields, parts, strict=True)))
    return Array(model.first if isinstance(model, Array) else 0, tuple(parts))


def _root(term: Term) -> str:
    match term:
        case Name(text) | syntax.Member(_, Name(text)):
            return text
        case syntax.Subscript(inner) | syntax.Application(inner):
            return _root(inner)
    return "this"
