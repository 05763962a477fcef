"""Common faults as people write them, each beside its usual fix, from the file to the verdict."""

import asyncio

import pytest

from workbench.analysis.verifier import Verifier
from workbench.formats import registry


def automation(trigger, actions, more=""):
    return f"- {{triggers: [{trigger}], actions: [{actions}], {more}}}\n"


def state(entity, more=""):
    return f"{{trigger: state, entity_id: {entity}, {more}}}"


def call(action, entity, data=""):
    return f'{{action: "{action}", target: {{entity_id: {entity}}}, data: {{{data}}}}}'


def both_ways(trigger, action, first, second):
    return "".join(
        automation(trigger.replace("X", one), action.replace("X", one).replace("Y", other))
        for one, other in ((first, second), (second, first))
    )


def device(role, domain, kind):
    return f"{{{role}: device, device_id: d, domain: {domain}, entity_id: {domain}.a, type: {kind}}}"


def when(*conditions):
    return f"conditions: [{', '.join(conditions)}]"


BUTTON = "{trigger: event, event_type: pressed}"
MOTION = state("binary_sensor.hall", "to: 'on'")
ON, OFF = call("light.turn_on", "light.hall"), call("light.turn_off", "light.hall")
IS_ON, IS_OFF = (f"{{condition: state, entity_id: light.hall, state: '{each}'}}" for each in ("on", "off"))
TIMER = (
    "script:\n  timer: {mode: MODE, sequence: [{delay: 60}, "
    + OFF
    + "]}\nautomation:\n"
    + automation(MOTION, f"{ON}, {call('script.turn_on', 'script.timer')}")
)
MQTT = "{trigger: mqtt, topic: lamp/set}"
ARRIVAL = "{trigger: zone, entity_id: [person.a, person.b], zone: zone.home}"
AT_WORK = "{trigger: zone, entity_id: person.b, zone: zone.work, event: EVENT}"
DOUBLED = "{trigger: template, value_template: \"{{ states('sensor.t') | float(0) * 2 > 40 }}\"}"
MODES = "input_select: {mode: {options: [Day, Night, Away]}}\nautomation:\n"
IS_MODE = "{condition: state, entity_id: sensor.wanted, state: input_select.mode}"
IDS = "{trigger: event, event_type: x, id: p}, {trigger: event, event_type: y, id: q}"
CHOICE = (
    f"{{choose: [{{conditions: {{condition: trigger, id: FIRST}}, sequence: {ON}}}, "
    f"{{conditions: {{condition: trigger, id: q}}, sequence: {OFF}}}]}}"
)
PRESS = "{trigger: event, event_type: pressed, event_data: {press: long}}"

CASES = {
    "a mirror by toggling": (
        "loop",
        both_ways(state("X"), call("switch.toggle", "Y"), "switch.a", "switch.b"),
        both_ways(state("X"), call("switch.turn_{{ trigger.to_state.state }}", "Y"), "switch.a", "switch.b"),
    ),
    "numbers that chase each other": (
        "loop",
        both_ways(
            state("X"),
            call("input_number.set_value", "Y", "value: \"{{ states('X') | float + 1 }}\""),
            "input_number.a",
            "input_number.b",
        ),
        both_ways(
            state("X"),
            call("input_number.set_value", "Y", "value: \"{{ states('X') | float(0) }}\""),
            "input_number.a",
            "input_number.b",
        ),
    ),
    "brightness mirrored with a step": (
        "loop",
        both_ways(
            state("X", "attribute: brightness"), call("light.turn_on", "Y", "brightness_step: 5"), "light.a", "light.b"
        ),
        both_ways(
            state("X", "attribute: brightness"),
            call("light.turn_on", "Y", "brightness: '{{ trigger.to_state.attributes.brightness }}'"),
            "light.a",
            "light.b",
        ),
    ),
    "a trigger on every attribute": (
        "loop",
        automation(state("light.hall"), call("light.turn_on", "light.hall", "brightness_step: 5")),
        automation(state("light.hall", "to: 'on'"), call("light.turn_on", "light.hall", "brightness_step: 5")),
    ),
    "an echo on a topic": (
        "loop",
        automation(MQTT, "{action: mqtt.publish, data: {topic: lamp/set, payload: x}}"),
        automation(MQTT, "{action: mqtt.publish, data: {topic: lamp/state, payload: x}}"),
    ),
    "a toggle made of two automations": (
        "state_conflict",
        automation(BUTTON, ON, when(IS_OFF)) + automation(BUTTON, OFF, when(IS_ON)),
        automation(BUTTON, f"{{if: [{IS_ON}], then: [{OFF}], else: [{ON}]}}"),
    ),
    "a scene against a call": (
        "state_conflict",
        "scene: [{name: Night, entities: {light.hall: off}}]\nautomation:\n"
        + automation(BUTTON, "{scene: scene.night}")
        + automation(BUTTON, ON),
        "scene: [{name: Night, entities: {light.bed: off}}]\nautomation:\n"
        + automation(BUTTON, "{scene: scene.night}")
        + automation(BUTTON, ON),
    ),
    "a timer script that does not restart": (
        "stale_override",
        TIMER.replace("MODE", "single"),
        TIMER.replace("MODE", "restart"),
    ),
    "a timer that is not switched off": (
        "stale_override",
        automation(MOTION, f"{{delay: 60}}, {OFF}", "alias: Timer, mode: restart") + automation(BUTTON, ON),
        automation(MOTION, f"{{delay: 60}}, {OFF}", "alias: Timer, mode: restart")
        + automation(BUTTON, f"{call('automation.turn_off', 'automation.timer')}, {ON}"),
    ),
    "a night in two conditions": (
        "never_fires",
        automation(MOTION, ON, when("{condition: time, after: '22:00'}", "{condition: time, before: '06:00'}")),
        automation(MOTION, ON, when("{condition: time, after: '22:00', before: '06:00'}")),
    ),
    "a state as the interface shows it": (
        "never_fires",
        automation(state("binary_sensor.door", "to: open"), ON),
        automation(state("binary_sensor.door", "to: 'on'"), ON),
    ),
    "a state in capitals": (
        "never_fires",
        automation(MOTION, ON, when(IS_OFF.replace("'off'", "'Off'"))),
        automation(MOTION, ON, when(IS_OFF)),
    ),
    "a state without quotes": (
        "never_fires",
        automation(state("binary_sensor.hall", "to: on"), ON),
        automation(MOTION, ON),
    ),
    "a zone against a state": (
        "state_conflict",
        automation(ARRIVAL, ON) + automation(state("person.b", "to: home"), OFF),
        automation(ARRIVAL, ON) + automation(state("person.b", "to: not_home"), OFF),
    ),
    "one zone in two spellings": (
        "state_conflict",
        automation(ARRIVAL.replace("home", "work"), ON) + automation(AT_WORK.replace("EVENT", "enter"), OFF),
        automation(ARRIVAL.replace("home", "work"), ON) + automation(AT_WORK.replace("EVENT", "leave"), OFF),
    ),
    "an unknown template against the entity that it names": (
        "state_conflict",
        automation(DOUBLED, ON) + automation(state("sensor.t"), OFF),
        automation(DOUBLED, ON) + automation(state("sensor.u"), OFF),
    ),
    "a state compared with a list of options": (
        "state_conflict",
        MODES + automation(BUTTON, ON, when(IS_MODE)) + automation(BUTTON, OFF),
        MODES + automation(BUTTON, ON, when(IS_MODE)),
    ),
    "options that go round": (
        "loop",
        MODES + automation(state("input_select.mode"), call("input_select.select_next", "input_select.mode")),
        MODES
        + automation(state("input_select.mode"), call("input_select.select_next", "input_select.mode", "cycle: false")),
    ),
    "an option that an earlier one hides": (
        "never_fires",
        automation(IDS, CHOICE.replace("FIRST", "[p, q]")),
        automation(IDS, CHOICE.replace("FIRST", "p")),
    ),
    "event data that the trigger rules out": (
        "never_fires",
        automation(PRESS, ON, when("\"{{ trigger.event.data.press == 'short' }}\"")),
        automation(PRESS, ON, when("\"{{ trigger.event.data.side == 'left' }}\"")),
    ),
    "a device trigger against a state": (
        "state_conflict",
        automation(device("trigger", "lock", "locked"), ON) + automation(state("lock.a", "to: locked"), OFF),
        automation(device("trigger", "lock", "unlocked"), ON) + automation(state("lock.a", "to: locked"), OFF),
    ),
    "a sensor of a lock, which is on when unlocked": (
        "state_conflict",
        automation(device("trigger", "binary_sensor", "not_locked"), ON)
        + automation(state("binary_sensor.a", "to: 'on'"), OFF),
        automation(device("trigger", "binary_sensor", "no_smoke"), ON)
        + automation(state("binary_sensor.a", "to: 'on'"), OFF),
    ),
    "a device condition against its trigger": (
        "never_fires",
        automation(device("trigger", "cover", "opened"), ON, when(device("condition", "cover", "is_closed"))),
        automation(device("trigger", "cover", "opened"), ON, when(device("condition", "cover", "is_open"))),
    ),
    "an empty range of a device's reading": (
        "never_fires",
        automation(BUTTON, ON, when(device("condition", "sensor", "is_power, above: 9, below: 5"))),
        automation(BUTTON, ON, when(device("condition", "sensor", "is_power, above: 5, below: 9"))),
    ),
    "being at home on leaving": (
        "never_fires",
        automation(
            state("person.a", "from: home"), ON, when("{condition: zone, entity_id: person.a, zone: zone.home}")
        ),
        automation(
            state("person.a", "from: home"), ON, when("{condition: zone, entity_id: person.b, zone: zone.home}")
        ),
    ),
    "a tag in a list": (
        "state_conflict",
        automation("{trigger: tag, tag_id: [p, q]}", ON) + automation("{trigger: tag, tag_id: q}", OFF),
        automation("{trigger: tag, tag_id: [p, q]}", ON) + automation("{trigger: tag, tag_id: r}", OFF),
    ),
    "a copy of an automation": ("redundant", automation(MOTION, ON) * 2, automation(MOTION, ON)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_and_its_fix_is_clean(name, pool, tmp_path):
    def verify(text):
        (tmp_path / "home.yaml").write_text(text)
        return Verifier(pool).verify(registry.read([tmp_path / "home.yaml"]).project)

    kind, faulty, fixed = CASES[name]
    with asyncio.Runner() as runner:
        before, after = runner.run(verify(faulty)), runner.run(verify(fixed))
    assert kind in {each.kind for each in before.findings}
    assert (after.status, [each.message for each in after.findings if each.severity != "info"]) == ("clean", [])


def test_parallel_branches_that_disagree_are_not_clean(pool, tmp_path):
    (tmp_path / "home.yaml").write_text(automation(BUTTON, f"{{parallel: [{ON}, {OFF}]}}"))
    report = asyncio.run(Verifier(pool).verify(registry.read([tmp_path / "home.yaml"]).project))
    assert "light.hall.state to different values" in report.unverified[0].message
