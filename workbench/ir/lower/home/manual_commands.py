"""Rules for the commands that a person gives and that do more than set a state, such as the start of a script."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.ir.lower.home.actions import EntityCommand
from workbench.ir.lower.home.automations import AutomationExpansion
from workbench.ir.lower.home.commands import TIMER_EVENTS, steps_of
from workbench.ir.lower.home.entities import MOMENTARY
from workbench.ir.lower.home.frames import EVERYTHING, Unit, World
from workbench.ir.lower.home.links import Links
from workbench.ir.lower.home.literals import BY_HAND, INTENT_SCRIPT, STATE, WHOLE, as_json, domain_of, state_of
from workbench.ir.lower.home.template_actions import TEMPLATE_ACTIONS
from workbench.model.events import Change, Event
from workbench.model.expressions import FALSE, TRUE, constant
from workbench.model.rules import Rule
from workbench.model.steps import ActionCall, Raise, Step, Write

_ANY_DATA = as_json({WHOLE: "{{ chosen_by_hand() }}"})
_MOST_STEPS = 30  # Of a script that waits. A longer one would take the effort of the searches from the automations.
_STARTS = {"scene": ActionCall("scene.turn_on"), INTENT_SCRIPT: ActionCall(f"{INTENT_SCRIPT}.start", data=_ANY_DATA)}
_SERVICES = {key: service for service, key in TEMPLATE_ACTIONS.items()}


def manual_commands(world: World) -> Iterator[Rule]:
    """A rule for each action of a template entity. Findings name it by the entity's id."""
    for entity, known in world.entities.home.entities.items():
        for key, steps in known.actions.items() if domain_of(entity) != INTENT_SCRIPT else ():
            if not _is_plain_change(entity, steps, world):
                action = f"{domain_of(entity)}.{_SERVICES.get(key, key)}"
                data = _ANY_DATA if key.startswith(("set_", "select_")) else ""
                call = ActionCall(action, (entity,), data=data)
                yield _by_hand(entity, key, call)


def manual_starts(world: World, trial: World) -> tuple[list[Rule], list[str]]:
    """The rules that start scripts, intent scripts and scenes by hand, and the names of those that get none.

    One that the files call is mostly a part of its callers, and a start with any data would only repeat their findings
    or make false ones. Any other is first expanded in `trial`, and counts only if its run can meet an automation.
    """
    called = {name for each in world.entities.calls for name in (each.action, *each.entities)}
    others = (name for name in world.entities.home.entities if domain_of(name) in _STARTS)
    watched = {var.owner for var in world.links.watched}
    watched.update(*map(world.readings.sources_of, list(watched)))
    rules, unstarted = [], []
    for name in (*world.scripts, *others):
        if name in called or (domain_of(name) != INTENT_SCRIPT and world.callers.get(name)):
            unstarted += [] if name in world.scripts and world.is_inert(world.scripts[name]) else [name]
            continue
        start = _STARTS.get(domain_of(name))
        call = replace(start, entities=(name,)) if start else ActionCall(name, data=_ANY_DATA)
        rule = _by_hand(name, "start", call)
        links = trial.links = Links()
        unit = AutomationExpansion(rule, trial).unit
        is_open = bool(unit.gaps or unit.unknowns)
        if is_open or _meets(links, unit, watched, world):
            is_long = EVERYTHING in unit.changed and unit.steps > _MOST_STEPS
            if is_open or is_long:
                unstarted.append(name)
            else:
                rules.append(rule)
    return rules, unstarted


def _meets(links: Links, unit: Unit, watched: set[str], world: World) -> bool:
    """Whether a run with these links can set off an automation, or go on at the same instant as one."""
    changed = {*unit.changed, *(var.owner for var in links.written)}
    is_announced = "script_started" in world.links.heard and not changed.isdisjoint(world.scripts)
    awaited = {var.owner for var in links.watched}
    return (
        is_announced
        or not watched.isdisjoint(changed | awaited)
        or any(event in world.links.heard for event in (*links.raised, *links.heard))
        or any(var.owner in awaited for var in world.links.written)
        or bool(links.origins)
    )


def manual_timers(world: World) -> Iterator[Rule]:
    """For the second pass: the commands to a timer that one trigger hears by its event, and another by its state.

    A passive rule carries each out, since a change by hand races with nothing.
    """
    for timer in (
        var.owner for var in sorted(world.links.watched) if domain_of(var.owner) == "timer" and var.name == STATE
    ):
        for service, event in ({"start": "timer.started"} | TIMER_EVENTS).items():
            if service != "finish" and world.links.hears(event, entity_id=constant(timer)):
                name, command = (
                    f"{timer} gets the command {service}",
                    EntityCommand(f"timer.{service}", timer, {}, {}, {}),
                )
                yield _by_hand(timer, service, Raise(name))
                yield Rule(name, then=tuple(steps_of(command, world)), on=(Event(name),), passive=True)


def _by_hand(entity: str, key: str, call: Step) -> Rule:
    """The rule for one command. A property of its own gives it, so that it counts as a change by hand."""
    given = state_of(f"{key} of {entity}", BY_HAND)
    on = (Change(given, target=(TRUE,)),)
    return Rule(f"{given.owner} by hand", then=(Write(given, FALSE), call), on=on, origin=entity)


def _is_plain_change(entity: str, steps: tuple[Step, ...], world: World) -> bool:
    """Whether it only switches the one entity that its state follows, which a person can switch directly."""
    match steps:
        case (ActionCall(entities=(target,), target="", data=""),) if domain_of(entity) not in MOMENTARY:
            is_followed = target in str(world.entities.settings(entity).get("state"))
            return is_followed and domain_of(target) in ("switch", "light", "input_boolean")
    return False
