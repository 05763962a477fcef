"""Shorthand for tests of edge-triggered rules."""

import asyncio
from pathlib import Path

from msgspec.structs import replace

from workbench.checks.interactions import Interactions, Remembered
from workbench.checks.searches import Searches
from workbench.checks.verifier import Verifier
from workbench.formats import home_assistant
from workbench.ir.lower.expansion import expanded
from workbench.language.parsing import (
    parse_condition,
    parse_constant,
    parse_property,
    parse_steps,
    parse_triggers,
    parse_variable,
)
from workbench.model.footprints import writes
from workbench.model.project import Project
from workbench.model.rules import Effect, Rule, Variable

REPORTS = Path(__file__).parent / "engine" / "interactions" / "reports"


def rule(name, on, then, when="", **more):
    return Rule(name, parse_condition(when), parse_steps(then), on=parse_triggers(on), **more)


def home(*rules, **more):
    """Whatever the rules write can also be changed by hand."""
    written = dict.fromkeys(var for each in rules for var in writes(each))
    return Project(rules=rules, variables=tuple(Variable(var, input=True) for var in written), **more)


def declaring(project, name, start=None, **more):
    declared = Variable(parse_variable(name), initial=start and parse_constant(start), **more)
    return replace(project, variables=(*(each for each in project.variables if each.var != declared.var), declared))


def effect(cause, change, target, value=None):
    return Effect(parse_steps(cause)[0], parse_variable(target), change, value and parse_constant(value))


def reported(name):
    return home_assistant.read([REPORTS / f"{name}.yaml"]).project


def check(project, pool, with_examples=True):
    """The report, and the replayed timeline of each finding."""

    async def work():
        interactions, verifier = Interactions(expanded(project), pool, Remembered()), Verifier(pool)
        await interactions.run(60, lambda progress: None)
        report = interactions.report()
        return report, {each: await verifier.example(project, each) for each in report.findings if with_examples}

    return asyncio.run(work())


def found(project, pool):
    """The kinds and rules of the errors and warnings, of a project that is fully decided."""
    report, traces = check(project, pool)
    assert not report.unverified
    assert all(traces[each] for each in report.findings if each.kind != "never_fires")
    return {(each.kind, *each.rules) for each in report.findings if each.severity != "info"}


def decide(project, text, pool):
    searches = Searches(
        expanded(replace(project, properties=(parse_property(text, "p"),))), pool, 20, lambda progress: None
    )
    asyncio.run(searches.run())
    return searches.report("timeout", "").properties[0]


DRAWN = home(
    rule(
        "every kind of trigger",
        """binary_sensor.hall.state changes from "off" to "on" for 2min as "motion"; light.hall.state updates
        light.hall.state changes from not "unavailable"; light.hall.brightness changes; lock.door.state changes
        sensor.lux.state > 5 and sensor.lux.state < 40.5 becomes true; at 07:30; sunset - 30min; every 15min
        every 1h plus 5min; event button(press = "long", count = 2); event homeassistant.start
        lock.door.state == "locked" and light.hall.state == "on" becomes true""",
        'light.hall.state := "on"; light.hall.brightness := 9',
        mode="queued",
    ),
    rule(
        "every kind of condition",
        "event e",
        'switch.fan.state := "off"',
        """(env.time_of_day >= 22:00 or env.weekday == "sun") and env.since_sunset < -600 and sensor.lux.state < 3
        and not (lock.door.state == "locked") and event.kind == "x\"""",
        enabled=False,
    ),
    rule(
        "every kind of step",
        "event e",
        """input_select.mode.state := "Night"; input_number.level.state := 2.5; wait 0.5s; raise done(code = 1)
        if light.hall.state == "on" { light.hall.state := "off" } else { light.hall.state := "on" }
        while lock.door.state == "unlocked" { invoke notify.phone with '{"message": "Open"}'; wait 1min }
        wait for { binary_sensor.hall.state changes to "off" } within 1h else stop
        if sensor.lux.state > 9 { lock.door.state := "locked"; stop }""",
        mode="restart",
    ),
)
