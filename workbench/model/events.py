"""The events that start an edge-triggered rule, and the variables that describe time and the event itself."""

import re
from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.expressions import Expr, Value, Var, rewrite, variables_in

DAY = 86400
WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
START = "homeassistant.start"  # The event of a runtime that has just started, which no earlier run survives.
DAILY = "time trigger"  # The event of a time of day that only the running system knows.

TIME_OF_DAY = Var("env", "", "time_of_day")  # Whole seconds since midnight.
WEEKDAY = Var("env", "", "weekday")
SINCE_SUNRISE = Var("env", "", "since_sunrise")  # Seconds since today's sunrise: negative from midnight until then.
SINCE_SUNSET = Var("env", "", "since_sunset")
CALENDAR = (TIME_OF_DAY, WEEKDAY, SINCE_SUNRISE, SINCE_SUNSET)

TRIGGER_ID = Var("thing", "trigger", "id")
TRIGGER_THING = Var("thing", "trigger", "thing")  # The Thing whose change started the run.
TRIGGER_FROM = Var("thing", "trigger", "from")
TRIGGER_TO = Var("thing", "trigger", "to")
TIMED_OUT = Var("thing", "trigger", "timed_out")  # Whether the run's last wait for an event ended without one.
ENDED_BY = Var("local", "", "ended by")  # The id of the trigger that ended the run's last wait for an event.

Hold: TypeAlias = Fraction | None  # How long a state must last before it counts. None is an unknown time.

ENTITY_ID = re.compile(r"[a-z_]+\.[a-z0-9_]+")  # The name of an entity of Home Assistant, or of one of its actions.


class Change(Struct, frozen=True, gc=False):
    """A variable takes a new value. An empty list of values allows any."""

    variable: Var
    source: tuple[Value, ...] = ()
    target: tuple[Value, ...] = ()
    not_source: tuple[Value, ...] = ()
    not_target: tuple[Value, ...] = ()
    whole: bool = False  # A change of any other property of the variable's Thing counts too.
    hold: Hold = Fraction(0)
    id: str = ""


class Becomes(Struct, frozen=True, gc=False):
    """A condition goes from false to true."""

    condition: Expr
    hold: Hold = Fraction(0)
    id: str = ""


class Event(Struct, frozen=True, gc=False):
    """A named event whose data has at least these entries."""

    name: str
    data: tuple[tuple[str, Value], ...] = ()
    id: str = ""


class At(Struct, frozen=True, gc=False):
    """A moment of each day, in seconds after midnight, sunrise or sunset."""

    seconds: int
    origin: Literal["midnight", "sunrise", "sunset"] = "midnight"
    id: str = ""


class Every(Struct, frozen=True, gc=False):
    """Each moment at which the time of day, less the offset, is a multiple of the period."""

    period: int
    offset: int = 0
    id: str = ""


class HomeTrigger(Event, frozen=True, gc=False):
    """Any other trigger of Home Assistant, with its kind as its name. Expansion turns it into those above."""

    settings: str = ""  # As a JSON object.


Trigger: TypeAlias = Change | Becomes | Event | At | Every


def event_data(key: str) -> Var:
    return Var("thing", "event", key)


def is_run_local(var: Var) -> bool:
    """Whether an edge-triggered rule reads the variable from the event that started it, and not from the world."""
    return var.scope == "thing" and var.owner in ("trigger", "event")


def has_entity_id(var: Var) -> bool:
    """Whether its Thing is named as an entity is. Only in a home does that make it one: see `Project.is_entity`."""
    return var.scope == "thing" and "." in var.owner


def expressions_of(triggers: Iterable[Trigger]) -> list[Expr]:
    return [
        trigger.variable if isinstance(trigger, Change) else trigger.condition
        for trigger in triggers
        if isinstance(trigger, Change | Becomes)
    ]


def trigger_variables(triggers: Iterable[Trigger]) -> list[Var]:
    """The variables that the triggers watch, each once."""
    return list(dict.fromkeys(var for each in expressions_of(triggers) for var in variables_in(each)))


def rewrite_triggers(triggers: Iterable[Trigger], change: Callable[[Expr], Expr]) -> tuple[Trigger, ...]:
    """Apply `change` to every expression node. A watched variable changes only if it stays a variable."""

    def changed(trigger: Trigger) -> Trigger:
        if isinstance(trigger, Becomes):
            return replace(trigger, condition=rewrite(trigger.condition, change))
        if isinstance(trigger, Change) and isinstance(variable := change(trigger.variable), Var):
            return replace(trigger, variable=variable)
        return trigger

    return tuple(map(changed, triggers))
