import json
from pathlib import Path

from tests.gate.samples import CLASH
from workbench.formats import registry


def test_history_lists_compares_restores_and_prunes(command):
    command("verify", "clash.json")
    command("verify", "clean.json")
    assert [each["id"] for each in command("history", "list", "clash.json", "--json")[1]["runs"]] == [1]
    assert "conflicts" in command("history")[1] and json.loads(command("history", "show", 2)[1])["status"] == "clean"
    assert "1 resolved" in command("history", "compare", 1, 2)[1]
    assert [command("history", "restore", 1, "back.workbench.json")[0] for _ in range(2)] == [0, 2]
    assert registry.read([Path("back.workbench.json")]).project.rules == CLASH.rules
    assert command("history", "prune", "--keep", 0) == (0, "Removed 2 runs.\n")
    assert command("history", "show", 1)[0] == 2
