"""Moments that only the running system knows: a time that can be set, a phase of the sun, an entry of a calendar.

Each is an outside event. Two triggers meet only where the files tie their moments together.
"""

import re
from collections.abc import Iterator
from fractions import Fraction
from itertools import pairwise
from typing import Any

from workbench.ir.lower.home.clock_uses import READS_CLOCK
from workbench.ir.lower.home.frames import TriggerSource, World
from workbench.ir.lower.home.literals import ENTITY_ID, as_json, domain_of, is_false, seconds_in, state_of, time_of_day
from workbench.ir.lower.home.readings import mentioned_in
from workbench.model.events import DAILY, DAY, At, Event, Trigger
from workbench.model.expressions import TRUE, Compare, Expr, Unknown, Value, Var, constant
from workbench.model.rules import Rule
from workbench.model.steps import Delay, Raise, Step

SUN_SENSORS = {
    **{f"sensor.sun_next_{each}": f"sun.{each}" for each in ("dawn", "dusk")},
    **{f"sensor.sun_next_{each}": f"sun.solar_{each}" for each in ("noon", "midnight")},
    "sensor.sun_next_rising": "sun.sunrise",
    "sensor.sun_next_setting": "sun.sunset",
}
_CALENDAR = "calendar trigger"
_TWILIGHTS = {"civil": -6, "nautical": -12, "astronomical": -18}
_PASSINGS = {"morning": "the sun rises past {}°", "evening": "the sun sinks past {}°"}
# The sun's elevation at that moment in the morning, and in the evening.
_HOURS = {
    "sun.golden_hour_started": (-4, 6),
    "sun.golden_hour_ended": (6, -4),
    "sun.blue_hour_started": (-6, -4),
    "sun.blue_hour_ended": (-4, -6),
}
# The start and end of these seasons fall on one of the sun's daily extremes.
_SEASONS = {"sun.midnight_sun": "sun.solar_midnight", "sun.polar_night": "sun.solar_noon"}
_LAST_TIME = re.compile(r"(?:^|[ T])((?:[01]?\d|2[0-3]):[0-5]\d(?::[0-5]\d)?)$")


def offset_in(item: dict[str, Any]) -> int:
    return int(seconds_in(item.get("offset") or 0)) * (-1 if item.get("offset_type") == "before" else 1)


def time_sources(entity: str, offset: int, world: World) -> list[TriggerSource]:
    """The sources for a trigger at the time that an entity holds."""
    if entity in SUN_SENSORS:
        return sun_sources(SUN_SENSORS[entity], {"offset": offset}, world)
    own = _source(DAILY, entity, offset, world)
    if domain_of(entity) != "input_datetime":
        return [own]
    # Someone may have set it otherwise, so it is not sure to fire then.
    is_as_given = Compare("==", Var("env", "", f"{entity} is as the files set it"), TRUE)
    return [own, TriggerSource([], {}, is_as_given, lambda: list(dict.fromkeys(_given_times(entity, offset, world))))]


def times_compared(text: str, world: World) -> list[Trigger]:
    """For the second pass: the times of entities with which a template that is not understood may compare the clock."""
    named = [var.owner for var in mentioned_in(text)] if READS_CLOCK.search(text) else []
    timed = [each for each in named if domain_of(each) == "input_datetime" or (DAILY, each) in world.moments]
    sources = [source for each in timed for source in time_sources(each, 0, world)]
    return list(dict.fromkeys(trigger for each in sources for trigger in (*each.triggers, *each.further())))


def sun_sources(kind: str, item: dict[str, Any], world: World) -> list[TriggerSource]:
    """The sources for a trigger such as `sun.dusk`. Several kinds name the same moment."""
    offset = offset_in(item)
    if kind in ("sun.sunrise", "sun.sunset"):
        return [TriggerSource([At(offset, "sunrise" if kind == "sun.sunrise" else "sunset")], {})]
    if season := _SEASONS.get(kind.rpartition("_")[0]):
        return [_source(DAILY, season, offset, world, Unknown(f"whether this is the day of {kind}"))]
    level = _TWILIGHTS.get(str(item.get("type")), _TWILIGHTS["civil"])
    levels = zip(_PASSINGS, _HOURS.get(kind, (level, level)), strict=True)
    moments = {period: _PASSINGS[period].format(each) for period, each in levels}
    period = str({"sun.dawn": "morning", "sun.dusk": "evening"}.get(kind, item.get("period")))
    names = [moments[period]] if period in moments else list(moments.values()) if kind in _HOURS else [kind]
    return [_source(DAILY, each, offset, world) for each in names]


def twilight(sort: str, period: str) -> str:
    """The name of the moment at which that twilight begins in the morning, or ends in the evening."""
    return _PASSINGS[period].format(_TWILIGHTS[sort])


def calendar_source(entity: str, edge: str, offset: int, world: World) -> TriggerSource:
    return _source(_CALENDAR, f"the {edge} of an entry of {entity}", offset, world)


def offset_rules(world: World) -> Iterator[Rule]:
    """For each moment that triggers name with several offsets, the passive rule that fires them at their distances."""
    for (name, moment), given in world.moments.items():
        if len(offsets := sorted(given)) > 1:
            steps: list[Step] = [Raise(_in_turn(moment, offsets[0]))]
            for earlier, later in pairwise(offsets):
                steps += [Delay(Fraction(later - earlier)), Raise(_in_turn(moment, later))]
            nears = _event(name, {"at": moment, "offsets": offsets})
            yield Rule(f"the offsets from {moment}", then=tuple(steps), on=(nears,), mode="restart", passive=True)


def _source(name: str, moment: str, offset: int, world: World, guard: Expr = TRUE) -> TriggerSource:
    offsets = world.moments[name, moment]
    offsets.add(offset)
    own = _at(name, moment, offset)
    return TriggerSource([own], {}, guard, lambda: [Event(_in_turn(moment, offset))] if len(offsets) > 1 else [])


def _at(name: str, moment: str, offset: int) -> Event:
    return _event(name, {"at": moment} | ({"offset": offset} if offset else {}))


def _event(name: str, settings: dict[str, Any]) -> Event:
    return Event(name, (("settings", constant(as_json(settings))),))


def _in_turn(moment: str, offset: int) -> str:
    return f"{moment} {offset:+}s" if offset else f"{moment} comes"


def _given_times(helper: str, offset: int, world: World) -> Iterator[Trigger]:
    """The moments of an `input_datetime` that its settings or a call give it."""
    settings = world.entities.settings(helper)
    texts = ["0:00" if is_false(settings.get("has_time")) else str(settings.get("initial"))]
    for value in sorted(world.links.written.get(state_of(helper), ()), key=repr):
        if isinstance(value, Var) and ENTITY_ID.fullmatch(value.owner):
            yield _at(DAILY, value.owner, offset)
        elif isinstance(value, Value | Unknown):  # A template may give the date, and end in a fixed time.
            texts.append(str(value.data) if isinstance(value, Value) else value.text)
    yield from (At((time_of_day(found[1]) + offset) % DAY) for found in map(_LAST_TIME.search, texts) if found)
