"""Tells when a copied or computed value is not of the type that is declared for its destination."""

from collections.abc import Iterator
from functools import cached_property

from msgspec.structs import replace

from workbench.model.events import Change
from workbench.model.expressions import (
    FALSE,
    NULL,
    TRUE,
    Arithmetic,
    Calls,
    Compare,
    Conditional,
    Expr,
    Not,
    Value,
    Var,
    all_of,
    any_of,
    number,
    walk,
)
from workbench.model.footprints import every_step, machine_expressions, rule_expressions, triggers_of
from workbench.model.project import Project
from workbench.model.rules import Variable, fits
from workbench.model.steps import Write

_MOST_COPIES = 3  # A longer chain of copies is tested as it runs.


class Misfits:
    """Builds tests of values against types. Ranges are not its business.

    Every variable that is read is taken to be of its own type, so each write needs its test. An input without a type
    takes every value of the destination's type anyway. It is doubted only if a test singles out some other value.
    """

    def __init__(self, project: Project) -> None:
        self._project = project
        self._followed: set[Var] = set()  # Those whose writes are being looked at.

    def test(self, declared: Variable, value: Expr, held_in: Var | None = None) -> Expr:
        """The condition that the value does not fit, or FALSE if it always does. It reads `held_in`, if given."""
        declared = replace(declared, low=None, high=None)
        if declared.type == "any" or self._always_fits(declared, value):
            return FALSE
        if isinstance(value, Value):
            return TRUE
        subject = held_in or value
        is_number = any_of([Compare(">=", subject, number(0)), Compare("<", subject, number(0))])
        is_present = Compare("==", subject, subject)
        if declared.type == "integer" and not self._always_fits(declared, value, may_be_unset=True):
            fitting: Expr = Compare("<=", subject, Arithmetic("//", subject, number(1)))
        elif declared.is_numeric:
            fitting = is_number
        elif declared.type == "text":
            others = (Compare("==", subject, each) for each in (TRUE, FALSE, NULL))
            fitting = all_of([is_present, Not(any_of([is_number, *others]))])
        else:
            fitting = any_of(Compare("==", subject, each) for each in declared.listed)
        return all_of([is_present, Not(fitting)]) if declared.initial is None else Not(fitting)

    def is_always_given(self, declared: Variable, var: Var) -> bool:
        """Whether every write to the variable gives it a value of that type."""
        if var in self._followed:
            return True
        if var.scope == "local" or len(self._followed) >= _MOST_COPIES:
            return False
        self._followed.add(var)
        strict = replace(declared, low=None, high=None, initial=declared.initial or NULL)  # So it must be set.
        is_given = all(self._always_fits(strict, each) for each in self._written.get(var, ()))
        self._followed.remove(var)
        return is_given

    def _always_fits(self, declared: Variable, value: Expr, may_be_unset: bool = False) -> bool:
        may_be_unset = may_be_unset or declared.initial is None
        match value:
            case Value():
                return fits(declared, value)
            case Var():
                return self._always_holds(declared, value, may_be_unset)
            case Conditional(_, then, otherwise):
                return all(self._always_fits(declared, each, may_be_unset) for each in (then, otherwise))
            case Calls(measure):
                return declared.is_numeric and (declared.type != "integer" or measure == "calls")
            case Arithmetic(operator, left, right):
                if not declared.is_numeric or (declared.type == "integer" and operator == "/"):
                    return False
                operand = replace(declared, type="number") if operator == "//" else declared
                if may_be_unset and operand.type != "integer":
                    return True
                is_defined = operator in ("+", "-", "*") or (isinstance(right, Value) and right.data != 0)
                sides = (self._always_fits(operand, each, may_be_unset) for each in (left, right))
                return (is_defined or may_be_unset) and all(sides)
        return True  # An unknown takes every value.

    def _always_holds(self, declared: Variable, var: Var, may_be_unset: bool) -> bool:
        source = self._declarations.get(var) or Variable(var)
        is_input = var not in self._written
        if source.type == "any":
            singled_out = (each for each in self._singled_out.get(var, ()) if not fits(declared, each))
            is_set = may_be_unset or is_input or source.initial is not None
            return is_set and not any(singled_out) and self.is_always_given(declared, var)
        if not (may_be_unset or is_input or source.initial is not None or source.type == "clock"):
            return False
        if source.is_numeric:
            return source.type == "integer" if declared.type == "integer" else declared.is_numeric
        if source.type == "text":
            return declared.type == "text"
        return all(fits(declared, each) for each in source.listed)

    @cached_property
    def _declarations(self) -> dict[Var, Variable]:
        return {each.var: each for each in self._project.variables}

    @cached_property
    def _written(self) -> dict[Var, set[Expr]]:
        project = self._project
        writes = [step for step in every_step(project) if isinstance(step, Write)]
        writes += (Write(each.target, each.value) for each in project.effects if each.value is not None)
        found: dict[Var, set[Expr]] = {}
        for write in writes:
            found.setdefault(write.target, set()).add(write.value)
        return found

    @cached_property
    def _singled_out(self) -> dict[Var, set[Value]]:
        """The first value of each variable, and those that a test or a trigger asks for."""
        found = {each.var: {each.initial} for each in self._project.variables if each.initial is not None}
        for node in (node for each in self._expressions() for node in walk(each)):
            match node:
                case Compare("==", Var() as var, Value() as value) | Compare("==", Value() as value, Var() as var):
                    found.setdefault(var, set()).add(value)
        for trigger in (each for rule in self._project.rules for each in triggers_of(rule)):
            if isinstance(trigger, Change):
                found.setdefault(trigger.variable, set()).update(trigger.target)
        return found

    def _expressions(self) -> Iterator[Expr]:
        yield from (each for rule in self._project.rules for each in rule_expressions(rule))
        yield from (each for machine in self._project.machines for each in machine_expressions(machine))
