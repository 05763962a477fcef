"""Findings about a home that have one cause."""

import asyncio
from datetime import date

import pytest
from msgspec.structs import replace

from tests.automations import rule
from tests.home_files import OFF, ON, automation, call, event, imported, state
from workbench import api
from workbench.checks.verifier import Verifier
from workbench.gate.acceptances import accept, acceptance_states, revoke
from workbench.gate.baselines import mark_accepted_and_known, since_baseline, with_baseline
from workbench.gate.reports.terminal import Terminal

UNTIL = date(2199, 1, 1)


def home(*rooms, area="hall"):
    """One automation switches an area off at each of these events, and one for each switches a lamp on."""
    step = f"{{action: light.turn_off, target: {{area_id: {area}}}}}"
    text = automation(event(list(rooms)), step, f"alias: {area}")
    return text + "".join(automation(event(it), call("light.turn_on", f"light.{it}"), f"alias: {it}") for it in rooms)


@pytest.fixture
def verify(pool, tmp_path):
    def run(text):
        project = imported(text, tmp_path)
        return project, asyncio.run(Verifier(pool).verify(project))

    return run


def errors(report):
    return [each for each in report.findings if each.severity == "error"]


def test_each_unknown_call_gets_one_finding(verify):
    _, report = verify(home("a", "b", "c") + home("d", "e", area="yard"))
    first, second = errors(report)
    assert [first.rules, second.rules] == [("hall", "a", "b", "c"), ("yard", "d", "e")]
    assert all(f"light.{each}" in first.message for each in "abc") and "the area hall" in first.message
    assert (report.status, len(report.unverified), report.admitted) == ("unverified", 2, [])


def test_so_does_a_call_whose_outcome_is_unknown(verify):
    steps = f"{call('homeassistant.update_entity', 'switch.a')}, {ON}"
    text = "".join(automation(event(each), steps) for each in "ab") + automation(state("switch.a"), OFF)
    assert [len(each.parts) for each in errors(verify(text)[1])] == [2]


def test_the_races_with_one_follower_are_one_finding(verify, pool):
    leaders = "".join(automation(event(it), call("light.turn_on", "light.x"), f"alias: {it}") for it in "ab")
    off = call("light.turn_off", "light.x")
    project, report = verify(leaders + automation(state("light.x"), off, "alias: guard"))
    (found,) = errors(report)
    assert (found.rules, found.certain, report.admitted) == (("a", "guard", "b"), True, [])
    assert asyncio.run(Verifier(pool).example(project, found)).steps
    assert len(errors(verify(leaders + automation(event(["a", "b"]), off))[1])) == 2


def test_the_warnings_of_one_blueprint_are_one_finding_of_each_kind(verify, pool, tmp_path):
    (folder := tmp_path / "blueprints" / "automation").mkdir(parents=True)
    (folder / "timed.yaml").write_text(
        "blueprint: {input: {lamp: null}}\ntriggers: {trigger: event, event_type: motion}\n"
        "actions: [{action: switch.turn_on, entity_id: !input lamp}, {delay: 600}, "
        "{action: switch.turn_off, entity_id: !input lamp}]"
    )
    text = "".join(
        f"- {{id: {it}, use_blueprint: {{path: timed.yaml, input: {{lamp: switch.{it}}}}}}}\n" for it in "abc"
    )
    project, report = verify(text)
    warnings = [each for each in report.findings if each.severity == "warning"]
    assert sorted(each.kind for each in warnings) == ["left_on", "stale_override"]
    for found in warnings:
        assert found.rules == ("a", "b", "c")
        assert all(f"switch.{each}" in found.message for each in "abc") and "timed.yaml" in found.message
        assert asyncio.run(Verifier(pool).example(project, found)).ending == found.parts[0].message


def test_its_example_replays(verify, pool):
    project, report = verify(home("a", "b"))
    assert asyncio.run(Verifier(pool).example(project, errors(report)[0])).steps


def test_an_acceptance_covers_its_races_and_no_later_one(verify):
    project, report = verify(home("a", "b", "c").replace("alias: c", "alias: c, initial_state: false"))
    accepted = accept(project, errors(report), "The lamps are elsewhere", UNTIL)
    assert mark_accepted_and_known(accepted, report).status == "clean"
    assert set(acceptance_states(accepted, report).values()) == {"in force"}
    assert not revoke(accepted, errors(report)).accepted
    project, report = verify(home("a", "b", "c"))
    marked = mark_accepted_and_known(replace(project, accepted=accepted.accepted), report)
    assert marked.withheld == ["hall", "c"]


def test_a_race_that_was_accepted_alone_stays_accepted(verify):
    project, report = verify(home("a", "b", "c"))
    accepted = accept(project, errors(report)[0].parts[:1], "The lamp is elsewhere", UNTIL)
    marked = errors(mark_accepted_and_known(accepted, report))
    assert [(each.rules, each.blocks) for each in marked] == [(("hall", "a"), False), (("hall", "b", "c"), True)]


def test_a_baseline_tells_a_new_race_from_the_known_ones(verify):
    project, report = verify(home("a", "b", "c").replace("alias: c", "alias: c, initial_state: false"))
    baseline = with_baseline(project, report).baseline
    project, report = verify(home("a", "b", "c"))
    change = since_baseline(replace(project, baseline=baseline), report)
    assert [[each.rules for each in some] for some in (change.new, change.known)] == [
        [("hall", "c")],
        [("hall", "a", "b")],
    ]
    assert not change.resolved


def test_races_that_are_accepted_as_one_stay_accepted_as_an_export_spells_them(tmp_path):
    project = imported(automation(state("light.x"), call("light.turn_off", "light.x"), "id: guard"), tmp_path)
    drawn = (rule(each, f"event {each}", 'light.x.state := "on"') for each in "ab")
    project = replace(project, rules=(*drawn, *project.rules))
    (found,) = errors(api.verify(project).report)
    assert found.parts
    api.export(api.accept(project, found, reason="It is meant to stay off", until=UNTIL), tmp_path / "out.yaml")
    assert "guard" in (tmp_path / "out.yaml").read_text()


def test_the_terminal_marks_the_lapsed_acceptance_of_a_part(verify):
    project, report = verify(home("a", "b", "c"))
    (acceptance,) = accept(project, errors(report)[0].parts[1:2], "The lamp is elsewhere", UNTIL).accepted
    project = replace(project, accepted=(replace(acceptance, expires=date(2020, 1, 1)),))
    assert "(the acceptance of 1 of them ended on 2020-01-01)" in Terminal().runs([api.verify(project, cache=False)])
