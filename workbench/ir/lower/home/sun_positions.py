"""Where the sun's attributes and sensors meet its moments.

Home Assistant works out the position every few minutes, and also at sunrise, at sunset and at each twilight. So a bound
that the sun passes in the last minutes before one of those is crossed at that very moment.
"""

from collections.abc import Iterator
from fractions import Fraction
from typing import NamedTuple

from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.literals import STATE, state_of
from workbench.ir.lower.home.moments import SUN_SENSORS, sun_sources, twilight
from workbench.model.events import DAILY, SINCE_SUNRISE, SINCE_SUNSET, Change, Trigger
from workbench.model.expressions import Compare, Expr, Unknown, Var, all_of, number
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Step, Write

_ELEVATION, _AZIMUTH = state_of("sun.sun", "elevation"), state_of("sun.sun", "azimuth")
_RISING = (state_of("sun.sun", "rising"), state_of("binary_sensor.sun_solar_rising"))
_PRECISION = Fraction(1, 100)
_LONGEST_TURN = 2  # Degrees of azimuth between two updates.


class _Band(NamedTuple):
    """The degrees that the update at a moment can pass."""

    low: Fraction
    high: Fraction


_HORIZON = _Band(Fraction(-8, 5), Fraction(1, 2))
_TWILIGHTS = {
    "civil": _Band(Fraction(-15, 2), Fraction(-5)),
    "nautical": _Band(Fraction(-15), Fraction(-10)),
    "astronomical": _Band(Fraction(-25), Fraction(-15)),
}


def is_position(var: Var) -> bool:
    return var in (_ELEVATION, _AZIMUTH)


def solar_moments(var: Var, world: World) -> list[Trigger]:
    """The moments at which it moves on, if it tells of the sun's next event or of whether the sun is rising."""
    sensor = f"sensor.sun_{var.name}" if var.owner == "sun.sun" else var.owner if var.name == STATE else ""
    if var in _RISING:
        return _triggers("sun.solar_noon", "", world) + _triggers("sun.solar_midnight", "", world)
    return _triggers(SUN_SENSORS[sensor], "", world) if sensor in SUN_SENSORS else []


def position_rules(world: World) -> Iterator[Rule]:
    """For each moment that a trigger names, the passive rule by which the sun passes the bounds that are near."""
    for kind, sort, band in _moments_named(world) if any(map(is_position, world.links.watched)) else ():
        is_morning = kind in ("sun.sunrise", "sun.dawn")
        unknown = Unknown(f"where the sun stands at {sort} {kind.removeprefix('sun.')}".replace("  ", " "))
        steps: list[Step] = []
        for bound in _bounds(_ELEVATION, band, world):
            steps.append(_passing(_ELEVATION, band.low if is_morning else band.high, bound, is_morning, unknown))
        half = _Band(Fraction(0), Fraction(180)) if is_morning else _Band(Fraction(180), Fraction(360))
        for bound in _bounds(_AZIMUTH, half, world):  # It turns the other way round in the south.
            clockwise, back = (
                _passing(_AZIMUTH, bound - way * _LONGEST_TURN, bound, way > 0, unknown) for way in (1, -1)
            )
            steps.append(Branch(unknown, (clockwise,), (back,), implied=True))
        if steps:
            world.guessed.update(filter(is_position, world.links.watched))
            yield Rule(unknown.text, then=tuple(steps), on=tuple(_triggers(kind, sort, world)), passive=True)


def _moments_named(world: World) -> Iterator[tuple[str, str, _Band]]:
    for origin, since in (("sunrise", SINCE_SUNRISE), ("sunset", SINCE_SUNSET)):
        if origin in world.links.origins or since in world.links.watched:
            yield f"sun.{origin}", "", _HORIZON
    for sort, band in _TWILIGHTS.items():
        for kind, period in (("sun.dawn", "morning"), ("sun.dusk", "evening")):
            if (DAILY, twilight(sort, period)) in world.moments:
                yield kind, sort, band


def _triggers(kind: str, sort: str, world: World) -> list[Trigger]:
    sources = sun_sources(kind, {"type": sort}, world)
    return [each for source in sources for each in (*source.triggers, *source.further())]


def _bounds(var: Var, band: _Band, world: World) -> list[Fraction]:
    """The bounds of triggers inside the band. For the elevation also its middle, if one hears every change."""
    named = {each for values in world.links.states_awaited(var) for each in values if isinstance(each, int | Fraction)}
    if var == _ELEVATION and any(
        isinstance(each, Change) and not each.not_target for each in world.links.watched.get(var, ())
    ):
        named.add((band.low + band.high) / 2)
    return sorted(Fraction(each) for each in named if band.low <= each <= band.high)


def _passing(var: Var, start: Fraction, bound: Fraction, is_upwards: bool, unknown: Expr) -> Step:
    """The step that may take it just past the bound, from anywhere between the start and there."""
    low, high = sorted((start, bound))
    test = all_of((Compare(">=", var, number(low)), Compare("<=", var, number(high)), unknown))
    return Branch(test, (Write(var, number(bound + (_PRECISION if is_upwards else -_PRECISION))),), implied=True)
