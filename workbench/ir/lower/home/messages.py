"""The events that steps raise: their own, MQTT messages, and Home Assistant's word of each call."""

import dataclasses
import json
import re
from collections import Counter
from typing import Any

from workbench.ir.lower.home.actions import expression_of
from workbench.ir.lower.home.comparisons import compare
from workbench.ir.lower.home.event_triggers import RENDERED, fits_topic, topics_heard
from workbench.ir.lower.home.frames import RAISED_BY, Frame, World
from workbench.ir.lower.home.inertness import CONVERSE, SIDE_EVENTS
from workbench.ir.lower.home.intermediate_steps import Later, Piece, branch, by_cases
from workbench.ir.lower.home.literals import ENTITY_ID, MQTT, WHOLE, as_number, flat_entries
from workbench.ir.lower.home.symbols import OPAQUE, Cases, Opaque, Symbol, is_constant
from workbench.model.events import START, event_data
from workbench.model.expressions import FALSE, TRUE, Expr, Unknown, Value, constant
from workbench.model.steps import Await, Raise

_CALL_EVENT = "call_service"
_MAX_SPLIT_ENTRIES = 3
_OWN_AGENT = "conversation.home_assistant"  # No other tries the sentences of triggers.


def raised(event: str, data: dict[str, Symbol], name: str, world: World, *, is_whole: bool = True) -> list[Piece]:
    """Expands the raising of an event.

    `name` is for unknown values. Unless the data is the whole, any other entry that a trigger asks for is one.
    """
    data = dict(flat_entries(data))
    split = next((key for key, value in data.items() if isinstance(value, Cases)), None)
    if split and len(data) <= _MAX_SPLIT_ENTRIES:
        return by_cases(data[split], lambda each: raised(event, data | {split: each}, name, world, is_whole=is_whole))
    given = {key: expression_of(value, event_data(""), name) for key, value in data.items()}

    def make() -> list[Piece]:
        mappings = tuple(f"{key}." for key, value in given.items() if isinstance(value, Unknown))  # They may be.
        asked = [key for key in _keys_heard(event, world) if not is_whole or key.startswith(mappings)]
        # A trigger on a truth takes the equal number too. So that number meets all, if some ask for it alone.
        wanted: Counter[tuple[str, Expr]] = Counter(
            entry for each in world.links.heard.get(event, ()) if event != MQTT for entry in each.data
        )
        numbers = {key: as_number(value) for key, value in given.items() if isinstance(value, Value)}
        met = {key: value for key, value in numbers.items() if wanted[key, value] > wanted[key, given[key]]}
        return [Raise(event, tuple((dict.fromkeys(asked, Unknown(name)) | given | met).items()))]

    return [Later(make, [Raise(event, tuple(given.items()))])]


def call_event(action: str, written: dict[str, Any], frame: Frame) -> Piece:
    world, unit, (domain, _, service) = frame.world, frame.unit, action.partition(".")
    given = dict(flat_entries({"service_data": written}))
    values = frame.render(given).value if frame.entities.are_calls_heard else dict.fromkeys(given, OPAQUE)

    def make() -> list[Piece]:
        if not world.links.hears(_CALL_EVENT, domain=constant(domain), service=constant(service)):
            return []
        data: dict[str, Symbol] = {"domain": domain, "service": service, RAISED_BY: unit.author.id}
        for key, value in values.items():
            asked = [each for event in world.links.heard[_CALL_EVENT] for name, each in event.data if name == key]
            # An entity may be given as text or as a list, so a trigger that asks for one may or may not match.
            value = OPAQUE if key.endswith("entity_id") else value
            if any(each.kind != "text" or compare("==", value, each.data) != FALSE for each in asked):
                data[key] = value if is_constant(value) else OPAQUE
        (event,) = raised(_CALL_EVENT, data, f"the data of {action}", world, is_whole=WHOLE not in written)
        return unit.telling(event, world)

    return Later(make)


def is_own_conversation(action: str, written: dict[str, Any]) -> bool:
    """Whether the call may hand a sentence to Home Assistant's own agent."""
    agent = str(written.get("agent_id", _OWN_AGENT))
    return action == CONVERSE and (agent == _OWN_AGENT or not ENTITY_ID.fullmatch(agent))


def side_events(action: str, written: dict[str, Any], world: World) -> list[Piece]:
    """The events with which Home Assistant tells of one of its own actions, if a trigger listens for them."""
    if action == CONVERSE and not is_own_conversation(action, written):
        return []

    def make() -> list[Piece]:
        pieces: list[Piece] = []
        for event in filter(world.links.heard.get, SIDE_EVENTS[action]):
            pieces += [Await((), unknown="how long Home Assistant takes to restart")] if event == START else []
            pieces += raised(event, dict(SIDE_EVENTS[action][event]), f"the data of {action}", world, is_whole=False)
        return pieces

    return [Later(make)] if action in SIDE_EVENTS else []


def published(data: dict[str, Symbol], name: str, frame: Frame) -> list[Piece]:
    """What `mqtt.publish` with this data lets the triggers hear."""
    topic, payload = (data.get(key, OPAQUE if WHOLE in data else None) for key in ("topic", "payload"))
    return by_cases(topic, lambda one: by_cases(payload, lambda other: [_message(one, other, name, frame)]))


def _message(topic: Symbol, payload: Symbol, name: str, frame: Frame) -> Piece:
    world = frame.world
    data: dict[str, Symbol] = {"payload": str(payload) if is_constant(payload) and payload is not None else payload}
    try:
        fields = json.loads(payload) if isinstance(payload, str) else payload
    except (ValueError, RecursionError):
        fields = None
    data |= dict(flat_entries({"payload_json": fields})) if isinstance(fields, dict) else {}

    def make() -> list[Piece]:
        heard = topics_heard(world)
        templates = (key for key in _keys_heard(MQTT, world) if key.startswith(RENDERED))
        data.update({key: _rendered(key.removeprefix(RENDERED), data["payload"], fields, frame) for key in templates})
        if isinstance(topic, str):
            fitting = [topic] if topic in heard else [each for each in heard if fits_topic(topic, each)]
        else:
            pattern = topic.pattern if isinstance(topic, Opaque) else ".*"
            fitting = [each for each in heard if _may_fit(pattern, each)]
        test = TRUE if isinstance(topic, str) else Unknown(f"the topic of {name}")
        sent = (raised(MQTT, {"topic": each} | data, name, world, is_whole=is_constant(payload)) for each in fitting)
        return [piece for each in sent for piece in branch(test, each)]

    return Later(make)


def _rendered(template: str, payload: Symbol, fields: Symbol, frame: Frame) -> Symbol:
    """The text that a trigger's `value_template` makes of a payload."""
    own = dataclasses.replace(frame, variables={}, sources=[], start=None, is_open=True)
    own.bind("value", payload, own.point())
    own.bind("value_json", OPAQUE if fields is None else fields, own.point())
    value = own.render(template, parse=False).value
    return str(value) if is_constant(value) else OPAQUE


def _may_fit(pattern: str, subscription: str) -> bool:
    """Whether a topic that matches the pattern can be one that the subscription asks for."""
    fixed = re.split(r"/?[+#]", subscription)[0]
    if fixed == subscription:
        return bool(re.fullmatch(pattern, subscription))
    start = re.sub(r"\\(.)", r"\1", pattern.partition(".*")[0])
    is_too_deep = "#" not in subscription and pattern.count("/") > subscription.count("/")
    return not is_too_deep and (start.startswith(fixed) or fixed.startswith(start))


def _keys_heard(event: str, world: World) -> list[str]:
    return [key for each in world.links.heard.get(event, ()) for key, _ in each.data]
