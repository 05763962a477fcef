"""Verdicts on random policies, against a brute-force reading of every run."""

import os
import random
from fractions import Fraction

import pytest
from msgspec.structs import replace

from tests.oracles.agent_systems import System
from tests.oracles.agents import Policy
from tests.oracles.random_agent_systems import random_system
from tests.policies import AMOUNT, acts, policy, tool
from tests.sketch import variable, verified
from workbench.checks.agents.reporting import OBLIGATION_KINDS
from workbench.model.tools import ApprovalClass, Tenant

ROUNDS = 8 * int(os.environ.get("WORKBENCH_FUZZ", "1"))
SMALL = replace(AMOUNT, high=Fraction(9))
CALLS = ["refund(amount = 1)", "refund(amount = 9)", "refund()", "inbox()", "crm()", "mail()", "mail()"]
FILTERS = [
    "refund",
    "any",
    "mail or inbox",
    "any by desk",
    "refund where amount > 5",
    "refund where amount > 5 without finance",
    "mail without review",
    "any without finance",
    "sends_out where called(reads_untrusted) without review",
    "outside eu where called(data from eu)",
    "any where calls(any) >= 2 and not approved(review)",
]


def some_test(chance):
    since = f" since {chance.choice(FILTERS)}" if chance.random() < 0.25 else ""
    text = chance.choice(
        [
            *[f"called({chance.choice(FILTERS)}{since})"] * 3,
            f"calls({chance.choice(FILTERS)}{since}) {chance.choice(['>', '>=', '==', '<'])} {chance.randint(1, 2)}",
            f"cost(any{since}) > {chance.randint(2, 9)}",
            f"{chance.choice(['approved', 'approved', 'refused', 'pending'])}({chance.choice(['finance', 'review'])})",
            "tenant(acme).capability_granted(pay)",
        ]
    )
    return f"not ({text})" if chance.random() < 0.25 else text


def some_steps(chance, events, depth=1):
    def step():
        category = chance.choice(["finance", "review"])
        options = [*[f"call {chance.choice(CALLS)}"] * 8, *[f"approve {category}"] * 3, "grant pay", "revoke pay"]
        options += [f"ask {category}"] * 2 * events
        if depth and chance.random() < 0.2:
            return f"if {some_test(chance)} {{ {some_steps(chance, events, 0)} }} else {{ {step()} }}"
        return chance.choice(options)

    return "; ".join(step() for _ in range(chance.randint(1, 2 + depth)))


def some_policy(chance, events):
    rules = [
        acts(
            f"r{at}",
            f"not done{at}" + (f" and {some_test(chance)}" if at and chance.random() < 0.6 else ""),
            f"done{at} := true; {some_steps(chance, events)}",
            chance.choice(["desk", "desk", "billing"]) if at else "desk",
            on=f"event e{at}" if events and chance.random() < 0.6 else "",
        )
        for at in range(3)
    ]
    needed = chance.choice(["", "amount > 5", "called(reads_untrusted)"])
    return policy(
        tool("refund", SMALL, approval="finance", when=needed, capability="pay", cost="3", jurisdiction="de"),
        tool("inbox", reads_untrusted=True, reads_private=chance.random() < 0.5, cost="1", jurisdiction="de"),
        tool("crm", reads_private=True, data_from="de", jurisdiction="de"),
        tool("mail", sends_out=True, approval=chance.choice(["", "", "review"]), cost="2", jurisdiction="us"),
        ApprovalClass("finance"),
        ApprovalClass("review"),
        Tenant("acme", capabilities=chance.choice([(), ("pay",), ("pay",)])),
        *rules,
        *(variable(f"tenant(acme).done{at}", "boolean", "false") for at in range(3)),
        *(f"never {some_test(chance)}" for _ in range(2)),
        f"never {some_test(chance)} and {some_test(chance)}",
    )


@pytest.mark.parametrize("seed", range(ROUNDS // 2))
def test_the_two_ways_to_count_calls_in_a_period_agree_with_arithmetic(pool, seed):
    """A lone limit watches one period, and any other test keeps the times of the last calls."""
    chance = random.Random(seed)
    burst, gap, period = chance.randint(1, 2), chance.choice([20, 30, 45]), chance.choice([30, 60])
    most = burst * -(-period // gap)
    rule = acts("a", "", "call inbox(); " * burst + f"wait {gap}s", on="event t")
    forms = ("never calls(inbox per {}s) > {}", "never calls(inbox per {}s) > {} and called(inbox)")
    claims = [form.format(period, limit) for form in forms for limit in (most - 1, most)]
    report = verified(pool, policy(tool("inbox"), rule, *claims))
    assert [each.status for each in report.properties] == ["violated", "holds"] * 2


@pytest.mark.parametrize("events", [False, True])
@pytest.mark.parametrize("seed", range(ROUNDS))
def test_verdicts_agree_with_every_run(pool, seed, events):
    project = some_policy(random.Random(seed), events)
    oracle = Policy(project)
    worlds = oracle.worlds()
    report = verified(pool, project)
    assert not report.unverified
    reached = [any(oracle.breaks(claim, world) for world in worlds) for claim in project.properties]
    assert [result.status for result in report.properties] == ["violated" if each else "holds" for each in reached]
    faults = {fault for world in worlds for fault in oracle.faults(world)}
    assert {(each.kind, *each.rules) for each in report.findings if each.kind in OBLIGATION_KINDS} == faults


@pytest.mark.parametrize("seed", range(ROUNDS))
def test_responses_agree_with_every_run(pool, seed):
    chance = random.Random(seed)
    steps = ["call inbox()", "call crm()", "call mail()", "grant pay", "revoke pay"]
    tests = ["tenant(acme).capability_granted(pay)", "called(crm since inbox)", "tenant(acme).done2"]
    tests += [f"not {each}" for each in tests]
    rules = [
        acts(
            f"r{at}",
            f"not done{at}" + (f" and done{at - 1}" if at and chance.random() < 0.7 else ""),
            f"done{at} := true; {'; '.join(chance.choices(steps, k=3))}",
            on=f"event e{at}" if chance.random() < 0.4 else "",
        )
        for at in range(3)
    ]
    project = policy(
        *(tool(name, capability="pay") for name in ("inbox", "crm", "mail")),
        *rules,
        *(variable(f"tenant(acme).done{at}", "boolean", "false") for at in range(3)),
        *(f"called({name}) leads to {chance.choice(tests)}" for name in ("inbox", "crm", "mail")),
        *(f"{chance.choice(tests)} and not tenant(acme).done2 leads to called({name})" for name in ("crm", "mail")),
    )
    oracle = Policy(project)
    fails = [oracle.goes_unanswered(claim, oracle.worlds()) for claim in project.properties]
    statuses = [result.status for result in verified(pool, project).properties]
    assert statuses == ["violated" if each else "holds" for each in fails]


@pytest.mark.parametrize("batch", range(ROUNDS // 8))
def test_endless_runs_with_time_and_machines_agree_with_every_state(pool, batch):
    """Either side may give up. What the brute force has found by then must still be reported."""
    compared = 0
    for seed in range(batch * 8, batch * 8 + 8):
        project, limits = random_system(random.Random(seed))
        expected = {
            claim: status
            for claim, is_limit in zip(project.properties, limits, strict=True)
            if (status := System(project, claim, is_limit).status())
        }
        report = verified(pool, replace(project, properties=tuple(expected)), timeout=5)
        for status, result in zip(expected.values(), report.properties, strict=True):
            assert result.status in (status, "unverified"), (seed, result.id)
            compared += result.status == status
        system = System(project)
        system.is_met()
        breaches = (each for each in report.findings if each.kind in OBLIGATION_KINDS)
        found = {(each.kind, (*each.rules, each.elements[0].id)[0]) for each in breaches}
        assert report.unverified or system.faults <= found, seed
        assert not system.is_complete or found <= system.faults, seed
    assert compared >= 24
