"""Steps as Home Assistant's YAML data."""

import contextlib
import json
from collections.abc import Sequence
from itertools import takewhile
from typing import Any

from workbench.formats.home_assistant import services
from workbench.formats.home_assistant.scalars import ENTITY_ID, STATE, domain_of, value_of
from workbench.formats.home_assistant.side_effects import side_effects
from workbench.formats.home_assistant.triggers import MOMENTARY
from workbench.formats.home_assistant.written_conditions import (
    Data,
    Unwritable,
    conditions_data,
    duration,
    entity_of,
    nested,
    scalar,
    template,
    trigger_data,
)
from workbench.language.printing import shortened, show_step
from workbench.model.events import is_itself
from workbench.model.expressions import Arithmetic, Expr, Unknown, Value
from workbench.model.steps import Await, Branch, Delay, Invoke, Raise, Step, Stop, While, Write

_MOST_WRITES = 8  # Of one call.


def actions_data(steps: Sequence[Step]) -> list[Data]:
    steps = [each for each in steps if not (isinstance(each, Raise) and is_itself(each.event))]
    actions, index = [], 0
    while index < len(steps):
        if isinstance(step := steps[index], Write):
            action, used = _call(_writes_to(step.target.owner, steps[index : index + _MOST_WRITES]))
        else:
            action = _action(step)
            implied = side_effects(step.command.rpartition(".")[2], step.thing, {}) if isinstance(step, Invoke) else []
            used = 1 + len(implied) * (steps[index + 1 : index + 1 + len(implied)] == implied)
        actions.append(action)
        index += used
    return actions


def _writes_to(thing: str, steps: Sequence[Step]) -> list[Write]:
    run = takewhile(lambda step: isinstance(step, Write) and step.target.owner == thing, steps)
    return [step for step in run if isinstance(step, Write)]


def _action(step: Step) -> Data:
    match step:
        case Branch(condition, then, otherwise):
            var = step.toggled
            domain = domain_of(var.owner) if var and var.name == STATE else ""
            if var and services.is_write(f"{domain}.toggle") and step == services.toggle(var, domain):
                return _targeted(f"{domain}.toggle", var.owner, {})
            return {"if": conditions_data(condition), "then": actions_data(then)} | (
                {"else": actions_data(otherwise)} if otherwise else {}
            )
        case While(condition, then):
            return {"repeat": {"while": conditions_data(condition), "sequence": actions_data(then)}}
        case Delay(seconds):
            return {"delay": duration(seconds)}
        case Await(triggers, timeout, stops):
            limit = {} if timeout is None else {"timeout": duration(timeout), "continue_on_timeout": not stops}
            return {"wait_for_trigger": list(map(trigger_data, triggers)), **limit}
        case Stop(""):
            return {"stop": "Done"}
        case Stop(rule) if ENTITY_ID.fullmatch(rule) and domain_of(rule) == "script":
            return _targeted("script.turn_off", rule, {})
        case Raise(event, data):
            entries = [(key, _argument(value)) for key, value in data]
            if event == "mqtt" and "topic" in dict(entries):
                return {
                    "action": "mqtt.publish",
                    "data": {key: value for key, value in entries if key in ("topic", "payload")},
                }
            if domain_of(event) in ("button", "input_button") and ENTITY_ID.fullmatch(event) and not data:
                return _targeted(f"{domain_of(event)}.press", event, {})
            if domain_of(event) in ("script", "timer", "homeassistant", *MOMENTARY) and "." in event:
                raise Unwritable(f"its steps come from {event}, which has to be edited in its own file")
            return {"event": event} | ({"event_data": nested(entries)} if data else {})
        case Invoke():
            return _command(step)
    raise Unwritable(f"Home Assistant has no action for '{shortened(show_step(step))}'")


def _command(step: Invoke) -> Data:
    is_entity = bool(ENTITY_ID.fullmatch(step.thing))
    action = step.command if is_entity and "." in step.command else f"{domain_of(step.thing)}.{step.command}"
    try:
        data = json.loads(step.details or "{}")
    except (ValueError, RecursionError):
        data = None
    if not ENTITY_ID.fullmatch(action) or not isinstance(data, dict) or '"!secret ' in step.details:
        raise Unwritable(
            f"'{shortened(show_step(step))}' is not an action with plain JSON data, such as invoke notify.phone"
        )
    if services.needs_targets(action) or domain_of(action) == "script":
        raise Unwritable(f"{action} changes states, which were not checked as it is only a command here; use writes")
    return _targeted(action, step.thing, data) if is_entity else {"action": action} | ({"data": data} if data else {})


def _call(run: list[Write]) -> tuple[Data, int]:
    """The action that makes the most of the writes, in their order, and how many it makes."""
    entity = entity_of(run[0].target)["entity_id"]
    actions = [
        each
        for each in dict.fromkeys((*services.STATES, *services.ARGUMENTS, *services.OTHERS))
        if domain_of(each) == domain_of(entity)
    ]
    for count in range(len(run), 0, -1):
        wanted = run[:count]
        for action in actions:
            data, meanings = _arguments(action, wanted)
            made = services.writes(action, entity, data, lambda each: meanings.get(repr(each)) or value_of(each), {})  # noqa: B023
            # To open or close a cover is also to move it to its end.
            ends = action in services.STATES and domain_of(entity) in ("cover", "valve")
            if made == wanted or (ends and made[:1] == wanted):
                return _targeted(action, entity, data), count
    hint = ", or not without also setting its state: write that first" if run[0].target.name != STATE else ""
    raise Unwritable(f"no action of Home Assistant does '{shortened(show_step(run[0]))}'{hint}")


def _arguments(action: str, writes: list[Write]) -> tuple[Data, dict[str, Expr]]:
    values: dict[str, Expr] = {
        each.target.name: each.value for each in writes if not isinstance(each.value, Arithmetic)
    }
    percent = {}
    if isinstance(level := values.get("brightness"), Unknown) and level.text.startswith(services.PERCENT):
        percent["brightness_pct"] = template(Unknown(level.text.removeprefix(services.PERCENT)))
        del values["brightness"]
    data = {key: _argument(values[name]) for key, name in services.ARGUMENTS.get(action, {}).items() if name in values}
    meanings = {
        repr(data[key]): values[name] for key, name in services.ARGUMENTS.get(action, {}).items() if key in data
    }
    if action == "light.turn_on" and isinstance(color := values.get("color"), Value):
        with contextlib.suppress(ValueError, TypeError):
            data |= json.loads(color.data)
    return data | percent, meanings


def _argument(value: Expr) -> Any:
    return scalar(value) if isinstance(value, Value) else template(value)


def _targeted(action: str, entity: str, data: Data) -> Data:
    return {"action": action, "target": {"entity_id": entity}} | ({"data": data} if data else {})
