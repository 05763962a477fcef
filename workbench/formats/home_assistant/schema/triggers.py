"""The keys of each kind of trigger."""

from functools import cache
from typing import Any

from workbench.formats.home_assistant.documents import Rejected, listed, place_of
from workbench.formats.home_assistant.schema import purposes
from workbench.formats.home_assistant.schema import values as v
from workbench.ir.lower.home.literals import is_template
from workbench.model.events import WEEKDAYS

COMMON = {
    **dict.fromkeys(("trigger", "platform", "alias", "id", "note"), v.text),
    "variables": v.variables,
    "enabled": v.either(v.boolean, v.template),
}
LIMIT = v.either(v.number, v.entity_of("input_number", "number", "sensor", "zone"))
SUN_EVENT = v.one_of(("sunrise", "sunset"), folded=True)

# Integrations for one make of device, whose own keys are not checked.
_OPEN_DOMAINS = ("fumis", "knx", "lg_netcast", "litejet", "samsungtv", "webostv", "zwave_js")
_HOLD: dict[str, v.Check] = {"for": v.templated_duration}
_ENTITIES: dict[str, v.Check] = {"entity_id": v.entity_or_registry_ids}
_EDGES = (("from", "not_from"), ("to", "not_to"))
_CROSSING = {"event": v.one_of(("enter", "leave"))}
_CLOCK_ENTITY = v.entity_of("input_datetime", "sensor")
_MOMENT = v.either(
    v.time_of_day,
    _CLOCK_ENTITY,
    v.fields("a time", {"offset": v.offset}, {"entity_id": _CLOCK_ENTITY}),
    v.dynamic_template,
)


def _kind(name: str, optional: dict[str, v.Check], required: dict[str, v.Check], **more: Any) -> v.Check:
    return v.fields(f"a {name} trigger", COMMON | optional, required, **more)


def _edges(values: v.Check) -> v.Check:
    ends = {key: values for pair in _EDGES for key in pair}
    return _kind("state", {**_HOLD, **ends, "attribute": v.anything}, _ENTITIES, exclusive=_EDGES)


_STATE, _ATTRIBUTE = _edges(v.each(v.text)), _edges(v.anything)
_RANGE = _kind(
    "numeric_state",
    {**_HOLD, "above": LIMIT, "below": LIMIT, "value_template": v.template, "attribute": v.anything},
    _ENTITIES,
    some_of=("above", "below"),
)


def _numeric_state(value: dict[str, Any]) -> None:
    _RANGE(value)
    try:
        empty = float(value["above"]) > float(value["below"])
    except (KeyError, TypeError, ValueError):
        return
    if empty:
        raise Rejected(f"no value is both above {value['above']} and below {value['below']}", place_of(value))


def _pattern(highest: int) -> v.Check:
    def fits(value: Any) -> bool:
        if isinstance(value, str) and value.startswith("/"):
            return 0 < int(value[1:]) <= highest
        return value == "*" or 0 <= int(value) <= highest

    return v.expecting(f"a time pattern: a number up to {highest}, '/N' or '*'", fits)


def _event_type(value: Any) -> None:
    v.template(value)
    if value == "state_reported":
        raise Rejected("no trigger can listen for state_reported")


def _topic(value: Any) -> None:
    v.template(value)
    *upper, last = str(value).split("/")
    wildcards = [level for level in upper if level != "+"] + ([] if last in ("+", "#") else [last])
    if not is_template(value) and (value == "" or any("+" in level or "#" in level for level in wildcards)):
        raise Rejected(f"{v.shown(value)} is not a topic: '+' stands for a whole level, and '#' for the last ones")


_KINDS: dict[str, v.Check] = {
    "state": lambda value: (_ATTRIBUTE if "attribute" in value else _STATE)(value),
    "numeric_state": _numeric_state,
    "time": _kind("time", {"weekday": v.each(v.one_of(WEEKDAYS))}, {"at": v.each(_MOMENT)}),
    "time_pattern": _kind(
        "time_pattern",
        {"hours": _pattern(23), "minutes": _pattern(59), "seconds": _pattern(59)},
        {},
        some_of=("hours", "minutes", "seconds"),
    ),
    "event": _kind(
        "event", dict.fromkeys(("event_data", "context"), v.template_mapping), {"event_type": v.each(_event_type)}
    ),
    "homeassistant": _kind("homeassistant", {}, {"event": v.one_of(("start", "shutdown"))}),
    "template": _kind("template", _HOLD, {"value_template": v.template}),
    "sun": _kind("sun", {"offset": v.offset}, {"event": SUN_EVENT}),
    "zone": _kind("zone", _CROSSING, {**_ENTITIES, "zone": v.entity_id}),
    "geo_location": _kind("geo_location", _CROSSING, {"source": v.scalar, "zone": v.entity_of("zone")}),
    "calendar": _kind(
        "calendar", {"event": v.one_of(("start", "end")), "offset": v.offset}, {"entity_id": v.entity_id}
    ),
    "mqtt": _kind(
        "mqtt",
        {
            **dict.fromkeys(("payload", "value_template"), v.template),
            "encoding": v.scalar,
            "qos": v.expecting("0, 1 or 2", lambda value: 0 <= int(value) <= 2),
        },
        {"topic": _topic},
    ),
    "webhook": _kind(
        "webhook",
        {
            "allowed_methods": v.each(v.one_of(("get", "head", "post", "put"), folded=True)),
            "local_only": v.expecting("true or false", lambda value: isinstance(value, bool)),
        },
        {"webhook_id": v.template},
    ),
    "tag": _kind("tag", {"device_id": v.each(v.scalar)}, {"tag_id": v.each(v.scalar)}),
    "conversation": _kind(
        "conversation", {}, {"command": v.expecting("a sentence", lambda value: listed(value) and all(listed(value)))}
    ),
    "persistent_notification": _kind(
        "persistent_notification",
        {"notification_id": v.text, "update_type": v.each(v.one_of(("current", "added", "removed", "updated")))},
        {},
    ),
    "device": _kind("device", {}, {"device_id": v.text, "domain": v.text}, closed=False),
}

any_trigger = v.fields(
    "a trigger", COMMON, some_of=("trigger", "platform"), exclusive=[("trigger", "platform")], closed=False
)


@cache
def trigger_check(kind: str) -> v.Check | None:
    """The schema of a kind of trigger. None for a kind that Home Assistant does not come with."""
    if kind in _KINDS:
        return lambda value: _KINDS[kind](without_options(value, COMMON))
    if kind in purposes.TRIGGERS:
        return purposes.purpose_check(kind, purposes.TRIGGERS[kind], COMMON, ("each", "first", "all", "any", "last"))
    return v.anything if kind.partition(".")[0] in _OPEN_DOMAINS else None


def without_options(value: dict[str, Any], common: dict[str, v.Check]) -> dict[str, Any]:
    """Moves the keys under `options` up into the item. A kind's keys may stand there, if all of them do."""
    if isinstance(value.get("options"), dict) and value.keys() <= {*common, "options"}:
        if value.get("condition", value.get("trigger", value.get("platform"))) not in ("sun", "zone", "calendar"):
            # Home Assistant then checks the common keys twice, and a template fails the second time.
            v.fields("", {"enabled": v.boolean}, closed=False)(value)
        elif misplaced := common.keys() & value["options"].keys():
            raise Rejected(f"'options' has no key '{min(misplaced)}'", place_of(value))
        return {**{key: entry for key, entry in value.items() if key != "options"}, **value["options"]}
    return value
