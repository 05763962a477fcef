"""Rules for the commands that a person gives to a template entity, a script or a scene, which run its own actions."""

from collections.abc import Iterator

from workbench.ir.lower.home.automations import AutomationExpansion
from workbench.ir.lower.home.entities import MOMENTARY
from workbench.ir.lower.home.frames import EVERYTHING, World
from workbench.ir.lower.home.links import Links
from workbench.ir.lower.home.literals import WHOLE, as_json, domain_of, state_of
from workbench.ir.lower.home.template_actions import TEMPLATE_ACTIONS
from workbench.model.events import Change
from workbench.model.expressions import FALSE, TRUE
from workbench.model.rules import Rule
from workbench.model.steps import ActionCall, Step, Write

_ANY_DATA = as_json({WHOLE: "{{ chosen_by_hand() }}"})
_SERVICES = {key: service for service, key in TEMPLATE_ACTIONS.items()}


def manual_commands(world: World) -> Iterator[Rule]:
    """A rule for each action of a template entity. Findings name it by the entity's id."""
    for entity, known in world.entities.home.entities.items():
        for key, steps in known.actions.items():
            if not _is_plain_change(entity, steps, world):
                action = f"{domain_of(entity)}.{_SERVICES.get(key, key)}"
                data = _ANY_DATA if key.startswith(("set_", "select_")) else ""
                call = ActionCall(action, (entity,), data=data)
                yield _by_hand(entity, key, call)


def manual_starts(world: World, trial: World) -> Iterator[Rule]:
    """A rule for each script or scene that nothing in the files calls, if it can set off an automation.

    Each is first expanded in `trial`. One that waits or has an unknown call is left out, and the verdict says so.
    """
    called = {name for each in world.entities.calls for name in (each.action, *each.entities)}
    scenes = (name for name in world.entities.home.entities if domain_of(name) == "scene")
    watched = {var.owner for var in world.links.watched}
    watched.update(*map(world.readings.sources_of, list(watched)))
    for name in (each for each in (*world.scripts, *scenes) if each not in called and not world.callers.get(each)):
        call = ActionCall(name, data=_ANY_DATA) if name in world.scripts else ActionCall("scene.turn_on", (name,))
        rule = _by_hand(name, "start", call)
        links = trial.links = Links()
        unit = AutomationExpansion(rule, trial).unit
        wakes = links.raised.intersection(world.links.heard) or any(var.owner in watched for var in links.written)
        if wakes and not (unit.gaps or unit.unknowns or EVERYTHING in unit.changed):
            yield rule


def _by_hand(entity: str, key: str, call: ActionCall) -> Rule:
    """The rule for one command. A property of its own gives it, so that it counts as a change by hand."""
    given = state_of(f"{key} of {entity}", "by_hand")
    on = (Change(given, target=(TRUE,)),)
    return Rule(f"{given.owner} by hand", then=(Write(given, FALSE), call), on=on, origin=entity)


def _is_plain_change(entity: str, steps: tuple[Step, ...], world: World) -> bool:
    """Whether it only switches the one entity that its state follows, which a person can switch directly."""
    match steps:
        case (ActionCall(entities=(target,), target="", data=""),) if domain_of(entity) not in MOMENTARY:
            is_followed = target in str(world.entities.settings(entity).get("state"))
            return is_followed and domain_of(target) in ("switch", "light", "input_boolean")
    return False
