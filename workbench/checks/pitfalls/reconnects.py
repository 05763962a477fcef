"""Finds risky runs that start when a device comes back from `unavailable` in the state that it had."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.checks.pitfalls.home_index import HomeIndex
from workbench.checks.pitfalls.suspicions import Suspicion, edited, found_if, monitor
from workbench.ir.constant_folding import substituted
from workbench.ir.ghosts import ghost, holds, raised
from workbench.ir.lower.home.entities import is_stand_in
from workbench.ir.lower.home.symbols import is_sure
from workbench.ir.run_paths import admits, run_on
from workbench.model.disturbances import NO_READING, UNAVAILABLE, Disturbance, can_drop_out, domain_of_state
from workbench.model.events import TRIGGER_FROM, Becomes, Change, Event, Trigger, trigger_variables
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Value, Var, conjuncts, variables_in
from workbench.model.home import Entity
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Step, Write, blocks_of, flatten

_BACK = ghost("back")
_RISKS = {
    "lock": ("unlocks", ("unlocked", "unlocking", "open")),
    "alarm_control_panel": ("disarms", ("disarmed",)),
    "cover": ("opens", ("open", "opening")),
}


def reconnects(home: HomeIndex) -> Iterator[Suspicion]:
    for rule in home.automations:
        if any(_risk(home, step) for step in flatten(rule.then)):
            for trigger in rule.on:
                for var in _returning(home, rule, trigger):
                    steps = flatten(run_on(rule, trigger, {TRIGGER_FROM: UNAVAILABLE}))
                    for deed in dict.fromkeys(filter(None, (_risk(home, step) for step in steps))):
                        # A device that the files do not name, and that toggles, is a button, which is rarely on.
                        if not (deed[0] == "toggles" and is_stand_in(var.owner)):
                            yield _suspicion(home, rule, trigger, var, deed)


def _returning(home: HomeIndex, rule: Rule, trigger: Trigger) -> list[Var]:
    """The devices whose return may meet the trigger."""
    if isinstance(trigger, Event):  # The state of a button is the time of its last press, which comes back too.
        (written,) = (each for each in home.authored.rules if each.id == rule.id)
        changes = (each for each in written.on if isinstance(each, Change) and each.variable.owner == trigger.name)
        is_tested = "unavailable" in repr((written.when, written.then))
        found = [each.variable for each in changes if admits(each, source=UNAVAILABLE) and not is_tested]
    elif isinstance(trigger, Change):
        is_outage = trigger.source == (UNAVAILABLE,) or (trigger.target and set(trigger.target) <= set(NO_READING))
        found = [trigger.variable] if admits(trigger, source=UNAVAILABLE) and not is_outage else []
    else:
        condition = trigger.condition if isinstance(trigger, Becomes) else TRUE
        found = [var for var in variables_in(condition) if substituted(condition, {var: UNAVAILABLE}) != TRUE]
    return list(filter(can_drop_out, found))


def _risk(home: HomeIndex, step: Step) -> tuple[str, Var] | None:
    """What a step does that is risky, as a verb and a variable: it unlocks, disarms, toggles or opens a gate."""
    if isinstance(step, Branch) and step.otherwise and is_sure(step.condition):
        for var in filter(domain_of_state, variables_in(step.condition)):
            ours = list(_writes(var, step.then, _asked(step.condition, var)))
            theirs = list(_writes(var, step.otherwise, {})) if ours else []
            # A toggle's other arm makes the test true again.
            backs = [other for value, other in theirs if substituted(step.condition, {var: value}) != FALSE]
            # A rule that mirrors something else writes each value on another occasion.
            is_one_occasion = any(
                all(other.get(key, each) == each for key, each in one.items()) for _, one in ours for other in backs
            )
            if is_one_occasion and {value for value, _ in ours}.isdisjoint(value for value, _ in theirs):
                return "toggles", var
    elif isinstance(step, Write) and isinstance(step.value, Value):
        verb, states = _RISKS.get(domain_of_state(step.target), ("", ()))
        kind = home.authored.home.entities.get(step.target.owner, Entity()).device_class
        if step.value.data in states and (verb != "opens" or kind in ("gate", "garage")):
            return verb, step.target
    return None


def _writes(var: Var, steps: tuple[Step, ...], asked: dict[Expr, Expr]) -> Iterator[tuple[Expr, dict[Expr, Expr]]]:
    """Each value that the steps write, with the values that the tests on the way to it ask of other variables."""
    for step in steps:
        if isinstance(step, Write) and step.target == var:
            yield step.value, asked
        for index, block in enumerate(blocks_of(step)):
            is_taken = isinstance(step, Branch) and not index
            yield from _writes(var, block, asked | _asked(step.condition, var) if is_taken else asked)  # type: ignore[union-attr]


def _asked(test: Expr, var: Var) -> dict[Expr, Expr]:
    equalities = (each for each in conjuncts(test) if isinstance(each, Compare) and each.operator == "==")
    return {each.left: each.right for each in equalities if each.left != var and isinstance(each.right, Value)}


def _suspicion(home: HomeIndex, rule: Rule, trigger: Trigger, var: Var, deed: tuple[str, Var]) -> Suspicion:
    is_press, (verb, target) = isinstance(trigger, Event), deed

    def marked(step: Step) -> list[Step]:
        return [step, found_if(TRUE if is_press else holds(_BACK))] if _risk(home, step) == deed else [step]

    def experiment() -> list[Rule]:
        first, *others = (edited(each, marked) for each in home.family(rule))
        watchers = [] if is_press else [monitor(Change(var, source=(UNAVAILABLE,)), TRUE, raised(_BACK))]
        return [replace(first, on=(trigger,)), *others, *watchers]

    def wording(entities: str, devices: str) -> str:
        how = "takes that for a press and " * is_press
        return f"When {devices} comes back from unavailable unchanged, {home.title(rule)} {how}{verb} {entities}."

    steady = tuple(trigger_variables([trigger]))
    allowed: tuple[Disturbance, ...] = ("by_hand", "dropout")
    return Suspicion(
        "fires_on_reconnect",
        (rule.id,),
        target,
        wording,
        experiment,
        allowed,
        var.owner,
        steady=steady,
        needs_certainty=True,
    )
