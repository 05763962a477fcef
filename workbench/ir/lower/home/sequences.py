"""The first pass over a list of steps."""

import dataclasses
import json
import re
from collections.abc import Callable, Iterator, Sequence
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from workbench.ir.lower.home import actions
from workbench.ir.lower.home.calls import call, raised, reproduce
from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.frames import EVERYTHING, Binding, Frame, Level, given_source
from workbench.ir.lower.home.literals import ENTITY_ID, STATE, Malformed, amount_in, domain_of, seconds_in
from workbench.ir.lower.home.pieces import Exit, If, Later, Loop, Piece, Region, branch, by_cases, is_set, walk_pieces
from workbench.ir.lower.home.readings import state_for
from workbench.ir.lower.home.scenes import action_for
from workbench.ir.lower.home.scripts import define
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    Amount,
    Cases,
    PartialRecord,
    Selection,
    Symbol,
    boolean,
    cases,
    is_constant,
    mapped,
)
from workbench.ir.lower.home.threads import Thread, leaving_if_stopped, waiting
from workbench.ir.lower.home.triggers import awaited, sources_of
from workbench.language.printing import show
from workbench.model.events import TIMED_OUT, TRIGGER_ID, Becomes
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Arithmetic,
    Compare,
    Expr,
    Template,
    Unknown,
    Value,
    Var,
    any_of,
    constant,
    negation,
    variables_in,
)
from workbench.model.rules import Gap
from workbench.model.steps import (
    ActionCall,
    Await,
    AwaitCondition,
    Block,
    Branch,
    Choose,
    Delay,
    Invoke,
    Let,
    Option,
    Parallel,
    Raise,
    Repeat,
    Require,
    Step,
    Stop,
    While,
    Write,
    flatten,
)

_MAX_UNROLLED = 24
_MAX_ITEMS = 240
_RANDOM = re.compile(r"\{\{[\s(]*range\(\s*(?:\d+\s*,\s*)?(\d+)\s*\)\s*\|\s*random[\s)]*(?:\|\s*int[\s)]*)?\}\}")


def sequence(steps: Sequence[Step], frame: Frame) -> list[Piece]:
    pieces: list[Piece] = []
    for index, step in enumerate(steps):
        frame.unit.spend()
        if isinstance(step, Require):
            return pieces + _choose((Option(step.condition, tuple(steps[index + 1 :])),), (), frame)
        pieces += _step(step, frame)
        if step == Stop():
            break
    return pieces


def _step(step: Step, frame: Frame) -> list[Piece]:
    match step:
        case ActionCall():
            return call(step, frame)
        case Branch(condition, then, otherwise):
            return _choose((Option(condition, then),), otherwise, frame)
        case Choose(options, otherwise):
            return _choose(options, otherwise, frame)
        case Block(then):
            return sequence(then, frame)
        case Let():
            return define(frame, [step])
        case Delay(seconds):
            return [waiting(frame, Await((), seconds))] if seconds else []
        case Await() | AwaitCondition():
            return _timed(step, frame)
        case Repeat() | While():
            return _repeat(step, frame)
        case Parallel(branches):
            return _parallel(branches, frame)
        case Stop(""):
            return frame.level.leave(frame.script)
        case Raise(event, data) if all(isinstance(value, Value | Template) for _, value in data):
            given = {key: each.data for key, each in data if isinstance(each, Value)}
            given |= {key: frame.render(each.text).value for key, each in data if isinstance(each, Template)}
            return raised(event, given, f"the data of {event}", frame.world)
        case Invoke(thing, command, details) if is_call(step):
            action = command if "." in command else f"{domain_of(thing)}.{command}"
            return call(ActionCall(action, (thing,), data=details), frame)
        case Write():
            return _write(step, frame)
    return [step]


def is_call(command: Invoke) -> bool:
    """Whether it is a command to an entity whose action is in the tables."""
    action = command.command if "." in command.command else f"{domain_of(command.thing)}.{command.command}"
    return bool(ENTITY_ID.fullmatch(command.thing)) and actions.is_known(action)


def _write(write: Write, frame: Frame) -> list[Piece]:
    """In a home, a state is written through the action that the export would call."""
    target, value = write.target, write.value
    frame.unit.changed.append(target.owner)
    if isinstance(value, Template):
        rendered = frame.render(value.text, parse=False)
        state = state_for(target.owner, rendered.value, value.text) if target.name == STATE else rendered.value
        made = by_cases(state, lambda each: [Write(target, actions.expression_of(each, target, value.text))])
        return [*frame.unless_failed(rendered.failure), *made]
    if isinstance(value, Value) and value.kind == "text" and target.name == STATE:
        if frame.world.is_imported and action_for(target.owner, value.data):
            return reproduce(target.owner, value.data, frame)
        return [Write(target, actions.expression_of(value.data, target, ""))]
    return [write]


def _choose(options: Sequence[Option], otherwise: Sequence[Step], frame: Frame) -> list[Piece]:
    if not options:
        return sequence(otherwise, frame)
    frame.has_read = False
    test = evaluate(options[0].condition, frame).holds
    if test == TRUE:
        return sequence(options[0].then, frame)
    # A test of entities that can never hold is a mistake. One of variables is a switch.
    if test == FALSE and (frame.implied or not frame.has_read):
        return _choose(options[1:], otherwise, frame)
    then, rest = _either(
        frame, test, lambda: sequence(options[0].then, frame), lambda: _choose(options[1:], otherwise, frame)
    )
    return [If(test, then, rest, frame.implied)] if then or rest else []


def _either(
    frame: Frame, test: Expr, then: Callable[[], list[Piece]], otherwise: Callable[[], list[Piece]]
) -> tuple[list[Piece], list[Piece]]:
    """Both arms. A variable that they set differently depends on a flag that notes which was taken."""
    outer, sources = frame.variables, frame.sources
    arms, results = [], []
    for own, make in ((test, then), (negation(test), otherwise)):
        frame.variables, frame.sources = dict(outer), sources
        frame.sources = frame.sources_if(own)
        arms.append(make())
        results.append(frame.variables)
    frame.variables, frame.sources = outer, sources
    first, second = results
    if names := [name for name in first | second if first.get(name) is not second.get(name)]:
        flag, point = frame.local("arm"), frame.point()
        for arm, value in zip(arms, (TRUE, FALSE), strict=True):
            arm[:] = [Write(flag, value), *arm, point.piece]
        missing = OPAQUE if frame.is_open else UNDEFINED
        for name in names:
            one, other = (frame.recalled(*each[name]) if name in each else missing for each in results)
            frame.variables[name] = Binding(cases(((is_set(flag), one), (TRUE, other))), point)
    return arms[0], arms[1]


def _timed(step: Await | AwaitCondition, frame: Frame) -> list[Piece]:
    """The wait for each length that its template can give. A template that fails ends the script."""
    if not step.unknown:
        return _wait(step, frame)
    written = _duration_in(step.unknown)
    value, failure, _ = frame.render(written)
    if isinstance(value, dict) and sum(isinstance(each, Cases) for each in value.values()) == 1:
        key = next(key for key, each in value.items() if isinstance(each, Cases))
        value = mapped(value[key], lambda each: value | {key: each})

    def lasting(duration: Symbol) -> list[Piece]:
        if not is_constant(duration):
            return _wait(replace(step, timeout=step.timeout or _longest(written, duration, frame)), frame)
        try:
            seconds = seconds_in(duration)
        except Malformed:
            seconds = Fraction(-1)
        if seconds < 0:
            return frame.level.leave(frame.script)
        is_delay = isinstance(step, Await) and not step.on
        return [] if is_delay and not seconds else _wait(replace(step, timeout=seconds, unknown=""), frame)

    is_split = isinstance(value, Cases) and len(value.arms) <= 4 and not getattr(step, "on", True)
    pieces = by_cases(value, lasting) if is_split else lasting(value)
    return [*frame.unless_failed(failure, frame.script), *pieces]


def _duration_in(text: str) -> Any:
    """A mapping of units is kept as JSON."""
    return json.loads(text) if text.startswith('{"') else text


def _longest(written: Any, duration: Symbol, frame: Frame) -> Fraction | None:
    """Of a random duration, or of one that helpers with a maximum give."""

    def most(text: Any, value: Symbol) -> Any:
        if isinstance(value, dict):
            return {unit: most(text[unit], each) for unit, each in value.items()} if isinstance(text, dict) else None
        if isinstance(value, Amount) and all(weight > 0 for _, weight in value.terms):
            tops = [(frame.entities.settings(var.owner).get("max"), weight) for var, weight in value.terms]
            return value.offset + sum(amount_in(top) * weight for top, weight in tops)
        return value if is_constant(value) else _RANDOM.sub(r"\1", str(text))

    try:
        return seconds_in(most(written, duration)) or None
    except (ValueError, TypeError):
        return None


def _wait(step: Await | AwaitCondition, frame: Frame) -> list[Piece]:
    can_time_out = step.timeout is not None or bool(step.unknown)
    wait = Await((), step.timeout, unknown=step.unknown)
    if isinstance(step, Await) and not step.on:
        return [waiting(frame, wait), *(frame.level.leave(frame.script) if step.stops else ())]
    done = frame.local("wait completed")
    late = [Write(done, FALSE), *(frame.level.leave(frame.script) if step.stops else ())]
    after = branch(is_set(TIMED_OUT), late) if can_time_out else []
    if isinstance(step, Await):
        sources = sources_of(step.on, frame)
        usual = tuple(replace(each, id="") for source in sources for each in source.triggers)
        pieces: list[Piece] = [waiting(frame, replace(wait, on=usual), lambda: awaited(sources)), *after]
        ids = {each.facts["id"] for each in sources}
        trigger: Symbol = PartialRecord({"id": ids.pop()} if len(ids) == 1 else {})
    else:
        holds, trigger = evaluate(step.condition, frame).holds, UNDEFINED
        # A trigger cannot read the variables of a run, so each trigger of the run gets a wait of its own.
        split = frame.sources if TRIGGER_ID in variables_in(holds) else []
        tests = cases([(Compare("==", TRIGGER_ID, constant(each.id)), [given_source(holds, each)]) for each in split])
        pieces = by_cases(
            tests if split and tests is not OPAQUE else [holds],
            lambda test: branch(negation(test[0]), [waiting(frame, replace(wait, on=(Becomes(test[0]),))), *after]),
        )
    completed = is_set(done) if can_time_out else TRUE
    record = {"completed": boolean(completed), "trigger": cases(((completed, trigger), (TRUE, None)))}
    frame.bind("wait", PartialRecord(record), frame.point())
    return [Write(done, TRUE), *pieces]


def _repeat(step: Repeat | While, frame: Frame) -> list[Piece]:
    outer = frame.variables.get("repeat")
    pieces = _rounds(step, frame) if isinstance(step, Repeat) and step.until is None else _loop(step, frame)
    frame.variables.pop("repeat", None)
    frame.variables |= {"repeat": outer} if outer else {}
    return pieces


def _rounds(step: Repeat, frame: Frame) -> list[Piece]:
    given, failure, _ = frame.render(json.loads(step.items or step.count))
    point, implied = frame.point(), frame.implied
    pieces: list[Piece] = [*frame.unless_failed(failure, frame.script), point.piece]
    if step.count and isinstance(given, int | float) and given <= _MAX_UNROLLED:
        given = [UNDEFINED] * max(int(given), 0)
    items = (
        given.items
        if isinstance(given, Selection)
        else [(TRUE, each) for each in given]
        if isinstance(given, list | tuple)
        else None
    )
    if items is None or len(items) > _MAX_ITEMS:
        return pieces + _some_rounds(step, frame)
    frame.implied = implied or len(items) > 1  # A branch may be taken in one round only.
    for index, (test, item) in enumerate(items, 1):
        place = {"index": index, "first": index == 1, "last": index == len(items)}
        frame.bind("repeat", PartialRecord({"item": item} | ({} if isinstance(given, Selection) else place)), point)
        if test == TRUE:
            pieces += sequence(step.then, frame)
        else:
            own = frame.recalled(boolean(test), point).arms[0][0]
            pieces.append(If(own, *_either(frame, own, lambda: sequence(step.then, frame), list)))
    frame.implied = implied
    return pieces


def _some_rounds(step: Repeat, frame: Frame) -> list[Piece]:
    """The rounds are sure to end. Without a wait in them, two show all that more can."""
    waits, more = frame.unit.waits, Unknown(f"whether to repeat: {step.items or step.count}")
    _enter_loop(step, frame, OPAQUE)
    body = sequence(step.then, frame)
    frame.forget(_assigned(step.then))
    return [Loop(more, body)] if frame.unit.waits > waits else [If(more, [*body, If(more, body)])]


def _loop(step: Repeat | While, frame: Frame) -> list[Piece]:
    condition = step.condition if isinstance(step, While) else step.until or TRUE
    index = frame.local("repeat index")
    is_counted = "repeat.index" in show(condition)
    _enter_loop(step, frame, PartialRecord({"index": Amount(((index, Fraction(1)),))} if is_counted else {}))
    counting = [Write(index, Arithmetic("+", index, constant(1)))] if is_counted else []
    start = [Write(index, constant(1))] if is_counted else []
    if isinstance(step, While):
        test = evaluate(condition, frame).holds
        body = sequence(step.then, frame)
        frame.forget(_assigned(step.then))
        return [*start, Loop(test, [*body, *counting])] if test != FALSE else []
    body = sequence(step.then, frame)
    return [*start, *body, Loop(negation(any_of(evaluate(condition, frame))), [*counting, *body])]


def _enter_loop(step: Repeat | While, frame: Frame, repeat: Symbol) -> None:
    frame.unit.changed.append(EVERYTHING)
    frame.forget(_assigned(step.then))
    frame.bind("repeat", repeat, frame.point())


def _assigned(steps: Sequence[Step]) -> Iterator[str]:
    for step in flatten(steps):
        if isinstance(step, Let | ActionCall):
            yield step.name if isinstance(step, Let) else step.response
        elif isinstance(step, AwaitCondition) or (isinstance(step, Await) and step.on):
            yield "wait"


class _ParallelBranch(Level):
    """One that ends the run spares the others, and the run ends when they have."""

    def __init__(self, frame: Frame, endings: dict[Level, Var]) -> None:
        super().__init__(frame.level)
        self.flag = frame.local("branch has ended")
        self.is_read = False  # After that only a script that is stopped can end it, which is tested after the join.
        self._frame, self._endings = frame, endings

    def leave(self, target: Level) -> list[Piece]:
        if self.is_read:
            return [Exit(self.flag)]
        ending = self._endings.setdefault(target, _shared_flag(self._frame, "ends"))
        return [Write(ending, TRUE), Exit(self.flag)]


def _shared_flag(frame: Frame, what: str) -> Var:
    return Var("state", frame.unit.author.id, f"branch {next(frame.world.serials)} {what}")


def _contested(branches: list[Region]) -> Var | None:
    """A variable that two of them are sure to leave with different values."""
    written: dict[Var, Expr] = {}
    for each in branches:
        certain = (step for piece in each.body for step in (piece.usual if isinstance(piece, Later) else [piece]))
        for target, value in {step.target: step.value for step in certain if isinstance(step, Write)}.items():
            if target.scope == "thing" and written.setdefault(target, value) != value:
                return target
    return None


def _parallel(branches: Sequence[Sequence[Step]], frame: Frame) -> list[Piece]:
    endings: dict[Level, Var] = {}
    regions: list[tuple[Region, bool]] = []
    for steps in branches:
        level, waits = _ParallelBranch(frame, endings), frame.unit.waits
        inner = dataclasses.replace(frame, level=level, variables=dict(frame.variables), can_overlap=True)
        regions.append((Region(level.flag, sequence(steps, inner)), frame.unit.waits > waits))
        level.is_read = True
        if regions[-1][1]:
            frame.forget(name for name in _assigned(steps) if name != "wait")
        else:
            frame.variables |= inner.variables
    if contested := _contested([region for region, has_waits in regions if not has_waits]):
        frame.unit.gaps.append(Gap(f"parallel branches set {show(contested)} to different values, in no fixed order"))
    # The run itself does the last branch. Branches that only send messages can go before it.
    regions.sort(key=lambda each: each[1] or any(isinstance(piece, Write | Raise) for piece in walk_pieces([each[0]])))
    pieces: list[Piece] = [Write(each, FALSE) for each in endings.values()]
    running = []
    for region, has_waits in regions[:-1]:
        if not has_waits:
            pieces.append(region)
            continue
        is_alone = frame.unit.rule.mode != "parallel"
        thread = Thread(frame, "a parallel branch", "restart" if is_alone else "parallel", frame.unit.rule.max_runs)
        running.append(flag := _shared_flag(frame, "runs"))
        pieces.append(thread.start([Write(flag, TRUE), region, Write(flag, FALSE)]))
        frame.cleanups += [Stop(thread.id), Write(flag, FALSE)]
    pieces += [region for region, _ in regions[-1:]]
    if running:
        is_busy = any_of(map(is_set, running))
        pieces.append(If(is_busy, [waiting(frame, Await((Becomes(negation(is_busy)),)))]))
    outer = frame.level
    if any(has_waits for _, has_waits in regions):
        pieces.append(Later(lambda: leaving_if_stopped(outer)))
    return pieces + [If(is_set(flag), [Write(flag, FALSE), *outer.leave(target)]) for target, flag in endings.items()]
