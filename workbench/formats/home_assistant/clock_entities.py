"""Entities that follow the clock, written as the templates that give their states."""

from typing import Any

from workbench.formats.home_assistant.documents import listed
from workbench.ir.lower.home.literals import Malformed, time_of_day

_DAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_MOST_BLOCKS = 6  # Different ones. Each cuts the day into more pieces, which slows every search that reads the time.


def schedule_template(settings: dict[Any, Any]) -> str:
    """The template for a schedule. Empty if it has too many blocks, or one that cannot be read; it is then an input."""
    days: dict[str, list[int]] = {}
    try:
        for number, day in enumerate(_DAYS):
            for block in listed(settings.get(day)):
                days.setdefault(_between(block["from"], block["to"]), []).append(number)
    except (Malformed, KeyError, TypeError):
        return ""
    tests = (test if len(each) == 7 else f"now().weekday() in {each} and {test}" for test, each in days.items())
    return f"{{{{ 'on' if {' or '.join(tests)} else 'off' }}}}" if 0 < len(days) <= _MOST_BLOCKS else ""


def times_of_day_template(settings: dict[Any, Any]) -> str:
    """The template for a sensor of the platform `tod`. Empty unless it lies between two fixed times."""
    if any(settings.get(f"{key}_offset") for key in ("after", "before")):
        return ""
    try:
        return f"{{{{ {_between(settings.get('after'), settings.get('before'))} }}}}"
    except Malformed:
        return ""


def _between(start: Any, end: Any) -> str:
    end = "00:00" if str(end).startswith("24:") else end
    joint = "and" if time_of_day(start) < time_of_day(end) else "or"
    return f"(now() >= today_at('{start}') {joint} now() < today_at('{end}'))"
