import pytest

from tests.sketch import found, machine, project, rule, statuses, variable, verified

HOLDS, FAILS = "holds", "violated"


@pytest.mark.parametrize(("a", "b"), [(7, 2), (-7, 2), (7, -2), (-7, -2), (6, 3), (7.5, 2)])
def test_division_rounds_down_and_the_remainder_has_the_sign_of_the_divisor(pool, a, b):
    chart = machine("m", "* -> s", f"s -> t: / a := {a}; q := a // {b}; r := a % {b}")
    numbers = [variable(name, "number", 0) for name in "aqr"]
    claims = f"reachable m is t and q == {a // b} and r == {a % b}", f"reachable m is t and q != {a // b}"
    assert statuses(pool, chart, *numbers, *claims) == [HOLDS, FAILS]


def test_a_conditional_may_test_a_clock_or_a_free_reading(pool):
    chart = machine("m", "* -> s", "s -> t: [x < if(room.t > 20, 1, 5)] / late := if(x > 3, 1, 0); seen := room.t")
    parts = variable("x", "clock"), variable("late", "integer", 0), variable("seen", "number", 0)
    claims = "never late == 1 and seen > 20", "never late == 1", "never m is t and late == 0"
    assert statuses(pool, chart, *parts, *claims) == [HOLDS, FAILS, FAILS]


@pytest.mark.parametrize(
    ("first", "second", "clash"),
    [
        (("a.n % 2 == 0", "1"), ("a.n % 2 == 1", "2"), False),
        (("a.n % 2 == 0", "1"), ("a.n // 10 == 3", "2"), True),
        (("a.n > 5", "if(a.n > 3, 'on', 'off')"), ("true", "'on'"), False),
        (("a.n > 2", "if(a.n > 3, 'on', 'off')"), ("true", "'on'"), True),
    ],
)
def test_rules_clash_only_where_their_values_can_differ(pool, first, second, clash):
    rules = [rule(f"r{at}", when, f"lamp.mode := {value}") for at, (when, value) in enumerate((first, second))]
    report = verified(pool, project(*rules))
    assert not report.unverified
    assert bool(found(report, "state_conflict")) == clash
