import asyncio
import re
from fractions import Fraction

import pytest

from tests.benchmarks.corpora import fischer
from tests.sketch import call, machine, project, rule, state, statuses, variable, verified
from workbench.checks.verifier import Verifier
from workbench.language.parsing import parse_steps, parse_variable
from workbench.model.expressions import shared
from workbench.model.project import SearchOptions
from workbench.model.rules import Effect

X = variable("x", "clock")
HOLDS, FAILS, UNKNOWN = "holds", "violated", "unverified"
ENDLESS = machine("m", "* -> a", "a -> a: up / n := n + 1"), variable("n", "integer", 0)


def test_synthesis_gives_the_region_in_words_and_a_path_for_any_bad_point(pool):
    sketch = fischer(2)
    (result,) = verified(pool, sketch).properties
    assert (result.status, result.exact, result.region.text) == (FAILS, True, "a > b")
    assert any("x1" in text for text in result.traces[0].steps[-1].constraints)
    trace = call(pool, "counterexample_at", sketch, "p0", {"a": Fraction(7, 2), "b": Fraction(3)})
    assert trace.values_at(0)[shared("a")].data == Fraction(7, 2)
    assert call(pool, "counterexample_at", sketch, "p0", {"a": Fraction(3), "b": Fraction(3)}) is None


def test_a_counterexample_replays_in_a_simulation_of_the_whole_project(pool):
    sketch = fischer(3)
    trace = verified(pool, sketch).properties[0].traces[0]
    again = call(pool, "simulate", sketch, trace.scenario).trace
    assert [(step.states, step.time) for step in again.steps] == [(step.states, step.time) for step in trace.steps]


def test_conditions_may_compare_readings(pool):
    heat = rule("heat", "room.t < room.goal - 2", "boiler.on := true; log.t := room.t; log.goal := room.goal - 2")
    report = verified(
        pool,
        project(
            heat,
            "never log.t >= log.goal",
            "never log.t > 30.5 and log.goal < 32",
            "never boiler.on and room.t > room.goal",
        ),
    )
    assert [each.status for each in report.properties] == [HOLDS, FAILS, FAILS]


def test_integer_readings_are_not_given_fractions(pool):
    readings = [variable(name, "integer") for name in ("s.a", "s.b")]
    assert statuses(
        pool, *readings, "never s.a > s.b and s.a < s.b + 1", "never 2 * s.a == 2 * s.b + 1", "never s.a > s.b + 0.5"
    ) == [HOLDS, HOLDS, FAILS]


def test_unrelated_rules_and_inputs_cost_no_states(pool):
    others = [rule(f"r{serial}", f"s{serial}.on", f"t{serial}.v := 1") for serial in range(50)]
    wide = rule("wide", " and ".join(f"(a{serial}.on or b{serial}.on)" for serial in range(30)), "door.open := true")
    (result,) = verified(pool, project(*others, wide, "never door.open")).properties
    assert (result.states, len(result.traces[0].steps)) == (2, 32)


def test_a_violation_withholds_the_rules_that_fire_or_else_its_whole_slice(pool):
    rules = rule("a", "s.a", "f.v := 1"), rule("b", "s.b and not s.a", "f.v := 2"), rule("c", "s.c", "g.v := 1")
    assert verified(pool, project(*rules, "never f.v == 2")).withheld == ["b"]
    assert verified(pool, project(*rules, "eventually f.v == 2")).withheld == ["a", "b"]


def test_an_endless_counterexample_has_a_lead_in_and_a_cycle(pool):
    rules = [rule(f"r{at}", f"arm.at == {at}", f"arm.at := {to}") for at, to in ((0, 1), (1, 2), (2, 1))]
    (trace,) = (
        verified(pool, project(*rules, variable("arm.at", initial=0), "eventually arm.at == 9")).properties[0].traces
    )
    assert (len(trace.steps), trace.cycle_start) == (4, 1)


def test_rules_answer_before_time_passes_when_there_is_a_deadline(pool):
    alarm = rule("alarm", "s.smoke", "siren.on := true")
    assert statuses(
        pool, alarm, "s.smoke leads to siren.on or not s.smoke within 1s", "s.smoke leads to siren.on within 1s"
    ) == [HOLDS, FAILS]


def test_a_deadline_is_not_met_by_rules_that_keep_time_from_passing(pool):
    rivals = rule("a", "s.go", "f.v := 1"), rule("b", "s.go", "f.v := 2")
    assert statuses(pool, *rivals, "s.go leads to f.v == 3 or not s.go within 1s") == [FAILS]


@pytest.mark.parametrize(
    ("when", "steps", "expected"),
    [
        ("x >= 3", "", [FAILS, HOLDS]),
        ("x == 3", "", [FAILS, HOLDS]),
        ("x >= 3", "x := 0", [FAILS, HOLDS]),
        ("x >= 1 and y >= 3", "", [FAILS, HOLDS]),
        ("x >= 2 or y >= 4", "", [HOLDS, HOLDS]),
        ("x >= 3 and y <= 2", "", [FAILS, FAILS]),
        ("x > 1", "", [UNKNOWN, UNKNOWN]),
    ],
)
def test_under_a_deadline_a_rule_fires_as_its_clock_gets_there(pool, when, steps, expected):
    when, steps = (re.sub(r"\b[xy]\b", r"shared(\g<0>)", each) for each in (when, steps))
    parts = X, variable("y", "clock"), variable("l.on", "boolean", "false"), rule("r", when, f"l.on := true; {steps}")
    assert statuses(pool, *parts, *(f"not l.on leads to l.on within {seconds}" for seconds in (2, 3))) == expected


def test_a_deadline_may_be_a_parameter(pool):
    chart = machine("m", "* -> a", "a -> b: go", "b -> c: after 5s")
    (result,) = verified(
        pool, project(chart, variable("d", "parameter", low=0), "m is b leads to m is c within d")
    ).properties
    assert (result.region.text, result.exact) == ("d < 5", True)


def test_priority_is_respected_where_the_runtime_arbitrates(pool):
    rules = rule("low", "s.go", "f.v := 1"), rule("high", "s.go", "f.v := 2", priority=2)
    assert statuses(pool, *rules, "never f.v == 1") == [FAILS]
    assert statuses(pool, *rules, "never f.v == 1", priority_arbitrates=True) == [HOLDS]


def test_a_variable_marked_as_an_input_changes_although_a_rule_writes_it(pool):
    closer = rule("r", "s.go", "door.open := false")
    assert statuses(pool, closer, "never door.open") == [HOLDS]
    assert statuses(pool, closer, variable("door.open", input=True), "never door.open") == [FAILS]


def test_an_invariant_elsewhere_can_forbid_a_write(pool):
    writer = machine("m", "* -> a", "a -> b: / n := 1")
    keeper = machine("k", "* -> a", "a -> a: e", states=[state("a", invariant="n == 0")])
    assert statuses(pool, variable("n", "integer", 0), writer, keeper, "never m is b") == [HOLDS]


@pytest.mark.parametrize(("invariant", "status"), [("", FAILS), ("x < 1", HOLDS)])
def test_a_transition_is_owed_only_while_its_clock_lets_it(pool, invariant, status):
    lines = ["* -> a", "a -> a: [x < 1] / x := 0", "a -> b: [x < 1]"]
    assert statuses(pool, machine("m", *lines, states=[state("a", invariant=invariant)]), X, "eventually m is b") == [
        status
    ]


def test_waiting_for_an_input_is_no_deadlock(pool):
    assert statuses(pool, machine("m", "* -> a", "a -> a: [s.button]"), "no deadlock") == [HOLDS]


@pytest.mark.parametrize(("wanted", "status"), [(2, HOLDS), (3, FAILS)])
def test_rules_that_keep_firing_do_not_hide_a_deadlock(pool, wanted, status):
    rules = rule("cold", "s.t < 18", "f.v := 1; raise tick"), rule("warm", "s.t > 22 and f.v == 1", "f.v := 2")
    chart = machine("m", "* -> a", "a -> b: tick / x := 0", f"b -> a: [f.v == {wanted} and x > 1]")
    assert statuses(pool, *rules, chart, X, "no deadlock") == [status]


def test_a_reading_that_an_effect_pushes_is_still_an_input(pool):
    heating = Effect(parse_steps("boiler.on := true")[0], parse_variable("room.t"), "raises")
    rules = (
        rule("heat", "room.t < 18", "boiler.on := true"),
        rule("note", "boiler.on and room.t > 30", "log.hot := true"),
    )
    assert statuses(pool, *rules, "reachable log.hot and room.t < 0", effects=[heating]) == [HOLDS]


def test_a_contradictory_start_proves_nothing(pool):
    report = verified(
        pool,
        project(
            machine("m", "* -> a", "a -> a: go"),
            variable("p", "parameter"),
            "never m is a",
            initially="p > 1 and p < 0",
        ),
    )
    assert (report.status, report.unverified[0].reason) == (UNKNOWN, "bad_input")


@pytest.mark.parametrize(("options", "reason"), [(SearchOptions(), "timeout"), (SearchOptions(depth=5), "limit")])
def test_a_search_that_is_cut_short_says_so_and_starves_no_other(pool, options, reason):
    report = verified(
        pool,
        project(*ENDLESS, *(f"reachable n < {each}" for each in (0, -1, -2)), "reachable n == 3", search=options),
        1.5,
    )
    assert [each.status for each in report.properties] == [UNKNOWN] * 3 + [HOLDS]
    assert {each.reason for each in report.unverified} == {reason}


def test_a_cancelled_synthesis_gives_what_it_has_found(pool):
    lines = ["* -> a", "a -> a: [x == 1] / x := 0", "a -> b: [x == 0 and y == p]"]
    chart = machine("m", *lines, states=[state("a", invariant="x <= 1")])
    sketch = project(chart, X, variable("y", "clock"), variable("p", "parameter", low=0), "never m is b")

    async def interrupted():
        def tell(progress):
            if "states" in progress.text:
                task.cancel()

        task = asyncio.ensure_future(Verifier(pool).verify(sketch, on_progress=tell))
        return await task

    (result,) = asyncio.run(interrupted()).properties
    assert (result.status, result.exact, result.region.contains({"p": 2})) == (FAILS, False, True)


def test_several_solutions(pool):
    sketch = project(
        machine("m", "* -> a", "a -> b: l", "a -> c: r", "a -> d: s"),
        "reachable m is not a",
        search=SearchOptions(solutions=2),
    )
    assert [trace.steps[-1].states[0].id for trace in verified(pool, sketch).properties[0].traces] == ["b", "c"]


def test_the_search_graph_marks_the_path_and_what_was_folded(pool):
    chart = machine("m", "* -> a", "a -> b: go", "b -> a: back", "b -> c: on")
    graph = verified(pool, project(chart, "reachable m is c")).properties[0].graph
    assert [(node.text, node.on_path, node.folded_into) for node in graph] == [
        ("a", True, None),
        ("b", True, None),
        ("c", True, None),
        ("a", False, 0),
    ]


def test_what_is_not_linear_is_refused_by_name(pool):
    report = verified(pool, project(machine("m", "* -> a", "a -> a: [x * x > 2]"), X, "no deadlock"))
    assert "cannot multiply" in report.unverified[0].message


@pytest.mark.parametrize(
    ("steps", "claim", "expected"),
    [
        ("if s.go { f.v := 2 }", "never f.v == 1", HOLDS),
        ("if s.other { f.w := 2 } else { f.v := 2 }", "never f.v == 1", FAILS),
        ("if not s.go { f.w := 2 } else { f.v := 2 }", "never f.v == 1", HOLDS),
        ("s.flag := false; if s.flag { f.v := 2 }", "never f.v == 1 and s.flag", FAILS),
    ],
)
def test_a_write_in_a_branch_outranks_others_while_that_branch_is_taken(pool, steps, claim, expected):
    rules = rule("low", "s.go and s.flag", "f.v := 1"), rule("high", "true", steps, priority=2)
    assert statuses(pool, *rules, variable("s.flag", "boolean", "true"), claim, priority_arbitrates=True) == [expected]


def test_a_condition_that_repeats_its_tests_does_not_fall_into_ever_more_cases(pool):
    either = " and ".join(f"(x < {at} or x > {at})" for at in range(1, 16))
    assert statuses(pool, X, machine("m", "* -> a", f"a -> b: [{either}]"), "reachable m is b") == [HOLDS]
