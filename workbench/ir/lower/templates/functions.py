"""Runs the functions of the template language: calls are inlined, and loops are written out."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.lower.templates import scalars
from workbench.ir.lower.templates.emitter import Emitter
from workbench.ir.lower.templates.entities import (
    BOOLEAN,
    Entity,
    Function,
    NamedType,
    Namespace,
    ScalarCell,
    ScalarType,
    Statistical,
)
from workbench.ir.lower.templates.evaluation import PartialEvaluator
from workbench.ir.lower.templates.scalars import NO, YES, Amount
from workbench.ir.lower.templates.types import built, default_of
from workbench.language.templates import syntax
from workbench.language.templates.syntax import CodeError, Declarator, Statement, Term
from workbench.model.refs import Ref

# Rounds of a loop whose end depends on variables. A search that needs one more stops there, and says so.
MOST_OPEN_ROUNDS = 40


class _Frame(NamedTuple):
    result: Entity | None
    returned: ScalarCell


class _Task(NamedTuple):
    statement: Statement
    scope: Namespace
    rounds: int = 0


class FunctionInliner(PartialEvaluator):
    def __init__(self, place: str = "") -> None:
        super().__init__(Emitter(place))
        self.homes: list[Ref] = []  # Where the functions that are running were declared. An error leaves them here.
        self._running: list[Function] = []

    def perform(self, term: Term, scope: Namespace) -> None:
        """Evaluates it for its effects."""
        in_use = self.emitter.temporaries
        self.entity(term, scope)
        self.emitter.temporaries = in_use

    def call(self, function: Function, arguments: Sequence[Term], scope: Namespace) -> Entity:
        definition, emitter = function.definition, self.emitter
        name = definition.name.text
        if len(arguments) != len(definition.parameters):
            raise CodeError(f"{name} takes {len(definition.parameters)} arguments, not {len(arguments)}", self.line)
        if any(each is function for each in self._running):
            raise CodeError(f"{name} calls itself, which no function may", self.line)
        result_type = self.types.named(definition.result, function.scope)
        is_void = result_type.type == ScalarType("void")
        result = None if is_void else self._local(NamedType(result_type.type), name, None, blank=True)
        in_use, inner = emitter.temporaries, function.scope.new_child()
        for parameter, argument in zip(definition.parameters, arguments, strict=True):
            declared, text = self.types.declared(parameter, inner), parameter.name.text
            if parameter.by_reference:
                inner[text] = self.entity(argument, scope, lasting=True)
            else:
                inner[text] = self._local(declared, text, self.value(argument, scope))
        frame, line = _Frame(result, emitter.temporary(BOOLEAN)), self.line
        emitter.write(frame.returned, NO)
        self._running.append(function)
        self.homes.append(function.home)
        self._run([_Task(definition.body, inner)], frame)
        if result is not None:
            emitter.require(scalars.as_truth(emitter.read(frame.returned)), f"{name} can end without a result")
        self._running.pop()
        self.homes.pop()
        emitter.temporaries, self.line = in_use, line
        return Statistical() if result is None else self.loaded(result)

    def _local(self, declared: NamedType, name: str, initial: Entity | None, blank: bool = False) -> Entity:
        def leaf(scalar_type: ScalarType, _: str, value: Entity | None) -> Entity:
            if scalar_type.kind in ("clock", "channel", "void"):
                raise CodeError(f"in a function, {name} must be passed by reference, with &", self.line)
            if declared.constant and isinstance(value, Amount):
                return value
            cell = self.emitter.temporary(scalar_type)
            if not blank:
                self.store(cell, value or default_of(scalar_type))
            return replace(cell, read_only=declared.constant)

        return built(declared.type, name, initial, leaf)

    def _run(self, tasks: list[_Task], frame: _Frame) -> None:
        """Runs a stack of tasks, the last one first. What follows a possible `return` runs in a branch of its own."""
        emitter = self.emitter
        while tasks and emitter.is_reached:
            going_on = scalars.negated(scalars.as_truth(emitter.read(frame.returned)))
            if going_on != YES:
                emitter.branch(going_on, partial(self._run, tasks, frame), lambda: None)
                return
            emitter.spend()
            tasks += reversed(self._step(tasks.pop(), frame))

    def _step(self, task: _Task, frame: _Frame) -> list[_Task]:
        """Runs a statement, or gives the tasks that it consists of."""
        statement, scope, _ = task
        emitter, in_use = self.emitter, self.emitter.temporaries
        match statement:
            case syntax.Compound(statements):
                inner = scope.new_child()
                return [_Task(each, inner) for each in statements]
            case syntax.RangeLoop(bound, body):
                return [_Task(body, each) for each in self.each_value(bound, scope)]
            case syntax.WhileLoop():
                return self._round(task, statement, frame)
            case Declarator():
                initial = self.value(statement.initial, scope) if statement.initial else None
                name = statement.name.text
                scope[name] = self._local(self.types.declared(statement, scope), name, initial)
                return []
            case syntax.Typedef(declarator):
                scope[declarator.name.text] = self.types.declared(declarator, scope)
            case syntax.IfElse(test, then, otherwise):
                emitter.branch(
                    self.truth(test, scope),
                    lambda: self._run([_Task(then, scope)], frame),
                    lambda: self._run([_Task(otherwise, scope)], frame),
                )
            case syntax.Return(value):
                if (value is None) != (frame.result is None):
                    raise CodeError("this return does not fit the type of its function", self.line)
                if value is not None and frame.result is not None:
                    self.store(frame.result, self.value(value, scope))
                emitter.write(frame.returned, YES)
            case syntax.Assertion(test):
                emitter.require(self.truth(test, scope), "An assertion can fail")
            case _:
                self.entity(statement, scope)
        emitter.temporaries = in_use
        return []

    def _round(self, task: _Task, loop: syntax.WhileLoop, frame: _Frame) -> list[_Task]:
        in_use = self.emitter.temporaries
        test = self.truth(loop.test, task.scope)
        self.emitter.temporaries = in_use
        if test.expression == NO.expression:
            return []
        if self.emitter.nesting > task.rounds + MOST_OPEN_ROUNDS * 3 or task.rounds >= MOST_OPEN_ROUNDS:
            self.emitter.require(scalars.negated(test), f"A loop can run for more than {MOST_OPEN_ROUNDS} rounds")
            return []
        body = _Task(loop.body, task.scope)
        if test.expression == YES.expression:
            return [body, task]
        self.emitter.branch(test, lambda: self._run([task._replace(rounds=task.rounds + 1), body], frame), lambda: None)
        return []
