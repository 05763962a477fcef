"""Entities that follow the clock, written as the templates that give their states."""

from typing import Any

from workbench.formats.home_assistant.documents import listed
from workbench.ir.lower.home.literals import Malformed, seconds_in, time_of_day
from workbench.model.events import DAY

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_SUN = ("sunrise", "sunset")
_MOST_BLOCKS = 24  # Different ones. Each cuts the day into more pieces, which slows every search that reads the time.


def schedule_settings(settings: dict[Any, Any]) -> dict[str, Any]:
    """A schedule as a template entity. Empty if it has no block, or one that cannot be read; it is then an input."""
    days: dict[str, list[int]] = {}
    edges: list[tuple[str, int]] = []
    try:
        for number, day in enumerate(_DAYS):
            for block in listed(settings.get(day)):
                days.setdefault(_between(block["from"], block["to"]), []).append(number)
                edges += (_edge(block[key]) for key in ("from", "to"))
    except (Malformed, KeyError, TypeError):
        return {}
    if len(days) > _MOST_BLOCKS:
        return _changing_at(edges)
    tests = (test if len(each) == 7 else f"now().weekday() in {each} and {test}" for test, each in days.items())
    return {"state": f"{{{{ 'on' if {' or '.join(tests)} else 'off' }}}}"} if days else {}


def times_of_day_settings(settings: dict[Any, Any]) -> dict[str, Any]:
    """A sensor of the platform `tod` as a template entity. Empty if a bound cannot be read."""
    start, end = (settings.get(key) for key in ("after", "before"))
    try:
        edges = [_edge(settings.get(key), settings.get(f"{key}_offset")) for key in ("after", "before")]
        is_plain = all(each not in _SUN for each in (start, end)) and edges == [_edge(start), _edge(end)]
        return {"state": f"{{{{ {_between(start, end)} }}}}"} if is_plain else _changing_at(edges)
    except Malformed:
        return {}


def _changing_at(edges: list[tuple[str, int]]) -> dict[str, Any]:
    """The settings of an entity whose state is not worked out, and may change at each of these moments."""
    return {"state": "{{ 'on' if is_within_its_times() else 'off' }}", "edges": sorted(set(edges))}


def _edge(time: Any, offset: Any = None) -> tuple[str, int]:
    """The origin of a moment, and its seconds from there."""
    seconds = int(seconds_in(offset or 0))
    if time in _SUN:
        return time, seconds
    return "midnight", (seconds + (0 if str(time).startswith("24:") else time_of_day(time))) % DAY


def _between(start: Any, end: Any) -> str:
    end = "00:00" if str(end).startswith("24:") else end
    joint = "and" if time_of_day(start) < time_of_day(end) else "or"
    return f"(now() >= today_at('{start}') {joint} now() < today_at('{end}'))"
