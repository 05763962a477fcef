"""Steps: the writes, calls, waits and branches that a rule or a transition is made of."""

from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import TypeAlias, TypeGuard

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.events import Trigger, expressions_of, rewrite_triggers
from workbench.model.expressions import Compare, Expr, Var, rewrite
from workbench.model.traces import Message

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
    """A call of a tool. If the tool is declared, its declaration gives the capability and the jurisdiction."""

    tool: str
    arguments: tuple[tuple[str, Expr], ...]
    capability: str = ""
    jurisdiction: str = ""


class Approval(Struct, frozen=True, gc=False):
    """Asks for an approval, and goes on only if it is granted."""

    category: str


class Ask(Struct, frozen=True, gc=False):
    """Asks for an approval, and goes on at once. The answer comes later, or never."""

    category: str


class Revoke(Struct, frozen=True, gc=False):
    capability: str


class Announce(Struct, frozen=True, gc=False):
    """Puts a message in the trace, with the values that the arguments have here. Only expansion makes this step."""

    message: Message
    arguments: tuple[tuple[str, Expr], ...] | None = None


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
    implied: bool = False  # It is not in the text of the rule itself, so it is no fault if an arm is never taken.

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
    # If set, the timeout is sure to come but its length is not known: this template or phrase stands for it, and
    # `timeout` is the longest that it can be.
    unknown: str = ""


class While(Struct, frozen=True, gc=False):
    condition: Expr
    then: tuple["Step", ...]


class Turn(Struct, frozen=True, gc=False):
    """Lets other rules run before the next step, and no time passes. Only expansion makes this step."""


class Stop(Struct, frozen=True, gc=False):
    """Ends the run or, if it names another rule, the runs of that rule."""

    rule: str = ""


class Script(Struct, frozen=True, gc=False):
    """Foreign code, kept as written. An importer leaves every variable that it may write out of the model."""

    text: str


class Updates(Script, frozen=True, gc=False):
    """Assignments and calls in the language of templates, kept as written. Expansion gives them their meaning."""


class Atomic(Struct, frozen=True, gc=False):
    """Writes, and branches over them, that triggers see as one change. Only expansion makes this step."""

    then: tuple["Step", ...]
    interim: frozenset[Var] = frozenset()  # The run is sure to write these again in the same instant.


class ActionCall(Struct, frozen=True, gc=False):
    """A call of a Home Assistant action. This step and those after it are gone after expansion."""

    action: str  # Such as `light.turn_on`, or a template.
    entities: tuple[str, ...] = ()  # Each is an entity id or a template.
    target: str = ""  # The rest of the target, such as areas, as a JSON object.
    data: str = ""  # As a JSON object.
    response: str = ""  # The variable that gets its answer.
    tolerant: bool = False  # The run goes on if the device refuses.


class Option(Struct, frozen=True, gc=False):
    condition: Expr
    then: tuple["Step", ...]


class Choose(Struct, frozen=True, gc=False):
    """Runs the first option whose condition holds."""

    options: tuple[Option, ...]
    otherwise: tuple["Step", ...] = ()


class Repeat(Struct, frozen=True, gc=False):
    """Runs the steps a number of times, for each item of a list, or until a condition holds."""

    then: tuple["Step", ...]
    count: str = ""  # As JSON.
    items: str = ""  # As JSON.
    until: Expr | None = None


class Parallel(Struct, frozen=True, gc=False):
    """Starts all its branches, and lasts until the last one ends."""

    branches: tuple[tuple["Step", ...], ...]


class Block(Struct, frozen=True, gc=False):
    """A sequence inside another, which limits what a `Require` skips."""

    then: tuple["Step", ...]
    tolerant: bool = False  # A call in it that is refused ends only this sequence.


class Require(Struct, frozen=True, gc=False):
    """Skips the rest of the enclosing sequence unless the condition holds."""

    condition: Expr


class Let(Struct, frozen=True, gc=False):
    """Sets a variable that templates can read."""

    name: str
    value: str  # As JSON, in which any text may be a template.


class AwaitCondition(Struct, frozen=True, gc=False):
    """Waits until the condition holds, and not at all if it already does. The other fields are those of Await."""

    condition: Expr
    timeout: Fraction | None = None
    stops: bool = False
    unknown: str = ""


HomeStep: TypeAlias = ActionCall | Choose | Repeat | Parallel | Block | Require | Let | AwaitCondition
AgentStep: TypeAlias = ToolCall | Approval | Ask | Grant | Revoke
FlowStep: TypeAlias = Delay | Await | While | Turn | Stop
Step: TypeAlias = HomeStep | AgentStep | FlowStep | Write | Invoke | Announce | Raise | Branch | Script | Atomic


_NESTING = frozenset({Branch, While, Atomic, Choose, Repeat, Parallel, Block})


def is_pause(step: Step) -> TypeGuard[Await | Delay]:
    """Whether other rules can run while a run is at this step."""
    return isinstance(step, Await) or (isinstance(step, Delay) and step.seconds != 0)


def blocks_of(step: Step) -> tuple[tuple[Step, ...], ...]:
    """The lists of steps directly inside a step."""
    if isinstance(step, Branch):
        return step.then, step.otherwise
    if isinstance(step, Choose):
        return *(option.then for option in step.options), step.otherwise
    if isinstance(step, Parallel):
        return step.branches
    return (step.then,) if isinstance(step, While | Atomic | Repeat | Block) else ()


def with_blocks(step: Step, change: Callable[[tuple[Step, ...]], Iterable[Step]]) -> Step:
    """The step with `change` applied to each list of steps directly inside it."""
    if isinstance(step, Branch):
        return replace(step, then=tuple(change(step.then)), otherwise=tuple(change(step.otherwise)))
    if isinstance(step, Choose):
        options = tuple(Option(each.condition, tuple(change(each.then))) for each in step.options)
        return Choose(options, tuple(change(step.otherwise)))
    if isinstance(step, Parallel):
        return Parallel(tuple(tuple(change(each)) for each in step.branches))
    return replace(step, then=tuple(change(step.then))) if isinstance(step, While | Atomic | Repeat | Block) else step


def flatten(steps: Iterable[Step]) -> list[Step]:
    """Every step, those inside branches included."""
    flat: list[Step] = []
    _flatten_into(flat, steps)
    return flat


def _flatten_into(flat: list[Step], steps: Iterable[Step]) -> None:
    for step in steps:
        flat.append(step)
        if type(step) in _NESTING:
            for block in blocks_of(step):
                _flatten_into(flat, block)


def expressions_in(steps: Iterable[Step]) -> Iterator[Expr]:
    """The expressions that the steps evaluate; the targets of writes are not among them."""
    for step in flatten(steps):
        if isinstance(step, Write):
            yield step.value
        elif isinstance(step, Branch | While | Require | AwaitCondition):
            yield step.condition
        elif isinstance(step, Choose):
            yield from (option.condition for option in step.options)
        elif isinstance(step, Repeat) and step.until is not None:
            yield step.until
        elif isinstance(step, Await):
            yield from expressions_of(step.on)
        elif isinstance(step, Raise):
            yield from (value for _, value in step.data)
        elif isinstance(step, ToolCall | Announce):
            yield from (value for _, value in step.arguments or ())


def rewrite_steps(steps: Iterable[Step], change: Callable[[Expr], Expr]) -> tuple[Step, ...]:
    """Apply `change` to every expression node. A write's target changes only if it stays a variable."""

    def changed(step: Step) -> Step:
        if isinstance(step, Write):
            target = change(step.target)
            return Write(target if isinstance(target, Var) else step.target, rewrite(step.value, change))
        step = with_blocks(step, lambda block: rewrite_steps(block, change))
        if isinstance(step, Branch | While | Require | AwaitCondition):
            return replace(step, condition=rewrite(step.condition, change))
        if isinstance(step, Choose):
            options = (Option(rewrite(each.condition, change), each.then) for each in step.options)
            return replace(step, options=tuple(options))
        if isinstance(step, Repeat) and step.until is not None:
            return replace(step, until=rewrite(step.until, change))
        if isinstance(step, Await):
            return replace(step, on=rewrite_triggers(step.on, change))
        if isinstance(step, Raise):
            return Raise(step.event, tuple((key, rewrite(value, change)) for key, value in step.data))
        if isinstance(step, ToolCall | Announce) and step.arguments:
            return replace(step, arguments=tuple((key, rewrite(value, change)) for key, value in step.arguments))
        return step

    return tuple(map(changed, steps))
