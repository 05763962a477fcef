"""A write that leaves its variable's type proves nothing."""

import pytest

from tests.sketch import found, machine, project, rule, statuses, variable, verified
from workbench.language.parsing import parse_triggers

DECLARED = (
    variable("s.done", "boolean", "false"),
    variable("s.v", "number", 0),
    variable("s.n", "integer", 1, 0, 5),
    variable("s.t", "integer", 0),
    variable("s.note", "text", "'900'"),
    variable("s.mode", "enumeration", "'low'", values=("low", "high")),
    variable("s.later", "number"),
)


def rivals(on, condition):
    return rule("on", condition, "l.on := true", on=parse_triggers(on)), rule(
        "off", "", "l.on := false", on=parse_triggers(on)
    )


def writer(kind, steps):
    steps += "; s.done := true; s.t := 1; s.note := 'high'; s.later := 1"
    if kind == "machine":
        return machine("m", "* -> a", f"a -> a: go [not s.done] / {steps}")
    return rule("r", "not s.done", steps, on=parse_triggers("event go" if kind == "automation" else ""))


@pytest.mark.parametrize("kind", ["level", "automation", "machine"])
@pytest.mark.parametrize(
    ("steps", "claim"),
    [
        ("s.v := s.v + 1 / s.t", "never s.v > 10"),
        ("s.v := s.note", "never s.v > 10"),
        ("s.v := s.later", "never s.v > 10"),
        ("s.later := s.note; s.v := 0", "never s.later > 10"),
        ("if o.x == '900' { s.v := o.x }", "never s.v > 10"),
        ("s.n := s.n / 2", "never s.n == 0"),
        ("s.n := if(s.t == 0, 9, 1)", "never s.n == 5"),
        ("s.mode := s.note", "never s.mode == 'high'"),
        ("s.note := s.t", "never s.note == '0'"),
    ],
)
def test_a_write_of_another_type_is_named(pool, kind, steps, claim):
    report = verified(pool, project(*DECLARED, writer(kind, steps), claim))
    assert [each.status for each in report.properties] == ["unverified"]
    assert "guard that write" in report.unverified[0].message


def test_an_input_is_doubted_if_a_trigger_asks_for_another_type(pool):
    copy = rule("r", "", "s.v := o.x", on=parse_triggers("o.x changes to '900'"))
    assert statuses(pool, *DECLARED, copy, "never s.v > 10") == ["unverified"]


@pytest.mark.parametrize("kind", ["level", "automation", "machine"])
@pytest.mark.parametrize(
    "steps",
    [
        "if s.t != 0 { s.v := 1 / s.t }",
        "s.n := (s.n + 3) / 2; s.v := s.n",
        "s.later := 3; s.v := s.later",
        "s.note := 'low'; s.mode := s.note; s.v := 1",
        "s.v := if(o.x > 10, 10, o.x)",
    ],
)
def test_a_write_that_keeps_to_the_type_spoils_no_proof(pool, kind, steps):
    assert statuses(pool, *DECLARED, writer(kind, steps), "never s.v > 10") == ["holds"]


@pytest.mark.parametrize("on", ["", "event go"])
@pytest.mark.parametrize(("kind", "stray"), [("text", "'hot'"), ("boolean", "true")])
def test_a_conflict_may_need_a_value_of_another_type_in_a_number(pool, on, kind, stray):
    copy = rule("copy", "", "s.n := o.x", on=parse_triggers(on and "event copy"))
    rules = copy, *rivals(on, f"s.n == o.x and o.x == {stray}")
    report = verified(pool, project(*DECLARED, variable("o.x", kind, stray), *rules))
    assert [set(rules) for _, *rules in found(report, "state_conflict")] == [{"on", "off"}]


@pytest.mark.parametrize("on", ["", "event go"])
def test_a_conflict_may_need_a_different_text_in_each_number(pool, on):
    declared = [each for k in "abc" for each in (variable(f"s.{k}", "number", 0), variable(f"o.{k}", "text", "''"))]
    apart = "s.a != s.b and s.b != s.c and s.a != s.c and not (s.a <= s.a or s.b <= s.b or s.c <= s.c)"
    rules = (
        rule("copy", "", "s.a := o.a; s.b := o.b; s.c := o.c", on=parse_triggers(on and "event copy")),
        rule("on", apart, "l.on := true", on=parse_triggers(on)),
        rule("off", "", "l.on := false", on=parse_triggers(on)),
    )
    report = verified(pool, project(*declared, *rules))
    assert [set(rules) for _, *rules in found(report, "state_conflict")] == [{"on", "off"}]


@pytest.mark.parametrize(
    ("steps", "is_listed"), [("s.n := s.n + 7", True), ("s.v := s.note", True), ("s.n := 2; s.t := s.t + 1", False)]
)
def test_a_verdict_on_races_says_that_it_lets_such_a_write_stand(pool, steps, is_listed):
    report = verified(pool, project(*DECLARED, rule("r", "", steps, on=parse_triggers("event go"))))
    assert any("neither refused nor clamped" in each for each in report.assumptions) == is_listed


def test_a_conflict_may_need_null_in_a_text(pool):
    copy = rule("copy", "o.x == null", "s.note := o.x")
    report = verified(pool, project(*DECLARED, copy, *rivals("", "s.note == o.x and o.x == null")))
    assert found(report, "state_conflict")


@pytest.mark.parametrize("on", ["", "event go"])
def test_a_clock_runs_past_its_declared_range(pool, on):
    assert found(
        verified(pool, project(variable("x", "clock", high=5), *rivals(on, "shared(x) > 7"))), "state_conflict"
    )


@pytest.mark.parametrize("on", ["", "event go"])
@pytest.mark.parametrize(("value", "is_clean"), [(-5, False), (5, True)])
def test_a_clock_can_be_set_below_zero(pool, on, value, is_clean):
    setter = rule("set", "", f"shared(x) := {value}", on=parse_triggers("event set"))
    report = verified(pool, project(variable("x", "clock"), setter, *rivals(on, "shared(x) < 0")))
    assert (report.status == "clean") == is_clean
    assert on or bool(found(report, "state_conflict")) != is_clean


def test_a_fraction_reaches_the_end_of_a_chain_of_writes(pool):
    declared = (variable(f"s.{name}", "integer", 1) for name in "nkj")
    chain = ("s.n := s.n / 2", "s.k := s.n + 0", "s.j := s.k + 0")
    writers = (rule(f"w{at}", "", each, on=parse_triggers(f"event e{at}")) for at, each in enumerate(chain))
    report = verified(pool, project(*declared, *writers, *rivals("event go", "s.j > 0 and s.j < 1")))
    assert report.status == "conflicts"
