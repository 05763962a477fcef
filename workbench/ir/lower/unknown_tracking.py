"""Rewrites a project so that its runs note when they first rest on something that is not understood."""

from collections.abc import Iterable, Iterator
from fractions import Fraction

from msgspec.structs import replace

from workbench.ir.ghosts import MONITOR
from workbench.ir.lower.implied_unknowns import with_implied_unknowns
from workbench.language.printing import show
from workbench.model.events import Becomes, Change, Trigger, expressions_of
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
from workbench.model.footprints import (
    assigned_variables,
    followed_by,
    machine_expressions,
    property_expressions,
    reads,
    rule_expressions,
    things_followed,
    triggers_of,
    writes,
)
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Atomic, Await, Branch, Invoke, Raise, Script, Step, While, Write, flatten, with_blocks

GUESSED = Var("monitor", "", "guessed")
_HAS_GUESSED = Compare("==", GUESSED, TRUE)
_NOTE = Write(GUESSED, TRUE)


def unknowns_in(project: Project, claim: Property | None = None) -> list[str]:
    """The texts of the triggers, guards and values that are not understood, and under a deadline of the delays."""
    rules = [with_implied_unknowns(rule) for rule in project.rules]
    expressions = [each for rule in rules for each in rule_expressions(rule)]
    expressions += [each for machine in project.machines for each in machine_expressions(machine)]
    expressions += property_expressions(claim) if claim else ()
    texts = [node.text for each in expressions for node in walk(each) if isinstance(node, Unknown)]
    for rule in (rule for rule in rules if claim and _has_guessed_times(rule, claim)):
        texts += (step.unknown for step in flatten(rule.then) if isinstance(step, Await) and step.unknown)
        texts += (
            f"how long {show(expressions_of([each])[0])} has to last"
            for each in triggers_of(rule)
            if _has_unknown_hold(each)
        )
    return list(dict.fromkeys(texts))


def for_certain(project: Project, claim: Property) -> tuple[Project, Property]:
    """A project and a claim whose counterexamples, or witnesses, happen whatever the unknowns do."""
    noting = _Noting(project, claim)
    project = replace(
        project,
        rules=tuple(each for rule in project.rules for each in noting.rules(with_implied_unknowns(rule))),
        machines=tuple(map(noting.machine, project.machines)),
        variables=(*project.variables, Variable(GUESSED, "boolean", initial=FALSE)),
    )
    if claim.kind in ("never", "reachable", "possibly_always"):
        claim = replace(claim, condition=all_of([_surely(claim.condition), Not(_HAS_GUESSED)]))
    elif claim.kind == "leads_to":
        claim = replace(
            claim, condition=_surely(claim.condition), response=any_of([_maybe(claim.response), _HAS_GUESSED])
        )
    elif claim.kind == "no_deadlock":
        claim = replace(claim, condition=Not(_HAS_GUESSED))
    else:
        claim = replace(claim, condition=any_of([_maybe(claim.condition), _HAS_GUESSED]))
    return replace(project, properties=(claim,)), claim


def at_best(claim: Property) -> Property:
    """The claim that one run can keep a condition, with the unknowns in that condition taking its side."""
    return replace(claim, condition=_maybe(claim.condition)) if claim.kind == "possibly_always" else claim


class _Noting:
    """Rewrites guards to hold whenever they may, and to note a guess unless they hold for sure."""

    def __init__(self, project: Project, claim: Property) -> None:
        expressions = property_expressions(claim)
        expressions += (each for machine in project.machines for each in machine_expressions(machine))
        self._read = {GUESSED}.union(*map(variables_in, expressions), *map(reads, project.rules))
        self._used = sorted(self._read.union(assigned_variables(project)))
        self._followed = followed_by(project)
        self._has_effects = bool(project.effects)
        self._claim = claim
        self._unsure_priorities: dict[Var, int] = {}  # The highest with which a rule perhaps claims the variable.
        for rule in project.rules if project.settings.priority_arbitrates else ():
            if not rule.is_automation and any(map(_has_unknown, rule_expressions(rule))):
                for var in writes(rule):
                    self._unsure_priorities[var] = max(rule.priority, self._unsure_priorities.get(var, rule.priority))

    def rules(self, rule: Rule) -> Iterator[Rule]:
        """The rule without the triggers that are guesses, and a watcher that notes when a change may meet them."""
        is_timed = _has_guessed_times(rule, self._claim)
        guesses = [each for each in rule.on if _is_unknown(each) or (is_timed and _has_unknown_hold(each))]
        # A rule that had no trigger left would be level-triggered.
        on = tuple(Becomes(FALSE, id=each.id) if each in guesses else each for each in rule.on)
        steps = self._steps(_with_times_noted(rule.then) if is_timed else rule.then)
        steps = tuple(self._with_yielding_noted(steps, rule.priority)) if self._unsure_priorities else steps
        yield replace(rule, on=on, when=_maybe(rule.when), then=(*_noted(rule.when), *steps))
        if occasions := tuple(each for trigger in guesses for each in self._occasions(trigger)):
            yield Rule(f"{MONITOR} of {rule.id}", then=(_NOTE,), on=occasions, passive=True)

    def _with_yielding_noted(self, steps: Iterable[Step], priority: int) -> Iterator[Step]:
        """Notes a guess at each write that may give way to a rule that rests on an unknown."""
        for step in steps:
            if isinstance(step, Write) and self._unsure_priorities.get(step.target, priority) > priority:
                yield _NOTE
            yield with_blocks(step, lambda block: self._with_yielding_noted(block, priority))

    def _occasions(self, trigger: Trigger) -> Iterator[Trigger]:
        """The changes that may meet the trigger. At any other moment it is an outside event, which need not come."""
        assert isinstance(trigger, Change | Becomes)
        trigger = replace(trigger, hold=trigger.hold or Fraction(0))
        if isinstance(trigger, Change):
            yield trigger
            return
        for condition in dict.fromkeys((_maybe(trigger.condition), _surely(trigger.condition))):
            yield from [replace(trigger, condition=condition)] if variables_in(condition) else ()
        things = things_followed(trigger)
        yield from (Change(var, hold=trigger.hold) for var in self._used if var.owner in things)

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
            is_guess = any(map(_has_unknown, values)) or (isinstance(step, Await) and any(map(_is_unknown, step.on)))
            yield from [_NOTE] if is_guess else []
            yield step

    def _matters(self, step: Step) -> bool:
        """Whether anything can tell that the step was taken."""

        def is_idle(each: Step) -> bool:
            if isinstance(each, Write):
                is_seen = each.target in self._read or each.target.owner in self._followed
                return not (is_seen or self._has_effects)
            return isinstance(each, Branch | Atomic | Script) or (isinstance(each, Invoke) and not self._has_effects)

        return not all(map(is_idle, flatten([step])))


def _has_guessed_times(rule: Rule, claim: Property) -> bool:
    """Whether its delays of unknown length count as guesses. A device does take any time that it likes."""
    return claim.within is not None and not rule.passive


def _with_times_noted(steps: Iterable[Step]) -> Iterator[Step]:
    for step in steps:
        yield from [_NOTE] if isinstance(step, Await) and (step.unknown or any(map(_has_unknown_hold, step.on))) else []
        yield with_blocks(step, _with_times_noted)


def _has_unknown_hold(trigger: Trigger) -> bool:
    return isinstance(trigger, Change | Becomes) and trigger.hold is None


def _is_unknown(trigger: Trigger) -> bool:
    return isinstance(trigger, Becomes) and _has_unknown(trigger.condition)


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
