import json
from pathlib import Path

from tests.gate.samples import CLEAN, saved


def test_export_and_recheck(command):
    code, text = command("export", "clash.json", "out.json")
    assert code == 1 and "--admitted" in text and not Path("out.json").exists()
    code, report = command("export", "clash.json", "out.json", "--admitted", "--json")
    assert (code, report["written"]) == (0, ["out.json", "out.json.receipt.json"])
    assert command("recheck", "out.json")[0] == 0
    saved(CLEAN, Path("out.json"))
    assert command("recheck", "out.json", "--json")[1]["holds"] is False
    for source, target in (("missing.json", "x.json"), ("clean.json", "x.docx"), ("clean.json", "no/folder.json")):
        assert command("export", source, target, "--admitted")[0] == 2


def test_a_picture_is_never_blocked(command):
    assert command("export", "clash.json", "out.svg")[0] == 0
    assert "shut" in Path("out.svg").read_text(encoding="utf-8")


def test_an_export_names_the_fields_that_no_check_reads(command):
    entry = {"id": "r", "thing_id": "lamp", "trigger": ["always"], "actions": [], "authority_required": 2, "else": []}
    Path("r.json").write_text(json.dumps([entry]))
    assert 'the field "else" is kept' in command("export", "r.json", "out.json")[1]
    assert json.loads(Path("out.json").read_text())["rules"] == [entry | {"priority": 1}]


def test_an_export_that_fails_for_another_reason_than_a_conflict_exits_with_2(command):
    assert command("export", "clash.json", "missing/out.json", "--admitted")[0] == 2
    code, printed = command("export", "clash.json", "out.png")
    assert code == 2 and "NAME.svg" in printed
