"""Files that version 0.2.0 wrote still open, whole. Never write them anew; a release adds a folder beside them."""

import asyncio
import shutil
from pathlib import Path

import pytest

from workbench import api
from workbench.formats import project_file, trace_file
from workbench.gate.recheck import recheck

STORED = Path(__file__).with_name("0.2.0")


@pytest.mark.parametrize(("name", "accepted"), [("home", 1), ("desk", 9)])
def test_a_project_keeps_its_verdict_its_acceptances_and_its_baseline(gate, name, accepted):
    run = asyncio.run(gate.run_files([STORED / f"{name}.workbench.json"]))
    assert run.status == "clean"
    assert [each.known for each in run.report.findings if each.accepted] == [True] * accepted
    assert project_file.read(project_file.write(run.project)) == run.project


@pytest.mark.parametrize("name", ["automations.yaml", "crossing.xml"])
def test_a_receipt_still_holds(gate, name, tmp_path):
    for each in STORED.glob(f"{name}*"):
        shutil.copy(each, tmp_path)
    assert asyncio.run(recheck(gate, tmp_path / name)).holds


def test_a_trace_replays_with_its_ending(gate):
    project = api.read(STORED / "desk.workbench.json")
    saved = trace_file.read((STORED / "desk.trace").read_text(encoding="utf-8"))
    trace = saved.restore(project, asyncio.run(gate.verifier.simulate(project, saved.scenario)).trace)
    assert len(trace.steps) == 13 and "calls(hand_off since read_ticket)" in trace.ending
