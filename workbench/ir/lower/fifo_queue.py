"""A first-in, first-out queue in a few variables: the wakings of a rule, or its queued runs."""

from collections.abc import Mapping, Sequence
from itertools import pairwise

from workbench.ir.constant_folding import guarded
from workbench.ir.lower.symbols import Symbols
from workbench.ir.tasks import ZERO
from workbench.model.expressions import TRUE, UNSET, Arithmetic, Compare, Expr, Not, Var, any_of, number
from workbench.model.plain import PlainStep, branch
from workbench.model.steps import Write

MANY = number(-1)
OVERFLOW = "how many more runs are waiting"

_ONE = number(1)


class Backlog:
    """A bounded queue in variables.

    Past its capacity the count is MANY: any number of entries with any data, which covers every longer queue.
    """

    def __init__(
        self, symbols: Symbols, owner: str, name: str, fields: Sequence[Var], capacity: int, lasting: bool
    ) -> None:
        self.capacity = capacity
        self.count = symbols.control(owner, name, -1, capacity) if lasting else symbols.flag(owner, name)
        symbols.counts[self.count] = range(MANY.data, capacity + 1)
        self.has_entries: Expr = Not(Compare("==", self.count, ZERO))
        self._more = overflow(symbols, owner, f"{name} goes on")
        # The newest entry is in the first cell, so that adding one needs no branch.
        self._cells = {
            field: [symbols.storage(owner, f"{name} {cell} {field.name}", lasting) for cell in range(capacity)]
            for field in fields
        }
        self._lost = {field: overflow(symbols, owner, f"{name} {field.name}", False) for field in fields}

    def push(self, data: Mapping[Var, Expr]) -> list[PlainStep]:
        stored: list[PlainStep] = [Write(self.count, Arithmetic("+", self.count, _ONE))]
        for field, cells in self._cells.items():
            stored += [Write(later, earlier) for earlier, later in reversed(list(pairwise(cells)))]
            stored.append(Write(cells[0], data.get(field, UNSET)))
        is_full = any_of(Compare("==", self.count, each) for each in (number(self.capacity), MANY))
        return [branch(is_full, [*self.clear(), Write(self.count, MANY)], stored)]

    def pop(self) -> list[PlainStep]:
        """Moves the oldest entry into the fields."""
        oldest: list[PlainStep] = []
        for cell in range(self.capacity if self._cells else 0):
            moved = [
                step
                for field, cells in self._cells.items()
                for step in (Write(field, cells[cell]), Write(cells[cell], UNSET))
            ]
            oldest += guarded(Compare("==", self.count, number(cell + 1)), moved)
        unknown: list[PlainStep] = [Write(field, lost) for field, lost in self._lost.items()]
        unknown.append(branch(Compare("==", self._more, TRUE), [], [Write(self.count, ZERO)]))
        known = [*oldest, Write(self.count, Arithmetic("-", self.count, _ONE))]
        return [branch(Compare("==", self.count, MANY), unknown, known)]

    def clear(self) -> list[PlainStep]:
        return [Write(self.count, ZERO), *(Write(cell, UNSET) for cells in self._cells.values() for cell in cells)]


def overflow(symbols: Symbols, owner: str, name: str, is_truth: bool = True, text: str = OVERFLOW) -> Var:
    """An unknown that stands for something about the runs beyond a capacity."""
    return symbols.unknown(OVERFLOW, f"{name} of {owner}", text, is_truth)


def is_overflow(var: Var) -> bool:
    return var.scope == "hidden" and var.owner == OVERFLOW
