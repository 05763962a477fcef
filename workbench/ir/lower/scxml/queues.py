"""The events of one SCXML session: what each carries, the external queue, and the timers of delayed sends."""

from fractions import Fraction
from itertools import pairwise

from msgspec import Struct

from workbench.ir.lower.scxml.blocks import branching
from workbench.ir.lower.scxml.values import UNDEFINED, Datum, datum, opaque, record
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Var, all_of, constant, number
from workbench.model.machines import Duty
from workbench.model.steps import Raise, Step, Write, flatten


class Occurrence(Struct, frozen=True):
    """An event with the fields of `_event`."""

    name: str
    type: str = "internal"
    data: Datum = UNDEFINED
    sendid: Datum = UNDEFINED
    origin: Datum = UNDEFINED
    origintype: Datum = UNDEFINED
    invokeid: Datum = UNDEFINED
    is_pattern: bool = False  # It stands for any event that its name matches.

    @property
    def value(self) -> Datum:
        carried = [(field, getattr(self, field)) for field in ("data", "sendid", "origin", "origintype", "invokeid")]
        named = [("name", opaque("string") if self.is_pattern else datum(self.name))]
        return record([*named, ("type", datum(self.type) if self.type else opaque("string")), *carried, _RAW])


_RAW = ("raw", opaque())


def unknown_occurrence(pattern: str, invokeid: Datum | None = None) -> Occurrence:
    return Occurrence(pattern, "", opaque(), opaque(), opaque(), opaque(), invokeid or opaque(), is_pattern=True)


def is_set(flag: Var) -> Expr:
    return Compare("==", flag, TRUE)


class ExternalQueue:
    """A session's external queue, as a few variables.

    Each place holds the name of a private event, or false. An event that finds it full may arrive at any time.
    """

    def __init__(self, machine: str, length: int) -> None:
        self._machine = machine
        self._places = [Var("state", machine, f"external event {position}") for position in range(length)]

    def clear(self) -> list[Step]:
        return [Write(place, FALSE) for place in self._places]

    def push(self, event: str, may_be_dropped: bool) -> tuple[Step, ...]:
        steps: tuple[Step, ...] = () if may_be_dropped else (Write(self.overflowed(event), TRUE),)
        for place in reversed(self._places):
            steps = branching(Compare("==", place, FALSE), [Write(place, constant(event))], steps)
        return steps

    def overflowed(self, event: str) -> Var:
        return Var("state", self._machine, f"{event} found the queue full")

    def starts_with(self, event: str) -> Expr:
        return Compare("==", self._places[0], constant(event))

    def pop(self) -> list[Step]:
        return [*(Write(place, later) for place, later in pairwise(self._places)), Write(self._places[-1], FALSE)]


class DelayedSend:
    """One delayed send. Two of its events can be pending exactly; any more may arrive at any time before the last.

    Without a known delay, they may arrive at any time at all.
    """

    def __init__(
        self,
        machine: str,
        name: str,
        seconds: Fraction | None,
        sendid: Datum,
        delivery: tuple[Step, ...],
        is_single: bool,
        may_be_dropped: bool,
    ) -> None:
        self.sendid, self.delivery = sendid, delivery
        self._name, self._seconds = name, seconds
        slots = [] if seconds is None else [name] if is_single else [name, f"{name}, again"]
        self._pending = [Var("state", machine, f"{slot} is pending") for slot in slots]
        self.clocks = [Var("hidden", machine, f"{machine} timer of {slot}") for slot in slots]
        is_needless = (is_single and slots) or may_be_dropped
        self._untimed = None if is_needless else Var("state", machine, f"{name} is pending untimed")

    @property
    def only_posts(self) -> bool:
        """Whether its event goes into an external queue, and nothing else happens."""
        return not any(isinstance(step, Raise) for step in flatten(self.delivery))

    @property
    def has_several(self) -> Expr:
        return all_of(map(is_set, self._pending)) if len(self._pending) > 1 else FALSE

    def start(self) -> tuple[Step, ...]:
        steps: tuple[Step, ...] = (Write(self._untimed, TRUE),) if self._untimed else ()
        for position in reversed(range(len(self.clocks))):
            arm = (Write(self._pending[position], TRUE), Write(self.clocks[position], number(0)))
            steps += arm if position == len(self.clocks) - 1 else ()  # The last slot is for the latest send.
            steps = branching(is_set(self._pending[position]), steps, arm)
        return steps

    def cancel(self) -> list[Step]:
        return [Write(flag, FALSE) for flag in (*self._pending, self._untimed) if flag]

    def duties(self) -> list[Duty]:
        duties = []
        for position, (pending, clock) in enumerate(zip(self._pending, self.clocks, strict=True)):
            assert self._seconds is not None
            flags = [pending, *([self._untimed] if position and self._untimed else [])]
            steps = (*(Write(flag, FALSE) for flag in flags), *self.delivery)
            description = f"the {'second ' * position}delay of {self._name} ends"
            duties.append(Duty(description, is_set(pending), steps, (clock, self._seconds)))
        if self._untimed:
            guard = all_of([is_set(self._untimed), Unknown(f"when {self._name} arrives")])
            duties.append(Duty(f"the unknown delay of {self._name} ends", guard, self.delivery, optional=True))
        return duties
