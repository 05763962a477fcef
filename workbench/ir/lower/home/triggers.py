"""Triggers to core triggers, with what each tells its run."""

import re
from collections.abc import Callable
from functools import partial
from typing import Any, TypeGuard

from msgspec.structs import replace

from workbench.ir.lower.home import purposes
from workbench.ir.lower.home.button_triggers import of_button, of_uses
from workbench.ir.lower.home.clock_uses import CLOCK_ENTITIES, READS_CLOCK
from workbench.ir.lower.home.commands import TIMER_UPDATED
from workbench.ir.lower.home.comparisons import compare, contains
from workbench.ir.lower.home.conditions import (
    evaluate,
    is_muted,
    measured,
    unless,
)
from workbench.ir.lower.home.devices import as_numeric_state, device_state
from workbench.ir.lower.home.entities import MOMENTARY, domains_never_in, is_stand_in, sole_label
from workbench.ir.lower.home.event_triggers import event_source, event_sources
from workbench.ir.lower.home.frames import Frame, TriggerSource, World
from workbench.ir.lower.home.levels import with_skipped_changes
from workbench.ir.lower.home.literals import (
    ABSENT,
    ENTITY_ID,
    HOME_ZONE,
    STATE,
    as_json,
    as_list,
    domain_of,
    is_false,
    json_object,
    seconds_in,
    state_of,
    stored,
    time_of_day,
    value_of,
)
from workbench.ir.lower.home.moments import SUN_SENSORS, offset_in, time_sources, times_compared
from workbench.ir.lower.home.range_triggers import of_range, of_threshold
from workbench.ir.lower.home.readings import CLOCK_SENSOR, SUN, mentioned_in, result_as_truth
from workbench.ir.lower.home.renderings import renderings
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    UNSURE,
    PartialRecord,
    Reading,
    StateObject,
    Symbol,
    arms_of,
    cases,
    is_constant,
    is_sure,
    named,
)
from workbench.ir.lower.home.targets import Unnamed, targets_in
from workbench.ir.lower.home.television_triggers import is_of_television, of_television
from workbench.ir.lower.home.trigger_facts import ANY_DATA, entity_facts, range_facts
from workbench.ir.lower.home.zone_triggers import of_other_zone, through_other_zones
from workbench.language.printing import show_trigger
from workbench.model.events import (
    DAY,
    TIME_OF_DAY,
    TRIGGER_FROM,
    TRIGGER_TO,
    At,
    Becomes,
    Change,
    Event,
    Every,
    Hold,
    HomeTrigger,
    Trigger,
    is_run_local,
)
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    Or,
    Template,
    Unknown,
    Value,
    Var,
    all_of,
    constant,
    negation,
    rewrite,
    variables_in,
    walk,
)

_RUN_EVENTS = {"automation": "automation_triggered", "script": "script_started"}
_TIMER_EVENTS = ("started", "restarted", "paused", "cancelled", "finished")
_COUNTER_LIMITS = {"maximum_reached": "maximum", "minimum_reached": "minimum", "reset": "initial"}
_OF_MESSAGES = ("payload", "payload_json", "topic")
_MANY = 40  # Entities that one trigger may be about. Beyond that they share one core trigger.


def sources_of(triggers: tuple[Trigger, ...], frame: Frame) -> list[TriggerSource]:
    """Expands an automation's triggers.

    Each has an id of its own. Its facts are the author's `id`, the variable `trigger` and its own `variables`.
    """
    result: list[TriggerSource] = []
    taken: set[str] = set()
    for position, trigger in enumerate(triggers):
        given = trigger.id or str(position)
        variables = json_object(trigger.settings).get("variables") if isinstance(trigger, HomeTrigger) else None
        for source in (each for own in _sources(trigger, frame) for each in with_skipped_changes(own, frame.world)):
            frame.unit.spend()
            name = f"{given} ({len(result) + 1})" if given in taken else given
            taken.add(name)
            record = _record(source.facts | {"id": given} | ({"idx": given} if given.isdecimal() else {}))
            facts = {"id": given, "trigger": record, "variables": variables if isinstance(variables, dict) else {}}
            result.append(source._replace(id=name, facts=facts))
    return result


def _record(facts: dict[str, Symbol]) -> PartialRecord:
    """The variable `trigger`. The fields of other kinds of trigger are not defined in it."""
    platform = facts.get("platform")
    if platform in ("state", "numeric_state"):
        return PartialRecord(dict.fromkeys(("event", *_OF_MESSAGES), UNDEFINED) | facts)
    if platform in ("event", "homeassistant", "mqtt", "sun", "time", "time_pattern", "webhook"):
        facts = dict.fromkeys(("entity_id", "from_state", "to_state"), UNDEFINED) | facts
        facts = dict.fromkeys(("event",) if platform == "mqtt" else _OF_MESSAGES, UNDEFINED) | facts
    # What a message or a request brings is as free as the data of any event from outside.
    return PartialRecord(facts, ANY_DATA if platform in ("mqtt", "webhook", "conversation") else OPAQUE)


def _sources(trigger: Trigger, frame: Frame) -> list[TriggerSource]:
    match trigger:
        case HomeTrigger(kind, settings=settings):
            return _of_kind(kind, json_object(settings), frame)
        case Change():
            return _of_change(trigger, frame)
        case Becomes(Template(text), hold):
            return _of_template(text, hold, frame)
        case Becomes(condition, hold):
            owners = {var.owner for var in variables_in(condition)}
            facts = range_facts(variables_in(condition)[0], frame) if len(owners) == 1 else {}
            return [TriggerSource([Becomes(evaluate(condition, frame).holds, hold)], facts)]
        case Event():
            return [event_source(trigger, frame)]
        case At(_, origin):
            return [
                TriggerSource(
                    [trigger],
                    {"platform": "time" if origin == "midnight" else "sun"}
                    | ({} if origin == "midnight" else {"event": origin}),
                )
            ]
        case Every():
            return [TriggerSource([trigger], {"platform": "time_pattern"})]


def _of_template(text: str, hold: Hold, frame: Frame) -> list[TriggerSource]:
    value, failure, read = frame.render(text, parse=False)
    reads = [var for var in read if var.scope == "thing"]
    # An unknown part may follow any entity that its text names, so the text is made to name them all.
    hidden = [var.owner for var in reads if var.owner not in text]
    name = text.strip() + (f" (of {', '.join(dict.fromkeys(hidden))})" if hidden else "")
    test = unless(result_as_truth(value, name), failure)
    test = _renamed(test, text.strip(), name)
    entities = list(dict.fromkeys(var.owner for var in (*reads, *(() if is_sure(test) else mentioned_in(text)))))
    arms: list[tuple[Expr, str]] = [(UNSURE, each) for each in entities]
    if isinstance(test, Or) and all(len({var.owner for var in variables_in(each)}) == 1 for each in test.operands):
        arms = [(each, variables_in(each)[0].owner) for each in test.operands]
    arms = [(named(own, f"which entity made {name} true"), each) for own, each in arms]
    facts = {
        "platform": "template",
        "entity_id": cases(arms),
        "to_state": cases([(own, StateObject(each)) for own, each in arms]),
    }
    can_fail = is_sure(test) and is_sure(failure) and failure != FALSE and all(map(_is_global, variables_in(test)))
    is_armed = negation(frame.world.ages.held_before_failing(test, failure)) if can_fail else TRUE
    sources = [TriggerSource([Becomes(test, hold)], facts, is_armed)]
    if not is_sure(test):
        guard, patterns = all_of((test, Unknown(name))), "|".join(var.owner for var in read if var not in reads)

        def unnamed() -> list[Trigger]:
            fitting = frame.world.links.fitting(patterns, "", acting=True)
            return _as_one([Change(state_of(each), hold=hold) for each in fitting], name)

        sources += [TriggerSource([], {"platform": "template"}, guard, unnamed)] if patterns else []
        if anew := renderings(text, test, hold, frame):
            sources.append(TriggerSource(anew, {"platform": "template"}, guard))
        if READS_CLOCK.search(text):
            sources.append(
                TriggerSource([], {"platform": "template"}, guard, partial(times_compared, name, frame.world))
            )
    return sources


def _as_one(triggers: list[Trigger], unknown: str) -> list[Trigger]:
    """Joins triggers that each need the unknown. Those on named entities become one, with one timer for their `for`."""
    changes = [each for each in triggers if _is_of_an_entity(each) and not is_stand_in(each.variable.owner)]
    if not changes:
        return triggers
    followed = ", ".join(dict.fromkeys(each.variable.owner for each in changes))
    others = [each for each in triggers if each not in changes]
    return [Becomes(Unknown(f"{unknown} (of {followed})"), changes[0].hold), *others]


def _is_of_an_entity(trigger: Trigger) -> TypeGuard[Change]:
    return isinstance(trigger, Change) and trigger.variable.scope == "thing"


def _is_global(var: Var) -> bool:
    return var.scope != "local" and not is_run_local(var)


def _renamed(test: Expr, old: str, new: str) -> Expr:
    return test if old == new else rewrite(test, lambda node: Unknown(new) if node == Unknown(old) else node)


def _of_change(change: Change, frame: Frame) -> list[TriggerSource]:
    var, entity, domain = change.variable, change.variable.owner, domain_of(change.variable.owner)
    limits = [_stored(var, each) for each in (change.source, change.target, change.not_source, change.not_target)]
    change = Change(var, limits[0], limits[1], limits[2], limits[3], change.whole, change.hold)
    facts = entity_facts(entity, "state")
    if var.scope != "thing" or "." not in entity:
        return [TriggerSource([change], {})]
    if (
        domain in MOMENTARY
        and not change.source
        and (var.name, bool(change.target)) in ((STATE, False), ("event_type", True))
    ):
        used = frame.entities.members(entity) if domain == "event" else [entity]  # A group passes its members' on.
        return [source for each in used for source in of_uses(each, [value.data for value in change.target])]
    if change.hold != 0 and len(change.source) > 1 and not change.target:  # Each state that is left has its own timer.
        return [each for old in change.source for each in _of_change(replace(change, source=(old,)), frame)]
    sources = []
    if domain in _RUN_EVENTS and (change.whole or var.name in ("last_triggered", "current")):
        sources.append(TriggerSource([Event(_RUN_EVENTS[domain], (("entity_id", constant(entity)),))], facts))
    if domain == "timer" and change.whole:
        sources.append(TriggerSource([Event(TIMER_UPDATED, (("entity_id", constant(entity)),))], facts))
        change = replace(change, whole=False)
    if var.name == STATE and var != SUN and (entity in CLOCK_ENTITIES or entity in SUN_SENSORS):
        return [each._replace(facts=facts) for each in _of_clock_entity(change, frame)]
    if domain == "tag":
        scans = partial(_heard, "tag_scanned", frame.world)
        sources.append(TriggerSource([], facts, Unknown(f"which tag is meant by {entity}"), scans))
    attributes = frame.entities.settings(entity).get("attributes") if change.whole else None
    if isinstance(attributes, dict):  # Their templates are followed only if a trigger watches them.
        own: list[Trigger] = [Change(state_of(entity, name)) for name in attributes]
        if frame.world.readings.is_stored(var):
            frame.world.links.add_triggers(own)
        elif change.hold == 0:
            sources.append(TriggerSource(own, facts))
    if domain == "schedule" and change.whole:
        sources += _handovers(entity, change.hold, frame)
    if var == SUN and change.whole:  # Its attributes change all day.
        sources.append(TriggerSource([Event("the sun moves")], facts, further=partial(_attribute_changes, var, frame)))
    if not isinstance(reading := frame.reading(var), Reading):
        return sources + _derived_edges(change, reading, frame)
    if var.name == STATE:
        old, new = (
            values[0].data if len(values) == 1 and values[0].kind == "text" else replace(reading, var=told)
            for values, told in ((change.source, TRIGGER_FROM), (change.target, TRIGGER_TO))
        )
        facts = entity_facts(entity, "state", old, new)
    return [*sources, TriggerSource([change], facts)]


def _of_clock_entity(change: Change, frame: Frame) -> list[TriggerSource]:
    """The sources for a sensor of the time, the date or the sun's next event, which changes as the clock ticks."""
    entity, is_clock = change.variable.owner, change.variable == CLOCK_SENSOR
    timed = time_sources(entity, 0, frame.world) if entity in SUN_SENSORS else []
    sources = timed or [TriggerSource([*CLOCK_ENTITIES[entity]], {})]
    if is_clock and change.target:
        times = (each.data for each in change.target if re.fullmatch(r"\d\d:\d\d", str(each.data)))
        sources = [TriggerSource([At(time_of_day(each)) for each in times], {})]
    ticks = [each for source in sources for each in source.triggers]
    if not ticks or (change.hold == 0 and not change.source and (is_clock or not change.target)):
        return sources
    flag = frame.world.ages.as_last_rendered(show_trigger(change), ticks)
    return [TriggerSource([Change(flag, target=(TRUE,), hold=change.hold)], {})]


def _handovers(schedule: str, hold: Hold, frame: Frame) -> list[TriggerSource]:
    """The source for a block that starts as another ends, which changes the attributes and not the state."""
    is_on = compare("==", frame.reading(state_of(schedule)), "on")
    tests = [each for each in walk(is_on) if isinstance(each, Compare) and each.left == TIME_OF_DAY]
    starts, ends = ({each.right for each in tests if each.operator == relation} for relation in (">=", "<"))
    times = sorted(int(each.data + (hold or 0)) % DAY for each in starts & ends if isinstance(each, Value))
    guard = all_of((is_on, Unknown(f"whether a block of {schedule} follows another today")))
    return [TriggerSource(list(map(At, times)), entity_facts(schedule, "state"), guard)] if times else []


def _heard(event: str, world: World) -> list[Trigger]:
    """For the second pass: the triggers that listen for the event."""
    return list(dict.fromkeys(replace(each, id="") for each in world.links.heard.get(event, ())))


def _attribute_changes(state: Var, frame: Frame) -> list[Trigger]:
    """For the second pass: a trigger for each attribute of the entity that another trigger watches."""
    return [Change(var) for var in sorted(frame.world.links.watched) if var.owner == state.owner and var != state]


def _stored(var: Var, values: tuple[Value, ...]) -> tuple[Value, ...]:
    return tuple(stored(var, each.data) if each.kind == "text" else each for each in values)


def _derived_edges(change: Change, state: Symbol, frame: Frame) -> list[TriggerSource]:
    """The sources for an entity that follows others. It changes when one of its few states comes to hold."""
    var, entity = change.variable, change.variable.owner
    states = list(dict.fromkeys(each for _, each in arms_of(state) if isinstance(each, str)))

    def allowed(wanted: tuple[Value, ...], unwanted: tuple[Value, ...]) -> list[str]:
        return [
            each
            for each in states
            if stored(var, each) in (wanted or [stored(var, each)]) and stored(var, each) not in unwanted
        ]

    olds, sources = allowed(change.source, change.not_source), []
    for new in allowed(change.target, change.not_target):
        before = [each for each in olds if each != new]
        present = [each for each in before if each not in ABSENT] or before
        old = present[0] if len(present) == 1 else OPAQUE
        edge: Trigger = Becomes(compare("==", state, new), change.hold)
        guard: Expr = TRUE
        if var == SUN and change.hold == 0:
            edge = At(0, "sunrise" if new == "above_horizon" else "sunset")
        elif len(before) < len(states) - 1 and change.hold == 0:
            edge, guard = Becomes(negation(contains(before, state))), compare("==", state, new)
        sources += [TriggerSource([edge], entity_facts(entity, "state", old, new), guard)] if before else []
    if change.whole and domain_of(entity) in ("light", "cover", "fan") and frame.entities[entity].members:
        updates: list[Trigger] = [Change(state_of(each), whole=True) for each in frame.entities.members(entity)]
        sources.append(
            TriggerSource(updates, entity_facts(entity, "state"), Unknown(f"whether an attribute of {entity} changes"))
        )
    return sources or [TriggerSource([Becomes(FALSE)], {})]


def _of_kind(kind: str, item: dict[str, Any], frame: Frame) -> list[TriggerSource]:
    if is_false(frame.render(item.get("enabled", True)).value):
        return []
    item = {key: value for key, value in item.items() if key not in ("variables", "enabled", "discovery_id")}
    item = item.pop("options") | item if isinstance(item.get("options"), dict) else item
    duration = frame.render(item.get("for") or 0).value
    hold = seconds_in(duration) if is_constant(duration) else None
    if kind == "template":
        return _of_template(str(item.get("value_template")), hold, frame)
    if kind == "event" and "state_changed" in as_list(item.get("event_type")):
        return _of_state_events(item, frame)
    if kind.startswith("zone.occupancy_") and ENTITY_ID.fullmatch(zone := str(item.get("zone"))):
        is_occupied = Compare(">", state_of(zone), constant(0))
        return [TriggerSource([Becomes(is_occupied if kind.endswith("detected") else negation(is_occupied), hold)], {})]
    if is_of_television(kind, item):
        return of_television(kind, item, frame)
    make = _entity_trigger(kind, item, hold, frame)
    target = purposes.target_of(kind, item) if "." in kind else {"entity_id": item.get("entity_id")}
    if make and target == {"entity_id": []}:  # A blueprint's input that was left empty.
        return []
    if not make or not isinstance(target, dict) or not any(target.values()):
        return event_sources(kind, item, frame)
    domains = purposes.domains_of(kind, item) if "." in kind else [str(item.get("domain") or "[a-z_]+")]
    targets = targets_in(frame.render(target).value, frame.entities, as_json(target), domains if "." in kind else ())
    sources = []
    for what in dict.fromkeys(each.what for each in targets):
        if isinstance(what, Unnamed):
            sources += _of_unnamed(what, domains, make, kind, frame)
        elif purposes.is_of_class(kind, what, frame.entities[what].device_class):
            members = frame.entities.members(what) if "." in kind and domain_of(what) == "group" else [what]
            sources += [source for each in members for source in make(each)]
    if kind != "state":
        sources = [each._replace(facts=each.facts | {"platform": kind}) for each in sources]
    if item.get("behavior", "each") not in ("any", "each") and len(sources) > 1:
        test = Unknown(f"whether it is the {item['behavior']} of {as_json(target)}")
        sources = [each._replace(guard=all_of((each.guard, test))) for each in sources]
    return sources


def _of_unnamed(
    what: Unnamed, domains: list[str], make: Callable[[str], list[TriggerSource]], kind: str, frame: Frame
) -> list[TriggerSource]:
    """The sources for an entity that is not named: one of its own, or any fitting one that a rule writes or watches."""
    entity = what.stand_in(domains[0] if domains[0].isidentifier() else "entity")
    own, world = make(entity), frame.world
    guess, label = Unknown(f"which entity is meant by {what.description}"), sole_label(entity)

    def others(are_labelled: bool) -> list[Trigger]:
        fitting = [
            each
            for each in world.links.fitting(rf"(?=({'|'.join(domains)})\.){what.pattern}", entity, acting=True)
            if purposes.is_of_class(kind, each, frame.entities[each].device_class)
            and bool(label and _changes_alone(each, world)) == are_labelled
        ]
        triggers = [trigger for each in fitting for source in make(each) for trigger in source.triggers]
        triggers = list(filter(_can_fire, triggers))
        return _as_one(triggers, guess.text) if len(triggers) > _MANY and all(map(_is_open, triggers)) else triggers

    facts = {key: value for source in own[:1] for key, value in source.facts.items() if key == "platform"}
    sources = [*own, TriggerSource([], facts, guess, partial(others, False))]
    if label:
        # The entity that changes has one id, so it is not meant by two. The outside world chooses which.
        is_meant = Compare("==", Var("env", "", f"{label[0]} of the sensor that changes"), constant(label[1]))
        sources.append(TriggerSource([], facts, all_of((is_meant, guess)), partial(others, True)))
    return sources


def _changes_alone(entity: str, world: World) -> bool:
    """Whether it changes only as an outside event of its own."""
    is_own = world.readings.is_stored(state_of(entity)) and not world.readings.definition(entity)
    return is_own and world.entities.is_only_measured(entity) and not world.links.is_written(entity)


def _can_fire(trigger: Trigger) -> bool:
    """Whether the trigger can fire. It cannot if it asks for states that entities of that domain never have."""
    if not isinstance(trigger, Change) or trigger.variable.name != STATE:
        return True
    sides = ([str(each.data) for each in side] for side in (trigger.source, trigger.target) if side)
    return not any(domain_of(trigger.variable.owner) in domains_never_in(states) for states in sides)


def _is_open(trigger: Trigger) -> bool:
    return not isinstance(trigger, Change) or not (trigger.source or trigger.target)


def _of_state_events(item: dict[str, Any], frame: Frame) -> list[TriggerSource]:
    """The sources for the event `state_changed`, a state trigger that gives its run other data."""
    data = item["event_data"] if isinstance(item.get("event_data"), dict) else {}
    target = frame.render({"entity_id": data.get("entity_id", "{{ any_entity() }}")}).value

    def make(entity: str) -> list[TriggerSource]:
        return [
            each._replace(facts={"platform": "event"})
            for each in _of_change(Change(state_of(entity), whole=True), frame)
        ]

    others = [each for each in as_list(item["event_type"]) if each != "state_changed"]
    sources = event_sources("event", item | {"event_type": others}, frame) if others else []
    for what, _ in targets_in(target, frame.entities, f"{data.get('entity_id', 'any')} of state_changed"):
        sources += make(what) if isinstance(what, str) else _of_unnamed(what, ["[a-z_]+"], make, "", frame)
    return sources


def _entity_trigger(
    kind: str, item: dict[str, Any], hold: Hold, frame: Frame
) -> Callable[[str], list[TriggerSource]] | None:
    """For a kind that watches entities, what gives the sources for one of them."""

    def change(
        entity: str, source: Any = None, target: Any = None, name: str = "", **limits: Any
    ) -> list[TriggerSource]:
        var = state_of(entity, name or item.get("attribute"))
        source, target, not_source, not_target = (
            tuple(value_of(each) for each in as_list(given) if each != "*")
            for given in (source, target, limits.get("not_from"), limits.get("not_to"))
        )
        return _of_change(Change(var, source, target, not_source, not_target, limits.get("whole", False), hold), frame)

    def unsure(entity: str) -> list[TriggerSource]:
        test = Unknown(f"whether {kind} {as_json(item)} fires")
        return [each._replace(guard=all_of((each.guard, test))) for each in change(entity, whole=True)]

    def state(entity: str) -> list[TriggerSource]:
        limits = frame.render({key: item[key] for key in ("from", "to", "not_from", "not_to") if key in item}).value
        if not is_constant(limits):
            return unsure(entity)
        is_whole = not limits and "attribute" not in item
        return change(entity, limits.pop("from", None), limits.pop("to", None), whole=is_whole, **limits)

    def zone(entity: str, enters: bool) -> list[TriggerSource]:
        name, gone = str(item.get("zone")), "unavailable"  # It then tells of no place.
        if name != HOME_ZONE:
            sources = of_other_zone(entity, name, enters, hold, frame)
        else:
            sources = change(entity, None, "home", not_from=gone) if enters else change(entity, "home", not_to=gone)
        return [*sources, through_other_zones(entity, name, enters, hold, frame.world)]

    def device(entity: str) -> list[TriggerSource]:
        name = item.get("type")
        if numeric := as_numeric_state(item):
            return of_range(entity, numeric, hold, frame)
        if name in ("enters", "leaves"):
            return zone(entity, name == "enters")
        if name in ("hvac_mode_changed", "current_option_changed", "changed_states", "pressed"):
            return change(entity, item.get("from"), item.get("to"))
        if wanted := device_state(item):
            return change(entity, None, wanted)
        is_of_entity = "above" in item or "below" in item or str(name).endswith("changed")
        return unsure(entity) if is_of_entity else event_sources(kind, item, frame)

    def purpose(entity: str) -> list[TriggerSource]:
        family, _, name = kind.partition(".")
        if edge := purposes.TRIGGERS.get((kind, domain_of(entity))):
            limits: dict[str, Any] = {
                "not_from": () if edge.source else ABSENT,
                "not_to": () if edge.target else ABSENT,
            }
            further = _handovers(entity, hold, frame) if kind == "schedule.block_started" else []
            return change(entity, edge.source, edge.target, **limits) + further
        if (asked := purposes.asked_of(kind, item)) and is_constant(wanted := frame.render(asked[1]).value):
            absent = ABSENT if asked[0] == STATE else ()
            return change(entity, None, wanted, asked[0], not_from=(*wanted, *absent), not_to=() if wanted else absent)
        if var := measured(kind, entity, item):
            return of_threshold(var, kind, item, hold, frame)
        if kind in ("zone.entered", "zone.left"):
            return zone(entity, name == "entered")
        if kind in ("calendar.event_started", "calendar.event_ended"):
            moment = {"entity_id": entity, "event": "start" if name == "event_started" else "end"}
            return event_sources("calendar", moment | {"offset": offset_in(item)}, frame)
        if domain_of(entity) == "event" and kind in purposes.EVENT_TYPES:
            return of_button(entity, kind, item)
        if kind in ("event.received", "scene.activated", "button.pressed"):
            return of_uses(entity, as_list(item.get("event_type")))
        if family == "timer" and name in _TIMER_EVENTS and hold == 0:
            return [TriggerSource([Event(kind, (("entity_id", constant(entity)),))], entity_facts(entity, kind))]
        if kind in ("counter.incremented", "counter.decremented"):
            test = Compare(">" if name == "incremented" else "<", TRIGGER_TO, TRIGGER_FROM)
            return [each._replace(guard=test) for each in change(entity)]
        if (
            family == "counter"
            and (limit := frame.entities.settings(entity).get(_COUNTER_LIMITS.get(name, ""))) is not None
        ):
            return change(entity, None, str(limit))
        if kind in ("media_player.muted", "media_player.unmuted"):
            edge_of_sound = is_muted(entity) if name == "muted" else negation(is_muted(entity))
            return [TriggerSource([Becomes(edge_of_sound, hold)], entity_facts(entity, kind))]
        if kind == "timer.remaining_time_reached":  # How long the timer has run by then is not worked out.
            running = Change(state_of(entity), target=(constant("active"),), hold=None)
            return [TriggerSource([running], entity_facts(entity, kind))]
        return unsure(entity)

    kinds: dict[str, Callable[[str], list[TriggerSource]]] = {
        "state": state,
        "numeric_state": lambda entity: of_range(entity, item, hold, frame),
        "zone": lambda entity: zone(entity, item.get("event", "enter") == "enter"),
        "device": device,
    }
    return purpose if "." in kind else kinds.get(kind)


def awaited(sources: list[TriggerSource]) -> list[Trigger]:
    """The triggers of a wait. It has no condition, so a trigger that needs an unknown carries that itself."""

    def carrying(trigger: Trigger, guard: Expr) -> Trigger:
        unknown = next((node for node in walk(guard) if isinstance(node, Unknown)), None)
        if unknown and _is_of_an_entity(trigger):
            return Becomes(Unknown(f"{unknown.text} (of {trigger.variable.owner})"), trigger.hold)
        return trigger

    def triggers_in(source: TriggerSource) -> list[Trigger]:
        unknown = next((node for node in walk(source.guard) if isinstance(node, Unknown)), None)
        triggers = [*source.triggers, *source.further()]
        return _as_one(triggers, unknown.text) if unknown else triggers

    pairs = ((each, trigger) for each in sources for trigger in triggers_in(each))
    return [replace(carrying(trigger, each.guard), id=each.id if len(sources) > 1 else "") for each, trigger in pairs]
