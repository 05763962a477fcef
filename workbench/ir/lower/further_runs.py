"""The parallel runs of an automation beyond those that have a slot."""

from collections.abc import Iterable, Sequence

from workbench.ir.constant_folding import guarded, substituted
from workbench.ir.lower.fifo_queue import overflow
from workbench.ir.lower.symbols import Symbols
from workbench.ir.tasks import ZERO
from workbench.model.expressions import TRUE, Compare, Expr, Var, all_of, any_of, number
from workbench.model.plain import PlainStep
from workbench.model.steps import Write

FURTHER_RUNS = "how many more runs are going on"

_ONE = number(1)


class FurtherRuns:
    """Keeps at which points such runs have waited, and neither their number nor their variables.

    Whatever would wake one of them lets any number go on, none included.
    """

    def __init__(self, symbols: Symbols, rule: str, points: int) -> None:
        self._symbols = symbols
        self._rule = rule
        self.waiting = {
            point: symbols.control(rule, f"further runs wait at {point}", 0, 1) for point in range(1, points + 1)
        }

    @property
    def may_be_too_many(self) -> Expr:
        """Whether the rule has as many runs as its mode allows."""
        return all_of([any_of(map(self.wait_at, self.waiting)), self._guess("is full")])

    def wait_at(self, point: int) -> Expr:
        return Compare("==", self.waiting[point], _ONE)

    def join(self, point: int) -> PlainStep:
        return Write(self.waiting[point], _ONE)

    def flag(self, way: int) -> Var:
        """It is up while they may go on in that way."""
        return self._symbols.flag(self._rule, f"further runs take way {way}")

    def release(self, way: int) -> PlainStep:
        return Write(self.flag(way), _ONE)

    def are_released(self, way: int) -> Expr:
        return Compare("==", self.flag(way), _ONE)

    def go_on(self, way: int, needed: Iterable[Var], known: Expr, code: Sequence[PlainStep]) -> list[PlainStep]:
        """The steps in which one more of them runs the code, or the last has done so. Its variables meet `known`."""
        lost = {var: self._unknown(f"further {var.name}", is_truth=False) for var in needed}
        goes_on = all_of([self._guess("further run"), substituted(known, lost)])
        return guarded(goes_on, [*map(Write, lost, lost.values()), *code], [Write(self.flag(way), ZERO)])

    def clear(self) -> list[PlainStep]:
        return [Write(var, ZERO) for var in self.waiting.values()]

    def _guess(self, name: str) -> Expr:
        return Compare("==", self._unknown(name, is_truth=True), TRUE)

    def _unknown(self, name: str, is_truth: bool) -> Var:
        return overflow(self._symbols, self._rule, name, is_truth, FURTHER_RUNS)
