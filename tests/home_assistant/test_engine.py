"""Our exports and counterexamples in the real engine."""

import asyncio
import re
from fractions import Fraction
from pathlib import Path
from random import Random

from msgspec.structs import replace

from tests.automations import DRAWN, REPORTS, check, effect, home, reported, rule
from tests.language.strategies import EFFORT
from tests.oracles import automations as oracle
from workbench.checks import automations
from workbench.formats import registry
from workbench.model.events import TIME_OF_DAY
from workbench.model.expressions import constant
from workbench.model.traces import Move, Scenario

ON, OFF = 'light.x.state := "on"', 'light.x.state := "off"'
MOTION, CLEAR = 'binary_sensor.x.state changes to "on"', 'binary_sensor.x.state changes to "off"'
FAULTY = [
    *(reported(path.name.removesuffix(".fixed.yaml")) for path in sorted(REPORTS.glob("*.fixed.yaml"))),
    home(rule("a", "at 07:00", f"wait 30min; {ON}"), rule("b", "at 07:30", OFF)),
    home(rule("a", "at 07:00", ON), rule("b", "every 15min", OFF)),
    home(rule("a", "sensor.t.state < 10 becomes true", ON), rule("b", "sensor.t.state < 50 becomes true", OFF)),
    home(rule("a", f"{MOTION} for 5s", ON), rule("b", f"{MOTION} for 5s", OFF)),
    home(rule("a", MOTION, f"{ON}; wait 2min; {OFF}", 'light.x.state == "off"', mode="restart")),
    home(rule("a", MOTION, f"{ON}; wait for {{ {CLEAR} }}; wait 2min; {OFF}")),
    home(
        rule("a", 'light.x.state changes to "on" for 1min', OFF),
        rule("b", 'light.x.state changes to "off" for 1min', ON),
    ),
    *(
        home(rule("a", "light.x.state changes", f'if light.x.state == "on" {{ {OFF} }} else {{ {ON} }}', mode=mode))
        for mode in ("single", "restart", "queued")
    ),
]


def exported(project):
    return registry.render(project, Path("unwritten.yaml"))[Path("unwritten.yaml")]


def job_for(project, trace, longer=0):
    def state(value):
        return value.data if value.kind == "text" else str(float(value.data))

    start = dict(trace.scenario.start)
    moves = []
    for step in trace.steps:
        if step.move and step.move.kind == "input":
            var, value = step.move.values[0] if not step.move.event else (None, None)
            moves.append(
                [float(step.time), "set", var.owner, state(value)]
                if var
                else [float(step.time), "event", step.move.event]
            )
    return {
        "yaml": exported(project),
        "time": float(start[TIME_OF_DAY].data) if TIME_OF_DAY in start else 0,
        "start": {
            var.owner: state(value) for var, value in start.items() if var.scope == "thing" and var.name == "state"
        },
        "moves": [*moves, [float(trace.steps[-1].time + longer), "end"]],
    }


def changes_in(trace):
    return [
        [int(step.time), var.owner, value.data]
        for step in trace.steps
        if step.move and step.move.kind == "fire"
        for var, value in step.changes
        if var.name == "state"
    ]


def test_it_loads_our_exports(in_home_assistant):
    projects = [DRAWN, *FAULTY, *(oracle.random_project(Random(seed), timed=True) for seed in range(10))]
    results = in_home_assistant([{"yaml": exported(project)} for project in projects])
    assert [(each["loaded"], each["errors"]) for each in results] == [(len(project.rules), []) for project in projects]


def test_it_refuses_what_we_say_it_refuses(in_home_assistant, tmp_path):
    good = {"triggers": "{trigger: event, event_type: e}", "actions": "{event: f}"}
    changes = [
        {},
        *(
            {"triggers": f"{{trigger: state, entity_id: a.b, {each}}}"}
            for each in ("to: on", "to: 5", "to: '5'", "for: -5", "for: soon", "attribute: c, to: true")
        ),
        *({"triggers": f"{{trigger: time, at: {each}}}"} for each in ("22:30:00", "07:30:00", "'25:00'", "'7:30'")),
        *({"triggers": f"{{trigger: time_pattern, minutes: {each}}}"} for each in ("/0", "61", "'*'")),
        {"triggers": "{trigger: numeric_state, entity_id: a.b}"},
        {"triggers": "{entity_id: a.b}"},
        *({"conditions": f"{{condition: state, entity_id: a.b, state: {each}}}"} for each in ("on", "5", "'on'")),
        {"conditions": "{condition: time, weekday: monday}"},
        {"actions": "{action: turn on}"},
        {"actions": "{choose: [{sequence: []}]}"},
        {"trigger": good["triggers"]},
        {"mode": "Single"},
        {"triggers": "{trigger: STATE, entity_id: a.b}"},
        {"triggers": "{trigger: state, entity_id: a.b, too: x}"},
        {"conditions": "{condition: State, entity_id: a.b, state: x}"},
    ]
    texts = ["- " + "\n  ".join(f"{key}: {value}" for key, value in (good | each).items()) for each in changes]
    disagreements = []
    for text, result in zip(texts, in_home_assistant([{"yaml": text} for text in texts]), strict=True):
        (tmp_path / "a.yaml").write_text(text)
        (read,) = registry.read([tmp_path / "a.yaml"]).project.rules
        if any("will not load" in gap.reason for gap in read.gaps) != bool(result["errors"]):
            disagreements.append((text, result["errors"]))
    assert not disagreements


def test_our_counterexamples_happen(in_home_assistant, pool):
    cases = [
        (project, *each)
        for project in FAULTY
        for each in check(project, pool)[1].items()
        if each[0].kind in ("state_conflict", "loop", "stale_override", "redundant")
    ]
    jobs = [job_for(project, trace, 3000 * (finding.kind == "loop")) for project, finding, trace in cases]
    assert {finding.kind for _, finding, _ in cases} == {"state_conflict", "loop", "stale_override", "redundant"}
    for (_, finding, trace), result in zip(cases, in_home_assistant(jobs), strict=True):
        calls, end = result["calls"], int(trace.steps[-1].time)
        at_the_end = [state for moment, entity, state in calls if (moment, entity) == (end, finding.variable.owner)]
        if finding.kind == "loop":
            assert len(calls) >= 40, finding.message
        elif finding.kind == "stale_override":
            assert finding.values[0].data in at_the_end, finding.message
            assert all(each in calls for each in changes_in(trace)), finding.message
        else:
            assert set(at_the_end) == {value.data for value in finding.values}, finding.message


def test_a_declared_effect_loops(in_home_assistant, pool):
    project = replace(
        reported("lux_feedback"), effects=(effect('light.study.state := "on"', "raises", "sensor.study_lux.state"),)
    )
    trace = next(trace for finding, trace in check(project, pool)[1].items() if finding.kind == "loop")
    physics = [["light.study", state, "sensor.study_lux", reading] for state, reading in (("on", "200"), ("off", "10"))]
    (result,) = in_home_assistant([job_for(project, trace) | {"physics": physics}])
    assert len(result["calls"]) >= 40


def test_random_automations_do_the_same_in_both(in_home_assistant, pool):
    """One rule at a time, so that the order of rules plays no part. Events never coincide with a deadline."""
    cases = []
    for seed in range(60 * EFFORT):
        random = Random(seed)
        project = oracle.random_project(random, timed=True, count=1, targets="c", sources="ab")
        moves = []
        for _ in range(24):
            change = Move("input", values=((random.choice(oracle.VARIABLES), random.choice(oracle.STATES)),))
            moves += [
                Move("delay", delay=random.randint(0, 3) + Fraction(1, 64)),
                random.choice([change, change, Move("input", event=random.choice(oracle.EVENTS))]),
            ]
        scenario = Scenario(
            tuple((var, constant("off")) for var in oracle.VARIABLES), (*moves, Move("delay", delay=Fraction(60)))
        )
        cases.append((project, asyncio.run(automations.simulate(project, scenario, pool)).trace))
    results = in_home_assistant([job_for(*case) for case in cases])
    for (project, trace), result in zip(cases, results, strict=True):
        writes = [
            [int(step.time), "switch.c", state]
            for step in trace.steps
            for state in re.findall(r'sets switch.c.state to "(\w+)"', step.text)
        ]
        assert result["calls"] == writes, exported(project)
    assert sum(len(each["calls"]) for each in results) > len(cases)
