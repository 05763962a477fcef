"""Shares out effort among questions: a little for each, and then more for the hard ones while some is left."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from workbench.engine.abstraction.refinement import FEW_RULES, GENEROSITY, Refinement
from workbench.engine.interactions.findings import Ledger

_GLANCE = 0.1
_MOST_WASTED = 1_500_000  # On first tries that did not end. After that, every question counts as hard.
# For all the hard questions of one check together.
_EFFORT_IF_LARGE, _EFFORT_IF_SMALL = 400_000, 3_000_000


class Item(NamedTuple):
    """One question on the agenda.

    `begin` gives None if there is nothing left to ask. `end` gets the answer, or None if none was sought.
    """

    rules: list[str]
    begin: Callable[[], Refinement | None]
    end: Callable[[Refinement | None], None]


class Agenda:
    """The questions of one check, in the order in which they get effort.

    Its rules count as waiting in the ledger until their questions have ended.
    """

    def __init__(self, ledger: Ledger, items: Iterable[Item]) -> None:
        self.items = list(items)
        self._ledger = ledger
        for rule in (rule for item in self.items for rule in item.rules):
            ledger.waiting[rule] += 1

    def run(self, text: str) -> None:
        ledger = self._ledger
        is_small = len(ledger.system.rules) <= FEW_RULES
        spare = _EFFORT_IF_SMALL if is_small else _EFFORT_IF_LARGE
        hard: list[tuple[Item, Refinement | None]] = []
        troubled: set[str] = set()
        wasted = 0
        for item in self.items:
            if ledger.is_late:
                return
            ledger.tell(text)
            if not is_small and (wasted > _MOST_WASTED or (item.rules and troubled.issuperset(item.rules))):
                hard.append((item, None))
            elif (answer := item.begin()) is None:
                self._close(item)
            elif answer.attempt(_GLANCE).needs_more:
                hard.append((item, answer))
                troubled.update(item.rules)
                wasted += answer.effort
            else:
                self._close(item, answer)
        # What one question finds may answer another, so each gets its turn before any gets more.
        for scale in (1, GENEROSITY) if is_small else (1,):
            turns, hard = hard, []
            for item, begun in turns:
                if ledger.is_late:
                    return
                ledger.tell(text)
                if spare <= 0 or (not is_small and item.rules and ledger.given_up.issuperset(item.rules)):
                    item.end(begun)
                    self._close(item)
                elif (answer := begun or item.begin()) is None:
                    self._close(item)
                else:
                    spare += answer.effort
                    if (answer if begun else answer.attempt(_GLANCE)).needs_more:
                        answer.attempt(scale)
                    spare -= answer.effort
                    if is_small and scale == 1 and answer.needs_more:
                        hard.append((item, answer))
                    else:
                        self._close(item, answer)

    def _close(self, item: Item, answer: Refinement | None = None) -> None:
        if answer:
            item.end(answer)
        for rule in item.rules:
            self._ledger.waiting[rule] -= 1
