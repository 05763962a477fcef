# ruff: noqa: E501 (YAML on one line reads best unbroken)
import json
import os
import re
from random import Random
from textwrap import dedent

import pytest

from tests.automations import REPORTS
from tests.language.strategies import EFFORT
from workbench.checks.validation import problems_in
from workbench.formats import home_assistant, project_file, registry
from workbench.formats.files import save_all
from workbench.language.printing import show, show_steps, show_triggers
from workbench.model.problems import ProblemsError
from workbench.model.refs import Ref

TRIGGER = "{trigger: event, event_type: e}"


def automation(name="a", triggers=TRIGGER, actions="{action: light.turn_on, entity_id: light.x}", more=""):
    return f"{{id: {name}, triggers: [{triggers}], actions: [{actions}], {more}}}"


@pytest.fixture
def read(tmp_path):
    def read(files, name=""):
        for path, text in files.items():
            (tmp_path / "config" / path).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "config" / path).write_text(dedent(text), encoding="utf-8")
        return registry.read([tmp_path / "config" / name])

    return read


@pytest.fixture
def one(read):
    return lambda rest="", **parts: read(
        {"configuration.yaml": f"automation: [{automation(**parts)}]\n{rest}"}
    ).project.rules[-1]


@pytest.mark.parametrize(
    ("trigger", "meaning"),
    [
        (
            "{platform: state, entity_id: 'A.b, a.c', to: 'on', for: '1:30'}",
            'a.b.state changes to "on" for 90min; a.c.state changes to "on" for 90min',
        ),
        ("{trigger: state, entity_id: a.b, to: 'on', for: 1:30}", 'a.b.state changes to "on" for 90s'),
        ("{trigger: state, entity_id: a.b}", "a.b.state updates"),
        ("{trigger: state, entity_id: a.b, to: null}", "a.b.state changes"),
        ("{trigger: state, entity_id: a.b, attribute: c, not_from: [x]}", 'a.b.c changes from not "x"'),
        (
            "{trigger: numeric_state, entity_id: a.b, above: 1, below: '2.5'}",
            "a.b.state > 1 and a.b.state < 2.5 becomes true",
        ),
        (
            "{trigger: light.turned_on, target: {entity_id: light.b}}",
            'light.b.state changes from not "unavailable" or "unknown" to "on"',
        ),
        ("{trigger: time, at: ['07:30', '22:00:05']}", "at 07:30; at 22:00:05"),
        ("{trigger: time_pattern, minutes: /5}", "every 5min"),
        ("{trigger: time_pattern, minutes: 5}", "every 1h plus 5min"),
        ("{trigger: sun, event: sunset, offset: '-00:30:00'}", "sunset - 30min"),
        ("{trigger: state, entity_id: sun.sun, to: below_horizon}", "sunset"),
        ("{trigger: event, event_type: e, event_data: {a: {b: 1}}, id: x}", 'event e(`a.b` = 1) as "x"'),
        ("{trigger: sun.sunrise, options: {offset: {minutes: 5}, offset_type: before}}", "sunrise - 5min"),
        (
            "{trigger: event.received, target: {entity_id: event.b}, options: {event_type: [x]}}",
            'event event.b(event_type = "x")',
        ),
        (
            "{trigger: mqtt, topic: t, payload: x, value_template: '{{ value_json.k }}'}",
            'event mqtt(topic = "t", `payload_json.k` = "x")',
        ),
        ("{trigger: state, entity_id: input_button.b}", "event input_button.b"),
        ("{trigger: webhook, webhook_id: w}", """event `webhook trigger`(settings = '{"webhook_id": "w"}')"""),
        (f"{{trigger: time, at: '07:00', enabled: false}}, {TRIGGER}", "event e"),
    ],
)
def test_triggers(trigger, meaning, one):
    assert show_triggers(one(triggers=trigger).on) == meaning


@pytest.mark.parametrize(
    ("condition", "meaning"),
    [
        ("{condition: time, after: '22:00', before: '06:00'}", "env.time_of_day >= 22:00 or env.time_of_day < 06:00"),
        ("{condition: sun, after: sunset, before: sunrise}", "env.since_sunset >= 0 or env.since_sunrise < 0"),
        ("{not: [{condition: state, entity_id: a.b, state: [x, y]}]}", 'not (a.b.state == "x" or a.b.state == "y")'),
        ("{condition: state, entity_id: group.g, state: 'on'}", 'light.p.state == "on" or light.q.state == "on"'),
        ("\"{{ is_state('a.b', 'on') and states('a.c') | float > 5 }}\"", 'a.b.state == "on" and a.c.state > 5'),
        ("\"{{ states('a.c') | float(0) < 5 }}\"", "not (a.c.state >= 5)"),
        ("\"{{ states('a.c') | int > 5 }}\"", "a.c.state >= 6"),
        ("\"{{ states.a.b.state not in ['x'] }}\"", 'not (a.b.state == "x")'),
        ("\"{{ states('a.c') == 5 or is_state('a.c', 5) or states.a.c.state in [1, 2] }}\"", "false"),
        ("\"{{ states('a.c') == '5' }}\"", "a.c.state == 5"),
        ("\"{{ states('a.c') > '10' }}\"", """unknown("{{ states('a.c') > '10' }}")"""),
        ("\"{{ has_value('a.c') }}\"", 'not (a.c.state == "unavailable" or a.c.state == "unknown")'),
        (
            "{condition: lock.is_locked, target: {entity_id: [lock.a, lock.b]}, options: {behavior: all}}",
            'lock.a.state == "locked" and lock.b.state == "locked"',
        ),
        ("'{{ trigger.event.data.k == 3 }}'", "event.k == 3"),
        ("'{{ now().hour >= 22 }}'", "env.time_of_day >= 22:00"),
        ("'{{ range(10**9) | list | length > 0 }}'", 'unknown("{{ range(10**9) | list | length > 0 }}")'),
    ],
)
def test_conditions(condition, meaning, one):
    assert show(one("group: {g: [light.p, light.q]}", more=f"conditions: [{condition}]").when) == meaning


HELPERS = """
group: {g: {entities: [light.p, switch.q]}}
scene: [{name: Film Night, entities: {light.p: off, light.q: {state: on, brightness: 9}}}]
script:
  put: {sequence: [{if: '{{ skip }}', then: [{stop: x}]}, {action: light.turn_on, target: {entity_id: '{{ which }}'}}]}
  timer: {sequence: [{delay: 5}, {action: light.turn_off, entity_id: light.p}]}
"""


@pytest.mark.parametrize(
    ("actions", "meaning"),
    [
        (
            "{service: light.turn_on, data: {entity_id: light.x, brightness_pct: 100}}",
            'light.x.state := "on"; light.x.brightness := 255',
        ),
        ("{action: light.turn_on, entity_id: light.x, data: {brightness: 0}}", 'light.x.state := "off"'),
        ("{action: homeassistant.turn_off, entity_id: group.g}", 'light.p.state := "off"; switch.q.state := "off"'),
        ("{action: light.turn_off, entity_id: group.g}", 'light.p.state := "off"'),
        (
            "{scene: scene.film_night}",
            'light.p.state := "off"; light.q.state := "on"; light.q.brightness := 9; raise scene.film_night',
        ),
        ("{action: script.put, data: {which: light.z, skip: false}}", 'light.z.state := "on"'),
        ("{action: script.put, data: {which: light.z, skip: true}}, {event: e}", "raise e"),
        ("{action: script.timer}", 'wait 5s; light.p.state := "off"'),
        ("{action: script.turn_on, entity_id: script.timer}", "raise script.timer"),
        ("{action: script.turn_off, entity_id: script.timer}", 'stop "script.timer"'),
        (
            "{action: select.select_option, entity_id: select.a, data: '{{ x }}'}",
            'select.a.state := unknown("{{ x }}")',
        ),
        ("{event: e, enabled: \"{{ is_state('a.b', 'x') }}\"}", 'if a.b.state == "x" { raise e }'),
        ("{condition: state, entity_id: a.b, state: x}, {event: e}", 'if a.b.state == "x" { raise e }'),
        (
            "{repeat: {for_each: [p, q], sequence: {action: fan.turn_on, target: {entity_id: 'fan.{{ repeat.item }}'}}}}",
            'fan.p.state := "on"; fan.q.state := "on"',
        ),
        (
            "{action: \"fan.turn_{{ 'on' if is_state('a.b', 'x') else 'off' }}\", entity_id: fan.p}",
            'if a.b.state == "x" { fan.p.state := "on" } else { fan.p.state := "off" }',
        ),
        (
            "{variables: {was: \"{{ is_state('a.b', 'x') }}\"}}, {delay: 1}, {if: '{{ was }}', then: {event: e}}",
            'wait 1s; if unknown("{{ was }}") { raise e }',
        ),
        (
            "{action: notify.me, data: {message: !secret word}}",
            """invoke notify.me with '{"message": "!secret word"}'""",
        ),
    ],
)
def test_actions(actions, meaning, one):
    rule = one(HELPERS, actions=actions)
    assert (show_steps(rule.then), rule.gaps) == (meaning, ())


@pytest.mark.parametrize(
    ("actions", "reason"),
    [
        ("{action: light.turn_on, target: {area_id: kitchen}}", "area kitchen"),
        ("{action: light.turn_on, target: {entity_id: '{{ x }}'}}", "is a template"),
        ("{action: light.turn_on, target: {entity_id: !secret x}}", "secret"),
        ("{action: light.turn_off, entity_id: all}", "reaches in all"),
        ("{action: '{{ x }}'}", "the action that it calls"),
        ("{action: script.absent}", "script.absent is not in"),
        ("{scene: scene.absent}", "scene.absent is not in"),
        (f"{{device_id: d, domain: light, type: turn_on, entity_id: {'a' * 32}}}", "which entity has the id"),
        ("{frobnicate: 1}", "says what it does"),
    ],
)
def test_an_unknown_target_is_a_located_gap(actions, reason, one):
    (gap,) = one(actions=actions).gaps
    assert reason in gap.reason and gap.reason.startswith("configuration.yaml, line 1")


def test_a_snapshot_holds_what_the_condition_has_found(one):
    saving = "{action: scene.create, data: {scene_id: s, snapshot_entities: [light.p, light.q]}}, {scene: scene.s}"
    rule = one(actions=saving, more="conditions: {condition: state, entity_id: light.p, state: 'on'}")
    assert show_steps(rule.then[1:]) == 'light.p.state := "on"; light.q.state := unknown("the saved state of light.q")'


def test_what_is_passed_over_is_said(read):
    text = automation(actions="{action: acme.shine, entity_id: light.x}")
    assert "acme.shine" in " ".join(map(str, read({"a.yaml": text}, "a.yaml").notes))


def test_the_registries_name_areas_and_ids(read):
    entities = [{"id": "a" * 32, "entity_id": "light.x", "device_id": "d"}]
    files = {
        "automations.yaml": f"- {automation(actions='{action: light.turn_on, target: {area_id: hall}}, {action: light.turn_off, target: {entity_id: ' + 'a' * 32 + '}}')}",
        ".storage/core.entity_registry": json.dumps({"data": {"entities": entities}}),
        ".storage/core.device_registry": json.dumps({"data": {"devices": [{"id": "d", "area_id": "hall"}]}}),
    }
    assert show_steps(read(files).project.rules[0].then) == 'light.x.state := "on"; light.x.state := "off"'


def test_the_registry_names_an_automation_whose_alias_has_changed(read):
    entities = [{"id": "a" * 32, "entity_id": "automation.old", "platform": "automation", "unique_id": "a"}]
    switching = automation("b", actions="{action: automation.turn_on, entity_id: [automation.old, automation.gone]}")
    imported = read(
        {
            "automations.yaml": f"- {automation(more='alias: New, initial_state: false')}\n- {switching}",
            ".storage/core.entity_registry": json.dumps({"data": {"entities": entities}}),
            ".storage/core.device_registry": json.dumps({"data": {"devices": []}}),
        }
    )
    assert (imported.project.rules[0].enabled, show(imported.project.rules[0].when)) == (
        True,
        'automation.old.state == "on"',
    )
    assert "automation.gone is switched" in " ".join(map(str, imported.notes))


@pytest.mark.parametrize(
    ("parts", "cause"),
    [
        ({"triggers": "{trigger: state, entity_id: a.b, to: on}"}, "needs quotes"),
        ({"triggers": "{trigger: time, at: 22:30:00}"}, "needs quotes"),
        ({"more": "trigger: []"}, "both 'trigger' and 'triggers'"),
        ({"more": "mode: Single"}, "found 'Single'"),
        ({"triggers": "{trigger: STATE, entity_id: a.b}"}, "not a kind of trigger"),
        ({"triggers": "{trigger: state, entity_id: a.b, too: x}"}, "no key 'too'"),
        ({"more": "conditions: {condition: State, entity_id: a.b}"}, "not a kind of condition"),
    ],
)
def test_what_home_assistant_refuses_is_said_to_be_refused(parts, cause, one):
    (gap,) = one(**parts).gaps
    assert "will not load" in gap.reason and cause in gap.reason


def test_every_way_to_include_and_a_blueprint(read, tmp_path):
    files = {
        "configuration.yaml": """
            homeassistant: {packages: !include_dir_named packages}
            automation: !include one.yaml
            automation b: !include_dir_list items
            automation c: !include_dir_merge_list lists
            script: !include_dir_merge_named scripts
            http: !include never_needed.yaml
        """,
        "one.yaml": f"# first\n- {automation('a', actions='{action: script.s}')}\n- {automation('off_', more='initial_state: false')}",
        "items/deep/b.yaml": automation("b"),
        "lists/c.yaml": "- {id: c, use_blueprint: {path: p.yaml, input: {lamp: light.c}}}",
        "packages/d.yaml": f"automation: [{automation('d')}]",
        "scripts/s.yaml": "s: {sequence: {event: from_script}}",
        "blueprints/automation/p.yaml": f"""
            blueprint: {{input: {{lamp: null, section: {{input: {{wait: {{default: 3}}}}}}}}}}
            trigger: {TRIGGER}
            action: [{{delay: !input wait}}, {{action: light.turn_on, entity_id: !input lamp}}]
        """,
    }
    imported = read(files)
    rules = {rule.id: rule for rule in imported.project.rules}
    assert [name for name, rule in rules.items() if rule.enabled and not rule.gaps] == list("abcd")
    assert show_steps(rules["a"].then + rules["c"].then) == 'raise from_script; wait 3s; light.c.state := "on"'
    place = imported.places[Ref("rule", "a")]
    assert (place.path, place.line) == (tmp_path / "config" / "one.yaml", 2)
    assert project_file.read(project_file.write(imported.project)) == imported.project


def test_an_export_reads_back_in_its_surroundings(read, tmp_path):
    actions = "{scene: scene.film_night}, {action: script.turn_on, entity_id: script.timer}, {action: light.toggle, entity_id: group.g}"
    files = {
        "configuration.yaml": f"automation: [{automation(actions=actions)}, {{id: b, use_blueprint: {{path: p.yaml}}}}]\nhttp: {{password: hunter2}}{HELPERS}",
        "blueprints/automation/p.yaml": f"blueprint: {{}}\ntriggers: {TRIGGER}\nactions: {{event: f}}",
    }
    project = read(files).project
    save_all(registry.render(project, tmp_path / "out.yaml"))
    assert home_assistant.read([tmp_path / "out.yaml"], project.surroundings).project.rules == project.rules
    assert "hunter2" not in project_file.write(project)


def test_one_broken_part_loses_no_other(read):
    files = {
        "configuration.yaml": "automation: !include a.yaml\nautomation b: !include absent.yaml",
        "a.yaml": f"- {automation('a')}\n- id: [oops\n  alias: x\n- {automation('c')}\n- {automation('c')}",
    }
    rules = read(files).project.rules
    assert [rule.id for rule in rules if not rule.gaps] == ["a", "c"]
    first, repeated, second = (rule.gaps[0].reason for rule in rules if rule.gaps)
    assert first.startswith("a.yaml, line 3: this is not valid YAML")
    assert "has the id 'c' too" in repeated
    assert second.startswith("configuration.yaml, line 2: absent.yaml")


@pytest.mark.parametrize(
    ("include", "cause"),
    [
        ("!include secrets.yaml", "never read"),
        ("!include link_to_secrets.yaml", "never read"),
        ("!include ../outside/a.yaml", "outside the imported folder"),
        ("!include_dir_merge_list ../outside", "outside the imported folder"),
        ("!include link_out.yaml", "outside the imported folder"),
        ("!include cycle.yaml", "includes itself"),
        ("!include nested_cycle.yaml", "includes itself"),
    ],
)
def test_includes_stay_inside_and_away_from_secrets(include, cause, read, tmp_path):
    hidden = f"- {automation('hidden')}"
    (tmp_path / "config").mkdir()
    os.symlink("secrets.yaml", tmp_path / "config" / "link_to_secrets.yaml")
    os.symlink("../outside/a.yaml", tmp_path / "config" / "link_out.yaml")
    files = {"secrets.yaml": hidden, "../outside/a.yaml": hidden, "cycle.yaml": "!include cycle.yaml"}
    files["nested_cycle.yaml"] = "{triggers: [], actions: !include nested_cycle.yaml }"
    imported = read(files | {"configuration.yaml": f"automation: {include}"})
    (rule,) = imported.project.rules
    assert cause in rule.gaps[0].reason and "hidden" not in repr(imported.project)


BOMB = "".join(f"  k{level}: &k{level} [{', '.join([f'*k{level - 1}'] * 9)}]\n" for level in range(1, 12))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"- id: a\n  k0: &k0 x\n{BOMB}", "limit"),
        ("- id: a\n  k: " + "[" * 100_000, "nest"),
        ("- &a {id: a, k: *a}", "no complete anchor"),
        (f"- {automation(actions='{repeat: {count: 20, sequence: ' * 6 + '{event: e}' + '}}' * 6)}", "limit"),
        (
            f"- {automation(actions=', '.join(['{condition: state, entity_id: a.b, state: x}'] * 2000) + ', {event: e}')}",
            "nested",
        ),
    ],
    ids=["aliases", "nesting", "alias cycle", "repeats", "guards"],
)
def test_limits(text, cause, read):
    first, second = read({"a.yaml": f"{text}\n- {automation('b')}"}, "a.yaml").project.rules
    assert cause in first.gaps[0].reason and not second.gaps


@pytest.mark.parametrize("text", ["", "just words", "light: {}", "a: [", "blueprint: {}"])
def test_a_file_without_automations_is_refused(text, read):
    with pytest.raises(ProblemsError, match=r"a\.yaml"):
        read({"a.yaml": text}, "a.yaml")


def test_damaged_files_are_read_or_refused_and_can_be_saved(tmp_path):
    random = Random(1)
    samples = [path.read_text() for path in sorted(REPORTS.glob("*.yaml"))]
    samples += [
        f"automation: [{automation(actions=case[0])}]\n{HELPERS}" for case in test_actions.pytestmark[0].args[1]
    ]
    samples += [f"- {automation(triggers=case[0])}" for case in test_triggers.pytestmark[0].args[1]]
    samples += [f"- {automation(more=f'conditions: [{case[0]}]')}" for case in test_conditions.pytestmark[0].args[1]]
    junk = [
        "[]",
        "{}",
        "null",
        "1",
        "-1.5",
        ".nan",
        "on",
        "''",
        "[[x]]",
        "{a: b}",
        "[{a: b}]",
        "!secret x",
        "!input x",
        "'{{ x }}'",
        "é",
        "1e999",
    ]
    for _ in range(600 * EFFORT):
        text = random.choice(samples)
        spots = list(re.finditer(r"(?<=: )[\w.:'/-]+|\w+(?=: )", text))
        spot = random.choice(spots)
        text = text[: spot.start()] + random.choice([*junk, random.choice(spots)[0]]) + text[spot.end() :]
        (tmp_path / "a.yaml").write_text(text, encoding="utf-8")
        try:
            project = registry.read([tmp_path / "a.yaml"]).project
            assert project_file.read(project_file.write(project)) == project, text
            assert not problems_in(project), text
            registry.render(project, tmp_path / "out.yaml")
        except ProblemsError as error:
            assert all(problem.place.startswith((str(tmp_path), "rule ")) for problem in error.problems), text
