"""Finds a run that races with a script which it has started and does not wait for.

Home Assistant hands a call for several entities to other tasks. From there on a started script no longer comes before
the next steps of its caller, although the model runs it up to its first wait.
"""

from collections.abc import Iterator
from itertools import takewhile

from workbench.ir.lower.home.intermediate_steps import ExitScope, Later, Piece, Pieces, walk_pieces
from workbench.language.printing import show
from workbench.model.expressions import Expr, Value, Var
from workbench.model.rules import Gap, Rule
from workbench.model.steps import ActionCall, Await, Delay, Step, Write


def started_script(step: Step, scripts: dict[str, Rule]) -> Rule | None:
    """The script that the step starts, if the calls that it begins with have one for several entities."""
    if not (isinstance(step, ActionCall) and step.action == "script.turn_on" and len(step.entities) == 1):
        return None
    script = scripts.get(step.entities[0])
    calls = takewhile(lambda each: isinstance(each, ActionCall), script.then if script else ())
    is_wide = any(isinstance(each, ActionCall) and len(each.entities) > 1 for each in calls)
    return script if is_wide else None


def races_with_caller(script: Rule, started: Pieces, following: Pieces) -> Iterator[Gap]:
    """A gap for each property that both are sure to set, to different values, before either waits."""
    theirs, ours = (dict(_sure_writes(each)) for each in (started, following))
    for var, value in theirs.items():
        if ours.get(var, value) != value:
            yield Gap(f"it starts {script.id} without waiting for it, and both set {show(var)}, in no fixed order")


def _sure_writes(pieces: Pieces) -> Iterator[tuple[Var, Expr]]:
    for piece in takewhile(lambda each: not _may_wait(each), _unconditional(pieces)):
        if isinstance(piece, Write) and piece.target.scope == "thing" and isinstance(piece.value, Value):
            yield piece.target, piece.value


def _unconditional(pieces: Pieces) -> Iterator[Piece]:
    for piece in pieces:
        if isinstance(piece, Later | ExitScope):
            yield from _unconditional(piece.usual if isinstance(piece, Later) else piece.body)
        else:
            yield piece


def _may_wait(piece: Piece) -> bool:
    return any(isinstance(each, Await | Delay) for each in walk_pieces([piece]))
