"""What may change together with something else, to a value that is not worked out.

An attribute goes with its entity, a button's state with its use, a date with midnight and a zone's count with a move.
Each is an input too, so these rules only add that both can happen at one instant.
"""

import re
from collections.abc import Iterator

from workbench.ir.lower.home.clock_uses import CLOCK_ENTITIES
from workbench.ir.lower.home.comparisons import DATE_PARTS, date_part
from workbench.ir.lower.home.entities import HELPER_DOMAINS, MOMENTARY, OF_THE_DATE
from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.levels import is_level
from workbench.ir.lower.home.literals import ABSENT, STATE, domain_of, state_of, time_of_day
from workbench.ir.lower.home.sun_positions import is_position, solar_moments
from workbench.ir.lower.home.zone_counts import moves_counted
from workbench.model.events import DAY, At, Change, Event, Every, Trigger
from workbench.model.expressions import Unknown, Var, constant
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Step, Write

_MIDNIGHT = At(0)
# The ids that such integrations give by default, for a home without its registry.
_DEFAULT_IDS = re.compile(r"binary_sensor\.\w*workday\w*|sensor\.(date|season|moon(_phase)?)(_\d+)?")
_TIME_SHOWN = re.compile(r"(?<![\d:])([01]\d|2[0-3]):[0-5]\d")
_QUARTER = 900  # Every time zone is a multiple of it away from UTC.
_MEASURED = re.compile(r"current_(temperature|humidity)|battery\w*")  # No command changes these at once.
_OF_PRESETS = re.compile(r"temperature|target_temp_\w+|humidity")


def is_updated_as_one(entity: str) -> bool:
    """Whether it has a rule by which it reports any of its properties in one change."""
    return "." in entity and domain_of(entity) not in (*HELPER_DOMAINS, "light")


def has_own_moments(var: Var, world: World) -> bool:
    """Whether it changes at moments that other triggers can name, and that are no writes to its entity."""
    is_state = var.scope == "thing" and var.name == STATE
    return is_position(var) or (is_state and domain_of(var.owner) in MOMENTARY) or bool(_by_the_clock(var, world))


def follows_date(entity: str, world: World) -> bool:
    return OF_THE_DATE in world.entities.settings(entity) or bool(_DEFAULT_IDS.fullmatch(entity))


def causes_of(var: Var, world: World) -> list[Trigger]:
    """The triggers with which the variable may change."""
    if var in map(date_part, DATE_PARTS):
        return [_MIDNIGHT]
    if var.scope != "thing" or not world.readings.is_stored(var) or world.readings.definition_of(var):
        return []
    if domain_of(var.owner) in MOMENTARY:
        return [Event(var.owner)]
    if domain_of(var.owner) == "zone":
        return moves_counted(var, world)
    own = _times_shown(var, world) if var.name == STATE else _with_its_entity(var, world)
    return [*_by_the_clock(var, world), *own]


def companion_rules(world: World) -> Iterator[Rule]:
    for var in sorted(world.links.watched):
        if causes := causes_of(var, world):
            subject = f"the {var.name} of {var.owner}" if var.owner else var.name
            unknown = Unknown(f"how {subject} changes at that moment")
            world.guessed.add(var)
            step = Branch(unknown, _any_value(var, unknown, world), implied=True)
            yield Rule(unknown.text, then=(step,), on=tuple(causes), passive=True)


def _any_value(var: Var, unknown: Unknown, world: World) -> tuple[Step, ...]:
    states = [each for each in world.entities.states(var.owner) if each not in ABSENT] if var.name == STATE else []
    if len(states) != 2:
        return (Write(var, unknown),)
    one, other = ((Write(var, constant(each)),) for each in states)
    return (Branch(unknown, one, other, implied=True),)


def _by_the_clock(var: Var, world: World) -> list[Trigger]:
    if domain_of(var.owner) == "schedule" and var.name != STATE:
        return world.readings.moments_of(state_of(var.owner))
    return [_MIDNIGHT] if follows_date(var.owner, world) else solar_moments(var, world)


def _times_shown(sensor: Var, world: World) -> list[Trigger]:
    """The moments at which a sensor of the time comes to show, and ceases to show, what a trigger asks for."""
    if sensor.owner not in CLOCK_ENTITIES:
        return []
    shown = (_TIME_SHOWN.search(str(each)) for states in world.links.states_awaited(sensor) for each in states)
    edges = sorted({(time_of_day(found[0]) + later) % DAY for found in shown if found for later in (0, 60)})
    return [Every(_QUARTER, each % _QUARTER) if sensor.owner.endswith("utc") else At(each) for each in edges]


def _with_its_entity(attribute: Var, world: World) -> list[Trigger]:
    entity, links = attribute.owner, world.links
    if is_level(attribute) or _MEASURED.fullmatch(attribute.name):
        return []
    written = [each for each in links.written if each.owner == entity and each.scope == "thing"]
    if attribute in written:  # The commands that set it are exact. Only a preset brings a setpoint of its own.
        presets = (each for each in written if each.name in ("preset_mode", "mode"))
        return list(map(Change, presets)) if _OF_PRESETS.fullmatch(attribute.name) else []
    causes = [*written, *filter(world.may_report, [state_of(entity)])]
    if not is_updated_as_one(entity):
        # A change by hand is one update too. Each attribute follows the earlier ones only, so that none loops.
        watched = (each for each in links.watched if each.owner == entity and each.scope == "thing")
        causes += (each for each in watched if each.name == STATE or each < attribute or is_level(each))
        causes += [state_of(entity)] if domain_of(entity) == "timer" else []
    return list(map(Change, sorted(set(causes))))
