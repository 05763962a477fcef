"""The variables of a run: setting them, and merging what two arms of a branch have set."""

import json
from collections.abc import Callable, Iterable, Iterator, Sequence

from workbench.ir.lower.home.frames import Binding, Frame
from workbench.ir.lower.home.intermediate_steps import Piece, is_set
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    cases,
)
from workbench.model.events import TRIGGER_ID
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Compare,
    Expr,
    all_of,
    any_of,
    constant,
    negation,
)
from workbench.model.steps import (
    ActionCall,
    Await,
    AwaitCondition,
    Let,
    Step,
    Write,
    flatten,
)

_MAX_IDS = 4


def define(frame: Frame, variables: Iterable[Let]) -> list[Piece]:
    """Sets the variables, and gives the pieces that end the run if a template fails."""
    point = frame.point()
    pieces: list[Piece] = [point.piece]
    for each in variables:
        value, failure, _ = frame.render(json.loads(each.value))
        frame.bind(each.name, value, point)
        pieces += frame.unless_failed(failure)
    return pieces


def both_arms(
    frame: Frame, test: Expr, then: Callable[[], list[Piece]], otherwise: Callable[[], list[Piece]]
) -> tuple[list[Piece], list[Piece]]:
    """Expands both arms of a branch.

    A variable that they set differently depends on a flag that notes which was taken.
    """
    outer, sources = frame.variables, frame.sources
    arms, results, possible = [], [], frame.sources_if(test)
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
        # With the triggers spelt out, a later test can be decided for those that never lead there.
        ids = (Compare("==", TRIGGER_ID, constant(each.id)) for each in possible)
        is_narrow = len(possible) < min(len(sources), _MAX_IDS)
        was_taken = all_of((any_of(ids), is_set(flag))) if is_narrow else is_set(flag)
        missing = OPAQUE if frame.is_open else UNDEFINED
        for name in names:
            one, other = (frame.recalled(*each[name]) if name in each else missing for each in results)
            frame.variables[name] = Binding(cases(((was_taken, one), (TRUE, other))), point)
    return arms[0], arms[1]


def assigned_in(steps: Sequence[Step]) -> Iterator[str]:
    """The names of the variables that the steps may set."""
    for step in flatten(steps):
        if isinstance(step, Let | ActionCall):
            yield step.name if isinstance(step, Let) else step.response
        elif isinstance(step, AwaitCondition) or (isinstance(step, Await) and step.on):
            yield "wait"
