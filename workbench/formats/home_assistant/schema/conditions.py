"""The keys of each kind of condition that holds no other conditions."""

import re
from functools import cache
from typing import Any

from workbench.formats.home_assistant.documents import Rejected, listed, place_of
from workbench.formats.home_assistant.schema import purposes
from workbench.formats.home_assistant.schema import values as v
from workbench.formats.home_assistant.schema.triggers import LIMIT, SUN_EVENT, without_options
from workbench.model.events import WEEKDAYS

LABELS = {"alias": v.scalar, "note": v.text, "enabled": v.either(v.boolean, v.template)}

_COMMON = LABELS | {"condition": v.text}
_ENTITIES: dict[str, v.Check] = {"entity_id": v.entity_or_registry_ids}
_HELPER = re.compile(r"input_(select|text|number|boolean|datetime)\.\w+")
_BOUND = v.either(v.time_of_day, v.entity_of("input_datetime", "time", "sensor"))


def _kind(name: str, optional: dict[str, v.Check], required: dict[str, v.Check], **more: Any) -> v.Check:
    return v.fields(f"a {name} condition", _COMMON | optional, required, **more)


_STATE = _kind(
    "state",
    {"match": v.one_of(("all", "any"), folded=True), "attribute": v.text, "for": v.templated_duration},
    {**_ENTITIES, "state": v.anything},
    exclusive=[("attribute", "for")],
)
_STATES = v.fields("", {"state": lambda value: v.each(v.text)([None] if value is None else value)}, closed=False)


def _state(value: dict[str, Any]) -> None:
    _STATE(value)
    if "attribute" not in value:
        _STATES(value)
    if "for" in value and any(_HELPER.fullmatch(str(state)) for state in listed(value["state"])):
        raise Rejected("'for' cannot go with a state that names a helper", place_of(value))


_SUN = _kind(
    "sun",
    {"before": SUN_EVENT, "after": SUN_EVENT, "before_offset": v.offset, "after_offset": v.offset},
    {},
    some_of=("before", "after"),
)
_ZONE = _kind("zone", {}, {"entity_id": v.entity_ids, "zone": v.entity_ids})
_KINDS: dict[str, v.Check] = {
    "state": _state,
    "numeric_state": _kind(
        "numeric_state",
        {"above": LIMIT, "below": LIMIT, "attribute": v.text, "value_template": v.template},
        _ENTITIES,
        some_of=("above", "below"),
    ),
    "template": _kind("template", {}, {"value_template": v.template}),
    "time": _kind(
        "time",
        {"before": _BOUND, "after": _BOUND, "weekday": v.each(v.one_of(WEEKDAYS))},
        {},
        some_of=("before", "after", "weekday"),
    ),
    "trigger": _kind("trigger", {}, {"id": v.each(v.scalar)}),
    "sun": lambda value: _SUN(without_options(value, _COMMON)),
    "zone": lambda value: _ZONE(without_options(value, _COMMON)),
    "device": _kind("device", {}, {"device_id": v.text, "domain": v.text}, closed=False),
}

any_condition = v.fields("a condition", LABELS, {"condition": v.text}, closed=False)


@cache
def condition_check(kind: str) -> v.Check | None:
    """The schema of a kind of condition. None for a kind that Home Assistant does not come with."""
    if kind in purposes.CONDITIONS:
        return purposes.purpose_check(kind, purposes.CONDITIONS[kind], _COMMON, ("any", "all"))
    return v.anything if kind.startswith("zwave_js.") else _KINDS.get(kind)
