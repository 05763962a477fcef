"""The actions that run, stop and switch scripts and automations."""

import dataclasses

from workbench.ir.lower.home.actions import EntityCommand
from workbench.ir.lower.home.commands import perform
from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.frames import Frame
from workbench.ir.lower.home.intermediate_steps import If, Piece, branch
from workbench.ir.lower.home.literals import OFF, WHOLE, is_false, state_of
from workbench.ir.lower.home.readings import is_running
from workbench.ir.lower.home.scripts import ANY_ARGUMENTS, call_script, cancelling, stopping
from workbench.ir.lower.home.symbols import Symbol
from workbench.model.expressions import TRUE, Compare, Expr
from workbench.model.rules import Gap
from workbench.model.steps import Invoke


def run_script(entity: str, arguments: dict[str, Symbol], service: str, frame: Frame) -> list[Piece]:
    """Expands a call of a script. The service is `turn_on`, or `run` for a call by the script's own name."""
    script = frame.world.scripts.get(entity)
    if script is None or script.gaps:
        return missing(entity, service, script.gaps[0].reason if script else "it is not in the imported files", frame)
    return call_script(frame, script, arguments, blocking=service == "run")


def on_script(service: str, entity: str, data: dict[str, Symbol], frame: Frame) -> list[Piece]:
    """Expands `script.turn_on`, `script.turn_off` or `script.toggle`."""
    if service == "turn_on":
        return run_script(entity, _variables_in(data), service, frame)
    frame.world.commanded[entity]["turn_off"] = None
    frame.unit.changed.append(entity)
    stop = [stopping(entity, frame.world)]
    return stop if service == "turn_off" else [If(is_running(entity), stop, run_script(entity, {}, "turn_on", frame))]


def trigger_automation(entity: str, data: dict[str, Symbol], frame: Frame) -> list[Piece]:
    rule, is_inside = frame.world.automations.get(entity), entity in frame.stack
    if rule is None or (rule.gaps and not rule.on):
        return missing(entity, "trigger", "it is not in the imported files, or cannot be read", frame)
    if is_inside and rule.mode == "single":
        return []
    test: Expr = TRUE
    if is_false(data.get("skip_condition")):
        test = evaluate(rule.when, dataclasses.replace(frame, variables={}, sources=[], start=None, is_open=True)).holds
    earlier = [cancelling(rule, frame.world)] if rule.mode == "restart" and not is_inside else []
    return branch(test, [*earlier, *call_script(frame, rule, _variables_in(data), blocking=not is_inside)])


def switch_automation(command: EntityCommand, data: dict[str, Symbol], frame: Frame) -> list[Piece]:
    """Expands the switching of an automation.

    One that is switched off stops its runs, unless the call says otherwise.
    """
    world, entity = frame.world, command.entity
    frame.unit.changed.append(entity)
    done, rule = perform(command, world), world.automations[entity]
    if is_false(data.get("stop_actions")):
        world.spared.add(entity)
        return done
    if command.service == "turn_on":
        return done
    ending = [cancelling(rule, world), stopping(entity, world)]
    if rule is frame.unit.rule and not frame.detached:
        ending += frame.level.leave(frame.bottom)
    return [*done, *branch(Compare("==", state_of(entity), OFF) if command.service == "toggle" else TRUE, ending)]


def _variables_in(data: dict[str, Symbol]) -> dict[str, Symbol]:
    given = data.get("variables", {})
    return given if isinstance(given, dict) and WHOLE not in data else ANY_ARGUMENTS


def missing(entity: str, service: str, cause: str, frame: Frame) -> list[Piece]:
    """Notes a gap for a call of something that is not known, and so may do anything."""
    if not frame.is_explained(gap := Gap(f"it calls {entity}, which is not known: {cause}", entity, service)):
        frame.unit.gaps.append(gap)
    return [Invoke(entity, service)]
