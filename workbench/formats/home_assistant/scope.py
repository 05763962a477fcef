"""What is known at one point of an automation: its variables, and the ways in which it was started."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

from workbench.formats.home_assistant.configuration import Configuration
from workbench.formats.home_assistant.documents import Rejected, Tagged, Unreadable, listed, place_of
from workbench.formats.home_assistant.meanings import (
    Cases,
    Meaning,
    NotUnderstood,
    Numeric,
    Waited,
    cases_of,
    scalar_in,
)
from workbench.formats.home_assistant.scalars import STATE, entity_ids, is_opaque, seconds_in, state_of
from workbench.formats.home_assistant.templates import NEW_ATTRIBUTES, Templates
from workbench.language.printing import show
from workbench.model.events import TIMED_OUT, TRIGGER_FROM, TRIGGER_ID, TRIGGER_THING, event_data, is_run_local
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Value, Var, constant, variables_in
from workbench.model.rules import Gap
from workbench.model.sources import BORROWED, EXCLUSIVE

UNKNOWN = Tagged("!unknown", "", "", 0)
MAX_ITEMS = 20_000  # Steps, conditions and triggers of one automation, with its scripts and scenes written out.


class Variable:
    """A link in the chain of definitions. Its template is read when it is first needed."""

    def __init__(self, name: str, data: Any, earlier: "Variable | None", epoch: int) -> None:
        self.name, self.data, self.earlier, self.epoch = name, data, earlier, epoch
        self.meaning: Meaning | None = None

    def chain(self) -> Iterator["Variable"]:
        link: Variable | None = self
        while link:
            yield link
            link = link.earlier


class Scope:
    def __init__(self, configuration: Configuration) -> None:
        self.configuration = configuration
        self.templates = Templates(self._lookup, self._read)
        self.variables = Variable("", UNKNOWN, None, 0)
        self.epoch = 0  # Goes up with each write or wait, after which a value that was read earlier may be out of date.
        self.things: list[str] | None = None  # What `trigger.entity_id` can be; None if the trigger is not known.
        self.momentary = False  # Every trigger is an event entity, whose attributes are the data of its events.
        self.called = False  # These steps belong to a script or automation that is run by a call, with no trigger.
        self.subject = ""  # The entity that every trigger watches, if there is one.
        self.button = ""  # The event entity that every trigger watches, if there is one.
        self.has_event_data = True  # What the triggers give a run is modelled as the data of an event.
        self.waited: tuple[int, Expr] | None = None  # An epoch, and whether the wait that began it was completed.
        self.given: tuple[Expr, ...] = ()  # What the automation's condition says of the first epoch.
        self.ages: dict[Expr, Fraction] = {}  # While the condition is read: the longest that a state can have held.
        self.gaps: list[Gap] = []
        self.meanings: list[tuple[str, str]] = []
        self.borrowed: dict[Expr, None] = {}  # The tests inside calls.
        self._left = MAX_ITEMS
        self.exclusive: dict[str, None] = {}  # The called scripts that wait, and allow one run at a time.

    def meanings_of_calls(self) -> list[tuple[str, str]]:
        return [*((BORROWED, show(each)) for each in self.borrowed), *((EXCLUSIVE, each) for each in self.exclusive)]

    def spend(self, items: int = 1) -> None:
        self._left -= items
        if self._left < 0:
            raise Unreadable(f"with its scripts and scenes it has more than the limit of {MAX_ITEMS:,} steps")

    def define(self, definitions: Any) -> None:
        for name, data in definitions.items() if isinstance(definitions, dict) else ():
            self.spend()
            self.variables = Variable(str(name), data, self.variables, self.epoch)

    def is_enabled(self, item: Any) -> bool:
        return not isinstance(item, dict) or self.templates.condition(item.get("enabled", True)) != FALSE

    def literal(self, data: Any) -> Any:
        """The data with its templates replaced by their constant values. Raises NotUnderstood."""
        if not is_opaque(data):
            return data
        self.spend()
        if isinstance(data, dict):
            return {key: self.literal(value) for key, value in data.items()}
        if isinstance(data, list):
            return list(map(self.literal, data))
        return plain(self.templates.meaning(data))

    def duration(self, data: Any) -> Fraction | None:
        """None if it depends on something unknown."""
        try:
            seconds = seconds_in(self.literal(data))
        except NotUnderstood:
            return None
        if seconds < 0:
            raise Rejected("a duration cannot be negative")
        return seconds

    def entities(self, data: Any) -> list[str]:
        """Raises NotUnderstood."""
        names = entity_ids(self.literal(data))
        self.spend(len(names))
        self.configuration.used.update(names)
        return [self.configuration.registered.get(name, name) for name in names]

    def items(self, data: Any, what: str) -> Iterator[tuple[int, Any]]:
        """The enabled items of a list, with their positions."""
        for index, item in enumerate(listed(data)):
            self.spend()
            if not isinstance(item, dict | list) and not (what == "a condition" and isinstance(item, str | bool)):
                if item is not None:
                    raise Unreadable(f"expected {what}, found {str(item)[:40]!r}", place_of(data))
            elif self.is_enabled(item):
                yield index, item

    def current(self, var: Var) -> Value | None:
        """The value that the condition has just found."""
        tests = (each for each in self.given if isinstance(each, Compare) and not self.epoch)
        values = (each.right for each in tests if (each.operator, each.left) == ("==", var))
        return next((each for each in values if isinstance(each, Value)), None)

    def as_triggered(self, var: Var) -> Var:
        """Until the first write or wait, the attributes of an event entity are the data of the event."""
        is_data = var.owner == self.button and var.name != STATE and not self.epoch and not self.called
        return event_data(var.name) if is_data else var

    def _lookup(self, name: str) -> Meaning:
        if name == "wait" and self.waited and self.waited[0] == self.epoch:
            return Waited(self.waited[1])
        variable = next((each for each in self.variables.chain() if each.name == name), None)
        if variable is None:
            raise NotUnderstood
        if variable.meaning is None:
            outer, self.variables = self.variables, variable.earlier or self.variables
            data, variable.data = variable.data, UNKNOWN  # If it is not understood, it is not read again.
            try:
                variable.meaning = self.templates.meaning(data)
                if isinstance(data, dict | list) and is_opaque(data):
                    variable.meaning = None
                    variable.meaning = self.literal(data)
            finally:
                self.variables = outer
        if variable.epoch != self.epoch and _reads_the_world(variable.meaning):
            raise NotUnderstood
        return variable.meaning

    def _read(self, var: Var) -> Meaning:
        if var.owner == "event" and not self.has_event_data:
            raise NotUnderstood
        if var.owner not in ("trigger", NEW_ATTRIBUTES):
            return self.as_triggered(var)
        if self.called:
            raise NotUnderstood
        if var.owner == NEW_ATTRIBUTES and self.momentary:
            return event_data(var.name)
        if var.owner == NEW_ATTRIBUTES or (self.things is None and var != TRIGGER_ID):
            # Until the first write or wait, the entity is as the trigger left it.
            if not self.subject or self.epoch or var in (TRIGGER_FROM, TRIGGER_THING):
                raise NotUnderstood
            return state_of(self.subject, var.name if var.owner == NEW_ATTRIBUTES else None)
        if var == TRIGGER_THING and self.things and len(self.things) <= 8:
            *others, last = map(constant, self.things)
            return cases_of([*((Compare("==", var, thing), thing) for thing in others), (TRUE, last)])
        return var


def plain(meaning: Meaning) -> Any:
    """The YAML value of a constant meaning. Raises NotUnderstood."""
    if isinstance(meaning, Value):
        return scalar_in(meaning)
    if isinstance(meaning, list | dict) and not is_opaque(meaning):
        return meaning
    raise NotUnderstood


def _reads_the_world(meaning: Any) -> bool:
    if isinstance(meaning, Waited) or TIMED_OUT in variables_in(meaning):
        return True
    if isinstance(meaning, Cases):
        return any(_reads_the_world(part) for case in meaning.cases for part in case)
    return not all(map(is_run_local, variables_in(meaning.var if isinstance(meaning, Numeric) else meaning)))
