"""Two additions race only if the variable decides how much one of them adds."""

import pytest

from tests.sketch import found, machine, project, rule, state, variable, verified
from workbench.language.parsing import parse_triggers

GO = parse_triggers("event go")


def races(pool, adder):
    other = rule("other", "", "s.n := s.n + 1", on=GO)
    report = verified(pool, project(variable("s.n", "integer", 1), variable("s.k", "integer", 1), adder, other))
    assert not report.unverified
    return bool(found(report, "state_conflict"))


@pytest.mark.parametrize("by_machine", [False, True])
@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("s.k := s.n; s.n := s.n + s.k", True),
        ("if s.n > 1 { s.k := 5 } else { s.k := 7 }; s.n := s.n + s.k", True),
        ("s.n := s.n + if(s.n > 1, 5, 7)", True),
        ("if s.n > 1 { s.n := s.n + 5 } else { s.n := s.n - 5 }", True),
        ("s.n := s.n + 5; if s.n > 6 { s.n := s.n + 100 }", True),
        ("if s.n < 9 { s.n := s.n + 5 }", False),
        ("s.n := s.n + if(o.x, 5, 7)", False),
        ("s.k := s.n; s.k := 2; s.n := s.n + s.k", False),
    ],
)
def test_an_amount_may_depend_on_the_variable(pool, by_machine, steps, expected):
    adder = machine("m", "* -> a", f"a -> a: go / {steps}") if by_machine else rule("adder", "", steps, on=GO)
    assert races(pool, adder) == expected


def test_an_amount_from_before_a_wait_is_fixed(pool):
    steps = "s.k := s.n; wait for { event go }; s.n := s.n + s.k"
    assert not races(pool, rule("adder", "", steps, on=parse_triggers("event begin")))


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        ("if s.n > 1 { s.n := s.n + 5; stop }; s.n := s.n + 100", True),
        ("s.k := s.n; while s.k > 0 { s.n := s.n + 1; s.k := s.k - 1 }", True),
        ("s.k := 0; while s.k < 4 { s.n := s.n + s.k; s.k := s.k + 1 }", False),
        ("s.n := s.n + 1; wait 5min; if s.n > 0 { s.n := s.n - 1 }", False),
        ("while s.n < 9 { s.n := s.n + 1; wait 5min }", False),
    ],
)
def test_the_variable_may_decide_how_a_run_goes_on(pool, steps, expected):
    assert races(pool, rule("adder", "", steps, on=GO)) == expected


def test_a_copy_may_take_several_rounds_to_become_the_amount(pool):
    rounds = "s.n := s.n + s.c; s.c := s.b; s.b := s.a; s.a := s.n; s.k := s.k + 1"
    steps = f"s.a := 0; s.b := 0; s.c := 0; s.k := 0; while s.k < 4 {{ {rounds} }}"
    assert races(pool, rule("adder", "", steps, on=GO))


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["a -> h: go / s.k := s.n", "h -> a: / s.n := s.n + s.k"], True),
        (["a -> h: go", "h -> a: [s.n > 1] / s.n := s.n + 5", "h -> a: [s.n <= 1] / s.n := s.n + 7"], True),
        (["a -> h: go", "h -> a: [o.x] / s.n := s.n + 5", "h -> a: [not o.x] / s.n := s.n + 7"], False),
        (["a -> h: go [s.n < 9] / s.n := s.n + 5", "a -> h: back [s.n > 0] / s.n := s.n - 1", "h -> a"], False),
    ],
)
def test_the_variable_may_decide_which_transitions_add(pool, lines, expected):
    assert races(pool, machine("m", "* -> a", *lines, states=[state("h", "choice")])) == expected


@pytest.mark.parametrize("names", [("a", "b"), ("b", "a")])
@pytest.mark.parametrize(("test", "expected"), [("s.n > 1", True), ("s.n > 3", False), ("o.x", False)])
def test_one_level_triggered_addition_may_change_the_branch_of_another(pool, names, test, expected):
    steps = "s.n := s.n + 1", f"if {test} {{ s.n := s.n + 5 }} else {{ s.n := s.n + 100 }}"
    rules = sorted((rule(name, "s.n < 3", each) for name, each in zip(names, steps, strict=True)), key=lambda it: it.id)
    report = verified(pool, project(variable("s.n", "integer", 1), *rules))
    assert not report.unverified
    assert bool(found(report, "state_conflict")) == expected


@pytest.mark.parametrize(
    ("others", "expected"),
    [
        ([("event go", "s.n := s.n + 1"), ("event go", "s.k := s.n")], True),
        ([("event go", "s.n := s.n + 1"), ("s.n changes", "s.j := s.n"), ("s.j changes", "s.k := s.j")], True),
        ([("event go", "s.k := s.k + 1; s.n := s.n + 1")], True),
        ([("", "s.k := s.k + 1; s.n := s.n + 1")], True),
        ([("event go", "s.n := s.n + 1"), ("at 03:00", "s.k := s.n")], False),
        ([("event go", "s.n := s.n + 1"), ("event go", "s.k := 3")], False),
    ],
)
def test_another_rule_may_change_the_amount(pool, others, expected):
    rules = [
        rule(f"r{at}", "" if on else "s.k < 2", steps, on=parse_triggers(on)) for at, (on, steps) in enumerate(others)
    ]
    declared = (variable(f"s.{name}", "integer", 1) for name in "njk")
    report = verified(pool, project(*declared, rule("adder", "", "s.n := s.n + s.k", on=GO), *rules))
    assert any({*each[1:]} == {"adder", "r0"} for each in found(report, "state_conflict")) == expected


def test_a_copy_counts_past_a_wait_that_can_end_in_the_same_instant(pool):
    steps = "s.k := s.n; raise asked; wait for { event answered }; s.n := s.n + s.k"
    rules = (
        rule("adder", "", steps, on=GO),
        rule("other", "", "s.n := s.n + 1", on=GO),
        rule("echo", "", "raise answered", on=parse_triggers("event asked")),
    )
    report = verified(pool, project(variable("s.n", "integer", 1), variable("s.k", "integer", 1), *rules))
    assert found(report, "state_conflict")


def test_a_level_triggered_rule_may_change_the_amount_of_another(pool):
    rules = rule("a", "s.n < 3", "s.n := s.n + s.k"), rule("b", "s.n < 3", "s.k := s.k + 1; s.n := s.n + 1")
    report = verified(pool, project(variable("s.n", "integer", 1), variable("s.k", "integer", 1), *rules))
    assert found(report, "state_conflict")
