"""One running SCXML document: its data, its events, and the sessions that it invokes."""

from collections import Counter
from collections.abc import Container, Mapping, Sequence
from fractions import Fraction

from msgspec.structs import replace

from workbench.ir.lower.rules import fault
from workbench.ir.lower.scxml.blocks import branching
from workbench.ir.lower.scxml.data_model import Cases, DataModel, merged
from workbench.ir.lower.scxml.queues import DelayedSend, ExternalQueue, Occurrence, unknown_occurrence
from workbench.ir.lower.scxml.values import UNDEFINED, Datum, datum, opaque
from workbench.language.scxml import KEPT_ATTRIBUTE
from workbench.model.event_sources import EventSources
from workbench.model.expressions import TRUE, Compare, Var, constant
from workbench.model.machines import EVERY_EVENT, Machine, event_matches, event_name, private_event
from workbench.model.steps import Raise, Step

PROCESSOR = "http://www.w3.org/TR/scxml/#SCXMLEventProcessor"
NO_EVENT = "none"  # What `current_event` holds before the first one.

_GENERATED = ".generated"
_QUEUE_LENGTH = 4  # A burst from outside can fill any queue, and each place multiplies the states.
_MOST_VARIANTS = 16  # Of one event. Any further one has opaque data.


class ScxmlSession:
    """One running SCXML document.

    Events that only it can take are private: one name for each combination of the fields of `_event`.
    """

    def __init__(
        self, machine: Machine, typed: Mapping[str, Cases], text: str, overheard: Container[str], sources: EventSources
    ) -> None:
        """Makes the session. `text` is all its code. Other machines and rules wait for the events in `overheard`."""
        self.machine, self.name = machine, machine.id
        language = dict(machine.kept).get(KEPT_ATTRIBUTE + "datamodel", "ecmascript").lower().partition(":")[0]
        largest = max((limit for limit in range(4, 25) if str(limit) in text), default=4)
        self.data = DataModel(machine.id, {state.id for state in machine.states}, language, typed, largest)
        self.address = datum(f"#_scxml_session of {machine.id}")
        self.data.system = {
            "_sessionid": {datum(f"session of {machine.id}"): TRUE},
            "_name": {opaque("string") if machine.invoked_as else datum(machine.id): TRUE},
            "_ioprocessors": {opaque("object"): TRUE},
        }
        self.parent: ScxmlSession | None = None
        self.children: list[ScxmlSession] = []
        self.invokeid = UNDEFINED
        self.invokes_unknown = False
        self.running = Var("state", machine.id, "is running")
        self.current_event = Var("state", machine.id, "current event")
        self.reads_event = "_event" in text
        self.queue = ExternalQueue(machine.id, _QUEUE_LENGTH)
        self.occurrences: dict[Occurrence, str] = {}
        self.posted: dict[Occurrence, None] = {}  # Those that pass through the external queue.
        self.timers: dict[tuple[object, ...], DelayedSend] = {}
        self._listened = list(dict.fromkeys(event for each in machine.transitions for event in each.events))
        self._overheard, self._sources = overheard, sources
        self._matches: dict[str, list[str]] = {}
        self._serial = 0
        self._singles: Counter[str] = Counter()

    @property
    def size(self) -> int:
        return self.data.size + len(self.occurrences) + len(self.posted) + len(self.timers)

    @property
    def is_too_fine(self) -> bool:
        events = {each.name for each in self.occurrences}
        return (
            len(self.occurrences) - len(events) > 2 * _MOST_VARIANTS or len(self.timers) > len(events) + _MOST_VARIANTS
        )

    @property
    def awaited(self) -> list[str]:
        return list(dict.fromkeys(event_name(self.machine, each) for each in self._listened))

    @property
    def relatives(self) -> list["ScxmlSession"]:
        return [self, *([self.parent] if self.parent else []), *self.children]

    @property
    def is_read(self) -> bool:
        """Whether anything can read the data of the events that it sends."""
        return any(each.reads_event for each in self.relatives)

    @property
    def addresses(self) -> dict[Datum, "ScxmlSession"]:
        """Where a send can go, with the session that receives it."""
        return {UNDEFINED: self, datum("#_internal"): self} | {each.address: each for each in self.relatives[1:]}

    def receiver(self, address: Datum) -> "ScxmlSession | None":
        """The relative that has this address."""
        names = {f"#_{each.invokeid.content}": each for each in self.children} | {"#_parent": self.parent}
        return self.addresses.get(address) or (self if address == self.address else names.get(address.content))

    def start_over(self) -> None:
        self._serial = 0
        self._singles.clear()
        self.data.start_over()

    def fresh_id(self, stem: str) -> Datum:
        """A real id is new each time. This one is the same for each run of its element, and differs from all others."""
        self._serial += 1
        return datum(f"{stem}{_GENERATED}{self._serial}")

    def hears(self, name: str, listened: Sequence[str] | None = None) -> bool:
        return any(listened is None or each in listened for each in self._matching(name))

    def _matching(self, name: str) -> list[str]:
        if name not in self._matches:
            self._matches[name] = [each for each in self._listened if event_matches(self.machine, each, name)]
        return self._matches[name]

    def comes_anyway(self, name: str) -> bool:
        """Whether it can come from outside at any time, so that a send that may or may not arrive adds nothing."""
        matching = self._matching(name)
        is_alone = not (self.parent or self.children) and not self._overheard
        return is_alone and all(self._sources.comes_from_outside(event_name(self.machine, each)) for each in matching)

    def private(self, occurrence: Occurrence) -> str:
        return self.occurrences[self._registered(occurrence)]

    def focus(self, listened: Sequence[str] | None) -> None:
        """Narrows `_event` to one that these patterns match. With None it is any event, or none yet."""
        if not self.reads_event:
            self.data.system["_event"] = {opaque(): TRUE}
            return
        matching = [(each.value, key) for each, key in self.occurrences.items() if self.hears(each.name, listened)]
        possible = [(each.value, key) for each, key in self.occurrences.items()] if listened is None else matching
        possible += [(UNDEFINED, NO_EVENT)] if listened is None else []
        if self._overheard or not self.data.is_closed or not possible:
            possible.append((unknown_occurrence("").value, EVERY_EVENT))
        cases = ((value, Compare("==", self.current_event, constant(key))) for value, key in possible)
        self.data.system["_event"] = merged(cases)

    def announce(self, occurrence: Occurrence) -> tuple[Step, ...]:
        """Raises an internal event, which other machines and rules hear too."""
        if not self.parent and (
            not self.reads_event or occurrence.name in self._overheard or not self.hears(occurrence.name)
        ):
            return (Raise(occurrence.name),)
        return self.signal(occurrence)

    def signal(self, occurrence: Occurrence) -> tuple[Step, ...]:
        """Raises an internal event for this session alone."""
        return (Raise(self.private(occurrence)),) if self.hears(occurrence.name) else ()

    def completion(self, occurrence: Occurrence) -> tuple[Step, ...]:
        return self.announce(occurrence) if self.hears(occurrence.name) or occurrence.name in self._overheard else ()

    def error(self, name: str = "error.execution", sendid: Datum = UNDEFINED) -> tuple[Step, ...]:
        return self.signal(Occurrence(name, "platform", opaque(), sendid))

    def post(self, occurrence: Occurrence, sender: "ScxmlSession | None" = None) -> tuple[Step, ...]:
        """Puts an event into its external queue."""
        if sender:
            invokeid = sender.invokeid if sender.parent is self else UNDEFINED
            occurrence = replace(occurrence, origin=sender.address, origintype=datum(PROCESSOR), invokeid=invokeid)
        if not (self.hears(occurrence.name) or self.children or self.reads_event):
            return ()
        self.posted[occurrence := self._registered(occurrence)] = None
        return self.queue.push(self.occurrences[occurrence], self.comes_anyway(occurrence.name))

    def delay(
        self, event: str, seconds: Fraction | None, sendid: Datum, delivery: tuple[Step, ...], is_single: bool
    ) -> tuple[Step, ...]:
        if not delivery:
            return ()
        self._singles[event] += is_single
        key = (event, seconds, sendid, delivery, self._singles[event] if is_single else 0)
        if key not in self.timers:
            name = private_event(event, self.name, 1 + sum(each[0] == event for each in self.timers))
            self.timers[key] = DelayedSend(
                self.name, name, seconds, sendid, delivery, is_single, self.comes_anyway(event)
            )
        return self.timers[key].start()

    def cancel(self, sendid: Datum) -> list[Step]:
        steps: list[Step] = []
        for timer in self.timers.values():
            if timer.sendid != UNDEFINED and (not sendid.known or timer.sendid == sendid):
                guess = self.data.unknown(f"the send {timer.sendid.content} is cancelled")
                if sendid.known and _GENERATED in sendid.content:  # It names just one of the pending events.
                    which = fault(f"It is not known which of several sends {self.name} cancels by a generated id.")
                    steps += branching(timer.has_several, [which])
                chosen = TRUE if sendid.known else guess
                steps += branching(chosen, timer.cancel())
        return steps

    def _registered(self, occurrence: Occurrence) -> Occurrence:
        if not self.is_read:
            occurrence = Occurrence(occurrence.name, invokeid=occurrence.invokeid)
        variants = sum(each.name == occurrence.name for each in self.occurrences)
        if occurrence not in self.occurrences and variants >= _MOST_VARIANTS:
            occurrence = replace(occurrence, data=opaque())
        self.occurrences.setdefault(occurrence, private_event(occurrence.name, self.name, variants + 1))
        return occurrence
