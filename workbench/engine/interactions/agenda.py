"""Shares out effort among questions: a little for each, and then more for the hard ones while some is left."""

from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple

from workbench.engine.abstraction.refinement import FEW_RULES, GENEROSITY, Refinement
from workbench.engine.interactions.findings import Ledger

_GLANCE = 0.1
# The further tries: how many times its usual effort a question gets, and whether a SAT solver is to be used.
_TURNS_IF_SMALL = (1, True), (GENEROSITY, False)
_TURNS_IF_LARGE = (0.3, True), (1, True), (3, True)
_FEW_LEFT = 2  # In a large project, only so many questions get more than the usual effort.
_MOST_WASTED = 1_500_000  # On glances that did not end. After that, every question counts as hard.
# For all the hard questions of one check together.
_EFFORT_IF_LARGE, _EFFORT_IF_SMALL = 1_500_000, 3_000_000


class Item(NamedTuple):
    """One question on the agenda.

    `begin` gives None if there is nothing left to ask, and may say that a glance is not worth it. `end` gets the
    answer, or None if none was sought. If a glance is not enough, the items that `divide` gives take its place.
    """

    rules: list[str]
    begin: Callable[[], Refinement | Literal["hard"] | None]
    end: Callable[[Refinement | None], None]
    divide: Callable[[Refinement | None], Iterable["Item"]] | None = None
    parts: int = 1  # Into how many it would be divided. A glance at all of them together may take that much longer.


class Agenda:
    """The questions of one check, in the order in which they get effort.

    Its rules count as waiting in the ledger until their questions have ended.
    """

    def __init__(self, ledger: Ledger, items: Iterable[Item]) -> None:
        self._ledger = ledger
        self.items = self._opened(items)
        self._is_small = len(ledger.system.rules) <= FEW_RULES
        self._spare = _EFFORT_IF_SMALL if self._is_small else _EFFORT_IF_LARGE

    def run(self, text: str) -> None:
        hard = self._glance_at_all(text)
        # What one question finds may answer another, so each gets its turn before any gets more.
        for scale, symbolic in _TURNS_IF_SMALL if self._is_small else _TURNS_IF_LARGE:
            if scale <= 1 or self._is_small or len(hard) <= _FEW_LEFT:
                hard = self._give_turns(text, hard, scale, symbolic)
        for item, answer in () if self._ledger.is_late else hard:
            item.end(answer)
            self._close(item)

    def _glance_at_all(self, text: str) -> list[tuple[Item, Refinement | None]]:
        hard: list[tuple[Item, Refinement | None]] = []
        troubled: set[str] = set()
        wasted = 0
        for item in self.items:
            if self._ledger.is_late:
                break
            self._ledger.tell(text)
            is_hopeless = wasted > _MOST_WASTED or (item.rules and not item.divide and troubled.issuperset(item.rules))
            begun = "hard" if is_hopeless and not self._is_small else item.begin()
            answer = begun if isinstance(begun, Refinement) else None
            if begun is None or (answer and not answer.attempt(min(1, _GLANCE * item.parts)).needs_more):
                self._close(item, answer)
                continue
            troubled.update(item.rules if answer else ())
            wasted += answer.effort if answer else 0
            if item.divide:
                hard += [(each, None) for each in self._opened(item.divide(answer))]
                self._close(item)
            else:
                hard.append((item, answer))
        return hard

    def _give_turns(
        self, text: str, items: list[tuple[Item, Refinement | None]], scale: float, symbolic: bool
    ) -> list[tuple[Item, Refinement | None]]:
        """Gives those that still need more."""
        ledger, left = self._ledger, list[tuple[Item, Refinement | None]]()
        failed: set[str] = set()  # A further question about these rules alone would most likely fail too.
        for item, begun in items:
            if ledger.is_late:
                break
            ledger.tell(text)
            if self._spare <= 0 or (scale >= 1 and not self._is_small and item.rules and failed.issuperset(item.rules)):
                left.append((item, begun))
            elif not isinstance(answer := begun or item.begin(), Refinement):
                self._close(item)
            else:
                self._spare += answer.effort
                self._spare -= answer.attempt(scale, symbolic).effort
                if answer.needs_more:
                    left.append((item, answer))
                    failed.update(item.rules)
                else:
                    self._close(item, answer)
        return left

    def _opened(self, items: Iterable[Item]) -> list[Item]:
        items = list(items)
        for rule in (rule for item in items for rule in item.rules):
            self._ledger.waiting[rule] += 1
        return items

    def _close(self, item: Item, answer: Refinement | None = None) -> None:
        if answer:
            item.end(answer)
        for rule in item.rules:
            self._ledger.waiting[rule] -= 1
