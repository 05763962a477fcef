"""Steps that change nothing and say what a command is doing. Monitors, the dependency graph and timelines read them."""

from fractions import Fraction
from typing import Literal, TypeAlias

from workbench.model.expressions import Expr, Value, Var
from workbench.model.plain import Observation
from workbench.model.refs import Ref

# What a trigger asks of the values of its occasion: each variable has one of the values.
Demands: TypeAlias = tuple[tuple[Var, frozenset[Value]], ...]
RunStage: TypeAlias = Literal["started", "declined", "dropped", "queued", "released", "cancelled", "spun"]


class Requested(Observation, frozen=True):
    """Says that the next step writes a value which the rule asks for."""

    party: Ref
    target: Var
    value: Expr
    manner: Literal["sets", "adds", "toggles"] = "sets"


class Pushed(Observation, frozen=True):
    """Says that the next step raises or lowers a reading, as an effect of what the rule does."""

    party: Ref
    target: Var
    rises: bool


class Reported(Observation, frozen=True):
    """Says that the next step writes what the world does by itself."""

    target: Var
    value: Expr


class Did(Observation, frozen=True):
    """Something that a timeline mentions and that leaves no other sign."""

    text: str


class Woken(Observation, frozen=True):
    """Says that the task can run in this instant."""

    task: str
    cause: Var | str = ""  # The variable that changed, or the event.
    demands: Demands = ()


class TimerStarted(Observation, frozen=True):
    timer: str
    seconds: Fraction | None
    cause: Var | str = ""
    demands: Demands = ()


class TimerExpired(Observation, frozen=True):
    timer: str


class RunChanged(Observation, frozen=True):
    """A run of an automation has reached another stage. `spun` is the end of one round of a `while`."""

    rule: str
    stage: RunStage


def is_argument(var: Var | None) -> bool:
    """Whether the target of a request stands for an argument of a tool."""
    return var is not None and var.scope == "hidden"


def are_compatible(ours: Demands, theirs: Demands) -> bool:
    """Whether one occasion can meet both."""
    return not any(var == other and values.isdisjoint(wanted) for var, values in ours for other, wanted in theirs)
