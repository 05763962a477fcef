"""Tells the additions that commute from those whose amount depends on the variable that they add to."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from functools import reduce
from typing import NamedTuple, TypeAlias

from workbench.ir.restless_machines import immediate_followers
from workbench.model.expressions import TRUE, Arithmetic, Expr, Var, all_of, first_cases, variables_in
from workbench.model.footprints import machine_steps
from workbench.model.machines import Hierarchy, Machine, Transition
from workbench.model.plain import PlainStep
from workbench.model.steps import Branch, Step, Stop, While, Write, blocks_of, flatten, is_pause

_Addend: TypeAlias = tuple[str, Expr]
_WAY = Var("hidden", "", "the way taken")  # Through it, the guard of one transition bears on the next.


def addend(write: Write) -> _Addend | None:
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


def self_dependent_in(machine: Machine) -> set[Var]:
    """The same for a machine, in which the guards of one trigger choose, and one transition can force the next."""
    if not any(isinstance(each, Write) and addend(each) for each in flatten(machine_steps(machine))):
        return set()
    hierarchy = Hierarchy(machine)
    followers = immediate_followers(machine)

    def taken(arrow: Transition, *tests: Expr) -> Branch:
        entered = (step for each in arrow.targets for step in hierarchy.states[each].entry)
        steps = (*hierarchy.states[arrow.source].exit, *arrow.steps, *entered, Write(_WAY, TRUE))
        return Branch(all_of([arrow.guard, *tests]), steps)

    alternatives: dict[Hashable, list[Transition]] = defaultdict(list)
    for arrow in machine.transitions:
        for trigger in arrow.events or [(arrow.after, arrow.label)]:
            alternatives[arrow.source, trigger].append(arrow)
    found: set[Var] = set()
    for arrows in alternatives.values():
        forced = list(dict.fromkeys(each for arrow in arrows for each in followers(arrow)))
        for arrow in forced:
            forced += [each for each in followers(arrow) if each not in forced]
        found |= self_dependent([*map(taken, arrows), *(taken(each, _WAY) for each in forced)])
    return found


class _Facts(NamedTuple):
    """What may be the case at a point of the steps, since their last pause."""

    derived: frozenset[Var]  # From the variable.
    is_tested: bool = False  # Its value decides whether the run gets here.
    is_counted: bool = False  # Its value decides how often.
    added: frozenset[_Addend] = frozenset()
    has_chosen: bool = False  # Something was added under a test of the value.

    def joined(self, other: "_Facts") -> "_Facts":
        return _Facts(*(ours | theirs for ours, theirs in zip(self, other, strict=True)))  # type: ignore[operator]


class _Dependence:
    """Follows one variable's value through the steps of an instant."""

    def __init__(self, var: Var) -> None:
        self._var = var
        self._start = _Facts(frozenset([var]))
        self._is_copied_in = False
        self._chosen: set[_Addend] = set()  # What is added in an instant that has an addition under a test.

    def decides_amount(self, steps: Sequence[PlainStep]) -> bool:
        self._follow(steps, self._start)
        return self._is_copied_in or len(self._chosen) > 1

    def _follow(self, steps: Iterable[PlainStep], facts: _Facts) -> _Facts:
        for step in steps:
            if isinstance(step, Write) and (cases := first_cases(step.value)):
                step = Branch(cases[0], (Write(step.target, cases[1]),), (Write(step.target, cases[2]),))
            if isinstance(step, Write):
                facts = self._written(step, facts)
            elif is_pause(step):  # type: ignore[arg-type]
                facts = self._start
            elif isinstance(step, While):
                facts = self._repeated(step, facts)
            elif blocks_of(step):  # type: ignore[arg-type]
                facts = self._entered(step, facts, facts)  # type: ignore[arg-type]
        return facts

    def _repeated(self, loop: While, before: _Facts) -> _Facts:
        facts, pauses = before, any(map(is_pause, loop.then))
        while True:
            is_counted = before.is_counted or not (pauses or facts.derived.isdisjoint(variables_in(loop.condition)))
            later = facts.joined(self._entered(loop, facts._replace(is_counted=is_counted), before))
            if later == facts:
                return facts
            facts = later

    def _entered(self, step: Step, facts: _Facts, before: _Facts) -> _Facts:
        """The facts after one of the step's blocks. A test bears on all that follows if a block can end or wait."""
        tests = isinstance(step, Branch | While) and not facts.derived.isdisjoint(variables_in(step.condition))
        inside = facts._replace(is_tested=facts.is_tested or tests)
        after = reduce(_Facts.joined, (self._follow(each, inside) for each in blocks_of(step)), facts)
        leaves = any(isinstance(each, Stop) or is_pause(each) for each in flatten([step]))
        return after._replace(is_tested=after.is_tested if leaves else before.is_tested, is_counted=before.is_counted)

    def _written(self, write: Write, facts: _Facts) -> _Facts:
        derived = facts.derived
        if write.target != self._var:
            is_derived = facts.is_tested or not derived.isdisjoint(variables_in(write.value))
            return facts._replace(derived=derived | {write.target} if is_derived else derived - {write.target})
        if not (added := addend(write)):
            return facts
        self._is_copied_in |= facts.is_counted or not derived.isdisjoint(variables_in(added[1]))
        facts = facts._replace(added=facts.added | {added}, has_chosen=facts.has_chosen or facts.is_tested)
        self._chosen.update(facts.added if facts.has_chosen else ())
        return facts
