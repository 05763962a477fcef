"""Calls of one tool that one event leads to."""

import pytest

from tests.policies import AMOUNT, policy, tool
from tests.sketch import call, found, machine, project, rule, variable, verified
from workbench.ir.lower.unknown_tracking import unknowns_in
from workbench.language.parsing import parse_triggers
from workbench.model.rules import Agent


def caller(name, on, then, when="", agent="bot", **fields):
    return rule(name, when, then, agent=agent, on=parse_triggers(on), **fields)


FIRST = caller("a", "event e", "call dose(ml = 1)")


@pytest.mark.parametrize(
    "second",
    [
        caller("b", "event e", "call dose(ml = 2)"),
        caller("b", "event e", "call dose(ml = event.n)"),
        caller("b", "", "call dose(ml = 2)", "s.on"),
    ],
)
def test_different_arguments_at_one_instant_conflict(pool, second):
    report = verified(pool, drawn := project(FIRST, second))
    assert found(report, "tool_call_conflict") == [("tool_call_conflict", "a", "b")]
    assert call(pool, "example", drawn, report.findings[0])


@pytest.mark.parametrize(
    "second",
    [
        caller("b", "event e", "call dose(ml = 1)"),
        caller("b", "event e", "call dose(ml = 2)", agent="other"),
        caller("b", "event f", "wait 5s; call dose(ml = 2)"),
    ],
)
def test_other_calls_do_not(pool, second):
    assert found(verified(pool, project(FIRST, second))) == [("no_jurisdiction_list",)]


@pytest.mark.parametrize("is_first", [False, True])
@pytest.mark.parametrize("last", ["1", "s.n"])
def test_a_later_call_does_not_take_back_an_earlier_one(pool, is_first, last):
    twice = caller("b", "event e", f"call dose(ml = 2); call dose(ml = {last}); call dose(ml = {last})", "s.n == 1")
    report = verified(pool, project(twice, FIRST) if is_first else project(FIRST, twice))
    (finding,) = (each for each in report.findings if each.kind == "tool_call_conflict")
    assert dict(zip(finding.rules, (each.data for each in finding.values), strict=True)) == {"a": 1, "b": 2}


def test_the_same_call_twice_agrees_with_it(pool):
    twice = caller("b", "event e", "call dose(ml = s.n); call dose(ml = 1)", "s.n == 1")
    assert verified(pool, project(FIRST, twice, variable("s.n", "integer"))).status == "clean"


@pytest.mark.parametrize("writes", [("", ""), ("a.x := 1; ", "a.x := 2; ")])
def test_priority_settles_no_conflict_of_calls(pool, writes):
    first = caller("a", "event e", f"{writes[0]}call dose(ml = 1)", priority=5)
    second = caller("b", "event e", f"{writes[1]}call dose(ml = 2)")
    report = verified(pool, project(first, second, priority_arbitrates=True))
    assert [each.kind for each in report.findings if each.blocks] == ["tool_call_conflict"]


@pytest.mark.parametrize("kinds", [("tool_call_conflict", "state_conflict"), ("state_conflict", "tool_call_conflict")])
def test_a_kind_that_is_turned_down_does_not_hide_the_other(pool, kinds):
    rules = (caller(name, "event e", f"call dose(ml = {n}); pump.rate := {n}") for name, n in (("a", 1), ("b", 2)))
    report = verified(pool, project(*rules, severities=((kinds[0], "warning"),)))
    assert [each.kind for each in report.findings if each.blocks] == [kinds[1]]


@pytest.mark.parametrize("declared", [(), (variable("s.n", "integer"), variable("s.m", "integer"))])
@pytest.mark.parametrize("amounts", [("s.n", "s.m"), ("s.n + 1", "s.n + 2"), ("s.n", "2")])
def test_an_input_that_only_arguments_read_can_have_any_value(pool, amounts, declared):
    rules = (caller(name, "event e", f"call dose(ml = {ml})") for name, ml in zip("ab", amounts, strict=True))
    report = verified(pool, drawn := project(*rules, *declared))
    assert found(report, "tool_call_conflict") == [("tool_call_conflict", "a", "b")]
    assert call(pool, "example", drawn, report.findings[0])


def test_the_time_of_day_as_an_argument_is_an_unknown(pool):
    stamping = caller("b", "event e", "call dose(ml = env.time_of_day)")
    assert unknowns_in(project(stamping)) == ["env.time_of_day"]
    assert verified(pool, project(stamping)).status == "clean"
    report = verified(pool, project(FIRST, stamping))
    assert [each.certain for each in report.findings if each.kind == "tool_call_conflict"] == [False]


@pytest.mark.parametrize("amount", ["s.n", "env.time_of_day", 'unknown("weight")'])
def test_a_counterexample_has_a_call_whose_argument_nothing_tests(pool, amount):
    report = verified(pool, project(caller("a", "event e", f"call dose(ml = {amount})"), "never called(dose)"))
    assert [each.status for each in report.properties] == ["violated"]


@pytest.mark.parametrize(
    ("label", "agent", "conflicts"),
    [
        ("e / call dose(amount = 2)", "bot", True),
        ("e / call dose(amount = s.n)", "bot", True),
        ("e / call dose(amount = 1)", "bot", False),
        ("f / call dose(amount = 2)", "bot", False),
        ("e / call dose(amount = 2)", "other", False),
    ],
)
def test_the_call_of_a_transition_can_conflict(pool, label, agent, conflicts):
    flow = machine("flow", "* -> idle", f"idle -> idle: {label}", agent=Agent("acme", agent))
    drawn = policy(tool("dose", AMOUNT), caller("a", "event e", "call dose(amount = 1)"), flow)
    report = verified(pool, drawn)
    assert not report.unverified
    assert found(report, "tool_call_conflict") == [("tool_call_conflict", "a")] * conflicts
    assert all(call(pool, "example", drawn, each) for each in report.findings if each.blocks)


@pytest.mark.parametrize(("when", "status"), [("event.n == 1", "clean"), ("event.n >= 1", "conflicts")])
def test_any_number_of_parallel_runs_have_passed_their_condition(pool, when, status):
    late = caller("b", "event e", "wait 1s; call dose(ml = event.n)", when, mode="parallel")
    assert verified(pool, project(caller("a", "", "call dose(ml = 1)", "s.on"), late)).status == status
