"""The triggers that watch no entity: events, messages, the clock and the sun."""

import re
from typing import Any

from workbench.formats.home_assistant.conditions import (
    required,
)
from workbench.formats.home_assistant.documents import listed
from workbench.formats.home_assistant.patterns import read_pattern
from workbench.formats.home_assistant.scalars import (
    ENTITY_ID,
    as_json,
    flat_entries,
    seconds_in,
    time_of_day,
    value_of,
)
from workbench.formats.home_assistant.scope import Scope
from workbench.model.events import DAILY, START, At, Event, Trigger
from workbench.model.expressions import Value

_JSON_FIELD = re.compile(r"\{\{\s*value_json\.([\w.]+)\s*\}\}")


def event_triggers(kind: str, item: dict[Any, Any]) -> list[Trigger]:
    if kind == "event":
        context = item.get("context")
        users = listed(context.get("user_id")) if isinstance(context, dict) else []
        return [
            Event(START if name == "homeassistant_started" else str(name), event_entries(item.get("event_data")) + user)
            for name in listed(required(item, "event_type"))
            for user in [event_entries({"context.user_id": each}) for each in users] or [()]
        ]
    if kind == "homeassistant":
        return [Event(f"homeassistant.{required(item, 'event')}")]
    if kind == "time":
        return [_time_trigger(moment) for moment in listed(required(item, "at"))]
    if kind == "time_pattern":
        return read_pattern(item).triggers
    if kind == "sun":
        rising = str(required(item, "event")).lower() == "sunrise"
        return [At(int(seconds_in(item.get("offset") or 0)), "sunrise" if rising else "sunset")]
    if kind == "tag":
        readers = [{"device_id": each} for each in listed(item.get("device_id"))] or [{}]
        tags = listed(required(item, "tag_id"))
        return [Event("tag_scanned", event_entries({"tag_id": tag} | each)) for tag in tags for each in readers]
    if kind == "conversation" and isinstance(item.get("command"), list):
        return [trigger for each in item["command"] for trigger in event_triggers(kind, item | {"command": str(each)})]
    if kind == "calendar":
        item = item | {"event": item.get("event", "start"), "offset": int(seconds_in(item.get("offset") or 0))}
    # The settings are one value, so that two such triggers coincide only if they are the same.
    return [Event(f"{kind} trigger", (("settings", value_of(as_json(dict(sorted(item.items(), key=str))))),))]


def event_entries(data: Any) -> tuple[tuple[str, Value], ...]:
    return tuple((key, value_of(value)) for key, value in flat_entries(data))


def _time_trigger(moment: Any) -> Trigger:
    if isinstance(moment, dict) and moment.keys() == {"entity_id"}:
        moment = moment["entity_id"]
    if moment in ("sensor.sun_next_rising", "sensor.sun_next_setting"):
        return At(0, "sunrise" if moment.endswith("rising") else "sunset")
    if isinstance(moment, dict) or ENTITY_ID.fullmatch(str(moment)):
        return Event(DAILY, (("settings", value_of(as_json({"at": moment}))),))
    return At(time_of_day(moment))


def mqtt_triggers(message: dict[Any, Any], template: Any, scope: Scope) -> list[Trigger]:
    """A topic with wildcards also stands for each topic that fits it and that an automation names."""
    topic = str(required(message, "topic"))
    fitting = scope.configuration.links.all(("topics", topic)) if "+" in topic or "#" in topic else []
    field = _JSON_FIELD.fullmatch(str(template).strip())
    key = f"payload_json.{field[1]}" if field else f"payload as {template}" if template else "payload"
    payload = {key: message["payload"]} if "payload" in message else {}
    return [Event("mqtt", event_entries({"topic": each} | payload)) for each in (topic, *fitting)]
