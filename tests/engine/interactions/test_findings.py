import pytest
from msgspec.structs import replace

from tests.automations import check, declaring, effect, found, home, reported, rule
from tests.sketch import verified
from workbench.model.project import Settings
from workbench.model.rules import Gap

ON, OFF = 'light.x.state := "on"', 'light.x.state := "off"'
TOGGLE = f'if light.x.state == "on" {{ {OFF} }} else {{ {ON} }}'
MOTION, CLEAR = 'pir.x.state changes to "on"', 'pir.x.state changes to "off"'
RACE = {("state_conflict", "a", "b")}
STUDY, DEN = (effect(f'light.{room}.state := "on"', "raises", f"sensor.{room}_lux.state") for room in ("study", "den"))


@pytest.mark.parametrize(
    ("name", "kind", "effects"),
    [
        ("blind_schedule_vs_heat", "state_conflict", ()),
        ("bridge_echo", "loop", ()),
        ("cross_toggle", "loop", ()),
        ("double_toggle", "redundant", ()),
        ("motion_off_timer_stale", "stale_override", ()),
        ("night_window_empty", "never_fires", ()),
        ("relock_timer_stale", "stale_override", ()),
        ("lux_feedback", "loop", (STUDY,)),
        ("off_undone_by_lux", "state_conflict", (DEN,)),
    ],
)
def test_a_reported_fault_is_found_and_its_fix_is_not(name, kind, effects, pool):
    def kinds(name, effects):
        return {each[0] for each in found(replace(reported(name), effects=effects), pool)}

    assert kind in kinds(name, effects)
    assert kind not in kinds(f"{name}.fixed", effects)
    assert not effects or not kinds(name, ())


def test_a_timeline_tells_the_story(pool):
    ((finding, trace),) = check(reported("motion_off_timer_stale"), pool)[1].items()
    assert [(step.time, step.text) for step in trace.steps if "pass" not in step.text] == [
        (0, "Start"),
        (10, 'binary_sensor.pantry_motion.state becomes "off"'),
        (10, "pantry_clear_off waits 2min"),
        (20, 'binary_sensor.pantry_motion.state becomes "on"'),
        (20, 'pantry_motion_on sets light.pantry.state to "on"'),
        (130, "the wait of pantry_clear_off ends"),
        (130, 'pantry_clear_off sets light.pantry.state to "off"'),
    ]
    assert trace.ending == finding.message


@pytest.mark.parametrize(
    ("first", "second", "races"),
    [
        (MOTION, CLEAR, False),
        (MOTION, "pir.x.state changes", True),
        (MOTION, 'pir.x.state changes from "off"', True),
        (f"{MOTION} for 5s", MOTION, False),
        (f"{MOTION} for 5s", f"{MOTION} for 5s", True),
        ("env.lux < 10 becomes true", "env.lux < 50 becomes true", True),
        ("env.lux < 10 becomes true", "env.lux > 5 becomes true", True),  # From no reading to 7.
        ("env.lux < 10 becomes true", "env.lux > 50 becomes true", False),
        ("event e(k = 1)", "event e(k = 2)", False),
        ("event e(k = 1)", "event e(j = 2)", True),
        ("at 07:00", "at 07:01", False),
        ("at 07:00", "every 15min", True),
        ("at 07:01", "every 15min", False),
        ("every 10min", "every 15min", True),
        ("every 10min plus 1min", "every 15min", False),
        ("sunset", "sunset", True),
        ("sunset", "sunset + 1min", False),
        ("sunset", "at 18:30", False),
    ],
)
def test_opposite_writes_race_only_on_one_event(first, second, races, pool):
    assert found(home(rule("a", first, ON), rule("b", second, OFF)), pool) == (RACE if races else set())


@pytest.mark.parametrize(
    ("first", "second", "races"),
    [
        ("env.t > 20", "env.t <= 20", False),
        ("env.t >= 20", "env.t <= 20", True),
        ('light.x.state == "off"', 'light.x.state == "on"', True),
        ('env.weekday == "mon"', 'env.weekday == "tue"', False),
        ("env.time_of_day < 06:00", "env.time_of_day >= 05:59:59", True),
        ("env.since_sunset >= 0", "env.time_of_day < 17:00", True),
        ("env.since_sunset >= 0", "env.time_of_day < 09:00", False),
        ("env.a < env.b", "env.b < env.a", False),
        ('event.k == "x"', 'event.k == "y"', False),
    ],
)
def test_guards_must_hold_together(first, second, races, pool):
    assert found(home(rule("a", "event e", ON, first), rule("b", "event e", OFF, second)), pool) == (
        RACE if races else set()
    )


def test_waits_that_end_together_race(pool):
    assert found(home(rule("a", "at 07:00", f"wait 30min; {ON}"), rule("b", "at 07:30", OFF)), pool) >= RACE
    assert not found(home(rule("a", "at 07:00", f"wait 29min; {ON}"), rule("b", "at 07:30", OFF)), pool)


def test_a_guard_after_a_wait_sees_later_changes(pool):
    first = rule("a", "event e", f"wait 5s; if not env.x {{ {ON} }}", "env.x", mode="restart")
    assert found(home(first, rule("b", "event e", f"wait 5s; {OFF}", mode="restart")), pool) >= RACE


def test_only_the_root_of_a_race_is_reported(pool):
    rules = (
        rule("a", "event e", "m.v := 1"),
        rule("b", "event e", "m.v := 2"),
        rule("c", "m.v changes to 1", ON),
        rule("d", "m.v changes to 2", OFF),
    )
    assert found(home(*rules), pool) == RACE


def test_only_the_last_write_counts(pool):
    assert ("state_conflict", "a", "b") not in found(
        home(rule("a", "event e", f"{OFF}; {ON}"), rule("b", "event e", ON)), pool
    )


def test_the_cause_of_a_cascade_comes_first(pool):
    project = home(rule("b", 'light.x.state changes to "on"', OFF), rule("a", "event e", ON))
    assert found(project, pool) == RACE
    (cascade,) = (each for each in check(project, pool)[0].findings if each.kind == "state_cascade")
    assert (cascade.severity, cascade.rules) == ("info", ("a", "b"))


def test_priority_settles_a_race_only_if_the_runtime_arbitrates(pool):
    project = home(rule("a", "event e", ON, priority=2), rule("b", "event e", OFF))
    assert found(project, pool) == RACE
    assert not found(replace(project, settings=Settings(priority_arbitrates=True)), pool)


def test_a_level_triggered_rule_races_if_its_condition_can_hold(pool):
    assert found(home(rule("a", MOTION, ON), rule("b", "", OFF, "env.lux > 50")), pool) == RACE
    assert not found(home(rule("a", MOTION, ON, "env.lux < 20"), rule("b", "", OFF, "env.lux > 50")), pool)
    assert found(home(rule("a", "", f"wait 1s; {ON}", "env.x"), rule("b", "", OFF, "env.y")), pool) >= RACE


def test_an_edge_and_a_level_triggered_rule_can_loop(pool):
    project = home(rule("a", 'light.x.state changes to "off"', ON), rule("b", "", OFF, 'light.x.state == "on"'))
    assert any(kind == "loop" for kind, *_ in found(project, pool))


@pytest.mark.parametrize(("when", "certain"), [('unknown("{{ x }}")', False), ('env.a or unknown("{{ x }}")', True)])
def test_a_race_that_rests_on_unknown_values_is_only_possible(when, certain, pool):
    report, _ = check(home(rule("a", "event e", ON, when), rule("b", "event e", OFF)), pool)
    (finding,) = report.findings
    assert (finding.severity, finding.certain) == ("error", certain)
    assert report.status == ("conflicts" if certain else "unverified")
    assert report.approximated == ("a: unknown: {{ x }}",)


@pytest.mark.parametrize("values", [("f.p", "f.q"), ('unknown("{{ x }}")', 'unknown("{{ y }}")')])
def test_values_that_nothing_tests_can_differ(values, pool):
    rules = (rule(name, "event e", f"m.v := {each}") for name, each in zip("ab", values, strict=True))
    assert {(each.kind, *each.rules) for each in check(home(*rules), pool)[0].findings} == RACE


def test_a_guessed_number_is_not_quoted(pool):
    project = home(rule("a", "event e", 'm.v := unknown("{{ x }}")'), rule("b", "event e", "m.v := 5"))
    (finding,) = check(project, pool)[0].findings
    assert "a sets m.v to a computed value and b sets it to 5" in finding.message


def test_opposed_effects(pool):
    effects = effect("invoke heater.start", "raises", "env.t"), effect('cooler.power := "on"', "lowers", "env.t")
    project = home(
        rule("a", "event e", "invoke heater.start"), rule("b", "event e", 'cooler.power := "on"'), effects=effects
    )
    assert found(project, pool) == {("env_conflict", "a", "b")}


@pytest.mark.parametrize("mode", ["single", "restart", "queued"])
def test_no_mode_stops_a_rule_from_starting_itself(mode, pool):
    assert found(home(rule("a", "light.x.state changes", TOGGLE, mode=mode)), pool) == {("loop", "a")}


def test_a_slow_loop_is_a_loop_and_each_loop_is_named(pool):
    slow = (
        rule("a", 'light.x.state changes to "on" for 1min', OFF),
        rule("b", 'light.x.state changes to "off" for 1min', ON),
    )
    assert {frozenset(rules) for kind, *rules in found(home(*slow), pool) if kind == "loop"} == {frozenset("ab")}
    twins = (
        rule("a", "event p", "raise p; raise q"),
        rule("b", "event q", "if env.x { raise p } else { raise r }"),
        rule("c", "event r", "raise q"),
    )
    assert {name for kind, *rules in found(home(*twins), pool) if kind == "loop" for name in rules} == set("abc")


def test_a_rule_that_ends_a_loop_gets_its_turn(pool):
    flicker = rule("a", "light.x.state changes", TOGGLE, "not f.busy")
    assert not found(home(flicker, rule("b", "light.x.state changes", "f.busy := true")), pool)
    assert found(home(flicker, rule("b", "light.x.state changes", "f.busy := false")), pool) == {("loop", "a")}


@pytest.mark.parametrize(
    ("then", "endless"),
    [
        ("while door.open { invoke notify.me }", True),
        (f'while light.x.state != "off" {{ {ON} }}', True),
        (f"wait for {{ event f }}; while door.open {{ if env.dark {{ wait 1s }}; {ON} }}", True),
        (f'while light.x.state != "off" {{ {OFF} }}', False),
        ("while door.open { invoke notify.me; wait 1min }", False),
        ("while f.asking { raise question }", False),
        ("while radio.volume > 2 { invoke radio.quieter }", True),
        ('while door.open and unknown("{{ repeat.index < 5 }}") { invoke notify.me }', True),
    ],
)
@pytest.mark.parametrize("mode", ["single", "restart"])
def test_a_repeat_without_a_wait_must_end_itself(then, endless, mode, pool):
    project = home(rule("a", "event e", then, mode=mode), rule("b", "event question", "f.asking := false"))
    loops = [each for each in check(project, pool)[0].findings if each.kind == "loop"]
    assert [(each.rules, each.certain) for each in loops] == [(("a",), "unknown" not in then)] * endless


@pytest.mark.parametrize(
    "rules",
    [
        [rule("a", "event e", f"wait for {{ event f }}; wait for {{ {MOTION} }}; {OFF}"), rule("b", MOTION, ON)],
        [rule("a", MOTION, f"wait for {{ {MOTION} }} within 2s else stop; {OFF}"), rule("b", MOTION, ON)],
        [rule("a", "event e", f"wait for {{ {MOTION} }}; {OFF}", "f.away"), rule("b", MOTION, ON, "not f.away")],
        [rule("a", f"{MOTION} for 5s", OFF, "f.v == 1"), rule("b", MOTION, f"wait 5s; {ON}", "f.v == 2")],
        [
            rule("a", "f.v changes to 1", OFF),
            rule("b", MOTION, ON),
            rule("c", "event e", f"wait for {{ {MOTION} }}; f.v := 1"),
        ],
    ],
    ids=["two waits", "the same edge again", "a guard changes", "it changes while a state lasts", "a third rule waits"],
)
def test_a_race_that_takes_several_events(rules, pool):
    assert found(home(*rules), pool) >= RACE


def test_a_stale_write_after_a_change_of_mode(pool):
    late = rule("a", "event e", f"wait 10min; {OFF}", "f.mode == 1", mode="restart")
    assert ("stale_override", "a", "b") in found(home(late, rule("b", MOTION, ON, "f.mode == 2")), pool)


def test_days_of_every_length_are_tried(pool):
    short = (
        rule("a", "event e", ON, "env.since_sunset >= -14400"),
        rule("b", "event e", OFF, "env.since_sunrise < 14400"),
    )
    assert found(home(*short), pool) == RACE
    assert not found(home(rule("a", "event e", ON, "env.since_sunrise >= 25200 and env.since_sunset < -21600")), pool)


@pytest.mark.parametrize(
    ("first", "wait", "second", "stale"),
    [
        ("sunset", "3h", "at 23:00", True),
        ("sunset", "8h", "sunrise", True),
        ("at 05:00", "10min", "sunrise", True),
        ("sunset", "90min", "at 01:00", True),
        ("sunset", "3h", "at 12:00", False),
    ],
)
def test_a_wait_reaches_from_the_sun_to_another_moment(first, wait, second, stale, pool):
    project = home(rule("a", first, f"wait {wait}; {ON}"), rule("b", second, OFF))
    assert found(project, pool) == ({("stale_override", "a", "b")} if stale else set())


@pytest.mark.parametrize(("on", "off"), [("invoke den.lit", "invoke den.dark"), ("f.up := 1", "f.down := 1")])
def test_an_effect_is_undone_by_a_value_that_another_sets(on, off, pool):
    effects = (
        effect(on, "sets", "light.x.state", '"on"'),
        effect(off, "sets", "light.x.state", '"off"'),
        effect(ON, "raises", "env.lux"),
    )
    project = home(rule("a", "event e", off), rule("b", "env.lux < 10 becomes true", on), effects=effects)
    assert found(project, pool) == {("env_conflict", "a", "b")}


def test_a_circle_of_effects_ends(pool):
    effects = [
        effect(f"f.{one} := {old}", "sets", f"f.{other}", new)
        for one, old, other, new in ("p1q1", "q1p2", "p2q2", "q2p1")
    ]
    project = home(rule("a", "event e", "f.p := 1"), rule("b", "event e", "f.q := 3"), effects=tuple(effects))
    assert found(project, pool) == {("env_conflict", "a", "b")}


@pytest.mark.parametrize(
    ("timer", "other", "expected"),
    [
        (
            rule("a", CLEAR, f'wait 2min; if pir.x.state == "off" {{ {OFF} }}', mode="restart"),
            rule("b", MOTION, ON),
            [],
        ),
        (rule("a", CLEAR, f"wait 2min; {OFF}", mode="restart"), rule("b", MOTION, f'stop "a"; {ON}'), []),
        (rule("a", CLEAR, f"wait 2min; {OFF}", mode="restart"), rule("b", "event e", ON), ["ab"]),
        (rule("a", MOTION, f"wait 2min; {OFF}", mode="restart"), rule("b", MOTION, ON), []),
        (rule("a", "at 07:00", f"wait 5min; {OFF}"), rule("b", "at 22:00", ON), []),
        (rule("a", "at 07:00", f"wait 5min; {OFF}"), rule("b", "at 07:03", ON), ["ab"]),
        (rule("a", "every 5min", f"{ON}; wait 10s; {OFF}"), None, []),
        (rule("a", "every 5min", f"{ON}; wait 6min; {OFF}"), None, ["a"]),
        (rule("a", "event homeassistant.start", f"wait 1min; {OFF}"), None, []),
        (rule("a", MOTION, f"{ON}; wait 2min; {OFF}", mode="restart"), None, []),
        (rule("a", MOTION, f"{ON}; wait 2min; {OFF}", 'light.x.state == "off"', mode="restart"), None, ["a"]),
        (rule("a", MOTION, f"{ON}; wait for {{ {CLEAR} }}; wait 2min; {OFF}", mode="restart"), None, []),
        (rule("a", MOTION, f"{ON}; wait for {{ {CLEAR} }}; wait 2min; {OFF}"), None, ["a"]),
        (rule("a", MOTION, f"{ON}; wait for {{ {CLEAR} for 2min }}; {OFF}"), None, []),
        (
            rule("a", f'{MOTION} as "on"; {CLEAR}', f'if trigger.id == "on" {{ {ON} }} else {{ wait 1min; {OFF} }}'),
            None,
            ["a"],
        ),
    ],
)
def test_stale_writes(timer, other, expected, pool):
    assert found(home(*filter(None, (timer, other))), pool) == {("stale_override", *rules) for rules in expected}


@pytest.mark.parametrize(
    ("on", "when", "then", "dead"),
    [
        (MOTION, 'pir.x.state == "off"', ON, True),
        (MOTION, "env.t > 74 and env.t < 65", ON, True),
        ("at 07:00", "env.time_of_day >= 08:00", ON, True),
        ("at 07:00", "env.time_of_day >= 07:00", ON, False),
        ("sunset - 30min", "env.since_sunset >= 0", ON, True),
        ("env.t > 9 and env.t < 3 becomes true", "", ON, True),
        (f'{MOTION} as "x"', "", f'if trigger.id == "y" {{ {ON} }}', True),
        ("event e", "", f"if env.t > 5 {{ {ON} }} else {{ if env.t > 9 {{ {OFF} }} }}", True),
        (MOTION, "", 'wait 1s; if pir.x.state == "off" { invoke a.b }', False),
        ("event e", 'light.x.state == "off"', f'{ON}; if light.x.state == "on" {{ invoke a.b }}', False),
        ("pir.x.state updates", "trigger.from == trigger.to", ON, False),
    ],
)
def test_guards_that_cannot_hold(on, when, then, dead, pool):
    assert found(home(rule("a", on, then, when)), pool) == ({("never_fires", "a")} if dead else set())


def test_an_option_that_does_not_exist_never_fires(pool):
    project = declaring(
        home(rule("a", 'm.mode changes to "Nite"', ON)), "m.mode", type="enumeration", values=("Day", "Night")
    )
    assert found(project, pool) == {("never_fires", "a")}


@pytest.mark.parametrize(
    ("first", "second", "redundant"),
    [
        (ON, f"invoke a.b; {ON}", True),
        ('invoke notify.me with "1"', 'invoke notify.me with "1"', True),
        ('invoke notify.me with "1"', 'invoke notify.me with "2"', False),
        (f"{ON}; invoke a.b", f"{ON}; invoke a.c", False),
        (TOGGLE, TOGGLE, True),
    ],
)
def test_redundant_rules(first, second, redundant, pool):
    assert found(home(rule("a", MOTION, first), rule("b", MOTION, second)), pool) == (
        {("redundant", "a", "b")} if redundant else set()
    )


def test_a_disabled_rule_takes_no_part(pool):
    assert not found(home(rule("a", "event e", ON), rule("b", "event e", OFF, enabled=False)), pool)


def test_a_gap_keeps_one_rule_unverified_until_it_is_declared_or_accepted(pool):
    gap = Gap("unknown target", "kitchen", "off")
    project = home(rule("a", "event e", ON), rule("b", "event e", "invoke kitchen.off", gaps=(gap,)))
    assert [each.rules for each in check(project, pool)[0].unverified] == [("b",)]
    assert found(replace(project, effects=(effect("invoke kitchen.off", "sets", "light.x.state", '"off"'),)), pool) == {
        ("env_conflict", "a", "b")
    }
    assert not found(home(project.rules[0], replace(project.rules[1], gaps=(replace(gap, accepted="fine"),))), pool)


def test_past_fifty_findings_the_rest_fold_and_name_every_rule(pool):
    project = home(*(rule(f"r{index}", "event e", f"m.v := {index}") for index in range(30)))
    findings = verified(pool, project).findings
    assert [each.folded for each in findings].count(False) == 50 == len(findings) - 1
    assert {name for each in findings for name in each.rules} == {each.id for each in project.rules}


def test_a_timeout_is_no_answer(pool):
    report = verified(pool, home(rule("a", "event e", ON), rule("b", "event e", OFF), rule("c", MOTION, "f.v := 1")), 0)
    assert [(each.reason, each.rules) for each in report.unverified] == [("timeout", ("a", "b"))]


@pytest.mark.parametrize(
    ("triggers", "twice"),
    [
        (f"{MOTION}; pir.x.state changes", True),
        ('event button; event button(press = "long")', True),
        ("at 09:00; every 1h", True),
        (f"{MOTION}; {CLEAR}", False),
        (f"{MOTION}; {MOTION} for 5s", False),
        ('event button(press = "short"); event button(press = "long")', False),
    ],
)
def test_a_rule_that_toggles_twice_on_one_event(triggers, twice, pool):
    assert found(home(rule("a", triggers, TOGGLE)), pool) == ({("redundant", "a")} if twice else set())
