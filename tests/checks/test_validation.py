import pytest

from tests.sketch import machine, project, rule, variable
from workbench.checks.validation import problems_in


@pytest.mark.parametrize(
    ("parts", "expected"),
    [
        ([rule("a", "true", ""), rule("a", "true", "")], 'rule "a": this name is used 2 times'),
        ([rule(" ", "true", "")], "it has no id"),
        ([rule("a", "x > 1", "")], "x is not declared"),
        ([rule("a", "true", "if s.a { s.b := x + 1 }")], "x is not declared"),
        ([rule("a", "m is on", "")], 'there is no machine "m"'),
        ([machine("m", "* -> a"), "never m is b"], 'property "p0": "m" has no state "b"'),
        ([rule("a", "true", "grant x")], "needs an agent"),
        ([rule("a", "true", "call t(k = 1, k = 2) needs c in eu", "bot")], "gives an argument twice"),
        ([variable("s.v", "enumeration", values=("on",)), rule("a", "true", "s.v := 'of'")], 'it is one of "on"'),
        ([variable("s.v", "integer", low=0, high=3), rule("a", "true", "s.v := 4")], "an integer from 0 up to 3"),
        ([variable("n", "integer", 0), machine("m", "* -> a: / n := 0.5")], "n cannot be 0.5"),
        ([variable("s.v", "boolean", "true"), rule("a", "true", "s.v := unset")], "has a type and an initial value"),
        ([variable("p", "parameter"), rule("a", "true", "p := 1")], "which nothing can write"),
        ([variable("s.v", "number", "'x'")], "s.v cannot be"),
        ([variable("s.v", "number", low=2, high=1)], "lowest value is above"),
        ([variable("s.v"), variable("s.v")], "declared 2 times"),
        (["s.a leads to s.b within s.c"], "is not a duration"),
    ],
)
def test_a_problem_names_its_place_and_cause(parts, expected):
    (problem,) = problems_in(project(*parts))
    assert expected in str(problem)


def test_all_problems_are_listed_also_when_ids_collide():
    problems = problems_in(project(rule("a", "x", ""), rule("a", "y", "z := 1"), initially="s.v > 1"))
    assert len(problems) == 5


@pytest.mark.parametrize("constraint", ["m is a", "p > 1 and unknown('x')"])
def test_the_initial_constraint_tests_no_states_or_unknowns(constraint):
    (problem,) = problems_in(project(variable("p", "parameter"), initially=constraint))
    assert "parameters and clocks only" in str(problem)
