"""Tells the additions that commute from those whose amount depends on the variable that they add to."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cache, cached_property, reduce
from typing import NamedTuple, TypeAlias

from workbench.ir.restless_machines import immediate_followers
from workbench.model.event_sources import EventSources
from workbench.model.events import Event, Trigger, trigger_variables
from workbench.model.expressions import TRUE, Arithmetic, Expr, Var, all_of, first_cases, variables_in
from workbench.model.footprints import machine_steps
from workbench.model.machines import Hierarchy, Machine, Transition
from workbench.model.plain import PlainStep
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Await, Branch, Delay, Step, Stop, While, Write, blocks_of, flatten, is_pause

_Addend: TypeAlias = tuple[str, Expr]
_WAY = Var("hidden", "", "the way taken")  # Through it, the guard of one transition bears on the next.


def addend(write: Write) -> _Addend | None:
    """The sign and the amount, if the write adds to its variable an amount that does not name it."""
    match write.value:
        case Arithmetic("+" | "-" as sign, write.target, amount) | Arithmetic("+" as sign, amount, write.target):
            return None if write.target in variables_in(amount) else (sign, amount)
    return None


class OrderedAdditions:
    """For each rule and machine of a project, the variables to which its additions do not commute with others."""

    def __init__(self, project: Project) -> None:
        self._project = project
        self._rules = {Ref("rule", each.id): each for each in project.rules}
        self._machines = {Ref("machine", each.id): each for each in project.machines}
        self.of = cache(self._of)

    def _of(self, party: Ref) -> set[Var]:
        if machine := self._machines.get(party):
            own = _self_dependent_in(machine)
        else:
            own = self_dependent(self._rules[party].then, self._may_end_at_once) if party in self._rules else set()
        additions = ((each.target, addend(each)) for each in self._writes_of(party))
        amounts = ((var, variables_in(added[1])) for var, added in additions if added)
        return own.union(var for var, read in amounts if read and self._is_changed_by_others(party, var, read))

    def _is_changed_by_others(self, party: Ref, target: Var, amount: list[Var]) -> bool:
        """Whether the amount can come, in the same instant, from the target or from another party that writes that."""
        sources = [(var, False) for var in amount]  # Each with whether another party hands it on.
        for var, is_handed_on in sources:
            if var == target and is_handed_on:
                return True
            for other, write in self._writes_to.get(var, ()) if var != target else ():
                if other == party or self._may_meet(party, other):
                    if other != party and any(each == other for each, _ in self._writes_to[target]):
                        return True
                    read = ((each, is_handed_on or other != party) for each in variables_in(write.value))
                    sources += [each for each in read if each not in sources]
        return False

    def _may_meet(self, one: Ref, other: Ref) -> bool:
        """Whether they may run in one instant. Two that only different outside events start, and never wait, cannot."""
        rules = [self._rules[each] for each in (one, other) if each in self._rules]
        if len(rules) < 2 or any(not each.on or any(map(is_pause, flatten(each.then))) for each in rules):
            return True
        ours, theirs = ({subject for trigger in each.on for subject in _subjects(trigger)} for each in rules)
        return not (ours.isdisjoint(theirs) and self._from_within.isdisjoint(ours | theirs))

    def _may_end_at_once(self, pause: Await | Delay) -> bool:
        triggers = pause.on if isinstance(pause, Await) else ()
        return any(not self._from_within.isdisjoint(_subjects(each)) for each in triggers)

    def _writes_of(self, party: Ref) -> list[Write]:
        rule, machine = self._rules.get(party), self._machines.get(party)
        steps = rule.then if rule else machine_steps(machine) if machine else ()
        return [each for each in flatten(steps) if isinstance(each, Write)]

    @cached_property
    def _writes_to(self) -> dict[Var, list[tuple[Ref, Write]]]:
        found: dict[Var, list[tuple[Ref, Write]]] = defaultdict(list)
        for party in (*self._rules, *self._machines):
            for write in self._writes_of(party):
                found[write.target].append((party, write))
        return found

    @cached_property
    def _from_within(self) -> set[str]:
        """The events that rules and machines raise, and the owners of the variables that they change."""
        changed = (*self._writes_to, *(each.target for each in self._project.effects))
        return EventSources(self._project).raised.union(var.owner for var in changed)


def _subjects(trigger: Trigger) -> list[str]:
    """Its event, or the owners of the variables that it watches. Those of the calendar have none."""
    if isinstance(trigger, Event):
        return [trigger.name]
    return [var.owner for var in trigger_variables([trigger])] or [""]


def self_dependent(
    steps: Sequence[PlainStep], may_end_at_once: Callable[[Await | Delay], bool] = lambda pause: False
) -> set[Var]:
    """The variables whose own value decides how much the steps add to them, through a copy or a branch."""
    writes = (each for each in flatten(steps) if isinstance(each, Write))  # type: ignore[arg-type]
    counted = {each.target for each in writes if each.target != each.value and each.target in variables_in(each.value)}
    return {var for var in counted if _Dependence(var, may_end_at_once).decides_amount(steps)}


def _self_dependent_in(machine: Machine) -> set[Var]:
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

    def __init__(self, var: Var, may_end_at_once: Callable[[Await | Delay], bool]) -> None:
        self._var = var
        self._may_end_at_once = may_end_at_once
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
                facts = _Facts(facts.derived) if self._may_end_at_once(step) else self._start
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
