# ruff: noqa: E501 (YAML on one line reads best unbroken)
"""What calls, scripts and entities expand to. How the result runs is compared with Home Assistant elsewhere."""

import re

import pytest
from msgspec.structs import replace

from tests.automations import decide, declaring, rule
from tests.home_files import BUTTON, ON, automation, call, imported, verified
from workbench.checks.validation import problems_in
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.home import unknowns, with_found_gaps
from workbench.language.parsing import parse_property, parse_steps, parse_variable
from workbench.language.printing import show, show_steps, show_triggers
from workbench.model.project import Project
from workbench.model.rules import Effect

HOME = """\
group: {g: {entities: [light.p, switch.q]}}
light: [{platform: group, name: Room, entities: [light.p, light.r]}]
input_number: {n: {min: 0, max: 5}}
input_select: {mode: {options: [day, night]}}
scene: [{name: Film, entities: {light.p: off, light.r: {state: on, brightness: 9}, input_select.mode: night}}]
template:
  - binary_sensor: {name: Dark, state: "{{ states('sensor.lux') | float(0) < 50 }}"}
  - switch: {name: Both, turn_on: {action: light.turn_on, entity_id: light.p}, turn_off: []}
script:
  put: {sequence: [{if: '{{ skip }}', then: [{stop: x}]}, {action: light.turn_on, target: {entity_id: '{{ which }}'}}]}
  down: {mode: parallel, sequence: [{event: e, event_data: {n: '{{ n }}'}}, {condition: '{{ n > 1 }}'}, {action: script.down, data: {n: '{{ n - 1 }}'}}]}
  tell: {sequence: [{if: '{{ x }}', then: [{action: notify.a}], else: [{action: notify.b}]}]}
  broken: {sequence: [{action: input_number.set_value, entity_id: input_number.n, data: {value: 6}}]}
automation:
"""
IS_X = "{condition: state, entity_id: a.b, state: x}"


@pytest.fixture
def first(tmp_path):
    return lambda *parts, rest="": expanded(imported(HOME + automation(*parts) + rest, tmp_path)).rules[0]


def told(steps):
    """Without the serial numbers of locals."""
    return re.sub(r"(saved|arm) \d+", r"\1", show_steps(steps).replace(".state", ""))


ACTIONS = {
    call("light.turn_on", "light.x", "brightness_pct: 100"): 'light.x := "on"; light.x.brightness := 255',
    call("light.turn_on", "light.x", "brightness: 0"): 'light.x := "off"',
    call(
        "light.toggle", "light.x", "brightness: 5"
    ): 'if light.x == "on" { light.x := "off" } else { light.x := "on"; light.x.brightness := 5 }',
    call("homeassistant.turn_off", "[group.g, cover.c]"): 'light.p := "off"; switch.q := "off"',
    "{action: light.turn_off, target: {entity_id: [group.g, light.x], exclude: {entity_id: light.p}}}": 'light.x := "off"',
    call("light.turn_off", "light.room"): 'light.p := "off"; light.r := "off"',
    call("switch.turn_on", "switch.both"): 'switch.both := "on"; light.p := "on"',
    "{scene: scene.film}": 'light.p := "off"; light.r := "on"; light.r.brightness := 9; input_select.mode := "night"; raise scene.film',
    "{action: script.put, data: {which: light.z}}": 'light.z := "on"',
    "{action: script.put, data: {which: light.z, skip: true}}, {event: e}": "raise e",
    "{action: script.down, data: {n: 2}}": "raise e(n = 2); raise e(n = 1)",
    "{action: script.tell}": 'invoke script.tell.run with "{}"',
    "{action: script.broken}, {event: e}": "stop; raise e",
    call("input_select.select_option", "input_select.mode", "option: noon") + ", {event: e}": "stop; raise e",
    f"{{sequence: [{IS_X}, {{event: e}}]}}, {{event: f}}": 'if a.b == "x" { raise e }; raise f',
    "{repeat: {for_each: [p, q], sequence: {action: fan.turn_on, target: {entity_id: 'fan.{{ repeat.item }}'}}}}": 'fan.p := "on"; fan.q := "on"',
    "{action: \"fan.turn_{{ 'on' if is_state('a.b', 'x') else 'off' }}\", entity_id: fan.p}": 'if a.b == "x" { fan.p := "on" } else { fan.p := "off" }',
    "{action: \"notify.{{ states('a.b') }}\"}": "invoke `notify.{{ states('a.b') }}`.call",
    "{variables: {was: \"{{ is_state('a.b', 'x') }}\"}}, {delay: 1}, {if: '{{ was }}', then: {event: e}}": 'if a.b == "x" { saved := true } else { saved := false }; wait 1s; if saved { raise e }',
    f"{{variables: {{e: 1}}}}, {{if: [{IS_X}], then: {{variables: {{e: 2}}}}}}, {{delay: '{{{{ e }}}}'}}": 'if a.b == "x" { arm := true } else { arm := false }; if arm { wait 2s } else { wait 1s }',
    "{delay: {minutes: \"{{ states('input_number.n') | float + 1 }}\"}}": """wait template("{\\"minutes\\": \\"{{ states('input_number.n') | float + 1 }}\\"}") at most 6min""",
    call(
        "number.set_value", "number.x", "value: \"{{ states('sensor.t') | float * 2 }}\""
    ): "if not (sensor.t >= 0 or sensor.t < 0) { stop }; number.x := 2 * sensor.t",
}


@pytest.mark.parametrize("actions", ACTIONS)
def test_actions(actions, first):
    assert told(first(BUTTON, actions).then) == ACTIONS[actions]


@pytest.mark.parametrize(
    ("trigger", "meaning"),
    [
        ("{trigger: state, entity_id: a.b, from: '*', to: '5'}", "a.b.state changes to 5"),
        ("{trigger: state, entity_id: input_number.n, to: ['5', '4.0']}", 'input_number.n.state changes to "5" or 4'),
        ("{trigger: state, entity_id: sun.sun, to: below_horizon}", "sunset"),
        ("{trigger: time, at: {entity_id: sensor.sun_next_setting, offset: -60}}", "sunset - 1min"),
        (
            "{trigger: state, entity_id: light.room, to: 'on'}",
            'light.p.state == "on" or light.r.state == "on" becomes true',
        ),
        (
            "{trigger: state, entity_id: binary_sensor.dark, to: 'off', for: 5}",
            "sensor.lux.state >= 50 becomes true for 5s",
        ),
        (
            "{trigger: light.turned_on, target: {entity_id: light.b}}",
            'light.b.state changes from not "unavailable" or "unknown" to "on"',
        ),
        (
            "{trigger: event.received, target: {entity_id: event.b}, options: {event_type: [x]}}",
            'event event.b(event_type = "x")',
        ),
        (
            "{trigger: mqtt, topic: t, payload: x, value_template: '{{ value_json.k }}'}",
            'event mqtt(topic = "t", `payload_json.k` = "x")',
        ),
    ],
)
def test_triggers(trigger, meaning, first):
    assert show_triggers(first(trigger, "").on) == meaning


@pytest.mark.parametrize(("hold", "meaning"), [(60, 'a.b.state == "x"'), (59, "false")])
def test_a_trigger_tells_how_long_its_state_has_held(hold, meaning, first):
    condition = "conditions: {condition: state, entity_id: a.b, state: x, for: 60}"
    assert show(first(f"{{trigger: state, entity_id: a.b, to: x, for: {hold}}}", "", condition).when) == meaning


@pytest.mark.parametrize(
    "condition",
    [
        "{condition: state, entity_id: input_boolean.b, state: 'on', for: LENGTH}",
        "'{{ now() - states.input_boolean.b.last_changed > timedelta(seconds=LENGTH) }}'",
        "\"{{ as_timestamp(now()) - as_timestamp(state_attr('automation.a', 'last_triggered'), 0) > LENGTH }}\"",
    ],
)
@pytest.mark.parametrize(("length", "status"), [(59, "violated"), (61, "holds")])
def test_an_age_is_kept_by_the_clock(condition, length, status, pool, tmp_path):
    steps = f"{call('input_boolean.turn_on', 'input_boolean.b')}, {{delay: 60}}, {{if: [{condition}], then: {ON}}}"
    first = "conditions: {condition: state, entity_id: input_boolean.b, state: 'off'}"
    project = imported(automation(BUTTON, steps.replace("LENGTH", str(length)), f"alias: a, {first}"), tmp_path)
    project = declaring(project, "light.hall.state", '"off"')
    assert decide(project, 'never light.hall.state == "on"', pool).status == status


def test_an_unknown_level_is_zero_for_all_entities_of_a_call_or_for_none(first):
    steps = first(BUTTON, call("light.turn_on", "[light.x, light.y]", "brightness: '{{ f() }}'")).then
    assert told(steps).count("is zero") == 1
    assert told(steps).count(':= "off"') == 2


@pytest.mark.parametrize(
    ("topic", "subscription", "is_heard"),
    [
        ("z-2/X/set", "z-2/+", False),
        ("z-2/X/set", "other/#", False),
        ("z-2/X/set", "z-2/+/set", True),
        ("z-2/X/set", "z-2/#", True),
        ("z-2/X", "+/a/b", True),
        ("X", "z-2/+", True),
    ],
)
def test_a_partly_known_topic_reaches_the_wildcards_that_it_can_fit(topic, subscription, is_heard, first):
    publish = f"{{action: mqtt.publish, data: {{topic: '{topic.replace('X', '{{ f() }}')}'}}}}"
    steps = first(BUTTON, publish, rest=automation(f"{{trigger: mqtt, topic: '{subscription}'}}", ON)).then
    assert ("raise mqtt" in told(steps)) == is_heard


def test_a_device_that_is_unavailable_is_skipped_where_a_rule_can_tell(first):
    watcher = automation("{trigger: state, entity_id: [light.x, input_boolean.y]}", "")
    steps = first(BUTTON, call("homeassistant.turn_on", "[light.x, input_boolean.y, light.z]"), rest=watcher).then
    assert (
        told(steps) == 'if not (light.x == "unavailable") { light.x := "on" }; input_boolean.y := "on"; light.z := "on"'
    )


@pytest.mark.parametrize(
    ("action", "reached"),
    [
        ("{action: light.turn_on, target: {area_id: kitchen}}", "light.hall light.yard"),
        (call("light.turn_on", "'light.h{{ f() }}'"), "light.hall"),
        (call("homeassistant.turn_on", "!secret x "), "light.hall light.yard switch.pump"),
        (f"{{device_id: d, domain: switch, type: turn_on, entity_id: {'a' * 32}}}", "switch.pump"),
        (call("light.turn_on", "group.absent"), "light.hall light.yard"),
        ("{scene: scene.absent}", "light.hall light.yard switch.pump"),
    ],
)
def test_an_unknown_target_may_be_any_fitting_entity_until_the_user_explains_it(action, reached, tmp_path):
    others = call("homeassistant.turn_off", "[light.hall, light.yard, switch.pump]")
    project = imported(automation(BUTTON, action, "id: a") + automation(BUTTON, others), tmp_path)

    def switched_on(project):
        return " ".join(re.findall(r'(\w+\.\w+) := "on"', told(expanded(project).rules[0].then)))

    assert switched_on(project) == reached
    (gap,) = unknowns(project)["a"]
    (cause,) = (each for each in expanded(project).rules[0].then if getattr(each, "thing", "") == gap.thing)
    accepting = replace(project.rules[0], gaps=(replace(gap, accepted="none of ours"),))
    for explained in (
        replace(project, effects=(Effect(cause, parse_variable("env.light"), "raises"),)),
        replace(project, rules=(accepting, project.rules[1])),
    ):
        assert (switched_on(explained), unknowns(explained)) == ("", {})


@pytest.mark.parametrize(
    ("one", "other", "status"),
    [
        ("area_id: hall", "area_id: hall", "conflicts"),
        ("area_id: hall", "area_id: yard", "clean"),
        ("area_id: hall", "label_id: night", "unverified"),
        ("entity_id: '{{ f() }}'", "entity_id: '{{ g() }}'", "unverified"),
    ],
)
def test_two_unknown_targets_may_share_an_entity_that_no_rule_names(one, other, status, pool, tmp_path):
    calls = (f"{{action: light.turn_{state}, target: {{{target}}}}}" for state, target in (("on", one), ("off", other)))
    assert verified("".join(automation(BUTTON, each) for each in calls), pool, tmp_path).status == status


@pytest.mark.parametrize("action", ["{action: script.absent}", "{action: '{{ f() }}'}"])
def test_a_call_that_may_do_anything_is_a_gap(action, tmp_path):
    (gap,) = with_found_gaps(imported(automation(BUTTON, action), tmp_path)).rules[0].gaps
    assert "is not known" in gap.reason


@pytest.mark.parametrize("step", ["do light.turn_off(light.p)", "invoke light.p.turn_off"])
def test_a_drawn_call_means_what_an_imported_one_does(step):
    project = expanded(Project(rules=(rule("r", "event e", step),)))
    assert project.rules[0].then == parse_steps('light.p.state := "off"')
    assert expanded(project) == project


def test_an_entity_needs_its_property_and_a_property_a_state_that_the_entity_has(tmp_path):
    project = imported(automation(BUTTON, call("light.turn_on", "light.p")), tmp_path)
    claim = parse_property('never light.p.state == "open"', "p")
    project = replace(project, rules=(*project.rules, rule("r", "event e", 'light.p := "off"')), properties=(claim,))
    first, second = (each.message for each in problems_in(project))
    assert "write light.p.state" in first and 'cannot be "open"' in second
