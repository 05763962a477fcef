"""Properties where features meet. Each model is small enough to have a known answer."""

import pytest
from msgspec.structs import replace

from tests.automations import effect, rule
from tests.sketch import machine, statuses, variable
from workbench.model.rules import Gap
from workbench.model.steps import Await

X, Y, N = (variable(name, initial=0) for name in ("a.x", "a.y", "a.n"))
PULSE = rule("pulse", "event e", "a.x := 1; wait 1min; a.x := 0")
HOURLY = rule("hourly", "every 1h", "a.x := 1; wait 1min; a.x := 0")
COUNT = rule("count", "event f", "a.n := a.n + 1", "a.n < 5")
STORM = [
    rule("start", "event e", "a.x := 1; a.y := 1; wait 1s; if a.y > 0 { a.x := 0 }"),
    rule("storm", "a.y changes", "if a.y == 1 { a.y := 2 } else { a.y := 1 }", "a.x == 1"),
]
FOLLOW = [rule("start", "event e", "a.x := 1"), rule("follow", "", "a.y := 1", "a.x == 1")]
CASES = {
    "a cascade that stops time misses a deadline": ("violated", "a.x == 1 leads to a.x == 0 within 5s", *STORM),
    "a cascade that stops time keeps a timer from ending": ("violated", "a.x == 1 leads to a.x == 0", *STORM),
    "a level-triggered rule fires before time passes": ("holds", "a.x == 1 leads to a.y == 1 within 1s", *FOLLOW),
    "an input may come before a level-triggered rule": (
        "violated",
        "a.x == 1 leads to a.y == 1 within 1s",
        *FOLLOW,
        rule("undo", "event f", "a.x := 0"),
    ),
    "a level-triggered rule fires again for a write that the property does not read": (
        "holds",
        "eventually a.n == 5",
        rule("level", "", "b.busy := 1; raise f; wait 1s; b.busy := 0"),
        COUNT,
    ),
    "a run pauses after each round of a loop": (
        "violated",
        "never a.x == 1",
        rule("a", "event e", "a.x := 1; while a.n < 1 { a.n := 1 }; a.x := 0"),
    ),
    "a loop without a wait that only an input ends": (
        "holds",
        "never a.x == 1 and a.y == 1",
        rule("a", "event e", "a.y := 1; while s.t > 5 { a.x := 0 }; a.x := 1; wait 1s; a.x := 0", "s.t > 5"),
    ),
    "a wait for something unknown may never end": (
        "unverified",
        "a.x == 1 leads to a.x == 0",
        rule("a", "event e", 'a.x := 1; wait for { unknown("home") becomes true }; a.x := 0'),
    ),
    "a delay of unknown length does end": (
        "holds",
        "a.x == 1 leads to a.x == 0",
        replace(PULSE, then=(PULSE.then[0], Await((), unknown="t"), PULSE.then[2])),
    ),
    "three equal wakings": (
        "violated",
        "never a.n == 3",
        rule("a", "event e", "a.x := 1; a.x := 2; a.x := 3", "a.x == 0"),
        rule("b", "a.x changes", "a.n := a.n + 1"),
    ),
    "a pattern keeps time with the clock": (
        "holds",
        "never a.x == 1 and env.time_of_day >= 09:10 and env.time_of_day < 09:50",
        HOURLY,
    ),
    "a pattern coincides with a time of day": (
        "violated",
        "never a.n == 1",
        rule("a", "every 1h", "a.x := 1"),
        rule("b", "a.x changes to 1", "a.x := 0"),
        rule("c", "at 09:00", "a.n := 1", "a.x == 1"),
    ),
    "hours before an early sunrise fall on the day before": (
        "violated",
        "never a.x == 1",
        rule("a", "sunrise - 3h", "a.x := 1", "env.since_sunrise > 0"),
    ),
    "an attribute that no rule names updates its entity": (
        "violated",
        "never a.x == 1",
        rule("a", "light.hall.state updates", "a.x := 1", "trigger.from == trigger.to"),
    ),
    "an attribute that is only read updates its Thing": (
        "violated",
        "never a.x == 1",
        rule("a", "lamp.on updates", "a.x := 1", "lamp.level > 5 and trigger.from == trigger.to"),
    ),
    "a reading can keep rising": (
        "violated",
        "never a.n == 5",
        rule("a", "event e", "a.y := s.t; a.n := a.n + 1", "s.t > a.y and a.n < 5"),
    ),
    "an input can equal a computed value": (
        "violated",
        "never a.x == 1",
        rule("a", "event e", "a.n := a.n + 70", "a.n < 1"),
        rule("b", "event f", "a.x := 1", "s.t == a.n and a.n > 1"),
    ),
    "an input can equal each value of a small integer": (
        "violated",
        "never a.x == 1",
        rule("a", "event e", "a.x := 1", "s.t == k.n and k.n * 2 == 4"),
        variable("k.n", "integer", low=0, high=20),
    ),
    "an integer can change between two thresholds": (
        "violated",
        "never a.x == 1",
        rule("a", "s.t changes", "if s.t >= 5 and s.t < 7 { a.x := a.y; a.y := 1 } else { a.y := 0 }", mode="queued"),
        rule("b", "s.t < 5 or s.t >= 7 becomes true", "a.y := 0"),
        variable("s.t", "integer"),
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_answer(name, pool):
    status, *parts = CASES[name]
    assert statuses(pool, X, Y, N, *parts) == [status]


def test_an_effect_moves_a_reading_that_starts_past_every_threshold(pool):
    parts = rule("a", "event e", "invoke h.heat; a.x := 1", "s.t > 5"), rule("b", "event e", "s.t := 0", "a.x == 7")
    heats = effect("invoke h.heat", "raises", "s.t")
    assert statuses(pool, X, variable("s.t", initial=100), *parts, "never a.x == 1", effects=[heats]) == ["violated"]


def test_a_level_triggered_rule_renews_its_effect(pool):
    parts = rule("a", "", "invoke h.heat"), rule("b", "event e", "a.y := 0")
    heats = effect("invoke h.heat", "sets", "a.y", "1")
    assert statuses(pool, Y, *parts, "a.y == 0 leads to a.y == 1", effects=[heats]) == ["holds"]


def test_a_machine_acts_through_its_effects(pool):
    heater = machine("m", "* -> off", "off -> on: go / invoke h.heat")
    heats = effect("invoke h.heat", "sets", "a.x", "2")
    assert statuses(pool, X, PULSE, heater, "never a.x == 2", effects=[heats]) == ["violated"]


def test_priority_is_not_ignored(pool):
    parts = rule("low", "", "a.x := 1; a.y := 1"), rule("high", "", "a.x := 0", priority=2), PULSE
    claim = "reachable a.x == 1 and a.y == 1"
    assert statuses(pool, X, Y, *parts, claim, priority_arbitrates=True) == ["violated"]


def test_an_unknown_target_may_be_what_only_level_triggered_rules_write(pool):
    parts = rule("a", "", "light.x.state := 0", "s.t > 1"), rule("vague", "event e", "", gaps=(Gap("unknown target"),))
    assert statuses(pool, variable("light.x.state", initial=0), *parts, "never light.x.state == 1") == ["unverified"]


def test_a_rule_with_a_gap_may_do_more_to_its_own_variables(pool):
    vague = rule("vague", "event e", "a.x := 0", gaps=(Gap("one order only"),))
    assert statuses(pool, X, vague, "never a.x == 1") == ["unverified"]


def test_a_disabled_rule_takes_no_part(pool):
    writer, idle = machine("m", "* -> off", "off -> on: go / a.x := 1"), rule("a", "event e", "a.x := 2", enabled=False)
    assert statuses(pool, X, writer, idle, "never a.x == 2") == ["holds"]


def test_a_deadlock_can_depend_on_an_automation(pool):
    gate = machine("m", "* -> shut", "shut -> open: [a.x == 1]", "open -> shut: [a.x == 0]")
    assert statuses(pool, X, PULSE, gate, "no deadlock") == ["holds"]
    assert statuses(pool, X, rule("once", "event e", "a.x := 1"), gate, "no deadlock") == ["violated"]


@pytest.mark.parametrize(
    "parts",
    [
        (rule("often", "every 5min", "a.x := 1"), rule("daily", "at 12:00", "a.x := 0")),
        (rule("again", "", "wait 1s; a.x := 1", "s.on"),),
    ],
)
def test_patterns_and_level_triggered_waits_are_searched_whole(pool, parts):
    assert statuses(pool, X, *parts, "never a.x == 2", "reachable a.x == 1") == ["holds", "holds"]


def test_a_reading_can_be_pushed_any_number_of_times_between_two_thresholds(pool):
    parts = (
        variable("room.t", "number", 10),
        variable("c.n", "integer", 0),
        rule("heat", "event go", "invoke heater.run"),
        rule("jump", "event z", "room.t := 30"),
        rule("count", "room.t changes", "c.n := c.n + 1", "c.n < 6"),
    )
    warms = effect("invoke heater.run", "raises", "room.t")
    assert statuses(pool, *parts, "never c.n >= 6 and room.t < 20", effects=[warms]) == ["violated"]


@pytest.mark.parametrize(("trigger", "condition"), [("event {}", ""), ("", "key.{}")])
def test_an_effect_is_undone_when_another_effect_ends_its_cause(pool, trigger, condition):
    steps = {"up": "invoke switch.up", "down": "invoke switch.down", "reset": "env.lux := 10"}
    rules = [rule(name, trigger.format(name), then, condition.format(name)) for name, then in steps.items()]
    parts = variable("lamp.on", "boolean", "false"), variable("env.lux", "number", 10), *rules, "never env.lux < 5"
    effects = [effect("invoke switch.up", "sets", "lamp.on", "true"), effect("lamp.on := true", "raises", "env.lux")]
    assert statuses(pool, *parts, effects=effects) == ["holds"]
    ending = effect("invoke switch.down", "sets", "lamp.on", "false")
    assert statuses(pool, *parts, effects=[*effects, ending]) == ["violated"]


def test_a_deadlock_is_found_beside_a_hold_and_a_time_of_day(pool):
    """Working backwards, each day puts the clock of the hold further below zero."""
    parts = (
        rule("morning", "at 07:00", "wait 10s; a.x := 0"),
        rule("level", "", "a.n := 1", "s.on"),
        rule("held", "a.n == 1 becomes true for 5s", "a.y := 1"),
        machine("m", "* -> a", "a -> b: [a.x == 0 and a.y == 0]", "b -> a: [a.y == 0]"),
    )
    assert statuses(pool, variable("a.x", initial=1), Y, N, *parts, "no deadlock") == ["violated"]
