"""The one form that rule firings, transitions, input changes and tests all have."""

from collections.abc import Iterable, Sequence
from typing import Literal, TypeAlias

from workbench.model.expressions import TRUE, Expr, all_of
from workbench.model.plain import PlainStep
from workbench.model.refs import Ref
from workbench.workers.jobs import WorkerError

# A `test` changes nothing, and an `observer` changes only what a search keeps for itself.
CommandKind: TypeAlias = Literal["rule", "transition", "input", "observer", "test"]


class Command:
    """A guarded command. Two commands are equal only if they are one object, which makes them cheap keys."""

    __slots__ = ("event", "fair", "fired", "guard", "kind", "parts", "steps")

    def __init__(
        self,
        kind: CommandKind,
        guard: Expr = TRUE,
        steps: Sequence[PlainStep] = (),
        fired: tuple[Ref, ...] = (),
        event: str = "",
        fair: bool = False,
        parts: Sequence["Command"] = (),
    ) -> None:
        self.kind = kind
        self.guard = guard
        self.steps = tuple(steps)
        self.fired = fired
        self.event = event
        self.fair = fair  # It waits for nothing outside, so it cannot stay enabled for ever without being taken.
        self.parts = parts  # The commands that it takes together, if it is a joint one.


def jointly(parts: Iterable[Command], event: str, fair: bool = False) -> Command:
    """Joins commands into one. All the guards are read before any of the steps run."""
    parts = list(parts)
    steps = [step for part in parts for step in part.steps]
    fired = tuple(ref for part in parts for ref in part.fired)
    return Command("transition", all_of(part.guard for part in parts), steps, fired, event, fair, parts)


def unsupported(message: str) -> WorkerError:
    return WorkerError("unsupported", message)
