"""One call of an action: which action it is, which entities it reaches, and what it does to each."""

import dataclasses
import json
import re
from collections.abc import Iterable
from typing import Any

from workbench.ir.lower.home import actions
from workbench.ir.lower.home.actions import SWITCHABLE, TOGGLES, Command, expression_of
from workbench.ir.lower.home.commands import perform, steps_of
from workbench.ir.lower.home.comparisons import contains
from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.entities import MOMENTARY
from workbench.ir.lower.home.event_triggers import MQTT, fits_topic
from workbench.ir.lower.home.frames import EVERYTHING, RAISED_BY, Frame, World
from workbench.ir.lower.home.inertness import is_acting
from workbench.ir.lower.home.literals import (
    ENTITY_ID,
    PLACES,
    STATE,
    WHOLE,
    as_json,
    domain_of,
    entity_ids,
    flat_entries,
    is_false,
    is_literal,
    json_object,
    state_of,
)
from workbench.ir.lower.home.pieces import If, Later, Piece, branch, by_cases
from workbench.ir.lower.home.readings import is_running
from workbench.ir.lower.home.scenes import action_for, reproduction
from workbench.ir.lower.home.scripts import ANY_ARGUMENTS, call_script, cancelling, stopping
from workbench.ir.lower.home.symbols import OPAQUE, Cases, Opaque, Reading, Symbol, boolean, is_constant, named, truth
from workbench.ir.lower.home.targets import Unnamed, targets_in
from workbench.model.events import event_data
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Value, Var, constant
from workbench.model.rules import Gap, Rule
from workbench.model.steps import ActionCall, Atomic, Branch, Invoke, Raise, Step, Write, blocks_of, with_blocks

_TARGET_KEYS = ("entity_id", "exclude", *PLACES)
_GENERIC = (*SWITCHABLE, "climate", "water_heater", "script", "scene")  # `homeassistant.turn_on` reaches these.
_IN_SCENES = ("light", "switch", "fan", "cover")  # What a scene that is kept in a hub can hold.
_MAX_GUESSES = 12
_MAX_SPLITS = 32


def call(step: ActionCall, frame: Frame) -> list[Piece]:
    action, failure, _ = frame.render(step.action)
    pieces = [*frame.unless_failed(failure), *by_cases(action, lambda each: _Call(step, frame).of(each))]
    frame.forget([step.response] if step.response else [])
    return pieces


def reproduce(entity: str, wanted: Symbol, frame: Frame) -> list[Piece]:
    """Puts the entity into a state, as a scene does."""
    return _Call(ActionCall("scene.apply"), frame).reproduced(entity, wanted)


def raised(event: str, data: dict[str, Symbol], name: str, world: World, *, is_whole: bool = True) -> list[Piece]:
    """An entry that a trigger asks for is unknown if the data that is given is not the whole."""
    for key, value in data.items():
        if isinstance(value, Cases) and len(data) < 4:
            return by_cases(value, lambda each: raised(event, data | {key: each}, name, world, is_whole=is_whole))  # noqa: B023
    given = {key: expression_of(value, event_data(""), name) for key, value in data.items()}

    def make() -> list[Piece]:
        asked = (key for each in world.links.heard.get(event, ()) for key, _ in each.data)
        return [Raise(event, tuple((dict.fromkeys(() if is_whole else asked, Unknown(name)) | given).items()))]

    return [Later(make, [Raise(event, tuple(given.items()))])]


class _Call:
    def __init__(self, step: ActionCall, frame: Frame) -> None:
        self._step, self._frame, self._world = step, frame, frame.world
        target = json_object(step.target)
        if step.entities:
            target["entity_id"] = list(step.entities)
        self._written: dict[str, Any] = json_object(step.data) | {
            "entity_id" if key == WHOLE else key: value for key, value in target.items()
        }
        self._is_templated_target = WHOLE in target
        self._data: dict[str, Symbol] = {}
        self._splits = 1
        self._point = frame.point()  # Its templates are all read before it acts on the first entity.

    def of(self, action: Symbol) -> list[Piece]:
        frame = self._frame
        frame.unit.spend()
        if not isinstance(action, str):
            return self._guessed(action)
        if not ENTITY_ID.fullmatch(action := action.lower()):
            return frame.level.leave(frame.bottom)
        domain, _, service = action.partition(".")
        told = self._telling(domain, service)
        if not is_acting(action):
            fails = frame.render(self._written).failure if frame.entities.follows_failures else FALSE
            return [*frame.unless_failed(fails), told, *self._invoked(action)]
        self._data, failure, _ = frame.render(self._written)
        if isinstance(whole := self._data.get(WHOLE), dict):
            self._data = whole | {key: each for key, each in self._data.items() if key != WHOLE}
        if self._is_templated_target and isinstance(self._data["entity_id"], dict):
            self._data |= self._data.pop("entity_id")
        return [*frame.unless_failed(failure), told, *self._acting(action)]

    def _guessed(self, action: Symbol) -> list[Piece]:
        """It is any action that fits what is known of its name and its target."""
        text, world = self._step.action.strip(), self._world
        fits = re.compile(action.pattern if isinstance(action, Opaque) else ".*", re.DOTALL).fullmatch
        names = [
            each
            for each in (
                *actions.known_actions(),
                *world.scripts,
                "scene.turn_on",
                "homeassistant.turn_on",
                "homeassistant.turn_off",
            )
            if fits(each)
        ]
        if (entities := self._step.entities) and all(map(ENTITY_ID.fullmatch, entities)):
            names = [each for each in names if domain_of(each) in map(domain_of, entities)]
        command = Invoke(text, "call")
        if not names or self._frame.is_explained(gap := Gap(f"the action {text[:120]} is not known", text, "call")):
            return [command]
        if len(names) > _MAX_GUESSES:
            self._frame.unit.gaps.append(gap)
            return [command]
        guesses = Cases((*((Unknown(f"whether {text} is {each}"), each) for each in names), (TRUE, None)))
        return by_cases(guesses, lambda each: _Call(self._step, self._frame).of(each) if each else [command])

    def _telling(self, domain: str, service: str) -> Piece:
        world, unit = self._world, self._frame.unit
        data = {"domain": domain, "service": service, RAISED_BY: unit.author.id}

        def make() -> list[Piece]:
            if not world.links.hears("call_service", domain=constant(domain), service=constant(service)):
                return []
            # An entity may be given as text or as a list, so a trigger that asks for one may or may not match.
            given = {
                key: each if is_literal(each) and not key.endswith("entity_id") else OPAQUE
                for key, each in flat_entries({"service_data": self._written})
                if any(key in dict(trigger.data) for trigger in world.links.heard["call_service"])
            }
            name, is_whole = f"the data of {domain}.{service}", WHOLE not in self._written
            (event,) = raised("call_service", data | given, name, world, is_whole=is_whole)
            return unit.telling(event, world)

        return Later(make)

    def _invoked(self, action: str) -> list[Piece]:
        """It changes nothing, unless an effect is declared for it."""
        (domain, _, service), step = action.partition("."), self._step
        if step.entities and not step.target and all(map(ENTITY_ID.fullmatch, step.entities)):
            return [Invoke(each, service if domain_of(each) == domain else action, step.data) for each in step.entities]
        return [Invoke(domain, service, as_json(self._written) if self._written else "")]

    def _acting(self, action: str) -> list[Piece]:
        data, (domain, _, service) = self._data, action.partition(".")
        if domain == "script" and service not in ("turn_on", "turn_off", "toggle"):
            return self._script(action, data, "run")
        if action == "mqtt.publish":
            return by_cases(
                data.get("topic"),
                lambda topic: by_cases(data.get("payload"), lambda each: self._published(topic, each)),
            )
        if action in ("scene.create", "scene.apply"):
            made = self._created() if service == "create" else self._applied(data.get("entities"), "scene", service)
            return [self._point.piece, *made]
        if action == "hue.activate_scene":
            return self._any_scene(" ".join(self._step.entities) or "hue", service, ("light",))
        if action == "lifx.set_state":
            power = data.get("power")
            if power not in (True, False, "on", "off"):
                return self._invoked(action)
            action, domain = "light.turn_on" if power in (True, "on") else "light.turn_off", "light"
        names = data.get("entity_id") if any(key in data for key in _TARGET_KEYS) else data.get(WHOLE)
        names = names[0] if isinstance(names, list) and len(names) == 1 else names
        return [self._point.piece, *by_cases(names, lambda each: self._on_targets(action, data | {"entity_id": each}))]

    def _on_targets(self, action: str, settings: dict[str, Symbol]) -> list[Piece]:
        frame, domain = self._frame, domain_of(action)
        text = ", ".join(self._step.entities) or self._step.target or str(self._written.get(WHOLE))
        pieces: list[Piece] = []
        for what, test in targets_in(
            settings, frame.entities, text, _GENERIC if domain == "homeassistant" else [domain]
        ):
            test = truth(frame.recalled(boolean(named(test, text)), self._point))
            pieces += branch(
                test,
                self._on_group(action, what, self._data) if isinstance(what, str) else self._on_unnamed(action, what),
            )
        return pieces

    def _on_group(self, action: str, name: str, data: dict[str, Symbol]) -> list[Piece]:
        frame, (domain, _, service) = self._frame, action.partition(".")
        if domain == "homeassistant" and domain_of(name) != "group":
            is_offered = domain_of(name) in _GENERIC or (service == "toggle" and domain_of(name) in ("cover", "valve"))
            return self._on_group(f"{domain_of(name)}.{service}", name, data) if is_offered else []
        known = frame.entities[name]
        if domain_of(name) not in (domain, "group"):
            return []
        if action in TOGGLES and domain_of(name) == domain and (known.members or known.is_template):
            # It has a state of its own, which decides for all that it stands for.
            key, values, *services = TOGGLES[action]
            test = named(contains(values, frame.reading(state_of(name, key))), f"the state of {name}")
            return branch(test, *(self._on_group(f"{domain}.{each}", name, data) for each in services))
        pieces: list[Piece] = []
        if frame.entities.has_unknown_members(name):
            pieces += self._on_unnamed(action, Unnamed(name, f"the group {name}"))
        if known.members and name not in frame.stack:
            frame.stack += (name,)
            pieces += [piece for member in known.members for piece in self._on_group(action, member, data)]
            frame.stack = frame.stack[:-1]
        elif domain_of(name) != "group" and not known.members:
            pieces += self._on_entity(action, name, data)
        return pieces

    def _on_entity(self, action: str, entity: str, data: dict[str, Symbol]) -> list[Piece]:
        frame, (domain, _, service) = self._frame, action.partition(".")
        frame.unit.spend()
        pieces: list[Piece] = []
        if domain == "script":
            return self._on_script(service, entity, data)
        if action == "automation.trigger":
            return self._triggered(entity, data)
        if action == "scene.turn_on":
            pieces += self._scene(entity)
        if domain in MOMENTARY:
            pieces.append(Raise(entity))
        elif actions.is_known(action):
            keys = actions.keys_read(action)
            given = frame.recalled({key: data[key] for key in keys if key in data}, self._point)
            unseen = dict.fromkeys(keys[:1], OPAQUE) if WHOLE in data else {}
            pieces += self._commanded(
                Command(action, entity, unseen | given, self._written, frame.entities.settings(entity))
            )
        if (own := frame.entities[entity].actions) and (
            steps := own.get(_TEMPLATE_ACTIONS.get(service, service), own.get(service))
        ):
            arguments = {key: each for key, each in data.items() if key not in _TARGET_KEYS}
            pieces += call_script(frame, Rule(f"{entity} {service}", then=steps), arguments, blocking=True)
        return pieces

    def _commanded(self, command: Command) -> list[Piece]:
        frame, entity = self._frame, command.entity
        for key, value in command.arguments.items():
            if isinstance(value, Cases):
                outer, self._splits = self._splits, self._splits * len(value.arms)
                pieces = by_cases(
                    value if self._splits <= _MAX_SPLITS else OPAQUE,
                    lambda each: self._commanded(command._replace(arguments=command.arguments | {key: each})),  # noqa: B023
                )
                self._splits = outer
                return pieces
        if not frame.entities.states(entity):
            command = command._replace(
                settings={key: each for key, each in command.settings.items() if key != "options"}
            )
        frame.unit.changed.append(entity)
        done = self._switching(command) if entity in self._world.automations else perform(command, self._world)
        is_refused = actions.refusal(command)
        return branch(
            is_refused, [] if self._step.tolerant or is_refused == FALSE else frame.level.leave(frame.bottom), done
        )

    def _switching(self, command: Command) -> list[Piece]:
        """An automation that is switched off stops its runs."""
        frame, world, entity = self._frame, self._world, command.entity
        done = perform(command, world)
        if is_false(self._data.get("stop_actions")):
            world.spared.add(entity)
            return done
        if command.service == "turn_on":
            return done
        rule = world.automations[entity]
        is_own = rule is frame.unit.rule and not frame.detached and frame.stack[:1] == (entity,)
        ending = [
            cancelling(rule, world),
            stopping(entity, world),
            *(frame.level.leave(frame.bottom) if is_own else ()),
        ]
        return [
            *done,
            *branch(Compare("==", state_of(entity), constant("off")) if command.service == "toggle" else TRUE, ending),
        ]

    def _on_unnamed(self, action: str, what: Unnamed) -> list[Piece]:
        """It may reach any fitting entity that a rule names, and others."""
        frame, world, (domain, _, service) = self._frame, self._world, action.partition(".")
        pieces: list[Piece] = [Invoke(what.thing, action)]
        gap = Gap(f"the files do not say which entities {action} reaches in {what.description}", what.thing, action)
        if frame.is_explained(gap):
            return pieces
        test = TRUE if what.thing == "all" else Unknown(f"which entities {action} reaches in {what.description}")
        if domain in ("script", "scene") or action == "automation.trigger":
            known = (*world.scripts, *world.automations, *frame.entities.home.entities)
            names = [each for each in known if re.fullmatch(what.pattern_in(domain), each)]
            if len(names) > _MAX_GUESSES or (domain == "scene" and not names):
                frame.unit.gaps += [] if domain == "scene" else [gap]
                return pieces + (self._any_scene(what.thing, action, _IN_SCENES) if domain == "scene" else [])
            return pieces + [
                piece for each in names for piece in branch(test, self._on_entity(action, each, self._data))
            ]
        frame.unit.changed.append(EVERYTHING)
        for each in [each for each in SWITCHABLE if each != "automation"] if domain == "homeassistant" else [domain]:
            own = f"{each}.{service}"
            if each in MOMENTARY:
                pieces.append(self._any_press(what.pattern_in(each), test))
            elif actions.is_known(own) and re.match(what.pattern.partition(".*")[0][: len(each)] or "", each):
                given = {key: self._data[key] for key in actions.keys_read(own) if key in self._data}
                plain = {key: OPAQUE if isinstance(value, Cases) else value for key, value in given.items()}
                command = Command(own, what.stand_in(each), plain, self._written, {})
                is_sure = what.is_fixed and domain != "homeassistant"
                pieces += branch(TRUE if is_sure else test, perform(command, world))
                pieces.append(_on_fitting(command, what.pattern_in(each), test, world))
        return pieces

    def _any_press(self, pattern: str, test: Expr) -> Piece:
        heard = self._world.links.heard
        return Later(lambda: [If(test, [Raise(each)]) for each in heard if re.fullmatch(pattern, each)])

    def _on_script(self, service: str, entity: str, data: dict[str, Symbol]) -> list[Piece]:
        if service == "turn_on":
            given = data.get("variables", {})
            return self._script(
                entity, given if isinstance(given, dict) and WHOLE not in data else ANY_ARGUMENTS, service
            )
        self._world.commanded[entity]["turn_off"] = None
        self._frame.unit.changed.append(entity)
        stop = stopping(entity, self._world)
        return (
            [stop] if service == "turn_off" else [If(is_running(entity), [stop], self._script(entity, {}, "turn_on"))]
        )

    def _script(self, entity: str, arguments: dict[str, Symbol], service: str) -> list[Piece]:
        script = self._world.scripts.get(entity)
        if script is None or script.gaps:
            return self._missing(
                entity, service, script.gaps[0].reason if script else "it is not in the imported files"
            )
        return call_script(self._frame, script, arguments, blocking=service == "run")

    def _missing(self, entity: str, service: str, cause: str) -> list[Piece]:
        if not self._frame.is_explained(gap := Gap(f"it calls {entity}, which is not known: {cause}", entity, service)):
            self._frame.unit.gaps.append(gap)
        return [Invoke(entity, service)]

    def _triggered(self, entity: str, data: dict[str, Symbol]) -> list[Piece]:
        frame, rule = self._frame, self._world.automations.get(entity)
        if rule is None or (rule.gaps and not rule.on):
            return self._missing(entity, "trigger", "it is not in the imported files, or cannot be read")
        test: Expr = TRUE
        if is_false(data.get("skip_condition")):
            test = evaluate(
                rule.when, dataclasses.replace(frame, variables={}, sources=[], start=None, is_open=True)
            ).holds
        if entity in frame.stack and rule.mode == "single":
            return []
        given = data.get("variables", {})
        earlier = [cancelling(rule, self._world)] if rule.mode == "restart" and entity not in frame.stack else []
        blocking = entity not in frame.stack
        return branch(
            test,
            [
                *earlier,
                *call_script(frame, rule, given if isinstance(given, dict) else ANY_ARGUMENTS, blocking=blocking),
            ],
        )

    def _published(self, topic: Symbol, payload: Symbol) -> list[Piece]:
        world, name = self._world, f"the message to {self._written.get('topic')}"
        data: dict[str, Symbol] = {"payload": str(payload) if is_constant(payload) and payload is not None else payload}
        try:
            fields = payload if isinstance(payload, dict) else json.loads(payload) if isinstance(payload, str) else None
        except (ValueError, RecursionError):
            fields = None
        data |= dict(flat_entries({"payload_json": fields})) if isinstance(fields, dict) else {}

        def make() -> list[Piece]:
            heard = (dict(each.data).get("topic") for each in world.links.heard.get(MQTT, ()))
            topics = [str(each.data) for each in dict.fromkeys(heard) if isinstance(each, Value)]
            if isinstance(topic, str):
                fitting = [topic] if topic in topics else [each for each in topics if fits_topic(topic, each)]
            else:
                pattern = topic.pattern if isinstance(topic, Opaque) else ".*"
                fitting = [each for each in topics if "+" in each or "#" in each or re.fullmatch(pattern, each)]
            test = TRUE if isinstance(topic, str) else Unknown(f"the topic of {name}")
            sent = (
                raised(MQTT, {"topic": each} | data, name, world, is_whole=is_constant(payload)) for each in fitting
            )
            return [Invoke(MQTT, "publish", self._step.data), *(piece for each in sent for piece in branch(test, each))]

        return [Later(make)]

    def _scene(self, scene: str) -> list[Piece]:
        frame = self._frame
        if "entities" in frame.entities.settings(scene):
            return self._applied(frame.render(frame.entities.settings(scene)["entities"]).value, scene, "turn_on")
        creations = self._world.snapshots.get(scene)
        if not creations or not all(is_constant(each.get("snapshot_entities")) for each in creations):
            return self._any_scene(scene, "turn_on", _IN_SCENES)
        saved = dict.fromkeys(name for each in creations for name in self._snapshotted(each))
        pieces = [piece for entity in saved for piece in self._restored(_saved_in(scene, entity), entity)]
        fixed = [each["entities"] for each in creations if each.get("entities")]
        test = TRUE if all(each == creations[0] for each in creations) else Unknown(f"which call has created {scene}")
        return pieces + [piece for each in fixed for piece in branch(test, self._applied(each, scene, "turn_on"))]

    def _snapshotted(self, data: dict[str, Symbol]) -> list[str]:
        names = entity_ids(given) if is_constant(given := data.get("snapshot_entities")) else []
        return [member for name in names for member in self._frame.entities.members(name)]

    def _created(self) -> list[Piece]:
        scene = f"scene.{self._data.get('scene_id')}"
        self._world.snapshots[scene].append(self._data)
        saving = [Write(_saved_in(scene, each), state_of(each)) for each in self._snapshotted(self._data)]
        return [Invoke("scene", "create", self._step.data), *saving]

    def _restored(self, saved: Var, entity: str) -> list[Piece]:
        states = [each for each in ("on", "off", "open", "closed", "locked", "unlocked") if action_for(entity, each)]
        if len(states) < 2:
            return self.reproduced(entity, {STATE: Reading(saved, state_of(entity), is_text=True)})
        return [If(Compare("==", saved, constant(each)), self.reproduced(entity, each)) for each in states]

    def _applied(self, entities: Symbol, thing: str, command: str) -> list[Piece]:
        if not isinstance(entities, dict):
            return self._any_scene(thing, command, _IN_SCENES)
        return [piece for name, wanted in entities.items() for piece in self.reproduced(str(name).lower(), wanted)]

    def reproduced(self, entity: str, wanted: Symbol) -> list[Piece]:
        entities = self._frame.entities
        members = entities.members(entity) if domain_of(entity) == "group" else [entity]
        state = wanted.get(STATE) if isinstance(wanted, dict) else wanted
        if isinstance(state, Cases):
            return by_cases(
                state,
                lambda each: self.reproduced(entity, (wanted if isinstance(wanted, dict) else {}) | {STATE: each}),
            )
        if isinstance(state, Opaque) and domain_of(entity) in SWITCHABLE:
            return self.reproduced(
                entity, Cases(((Unknown(f"the state that a scene gives {entity}"), "on"), (TRUE, "off")))
            )
        return [
            piece
            for each in members
            for action, data in reproduction(each, wanted)
            for piece in self._on_group(action, each, data)
        ]

    def _any_scene(self, thing: str, command: str, domains: Iterable[str]) -> list[Piece]:
        pieces: list[Piece] = [Invoke(thing, command)]
        if self._frame.is_explained(Gap(f"the files do not say what is in {thing}", thing, command)):
            return pieces
        self._frame.unit.changed.append(EVERYTHING)
        for domain in domains:
            toggle = Command(f"{domain}.toggle", "", {}, {}, {})
            pieces.append(_in_any_state(toggle, Unknown(f"what is in {thing}"), self._world))
        return pieces


# The key under which a template entity has the steps for a service.
_TEMPLATE_ACTIONS = {
    "alarm_disarm": "disarm",
    "alarm_trigger": "trigger",
    **{f"alarm_arm_{mode}": f"arm_{mode}" for mode in ("away", "home", "night", "vacation", "custom_bypass")},
    "set_cover_tilt_position": "set_cover_tilt_position",
    "oscillate": "set_oscillating",
}


def _saved_in(scene: str, entity: str) -> Var:
    return Var("state", scene, entity)


def _on_fitting(command: Command, pattern: str, test: Expr, world: World) -> Piece:
    def make() -> list[Piece]:
        entities = (each for each in world.links.fitting(pattern) if world.readings.is_stored(state_of(each)))
        commands = (command._replace(entity=each, settings=world.entities.settings(each)) for each in entities)
        fitting = (each for each in commands if actions.refusal(each) != TRUE)
        return [piece for each in fitting for piece in branch(test, _noticed(steps_of(each, world), world))]

    return Later(make)


def _noticed(steps: Iterable[Step], world: World) -> list[Step]:
    """Without the writes of properties that no rule names. Those of the stand-in are enough to show a clash."""
    links = world.links
    kept = (
        each
        for each in steps
        if not isinstance(each, Write) or each.target in links.read or each.target in links.written
    )
    pruned = (with_blocks(each, lambda block: _noticed(block, world)) for each in kept)
    return [each for each in pruned if not isinstance(each, Branch | Atomic) or any(blocks_of(each))]


def _in_any_state(toggle: Command, test: Expr, world: World) -> Piece:
    domain = domain_of(toggle.action)
    first, second = (toggle._replace(action=f"{domain}.{each}") for each in TOGGLES[toggle.action][2:])

    def make() -> list[Piece]:
        entities = (each for each in world.links.fitting(rf"{domain}\..*") if world.readings.is_stored(state_of(each)))
        ways = ([steps_of(command._replace(entity=each), world) for command in (first, second)] for each in entities)
        return [If(test, [If(test, one, other)]) for one, other in ways]

    return Later(make)
