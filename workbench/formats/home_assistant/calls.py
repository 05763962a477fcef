"""One call of an action to steps: its targets, and what it does to each."""

import contextlib
import json
import re
from collections.abc import Callable
from typing import Any

from workbench.formats.home_assistant import services
from workbench.formats.home_assistant.commands import on_device, on_timer
from workbench.formats.home_assistant.conditions import in_our_terms
from workbench.formats.home_assistant.documents import Rejected, Unreadable, listed, place_of
from workbench.formats.home_assistant.meanings import Cases, NotUnderstood, Numeric
from workbench.formats.home_assistant.scalars import (
    ENTITY_ID,
    OFF,
    ON,
    REGISTRY_ID,
    as_json,
    domain_of,
    flat_entries,
    is_opaque,
    state_of,
    value_of,
)
from workbench.formats.home_assistant.scenes import Scenes
from workbench.formats.home_assistant.scope import Scope, plain
from workbench.formats.home_assistant.side_effects import side_effects
from workbench.formats.home_assistant.triggers import MOMENTARY
from workbench.model.events import CALENDAR, is_itself
from workbench.model.expressions import Compare, Expr, Unknown, Value, Var, constant
from workbench.model.rules import Gap
from workbench.model.steps import Branch, Invoke, Raise, Step, Stop, Write

ACTION_KEYS = ("action", "service", "service_template")

_PLACES = ("device_id", "area_id", "floor_id", "label_id")
_SWITCHING = re.compile(r"([a-z_]+)\.turn_(\{[{%].*[%}]\})", re.DOTALL)
_RUNNERS = ("script", "automation")
_DEVICE_SERVICES = {
    "cover.open": "cover.open_cover",
    "cover.close": "cover.close_cover",
    "cover.set_position": "cover.set_cover_position",
}

# Starts, stops or runs a script or automation: action, entity, data. None if the action is none of those.
Run = Callable[[str, str, dict[Any, Any]], list[Step] | None]


class Calls:
    def __init__(self, scope: Scope, run: Run) -> None:
        self._scope = scope
        self._configuration = scope.configuration
        self._links = scope.configuration.links
        self._run = run
        self._place = ""
        self._scenes = Scenes(scope)

    def call(self, item: dict[Any, Any], place: str = "") -> list[Step]:
        data: dict[Any, Any] = {key: item[key] for key in ("entity_id",) if key in item}
        for key in ("data", "data_template", "target"):
            try:
                part = item.get(key) or {}
                data |= part if isinstance(part, dict) else dict(self._scope.literal(part))
            except (NotUnderstood, TypeError, ValueError):
                data["entity_id" if key == "target" else key] = item[key]
        self._place = place or place_of(item)
        name = next(item[key] for key in ACTION_KEYS if key in item)
        steps = self._by_cases(name, lambda action: self._action(str(action).lower(), data))
        if steps is None and (match := _SWITCHING.fullmatch(str(name).strip())):
            steps = self._on_or_off(match[1], self._value(match[2]), data)
        return (
            self._unknown("unknown action", "call", "the action that it calls is a template")
            if steps is None
            else steps
        )

    def device_action(self, item: dict[Any, Any]) -> list[Step]:
        action = f"{item.get('domain')}.{item.get('type')}"
        action = _DEVICE_SERVICES.get(action, action.replace("alarm_control_panel.", "alarm_control_panel.alarm_"))
        data = {key: value for key, value in item.items() if key not in ("domain", "type", "alias", "metadata")}
        if "entity_id" in data:
            del data["device_id"]
        self._place = place_of(item)
        return self._action(action, data)

    def raised(self, event: str, data: Any) -> Raise:
        if is_itself(event):
            raise Unreadable(f"the event name {event!r} is kept for what that entity reports")
        return Raise(event, tuple((key, self._value(value)) for key, value in flat_entries(data)))

    def _on_or_off(self, domain: str, state: Expr, data: dict[Any, Any]) -> list[Step]:
        """With any other state the action does not exist, and the run ends with an error."""
        on, off = (tuple(self._action(f"{domain}.turn_{each}", data)) for each in ("on", "off"))
        if not isinstance(state, Var):
            return [Branch(state, on, off)]
        is_on, is_off = (in_our_terms(Compare("==", state, each), self._configuration) for each in (ON, OFF))
        return [Branch(is_on, on, (Branch(is_off, off, (Stop(),)),))]

    def _by_cases(self, data: Any, steps_for: Callable[[Any], list[Step]]) -> list[Step] | None:
        """The steps for each constant that a template may give; None if it may give others."""
        try:
            meaning = self._scope.literal(data) if isinstance(data, list) else self._scope.templates.meaning(data)
            cases = meaning.cases if isinstance(meaning, Cases) else ((constant(True), meaning),)
            arms = [(test, plain(each)) for test, each in cases]
        except NotUnderstood:
            return None
        steps = steps_for(arms[-1][1])
        for test, value in reversed(arms[:-1]):
            steps = [Branch(in_our_terms(test, self._configuration), tuple(steps_for(value)), tuple(steps))]
        return steps

    def _action(self, action: str, data: dict[Any, Any]) -> list[Step]:
        if not action:
            return []
        if not ENTITY_ID.fullmatch(action):
            raise Rejected(f"{action[:40]!r} is not an action such as light.turn_on", self._place)
        domain, _, service = action.partition(".")
        self._configuration.called.add(action)
        if domain == "script" and service not in ("turn_on", "turn_off", "toggle", "reload"):
            return self._on_entity("script.run", action, data)
        if action == "mqtt.publish":
            return [self._published(data)]
        if action in ("scene.create", "scene.apply"):
            return self._new_scene(service, data)
        arguments = {key: value for key, value in data.items() if key not in ("entity_id", *_PLACES)}
        if action == "lifx.set_state" and arguments.get("power") in (True, False, "on", "off"):
            action = "light.turn_on" if arguments["power"] in (True, "on") else "light.turn_off"
        if action not in services.STATES and (whole := data.get("data", data.get("data_template"))):
            arguments = dict.fromkeys(list(services.ARGUMENTS.get(action, ()))[:1], whole) | arguments
        if not services.needs_targets(action):
            return self._commands(action, data, arguments)
        if not any(data.get(key) is not None for key in ("entity_id", *_PLACES)):
            return self._unknown("unknown target", action, f"{action} names no target")

        def on_entities(names: Any) -> list[Step]:
            return [step for name in self._scope.entities(names) for step in self._on_group(action, name, arguments)]

        steps = self._by_cases(data.get("entity_id") or "", on_entities)
        if steps is None:
            steps = self._unknown("unknown target", action, f"the target of {action} is a template or a secret")
        for key in _PLACES:
            for name in map(str, listed(data.get(key))):
                kind = key.removesuffix("_id")
                self._configuration.used.add(f"{key} {name}")
                if found := self._configuration.located.get(f"{key} {name}"):
                    steps += on_entities([each for each in found if domain in (domain_of(each), "homeassistant")])
                else:
                    thing = "unknown target" if is_opaque(name) else f"{kind} {name}"
                    steps += self._unknown(
                        thing,
                        action,
                        f"the files do not say which entities {action} reaches in the {kind} {name[:60].strip()}",
                    )
        return steps

    def _on_group(self, action: str, name: str, data: dict[Any, Any]) -> list[Step]:
        if name == "none":
            return []
        if REGISTRY_ID.fullmatch(name):
            self._gap(name, action, f"the files do not say which entity has the id {name}")
            return [Invoke(name, action), *(self._on_entity(action, name, data) if services.is_write(action) else ())]
        members = self._configuration.members(name)
        if (
            name == "all"
            or not all(map(ENTITY_ID.fullmatch, members))
            or any(domain_of(each) == "group" for each in members)
        ):
            return self._unknown(name, action, f"the files do not say which entities {action} reaches in {name}")
        self._scope.spend(len(members))
        if action == f"{domain_of(name)}.toggle" and members != [name] and domain_of(name) in services.SWITCHABLE:
            # Unlike an old-style group, it has a state of its own, which decides for all the members.
            off, on = (tuple(self._on_group(f"{domain_of(name)}.turn_{each}", name, {})) for each in ("off", "on"))
            return [Branch(in_our_terms(Compare("==", state_of(name), ON), self._configuration), off, on)]
        actions = [(services.for_entity(action, member), member) for member in members]
        return [
            step
            for each, member in actions
            if domain_of(each) == domain_of(member)
            for step in self._on_entity(each, member, data)
        ]

    def _on_entity(self, action: str, entity: str, data: dict[Any, Any]) -> list[Step]:
        domain, _, service = action.partition(".")
        steps = self._run(action, entity, data) if domain in _RUNNERS else []
        if steps is None:
            return self._unknown(entity, service, f"{entity} is not in the imported files, or cannot be read")
        if action == "scene.turn_on":
            steps = self._scenes.activation(entity)
            return self._unknown(entity, service, f"{entity} is not in the imported files") if steps is None else steps
        if domain in MOMENTARY:
            return [Raise(entity)]
        if not services.is_write(action):
            return steps if domain in _RUNNERS else [Invoke(entity, service, as_json(data) if data else "")]
        if service in services.SELECTING and (options := self._configuration.options.get(entity)):
            return services.selection(service, entity, options, data.get("cycle", True) is not False)
        counter = self._configuration.counters.get(entity, {})
        for key in services.ARGUMENTS.get(action, ()):
            if is_opaque(data.get(key)):
                by_cases = self._by_cases(data[key], lambda value: self._on_entity(action, entity, data | {key: value}))  # noqa: B023
                if by_cases is not None:
                    return by_cases
        steps = services.writes(action, entity, data, self._value, counter) + steps
        if domain == "timer":
            return on_timer(service, entity, steps, self._links)
        if action == "lock.open" and self._links.exist(("watchers", f"{entity} open")):
            steps.append(Write(state_of(entity), constant("open")))
        if self._configuration.template(entity):
            return self._by_template(service, entity, data, steps)
        return on_device(steps, self._links)

    def _by_template(self, service: str, entity: str, data: dict[Any, Any], writes: list[Step]) -> list[Step]:
        """A template entity has actions of its own."""
        match writes:
            case [Branch(test, then, otherwise)] if service == "toggle" and domain_of(entity) in services.SWITCHABLE:
                off = self._by_template("turn_off", entity, {}, list(then))
                return [Branch(test, tuple(off), tuple(self._by_template("turn_on", entity, {}, list(otherwise))))]
        return writes + (self._run(f"template.{service}", entity, data) or [])

    def _commands(self, action: str, data: dict[Any, Any], arguments: dict[Any, Any]) -> list[Step]:
        domain, _, service = action.partition(".")
        with contextlib.suppress(NotUnderstood):
            entities = self._scope.entities(data.get("entity_id"))
            if entities and all(map(ENTITY_ID.fullmatch, entities)) and not any(key in data for key in _PLACES):
                details = as_json(arguments) if arguments else ""
                steps: list[Step] = []
                for each in entities:
                    members = self._configuration.members(each)
                    writes = [step for member in members for step in side_effects(service, member, arguments)]
                    if not writes and domain_of(each) != domain:
                        self._configuration.inert.add(action)
                    command = Invoke(each, service if domain_of(each) == domain else action, details)
                    steps += [command, *on_device(writes, self._links)]
                return steps
        return [Invoke(domain, service, as_json(data) if data else "")]

    def _published(self, data: dict[Any, Any]) -> Step:
        if not isinstance(self._value(data.get("topic")), Value):
            return Invoke("mqtt", "publish", as_json(data))
        message = {key: data[key] for key in ("topic", "payload") if key in data}
        with contextlib.suppress(ValueError, TypeError, RecursionError):
            if isinstance(fields := json.loads(message.get("payload", "")), dict):
                message["payload_json"] = fields
        return self.raised("mqtt", message)

    def _new_scene(self, service: str, data: dict[Any, Any]) -> list[Step]:
        try:
            if service == "apply":
                return self._scenes.writes(self._scope.literal(data.get("entities")))
            self._scenes.create(data)
        except NotUnderstood:
            if service == "apply":
                return self._unknown("scene", service, "the entities of a scene are a template")
        return [Invoke("scene", service, as_json(data))]

    def _value(self, data: Any) -> Expr:
        with contextlib.suppress(NotUnderstood):
            if isinstance(data, dict | list):
                return value_of(self._scope.literal(data))
            meaning = self._scope.templates.meaning(data)
            if isinstance(meaning, Numeric) and meaning.var not in CALENDAR:
                return meaning.var  # A number that is passed on counts as a copy, whatever filter it goes through.
            if isinstance(meaning, Value | Var):
                return meaning
        return Unknown(str(data).strip())

    def _unknown(self, thing: str, command: str, reason: str) -> list[Step]:
        self._gap(thing, command, reason)
        return [Invoke(thing, command)]

    def _gap(self, thing: str, command: str, reason: str) -> None:
        self._scope.gaps.append(Gap(f"{self._place}: {reason}" if self._place else reason, thing, command))
