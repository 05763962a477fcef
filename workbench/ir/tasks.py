"""The parts of the transition system that automations lower to."""

from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from workbench.ir.commands import Command
from workbench.model.expressions import Value, Var
from workbench.model.refs import Ref

ZERO = Value("integer", 0)

# A `lazy` task may run whenever its guard holds, as a level-triggered rule does. The others are urgent. A `summary`
# resumes the runs beyond those that have a slot.
TaskKind: TypeAlias = Literal["start", "resume", "lazy", "summary"]


class Task(NamedTuple):
    """What a rule does in one step: from a trigger or the end of a wait, up to its next wait."""

    name: str
    rule: str
    kind: TaskKind
    command: Command
    flag: Var | None = None  # It is zero unless an urgent task is waiting to run.


class Timer(NamedTuple):
    """A delay, the time limit of a wait, or the time for which a state must last."""

    name: str
    rule: str
    control: Var
    running: Value  # The value of `control` while the timer runs.
    clock: Var | None
    seconds: Fraction | None  # None is an unknown time, which does end.
    expiry: Command
    is_wait: bool  # A run sleeps until it ends.
    unknown: str = ""
    # Any number of runs wait for it, so a start adds a deadline. No clock keeps those, and a zone lets it end at will.
    is_shared: bool = False

    @property
    def takes_time(self) -> bool:
        return self.seconds != 0


class Stimulus(NamedTuple):
    """Something from outside that starts an instant: a change of an input, or an event."""

    command: Command
    variable: Var | None = None
    new_value: Var | None = None  # The free variable that stands for what the input changes to.


def lazy_name(ref: Ref) -> str:
    """The name of the task of a level-triggered rule, or of a machine as a whole."""
    return f"{ref.kind} {ref.id}"
