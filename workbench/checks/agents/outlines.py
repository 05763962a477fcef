"""Outlines of an agent's rules and machines: level-triggered rules with only their calls, approvals and grants.

A grant outlives the state in which it was made. So a test of anything but the tenant may hold or fail.
"""

from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import count
from typing import NamedTuple

from msgspec.structs import replace

from workbench.checks.machine_structure import reachable_states
from workbench.ir.lower.agents.call_tests import refusable_classes
from workbench.ir.lower.agents.callers import Caller, Cast, is_set, least_level
from workbench.ir.lower.agents.known_at_calls import is_plain
from workbench.model.edits import machine_of
from workbench.model.events import Becomes
from workbench.model.expressions import (
    APPROVAL_TESTS,
    FALSE,
    TRUE,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Predicate,
    Unknown,
    Var,
    all_of,
    any_of,
    negation,
    number,
    walk,
)
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import (
    Approval,
    Await,
    Branch,
    Delay,
    Grant,
    Revoke,
    Step,
    Stop,
    ToolCall,
    While,
    Write,
    blocks_of,
    flatten,
)


class CallerOutline(NamedTuple):
    """A whole rule, or a part of a caller: some steps of a machine, or a test that a grant can help it to pass."""

    rule: Rule
    caller: Caller

    @property
    def is_whole(self) -> bool:
        return self.caller.rule is not None and self.rule.id == self.caller.rule.id


class Outliner:
    def __init__(self, project: Project, cast: Cast) -> None:
        self._project, self._cast = project, cast
        self._refusable = refusable_classes(project, cast)
        self._revoked = {
            (caller.agent.tenant, step.capability)
            for caller in cast.callers
            for step in caller.steps()
            if isinstance(step, Revoke)
        }
        taken = {caller.ref.id for caller in cast.callers}
        self._names = (name for serial in count(1) if (name := f"part {serial}") not in taken)
        # A machine has no priority, so it ties with nothing.
        self._priorities = count(max((rule.priority for rule in project.rules), default=0) + 1)

    def outlines(self) -> Iterator[CallerOutline]:
        for caller in self._cast.callers:
            rules = self._of_rule(caller, caller.rule) if caller.rule else self._of_machine(caller)
            yield from (CallerOutline(rule, caller) for rule in rules)

    def _of_rule(self, caller: Caller, rule: Rule) -> Iterator[Rule]:
        spent = {self._cast.tool(step).budget for step in caller.steps() if isinstance(step, ToolCall)}
        tests = _Tests(rule.id, spent)
        may_lapse = any(isinstance(step, Revoke) or (caller.can_wait and self._pauses(step)) for step in caller.steps())
        when = all_of(
            [tests.now_or_earlier(_trigger(rule)), (tests.now_or_earlier if may_lapse else tests.now)(rule.when)]
        )
        steps = self._steps(rule.id, caller, rule.then, may_lapse)
        yield Rule(rule.id, when, steps, agent=rule.agent, priority=rule.priority, authority=rule.authority)
        for passed in gates_of(rule):
            tests = _Tests(name := next(self._names))
            *before, last = passed
            # What let the run begin is the business of the whole rule, unless more authority is needed further on.
            begun = tests.now_or_earlier if _tests("authority", *passed) else tests.earlier
            start = all_of([_trigger(rule), rule.when])
            when = all_of([begun(start), *map(tests.now_or_earlier, before), tests.now(last)])
            yield Rule(name, when, agent=rule.agent, authority=rule.authority)

    def _of_machine(self, caller: Caller) -> Iterator[Rule]:
        machine = machine_of(self._project, caller.ref.id)
        levels = _levels_of_states(machine)
        parts: list[tuple[Expr, tuple[Step, ...], str]] = [
            (TRUE, body, state.id) for state in machine.states for body in (state.entry, state.exit) if body
        ]
        for guard, body, state in (*parts, *((each.guard, each.steps, each.source) for each in machine.transitions)):
            level = max(levels.get(state, 0), least_level(guard))
            for passed in ((guard,), *_gates(body, (guard,))):
                if _tests("capability", *passed):
                    when = all_of(map(_Tests(name := next(self._names)).now_or_earlier, passed))
                    yield Rule(name, when, agent=caller.agent, authority=level)
            if steps := self._steps(name := next(self._names), caller, body, may_lapse=True):
                yield Rule(name, then=steps, agent=caller.agent, priority=next(self._priorities), authority=level)

    def _pauses(self, step: Step) -> bool:
        """Whether a run may get this far and no further, at least for some time."""
        return (
            step.category in self._refusable if isinstance(step, Approval) else isinstance(step, Await | Delay | While)
        )

    def _steps(self, name: str, caller: Caller, body: Sequence[Step], may_lapse: bool) -> tuple[Step, ...]:
        serials = count()
        pauses = 0
        stopped = Var("env", "", f"{name} has stopped")
        decided: dict[Expr, Expr] = {}  # The tests that nothing can have changed since they were made.

        def free() -> Expr:
            return is_set(Var("env", "", f"branch {next(serials)} of {name}"))

        def outcome(test: Expr) -> Expr:
            if isinstance(test, Not):
                return negation(outcome(test.operand))
            return decided.setdefault(test, free()) if is_plain(test) else free()

        def granting(grant: Grant) -> Step:
            """Other rules see the grants of a run that has got only so far, less those that were revoked meanwhile."""
            progress = Var("env", "", f"progress of {name}")
            tests: list[Expr] = [Compare(">=", progress, number(pauses))] if pauses else []
            tests += [free()] if may_lapse and (caller.agent.tenant, grant.capability) in self._revoked else []
            return Branch(all_of(tests), (grant,), ()) if tests else grant

        def outlined(step: Step) -> Iterator[Step]:
            nonlocal pauses
            pauses += self._pauses(step)
            if self._pauses(step) or not isinstance(step, Branch | ToolCall | Approval | Grant | Revoke | Stop):
                decided.clear()
            if isinstance(step, ToolCall):
                declared = self._cast.tools.get(step.tool)
                yield ToolCall(step.tool, (), "", declared.jurisdiction) if declared else replace(step, arguments=())
            elif isinstance(step, Approval):
                yield step
            elif isinstance(step, Grant):
                yield granting(step)
            elif step == Stop():
                yield Write(stopped, TRUE)
            elif isinstance(step, Branch):
                test, then, otherwise = outcome(step.condition), block(step.then), block(step.otherwise)
                yield from [Branch(test, then, otherwise)] if then or otherwise else []
            else:
                for then in filter(None, map(block, blocks_of(step))):
                    yield Branch(free(), then, ())  # A loop may not run.
                    decided.clear()

        def block(steps: Sequence[Step]) -> tuple[Step, ...]:
            done: list[Step] = []
            for position, step in enumerate(steps, 1):
                done += outlined(step)
                if _may_stop([step]):
                    return (*done, Branch(Not(is_set(stopped)), block(steps[position:]), ()))
            return tuple(done)

        return (*([Write(stopped, FALSE)] if _may_stop(body) else []), *block(body))


class _Tests:
    """Outlines the tests of one rule. Its own calls change the budgets that are `spent`."""

    def __init__(self, name: str, spent: Container[str] = ()) -> None:
        self._name, self._spent = name, spent
        self._flags: dict[object, Expr] = {}

    def now(self, test: Expr) -> Expr:
        return self._outlined(test, is_past=False)

    def earlier(self, test: Expr) -> Expr:
        """Of a test that has passed, only the authority that it needed still counts."""
        return self._outlined(test, is_past=True)

    def now_or_earlier(self, test: Expr) -> Expr:
        """A grant can still make the test pass, and the rule's own grants need no more than its authority."""
        return any_of(dict.fromkeys([self.now(test), self.earlier(test)]))

    def _outlined(self, test: Expr, is_past: bool) -> Expr:
        if isinstance(test, And | Or):
            return type(test)(tuple(self._outlined(each, is_past) for each in test.operands))
        if isinstance(test, Not):
            return Not(self._outlined(test.operand, is_past))
        if isinstance(test, Predicate) and test.name not in APPROVAL_TESTS:
            is_spent = test.name == "budget_within" and test.arguments[0].data in self._spent
            if not is_spent and (not is_past or test.name.startswith("authority")):
                return test
        flag = is_set(Var("env", "", f"test {len(self._flags)} of {self._name}"))
        return test if test in (TRUE, FALSE) else self._flags.setdefault((test, is_past), flag)


def gates_of(rule: Rule) -> list[tuple[Expr, ...]]:
    """The places inside a rule that a grant can open, or that need authority behind a test of a grant."""
    gates = list(_gates(rule.then))
    is_granted = bool(gates) and _tests("capability", _trigger(rule), rule.when)
    return [each for each in gates if _tests("capability", *each) or (is_granted and _tests("authority", *each))]


def _gates(steps: Sequence[Step], passed: tuple[Expr, ...] = ()) -> Iterator[tuple[Expr, ...]]:
    """For each test of capabilities or authority that lets a run do more, all the tests on the way up to it."""

    def gate(test: Expr) -> list[tuple[Expr, ...]]:
        return [(*passed, test)] if _tests("capability", test) or _tests("authority", test) else []

    for step in steps:
        if isinstance(step, Await):
            yield from (found for each in step.on if isinstance(each, Becomes) for found in gate(each.condition))
        elif isinstance(step, While):
            yield from (*gate(step.condition), *gate(Not(step.condition)))
            yield from _gates(step.then, (*passed, step.condition))
        elif isinstance(step, Branch):
            arms = (step.condition, step.then, step.otherwise), (Not(step.condition), step.otherwise, step.then)
            for test, arm, other in arms:
                yield from gate(test) if (arm and arm != (Stop(),)) or _may_stop(other) else ()
                yield from _gates(arm, (*passed, test))
            passed += tuple(test for test, _, other in arms if Stop() in other)


def _levels_of_states(machine: Machine) -> dict[str, int]:
    """For each state that can be reached, the least authority that the guards on some way to it need."""
    levels: dict[str, int] = {}
    for level in sorted({0, *(least_level(each.guard) for each in machine.transitions)}, reverse=True):
        allowed = tuple(each for each in machine.transitions if least_level(each.guard) <= level)
        levels |= dict.fromkeys(reachable_states(replace(machine, transitions=allowed)), level)
    return levels


def _trigger(rule: Rule) -> Expr:
    """What a trigger of the rule has found."""
    found = [each.condition if isinstance(each, Becomes) else Unknown(repr(each)) for each in rule.on]
    return any_of(found) if found else TRUE


def _tests(subject: str, *conditions: Expr) -> bool:
    nodes = (node for each in conditions for node in walk(each))
    return any(isinstance(node, Predicate) and node.name.startswith(subject) for node in nodes)


def _may_stop(steps: Iterable[Step]) -> bool:
    return Stop() in flatten(steps)
