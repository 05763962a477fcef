"""A property that says nothing never passes in silence."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.gate.samples import LAMP, project, rule
from workbench.checks.validation import problems_in
from workbench.checks.verifier import Verifier
from workbench.formats import rule_json
from workbench.language.parsing import parse_condition, parse_variable
from workbench.model.expressions import constant
from workbench.model.properties import Property
from workbench.model.rules import Variable

PAY = rule("pay", "shop.requested", "shop.paid := true; shop.requested := false")
SPEND = rule("spend", 'job.stage == "new"', 'job.spent := job.spent + 300; job.stage := "done"')
LOCK = Variable(parse_variable("door.lock"), "enumeration", ("locked", "unlocked"))
ON = parse_condition("fan.on")


@pytest.fixture
def verify(pool):
    return lambda content: asyncio.run(Verifier(pool).verify(content))


def kinds(report):
    return [(each.kind, *each.rules) for each in report.findings if each.kind in ("vacuous", "never_fires")]


def test_clearing_a_request_stops_it_being_an_input(verify):
    content = project(PAY, claims={"approved": "never shop.paid and not shop.approved"}, start={"shop.paid": False})
    assert kinds(verify(content)) == [("never_fires", "pay"), ("vacuous",)]
    asked = Variable(parse_variable("shop.requested"), input=True)
    report = verify(replace(content, variables=(*content.variables, asked)))
    assert (report.status, kinds(report)) == ("conflicts", [])


def test_a_rule_that_waits_for_a_starved_rule_is_starved_too(verify):
    rules = [rule(f"to {n + 1}", f"pump.stage == {n}", f"pump.stage := {n + 1}") for n in (0, 2, 3)]
    assert kinds(verify(project(*rules, start={"pump.stage": 0}))) == [("never_fires", "to 3"), ("never_fires", "to 4")]


def test_no_rule_is_starved_by_a_start_that_nobody_declared_and_no_property_uses(verify):
    assert kinds(verify(project(PAY, LAMP, claims={"lit": 'reachable hall.light == "on"'}))) == []


@pytest.mark.parametrize(
    ("claim", "cause"),
    [
        ('never hall.light == "On"', '"on" is written'),
        ('never hall.light == "onn"', '"on" is written'),
        ('hall.motion leads to hall.light != "of"', '"off" is written'),
        ("never hall.light", '"on" is written'),
        ('hall.light == "dim" leads to hall.light == "on"', "can never be true"),
        ('always hall.light != "dim" or hall.motion', "can never be true"),
        ("never false", "names no variable"),
        ('never hall.light == "dim"', None),
        ('never hall.light == "on" and hall.light == "off"', None),
    ],
)
def test_verify_says_why_a_property_holds_for_nothing(verify, claim, cause):
    report = verify(project(LAMP, claims={"p": claim}, start={"hall.light": "off"}))
    assert report.status == "clean"
    assert [cause in each.message for each in report.findings] == ([True] if cause else [])


@pytest.mark.parametrize("spender", [SPEND, rule("spend", "job.spent < 1000", "job.spent := job.spent + 300")])
def test_arithmetic_on_a_variable_with_no_first_value_is_no_proof(verify, spender):
    content = project(spender, claims={"cap": "never job.spent > 100"}, start={"job.stage": "new"})
    report = verify(content)
    assert (report.status, report.properties[0].status, report.admitted) == ("unverified", "unverified", [])
    assert "job.spent" in report.unverified[0].message
    started = Variable(parse_variable("job.spent"), initial=constant(0))
    assert verify(replace(content, variables=(*content.variables, started))).status == "conflicts"


def test_a_copy_of_an_unset_variable_is_unset_too(verify):
    reset = rule("reset", 'job.stage == "reset"', "job.spent := 0")
    add = rule("add", 'job.stage == "new"', 'job.old := job.spent; job.total := job.old + 300; job.stage := "done"')
    report = verify(project(reset, add, claims={"cap": "never job.total > 100"}, start={"job.stage": "new"}))
    assert report.properties[0].status == "unverified"


def test_a_variable_that_the_rule_sets_first_needs_no_first_value(verify):
    scale = rule("scale", "job.go", "job.cost := 3; job.total := job.cost * 2")
    assert verify(project(scale, claims={"cap": "never job.total > 6"})).properties[0].status == "holds"


@pytest.mark.parametrize(
    ("claim", "fault"),
    [
        (Property("p", "leads_to", ON), "give it a response"),
        (Property("p", "always"), "needs a condition"),
        (Property("p", "never"), "needs a condition"),
        (Property("p", "reachable", ON, within=constant(5)), "takes no deadline"),
        (Property("p", "eventually", ON, ON), "takes no response"),
        (Property("p", "no_deadlock", ON), "takes no condition"),
        (Property("p", "never", parse_condition('door.lock == "Locked"')), 'one of "locked", "unlocked"'),
        (Property("p", "leads_to", ON, parse_condition('"open" != door.lock')), 'cannot be "open"'),
        (Property("p", "never", parse_condition("door.lock")), "cannot be true"),
        (Property("p", "never", parse_condition("door.lock > 3")), "not a number"),
    ],
)
def test_a_property_that_cannot_mean_what_it_seems_to_is_bad_input(claim, fault):
    (problem,) = problems_in(replace(project(), variables=(LOCK,), properties=(claim,)))
    assert fault in problem.message and problem.subject.id == "p"


def test_an_empty_conjunction_in_rule_json_is_true(verify):
    content = rule_json.read('{"rules": [], "properties": [{"id": "p", "never": []}]}')
    assert verify(content).status == "conflicts"
    assert rule_json.read(rule_json.write(content)) == content
