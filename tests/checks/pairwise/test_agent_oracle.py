"""The findings about random agent rules against a comparison of all pairs in all states."""

import random
from itertools import combinations, permutations, product

from hypothesis import given
from hypothesis import strategies as st

from tests.oracles.values import UNSET, holds, plain, seeded
from tests.sketch import call
from workbench.model.expressions import TRUE, And, Compare, Not, Or, Predicate, Var, constant, rewrite, variables_in
from workbench.model.project import Project, Settings
from workbench.model.rules import Agent, Rule
from workbench.model.steps import Approval, Grant, ToolCall

DOMAINS = {
    "capability": [("boolean", True), UNSET],
    "authority": [*map(plain, range(4)), UNSET],
    "tenant": [("text", "free"), ("text", "gold"), UNSET],
}


def random_rule(chance, name):
    tenant = chance.choice("nnnns")

    def test(depth):
        if depth and chance.random() < 0.6:
            connective = chance.choice([And, And, Or, Not])
            return Not(test(depth - 1)) if connective is Not else connective((test(depth - 1), test(depth - 1)))
        return chance.choice(
            [
                *[Predicate("capability_required", tenant, (constant(chance.choice("xy")),))] * 3,
                Predicate("authority_at_least", tenant, (constant(chance.randint(1, 3)),)),
                Compare("==", Var("tenant", tenant, "tier"), constant(chance.choice(["free", "gold"]))),
                TRUE,
            ]
        )

    def step():
        arguments = ((chance.choice("kl"), constant(chance.choice([1, 2, "1"]))),)
        called = ToolCall(
            chance.choice("ppq"), arguments, chance.choice(["basic", "high_impact"]), chance.choice(["eu", "de", "us"])
        )
        return chance.choice([called, Approval("a"), Grant(chance.choice("xy"), chance.choice(["v1", "v1", "v2"]))])

    steps = tuple(step() for _ in range(chance.randrange(4)))
    agent = Agent(tenant, chance.choice("aab"))
    return Rule(name, test(2), steps, agent=agent, priority=chance.choice([1, 1, 2]), authority=chance.randrange(3))


def states(*conditions):
    variables = list({var for each in conditions for var in variables_in(each)})
    return [dict(zip(variables, values, strict=True)) for values in product(*(DOMAINS[var.scope] for var in variables))]


def brute_force(rules):
    when = {each: rewrite(each.when, lambda node: getattr(node, "meaning", node)) for each in rules}

    def steps(rule, kind):
        return [step for step in rule.then if isinstance(step, kind)]

    def needs(rule):
        level = Var("authority", rule.agent.tenant, "")
        at = (
            each
            for each in range(4)
            if any(holds(when[rule], state | {level: plain(each)}) for state in states(when[rule]))
        )
        return max(rule.authority, next(at, 0))

    for rule in rules:
        if any(step.jurisdiction == "us" for step in steps(rule, ToolCall)):
            yield "sovereignty_violation", rule.id
        gated = [
            step
            for step in rule.then
            if isinstance(step, Approval) or (isinstance(step, ToolCall) and step.capability == "high_impact")
        ]
        if gated and isinstance(gated[0], ToolCall):
            yield "approval_gate_bypass", rule.id
    for a, b in combinations(sorted(rules, key=lambda each: each.id), 2):
        if a.agent.tenant != b.agent.tenant:
            continue
        for first, second in product(steps(a, Grant), steps(b, Grant)):
            if first.capability == second.capability and a.priority == b.priority:
                yield "capability_shadowing", a.id, b.id
            if first.capability == second.capability and first.shape != second.shape:
                yield "pack_tool_composition_mismatch", a.id, b.id
        both = states(when[a], when[b])
        calls = (
            (c.arguments[0], d.arguments[0])
            for c, d in product(steps(a, ToolCall), steps(b, ToolCall))
            if c.tool == d.tool
        )
        differ = a.agent == b.agent and any(c[0] == d[0] and c[1] != d[1] for c, d in calls)
        if differ and any(holds(And((when[a], when[b])), state) for state in both):
            yield "tool_call_conflict", a.id, b.id
        for cause, other in permutations((a, b)):
            granted = {
                Var("capability", a.agent.tenant, step.capability): ("boolean", True) for step in steps(cause, Grant)
            }
            if any(
                holds(And((when[cause], Not(when[other]))), state) and holds(when[other], state | granted)
                for state in both
            ):
                yield "agent_loop_cascade", cause.id, other.id
                if needs(other) > needs(cause):
                    yield "authority_escalation", cause.id, other.id


@seeded(30)
@given(st.integers(0, 10**9), st.sampled_from([2, 4, 8, 30]))
def test_findings_are_those_of_a_brute_force(pool, seed, count):
    chance = random.Random(seed)
    rules = tuple(random_rule(chance, f"r{serial}") for serial in range(count))
    report = call(pool, "check", Project(rules=rules, settings=Settings(jurisdictions=("eu",))))
    errors = [each for each in report.findings if each.severity == "error"]
    expected, listed = set(brute_force(rules)), {(each.kind, *each.rules) for each in errors if not each.folded}
    assert listed <= expected and not report.unverified
    for kind, *unlisted in expected - listed:
        assert any(each.folded and each.kind == kind and set(unlisted) <= set(each.rules) for each in errors)
    assert set(report.withheld) == {rule for _, *named in expected for rule in named}
