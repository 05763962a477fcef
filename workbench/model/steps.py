"""What a rule or a transition does."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import TypeAlias

from msgspec import Struct

from workbench.model.events import Trigger, expressions_of, rewrite_triggers
from workbench.model.expressions import Compare, Expr, Value, Var, rewrite

HIGH_IMPACT = "high_impact"
DEFAULT_SHAPE = "default"


class Write(Struct, frozen=True, gc=False):
    target: Var
    value: Expr


class Invoke(Struct, frozen=True, gc=False):
    """A command to a Thing. It changes nothing unless a physical effect is declared for it."""

    thing: str
    command: str
    details: str = ""  # Its arguments, as a JSON object. They tell two commands apart and have no other meaning.


class ToolCall(Struct, frozen=True, gc=False):
    tool: str
    arguments: tuple[tuple[str, Value], ...]
    capability: str
    jurisdiction: str


class Approval(Struct, frozen=True, gc=False):
    category: str


class Grant(Struct, frozen=True, gc=False):
    capability: str
    shape: str = DEFAULT_SHAPE


class Raise(Struct, frozen=True, gc=False):
    event: str
    data: tuple[tuple[str, Expr], ...] = ()


class Delay(Struct, frozen=True, gc=False):
    seconds: Fraction


class Branch(Struct, frozen=True, gc=False):
    condition: Expr
    then: tuple["Step", ...]
    otherwise: tuple["Step", ...] = ()

    @property
    def toggled(self) -> Var | None:
        """The variable, if all that the branch does is to flip it between two values."""
        match self:
            case Branch(Compare("==", Var() as var, tested), [Write(target, other)], [back]):
                return var if target == var and other != tested and back == Write(var, tested) else None
        return None


class Await(Struct, frozen=True, gc=False):
    """Waits for one of the triggers, or until the timeout."""

    on: tuple[Trigger, ...]
    timeout: Fraction | None = None
    stops: bool = False  # The timeout ends the run.


class While(Struct, frozen=True, gc=False):
    condition: Expr
    then: tuple["Step", ...]


class Stop(Struct, frozen=True, gc=False):
    """Ends the run or, if it names another rule, the runs of that rule."""

    rule: str = ""


class Script(Struct, frozen=True, gc=False):
    """Foreign code, kept as written. An importer leaves every variable that it may write out of the model."""

    text: str


class Atomic(Struct, frozen=True, gc=False):
    """Writes, and branches over them, that triggers see as one change. Only expansion makes this step."""

    then: tuple["Step", ...]


Step: TypeAlias = (
    Write | Invoke | ToolCall | Approval | Grant | Raise | Delay | Branch | Await | While | Stop | Script | Atomic
)


def flatten(steps: Iterable[Step]) -> Iterator[Step]:
    """Every step, those inside branches included."""
    for step in steps:
        yield step
        if isinstance(step, Branch):
            yield from flatten(step.then + step.otherwise)
        elif isinstance(step, While | Atomic):
            yield from flatten(step.then)


def expressions_in(steps: Iterable[Step]) -> Iterator[Expr]:
    """The expressions that the steps evaluate; the targets of writes are not among them."""
    for step in flatten(steps):
        if isinstance(step, Write):
            yield step.value
        elif isinstance(step, Branch | While):
            yield step.condition
        elif isinstance(step, Await):
            yield from expressions_of(step.on)
        elif isinstance(step, Raise):
            yield from (value for _, value in step.data)


def rewrite_steps(steps: Iterable[Step], change: Callable[[Expr], Expr]) -> tuple[Step, ...]:
    """Apply `change` to every expression node. A write's target changes only if it stays a variable."""

    def changed(step: Step) -> Step:
        if isinstance(step, Write):
            target = change(step.target)
            return Write(target if isinstance(target, Var) else step.target, rewrite(step.value, change))
        if isinstance(step, Branch):
            then, otherwise = rewrite_steps(step.then, change), rewrite_steps(step.otherwise, change)
            return Branch(rewrite(step.condition, change), then, otherwise)
        if isinstance(step, While):
            return While(rewrite(step.condition, change), rewrite_steps(step.then, change))
        if isinstance(step, Atomic):
            return Atomic(rewrite_steps(step.then, change))
        if isinstance(step, Await):
            return Await(rewrite_triggers(step.on, change), step.timeout, step.stops)
        if isinstance(step, Raise):
            return Raise(step.event, tuple((key, rewrite(value, change)) for key, value in step.data))
        return step

    return tuple(map(changed, steps))
