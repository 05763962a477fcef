"""Delays with a template as their length, and the waits for a trigger or a condition."""

import json
from fractions import Fraction
from typing import Any

from msgspec.structs import replace

from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.durations import is_skipped, longest_of, shortest
from workbench.ir.lower.home.frames import Frame, given_source
from workbench.ir.lower.home.intermediate_steps import Piece, branch, by_cases, is_set
from workbench.ir.lower.home.literals import Malformed, seconds_in
from workbench.ir.lower.home.renderings import renderings
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    Cases,
    PartialRecord,
    StateObject,
    Symbol,
    boolean,
    cases,
    is_constant,
    is_sure,
    mapped,
)
from workbench.ir.lower.home.threads import waiting
from workbench.ir.lower.home.triggers import awaited, sources_of
from workbench.model.events import ENDED_BY, TIMED_OUT, TRIGGER_ID, Becomes
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Template,
    constant,
    negation,
    variables_in,
    walk,
)
from workbench.model.steps import (
    Await,
    AwaitCondition,
    Write,
)


def wait(step: Await | AwaitCondition, frame: Frame) -> list[Piece]:
    """The wait for each length that its template can give. A template that fails ends the script."""
    if not step.unknown:
        return _wait_for(step, frame)
    written, is_delay = _duration_in(step.unknown), isinstance(step, Await) and not step.on
    value, failure, _ = frame.render(written)
    if isinstance(value, dict) and sum(isinstance(each, Cases) for each in value.values()) == 1:
        key = next(key for key, each in value.items() if isinstance(each, Cases))
        value = mapped(value[key], lambda each: value | {key: each})

    def lasting(duration: Symbol) -> list[Piece]:
        if not is_constant(duration):
            longest = step.timeout or longest_of(written, duration, frame)
            sure = shortest(written) - 1  # The unknown rest takes some time, and has to be able to end at the bound.
            if not (is_delay and longest and 0 < sure < longest):
                is_long = negation(is_skipped(written, frame) if is_delay else FALSE)
                return branch(is_long, _wait_for(replace(step, timeout=longest), frame))
            return [*_wait_for(Await((), sure), frame), *_wait_for(replace(step, timeout=longest - sure), frame)]
        try:
            seconds = seconds_in(duration)
        except Malformed:
            seconds = Fraction(-1)
        if seconds < 0:
            return frame.level.leave(frame.script)
        return [] if is_delay and not seconds else _wait_for(replace(step, timeout=seconds, unknown=""), frame)

    is_split = isinstance(value, Cases) and len(value.arms) <= 4 and is_delay
    pieces = by_cases(value, lasting) if is_split else lasting(value)
    return [*frame.unless_failed(failure, frame.script), *pieces]


def _duration_in(text: str) -> Any:
    """Reads a duration that is kept as text. A mapping of units is kept as JSON."""
    return json.loads(text) if text.startswith('{"') else text


def _wait_for(step: Await | AwaitCondition, frame: Frame) -> list[Piece]:
    can_time_out = step.timeout is not None or bool(step.unknown)
    # The first test of a template may see a group that lags. What ends the wait later does not.
    at_once = evaluate(step.condition, frame).holds if isinstance(step, AwaitCondition) else FALSE
    timer = Await((), step.timeout, unknown=step.unknown)
    if isinstance(step, Await) and not step.on:
        return [waiting(frame, timer), *(frame.level.leave(frame.script) if step.stops else ())]
    settled, frame.unit.settled = frame.unit.settled, len(frame.unit.changed)
    frame.switched = ()
    done = frame.local("wait completed")
    late = [Write(done, FALSE), *(frame.level.leave(frame.script) if step.stops else ())]
    after = branch(is_set(TIMED_OUT), late) if can_time_out else []
    if isinstance(step, Await):
        hears_runs = frame.unit.hears_runs
        sources = sources_of(step.on, frame)
        frame.unit.hears_runs = hears_runs  # Unlike a trigger of the rule, a wait hears while the rule runs.
        usual = tuple(each for source in sources for each in source.triggers)
        pieces: list[Piece] = [waiting(frame, replace(timer, on=usual), lambda: awaited(sources)), *after]
        ended_by = frame.local("ended by")
        pieces += [Write(ended_by, ENDED_BY)] if len(sources) > 1 else []
        arms = [(Compare("==", ended_by, constant(each.id)), _constants(each.facts["trigger"])) for each in sources]
        trigger: Symbol = cases(arms)
    else:
        holds, trigger = evaluate(step.condition, frame).holds, UNDEFINED
        # A trigger cannot read the variables of a run, so each trigger of the run gets a wait of its own.
        split = frame.sources if TRIGGER_ID in variables_in(holds) else []
        tests = cases([(Compare("==", TRIGGER_ID, constant(each.id)), [given_source(holds, each)]) for each in split])
        texts = [node.text for node in walk(step.condition) if isinstance(node, Template) and not is_sure(holds)]
        anew = [each for text in texts for each in renderings(text, holds, Fraction(0), frame)]
        pieces = by_cases(
            tests if split and tests is not OPAQUE else [holds],
            lambda test: branch(
                negation(test[0]), [waiting(frame, replace(timer, on=(Becomes(test[0]), *anew))), *after]
            ),
        )
        pieces = pieces if at_once == holds else branch(negation(at_once), pieces)
    frame.unit.settled = settled
    completed = is_set(done) if can_time_out else TRUE
    record = {"completed": boolean(completed), "trigger": cases(((completed, trigger), (TRUE, None)))}
    frame.bind("wait", PartialRecord(record), frame.point())
    return [Write(done, TRUE), *pieces]


def _constants(facts: Symbol) -> Symbol:
    """The facts without what only the trigger that starts a run can tell it."""
    if isinstance(facts, PartialRecord):
        return PartialRecord({key: _constants(each) for key, each in facts.known.items()})
    if isinstance(facts, StateObject):
        return StateObject(
            facts.entity, state=facts.state and _constants(facts.state), attributes=facts.attributes and OPAQUE
        )
    return facts if is_constant(facts) or facts is UNDEFINED else OPAQUE
