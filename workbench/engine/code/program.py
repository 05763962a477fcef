"""A controller in no particular language. Every test and write in it is total: none depends on what unset means."""

from fractions import Fraction
from typing import Literal, NamedTuple, TypeAlias

from workbench.model.expressions import Expr, Value, Var
from workbench.model.refs import Ref
from workbench.model.rules import Variable

Kind: TypeAlias = Literal["truth", "text", "whole", "real"]
Role: TypeAlias = Literal["input", "output", "state", "internal", "scratch"]

ARGUMENT = "argument"  # The owner of the variable that stands for the new value in an input's setter.
RESOLUTION = Fraction(1, 1_000_000)  # Of time in seconds and, in C, of every number.
MOST_STEPS = 1000  # At one instant.


class Field(NamedTuple):
    """A variable of the controller. A `scratch` field is set before each use, so it is no part of the state."""

    var: Var
    title: str
    kind: Kind
    role: Role
    is_optional: bool
    initial: Value
    declared: Variable

    @property
    def is_clock(self) -> bool:
        return self.declared.type == "clock"


class Assign(NamedTuple):
    target: Var
    value: Expr


class IfThenElse(NamedTuple):
    condition: Expr
    then: "Statements"
    otherwise: "Statements"


class RuntimeCall(NamedTuple):
    """A call of the runtime: it queues an event, takes one from the queue, reports an output, or stops with a fault."""

    routine: Literal["enqueue", "dequeue", "emit", "halt"]
    text: str = ""


Statements: TypeAlias = tuple[Assign | IfThenElse | RuntimeCall, ...]


class CommandBody(NamedTuple):
    """The steps of one command. `fired` and `event` name it in a trace."""

    title: str
    statements: Statements
    fired: tuple[Ref, ...] = ()
    event: str = ""
    subject: Ref = Ref("project")


class Attempt(NamedTuple):
    """An action that is taken if its condition holds. Without one, the controller stops with the fault."""

    condition: Expr
    action: CommandBody | None
    is_transition: bool = False
    must_change: bool = False  # It does not count if it leaves everything as it was.
    fault: str = ""


class Reaction(NamedTuple):
    """For each machine the ways in which it can take an event, of which the first that is open is taken."""

    event: str
    arrival: CommandBody
    machines: dict[str, list[Attempt]]
    for_rules: Expr | None = None  # When the rules take an outside event that the machines do not.


class Deadline(NamedTuple):
    """A time to wake up.

    While the condition holds, something may change when the clock reaches the bound, or just after.
    """

    condition: Expr
    clock: Var
    bound: Expr


class Program(NamedTuple):
    name: str
    fields: dict[Var, Field]
    start: CommandBody
    first_event: str  # It is sent at the start, if a rule waits for it.
    urgent: list[Attempt]  # These come before a raised event.
    other: list[Attempt]
    raised: list[Reaction]
    outside: list[Reaction]
    setters: dict[Var, Statements]
    around_transitions: tuple[Statements, Statements]  # They wake the rules that watch what transitions change.
    invariant: Expr
    stops_time: Expr
    deadlines: list[Deadline]
    states: dict[Ref, Expr]

    @property
    def attempts(self) -> list[Attempt]:
        ways = (way for each in (*self.raised, *self.outside) for way in each.machines.values())
        return [*self.urgent, *self.other, *(each for way in ways for each in way)]

    @property
    def conditions(self) -> list[Expr]:
        tests = [each.condition for each in self.attempts] + [each.condition for each in self.deadlines]
        tests += [each.for_rules for each in self.outside if each.for_rules is not None]
        tests += [each.condition for each in self.statements if isinstance(each, IfThenElse)]
        return [*tests, self.invariant, self.stops_time, *self.states.values()]

    @property
    def actions(self) -> list[CommandBody]:
        arrivals = (each.arrival for each in (*self.raised, *self.outside))
        found = (self.start, *arrivals, *(each.action for each in self.attempts if each.action))
        return list(dict.fromkeys(found))

    @property
    def statements(self) -> list[Assign | IfThenElse | RuntimeCall]:
        """Every statement, those inside an `If` included."""
        blocks = (*(each.statements for each in self.actions), *self.setters.values(), *self.around_transitions)
        return [statement for block in blocks for statement in unnested(block)]

    def texts_of(self, routine: str) -> list[str]:
        return list(
            dict.fromkeys(s.text for s in self.statements if isinstance(s, RuntimeCall) and s.routine == routine)
        )


def unnested(statements: Statements) -> list[Assign | IfThenElse | RuntimeCall]:
    inner = (unnested(each.then + each.otherwise) if isinstance(each, IfThenElse) else () for each in statements)
    return [found for each, inside in zip(statements, inner, strict=True) for found in (each, *inside)]
