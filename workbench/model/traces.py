"""Runs of a project. One trace type serves conflicts, properties and simulation."""

from fractions import Fraction
from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.model.expressions import Value, Var
from workbench.model.refs import Ref

Bindings: TypeAlias = tuple[tuple[Var, Value], ...]


class Move(Struct, frozen=True, gc=False):
    """One step that can be replayed."""

    kind: Literal["fire", "input", "delay"]
    fired: tuple[Ref, ...] = ()  # A rule, or the transitions that are taken together.
    event: str = ""
    values: Bindings = ()  # The input's new value or, for a firing, the outcome of whatever is unknown in it.
    delay: Fraction = Fraction(0)


class Scenario(Struct, frozen=True, gc=False):
    """A run to be replayed: values that replace those of the initial state, then the moves."""

    start: Bindings = ()
    moves: tuple[Move, ...] = ()
    cast: tuple[str, ...] = ()  # If only some rules of the expanded project take part, their ids.
    skips_turns: bool = False  # Its moves take a run up to its next wait, with no turn for others on the way.


class Participant(Struct, frozen=True, gc=False):
    """Who sends or gets a message. A sequence diagram gives each a lifeline."""

    kind: Literal["outside", "approver", "agent", "machine", "tool"]
    name: str


class Message(Struct, frozen=True, gc=False):
    sender: Participant
    receiver: Participant
    text: str
    reply: bool = False


class TraceStep(Struct, frozen=True):
    move: Move | None  # None for the first state.
    text: str  # What happened, in a few words.
    changes: Bindings  # Every variable in the first state, and after that those that changed.
    states: tuple[Ref, ...] = ()  # The active states, outermost first.
    time: Fraction = Fraction(0)
    constraints: tuple[str, ...] = ()  # The symbolic state: all clock and parameter values possible on this path.
    messages: tuple[Message, ...] = ()  # Who told whom in this step, in order.


class Trace(Struct, frozen=True):
    """A run that Maude has replayed."""

    scenario: Scenario
    steps: tuple[TraceStep, ...]
    cycle_start: int | None = None  # After the last step the run goes on from this one, for ever.
    ending: str = ""  # Why the run shows what it is meant to show.

    def values_at(self, index: int) -> dict[Var, Value]:
        return {var: value for step in self.steps[: index + 1] for var, value in step.changes}


class NextMove(Struct, frozen=True):
    """Something that can happen next."""

    move: Move
    text: str


class Simulation(Struct, frozen=True):
    trace: Trace
    options: tuple[NextMove, ...]  # Firings, input changes, and delays up to each moment when something changes.
    inputs: tuple[Var, ...]
    time_can_pass: bool


class SearchNode(Struct, frozen=True):
    """A symbolic state near a path. Nodes refer to each other by position."""

    parent: int | None
    via: str
    text: str
    on_path: bool = False
    folded_into: int | None = None  # The search stopped here because that node covers this one.
