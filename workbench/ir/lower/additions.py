"""Tells the additions that commute from those whose amount depends on the variable that they add to."""

from collections.abc import Iterable, Sequence

from workbench.model.expressions import Arithmetic, Expr, Var, first_cases, variables_in
from workbench.model.plain import PlainStep
from workbench.model.steps import Branch, While, Write, blocks_of, flatten, is_pause


def addend(write: Write) -> tuple[str, Expr] | None:
    """The sign and the amount, if the write adds to its variable an amount that does not name it."""
    match write.value:
        case Arithmetic("+" | "-" as sign, write.target, amount) | Arithmetic("+" as sign, amount, write.target):
            return None if write.target in variables_in(amount) else (sign, amount)
    return None


def self_dependent(steps: Sequence[PlainStep]) -> set[Var]:
    """The variables whose own value decides how much the steps add to them, through a copy or a branch."""
    writes = (each for each in flatten(steps) if isinstance(each, Write))  # type: ignore[arg-type]
    counted = {each.target for each in writes if each.target != each.value and each.target in variables_in(each.value)}
    return {var for var in counted if _Dependence(var).decides_amount(steps)}


class _Dependence:
    """Follows one variable's value through the steps of an instant."""

    def __init__(self, var: Var) -> None:
        self._var = var
        self._is_copied_in = False
        self._chosen: set[tuple[str, Expr]] = set()  # What is added under a test of the value.

    def decides_amount(self, steps: Sequence[PlainStep]) -> bool:
        self._follow(steps, {self._var}, is_tested=False)
        return self._is_copied_in or len(self._chosen) > 1

    def _follow(self, steps: Iterable[PlainStep], derived: set[Var], is_tested: bool) -> set[Var]:
        """The variables that are derived from it after the steps."""
        for step in steps:
            if isinstance(step, Write) and (cases := first_cases(step.value)):
                step = Branch(cases[0], (Write(step.target, cases[1]),), (Write(step.target, cases[2]),))
            if isinstance(step, Write):
                derived = self._written(step, derived, is_tested)
            elif is_pause(step):  # type: ignore[arg-type]
                derived, is_tested = {self._var}, False
            elif blocks := blocks_of(step):  # type: ignore[arg-type]
                tests = isinstance(step, Branch | While) and not derived.isdisjoint(variables_in(step.condition))
                for _ in range(2 if isinstance(step, While) else 1):
                    derived = derived.union(*(self._follow(each, derived, is_tested or tests) for each in blocks))
        return derived

    def _written(self, write: Write, derived: set[Var], is_tested: bool) -> set[Var]:
        if write.target != self._var:
            is_derived = is_tested or not derived.isdisjoint(variables_in(write.value))
            return derived | {write.target} if is_derived else derived - {write.target}
        if added := addend(write):
            self._is_copied_in |= not derived.isdisjoint(variables_in(added[1]))
            self._chosen.update([added] if is_tested else [])
        return derived
