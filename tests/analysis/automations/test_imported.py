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
