"""The first pass over a list of steps."""

from collections.abc import Sequence

from workbench.ir.lower.home import actions
from workbench.ir.lower.home.calls import call, reproduce
from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.exclusions import claimed, consistent_if
from workbench.ir.lower.home.frames import Frame, Level
from workbench.ir.lower.home.intermediate_steps import Exit, ExitScope, If, Piece, by_cases
from workbench.ir.lower.home.literals import ENTITY_ID, STATE, domain_of
from workbench.ir.lower.home.messages import raised
from workbench.ir.lower.home.parallel import parallel
from workbench.ir.lower.home.readings import state_for
from workbench.ir.lower.home.repeats import repeat
from workbench.ir.lower.home.scene_actions import action_for
from workbench.ir.lower.home.scripts import is_stopped
from workbench.ir.lower.home.started_scripts import giving_way, overtaking
from workbench.ir.lower.home.threads import waiting
from workbench.ir.lower.home.variables import both_arms, define
from workbench.ir.lower.home.waits import wait
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Template,
    Value,
)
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
)


def sequence(steps: Sequence[Step], frame: Frame) -> list[Piece]:
    pieces: list[Piece] = []
    unit, settled = frame.unit, frame.unit.settled
    first_start = len(unit.starts)  # Of the scripts that these steps have started since they last waited.
    for index, step in enumerate(steps):
        unit.spend()
        started, changed = unit.starts[first_start:], len(unit.changed)
        if isinstance(step, Require):
            own = _choose((Option(step.condition, tuple(steps[index + 1 :])),), (), frame)
        else:
            own = _step(step, frame)
        pieces += giving_way(step, own, reached := unit.changed[changed:], frame)
        if (isinstance(step, Delay) and step.seconds) or (isinstance(step, Await) and step.timeout != 0):
            unit.settled, first_start = len(unit.changed), len(unit.starts)
        else:
            for script in started:
                unit.gaps += overtaking(script, own, script.name in reached and is_stopped(script.name, frame.world))
        if isinstance(step, Require) or step == Stop():
            break
    unit.settled = settled  # What follows may be reached without these steps.
    return pieces


def _step(step: Step, frame: Frame) -> list[Piece]:
    match step:
        case ActionCall():
            return call(step, frame)
        case Branch(condition, then, otherwise):
            return _choose((Option(condition, then),), otherwise, frame)
        case Choose(options, otherwise):
            return _choose(options, otherwise, frame)
        case Block(then, tolerant):
            return _despite_errors(then, frame) if tolerant else sequence(then, frame)
        case Let():
            return define(frame, [step])
        case Delay(seconds):
            return [waiting(frame, Await((), seconds))] if seconds else []
        case Await() | AwaitCondition():
            return wait(step, frame)
        case Repeat() | While():
            return repeat(step, frame)
        case Parallel(branches):
            return parallel(branches, frame)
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


class _TolerantBlock(Level):
    def __init__(self, frame: Frame) -> None:
        super().__init__(frame.level)
        self.flag, self._around = frame.local("sequence has failed"), frame.level
        self._refused = frame.refused

    def without_blocks(self) -> Level | None:
        return self._refused and self._refused.without_blocks()

    def leave(self, target: Level) -> list[Piece]:
        return [Exit(self.flag)] if target is self else self._around.leave(target)


def _despite_errors(steps: Sequence[Step], frame: Frame) -> list[Piece]:
    outer, level = (frame.level, frame.refused), _TolerantBlock(frame)
    frame.level = frame.refused = level
    pieces = sequence(steps, frame)
    frame.level, frame.refused = outer
    return [ExitScope(level.flag, pieces)]


def is_call(command: Invoke) -> bool:
    """Whether it is a command to an entity whose action is in the tables."""
    action = command.command if "." in command.command else f"{domain_of(command.thing)}.{command.command}"
    return bool(ENTITY_ID.fullmatch(command.thing)) and actions.is_known(action)


def _write(write: Write, frame: Frame) -> list[Piece]:
    """Expands a drawn write. In a home, a state is written through the action that the export would call."""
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
    outcomes = claimed(options[0].condition, test, frame)
    then, rest = both_arms(
        frame, test, lambda: sequence(options[0].then, frame), lambda: _choose(options[1:], otherwise, frame)
    )
    return [consistent_if(If(test, then, rest, frame.implied), *outcomes, frame)] if then or rest else []
