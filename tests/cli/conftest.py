import json
from pathlib import Path

import pytest

from tests.gate.samples import CLASH, CLEAN, saved
from workbench.cli import arguments, invocation


@pytest.fixture
def command(pool, capsys, tmp_path, monkeypatch):
    """Runs a command in this process, on the warm workers, and gives its exit code and all that it printed."""
    monkeypatch.chdir(tmp_path)
    for name, content in (("clean.json", CLEAN), ("clash.json", CLASH), ("p.workbench.json", CLASH)):
        saved(content, Path(name))

    def run(*words):
        code = invocation.run_on(pool, arguments.parse(list(map(str, words))))
        printed = capsys.readouterr()
        return code, json.loads(printed.out) if "--json" in words else printed.out + printed.err

    return run
