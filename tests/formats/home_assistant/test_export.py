import difflib
import re
from random import Random

import pytest
from msgspec.structs import replace

from tests.automations import DRAWN, REPORTS, rule
from tests.oracles.automations import random_project
from workbench.formats import project_file, registry
from workbench.formats.home_assistant.export import rule_text
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.home.symbols import is_sure
from workbench.language.parsing import parse_condition, parse_steps, parse_triggers
from workbench.language.printing import show, show_steps, show_triggers
from workbench.model import edits
from workbench.model.expressions import all_of, conjuncts
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Write, flatten

TEXT = """\
# Lights
- id: hall   # the first
  alias: Hall
  max_exceeded: silent
  trigger:
    - platform: state
      entity_id: binary_sensor.hall
      to: "on"  # motion
  condition: {condition: numeric_state, entity_id: sensor.lux, below: 40}
  action:
    - variables: {who: me}
    # Gently.
    - service: light.turn_on
      data:
        entity_id: light.hall
        transition: 2
    - choose:
        - conditions: "{{ is_state('input_boolean.guest', 'on') }}"
          sequence:
            - delay: {minutes: 5}  # longer
            - service: notify.me
              data: {message: !secret greeting}

# The next one.
- id: other
  triggers: &start [{trigger: homeassistant, event: start}]
  actions: []
- id: third
  triggers: *start
  actions: []
# The end.
"""


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "in.yaml").write_text(text, encoding="utf-8")
        return project_file.read(project_file.write(registry.read([tmp_path / "in.yaml"]).project))

    return read


@pytest.fixture
def export(tmp_path):
    return lambda project: registry.render(project, tmp_path / "out.yaml")[tmp_path / "out.yaml"]


def meaning(project):
    return [(each.id, each.on, each.when, each.then, each.mode, each.enabled) for each in project.rules]


@pytest.mark.parametrize("text", [TEXT, *(path.read_text() for path in sorted(REPORTS.glob("*.fixed.yaml")))], ids=len)
def test_untouched_automations_keep_their_text(text, read, export):
    assert export(read(text)) == text


def test_automations_from_a_package_keep_their_comments(read, export):
    package = "automation:\n    # Why.\n    -\n      id: a  # é\n      triggers: []\n      actions: []\nlight: []\n"
    assert export(read(package)) == "# Why.\n-\n  id: a  # é\n  triggers: []\n  actions: []\n"


def test_an_alias_is_written_out_when_its_anchor_is_withheld(read, export):
    project = read(TEXT)
    rest = replace(project, rules=project.rules[2:])
    assert meaning(read(export(rest))) == meaning(rest)


SHARING = """\
- id: first
  triggers: &start [{trigger: homeassistant, event: start}]
  actions:
    - &ring  # loud
      action: notify.me
      data: {message: &word Hello}
# About the second.
- id: second  # its id
  triggers: *start  # the same
  conditions: !include conditions.yaml  # shared
  actions:
    # Before.
    - *ring
    - {action: notify.you, data: {message: *word, title: !secret title}}
    - <<: *ring
      alias: Again  # merged
    - delay: 5  # a pause
    - *ring  # last
"""


@pytest.mark.parametrize("edit", [False, True])
@pytest.mark.parametrize("kept", [slice(0, 1), slice(1, 2), slice(0, 2)])
def test_comments_outlast_includes_and_anchors(kept, edit, read, export, tmp_path):
    (tmp_path / "conditions.yaml").write_text("- {condition: state, entity_id: a.b, state: 'on'}")
    project = read(SHARING)
    project = replace(
        project, rules=tuple(replace(each, mode="restart") if edit else each for each in project.rules[kept])
    )
    (tmp_path / "conditions.yaml").unlink()
    text = export(project)
    comments = [re.findall("#.*", each) for each in re.split("(?=# About)", SHARING)]
    assert re.findall("#.*", text) == [each for part in comments[kept] for each in part]
    assert meaning(read(text)) == meaning(project)


@pytest.mark.parametrize(
    ("old", "new", "removed", "added"),
    [
        ('to "on"', 'to "off"', ['to: "on"  # motion'], ["to: 'off'  # motion"]),
        ('to "on"', 'to "on" for 90s', [], ["for: '00:01:30'"]),
        ('to "on"', 'to "on"; at 22:30', [], ["- trigger: time", "at: '22:30:00'"]),
        ("(light.hall)", "(light.porch)", ["entity_id: light.hall"], ["entity_id: light.porch"]),
        ('"transition": 2', '"transition": 2, "brightness": 9', [], ["brightness: 9"]),
        ("wait 5min", "wait 6min", ["- delay: {minutes: 5}  # longer"], ["- delay: '00:06:00'  # longer"]),
        ('who = "me"', 'who = "you"', ["- variables: {who: me}"], ["- variables: {who: you}"]),
        ("wait 5min; ", "", ["- delay: {minutes: 5}  # longer"], []),
        ("< 40", "< 50", ["condition: {condition: numeric_state, entity_id: sensor.lux, below: 40}"], None),
    ],
)
def test_an_edit_changes_only_what_was_edited(old, new, removed, added, read, export):
    project = read(TEXT)
    first = project.rules[0]
    on, when, then = (
        text.replace(old, new, 1) for text in (show_triggers(first.on), show(first.when), show_steps(first.then))
    )
    edited = replace(
        project,
        rules=(
            replace(first, on=parse_triggers(on), when=parse_condition(when), then=parse_steps(then)),
            *project.rules[1:],
        ),
    )
    text = export(edited)
    lines = list(difflib.ndiff(TEXT.splitlines(), text.splitlines()))
    assert [line[1:].strip() for line in lines if line[0] == "-"] == removed
    assert added is None or [line[1:].strip() for line in lines if line[0] == "+"] == added
    assert meaning(read(text)) == meaning(edited)


def test_settings_are_edited_in_place(read, export):
    project = read(TEXT)
    project, _ = edits.rename(project, Ref("rule", "hall"), "porch")
    edited = replace(project, rules=(replace(project.rules[0], mode="restart", enabled=False),))
    text = export(edited)
    assert "- id: porch   # the first\n" in text
    assert meaning(read(text)) == meaning(edited)


def test_a_trigger_keeps_the_id_that_its_position_gave_it(read, export):
    triggers = "[{trigger: event, event_type: e}, {trigger: event, event_type: f}]"
    project = read(f"- {{id: a, triggers: {triggers}, conditions: {{condition: trigger, id: 1}}, actions: []}}")
    edited = replace(project, rules=(replace(project.rules[0], on=project.rules[0].on[1:]),))
    assert meaning(read(export(edited))) == meaning(edited)


def test_a_script_is_edited_in_place(read):
    script = "script:\n  s:\n    sequence:\n      - delay: 5  # a pause\n      - event: e\n"
    project = read(f"{script}automation: {{triggers: [], actions: []}}")
    (before,), source = project.home.scripts, project.sources[-1]
    text = rule_text(replace(before, then=parse_steps("wait 5s; raise f"), mode="restart"), source)
    assert text == "- sequence:\n    - delay: 5  # a pause\n    - event: f\n  mode: restart\n"


def test_an_edited_percentage_stays_one(read, export):
    call = "{action: light.turn_on, entity_id: light.x, data: {brightness_pct: '{{ range(50) | random }}'}}"
    project = read(f"- {{id: a, triggers: {{trigger: event, event_type: e}}, actions: [{call}]}}")
    steps = parse_steps(show_steps(project.rules[0].then).replace("50", "60"))
    assert "brightness_pct: '{{ range(60) | random }}'" in export(
        replace(project, rules=(replace(project.rules[0], then=steps),))
    )


def assert_reads_back(drawn, again):
    """A write comes back as the call that makes it."""
    assert [(each.id, each.mode, each.enabled) for each in again.rules] == [
        (each.id, each.mode, each.enabled) for each in drawn.rules
    ]
    enabled = replace(again, rules=tuple(replace(each, enabled=True) for each in again.rules))
    for before, after in zip(drawn.rules, expanded(enabled).rules, strict=False):
        assert [replace(each, id="") for each in after.on] == [replace(each, id="") for each in before.on]
        assert all_of(filter(is_sure, conjuncts(after.when))) == before.when
        made = iter(flatten(after.then))
        assert all(step in made for step in flatten(before.then) if isinstance(step, Write))


def test_drawn_rules_read_back_as_they_were_drawn(read, export):
    text = export(DRAWN)
    assert_reads_back(DRAWN, read(text))
    assert "to: 'on'" in text and "at: '07:30:00'" in text


@pytest.mark.parametrize("seed", range(10))
def test_random_rules_read_back(seed, read, export):
    project = random_project(Random(seed), rich=False)
    assert_reads_back(project, read(export(project)))


@pytest.mark.parametrize(
    ("on", "then", "cause"),
    [
        ("", 'light.x.state := "on"', "only on events"),
        ("hall.motion changes", "raise e", "hall.motion is not an entity"),
        ("event e", "light.x.state := true", "no action"),
        ("event e", "light.x.brightness := 5", "write that first"),
        ("event e", 'input_text.x.state := "{{ 1 }}"', "plain value"),
        ("event e", "invoke light.turn_on", "not an action"),
        ("event e", "timer.t.duration := 5", "write that first"),
        ("event e", "climate.c.target_temp_low := 5", "no action"),
        ("event e", "approve x", "no action"),
        ('event mqtt(topic = "t")', 'if event.payload == "x" { raise e }', "the data of mqtt"),
        ('event mqtt(topic = "t", k = 1)', "raise e", "only with a topic"),
        ("event event.remote(k = 1)", "raise e", "only for an event_type"),
        ("every 90min", "raise e", "no time pattern"),
        ("a.b.state changes to true", "raise e", "is text in Home Assistant"),
    ],
)
def test_a_refusal_names_the_rule_and_the_cause(on, then, cause, export):
    with pytest.raises(ProblemsError, match=f'rule "r": .*{cause}'):
        export(Project(rules=(rule("r", on, then),)))


def test_an_export_does_not_replace_a_configuration(read, tmp_path):
    project = read(f"light: []\nautomation:\n{TEXT}")
    with pytest.raises(ProblemsError, match="more than automations"):
        registry.render(project, tmp_path / "in.yaml")
