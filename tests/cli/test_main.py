import json
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.gate.samples import CLASH, saved
from workbench import __version__
from workbench.gate.gate import Gate


def process(*words, flags=()):
    return subprocess.run([sys.executable, *flags, "-m", "workbench.cli", *words], capture_output=True, text=True)


def test_a_fault_of_the_program_does_not_exit_like_a_verdict(command, monkeypatch):
    monkeypatch.delattr(Gate, "run")
    code, report = command("verify", "clean.json", "--json")
    assert (code, report["status"], report["unverified"][0]["reason"]) == (2, "unverified", "crash")


def test_the_real_process_imports_nothing_heavy_and_writes_nothing_beside_its_input(tmp_path):
    source = saved(CLASH, tmp_path / "rules.json")
    assert process("verify", source).returncode == 1
    done = process("verify", source, "--json", "--no-cache", flags=("-X", "importtime"))
    assert json.loads(done.stdout)["status"] == "conflicts"
    imported = set(re.findall(r"\| +(\w+)", done.stderr))
    assert "msgspec" in imported
    assert imported.isdisjoint(
        {"PySide6", "maude", "networkx", "sqlite_utils", "jinja2", "lxml", "yaml", "socketserver"}
    )
    assert list(tmp_path.iterdir()) == [source]


def test_version_and_help_import_none_of_the_product():
    done = process("--version", flags=("-X", "importtime"))
    assert __version__ in done.stdout and "msgspec" not in done.stderr and "asyncio" not in done.stderr
    assert "recheck" in process("--help").stdout


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="It needs a device that is always full.")
@pytest.mark.parametrize(("redirection", "code"), [(">/dev/full", 2), (">/dev/full 2>&1", 2), (">&-", 0)])
def test_output_that_cannot_be_written_gives_no_traceback(command, redirection, code):
    line = f'"$0" -m workbench.cli verify clean.json --json {redirection}'
    done = subprocess.run(["sh", "-c", line, sys.executable], capture_output=True, text=True)
    assert done.returncode == code and "Traceback" not in done.stderr
