"""The trigger `time_pattern`."""

from collections.abc import Sequence
from itertools import groupby, pairwise, product
from typing import Any, NamedTuple

from workbench.ir.lower.home.literals import Malformed, as_json
from workbench.model.events import DAY, TIME_OF_DAY, At, Every, Trigger
from workbench.model.expressions import TRUE, Compare, Expr, Unknown, all_of, any_of, constant

UNITS = ("hours", "minutes", "seconds")

_MAX_PULSES, _MAX_MOMENTS, _MAX_WINDOWS = 12, 60, 24


class Pattern(NamedTuple):
    triggers: list[Trigger]
    guard: Expr = TRUE  # If the triggers come more often than the pattern, it tells which of their moments count.


def read_pattern(item: dict[Any, Any]) -> Pattern:
    hours, minutes, seconds = map(item.get, UNITS)
    if hours is None and minutes is None and seconds is None:
        raise Malformed("time_pattern needs hours, minutes or seconds")
    minutes = 0 if minutes is None and hours is not None else minutes
    parts = (_matching(hours, 24), _matching(minutes, 60), _matching(0 if seconds is None else seconds, 60))
    moments = [hour * 3600 + minute * 60 + second for hour, minute, second in product(*parts)]
    if len(moments) > 1 and _is_even(moments, DAY):
        return Pattern([Every(moments[1] - moments[0], moments[0])])
    if len(parts[0]) < 24 and len(moments) <= _MAX_MOMENTS:
        return Pattern(list(map(At, moments)))
    for period in (3600, 60):
        offsets = sorted({each % period for each in moments})
        if _is_even(offsets, period) or len(offsets) <= _MAX_PULSES:
            break
    pulses = [(period // len(offsets), offsets[0])] if _is_even(offsets, period) else [(period, at) for at in offsets]
    windows = _windows(sorted({each // period for each in moments}), period)
    guard = any_of(windows) if len(windows) <= _MAX_WINDOWS else Unknown(f"the time fits {as_json(item)}")
    return Pattern([Every(*each) for each in pulses], guard)


def _is_even(moments: Sequence[int], period: int) -> bool:
    return len({later - earlier for earlier, later in pairwise([*moments, moments[0] + period])}) == 1


def _windows(slots: list[int], length: int) -> list[Expr]:
    """A test for each run of hours or minutes of the day."""
    windows = []
    for _, run in groupby(enumerate(slots), lambda each: each[1] - each[0]):
        starts = [slot * length for _, slot in run]
        start, end = starts[0], starts[-1] + length
        after = Compare(">=", TIME_OF_DAY, constant(start)) if start else TRUE
        windows.append(all_of((after, Compare("<", TIME_OF_DAY, constant(end)) if end < DAY else TRUE)))
    return windows


def _matching(pattern: Any, count: int) -> range:
    text = "*" if pattern is None else str(pattern).strip()
    if text == "*":
        return range(count)
    digits = text.removeprefix("/")
    if (
        not (digits.isascii() and digits.isdigit() and len(digits) <= 2)
        or int(digits) >= count
        or (text != digits and not int(digits))
    ):
        raise Malformed(f"{text!r} is not a time pattern")
    return range(int(digits), int(digits) + 1) if text == digits else range(0, count, int(digits))
