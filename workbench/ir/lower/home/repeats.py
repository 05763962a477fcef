"""The four kinds of `repeat`."""

import json
from fractions import Fraction

from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.frames import EVERYTHING, Frame
from workbench.ir.lower.home.intermediate_steps import If, Loop, Piece
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    UNDEFINED,
    Cases,
    LinearSum,
    PartialRecord,
    Selection,
    Symbol,
    boolean,
    choice,
    is_constant,
)
from workbench.ir.lower.home.variables import assigned_in, both_arms
from workbench.language.printing import show
from workbench.model.expressions import (
    FALSE,
    TRUE,
    Arithmetic,
    Expr,
    Unknown,
    any_of,
    constant,
    negation,
)
from workbench.model.steps import (
    Repeat,
    While,
    Write,
)

_MAX_UNROLLED = 24
_MAX_ITEMS = 240


def repeat(step: Repeat | While, frame: Frame) -> list[Piece]:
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
    given = _merged(given) if isinstance(given, Cases) else given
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
            pieces += frame.world.sequence(step.then, frame)
        else:
            own = frame.recalled(boolean(test), point).arms[0][0]
            pieces.append(If(own, *both_arms(frame, own, lambda: frame.world.sequence(step.then, frame), list)))
    frame.implied = implied
    return pieces


def _merged(lists: Cases) -> Symbol:
    """The cases as one Selection, if each is a list of constants and they agree on the order of their items."""
    arms = [each for _, each in lists.arms]
    if not all(isinstance(each, list) and is_constant(each) for each in arms):
        return lists
    spelt = [list(map(repr, each)) for each in arms]
    items = {repr(item): item for each in sorted(arms, key=len, reverse=True) for item in each}
    if any(each != [name for name in items if name in each] for each in spelt):
        return lists

    def has(name: str) -> Expr:
        return choice([(test, constant(name in each)) for (test, _), each in zip(lists.arms, spelt, strict=True)])

    return Selection(tuple((test, item) for name, item in items.items() if (test := has(name)) != FALSE))


def _some_rounds(step: Repeat, frame: Frame) -> list[Piece]:
    """Expands a `repeat` with an unknown number of rounds.

    The rounds are sure to end. Without a wait in them, two show all that more can.
    """
    waits, more = frame.unit.waits, Unknown(f"whether to repeat: {step.items or step.count}")
    _enter_loop(step, frame, OPAQUE)
    body = frame.world.sequence(step.then, frame)
    frame.forget(assigned_in(step.then))
    return [Loop(more, body)] if frame.unit.waits > waits else [If(more, [*body, If(more, body)])]


def _loop(step: Repeat | While, frame: Frame) -> list[Piece]:
    condition = step.condition if isinstance(step, While) else step.until or TRUE
    index = frame.local("repeat index")
    is_counted = "repeat.index" in show(condition)
    _enter_loop(step, frame, PartialRecord({"index": LinearSum(((index, Fraction(1)),))} if is_counted else {}))
    counting = [Write(index, Arithmetic("+", index, constant(1)))] if is_counted else []
    start = [Write(index, constant(1))] if is_counted else []
    if isinstance(step, While):
        test = evaluate(condition, frame).holds
        body = frame.world.sequence(step.then, frame)
        frame.forget(assigned_in(step.then))
        return [*start, Loop(test, [*body, *counting])] if test != FALSE else []
    body = frame.world.sequence(step.then, frame)
    return [*start, *body, Loop(negation(any_of(evaluate(condition, frame))), [*counting, *body])]


def _enter_loop(step: Repeat | While, frame: Frame, facts: Symbol) -> None:
    frame.unit.changed.append(EVERYTHING)
    frame.forget(assigned_in(step.then))
    frame.bind("repeat", facts, frame.point())
