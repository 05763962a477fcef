"""A home that version 0.1.0 stored, with the writes of its calls in place of the calls, and with edits."""

import json
from pathlib import Path

import pytest

from workbench.formats import project_file, registry
from workbench.formats.home_assistant.export import is_edited
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.home import unknowns
from workbench.language.printing import show, show_steps
from workbench.model.problems import ProblemsError
from workbench.model.refs import Ref

TEXT = (Path(__file__).with_name("0.1.0") / "edited-home.workbench.json").read_text(encoding="utf-8")


@pytest.fixture(scope="module")
def project():
    return project_file.read(TEXT)


def test_calls_come_back_and_stand_ins_go(project):
    assert [rule.id for rule in project.rules] == ["untouched", "edited", "declared", "accepted", "drawn"]
    assert show_steps(project.rules[0].then) == (
        """do light.turn_on(light.hall) with '{"transition": 2}'; do script.turn_on(script.later); """
        "do timer.start(timer.t)"
    )
    assert show_steps(project.home.scripts[0].then) == "wait 1min; do light.turn_off(group.lamps)"
    assert project.layout.positions[Ref("rule", "edited")] == (10, 20)
    assert project_file.read(project_file.write(project)) == project


def test_edits_stay_and_the_rest_keeps_its_words(project, tmp_path):
    sources = {each.rule: each for each in project.sources}
    assert [rule.id for rule in project.rules if rule.id in sources and is_edited(rule, sources[rule.id])] == ["edited"]
    rule = project.rules[1]
    assert show(rule.when) == 'template("{{ now().month == 5 }}") and input_select.mode.state == "day"'
    assert show_steps(rule.then) == (
        'let who = "me"; do scene.turn_on(scene.film); wait 9s; switch.fan.state := "on"; '
        """do script.turn_on(script.later); do notify.me with '{"message": "{{ who }}", "title": "!secret title"}'"""
    )
    (text,) = registry.render(project, tmp_path / "out.yaml").values()
    assert all(each in text for each in ("# as it was", "!secret title", "mode: restart", "00:00:09", "switch.fan"))


def test_effects_and_accepted_gaps_still_close_their_unknowns(project):
    assert unknowns(project) == {}
    assert not any(rule.open_gaps(project.effects) for rule in expanded(project).rules)


def test_damage_is_refused():
    with pytest.raises(ProblemsError, match="damaged"):
        project_file.read(json.dumps(json.loads(TEXT) | {"surroundings": "[1"}))
