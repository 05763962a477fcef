"""The entities that a configuration defines, as the model's Home."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from workbench.formats.home_assistant.actions import read_steps
from workbench.formats.home_assistant.automations import automation_rule
from workbench.formats.home_assistant.configuration import HomeConfiguration
from workbench.formats.home_assistant.documents import Unreadable, listed
from workbench.formats.home_assistant.scalars import json_or_nothing
from workbench.formats.home_assistant.zones import disjoint_zones
from workbench.ir.lower.home.entities import OF_THE_DATE
from workbench.ir.lower.home.literals import REGISTRY_ID, state_of
from workbench.model.expressions import Template
from workbench.model.home import Entity, Home
from workbench.model.rules import Gap, Rule
from workbench.model.steps import Write

# The settings that bear on what an entity does.
_OF_HELPERS = ("options", "min", "max", "minimum", "maximum", "step", "initial", "duration", "restore", "has_time")
_OF_TEMPLATES = ("state", "availability", "variables", "delay_on", "delay_off", "attributes", "edges")
_ACTION = re.compile(
    r"(turn|set|open|close|stop|arm|select)_\w+|press|lock|unlock|open|disarm|trigger|start|pause|stop"
    r"|return_to_base|clean_\w+|locate|install|(volume|media)_\w+|play_media"
)


def entities_of(configuration: HomeConfiguration) -> dict[str, Entity]:
    """The entities that the configuration defines.

    Actions that cannot be read are added to the configuration's automations as errors.
    """
    entities = {name: Entity(**facts) for name, facts in configuration.descriptions.items()}  # type: ignore[arg-type]

    def add(name: str, settings: dict[Any, Any], **facts: Any) -> None:
        entities[name] = replace(entities.get(name, Entity()), settings=json_or_nothing(settings), **facts)

    for name, settings in configuration.helpers.items():
        add(name, _only(settings, _OF_HELPERS))
    for name in configuration.dated:
        add(name, {OF_THE_DATE: True})
    for name in configuration.started_anew:
        add(name, {"restore": False})
    for name, members in (dict.fromkeys(configuration.registered_groups, ()) | configuration.groups).items():
        add(name, {"all": True} if name in configuration.all_groups else {}, members=tuple(members))
    for name, others in disjoint_zones({"zone.home": configuration.home_zone} | configuration.zones).items():
        if others:
            add(name, {"apart_from": others})
    for name, states in configuration.scenes.items():
        add(name, {"entities": states})
    for name, entry in configuration.templates.items():
        add(name, _only(entry, _OF_TEMPLATES), is_template=True, actions=_actions_of(name, entry, configuration))
    for _, updated in configuration.template_blocks:
        for name, entry in updated.items():
            add(name, {}, actions=_actions_of(name, entry, configuration))
    return entities


def home_of(configuration: HomeConfiguration, texts: Iterable[str]) -> Home:
    """A Home with the registries and blueprints.

    Of the ids in the registry, only those that the texts name are kept.
    """
    named = {each for text in texts for each in REGISTRY_ID.findall(text)}
    registered = configuration.registered.items()
    return Home(
        automations={key.partition(" ")[2]: entity for key, entity in registered if key.startswith("automation ")},
        registered={key: entity for key, entity in registered if key in named},
        located={key: tuple(names) for key, names in configuration.located.items()},
        blueprints=dict(configuration.blueprints),
    )


def joined(known: Home, read: Home) -> Home:
    """Merges two homes. What is read takes the place of what was known of the same things."""
    tables = ("entities", "automations", "registered", "located", "blueprints", "macros")
    scripts, updates = (
        tuple({rule.id: rule for rule in (*getattr(known, name), *getattr(read, name))}.values())
        for name in ("scripts", "updates")
    )
    return Home(scripts, updates, **{name: getattr(known, name) | getattr(read, name) for name in tables})


def template_rule(section: dict[Any, Any], entities: dict[str, dict[Any, Any]]) -> Rule:
    """A template section with triggers as a rule, which runs its actions and then sets its entities."""
    name = next(iter(entities), "template")
    try:
        rule = automation_rule(name, section)
    except Unreadable as error:
        return Rule(name, gaps=(Gap(f"{error.place}: {error.message}"),))
    writes = [
        Write(state_of(entity, name), Template(str(template).strip()))
        for entity, entry in entities.items()
        for name, template in _templates_of(entry).items()
    ]
    return replace(rule, then=(*rule.then, *writes), description="", mode="parallel" if not rule.then else "single")


def _templates_of(entry: dict[Any, Any]) -> dict[Any, Any]:
    attributes = entry.get("attributes")
    return _only(entry, ("state",)) | (attributes if isinstance(attributes, dict) else {})


def _only(settings: dict[Any, Any], keys: tuple[str, ...]) -> dict[Any, Any]:
    return {key: settings[key] for key in keys if key in settings}


def _actions_of(entity: str, entry: dict[Any, Any], configuration: HomeConfiguration) -> dict[str, Any]:
    actions = {}
    for key, steps in entry.items():
        if _ACTION.fullmatch(str(key)) and all(isinstance(each, dict) for each in listed(steps)):
            try:
                actions[key] = read_steps(steps)
            except Unreadable as error:
                configuration.automations.append(Unreadable(f"{entity}: {error.message}", error.place))
    return {key: steps for key, steps in actions.items() if steps}
