from fractions import Fraction

import pytest
from msgspec.structs import replace

from workbench.formats import trace_file
from workbench.model.expressions import NULL, TRUE, UNSET, Var, constant, number
from workbench.model.layout import Layout
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.traces import Move, Scenario, Trace, TraceStep

VALUES = (TRUE, NULL, UNSET, number(1), constant(1.0), constant(0.1), number(Fraction(-1, 3)), constant('é "1"\n'))
START = tuple((Var("thing", "a b", f"v{index}"), value) for index, value in enumerate(VALUES))
MOVES = (
    Move("fire", (Ref("transition", "t1", "m"), Ref("transition", "t2", "n")), "go"),
    Move("delay", delay=Fraction(7, 3)),
    Move("input", values=((Var("hidden", "", "choice"), TRUE),)),
)
PROJECT = Project(rules=(Rule("a"),))
REPLAYED = Trace(Scenario(START, MOVES), tuple(TraceStep(move, "text", ()) for move in (None, *MOVES)))
FOUND = replace(
    REPLAYED,
    steps=tuple(replace(step, constraints=("x > 0",)) for step in REPLAYED.steps),
    cycle_start=1,
    ending="Bad.",
)
TEXT = trace_file.write(PROJECT, "Title", FOUND)


def test_every_kind_of_move_and_value_comes_back_exactly():
    saved = trace_file.read(TEXT)
    assert (saved.title, saved.scenario) == ("Title", FOUND.scenario)


def test_what_the_search_said_survives_a_change_of_layout():
    moved = replace(PROJECT, layout=Layout({Ref("rule", "a"): (1, 2)}))
    assert trace_file.read(TEXT).restore(moved, REPLAYED) == FOUND


@pytest.mark.parametrize(
    ("project", "text"),
    [
        (Project(rules=(Rule("b"),)), TEXT),
        (PROJECT, TEXT.replace("7/3", "8/3")),
        (PROJECT, TEXT.replace("Bad.", "Fine.")),
    ],
)
def test_what_the_search_said_is_dropped_when_project_or_file_changed(project, text):
    assert trace_file.read(text).restore(project, REPLAYED) is None


def test_a_cycle_keeps_its_start_if_the_replay_adds_a_move():
    moves = (MOVES[0], Move("fire", event="at turn 1"), *MOVES[1:])
    longer = Trace(Scenario(START, moves), tuple(TraceStep(move, "text", ()) for move in (None, *moves)))
    assert trace_file.read(TEXT).restore(PROJECT, longer).cycle_start == FOUND.cycle_start + 1


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a saved trace"),
        ('{"rules": []}', "not a saved trace"),
        (TEXT.replace('"version": 2', '"version": 3'), "version"),
        (TEXT.replace("7/3", "-1"), "step 2, seconds: expected a number"),
        (TEXT.replace('"null"', '"nul l"'), "start, v1: "),
    ],
)
def test_a_bad_file_is_refused_with_place_and_cause(text, message):
    with pytest.raises(ProblemsError, match=message):
        trace_file.read(text)
