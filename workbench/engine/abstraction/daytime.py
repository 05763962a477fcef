"""The calendar in the abstraction: each of its variables is one of the stretches between the times that tests name."""

from bisect import bisect_right
from collections.abc import Iterable, Sequence
from typing import NamedTuple, TypeAlias

from workbench.engine.abstraction.evaluation import Evaluator, Held, Valuation
from workbench.ir.dependencies import Action
from workbench.ir.lower.calendar import READINGS, SUN_LIMITS, Dial, Origin, cuts_in, dials_for
from workbench.model.events import DAY, WEEKDAY, WEEKDAYS
from workbench.model.expressions import Expr, Number, constant, number

Span: TypeAlias = tuple[Number, Number]  # From the first, up to but not including the second.


class Anchor(NamedTuple):
    """A place on a dial."""

    origin: Origin
    position: Number


class Daytime:
    def __init__(self, evaluator: Evaluator, conditions: Iterable[Expr], ticks: Sequence[Action]) -> None:
        cuts = cuts_in(conditions)
        self.ticks = {each.moment: each for each in ticks}
        self.dials: dict[Origin, Dial] = {
            origin: dial for origin, dial in dials_for(filter(None, self.ticks), {}).items() if dial.moments
        }
        self.slots = {origin: evaluator.slot(var) for origin, var in READINGS.items() if var in cuts}
        self._evaluator = evaluator
        self._anchors: dict[object, list[Anchor]] = {}
        self._possible: dict[object, bool] = {}
        self._starts: dict[Origin, list[int]] = {}
        for origin, slot in self.slots.items():
            lowest = 0 if origin == "midnight" else -DAY
            self._starts[origin] = [lowest, *sorted(cut for cut in cuts[READINGS[origin]] if lowest < cut < DAY)]
            evaluator.restrict(slot, [evaluator.encoder.value(number(each)) for each in self._starts[origin]])
        if WEEKDAY in cuts:
            evaluator.restrict(evaluator.slot(WEEKDAY), [evaluator.encoder.value(constant(day)) for day in WEEKDAYS])

    def anchors(self, origin: Origin, timed: frozenset[Action]) -> list[Anchor]:
        """The moments at which something is due. One stands for all that are alike, unless a `timed` tick is due."""
        if (origin, timed) not in self._anchors:
            found: dict[object, Anchor] = {}
            for anchor in (Anchor(origin, mark) for mark in self.dials[origin].marks):
                if due := tuple(self.due_at(anchor)):
                    found.setdefault((due, self._stretches(anchor)) if timed.isdisjoint(due) else anchor, anchor)
            self._evaluator.effort += len(self.dials[origin].marks)
            self._anchors[origin, timed] = list(found.values())
        return self._anchors[origin, timed]

    def due_at(self, anchor: Anchor) -> list[Action]:
        if anchor.position.denominator != 1:
            return []
        return [self.ticks[each] for each in self.dials[anchor.origin].due_at(int(anchor.position))]

    def until_next(self, anchor: Anchor) -> Number:
        dial = self.dials[anchor.origin]
        return dial.end_of(dial.phase_at(anchor.position)) - anchor.position

    def later(self, anchor: Anchor, seconds: Number) -> Anchor:
        return Anchor(anchor.origin, (anchor.position + seconds) % self.dials[anchor.origin].period)

    def place(self, case: Valuation, anchor: Anchor) -> None:
        """Narrows the anchor's own variable to the stretches that it can lie in."""
        if anchor.origin in self.slots:
            case.values[self.slots[anchor.origin]] = self._stretches(anchor)

    def after(self, case: Valuation, seconds: Number) -> dict[int, Held]:
        """The stretches that the readings of the valuation can lie in so much later."""
        found: dict[int, Held] = {}
        for origin, slot in self.slots.items():
            if slot in case.values:
                later = [(low + seconds, high + seconds) for low, high in self.spans(origin, case.values[slot])]
                # A reading of the sun is in a range of two days, and falls back by one at midnight.
                days = range(int(seconds // DAY) + 2)
                moved = [(low - day * DAY, high - day * DAY) for low, high in later for day in days]
                stretches = enumerate(self.spans(origin, None))
                found[slot] = sum(1 << at for at, stretch in stretches if _common([stretch], moved))
        return found

    def is_possible(self, case: Valuation, anchor: Anchor | None) -> bool:
        """Whether some day has a moment at which the time and the sun are all as the valuation says."""
        if self.slots.keys() <= {"midnight"} and (anchor is None or anchor.origin == "midnight"):
            return True
        held = tuple(case.values.get(self.slots.get(origin, -1)) for origin in READINGS)
        if (held, anchor) not in self._possible:
            self._possible[held, anchor] = self._fits(held, anchor)
        return self._possible[held, anchor]

    def _fits(self, readings: tuple[Held | None, ...], anchor: Anchor | None) -> bool:
        times: list[Span] = [(0, DAY)]
        for origin, held in zip(READINGS, readings, strict=True):
            spans = self.spans(origin, held)
            if anchor and anchor.origin == origin:
                spans = _common(spans, [(each, each + 1) for each in self._readings(anchor)])
            early, late = SUN_LIMITS.get(origin, (0, 0))
            times = _common(times, [(low + early, high + late) for low, high in spans])
        return bool(times)

    def spans(self, origin: Origin, held: Held | None) -> list[Span]:
        """The stretches that it stands for. A single value stands for the whole stretch that it lies in."""
        starts = self._starts.get(origin, [-DAY])
        if isinstance(held, str):
            value = self._evaluator.encoder.read(held)
            held = 1 << max(bisect_right(starts, value.data) - 1, 0) if value.is_number else None
        spans = zip(starts, [*starts[1:], DAY], strict=True)
        return [span for at, span in enumerate(spans) if held is None or held >> at & 1]

    def _readings(self, anchor: Anchor) -> Sequence[Number]:
        if anchor.origin != "midnight":
            return anchor.position, anchor.position - DAY
        period = self.dials["midnight"].period if "midnight" in self.dials else DAY
        return [anchor.position + period * turn for turn in range(DAY // period)]

    def _stretches(self, anchor: Anchor) -> int:
        if not (starts := self._starts.get(anchor.origin)):
            return 0
        return sum({1 << (bisect_right(starts, each) - 1) for each in self._readings(anchor)})


def _common(ours: Iterable[Span], theirs: Sequence[Span]) -> list[Span]:
    shared = ((max(low, start), min(high, end)) for low, high in ours for start, end in theirs)
    return [(low, high) for low, high in shared if low < high]
