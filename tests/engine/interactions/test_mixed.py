"""Drawn projects, in which level-triggered and edge-triggered rules meet."""

import pytest

from tests.automations import decide, effect, found, rule
from tests.sketch import machine, project, state, variable, verified


def level(name, when, then):
    return rule(name, "", then, when)


HOT = level("l", "s.t > 30", "f.v := 2")
BEFORE, AFTER = rule("a", "event e", "f.v := 1", "m.x == 0"), rule("b", "event e", "f.v := 2", "m.x == 1")
UNMARKED = variable("m.x", "integer", 0)
ECHO = machine("m", "* -> s", "s -> s: ping / raise pong", "s -> z: [not d.armed]")
OPENING = machine("m", "* -> p", "p -> z: go", states=[state("p", entry="m.x := 1")])
CASES = {
    **{
        f"{name} between two tests": (
            ("state_conflict", "a", "b"),
            [BEFORE, AFTER, UNMARKED, *marking],
            [BEFORE, rule("b", "event other", "f.v := 2", "m.x == 1"), UNMARKED, *marking],
        )
        for name, marking in {
            "a rule that was enabled all along": [level("l", "s.t > 30", "m.x := 1")],
            "what such a rule sets off": [level("l", "s.t > 30", "n.x := 1"), rule("c", "n.x changes", "m.x := 1")],
            "two such rules in a row": [level("l", "s.t > 30", "n.x := 1"), level("k", "n.x == 1", "m.x := 1")],
            "a transition without a guard": [machine("m", "* -> p", "p -> q: / m.x := 1")],
            "a transition that was enabled all along": [machine("m", "* -> p", "p -> q: [s.t > 30] / m.x := 1")],
        }.items()
    },
    "a loop through the events of a machine, beside a write that settles": (
        ("loop", "a"),
        [rule("a", "event start; event pong", "d.armed := true; raise ping"), ECHO],
        [rule("a", "event start; event pong", "d.armed := true"), ECHO],
    ),
    "a loop that the start sets off": (
        ("loop", "a"),
        [rule("a", "m.x changes", "m.x := 3 - m.x"), UNMARKED, OPENING],
        [rule("a", "m.x changes", "m.x := 2"), UNMARKED, OPENING],
    ),
    "a race that the start sets off": (
        ("state_conflict", "a", "b"),
        [rule("a", "m.x changes", "f.v := 1"), rule("b", "m.x changes", "f.v := 2"), UNMARKED, OPENING],
        [rule("a", "m.x changes", "f.v := 1"), rule("b", "event e", "f.v := 2"), UNMARKED, OPENING],
    ),
    "a condition that comes to hold during a wait": (
        ("state_conflict", "e", "l"),
        [rule("e", "s.t < 20 becomes true", "wait 5s; f.v := 1", mode="restart"), HOT],
        [rule("e", "s.t < 20 becomes true for 5s", "f.v := 1"), HOT],
    ),
    "a race through a level-triggered rule": (
        ("state_conflict", "c", "a"),
        [
            rule("a", "event b", "m.x := 1; f.v := 2"),
            level("l", "m.x == 1", "n.x := 1"),
            rule("c", "n.x changes", "f.v := 1"),
        ],
        [rule("a", "event b", "m.x := 1"), level("l", "m.x == 1", "n.x := 1"), rule("c", "n.x changes", "f.v := 1")],
    ),
    "a level-triggered rule that undoes its own write": (
        ("loop", "l"),
        [level("l", "s.t > 1", "f.v := 1; wait 1s; f.v := 0; wait 1s")],
        [level("l", "s.t > 1", "wait 1s; f.v := 1")],
    ),
    "a timer against a condition that still holds": (
        ("loop", "e", "l"),
        [rule("e", "f.v changes to 2 for 1min", "f.v := 0"), HOT],
        [rule("e", "f.v changes to 2 for 1min", "f.v := 0", "s.t <= 30"), HOT],
    ),
    "a trigger that only the rule itself could meet": (
        ("never_fires", "a"),
        [rule("a", "f.v changes to 1", "f.v := 0")],
        [rule("a", "f.v changes to 1", "f.v := 0"), variable("f.v", input=True)],
    ),
    "a threshold that is a parameter": (
        ("never_fires", "a"),
        [rule("a", "event e", "f.v := 1", "s.t > p and s.t < 5"), variable("p", "parameter", 9)],
        [rule("a", "s.t > p becomes true", "f.v := 1"), variable("p", "parameter", 90)],
    ),
    "ranges that only touch": (
        ("state_conflict", "a", "b"),
        [rule("a", "event e", "f.v := 1", "s.t >= 5"), rule("b", "event e", "f.v := 2", "s.t <= 5")],
        [rule("a", "event e", "f.v := 1", "s.t >= 5"), rule("b", "event e", "f.v := 2", "s.t < 5")],
    ),
    "a range of one integer": (
        ("state_conflict", "a", "b"),
        [
            rule("a", "event e", "f.v := 1", "s.t >= 5"),
            rule("b", "event e", "f.v := 2", "s.t < 6"),
            variable("s.t", "integer"),
        ],
        [
            rule("a", "event e", "f.v := 1", "s.t > 5"),
            rule("b", "event e", "f.v := 2", "s.t < 6"),
            variable("s.t", "integer"),
        ],
    ),
    "states that last equally long": (
        ("state_conflict", "a", "b"),
        [rule("a", "s.t > 5 becomes true for 9s", "f.v := 1"), rule("b", "s.t > 7 becomes true for 9s", "f.v := 2")],
        [rule("a", "s.t changes to 5 for 9s", "f.v := 1"), rule("b", "s.t changes to 7 for 9s", "f.v := 2")],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_and_its_fix_is_clean(name, pool):
    (kind, *rules), faulty, fixed = CASES[name]
    assert (kind, *sorted(rules)) in {(each[0], *sorted(each[1:])) for each in found(project(*faulty), pool)}
    assert not found(project(*fixed), pool)


def test_an_input_can_pass_the_start_of_the_variable_that_it_is_compared_with(pool):
    home = project(rule("a", "event e", "f.v := 1", "s.t > p"), variable("p", "parameter", 900))
    assert decide(home, "never f.v == 1", pool).status == "violated"


def test_what_a_rule_sets_off_by_itself_does_not_race_with_an_unrelated_event(pool):
    rules = [
        rule("a", "event e", "m.x := 0; f.v := 1"),
        level("l", "m.x == 1", "n.x := 1"),
        rule("b", "n.x changes", "f.v := 2", "n.x == 1"),
    ]
    assert not found(project(*rules, variable("m.x", input=True)), pool)


@pytest.mark.parametrize(
    ("parts", "effects", "pair"),
    [
        (
            [
                rule("a", "event e", "env.mode := 1"),
                rule("b", "event e", "env.mode := 2"),
                rule("c", "env.mode changes to 1", "lamp.on := true"),
                rule("d", "env.mode changes to 2", "lamp.on := false"),
            ],
            [],
            {"c", "d"},
        ),
        (
            [
                rule("leader", "event e", "invoke hub.night; raise f"),
                rule("follower", "event f", "lamp.on := false"),
                rule("rival", "event e", "lamp.on := true"),
            ],
            [effect("invoke hub.night", "sets", "lamp.on", "false")],
            {"follower", "rival"},
        ),
    ],
)
def test_a_race_that_follows_from_one_of_lowered_severity_is_found(parts, effects, pair, pool):
    report = verified(pool, project(*parts, effects=effects, severities=(("env_conflict", "info"),)))
    assert [set(each.rules) for each in report.findings if each.severity == "error"] == [pair]


def test_a_queue_that_only_empties_is_no_loop(pool):
    steps = "if s.v == 1 { wait 1s }; if a.v == 0 { a.v := 2 } else { if a.v == 2 { a.v := 1 } }"
    parts = rule("r", "a.v changes", steps, mode="queued"), variable("a.v", input=True)
    assert verified(pool, project(*parts)).status == "clean"


def test_a_race_can_need_an_eager_transition_that_reads_an_input_at_the_start(pool):
    lines = "* -> a", "a -> b: at once [s.on]", "a -> z: at once [not s.on]", "b -> z: go"
    rules = rule("r", "event e", "a.p := true", "m is b"), rule("s", "event e", "a.p := false")
    drawn = project(variable("s.on", "boolean"), *rules, machine("m", *lines))
    assert found(drawn, pool) == {("state_conflict", "r", "s")}
