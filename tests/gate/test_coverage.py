import pytest

from tests.gate.samples import LAMP, project, rule
from workbench.formats import registry
from workbench.gate.coverage import audit, with_suggestions
from workbench.gate.inputs import Origin
from workbench.language.parsing import parse_steps, parse_variable
from workbench.language.printing import show_property
from workbench.model.rules import Effect


@pytest.fixture
def audited(gate, run):
    return lambda content: run(audit(gate, content, Origin()))


def texts(result, topic):
    return [each.text for each in result.entries if each.topic == topic]


def suggested(result):
    return [show_property(each.claim) for each in result.suggestions]


def test_it_lists_what_is_approximated_and_what_is_unchecked(audited):
    result = audited(project(LAMP, rule("bell", 'unknown("is_holiday()")', "invoke bell.ring")))
    assert "hall.motion" in texts(result, "undeclared")[0]
    assert "is_holiday()" in texts(result, "opaque")[0]
    assert "bell.ring" in texts(result, "command")[0]
    assert texts(result, "no_property") and texts(result, "rules") == ["2 of 2 rules checked for conflicts."]


def test_it_finds_properties_that_hold_only_because_nothing_can_happen(audited, verify):
    claims = {
        "misspelled": 'never hall.light == "On" and hall.motion == false',
        "idle": 'hall.light == "dim" leads to hall.light == "on"',
        "frozen": 'never pump.state == "on"',
        "sound": 'never hall.light == "on" and hall.light == "off"',
    }
    stuck = rule("stuck", 'pump.state == "primed"', 'pump.state := "on"')
    content = project(LAMP, stuck, claims=claims, start={"hall.light": "off", "pump.state": "off"})
    assert {each.status for each in verify(content).properties} == {"holds"}
    hollow = {each.subject.id for each in audited(content).entries if each.topic == "vacuous"}
    assert hollow == {"misspelled", "idle", "frozen"}


def test_opposed_actuators_are_suggested_by_effect_and_by_name(audited, verify):
    def effect(cause, change):
        return Effect(parse_steps(cause)[0], parse_variable("env.level"), change)

    content = project(
        rule("warm", "den.temp < 18", 'den_heater.state := "on"'),
        rule("cool", "den.temp > 24", 'den_cooler.state := "on"'),
        rule("attic", "attic.temp > 24", 'attic_cooler.state := "on"'),
        effects=(effect("pump.on := true", "raises"), effect("valve.on := true", "lowers")),
    )
    result = audited(content)
    assert suggested(result) == [
        "never pump.on and valve.on",
        'never den_heater.state == "on" and den_cooler.state == "on"',
    ]
    extended = with_suggestions(content, result.suggestions[1:])
    assert [each.status for each in verify(extended).properties] == ["violated"]
    assert suggested(audited(extended)) == ["never pump.on and valve.on"]


def test_a_machine_without_properties_gets_some(audited, verify, tmp_path):
    (tmp_path / "job.mmd").write_text("stateDiagram-v2\n[*] --> Run\nRun --> [*] : done\n")
    content = registry.read([tmp_path / "job.mmd"]).project
    result = audited(content)
    assert "has no property" in texts(result, "no_property")[0]
    extended = with_suggestions(content, result.suggestions)
    assert [each.kind for each in extended.properties] == ["no_deadlock", "reachable"]
    assert [each.status for each in verify(extended).properties] == ["holds", "holds"]
    assert not texts(audited(extended), "no_property")
