"""Races that need one automation to run between two steps of another."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.home_files import BUTTON, OFF, ON, automation, call, event, imported, state, verified, when
from workbench.checks.verifier import Verifier
from workbench.engine.abstraction.system import System
from workbench.engine.interactions.findings import Ledger
from workbench.engine.interactions.loops import Loops
from workbench.ir.lower.expansion import expanded
from workbench.language.parsing import parse_property
from workbench.model.steps import Atomic, Turn, flatten


def holds(entity, value):
    return f"{{condition: state, entity_id: {entity}, state: '{value}'}}"


def only_if(test, step):
    return f"{{if: [{test}], then: [{step}]}}"


def home(steps, *others):
    helpers = "input_boolean: {f: {}, g: {}}\ngroup: {flags: [input_boolean.f]}\ninput_text: {t: {}}\n"
    return f"{helpers}automation:\n{automation(BUTTON, ', '.join(steps))}{''.join(others)}"


UP, DOWN = (call(f"input_boolean.turn_{each}", "input_boolean.f") for each in ("on", "off"))
IS_UP, IS_DOWN = (holds("input_boolean.f", each) for each in ("on", "off"))
RELAY_ON, RELAY = call("switch.turn_on", "switch.a"), state("switch.a", "to: 'on'")
BOTH_ON = call("switch.turn_on", "[switch.a, switch.b]")
PULSE = (UP, RELAY_ON, ON, DOWN)
NOTE = '{action: input_text.set_value, target: {entity_id: input_text.t}, data: {value: "X"}}'

RACES = {
    "a condition": home(PULSE, automation(RELAY, OFF, when(IS_UP))),
    "a nested test": home(PULSE, automation(RELAY, only_if(holds("switch.a", "on"), only_if(IS_UP, OFF)))),
    "a test of a group": home(PULSE, automation(RELAY, OFF, when(holds("group.flags", "on")))),
    "a trigger on a group": home(PULSE, automation(state("group.flags", "to: 'on'"), OFF, when(IS_UP))),
    "an event": home((UP, "{event: e}", BOTH_ON, ON, DOWN), automation(event("e"), OFF, when(IS_UP))),
    "a chain": home(
        PULSE,
        automation(RELAY, call("input_boolean.turn_on", "input_boolean.g")),
        automation(state("input_boolean.g", "to: 'on'"), OFF, when(IS_UP)),
    ),
    "a test after a wait": home(
        (UP, RELAY_ON, BOTH_ON, ON, DOWN),
        automation("{trigger: time, at: '00:00:05'}", f"{{wait_for_trigger: [{RELAY}]}}, {only_if(IS_UP, OFF)}"),
    ),
    "a value that is copied": home(
        (NOTE.replace("X", "{{ states('sensor.t') }}"), RELAY_ON, ON, NOTE.replace("X", "")),
        automation(RELAY, OFF, when(holds("input_text.t", "30"))),
    ),
    "a flag that is set in a branch": home(
        (only_if(IS_DOWN, UP), RELAY_ON, ON, only_if(IS_UP, DOWN)), automation(RELAY, OFF, when(IS_UP))
    ),
    "a flag that is not set yet": home((RELAY_ON, ON, UP), automation(RELAY, OFF, when(IS_DOWN))),
    "an answer that the run tests": home(
        (only_if(IS_DOWN, f"{RELAY_ON}, {only_if(IS_UP, ON)}"),), automation(RELAY, f"{UP}, {OFF}")
    ),
    "a test and a later claim": home(
        (only_if(IS_DOWN, f"{BOTH_ON}, {ON}, {UP}"),), automation(BUTTON, f"{OFF}, {UP}", when(IS_DOWN))
    ),
    "one event starts both": home((UP, BOTH_ON, ON, DOWN), automation(BUTTON, OFF, when(IS_UP))),
}
# In these the flag is down whenever the other automation can run.
APART = {
    "a flag that is down again before": home((UP, DOWN, RELAY_ON, ON), automation(RELAY, OFF, when(IS_UP))),
    "another event": home(PULSE, automation(event("other"), OFF, when(IS_UP))),
}


@pytest.mark.parametrize("name", RACES)
def test_the_race_is_found(name, pool, tmp_path):
    report = verified(RACES[name], pool, tmp_path)
    assert [each.variable.owner for each in report.findings if each.kind == "state_conflict"].count("light.hall") == 1


@pytest.mark.parametrize("name", APART)
def test_a_flag_that_nothing_can_see_is_no_race(name, pool, tmp_path):
    assert verified(APART[name], pool, tmp_path).status == "clean"


def test_a_run_that_nothing_sees_halfway_stays_one_step(tmp_path):
    seen, unseen = (expanded(imported(each, tmp_path)) for each in (RACES["a condition"], APART["another event"]))
    assert [any(isinstance(step, Turn) for step in flatten(each.rules[0].then)) for each in (seen, unseen)] == [
        True,
        False,
    ]


def test_the_verdict_names_the_runs_that_a_slow_device_would_divide(pool, tmp_path):
    relay_off = holds("switch.b", "off")
    second = call("switch.turn_on", "switch.b")
    text = automation(BUTTON, f"{ON}, {second}", f"alias: one, {when(relay_off)}")
    report = verified(text + automation(BUTTON, f"{second}, {OFF}", when(relay_off)), pool, tmp_path)
    assert report.status == "clean"
    assert any(each.startswith("Devices answer so") and "one" in each.split(":")[1] for each in report.assumptions)


@pytest.mark.parametrize(("count", "status"), [(3, "conflicts"), (20, "unverified")])
def test_a_run_with_too_many_turns_is_unverified(count, status, pool, tmp_path):
    switches = [f"switch.s{serial}" for serial in range(count)]
    first = automation(BUTTON, f"{RELAY_ON}, {call('switch.turn_on', switches)}, {ON}", "alias: one")
    report = verified(first + automation(RELAY, OFF, when(holds(switches, "off"))), pool, tmp_path)
    assert report.status == status and "one" in report.withheld


def test_a_run_that_its_own_write_restarts_breaks_a_property(pool, tmp_path):
    triggers = f"{BUTTON[:-1]}, id: press}}, {state('input_boolean.f')}"
    steps = only_if("{condition: trigger, id: press}", f"{DOWN}, {RELAY_ON}, {UP}, {ON}")
    text = 'switch.a.state == "on" leads to light.hall.state == "on" unless by_hand or dropout or restart'
    claim = parse_property(text, "lit")
    statuses = []
    for mode in ("restart", "queued"):
        project = imported(automation(triggers, steps, f"mode: {mode}"), tmp_path)
        statuses.append(asyncio.run(Verifier(pool).verify(replace(project, properties=(claim,)))).properties[0].status)
    assert statuses == ["violated", "holds"]


def test_the_turns_of_a_queued_automation_are_no_loop_to_search(tmp_path):
    steps = ", ".join([RELAY_ON, UP, DOWN])
    text = home([], automation(event("go"), steps, "mode: queued"), automation(RELAY, only_if(IS_UP, ON)))
    project = expanded(imported(text, tmp_path))
    assert any(isinstance(each, Turn) for each in flatten(project.rules[1].then))
    assert not Loops(Ledger(System(project), 60)).cores


def test_a_run_that_goes_on_after_a_turn_has_not_waited_for_a_timer(pool, tmp_path):
    triggers = ", ".join(
        f"{{trigger: event, event_type: timer.{each}, event_data: {{entity_id: timer.t}}, id: {each}}}"
        for each in ("started", "finished")
    )
    ending = f"{call('switch.turn_off', 'switch.a')}, {call('timer.cancel', 'timer.t')}"
    steps = f"{{if: [{{condition: trigger, id: started}}], then: [{RELAY_ON}, {{delay: 1}}], else: [{ending}]}}"
    onlooker = automation(state("switch.a", "to: 'off'"), only_if(holds("timer.t", "active"), ON))
    text = f"timer: {{t: {{duration: 600}}}}\nautomation:\n{automation(triggers, steps)}{onlooker}"
    assert "stale_override" not in [each.kind for each in verified(text, pool, tmp_path).findings]


@pytest.mark.parametrize(("mode", "is_searched"), [("single", False), ("restart", True)])
def test_a_flag_that_is_taken_down_after_a_turn_ends_a_cycle_unless_the_run_can_be_cancelled(
    mode, is_searched, tmp_path
):
    steps = f"{call('switch.toggle', 'switch.a')}, {DOWN}"
    text = home([], automation(state("switch.a"), steps, f"mode: {mode}, conditions: {IS_UP}"))
    project = expanded(imported(text + automation(state("switch.a"), only_if(IS_UP, ON)), tmp_path))
    assert any(isinstance(each, Turn) for each in flatten(project.rules[1].then))
    assert bool(Loops(Ledger(System(project), 60)).cores) == is_searched


LAMP_OFF = holds("light.hall", "off")
BLINK = f"{OFF}, {ON}"


@pytest.mark.parametrize(
    ("text", "is_race"),
    [
        (home((DOWN, UP), automation(BUTTON, UP, when(IS_DOWN))), False),
        (home((BLINK,), automation(BUTTON, ON, when(LAMP_OFF))), False),
        (home((BLINK,), automation(state("light.hall", "to: 'off'"), ON)), False),
        (home((BLINK,), automation(state("light.hall", "to: 'on'"), OFF)), True),
        (home((DOWN, only_if(holds("switch.a", "on"), UP)), automation(BUTTON, UP, when(IS_DOWN))), True),
        (home((DOWN, holds("switch.a", "on"), UP), automation(BUTTON, UP, when(IS_DOWN))), True),
        (home((DOWN, "{delay: 1}", UP), automation(BUTTON, UP, when(IS_DOWN))), True),
    ],
)
def test_only_the_last_write_of_an_instant_races_although_a_turn_comes_between(text, is_race, pool, tmp_path):
    report = verified(text, pool, tmp_path)
    assert any(each.kind == "state_conflict" for each in report.findings) == is_race


@pytest.mark.parametrize(("again", "is_interim"), [("event: other", True), ("event: e", False)])
def test_a_write_is_not_sure_to_be_replaced_if_its_run_can_be_cancelled_first(again, is_interim, tmp_path):
    first = automation(event("e"), f"{DOWN}, {UP}", "mode: restart")
    second = automation(state("input_boolean.f", "to: 'off'"), f"{{{again}}}", when(IS_DOWN))
    steps = flatten(expanded(imported(first + second, tmp_path)).rules[0].then)
    assert Turn() in steps
    assert any(isinstance(each, Atomic) and each.interim for each in steps) == is_interim
