"""Steps that go on beside the run that started them: a script that is only started, or a parallel branch."""

from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction

from msgspec.structs import replace

from workbench.ir.lower.home.frames import EVERYTHING, Frame, Level
from workbench.ir.lower.home.intermediate_steps import If, Later, Piece, Pieces, core_steps
from workbench.ir.lower.home.pruning import pruned
from workbench.model.events import ENDED_BY, TIMED_OUT, Event, Trigger, event_data, is_run_local
from workbench.model.expressions import Compare, Expr, Var, constant, variables_in
from workbench.model.rules import Rule, RunMode
from workbench.model.steps import (
    Await,
    Branch,
    Delay,
    Raise,
    Step,
    Write,
    blocks_of,
    expressions_in,
    flatten,
    rewrite_steps,
    with_blocks,
)

_ENTRY, _NO_ENTRY = "entry", constant(-1)
PAUSE = Delay(Fraction(0))  # What follows it is handed over, and goes on within the same instant.


def waiting(frame: Frame, wait: Await, triggers: Callable[[], list[Trigger]] = list) -> Piece:
    """The wait, with its further triggers, and cut short when a script that it is inside is stopped."""
    frame.unit.waits += 1
    frame.unit.changed.append(EVERYTHING)
    level = frame.level

    def make() -> list[Piece]:
        on = (*(triggers() or wait.on), *(trigger for _, trigger, _ in _interruptions(level)))
        is_delay = not on and not wait.unknown and wait.timeout
        return [Delay(wait.timeout) if is_delay and wait.timeout else replace(wait, on=on), *leaving_if_stopped(level)]

    return Later(make, [wait])


def leaving_if_stopped(level: Level) -> list[Piece]:
    """The pieces that leave each level which has been stopped, for the second pass."""
    return [If(test, level.leave(stopped)) for stopped, _, test in reversed(list(_interruptions(level)))]


def _interruptions(level: Level | None) -> Iterator[tuple[Level, Trigger, Expr]]:
    while level:
        if found := level.interruption():
            yield level, *found
        level = level.outer


class Thread:
    """Steps that go on beside their caller.

    The caller runs the steps up to their first wait, as Home Assistant does, and a helper rule runs the rest.
    """

    def __init__(self, frame: Frame, what: str, mode: RunMode, max_runs: int) -> None:
        self._world, author = frame.world, frame.unit.author
        self.id = f"{what} of {author.id} ({next(frame.world.serials)})"
        self._rule = Rule(
            self.id, on=(Event(self.id),), mode=mode, max_runs=max_runs, origin=author.origin or author.id
        )
        self._rests: dict[tuple[Step, ...], int] = {}
        frame.world.helpers.append(self._rules)

    def start(self, pieces: Pieces) -> Piece:
        return Later(lambda: self._split(core_steps(pieces)), pieces)

    def refuse(self) -> Raise:
        """Tells the helper rule of a call that was dropped, as a trigger that its condition declines."""
        self._rule = replace(self._rule, when=Compare("!=", event_data(_ENTRY), _NO_ENTRY))
        return Raise(self.id, ((_ENTRY, _NO_ENTRY),))

    def _split(self, steps: tuple[Step, ...]) -> tuple[Step, ...]:
        for index, step in enumerate(steps):
            if _waits([step]):
                before, rest = steps[:index], steps[index + 1 :]
                if isinstance(step, Branch) and (step.then == (PAUSE,) or not _waits(rest)):
                    return *before, with_blocks(step, lambda arm: self._split(arm + rest))  # noqa: B023
                return *before, self._handing_over(pruned(steps[index:], self._world.causes))
        return steps

    def _handing_over(self, steps: tuple[Step, ...]) -> Raise:
        """The event that hands the steps to the helper rule, with the variables of the run that they need."""
        needed = sorted(set(_needed(steps, set())))
        keys = {var: f"{var.owner} {var.name}".strip() for var in needed}
        own = {var: Var("local", "", key) for var, key in keys.items()}
        rest = (
            *(Write(own[var], event_data(keys[var])) for var in needed),
            *rewrite_steps(steps, lambda node: own.get(node, node) if isinstance(node, Var) else node),
        )
        entry = constant(self._rests.setdefault(rest, len(self._rests)))
        return Raise(self.id, ((_ENTRY, entry), *((keys[var], var) for var in needed)))

    def _rules(self) -> list[Rule]:
        steps: tuple[Step, ...] = ()
        for rest, entry in reversed(self._rests.items()):
            steps = (Branch(Compare("==", event_data(_ENTRY), constant(entry)), rest, steps, True),) if steps else rest
        return [replace(self._rule, then=steps)] if steps else []


def handed_over(event: Raise, thread: Rule) -> tuple[Step, ...]:
    """The steps of a thread's helper rule that the event starts."""
    entry, steps = dict(event.data).get(_ENTRY), thread.then
    while (
        len(steps) == 1
        and isinstance(choice := steps[0], Branch)
        and event_data(_ENTRY) in variables_in(choice.condition)
    ):
        steps = (
            choice.then
            if choice.condition == Compare("==", event_data(_ENTRY), entry or _NO_ENTRY)
            else choice.otherwise
        )
    return () if entry == _NO_ENTRY else steps


def _waits(steps: Sequence[Step]) -> bool:
    return any(isinstance(step, Delay | Await) for step in flatten(steps))


def _needed(steps: Sequence[Step], assigned: set[Var]) -> Iterator[Var]:
    """The variables of the run that the steps may read before they set them."""
    for step in steps:
        for expression in expressions_in([with_blocks(step, lambda _: ())]):
            for var in variables_in(expression):
                if (
                    (var.scope == "local" or is_run_local(var))
                    and var not in (TIMED_OUT, ENDED_BY)
                    and var not in assigned
                ):
                    yield var
        for block in blocks_of(step):
            yield from _needed(block, set(assigned))
        if isinstance(step, Write):
            assigned.add(step.target)
