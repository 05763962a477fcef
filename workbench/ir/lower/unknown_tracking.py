"""Rewrites a project so that its runs note when they first rest on something that is not understood."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.model.events import Becomes
from workbench.model.expressions import (
    FALSE,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Unknown,
    Var,
    all_of,
    any_of,
    negation,
    variables_in,
    walk,
)
from workbench.model.footprints import machine_expressions, property_expressions, reads, rule_expressions
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Atomic, Await, Branch, Invoke, Raise, Script, Step, While, Write, flatten

GUESSED = Var("monitor", "", "guessed")
_HAS_GUESSED = Compare("==", GUESSED, TRUE)
_NOTE = Write(GUESSED, TRUE)


def unknowns_in(project: Project) -> list[str]:
    """The texts of the guards and values that are not understood."""
    expressions = [each for rule in project.rules for each in rule_expressions(rule)]
    expressions += [each for machine in project.machines for each in machine_expressions(machine)]
    return list(dict.fromkeys(node.text for each in expressions for node in walk(each) if isinstance(node, Unknown)))


def for_certain(project: Project, claim: Property) -> tuple[Project, Property]:
    """A project and a claim whose counterexamples, or witnesses, happen whatever the unknowns do."""
    expressions = [
        *property_expressions(claim),
        *(each for part in project.machines for each in machine_expressions(part)),
    ]
    read = {var for each in expressions for var in variables_in(each)}.union(*map(reads, project.rules))
    noting = _Noting(read, bool(project.effects))
    project = replace(
        project,
        rules=tuple(map(noting.rule, project.rules)),
        machines=tuple(map(noting.machine, project.machines)),
        variables=(*project.variables, Variable(GUESSED, "boolean", initial=FALSE)),
    )
    if claim.kind in ("never", "reachable", "possibly_always"):
        claim = replace(claim, condition=all_of([_surely(claim.condition), Not(_HAS_GUESSED)]))
    elif claim.kind == "leads_to":
        claim = replace(
            claim, condition=_surely(claim.condition), response=any_of([_maybe(claim.response), _HAS_GUESSED])
        )
    elif claim.kind != "no_deadlock":
        claim = replace(claim, condition=any_of([_maybe(claim.condition), _HAS_GUESSED]))
    return replace(project, properties=(claim,)), claim


class _Noting:
    """Rewrites guards to hold whenever they may, and to note a guess unless they hold for sure."""

    def __init__(self, read: set[Var], has_effects: bool) -> None:
        self._read = read
        self._has_effects = has_effects

    def rule(self, rule: Rule) -> Rule:
        return replace(rule, when=_maybe(rule.when), then=(*_noted(rule.when), *self._steps(rule.then)))

    def machine(self, machine: Machine) -> Machine:
        states = (replace(each, entry=self._steps(each.entry), exit=self._steps(each.exit)) for each in machine.states)
        transitions = (
            replace(each, guard=_maybe(each.guard), steps=(*_noted(each.guard), *self._steps(each.steps)))
            for each in machine.transitions
        )
        if interpreter := machine.interpreter:
            duties = (
                replace(each, guard=_maybe(each.guard), steps=(*_noted(each.guard), *self._steps(each.steps)))
                for each in interpreter.duties
            )
            is_sure = not any(_has_unknown(each.guard_error) for each in machine.transitions)
            on_guard_error = interpreter.on_guard_error if is_sure else (_NOTE, *interpreter.on_guard_error)
            interpreter = replace(interpreter, duties=tuple(duties), on_guard_error=on_guard_error)
        return replace(machine, states=tuple(states), transitions=tuple(transitions), interpreter=interpreter)

    def _steps(self, steps: Iterable[Step]) -> tuple[Step, ...]:
        return tuple(each for step in steps for each in (self._step(step) if self._matters(step) else [step]))

    def _step(self, step: Step) -> Iterator[Step]:
        if isinstance(step, Branch):
            then = (*_noted(step.condition), *self._steps(step.then))
            yield replace(step, condition=_maybe(step.condition), then=then, otherwise=self._steps(step.otherwise))
        elif isinstance(step, While):
            yield While(_maybe(step.condition), (*_noted(step.condition), *self._steps(step.then)))
        elif isinstance(step, Atomic):
            yield Atomic(self._steps(step.then))
        else:
            values = (
                [step.value]
                if isinstance(step, Write)
                else [each for _, each in step.data]
                if isinstance(step, Raise)
                else []
            )
            values += (
                [each.condition for each in step.on if isinstance(each, Becomes)] if isinstance(step, Await) else []
            )
            yield from [_NOTE] if any(map(_has_unknown, values)) else []
            yield step

    def _matters(self, step: Step) -> bool:
        """Whether anything can tell that the step was taken."""

        def is_idle(each: Step) -> bool:
            if isinstance(each, Write):
                return each.target not in self._read and not self._has_effects
            return isinstance(each, Branch | Atomic | Script) or (isinstance(each, Invoke) and not self._has_effects)

        return not all(map(is_idle, flatten([step])))


def _noted(condition: Expr) -> list[Step]:
    return [Branch(_surely(condition), (), (_NOTE,), implied=True)] if _has_unknown(condition) else []


def _has_unknown(expression: Expr) -> bool:
    return any(isinstance(node, Unknown) for node in walk(expression))


def _maybe(condition: Expr) -> Expr:
    return negation(_surely(negation(condition))) if _has_unknown(condition) else condition


def _surely(condition: Expr) -> Expr:
    """The condition under which it holds for every outcome of its unknowns."""
    if not _has_unknown(condition):
        return condition
    if isinstance(condition, And | Or):
        return (all_of if isinstance(condition, And) else any_of)(map(_surely, condition.operands))
    if isinstance(condition, Not) and isinstance(inner := condition.operand, And | Or | Not):
        if isinstance(inner, Not):
            return _surely(inner.operand)
        return (any_of if isinstance(inner, And) else all_of)(_surely(Not(each)) for each in inner.operands)
    return FALSE
