"""Grants and revocations, in level-triggered rules and in automations."""

import pytest

from tests.policies import acts, policy, tool
from tests.sketch import call, found, machine, state, verified
from workbench.model.refs import Ref
from workbench.model.rules import Agent
from workbench.model.tools import Tenant

HAS_X, HAS_Y = "capability_granted(x)", "capability_granted(y)"
NO_CASCADES = (("agent_loop_cascade", "info"),)


def errors(pool, *rules, **settings):
    report = verified(pool, drawn := policy(*rules, severities=NO_CASCADES, **settings))
    assert not report.unverified
    blocking = [each for each in report.findings if each.blocks]
    assert all(call(pool, "example", drawn, each) for each in blocking)
    return [(each.kind, *sorted(each.rules)) for each in blocking]


def escalations(pool, *rules):
    return found(verified(pool, policy(*rules)), "authority_escalation")


@pytest.mark.parametrize(
    "taker",
    [
        acts("b", "", "call t()", on=f"{HAS_X} becomes true", authority=4),
        acts("b", "", "call t()", on=f"{HAS_X} and authority_at_least(4) becomes true"),
        acts("b", f"{HAS_X} or s.urgent", "call t()", authority=4),
        acts("b", f"not (s.quiet or not {HAS_X})", "wait 1s; call t()", on="event f", authority=4),
        acts("b", f"{HAS_X} and (authority_at_least(4) or authority_at_least(5))", "call t()"),
    ],
)
def test_an_automation_escalates_wherever_its_grant_is_tested(pool, taker):
    assert escalations(pool, acts("a", "", "grant x", on="event e", authority=1), taker) == [
        ("authority_escalation", "a", "b")
    ]
    assert not escalations(pool, acts("a", "", "grant x", on="event e", authority=4), taker)


@pytest.mark.parametrize(
    ("then", "escalates"), [("grant x", False), ("wait 1h; grant x", True), ("revoke y; grant x", True)]
)
def test_the_condition_of_a_grant_may_have_lapsed(pool, then, escalates):
    giver = acts("a", HAS_Y, then, on="event e", authority=1)
    assert bool(escalations(pool, giver, acts("b", f"{HAS_X} and not {HAS_Y}", "call t()", authority=4))) == escalates


def test_a_grant_conflicts_with_a_revocation_that_it_meets(pool):
    giver = acts("a", "s.t > 5", "grant x")
    assert errors(pool, giver, acts("b", "s.t > 3", "revoke x")) == [("state_conflict", "a", "b")]
    assert errors(pool, giver, acts("b", "s.t < 3", "revoke x")) == []
    assert errors(pool, giver, acts("b", "s.t > 3", "revoke x", priority=9), priority_arbitrates=True) == []


@pytest.mark.parametrize(("priority", "status"), [(0, "holds"), (9, "violated")])
def test_priority_decides_between_a_grant_and_a_revocation(pool, priority, status):
    rules = acts("a", "", "grant x", priority=priority), acts("b", "", "revoke x", priority=5)
    claims = f"never tenant(acme).{HAS_X}", f"tenant(acme).{HAS_X} leads to not tenant(acme).{HAS_X}"
    report = verified(pool, policy(*rules, tool("t", capability="x"), *claims, priority_arbitrates=True))
    assert [each.status for each in report.properties] == [status] * 2


def test_a_grant_and_a_revocation_can_loop(pool):
    rules = acts("a", f"not {HAS_X}", "grant x"), acts("b", HAS_X, "revoke x")
    assert errors(pool, *rules) == [("loop", "a", "b")]


def test_automations_can_loop_through_their_tests_of_calls(pool):
    rules = (
        acts("a", "", "call pong()", on="calls(ping since pong) >= 1 becomes true"),
        acts("b", "", "call ping()", on="calls(pong since ping) >= 1 becomes true; event start"),
    )
    assert errors(pool, *rules) == [("loop", "a", "b")]


def test_a_declared_level_does_not_hide_what_a_condition_needs(pool):
    taker = acts("b", f"{HAS_X} and (authority_at_least(4) or not (s.off or not authority_at_least(5)))", "call t()")
    for level, expected in ((3, [("authority_escalation", "a", "b")]), (4, [])):
        giver = acts("a", "s.go", "grant x", authority=level)
        assert escalations(pool, giver, taker, Tenant("acme", authority=5)) == expected


@pytest.mark.parametrize("others", [0, 7])
@pytest.mark.parametrize(
    ("when", "then", "needed", "escalates"),
    [
        ("s.go", "call ping()", "calls(ping) >= 3", True),
        ("calls(ping) < 3", "call ping()", "calls(ping) >= 3", True),
        ("calls(ping) < 2", "call ping()", "calls(ping) >= 3", False),
        ("s.go", "if s.slow { call ping() }", "not called(ping)", True),
        ("s.go", "call ping()", "not called(ping)", False),
        ("s.go", "call ping()", "calls(ping per 1min) >= 3", True),
    ],
)
def test_the_calls_beside_a_grant_count_as_they_are_made(pool, when, then, needed, escalates, others):
    rules = (
        acts("a", when, f"{then}; grant x", authority=1),
        acts("b", f"{HAS_X} and {needed}", "call t()", authority=4),
    )
    givers = (acts(f"g{n}", "s.go", "grant x", authority=4, priority=n + 2) for n in range(others))
    takers = (acts(f"t{n}", HAS_X, f"call t{n}()") for n in range(others))
    report = verified(pool, drawn := policy(*rules, *givers, *takers))
    assert found(report, "authority_escalation") == [("authority_escalation", "a", "b")] * escalates
    assert all(call(pool, "example", drawn, each) for each in report.findings if each.kind == "authority_escalation")


@pytest.mark.parametrize("on", ["event f", ""])
@pytest.mark.parametrize(
    ("waiting", "escalates"),
    [
        (f"wait for {{ {HAS_X} becomes true }}", True),
        (f"if s.slow {{ wait for {{ event g; {HAS_X} and s.ready becomes true }} within 1h else stop }}", True),
        (f"while not {HAS_X} {{ wait 1s }}", True),
        (f"wait for {{ not {HAS_X} becomes true }}", False),
        (f"wait for {{ {HAS_Y} becomes true }}", False),
    ],
)
def test_a_grant_enables_a_run_that_waits_for_it(pool, waiting, escalates, on):
    taker = acts("b", "", f"{waiting}; call t()", on=on, authority=4)
    for level, expected in ((1, [("authority_escalation", "a", "b")] * escalates), (4, [])):
        assert escalations(pool, acts("a", "", "grant x", on="event e", authority=level), taker) == expected


@pytest.mark.parametrize(
    ("then", "escalates"),
    [
        ("grant x; wait 1h; grant y", True),
        ("grant x; if s.quiet { stop }; grant y", True),
        ("grant y; wait 1h; revoke y; grant x", True),
        ("grant y; wait 1h; grant x", False),
        ("wait 1h; grant x; grant y", False),
    ],
)
def test_a_run_enables_by_the_grants_that_it_has_made_so_far(pool, then, escalates):
    giver = acts("a", "", then, on="event e", authority=1)
    assert bool(escalations(pool, giver, acts("b", f"{HAS_X} and not {HAS_Y}", "call t()", authority=4))) == escalates


@pytest.mark.parametrize(("then", "escalates"), [("call t(); grant x", True), ("grant x", False)])
def test_the_calls_of_an_automation_spend_the_budget_that_it_tested(pool, then, escalates):
    within = 'budget_within("day", 0, 1)'
    giver = acts("a", within, then, on="event e", authority=1)
    taker = acts("b", f"{HAS_X} and not {within}", "call u()", authority=4)
    assert bool(escalations(pool, giver, taker, tool("t", cost="2", budget="day"), tool("u"))) == escalates


def test_a_wait_may_need_more_authority_than_the_start_of_its_rule(pool):
    waiting = f"wait for {{ {HAS_X} and authority_at_least(4) becomes true }}"
    taker = acts("b", "", f"{waiting}; {waiting}; call t()", on="event f")
    report = verified(pool, policy(acts("a", "", "grant x", on="event e", authority=1), taker))
    assert [(each.kind, each.rules) for each in report.findings if each.blocks] == [
        ("authority_escalation", ("a", "b"))
    ]
    assert not escalations(pool, acts("a", "", f"grant x; {waiting}", on="event e", authority=1))


def test_a_refusal_leaves_the_grants_before_it(pool):
    giver = acts("a", "s.go", "grant x; approve finance; grant y", authority=1)
    taker = acts("b", f"{HAS_X} and not {HAS_Y}", "call t()", on="event e", authority=4)
    assert escalations(pool, giver, taker, tool("t")) == [("authority_escalation", "a", "b")]


@pytest.mark.parametrize("on", ["", "event f"])
@pytest.mark.parametrize(
    ("when", "then", "level", "escalates"),
    [
        ("", f"if {HAS_X} {{ call t() }}", 4, True),
        ("", f"if not {HAS_X} {{ call u() }} else {{ call t() }}", 4, True),
        ("", f"if not {HAS_X} {{ stop }}; call t()", 4, True),
        ("", f"while {HAS_X} {{ call t(); wait 1s }}", 4, True),
        ("", f"if {HAS_X} {{ if authority_at_least(4) {{ call t() }} }}", 0, True),
        ("", f"if not authority_at_least(4) {{ stop }}; if {HAS_X} {{ call t() }}", 0, True),
        (HAS_X, "if authority_at_least(4) { call t() }", 0, True),
        ("", f"if not {HAS_X} {{ call t() }}", 4, False),
        ("", f"if {HAS_X} {{ stop }}; call t()", 4, False),
        ("", f"if {HAS_X} {{ call u() }}; if authority_at_least(4) {{ call t() }}", 0, False),
    ],
)
def test_a_grant_enables_a_branch_that_tests_it(pool, when, then, level, escalates, on):
    taker = acts("b", when, then, on=on, authority=level)
    for needed, expected in ((1, [("authority_escalation", "a", "b")] * escalates), (4, [])):
        assert escalations(pool, acts("a", "s.go", "grant x", authority=needed), taker) == expected


@pytest.mark.parametrize("on", ["", "event e"])
def test_an_approval_that_is_always_given_parts_no_grants(pool, on):
    giver = acts("a", "s.go", "grant x; approve finance; grant y", on=on, authority=1)
    assert not escalations(pool, giver, acts("b", f"{HAS_X} and not {HAS_Y}", "call t()", on="event f", authority=4))


def flow(*lines, **fields):
    return machine("flow", "* -> idle", *lines, agent=Agent("acme", "desk"), **fields)


def messages(pool, *parts):
    report = verified(pool, drawn := policy(*parts, severities=NO_CASCADES))
    assert not report.unverified
    blocking = [each for each in report.findings if each.blocks]
    assert all(Ref("machine", "flow") in each.elements and not call(pool, "fixes", drawn, each) for each in blocking)
    return [each.message for each in blocking]


@pytest.mark.parametrize(("way_in", "level"), [("go", 0), ("go [tenant(acme).authority_at_least(2)]", 2)])
@pytest.mark.parametrize(("entry", "way_out"), [("grant x", "done"), ("", "done / grant x")])
def test_a_machine_grants_with_the_authority_that_its_guards_have_asked_for(pool, way_in, level, entry, way_out):
    giver = flow(f"idle -> busy: {way_in}", f"busy -> idle: {way_out}", states=[state("busy", entry=entry)])
    assert messages(pool, giver, acts("b", HAS_X, "call t()", authority=level)) == []
    assert messages(pool, giver, acts("b", HAS_X, "call t()", authority=3)) == [
        f'The machine "flow" needs authority {level} and grants the capability "x", which enables "b", '
        "which needs authority 3."
    ]


@pytest.mark.parametrize(
    "lines",
    [
        [f"idle -> idle: go [tenant(acme).{HAS_X} and tenant(acme).authority_at_least(4)]"],
        ["idle -> busy: go [tenant(acme).authority_at_least(4)]", f"busy -> idle: [tenant(acme).{HAS_X}]"],
        [f"idle -> idle: go [tenant(acme).authority_at_least(4)] / if tenant(acme).{HAS_X} {{ s.n := 1 }}"],
        [f"idle -> idle: go [tenant(acme).{HAS_X}] / if tenant(acme).authority_at_least(4) {{ s.n := 1 }}"],
    ],
)
def test_a_grant_enables_a_transition(pool, lines):
    assert messages(pool, flow(*lines), acts("a", "s.go", "grant x", authority=4)) == []
    assert messages(pool, flow(*lines), acts("a", "s.go", "grant x", authority=1)) == [
        '"a" needs authority 1 and grants the capability "x", which enables the machine "flow", '
        "which needs authority 4."
    ]


def test_a_machine_has_shapes_and_no_priority(pool):
    giver = acts("a", "s.go", "grant x")
    assert messages(pool, giver, flow("idle -> idle: go / grant x", "idle -> idle: again / grant x")) == []
    (message,) = messages(pool, giver, flow("idle -> idle: go / grant x as v2", "idle -> idle: again / grant x as v2"))
    assert "in the shape" in message
