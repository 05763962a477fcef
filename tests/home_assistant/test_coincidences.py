"""The triggers that we take to fire together do so in the real engine, and those that we keep apart do not."""

from itertools import pairwise

from tests.ir.lower.home import test_turns
from tests.ir.lower.home.test_coinciding_triggers import APART, POSSIBLE_RACES, RACES

HELPERS = "input_datetime: {a: {has_time: true}, b: {has_time: true}}\n"
PRESS, MOTION = ["event", "pressed"], ["set", "binary_sensor.hall", "on"]
SET_A, SET_B = (
    ["call", "input_datetime.set_datetime", {"entity_id": f"input_datetime.{each}", "time": "08:00"}] for each in "ab"
)
# What happens in the first minute. Each home then runs for a day.
MOVES = {
    "a time that a call sets": [PRESS],
    "a time that a call sets otherwise": [PRESS],
    "a time that is copied": [SET_B, PRESS],
    "an initial time with an offset": [],
    "a delay that makes up for an offset": [SET_A],
    "a delay that falls short of an offset": [SET_A],
    "a default that is spelt out": [],
    "the sensor for dusk": [],
    "dusk ends the blue hour": [],
    "two twilights": [],
    "a template of the time": [],
    "a sensor of the hour": [],
    "an hour does not change within it": [],
    "times of day by the sun": [],
    "times of day with an offset": [],
    "a mapping that a template gives": [MOTION],
    "a generic call": [MOTION],
    "a scene's call": [MOTION],
    "a scene by hand": [["call", "scene.turn_on", {"entity_id": "scene.s"}]],
    "a script by hand": [["call", "script.s"]],
    "a script by hand that waits": [["call", "script.s"]],
    "a script by hand that waits for an event": [["call", "script.s"], PRESS],
    "the start of a script by hand": [["call", "script.s"]],
    "a thermostat's own switching": [
        ["call", "climate.set_temperature", {"entity_id": "climate.t", "temperature": 20, "hvac_mode": "heat"}],
        ["set", "sensor.t", "10"],
    ],
}
START = {"light.hall": "unknown", "switch.a": "off", "switch.b": "off", "binary_sensor.hall": "off", "sensor.t": "30"}


def job_for(name):
    text = (RACES | POSSIBLE_RACES | APART)[name]
    text = text if "automation:" in text else f"automation:\n{text}"
    text = ("" if "input_datetime:" in text else HELPERS) + ("sun:\n" if "sun" in text else "") + text
    moves = [[10 * at, *move] for at, move in enumerate(MOVES[name], 1)]
    return {"yaml": text, "time": 3600, "start": START, "moves": [*moves, [80_000, "end"]]}


def test_an_automation_runs_between_the_steps_of_another(in_home_assistant):
    homes = test_turns.RACES | test_turns.APART
    jobs = [{"yaml": text, "start": START, "moves": [[10, *PRESS], [20, "end"]]} for text in homes.values()]
    results = dict(zip(homes, in_home_assistant(jobs), strict=True))
    both = {name for name, each in results.items() if [it[1] for it in each["changes"]].count("light.hall") == 2}
    assert both == test_turns.RACES.keys()


def test_both_writes_fall_on_one_second(in_home_assistant):
    together = {}
    for name, result in zip(MOVES, in_home_assistant(list(map(job_for, MOVES))), strict=True):
        moments = [moment for moment, entity, _ in result["changes"] if entity == "light.hall"]
        assert len(moments) > 1, name
        together[name] = any(later - earlier < 1 for earlier, later in pairwise(moments))
    assert together == {name: name not in APART for name in MOVES}
