"""Steps as Home Assistant's YAML data."""

import json
from collections.abc import Sequence
from itertools import groupby, takewhile
from typing import Any

from workbench.formats.home_assistant.written_conditions import (
    Data,
    Unwritable,
    conditions_data,
    duration,
    entity_of,
    kept,
    nested,
    scalar,
    template,
    trigger_data,
)
from workbench.ir.lower.home import actions
from workbench.ir.lower.home.literals import ENTITY_ID, STATE, WHOLE, as_json, domain_of
from workbench.ir.lower.home.scene_actions import action_for
from workbench.language.printing import shortened, show_step
from workbench.model.expressions import Arithmetic, Expr, Value, constant
from workbench.model.steps import (
    ActionCall,
    Await,
    AwaitCondition,
    Block,
    Branch,
    Choose,
    Delay,
    Invoke,
    Let,
    Option,
    Parallel,
    Raise,
    Repeat,
    Require,
    Step,
    Stop,
    While,
    Write,
)

_BY_HOME_ASSISTANT = ("timer", "homeassistant", "event", "scene")  # Only it raises their events.


def actions_data(steps: Sequence[Step]) -> list[Data]:
    items: list[Data] = []
    for kind, group in groupby(steps, type):
        run: list[Any] = list(group)
        if kind is Let and len({each.name for each in run}) == len(run):
            items.append({"variables": variables_data(run)})
        elif kind is Write:
            while run:
                call, count = _call_for(list(takewhile(lambda each: each.target.owner == run[0].target.owner, run)))  # noqa: B023
                items.append(_call(call))
                run = run[count:]
        else:
            items += map(_action, run)
    return items


def variables_data(variables: Sequence[Let]) -> Data:
    return {each.name: kept(each.value) for each in variables}


def option_data(option: Option) -> Data:
    return {"conditions": conditions_data(option.condition), "sequence": actions_data(option.then)}


def branch_data(steps: Sequence[Step]) -> Data:
    """One branch of a `parallel` as YAML data."""
    items = actions_data(steps)
    return items[0] if len(items) == 1 and "sequence" not in items[0] else {"sequence": items}


def _action(step: Step) -> Data:
    match step:
        case ActionCall():
            return _call(step)
        case Let():
            return {"variables": variables_data([step])}
        case Require(condition):
            tests = conditions_data(condition)
            return tests[0] if len(tests) == 1 else {"condition": "and", "conditions": tests}
        case Branch(condition, then, otherwise):
            var = step.toggled
            if var and var.name == STATE and domain_of(var.owner) in actions.SWITCHABLE and _flips(step):
                return _call(ActionCall(f"{domain_of(var.owner)}.toggle", (var.owner,)))
            rest = {"else": actions_data(otherwise)} if otherwise else {}
            return {"if": conditions_data(condition), "then": actions_data(then), **rest}
        case Choose(options, otherwise):
            return {"choose": list(map(option_data, options))} | (
                {"default": actions_data(otherwise)} if otherwise else {}
            )
        case While(condition, then):
            return {"repeat": {"while": conditions_data(condition), "sequence": actions_data(then)}}
        case Repeat(then, count, items, until):
            rounds = (
                {"until": conditions_data(until)} if until else {"for_each" if items else "count": kept(items or count)}
            )
            return {"repeat": {**rounds, "sequence": actions_data(then)}}
        case Parallel(branches):
            return {"parallel": list(map(branch_data, branches))}
        case Block(then, tolerant):
            return {"sequence": actions_data(then)} | ({"continue_on_error": True} if tolerant else {})
        case Delay(seconds):
            return {"delay": duration(seconds)}
        case Await(()) if step.unknown and not step.stops:
            return {"delay": _timeout(step)["timeout"]}
        case Await(triggers):
            return {"wait_for_trigger": list(map(trigger_data, triggers)), **_timeout(step)}
        case AwaitCondition(condition):
            return {"wait_template": template(condition), **_timeout(step)}
        case Stop(""):
            return {"stop": "Done"}
        case Raise():
            return _event(step)
        case Invoke(thing, command, details):
            is_entity = bool(ENTITY_ID.fullmatch(thing))
            action = command if is_entity and "." in command else f"{domain_of(thing)}.{command}"
            if not ENTITY_ID.fullmatch(action) or (not is_entity and actions.is_known(action)):
                raise Unwritable(f"'{shortened(show_step(step))}' is not an action, such as do notify.phone")
            return _call(ActionCall(action, (thing,) if is_entity else (), data=details))
    raise Unwritable(f"Home Assistant has no action for '{shortened(show_step(step))}'")


def _flips(branch: Branch) -> bool:
    return [getattr(each, "value", None) for each in branch.then + branch.otherwise] == [
        constant("off"),
        constant("on"),
    ]


def _call(call: ActionCall) -> Data:
    target, data = (kept(each or "{}") for each in (call.target, call.data))
    if not isinstance(target, dict) or not isinstance(data, dict):
        raise Unwritable(f"the data of '{shortened(show_step(call))}' is not a JSON object")
    if call.entities:
        names = kept(as_json(call.entities))
        target = {"entity_id": names if len(names) > 1 else names[0]} | target
    parts = {
        "action": kept(as_json(call.action)),
        "target": target.get(WHOLE, target),
        "data": data.get(WHOLE, data),
        "data_template": {key: each for key, each in data.items() if key != WHOLE} if WHOLE in data else None,
        "response_variable": call.response,
        "continue_on_error": call.tolerant,
    }
    return {key: part for key, part in parts.items() if part}


def _timeout(wait: Await | AwaitCondition) -> Data:
    if wait.unknown and "{" not in wait.unknown and not wait.unknown.startswith("!"):
        raise Unwritable(f"the length of '{shortened(show_step(wait))}' is unknown")
    if wait.unknown:
        timeout = kept(wait.unknown if wait.unknown.startswith('{"') else as_json(wait.unknown))
    elif wait.timeout is not None:
        timeout = duration(wait.timeout)
    else:
        return {}
    return {"timeout": timeout, "continue_on_timeout": not wait.stops}


def _event(step: Raise) -> Data:
    event, entries = step.event, [(key, _argument(value)) for key, value in step.data]
    if event == "mqtt" and "topic" in dict(entries):
        return {"action": "mqtt.publish", "data": {key: each for key, each in entries if key in ("topic", "payload")}}
    if domain_of(event) in ("button", "input_button") and ENTITY_ID.fullmatch(event) and not entries:
        return _call(ActionCall(f"{domain_of(event)}.press", (event,)))
    if domain_of(event) in _BY_HOME_ASSISTANT and "." in event:
        raise Unwritable(f"only Home Assistant itself raises {event}")
    return {"event": event} | ({"event_data": nested(entries)} if entries else {})


def _call_for(writes: list[Write]) -> tuple[ActionCall, int]:
    """The call that makes the most of these writes to one entity, from the first on, and how many it makes."""
    entity = entity_of(writes[0].target)["entity_id"]
    for count in range(len(writes), 0, -1):
        values = {each.target.name: each.value for each in writes[:count]}
        if len(values) == count and (call := _call_with(entity, values)):
            return call, count
    hint = ", or not without also setting its state: write that first" if writes[0].target.name != STATE else ""
    raise Unwritable(f"no action of Home Assistant does '{shortened(show_step(writes[0]))}'{hint}")


def _call_with(entity: str, values: dict[str, Expr]) -> ActionCall | None:
    state = values.get(STATE, values.get(actions.PLAYBACK))
    if isinstance(state, Arithmetic) and len(values) == 1 and domain_of(entity) == "counter":
        is_step = state.operator in "+-" and state.right == constant(1)
        return ActionCall(f"counter.{'in' if state.operator == '+' else 'de'}crement", (entity,)) if is_step else None
    plain = action_for(entity, state.data) if isinstance(state, Value) else None
    for action in ([plain] if plain else []) + [
        each for each in actions.ARGUMENTS if domain_of(each) == domain_of(entity)
    ]:
        constants = {name: constant(each) for name, each in actions.CONSTANTS.get(action, {}).items()}
        keys = {name: key for key, name in actions.ARGUMENTS.get(action, {}).items()}
        given = {name: each for name, each in values.items() if constants.get(name) != each}
        color = given.pop("color", None) if action == "light.turn_on" else None
        if given.keys() <= keys.keys() and (STATE not in constants or values.get(STATE) == constants[STATE]):
            data = {keys[name]: _argument(each) for name, each in given.items()} | _color(color)
            if ("target_temp_low" in data) == ("target_temp_high" in data):
                return ActionCall(action, (entity,), data=as_json(data) if data else "")
    return None


def _color(value: Expr | None) -> Data:
    try:
        return dict(json.loads(getattr(value, "data", ""))) if value else {}
    except (ValueError, TypeError):
        raise Unwritable("""a colour is JSON text, such as '{"color_name": "red"}'""") from None


def _argument(value: Expr) -> Any:
    return scalar(value) if isinstance(value, Value) else template(value)
