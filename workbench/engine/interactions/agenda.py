"""Shares out effort among questions: a little for each, and then more for the hard ones while some is left."""

import math
from collections.abc import Callable, Iterable
from typing import Literal, NamedTuple, TypeAlias

from workbench.engine.abstraction.questions import FEW_RULES
from workbench.engine.abstraction.refinement import GENEROSITY, Refinement
from workbench.engine.interactions.findings import Ledger

_GLANCE = 0.1
_MOST_WASTED = 600_000  # On glances that did not end. After that, every question counts as hard.


class Retry(NamedTuple):
    """A further try of each hard question, with so many times its usual effort."""

    scale: float
    symbolic: bool = False
    most_steps: float = math.inf  # Of the first cone, if the retry is for small ones alone.


class Allowance(NamedTuple):
    """The effort for all the hard questions of one check together, and the retries in which it is spent."""

    retries: tuple[Retry, ...]
    effort: int
    effort_for_each: int = 0
    most_effort: int = 3_500_000


_IF_SMALL = Allowance((Retry(1, symbolic=True), Retry(GENEROSITY)), 3_000_000)


class Item(NamedTuple):
    """One question on the agenda.

    `begin` gives None if there is nothing left to ask, and may say that a glance is not worth it. `end` gets the
    answer, or None if none was sought. If a glance is not enough, the items that `divide` gives take its place.
    """

    rules: list[str]
    begin: Callable[[], Refinement | Literal["hard"] | None]
    end: Callable[[Refinement | None], None]
    divide: Callable[[Refinement | None], Iterable["Item"]] | None = None
    parts: int = 1  # Into how many it would be divided. A small project can afford a glance as long as all of theirs.
    size: int = 0  # Among the hard ones the small go first, since they are the most likely to end.


_Hard: TypeAlias = list[tuple[Item, Refinement | None]]


class Agenda:
    """The questions of one check, in the order in which they get effort.

    Its rules count as waiting in the ledger until their questions have ended. A small project has few questions, and
    gets more than the allowance `if_large`.
    """

    def __init__(self, ledger: Ledger, items: Iterable[Item], if_large: Allowance) -> None:
        self._ledger = ledger
        self._items = self._opened(items)
        self._is_small = len(ledger.system.rules) <= FEW_RULES
        self._allowance = _IF_SMALL if self._is_small else if_large
        self._spare = 0

    def run(self, text: str) -> None:
        retries, effort, effort_for_each, most_effort = self._allowance
        hard = sorted(self._glance_at_all(text), key=lambda each: each[0].size)
        self._spare = min(effort + effort_for_each * len(hard), most_effort)
        # What one question finds may answer another, so each is tried before any gets more.
        for retry in retries:
            hard = self._try_each(text, hard, retry)
        for item, answer in () if self._ledger.is_late else hard:
            item.end(answer)
            self._close(item)

    def _glance_at_all(self, text: str) -> _Hard:
        hard = _Hard()
        troubled: set[str] = set()
        wasted = 0
        for item in self._items:
            if self._ledger.is_late:
                break
            self._ledger.tell(text)
            is_hopeless = wasted > _MOST_WASTED or (item.rules and not item.divide and troubled.issuperset(item.rules))
            begun = "hard" if is_hopeless and not self._is_small else item.begin()
            answer = begun if isinstance(begun, Refinement) else None
            scale = min(1, _GLANCE * item.parts) if self._is_small else _GLANCE
            if begun is None or (answer and not answer.attempt(scale).needs_more):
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

    def _try_each(self, text: str, hard: _Hard, retry: Retry) -> _Hard:
        """Tries each question once more, and returns those that still need more."""
        left = _Hard()
        failed: set[str] = set()  # These rules are most likely left undecided, whatever else is found out about them.
        for item, begun in hard:
            if self._ledger.is_late:
                break
            self._ledger.tell(text)
            if self._spare <= 0 or (not self._is_small and item.rules and failed.issuperset(item.rules)):
                left.append((item, begun))
            elif not isinstance(answer := begun or item.begin(), Refinement):
                self._close(item)
            elif answer.is_larger_than(retry.most_steps):
                left.append((item, answer))
                failed.update(item.rules if answer.is_larger_than(math.inf) else ())
            else:
                self._spare += answer.effort
                self._spare -= answer.attempt(retry.scale, retry.symbolic).effort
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
