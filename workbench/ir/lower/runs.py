"""One automation as tasks and timers. The code between two waits is one command."""

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from functools import partial
from typing import Literal, NamedTuple, Protocol, TypeAlias

from workbench.ir.commands import Command
from workbench.ir.constant_folding import guarded, substituted
from workbench.ir.lower.control_flow import (
    BasicBlock,
    ControlFlow,
    Fork,
    Node,
    Point,
    RoundEnd,
    TurnPoint,
    WaitPoint,
)
from workbench.ir.lower.fifo_queue import Backlog
from workbench.ir.lower.further_runs import FurtherRuns
from workbench.ir.lower.listeners import Listening
from workbench.ir.lower.run_slots import RunSlot, in_first_free, new_slot
from workbench.ir.lower.symbols import Symbols
from workbench.ir.lower.triggers import Occasion
from workbench.ir.observations import Did, RunChanged, RunStage, TimerStarted, Woken
from workbench.ir.tasks import ZERO, Task, TaskKind, lazy_name
from workbench.language.printing import show_seconds
from workbench.model.events import (
    ENDED_BY,
    TIMED_OUT,
    TRIGGER_FROM,
    TRIGGER_ID,
    TRIGGER_THING,
    TRIGGER_TO,
    Becomes,
    Change,
    Event,
    Trigger,
    event_data,
    trigger_variables,
)
from workbench.model.expressions import (
    FALSE,
    TRUE,
    UNSET,
    Compare,
    Expr,
    Not,
    Value,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    number,
    variables_in,
)
from workbench.model.plain import PlainStep
from workbench.model.refs import Ref
from workbench.model.steps import Stop, Write

Known: TypeAlias = Mapping[Var, Expr]
Halts: TypeAlias = Literal["never", "maybe", "always"]

QUEUE_TURN = "queue moves up"  # The flag of the task that starts the next run in a queue.
_FURTHER = "further run"
_ONE = number(1)


class Capacity(NamedTuple):
    """How much is kept exactly. Whatever goes beyond it is summarised, which can only add behaviours."""

    runs: int
    wakings: int  # Of a trigger whose data is read.
    plain_wakings: int


class Surroundings(Protocol):
    """What the steps of a run do to the rest of the system."""

    def block(self, flow: ControlFlow, block: BasicBlock, known: Known) -> Sequence[PlainStep]: ...

    def cancel(self, rule: str) -> list[PlainStep]: ...


class _Way(NamedTuple):
    """One way in which a waiting run goes on."""

    point: int
    label: str
    rest: tuple[Node, ...]


class _Entry(NamedTuple):
    """Triggers that start the same code, with their waiting wakings."""

    task: str
    label: str
    known: Known
    backlog: Backlog


class Automation:
    """Lowers one automation to tasks and timers.

    Its listeners are added as it is made. Its tasks can be lowered once those of all other rules have been.
    """

    def __init__(self, flow: ControlFlow, symbols: Symbols, listening: Listening, capacity: Capacity) -> None:
        self.rule = rule = flow.rule
        self.flow = flow
        self._symbols = symbols
        self._halted = symbols.temporary(rule.id, "has halted", idle=FALSE)
        self._needed = {point: sorted(flow.read_in(rest)) for point, rest in flow.rests.items()}
        self._ways: list[_Way] = []
        self._entries: dict[object, _Entry] = {}
        most = max(rule.max_runs, 1) if rule.on else 1
        count = (min(most, capacity.runs) if rule.mode == "parallel" else 1) if flow.points else 0
        saved = sorted({var for needed in self._needed.values() for var in needed})
        self.slots = [new_slot(symbols, rule.id, serial + 1, len(flow.points), saved) for serial in range(count)]
        is_summarised = rule.mode == "parallel" and 0 < count < most
        self._further = FurtherRuns(symbols, rule.id, len(flow.points)) if is_summarised else None
        self._queue = None
        if rule.mode == "queued" and count and most > 1:
            fields = sorted(flow.read_in(flow.body))
            size = min(most - 1, capacity.wakings if fields else capacity.plain_wakings)
            self._queue = Backlog(symbols, rule.id, "queue", fields, size, lasting=True)
            self._turn = symbols.flag(rule.id, QUEUE_TURN)
        for position, trigger in enumerate(rule.on):
            entry = self._entry(trigger, capacity)
            listening.add(flow, f"hold {position + 1} of {rule.id}", trigger, TRUE, partial(self._wake, entry))
        for node in flow.points:
            self._add_ways(node, listening)

    def cancel(self) -> list[PlainStep]:
        """The steps that end all its runs."""
        steps: list[PlainStep] = []
        for slot in self.slots:
            steps += guarded(negation(slot.is_free), [self._stage("cancelled"), *slot.clear()])
        steps += [*self._queue.clear(), Write(self._turn, ZERO)] if self._queue else []
        return steps + (self._further.clear() if self._further else [])

    def tasks(self, world: Surroundings, invariants: Mapping[int, Expr]) -> Iterator[Task]:
        """The rule's tasks. Those that go on from a point are also guarded by its invariant, if it has one."""
        rule, flow = self.rule, self.flow
        self._world = world
        if not rule.on:
            guard = all_of([flow.when, *(slot.is_free for slot in self.slots)])
            yield self._task("lazy", "", guard, [self._stage("started"), *self._code(flow.body, {})[0]])
        for entry in self._entries.values():
            when = substituted(flow.when, entry.known) if entry.known else flow.when
            admitted = self._admitted(entry.known) if when != FALSE else []
            steps = [*entry.backlog.pop(), *guarded(when, admitted, [self._stage("declined")])]
            yield self._task("start", entry.label, entry.backlog.has_entries, steps, entry.backlog.count)
        if self._queue:
            steps = [Write(self._turn, ZERO), *self._queue.pop(), self._stage("started"), *self._run(flow.body, {})]
            yield self._task("resume", "queue", Compare("==", self._turn, _ONE), steps, self._turn)
        for serial, way in enumerate(self._ways, 1):
            code, needed = self._run(way.rest, {}), self._needed[way.point]
            for slot in self.slots:
                ready = all_of([Compare("==", slot.ready, number(serial)), invariants.get(way.point, TRUE)])
                yield self._task(
                    "resume", f"{slot.name} {way.label}", ready, [*slot.restore(needed), *code], slot.ready
                )
            if further := self._further:
                guard = further.are_released(serial)
                steps = further.go_on(serial, needed, flow.known_of_trigger(needed), code)
                yield self._task("summary", f"{_FURTHER} {way.label}", guard, steps, further.flag(serial))

    def tasks_after_turns(self) -> Iterator[str]:
        """The names of the tasks in which a run goes on after it has given others a turn."""
        turns = {each.point for each in self.flow.points if isinstance(each, TurnPoint)}
        return (
            self._name(f"{slot.name} {way.label}") for way in self._ways if way.point in turns for slot in self.slots
        )

    def trigger_tests(self) -> dict[str, Expr]:
        """For each task that starts a run, the test of `trigger.id` that such a run passes, if the rule reads it."""
        local = self.flow.locals.get(TRIGGER_ID)
        entries = self._entries.values()
        return {each.task: Compare("==", local, each.known[local]) for each in entries if local and local in each.known}

    def _entry(self, trigger: Trigger, capacity: Capacity) -> _Entry:
        given = data_of(trigger)
        known: dict[Var, Expr] = {}
        fields = []
        for local, temporary in self.flow.locals.items():
            is_open = local in given or (isinstance(trigger, Event) and local == event_data(local.name))
            if (value := given.get(local)) is not None or not is_open:
                known |= {temporary: value or UNSET} if local.scope != "local" and local != TIMED_OUT else {}
            else:
                fields.append(temporary)
        key = (tuple(known.items()), tuple(fields))
        if key not in self._entries:
            label = f"trigger {len(self._entries) + 1}"
            size = capacity.wakings if fields else capacity.plain_wakings
            backlog = Backlog(self._symbols, self.rule.id, label, fields, size, lasting=False)
            self._entries[key] = _Entry(self._name(label), label, known, backlog)
        return self._entries[key]

    def _wake(self, entry: _Entry, occasion: Occasion) -> list[PlainStep]:
        own = self.flow.locals
        data = {own[local]: value for local, value in occasion.data.items() if local in own}
        return [Woken(entry.task, occasion.cause, occasion.demands), *entry.backlog.push(data)]

    def _add_ways(self, node: Point, listening: Listening) -> None:
        point, rest, place = node.point, self.flow.rests[node.point], self.flow.name_of(node)
        if not isinstance(node, WaitPoint):
            self._ways.append(_Way(point, f"at {place}", rest))
            return
        step, flag = node.step, self.flow.locals.get(TIMED_OUT)
        is_delay = not step.on and not step.unknown

        told = self.flow.locals.get(ENDED_BY)

        def way(label: str, timed_out: Value, trigger_id: str = "") -> int:
            writes = [Write(flag, timed_out)] if flag and not is_delay else []
            writes += [Write(told, constant(trigger_id))] if told and trigger_id else []
            noted = (BasicBlock(tuple(writes), frozenset()),) if writes else ()
            stops = step.stops and timed_out == TRUE
            self._ways.append(_Way(point, f"{label} {place}", (Stop(),) if stops else (*noted, *rest)))
            return len(self._ways)

        ids = [trigger.id if told else "" for trigger in step.on]
        heard = {each: way(f"after {each}".strip(), FALSE, each) for each in dict.fromkeys(ids)}
        late = way("at the end of", TRUE) if step.timeout is not None or step.unknown else 0
        for slot in self.slots:
            name = self._timer(node, slot.name)
            for position, trigger in enumerate(step.on):
                release = partial(self._release, slot, heard[ids[position]])
                title = f"hold {position + 1} of {name}"
                slot.holds.extend(listening.add(self.flow, title, trigger, slot.waits_at(point), release))
            if late:
                listening.add_wait(self.rule, name, slot, point, step, partial(self._time_out, slot, late))
        if further := self._further:
            name, control = self._timer(node, _FURTHER), further.waiting[point]
            for position, trigger in enumerate(step.on):
                release = partial(self._release_further, heard[ids[position]])
                listening.add_shared(self.flow, f"hold {position + 1} of {name}", trigger, control, release)
            if late:
                seconds, end = None if step.unknown else step.timeout, partial(self._release_further, late)
                listening.add_shared_timer(self.rule, name, control, seconds, step.unknown, end)

    def _timer(self, node: WaitPoint, run: str) -> str:
        return self._name(f"{self.flow.name_of(node)} of {run}")

    def _release_further(self, way: int, occasion: Occasion | None = None) -> list[PlainStep]:
        assert self._further is not None
        task = self._name(f"{_FURTHER} {self._ways[way - 1].label}")
        woken = Woken(task, occasion.cause, occasion.demands) if occasion else Woken(task)
        return [woken, self._further.release(way)]

    def _release(self, slot: RunSlot, way: int, occasion: Occasion) -> list[PlainStep]:
        task = self._name(f"{slot.name} {self._ways[way - 1].label}")
        return [Woken(task, occasion.cause, occasion.demands), self._stage("released"), *slot.release(way)]

    def _time_out(self, slot: RunSlot, way: int) -> list[PlainStep]:
        return [Woken(self._name(f"{slot.name} {self._ways[way - 1].label}")), *slot.release(way)]

    def _admitted(self, known: Known) -> list[PlainStep]:
        """What the mode makes of a trigger that has passed the condition."""
        run = [self._stage("started"), *self._run(self.flow.body, known)]
        dropped: list[PlainStep] = [self._stage("dropped")]
        if not self.slots:
            return run
        if self.rule.mode == "restart":
            return [*self.cancel(), *run]
        if self._further:
            return guarded(self._further.may_be_too_many, dropped, run)
        has_room = any_of(slot.is_free for slot in self.slots)
        if not self._queue:
            return guarded(has_room, run, dropped)
        queue, data = self._queue, {var: known.get(var, var) for var in self.flow.locals.values()}
        limit = self.rule.max_runs - 1
        is_full = Compare("==", queue.count, number(limit)) if queue.capacity == limit else FALSE
        queued = guarded(is_full, dropped, [self._stage("queued"), *queue.push(data)])
        return guarded(all_of([has_room, Not(queue.has_entries)]), run, queued)

    def _run(self, nodes: Sequence[Node], known: Known) -> list[PlainStep]:
        """The code, and then the turn of the next run in the queue if this one has ended."""
        steps = self._code(nodes, known)[0]
        if self._queue:
            is_next = all_of([self.slots[0].is_free, self._queue.has_entries])
            steps += guarded(is_next, [Woken(self._name("queue")), Write(self._turn, _ONE)])
        return steps

    def _code(self, nodes: Sequence[Node], known: Known, last: bool = True) -> tuple[list[PlainStep], Halts]:
        """The steps up to the next wait. Unless the nodes are the `last`, a flag says whether the run has halted."""
        parts: list[list[PlainStep]] = [[]]
        halts: Halts = "never"
        for position, node in enumerate(nodes):
            steps, ending = self._node(node, known, last, position == len(nodes) - 1)
            parts[-1] += steps
            if ending == "always":
                halts = "always"
                break
            if ending == "maybe":
                halts = "maybe"
                parts.append([])
        goes_on = Compare("==", self._halted, FALSE)
        return parts[0] + [step for part in parts[1:] for step in guarded(goes_on, part)], halts

    def _node(self, node: Node, known: Known, last: bool, ends_list: bool) -> tuple[list[PlainStep], Halts]:
        if isinstance(node, BasicBlock):
            return list(self._world.block(self.flow, node, known)), "never"
        halt: list[PlainStep] = [] if last else [Write(self._halted, TRUE)]
        if isinstance(node, Stop):
            return (self._world.cancel(node.rule), "never") if node.rule else (halt, "always")
        if isinstance(node, WaitPoint | TurnPoint | RoundEnd):
            return [*self._suspend(node.point, known), *halt], "always"
        test = substituted(node.condition, known) if known else node.condition
        sides, last = (node.then, node.otherwise if isinstance(node, Fork) else ()), last and ends_list
        if isinstance(test, Value):
            return self._code(sides[test != TRUE], known, last)
        (then, ours), (otherwise, theirs) = (self._code(side, known, last) for side in sides)
        return guarded(test, then, otherwise), ours if ours == theirs else "maybe"

    def _suspend(self, point: int, known: Known) -> list[PlainStep]:
        node = self.flow.points[point - 1]
        values = {var: known.get(var, var) for var in self._needed[point]}
        way = next((serial for serial, each in enumerate(self._ways, 1) if each.point == point), 0)

        def steps(slot: RunSlot) -> list[PlainStep]:
            if not isinstance(node, WaitPoint):
                return [*slot.save(values), self._stage("spun"), *self._time_out(slot, way)]
            started = [*slot.save(values), Write(slot.waiting, number(point))]
            started += _timing(node, self._timer(node, slot.name))
            return started + ([] if node.step.timeout is None else [Write(slot.clock, ZERO)])

        told = [Did(_waiting(node))] if isinstance(node, WaitPoint) else []
        if len(self.slots) == 1 and not self._further:
            return [*told, *steps(self.slots[0])]
        beyond: list[PlainStep] = []
        if self._further:
            onward = (
                _timing(node, self._timer(node, _FURTHER))
                if isinstance(node, WaitPoint)
                else self._release_further(way)
            )
            beyond = [self._further.join(point), *onward]
        return [*told, *in_first_free(((slot, steps(slot)) for slot in self.slots), beyond)]

    def _task(self, kind: TaskKind, label: str, guard: Expr, steps: list[PlainStep], flag: Var | None = None) -> Task:
        rule = self.rule
        fired = (Ref("rule", rule.origin or rule.id),)
        event = f"{label} of {rule.id}" if rule.origin else label
        is_sure = self._symbols.unknowns.keys().isdisjoint(variables_in(guard))
        command = Command(
            "rule" if kind == "lazy" else "transition", guard, self._symbols.tidied(steps), fired, event, is_sure
        )
        name = lazy_name(Ref("rule", rule.id)) if kind == "lazy" else self._name(label)
        return Task(name, rule.id, kind, command, flag)

    def _name(self, label: str) -> str:
        return f"{label} of {self.rule.id}"

    def _stage(self, stage: RunStage) -> RunChanged:
        return RunChanged(self.rule.id, stage)


def data_of(trigger: Trigger) -> dict[Var, Value | None]:
    """What a trigger tells its run. None is a value that is known only when it fires."""
    data: dict[Var, Value | None] = {TRIGGER_ID: constant(trigger.id)}
    if isinstance(trigger, Event):
        data |= {event_data(key): value for key, value in trigger.data}
    elif isinstance(trigger, Change | Becomes) and (watched := trigger_variables([trigger])):
        data |= {TRIGGER_THING: constant(watched[0].owner), TRIGGER_FROM: None, TRIGGER_TO: None}
        if isinstance(trigger, Change):
            for local, values in ((TRIGGER_FROM, trigger.source), (TRIGGER_TO, trigger.target)):
                data[local] = values[0] if len(values) == 1 and not values[0].is_number else None
    return data


def _timing(wait: WaitPoint, timer: str) -> list[PlainStep]:
    """The step that starts the timer, if the wait needs one."""
    step = wait.step
    is_timed = step.timeout is not None or step.unknown
    return [TimerStarted(timer, None if step.unknown else step.timeout)] if is_timed else []


def _waiting(wait: WaitPoint) -> str:
    step = wait.step
    limit = "" if step.timeout is None else show_seconds(Fraction(step.timeout))
    if step.on:
        return "waits for an event" + (f", at most {limit}" if limit else "")
    return f"waits {'up to ' * bool(step.unknown)}{limit}" if limit else "waits"
