"""Common faults as people write them, each beside its usual fix, from the file to the verdict."""

import pytest

from tests.home_files import (
    BUTTON,
    IS_OFF,
    IS_ON,
    MOTION,
    OFF,
    ON,
    assert_found_and_fixed,
    automation,
    both_ways,
    call,
    device,
    event,
    purpose,
    script,
    state,
    verified,
    when,
)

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
RUN, START = "{action: script.s}", call("script.turn_on", "script.s")
LIT = f"{ON}, {{delay: '{{{{ seconds }}}}'}}, {OFF}"
TWO_DURATIONS = "".join(
    automation(trigger, call("script.turn_on", "script.s", f"variables: {{seconds: {seconds}}}"))
    for trigger, seconds in ((BUTTON, 60), (MOTION, 120))
)
RETIRE = call("automation.turn_off", "'{{ this.entity_id }}'", "DATA")
AFTER_WAIT = f"{{wait_for_trigger: {MOTION}, timeout: 60}}, {{if: '{{{{ TEST }}}}', then: {OFF}}}"
LIT_SENSOR = "template: {binary_sensor: {name: Is lit, state: \"{{ is_state('light.hall', 'on') }}\"}}\nautomation:\n"
FILM = f"switch: {{platform: template, switches: {{film: {{turn_on: {OFF}, turn_off: []}}}}}}\nautomation:\n"
EMPTY = "{trigger: numeric_state, entity_id: zone.home, below: 1}"
LIGHTS = "light: {platform: group, name: All, entities: [light.hall, light.bed]}\nautomation:\n"
IN_GROUP = automation(BUTTON, ON, when(IS_ON.replace("light.hall", "group.g"), IS_OFF))
LASTED = "{condition: state, entity_id: binary_sensor.hall, state: 'on', for: 60}"
AS_LIGHT = "light: {platform: switch, name: Hall, entity_id: switch.a}\nautomation:\n"
IS_SINGLE = "{condition: state, entity_id: event.b, attribute: event_type, state: single}"
IS_TYPE = "\"{{ trigger.to_state.attributes.event_type == 'X' }}\""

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
        + automation(
            BUTTON, ", ".join([*(call(f"automation.turn_{to}", "automation.timer") for to in ("off", "on")), ON])
        ),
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
    "a repeat without a delay": (
        "loop",
        automation(MOTION, f"{{repeat: {{while: {IS_ON}, sequence: [{{action: notify.me}}]}}}}"),
        automation(MOTION, f"{{repeat: {{while: {IS_ON}, sequence: [{{action: notify.me}}, {{delay: 60}}]}}}}"),
    ),
    "a timer that is started by its start, and not by its end": (
        "loop",
        automation(event("[timer.started, timer.restarted]"), call("timer.start", "timer.t")),
        automation(event("timer.finished"), call("timer.start", "timer.t")),
    ),
    "a timer that is cancelled again": (
        "loop",
        automation(event("timer.cancelled"), f"{call('timer.start', 'timer.t')}, {call('timer.cancel', 'timer.t')}"),
        automation(event("timer.cancelled"), call("timer.cancel", "timer.t")),
    ),
    "a script that its own end starts": (
        "loop",
        script("{delay: 5}") + automation(state("script.s", "to: 'off'"), START),
        script("{delay: 5}")
        + automation(state("script.s", "to: 'on'"), "{action: notify.me}")
        + automation(BUTTON, START),
    ),
    "a script that starts itself": (
        "loop",
        script(f"{{delay: 5}}, {START}", "restart") + automation(BUTTON, START),
        script(f"{{delay: 5}}, {START}") + automation(BUTTON, START),
    ),
    "the start of a script against its steps": (
        "state_conflict",
        script(OFF) + automation(BUTTON, RUN) + automation(state("script.s", "to: 'on'"), ON),
        script(OFF) + automation(BUTTON, RUN) + automation(state("script.other", "to: 'on'"), ON),
    ),
    "a called script that is not stopped": (
        "stale_override",
        script(f"{{delay: 60}}, {OFF}") + automation(BUTTON, RUN) + automation(MOTION, ON),
        script(f"{{delay: 60}}, {OFF}")
        + automation(BUTTON, RUN, "mode: restart")
        + automation(MOTION, f"{call('script.turn_off', 'script.s')}, {ON}"),
    ),
    "one script with two durations": (
        "stale_override",
        script(LIT) + TWO_DURATIONS,
        script(LIT, "restart") + TWO_DURATIONS,
    ),
    "an automation that goes on after turning itself off": (
        "state_conflict",
        automation(BUTTON, f"{RETIRE.replace('DATA', 'stop_actions: false')}, {OFF}", "alias: a")
        + automation(BUTTON, ON),
        automation(BUTTON, f"{RETIRE.replace('DATA', '')}, {OFF}", "alias: a") + automation(BUTTON, ON),
    ),
    "the outcome of a wait": (
        "state_conflict",
        automation(BUTTON, AFTER_WAIT.replace("TEST", "wait.completed"), "mode: restart") + automation(MOTION, ON),
        automation(BUTTON, AFTER_WAIT.replace("TEST", "wait.trigger is none"), "mode: restart")
        + automation(MOTION, ON),
    ),
    "an echo on a wildcard": (
        "loop",
        automation("{trigger: mqtt, topic: 'lamp/#'}", "{action: mqtt.publish, data: {topic: lamp/log/a}}"),
        automation("{trigger: mqtt, topic: lamp/+}", "{action: mqtt.publish, data: {topic: lamp/log/a}}"),
    ),
    "a template sensor that follows the light": (
        "loop",
        LIT_SENSOR + automation(state("binary_sensor.is_lit"), call("light.toggle", "light.hall")),
        LIT_SENSOR + automation(state("binary_sensor.is_lit"), call("light.turn_on", "light.bed")),
    ),
    "the actions of a template switch": (
        "state_conflict",
        FILM + automation(BUTTON, call("switch.turn_on", "switch.film")) + automation(BUTTON, ON),
        FILM + automation(BUTTON, call("switch.turn_off", "switch.film")) + automation(BUTTON, ON),
    ),
    "the last one to leave": (
        "state_conflict",
        automation(EMPTY, OFF) + automation(state("person.a", "from: home"), ON),
        automation(EMPTY, OFF)
        + automation(state("person.a", "from: home"), ON, when("\"{{ is_state('person.b', 'home') }}\"")),
    ),
    "a group that toggles as one": (
        "state_conflict",
        LIGHTS + automation(BUTTON, call("light.toggle", "light.all")) + automation(BUTTON, ON),
        LIGHTS
        + automation(BUTTON, call("light.toggle", "light.all"), when(IS_ON.replace("hall", "bed")))
        + automation(BUTTON, OFF),
    ),
    "a group of groups": (
        "never_fires",
        "group: {g: {all: true, entities: [light.hall, light.bed]}}\nautomation:\n" + IN_GROUP,
        "group: {g: {all: true, entities: [group.h, person.a]}, h: [light.hall, light.bed]}\nautomation:\n" + IN_GROUP,
    ),
    "a state that no helper has": (
        "never_fires",
        automation(state("input_boolean.a", "from: unknwon"), ON),
        automation(state("input_boolean.a", "from: unavailable"), ON),
    ),
    "the type of a press, read in two ways": (
        "state_conflict",
        automation(state("event.b"), ON, when(IS_SINGLE))
        + automation(state("event.b"), OFF, when(IS_TYPE.replace("X", "single"))),
        automation(state("event.b"), ON, when(IS_SINGLE))
        + automation(state("event.b"), OFF, when(IS_TYPE.replace("X", "double"))),
    ),
    "a state that has had no time to last": (
        "never_fires",
        automation(MOTION, ON, when(LASTED)),
        automation(state("binary_sensor.hall", "to: 'on', for: 60"), ON, when(LASTED)),
    ),
    "a state compared with a number": (
        "never_fires",
        automation(BUTTON, ON, when("\"{{ states('counter.a') == 0 }}\"")),
        automation(BUTTON, ON, when("\"{{ states('counter.a') == '0' }}\"")),
    ),
    "one timer with two durations": (
        "state_conflict",
        "".join(automation(BUTTON, call("timer.start", "timer.t", f"duration: {each}")) for each in (60, 600)),
        "".join(
            automation(BUTTON, f"{call('timer.start', 'timer.t', f'duration: {each}')}, {{event: e{index}}}")
            for index, each in enumerate((60, "'0:01'"))
        ),
    ),
    "a light that stands for a switch": (
        "state_conflict",
        AS_LIGHT + automation(BUTTON, ON) + automation(BUTTON, call("switch.turn_off", "switch.a")),
        AS_LIGHT + automation(BUTTON, ON) + automation(BUTTON, call("switch.turn_off", "switch.b")),
    ),
    "a copy of an automation": ("redundant", automation(MOTION, ON) * 2, automation(MOTION, ON)),
}


@pytest.mark.parametrize("name", CASES)
def test_the_fault_is_found_and_its_fix_is_clean(name, pool, tmp_path):
    assert_found_and_fixed(*CASES[name], pool, tmp_path)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (purpose("motion.detected", "[binary_sensor.hall, binary_sensor.bed]"), MOTION, True),
        (purpose("motion.detected", "binary_sensor.hall"), state("binary_sensor.hall", "from: unavailable"), False),
        (purpose("climate.turned_on", "climate.a"), state("climate.a", "to: heat"), True),
        (purpose("timer.finished", "timer.t"), event("timer.finished"), True),
        (purpose("zone.entered", "person.a", "zone: zone.home"), state("person.a", "to: home"), True),
        (purpose("event.received", "event.b", "event_type: [single]"), state("event.b"), True),
        (
            "{trigger: sun.sunset, options: {offset: 60, offset_type: before}}",
            "{trigger: sun, event: sunset, offset: -60}",
            True,
        ),
        (state("event.b", "attribute: event_type, to: single"), state("event.b"), True),
        (
            device("trigger", "alarm_control_panel", "armed_away"),
            state("alarm_control_panel.a", "to: armed_away"),
            True,
        ),
        (
            device("trigger", "device_tracker", "leaves, zone: zone.home"),
            state("device_tracker.a", "to: not_home"),
            True,
        ),
        (device("trigger", "select", "current_option_changed, to: x"), state("select.a", "to: x"), True),
        (device("trigger", "mqtt", "action, discovery_id: x"), device("trigger", "mqtt", "action"), True),
        (event("state_changed, event_data: {entity_id: binary_sensor.hall}"), MOTION, True),
        (event("homeassistant_started"), "{trigger: homeassistant, event: start}", True),
        ("{trigger: tag, tag_id: p, device_id: d}", event("tag_scanned"), True),
        ("{trigger: tag, tag_id: p, device_id: d}", "{trigger: tag, tag_id: p, device_id: e}", False),
        ("{trigger: conversation, command: [night, bed]}", "{trigger: conversation, command: bed}", True),
        (
            "{trigger: calendar, entity_id: calendar.a}",
            "{trigger: calendar, entity_id: calendar.a, event: start, offset: '0:0:0'}",
            True,
        ),
        ("{trigger: time, at: {entity_id: input_datetime.a}}", "{trigger: time, at: input_datetime.a}", True),
        ("{trigger: time, at: sensor.sun_next_setting}", "{trigger: sun, event: sunset}", True),
        ("{trigger: time, at: '22:00'}", state("sensor.time", "to: '22:00'"), True),
        (
            "{trigger: time, at: '22:00'}",
            "{trigger: template, value_template: \"{{ is_state('sensor.time', '22:00') }}\"}",
            True,
        ),
        ("{trigger: time, at: '22:02'}", "{trigger: time_pattern, hours: 22, minutes: /2}", True),
        (event("e, context: {user_id: [u, v]}"), event("e, context: {user_id: v}"), True),
        (
            "{trigger: numeric_state, entity_id: a.b, value_template: '{{ state.attributes.level }}', below: 0}",
            "{trigger: numeric_state, entity_id: a.b, attribute: level, below: 0}",
            True,
        ),
        ("{trigger: mqtt, topic: +/set}", MQTT, True),
        (state("light.all", "not_to: 'off'"), state("light.all", "to: 'off'"), False),
        (state("light.all", "from: unavailable, to: 'on'"), state("light.all", "from: 'off'"), False),
    ],
)
def test_two_spellings_of_one_event(one, other, same, pool, tmp_path):
    fan = (call(f"fan.turn_{each}", "fan.a") for each in ("on", "off"))
    report = verified(LIGHTS + "".join(map(automation, (one, other), fan)), pool, tmp_path)
    assert report.status == ("conflicts" if same else "clean")


@pytest.mark.parametrize(
    ("trigger", "status"),
    [
        (event("automation_triggered"), "conflicts"),
        (state("automation.a", "attribute: last_triggered"), "conflicts"),
        (event("call_service, event_data: {domain: light}"), "conflicts"),
        (event("call_service, event_data: {domain: backup}"), "clean"),
    ],
)
def test_a_trigger_on_the_runs_or_calls_of_others_is_followed(trigger, status, pool, tmp_path):
    assert verified(automation(BUTTON, ON, "alias: a") + automation(trigger, OFF), pool, tmp_path).status == status


def test_parallel_branches_that_disagree_are_not_clean(pool, tmp_path):
    report = verified(automation(BUTTON, f"{{parallel: [{ON}, {OFF}]}}"), pool, tmp_path)
    assert "light.hall.state to different values" in report.unverified[0].message


@pytest.mark.parametrize(("text", "kinds"), [("{{ words }}", []), ("{{ states('sensor.a') }}", ["redundant"])])
def test_one_template_with_other_variables_is_another_message(text, kinds, pool, tmp_path):
    step = f'{{action: notify.phone, data: {{message: "{text}"}}}}'
    home = "".join(automation(MOTION, step, f"variables: {{words: {each}}}") for each in "ab")
    assert [each.kind for each in verified(home, pool, tmp_path).findings] == kinds
