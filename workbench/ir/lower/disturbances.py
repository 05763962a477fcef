"""The guards and steps with which changes by hand, dropouts and restarts are allowed or ruled out."""

import json
import re

from workbench.ir.constant_folding import differs, guarded
from workbench.ir.ghosts import MONITOR
from workbench.ir.lower.automations import Automations
from workbench.ir.lower.home.literals import is_false, stored, value_of
from workbench.ir.observations import Did
from workbench.model.disturbances import (
    NO_READING,
    UNAVAILABLE,
    Circumstances,
    can_drop_out,
    domain_of_state,
    keeps_running,
    resting_state,
)
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    Compare,
    Expr,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
)
from workbench.model.footprints import reads, writes
from workbench.model.home import Entity, Home
from workbench.model.plain import PlainStep
from workbench.model.rules import Variable
from workbench.model.steps import Write


class Disturbances:
    def __init__(self, automations: Automations) -> None:
        self._automations = automations
        self._given = automations.project.circumstances or Circumstances()

    def first_value(self, var: Var, value: Expr) -> Expr:
        """What the input's first value has to meet."""
        if var in self._given.resting and (resting := resting_state(var)):
            return Compare("==", value, resting)
        return _is_reading(value) if var in self._given.steady else self._possible(var, value)

    def change(self, var: Var, new: Expr) -> tuple[Expr, list[PlainStep]]:
        """The guard of a change from outside, and the steps that come before it."""
        if var not in self._given.steady:
            return self._possible(var, new), []
        if not (self._given.dropouts and can_drop_out(var)):
            return FALSE, []
        earlier = self._automations.symbols.storage("before dropout", repr(var), lasting=True)
        leaves = Compare("==", new, UNAVAILABLE)
        returns = all_of([Compare("==", var, UNAVAILABLE), negation(differs(new, earlier))])
        return any_of([leaves, returns]), guarded(leaves, [Write(earlier, var)], [Write(earlier, UNSET)])

    def restart(self) -> list[PlainStep]:
        """The steps of a restart of Home Assistant.

        No run survives it, no `for` goes on counting, and what was kept only in memory is lost. A helper with an
        `initial` goes back to it before any trigger listens.
        """
        automations, project = self._automations, self._automations.project
        written = dict.fromkeys(var for rule in project.rules for var in writes(rule))
        lost = {var: value for var in written if (value := _after_restart(var, automations))}
        used = dict.fromkeys((*written, *(var for rule in project.rules for var in reads(rule))))
        reset = [Write(var, value) for var in used if (value := _initial_setting(var, project.home))]
        ended = {rule.id for rule in project.rules if not rule.passive or not lost.keys().isdisjoint(writes(rule))}
        steps: list[PlainStep] = [Did("Home Assistant restarts")]
        for rule in automations.each:
            steps += [*automations.cancel(rule), *automations.listening.lapses[rule]] if rule in ended else []
        return steps + [Write(var, value) for var, value in lost.items()] + reset

    def _possible(self, var: Var, value: Expr) -> Expr:
        if not (domain_of_state(var) and self._automations.project.circumstances):
            return TRUE
        return differs(value, UNSET) if self._given.dropouts else _is_reading(value)


def _is_reading(value: Expr) -> Expr:
    return all_of(differs(value, each) for each in (UNSET, *NO_READING))


def _after_restart(var: Var, automations: Automations) -> Value | None:
    """A variable's value after a restart, or None if it keeps it.

    Control state, such as who runs a script or what a scene has saved, is lost.
    """
    if var.owner == MONITOR or (var.owner.startswith("timer.") and keeps_running(var.owner, automations.project.home)):
        return None
    if var.scope == "state":
        return automations.symbols.declarations.get(var, Variable(var)).initial or UNSET
    return resting_state(var) if domain_of_state(var) in ("timer", "script") else None


def _initial_setting(var: Var, home: Home) -> Value | None:
    """The state that the configuration gives a helper or an automation at each start, in place of its last one."""
    domain = domain_of_state(var)
    settings = json.loads(home.entities.get(var.owner, Entity()).settings or "{}") if domain else {}
    if domain == "counter":
        initial = settings.get("initial", 0) if is_false(settings.get("restore")) else None
    else:
        initial = settings.get("initial") if domain.startswith(("input_", "automation")) else None
    if initial is None:
        return None
    if domain in ("input_boolean", "automation"):
        return constant("off" if is_false(initial) else "on")
    is_amount = domain in ("counter", "input_number")
    return value_of(float(initial)) if is_amount and _is_number(initial) else stored(var, str(initial))


def _is_number(setting: object) -> bool:
    return re.fullmatch(r"-?\d+(\.\d+)?", str(setting).strip()) is not None
