"""Rules for the commands that a person gives to a template entity, each of which runs the entity's own actions."""

from collections.abc import Iterator

from workbench.ir.lower.home.entities import MOMENTARY
from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.literals import WHOLE, as_json, domain_of
from workbench.ir.lower.home.template_actions import TEMPLATE_ACTIONS
from workbench.model.events import Event
from workbench.model.rules import Rule
from workbench.model.steps import ActionCall, Step

_ANY_DATA = as_json({WHOLE: "{{ chosen_by_hand() }}"})
_SERVICES = {key: service for service, key in TEMPLATE_ACTIONS.items()}


def manual_commands(world: World) -> Iterator[Rule]:
    """A rule for each action of a template entity. Findings name it by the entity's id."""
    for entity, known in world.entities.home.entities.items():
        for key, steps in known.actions.items():
            if not _is_plain_change(entity, steps, world):
                action, name = f"{domain_of(entity)}.{_SERVICES.get(key, key)}", f"{key} of {entity} by hand"
                data = _ANY_DATA if key.startswith(("set_", "select_")) else ""
                call = ActionCall(action, (entity,), data=data)
                yield Rule(name, then=(call,), on=(Event(name),), origin=entity)


def _is_plain_change(entity: str, steps: tuple[Step, ...], world: World) -> bool:
    """Whether it only switches the one entity that its state follows, which a person can switch directly."""
    match steps:
        case (ActionCall(entities=(target,), target="", data=""),) if domain_of(entity) not in MOMENTARY:
            is_followed = target in str(world.entities.settings(entity).get("state"))
            return is_followed and domain_of(target) in ("switch", "light", "input_boolean")
    return False
