"""The conditions `time` and `sun`, as tests of the calendar."""

from typing import Any

from workbench.ir.lower.home.literals import as_list, seconds_in, time_of_day
from workbench.model.events import SINCE_SUNRISE, SINCE_SUNSET, TIME_OF_DAY, WEEKDAY
from workbench.model.expressions import Compare, Comparison, Expr, all_of, any_of, constant


def on_weekdays(days: Any) -> Expr:
    return any_of(Compare("==", WEEKDAY, constant(str(day))) for day in as_list(days))


def time_window(item: dict[str, Any]) -> Expr:
    """The condition `time` as a test of the calendar. Raises Malformed if a bound is no time of day."""
    bounds: dict[Comparison, Any] = {">=": item.get("after"), "<": item.get("before")}
    given = {relation: time_of_day(bound) for relation, bound in bounds.items() if bound is not None}
    if given == {"<": 0}:  # A window from midnight to midnight is the whole day.
        given = {}
    tests = [Compare(relation, TIME_OF_DAY, constant(at)) for relation, at in given.items()]
    window = any_of(tests) if len(given) == 2 and given[">="] >= given["<"] else all_of(tests)
    return all_of((window, on_weekdays(item["weekday"]))) if item.get("weekday") else window


def sun_window(item: dict[str, Any]) -> Expr:
    """The condition `sun` as a test of the calendar.

    After sunset and before sunrise is the one window that spans midnight.
    """
    tests = []
    keys: dict[Comparison, str] = {">=": "after", "<": "before"}
    for relation, key in keys.items():
        if (event := item.get(key)) is not None:
            offset = constant(int(seconds_in(item.get(f"{key}_offset") or 0)))
            tests.append(Compare(relation, SINCE_SUNRISE if str(event).lower() == "sunrise" else SINCE_SUNSET, offset))
    return any_of(tests) if [test.left for test in tests] == [SINCE_SUNSET, SINCE_SUNRISE] else all_of(tests)
