"""The stretches of a run between its waits, and which of them can fall on one instant, as far as the text tells."""

import dataclasses
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property, lru_cache, partial, reduce
from operator import or_
from typing import TypeAlias, TypeGuard, TypeVar

from msgspec.structs import replace

from workbench.ir.constant_folding import substituted
from workbench.ir.lower.home.commands import TARGET_POSITION
from workbench.ir.lower.home.memos import is_memo
from workbench.ir.lower.home.readings import LAST_LEVEL
from workbench.ir.outlines import positions
from workbench.ir.run_paths import admits
from workbench.model.disturbances import UNAVAILABLE
from workbench.model.events import (
    CALENDAR,
    TRIGGER_ID,
    At,
    Becomes,
    Change,
    Event,
    Every,
    Trigger,
    is_run_local,
    trigger_variables,
)
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Value, Var, constant, walk
from workbench.model.footprints import Influence, things_followed, triggers_of
from workbench.model.graphs import reachable_bits
from workbench.model.rules import Rule
from workbench.model.steps import (
    Branch,
    Invoke,
    Raise,
    Step,
    Stop,
    While,
    Write,
    blocks_of,
    flatten,
    is_pause,
)

Bits: TypeAlias = int  # A set of stretches.
Key = TypeVar("Key", bound=Hashable)

_CLOCK = ("clock",)
_OF_COMMANDS = (TARGET_POSITION, LAST_LEVEL)  # Only a command to the same device reads these.


@dataclass(eq=False)
class Stretch:
    """What a rule may do from one trigger up to its first wait or, without a trigger, after any of its waits."""

    rule: Rule
    trigger: Trigger | None
    reads: set[Var] = field(default_factory=set)
    deeds: dict[Step, None] = field(default_factory=dict)  # Its writes, events and stops.
    waits: bool = False

    @cached_property
    def writes(self) -> set[Var]:
        return {each.target for each in self.deeds if isinstance(each, Write)}


_Listener: TypeAlias = tuple[Trigger, Stretch]


class Stretches:
    """The stretches of a home, each with a bit of its own."""

    def __init__(self, rules: Iterable[Rule], influence: Influence) -> None:
        self._influence = influence
        self._bits: dict[Stretch, Bits] = {}
        self._starts: dict[str, Bits] = {}
        self._rests: dict[str, Stretch] = {}
        self._listeners: dict[Hashable, list[_Listener]] = defaultdict(list)
        for rule in rules:
            rest = self._rests[rule.id] = Stretch(rule, None)
            by_id = {name: self._start(rule, name, rest) for name in dict.fromkeys(each.id for each in rule.on)}
            starts = [dataclasses.replace(by_id[each.id], trigger=each) for each in rule.on]
            self._bits |= {each: 1 << at for at, each in enumerate((rest, *starts), len(self._bits))}
            self._starts[rule.id] = _union(map(self._bits.__getitem__, starts))
            for position, trigger in enumerate(triggers_of(rule)):
                for subject in _subjects(trigger):
                    self._listeners[subject].append((trigger, starts[position] if position < len(starts) else rest))
        self._hearing = cache(self._listeners_of)
        self._readers, self._writers = self.indexed(lambda each: each.reads), self.indexed(lambda each: each.writes)
        self._at_once = self._closures(lambda stretch: (each for deed in stretch.deeds for each in self._met_by(deed)))
        self.woken_by = cache(self._woken_by)

    def where(self, test: Callable[[Stretch], object]) -> Bits:
        return _union(bit for each, bit in self._bits.items() if test(each))

    def indexed(self, keys: Callable[[Stretch], Iterable[Key]]) -> dict[Key, Bits]:
        """The stretches by each of their keys."""
        found: dict[Key, Bits] = defaultdict(int)
        for stretch, bit in self._bits.items():
            for key in keys(stretch):
                found[key] |= bit
        return found

    def interfering(self, reads: Iterable[Var], targets: Iterable[Var]) -> Bits:
        """Those that cannot be moved past a step which reads and writes these."""
        return _union(map(self._writers.__getitem__, reads)) | _union(map(self._readers.__getitem__, targets))

    def beside(self, rule: Rule, *, after_wait: bool) -> Bits:
        """The stretches of other rules that can be due when a run of this one starts, or goes on after a wait."""
        starts, rest = self._starts[rule.id], self._bits[self._rests[rule.id]]
        return _union(map(self._together.__getitem__, positions(rest if after_wait else starts))) & ~(starts | rest)

    def in_instants_of(self, rule: Rule) -> Bits:
        """The stretches that can begin while a run of the rule is taking steps, those of the rule itself included."""
        others = self.beside(rule, after_wait=False) | self.beside(rule, after_wait=True)
        stretches, starts, rest = list(self._bits), self._starts[rule.id], self._rests[rule.id]
        deeds = (deed for at in positions(others | starts | self._bits[rest]) for deed in stretches[at].deeds)
        # Another of its triggers may be met by the same event, or as one of its waits ends.
        own = (self._together[at] & starts & ~(1 << at) for at in positions(starts | self._bits[rest]))
        return others | _union(own) | _union(map(self.woken_by, deeds))

    def deeds_of(self, step: Step) -> list[Step]:
        """What a step without branches does that other rules can tell, with its physical effects."""
        match step:
            case Write(target) if target.scope == "local" or is_memo(target):
                return []
            case Write() | Invoke():
                own = [step] if isinstance(step, Write) else []
                reached = self._influence.of_steps([step])[len(own) :]
                return [*own, *(Write(var, Unknown("")) for var in reached)]
        return [step] if isinstance(step, Raise) or (isinstance(step, Stop) and step.rule) else []

    def _start(self, rule: Rule, trigger_id: str, rest: Stretch) -> Stretch:
        """The first stretch of a run for a trigger with this id. What comes after a wait is added to `rest`."""
        start, known = Stretch(rule, None), {TRIGGER_ID: constant(trigger_id)}

        def visit(steps: Sequence[Step], within: set[Stretch]) -> set[Stretch]:
            for step in steps:
                if is_pause(step):
                    start.waits, within = True, {rest}
                elif isinstance(step, Branch | While):
                    test = substituted(step.condition, known) if trigger_id else step.condition
                    arms = (step.then, step.otherwise if isinstance(step, Branch) else ())
                    taken = (arm for arm, never in zip(arms, (FALSE, TRUE), strict=True) if test != never)
                    if isinstance(step, While):
                        within = within | visit(step.then, within)
                    for each in within:
                        each.reads |= tested_in(test)
                    within = set[Stretch]().union(*(visit(arm, within) for arm in taken))
                else:
                    for each in within:
                        each.reads |= read_by(step)
                        each.deeds.update(dict.fromkeys(it for part in flatten([step]) for it in self.deeds_of(part)))
            return within

        if (when := substituted(rule.when, known)) != FALSE:
            start.reads |= tested_in(when)
            visit(rule.then, {start})
        return start

    def _listeners_of(self, deed: Step) -> list[_Listener]:
        subject = deed.target.owner if isinstance(deed, Write) else deed.event if isinstance(deed, Raise) else None
        return [pair for pair in self._listeners.get(subject, ()) if _may_fire(pair[0], deed)]

    def _met_by(self, deed: Step) -> Iterator[Stretch]:
        return (each for trigger, each in self._hearing(deed) if not _is_held(trigger))

    def _ever_after(self, stretch: Stretch) -> Iterator[Stretch]:
        yield from (each for deed in stretch.deeds for _, each in self._hearing(deed))
        yield from [self._rests[stretch.rule.id]] if stretch.waits else ()

    def _woken_by(self, deed: Step) -> Bits:
        """The stretches that can follow from the deed at once, directly or not."""
        return _union(map(self._at_once.__getitem__, self._met_by(deed)))

    def _closures(
        self, following: Callable[[Stretch], Iterable[Stretch]], own: Mapping[Stretch, Bits] | None = None
    ) -> dict[Stretch, Bits]:
        """For each stretch, itself and all that can follow it, or the union of what is their `own`."""
        onward = {each: dict.fromkeys(following(each)) for each in self._bits}
        return reachable_bits(onward, onward.__getitem__, own or self._bits)

    @cached_property
    def _together(self) -> list[Bits]:
        """For each bit, the stretches that share some instant with its own."""
        found = [0] * len(self._bits)
        for instant in self._instants():
            for position in positions(instant):
                found[position] |= instant
        return found

    def _instants(self) -> set[Bits]:
        """For each outside event, all that can run at once, and all that can run when some wait ends after it."""
        timed = {each: bits * (not each.trigger or _is_held(each.trigger)) for each, bits in self._at_once.items()}
        after_waits, found = self._closures(self._ever_after, timed), set()
        for subject, listeners in self._listeners.items():
            by_text = cache(partial(_by_text, listeners))
            for trigger in {replace(each, id="") for each, _ in listeners}:
                # Many buttons share one event, and differ in a text of its data.
                texts = [each for each in getattr(trigger, "data", ()) if _is_text(each[1])]
                near = min((by_text(key)[text] + by_text(key)[None] for key, text in texts), key=len, default=listeners)
                met = [pair for pair in near if _may_coincide(trigger, pair[0])]
                later = _union(after_waits[each] for _, each in met)
                if later and subject == _CLOCK:  # A wait that the clock has started may end at any moment of it.
                    later |= _union(self._at_once[each] for _, each in listeners)
                found |= {_union(self._at_once[each] for its, each in met if not _is_held(its)), later}
        return found


@lru_cache(maxsize=10_000)  # Scripts are written out at each call, so most tests come many times.
def tested_in(expression: Expr) -> frozenset[Var]:
    """The variables that it reads and that other runs can change. None makes a device unavailable."""
    read: Counter[Var] = Counter()
    for node in walk(expression):
        if isinstance(node, Var):
            read[node] += 1
        elif isinstance(node, Compare) and isinstance(node.left, Var) and node.right == UNAVAILABLE:
            read[node.left] -= 1
    shared = (var for var in +read if var.scope != "local" and not is_run_local(var))
    return frozenset(var for var in shared if var.name not in _OF_COMMANDS)


def read_by(step: Step) -> frozenset[Var]:
    """What a step reads, with all the steps inside it."""
    match step:
        case Write(_, value):
            return tested_in(value)
        case Raise(_, data):
            return frozenset(var for _, value in data for var in tested_in(value))
    own = tested_in(step.condition) if isinstance(step, Branch | While) else frozenset()
    return own.union(*(read_by(each) for block in blocks_of(step) for each in block))


def _by_text(listeners: list[_Listener], key: str) -> dict[Value | None, list[_Listener]]:
    """The listeners by the text that each wants under a key of an event's data, if it wants one."""
    found = defaultdict(list)
    for listener in listeners:
        wanted = dict(getattr(listener[0], "data", ())).get(key)
        found[wanted if wanted and _is_text(wanted) else None].append(listener)
    return found


def _union(sets: Iterable[Bits]) -> Bits:
    return reduce(or_, sets, 0)


def _is_held(trigger: Trigger) -> bool:
    return getattr(trigger, "hold", 0) != 0


def _subjects(trigger: Trigger) -> set[Hashable]:
    """The Things or the event that it listens to."""
    if isinstance(trigger, Event | At | Every):
        return {trigger.name if isinstance(trigger, Event) else _CLOCK}
    owners = (_CLOCK if var in CALENDAR else var.owner for var in trigger_variables([trigger]))
    return {*owners, *things_followed(trigger)}


def _may_fire(trigger: Trigger, deed: Step) -> bool:
    if isinstance(trigger, Event) or not isinstance(deed, Write):
        return isinstance(trigger, Event) and isinstance(deed, Raise) and _may_agree(trigger.data, deed.data)
    if deed.target.owner in things_followed(trigger):
        return True
    if deed.target not in trigger_variables([trigger]):
        return False
    if not _is_text(deed.value):
        return True
    if isinstance(trigger, Change):
        return admits(trigger, target=deed.value)
    return not isinstance(trigger, Becomes) or substituted(trigger.condition, {deed.target: deed.value}) != FALSE


def _may_coincide(one: Trigger, other: Trigger) -> bool:
    """Whether one outside event can fire two triggers that have a subject in common."""
    match one, other:
        case Event(), Event():
            return _may_agree(one.data, other.data)
        case At(), At():
            return one.origin != other.origin or one.seconds == other.seconds
        case Change(target=ours), Change() if one.variable == other.variable and ours and not other.whole:
            return any(not _is_text(each) or admits(other, target=each) for each in ours)
    return True


def _may_agree(wanted: Iterable[tuple[str, Value]], given: Iterable[tuple[str, Expr]]) -> bool:
    texts = {key: value for key, value in given if _is_text(value)}
    return all(texts.get(key, value) == value or not _is_text(value) for key, value in wanted)


def _is_text(value: Expr) -> TypeGuard[Value]:
    return isinstance(value, Value) and value.kind == "text"
