"""Rules, and the world that they act on."""

import re
from collections.abc import Iterable
from datetime import date
from fractions import Fraction
from typing import Literal, TypeAlias, get_args

from msgspec import Struct

from workbench.model.events import Trigger
from workbench.model.expressions import FALSE, TRUE, Expr, Value, Var
from workbench.model.steps import (
    Branch,
    FlowStep,
    HomeStep,
    Invoke,
    Let,
    Step,
    Write,
    flatten,
)

VariableType: TypeAlias = Literal["any", "boolean", "enumeration", "integer", "number", "text", "clock", "parameter"]
RunMode: TypeAlias = Literal["single", "restart", "queued", "parallel"]

# As the values of a numeric variable, they stand for whatever else than a number a copy can put there.
STRAY_TEXTS = ("not a number", "other")
# Digits, a UUID or what begins as one. The import numbers an id that is taken.
_GENERATED_ID = re.compile(r"(\d+|[\da-f-]{32,}|[\da-f]{8}-[\da-f]{4}-.*)( \(\d+\))?")
_FLOW_STEPS = frozenset(get_args(FlowStep | HomeStep))


class Agent(Struct, frozen=True, order=True, gc=False):
    tenant: str
    name: str


class Gap(Struct, frozen=True, gc=False):
    """Something in an imported rule that the model leaves out. It keeps the rule unverified.

    The user closes it by accepting it or, if it has a Thing and a command, by declaring an effect of that command.
    """

    reason: str
    thing: str = ""
    command: str = ""
    accepted: str = ""  # The user's reason.
    expires: date | None = None  # The last day of that acceptance, if it has one.


class Rule(Struct, frozen=True, gc=False):
    """An IoT rule or, with an agent, an agent rule.

    Without events in `on` it is level-triggered: it may fire whenever `when` holds.
    """

    id: str
    when: Expr = TRUE
    then: tuple[Step, ...] = ()
    thing: str = ""  # The Thing that bare names in its expressions belong to, if any.
    agent: Agent | None = None
    priority: int = 1  # The higher number wins, in a project whose runtime arbitrates.
    authority: int = 0
    on: tuple[Trigger, ...] = ()
    mode: RunMode = "single"
    description: str = ""
    extra: str = ""  # The fields of an imported rule that we do not know, as a JSON object, for the export.
    max_runs: int = 10  # How many runs the modes `queued` and `parallel` allow at once.
    enabled: bool = True  # Only an automation can be disabled. It is then exported, but takes no part in any check.
    gaps: tuple[Gap, ...] = ()
    entity: str = ""  # The entity through which other automations switch and trigger it.
    blueprint: str = ""  # The path of the blueprint that it is made from.
    variables: tuple[Let, ...] = ()  # Set before its condition is read.
    # Expansion sets the next three, on the helper rules that it makes.
    origin: str = ""  # The id of the author's rule that it acts for, which findings and traces name.
    passive: bool = False  # It only tells what the world does by itself, so its writes race with nothing.
    countdown: bool = False  # It is a timer, so starting it again at its end makes a clock and no loop.

    @property
    def title(self) -> str:
        """What to call it in a sentence. Home Assistant's editor makes up ids that are only digits."""
        return (_GENERATED_ID.fullmatch(self.id) and self.description.strip()) or self.id

    def open_gaps(self, effects: "Iterable[Effect]") -> list[Gap]:
        declared = {(each.cause.thing, each.cause.command) for each in effects if isinstance(each.cause, Invoke)}
        return [gap for gap in self.gaps if not gap.accepted and (gap.thing, gap.command) not in declared]

    @property
    def is_automation(self) -> bool:
        """Whether it runs on events or over time, and not at one instant whenever its condition holds."""
        if self.on or self.gaps or not self.enabled:
            return True
        if len(self.then) == 1 and type(self.then[0]) is Write:
            return False
        kinds = set(map(type, self.then))
        return not _FLOW_STEPS.isdisjoint(map(type, flatten(self.then)) if Branch in kinds else kinds)


class Variable(Struct, frozen=True):
    """A declaration. Variables of Things, tenants and the environment also exist without one."""

    var: Var
    type: VariableType = "any"
    values: tuple[str, ...] = ()  # Of an enumeration.
    low: Fraction | None = None
    high: Fraction | None = None
    unit: str = ""
    initial: Value | None = None  # None means unset, but 0 for a clock. A parameter that has one is a constant.
    input: bool = False  # It also changes from outside, although something in the project writes it.
    free_start: bool = False  # The clock starts at any value that `Project.initially` allows.
    may_be_negative: bool = False  # Of a clock. Expansion works it out.

    @property
    def is_numeric(self) -> bool:
        return self.type in ("integer", "number", "clock", "parameter")

    @property
    def listed(self) -> list[Value]:
        """The values that the type lists: the two truths of a boolean, and otherwise its `values`."""
        return [TRUE, FALSE] if self.type == "boolean" else [Value("text", each) for each in self.values]


def fits(declared: Variable, value: Value) -> bool:
    """Whether the declaration allows the value. A variable with a type and an initial value is never unset."""
    if declared.type == "any":
        return True
    if value.kind == "unset":
        return declared.initial is None and declared.type != "clock"
    if declared.is_numeric and declared.values == STRAY_TEXTS and not value.is_number:
        return True
    if declared.type == "enumeration":
        return value.kind == "text" and value.data in declared.values
    if not declared.is_numeric:
        return value.kind == declared.type
    return (
        value.is_number
        and (declared.type != "integer" or value.data.denominator == 1)
        and (declared.low is None or value.data >= declared.low)
        and (declared.high is None or value.data <= declared.high)
    )


class Effect(Struct, frozen=True):
    """A physical consequence of a command, or of writing a constant."""

    cause: Write | Invoke
    target: Var
    change: Literal["raises", "lowers", "sets"]
    value: Value | None = None  # What `sets` sets.
