from fractions import Fraction

import pytest

from tests.formats.reading import assert_lines
from workbench.checks.machine_validation import machine_problems
from workbench.language.parsing import parse_label, parse_steps
from workbench.model.expressions import shared
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Variable

STATES = (
    State("start", "initial"),
    State("a"),
    State("end", "final"),
    State("both", "parallel"),
    State("left", parent="both"),
    State("right", parent="both"),
    State("past", "history", "left"),
    State("inner", parent="left"),
)


def arrow(source, targets, label="", name="t"):
    return parse_label(label, Transition(name, source, tuple(targets.split())))


def problems(*elements):
    states = STATES + tuple(each for each in elements if isinstance(each, State))
    machine = Machine("m", states, tuple(each for each in elements if isinstance(each, Transition)))
    variables = (Variable(shared("x"), "clock"), Variable(shared("p"), "parameter"))
    return machine_problems(Project(variables=variables, machines=(machine,)))


def test_a_sound_machine_has_none():
    assert problems(arrow("a", "inner right", "go [x < p and m is a and lamp.on] / x := 0; raise e")) == []


@pytest.mark.parametrize(
    ("elements", "cause"),
    [
        ([State("a")], "2 states have this name"),
        ([State("")], "needs a name"),
        ([State("s", parent="none")], 'no parent "none"'),
        ([State("s", parent="s")], "inside itself"),
        ([State("s", parent="end")], "cannot contain"),
        ([State("s", "initial")], "already an initial state"),
        ([State("s", "final", "both")], "one of the regions"),
        ([State("s", "choice", entry=parse_steps("x := 0"))], "nothing stays"),
        ([State("s", rates=((shared("p"), Fraction(0)),))], "p is not a clock"),
        ([State("s", "fork"), arrow("s", "a"), arrow("s", "inner", name="u")], "targets of a fork"),
        ([State("s", "join"), arrow("a", "s"), arrow("inner", "s", name="u")], "sources of a join"),
        ([arrow("a", "none")], 'no state "none"'),
        ([arrow("end", "a")], "leave a final state"),
        ([arrow("a", "start")], "enter an initial state"),
        ([arrow("start", "a", "go")], "cannot wait"),
        ([arrow("start", "")], "needs a target"),
        ([arrow("past", "a")], 'must lie inside "left"'),
        ([arrow("a", "a inner")], "different regions"),
        ([arrow("a", "a", "after 'soon'")], "needs a duration"),
        ([arrow("a", "a", "[y > 0] / y := 1")], "y is not declared"),
        ([arrow("a", "a", "[m is b]")], 'no state "b"'),
        ([arrow("a", "a", "[n is a]")], 'no machine "n"'),
        ([arrow("a", "a", "/ if x > 1 { p := 1 }")], "p is a parameter"),
        ([arrow("a", "a", "/ wait 5s")], "only a rule can"),
    ],
)
def test_problems(elements, cause):
    assert_lines(list(map(str, problems(*elements))), ('machine "m", ', cause))


def test_all_are_listed_with_their_subjects():
    subjects = [problem.subject for problem in problems(State("a"), arrow("a", "none", "[y > 0]"))]
    assert subjects == [Ref("state", "a", "m"), Ref("transition", "t", "m"), Ref("transition", "t", "m")]
