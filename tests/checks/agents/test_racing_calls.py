"""Calls of one tool that one event leads to."""

import pytest

from tests.sketch import call, found, project, rule, verified
from workbench.language.parsing import parse_triggers


def caller(name, on, then, when="", agent="bot"):
    return rule(name, when, then, agent=agent, on=parse_triggers(on))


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
