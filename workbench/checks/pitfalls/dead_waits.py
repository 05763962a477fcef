"""Finds waits for an event that can only time out."""

from collections.abc import Iterator
from fractions import Fraction

from workbench.checks.pitfalls.home_index import HomeIndex
from workbench.checks.pitfalls.suspicions import Suspicion, edited, monitor
from workbench.ir.constant_folding import substituted
from workbench.ir.ghosts import ghost, holds, raised
from workbench.ir.run_paths import Facts, admits, follow
from workbench.language.printing import show_value
from workbench.model.disturbances import can_drop_out, domain_of_state
from workbench.model.events import Becomes, Change, Trigger, trigger_variables
from workbench.model.expressions import TRUE, Value, Var, negation
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Step, Write, flatten

_REACHED = ghost("reached")


def dead_waits(home: HomeIndex) -> Iterator[Suspicion]:
    for rule in home.automations:
        waits = dict.fromkeys(step for step in flatten(rule.then) if isinstance(step, Await) and step.on)
        # `wait_template` tests its condition first, so it misses nothing.
        tested = {step.condition for step in flatten(rule.then) if isinstance(step, Branch)} if waits else set()
        for wait in waits:
            if any(isinstance(each, Becomes) and negation(each.condition) in tested for each in wait.on):
                continue
            watched = trigger_variables(wait.on)
            if wait.timeout == 0:
                yield _suspicion(home, rule, wait, "has a timeout of zero, so it ends before anything can come", None)
            elif len(watched) == 1 and (value := _own_write(home, rule, wait, watched[0])):
                fate = "never ends" if wait.timeout is None and not wait.unknown else "can only time out"
                told = f"begins after the run has itself set {watched[0].owner} to {show_value(value)}, so it {fate}"
                yield _suspicion(home, rule, wait, told, watched[0])


def _own_write(home: HomeIndex, rule: Rule, wait: Await, var: Var) -> Value | None:
    """The value that the run has given a helper on every path to the wait, if that is the change which it awaits.

    A device answers later than the call returns, so a wait for it works.
    """
    before: set[Step | None] = set()

    def transfer(step: Step, facts: Facts[Step | None]) -> Facts[Step | None]:
        before.update(facts if step == wait else ())
        return {step: Fraction(0)} if isinstance(step, Write) and step.target == var and facts else facts

    unwritten: Facts[Step | None] = {None: Fraction(0)}
    follow(rule.then, unwritten, transfer)
    match list(before):
        case [Write(_, Value() as value)] if domain_of_state(var) and not can_drop_out(var):
            others = (step for each in home.writers[var] if each.id != rule.id for step in flatten(each.then))
            comes_again = any(isinstance(step, Write) and step.target == var for step in others)
            return value if not comes_again and all(_is_met_by(each, var, value) for each in wait.on) else None
    return None


def _is_met_by(trigger: Trigger, var: Var, value: Value) -> bool:
    if isinstance(trigger, Change):
        return trigger.target == (value,) and admits(trigger, target=value)
    return isinstance(trigger, Becomes) and substituted(trigger.condition, {var: value}) == TRUE


def _suspicion(home: HomeIndex, rule: Rule, wait: Await, told: str, var: Var | None) -> Suspicion:
    def experiment() -> Iterator[Rule]:
        for each in home.family(rule):
            yield edited(each, lambda step: [raised(_REACHED), step] if step == wait else [step])
        yield monitor(Becomes(holds(_REACHED), (wait.timeout or Fraction(0)) + 60))

    return Suspicion("dead_wait", (rule.id,), var, lambda *_: f"A wait in {home.title(rule)} {told}.", experiment)
