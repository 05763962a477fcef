"""What changes together with something else: dates, the sun's position, zones, attributes and uses of buttons."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.home_files import BUTTON, MOTION, OFF, ON, automation, call, event, imported, purpose, state, verified, when
from tests.ir.lower.home.test_coinciding_triggers import MIDNIGHT, SEVEN, sensor, sun
from tests.ir.lower.home.test_links import above, crossing, template, through, together, zones
from workbench.checks.verifier import Verifier
from workbench.language.parsing import parse_property


def attribute(entity, name, more=""):
    return state(entity, f"attribute: {name}, {more}")


def elevation(bound):
    return f"{{trigger: numeric_state, entity_id: sun.sun, attribute: elevation, {bound}}}"


def home(*automations, settings=""):
    return f"{settings}\nautomation:\n{''.join(automations)}"


WORKDAY = state("binary_sensor.workday_sensor", "to: 'on'")
SUN_SETS = state("sun.sun", "to: below_horizon")
LOW_SUN = "{trigger: numeric_state, entity_id: sensor.sun_solar_elevation, below: 0}"
NEXT_SUNSET = "{{ state_attr('sun.sun', 'next_setting') | wordcount }}"
BLOCKS = "schedule: {a: {name: a, monday: [{from: '06:00', to: '07:00'}, {from: '07:00', to: '08:00'}]}}"
GARDEN, FAR = zones(50.0001), zones(51)
TRACKED = "person: [{name: a, id: a, device_trackers: [device_tracker.a]}]"
PRESS = call("input_button.press", "input_button.b")

RACES = {
    "the sensor for the elevation": together(LOW_SUN, elevation("below: 0")),
    "the sensors for the position": together(LOW_SUN, above("sensor.sun_solar_azimuth", 200)),
    "at home under another name": home(
        automation(BUTTON, ON, when("{condition: zone, entity_id: person.a, zone: zone.home}")),
        automation(BUTTON, OFF, when("{condition: state, entity_id: person.a, state: B}")),
        settings=GARDEN,
    ),
    "a timer that is started by hand": together(event("timer.started"), state("timer.a", "to: active")),
    "a timer that is cancelled by hand": together(event("timer.cancelled"), state("timer.a", "to: idle")),
}
POSSIBLE_RACES = {
    "a workday": together(WORKDAY, MIDNIGHT),
    "a workday and the date": together(WORKDAY, state("sensor.date")),
    "a workday in a template": together(template("{{ states('binary_sensor.workday') | wordcount }}"), MIDNIGHT),
    "a sensor of a workday": together(state("sensor.a"), MIDNIGHT, sensor("{{ states('binary_sensor.workday') }}")),
    "a season": together(state("sensor.season"), MIDNIGHT),
    "a phase of the moon": together("{trigger: moon.phase_changed}", MIDNIGHT),
    "one date": together(template("{{ is_state('sensor.date', '2030-01-08') }}"), MIDNIGHT),
    "a time in UTC": together(template("{{ is_state('sensor.time_utc', '07:00') }}"), SEVEN),
    "the horizon": together(elevation("below: -0.83"), SUN_SETS),
    "just above it": together(LOW_SUN, sun("sunset")),
    "every elevation": together(state("sensor.sun_solar_elevation"), sun("sunrise")),
    "dusk": together(elevation("below: -5.9"), sun("dusk")),
    "an azimuth in the west": together(above("sensor.sun_solar_azimuth", 260), sun("sunset")),
    "the next sunset": together(attribute("sun.sun", "next_setting"), sun("sunset")),
    "a sensor of the next sunset": together(state("sensor.a"), sun("sunset"), sensor(NEXT_SUNSET)),
    "one that ticks too": together(state("sensor.a"), sun("sunset"), sensor(NEXT_SUNSET + "{{ now() | wordcount }}")),
    "noon": together(attribute("sun.sun", "rising"), sun("solar_noon")),
    "the next event of any schedule": together(attribute("schedule.a", "next_event"), state("schedule.a", "to: 'on'")),
    "the next event of a known one": together(attribute("schedule.a", "next_event"), SEVEN, BLOCKS),
    "a block that follows another": together(purpose("schedule.block_started", "schedule.a"), SEVEN, BLOCKS),
    "home inside a zone": together(crossing("a"), state("person.a", "to: home"), FAR),
    "a zone inside home": together(crossing("home"), state("person.a", "to: B"), GARDEN),
    "leaving both": together(crossing("a", "leave"), state("person.a", "from: B"), GARDEN),
    "two counts": together(above("zone.a", 0), above("zone.home", 0), FAR),
    "a count and a zone inside": together(above("zone.home", 0), state("person.a", "to: B"), GARDEN),
    "a count and a tracker": together(above("zone.home", 0), state("device_tracker.a", "to: home"), TRACKED),
    "who is in a zone": together(attribute("zone.home", "persons"), state("person.a", "to: home")),
    "two attributes of a light": together(attribute("light.a", "brightness"), attribute("light.a", "hs_color")),
    "an attribute of a helper": together(attribute("input_datetime.a", "hour"), state("input_datetime.a", "to: null")),
    "the end of a timer": together(event("timer.finished"), attribute("timer.a", "remaining")),
    "an attribute after a command": through(call("vacuum.start", "vacuum.a"), attribute("vacuum.a", "status")),
    "a preset's temperature": through(
        call("climate.set_preset_mode", "climate.a", "preset_mode: eco"), attribute("climate.a", "temperature")
    )
    + automation(BUTTON, call("climate.set_temperature", "climate.a", "temperature: 20")),
    "a sensor of a button": through(PRESS, state("sensor.a"), sensor("{{ states('input_button.b') }}")),
    "the age of a button": through(
        PRESS, template("{{ (now() - states.input_button.b.last_changed).total_seconds() < 5 }}")
    ),
    "an attribute of an event": together(
        state("event.b"), template("{{ is_state_attr('event.b', 'event_type', 'x') }}")
    ),
}
APART = {
    "a workday in the morning": together(WORKDAY, SEVEN),
    "another time in UTC": together(template("{{ is_state('sensor.time_utc', '07:10') }}"), SEVEN),
    "far above the horizon": together(elevation("below: 4"), SUN_SETS),
    "far below it": together(elevation("below: -4"), sun("sunset")),
    "the other way": together(elevation("above: 0"), sun("sunset")),
    "an azimuth in the east": together(above("sensor.sun_solar_azimuth", 100), sun("sunset")),
    "inside a block": together(purpose("schedule.block_started", "schedule.a"), MIDNIGHT, BLOCKS),
    "a zone far from home": together(crossing("home"), state("person.a", "to: B"), FAR),
    "into a zone and out of it": together(crossing("a"), crossing("a", "leave"), GARDEN)
    + automation(state("person.a", "from: B, to: home"), "{event: e}"),
    "a measurement after a command": through(
        call("climate.turn_off", "climate.a"), attribute("climate.a", "current_temperature")
    ),
}


@pytest.mark.parametrize("name", RACES | POSSIBLE_RACES)
def test_the_race_is_found(name, pool, tmp_path):
    report = verified((RACES | POSSIBLE_RACES)[name], pool, tmp_path)
    assert [each.certain for each in report.findings if each.kind == "state_conflict"] == [name in RACES]


@pytest.mark.parametrize("name", APART)
def test_what_cannot_meet_is_clean(name, pool, tmp_path):
    assert verified(APART[name], pool, tmp_path).status == "clean"


def status_of(claim, text, pool, tmp_path):
    claims = (parse_property(f"{claim} unless by_hand or dropout or restart", "p"),)
    (result,) = asyncio.run(Verifier(pool).verify(replace(imported(text, tmp_path), properties=claims))).properties
    return result.status


@pytest.mark.parametrize(
    ("trigger", "step", "settings", "status"),
    [
        (attribute("climate.a", "preset_mode", "to: away"), call("climate.turn_off", "climate.a"), "", "violated"),
        (state("media_player.a", "to: paused"), call("media_player.join", "media_player.a"), "", "violated"),
        (state("sensor.season"), "{event: e}", "", "violated"),
        (
            state("sensor.a", "to: '2'"),
            call("switch.turn_off", "switch.a"),
            sensor("{{ (states('sensor.b') ~ states('switch.a')) | wordcount }}"),
            "unverified",
        ),
    ],
)
def test_what_follows_a_change_also_changes_by_itself(trigger, step, settings, status, pool, tmp_path):
    by_day = when("{condition: time, after: '08:00'}")
    text = home(automation(BUTTON, step), automation(trigger, ON, by_day), settings=settings)
    assert status_of('never light.hall.state == "on"', text, pool, tmp_path) == status


@pytest.mark.parametrize(("action", "status"), [("turn_on", "holds"), ("turn_off", "unverified")])
def test_an_unknown_target_may_switch_an_automation_off(action, status, pool, tmp_path):
    switching = automation(BUTTON, f"{{action: automation.{action}, target: {{label_id: x}}}}")
    claim = 'binary_sensor.hall.state == "on" leads to light.hall.state == "on" within 1s'
    assert status_of(claim, home(switching, automation(MOTION, ON)), pool, tmp_path) == status


@pytest.mark.parametrize(("setting", "status"), [("", "holds"), ("initial_state: true", "violated")])
def test_a_restart_gives_an_automation_its_initial_state(setting, status, pool, tmp_path):
    leaving = f"{call('automation.turn_off', 'automation.a')}, {call('input_boolean.turn_on', 'input_boolean.away')}"
    text = home(automation(BUTTON, leaving), automation(MOTION, ON, f"alias: a, {setting}"))
    claim = 'never input_boolean.away.state == "on" and automation.a.state == "on" unless by_hand or dropout'
    project = replace(imported(text, tmp_path), properties=(parse_property(claim, "p"),))
    (result,) = asyncio.run(Verifier(pool).verify(project)).properties
    assert result.status == status
