"""A change to one entity reaches the triggers on others that follow it, so no race through it is reported clean."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from tests.home_files import BUTTON, MOTION, OFF, ON, automation, call, imported, state, verified, when
from workbench.checks.verifier import Verifier
from workbench.formats import registry
from workbench.model.expressions import Var
from workbench.model.rules import Effect
from workbench.model.steps import Invoke

LAMP, SEVEN = call("light.turn_on", "light.a"), "{trigger: time, at: '07:30'}"
ANY_LIGHT = "{{ states.light | selectattr('state', 'eq', 'on') | list | count > 0 }}"
DOUBLED = """template: {sensor: {name: g, state: "{{ states('sensor.a') | float(0) * 2 }}"}}"""


def template(text):
    return f'{{trigger: template, value_template: "{text}"}}'


def above(entity, bound, more=""):
    return f"{{trigger: numeric_state, entity_id: {entity}, above: {bound}, {more}}}"


def together(one, other, home=""):
    return f"{home}\nautomation:\n" + automation(one, ON) + automation(other, OFF)


def through(step, trigger, home=""):
    return f"{home}\nautomation:\n" + automation(MOTION, f"{step}, {ON}") + automation(trigger, OFF)


def opaque(entity):
    return template(f"{{{{ states('{entity}') | wordcount > 1 }}}}")


def with_attribute(domain, text):
    return (
        f'template: {{{domain}: {{name: t, state: "{text}", attributes: {{lamp: "{{{{ states(\'light.a\') }}}}"}}}}}}'
    )


def in_hall(kind, options=""):
    return f"{{condition: {kind}, target: {{area_id: hall}}, options: {{{options}}}}}"


CERTAIN = {
    "attribute of a template sensor": through(LAMP, state("sensor.t"), with_attribute("sensor", "a")),
    "attribute of one that is worked out": through(
        LAMP, state("binary_sensor.t"), with_attribute("binary_sensor", "{{ is_state('switch.a', 'on') }}")
    ),
    "two lights of an area": automation(BUTTON, ON, when(in_hall("light.is_on")))
    + automation(BUTTON, OFF, when(in_hall("light.is_off"))),
    "brightness of a light that goes off": through(
        call("light.turn_off", "light.a"), state("light.a", "attribute: brightness")
    ),
    "speed of a fan": through(call("fan.turn_on", "fan.a"), above("fan.a", 0, "attribute: percentage")),
    "linear template sensor": together(above("sensor.g", 10), above("sensor.a", 5), DOUBLED),
    "zone": together(
        "{trigger: zone, entity_id: person.a, zone: zone.the_gym, event: enter}", state("person.a", "to: The Gym")
    ),
    "thermostat": "climate: {platform: generic_thermostat, name: t, heater: switch.h, target_sensor: sensor.t}\n"
    + "automation:\n"
    + automation(BUTTON, call("climate.set_hvac_mode", "climate.t", "hvac_mode: 'off'"))
    + automation(BUTTON, call("switch.turn_on", "switch.h")),
    "minute": together(template("{{ now().hour == 7 and now().minute == 30 }}"), SEVEN),
}
POSSIBLE = {
    "unknown test of a group": through(LAMP, opaque("group.g"), "group: {g: [light.a]}"),
    "unknown test of a template sensor": together(opaque("sensor.g"), state("sensor.a"), DOUBLED),
    "unknown test of a script": through(
        "{action: script.s}", opaque("script.s"), f"script: {{s: {{sequence: {LAMP}}}}}"
    ),
    "unknown test of a schedule": together(
        opaque("schedule.a"), SEVEN, "schedule: {a: {name: a, monday: [{from: '07:30:00', to: '08:00:00'}]}}"
    ),
    "unknown wait for the clock": automation(BUTTON, f'{{wait_template: "{{{{ now().minute % 30 == 0 }}}}"}}, {ON}')
    + automation(SEVEN, OFF),
    "range of another sensor": through(
        LAMP, above("light.a", 1, "value_template: \"{{ states('sensor.b') | float(0) }}\"")
    ),
    "range of the clock": together(above("sensor.time", 6, 'value_template: "{{ state.state[:2] }}"'), SEVEN),
    "clock in a variable": together(
        state("sensor.t"),
        SEVEN,
        "template: {sensor: {name: t, variables: {m: '{{ now().minute }}'}, state: '{{ m }}'}}",
    ),
    "whole domain": through(LAMP, template(ANY_LIGHT)),
    "unknown area": through(LAMP, template("{{ area_entities('x') | select('is_state', 'on') | list | count > 0 }}")),
    "sensor over a domain": through(
        LAMP, state("sensor.n"), f'template: {{sensor: {{name: n, state: "{ANY_LIGHT}"}}}}'
    ),
    "color": through(call("light.turn_on", "light.a", "rgb_color: [1, 2, 3]"), state("light.a", "attribute: hs_color")),
    "computed sensor": together(
        above("sensor.g", 5), above("sensor.a", 5), "sensor: {platform: min_max, name: g, entity_ids: [sensor.a]}"
    ),
    "person": together(
        state("device_tracker.a", "to: home"),
        state("person.a", "to: home"),
        "person: [{name: a, id: a, device_trackers: [device_tracker.a]}]",
    ),
    "source of a sensor over a domain": together(
        state("light.a", "to: 'on'"), state("sensor.n"), f'template: {{sensor: {{name: n, state: "{ANY_LIGHT}"}}}}'
    ),
    "secret topic": through("{action: mqtt.publish, data: {topic: a}}", "{trigger: mqtt, topic: !secret t }"),
    "secret event": through("{event: a}", "{trigger: event, event_type: !secret e }"),
    "secret tag": together("{trigger: tag, tag_id: a}", "{trigger: tag, tag_id: !secret t }"),
    "Python": automation(BUTTON, "{action: python_script.x}") + automation(BUTTON, OFF),
    "retry": automation(BUTTON, call("retry.action", "light.hall", "action: light.turn_on")) + automation(BUTTON, OFF),
}


@pytest.mark.parametrize("name", CERTAIN | POSSIBLE)
def test_a_race_through_a_link_is_not_missed(name, pool, tmp_path):
    status = verified((CERTAIN | POSSIBLE)[name], pool, tmp_path).status
    assert status == "conflicts" or (status == "unverified" and name in POSSIBLE)


@pytest.mark.parametrize(("below", "status"), [(5, "clean"), (6, "conflicts")])
def test_a_linear_template_sensor_is_bound_to_its_source(below, status, pool, tmp_path):
    high = when("{condition: numeric_state, entity_id: sensor.g, above: 10}")
    low = when(f"{{condition: numeric_state, entity_id: sensor.a, below: {below}}}")
    text = f"{DOUBLED}\nautomation:\n" + automation(BUTTON, ON, high) + automation(BUTTON, OFF, low)
    assert verified(text, pool, tmp_path).status == status


@pytest.mark.parametrize(("asked", "status"), [("door", "conflicts"), ("window", "clean")])
def test_a_run_knows_which_trigger_ended_its_wait(asked, status, pool, tmp_path):
    door, window = (state(f"binary_sensor.{each}", f"to: 'on', id: {each}") for each in ("door", "window"))
    steps = f"{{wait_for_trigger: [{door}, {window}]}}, {{if: \"{{{{ wait.trigger.id == '{asked}' }}}}\", then: {ON}}}"
    assert verified(automation(BUTTON, steps) + automation(door, OFF), pool, tmp_path).status == status


@pytest.mark.parametrize(("heater", "status"), [("switch.h", "conflicts"), ("switch.other", "clean")])
def test_a_thermostat_made_in_the_interface_switches_its_heater(heater, status, pool, tmp_path):
    entry = {"domain": "generic_thermostat", "entry_id": "e", "title": "T", "options": {"heater": heater}}
    (tmp_path / ".storage").mkdir()
    (tmp_path / ".storage/core.config_entries").write_text(json.dumps({"data": {"entries": [entry]}}))
    steps = call("climate.turn_off", "climate.t"), call("switch.turn_on", "switch.h")
    (tmp_path / "configuration.yaml").write_text("automation:\n" + "".join(automation(BUTTON, each) for each in steps))
    assert asyncio.run(Verifier(pool).verify(registry.read([tmp_path]).project)).status == status


@pytest.mark.parametrize(
    ("domain", "action"),
    [
        ("button", "press"),
        ("switch", "turn_on"),
        ("light", "set_level"),
        ("cover", "open_cover"),
        ("number", "set_value"),
    ],
)
def test_a_template_entity_runs_its_actions_when_it_is_used_by_hand(domain, action, pool, tmp_path):
    def status(step):
        steps = f"{call('input_boolean.turn_on', 'input_boolean.a')}, {step}"
        home = f"template: {{{domain}: {{name: t, {action}: [{steps}]}}}}\nautomation:\n"
        return verified(home + automation(state("input_boolean.a", "to: 'on'"), OFF), pool, tmp_path).status

    assert (status(ON), status(OFF)) == ("conflicts", "clean")


def test_a_press_by_hand_starts_what_listens_to_the_button_and_to_its_actions(pool, tmp_path):
    home = f"template: {{button: {{name: t, press: [{LAMP}]}}}}"
    assert (
        verified(together(state("button.t"), state("light.a", "to: 'on'"), home), pool, tmp_path).status == "conflicts"
    )


def crossing(zone, event="enter", person="person.a"):
    return f"{{trigger: zone, entity_id: {person}, zone: zone.{zone}, event: {event}}}"


def zones(latitude):
    first = (
        "homeassistant: {latitude: 50, longitude: 8}\nzone:\n- {name: A, latitude: 50, longitude: 8, radius: 5000}\n"
    )
    return f"{first}- {{name: B, latitude: {latitude}, longitude: 8}}"


@pytest.mark.parametrize(
    ("one", "other", "home", "status"),
    [
        (crossing("a"), crossing("b"), "", "unverified"),
        (crossing("a"), crossing("b"), zones(50.01), "unverified"),
        (crossing("a", "leave"), crossing("home", "leave"), zones(51), "unverified"),
        (crossing("a"), crossing("b"), zones(51), "clean"),
        (crossing("a", "leave"), crossing("b"), zones(51), "conflicts"),
        (crossing("home", "leave"), crossing("b"), zones(51), "conflicts"),
        (crossing("a", "leave"), crossing("home"), zones(51), "conflicts"),
        (state("person.a", "from: not_home"), crossing("b"), zones(51), "conflicts"),
        (crossing("b", "leave"), crossing("b"), zones(51), "clean"),
        (crossing("home"), crossing("b"), zones(51), "clean"),
        (crossing("a"), crossing("b", person="person.b"), "zone: !include gone.yaml", "clean"),
    ],
)
def test_zones_that_may_overlap_are_crossed_together(one, other, home, status, pool, tmp_path):
    assert verified(together(one, other, home), pool, tmp_path).status == status


def text_is(text):
    return f"{{condition: state, entity_id: input_text.x, state: '{text}'}}"


def set_text(text):
    return call("input_text.set_value", "input_text.x", f'value: "{text}"')


def on_button(*pairs):
    return "".join(automation(BUTTON, step, when(*conditions)) for step, *conditions in pairs)


TEXTS = {
    "two spellings are written": (on_button([set_text("5")], [set_text("5.0")]), "conflicts"),
    "one spelling is written": (on_button([set_text("5.0")], [set_text("5.0")]), "clean"),
    "it is one and not the other": (
        on_button([ON, text_is("5")], [OFF, f"{{condition: not, conditions: [{text_is('5.0')}]}}"]),
        "conflicts",
    ),
    "it is never both": (on_button([ON, text_is("5.5")], [OFF, text_is("5.50")]), "clean"),
    "it is in a range": (through(set_text("5.0"), above("input_text.x", 4)), "conflicts"),
    "it is out of a range": (through(set_text("5.0"), above("input_text.x", 6)), "clean"),
    "a template converts it": (
        through(set_text("5.0"), template("{{ states('input_text.x') | int(0) == 5 }}")),
        "conflicts",
    ),
    "it is copied to a number": (
        on_button(
            [
                call("input_number.set_value", "input_number.n", "value: \"{{ states('input_text.x') }}\""),
                text_is("5.0"),
            ],
            [call("input_number.set_value", "input_number.n", "value: 6")],
        ),
        "conflicts",
    ),
    "it is copied from a number": (
        through(set_text("{{ states('input_number.n') }}"), state("input_text.x", "to: '5.0'")),
        "unverified",
    ),
}


@pytest.mark.parametrize("name", TEXTS)
def test_a_text_keeps_its_spelling_of_a_number(name, pool, tmp_path):
    text, status = TEXTS[name]
    assert verified(text, pool, tmp_path).status == status


@pytest.mark.parametrize(
    ("action", "data", "loops"),
    [
        ("volume_down", "", [False]),
        ("volume_set", "volume_level: 0.1", []),
        ("volume_set", "volume_level: 0.3", [True]),
    ],
)
def test_an_unavailable_player_has_no_volume_to_keep_a_repeat_going(action, data, loops, pool, tmp_path):
    loud = "{condition: numeric_state, entity_id: media_player.tv, attribute: volume_level, above: 0.2}"
    step = call(f"media_player.{action}", "media_player.tv", data)
    report = verified(automation(SEVEN, f"{{repeat: {{while: [{loud}], sequence: [{step}]}}}}"), pool, tmp_path)
    assert [each.certain for each in report.findings if each.kind == "loop"] == loops


def test_a_declared_effect_settles_an_unknown_call_of_a_template_entity(pool, tmp_path):
    home = "template: {button: {name: t, press: [{action: python_script.x}]}}\nautomation:\n"
    project = imported(home + automation(MOTION, ON), tmp_path)
    effect = Effect(Invoke("python_script.x", "run"), Var("env", "", "noise"), "raises")
    reports = (asyncio.run(Verifier(pool).verify(each)) for each in (project, replace(project, effects=(effect,))))
    assert [each.status for each in reports] == ["unverified", "clean"]


@pytest.mark.parametrize(("other", "status"), [(MOTION, "clean"), (BUTTON, "conflicts")])
def test_a_cover_takes_time_to_reach_a_position_that_is_waited_for(other, status, pool, tmp_path):
    def to(position):
        return call("cover.set_cover_position", "cover.a", f"position: {position}")

    there = "{wait_template: \"{{ is_state_attr('cover.a', 'current_position', 30) }}\"}"
    text = automation(BUTTON, f"{to(30)}, {there}, {to(12)}") + automation(other, to(30 if other == MOTION else 40))
    assert verified(text, pool, tmp_path).status == status
