"""Turns raised events, ranges and priorities into plain writes and tests."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias

from msgspec.structs import replace

from workbench.ir.commands import Command
from workbench.ir.lower.branch_chaining import chained
from workbench.language.printing import show, show_number, show_variable
from workbench.model.expressions import (
    AUTHORS_SCOPES,
    BOOKKEEPING,
    FALSE,
    TRUE,
    Compare,
    Expr,
    Value,
    Var,
    all_of,
    any_of,
    number,
    variables_in,
)
from workbench.model.footprints import targets_in
from workbench.model.machines import Machine, event_matches
from workbench.model.plain import Plain, PlainStep, Vocabulary, branch
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule, fits
from workbench.model.steps import Branch, Grant, Raise, Step, Write, with_blocks

QUEUE = tuple(Var("state", "", f"event {position}") for position in range(16))  # An empty place holds false.
FAULT = Var("state", "", "fault")  # False, or why the model leaves open what happens next.

Claims: TypeAlias = dict[Var, list[tuple[int, Expr]]]  # For each variable, the priority and the guard of each write.


def dequeue() -> list[PlainStep]:
    return [*(Write(place, following) for place, following in pairwise(QUEUE)), Write(QUEUE[-1], FALSE)]


class Lowering:
    """Lowers the steps of rules to plain writes and tests.

    Without `checks_ranges`, a write that leaves its type or range just stands.
    """

    def __init__(self, vocabulary: Vocabulary, machines: Sequence[Machine], checks_ranges: bool = True) -> None:
        self.wake: Callable[[Raise], Sequence[PlainStep]] = lambda step: ()  # The automations that hear an event.
        self._checks_ranges = checks_ranges
        self._vocabulary = vocabulary
        self.claims: Claims = {}
        self._listened = [
            (machine, {event for each in machine.transitions for event in each.events}) for machine in machines
        ]
        # Completion events are raised by entering a final state, which is lowered only when a search gets there.
        self.has_queue = any(event.startswith(("done", "*")) for _, events in self._listened for event in events)

    def steps(self, plain: Plain, steps: Sequence[Step]) -> tuple[PlainStep, ...]:
        return self._lowered(plain.steps(steps))

    def rules(self, project: Project) -> list[Command]:
        """The commands of the level-triggered rules."""
        rules = [rule for rule in project.rules if not rule.is_automation]
        plains = [Plain(self._vocabulary, rule.id, rule.agent) for rule in rules]
        guards = [plain.condition(rule.when) for plain, rule in zip(plains, rules, strict=True)]
        if project.settings.priority_arbitrates:
            rules = list(map(_with_grants_written, rules))
            self.claims = _claims(rules, plains, guards)
            bodies = [_arbitrated(rule, plain, self.claims) for plain, rule in zip(plains, rules, strict=True)]
        else:
            bodies = [plain.steps(rule.then) for plain, rule in zip(plains, rules, strict=True)]
        return [
            Command("rule", guard, self._lowered(body), (Ref("rule", rule.id),), fair=not _has_unknown(guard))
            for rule, guard, body in zip(rules, guards, bodies, strict=True)
        ]

    def is_heard(self, event: str) -> bool:
        return any(event_matches(machine, each, event) for machine, events in self._listened for each in events)

    def _lowered(self, steps: Sequence[PlainStep]) -> tuple[PlainStep, ...]:
        lowered: list[PlainStep] = []
        for step in chained(steps):
            if isinstance(step, Raise):
                lowered += self.raised(step)
            elif isinstance(step, Branch):
                lowered.append(branch(step.condition, self._lowered(step.then), self._lowered(step.otherwise)))
            else:
                lowered.append(step)
                if isinstance(step, Write):
                    lowered += self.range_check(step)
        return tuple(lowered)

    def raised(self, step: Raise) -> list[PlainStep]:
        return [*self._enqueue(step.event), *self.wake(step)]

    def _enqueue(self, event: str) -> list[PlainStep]:
        if not self.is_heard(event):
            return []
        self.has_queue = True
        steps: list[PlainStep] = [fault(f"More than {len(QUEUE)} raised events can be waiting at once.")]
        for place in reversed(QUEUE):
            steps = [branch(Compare("==", place, FALSE), [Write(place, Value("text", event))], steps)]
        return steps

    def range_check(self, write: Write) -> list[PlainStep]:
        """The steps that end a search after a write that leaves its variable's type or range.

        Nothing says whether such a value is refused, converted, clamped or wrapped, so no search goes on from there.
        """
        var, value = write.target, write.value
        declared = self._vocabulary.declarations.get(var)
        if declared is None or not self._checks_ranges or declared.type == "clock":
            return []
        # The types of the others come from lowering, and do not say all that they can hold.
        is_authors = var.scope in AUTHORS_SCOPES and not self._vocabulary.is_entity(var)
        if isinstance(value, Value) and (not is_authors or fits(declared, value)):
            return []
        checks: list[PlainStep] = []
        if is_authors and (misfit := self._vocabulary.misfits.test(declared, value, held_in=var)) != FALSE:
            message = (
                f"{show_variable(var)} can be set to {show(value)} when that has no value of the type {declared.type}; "
                "guard that write."
            )
            checks.append(branch(misfit, [fault(message)]))
        for limit, side in ((declared.low, "below"), (declared.high, "above")):
            if limit is not None:
                message = f"{show_variable(var)} can be set {side} its limit of {show_number(limit)}; guard that write."
                checks.append(branch(Compare("<" if side == "below" else ">", var, number(limit)), [fault(message)]))
        return checks


def fault(message: str) -> Write:
    return Write(FAULT, Value("text", message))


def _has_unknown(guard: Expr) -> bool:
    return any(var.scope == "hidden" for var in variables_in(guard))


def _with_grants_written(rule: Rule) -> Rule:
    """The rule with each grant as a write, which can outrank a revocation or give way to one."""

    def written(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if isinstance(step, Grant) and rule.agent:
                yield Write(Var("capability", rule.agent.tenant, step.capability), TRUE)
            else:
                yield with_blocks(step, written)

    return replace(rule, then=tuple(written(rule.then))) if rule.agent else rule


def _claims(rules: Sequence[Rule], plains: list[Plain], guards: list[Expr]) -> Claims:
    claims: Claims = defaultdict(list)
    for rule, plain, guard in zip(rules, plains, guards, strict=True):
        for target, test in dict.fromkeys(plain.vocabulary.influence.foreseen_writes(rule.then)):
            claims[target].append((rule.priority, all_of([guard, plain.condition(test)])))
    return claims


def outranked(claims: Claims, target: Var, priority: int) -> Expr:
    """The condition under which a level-triggered rule of higher priority can write the variable."""
    if target.scope in BOOKKEEPING:  # Priority stops no call, so it must not stop the count of one.
        return FALSE
    return any_of(guard for other, guard in claims.get(target, ()) if other > priority)


def _arbitrated(rule: Rule, plain: Plain, claims: Claims) -> tuple[PlainStep, ...]:
    """A rule's steps, in which a write and its effects give way while a writer of higher priority can fire."""
    tests = {target: outranked(claims, target, rule.priority) for target in targets_in(rule.then)}
    # The tests are made before any write of this rule can change them.
    return _split([(target, test) for target, test in tests.items() if test != FALSE], rule.then, plain)


def _split(tests: list[tuple[Var, Expr]], body: Sequence[Step], plain: Plain) -> tuple[PlainStep, ...]:
    if not tests:
        return plain.steps(body)
    test = tests[0][1]
    beaten = {target for target, each in tests if each == test}
    rest = [(target, each) for target, each in tests if each != test]
    return (branch(test, _split(rest, _without(beaten, body), plain), _split(rest, body, plain)),)


def _without(targets: set[Var], steps: Sequence[Step]) -> tuple[Step, ...]:
    return tuple(
        Branch(step.condition, _without(targets, step.then), _without(targets, step.otherwise))
        if isinstance(step, Branch)
        else step
        for step in steps
        if not (isinstance(step, Write) and step.target in targets)
    )
