"""Findings that would be true only on paper, or that follow from another, are left out."""

import pytest

from tests.automations import found, home, rule
from tests.home_files import BUTTON, MOTION, OFF, ON, automation, call, script, state, verified

FLAG_ON = state("input_boolean.a", "to: 'on'")
FLAG_OFF = call("input_boolean.turn_off", "input_boolean.a")
OPEN, CLOSE = (call(f"cover.{each}_cover", "cover.a") for each in ("open", "close"))


def kinds(text, pool, tmp_path):
    return [each.kind for each in verified(text, pool, tmp_path).findings if each.severity != "info"]


@pytest.mark.parametrize(
    ("trigger", "steps", "is_stale"),
    [
        (MOTION, f"{ON}, {{delay: 30}}, {OFF}", True),
        (MOTION, f"{{delay: 30}}, {OFF}", True),
        (MOTION, f"{ON}, {{delay: 1}}, {OFF}, {{delay: 30}}", False),
        (MOTION, f"{OFF}, {{delay: 30}}, {OFF}", False),
        (MOTION, f'{{if: \'{{{{ is_state("a.b", "c") }}}}\', then: [{OFF}], else: [{{delay: 30}}, {ON}]}}', False),
        (FLAG_ON, f"{{delay: 30}}, {FLAG_OFF}", False),
        (FLAG_ON, f"{{delay: 3600}}, {FLAG_OFF}", True),
        (MOTION, f"{{delay: 3600}}, {FLAG_OFF}", False),
    ],
)
def test_a_second_trigger_matters_only_if_the_late_write_cuts_something_short(trigger, steps, is_stale, pool, tmp_path):
    assert ("stale_override" in kinds(automation(trigger, steps), pool, tmp_path)) == is_stale


@pytest.mark.parametrize(("start", "is_stale"), [("timer.restarted", False), ("pressed", True)])
def test_a_write_that_comes_with_a_new_start_of_the_timer_is_not_overridden(start, is_stale, pool, tmp_path):
    begins, ends = (
        f"{{trigger: event, event_type: {each}, event_data: {{entity_id: timer.t}}}}"
        for each in (start, "timer.finished")
    )
    text = "timer: {t: {duration: 60}}\nautomation:\n" + automation(begins, ON) + automation(ends, OFF)
    text += automation(MOTION, call("timer.start", "timer.t"))
    assert ("stale_override" in kinds(text, pool, tmp_path)) == is_stale


@pytest.mark.parametrize(("trigger", "is_stale"), [("{trigger: homeassistant, event: start}", False), (MOTION, True)])
def test_no_wait_is_overtaken_by_a_restart(trigger, is_stale, pool, tmp_path):
    text = automation(BUTTON, f"{{delay: 30}}, {ON}", "mode: restart") + automation(trigger, OFF)
    assert ("stale_override" in kinds(text, pool, tmp_path)) == is_stale


def test_the_warning_names_the_write_that_cuts_something_short(pool, tmp_path):
    (finding,) = verified(automation(MOTION, f"{{delay: 1}}, {ON}, {{delay: 30}}, {OFF}"), pool, tmp_path).findings
    assert 'to "off"' in finding.message


@pytest.mark.parametrize(("first", "is_stale"), [(OPEN, True), (CLOSE, False)])
def test_a_script_that_goes_on_by_itself_remembers_what_it_has_written(first, is_stale, pool, tmp_path):
    text = script(f"{first}, {{delay: 90}}, {CLOSE}", "parallel") + automation(
        MOTION, call("script.turn_on", "script.s")
    )
    assert ("stale_override" in kinds(text, pool, tmp_path)) == is_stale


def test_a_wait_that_stops_at_its_timeout_has_no_late_write(pool, tmp_path):
    wait = f"{{wait_for_trigger: [{MOTION}], timeout: 20, continue_on_timeout: false}}"
    text = automation(BUTTON, f"{wait}, {ON}", "mode: parallel") + automation(FLAG_ON, OFF)
    assert kinds(text, pool, tmp_path) == []


def test_a_finding_names_a_template_entity_also_for_the_scripts_that_it_starts(pool, tmp_path):
    start = call("script.turn_on", "script.s")
    text = f"template: {{cover: {{name: t, open_cover: [{start}], close_cover: [{CLOSE}]}}}}\n"
    text += f"script: {{s: {{sequence: [{{delay: 90}}, {OPEN}]}}}}\nautomation:\n" + automation(MOTION, ON)
    assert [each.rules for each in verified(text, pool, tmp_path).findings if each.severity == "warning"] == [
        ("cover.t",)
    ]


@pytest.mark.parametrize(("first", "second", "toggles"), [("off", "on", False), ("on", "on", True)])
def test_a_rule_that_mirrors_a_device_is_no_toggle(first, second, toggles, pool, tmp_path):
    def option(new, old, step):
        test = f"{{{{ trigger.to_state.state == '{new}' and is_state('light.hall', '{old}') }}}}"
        return f'{{conditions: "{test}", sequence: [{step}]}}'

    options = option(first, "on", OFF), option(second, "off", ON)
    text = automation(state("switch.a"), f"{{choose: [{', '.join(options)}]}}")
    assert ("fires_on_reconnect" in kinds(text, pool, tmp_path)) == toggles


def test_two_runs_that_differ_because_of_another_race_are_not_reported(pool, tmp_path):
    def mode(option):
        return call("input_select.select_option", "input_select.mode", f"option: {option}")

    empty = "{condition: trigger, id: to}"
    triggers = ", ".join(state("input_select.mode", f"{side}: empty, id: {side}") for side in ("to", "from"))
    text = "input_select: {mode: {options: [empty, leaving]}}\nautomation:\n"
    text += automation(triggers, f"{{if: [{empty}], then: [{OFF}], else: [{ON}]}}", "id: heat, mode: queued")
    text += automation(state("input_select.mode", "to: leaving"), mode("empty"), "id: left")
    alone, with_root = (
        verified(each, pool, tmp_path) for each in (text, text + automation(BUTTON, mode("leaving"), "id: leave"))
    )
    assert [[each.rules for each in report.findings if each.severity == "error"] for report in (alone, with_root)] == [
        [("heat",)],
        [("leave", "left")],
    ]


def test_there_are_never_fewer_than_no_people_at_home(pool, tmp_path):
    gone = "{trigger: numeric_state, entity_id: zone.home, below: 0}"
    assert "state_conflict" not in kinds(automation(gone, ON) + automation(gone, OFF), pool, tmp_path)


@pytest.mark.parametrize(("other", "expected"), [("switch.a", ["redundant"]), ("a" * 32, [])])
def test_two_toggles_cancel_only_if_their_triggers_are_known_to_meet(other, expected, pool, tmp_path):
    toggle = call("light.toggle", "light.hall")
    text = "".join(automation(state(each, "from: 'off', to: 'on'"), toggle) for each in ("switch.a", other))
    assert kinds(text, pool, tmp_path) == expected


@pytest.mark.parametrize(
    ("trigger", "pairs"),
    [
        ("lamp.on changes to true", {("on", "off")}),
        ("lamp.on changes to true; event press", {("on", "off"), ("off", "tint")}),
    ],
)
def test_a_rule_that_repeats_the_write_which_starts_it_adds_no_race(trigger, pairs, pool):
    rules = [
        rule("on", "event press", "lamp.on := true", "lamp.on == false"),
        rule("off", "event press", "lamp.on := false", "lamp.on == true"),
        rule("tint", trigger, "lamp.on := true; lamp.color := 3", "lamp.on == true"),
    ]
    races = {frozenset(names) for kind, *names in found(home(*rules), pool) if kind == "state_conflict"}
    assert races == set(map(frozenset, pairs))


@pytest.mark.parametrize("members", ["!secret one, !secret two", "!secret one, person.two"])
def test_a_group_with_a_secret_member_can_be_at_home(members, pool, tmp_path):
    arrival = state("group.family", "from: not_home, to: home")
    text = f"group: {{family: {{entities: [{members}]}}}}\nautomation:\n" + automation(arrival, ON)
    assert kinds(text, pool, tmp_path) == []
    assert kinds(text + automation(arrival, OFF), pool, tmp_path) == ["state_conflict"]


def test_a_rule_that_follows_a_stale_write_gets_no_warning_of_its_own(pool, tmp_path):
    late = automation(state("sensor.printer", "to: done"), f"{{delay: 60}}, {call('switch.turn_off', 'switch.plug')}")
    follow = call("light.turn_{{ trigger.to_state.state }}", "light.hall")
    assert kinds(late + automation(state("switch.plug", "to: ['on', 'off']"), follow), pool, tmp_path) == [
        "stale_override"
    ]
