"""Triggers and conditions that are named for a purpose mean what their plain counterparts do."""

import pytest

from tests.home_files import BUTTON, OFF, ON, automation, call, purpose, state, verified, when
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


AT_WORK = "{condition: state, entity_id: person.a, state: Work}"
WORK = "zone: {name: Work, latitude: 1, longitude: 1}"
HOMES = {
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
