"""Messages about a home use its owner's names, and none that expansion makes up."""

import pytest

from tests.home_files import BUTTON, OFF, ON, automation, call, script, state, verified
from tests.sketch import call as call_verifier
from workbench.formats import home_assistant

REMOTE = "{trigger: device, device_id: d, domain: zha, type: remote_button_short_press, subtype: left}"
OCCASIONS = {
    "{trigger: conversation, command: Good night}": 'When someone says "good night", ',
    "{trigger: mqtt, topic: hall/button}": "On an MQTT message to hall/button, ",
    "{trigger: time, at: input_datetime.alarm}": "At the time of input_datetime.alarm, ",
    "{trigger: sun, event: sunset}": "Around sunset, ",
    "{trigger: sun.dusk}": "When the sun sinks past -6°, ",
    "{trigger: webhook, webhook_id: w}": "When a webhook trigger fires, ",
    REMOTE: "When a device reports remote_button_short_press left, ",
    state("person.a", "from: home, not_to: [unknown, unavailable]"): "When person.a.state changes, ",
    BUTTON: "On the event pressed, ",
}


def errors(text, pool, tmp_path):
    return [each.message for each in verified(text, pool, tmp_path).findings if each.severity == "error"]


@pytest.mark.parametrize("trigger", OCCASIONS)
def test_a_race_begins_with_what_happens(trigger, pool, tmp_path):
    (message,) = errors(automation(trigger, ON) + automation(trigger, OFF), pool, tmp_path)
    assert message.startswith(OCCASIONS[trigger])


def test_a_start_by_hand_is_called_that(pool, tmp_path):
    (message,) = errors(script(ON) + automation(state("light.hall", "to: 'on'"), OFF), pool, tmp_path)
    assert message.startswith("When script.s is started by hand, ")


def test_the_entities_of_an_unknown_area_are_described(pool, tmp_path):
    calls = (f"{{action: light.turn_{each}, target: {{area_id: den}}}}" for each in ("on", "off"))
    (message,) = errors("".join(automation(BUTTON, each) for each in calls), pool, tmp_path)
    assert "sets the state of a light of the area den to" in message


def test_a_refused_automation_is_told_of_once_and_by_its_alias(pool, tmp_path):
    text = automation(BUTTON, ON, "id: '17', alias: First") + automation(BUTTON, ON, "id: '17', alias: 'Second '")
    report = verified(text, pool, tmp_path)
    (entry,) = report.unverified
    assert entry.message.startswith("Second: ") and "will not load" in entry.message
    assert not report.findings


def test_a_started_script_is_told_of_under_its_automation(pool, tmp_path):
    waits = script(f"{{delay: 5}}, {{if: '{{{{ x() }}}}', then: [{ON}]}}")
    text = waits + automation(BUTTON, call("script.turn_on", "script.s"), "id: '17', alias: Hall")
    assert verified(text, pool, tmp_path).approximated == ("Hall: unknown: {{ x() }}",)


def test_a_cascade_through_a_script_names_it(pool, tmp_path):
    text = (
        script("{delay: 5}") + automation(BUTTON, "{action: script.s}") + automation(state("script.s", "to: 'off'"), ON)
    )
    (finding,) = verified(text, pool, tmp_path).findings
    assert "changes the state of script.s, which starts" in finding.message


@pytest.mark.parametrize(
    ("entity", "there", "gone"), [("binary_sensor.a", "on", "off"), ("person.a", "home", "not_home")]
)
def test_each_dropped_trigger_is_named(entity, there, gone, pool, tmp_path):
    home, away = state(entity, f"to: '{there}', id: in"), state(entity, f"to: '{gone}', id: out")
    arm, disarm = (call(f"switch.turn_{each}", "switch.alarm") for each in ("on", "off"))
    steps = f"{{if: {{condition: trigger, id: in}}, then: [{ON}, {disarm}], else: [{OFF}, {arm}]}}, {{delay: 120}}"
    (finding,) = verified(automation(f"{home}, {away}", steps), pool, tmp_path).findings
    assert all(each in finding.message for each in (f'to "{there}"', f'to "{gone}"', "light.hall", "switch.alarm"))


def test_a_pitfall_names_the_alias_and_describes_an_unknown_entity(pool, tmp_path):
    on, off = (f"{{action: switch.turn_{each}, target: {{area_id: den}}}}" for each in ("on", "off"))
    text = automation(BUTTON, f"{on}, {{delay: 600}}, {off}", "id: 0123abcd-4567-den, alias: Den, mode: restart")
    (finding,) = verified(text, pool, tmp_path).findings
    assert finding.message.endswith('in "Den" drops the run, which leaves a switch of the area den on.')


def test_a_timeline_tells_what_the_world_does_without_naming_a_rule(pool, tmp_path):
    low = "{trigger: numeric_state, entity_id: sun.sun, attribute: elevation, below: 0}"
    (tmp_path / "home.yaml").write_text(automation("{trigger: sun, event: sunset}", ON) + automation(low, OFF))
    project = home_assistant.read([tmp_path / "home.yaml"]).project
    report = call_verifier(pool, "verify", project)
    texts = [each.text for each in call_verifier(pool, "example", project, report.findings[0]).steps]
    assert "sun.sun.elevation becomes -0.01 (depending on where the sun stands at sunset)" in texts
    assert report.statistics.largest_partition == 2


@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("{{ distance(1, 2) > 3 and a == 'on' and a == 'off' }}", "that tests {{ distance(1, 2) > 3 and a == 'on' and"),
        ("{{ a == 'on' and a == 'off' }}", 'for light.hall.state == "on" and light.hall.state == "off" is'),
    ],
)
def test_a_dead_branch_is_told_in_its_own_words(test, words, pool, tmp_path):
    steps = f"""{{variables: {{a: "{{{{ states('light.hall') }}}}"}}}}, {ON}, {{if: "{test}", then: [{OFF}]}}"""
    (found,) = verified(automation(BUTTON, steps), pool, tmp_path).findings
    assert f"the branch {words}" in found.message
