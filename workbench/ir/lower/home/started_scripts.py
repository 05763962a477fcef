"""A script that a run has started and does not wait for, where the next steps of that run can overtake it.

Home Assistant hands a call for several entities to other tasks. From there on a started script no longer comes before
the next steps of its caller, which can then race with it or stop it.
"""

from collections.abc import Iterable, Iterator, Sequence
from itertools import product, takewhile

from workbench.ir.lower.home.entities import may_be_one
from workbench.ir.lower.home.frames import EVERYTHING, Frame, StartedScript
from workbench.ir.lower.home.intermediate_steps import ExitScope, If, Later, Piece, Pieces, branch
from workbench.ir.lower.home.literals import domain_of
from workbench.ir.lower.home.threads import PAUSE, leaving_if_stopped
from workbench.language.printing import show
from workbench.model.expressions import Expr, Unknown, Value, Var
from workbench.model.rules import Gap
from workbench.model.steps import ActionCall, Await, Delay, Step, Write


def giving_way(step: Step, pieces: list[Piece], reached: Sequence[str], frame: Frame) -> list[Piece]:
    """The pieces of a step that has reached these entities. If it is such a call, the caller may go on first."""
    script, level = frame.started, frame.level
    if not script or not isinstance(step, ActionCall) or domain_of(step.action) in ("script", "automation"):
        return pieces
    is_wide = len(set(reached)) > 1 or EVERYTHING in reached or domain_of(step.action) in ("homeassistant", "scene")
    if not is_wide or frame.unit.settled > script.position:
        return pieces
    script.gives_way = True
    pause = branch(Unknown(f"whether {script.name} falls behind its caller"), [PAUSE])
    return [
        Later(lambda: pause if script.is_overtaken else []),
        *pieces,
        Later(lambda: leaving_if_stopped(level) if script.is_overtaken else []),
    ]


def overtaking(script: StartedScript, pieces: Pieces, is_stop: bool) -> Iterator[Gap]:
    """Notes a later step of the caller. Gives a gap for each property that both may set, to different values."""
    if not script.gives_way:
        return
    script.is_overtaken |= is_stop
    theirs, ours = (_last_writes(each, {}) for each in (script.pieces, pieces))
    for (one, these), (other, those) in product(theirs.items(), ours.items()):
        if may_be_one(one, other) and len(these | those) > 1:
            script.is_overtaken = True
            if sum(isinstance(each, Value) for each in these | those) > 1:
                told = f"both set {show(other)}, in no fixed order"
                yield Gap(f"it starts {script.name} without waiting for it, and {told}")


def _last_writes(pieces: Pieces, before: dict[Var, set[Expr]]) -> dict[Var, set[Expr]]:
    """The values that each property may have been set to last, when the steps end or first wait."""
    last = dict(before)
    for piece in takewhile(lambda each: not isinstance(each, Await | Delay), _unwrapped(pieces)):
        if isinstance(piece, Write) and piece.target.scope == "thing":
            last[piece.target] = {piece.value}
        elif isinstance(piece, If):
            one, other = _last_writes(piece.then, last), _last_writes(piece.otherwise, last)
            last = {var: one.get(var, set()) | other.get(var, set()) for var in one | other}
    return last


def _unwrapped(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        if isinstance(piece, Later | ExitScope):
            yield from _unwrapped(piece.usual if isinstance(piece, Later) else piece.body)
        else:
            yield piece
