"""Valid automations and scripts that use every key of the schema, and mistakes made in them."""

import copy
import json

STATE = {"condition": "state", "entity_id": "light.a", "state": "on"}
CALL = {"action": "light.turn_on", "target": {"entity_id": "light.a"}}
EVENT = {"trigger": "event", "event_type": "e"}
TEMPLATE = "{{ is_state('light.a', 'on') }}"
TRIGGERS = [
    {"trigger": "state", "entity_id": ["light.a"], "from": "off", "to": ["on"], "for": "00:01:00", "id": "x"},
    {"platform": "state", "entity_id": "light.a, light.b", "attribute": "c", "not_to": 5, "for": {"minutes": 1}},
    {"trigger": "state", "options": {"entity_id": "light.a", "not_from": "on"}, "alias": "a", "enabled": True},
    {"trigger": "numeric_state", "entity_id": "sensor.a", "above": 3, "below": "7", "variables": {"a": TEMPLATE}},
    {"trigger": "numeric_state", "entity_id": "sensor.a", "below": "input_number.a", "value_template": "{{ 1 }}"},
    {"trigger": "time", "at": ["07:00", "input_datetime.a", {"entity_id": "sensor.a", "offset": "-00:05"}]},
    {"trigger": "time", "at": "07:00:00", "weekday": ["mon"], "note": "n"},
    {"trigger": "time_pattern", "hours": "*", "minutes": "/5", "seconds": 0},
    {"trigger": "event", "event_type": ["e"], "event_data": {"a": 1}, "context": {"user_id": "u"}},
    {"trigger": "homeassistant", "event": "start"},
    {"trigger": "template", "value_template": TEMPLATE, "for": {"seconds": "{{ 5 }}"}},
    {"trigger": "sun", "event": "sunset", "offset": "-01:00:00"},
    {"trigger": "zone", "entity_id": "person.a", "zone": "zone.home", "event": "leave"},
    {"trigger": "geo_location", "source": "s", "zone": "zone.home"},
    {"trigger": "calendar", "entity_id": "calendar.a", "event": "end", "offset": 60},
    {"trigger": "webhook", "webhook_id": "w", "allowed_methods": ["POST"], "local_only": True},
    {"trigger": "tag", "tag_id": "t", "device_id": ["d"]},
    {"trigger": "persistent_notification", "notification_id": "n", "update_type": "added"},
    {"trigger": "motion.detected", "target": {"area_id": "a"}, "options": {"behavior": "first", "for": 5}},
    {"trigger": "sun.dusk", "options": {"offset": 60, "offset_type": "before"}},
    {"trigger": "zone.entered", "target": {"entity_id": "person.a"}, "options": {"zone": "zone.home"}},
    {"triggers": [EVENT]},
]
CONDITIONS = [
    TEMPLATE,
    STATE | {"state": ["on"], "for": 5, "match": "any", "alias": "a", "enabled": TEMPLATE},
    STATE | {"attribute": "a", "state": 5},
    {"condition": "numeric_state", "entity_id": "sensor.a", "attribute": "a", "above": 1, "below": "sensor.b"},
    {"condition": "template", "value_template": TEMPLATE},
    {"condition": "time", "after": "22:00", "before": "input_datetime.a", "weekday": "mon"},
    {"condition": "trigger", "id": ["x"]},
    {"condition": "sun", "after": "sunset", "after_offset": "-00:30"},
    {"condition": "sun", "options": {"before": "sunrise"}},
    {"condition": "zone", "entity_id": "person.a", "zone": "zone.home"},
    {"condition": "light.is_on", "target": {"entity_id": ["light.a"]}, "options": {"behavior": "all"}},
    {"condition": "or", "conditions": [TEMPLATE]},
    {"not": [TEMPLATE], "note": "n"},
    {"condition": [TEMPLATE]},
]
STEPS = [
    CALL | {"data": {"brightness": "{{ 5 }}"}, "response_variable": "r", "continue_on_error": True, "metadata": {}},
    {"service": "light.turn_on", "entity_id": "light.a", "data_template": "{{ {} }}"},
    {"action": "{{ 'a.b' }}", "target": {"area_id": ["a"], "exclude": {"entity_id": "light.a"}}},
    {"delay": {"minutes": 1}, "alias": "a", "enabled": False},
    {"delay": "00:00:05"},
    {"wait_template": TEMPLATE, "timeout": 5, "continue_on_timeout": False},
    {"wait_for_trigger": [EVENT], "timeout": "{{ 5 }}"},
    {"event": "e", "event_data": {"a": TEMPLATE}},
    {"scene": "scene.a"},
    {"repeat": {"count": 2, "sequence": []}},
    {"repeat": {"for_each": ["a"], "sequence": []}},
    {"repeat": {"until": TEMPLATE, "sequence": []}},
    {"choose": [{"conditions": TEMPLATE, "sequence": [], "alias": "a"}], "default": []},
    {"if": [TEMPLATE], "then": [], "else": []},
    {"variables": {"a": [TEMPLATE]}},
    {"stop": "done", "response_variable": "r", "error": False},
    {"parallel": [{"sequence": []}, {"delay": 1}]},
    {"set_conversation_response": "hi"},
    {"condition": TEMPLATE},
    STATE,
]
RUNNABLE = {"alias": "a", "description": "d", "mode": "queued", "max": 3, "max_exceeded": "silent", "variables": {}}
BARE = {"triggers": [], "actions": []}
AUTOMATION = BARE | RUNNABLE | {"id": "a", "initial_state": True, "trace": {"stored_traces": 5}, "condition": []}
SCRIPT = RUNNABLE | {"icon": "mdi:a", "fields": {"f": {"name": "n", "required": True, "default": 1}}, "sequence": []}
ODD_VALUES = [
    *(None, True, 0, 1, 5, -5, 2.5, 81000, "", "1e3", "5", "on", "all", "Text", "a b", "1:30", "25:00", "/0"),
    *("light.b", "Light.B", "sensor.b", "input_select.b", TEMPLATE, "{{ broken", "{{ 1 | odd }}", "{# no #}"),
    *("{{ 1 | odd if x }}", [], ["on"], [5], [[]], [None], {}, {"hours": 1}, {"weeks": 1}, {"hours": -1}),
]
ODD_KEYS = ["odd", "for", "data", "entity_id", "enabled", "options", "id", "trigger", "service", "else", "while"]


def samples():
    """Each valid part, with what makes a configuration of it."""
    yield AUTOMATION, lambda part: {"automation": [part]}
    yield SCRIPT, lambda part: {"script": {"s": part}, "automation": [BARE]}
    for key, parts in (("triggers", TRIGGERS), ("conditions", CONDITIONS), ("actions", STEPS)):
        for each in parts:
            yield each, lambda part, key=key: {"automation": [BARE | {key: [part]}]}


def paths(value, path=()):
    yield path, value
    if isinstance(value, dict | list):
        for key, each in value.items() if isinstance(value, dict) else enumerate(value):
            yield from paths(each, (*path, key))


def changed(value, path, *new):
    """With no new value, the entry is taken out."""
    inner = whole = copy.deepcopy(value)
    for key in path[:-1]:
        inner = inner[key]
    if new:
        (inner[path[-1]],) = new
    else:
        del inner[path[-1]]
    return whole


def mistakes():
    """Every text that one change makes of a valid one. Many are still valid."""
    for part, whole in samples():
        for path, value in paths(part):
            variants = [changed(part, (*path, key), 1) for key in ODD_KEYS] if isinstance(value, dict) else []
            variants += [changed(part, path), *(changed(part, path, odd) for odd in ODD_VALUES)] if path else []
            yield from (json.dumps(whole(variant)) for variant in variants)
