"""Triggers that are spelt differently and still fire at one instant, and those that only seem to."""

import asyncio
import json
import re

import pytest
from msgspec.structs import replace

from tests.home_files import BUTTON, MOTION, OFF, ON, automation, call, imported, script, state, verified, when
from tests.ir.lower.home.test_links import template, through, together
from workbench.checks.verifier import Verifier
from workbench.formats import registry
from workbench.ir.lower.expansion import expanded
from workbench.language.parsing import parse_condition
from workbench.model.properties import Property


def at(time):
    return f"{{trigger: time, at: {time}}}"


def sun(kind, options=""):
    return f"{{trigger: sun.{kind}, options: {{{options}}}}}"


def sentence(command):
    return f"{{trigger: conversation, command: '{command}'}}"


def called(domain):
    return f"{{trigger: event, event_type: call_service, event_data: {{domain: {domain}}}}}"


def message(topic, more=""):
    return f"{{trigger: mqtt, topic: '{topic}', {more}}}"


def after_publishing(payload, wanted, rendering):
    trigger = message("a", f"payload: '{wanted}', value_template: \"{{{{ {rendering} }}}}\"")
    return through(f"{{action: mqtt.publish, data: {{topic: a, payload: '{payload}'}}}}", trigger)


def times_of_day(trigger, bounds):
    return together(
        state("binary_sensor.a", "to: 'on'"), trigger, f"binary_sensor: {{platform: tod, name: a, {bounds}}}"
    )


def held(value):
    return f"{{condition: state, entity_id: light.hall, state: '{value}', for: 600}}"


def sensor(text):
    return f'template: {{sensor: {{name: a, state: "{text}"}}}}'


def after_setting(data, one, other):
    return together(one, other) + automation(BUTTON, call("input_datetime.set_datetime", "input_datetime.a", data))


def after_a_delay(early, minutes, late):
    return automation(early, f"{{delay: {{minutes: {minutes}}}}}, {ON}") + automation(late, OFF)


ALARM, SEVEN, MIDNIGHT = at("input_datetime.a"), at("'07:00'"), at("'00:00'")
BEFORE_ALARM = at("{entity_id: input_datetime.a, offset: '-00:30:00'}")
AT_SEVEN = "now().strftime('%H%M') == '0700'"
RELAY_ON, RELAY = call("switch.turn_on", "switch.a"), state("switch.a", "to: 'on'")
SCENE = "scene: [{name: s, entities: {switch.a: 'on', switch.b: 'on'}}]"
SCRIPT = f"script: {{s: {{sequence: [{RELAY_ON}, {ON}]}}}}\nautomation:\n"
IS_HOME, IS_AWAY = (f"{{condition: state, entity_id: person.a, state: {each}}}" for each in ("home", "not_home"))
THERMOSTAT = "climate: {platform: generic_thermostat, name: t, heater: switch.a, target_sensor: sensor.t}"
REMOTE = "{trigger: zwave_js.event, event_source: node, event: wake up, entity_id: X}"
BLOCKS = ", ".join(f"{{from: '07:{minute:02}:00', to: '07:{minute:02}:30'}}" for minute in range(30))
BUSY_SCHEDULE = f"schedule: {{a: {{name: a, monday: [{BLOCKS}]}}}}"
FIELD = '{"k": 1}'

RACES = {
    "two wildcards in topics": together(message("a/+/c"), message("a/b/#")),
    "a payload that a template changes": after_publishing("X", "x", "value | lower"),
    "a number in a payload": after_publishing(FIELD, "1", "value_json['k']"),
    "a mapping that a template gives": through(
        "{event: e, event_data: {k: \"{{ {'a': 1} }}\"}}", "{trigger: event, event_type: e, event_data: {k: {a: 1}}}"
    ),
    "a restart shuts down": through("{action: homeassistant.restart}", "{trigger: homeassistant, event: shutdown}"),
    "the date and time": together(state("sensor.date_time"), SEVEN),
    "the next sunrise moves on": together(state("sensor.sun_next_rising"), sun("sunrise")),
    "a time that a call sets": after_setting("time: '07:00:00'", ALARM, SEVEN),
    "a time after a computed date": after_setting('datetime: "{{ now().date() }} 07:00:00"', ALARM, SEVEN),
    "a time that is copied": after_setting("time: \"{{ states('input_datetime.b') }}\"", ALARM, at("input_datetime.b")),
    "an initial time with an offset": together(
        BEFORE_ALARM, SEVEN, "input_datetime: {a: {has_time: true, initial: '07:30'}}"
    ),
    "a date without a time": together(ALARM, MIDNIGHT, "input_datetime: {a: {has_date: true, has_time: false}}"),
    "a delay that makes up for an offset": after_a_delay(BEFORE_ALARM, 30, ALARM),
    "the same for dusk": after_a_delay(sun("dusk"), 10, sun("dusk", "offset: 600")),
    "the same for a calendar": after_a_delay(
        "{trigger: calendar, entity_id: calendar.a, offset: '-0:05:00'}",
        5,
        "{trigger: calendar, entity_id: calendar.a}",
    ),
    "a default that is spelt out": together(sun("dusk"), sun("dusk", "offset: 0, type: civil")),
    "the sensor for dusk": together(at("sensor.sun_next_dusk"), sun("dusk")),
    "dusk ends the blue hour": together(sun("dusk"), sun("blue_hour_ended")),
    "one webhook": together("{trigger: webhook, webhook_id: a}", "{trigger: webhook, webhook_id: a, local_only: true}"),
    "alternatives in a sentence": together(sentence("good (night|bye)"), sentence("Good night [house]")),
    "a wildcard in a sentence": together(sentence("play {album}"), sentence("play the news")),
    "two wildcards": together(sentence("play {album}"), sentence("{what} in the hall")),
    "a sensor that changes its source": together(
        state("sensor.a"), SEVEN, sensor("{{ states('sensor.b') if now().hour < 7 else states('sensor.c') }}")
    ),
    "a generic call": through(call("homeassistant.turn_on", "group.g"), called("switch"), "group: {g: [switch.a]}"),
    "a scene by hand": together(RELAY, state("switch.b", "to: 'on'"), SCENE),
    "a script by hand": SCRIPT + automation(RELAY, OFF),
    "a script by hand that waits": script(f"{{delay: 5}}, {RELAY_ON}, {ON}") + automation(RELAY, OFF),
    "a script by hand that waits for an event": script(f"{{wait_for_trigger: {BUTTON}}}, {ON}")
    + automation(BUTTON, OFF),
    "the start of a script by hand": script(f"{ON}, {{delay: 5}}") + automation(state("script.s", "to: 'on'"), OFF),
}
POSSIBLE_RACES = {
    "a template of a payload that is not understood": after_publishing("X", "1", "value | wordcount"),
    "the clock leaves a minute": together(state("sensor.time", "from: '06:59'"), SEVEN),
    "the clock stays in one": together(state("sensor.time", "to: '07:00', for: 5"), at("'07:00:05'")),
    "a template with a sensor's time": together(
        at("sensor.alarm"), template("{{ now() >= as_datetime(states('sensor.alarm')) }}")
    ),
    "a sensor with a helper's time": together(
        ALARM, state("sensor.a"), sensor("{{ states('sensor.time') == states('input_datetime.a')[:5] }}")
    ),
    "times of day by the sun": times_of_day(sun("sunset"), "after: sunset, before: sunrise"),
    "times of day with an offset": times_of_day(SEVEN, "after: '06:30', after_offset: '00:30', before: '09:00'"),
    "a schedule with many blocks": together(state("schedule.a"), SEVEN, BUSY_SCHEDULE),
    "the entity of a tag": together("{trigger: tag, tag_id: a}", state("tag.a")),
    "a color that comes with the light": together(
        state("light.a", "to: 'on'"), state("light.a", "attribute: hs_color")
    ),
    "a template of the time": together(template(f"{{{{ {AT_SEVEN} }}}}"), SEVEN),
    "beside a test of a sensor": together(template(f"{{{{ states('sensor.a') | int > 5 and {AT_SEVEN} }}}}"), SEVEN),
    "through a variable": together(template("{% set t = now() %}{{ t.minute % 7 == 0 }}"), SEVEN),
    "with a for": together(template(f"{{{{ {AT_SEVEN} }}}}")[:-1] + ", for: 20}", at("'07:00:20'")),
    "a template of the date": together(template("{{ now().month == 12 }}"), MIDNIGHT),
    "a sensor of the hour": together(state("sensor.a", "to: '7'"), SEVEN, sensor("{{ now().hour }}")),
    "a sensor of the sun": together(state("sensor.a"), sun("sunset"), sensor("{{ states('sun.sun') | truncate(5) }}")),
    "the first day of a season": together(sun("polar_night_started"), sun("solar_noon")),
    "a thermostat's own switching": together(state("sensor.t"), RELAY, THERMOSTAT),
    "a thermostat's switching at a command": f"{THERMOSTAT}\nautomation:\n"
    + automation(BUTTON, call("climate.turn_on", "climate.t"))
    + automation(BUTTON, call("switch.turn_off", "switch.a")),
    "a scene's call": through("{scene: scene.s}", called("switch"), SCENE),
    "a sensor of workdays with a name": together(
        state("binary_sensor.office"), MIDNIGHT, "binary_sensor: {platform: workday, name: office}"
    ),
    "a sentence for an intent script": f"intent_script: {{i: {{action: [{ON}]}}}}\nautomation:\n"
    + automation(BUTTON, "{action: conversation.process, data: {text: hello}}")
    + automation(BUTTON, OFF),
    "a kind that is not known": together(REMOTE.replace("X", "[lock.a, lock.b]"), REMOTE.replace("X", "lock.b")),
}
APART = {
    "two calls that turn one heating on": automation(BUTTON, call("climate.turn_on", "climate.a")) * 2,
    "two commands to one thermostat": f"{THERMOSTAT}\nautomation:\n"
    + automation(BUTTON, call("climate.turn_on", "climate.t"))
    + automation(BUTTON, call("climate.set_preset_mode", "climate.t", "preset_mode: eco")),
    "a state that has just been set has not held": automation(BUTTON, ON, when(held("off")))
    + automation(BUTTON, OFF, when(held("on"))),
    "the entities of two tags": together(state("tag.a"), state("tag.b")),
    "two topics that share nothing": together(message("a/+/c"), message("a/b/d/#")),
    "a payload that fails a test": after_publishing(FIELD, "True", "value_json.k > 1"),
    "another number in a payload": after_publishing(FIELD, "2", "value_json['k']"),
    "between the blocks of a schedule": together(state("schedule.a"), at("'07:10:10'"), BUSY_SCHEDULE),
    "a time that a call sets otherwise": after_setting("time: '07:01:00'", ALARM, SEVEN),
    "a delay that falls short of an offset": after_a_delay(BEFORE_ALARM, 29, ALARM),
    "two twilights": together(sun("dusk"), sun("dusk", "type: nautical")),
    "the blue hour of the morning": together(sun("dusk"), sun("blue_hour_ended", "period: morning")),
    "two sentences": together(sentence("good (night|bye)"), sentence("good morning {name}")),
    "two webhooks of one template": "".join(
        automation("{trigger: webhook, webhook_id: '{{ x }}'}", step, f"trigger_variables: {{x: {name}}}")
        for name, step in (("a", ON), ("b", OFF))
    ),
    "a call that no domain takes": through(call("homeassistant.turn_on", "cover.a"), called("cover")),
    "the start of the day": together(state("sensor.a"), SEVEN, sensor("{{ now().replace(hour=0).replace(minute=0) }}")),
    "a date does not change by day": together(template("{{ (now() + timedelta(days=1)).day == 1 }}"), SEVEN),
    "an hour does not change within it": together(template("{{ now().strftime('%H') == '07' }}"), at("'07:30'")),
    "the part that is not known has no clock": together(
        template("{{ now().hour > 5 and distance('person.a') > 5 }}"), SEVEN
    ),
    "two nodes": together(REMOTE.replace("X", "lock.a"), REMOTE.replace("X", "lock.b")),
}
ASSUMED = {
    "a time that can be set": (together(ALARM, SEVEN), "A time that is read from an entity.*: input_datetime.a"),
    "a sensor with such a time": (
        together(state("sensor.a"), SEVEN, sensor("{{ now() >= as_datetime(states('sensor.alarm')) }}")),
        "A time that is read from an entity",
    ),
    "a sensor that may follow the date": (together(state("binary_sensor.office"), MIDNIGHT), "No sensor changes with"),
    "a long script that waits": (
        script(", ".join([RELAY_ON, "{delay: 5}"] * 20)) + automation(RELAY, OFF),
        "Nobody starts these by hand: script.s",
    ),
    "a script with an unknown call": (
        script("{action: light.turn_on, target: {area_id: hall}}") + automation(RELAY, OFF),
        "Nobody starts these by hand: script.s",
    ),
    "a template with such a time": (
        together(template("{{ now().strftime('%H:%M') == states('sensor.alarm')[:5] }}"), SEVEN),
        "A time that is read from an entity",
    ),
    "a script that an automation calls": (
        SCRIPT + automation(MOTION, "{action: script.s}", when(IS_AWAY)) + automation(RELAY, OFF, when(IS_HOME)),
        "Nobody starts these by hand: script.s",
    ),
}


@pytest.mark.parametrize("name", RACES | POSSIBLE_RACES)
def test_the_race_is_found(name, pool, tmp_path):
    report = verified((RACES | POSSIBLE_RACES)[name], pool, tmp_path)
    assert [each.certain for each in report.findings if each.kind == "state_conflict"] == [name in RACES]


@pytest.mark.parametrize("name", APART)
def test_what_cannot_meet_is_clean(name, pool, tmp_path):
    assert verified(APART[name], pool, tmp_path).status == "clean"


@pytest.mark.parametrize("name", ASSUMED)
def test_a_clean_verdict_lists_what_it_rests_on(name, pool, tmp_path):
    text, pattern = ASSUMED[name]
    report, plain = (verified(each, pool, tmp_path) for each in (text, automation(SEVEN, ON)))
    assert report.status == "clean"
    assert [any(re.match(pattern, each) for each in it.assumptions) for it in (report, plain)] == [True, False]


def test_a_setpoint_that_follows_its_own_heater_may_loop(pool, tmp_path):
    rules = (
        automation(
            state("switch.a", f"to: '{way}'"), call("climate.set_temperature", "climate.t", f"temperature: {to}")
        )
        for way, to in (("on", 10), ("off", 30))
    )
    report = verified(f"{THERMOSTAT}\nautomation:\n{''.join(rules)}", pool, tmp_path)
    assert [each.certain for each in report.findings if each.kind == "loop"] == [False]


def test_the_registry_tells_which_sensors_follow_the_date(pool, tmp_path):
    entities = [{"id": "1", "entity_id": "binary_sensor.office", "platform": "workday"}]
    (tmp_path / ".storage").mkdir()
    (tmp_path / ".storage/core.entity_registry").write_text(json.dumps({"data": {"entities": entities}}))
    (tmp_path / "configuration.yaml").write_text(together(state("binary_sensor.office"), MIDNIGHT, "sun:"))
    report = asyncio.run(Verifier(pool).verify(registry.read([tmp_path]).project))
    assert [each.certain for each in report.findings if each.kind == "state_conflict"] == [False]


@pytest.mark.parametrize(
    "home",
    [
        f"script: {{s: {{sequence: [{RELAY_ON}, {ON}]}}}}",
        f"template: {{button: {{name: t, press: [{RELAY_ON}, {ON}]}}}}",
    ],
)
def test_a_start_by_hand_is_a_change_by_hand(home, pool, tmp_path):
    project = imported(f"{home}\nautomation:\n" + automation(RELAY, call("lock.lock", "lock.a")), tmp_path)
    claim = Property("dark", "never", parse_condition('light.hall.state == "on"'), unless=("dropout", "restart"))
    (result,) = asyncio.run(Verifier(pool).verify(replace(project, properties=(claim,)))).properties
    assert (result.status, result.disturbances) == ("violated", ("by_hand",))


def test_a_start_by_hand_is_not_among_all_entities(tmp_path):
    text = SCRIPT + automation(template("{{ states | selectattr('a') | first }}"), OFF) + automation(RELAY, OFF)
    triggers = repr(expanded(imported(text, tmp_path)).rules[0].on)
    assert "switch.a" in triggers and "start of" not in triggers
