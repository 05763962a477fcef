"""What the files tell of an unknown narrows it, and leaves it every outcome that it can have."""

import pytest

from tests.home_files import BUTTON, MOTION, OFF, ON, automation, call, event, state, verified

SENTENCE = "{trigger: conversation, command: hello}"


def faults(text, pool, tmp_path):
    findings = verified(text, pool, tmp_path).findings
    return [(each.kind, each.severity) for each in findings if each.severity != "info"]


def has_race(text, pool, tmp_path):
    return ("state_conflict", "error") in faults(text, pool, tmp_path)


@pytest.mark.parametrize("pick", ["[states('sensor.a') | int(0)]", " | random"])
@pytest.mark.parametrize(("last", "races"), [("light.b", False), ("light.hall", True), ("group.b", True)])
def test_an_item_of_a_list_is_none_but_its_entities(pick, last, races, pool, tmp_path):
    names = [*(f"light.a{serial}" for serial in range(9)), last]
    text = automation(BUTTON, call("light.turn_on", f'"{{{{ {names}{pick} }}}}"')) + automation(BUTTON, OFF)
    assert has_race(text, pool, tmp_path) == races


@pytest.mark.parametrize(
    ("delay", "severity"),
    [
        ("'00:{{ range(10, 30) | random }}:00'", "warning"),
        ("{seconds: '{{ range(90, 120) | random | int }}'}", "warning"),
        ("{seconds: '{{ range(30, 120) | random }}'}", "error"),
        ("'00:{{ range(30) | random }}:00'", "error"),
    ],
)
def test_a_loop_is_slow_if_its_random_delay_is_never_short(delay, severity, pool, tmp_path):
    text = automation(event("again"), f"{{delay: {delay}}}, {{event: again}}")
    assert faults(text, pool, tmp_path) == [("loop", severity)]


@pytest.mark.parametrize(("seconds", "races"), [(59, False), (60, True), (90, True)])
def test_a_random_delay_meets_another_from_its_least_length_on(seconds, races, pool, tmp_path):
    random = automation(BUTTON, f"{{delay: '{{{{ range(60, 120) | random }}}}'}}, {ON}")
    assert has_race(random + automation(BUTTON, f"{{delay: {seconds}}}, {OFF}"), pool, tmp_path) == races


@pytest.mark.parametrize(
    ("agent", "races"), [("conversation.chat", False), ("conversation.home_assistant", True), ("'{{ x() }}'", True)]
)
def test_only_the_built_in_agent_fires_sentence_triggers(agent, races, pool, tmp_path):
    asks = f"{{action: conversation.process, data: {{text: hello, agent_id: {agent}}}}}"
    assert has_race(automation(MOTION, f"{asks}, {ON}") + automation(SENTENCE, OFF), pool, tmp_path) == races


def test_template_lights_that_switch_unknown_areas_are_written_out_once(pool, tmp_path):
    def light(name, more=""):
        steps = f"[{{action: light.turn_off, target: {{area_id: {name}}}}}, {more}]"
        return f"{{name: {name}, turn_on: [{{event: e}}], turn_off: {steps}}}"

    lights = [*(light(f"room_{serial}") for serial in range(11)), light("den", call("switch.turn_off", "switch.a"))]
    text = f"template: {{light: [{', '.join(lights)}]}}\nautomation:\n"
    text += automation(BUTTON, call("light.turn_off", "light.room_0"))
    report = verified(text + automation(BUTTON, call("switch.turn_on", "switch.a")), pool, tmp_path)
    assert [each.reason for each in report.unverified] == ["possible"]
    assert [each.variable.owner for each in report.findings if each.kind == "state_conflict"] == ["switch.a"]


@pytest.mark.parametrize(
    ("steps", "races"), [(ON, True), (f"{{if: '{{{{ slot }}}}', then: [{ON}]}}", True), (OFF, False)]
)
def test_an_intent_script_can_race_with_what_it_sets_off(steps, races, pool, tmp_path):
    text = f"intent_script: {{LightUp: {{action: [{steps}]}}, Greet: {{speech: {{text: Hi}}}}}}\nautomation:\n"
    assert has_race(text + automation(state("light.hall", "to: 'on'"), OFF), pool, tmp_path) == races


@pytest.mark.parametrize(("name", "races"), [("entity_id", False), ("data.entity_id", True), ("context.id", True)])
def test_an_event_has_its_data_under_data_alone(name, races, pool, tmp_path):
    text = automation(BUTTON, call("light.turn_on", f"'{{{{ trigger.event.{name} }}}}'")) + automation(BUTTON, OFF)
    assert has_race(text, pool, tmp_path) == races


@pytest.mark.parametrize(
    ("delay", "may_be_zero"),
    [
        ("'{{ x() }}'", True),
        ("{minutes: \"{{ states('input_number.from_zero') }}\"}", True),
        ("\"00:{{ states('input_number.from_a_half') | int }}\"", True),
        ("'{{ range(0, 5) | random }}'", True),
        ("\"00:{{ states('input_number.from_one') | round(0) }}\"", False),
        ("{minutes: \"{{ states('input_number.from_a_half') }}\"}", False),
        ("{minutes: '{{ x() }}', seconds: 5}", False),
        ("'00:{{ x() }}:30'", False),
        ("'{{ range(1, 5) | random }}'", False),
    ],
)
def test_a_delay_that_may_be_zero_may_be_skipped(delay, may_be_zero, pool, tmp_path):
    helpers = "{from_zero: {min: 0, max: 9}, from_a_half: {min: 0.5, max: 9}, from_one: {min: 1, max: 9}}"
    rules = automation(BUTTON, f"{{delay: {delay}}}, {ON}") + automation(BUTTON, OFF)
    findings = verified(f"input_number: {helpers}\nautomation:\n{rules}", pool, tmp_path).findings
    assert [each.certain for each in findings if each.kind == "state_conflict"] == [False] * may_be_zero


def test_a_race_after_a_delay_of_unknown_length_is_certain(pool, tmp_path):
    relay = automation(BUTTON, "{delay: '{{ x() }}'}, {event: go}")
    text = relay + automation(event("go"), ON) + automation(event("go"), OFF)
    assert [each.certain for each in verified(text, pool, tmp_path).findings if each.kind == "state_conflict"] == [True]


def test_a_test_that_is_too_large_is_still_decided_for_a_trigger_that_has_no_part_in_it(pool, tmp_path):
    parity = "".join(f"{{% set x = x != is_state('switch.s{index}', 'on') %}}" for index in range(5))
    value = f"{{% set x = false %}}{{% if trigger.id == 'a' %}}{parity}{{% endif %}}{{{{ x }}}}"
    triggers = f"{{trigger: event, event_type: other, id: a}}, {BUTTON}"
    steps = f'{{variables: {{v: "{value}"}}}}, {{if: "{{{{ v != (v != (v != (v != v))) }}}}", then: [{ON}]}}'
    assert not has_race(automation(triggers, steps) + automation(BUTTON, OFF), pool, tmp_path)


@pytest.mark.parametrize(("last", "status"), [("light.b", "clean"), ("light.hall", "conflicts")])
def test_a_list_that_a_loop_builds_is_repeated_item_by_item(last, status, pool, tmp_path):
    items = (
        f"{{% set ns = namespace(lit=[]) %}}{{% for each in ['light.a', '{last}'] %}}"
        "{% if is_state(each, 'off') %}{% set ns.lit = ns.lit + [each] %}{% endif %}{% endfor %}{{ ns.lit }}"
    )
    step = f"""{{repeat: {{for_each: "{items}", sequence: [{call("light.turn_on", "'{{ repeat.item }}'")}]}}}}"""
    assert verified(automation(BUTTON, step) + automation(BUTTON, OFF), pool, tmp_path).status == status


@pytest.mark.parametrize(("status", "loops"), [("completed", False), ("needs_action", True)])
def test_completing_an_item_makes_no_list_longer(status, loops, pool, tmp_path):
    grown = "conditions: '{{ trigger.to_state.state | int(0) > trigger.from_state.state | int(0) }}'"
    text = automation(state("todo.a"), call("todo.update_item", "todo.a", f"item: x, status: {status}"), grown)
    assert (verified(text, pool, tmp_path).status != "clean") == loops


@pytest.mark.parametrize(("least", "races"), [(10, False), (0, True)])
def test_a_helper_gets_a_number_within_the_bounds_of_its_template(least, races, pool, tmp_path):
    value = f"value: '{{{{ [{least}, [distance(1, 2), 50] | min] | max }}}}'"
    text = automation(BUTTON, f"{call('input_number.set_value', 'input_number.n', value)}, {ON}")
    text += automation("{trigger: numeric_state, entity_id: input_number.n, below: 5}", OFF)
    assert has_race(text, pool, tmp_path) == races


def test_an_action_that_is_none_fails_and_is_no_unknown(pool, tmp_path):
    step = """{action: "{{ {'a': 'notify.a'}.get(states('sensor.who')) }}"}"""
    assert verified(automation(BUTTON, step), pool, tmp_path).status == "clean"


@pytest.mark.parametrize(
    "step", [call("light.turn_on", "\"{{ states('sensor.lamp') }}\""), call("scene.turn_on", "scene.unlisted")]
)
@pytest.mark.parametrize(("source", "races"), [("off", True), ("unavailable", False)])
def test_an_unknown_call_brings_no_device_back(step, source, races, pool, tmp_path):
    text = automation(BUTTON, step) + automation(state("light.hall", f"from: '{source}', to: 'on'"), OFF)
    assert has_race(text, pool, tmp_path) == races
