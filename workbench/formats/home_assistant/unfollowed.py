"""Triggers on the runs and calls of other automations, which the model does not follow."""

import fnmatch
from collections.abc import Collection, Iterable, Mapping, Sequence

from workbench.formats.home_assistant.links import triggers_of
from workbench.formats.home_assistant.scalars import domain_of
from workbench.model.events import Change, Event, Trigger
from workbench.model.expressions import Unknown, Var, walk
from workbench.model.rules import Rule
from workbench.model.steps import Invoke, Raise, Stop, Write, flatten

_INNER_EVENTS = ("state_changed", "automation_triggered", "script_started")


def unfollowed(rules: Sequence[Rule], entities: Mapping[str, str], called: Collection[str]) -> dict[str, str]:
    """By rule, such a trigger from which it can go on. `entities` has the entity of each rule."""
    ways = {
        rule.id: (rule, names[0])
        for rule in rules
        if (names := [name for trigger in triggers_of(rule) if (name := _way(trigger, called))])
    }
    listeners = [rule for rule, _ in ways.values() if not _picks_its_events(rule)]

    def echoes(rule: Rule) -> bool:
        """In the mode `single` it is still running when it hears of itself."""
        heard = (each for each in listeners if _hears(rule, each, entities) and _hears(each, rule, entities))
        return rule in listeners and any(each is not rule or rule.mode != "single" for each in heard)

    return {
        rule.id: name
        for rule, name in ways.values()
        if any(isinstance(step, Write | Raise | Stop) for step in flatten(rule.then)) or echoes(rule)
    }


def _way(trigger: Trigger, called: Collection[str]) -> str:
    if isinstance(trigger, Change) and domain_of(owner := trigger.variable.owner) in ("automation", "script"):
        is_run = trigger.variable.name in ("last_triggered", "current") or (
            trigger.whole and domain_of(owner) != "script"
        )
        return f"the runs of {owner}" if is_run else ""
    is_inner = isinstance(trigger, Event) and (trigger.name in _INNER_EVENTS or _hears_calls(trigger, called))
    return f"the event {trigger.name}" if isinstance(trigger, Event) and is_inner else ""


def _hears_calls(trigger: Event, actions: Iterable[str]) -> bool:
    wanted = {key: str(value.data) for key, value in trigger.data}
    pattern = f"{wanted.get('domain', '*')}.{wanted.get('service', '*')}"
    return trigger.name == "call_service" and bool(fnmatch.filter(actions, pattern))


def _picks_its_events(rule: Rule) -> bool:
    """A condition on the event is how a logger leaves itself out."""
    return any(
        (isinstance(node, Var) and node.owner == "event") or (isinstance(node, Unknown) and "trigger." in node.text)
        for node in walk(rule.when)
    )


def _hears(rule: Rule, other: Rule, entities: Mapping[str, str]) -> bool:
    entity = entities.get(other.id)
    commands = (step for step in flatten(other.then) if isinstance(step, Invoke))
    actions = [each.command if "." in each.command else f"{domain_of(each.thing)}.{each.command}" for each in commands]

    def fits(trigger: Trigger) -> bool:
        if not isinstance(trigger, Event):
            return isinstance(trigger, Change) and trigger.variable.owner == entity and bool(_way(trigger, ()))
        names = {"entity_id": entity, "name": other.description or other.id}
        is_about_it = all(value.data == names.get(key, value.data) for key, value in trigger.data)
        return (trigger.name in _INNER_EVENTS[:2] and is_about_it) or _hears_calls(trigger, actions)

    return any(map(fits, rule.on))
