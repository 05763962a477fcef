"""The step `parallel`."""

import dataclasses
from collections.abc import Sequence

from workbench.ir.lower.home.frames import Frame, Level
from workbench.ir.lower.home.intermediate_steps import Exit, ExitScope, If, Later, Piece, branch, is_set, walk_pieces
from workbench.ir.lower.home.threads import Thread, leaving_if_stopped, waiting
from workbench.ir.lower.home.variables import assigned_in
from workbench.language.printing import show
from workbench.model.events import Becomes
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Expr,
    Unknown,
    Var,
    any_of,
    negation,
)
from workbench.model.rules import Gap
from workbench.model.steps import (
    Await,
    Raise,
    Step,
    Stop,
    Write,
)


class _ParallelBranch(Level):
    """One branch of a `parallel`. One that ends the run spares the others, and the run ends when they have."""

    def __init__(self, frame: Frame, endings: dict[Level, Var], has_flags: Expr) -> None:
        super().__init__(frame.level)
        self.flag = frame.local("branch has ended")
        self.is_read = False  # After that only a script that is stopped can end it, which is tested after the join.
        self._frame, self._endings, self._has_flags = frame, endings, has_flags

    def leave(self, target: Level) -> list[Piece]:
        if self.is_read:
            return [Exit(self.flag)]
        ending = self._endings.setdefault(target, _shared_flag(self._frame, "ends"))
        return [*branch(self._has_flags, [Write(ending, TRUE)]), Exit(self.flag)]


def _shared_flag(frame: Frame, what: str) -> Var:
    return Var("state", frame.unit.author.id, f"branch {next(frame.world.serials)} {what}")


def _contested(branches: list[ExitScope]) -> Var | None:
    """A variable that two of them are sure to leave with different values."""
    written: dict[Var, Expr] = {}
    for each in branches:
        certain = (step for piece in each.body for step in (piece.usual if isinstance(piece, Later) else [piece]))
        for target, value in {step.target: step.value for step in certain if isinstance(step, Write)}.items():
            if target.scope == "thing" and written.setdefault(target, value) != value:
                return target
    return None


def parallel(branches: Sequence[Sequence[Step]], frame: Frame) -> list[Piece]:
    """The branches tell their run through flags that they have ended.

    Where runs can overlap in this step, the flags are the first one's. How the step ends for the others is unknown.
    """
    can_overlap = frame.unit.rule.mode == "parallel" or (frame.can_overlap and frame.detached > 0)
    is_first, is_taken = frame.local("is first"), _shared_flag(frame, "is taken")
    has_flags = is_set(is_first) if can_overlap else TRUE
    endings: dict[Level, Var] = {}
    regions: list[tuple[ExitScope, bool]] = []
    for steps in branches:
        level, waits = _ParallelBranch(frame, endings, has_flags), frame.unit.waits
        inner = dataclasses.replace(frame, level=level, variables=dict(frame.variables), can_overlap=True)
        regions.append((ExitScope(level.flag, frame.world.sequence(steps, inner)), frame.unit.waits > waits))
        level.is_read = True
        if regions[-1][1]:
            frame.forget(name for name in assigned_in(steps) if name != "wait")
        else:
            frame.variables |= inner.variables
    if contested := _contested([region for region, has_waits in regions if not has_waits]):
        frame.unit.gaps.append(Gap(f"parallel branches set {show(contested)} to different values, in no fixed order"))
    # The run itself does the last branch. Branches that only send messages can go before it.
    regions.sort(key=lambda each: each[1] or any(isinstance(piece, Write | Raise) for piece in walk_pieces([each[0]])))
    pieces = branch(has_flags, [Write(each, FALSE) for each in endings.values()])
    running = []
    for region, has_waits in regions[:-1]:
        if not has_waits:
            pieces.append(region)
            continue
        thread = Thread(frame, "a parallel branch", "parallel" if can_overlap else "restart", frame.unit.rule.max_runs)
        running.append(flag := _shared_flag(frame, "runs"))
        begins, ends = (branch(has_flags, [Write(flag, each)]) for each in (TRUE, FALSE))
        pieces.append(thread.start([*begins, region, *ends]))
        frame.cleanups += [Stop(thread.id), Write(flag, FALSE)]
    pieces += [region for region, _ in regions[-1:]]
    outer, unknown = frame.level, "how the parallel branches end in a run that overlaps another"
    if running:
        is_busy = any_of(map(is_set, running))
        join = If(is_busy, [waiting(frame, Await((Becomes(negation(is_busy)),)))])
        pieces += branch(has_flags, [join], [waiting(frame, Await((), unknown=unknown))] if can_overlap else [])
    can_wait = any(has_waits for _, has_waits in regions)
    if can_overlap and can_wait and (running or endings):
        taking = If(is_set(is_taken), [Write(is_first, FALSE)], [Write(is_first, TRUE), Write(is_taken, TRUE)])
        pieces = [taking, *pieces, If(has_flags, [Write(is_taken, FALSE)])]
        frame.cleanups.append(Write(is_taken, FALSE))
    elif can_overlap:
        pieces.insert(0, Write(is_first, TRUE))
    if can_wait:
        pieces.append(Later(lambda: leaving_if_stopped(outer)))
    for target, flag in endings.items():
        leaving = outer.leave(target)
        otherwise = [If(Unknown(unknown), leaving)] if can_overlap and can_wait else []
        pieces += branch(has_flags, [If(is_set(flag), [Write(flag, FALSE), *leaving])], otherwise)
    return pieces
