"""Tells the actions and scripts that change something from those that only send messages."""

import re
from collections.abc import Collection, Mapping

from workbench.ir.lower.home import actions
from workbench.ir.lower.home.entities import Entities
from workbench.ir.lower.home.literals import ENTITY_ID, Malformed, domain_of, entity_ids, is_template, json_object
from workbench.model.events import START
from workbench.model.rules import Rule
from workbench.model.steps import ActionCall, Block, Branch, Choose, Let, Parallel, Repeat, Require, Step, Stop, flatten

_OTHERS = (
    *("automation.trigger", "button.press", "input_button.press", "mqtt.publish"),
    *("scene.turn_on", "scene.create", "scene.apply", "hue.activate_scene", "lifx.set_state"),
    *("homeassistant.turn_on", "homeassistant.turn_off", "homeassistant.toggle"),
)
NOTIFICATION = "persistent notification"
_SHUTDOWN = "homeassistant.shutdown"
_SHOPPING = {
    **{f"{each}_item": each for each in ("add", "remove", "complete")},
    **dict.fromkeys(("complete_all", "incomplete_all"), "update_list"),
    "incomplete_item": "update",
    "clear_completed_items": "clear",
    "sort": "sorted",
}
CONVERSE = "conversation.process"
# The actions that change no entity but raise events, each with what is known of its data.
SIDE_EVENTS: dict[str, dict[str, dict[str, str]]] = {
    "homeassistant.restart": {_SHUTDOWN: {}, START: {}},
    "homeassistant.stop": {_SHUTDOWN: {}},
    "homeassistant.reload_all": {"automation_reloaded": {}, "scene_reloaded": {}},
    "automation.reload": {"automation_reloaded": {}},
    "scene.reload": {"scene_reloaded": {}},
    "logbook.log": {"logbook_entry": {}},
    "system_log.write": {"system_log_event": {}},
    **{f"shopping_list.{each}": {"shopping_list_updated": {"action": told}} for each, told in _SHOPPING.items()},
    CONVERSE: {"conversation trigger": {}},
    "persistent_notification.create": {NOTIFICATION: {"update_type": "added"}},
    "notify.persistent_notification": {NOTIFICATION: {"update_type": "added"}},
    "persistent_notification.dismiss": {NOTIFICATION: {"update_type": "removed"}},
    "persistent_notification.dismiss_all": {NOTIFICATION: {"update_type": "removed"}},
}
_MESSAGE = re.compile(r"\s*notify\.")


def is_acting(action: str) -> bool:
    """Whether the action changes or starts something that the model follows."""
    is_program = domain_of(action) in ("script", "python_script", "pyscript", "retry") and not action.endswith(
        ".reload"
    )
    return actions.is_known(action) or action in _OTHERS or is_program


def _left_to_report(call: ActionCall, entities: Entities) -> list[str]:
    """The entities that may report a new state after the call. For those that it does not name, their domain."""
    try:
        written = json_object(call.data) | json_object(call.target)
    except Malformed:
        return [""]
    kind, target = actions.aftermath_targets(
        call.action, written | ({"entity_id": call.entities} if call.entities else {})
    )
    names = entity_ids(target.get("entity_id"))
    is_named = target.keys() <= {"entity_id"} and all(map(ENTITY_ID.fullmatch, names))
    return [each for name in names for each in (name, *entities.members(name))] if is_named else [f"{domain_of(kind)}."]


class Inertness:
    """Finds the inert scripts, which need not be written out. `causes` are the commands that have a declared effect."""

    def __init__(
        self, scripts: Mapping[str, Rule], causes: Collection[tuple[str, str]], triggers: str, entities: Entities
    ) -> None:
        """Indexes the scripts.

        `triggers` is the text of the home's triggers, which tells whether an action's event may be heard.
        """
        services = {command.rpartition(".")[2] for _, command in causes}
        heard = {
            action for action, events in SIDE_EVENTS.items() if any(each.split()[0] in triggers for each in events)
        }
        heard.update([CONVERSE] if entities.intents else [])
        definitions = (each for each in entities.home.entities.values() if each.members or each.is_template)
        watched = triggers + repr([(each.members, each.settings) for each in definitions])
        self._inert = {name for name, script in scripts.items() if not script.gaps}

        def is_inert(step: Step) -> bool:
            if not isinstance(step, ActionCall):
                is_bounded = isinstance(step, Repeat) and step.until is None
                return is_bounded or isinstance(step, Branch | Choose | Block | Parallel | Require | Let | Stop)
            if is_template(step.action):
                return bool(_MESSAGE.match(step.action))
            started = step.entities if step.action == "script.turn_on" and not step.target else (step.action,)
            is_quiet = not is_acting(step.action) and step.action.partition(".")[2] not in services
            is_watched = is_quiet and any(each in watched for each in _left_to_report(step, entities))
            return (is_quiet and step.action not in heard and not is_watched) or self._inert.issuperset(started)

        steps = {name: list(flatten(scripts[name].then)) for name in self._inert}
        while acting := {name for name in self._inert if not all(map(is_inert, steps[name]))}:
            self._inert -= acting

    def __contains__(self, script: str) -> bool:
        return script in self._inert
