"""One call of an action: which action it is, which entities it reaches, and what it does to each."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from workbench.ir.lower.home import actions
from workbench.ir.lower.home.actions import SWITCHABLE, TOGGLES, EntityCommand
from workbench.ir.lower.home.aftermaths import after_call, aftermath
from workbench.ir.lower.home.commands import perform
from workbench.ir.lower.home.comparisons import contains
from workbench.ir.lower.home.entities import MOMENTARY
from workbench.ir.lower.home.frames import Frame
from workbench.ir.lower.home.inertness import is_acting
from workbench.ir.lower.home.intermediate_steps import Piece, branch, by_cases, is_set
from workbench.ir.lower.home.levels import after_further_command
from workbench.ir.lower.home.literals import (
    ENTITY_ID,
    PADDED_NUMBER,
    PLACES,
    TEXT_DOMAINS,
    WHOLE,
    as_json,
    domain_of,
    is_false,
    json_object,
    state_of,
)
from workbench.ir.lower.home.messages import call_event, is_own_conversation, published, side_events
from workbench.ir.lower.home.scene_actions import refused_state
from workbench.ir.lower.home.scenes import Scenes
from workbench.ir.lower.home.script_actions import missing, on_script, run_script, switch_automation, trigger_automation
from workbench.ir.lower.home.scripts import ANY_ARGUMENTS, call_script
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    Cases,
    LinearSum,
    Opaque,
    Reading,
    Symbol,
    arms_of,
    boolean,
    by_spelling,
    is_constant,
    mapped,
    named,
    truth,
)
from workbench.ir.lower.home.targets import Unnamed, targets_in
from workbench.ir.lower.home.template_actions import actions_run
from workbench.ir.lower.home.unknown_targets import any_scene, on_any_device
from workbench.model.expressions import FALSE, TRUE, Expr, Unknown, all_of, any_of, variables_in
from workbench.model.rules import Gap, Rule
from workbench.model.steps import ActionCall, Invoke, Raise, Write

_TARGET_KEYS = ("entity_id", "exclude", *PLACES)
_GENERIC = (*SWITCHABLE, "climate", "water_heater", "script", "scene")  # `homeassistant.turn_on` reaches these.
_FURTHER_GUESSES = ("scene.turn_on", "homeassistant.turn_on", "homeassistant.turn_off")
_MAX_GUESSES = 12
_MAX_TEMPLATE_ENTITIES = 30  # Whose actions are written out for one unknown target.
_MAX_SPLITS = 32  # Of one command, by the cases of its arguments.


def call(step: ActionCall, frame: Frame) -> list[Piece]:
    action, failure, _ = frame.render(step.action)
    action = frame.world.readings.spelt_out(action)
    frame.is_tolerant = step.tolerant
    pieces = [*frame.unless_failed(failure), *by_cases(action, lambda each: _Call(step, frame).of(each))]
    frame.forget([step.response] if step.response else [])
    return pieces


def reproduce(entity: str, state: str, frame: Frame) -> list[Piece]:
    """Puts the entity into a state, as a scene does."""
    return Scenes(frame, _Call(ActionCall("scene.apply"), frame).on_group).reproduced(entity, state)


def _is_offered(domain: str, service: str) -> bool:
    """Whether the domain has the action that `homeassistant.turn_on`, `turn_off` or `toggle` would call."""
    return domain in _GENERIC or (service == "toggle" and domain in ("cover", "valve"))


def _as_reported(action: str, data: dict[str, Symbol]) -> str:
    """The action's key in the table of aftermaths."""
    is_announced = action == "media_player.play_media" and not is_false(data.get("announce", False))
    return actions.ANNOUNCEMENT if is_announced else action


def _unless_guessed(value: Symbol) -> Symbol:
    """The value, or an opaque one if its cases tell nothing: one is opaque, and no test can be evaluated."""
    *earlier, last = arms_of(value)
    is_vague = earlier and not any(any(variables_in(test)) for test, _ in earlier)
    return OPAQUE if is_vague and any(each == OPAQUE for _, each in (*earlier, last)) else value


class _Call:
    def __init__(self, step: ActionCall, frame: Frame) -> None:
        self._step, self._frame, self._world = step, frame, frame.world
        target = json_object(step.target) | ({"entity_id": list(step.entities)} if step.entities else {})
        self._is_templated_target = WHOLE in target
        self._written: dict[str, Any] = json_object(step.data)
        self._written |= {"entity_id" if key == WHOLE else key: value for key, value in target.items()}
        self._point = frame.point()  # Its templates are all read before it acts on the first entity.
        self._scenes = Scenes(frame, self._for_scene)

    def of(self, action: Symbol) -> list[Piece]:
        frame = self._frame
        frame.unit.spend()
        if not is_constant(action):
            return self._guessed(action)
        if not ENTITY_ID.fullmatch(action := str(action).lower()):
            return frame.level.leave(frame.bottom)
        told = call_event(action, self._written, frame)
        is_own = any(action.partition(".")[2] in frame.entities[each].actions for each in self._step.entities)
        if not (is_own or is_acting(action)):
            fails = frame.render(self._written).failure if frame.entities.may_fail(self._step.data) else FALSE
            return [
                *frame.unless_failed(fails),
                told,
                *self._invoked(action),
                *after_call(action, self._written, frame),
                *side_events(action, self._written, self._world),
                *self._intents(action),
            ]
        data, failure, _ = frame.render(self._written)
        if isinstance(data.get(WHOLE), dict):
            data = data.pop(WHOLE) | data
        if self._is_templated_target and isinstance(data["entity_id"], dict):
            data |= data.pop("entity_id")
        return [*frame.unless_failed(failure), told, self._point.piece, *self._acting(action, data)]

    def _intents(self, action: str) -> list[Piece]:
        """The intent scripts, any of which may answer a sentence that the action hands to Home Assistant."""
        names = self._frame.entities.intents if is_own_conversation(action, self._written) else ()
        arms = [(Unknown(f"which intent {action} finds in its text"), each) for each in names]
        return by_cases(
            Cases((*arms, (TRUE, None))) if arms else None,
            lambda name: self._own_actions(name, "start", ANY_ARGUMENTS) if name else [],
        )

    def _guessed(self, action: Symbol) -> list[Piece]:
        """Expands a templated action as any that fits what is known of its name and its target."""
        frame, text, entities = self._frame, self._step.action.strip(), self._step.entities
        fits = re.compile(action.pattern if isinstance(action, Opaque) else ".*", re.DOTALL).fullmatch
        names = list(filter(fits, (*actions.known_actions(), *self._world.scripts, *_FURTHER_GUESSES)))
        if entities and all(map(ENTITY_ID.fullmatch, entities)):
            members = (member for each in entities for member in frame.entities.members(each))
            names = [
                each for domain in dict.fromkeys(map(domain_of, members)) for each in names if domain_of(each) == domain
            ]
        command, gap = (
            Invoke(text, "call"),
            Gap(f"the action {' '.join(text.split())[:120]} is not known", text, "call"),
        )
        if not names or frame.is_explained(gap):
            return [command]
        if len(names) > _MAX_GUESSES:
            frame.unit.gaps.append(gap)
            return [command]
        guesses = Cases((*((Unknown(f"whether {text} is {each}"), each) for each in names), (TRUE, None)))
        return by_cases(guesses, lambda each: _Call(self._step, frame).of(each) if each else [command])

    def _invoked(self, action: str) -> list[Piece]:
        """Expands an action of another integration. It changes nothing, unless an effect is declared for it."""
        (domain, _, service), step = action.partition("."), self._step
        if step.entities and not step.target and all(map(ENTITY_ID.fullmatch, step.entities)):
            return [Invoke(each, service if domain_of(each) == domain else action, step.data) for each in step.entities]
        return [Invoke(domain, service, as_json(self._written) if self._written else "")]

    def _acting(self, action: str, data: dict[str, Symbol]) -> list[Piece]:
        frame, (domain, _, service) = self._frame, action.partition(".")
        if domain == "script" and service not in ("turn_on", "turn_off", "toggle"):
            return run_script(action, data, "run", frame)
        if domain in ("python_script", "pyscript"):
            return missing(action, "run", "it is written in Python", frame)
        if domain == "retry":
            return self._retried()
        if action == "mqtt.publish":
            return [
                *self._invoked(action),
                *published(data, f"the message to {self._written.get('topic')}", frame),
            ]
        if action in ("scene.create", "scene.apply") and refused_state(data.get("entities")):
            return frame.level.leave(frame.bottom)
        if action == "scene.create":
            return [*self._invoked(action), *self._scenes.created(data)]
        if action == "device_tracker.see":
            return self._seen(data)
        if action == "scene.apply":
            return self._scenes.applied(data.get("entities"), "scene", service)
        if action == "hue.activate_scene":
            return any_scene(" ".join(self._step.entities) or "hue", service, frame, ("light",))
        if action == "lifx.set_state":
            if data.get("power") not in (True, False, "on", "off"):
                return self._invoked(action)
            action = "light.turn_on" if data["power"] in (True, "on") else "light.turn_off"
        names = data.get("entity_id") if any(key in data for key in _TARGET_KEYS) else data.get(WHOLE)
        names = frame.world.readings.spelt_out(names[0] if isinstance(names, list) and len(names) == 1 else names)
        data = {key: _unless_guessed(each) for key, each in data.items()}
        is_single = isinstance(names, str) and ENTITY_ID.fullmatch(names) and not frame.entities[names].members
        decision = [] if is_single or not isinstance(names, str | list | Cases) else self._decide_zero(data)
        return decision + by_cases(names, lambda each: self._on_targets(action, data | {"entity_id": each}))

    def _decide_zero(self, data: dict[str, Symbol]) -> list[Piece]:
        """An unknown level is zero for all entities of the call or for none. Puts those two cases into the data."""
        key = next((key for key in actions.ZERO_IS_OFF if isinstance(data.get(key), Opaque)), None)
        if key is None or actions.is_above_zero(data[key]):
            return []
        flag = self._frame.local("zero")
        data[key] = Cases(((is_set(flag), 0), (TRUE, actions.ABOVE_ZERO)))
        test = Unknown(f"whether {actions.argument_name(key, self._written)} is zero")
        return branch(test, [Write(flag, TRUE)], [Write(flag, FALSE)])

    def _seen(self, data: dict[str, Symbol]) -> list[Piece]:
        """Expands `device_tracker.see`, which names its entity by the part after the dot."""
        name = data.get("dev_id")
        entity = f"device_tracker.{name}" if isinstance(name, str) else Opaque(r"device_tracker\..*")
        return self._on_targets("device_tracker.see", {"location_name": OPAQUE} | data | {"entity_id": entity})

    def _retried(self) -> list[Piece]:
        """Expands a call of the integration `retry`, which calls the action that it is given, or runs a sequence."""
        inner = self._written.get("action", self._written.get("service"))
        if not isinstance(inner, str):
            return missing(self._step.action, "run", "its sequence is not followed", self._frame)
        rest = {key: each for key, each in json_object(self._step.data).items() if key not in ("action", "service")}
        return call(replace(self._step, action=inner, data=as_json(rest)), self._frame)

    def _on_targets(self, action: str, data: dict[str, Symbol]) -> list[Piece]:
        frame, domains = self._frame, _GENERIC if domain_of(action) == "homeassistant" else [domain_of(action)]
        text = ", ".join(self._step.entities) or self._step.target or self._target_in_data()
        pieces: list[Piece] = []
        by_domain: dict[str, list[Expr]] = defaultdict(list)
        for what, test in targets_in(data, frame.entities, text, domains):
            test = truth(frame.recalled(boolean(named(test, text)), self._point))
            for domain, is_reached in self._domains_in(what) if domain_of(action) == "homeassistant" else ():
                by_domain[domain].append(all_of((test, is_reached)))
            reached = (
                self.on_group(action, what, data) if isinstance(what, str) else self._on_unnamed(action, what, data)
            )
            pieces += branch(test, reached)
        service = action.partition(".")[2]
        passed_on = (
            branch(any_of(tests), self._told(f"{domain}.{service}", self._written))
            for domain, tests in by_domain.items()
            if _is_offered(domain, service)
        )
        return [*(piece for each in passed_on for piece in each), *pieces]

    def _domains_in(self, what: str | Unnamed) -> Iterator[tuple[str, Expr]]:
        """The domains to which `homeassistant.turn_on` and its like pass a call on, each with its test."""
        entities = self._frame.entities
        for each in entities.members(what) if isinstance(what, str) else [what]:
            if isinstance(each, str) and domain_of(each) != "group":
                yield domain_of(each), TRUE
            else:
                name = each if isinstance(each, str) else each.description
                yield from ((domain, Unknown(f"which entities are in {name}")) for domain in _GENERIC)

    def _told(self, action: str, data: dict[str, Any]) -> list[Piece]:
        """The event of a call that Home Assistant makes on behalf of this one."""
        return [call_event(action, data, self._frame)] if self._frame.entities.are_calls_heard else []

    def _for_scene(self, action: str, entity: str, data: dict[str, Symbol]) -> list[Piece]:
        """A scene's action. It is called only if the entity is not as the scene wants it, which triggers can tell."""
        told = self._told(
            action, {"entity_id": entity} | {key: each for key, each in data.items() if is_constant(each)}
        )
        return [*branch(Unknown(f"whether a scene has to change {entity}"), told), *self.on_group(action, entity, data)]

    def _target_in_data(self) -> str:
        target = {key: self._written[key] for key in _TARGET_KEYS if key in self._written}
        return str(self._written.get(WHOLE) or as_json(target))

    def on_group(self, action: str, name: str, data: dict[str, Symbol], inside: tuple[str, ...] = ()) -> list[Piece]:
        """Applies an action to a group's members, or else to the entity itself.

        `inside` are the groups that it was reached through.
        """
        frame, (domain, _, service), known = self._frame, action.partition("."), self._frame.entities[name]
        if domain == "homeassistant" and domain_of(name) != "group":
            is_offered = _is_offered(domain_of(name), service)
            return self.on_group(f"{domain_of(name)}.{service}", name, data, inside) if is_offered else []
        if domain_of(name) not in (domain, "group") or name in inside:
            return []
        if action in TOGGLES and domain_of(name) == domain and (known.members or known.is_template):
            # It has a state of its own, which decides for all that it stands for.
            key, values, *services = TOGGLES[action]
            test = named(contains(values, frame.reading(state_of(name, key))), f"the state of {name}")
            return branch(test, *(self.on_group(f"{domain}.{each}", name, data, inside) for each in services))
        if known.members:
            told = [] if domain_of(name) == "group" else self._told(action, self._written)
            return told + [
                piece for each in known.members for piece in self.on_group(action, each, data, (*inside, name))
            ]
        has_members = frame.entities.has_unknown_members(name)
        members = self._on_unnamed(action, Unnamed(name, f"the group {name}"), data) if has_members else []
        return members if domain_of(name) == "group" else [*members, *self._on_entity(action, name, data)]

    def _on_entity(self, action: str, entity: str, data: dict[str, Symbol]) -> list[Piece]:
        frame, (domain, _, service) = self._frame, action.partition(".")
        frame.unit.spend()
        if domain == "script":
            return on_script(service, entity, data, frame)
        if action == "automation.trigger":
            return trigger_automation(entity, data, frame)
        pieces = self._scenes.activated(entity) if action == "scene.turn_on" else []
        if domain in MOMENTARY:
            pieces.append(Raise(entity))
        elif actions.is_known(action):
            command = self._command(action, entity, data)
            is_automation = entity in self._world.automations
            pieces += switch_automation(command, data, frame) if is_automation else self._performed(command)
            pieces += aftermath(_as_reported(action, data), entity, self._world)
        if frame.entities.is_undisclosed(entity):
            return pieces + missing(entity, service, "Home Assistant does not tell what its actions are", frame)
        return pieces + self._own_actions(entity, service, data)

    def _own_actions(self, entity: str, service: str, data: dict[str, Symbol]) -> list[Piece]:
        """The steps that a template entity has for the service."""
        frame, own = self._frame, self._frame.entities[entity].actions
        arguments = {key: each for key, each in data.items() if key not in _TARGET_KEYS}
        pieces: list[Piece] = []
        for key, given in actions_run(domain_of(entity), service, arguments, own) if own else ():
            script = Rule(f"{entity} {service}", then=own[key])
            pieces += call_script(frame, script, ANY_ARGUMENTS if given is None else given, blocking=True)
        return pieces

    def _any_own_actions(self, entities: list[str], service: str, data: dict[str, Symbol], test: Expr) -> list[Piece]:
        """The steps of any of these template entities.

        Those steps may have unknown targets too. What an enclosing call may run with the same data, and with no wait
        between the two, is not run again.
        """
        unit, outer = self._frame.unit, self._frame.unit.offered
        how = repr((service, unit.waits, {key: each for key, each in data.items() if key not in _TARGET_KEYS}))
        fresh = [each for each in entities if (each, how) not in outer]
        unit.offered = outer | {(each, how) for each in fresh}
        pieces = [piece for each in fresh for piece in branch(test, self._own_actions(each, service, data))]
        unit.offered = outer
        return pieces

    def _command(self, action: str, entity: str, data: dict[str, Symbol]) -> EntityCommand:
        frame, keys = self._frame, actions.keys_read(action)
        unseen = dict.fromkeys(keys[:1], OPAQUE) if WHOLE in data else {}
        given = frame.recalled({key: data[key] for key in keys if key in data}, self._point)
        given = {key: mapped(value, lambda each: self._spelt_for(entity, each)) for key, value in given.items()}
        return EntityCommand(action, entity, unseen | given, self._written, frame.entities.limits(entity))

    def _spelt_for(self, entity: str, value: Symbol) -> Symbol:
        """The value as an entity stores it.

        A text entity keeps the spelling of a number, which is not known of one that is computed or measured.
        """
        if domain_of(entity) not in TEXT_DOMAINS:
            return by_spelling(value)
        padded = self._frame.entities.padded_numbers(entity)
        if isinstance(value, Reading | LinearSum):
            is_exact = isinstance(value, Reading) and (value.padded or value.options)
            return OPAQUE if padded and not is_exact else value
        return OPAQUE if PADDED_NUMBER.fullmatch(str(value)) and str(value) not in padded else value

    def _performed(self, command: EntityCommand, splits: int = 1) -> list[Piece]:
        frame, given = self._frame, command.arguments
        if key := next((key for key, value in given.items() if isinstance(value, Cases)), None):
            splits *= len(given[key].arms)
            return by_cases(
                given[key] if splits <= _MAX_SPLITS else OPAQUE,
                lambda each: self._performed(command._replace(arguments=given | {key: each}), splits),
            )
        is_repeated = command.entity in frame.unit.changed[frame.unit.settled :]
        skipped = [after_further_command(command.entity, self._world)] if is_repeated else []
        frame.unit.changed.append(command.entity)
        is_refused = actions.refusal(command)
        error: list[Piece] = []
        if is_refused != FALSE:
            is_counter = domain_of(command.entity) == "counter"  # Its error is not one of Home Assistant's own.
            ended = frame.refused.without_blocks() if frame.refused and is_counter else frame.refused
            passed = [] if self._step.tolerant else frame.level.leave(ended or frame.bottom)
            is_passed_over = actions.is_passed_over(command)
            error = branch(is_passed_over, passed, [] if is_passed_over == TRUE else frame.level.leave(frame.bottom))
        return branch(is_refused, error, [*perform(command, self._world), *skipped])

    def _on_unnamed(self, action: str, what: Unnamed, data: dict[str, Symbol]) -> list[Piece]:
        frame, world, (domain, _, service) = self._frame, self._world, action.partition(".")
        pieces: list[Piece] = [Invoke(what.thing, action)]
        gap = Gap(f"the files do not say which entities {action} reaches in {what.description}", what.thing, action)
        if frame.is_explained(gap):
            return pieces
        test = TRUE if what.thing == "all" else Unknown(f"which entities {action} reaches in {what.description}")
        if domain not in ("script", "scene") and action != "automation.trigger":
            domains = [each for each in SWITCHABLE if each != "automation"] if domain == "homeassistant" else [domain]
            commands = [self._command(f"{each}.{service}", what.stand_in(each), data) for each in domains]
            pieces += on_any_device(commands, what, test, frame) + aftermath(_as_reported(action, data), what, world)
            acting = (name for name, entity in frame.entities.home.entities.items() if entity.actions)
            names = [each for each in acting if domain_of(each) in domains and what.may_be(each)]
            if len(names) > _MAX_TEMPLATE_ENTITIES:
                frame.unit.gaps.append(gap)
                return pieces
            return pieces + self._any_own_actions(names, service, data, test)
        known = (*world.scripts, *world.automations, *frame.entities.home.entities)
        names = [each for each in dict.fromkeys(known) if re.fullmatch(what.pattern_in(domain), each)]
        if domain == "scene" and not 0 < len(names) <= _MAX_GUESSES:
            return any_scene(what.thing, action, frame)
        if len(names) > _MAX_GUESSES:
            frame.unit.gaps.append(gap)
            return pieces
        return pieces + [piece for each in names for piece in branch(test, self._on_entity(action, each, data))]
