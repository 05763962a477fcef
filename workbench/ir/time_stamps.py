"""When each timer of one cohort can end, as a few congruences on the time since the cohort's origin."""

from collections import defaultdict
from collections.abc import Collection, Container, Iterable, Sequence
from fractions import Fraction
from functools import lru_cache, reduce
from math import gcd, lcm
from typing import NamedTuple

from workbench.ir.dependencies import Action, DependencyGraph
from workbench.ir.lower.calendar import moment_period, origin_of, positions_of
from workbench.model.events import At, Every
from workbench.model.expressions import Number

_MOST_STAMPS = 8  # Of one action and one origin. More are joined.


class TimeStamp(NamedTuple):
    """The times `offset` plus any multiple of `period`, from an outside event or a moment of the calendar."""

    origin: str
    offset: Number
    period: Number | None = 0  # None stands for every time.

    def later(self, seconds: Number) -> "TimeStamp":
        if self.period is None:
            return self
        return self._replace(
            offset=_whole((self.offset + seconds) % self.period if self.period else self.offset + seconds)
        )

    def meets(self, other: "TimeStamp") -> bool:
        if self.origin != other.origin or self.period is None or other.period is None:
            return self.origin == other.origin
        return _divides(_gcd(self.period, other.period), self.offset - other.offset)

    def can_precede(self, other: "TimeStamp", within: Number) -> bool:
        """Whether one of its times can come before one of the other's, by less than so many seconds."""
        if self.origin != other.origin or self.period is None or other.period is None:
            return True
        period, gap = _gcd(self.period, other.period), other.offset - self.offset
        return 0 < ((gap % period or period) if period else gap) < within

    def covers(self, other: "TimeStamp") -> bool:
        if self.period is None or other.period is None:
            return self.origin == other.origin and self.period is None
        if not self.period:
            return self == other
        return self.origin == other.origin and not (
            other.period % self.period or (self.offset - other.offset) % self.period
        )

    def joined(self, other: "TimeStamp") -> "TimeStamp":
        if self.period is None or other.period is None:
            return TimeStamp(self.origin, 0, None)
        return TimeStamp(
            self.origin, self.offset, _gcd(_gcd(self.period, other.period), self.offset - other.offset)
        ).later(0)


OUTSIDE = TimeStamp("outside", 0)


class ExactDeadline(NamedTuple):
    timer: str
    stamp: TimeStamp


def stamp_of(moment: At | Every) -> TimeStamp:
    """The stamp of a time trigger. An uneven pattern is taken as the finest even one that holds it."""
    period = moment_period(moment)
    return reduce(
        TimeStamp.joined, (TimeStamp(origin_of(moment), each, period) for each in positions_of(moment, period))
    )


def stamps_in(
    graph: DependencyGraph, within: Container[Action], roots: Iterable[Action], untimed: Collection[Action]
) -> dict[Action, list[TimeStamp]]:
    """The times at which the roots can lead to each action, by way of those `within`.

    The `untimed` ones can run at any time.
    """
    found: dict[Action, list[TimeStamp]] = defaultdict(list)
    pending = [(each, stamp_of(each.moment) if each.moment else OUTSIDE) for each in roots]
    for origin in dict.fromkeys((OUTSIDE.origin, *(stamp.origin for _, stamp in pending))):
        pending += [(each, TimeStamp(origin, 0, None)) for each in untimed]
    seen: set[tuple[Action, TimeStamp]] = set()
    for action, stamp in pending:
        for target, delay in graph.onward(action):
            if delay is None or target not in within:
                continue
            if (target, later := stamp.later(delay) if delay else stamp) not in seen:
                seen.add((target, later))
                pending += [(target, added)] if (added := _added(found[target], later)) else []
    return found


def joins_of(stamps: Sequence[TimeStamp]) -> list[TimeStamp]:
    """For each origin, a stamp that covers all of its own."""
    origins = dict.fromkeys(each.origin for each in stamps)
    return [reduce(TimeStamp.joined, (each for each in stamps if each.origin == origin)) for origin in origins]


def _added(stamps: list[TimeStamp], new: TimeStamp) -> TimeStamp | None:
    """Makes the list cover the new stamp, and gives what it had to add for that."""
    # The stamp for every time stands beside the others, so that they stay exact where it plays no part.
    alike = [each for each in stamps if each.origin == new.origin and (each.period is None) == (new.period is None)]
    if any(each.covers(new) for each in alike):
        return None
    if len(alike) >= _MOST_STAMPS:
        new = reduce(TimeStamp.joined, alike, new)
    stamps[:] = sorted(
        [*(each for each in stamps if each not in alike or not new.covers(each)), new],
        key=lambda each: each.period is None,
    )
    return new


@lru_cache(maxsize=10_000)
def _gcd(one: Number, other: Number) -> Number:
    scale = lcm(one.denominator, other.denominator)
    return _whole(Fraction(gcd(int(one * scale), int(other * scale)), scale))


def _divides(period: Number, amount: Number) -> bool:
    return (amount % period if period else amount) == 0


def _whole(amount: Number) -> Number:
    return amount.numerator if amount.denominator == 1 else amount
