"""Every run of a small agent policy, by brute force. It keeps the whole history and reads each test off that.

The policies have one tenant and no time, and each rule fires at most once, so there are finitely many runs.
"""

import operator
from itertools import product
from typing import NamedTuple

from workbench.model.expressions import And, Calls, Compare, Not, Or, Predicate, Value, Var
from workbench.model.steps import Approval, Ask, Branch, Grant, Revoke, ToolCall, Write, flatten

AMOUNTS = (1, 9)
TESTS = {"==": operator.eq, "!=": operator.ne, "<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
GROUPS = {
    "any": lambda tool, name: True,
    "named": lambda tool, name: tool.name == name,
    "sends_out": lambda tool, name: tool.sends_out,
    "reads_untrusted": lambda tool, name: tool.reads_untrusted,
    "reads_private": lambda tool, name: tool.reads_private,
    "outside": lambda tool, name: tool.jurisdiction != "de",
    "data_from": lambda tool, name: tool.data_from == "de",
}


class World(NamedTuple):
    flags: frozenset = frozenset()  # The variables that are true, and the capabilities, requests and refusals.
    held: frozenset = frozenset()  # Unused approvals, each a class and the rule that it is kept for.
    history: tuple = ()
    waiting: frozenset = frozenset()  # Rules that wait for an answer, each with the steps that it has left.


class Called(NamedTuple):
    rule: object
    tool: object
    amount: int
    before: World


class Granted(NamedTuple):
    approval: tuple


class Policy:
    def __init__(self, project):
        self.project = project
        self.tools = {tool.name: tool for tool in project.tools}

    def worlds(self):
        first = World(frozenset(("capability", name) for each in self.project.tenants for name in each.capabilities))
        seen, pending = {first}, [first]
        while pending:
            fresh = set(self.successors(pending.pop())) - seen
            seen |= fresh
            pending += fresh
        return seen

    def successors(self, world):
        for rule in self.project.rules:
            if self.value(rule.when, world):
                yield from self.run(rule, rule.then, world)
        for rule, (gate, *rest) in world.waiting:
            answered = world._replace(waiting=world.waiting - {(rule, (gate, *rest))})
            yield from self.run(rule, tuple(rest), granted(answered, gate.category, keeper(rule, gate)))
            yield marked(answered, ("refused", gate.category))
        for kind, category in world.flags:
            if kind == "pending":
                answered = marked(world, (kind, category), False)
                yield from (granted(answered, category, ""), marked(answered, ("refused", category)))

    def run(self, rule, steps, world):
        if not steps:
            yield world
            return
        step, rest = steps[0], steps[1:]
        match step:
            case Branch(condition, then, otherwise):
                yield from self.run(rule, (then if self.value(condition, world) else otherwise) + rest, world)
            case Approval() if rule.on:
                yield world._replace(waiting=world.waiting | {(rule, steps)})
            case Approval(category):
                yield from (world, marked(world, ("refused", category)))
                yield from self.run(rule, rest, granted(world, category, ""))
            case Ask(category):
                yield from self.run(
                    rule, rest, marked(marked(world, ("pending", category)), ("refused", category), False)
                )
            case Grant(capability) | Revoke(capability):
                yield from self.run(rule, rest, marked(world, ("capability", capability), isinstance(step, Grant)))
            case Write(target, value):
                yield from self.run(rule, rest, marked(world, ("variable", target.name), value.data))
            case ToolCall(name, arguments):
                tool = self.tools[name]
                for amount in [arguments[0][1].data] if arguments else AMOUNTS if tool.arguments else [0]:
                    call = Called(rule, tool, amount, world._replace(waiting=frozenset()))
                    used = self.on_offer(call, tool.approval)[:1] if self.needs_approval(call) else []
                    after = world._replace(held=world.held.difference(used), history=(*world.history, call))
                    yield from self.run(rule, rest, after)

    def on_offer(self, call, category):
        """The caller's own approval first, then the tenant's, then those of other rules."""
        keepers = dict.fromkeys([call.rule.id, "", *(rule.id for rule in self.project.rules)])
        return [(category, each) for each in keepers if (category, each) in call.before.held]

    def needs_approval(self, call):
        return call.tool.approval and self.value(call.tool.approval_when, call.before, call)

    def value(self, expression, world, call=None):
        match expression:
            case Value():
                return expression.data
            case Var("argument"):
                return call.amount
            case Var():
                return ("variable", expression.name) in world.flags
            case Compare(test, left, right):
                return TESTS[test](self.value(left, world, call), self.value(right, world, call))
            case Not(operand):
                return not self.value(operand, world, call)
            case And(operands) | Or(operands):
                return (all if isinstance(expression, And) else any)(self.value(e, world, call) for e in operands)
            case Predicate("approved", _, [category]):
                return any(each == category.data for each, _ in world.held)
            case Predicate(name, _, [subject]):
                return (name.partition("_")[0], subject.data) in world.flags
            case Calls(measure, counted, since):
                start = max(self.picked(since, world), default=-1) if since else -1
                calls = [world.history[at] for at in self.picked(counted, world) if at > start]
                costs = (self.value(each.tool.cost, each.before, each) for each in calls if each.tool.cost)
                return {"called": bool(calls), "calls": len(calls), "cost": sum(costs)}[measure]

    def picked(self, calls, world):
        def fits(call):
            in_group = any(GROUPS[each.kind](call.tool, each.name) for each in calls.tools)
            return in_group and calls.agent in ("", call.rule.agent.name) and self.value(calls.where, call.before, call)

        return self.uncovered(world, fits, lambda call: [calls.without])

    def uncovered(self, world, fits, classes):
        """The positions of the fitting calls that no approval covers, where each grant covers one of them."""
        unused, found = set(), []
        for at, event in enumerate(world.history):
            if isinstance(event, Granted):
                unused.add(event.approval)
            elif fits(event):
                covers = [each for name in classes(event) for each in self.on_offer(event, name) if each in unused]
                unused.difference_update(covers[:1])
                found += [] if covers else [at]
        return found

    def breaks(self, claim, world):
        """For `never`. A lone limit on calls is also tested between two calls of one step."""
        test, sign = (claim.condition.operand, "<") if isinstance(claim.condition, Not) else (claim.condition, ">")
        lone = test.left if isinstance(test, Compare) else test
        is_limit = isinstance(lone, Calls) and getattr(test, "operator", ">")[0] == sign
        moments = [world._replace(history=world.history[:end]) for end in range(len(world.history)) if is_limit]
        return any(self.value(claim.condition, each) for each in (*moments, world))

    def goes_unanswered(self, claim, worlds):
        """For `leads to`, where either the premise or the response is a plain `called`, and no rule waits."""

        def has_new(calls, world, since):
            return any(at >= len(since.history) for at in self.picked(calls.of, world))

        def is_plain(test):
            return isinstance(test, Calls) and test.since is None

        def can_fail(world, start):
            if has_new(claim.response, world, start) if is_plain(claim.response) else self.value(claim.response, world):
                return False
            may_rest = not any(self.value(rule.when, world) for rule in self.project.rules if not rule.on)
            return may_rest or any(can_fail(each, start) for each in self.successors(world))

        if is_plain(claim.condition):
            starts = (new for old in worlds for new in self.successors(old) if has_new(claim.condition, new, old))
        else:
            starts = (world for world in worlds if self.value(claim.condition, world))
        return any(can_fail(each, each) for each in starts)

    def faults(self, world):
        for call in (each for each in world.history if isinstance(each, Called)):
            if self.needs_approval(call) and not self.on_offer(call, call.tool.approval):
                yield "approval_gate_bypass", call.rule.id
            if call.tool.capability and ("capability", call.tool.capability) not in call.before.flags:
                yield "missing_capability", call.rule.id
        unclaimed = sorted({each.name for each in self.project.approvals} - {t.approval for t in self.project.tools})
        askers = {
            rule.agent
            for rule in self.project.rules
            if any(getattr(step, "category", "") in unclaimed for step in flatten(rule.then))
        }
        for agent in {rule.agent for rule in self.project.rules}:

            def leaks(call, agent=agent):
                read = [
                    each.tool for each in call.before.history if isinstance(each, Called) and each.rule.agent == agent
                ]
                has_read = any(a.reads_untrusted and b.reads_private for a, b in product(read, read))
                return call.rule.agent == agent and call.tool.sends_out and has_read

            def takes_cover(call, agent=agent):
                return (
                    leaks(call) if call.tool.approval else call.tool.sends_out and call.rule.agent in {agent, *askers}
                )

            for at in self.uncovered(
                world, takes_cover, lambda call: [call.tool.approval] if call.tool.approval else unclaimed
            ):
                if leaks(world.history[at]):
                    yield "exfiltration_path", world.history[at].rule.id


def marked(world, flag, on=True):
    return world._replace(flags=world.flags | {flag} if on else world.flags - {flag})


def granted(world, category, kept_for):
    world = marked(world, ("refused", category), False)
    approval = (category, kept_for)
    return world._replace(held=world.held | {approval}, history=(*world.history, Granted(approval)))


def keeper(rule, gate):
    """A rule that waits again after its first such `approve` keeps the approval for itself."""
    steps = list(flatten(rule.then))
    return rule.id if any(isinstance(step, Approval) for step in steps[steps.index(gate) + 1 :]) else ""
