"""Calls of scripts and of other automations. Each is written out where it is called.

Where calls can meet, they take turns through the script's `runner` variable, as its mode says.
"""

import dataclasses

from msgspec.structs import replace

from workbench.ir.lower.home.frames import RAISED_BY, Frame, Level, StartedScript, Unit, World
from workbench.ir.lower.home.intermediate_steps import Exit, ExitScope, If, Later, Loop, Piece, Pieces, branch
from workbench.ir.lower.home.literals import WHOLE, as_json
from workbench.ir.lower.home.readings import is_running, runner_of
from workbench.ir.lower.home.symbols import OPAQUE, PartialRecord, StateObject, Symbol, is_constant
from workbench.ir.lower.home.threads import Thread
from workbench.ir.lower.home.variables import define
from workbench.model.events import Becomes, Change, Event, Trigger
from workbench.model.expressions import Compare, Expr, Unknown, all_of, any_of, constant, negation
from workbench.model.rules import Rule
from workbench.model.steps import Await, Invoke, Raise, Stop, Write

IDLE, STOPPED = constant(0), constant(-1)
ANY_ARGUMENTS = {WHOLE: OPAQUE}

_MAX_RELAYS = 20
_SECOND_NUMBER = 100_000  # What a call adds to its number to get its other one.


class ScriptCall(Level):
    def __init__(self, frame: Frame, script: Rule, name: str, outer: Level | None) -> None:
        super().__init__(outer)
        self.flag = frame.local(f"{name} has ended")
        self.has_waits = False
        self._start = None if outer else frame.started
        self._world, self._name, self._mode = frame.world, name, script.mode
        self._runner, self._number = runner_of(name), constant(len(frame.world.callers[name]) + 1)
        # Parallel runs of the caller restart each other's call from one place, so they take two numbers in turn.
        is_shared = outer and script.mode == "restart" and frame.unit.rule.mode == "parallel"
        self._ticket = frame.local(f"the call of {name}") if is_shared else None
        self._numbers = (self._number, constant(self._number.data + _SECOND_NUMBER)) if is_shared else (self._number,)
        self.release = self._releasing(self._is_mine())
        self.cleanup = self._releasing(any_of(Compare("==", self._runner, each) for each in self._numbers))

    @property
    def waits(self) -> bool:
        """Whether others can run before it ends, for the second pass."""
        return self.has_waits or bool(self._start and self._start.is_overtaken)

    def leave(self, target: Level) -> list[Piece]:
        return [Exit(self.flag)] if target is self or not self.outer else [self.release, *self.outer.leave(target)]

    def interruption(self) -> tuple[Trigger, Expr] | None:
        if not (is_stopped(self._name, self._world) or (self._mode == "restart" and self._is_contested())):
            return None
        if self._mode == "parallel":
            return Change(self._runner, target=(STOPPED,)), Compare("==", self._runner, STOPPED)
        return Change(self._runner, not_target=() if self._ticket else (self._number,)), negation(self._is_mine())

    def around(self, body: Pieces) -> Piece:
        region = ExitScope(self.flag, body)

        def make() -> list[Piece]:
            if not self._is_tracked():
                return [region]
            run: list[Piece] = [*self._taking(), region, self.release]
            is_busy = is_running(self._name)
            if not self.waits or self._mode in ("restart", "parallel"):
                return run
            if self._mode == "single":
                return [If(is_busy, [], run)]
            queued = [Loop(is_busy, [Await((Becomes(negation(is_busy)),))]), *run]
            # One that is only started, and is idle, runs up to its first wait before its caller goes on.
            return queued if self.outer else [If(is_busy, queued, run)]

        return Later(make, body)

    def _taking(self) -> list[Piece]:
        if not self._ticket:
            return [Write(self._runner, self._number)]
        first, second = ([Write(self._ticket, each), Write(self._runner, each)] for each in self._numbers)
        return [If(Compare("==", self._runner, self._number), second, first)]

    def _releasing(self, test: Expr) -> Piece:
        return Later(lambda: [If(test, [Write(self._runner, IDLE)])] if self._is_tracked() else [])

    def _is_mine(self) -> Expr:
        if not (ticket := self._ticket):
            return Compare("==", self._runner, self._number)
        return any_of(all_of(Compare("==", var, each) for var in (self._runner, ticket)) for each in self._numbers)

    def _is_contested(self) -> bool:
        callers = self._world.callers[self._name]
        return self.waits and self._mode != "parallel" and (None in callers or len(set(callers)) > 1)

    def _is_tracked(self) -> bool:
        is_read = self._runner in self._world.links.read
        return is_read or self._is_contested() or (self.waits and is_stopped(self._name, self._world))


def is_stopped(name: str, world: World) -> bool:
    """Whether anything but a further call can end its runs."""
    automation = world.automations.get(name)
    return "turn_off" in world.commanded.get(name, ()) or (automation is not None and automation.mode == "restart")


def stopping(name: str, world: World) -> Piece:
    """Ends the calls of a script or automation. Their callers go on."""

    def make() -> list[Piece]:
        if not world.callers.get(name):
            return []
        return [If(is_running(name), [Write(runner_of(name), STOPPED)]), *world.cancellations.get(name, ())]

    return Later(make)


def cancelling(rule: Rule, world: World) -> Piece:
    """Ends the runs of an automation, with all that they wait for."""
    return Later(lambda: [Stop(rule.id), *(world.units[rule.id].cleanups if rule.id in world.units else ())])


def call_script(frame: Frame, script: Rule, arguments: dict[str, Symbol], *, blocking: bool) -> list[Piece]:
    name = script.entity or script.id
    if name in frame.stack and (not blocking or name not in frame.stack[frame.detached :]):
        return _relayed(frame, script, arguments)
    depth = frame.stack.count(name)
    if depth and (script.mode != "parallel" or depth > 2):
        return []  # Home Assistant refuses it, or the call before this one already stands for it.
    if depth == 2:
        return branch(Unknown(f"whether {name} calls itself again"), _called(frame, script, ANY_ARGUMENTS))
    return _called(frame, script, arguments) if blocking else _started(frame, script, arguments)


def announcing(event: str, rule: Rule, unit: Unit, world: World) -> Piece:
    """The event with which Home Assistant tells that a run has begun."""
    data = {"entity_id": constant(rule.entity or rule.id), "name": constant(rule.description or rule.id)}
    told = Raise(event, (*data.items(), (RAISED_BY, constant(unit.author.id))))

    def make() -> list[Piece]:
        heard = unit.telling(told, world) if world.links.hears(event, **data) else []
        return [*world.ages.at_start_of(rule.entity or rule.id), *heard]

    return Later(make)


def _called(frame: Frame, script: Rule, arguments: dict[str, Symbol], is_detached: bool = False) -> list[Piece]:
    world, name = frame.world, script.entity or script.id
    level = ScriptCall(frame, script, name, None if is_detached else frame.level)
    can_overlap = is_detached or frame.can_overlap
    world.callers[name].append(None if can_overlap else frame.unit.rule.id)
    frame.unit.changed.append(name)
    inner = dataclasses.replace(
        frame,
        level=level,
        script=level,
        bottom=level if is_detached or script.entity else frame.bottom,
        refused=level if frame.is_tolerant else None if is_detached or script.entity else frame.refused,
        variables={},
        sources=[],
        start=None,
        is_open=WHOLE in arguments,
        implied=True,
        stack=(*frame.stack, name),
        detached=len(frame.stack) if is_detached else frame.detached,
    )
    waits, point = frame.unit.waits, inner.point()
    event = "automation_triggered" if script.entity else "script_started"
    is_announced = script.entity or name in world.scripts  # The actions of a template entity are not.
    body: list[Piece] = [announcing(event, script, frame.unit, world)] if is_announced else []
    before, body = (body, []) if script.mode == "queued" else ([], body)  # A call is announced as it joins the queue.
    if world.is_inert(script):
        body.append(Invoke(name, "run", as_json(arguments)))
    else:
        given = {
            "this": StateObject(name),
            **({"trigger": PartialRecord({"platform": None}, {})} if script.entity else {}),
        }
        for key, value in (given | arguments).items():
            inner.bind(key, value, point)
        defaults = [each for each in script.variables if each.name not in arguments]
        body += [point.piece, *define(inner, defaults)]
        if inner.is_open:
            inner.forget(each.name for each in defaults)
        body += world.sequence(script.then, inner)
    level.has_waits = frame.unit.waits > waits
    frame.unit.changed.append(name)
    if level.has_waits and not is_detached:
        frame.cleanups.append(level.cleanup)
    return [*before, level.around(body)]


def _started(frame: Frame, script: Rule, arguments: dict[str, Symbol]) -> list[Piece]:
    waits, is_alone = frame.unit.waits, script.mode in ("single", "restart")
    start = StartedScript(script.id, len(frame.unit.changed))
    own = dataclasses.replace(frame, cleanups=[], can_overlap=not is_alone, started=start)
    pieces = start.pieces = _called(own, script, arguments, is_detached=True)
    frame.unit.starts.append(start)
    has_waits, frame.unit.waits = frame.unit.waits > waits, waits
    if not (has_waits or start.gives_way):
        return pieces
    thread = Thread(frame, script.id, "restart" if is_alone else "parallel", script.max_runs)

    def if_threaded(steps: list[Piece]) -> Piece:
        return Later(lambda: steps if has_waits or start.is_overtaken else [], steps)

    ending = if_threaded([Stop(thread.id), *own.cleanups])
    earlier = [ending] if script.mode == "restart" else []
    if not is_alone:  # Its runner cannot tell these runs that they were stopped, if it is started again at once.
        frame.world.cancellations[script.entity or script.id].append(ending)
    if script.mode == "single":
        earlier = [if_threaded([Later(lambda: [If(is_running(script.id), [thread.refuse()])])])]
    return [*earlier, thread.start(pieces)]


def _relayed(frame: Frame, script: Rule, arguments: dict[str, Symbol]) -> list[Piece]:
    """Starts a script that starts itself again, perhaps through others, by way of a rule of its own."""
    world, author, name = frame.world, frame.unit.author, script.entity or script.id
    if not is_constant(arguments) or len(frame.unit.relays) >= _MAX_RELAYS:
        arguments = ANY_ARGUMENTS
    key = f"{name} {as_json(arguments)}"
    if key not in frame.unit.relays:
        event = frame.unit.relays[key] = f"{name} of {author.id} starts again ({next(world.serials)})"
        mode = "restart" if script.mode in ("single", "restart") else "parallel"
        rule = Rule(event, on=(Event(event),), mode=mode, max_runs=script.max_runs, origin=author.origin or author.id)  # type: ignore[arg-type]
        unit = Unit(rule, author, gaps=frame.unit.gaps, unknowns=frame.unit.unknowns, relays=frame.unit.relays)
        root = Level()
        own = Frame(world, unit, root, root, root, unit.cleanups, can_overlap=True, implied=True)
        pieces = _called(own, script, arguments)
        world.links.add_pieces(pieces)
        world.helpers.append(
            lambda: [replace(rule, then=world.finished([*unit.cleanups * (mode == "restart"), *pieces]))]
        )
    again = Raise(frame.unit.relays[key])
    return [If(is_running(name), [], [again]) if script.mode == "single" else again]
