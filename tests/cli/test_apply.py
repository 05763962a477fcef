import json
from pathlib import Path

import pytest

from tests import sketch
from tests.gate.samples import OPEN, SHUT, exported_ids, project, rule, saved


def test_a_change_is_applied_whole_or_not_at_all(command):
    fan, before = rule("fan", "attic.temp > 30", "attic.fan := true"), Path("clean.json").read_bytes()
    saved(project(fan, SHUT), Path("bad.json"))
    saved(project(fan), Path("good.json"))
    assert [
        command(*words)[0] for words in (("dry-run", "clean.json", "good.json"), ("apply", "clean.json", "bad.json"))
    ] == [0, 1]
    assert Path("clean.json").read_bytes() == before
    code, report = command("apply", "clean.json", "bad.json", "--remove", OPEN.id, "--json")
    assert (code, report["applied"], exported_ids(Path("clean.json"))) == (0, True, ["lamp", "fan", "shut"])


def test_rule_json_is_not_changed_in_place_if_it_would_lose_a_part_of_the_change(command):
    before = Path("clean.json").read_text()
    batch = sketch.project(
        sketch.variable("vent.temp", "integer"),
        rule("shut", "vent.temp < 26", 'vent.state := "shut"'),
        'reachable vent.state == "shut"',
    )
    code, printed = command(
        "apply", "clean.json", saved(batch, Path("batch.workbench.json")), "--allow-weaker", "vent.temp"
    )
    assert code == 2 and 'variable "vent.temp"' in printed and 'property "p0"' in printed
    assert Path("clean.json").read_text() == before


@pytest.mark.parametrize("wrap", [lambda rules: rules, lambda rules: {"name": "Site", "rules": rules}])
def test_rule_json_keeps_its_form_when_it_is_changed_in_place(command, wrap):
    kept = {"id": "dim", "thing_id": "lamp", "trigger": ["env_gte", "lux", 40], "actions": []}
    Path("r.json").write_text(json.dumps(wrap([kept])))
    assert command("apply", "r.json", "clean.json")[0] == 0
    added = json.loads(Path("clean.json").read_text())["rules"]
    assert json.loads(Path("r.json").read_text()) == wrap([kept, *added])


def test_a_dry_run_names_the_property_that_a_batch_replaces(command):
    for name, state in (("site", "open"), ("batch", "ajar")):
        claims = {"safe": f'never vent.state == "{state}"'}
        saved(project(SHUT, claims=claims, start={"vent.state": "shut"}), Path(f"{name}.json"))
    assert 'The property "safe" is replaced.' in command("dry-run", "site.json", "batch.json")[1]
    assert command("dry-run", "site.json", "site.json", "--json")[1]["replaced"] == []
