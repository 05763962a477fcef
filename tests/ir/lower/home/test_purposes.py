"""Triggers and conditions that are named for a purpose mean what their plain counterparts do."""

import pytest

from tests.home_files import BUTTON, OFF, ON, automation, call, device, purpose, state, verified, when
from tests.ir.lower.home.test_links import above, through, together


def limit(kind, number):
    return f"threshold: {{type: {kind}, value: {{number: {number}}}}}"


def crossing(kind, number, family="humidity", entity="sensor.a"):
    return purpose(f"{family}.crossed_threshold", entity, limit(kind, number))


def holds(kind, entity, options=""):
    return purpose(kind, entity, options).replace("trigger:", "condition:")


def at_one_press(one, other, home=""):
    return f"{home}\nautomation:\n" + automation(BUTTON, ON, when(one)) + automation(BUTTON, OFF, when(other))


def dimming(brightness):
    trigger = purpose("light.brightness_crossed_threshold", "light.a", limit("above", 50))
    return through(call("light.turn_on", "light.a", f"brightness: {brightness}"), trigger)


def mode(name):
    return purpose("climate.hvac_mode_changed", "climate.a", f"hvac_mode: [{name}]")


def elevation(kind):
    return f"{{trigger: sun.elevation_crossed_threshold, options: {{{limit(kind, 4)}}}}}"


def is_in(kind):
    return holds(f"zone.{kind}", "person.a", "zone: zone.work")


def of_device(role, domain, kind, *settings):
    return (device(role, domain, kind).removesuffix("}") + f", {each}}}" for each in settings)


def press(count):
    return purpose("button.pressed", "event.a", f"press_count: {count}")


def in_months(*tests):
    return at_one_press(*(f"'{{{{ now().month {each} }}}}'" for each in tests))


AT_WORK = "{condition: state, entity_id: person.a, state: Work}"
WORK = "zone: {name: Work, latitude: 1, longitude: 1}"
HOMES = {
    "one press and two": (together(press(1), press(2)), "clean"),
    "two presses twice": (together(press(2), press(2)), "conflicts"),
    "a press and a hold": (together(press(1), purpose("button.held", "event.a")), "clean"),
    "muted and not": (
        together(*(purpose(f"media_player.{each}", "media_player.a") for each in ("muted", "unmuted"))),
        "clean",
    ),
    "the ends of a counter": (
        together(
            *(purpose(f"counter.{each}_reached", "counter.a") for each in ("minimum", "maximum")),
            "counter: {a: {minimum: 0, maximum: 5}}",
        ),
        "clean",
    ),
    "the last seconds of a timer": (
        automation(BUTTON, f"{call('timer.start', 'timer.a', 'duration: 60')}, {{delay: 50}}, {ON}")
        + automation(purpose("timer.remaining_time_reached", "timer.a", "remaining: 10"), OFF),
        "unverified",
    ),
    "positions of a device": (together(*of_device("trigger", "cover", "position", "above: 80", "below: 20")), "clean"),
    "that overlap": (together(*of_device("trigger", "cover", "position", "above: 20", "below: 80")), "conflicts"),
    "presets of a device": (
        at_one_press(*of_device("condition", "climate", "is_preset_mode", "preset_mode: a", "preset_mode: b")),
        "clean",
    ),
    "two days by name": (
        at_one_press(*(f"\"{{{{ now().strftime('%A') == '{day}' }}}}\"" for day in ("Monday", "Sunday"))),
        "clean",
    ),
    "one day by name and number": (
        at_one_press(*(f"\"{{{{ now().strftime('{each}' }}}}\"" for each in ("%a') == 'Sun", "%w') == '0"))),
        "conflicts",
    ),
    "summer and winter": (in_months("in [6, 7, 8]", "not in range(3, 11)"), "clean"),
    "seasons that overlap": (in_months(">= 6", "<= 6"), "conflicts"),
    "a rise and a fall": (together(crossing("above", 60), crossing("below", 50)), "clean"),
    "a threshold and a range": (together(crossing("above", 60), above("sensor.a", 70)), "conflicts"),
    "an attribute that crosses": (
        together(crossing("above", 60, entity="climate.a"), above("climate.a", 70, "attribute: current_humidity")),
        "conflicts",
    ),
    "a change within bounds": (
        together(purpose("humidity.changed", "sensor.a", limit("below", 50)), above("sensor.a", 50)),
        "clean",
    ),
    "a return from a dropout": (together(crossing("above", 60), state("sensor.a", "from: unavailable")), "clean"),
    "just under half the brightness": (dimming(127), "clean"),
    "just over it": (dimming(128), "conflicts"),
    "the sun climbs and sinks": (together(elevation("above"), elevation("below")), "clean"),
    "it is updated as it climbs": (together(elevation("above"), state("sun.sun")), "conflicts"),
    "smoke comes and goes": (
        together(*(purpose(f"air_quality.smoke_{each}", "binary_sensor.a") for each in ("detected", "cleared"))),
        "clean",
    ),
    "two modes": (together(mode("heat"), mode("cool")), "clean"),
    "one mode": (together(mode("heat, cool"), state("climate.a", "to: cool")), "conflicts"),
    "two thresholds": (
        at_one_press(*(holds("humidity.is_value", "sensor.a", limit(each, 50)) for each in ("above", "below"))),
        "clean",
    ),
    "all passes over what is unavailable": (
        at_one_press(*(holds(f"switch.is_{each}", "switch.a", "behavior: all") for each in ("on", "off"))),
        "conflicts",
    ),
    "any does not": (at_one_press(*(holds(f"switch.is_{each}", "switch.a") for each in ("on", "off"))), "clean"),
    "in a zone and out of it": (at_one_press(is_in("in_zone"), is_in("not_in_zone")), "clean"),
    "a state tells the zone": (at_one_press(AT_WORK, is_in("not_in_zone"), WORK), "clean"),
}


@pytest.mark.parametrize("name", HOMES)
def test_the_verdict(name, pool, tmp_path):
    text, status = HOMES[name]
    assert verified(text, pool, tmp_path).status == status


def test_the_unit_of_a_threshold_is_an_assumption(pool, tmp_path):
    warm = crossing("above", "20, unit_of_measurement: °C", "temperature")
    reports = (verified(automation(each, ON), pool, tmp_path) for each in (warm, crossing("above", 20)))
    assert [any("unit" in each for each in report.assumptions) for report in reports] == [True, False]


def test_a_tracker_that_comes_back_enters_no_zone(pool, tmp_path):
    triggers = "{trigger: zone, entity_id: device_tracker.a, zone: zone.home}", state("device_tracker.a", "to: home")
    reports = (verified(automation(each, call("lock.unlock", "lock.a")), pool, tmp_path) for each in triggers)
    assert [[each.kind for each in report.findings] for report in reports] == [[], ["fires_on_reconnect"]]
