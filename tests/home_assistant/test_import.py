"""What we make of a configuration does the same as the configuration does in the real engine."""

import asyncio
import json
import re
from fractions import Fraction
from itertools import permutations

from workbench.checks import automations
from workbench.formats import registry
from workbench.formats.home_assistant import purposes
from workbench.model.expressions import Var, constant
from workbench.model.traces import Move, Scenario


def call(action, entity, **data):
    return {"action": action, "target": {"entity_id": entity}, "data": data}


def on(trigger, *actions, **more):
    heard = {"trigger": "event", "event_type": trigger} if isinstance(trigger, str) else trigger
    return {"triggers": [heard], "actions": actions, **more}


def state(entity, to):
    return {"trigger": "state", "entity_id": entity, "to": to}


def script(*sequence, **more):
    return {"s": {"sequence": sequence, **more}}


ON, OFF, FAN = call("light.turn_on", "light.x"), call("light.turn_off", "light.x"), call("fan.turn_on", "fan.x")
RUN, START, STOP = {"action": "script.s"}, call("script.turn_on", "script.s"), call("script.turn_off", "script.s")
SLOW = script(ON, {"delay": 25}, OFF)
WAIT = {"wait_for_trigger": {"trigger": "event", "event_type": "q"}, "timeout": 15}
HOMES = {
    "a script is stopped under its caller": ({"script": SLOW}, on("p", RUN, FAN), on("q", STOP)),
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
    "the end of a script": ({"script": SLOW}, on("p", START), on(state("script.s", "off"), FAN), on("q", STOP)),
    "a test whether a script runs": (
        {"script": SLOW},
        on("p", START),
        on("q", FAN, conditions="{{ is_state('script.s', 'on') }}"),
    ),
    "an automation turns itself off": (
        {},
        on("p", ON, call("automation.turn_off", "{{ this.entity_id }}"), OFF, alias="a"),
    ),
    "a step that a template enables": ({}, on("p", ON), on("q", FAN | {"enabled": "{{ is_state('light.x', 'on') }}"})),
    **{
        f"the timer event {event}": (
            {"timer": {"t": {"duration": 9999}}},
            on("p", call("timer.start", "timer.t")),
            on("q", call(f"timer.{action}", "timer.t")),
            on(f"timer.{event}", FAN),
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
            on(heard, FAN),
        )
        for action in ("cancel", "finish")
        for heard in (state("timer.t", "idle"), {"trigger": "event", "event_type": "timer.finished"})
    },
    "a timer is restarted": (
        {"timer": {"t": {"duration": 14}}},
        on("p", call("timer.start", "timer.t")),
        on("timer.finished", FAN),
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
EVENTS = "qqppqqpppqpqq"


def test_scripts_timers_and_waits(in_home_assistant, pool, tmp_path):
    start = {"light.x": "off", "fan.x": "off"}
    moves = [[10 * index, "event", name] for index, name in enumerate(EVENTS, 1)] + [[200, "end"]]
    texts = [json.dumps(rest | {"automation": items}) for rest, *items in HOMES.values()]
    results = in_home_assistant([{"yaml": text, "start": start, "moves": moves} for text in texts])
    start |= {"timer.t": "idle", "script.s": "off", "automation.a": "on"}
    values = tuple((Var("thing", entity, "state"), constant(value)) for entity, value in start.items())
    steps = [move for name in EVENTS for move in (Move("delay", delay=Fraction(10)), Move("input", event=name))]
    scenario = Scenario(values, (*steps, Move("delay", delay=Fraction(70))))
    ours, theirs = {}, {name: result["calls"] for name, result in zip(HOMES, results, strict=True)}
    for name, text in zip(HOMES, texts, strict=True):
        (tmp_path / "home.yaml").write_text(text)
        project = registry.read([tmp_path / "home.yaml"]).project
        ours[name] = [
            [int(step.time), *write]
            for step in asyncio.run(automations.simulate(project, scenario, pool)).trace.steps
            for write in re.findall(r'sets (\w+\.x).state to "(\w+)"', step.text)
        ]
    assert ours == theirs
    assert all(theirs.values())


def states_of(domain):
    edges = [each for (_, owner), edge in purposes.TRIGGERS.items() if owner == domain for each in edge]
    tested = [each for (_, owner), each in purposes.CONDITIONS.items() if owner == domain]
    return sorted({"unavailable", *(state for each in edges + tested for state in each)})


def job(kind, domain, automation, moves):
    family, _, name = kind.partition(".")
    device_class = {"illuminance": "light", "cover": name.partition("_")[0]}.get(family, family)
    device_class = "garage" if (family, domain) == ("garage_door", "cover") else device_class
    return {
        "yaml": json.dumps([automation]),
        "classes": {f"{domain}.a": device_class},
        "start": {f"{domain}.a": "unavailable"},
        "moves": moves,
    }


def test_triggers_named_for_their_purpose(in_home_assistant):
    jobs, ours = [], {}
    for (kind, domain), (target, source) in purposes.TRIGGERS.items():
        states = [each for pair in permutations(states_of(domain), 2) for each in pair]
        trigger = {"trigger": kind, "target": {"entity_id": f"{domain}.a"}}
        jobs.append(
            job(kind, domain, on(trigger, FAN), [[at, "set", f"{domain}.a", each] for at, each in enumerate(states, 1)])
        )
        ours[kind, domain] = [
            at
            for at, (old, new) in enumerate(zip(["unavailable", *states], states, strict=False), 1)
            if old != new and "unavailable" not in (old, new) and old in (source or [old]) and new in (target or [new])
        ]
    theirs = [[call[0] for call in result["calls"]] for result in in_home_assistant(jobs)]
    assert ours == dict(zip(ours, theirs, strict=True))


def test_conditions_named_for_their_purpose(in_home_assistant):
    jobs, ours = [], {}
    for (kind, domain), wanted in purposes.CONDITIONS.items():
        states = list(enumerate(states_of(domain), 1))
        condition = {"condition": kind, "target": {"entity_id": f"{domain}.a"}}
        moves = [move for at, each in states for move in ([at, "set", f"{domain}.a", each], [at, "event", "p"])]
        jobs.append(job(kind, domain, on("p", FAN, conditions=[condition]), moves))
        ours[kind, domain] = [at for at, each in states if each in wanted]
    theirs = [[call[0] for call in result["calls"]] for result in in_home_assistant(jobs)]
    assert ours == dict(zip(ours, theirs, strict=True))
