"""Marks the writes that a run is sure to replace after a turn. Only its last write of an instant can race."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.home.literals import UNAVAILABLE, state_of
from workbench.model.expressions import Compare, Not, Var, variables_in
from workbench.model.footprints import targets_in
from workbench.model.steps import Atomic, Branch, Step, Stop, Turn, While, Write, is_pause


class _Ahead(NamedTuple):
    """The variables that a run is sure to set before it waits or ends."""

    written: frozenset[Var] = frozenset()
    after_a_turn: frozenset[Var] = frozenset()


def with_interim_writes(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Takes the steps of a run that nothing can cancel at a turn."""
    return _marked(steps, _Ahead())[0]


def _marked(steps: Sequence[Step], ahead: _Ahead) -> tuple[tuple[Step, ...], _Ahead]:
    """The steps with their marks, and what lies ahead of them if that lies behind them."""
    marked: list[Step] = []
    for step in reversed(steps):
        if isinstance(step, Turn):
            ahead = _Ahead(ahead.written, ahead.written)
        elif is_pause(step) or isinstance(step, Stop):
            ahead = _Ahead()
        elif isinstance(step, While):
            step, ahead = While(step.condition, with_interim_writes(step.then)), _Ahead()
        elif isinstance(step, Branch) and not step.toggled:
            (then, ours), (otherwise, theirs) = (_marked(arm, ahead) for arm in (step.then, step.otherwise))
            ahead = _Ahead(*(_either(step, *arms) for arms in zip(ours, theirs, strict=True)))
            step = replace(step, then=then, otherwise=otherwise)
        elif isinstance(step, Write | Atomic):
            inner = step.then if isinstance(step, Atomic) else (step,)
            if interim := ahead.after_a_turn.intersection(targets_in(inner)):
                step = Atomic(inner, interim)
            writes = (each for each in inner if isinstance(each, Write) and each.target.scope == "thing")
            replaced = (each.target for each in writes if each.target not in variables_in(each.value))
            ahead = ahead._replace(written=ahead.written.union(replaced))
        marked.append(step)
    return tuple(reversed(marked)), ahead


def _either(branch: Branch, then: frozenset[Var], otherwise: frozenset[Var]) -> frozenset[Var]:
    """Those that are set on either way. A device that has taken one write is available for the next."""

    def is_always_reached(var: Var) -> bool:
        return branch.implied and branch.condition == Not(Compare("==", state_of(var.owner), UNAVAILABLE))

    return frozenset(var for var in then if var in otherwise or is_always_reached(var))
