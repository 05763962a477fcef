import asyncio

import pytest
from msgspec.structs import replace

from tests.sketch import call, found, machine, project, rule, state, statuses, variable, verified
from workbench.checks.verifier import Verifier
from workbench.language.parsing import parse_constant, parse_steps, parse_variable
from workbench.model.rules import Effect

LIGHT_ON = rule("on", "env.lux < 40", 'lamp.state := "on"')
LIGHT_OFF = rule("off", "env.lux > 100", 'lamp.state := "off"')


def effect(cause, target, change, value=None):
    return Effect(parse_steps(cause)[0], parse_variable(target), change, value and parse_constant(value))


def findings(pool, *parts, **options):
    report = verified(pool, project(*parts, **options))
    assert {each.reason for each in report.unverified} <= {"possible"}
    return found(report)


@pytest.mark.parametrize(
    ("first", "second", "declared", "meet"),
    [
        ("room.t > room.goal + 2", "room.t < room.goal - 2", [], False),
        ("room.t > room.goal + 2", "room.t < room.goal + 3", [], True),
        ("room.t > 1", "room.t < 2", [], True),
        ("room.t > 1", "room.t < 2", [variable("room.t", "integer")], False),
        (
            "room.t > room.u",
            "room.t < room.u + 1",
            [variable("room.t", "integer"), variable("room.u", "integer")],
            False,
        ),
        ("room.t > 50", "true", [variable("room.t", "number", low=0, high=50)], False),
        ("room.t == 1", "room.t == 1.0", [], False),
        ("room.t == 1", "room.t == 1.0", [variable("room.t", "number")], True),
        ("not room.t", "not (room.t == false)", [variable("room.t", "boolean")], True),
        ("not room.t", "not (room.t == false)", [variable("room.t", "boolean", "false")], False),
        ("room.t == room.u", "true", [variable("room.t", "enumeration", values=("on", "off"))], True),
        ("room.t == room.u", "true", [variable("room.t", "boolean")], True),
        ("room.t * room.t == 4", "room.t < 0", [], True),
        ("room.t * room.t < 0", "true", [], False),
        ("10 / room.t > 1", "room.t == 0", [], False),
        ("room.t == room.u and room.u != room.w", "room.t != room.w and room.w != 'other'", [], True),
        ("unknown('a')", "not unknown('a')", [], True),
    ],
)
def test_whether_two_conditions_meet(pool, first, second, declared, meet):
    pair = rule("a", first, "fan.speed := 1"), rule("b", second, "fan.speed := 2")
    assert (("state_conflict", "a", "b") in findings(pool, *pair, *declared)) == meet


def test_what_is_assumed_of_parameters_counts(pool):
    parts = variable("p", "parameter"), rule("a", "s.t > p", "f.v := 1"), rule("b", "s.t < 3", "f.v := 2")
    assert findings(pool, *parts, initially="p >= 3") == []
    assert findings(pool, *parts, initially="p >= 2") == [("state_conflict", "a", "b")]


def test_an_irrational_meeting_point_is_undecided_and_not_clean(pool):
    report = verified(pool, project(rule("a", "s.x * s.x == 2", "f.v := 1"), rule("b", "s.x > 0", "f.v := 2")))
    assert (report.status, report.admitted) == ("unverified", [])


def test_a_conflict_names_its_variable_and_values_and_can_be_stepped_through(pool):
    sketch = project(rule("a", "s.t > 5", "fan.speed := 1"), rule("b", "s.t < 7", "fan.speed := s.t"))
    finding = verified(pool, sketch).findings[0]
    assert finding.message == '"a" sets fan.speed to 1 while "b" sets it to 6, and both can fire at once.'
    trace = call(pool, "example", sketch, finding)
    assert [trace.values_at(at)[finding.variable].data for at in range(3)] == [None, 1, 6]


def test_states_of_one_region_exclude_each_other(pool):
    door = machine(
        "door",
        "* -> shut",
        "shut -> open: push",
        "open -> shut: pull",
        "*open -> ajar",
        states=[state("ajar", parent="open")],
    )
    rules = [
        rule("a", "door is shut", "l.v := 1"),
        rule("b", "door is ajar", "l.v := 2"),
        rule("c", "door is open", "l.v := 3"),
    ]
    sketch = project(door, *rules)
    (finding,) = verified(pool, sketch).findings
    assert finding.rules == ("b", "c")
    assert len(call(pool, "example", sketch, finding).steps) == 3


def test_a_machine_is_always_in_one_of_its_states(pool):
    door = machine("door", "* -> shut", "shut -> open: push", "open -> shut: pull")
    assert (
        findings(pool, door, rule("a", "door is not shut", "l.v := 1"), rule("b", "door is not open", "l.v := 2")) == []
    )


def test_priority_settles_a_clash_only_where_the_runtime_arbitrates(pool):
    rules = [
        rule("a", "s.a", "f.v := 1"),
        rule("b", "s.b", "f.v := 2", priority=2),
        rule("c", "s.c", "f.v := 3", priority=2),
    ]
    report = verified(pool, project(*rules, priority_arbitrates=True))
    assert {(each.rules, each.severity) for each in report.findings} == {
        (("a", "b"), "info"),
        (("a", "c"), "info"),
        (("b", "c"), "error"),
    }
    assert report.admitted == ["a"]


def test_a_project_can_change_a_severity(pool):
    chain = rule("a", "s.a", "s.b := true"), rule("b", "s.b", "s.c := true")
    assert verified(pool, project(*chain, severities=(("state_cascade", "info"),))).status == "clean"


def test_opposed_effects_conflict(pool):
    rules = rule("heat", "s.t < 20", "invoke heater.start"), rule("cool", "s.t > 18", 'cooler.mode := "on"')
    effects = [effect("invoke heater.start", "env.heat", "raises"), effect('cooler.mode := "on"', "env.heat", "lowers")]
    assert findings(pool, *rules) == []
    assert findings(pool, *rules, effects=effects) == [("env_conflict", "cool", "heat")]


def test_a_command_that_sets_a_variable_conflicts_with_a_write(pool):
    rules = rule("a", "s.a", "invoke gate.open"), rule("b", "s.b", 'gate.position := "shut"')
    assert findings(pool, *rules, effects=[effect("invoke gate.open", "gate.position", "sets", "'open'")]) == [
        ("env_conflict", "a", "b")
    ]


def test_a_lamp_that_lights_its_own_sensor_loops(pool):
    effects = [effect('lamp.state := "on"', "env.lux", "raises"), effect('lamp.state := "off"', "env.lux", "lowers")]
    assert findings(pool, LIGHT_ON, LIGHT_OFF) == []
    sketch = project(LIGHT_ON, LIGHT_OFF, effects=effects)
    report = verified(pool, sketch)
    (loop,) = (each for each in report.findings if each.kind == "loop")
    assert ("state_env_cascade", "on", "off") in found(report)
    assert call(pool, "example", sketch, loop).cycle_start is not None
    # Its light goes when it does, so the second effect need not be declared.
    assert found(verified(pool, project(LIGHT_ON, LIGHT_OFF, effects=effects[:1])), "loop")


@pytest.mark.parametrize(
    ("rules", "declared", "loops"),
    [
        ([("c.n < 10", "c.n := c.n + 1")], [], False),
        ([("c.n < 100000", "c.n := c.n + 1")], [variable("c.n", "integer", 0)], False),
        ([("c.on", "c.n := c.n + 1")], [], True),
        ([("c.on", "c.n := c.n + 1")], [variable("c.n", "integer", 0)], True),
        ([("c.n >= 0", "c.n := c.n + 1")], [variable("c.n", "integer", 0)], True),
        ([("c.on", "c.n := 1 - c.n")], [], True),
        ([("true", "if a.v == 1 { a.v := 2 }"), ("true", "if a.v == 2 { a.v := 1 }")], [], True),
        ([("r.t < r.goal - 2", "log.t := r.t; log.goal := r.goal; log.gap := r.goal - r.t")], [], False),
        ([("a.v != b.v", "b.v := a.v; log.a := s.t"), ("a.v != b.v", "a.v := b.v; log.b := s.t")], [], False),
        ([("a.v != b.v", "b.v := a.v")], [], False),
        ([("true", "b.v := a.v + 1")], [], False),
        ([("a.v == 1", "b.v := 1"), ("b.v == 1", "a.v := 1"), ("a.v == 0", "c.v := 0")], [], False),
        ([("a.v == 1", "a.v := 2"), ("a.v == 2", "a.v := 3")], [], False),
        ([("a.v == 1", "a.v := 2"), ("a.v == 2", "a.v := 1")], [variable("a.v", initial=3)], False),
        ([("a.v == 1 and s.day", "a.v := 2"), ("a.v == 2 and not s.day", "a.v := 1")], [], False),
        ([("a.v == 1 and s.day", "a.v := 2"), ("a.v == 2 and s.warm", "a.v := 1")], [], True),
    ],
)
def test_a_cycle_that_settles_is_no_loop(pool, rules, declared, loops):
    listed = [rule(f"r{serial}", *texts) for serial, texts in enumerate(rules)]
    assert any(each[0] == "loop" for each in findings(pool, *listed, *declared)) == loops


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ([rule("a", "s.t > 9 and s.t < 2", "f.v := 1")], [("never_fires", "a")]),
        ([rule("a", "latency_at_most(5) and not latency_at_most(9)", "", "bot")], [("never_fires", "a")]),
        ([rule("a", "budget_within('d', 0, 5) and budget_within('d', 6, 9)", "", "bot")], [("never_fires", "a")]),
        ([rule("a", "s.t > 9", "if s.t < 2 { f.v := 1 } else { f.v := 2 }")], [("never_fires", "a")]),
        ([rule("a", "s.t > 9", "if s.t > 2 { f.v := 1 }")], []),
        ([rule("a", "s.t > 5", "f.v := 1"), rule("b", "s.t > 9", "f.v := 1")], [("redundant", "a", "b")]),
        ([rule("a", "s.t > 5", "invoke f.go"), rule("b", "true", "invoke f.go")], [("redundant", "b", "a")]),
        ([rule("a", "s.t > 5", "invoke f.go"), rule("b", "true", "invoke f.stop")], []),
        ([rule("a", "s.t > 5", "f.v := 1"), rule("b", "s.u > 9", "f.v := 1")], []),
        ([rule("a", "true", "f.v := 1; f.v := 2")], [("overwritten_write", "a")]),
        ([rule("a", "true", "f.v := 1; g.v := f.v; f.v := 2")], []),
        ([rule("a", "s.t == 1 or s.t == 1.0", "f.v := 1")], []),
        ([rule("a", "s.a", "f.v := 1"), rule("b", "f.v == 1.0", "g.v := 2")], [("mixed_number_spelling", "a", "b")]),
        (
            [rule("a", "s.temperature > 1", "f.v := 1"), rule("b", "s.temprature > 1", "g.v := 1")],
            [("likely_misspelling", "a")],
        ),
        ([rule("a", "s.a", "Pump.v := 1"), rule("b", "pump.v > 1", "g.v := 1")], [("likely_misspelling", "a")]),
        ([rule("a", "probe_n.t > 1", "dock7.v := 1"), rule("b", "probe_s.t > 1", "dock8.v := 1")], []),
        ([rule("a", "true", "call wire() needs `High-Impact` in eu", "bot")], [("likely_misspelling", "a")]),
    ],
)
def test_warnings(pool, rules, expected):
    assert findings(pool, *rules, jurisdictions=("eu",)) == expected


@pytest.mark.parametrize(
    ("label", "loops"), [("[f.a]", True), ("", True), ("at once", True), ("reset [f.a]", False), ("after 1s", False)]
)
def test_a_loop_may_go_through_a_machine(pool, label, loops):
    chart = machine("m", "* -> a", f"a -> a: {label} / f.a := false")
    sketch = project(variable("f.a", "boolean", "false"), rule("a", "not f.a", "f.a := true"), chart)
    report = verified(pool, sketch)
    assert (found(report), report.unverified) == ([("loop", "a")] * loops, ())
    for finding in report.findings:
        assert call(pool, "example", sketch, finding).cycle_start == 0


@pytest.mark.parametrize(
    ("steps", "status"),
    [
        ("f.v := unknown('dice')", "unverified"),
        ("if unknown('coin') { f.v := 1 } else { f.v := 2 }", "unverified"),
        ("if unknown('coin') { f.v := 1 }", "clean"),
        ("f.v := unknown('dice'); f.done := true", "clean"),
    ],
)
def test_a_write_of_an_unknown_may_differ_each_time(pool, steps, status):
    report = verified(pool, project(rule("a", "not f.done", steps)))
    assert (report.status, found(report, "loop")) == (status, [("loop", "a")] * (status == "unverified"))


def test_the_example_of_a_loop_can_be_simulated(pool):
    sketch = project(rule("a", "p.v == 1", "p.v := 2"), rule("b", "p.v == 2", "p.v := 1"))
    assert len(call(pool, "simulate", sketch, verified(pool, sketch).findings[-1].example).trace.steps) == 3


def test_an_approval_must_come_on_every_way_to_the_call(pool):
    call_it = "call wire() needs high_impact in eu"
    one_arm = rule("a", "true", f"if big {{ approve pay }}; {call_it}", "one")
    both_arms = rule("b", "true", f"if big {{ approve pay }} else {{ approve petty }}; {call_it}", "two")
    assert findings(pool, one_arm, both_arms) == [("approval_gate_bypass", "a"), ("no_jurisdiction_list",)]


def test_authority_gained_over_several_grants(pool):
    rules = [
        rule("a", "true", "grant x", "bot"),
        rule("b", "capability_required('x')", "grant y", "bot", authority=1),
        rule("c", "capability_required('y') and authority_at_least(5)", "", "bot"),
    ]
    assert ("escalation_chain", "a", "b", "c") in findings(pool, *rules)


def test_past_fifty_findings_the_rest_fold_into_one_that_names_every_rule(pool):
    rules = [rule(f"r{serial}", f"s{serial}.on", f"hub.mode := {serial % 2}") for serial in range(200)]
    report = verified(pool, project(*rules))
    assert [each.folded for each in report.findings] == [False] * 50 + [True]
    assert len(report.findings[-1].rules) == 200
    assert report.statistics.pairs_checked < 400


@pytest.mark.parametrize(
    "condition",
    [
        "s.mode == 'm{0}'",
        "s.mode == 'a{0}' or s.mode == 'b{0}'",
        "s.t >= {0} and s.t < {0}.5",
        "not (s.t < {0}) and s.t < {0}.5 and env.on",
    ],
)
def test_a_table_of_exclusive_rules_is_not_compared_pair_by_pair(pool, condition):
    rules = [rule(f"r{serial}", condition.format(serial), f"hub.mode := {serial}") for serial in range(300)]
    report = verified(pool, project(*rules))
    assert report.status == "clean"
    assert report.statistics.pairs_checked < 900


@pytest.mark.parametrize("condition", ["env.m == 2", "env.m != 9", "not (env.m > 5)", "env.m == 'x' or t{0}.on"])
def test_many_writers_are_not_compared_with_many_readers_that_they_cannot_enable(pool, condition):
    writers = [rule(f"w{serial}", f"s{serial}.on", "env.m := 9") for serial in range(100)]
    readers = [rule(f"r{serial}", condition.format(serial), f"t{serial}.v := 1") for serial in range(100)]
    report = verified(pool, project(*writers, *readers))
    assert (report.status, report.statistics.pairs_checked) == ("clean", 0)


def test_a_cancelled_check_leaves_the_verifier_right(pool):
    rules = [rule(f"r{serial}", f"s.t > {serial}", f"f{serial // 2}.v := {serial}") for serial in range(400)]

    async def interrupted():
        verifier = Verifier(pool)
        task = asyncio.ensure_future(verifier.verify(project(*rules), on_progress=lambda _: task.cancel()))
        return await task, await verifier.verify(project(*rules))

    cancelled, whole = asyncio.run(interrupted())
    assert (cancelled.unverified[0].reason, cancelled.admitted) == ("cancelled", [])
    assert len(found(whole, "state_conflict")) == 200


def test_an_unfinished_rule_admits_nothing_and_hides_no_conflict(pool):
    rules = rule("a", "s.a", "f.v := 1"), rule("b", "s.b", "f.v := 2"), rule("c", "ghost", ""), rule("d", "s.d", "")
    report = verified(pool, project(*rules))
    assert (found(report), report.admitted) == ([("state_conflict", "a", "b")], [])
    assert "ghost is not declared" in report.unverified[0].message


def test_a_change_of_declarations_is_noticed(pool):
    sketch = project(rule("a", "s.t > 1", "f.v := 1"), rule("b", "s.t < 2", "f.v := 2"))

    async def both():
        verifier = Verifier(pool)
        return await verifier.verify(sketch), await verifier.verify(
            replace(sketch, variables=(variable("s.t", "integer"),))
        )

    assert [report.status for report in asyncio.run(both())] == ["conflicts", "clean"]


@pytest.mark.parametrize("steps", ["invoke heater.start; env.heat := 5", "env.heat := 5; invoke heater.start"])
def test_pushing_a_reading_does_not_hide_a_write_to_it(pool, steps):
    effects = [effect("invoke heater.start", "env.heat", "raises")]
    for value, expected in ((7, [("env_conflict", "a", "b")]), (5, [])):
        rules = rule("a", "s.a", steps), rule("b", "s.b", f"env.heat := {value}")
        assert found(verified(pool, project(*rules, effects=effects)), "env_conflict") == expected


@pytest.mark.parametrize(
    ("steps", "lights"),
    [
        ("lamp.v := 1; lamp.v := 1", True),
        ("if s.c { lamp.v := 1 }; lamp.v := 1", True),
        ("lamp.v := 1; lamp.v := 0", False),
        ("if s.c { lamp.v := 1 }; lamp.v := 0", False),
    ],
)
def test_an_effect_follows_the_value_that_is_written_last(pool, steps, lights):
    rules = rule("a", "s.a", steps), rule("b", "env.lit", "blind.v := 1")
    effects = [effect("lamp.v := 1", "env.lit", "sets", "true")]
    assert (("state_env_cascade", "a", "b") in findings(pool, *rules, effects=effects)) == lights


def test_an_effect_follows_the_same_unknown_value_as_the_write(pool):
    parts = variable("lamp.v", "boolean", "false"), variable("env.lit", "boolean", "false")
    flip = rule("a", "not lamp.v", "lamp.v := unknown('x')")
    effects = [effect("lamp.v := true", "env.lit", "sets", "true")]
    assert statuses(pool, *parts, flip, "never lamp.v and not env.lit", effects=effects) == ["holds"]


def test_a_call_sees_a_write_with_an_effect_that_is_replaced_afterwards(pool):
    rules = rule("a", "", "f.v := 1; call set(to = f.v); f.v := 2", "desk"), rule("b", "", "call set(to = f.v)", "desk")
    effects = [effect("f.v := 7", "env.lit", "sets", "true")]
    assert ("tool_call_conflict", "a", "b") in findings(pool, *rules, effects=effects)


def test_unknown_values_take_the_type_of_their_own_target(pool):
    declared = variable("f.v", "integer", 0), variable("g.v", "boolean", "false")
    rules = rule("a", "s.a", "f.v := unknown('x'); g.v := unknown('x')"), rule("b", "f.v > 5", "h.v := 1")
    assert findings(pool, *declared, *rules) == [("state_cascade", "a", "b"), ("loop", "a")]


def test_a_loop_is_found_when_its_cascades_are_listed_under_other_variables(pool):
    rules = [
        rule("a", "s.y == 0 and s.z == 1", "s.y := 1; s.x := 1"),
        rule("b", "s.y == 1 and s.x == 1", "s.y := 0; s.z := 1"),
    ]
    report = verified(pool, project(*rules, severities=(("state_cascade", "info"),)))
    assert [sorted(each.rules) for each in report.findings if each.kind == "loop"] == [["a", "b"]]


def test_what_is_assumed_of_parameters_counts_in_steps_too(pool):
    parts = variable("p", "parameter"), rule("a", "s.a", "if s.t > p { f.v := 1 }"), rule("b", "s.t < 3", "f.v := 2")
    assert findings(pool, *parts, initially="p >= 3") == []
    assert ("state_conflict", "a", "b") in findings(pool, *parts, initially="p >= 2")


def test_an_active_state_is_always_in_one_of_its_children(pool):
    inner = [state("ajar", parent="open"), state("wide", parent="open")]
    door = machine(
        "door",
        "* -> shut",
        "shut -> open: push",
        "open -> shut: pull",
        "*open -> ajar",
        "ajar -> wide: push",
        states=inner,
    )
    narrow = rule("a", "door is open and door is not wide", "l.v := 1")
    assert findings(pool, door, narrow, rule("b", "door is not ajar", "l.v := 2")) == []
    sketch = project(door, narrow, rule("b", "door is not shut", "l.v := 2"))
    (finding,) = verified(pool, sketch).findings
    assert len(call(pool, "example", sketch, finding).steps) == 3


@pytest.mark.parametrize(
    ("test", "bypassed"), [("amount > 100", False), ("amount > 500", False), ("amount > 50", True)]
)
def test_an_approval_in_one_branch_covers_a_call_in_a_narrower_one(pool, test, bypassed):
    steps = f"if amount > 100 {{ approve pay }}; if {test} {{ call wire() needs high_impact in eu }}"
    reported = findings(pool, rule("a", "true", steps, "bot"), jurisdictions=("eu",))
    assert reported == [("approval_gate_bypass", "a")] * bypassed


@pytest.mark.parametrize(
    ("change", "test", "enables"),
    [("raises", "< 40", False), ("raises", "> 40", True), ("lowers", "< 40", True), ("lowers", "> 40", False)],
)
def test_a_push_enables_only_rules_that_wait_in_its_direction(pool, change, test, enables):
    rules = rule("a", "s.a", "invoke lamp.go"), rule("b", f"env.lux {test}", "f.v := 1")
    reported = findings(pool, *rules, effects=[effect("invoke lamp.go", "env.lux", change)])
    assert reported == [("state_env_cascade", "a", "b")] * enables


@pytest.mark.parametrize(
    "chain", [[("l.v := 1", "l.v", "sets", "2")], [("l.v := 1", "m.v", "sets", "1"), ("m.v := 1", "l.v", "sets", "2")]]
)
def test_an_effect_may_change_the_variable_that_caused_it(pool, chain):
    rules = rule("a", "s.a", "l.v := 1"), rule("b", "l.v == 2", "f.v := 1")
    assert ("state_cascade", "a", "b") in findings(pool, *rules, effects=[effect(*each) for each in chain])


def test_a_write_does_not_read_its_own_effect(pool):
    rules = rule("a", "env.x == 1", "l.v := env.x"), rule("b", "l.v == 9", "f.v := 1")
    assert findings(pool, *rules, effects=[effect("l.v := 1", "env.x", "sets", "9")]) == []


@pytest.mark.parametrize(("value", "constraint"), [(5, "p < 3"), (None, "p < 3 and p > 4")])
def test_assumptions_that_cannot_hold_admit_nothing(pool, value, constraint):
    rules = rule("a", "s.t > p", "f.v := 1"), rule("b", "true", "f.v := 2")
    report = verified(pool, project(variable("p", "parameter", value), *rules, initially=constraint))
    assert (report.status, report.admitted) == ("unverified", [])
    assert "no values of the parameters meet it" in report.unverified[0].message


def test_letter_case_does_not_count_in_the_allowed_jurisdictions(pool):
    assert findings(pool, rule("a", "true", "call wire() needs pay in de", "bot"), jurisdictions=("EU",)) == []


def test_branches_that_have_no_bearing_on_each_other_do_not_multiply(pool):
    def panel(name, test):
        tests = [f"s.v{serial} {test}" for serial in range(20)] + [f"s.{name}"]
        return rule(name, "true", "; ".join(f"if {each} {{ o.v{at} := '{name}' }}" for at, each in enumerate(tests)))

    report = call(pool, "check", project(panel("a", "> 3"), panel("b", "< 3")))
    assert [(each.kind, each.variable) for each in report.findings] == [("state_conflict", parse_variable("o.v20"))]
    assert not report.unverified


def test_an_approval_covers_a_call_past_many_branches(pool):
    branches = "; ".join(f"if s.v{serial} {{ o.v{serial} := 1 }}" for serial in range(20))
    for approval, kinds in (("approve dosing", []), ("if s.sure { approve dosing }", ["approval_gate_bypass"])):
        steps = f"{approval}; {branches}; call dose() needs high_impact in eu"
        report = call(pool, "check", project(rule("a", "true", steps, agent="ph"), jurisdictions=("eu",)))
        assert [each.kind for each in report.findings] == kinds


RING = 20


def passing(serial, gate=""):
    return [(f"t{serial}.on{gate}", f"t{serial}.on := false; t{(serial + 1) % RING}.on := true")]


def copying(serial, inverted=False):
    return [(f"t{serial}.v == {each}", f"t{(serial + 1) % RING}.v := {each ^ inverted}") for each in (0, 1)]


@pytest.mark.parametrize(
    "link",
    [passing, lambda serial: passing(serial, f" and s{serial}.armed"), copying, lambda at: copying(at, at == 0)],
    ids=["token", "gated token", "copies", "one inverter"],
)
def test_a_loop_through_a_long_ring_is_found(pool, link):
    bodies = [body for serial in range(RING) for body in link(serial)]
    sketch = project(*(rule(f"r{serial}", *body) for serial, body in enumerate(bodies)))
    report = verified(pool, sketch)
    (loop,) = (each for each in report.findings if each.kind == "loop")
    assert (len(loop.rules), report.unverified) == (len(bodies), ())
    assert call(pool, "example", sketch, loop).cycle_start is not None


def test_rules_that_contest_what_none_of_them_reads_need_no_search_for_loops(pool):
    rules = [rule(f"r{at}", f"s.a{at}", f"if s.b{at} {{ f.v := {at}; f.w := s.t{at} }}") for at in range(12)]
    assert {kind for kind, *_ in findings(pool, *rules)} == {"state_conflict"}


def test_a_counter_that_can_pass_its_limit_among_many_inputs_is_named(pool):
    busy = " and ".join(f"s.a{at} != 1" for at in range(6))
    counting = rule("up", "s.go", "c.n := c.n + 1"), rule("reset", f"not s.go and {busy} and c.n > 20", "c.n := 0")
    (doubt,) = verified(pool, project(variable("c.n", "integer", 0, 0, 30), *counting)).unverified
    assert "c.n can be set above its limit of 30" in doubt.message


@pytest.mark.parametrize(
    ("steps", "test", "enables"),
    [
        ("l.s := 'on'; if s.x { l.s := 'off' }", "s.x", False),
        ("l.s := 'on'; if s.x { l.s := 'off' }", "not s.x", True),
        ("l.s := 'on'; if s.x { f.v := 1 } else { l.s := 'off' }", "not s.x", False),
        ("l.s := 'on'; if s.x { l.s := 'on' }", "s.x", True),
        ("l.s := 'on'; s.x := false; if s.x { l.s := 'off' }", "not s.y", True),
        ("l.s := 'off'; if s.x { l.s := 'on' }", "s.x", True),
    ],
)
def test_a_default_that_a_branch_replaces_has_no_effect(pool, steps, test, enables):
    rules = rule("lamp", "s.x or not s.y", steps), rule("blind", f"{test} and env.lux > 100", "b.s := 1")
    seen = findings(pool, *rules, effects=[effect("l.s := 'on'", "env.lux", "raises")])
    assert (("state_env_cascade", "lamp", "blind") in seen) == enables


@pytest.mark.parametrize("rung", ["s.t > #", "s.on#"])
def test_a_ladder_of_branches_has_as_many_ways_as_rungs(pool, rung):
    steps = "; ".join(f"if {rung} {{ f.v := # }}".replace("#", str(at)) for at in range(30))
    rules = rule("ladder", "s.go", f"{steps}; if s.t > 1 and s.t < 0 {{ f.v := 99 }}"), rule("stop", "s.x", "f.v := 0")
    readers = rule("third", "f.v == 3", "g.v := 0"), rule("none", "f.v == 99", "h.v := 0")
    assert findings(pool, *rules, *readers, "reachable f.v == 7") == [
        ("state_conflict", "ladder", "stop"),
        ("state_cascade", "ladder", "third"),
        ("never_fires", "ladder"),
    ]


@pytest.mark.parametrize(
    "link", [passing, lambda at, gate: [(when + gate, then) for when, then in copying(at, at == 0)]]
)
@pytest.mark.parametrize(("other", "loops"), [("env.t < 3", False), ("not (env.t > 5)", False), ("env.t < 6", True)])
def test_a_long_ring_that_needs_two_values_of_one_reading_settles(pool, link, other, loops):
    gates = {0: " and env.t > 5", RING // 2: f" and {other}"}
    bodies = [body for serial in range(RING) for body in link(serial, gates.get(serial, ""))]
    seen = findings(pool, *(rule(f"r{serial}", *body) for serial, body in enumerate(bodies)))
    assert any(kind == "loop" for kind, *_ in seen) == loops


@pytest.mark.parametrize(("start", "status"), [('"off"', "holds"), ('"on"', "violated")])
def test_a_write_that_is_replaced_at_once_makes_no_change_of_the_next(pool, start, status):
    declared = variable("l.s", initial=start), variable("r.dark", "boolean", "false")
    blink = rule("a", "s.a", "l.s := 'on'; l.s := 'off'")
    darkening = [effect("l.s := 'off'", "r.dark", "sets", "true")]
    assert statuses(pool, *declared, blink, "never r.dark", effects=darkening) == [status]
