"""Terms over Maude's SMT sorts as plain data, and the relations that a symbolic search steps through."""

import os
from collections.abc import Iterable, Iterator, Mapping
from fractions import Fraction
from typing import Literal, TypeAlias

from msgspec import Struct

Sort: TypeAlias = Literal["Boolean", "Integer", "Real"]


class SmtVariable(Struct, frozen=True, gc=False, cache_hash=True):
    name: str
    sort: Sort


class Apply(Struct, frozen=True, gc=False, cache_hash=True):
    """An operator with its arguments.

    The operators are those of Maude's hooks, and `exists`, whose last argument is its body.
    """

    operator: str
    arguments: tuple["Formula", ...]


# An Integer is an int and a Real is a Fraction. An irrational Real is a variable named after its first digits.
Formula: TypeAlias = SmtVariable | Apply | bool | int | Fraction
Valuation: TypeAlias = dict[SmtVariable, Formula]


class Step(Struct, frozen=True, cache_hash=True):
    """A relation between the values in two states.

    From values of the inputs that meet the guard to those of the outputs. Other variables may take any value.
    """

    inputs: tuple[SmtVariable, ...]
    guard: Formula
    outputs: tuple[Formula, ...] = ()

    def variables(self) -> list[SmtVariable]:
        """The inputs, then the others."""
        return list(dict.fromkeys((*self.inputs, *variables_in(self.guard, *self.outputs))))


class NeedsSolverError(Exception):
    """Polyhedra cannot represent this exactly."""


_TESTS = {"not", "and", "or", "xor", "implies", "===", "=/==", "<", "<=", ">", ">=", "divisible", "isInteger", "exists"}
_PRECEDENCE = {"*": 31, "/": 31, "div": 31, "mod": 31, "+": 33, "-": 33, "<": 37, "<=": 37, ">": 37, ">=": 37}
_PRECEDENCE |= {"===": 51, "=/==": 51, "divisible": 51, "not": 53, "and": 55, "xor": 57, "or": 59, "implies": 61}


def apply(operator: str, *arguments: Formula) -> Apply:
    return Apply(operator, arguments)


def sort_of(formula: Formula) -> Sort:
    if isinstance(formula, SmtVariable):
        return formula.sort
    if not isinstance(formula, Apply):
        return "Boolean" if isinstance(formula, bool) else "Integer" if isinstance(formula, int) else "Real"
    if formula.operator in _TESTS:
        return "Boolean"
    conversions: dict[str, Sort] = {"toReal": "Real", "toInteger": "Integer"}
    return conversions.get(formula.operator) or sort_of(formula.arguments[-1])


def conjuncts(formula: Formula) -> list[Formula]:
    if isinstance(formula, Apply) and formula.operator == "and":
        return [each for argument in formula.arguments for each in conjuncts(argument)]
    return [] if formula is True else [formula]


def all_of(formulas: Iterable[Formula]) -> Formula:
    parts = tuple(dict.fromkeys(each for formula in formulas for each in conjuncts(formula)))
    if False in parts:
        return False
    return Apply("and", parts) if len(parts) > 1 else parts[0] if parts else True


def any_of(formulas: Iterable[Formula]) -> Formula:
    parts = tuple(dict.fromkeys(each for each in formulas if each is not False))
    if True in parts:
        return True
    return Apply("or", parts) if len(parts) > 1 else parts[0] if parts else False


def factored(alternatives: list[list[Formula]]) -> Formula:
    """A disjunction of conjunctions, with what they all share in front."""
    shared = [test for first in alternatives[:1] for test in first if all(test in part for part in alternatives)]
    return all_of((*shared, any_of(all_of(test for test in part if test not in shared) for part in alternatives)))


def negation(formula: Formula) -> Formula:
    return not formula if isinstance(formula, bool) else apply("not", formula)


def equation(left: Formula, right: Formula) -> Formula:
    if left == right:
        return True
    if isinstance(left, bool):
        left, right = right, left
    if isinstance(right, bool):
        return left if right else negation(left)
    return apply("===", left, right)


def variables_in(*formulas: Formula) -> Iterator[SmtVariable]:
    for formula in formulas:
        if isinstance(formula, SmtVariable):
            yield formula
        elif isinstance(formula, Apply):
            bound = formula.arguments[:-1] if formula.operator == "exists" else ()
            yield from (each for each in variables_in(*formula.arguments) if each not in bound)


def substitute(formula: Formula, values: Mapping[SmtVariable, Formula]) -> Formula:
    if isinstance(formula, Apply):
        return Apply(formula.operator, tuple(substitute(each, values) for each in formula.arguments))
    return values.get(formula, formula) if isinstance(formula, SmtVariable) else formula


def show(formula: Formula, room: int = 127) -> str:
    """Prints a formula. In Maude's syntax, with parentheses if it binds less tightly than `room`."""
    if isinstance(formula, SmtVariable):
        return f"{formula.name}:{formula.sort}"
    if isinstance(formula, Fraction):
        return f"{formula.numerator}/{formula.denominator}"
    if not isinstance(formula, Apply):
        return str(formula).lower()
    operator, (first, *rest) = formula.operator, formula.arguments
    if operator == "exists":
        return f"(exists {', '.join(map(show, formula.arguments[:-1]))} . {show(rest[-1])})"
    if operator == "ite":
        return "({} ? {} : {})".format(*(show(each, 70) for each in formula.arguments))
    if operator not in _PRECEDENCE:
        return f"{operator}({show(first)})"
    if not rest:
        level, text = 15 if operator == "-" else _PRECEDENCE[operator], f"{operator} {show(first, 0)}"
    else:
        level = _PRECEDENCE[operator]
        inner = min(level - 1, 54)  # A conjunction inside a disjunction is easier to read in parentheses.
        left = show(first, level if level < 37 else inner)
        text = f" {operator} ".join((left, *(show(each, inner) for each in rest)))
    return f"({text})" if level > room else text


def show_value(value: Formula) -> str:
    return value.name if isinstance(value, SmtVariable) else show(value)


def private_name(stem: str) -> str:
    """Makes a name that cannot clash with a user's.

    For a variable of the search itself. Maude has no name that a user cannot type, so it is one they cannot know.
    """
    return f"#{stem}-{_SECRET}"


def unused_prefix(stem: str, taken: Iterable[SmtVariable]) -> str:
    """A prefix for variables that are shown, with which no taken name starts."""
    names = [each.name for each in taken]
    while any(name.startswith(stem) for name in names):
        stem = "#" + stem
    return stem


_SECRET = os.urandom(6).hex()
