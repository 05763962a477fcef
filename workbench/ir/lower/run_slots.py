"""Where the runs of one automation are kept while they wait."""

import re
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from workbench.ir.constant_folding import guarded
from workbench.ir.lower.symbols import Symbols
from workbench.ir.tasks import ZERO
from workbench.model.expressions import UNSET, Compare, Expr, Var, all_of, number
from workbench.model.plain import PlainStep
from workbench.model.steps import Write


class RunSlot(NamedTuple):
    """One waiting run: a program counter over the points of its rule, a clock, and the values that it still needs."""

    name: str
    waiting: Var  # The point at which it waits, or zero.
    ready: Var  # The way in which it goes on in this instant, or zero.
    clock: Var
    saved: dict[Var, Var]
    holds: list[PlainStep]  # The steps that give up the states that its wait needs to last.

    @property
    def is_free(self) -> Expr:
        return all_of(Compare("==", var, ZERO) for var in (self.waiting, self.ready))

    def waits_at(self, point: int) -> Expr:
        return Compare("==", self.waiting, number(point))

    def release(self, way: int) -> list[PlainStep]:
        return [Write(self.waiting, ZERO), Write(self.ready, number(way)), *self.holds]

    def save(self, values: Mapping[Var, Expr]) -> list[PlainStep]:
        return [Write(self.saved[var], value) for var, value in values.items()]

    def restore(self, needed: Iterable[Var]) -> list[PlainStep]:
        moved = (step for var in needed for step in (Write(var, self.saved[var]), Write(self.saved[var], UNSET)))
        return [Write(self.ready, ZERO), *moved]

    def clear(self) -> list[PlainStep]:
        return [*self.release(0), *(Write(cell, UNSET) for cell in self.saved.values())]


def new_slot(symbols: Symbols, rule: str, serial: int, points: int, variables: Iterable[Var]) -> RunSlot:
    name = f"run {serial}" if serial > 1 else "run"
    return RunSlot(
        name,
        symbols.control(rule, f"{name} waits at", 0, points),
        symbols.flag(rule, f"{name} is ready"),
        symbols.clock(f"wait of {name} of {rule}"),
        {var: symbols.storage(rule, f"{name} {var.name}", lasting=True) for var in variables},
        [],
    )


def restores(write: Write) -> bool:
    """Whether it gives a variable of a run the value that was saved from it."""
    target, cell = write.target, write.value
    if not (isinstance(cell, Var) and (cell.scope, target.scope, cell.owner) == ("state", "state", target.owner)):
        return False
    return re.fullmatch(rf"run( \d+)? {re.escape(target.name)}", cell.name) is not None


def in_first_free(slots: Iterable[tuple[RunSlot, list[PlainStep]]], otherwise: list[PlainStep]) -> list[PlainStep]:
    """The steps of the first slot that is free."""
    for slot, steps in reversed(list(slots)):
        otherwise = guarded(slot.is_free, steps, otherwise)
    return otherwise
