"""Questions about edge-triggered rules."""

import re
from typing import ClassVar, Literal, TypeAlias

from msgspec import Struct

from workbench.model.events import CALENDAR, TIME_OF_DAY, Becomes, Change, Event, Trigger
from workbench.model.expressions import Unknown, Value, Var, walk
from workbench.model.properties import Property
from workbench.model.report import PropertyResult
from workbench.model.rules import Effect, Rule, Variable
from workbench.model.traces import Scenario, Simulation, Trace
from workbench.workers.jobs import Job

# A way in for the outside world: a variable, or an event by its name. TIME_OF_DAY stands for the clock and the sun.
Stimulus: TypeAlias = Var | str
GoalKind: TypeAlias = Literal[
    "starts", "bothStart", "wakes", "clash", "splits", "overrides", "outlives", "relays", "ignores", "loop", "spin"
]

QUIET = Var("hidden", "", "quiet")  # Nothing needs to happen: a level-triggered rule fires of its own accord.


class Slice(Struct, frozen=True):
    """Some rules, without the steps that cannot matter to the question."""

    rules: tuple[Rule, ...]
    effects: tuple[Effect, ...] = ()
    declarations: tuple[Variable, ...] = ()


class Question(Struct, frozen=True):
    """Whether the goal of `maude/automations-findings.maude` can be shown, from any state in which nothing runs."""

    part: Slice
    goal: GoalKind
    rules: tuple[str, ...]  # Those that the goal names. The level-triggered ones among them may fire from the start.
    variable: Var | None
    first: tuple[Stimulus, ...]
    later: tuple[Stimulus, ...] = ()  # What may happen while a run waits,
    further: int = 0  # and how many times.


class Answer(Struct, frozen=True):
    status: Literal["shown", "refuted", "limit", "hard"]  # A hard question needs a thorough try.
    values: tuple[Value, ...] = ()
    guessed: bool = False  # Every way to the goal needs some outcome of an unknown guard or value.
    cycle: tuple[str, ...] = ()  # The rules that keep firing.
    scenario: Scenario | None = None  # If the goal is refuted, a run that shows why.
    cycle_start: int | None = None  # The position of the first move that repeats.
    blurred: bool = False  # There were too many cases, so guards that the rules do not influence were taken as unknown.


class Ask(Job[list[Answer]], frozen=True):
    handler: ClassVar[str] = "workbench.engine.automations.questions:answer_all"

    questions: tuple[Question, ...]
    thorough: bool = False


class Replay(Job[Trace], frozen=True):
    handler: ClassVar[str] = "workbench.engine.automations.questions:replay"

    question: Question
    answer: Answer


class Decide(Job[PropertyResult], frozen=True):
    handler: ClassVar[str] = "workbench.engine.automations.properties:decide"

    part: Slice
    claim: Property
    outside: tuple[Stimulus, ...]


class Simulate(Job[Simulation], frozen=True):
    handler: ClassVar[str] = "workbench.engine.automations.simulation:simulate"

    part: Slice
    scenario: Scenario
    outside: tuple[Stimulus, ...]


class ListRuns(Job[list[Trace]], frozen=True):
    handler: ClassVar[str] = "workbench.engine.automations.simulation:list_runs"

    start: Simulate
    depth: int
    most: int


def stand_in(unknown: Unknown) -> Var:
    """An unknown part of a trigger is an input that is true or false, shared by all triggers with the same text."""
    return Var("hidden", "", unknown.text)


def is_open_ended(trigger: Trigger) -> bool:
    """Whether waiting for it is simply a wait of unknown length."""
    return isinstance(trigger, Becomes) and isinstance(trigger.condition, Unknown)


def things_named_in(trigger: Trigger) -> set[str]:
    """A trigger whose template we cannot read may follow any entity that the template names."""
    unknowns = (
        [node for node in walk(trigger.condition) if isinstance(node, Unknown)] if isinstance(trigger, Becomes) else []
    )
    return {name for each in unknowns for name in re.findall(r"\w+\.\w+", each.text.replace("states.", ""))}


def stimuli_of(trigger: Trigger) -> list[Stimulus]:
    if isinstance(trigger, Event):
        return [trigger.name]
    nodes = [trigger.variable] if isinstance(trigger, Change) else walk(getattr(trigger, "condition", TIME_OF_DAY))
    variables = (stand_in(node) if isinstance(node, Unknown) else node for node in nodes)
    return list(dict.fromkeys(TIME_OF_DAY if var in CALENDAR else var for var in variables if isinstance(var, Var)))
