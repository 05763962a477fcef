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
from workbench.ir.lower.expansion import expanded
from workbench.language.printing import show, show_steps, show_triggers
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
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


HELPERS = """
group: {g: {entities: [light.p, switch.q]}}
scene: [{name: Film Night, entities: {light.p: off, light.q: {state: on, brightness: 9}}}]
script:
  timer: {sequence: [{delay: 5}, {action: light.turn_off, entity_id: light.p}]}
"""
TRIGGERS = {
    "{platform: state, entity_id: 'A.b, a.c', to: 'on', for: '1:30'}": 'a.b.state changes to "on" for 90min; a.c.state changes to "on" for 90min',
    "{trigger: state, entity_id: a.b, to: '5', for: 1:30}": 'a.b.state changes to "5" for 90s',
    "{trigger: state, entity_id: a.b}": "a.b.state updates",
    "{trigger: state, entity_id: a.b, to: null}": "a.b.state changes",
    "{trigger: state, entity_id: a.b, attribute: c, not_from: [x]}": 'a.b.c changes from not "x"',
    "{trigger: numeric_state, entity_id: a.b, above: 1, below: 1e3}": "a.b.state > 1 and a.b.state < 1000 becomes true",
    "{trigger: template, value_template: '{{ x }}', for: 5}": 'template("{{ x }}") becomes true for 5s',
    "{trigger: time, at: ['07:30', '22:00:05']}": "at 07:30; at 22:00:05",
    "{trigger: time, at: '07:30', weekday: mon}": """trigger time with '{"at": "07:30", "weekday": "mon"}'""",
    "{trigger: time_pattern, minutes: 5}": "every 1h plus 5min",
    "{trigger: sun, event: sunset, offset: '-00:30:00'}": "sunset - 30min",
    "{trigger: event, event_type: e, event_data: {a: {b: '1'}}, id: x}": 'event e(`a.b` = "1") as "x"',
    "{trigger: light.turned_on, target: {area_id: b}}": """trigger light.turned_on with '{"target": {"area_id": "b"}}'""",
    f"{{trigger: time, at: '07:00', enabled: false}}, {TRIGGER}": "event e",
}
CONDITIONS = {
    "{condition: time, after: '22:00', before: '06:00'}": "env.time_of_day >= 22:00 or env.time_of_day < 06:00",
    "{condition: sun, after: sunset, before: sunrise}": "env.since_sunset >= 0 or env.since_sunrise < 0",
    "{not: [{condition: state, entity_id: a.b, state: [x, y]}]}": 'not (a.b.state == "x" or a.b.state == "y")',
    "{condition: state, entity_id: group.g, state: 'on'}": 'group.g.state == "on"',
    "{condition: []}": "true",
    "'{{ now().hour >= 22 }}'": 'template("{{ now().hour >= 22 }}")',
    "{condition: state, entity_id: a.b, state: x, for: 5, alias: y}": """condition('{"condition": "state", "entity_id": "a.b", "state": "x", "for": 5}')""",
}
ACTIONS = {
    "{service: light.turn_on, data: {entity_id: light.X, brightness: 9}}": """do light.turn_on(light.x) with '{"brightness": 9}'""",
    "{action: light.turn_on, target: {area_id: hall}, continue_on_error: true}": """do light.turn_on at '{"area_id": "hall"}' despite errors""",
    "{action: script.timer, data: {entity_id: a.b}, response_variable: r}": """do script.timer with '{"entity_id": "a.b"}' into r""",
    "{action: 'fan.turn_{{ x }}', target: {entity_id: '{{ y }}'}, data: '{{ z }}'}": """do `fan.turn_{{ x }}`(`{{ y }}`) with '{"*": "{{ z }}"}'""",
    "{sequence: {action: script.a}, continue_on_error: true}": "sequence despite errors { do script.a }",
    "{action: notify.me, data: {message: !secret word}}": """do notify.me with '{"message": "!secret word"}'""",
    "{scene: scene.film_night}, {delay: 5, enabled: false}": "do scene.turn_on(scene.film_night)",
    "{device_id: d, domain: cover, type: open, entity_id: cover.a}": "do cover.open_cover(cover.a)",
    "{variables: {a: 1, b: '{{ a }}'}}, {stop: x}": 'let a = 1; let b = "{{ a }}"; stop',
    "{condition: state, entity_id: a.b, state: x}, {event: e}": 'require a.b.state == "x"; raise e',
    "{event: e, event_data: {k: '{{ x }}'}, enabled: '{{ y }}'}": 'if template("{{ y }}") { raise e(k = template("{{ x }}")) }',
    "{choose: [{conditions: '{{ x }}', sequence: {delay: 1}}], default: {delay: '{{ y }}'}}": 'choose { when template("{{ x }}") { wait 1s } else { wait template("{{ y }}") } }',
    "{repeat: {count: 3, sequence: {sequence: {event: e}}}}": "repeat 3 times { sequence { raise e } }",
    "{repeat: {for_each: [p], sequence: []}}, {repeat: {until: '{{ x }}', sequence: []}}": """repeat for each json '["p"]' {  }; repeat {  } until template("{{ x }}")""",
    "{parallel: [{event: e}, {sequence: [{delay: 1}, {event: f}]}]}": "parallel { { raise e } { wait 1s; raise f } }",
    "{wait_template: '{{ x }}', timeout: {minutes: '{{ y }}'}, continue_on_timeout: false}": """wait until template("{{ x }}") within template('{"minutes": "{{ y }}"}') else stop""",
}


@pytest.mark.parametrize("trigger", TRIGGERS)
def test_triggers(trigger, one):
    assert show_triggers(one(triggers=trigger).on) == TRIGGERS[trigger]


@pytest.mark.parametrize("condition", CONDITIONS)
def test_conditions(condition, one):
    assert show(one(HELPERS, more=f"conditions: [{condition}]").when) == CONDITIONS[condition]


@pytest.mark.parametrize("actions", ACTIONS)
def test_actions(actions, one):
    rule = one(HELPERS, actions=actions)
    assert (show_steps(rule.then), rule.gaps) == (ACTIONS[actions], ())


@pytest.mark.parametrize(
    "parts",
    [
        *({"triggers": each} for each in TRIGGERS),
        *({"more": f"conditions: [{each}]"} for each in CONDITIONS),
        *({"actions": each} for each in ACTIONS),
    ],
    ids=repr,
)
def test_what_is_read_is_written_again_without_its_text(parts, one, tmp_path):
    rule = one(**parts)
    save_all(registry.render(Project(rules=(rule,)), tmp_path / "out.yaml"))
    (again,) = registry.read([tmp_path / "out.yaml"]).project.rules
    assert (again.on, again.when, again.then, again.gaps) == (rule.on, rule.when, rule.then, ())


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
    assert show_steps(expanded(read(files).project).rules[0].then) == 'light.x.state := "on"; light.x.state := "off"'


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
    first = expanded(imported.project).rules[0]
    assert (first.enabled, show(first.when)) == (True, 'automation.old.state == "on"')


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
    rules = {rule.id: rule for rule in expanded(imported.project).rules}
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
    assert home_assistant.read([tmp_path / "out.yaml"], project.home).project.rules == project.rules
    assert expanded(home_assistant.read([tmp_path / "out.yaml"], project.home).project).rules == expanded(project).rules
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
    first = expanded(Project(rules=(first,))).rules[0]
    assert cause in first.gaps[0].reason and not second.gaps


@pytest.mark.parametrize("text", ["", "just words", "light: {}", "a: [", "blueprint: {}"])
def test_a_file_without_automations_is_refused(text, read):
    with pytest.raises(ProblemsError, match=r"a\.yaml"):
        read({"a.yaml": text}, "a.yaml")


def test_damaged_files_are_read_or_refused_and_can_be_saved(tmp_path):
    random = Random(1)
    samples = [path.read_text() for path in sorted(REPORTS.glob("*.yaml"))]
    samples += [f"automation: [{automation(actions=each)}]\n{HELPERS}" for each in ACTIONS]
    samples += [f"- {automation(triggers=each)}" for each in TRIGGERS]
    samples += [f"- {automation(more=f'conditions: [{each}]')}" for each in CONDITIONS]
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
            expanded(project)
            registry.render(project, tmp_path / "out.yaml")
        except ProblemsError as error:
            assert all(problem.place.startswith((str(tmp_path), "rule ")) for problem in error.problems), text


@pytest.mark.parametrize("folder", ["/config", "/homeassistant"])
def test_a_path_in_home_assistants_own_folder_is_read_from_the_imported_one(read, folder):
    files = {
        "configuration.yaml": f"homeassistant: {{packages: !include_dir_named {folder}/packages}}",
        "packages/a.yaml": f"automation: !include {folder}/lists/a.yaml",
        "lists/a.yaml": f"- {automation('a')}",
    }
    assert [(rule.id, rule.gaps) for rule in read(files).project.rules] == [("a", ())]


@pytest.mark.parametrize("path", ["/config/absent", "/config/../config2", "/configs"])
def test_any_other_absolute_path_is_a_gap(read, tmp_path, path):
    (tmp_path / "config2").mkdir()
    (rule,) = read({"configuration.yaml": f"automation: !include_dir_merge_list {path}"}).project.rules
    assert "outside the imported folder" in rule.gaps[0].reason


def test_a_secret_key_fails_only_what_needs_it(read):
    own = automation("b", actions="{event: e, event_data: {!secret key: 1}}")
    text = f"yeelight: {{devices: {{!secret address: {{name: Lamp}}}}}}\nautomation: [{automation('a')}, {own}]"
    first, second = read({"configuration.yaml": text}).project.rules
    assert not first.gaps and "the key !secret key is a secret" in second.gaps[0].reason


@pytest.mark.parametrize(
    "text",
    [
        "!secret domain: {}",
        "automation: [{!secret key: 1}]",
        "script: {!secret name: {sequence: []}}",
        "homeassistant: {packages: {!secret name: {}}}",
        "homeassistant: {packages: {a: {!secret domain: {}}}}",
        "template: [{sensor: [{name: a, state: 1, attributes: {!secret key: 1}}]}]",
    ],
)
def test_a_secret_key_is_never_passed_over(read, text):
    try:
        project = read({"configuration.yaml": text}).project
    except ProblemsError as error:
        told = str(error)
    else:
        told = repr([rule.gaps for rule in (*project.rules, *project.home.scripts)])
    assert "is a secret" in told
