from fractions import Fraction

from workbench.language.narration import narrate
from workbench.model.expressions import TRUE, UNSET, Var, constant, number, shared
from workbench.model.machines import Machine, State
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.traces import Move, Scenario, Trace, TraceStep

IDLE, BUSY, OTHER = Ref("state", "idle", "pump"), Ref("state", "busy", "pump"), Ref("state", "shut", "valve")
THIRD = Fraction(1, 3)
TIMED = Trace(
    Scenario(),
    (
        TraceStep(None, "Start", ((shared("x"), number(0)), (Var("env", "", "mode"), UNSET)), (IDLE, OTHER)),
        TraceStep(Move("delay"), "Time passes", ((shared("x"), number(THIRD)),), (IDLE, OTHER), THIRD),
        TraceStep(Move("fire"), "pump starts", (), (BUSY, OTHER), THIRD, ("x <= p", "p > 0")),
    ),
    cycle_start=1,
    ending="The valve never opens.",
)


def test_each_step_tells_only_what_changed_with_exact_times():
    assert narrate(TIMED).splitlines() == [
        "0. [0 s] Start",
        "     pump is in idle",
        "     valve is in shut",
        "     x = 0",
        "     env.mode is unset",
        "1. [1/3 s] Time passes  (the cycle starts here)",
        "     x = 1/3",
        "2. [1/3 s] pump starts",
        "     pump is in busy",
        "The run goes on from step 1, for ever.",
        "The valve never opens.",
    ]


def test_the_symbolic_form_adds_the_constraints():
    assert "     where x <= p and p > 0" in narrate(TIMED, symbolic=True).splitlines()


def test_text_is_quoted_but_a_maude_term_is_not_and_no_time_is_told_where_none_passes():
    values = (
        (Var("thing", "lamp", "on"), TRUE),
        (Var("thing", "lamp", "mode"), constant("true")),
        (Var("hidden", "", "term"), constant("< idle ; 0 >")),
    )
    assert narrate(Trace(Scenario(), (TraceStep(None, "Start", values),))).splitlines() == [
        "0. Start",
        "     lamp.on = true",
        '     lamp.mode = "true"',
        "     term = < idle ; 0 >",
    ]


def test_with_the_project_only_the_innermost_states_are_named():
    states = (State("on", "parallel"), State("a", parent="on"), State("a1", parent="a"), State("b", parent="on"))
    step = TraceStep(None, "Start", (), tuple(Ref("state", state.id, "m") for state in states))
    told = narrate(Trace(Scenario(), (step,)), Project(machines=(Machine("m", states),)))
    assert told.splitlines()[1] == "     m is in a1, b"
