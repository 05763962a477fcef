"""The keys of automations, scripts, steps and compound conditions."""

from collections.abc import Callable
from typing import Any, get_args

from workbench.formats.home_assistant.actions import ACTION_KEYS
from workbench.formats.home_assistant.documents import Rejected, place_of
from workbench.formats.home_assistant.schema import values as v
from workbench.formats.home_assistant.schema.conditions import LABELS, any_condition, condition_check
from workbench.formats.home_assistant.schema.targets import all_or_none, templated_target
from workbench.formats.home_assistant.schema.triggers import any_trigger, trigger_check
from workbench.ir.lower.home.literals import is_template
from workbench.model.rules import RunMode

_JUNCTIONS = ("and", "or", "not")
_ROUNDS = ("count", "for_each", "while", "until")
_LOG_LEVELS = ("silent", "critical", "fatal", "error", "warning", "warn", "info", "debug", "notset")
_TIMEOUT = {"timeout": v.templated_duration, "continue_on_timeout": v.boolean}
_RUNNABLE = {
    "alias": v.scalar,
    "description": v.scalar,
    "trace": v.fields("'trace'", {"stored_traces": v.integer(0)}),
    "variables": v.variables,
    "mode": v.one_of(get_args(RunMode)),
    "max": v.integer(2),
    "max_exceeded": v.one_of(_LOG_LEVELS, folded=True),
}
_FIELD = v.fields(
    "a field",
    {
        **dict.fromkeys(("advanced", "required"), v.boolean),
        **dict.fromkeys(("description", "example", "name"), v.scalar),
        "default": v.anything,
        "selector": v.expecting("one selector", lambda value: isinstance(value, dict) and len(value) == 1),
    },
)
_CALL = v.fields(
    "an action",
    {
        **LABELS,
        "continue_on_error": v.boolean,
        **dict.fromkeys(
            ACTION_KEYS, v.either(v.expecting("an action such as light.turn_on", v.is_entity_id), v.dynamic_template)
        ),
        **dict.fromkeys(("data", "data_template"), v.either(v.template_mapping, v.template)),
        "entity_id": v.either(v.entity_ids, all_or_none),
        "target": v.either(templated_target, v.dynamic_template),
        "response_variable": v.text,
        "metadata": v.mapping,
    },
    exclusive=[ACTION_KEYS],
)


def _step(key: str, rule: v.Check, optional: dict[str, v.Check] | None = None, **required: v.Check) -> v.Check:
    common = {**LABELS, "continue_on_error": v.boolean, **(optional or {})}
    return v.fields(f"a step with '{key}'", common, {key: rule, **required}, closed=key != "device_id")


_STOP = _step("stop", v.either(v.scalar, v.nothing), {"error": v.boolean, "response_variable": v.text})


def _stop(value: dict[str, Any]) -> None:
    _STOP(value)
    if str(value.get("error", 0)).lower().strip() not in v.NO and "response_variable" in value:
        raise Rejected("a stop with an error cannot have a response", place_of(value))


def _script_fields(value: Any) -> None:
    v.mapping(value)
    v.each(_FIELD)(list(value.values()))


class Schema:
    """Checks automations and scripts whose includes and blueprints are filled in."""

    def __init__(self, is_installed: Callable[[str], bool] = lambda domain: False) -> None:
        self._is_installed = is_installed  # Of a custom integration.
        self._unknown: list[str] = []
        triggers, conditions, steps = v.each(self._triggers), v.each(self._condition), v.each(self._action)
        option = v.fields(
            "an option of choose", {"alias": v.scalar, "note": v.text}, {"conditions": conditions, "sequence": steps}
        )
        rounds = {
            "count": v.either(v.integer(), v.template),
            "for_each": v.either(v.template_list, v.dynamic_template),
            "while": conditions,
            "until": conditions,
        }
        # A step with several of these keys is of the first one's kind.
        self._steps: dict[str, v.Check] = {
            "delay": _step("delay", v.templated_duration),
            "wait_template": _step("wait_template", v.template, _TIMEOUT),
            **dict.fromkeys(("condition", *_JUNCTIONS), self._condition_step),
            "event": _step("event", v.scalar, dict.fromkeys(("event_data", "event_data_template"), v.template_mapping)),
            "device_id": _step("device_id", v.scalar, domain=v.text),
            "scene": _step("scene", v.entity_of("scene")),
            "repeat": _step(
                "repeat", v.fields("'repeat'", rounds, {"sequence": steps}, some_of=_ROUNDS, exclusive=[_ROUNDS])
            ),
            "choose": _step("choose", v.each(option), {"default": steps}),
            "wait_for_trigger": _step("wait_for_trigger", triggers, _TIMEOUT),
            "variables": _step("variables", v.variables),
            "if": _step("if", conditions, {"else": steps}, then=steps),
            **dict.fromkeys(ACTION_KEYS, _CALL),
            "stop": _stop,
            "parallel": _step("parallel", v.each(steps)),
            "sequence": _step("sequence", steps, {"metadata": v.mapping}),
            "set_conversation_response": _step("set_conversation_response", v.either(v.template, v.nothing)),
        }
        self._shorthands = {
            key: v.fields(f"a condition with '{key}'", LABELS, {key: conditions}) for key in ("condition", *_JUNCTIONS)
        }
        self._junction = v.fields("a compound condition", LABELS, {"condition": v.text, "conditions": conditions})
        sections = {"trigger": triggers, "condition": conditions, "action": steps}
        self._automation = v.fields(
            "an automation",
            {
                **_RUNNABLE,
                **sections,
                **{f"{key}s": rule for key, rule in sections.items()},
                "id": v.text,
                "initial_state": v.boolean,
                "hide_entity": v.boolean,
                "trigger_variables": v.variables,
            },
            exclusive=[(key, f"{key}s") for key in sections],
        )
        icon = v.expecting("an icon such as mdi:lamp", lambda value: ":" in str(value) and len(str(value).split()) == 1)
        self._script = v.fields("a script", {**_RUNNABLE, "icon": icon, "fields": _script_fields}, {"sequence": steps})

    def check(self, item: dict[Any, Any], domain: str) -> list[str]:
        """Checks an automation or script, and raises Rejected.

        Returns a sentence for each kind that only a custom integration or another version has.
        """
        self._unknown = []
        (self._automation if domain == "automation" else self._script)(item)
        for key in ("trigger", "action") if domain == "automation" else ():
            if key not in item and f"{key}s" not in item:
                raise Rejected(f"'{key}s' is missing", place_of(item))
        return list(dict.fromkeys(self._unknown))

    def _triggers(self, value: Any) -> None:
        if isinstance(value, dict) and value.keys() == {"triggers"}:
            v.each(self._trigger)(value["triggers"])
        else:
            self._trigger(value)

    def _trigger(self, value: Any) -> None:
        any_trigger(value)
        kind = str(value.get("trigger", value.get("platform")))
        self._by_kind("trigger", kind, trigger_check(kind), value)

    def _condition(self, value: Any) -> None:
        if isinstance(value, str):
            v.dynamic_template(value)
            return
        v.expecting("a condition", lambda each: isinstance(each, dict))(value)
        if shorthand := _shorthand_key(value):
            self._shorthands[shorthand](value)
        elif value.get("condition") in _JUNCTIONS:
            self._junction(value)
        else:
            any_condition(value)
            kind = str(value["condition"])
            self._by_kind("condition", kind, condition_check(kind), value)

    def _by_kind(self, what: str, kind: str, rule: v.Check | None, value: dict[str, Any]) -> None:
        if rule:
            rule(value)
        elif not v.is_entity_id(kind if "." in kind else f"{kind}.x") or kind != kind.lower():
            hint = "; kinds are written in lower case" if kind != kind.lower() else ""
            raise Rejected(f"{v.shown(kind)} is not a kind of {what}{hint}", place_of(value))
        elif not self._is_installed(kind.partition(".")[0]):
            self._unknown.append(
                f"Home Assistant 2026.12 has no {what} '{kind}', and loads this only if a custom integration adds it"
            )

    def _condition_step(self, value: dict[str, Any]) -> None:
        if is_template(value.get("condition")):
            v.fields("a condition", LABELS, {"condition": v.template})(value)
        else:
            self._condition(value)

    def _action(self, value: Any) -> None:
        v.expecting("a step", lambda each: isinstance(each, dict))(value)
        kind = next((key for key in self._steps if key in value), None)
        if kind is None:
            raise Rejected("a step needs a key that says what it does, such as 'action' or 'delay'", place_of(value))
        self._steps[kind](value)


def _shorthand_key(condition: dict[str, Any]) -> str | None:
    """The key under which a condition such as `or: [...]` lists its parts."""
    if "conditions" in condition:
        return None
    if "condition" in condition:
        return "condition" if isinstance(condition["condition"], list) else None
    return next((key for key in _JUNCTIONS if key in condition), None)
