"""Properties and simulation."""

import asyncio
from fractions import Fraction

import pytest
from msgspec.structs import replace

from tests.automations import decide, declaring, home, reported, rule
from workbench.checks.verifier import Verifier
from workbench.language.parsing import parse_variable
from workbench.model.expressions import constant
from workbench.model.project import Project
from workbench.model.rules import Gap
from workbench.model.traces import Move, Scenario

ON, OFF = 'hall.light := "on"', 'hall.light := "off"'
LIT, DARK = 'hall.light == "on"', 'hall.light == "off"'


def unattended(*rules):
    return declaring(Project(rules=rules), "hall.light", '"off"')


@pytest.mark.parametrize(("name", "status"), [("approval_bypass", "violated"), ("approval_bypass.fixed", "holds")])
def test_the_pump_never_starts_without_approval(name, status, pool):
    project = declaring(reported(name), "switch.dosing_pump.state", '"off"')
    project = declaring(project, "input_boolean.operator_approved.state", type="enumeration", values=("off",))
    assert decide(project, 'never switch.dosing_pump.state == "on"', pool).status == status


@pytest.mark.parametrize(("name", "status"), [("crossing_missed", "violated"), ("crossing_missed.fixed", "holds")])
def test_dry_evenings_are_humidified(name, status, pool):
    project = declaring(
        declaring(reported(name), "switch.humidifier.state", '"off"'), "sensor.nursery_humidity.state", "45"
    )
    dry_evening = "sensor.nursery_humidity.state < 38 and env.time_of_day >= 17:00"
    claim = f'{dry_evening} leads to switch.humidifier.state == "on" within 1s'
    assert decide(project, claim, pool).status == status


@pytest.mark.parametrize(
    ("mode", "claim", "status"),
    [
        ("single", f"{LIT} leads to {DARK} within 60s", "holds"),
        ("single", f"{LIT} leads to {DARK} within 59s", "violated"),
        ("single", f"{LIT} leads to {DARK}", "holds"),
        ("restart", f"{LIT} leads to {DARK}", "violated"),
        ("restart", f"{LIT} leads to {DARK} within 10min", "violated"),
        ("single", f"eventually {LIT}", "violated"),
        ("single", f"reachable {LIT}", "holds"),
        ("single", 'reachable hall.light == "dim"', "violated"),
        ("single", f"always {LIT} or {DARK}", "holds"),
        ("single", f"never {LIT}", "violated"),
    ],
)
def test_each_kind_of_property(mode, claim, status, pool):
    result = decide(unattended(rule("a", "event e", f"{ON}; wait 1min; {OFF}", mode=mode)), claim, pool)
    assert result.status == status
    assert bool(result.traces) == ((status == "holds") == claim.startswith("reachable"))


def test_the_clock_keeps_time_with_the_waits(pool):
    project = unattended(rule("a", "at 09:00", f"{ON}; wait 5min; {OFF}"))
    assert decide(project, f"never {LIT} and env.time_of_day >= 09:06", pool).status == "holds"
    assert decide(project, f"never {LIT} and env.time_of_day >= 09:04", pool).status == "violated"
    assert decide(project, f"eventually {LIT}", pool).status == "holds"


def test_the_sun_and_the_weekdays(pool):
    project = unattended(rule("a", "sunset", ON, 'env.weekday == "fri"'), rule("b", "at 00:00", OFF))
    assert decide(project, f'never {LIT} and env.weekday == "sun"', pool).status == "holds"
    assert (
        decide(project, f"never {LIT} and env.time_of_day < 16:00 and env.time_of_day >= 15:00", pool).status
        == "violated"
    )


def test_a_level_triggered_rule_does_fire(pool):
    project = unattended(rule("a", "event e", ON), rule("b", "", OFF, LIT))
    assert decide(project, f"{LIT} leads to {DARK}", pool).status == "holds"


def test_counting_is_exact(pool):
    project = declaring(Project(rules=(rule("a", "event e", "c.n := c.n + 2", "c.n < 6"),)), "c.n", "0")
    assert [decide(project, f"reachable c.n == {count}", pool).status for count in (5, 6)] == ["violated", "holds"]


def test_what_can_be_changed_by_hand_is(pool):
    assert (
        decide(
            declaring(home(rule("a", "event e", OFF)), "hall.light", '"off"', input=True), f"never {LIT}", pool
        ).status
        == "violated"
    )


def test_an_unknown_target_may_be_any_entity(pool):
    project = declaring(reported("double_toggle"), "light.dining.state", '"off"')
    project = replace(project, rules=(*project.rules, rule("vague", "event e", "", gaps=(Gap("unknown target"),))))
    assert decide(project, 'never light.dining.state == "dim"', pool).status == "unverified"


def test_a_simulation_follows_its_own_options(pool):
    project = unattended(rule("a", "event e", f"{ON}; wait 1min; {OFF}"))
    moves, offered = (), []
    for _ in range(5):
        simulation = asyncio.run(Verifier(pool).simulate(project, Scenario((), moves)))
        offered.append(simulation.options[0].text)
        moves += (simulation.options[0].move,)
    assert offered == [
        "event e",
        'a sets hall.light to "on", waits 1min',
        "1 min passes",
        "the wait of a ends",
        'a sets hall.light to "off"',
    ]


def test_every_way_to_go_on_is_listed(pool):
    project = unattended(rule("a", "event e", ON), rule("b", "event e", OFF))
    traces = asyncio.run(Verifier(pool).paths(project, Scenario(), 3))
    assert [trace.values_at(3)[parse_variable("hall.light")].data for trace in traces] == ["off", "on"]


def test_a_long_delay_stops_at_each_deadline(pool):
    project = unattended(rule("a", "at 13:00", f"{ON}; wait 1min; {OFF}"))
    trace = asyncio.run(Verifier(pool).simulate(project, Scenario((), (Move("delay", delay=Fraction(7200)),)))).trace
    light = parse_variable("hall.light")
    changes = [(step.time, value) for step in trace.steps[1:] for var, value in step.changes if var == light]
    assert changes == [(3600, constant("on")), (3660, constant("off"))]
