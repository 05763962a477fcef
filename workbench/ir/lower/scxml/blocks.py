"""Blocks of executable content in which an error skips the rest, and the removal of steps that nothing can observe."""

from collections.abc import Container, Sequence
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Var, any_of
from workbench.model.machines import Machine
from workbench.model.steps import Branch, Step, Write

_LONGEST_CHAIN = 24  # Each action that can fail nests what follows it one level deeper.


class ExecutableItem(Struct, frozen=True):
    """One element of executable content.

    If it `fails`, `on_error` runs in place of its steps and of the rest of the block.
    """

    steps: Sequence[Step] = ()
    fails: Expr = FALSE
    on_error: Sequence[Step] = ()


class IfStatement(Struct, frozen=True):
    condition: Expr
    then: Sequence["Statement"]
    otherwise: Sequence["Statement"] = ()


Statement: TypeAlias = ExecutableItem | IfStatement


def block_steps(statements: Sequence[Statement], aborted: Var, abort: tuple[Step, ...] = ()) -> tuple[Step, ...]:
    """A block of executable content as core steps.

    `aborted` is a flag that carries an error out of a branch. `abort` runs after any error.
    """
    if len(statements) > _LONGEST_CHAIN:
        half = len(statements) // 2
        statements = [IfStatement(TRUE, statements[:half]), IfStatement(TRUE, statements[half:])]
    rest: tuple[Step, ...] = ()
    for each in reversed(statements):
        if isinstance(each, ExecutableItem):
            rest = branching(each.fails, (*each.on_error, *abort), (*each.steps, *rest))
            continue
        signal = (Write(aborted, TRUE),) if rest and _can_fail(each) else None
        then, otherwise = (block_steps(arm, aborted, signal or abort) for arm in (each.then, each.otherwise))
        if signal:
            rest = (Branch(Compare("==", aborted, TRUE), (Write(aborted, FALSE), *abort), rest),)
        rest = (*branching(each.condition, then, otherwise), *rest)
    return rest


def branching(condition: Expr, then: Sequence[Step], otherwise: Sequence[Step] = ()) -> tuple[Step, ...]:
    """A branch, in its simplest form. Every unknown doubles the work of a search, so two with one effect become one."""
    then, otherwise = tuple(then), tuple(otherwise)
    if condition == TRUE or then == otherwise:
        return then
    if condition == FALSE:
        return otherwise
    match otherwise:
        case [Branch(inner, same, rest)] if same == then:
            both_unknown = isinstance(condition, Unknown) and isinstance(inner, Unknown)
            return (Branch(condition if both_unknown else any_of([condition, inner]), then, rest),)
    return (Branch(condition, then, otherwise),)


def without_writes(steps: Sequence[Step], unread: Container[Var]) -> tuple[Step, ...]:
    kept: list[Step] = []
    for step in steps:
        if isinstance(step, Branch):
            kept += branching(step.condition, without_writes(step.then, unread), without_writes(step.otherwise, unread))
        elif not (isinstance(step, Write) and step.target in unread):
            kept.append(step)
    return tuple(kept)


def machine_without_writes(machine: Machine, unread: Container[Var]) -> Machine:
    assert machine.interpreter is not None
    duties = tuple(replace(each, steps=without_writes(each.steps, unread)) for each in machine.interpreter.duties)
    return replace(
        machine,
        states=tuple(
            replace(each, entry=without_writes(each.entry, unread), exit=without_writes(each.exit, unread))
            for each in machine.states
        ),
        transitions=tuple(replace(each, steps=without_writes(each.steps, unread)) for each in machine.transitions),
        interpreter=replace(machine.interpreter, duties=duties),
    )


def _can_fail(statement: Statement) -> bool:
    if isinstance(statement, ExecutableItem):
        return statement.fails != FALSE
    return any(map(_can_fail, (*statement.then, *statement.otherwise)))
