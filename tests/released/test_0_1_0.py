"""Files that version 0.1.0 wrote still open, whole. Never write them anew; a release adds a folder beside them."""

import asyncio
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from tests.gate.samples import OPEN, SHUT
from workbench.formats import project_file, registry, trace_file
from workbench.gate.history import History
from workbench.gate.recheck import recheck

STORED = Path(__file__).with_name("0.1.0")


@pytest.mark.parametrize(("name", "kind"), [("lamp", "property_violated"), ("home", "state_conflict")])
def test_a_project_keeps_its_verdict_its_acceptance_and_its_baseline(gate, name, kind):
    run = asyncio.run(gate.run_files([STORED / f"{name}.workbench.json"]))
    assert run.status == "clean"
    assert [(each.kind, each.known) for each in run.report.findings if each.accepted] == [(kind, True)]
    assert project_file.read(project_file.write(run.project)) == run.project


@pytest.mark.parametrize("name", ["rules.json", "automations.yaml"])
def test_a_receipt_still_holds(gate, name, tmp_path):
    """Each verdict rests on an acceptance, so this also pins how identities are computed."""
    for each in STORED.glob(f"{name}*"):
        shutil.copy(each, tmp_path)
    result = asyncio.run(recheck(gate, tmp_path / name))
    assert result.holds and result.run.receipt.accepted


def test_the_history_lists_restores_and_compares(tmp_path):
    history = History(tmp_path / "history.sqlite")
    with closing(sqlite3.connect(history.path)) as connection:
        connection.executescript((STORED / "history-1.sql").read_text(encoding="utf-8"))
    assert [each.receipt.action for each in history.entries()] == ["export admitted", "verify"]
    assert history.project(1).rules[:2] == (OPEN, SHUT)
    assert [each.kind for each in history.compare(1, 2).resolved] == ["state_conflict"]


def test_a_trace_replays_with_its_cycle_and_its_ending(gate):
    project = registry.read([STORED / "lamp.workbench.json"]).project
    saved = trace_file.read((STORED / "lamp.trace").read_text(encoding="utf-8"))
    trace = saved.restore(project, asyncio.run(gate.verifier.simulate(project, saved.scenario)).trace)
    assert (len(trace.steps), trace.cycle_start) == (9, 0) and trace.ending
