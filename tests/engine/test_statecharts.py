"""What statecharts do, asked as properties."""

from fractions import Fraction

import pytest

from tests.automations import rule as automation
from tests.sketch import call, found, machine, project, rule, state, statuses, variable, verified
from workbench.model.expressions import shared

N = variable("n", "integer", 0)
X = variable("x", "clock")
HOLDS, FAILS, UNKNOWN = "holds", "violated", "unverified"


def regions(*lines, **fields):
    """A parallel state `both` with the regions `l` (l1, l2) and `r` (r1, r2)."""
    inner = [state(f"{side}{serial}", parent=side) for side in "lr" for serial in (1, 2)]
    states = [state("both", "parallel"), state("l", parent="both"), state("r", parent="both"), *inner]
    return machine("m", "*l -> l1", "*r -> r1", *lines, states=[*states, *fields.pop("states", ())], **fields)


def test_exits_come_first_from_the_inside_out_then_the_steps_then_the_entries(pool):
    def log(digit):
        return f"n := n * 10 + {digit}"

    states = [
        state("a", exit=log(2)),
        state("a1", parent="a", exit=log(1)),
        state("b", entry=log(4)),
        state("b1", parent="b", entry=log(6)),
    ]
    chart = machine("m", "* -> a", "*a -> a1", f"*b -> b1: / {log(5)}", f"a1 -> b: go / {log(3)}", states=states)
    assert statuses(pool, chart, N, "always m is a or n == 123456") == [HOLDS]


def test_an_inner_transition_comes_before_an_outer_one_unless_its_guard_fails(pool):
    def chart(guard):
        inner = [state("a1", parent="a"), state("a2", parent="a")]
        return machine("m", "* -> a", "*a -> a1", f"a1 -> a2: go [{guard}] / n := 1", "a -> b: go", states=inner)

    claim = "never m is b and n == 0"
    assert statuses(pool, chart("n == 0"), N, claim) == [HOLDS]
    assert statuses(pool, chart("n == 5"), N, claim) == [FAILS]


def test_regions_take_one_event_together_and_others_alone(pool):
    claim = "never m is l2 and m is r1"
    assert statuses(pool, regions("* -> both", "l1 -> l2: go", "r1 -> r2: go"), claim) == [HOLDS]
    assert statuses(pool, regions("* -> both", "l1 -> l2: go", "r1 -> r2: other"), claim) == [FAILS]


def test_leaving_a_parallel_state_leaves_every_region(pool):
    chart = regions("* -> both", "l1 -> out: go", "r1 -> r2: go")
    assert statuses(pool, chart, "never m is r2", "never m is out and m is r", "reachable m is out") == [HOLDS] * 3


def test_fork_and_join(pool):
    lines = [
        "* -> idle",
        "idle -> split: go",
        "split -> l2",
        "split -> r1",
        "r1 -> r2: work / n := 1",
        "l2 -> meet",
        "r2 -> meet",
        "meet -> end",
    ]
    chart = regions(*lines, states=[state("split", "fork"), state("meet", "join"), state("end", "final")])
    claims = ["never m is l1", "reachable m is end", "never m is end and n == 0", "no deadlock"]
    assert statuses(pool, chart, N, *claims) == [HOLDS] * 4


@pytest.mark.parametrize(("kind", "forgets"), [("history", FAILS), ("deep_history", HOLDS)])
def test_history(pool, kind, forgets):
    states = [
        state("h", kind, "on"),
        state("a", parent="on"),
        state("b", parent="on"),
        state("b1", parent="b"),
        state("b2", parent="b"),
    ]
    lines = [
        "* -> off",
        "off -> h: start",
        "*on -> a",
        "a -> b: next / n := 1",
        "*b -> b1",
        "b1 -> b2: next / n := 2",
        "on -> off: stop",
    ]
    chart = machine("m", *lines, states=states)
    assert statuses(pool, chart, N, "never m is a and n > 0", "never m is b1 and n == 2") == [HOLDS, forgets]


def test_a_choice_reads_the_steps_before_it_and_nothing_happens_meanwhile(pool):
    chart = machine(
        "m", "* -> a", "a -> c: go / n := 1", "c -> b: [n == 1]", "c -> wrong: [n != 1]", states=[state("c", "choice")]
    )
    claims = ["never m is wrong", "always m is a or m is b", "reachable m is c"]
    assert statuses(pool, chart, N, rule("r", "n == 1", "n := 2"), *claims) == [HOLDS] * 3


def test_a_choice_with_no_way_out_proves_nothing(pool):
    chart = machine("m", "* -> a", "a -> c: go", "c -> b: [n == 1] / n := 2", states=[state("c", "choice")])
    assert statuses(pool, chart, N, "never m is b", "no deadlock") == [UNKNOWN, FAILS]


def test_after_is_exact_and_starts_again_on_entry(pool):
    chart = machine("m", "* -> on", "on -> off: after 5s", "on -> on: touch / x := 0")
    claims = ["never m is on and x > 5", "never m is off and x < 5", "m is on leads to m is off within 5s"]
    assert statuses(pool, chart, X, *claims) == [HOLDS, HOLDS, FAILS]


def test_an_after_whose_guard_fails_lapses_and_time_goes_on(pool):
    chart = machine("m", "* -> a", "a -> b: after 5s [n == 1]", "a ->: set [x > 5] / n := 1")
    assert statuses(pool, chart, N, X, "reachable x > 9 and n == 1", "never m is b") == [HOLDS, HOLDS]


def test_a_raised_event_goes_to_all_that_listen_and_comes_from_nowhere_else(pool):
    sender = machine("s", "* -> a", "a -> b: go / raise ping")
    first, second = (machine(name, "* -> a", "a -> b: ping") for name in ("p", "q"))
    claims = ["never p is b and s is a", "never p is b and q is a", "s is b leads to q is b"]
    assert statuses(pool, sender, first, second, *claims) == [HOLDS] * 3


def test_a_rule_can_raise_an_event_for_a_machine(pool):
    chart = machine("m", "* -> dry", "dry -> alarm: leak")
    assert (
        statuses(
            pool,
            chart,
            rule("r", "s.wet", "s.told := true; raise leak"),
            "never m is alarm and not s.told",
            "reachable m is alarm",
        )
        == [HOLDS] * 2
    )


def test_a_final_state_completes_its_parent(pool):
    states = [state("a1", parent="a"), state("end", "final", "a")]
    chart = machine("m", "* -> a", "*a -> a1", "a1 -> end: go / n := 1", "a -> b: done.state.a", states=states)
    assert statuses(pool, chart, N, "never m is b and n == 0", "n == 1 leads to m is b") == [HOLDS] * 2


@pytest.mark.parametrize(("in_turn", "seen"), [(True, 2), (False, 1)])
def test_under_run_to_completion_steps_see_the_states_already_left_and_entered(pool, in_turn, seen):
    entered = state("b", entry="if m is b { n := n + 2 }")
    chart = machine("m", "* -> a", "a -> b: go / if m is a { n := 1 }", states=[entered], run_to_completion=in_turn)
    assert statuses(pool, chart, N, f"always m is a or n == {seen}") == [HOLDS]


def test_under_run_to_completion_the_first_transition_wins_and_one_without_an_event_goes_first(pool):
    lines = ["* -> a", "a -> b: go.now", "a -> late: go.now", "b -> c", "b -> early: go", "c -> d: go / n := 1"]
    claims = ["never m is late", "never m is early", "reachable m is d"]
    assert statuses(pool, machine("m", *lines, run_to_completion=True), N, *claims) == [HOLDS] * 3
    assert statuses(pool, machine("m", *lines), N, *claims) == [FAILS, FAILS, HOLDS]


def test_an_unknown_guard_goes_both_ways_and_is_reported(pool):
    chart = machine("m", "* -> a", "a -> b: go [unknown('f()')]", "a -> c: go", run_to_completion=True)
    report = verified(pool, project(chart, "reachable m is b", "reachable m is c"))
    assert [each.status for each in report.properties] == ["unverified", "unverified"]
    assert "f()" in report.approximated[0]


def test_a_write_out_of_range_is_named_and_proves_nothing(pool):
    counter = variable("n", "integer", 0, 0, 3)
    report = verified(
        pool, project(machine("m", "* -> a", "a -> a: up / n := n + 1"), counter, "never n == 4", "reachable n == 3")
    )
    assert [each.status for each in report.properties] == [UNKNOWN, HOLDS]
    assert "n can be set above its limit of 3" in report.unverified[0].message


def test_stopped_and_faster_clocks(pool):
    y = shared("y")
    states = [
        state("paused", rates=((y, Fraction(0)),), invariant="x <= 2"),
        state("fast", rates=((y, Fraction(3)),), invariant="x <= 3"),
    ]
    chart = machine("m", "* -> paused", "paused -> fast: [x == 2]", states=states)
    assert statuses(pool, chart, X, variable("y", "clock"), "reachable y == 3 and x == 3", "never y > 3") == [HOLDS] * 2


@pytest.mark.parametrize(("claim", "status"), [("never y - x > 2 and y - x < 3", HOLDS), ("never y - x == 40", FAILS)])
def test_a_clock_that_is_never_reset_does_not_keep_the_search_from_ending(pool, claim, status):
    chart = machine("m", "* -> a", "a -> a: [x == 1] / x := 0", states=[state("a", invariant="x <= 1")])
    assert statuses(pool, chart, X, variable("y", "clock"), claim) == [status]


def test_a_bound_that_depends_on_a_variable_is_respected_by_extrapolation(pool):
    lines = [
        "* -> a",
        "a -> a: [x == 1] / x := 0",
        "a -> b: [x == 0 and y > 3] / n := 8",
        "b -> bad: [y > n and y < n + 1]",
    ]
    chart = machine("m", *lines, states=[state("a", invariant="x <= 1"), state("b", urgent=True)])
    assert statuses(pool, chart, N, X, variable("y", "clock"), "never m is bad") == [HOLDS]


def test_swapping_clocks(pool):
    lines = ["* -> a", "a -> b: [x == 1] / y := 0", "b -> c: [y == 2] / z := x; x := y; y := z"]
    chart = machine("m", *lines, states=[state("c", urgent=True)])
    assert (
        statuses(
            pool,
            chart,
            X,
            variable("y", "clock"),
            variable("z", "clock"),
            "always m is not c or x == 2 and y == 3",
            "reachable m is c",
        )
        == [HOLDS] * 2
    )


def test_a_search_for_time_locks_and_dead_transitions_runs_only_on_request(pool):
    lines = ["* -> a", "a -> b: go", "b -> a: back [x >= 3]", "a -> a: again / x := 0"]
    parts = machine("m", *lines, states=[state("b", invariant="x <= 2")]), X
    assert [each.kind for each in verified(pool, project(*parts)).findings] == ["time_lock"]
    sketch = project(*parts, search_machines=True)
    lock, dead = verified(pool, sketch).findings
    assert (lock.kind, lock.elements[0].id, dead.kind, dead.elements[0].id) == (
        "time_lock",
        "b",
        "dead_transition",
        "t2",
    )
    assert call(pool, "example", sketch, lock).steps[-1].states[0].id == "b"


@pytest.mark.parametrize(
    ("chart", "locks"),
    [
        (machine("m", "* -> a", "a -> a: e", states=[state("a", invariant="x <= 2")]), True),
        (machine("m", "* -> a", "a -> a: e / x := 0", states=[state("a", invariant="x <= 2")]), False),
        (machine("m", "* -> a", "a -> b", "b -> a", run_to_completion=True), True),
    ],
)
def test_steps_that_let_no_time_pass_are_a_time_lock(pool, chart, locks):
    report = verified(pool, project(chart, X, search_machines=True))
    assert (found(report), report.unverified) == ([("time_lock",)] * locks, ())


def test_a_clock_in_what_starts_a_wait(pool):
    chart = machine("m", "* -> a", "a -> b: after 5s")
    assert statuses(pool, chart, X, "x >= 3 leads to m is b", "x >= 3 leads to m is b within 2s") == [HOLDS, HOLDS]


@pytest.mark.parametrize(("second", "overlaps"), [("s.t >= 5", True), ("s.t > 5", False)])
def test_overlapping_guards(pool, second, overlaps):
    chart = machine("m", "* -> a", "a -> a: go [s.t <= 5]", f"a -> a: go [{second}]", "a -> a: other")
    assert bool(found(verified(pool, project(chart)), "overlapping_guards")) == overlaps


def test_an_invoked_machine_is_listed_as_not_verified(pool):
    host = state("a", kept=(("scxml", '<invoke src="child.scxml"/>'),))
    assert (
        "invokes is not verified"
        in verified(pool, project(machine("m", "* -> a", "a -> a: e", states=[host]))).approximated[0]
    )


@pytest.mark.parametrize("is_searched", [False, True])
@pytest.mark.parametrize(
    ("ways", "status"),
    [
        (["a -> b: [unknown('safe')]"], "unverified"),
        (["a -> b: [x >= 1 and not unknown('safe')]", "a -> b: [x >= 9]"], "unverified"),
        (["a -> b: [unknown('safe')]", "a -> b: [x >= 2]"], "clean"),
        (["a -> b: [unknown('safe')]", "a -> b: after 2s"], "clean"),
        (["a -> b: [unknown('safe') and x >= 9]"], "conflicts"),
    ],
)
def test_an_unknown_guard_is_no_sure_way_out_of_an_invariant(pool, ways, status, is_searched):
    chart = machine("m", "* -> a", *ways, "b -> a: e / x := 0", states=[state("a", invariant="x <= 2")])
    report = verified(pool, project(chart, X, search_machines=is_searched))
    locks = [each.unknowns for each in report.findings if each.kind == "time_lock"]
    assert (report.status, locks) == (status, {"clean": [], "conflicts": [()], "unverified": [("safe",)]}[status])


def test_a_search_finds_the_time_lock_behind_an_unknown_guard(pool):
    lines = ["* -> a", "a -> b: [unknown('safe')]", "a -> b: [n > 0]", "b -> a: e / x := 0; n := 0"]
    parts = machine("m", *lines, states=[state("a", invariant="x <= 2")]), X, variable("n", "integer", 1)
    report = verified(pool, project(*parts, search_machines=True))
    assert (report.status, [each.kind for each in report.findings if not each.certain]) == ("unverified", ["time_lock"])


def test_a_deadlock_behind_an_unknown_guard_is_possible_whatever_follows_it(pool):
    chart = machine("m", "* -> a", "a -> b: [unknown('safe')]", "b -> a: e")
    assert statuses(pool, chart, "no deadlock") == ["unverified"]


@pytest.mark.parametrize(
    ("helper", "status"),
    [
        (automation("r", "event e", "d.v := true", "unknown('u')"), "unverified"),
        (automation("r", "event e", "if unknown('u') { d.v := true }"), "unverified"),
        (rule("r", "", "if unknown('u') { d.v := true }"), "unverified"),
        (automation("r", "event e", "if unknown('u') { d.w := true }; d.v := true"), "holds"),
        (automation("r", "event e as 'open'", "if trigger.id == 'opne' { d.v := true }"), "violated"),
        (automation("r", "event e", "stop; d.v := true"), "violated"),
    ],
)
def test_a_machine_that_waits_for_a_rule_needs_a_write_that_is_sure_to_come(pool, helper, status):
    chart = machine("m", "* -> p", "p -> z: [d.v]", states=[state("z", "final")])
    assert statuses(pool, chart, helper, variable("d.v", "boolean", "false"), "no deadlock") == [status]


def test_nothing_is_sure_to_lie_behind_an_unknown_invariant(pool):
    states = [state("q", invariant="unknown('u')"), state("z", "final")]
    chart = machine("m", "* -> p", "p -> q: after 1s", "q -> z: at once", states=states)
    claims = "no deadlock", "eventually m is z", "reachable m is z", "never m is z", "never m is p and m is z"
    assert statuses(pool, chart, *claims) == ["unverified"] * 4 + [HOLDS]


def test_a_region_behind_an_unknown_guard_is_only_possible(pool):
    chart = machine("m", "* -> a", "a -> b: [x >= p and unknown('u')]", states=[state("a", invariant="x <= 5")])
    parts = chart, X, variable("p", "parameter", low=0)
    assert statuses(pool, *parts, "reachable m is b", "never m is b") == ["unverified"] * 2
