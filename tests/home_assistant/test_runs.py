"""What we make of a configuration does the same as the configuration does in the real engine."""

import json
from itertools import permutations

import pytest

from tests.home_assistant import homes
from tests.home_assistant.following import followed
from tests.home_assistant.playing import history, imported, simulated
from tests.language.strategies import EFFORT
from workbench.ir.lower.home import purposes


def call(action, entity, **data):
    return {"action": action, "target": {"entity_id": entity}, "data": data}


def on(trigger, *actions, **more):
    heard = {"trigger": "event", "event_type": trigger} if isinstance(trigger, str) else trigger
    return {"triggers": [heard], "actions": actions, **more}


def state(entity, to):
    return {"trigger": "state", "entity_id": entity, "to": to}


def script(*sequence, **more):
    return {"s": {"sequence": sequence, **more}}


ON, OFF, FLIP = call("light.turn_on", "light.x"), call("light.turn_off", "light.x"), call("switch.toggle", "switch.x")
RUN, START, STOP = {"action": "script.s"}, call("script.turn_on", "script.s"), call("script.turn_off", "script.s")
SLOW = script(ON, {"delay": 25}, OFF)
WAIT = {"wait_for_trigger": {"trigger": "event", "event_type": "q"}, "timeout": 15}
HOMES = {
    "a script is stopped under its caller": ({"script": SLOW}, on("p", RUN, FLIP), on("q", STOP)),
    "a script restarts with other arguments": (
        {"script": script(ON, {"delay": "{{ seconds }}"}, OFF, mode="restart")},
        on("p", call("script.turn_on", "script.s", variables={"seconds": 15})),
        on("q", call("script.turn_on", "script.s", variables={"seconds": 25})),
    ),
    "a caller that restarts takes its script with it": (
        {"script": script({"delay": 15}, OFF, mode="restart")},
        on(
            {"trigger": "event", "event_type": ["p", "q"]},
            {"if": "{{ is_state('light.x', 'on') }}", "then": RUN, "else": ON},
            mode="restart",
        ),
    ),
    "so does one that is turned off": (
        {"script": script(ON, {"delay": 15}, OFF, mode="restart")},
        on("p", RUN, alias="a", mode="restart"),
        on("q", call("automation.turn_off", "automation.a"), call("automation.turn_on", "automation.a")),
    ),
    "a script cannot start itself": ({"script": script(ON, {"delay": 5}, START)}, on("p", START)),
    "unless it restarts": ({"script": script(ON, {"delay": 17}, START, mode="restart")}, on("p", START), on("q", STOP)),
    "the end of a script": ({"script": SLOW}, on("p", START), on(state("script.s", "off"), FLIP), on("q", STOP)),
    "a test whether a script runs": (
        {"script": SLOW},
        on("p", START),
        on("q", FLIP, conditions="{{ is_state('script.s', 'on') }}"),
    ),
    "an automation turns itself off": (
        {},
        on("p", ON, call("automation.turn_off", "{{ this.entity_id }}"), OFF, alias="a"),
    ),
    "a step that a template enables": ({}, on("p", ON), on("q", FLIP | {"enabled": "{{ is_state('light.x', 'on') }}"})),
    **{
        f"the timer event {event}": (
            {"timer": {"t": {"duration": 9999}}},
            on("p", call("timer.start", "timer.t")),
            on("q", call(f"timer.{action}", "timer.t")),
            on(f"timer.{event}", FLIP),
        )
        for action, event in (
            ("cancel", "cancelled"),
            ("finish", "finished"),
            ("cancel", "started"),
            ("pause", "restarted"),
            ("pause", "paused"),
        )
    },
    **{
        f"a timer runs out, with the action {action} and heard by {heard['trigger']}": (
            {"timer": {"t": {"duration": 14}}},
            on("q", call("timer.start", "timer.t")),
            on("p", call(f"timer.{action}", "timer.t")),
            on(heard, FLIP),
        )
        for action in ("cancel", "finish")
        for heard in (state("timer.t", "idle"), {"trigger": "event", "event_type": "timer.finished"})
    },
    "a timer is restarted": (
        {"timer": {"t": {"duration": 14}}},
        on("p", call("timer.start", "timer.t")),
        on("timer.finished", FLIP),
    ),
    "a timer is given its duration": (
        {"timer": {"t": {}}},
        on("p", ON, call("timer.start", "timer.t", duration=14)),
        on("timer.finished", OFF),
    ),
    **{
        f"an automation that restarts is triggered by one in the mode {mode}": (
            {},
            on("p", ON, {"delay": 25}, OFF, alias="a", mode="restart"),
            on("q", call("automation.trigger", "automation.a"), mode=mode),
        )
        for mode in ("single", "restart")
    },
    "parallel runs restart each other's call of a script": (
        {"script": script(ON, {"delay": 15}, FLIP, mode="restart")},
        on("p", RUN, mode="parallel"),
    ),
    "an event is not named by a truth": (
        {},
        on("p", {"event": False}, ON),
        on({"trigger": "event", "event_type": False}, FLIP),
    ),
    "a timer that is idle cannot be changed": (
        {"timer": {"t": {"duration": 9999}}},
        on("q", FLIP, call("timer.change", "timer.t", duration=-1), ON),
    ),
    "a script is stopped and started at once": (
        {"script": script({"delay": 25}, FLIP, mode="parallel")},
        on("p", STOP, START),
    ),
    **{
        f"a block and an error of {refused['action']}": (
            {"counter": {"c": {"maximum": 3}}, "input_select": {"o": {"options": ["a"]}}},
            on("p", {"if": [], "then": [refused, ON], "continue_on_error": True}, FLIP),
        )
        for refused in (
            call("counter.set_value", "counter.c", value=5),
            call("input_select.select_option", "input_select.o", option="b"),
        )
    },
    "a wait without triggers": ({}, on("p", {"wait_for_trigger": [], "timeout": 5}, FLIP)),
    **{
        f"an automation in the mode {mode} is triggered and called": (
            {},
            on("p", FLIP, {"delay": 13}, alias="a", mode=mode),
            on("q", call("automation.trigger", "automation.a")),
        )
        for mode in ("single", "queued")
    },
    "a light has its brightness at once": (
        {},
        on("p", ON, {"if": "{{ state_attr('light.x', 'brightness') | int(0) > 0 }}", "then": FLIP}, OFF),
    ),
    "a timer that has run out is not restarted": (
        {"timer": {"t": {"duration": 14}}},
        on("p", call("timer.start", "timer.t")),
        on("timer.restarted", FLIP),
    ),
    "each start of a timer updates it once": (
        {"timer": {"t": {}}},
        on("p", call("timer.start", "timer.t", duration=14)),
        on({"trigger": "state", "entity_id": "timer.t"}, FLIP, mode="queued"),
    ),
    "an automation cannot trigger itself": ({}, on("p", ON, call("automation.trigger", "automation.a"), alias="a")),
    **{
        test: ({}, on("p", WAIT, {"if": f"{{{{ {test} }}}}", "then": ON, "else": OFF}))
        for test in (
            "wait.completed",
            "not wait.trigger",
            "wait.trigger is not none",
            "wait.trigger == None",
            "wait.completed == false",
        )
    },
}
BOTH_ON, COUNT = call("light.turn_on", ["light.x", "light.y"]), call("counter.increment", "counter.c")
DIM, UPDATED = call("light.turn_on", "light.x", brightness=9), {"trigger": "state", "entity_id": "light.x"}
# What these do depends on an order that the model leaves open.
OPEN_HOMES = {
    "a script is stopped halfway": ({"script": script(BOTH_ON, FLIP)}, on("p", START, STOP)),
    "a caller overtakes its script": ({"script": script(call("light.turn_on", "all"))}, on("p", START, OFF)),
    "a light is switched on with one update": (
        {},
        on("p", ON),
        on("q", OFF),
        on(UPDATED, COUNT, conditions="{{ state_attr('light.x', 'brightness') != 7 }}"),
    ),
    "a brightness comes back": ({}, on("p", OFF, DIM), on(UPDATED | {"attribute": "brightness"}, COUNT)),
    "a generic call is passed on once for each domain": (
        {},
        on("p", call("homeassistant.toggle", ["light.x", "light.y", "switch.x"])),
        on({"trigger": "event", "event_type": "call_service", "event_data": {"domain": "light"}}, COUNT),
    ),
}
UNINSTALLED = ("assist_satellite",)  # It needs a library that does not come with Home Assistant.
EVENTS = "qqppqqpppqpqq"


def differences(jobs, watched, in_home_assistant, pool, folder):
    """The jobs that run differently, and how many changes Home Assistant made in all."""
    theirs = [history(result["changes"], watched) for result in in_home_assistant(list(jobs.values()))]
    ours = [history(simulated(imported(each["yaml"], folder), each, pool), watched) for each in jobs.values()]

    def agree(one, other):
        pairs = zip(one, other, strict=False)
        return len(one) == len(other) and all(a[1:] == b[1:] and abs(a[0] - b[0]) < 0.015 for a, b in pairs)

    both = zip(jobs, ours, theirs, strict=True)
    return {name: (one, other) for name, one, other in both if not agree(one, other)}, sum(map(len, theirs))


@pytest.mark.parametrize("first", range(0, 150 * EFFORT, 75))
def test_random_homes(first, in_home_assistant, tmp_path):
    jobs = {seed: homes.Generator(seed).play() for seed in range(first, first + 75)}
    results = in_home_assistant(list(jobs.values()))
    outcomes = {
        seed: followed(imported(job["yaml"], tmp_path, job["files"]), job, result, homes.OUTPUTS)
        for (seed, job), result in zip(jobs.items(), results, strict=True)
    }
    assert {seed: each.difference for seed, each in outcomes.items() if each.difference} == {}
    assert sum(each.is_exact for each in outcomes.values()) > 0.85 * len(jobs)
    assert sum(change[1] in homes.OUTPUTS for each in results for change in each["changes"]) > 2 * len(jobs)


def test_scripts_timers_and_waits(in_home_assistant, pool, tmp_path):
    start = {"light.x": "off", "switch.x": "off"}
    moves = [[10.25 * index, "event", name] for index, name in enumerate(EVENTS, 1)] + [[200, "end"]]
    jobs = {
        name: {
            "yaml": json.dumps(rest | {"automation": items}),
            "start": start | {f"timer.{each}": "idle" for each in rest.get("timer", ())},
            "moves": moves,
        }
        for name, (rest, *items) in HOMES.items()
    }
    different, changes = differences(jobs, start, in_home_assistant, pool, tmp_path)
    assert different == {}
    assert changes > len(jobs)


def test_runs_that_give_way(in_home_assistant, tmp_path):
    start = {"light.x": "off", "light.y": "off", "switch.x": "off", "counter.c": "0"}
    moves = [[10 * index, "event", name] for index, name in enumerate("ppqp", 1)] + [[99, "end"]]
    jobs = {
        name: {"yaml": json.dumps(rest | {"counter": {"c": {}}, "automation": items}), "start": start, "moves": moves}
        for name, (rest, *items) in OPEN_HOMES.items()
    }
    watched = ("light.x", "switch.x", "counter.c")
    for (name, job), result in zip(jobs.items(), in_home_assistant(list(jobs.values())), strict=True):
        assert followed(imported(job["yaml"], tmp_path), job, result, watched).difference == "", name


def states_of(domain):
    edges = [each for (_, owner), edge in purposes.TRIGGERS.items() if owner == domain for each in edge]
    tested = [each for (_, owner), each in purposes.CONDITIONS.items() if owner == domain]
    return sorted({"unavailable", *(state for each in edges + tested for state in each)})


def moments_of_runs(cases, in_home_assistant):
    """Each case is a kind, a domain, its states in turn, and a maker of the automation's other keys from its target."""
    classes, automations, moves = {}, [], []
    for serial, (kind, domain, states, rest) in enumerate(cases):
        family, _, name = kind.partition(".")
        word = name.removeprefix("is_").partition("_")[0]
        special = {"illuminance": "light", "cover": word, "air_quality": "carbon_monoxide" if word == "co" else word}
        device_class = "battery_charging" if "charging" in name else special.get(family, family)
        entity = f"{domain}.e{serial}"
        classes[entity] = "garage" if (family, domain) == ("garage_door", "cover") else device_class
        automations.append(rest({"entity_id": entity}) | {"actions": call("counter.increment", f"counter.c{serial}")})
        moves += [[at, "set", entity, each] for at, each in enumerate(states, 1)]
    moves += [[at + 0.25, "event", "p"] for at in {move[0] for move in moves}]
    text = json.dumps({"counter": {f"c{serial}": {} for serial in range(len(cases))}, "automation": automations})
    start = dict.fromkeys(classes, "unavailable")
    (result,) = in_home_assistant(
        [{"yaml": text, "bare": True, "classes": classes, "start": start, "moves": sorted(moves)}]
    )
    return [
        [round(moment) for moment, entity, _ in result["changes"] if entity == f"counter.c{serial}"]
        for serial in range(len(cases))
    ]


def test_triggers_named_for_their_purpose(in_home_assistant):
    cases, ours = [], {}
    for (kind, domain), (target, source) in purposes.TRIGGERS.items():
        # That one follows an attribute which a bare state does not have.
        if kind == "schedule.block_started" or domain in UNINSTALLED:
            continue
        states = [each for pair in permutations(states_of(domain), 2) for each in pair]
        cases.append((kind, domain, states, lambda it, kind=kind: {"triggers": {"trigger": kind, "target": it}}))
        ours[kind, domain] = [
            at
            for at, (old, new) in enumerate(zip(["unavailable", *states], states, strict=False), 1)
            if old != new and "unavailable" not in (old, new) and old in (source or [old]) and new in (target or [new])
        ]
    assert ours == dict(zip(ours, moments_of_runs(cases, in_home_assistant), strict=True))


def test_conditions_named_for_their_purpose(in_home_assistant):
    cases, ours = [], {}
    for (kind, domain), wanted in purposes.CONDITIONS.items():
        if domain in UNINSTALLED:
            continue
        states = [*states_of(domain), "unavailable"]
        cases.append(
            (kind, domain, states, lambda it, kind=kind: on("p", conditions={"condition": kind, "target": it}))
        )
        ours[kind, domain] = [at for at, each in enumerate(states, 1) if each in wanted]
    assert ours == dict(zip(ours, moments_of_runs(cases, in_home_assistant), strict=True))
