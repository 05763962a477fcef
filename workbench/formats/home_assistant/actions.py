"""Actions to steps, each as it was written. What they do is settled when the project is expanded."""

import contextlib
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from workbench.formats.home_assistant.conditions import CONNECTIVES, LABELS, is_enabled, read_condition, read_conditions
from workbench.formats.home_assistant.documents import Unreadable, listed, place_of
from workbench.formats.home_assistant.scalars import entity_names, json_or_nothing
from workbench.formats.home_assistant.triggers import read_triggers
from workbench.ir.lower.home.actions import PASSED_OVER
from workbench.ir.lower.home.literals import (
    WHOLE,
    Malformed,
    as_json,
    domain_of,
    flat_entries,
    is_false,
    is_literal,
    is_template,
    seconds_in,
    value_of,
)
from workbench.model.expressions import Expr, Template
from workbench.model.steps import (
    ActionCall,
    Await,
    AwaitCondition,
    Block,
    Branch,
    Choose,
    Delay,
    Let,
    Option,
    Parallel,
    Raise,
    Repeat,
    Require,
    Step,
    Stop,
    While,
    flatten,
)

ACTION_KEYS = ("action", "service", "service_template")

_DEVICE_SERVICES = {
    **{f"{each}.{way}": f"{each}.{way}_{each}" for each in ("cover", "valve") for way in ("open", "close", "stop")},
    "cover.open_tilt": "cover.open_cover_tilt",
    "cover.close_tilt": "cover.close_cover_tilt",
    "cover.set_position": "cover.set_cover_position",
    "vacuum.clean": "vacuum.start",
    "vacuum.dock": "vacuum.return_to_base",
}
_DEVICE_STEPS = {"light.brightness_increase": 10, "light.brightness_decrease": -10}


def read_steps(data: Any) -> tuple[Step, ...]:
    """Reads a list of actions. Raises Unreadable."""
    return tuple(step for item in listed(data) for step in read_step(item))


def read_variables(data: Any) -> tuple[Let, ...]:
    return tuple(Let(str(name), as_json(each)) for name, each in data.items()) if isinstance(data, dict) else ()


def is_condition(item: Any) -> bool:
    return isinstance(item, dict) and any(key in item for key in ("condition", *CONNECTIVES))


def read_step(item: Any) -> tuple[Step, ...]:
    """Reads one action as steps.

    None for an item that is not enabled or does nothing, and several for one that sets several variables.
    """
    if not is_enabled(item):
        return ()
    if isinstance(item, list):
        return (Block(read_steps(item)),)
    if is_condition(item) or is_template(item):
        return (Require(read_condition(item)),)
    if not isinstance(item, dict):
        raise Unreadable(f"expected an action, found {str(item)[:40]!r}")
    if "variables" in item and item.keys() <= {"variables", "continue_on_error", *LABELS}:
        steps: tuple[Step, ...] = read_variables(item["variables"])
    else:
        is_idle = "set_conversation_response" in item or (
            "wait_for_trigger" in item and not read_triggers(item["wait_for_trigger"])
        )
        steps = () if is_idle else (_passing_over_errors(_step(item), item),)
    return (Branch(Template(item["enabled"].strip()), steps),) if is_template(item.get("enabled")) else steps


def _passing_over_errors(step: Step, item: dict[Any, Any]) -> Step:
    """Applies `continue_on_error` to a step that holds others, if a call among them can be refused."""
    if isinstance(step, ActionCall) or is_false(item.get("continue_on_error", False)):
        return step
    domains = {domain_of(each.action) for each in flatten([step]) if isinstance(each, ActionCall)}
    if domains.isdisjoint(("script", *PASSED_OVER)):
        return step
    return Block(step.then if isinstance(step, Block) else (step,), tolerant=True)


def _step(item: dict[Any, Any]) -> Step:
    if any(key in item for key in ACTION_KEYS):
        return _call(item)
    if "delay" in item:
        seconds, unknown = _duration(item["delay"])
        return Await((), unknown=unknown) if seconds is None else Delay(seconds)
    if "wait_template" in item:
        return _limited(AwaitCondition(Template(str(item["wait_template"]).strip())), item)
    if "wait_for_trigger" in item:
        return _limited(Await(tuple(read_triggers(item["wait_for_trigger"]))), item)
    if "if" in item:
        return Branch(read_conditions(item["if"]), read_steps(item.get("then")), read_steps(item.get("else")))
    if "choose" in item:
        return Choose(tuple(map(read_option, listed(item["choose"]))), read_steps(item.get("default")))
    if isinstance(item.get("repeat"), dict):
        return _repeat(item["repeat"])
    if "parallel" in item:
        return Parallel(tuple(each for given in listed(item["parallel"]) for each in read_branch(given)))
    if "sequence" in item:
        return Block(read_steps(item["sequence"]))
    if "event" in item:
        given = (item.get(key) for key in ("event_data", "event_data_template"))
        return Raise(
            str(item["event"]), tuple((key, _value(each)) for data in given for key, each in flat_entries(data))
        )
    if "scene" in item:
        return ActionCall("scene.turn_on", entity_names(item["scene"]))
    if "device_id" in item:
        return _device_action(item)
    if "stop" in item:
        return Stop()
    raise Unreadable(f"there is no kind of action with the keys {', '.join(map(str, item))[:80]}", place_of(item))


def read_option(item: Any) -> Option:
    if not isinstance(item, dict):
        raise Unreadable(f"expected an option of choose, found {str(item)[:40]!r}")
    return Option(read_conditions(item.get("conditions")), read_steps(item.get("sequence")))


def read_branch(item: Any) -> list[tuple[Step, ...]]:
    """Reads one branch of a `parallel`. The list is empty if the branch is not enabled."""
    steps = read_step(item)
    return [steps[0].then if isinstance(steps[0], Block) and not steps[0].tolerant else steps] if steps else []


def _call(item: dict[Any, Any]) -> ActionCall:
    action = str(next(item[key] for key in ACTION_KEYS if key in item)).strip()
    target, data = _mapping(item.get("target")), _mapping(item.get("data")) | _mapping(item.get("data_template"))
    # To a script, an entity in the data is a variable like any other.
    is_target = not is_template(action) and (action.startswith("script.turn_") or "script." not in action)
    given = [item.get("entity_id"), target.pop("entity_id", None), data.pop("entity_id", None) if is_target else None]
    return ActionCall(
        action if is_template(action) else action.lower(),
        entity_names(next((each for each in given if each is not None), None)),
        json_or_nothing(target),
        json_or_nothing(data),
        str(item.get("response_variable") or ""),
        not is_false(item.get("continue_on_error", False)),
    )


def _mapping(data: Any) -> dict[Any, Any]:
    return dict(data) if isinstance(data, dict) else {WHOLE: data} if data else {}


def _device_action(item: dict[Any, Any]) -> ActionCall:
    action = f"{item.get('domain')}.{item.get('type')}"
    data = {key: each for key, each in item.items() if key not in (*LABELS, "domain", "type", "continue_on_error")}
    if step := _DEVICE_STEPS.get(action):
        action, data["brightness_step_pct"] = "light.turn_on", step
    elif action == "cover.set_tilt_position":
        action, data["tilt_position"] = "cover.set_cover_tilt_position", data.pop("position", 0)
    elif action == "light.flash":
        action = "light.turn_on"
    action = _DEVICE_SERVICES.get(action, action.replace("alarm_control_panel.", "alarm_control_panel.alarm_"))
    entities, device = entity_names(data.pop("entity_id", None)), {"device_id": data.pop("device_id")}
    return ActionCall(action, entities, "" if entities else as_json(device), json_or_nothing(data))


def _repeat(settings: dict[Any, Any]) -> Step:
    steps = read_steps(settings.get("sequence"))
    if "while" in settings:
        return While(read_conditions(settings["while"]), steps)
    if "until" in settings:
        return Repeat(steps, until=read_conditions(settings["until"]))
    if "for_each" in settings:
        return Repeat(steps, items=as_json(settings["for_each"]))
    count = settings.get("count")
    return Repeat(steps, as_json(int(count) if isinstance(count, str) and count.isdecimal() else count))


def _limited(wait: Await | AwaitCondition, item: dict[Any, Any]) -> Step:
    if item.get("timeout") is None:
        return wait
    timeout, unknown = _duration(item["timeout"])
    return replace(wait, timeout=timeout, unknown=unknown, stops=is_false(item.get("continue_on_timeout")))


def _duration(data: Any) -> tuple[Fraction | None, str]:
    """A duration as seconds, or else as its text."""
    with contextlib.suppress(Malformed):
        if is_literal(data) and (seconds := seconds_in(data)) >= 0:
            return seconds, ""
    return None, as_json(data) if isinstance(data, dict) else str(data).strip()


def _value(data: Any) -> Expr:
    if is_literal(data):
        return value_of(data)
    return Template(as_json(data) if isinstance(data, list) else str(data).strip())
