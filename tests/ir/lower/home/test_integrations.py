"""Races through Home Assistant's own integrations: their actions, their events and the entities that they derive."""

import pytest

from tests.automations import rule
from tests.home_files import BUTTON, OFF, ON, automation, call, event, imported, script, state, verified
from tests.ir.lower.home.test_links import SEVEN, above, through, together
from workbench.checks.home_validation import entities_without_state
from workbench.model import edits

RELAY_ON, RELAY_OFF = call("switch.turn_on", "switch.a"), call("switch.turn_off", "switch.a")
NUMBER, FIVE = "\"{{ states('input_number.a') }}\"", call("input_number.set_value", "input_number.a", "value: 5")
REMOTE = "{trigger: device, domain: zha, device_id: abc, type: remote_button_short_press, subtype: turn_on}"
REMOTE_EVENT = "{trigger: event, event_type: zha_event, event_data: {device_id: abc}}"
SCHEDULE = "schedule: {a: {name: a, monday: [{from: '07:30:00', to: '24:00:00'}]}}"


def clash(one, other, home=""):
    return f"{home}\nautomation:\n" + automation(BUTTON, one) + automation(BUTTON, other)


def against_relay(step, domain, settings):
    return clash(step, RELAY_OFF, f"template: {{{domain}: {{name: t, {settings}}}}}")


def turns_on(entity):
    return state(entity, "to: 'on'")


CERTAIN = {
    "before midnight is all day": automation(BUTTON, ON, "conditions: {condition: time, before: '00:00:00'}")
    + automation(BUTTON, OFF),
    "mode of a water heater": clash(
        call("water_heater.set_temperature", "water_heater.a", "temperature: 50, operation_mode: eco"),
        call("water_heater.turn_off", "water_heater.a"),
    ),
    "shopping list": through("{action: shopping_list.complete_item}", event("shopping_list_updated")),
    "restart at every start": automation("{trigger: homeassistant, event: start}", "{action: homeassistant.restart}"),
    "reload": through("{action: scene.reload}", event("scene_reloaded")),
    "notification": through("{action: notify.persistent_notification}", "{trigger: persistent_notification}"),
    "notification in a script": through(
        "{action: script.s}",
        "{trigger: persistent_notification, update_type: added}",
        "script: {s: {sequence: {action: persistent_notification.create}}}",
    ),
    "any event": through("{event: a}", event("'*'")),
    "tracker": through(
        "{action: device_tracker.see, data: {dev_id: a, location_name: home}}", state("device_tracker.a", "to: home")
    ),
    "new options": through(call("input_select.set_options", "input_select.a", "options: [x]"), state("input_select.a")),
    "changed timer": through(call("timer.change", "timer.a", "duration: 5"), event("timer.changed")),
    "camera": clash(call("camera.turn_on", "camera.a"), call("camera.turn_off", "camera.a")),
    "calendar": together("{trigger: calendar, entity_id: calendar.a}", turns_on("calendar.a")),
    "schedule": together(turns_on("schedule.a"), SEVEN, SCHEDULE),
    "times of day": together(
        turns_on("binary_sensor.a"), SEVEN, "binary_sensor: {platform: tod, name: a, after: '07:30', before: '01:00'}"
    ),
    "date": together(state("sensor.date"), "{trigger: time, at: '00:00'}"),
    "event group": together(state("event.g"), state("event.a"), "event: {platform: group, name: g, entities: event.a}"),
    "level of a template light": against_relay(
        call("light.turn_on", "light.t", "brightness: 5"), "light", f"turn_on: [], set_level: [{RELAY_ON}]"
    ),
    "template cover": against_relay(call("cover.open_cover", "cover.t"), "cover", f"set_cover_position: [{RELAY_ON}]"),
    "template vacuum": against_relay(
        call("vacuum.return_to_base", "vacuum.t"), "vacuum", f"return_to_base: [{RELAY_ON}]"
    ),
    "position of a template cover": through(
        FIVE, state("cover.t", "to: open"), f"template: {{cover: {{name: t, position: {NUMBER}}}}}"
    ),
    "MQTT switch": through(
        RELAY_ON, "{trigger: mqtt, topic: a/set}", "mqtt: {switch: {name: a, command_topic: a/set}}"
    ),
}
POSSIBLE = {
    "lowest speed": through(call("fan.decrease_speed", "fan.a"), state("fan.a", "to: 'off'")),
    "stopped cover": through(call("cover.stop_cover", "cover.a"), state("cover.a", "from: opening")),
    "command to a vacuum in a script": through(
        "{action: script.s}",
        state("vacuum.a", "to: cleaning"),
        f"script: {{s: {{sequence: {call('vacuum.send_command', 'vacuum.a', 'command: a')}}}}}",
    ),
    "event of a device": together(REMOTE, REMOTE_EVENT),
    "visitors": together(above("zone.work", 0), state("person.a", "to: Work")),
    "occupancy": together("{trigger: zone.occupancy_cleared, options: {zone: zone.home}}", state("person.a")),
    "meter": together(state("sensor.m"), state("sensor.a"), "utility_meter: {m: {source: sensor.a}}"),
    "trend": together(
        turns_on("binary_sensor.t"),
        state("sensor.a"),
        "binary_sensor: {platform: trend, sensors: {t: {entity_id: sensor.a}}}",
    ),
    "attribute with a trigger": through(
        "{event: e}",
        state("sensor.t", "attribute: x"),
        f"template: {{triggers: {event('e')}, sensor: {{name: t, attributes: {{x: '{{{{ now() }}}}'}}}}}}",
    ),
    "MQTT sensor": together(
        turns_on("binary_sensor.a"), "{trigger: mqtt, topic: a}", "mqtt: {binary_sensor: {name: a, state_topic: a}}"
    ),
}
APART = {
    "a light that has just come on has a brightness": automation(BUTTON, call("light.turn_on", "[light.a, light.hall]"))
    + automation(
        turns_on("light.a"),
        f"{{if: {{condition: numeric_state, entity_id: light.a, attribute: brightness, above: 0}}, then: [{ON}], "
        f"else: [{OFF}]}}",
    ),
    "a device that speaks MQTT raises no event": together(REMOTE.replace("zha", "mqtt"), REMOTE_EVENT),
    "one event is not two buttons": together(REMOTE, REMOTE.replace("turn_on", "turn_off"))
    + automation(REMOTE_EVENT, "{event: e}"),
    "a trigger on no entities": together(state("[]"), state("[]")),
    "a cover that is stopped stays so": automation(state("cover.a", "to: null"), call("cover.stop_cover", "cover.a")),
    "a schedule at another time": together(turns_on("schedule.a"), "{trigger: time, at: '07:31'}", SCHEDULE),
    "a restart takes time": automation(SEVEN, f"{OFF}, {{action: homeassistant.restart}}")
    + automation("{trigger: homeassistant, event: start}", ON),
    "a light with a level skips its turn_on": against_relay(
        call("light.turn_on", "light.t", "brightness: 5"), "light", f"turn_on: [{RELAY_ON}], set_level: [{RELAY_OFF}]"
    ),
}


@pytest.mark.parametrize("name", CERTAIN | POSSIBLE)
def test_the_fault_is_found(name, pool, tmp_path):
    report = verified((CERTAIN | POSSIBLE)[name], pool, tmp_path)
    assert any(each.severity == "error" and (each.certain or name in POSSIBLE) for each in report.findings)


@pytest.mark.parametrize("name", APART)
def test_what_cannot_meet_is_clean(name, pool, tmp_path):
    assert verified(APART[name], pool, tmp_path).status == "clean"


def test_a_home_refuses_an_entity_without_its_state(tmp_path):
    project = imported(automation(BUTTON, ON), tmp_path)
    project = edits.put_rule(project, rule("drawn", "event go", 'light.yard := "on"'))
    (problem,) = entities_without_state(project)
    assert "light.yard is an entity" in problem.message


@pytest.mark.parametrize(
    ("start", "status"),
    [
        (call("script.turn_on", "script.s"), "unverified"),
        (call("script.turn_on", "script.s") + ", {delay: 1}", "clean"),
        ("{action: script.s}", "clean"),
    ],
)
def test_a_run_races_with_a_script_that_it_does_not_wait_for(start, status, pool, tmp_path):
    text = script(call("light.turn_off", "[light.hall, light.yard]")) + automation(BUTTON, f"{start}, {ON}")
    assert verified(text, pool, tmp_path).status == status


@pytest.mark.parametrize("target", ["all", "light.g"])
def test_so_it_does_if_one_name_stands_for_several_entities(target, pool, tmp_path):
    home = "light: {platform: group, name: g, entities: [light.hall, light.yard]}\n"
    steps = (
        f"{{if: \"{{{{ is_state('sun.sun', 'above_horizon') }}}}\", then: {call('script.turn_on', 'script.s')}}}, {ON}"
    )
    text = home + script(call("light.turn_off", target)) + automation(BUTTON, steps)
    assert verified(text, pool, tmp_path).status == "unverified"
