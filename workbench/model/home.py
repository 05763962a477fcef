"""What a Home Assistant configuration holds beside its automations."""

from msgspec import Struct

from workbench.model.rules import Rule
from workbench.model.steps import Step


class Entity(Struct, frozen=True):
    """What the files say of one entity."""

    name: str = ""  # Its friendly name.
    area: str = ""
    device: str = ""
    device_class: str = ""
    members: tuple[str, ...] | None = None  # Of a group. Empty if the files do not list them.
    settings: str = ""  # Of a helper, group, scene or template entity, as a JSON object.
    is_template: bool = False
    actions: dict[str, tuple[Step, ...]] = {}  # What a template entity does on `turn_on` and the like.


class Home(Struct, frozen=True):
    scripts: tuple[Rule, ...] = ()  # Each has its entity id as its id, and no triggers.
    updates: tuple[Rule, ...] = ()  # They set the template entities that have triggers of their own.
    entities: dict[str, Entity] = {}
    automations: dict[str, str] = {}  # The entity id of each automation that the registry has renamed, by its id.
    registered: dict[str, str] = {}  # Entity ids by their 32-digit id in the registry.
    located: dict[str, tuple[str, ...]] = {}  # Entity ids by "area_id hall", "label_id night" and the like.
    blueprints: dict[str, str] = {}  # The text of each that is in use, by its path.
    macros: dict[str, str] = {}  # The text of each file in `custom_templates` that is in use, by its name there.
    is_expanded: bool = False  # Its calls and templates have been given their meaning, and its scripts are gone.
    assumptions: tuple[str, ...] = ()  # What its expansion takes for granted, each as a sentence.


def is_reach(unknown: str) -> bool:
    """Whether the unknown is which entities or listeners a call reaches."""
    return unknown.startswith(("which entities ", "what is in ", "the topic of ", "who hears "))


def is_of_a_call(unknown: str) -> bool:
    """Whether the unknown is what one call reaches, or what it does there."""
    return is_reach(unknown) or is_guess(unknown) or (unknown.startswith("what ") and " does to " in unknown)


def is_guess(unknown: str) -> bool:
    """Whether the unknown is which entities a target or a scene holds. A warning that rests on one is noise."""
    return unknown.startswith(("which entit", "what is in "))
