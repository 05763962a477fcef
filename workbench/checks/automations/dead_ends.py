"""Conditions and branches that cannot hold when they are read."""

from collections import Counter

from msgspec.structs import replace

from workbench.checks.automations.asking import Check, Checks
from workbench.checks.automations.exclusion import exclusive
from workbench.checks.automations.inquiry import Inquiry
from workbench.checks.automations.profiles import Profile
from workbench.checks.automations.wiring import Wiring, coinciding
from workbench.language.printing import shortened, show, show_variable
from workbench.model.events import (
    CALENDAR,
    TIMED_OUT,
    TRIGGER_FROM,
    TRIGGER_ID,
    Becomes,
    Change,
    Event,
    Trigger,
    event_data,
    is_entity,
    is_run_local,
    trigger_variables,
)
from workbench.model.expressions import (
    FALSE,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Value,
    Var,
    all_of,
    conjuncts,
    negation,
    rewrite,
    variables_in,
    walk,
)
from workbench.model.rules import Rule, Variable
from workbench.model.sources import BORROWED
from workbench.model.steps import Await, Branch, Delay, Step, While, expressions_in, flatten
from workbench.workers.automations import QUIET, Question, Slice, stimuli_of


def dead_checks(inquiry: Inquiry) -> Checks:
    meanings = {each.rule: each.meanings for each in inquiry.wiring.project.sources}
    for name, profile in inquiry.wiring.profiles.items():
        borrowed = {text for place, text in meanings.get(name, ()) if place == BORROWED}
        yield Check((name,), _DeadParts(inquiry, profile, borrowed).check) if profile.rule.is_automation else None


class _DeadParts:
    """Each guard is tried together with the trigger and the guards before it.

    A variable that may have been written in between gets a new name, so that nothing is assumed of it. So does one
    in a test that is `borrowed` from a script or an action, which is a fault only if it can hold for no caller.
    """

    def __init__(self, inquiry: Inquiry, profile: Profile, borrowed: set[str]) -> None:
        self._inquiry = inquiry
        self._borrowed = borrowed
        self._wiring = wiring = inquiry.wiring
        self._profile = profile
        self._rule = rule = profile.rule
        self._watched = trigger_variables(rule.on)
        self._stimuli = tuple(dict.fromkeys(each for trigger in rule.on for each in stimuli_of(trigger))) or (QUIET,)
        tested = {var for each in (rule.when, *expressions_in(rule.then)) for var in variables_in(each)}
        self._ages: Counter[Var] = Counter(
            var for var in self._watched if var in tested and _is_swayed(wiring, profile, var)
        )
        # An update of another property leaves the state as it was.
        self._ages[TRIGGER_FROM] += any(isinstance(each, Change) and each.whole for each in rule.on)
        self._originals: dict[Var, Var] = {}

    async def check(self) -> None:
        rule = self._rule
        inside = not any(map(self._wiring.is_outside, self._stimuli))
        if self._watched and inside and not self._wiring.origins(self._profile):
            name = show_variable(self._watched[0])
            message = (
                f"{rule.title} never runs: only rules change {name}, and nothing makes them meet its trigger. "
                "If it can also change by hand, declare it as an input."
            )
            self._inquiry.add("never_fires", message, (rule.id,))
            return
        when = self._aged(rule.when)
        cause = "its condition cannot hold" + (" when it is triggered" if rule.on else "")
        if await self._can_hold(when, f"{rule.title} never runs: {cause}.", is_whole=True):
            await self._branches(rule.then, when)

    async def _branches(self, steps: tuple[Step, ...], path: Expr) -> None:
        for step in steps:
            if isinstance(step, Branch) and not step.toggled:
                if self._borrowed and show(step.condition) in self._borrowed:
                    self._ages.update(variables_in(step.condition))
                test, before = self._aged(step.condition), self._ages.copy()
                message = f"In {self._rule.title}, the branch for {shortened(show(step.condition))} is never taken."
                if step.then and await self._can_hold(all_of((path, test)), message):
                    await self._branches(step.then, all_of((path, test)))
                self._ages, after = before, self._ages
                await self._branches(step.otherwise, all_of((path, negation(test))))
                self._ages += after
            else:
                inner = list(flatten([step]))
                waits = any(isinstance(each, Delay | Await | While) for each in inner)
                written = [signal for each in inner for signal, _ in self._profile.outputs_of(each)]
                self._ages.update(
                    var for var in ((*self._profile.reads, TIMED_OUT) if waits else written) if isinstance(var, Var)
                )

    async def _can_hold(self, condition: Expr, message: str, is_whole: bool = False) -> bool:
        rule = self._rule
        if self._is_plainly_possible(condition, is_whole):
            return True
        variables = {node for node in walk(condition) if isinstance(node, Var)}.union(self._watched)
        declared = [
            replace(each, var=var, values=_possible(each))
            for var in sorted(variables)
            if (each := self._wiring.declarations.get(self._originals.get(var, var)))
        ]
        part = Slice((Rule(rule.id, condition, on=rule.on, description=rule.description),), (), tuple(declared))
        question = Question(part, "starts", (rule.id,), None, self._stimuli)
        answer = await self._inquiry.ask(question)
        if answer.status == "refuted":
            if is_whole and not answer.scenario:
                message = f"{rule.title} never runs: nothing can meet its trigger."
            self._inquiry.add("never_fires", message, (rule.id,), None, (question, answer))
        return answer.status != "refuted"

    def _is_plainly_possible(self, condition: Expr, is_whole: bool) -> bool:
        """Tests of different free variables against constants cannot contradict each other."""
        if is_whole and not all(self._is_easily_met(trigger) for trigger in self._rule.on):
            return False
        return self._is_free(_sufficient(condition), self._watched)

    def _is_easily_met(self, trigger: Trigger) -> bool:
        if isinstance(trigger, Change):
            allowed = all(self._is_allowed(trigger.variable, each) for each in trigger.source + trigger.target)
            return allowed and not (trigger.source and trigger.source == trigger.target)
        return not isinstance(trigger, Becomes) or self._is_free(trigger.condition, [])

    def _is_free(self, condition: Expr, bound: list[Var]) -> bool:
        variables = list(bound)
        for node in walk(condition) if condition != TRUE else ():
            match node:
                case Compare(_, Var() as var, Value() as value) if self._is_allowed(var, value):
                    variables.append(var)
                case Compare():
                    return False
        return condition != FALSE and len(set(variables)) == len(variables)

    def _is_allowed(self, var: Var, value: Value) -> bool:
        """Whether the variable is free to have the value, and to have another."""
        triggers = self._rule.on
        if var == TRIGGER_ID:
            ids = {each.id for each in triggers}
            return value.data in ids and len(ids) > 1 and all(map(self._is_easily_met, triggers))
        if triggers and var == event_data(var.name):
            return all(isinstance(each, Event) and var.name not in dict(each.data) for each in triggers)
        declared = self._wiring.declarations.get(self._originals.get(var, var))
        if declared and declared.type == "enumeration":
            return value.data in declared.values and len(declared.values) > 1
        return (not declared or declared.type == "any") and var not in CALENDAR and not is_run_local(var)

    def _aged(self, condition: Expr) -> Expr:
        def renamed(node: Expr) -> Expr:
            if not isinstance(node, Var) or not self._ages[node]:
                return node
            later = Var(
                "thing" if node.owner and not is_run_local(node) else "env",
                node.owner,
                node.name + "'" * self._ages[node],
            )
            self._originals[later] = node
            return later

        return rewrite(condition, renamed)


def _possible(declared: Variable) -> tuple[str, ...]:
    """Even a helper is unavailable while it is reloaded, so a guard against that is no fault."""
    is_state = declared.values and is_entity(declared.var) and declared.var.name == "state"
    return tuple(dict.fromkeys((*declared.values, "unavailable", "unknown"))) if is_state else declared.values


def _sufficient(condition: Expr) -> Expr:
    """A condition that implies it, with fewer tests."""
    if isinstance(condition, Or) and condition.operands:
        return _sufficient(condition.operands[0])
    if not isinstance(condition, And):
        return condition
    tests = conjuncts(all_of(dict.fromkeys(map(_sufficient, condition.operands))))
    plain = all_of(each for each in tests if not isinstance(each, Not))
    return all_of(each for each in tests if not (isinstance(each, Not) and exclusive(each.operand, plain)))


def _is_swayed(wiring: Wiring, profile: Profile, variable: Var) -> bool:
    """Whether another rule may write the variable between the trigger and the condition."""
    others = (each for each in wiring.givers.get(variable, ()) if each is not profile)
    return any(not each.rule.on or coinciding(wiring.origins(each), wiring.origins(profile)) for each in others)
