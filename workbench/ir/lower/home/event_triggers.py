"""The triggers that watch no entity: events, messages, the clock and the sun."""

import ast
import re
from functools import partial
from itertools import product, zip_longest
from typing import Any

from msgspec.structs import replace

from workbench.ir.lower.home.frames import RAISED_BY, Frame, TriggerSource, World
from workbench.ir.lower.home.inertness import NOTIFICATION
from workbench.ir.lower.home.literals import (
    ENTITY_ID,
    MQTT,
    OFF,
    ON,
    SECRET,
    WITHHELD,
    as_json,
    as_list,
    as_number,
    domain_of,
    flat_entries,
    is_literal,
    json_object,
    state_of,
    time_of_day,
    value_of,
)
from workbench.ir.lower.home.moments import calendar_source, offset_in, sun_sources, time_sources
from workbench.ir.lower.home.patterns import read_pattern
from workbench.ir.lower.home.sentences import shared_sentence
from workbench.ir.lower.home.symbols import OPAQUE, PartialRecord, Reading, Symbol, is_constant
from workbench.ir.lower.home.times import on_weekdays
from workbench.model.events import START, At, Becomes, Change, Event, Trigger, event_data
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Value, Var, all_of, constant, negation

RENDERED = "payload as "  # Begins the key for what a template makes of a payload.
# Home Assistant raises these itself, with more data than the model gives them.
INNER_EVENTS = {
    **dict.fromkeys(("automation_triggered", "script_started"), ("entity_id", "name")),
    "call_service": ("domain", "service"),
}

# The settings that say which events a trigger lets through. The first one names the event.
_FILTERS = {
    "event": ("event_type", "event_data", "context"),
    MQTT: ("topic", "payload"),
    "tag": ("tag_id", "device_id"),
}
# Home Assistant reads the name in an event trigger as a template's result. No event is named by a truth or a number.
_NOT_TEXT = re.compile(r"True|False|None|[-+]?(0|[1-9]\d*)(\.\d*)?")
# An event has no other attributes, so `trigger.event.entity_id` is undefined.
_FURTHER_ATTRIBUTES = dict.fromkeys(
    ("origin", "context", "time_fired", "time_fired_timestamp", "as_dict", "json_fragment"), OPAQUE
)
_MOST_TRUTHS = 4  # In one trigger, for each mix of truths and numbers to get a trigger of its own.
_JSON_FIELD = re.compile(r"\{\{\s*value_json((?:\.\w+|\[['\"]\w+['\"]\])+)\s*\}\}")


def event_source(event: Event, frame: Frame) -> TriggerSource:
    """The source for a trigger on an event. An entry that the trigger asks for is a constant to its run."""
    if event.name == "*":
        return TriggerSource([event], {"platform": "event"}, further=lambda: _named_events(frame.world, event))
    if _NOT_TEXT.fullmatch(event.name):
        return TriggerSource([Becomes(FALSE)], {})
    if event.name == MQTT:
        fields = {key: _data(key) for key in ("topic", "payload", "payload_json")}
        return TriggerSource([event], {"platform": MQTT, **fields})
    if event.name.startswith("homeassistant."):
        return TriggerSource([event], {"platform": "homeassistant", "event": event.name.partition(".")[2]})
    known = {key: value.data for key, value in event.data if value.kind == "text" and "." not in key}
    known = {key: text for key, text in known.items() if is_literal(text)}
    rest: Symbol = _data("")
    guard: Expr = TRUE
    if event.name in INNER_EVENTS:
        rest, known = OPAQUE, {key: _data(key) for key in INNER_EVENTS[event.name]} | known
        frame.unit.hears_runs = True
        if frame.unit.rule.mode == "single":  # It is still running when it hears of itself.
            guard = negation(Compare("==", event_data(RAISED_BY), constant(frame.unit.author.id)))
    record = PartialRecord({"event_type": event.name, "data": PartialRecord(known, rest)}, _FURTHER_ATTRIBUTES)
    return TriggerSource(_spellings(event), {"platform": "event", "event": record}, guard)


def _spellings(event: Event) -> list[Trigger]:
    """The trigger, and those with numbers for its truths, since Python takes `true` to equal 1."""
    truths = [key for key, value in event.data if value.kind == "boolean"]
    if len(truths) > _MOST_TRUTHS:
        return [event, replace(event, data=tuple((key, as_number(value)) for key, value in event.data))]
    ways = (dict.fromkeys(((key, value), (key, as_number(value)))) for key, value in event.data)
    return [replace(event, data=data) for data in product(*ways)]


def event_sources(kind: str, item: dict[str, Any], frame: Frame) -> list[TriggerSource]:
    """The sources for a trigger that watches no entity. A kind that is not known is an outside event of its own."""
    rendered = {key: value if key == "value_template" else _filter(value, frame) for key, value in item.items()}
    sources = _event_sources(kind, rendered, item, frame)
    if kind not in _FILTERS or all(is_constant(rendered.get(key)) for key in _FILTERS[kind]):
        return sources
    # An event that meets the rest of the filter may or may not meet the part that is not known.
    given = {key: item[key] for key in _FILTERS[kind] if key in item}
    unsure = Unknown(f"whether the {kind} trigger {as_json(given)} fires")
    if is_constant(rendered.get(_FILTERS[kind][0])):
        return [each._replace(guard=all_of((each.guard, unsure))) for each in sources]
    if kind != "event":
        return [TriggerSource([Event(MQTT if kind == MQTT else "tag_scanned")], {"platform": kind}, unsure)]
    return [*sources, TriggerSource([], {"platform": kind}, unsure, lambda: _named_events(frame.world, Event("")))]


def _named_events(world: World, like: Event) -> list[Trigger]:
    """A trigger with the same data for each other event that a rule raises or listens for."""
    return [Event(name, like.data) for name in sorted({*world.links.heard, *world.links.raised} - {like.name})]


def _filter(data: Any, frame: Frame) -> Symbol:
    """Renders a trigger's setting. A withheld value stays as its name, since it differs from every other value."""
    if isinstance(data, dict):
        return {key: _filter(each, frame) for key, each in data.items()}
    if isinstance(data, list):
        return [_filter(each, frame) for each in data]
    return data if WITHHELD.fullmatch(str(data).removeprefix(SECRET)) else frame.render(data).value


def _event_sources(kind: str, item: dict[str, Any], written: dict[str, Any], frame: Frame) -> list[TriggerSource]:
    if kind == "event" and is_constant(item.get("event_type")):
        context = item.get("context")
        users = as_list(context.get("user_id")) if isinstance(context, dict) else []
        return [
            event_source(
                Event(START if name == "homeassistant_started" else str(name), entries(item.get("event_data")) + user),
                frame,
            )
            for name in as_list(item.get("event_type"))
            for user in [entries({"context.user_id": each}) for each in users] or [()]
        ]
    if kind == MQTT and isinstance(item.get("topic"), str):
        return [_of_topic(item, frame)]
    if kind == "time":
        return _of_times(item, written, frame)
    triggers: list[Trigger] = []
    guard: Expr = TRUE
    if kind == "webhook":  # The first trigger with an id decides for all of them who may call it, and how.
        item, written = ({"webhook_id": each.get("webhook_id")} for each in (item, written))
    if not is_constant(item):
        pass
    elif kind == "homeassistant":
        return [event_source(Event(f"homeassistant.{item.get('event')}"), frame)]
    elif kind == "time_pattern":
        triggers, guard = read_pattern(item)
    elif kind == "moon.phase_changed":  # It is looked at once a day.
        triggers, guard = [At(0)], Unknown(f"whether this is the day of {kind} {item.get('phase', '')}".strip())
    elif domain_of(kind) == "sun":
        named_kind = f"sun.{str(item.get('event')).lower()}" if kind == "sun" else kind
        return [each._replace(facts={"platform": kind}) for each in sun_sources(named_kind, item, frame.world)]
    elif kind == "tag":
        readers = [{"device_id": each} for each in as_list(item.get("device_id"))] or [{}]
        tags = as_list(item.get("tag_id"))
        return [
            event_source(Event("tag_scanned", entries({"tag_id": tag} | each)), frame)
            for tag in tags
            for each in readers
        ]
    elif kind == "conversation":
        return [_of_sentences([str(each).lower() for each in as_list(item.get("command"))], frame.world)]
    elif kind == "persistent_notification":
        kinds = [{"update_type": each} for each in as_list(item.get("update_type"))] or [{}]
        named = {key: item[key] for key in ("notification_id",) if key in item}
        triggers = [Event(NOTIFICATION, entries(each | named)) for each in kinds]
    elif kind == "calendar":
        entity, edge, offset = str(item.get("entity_id")), str(item.get("event", "start")), offset_in(item)
        source = calendar_source(entity, edge, offset, frame.world)
        if not offset:  # Unless its events overlap, a calendar changes its state with them.
            source.triggers.append(Change(state_of(entity), target=(ON if edge == "start" else OFF,)))
        return [source._replace(facts={"platform": kind})]
    elif kind == "geo_location":
        triggers = [_own_event(kind, {"event": "enter"} | item)]
    if triggers:
        return [TriggerSource(triggers, {"platform": kind}, guard)]
    settings = item if is_constant(item) else written
    own = TriggerSource([_own_event(kind, settings)], {"platform": kind})
    if kind in ("zone", "webhook"):  # Their settings all say which event is meant.
        return [own]
    is_device = kind == "device" and isinstance(item.get("device_id"), str)
    return [own, _as_alike(kind, settings, frame.world), *(_as_device_events(item, frame.world) if is_device else [])]


def _as_alike(kind: str, settings: dict[str, Any], world: World) -> TriggerSource:
    """The source for the events of other triggers of its kind, where no setting that both have tells them apart."""

    def fits(other: dict[str, Any]) -> bool:
        shared = settings.keys() & other.keys()
        return all(any(each in as_list(other[key]) for each in as_list(settings[key])) for key in shared)

    def alike() -> list[Trigger]:
        events = (_own_event(kind, each) for each in _settings_heard(kind, world) if fits(each))
        return [each for each in events if each != _own_event(kind, settings)]

    test = Unknown(f"whether the {kind} trigger {as_json(settings)} fires together with one like it")
    return TriggerSource([], {"platform": kind}, test, alike)


def _of_sentences(commands: list[str], world: World) -> TriggerSource:
    """The source for a sentence trigger. A sentence fires every trigger that it matches."""

    def shared() -> list[Trigger]:
        heard = [each["command"] for each in _settings_heard("conversation", world) if "command" in each]
        sentences = (shared_sentence(ours, theirs) for ours in commands for theirs in heard if theirs not in commands)
        fresh = sorted({each for each in sentences if each}.difference(commands))
        return [_own_event("conversation", {"command": each}) for each in fresh]

    own: list[Trigger] = [_own_event("conversation", {"command": each}) for each in commands]
    return TriggerSource(own, {"platform": "conversation"}, further=shared)


def _settings_heard(kind: str, world: World) -> list[dict[str, Any]]:
    """The settings of the triggers that have an event of their own, for the second pass."""
    given = (dict(each.data).get("settings") for each in world.links.heard.get(f"{kind} trigger", ()))
    return [json_object(str(each.data)) for each in dict.fromkeys(given) if each]


def _as_device_events(item: dict[str, Any], world: World) -> list[TriggerSource]:
    """The sources for a device trigger as an event of its integration, which other triggers may name themselves."""
    if item.get("domain") == MQTT:  # It listens to a topic, and to no event.
        return []
    device, kind = item["device_id"], f"{item.get('type')} {item.get('subtype', '')}"

    def named(are_raised: bool) -> list[Trigger]:
        events = dict.fromkeys(each for triggers in world.links.heard.values() for each in triggers)
        own = (each for each in events if ("device_id", constant(device)) in each.data)
        return [replace(each, id="") for each in own if (each.name in world.links.raised) == are_raised]

    guess = Unknown(f"which event the trigger {kind} of a device stands for")
    # One event from outside is not meant by two kinds of trigger. The outside world chooses which.
    is_meant = Compare("==", Var("env", "", f"what the device {device} reports"), constant(kind.strip()))
    return [
        TriggerSource([], {"platform": "device"}, guess, partial(named, True)),
        TriggerSource([], {"platform": "device"}, all_of((is_meant, guess)), partial(named, False)),
    ]


def entries(data: Any) -> tuple[tuple[str, Value], ...]:
    """The constant entries of a trigger's data. One that is not known rules out no event."""
    return tuple((key, value_of(value)) for key, value in flat_entries(data) if is_constant(value))


def topics_heard(world: World) -> list[str]:
    """The MQTT topics that triggers listen to, for the second pass."""
    topics = (dict(each.data).get("topic") for each in world.links.heard.get(MQTT, ()))
    return [str(each.data) if each else "#" for each in dict.fromkeys(topics)]


def fits_topic(topic: str, wildcard: str) -> bool:
    return bool(topic) and _shared_topics(topic, wildcard) == topic


def _shared_topics(one: str, other: str) -> str:
    """The subscription for the topics that fit both. It is empty if none does."""
    shared: list[str] = []
    sides = one.split("/"), other.split("/")
    for ours, theirs in zip_longest(*sides):
        if "#" in (ours, theirs):
            return "/".join(shared + sides[ours == "#"][len(shared) :])
        if ours is None or theirs is None or (ours != theirs and "+" not in (ours, theirs)):
            return ""
        shared.append(theirs if ours == "+" else ours)
    return "/".join(shared)


def _data(key: str) -> Symbol:
    return Reading(event_data(key), event_data(key))


def _own_event(kind: str, settings: dict[str, Any]) -> Event:
    """The outside event for a trigger of a kind that is not known.

    The settings are one value, so that two such triggers coincide only if they are the same.
    """
    return Event(f"{kind} trigger", (("settings", constant(as_json(dict(sorted(settings.items()))))),))


def _of_times(item: dict[str, Any], written: dict[str, Any], frame: Frame) -> list[TriggerSource]:
    fixed: list[Trigger] = []
    sources = []
    for moment in as_list(item.get("at")):
        given = moment if isinstance(moment, dict) else {"entity_id": moment}
        if not is_constant(moment):
            sources += time_sources(as_json(written["at"]), 0, frame.world)
        elif ENTITY_ID.fullmatch(entity := str(given.get("entity_id"))):
            sources += time_sources(entity, offset_in(given), frame.world)
        else:
            fixed.append(At(time_of_day(moment)))
    sources = [each._replace(facts={"platform": "time", "entity_id": OPAQUE}) for each in sources]
    sources += [TriggerSource(fixed, {"platform": "time"})] if fixed else []
    days = on_weekdays(item["weekday"]) if item.get("weekday") else TRUE
    return [each._replace(guard=all_of((days, each.guard))) for each in sources]


def _of_topic(item: dict[str, Any], frame: Frame) -> TriggerSource:
    """The source for an MQTT trigger.

    A topic with wildcards also stands for what it shares with each topic that a trigger names.
    """
    topic, template = item["topic"], item.get("value_template")
    field = _JSON_FIELD.fullmatch(str(template).strip())
    key = (
        ".".join(("payload_json", *re.findall(r"\w+", field[1])))
        if field
        else f"{RENDERED}{template}"
        if template
        else "payload"
    )
    wanted: list[Any] = [str(item["payload"])] if "payload" in item and is_constant(item["payload"]) else []
    if field and wanted and _NOT_TEXT.fullmatch(wanted[0]):  # A number or a truth in the JSON is rendered as this text.
        wanted.append(ast.literal_eval(wanted[0]))
    payloads = [{key: each} for each in wanted] or [{}]

    def events(topics: list[str]) -> list[Trigger]:
        return [Event(MQTT, entries({"topic": each} | payload)) for each in topics for payload in payloads]

    def fitting() -> list[Trigger]:
        shared = dict.fromkeys(_shared_topics(each, topic) for each in topics_heard(frame.world))
        return events([each for each in shared if each and each != topic])

    source = event_source(Event(MQTT), frame)._replace(triggers=events([topic]))
    if "+" in topic or "#" in topic:
        return source._replace(further=fitting, facts=source.facts | {"topic": OPAQUE})
    return source
