"""Two additions race only if the variable decides how much one of them adds."""

import pytest

from tests.sketch import found, machine, project, rule, variable, verified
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
