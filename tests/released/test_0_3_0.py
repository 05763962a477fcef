"""Files that version 0.3.0 wrote still open, whole."""

import asyncio
import shutil
from pathlib import Path

from workbench import api
from workbench.formats import project_file, trace_file
from workbench.gate.recheck import recheck

STORED = Path(__file__).with_name("0.3.0")


def test_a_home_keeps_its_accepted_gap_and_its_accepted_possible_race(gate):
    run = asyncio.run(gate.run_files([STORED / "home.workbench.json"]))
    assert run.status == "clean"
    assert [(each.kind, each.known) for each in run.report.findings if each.accepted] == [("state_conflict", True)]
    assert project_file.read(project_file.write(run.project)) == run.project


def test_the_receipt_of_a_maude_module_still_holds(gate, tmp_path):
    for each in STORED.glob("gate.maude*"):
        shutil.copy(each, tmp_path)
    assert asyncio.run(recheck(gate, tmp_path / "gate.maude")).holds


def test_the_trace_of_a_race_replays_with_its_ending(gate):
    project = api.read(STORED / "home.workbench.json")
    saved = trace_file.read((STORED / "home.trace").read_text(encoding="utf-8"))
    trace = saved.restore(project, asyncio.run(gate.verifier.simulate(project, saved.scenario)).trace)
    assert len(trace.steps) == 5 and "at the same instant" in trace.ending


def test_a_trace_from_before_runs_gave_turns_replays_as_it_did(gate):
    project = api.read(STORED / "pump.workbench.json")
    saved = trace_file.read((STORED / "pump.trace").read_text(encoding="utf-8"))
    trace = saved.restore(project, asyncio.run(gate.verifier.simulate(project, saved.scenario)).trace)
    assert [step.text for step in trace.steps[-2:]] == [
        'pump sets light.shed.state to "on"',
        'watcher sets light.shed.state to "off"',
    ]
    assert "at the same instant" in trace.ending
    again = trace_file.read(trace_file.write(project, "", trace))
    assert again.restore(project, asyncio.run(gate.verifier.simulate(project, again.scenario)).trace) == trace
