import asyncio
import os
import pickle
import sqlite3
import subprocess
import sys
import zlib
from contextlib import closing
from datetime import timedelta

import pytest
from msgspec.structs import replace

from tests.gate.samples import CASCADE, CLASH, CLEAN, NEXT_WEEK, saved, with_rules
from workbench.checks.verifier import Verifier
from workbench.formats import registry
from workbench.gate import database, receipts
from workbench.gate.acceptances import accept
from workbench.gate.database import HistoryError
from workbench.gate.gate import Gate
from workbench.gate.history import History, StoredInput
from workbench.gate.inputs import Origin
from workbench.gate.receipts import digest
from workbench.model import edits
from workbench.model.project import Settings
from workbench.model.refs import Ref
from workbench.paths import EXAMPLES


def execute(history, statement, *values):
    with closing(sqlite3.connect(history.path)) as connection, connection:
        return connection.execute(statement, values).fetchall()


def test_runs_are_listed_compared_and_restored(gate, run, verified, tmp_path):
    source = saved(CLASH, tmp_path / "rules.json")
    first = run(gate.run_files([source]))
    later = with_rules(CLASH, *CASCADE.rules)
    verified(later)
    assert gate.flush() == []
    history = gate.history
    assert [(each.id, each.receipt.status) for each in history.entries()] == [(2, "conflicts"), (1, "conflicts")]
    assert [each.receipt for each in history.entries(source)] == [first.receipt]
    assert first.receipt.input_sha256 == digest(source.read_bytes())
    assert (history.project(1), history.project(2)) == (first.project, later)
    change = history.compare(1, 2)
    assert ([each.kind for each in change.new], [each.kind for each in change.resolved]) == (
        ["state_cascade"],
        ["state_conflict"],
    )
    assert list(tmp_path.iterdir()) == [source]


def test_unreadable_input_and_cancelled_runs_are_recorded(gate, run, tmp_path):
    async def cancelled():
        task = asyncio.create_task(gate.run(CLASH, Origin()))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    run(gate.run_files([tmp_path / "missing.json"]))
    run(cancelled())
    gate.flush()
    assert [each.receipt.unverified[0].reason for each in gate.history.entries()] == ["cancelled", "bad_input"]
    assert gate.history.project(2) == CLASH
    for missing, cause in ((1, "no stored input"), (7, "no run 7")):
        with pytest.raises(HistoryError, match=cause):
            gate.history.project(missing)


def test_a_repeated_run_comes_from_the_cache_with_the_same_findings(gate, verified):
    fresh = verified(CLASH)
    gate.flush()
    verified(CLEAN)
    again = verified(CLASH)
    assert (fresh.receipt.cached, again.receipt.cached) == (False, True)
    assert replace(again.report, duration_s=0) == replace(fresh.report, duration_s=0)
    assert not verified(replace(CLASH, settings=Settings(priority_arbitrates=True))).receipt.cached
    gate.use_cache = False
    assert not verified(CLASH).receipt.cached


def test_traces_and_regions_come_from_the_cache_as_they_went_in(gate, verified):
    content = registry.read([EXAMPLES / "coffee-machine.workbench.json"]).project
    fresh = verified(content)
    verified(CLEAN)
    gate.flush()
    again = verified(content)
    assert again.receipt.cached and again.report.properties == fresh.report.properties


def test_moving_and_accepting_again_cost_no_new_search_and_still_count(verified):
    findings = verified(CLASH).report.findings
    moved = verified(edits.move(CLASH, {Ref("rule", "open"): (8.0, 8.0)}))
    first, again = (verified(accept(CLASH, findings, reason, NEXT_WEEK)) for reason in ("x", "y"))
    outcomes = [(each.status, each.receipt.cached) for each in (moved, first, again)]
    assert outcomes == [("conflicts", True), ("clean", False), ("clean", True)]


def test_a_specification_that_changes_under_a_running_program_ends_the_use_of_the_cache(
    verified, monkeypatch, tmp_path
):
    verified(CLASH)
    monkeypatch.setattr(receipts, "SPECIFICATIONS", tmp_path)
    assert not verified(CLASH).receipt.cached


class Planted:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def test_a_cache_entry_that_is_not_the_report_of_its_key_is_ignored(gate, verified, tmp_path):
    verified(CLEAN)
    gate.flush()
    ((clean,),) = execute(gate.history, "select report from cache")
    for content in (clean, b"rubbish", None, zlib.compress(pickle.dumps(Planted(str(tmp_path / "planted"))))):
        verified(CLASH)
        gate.flush()
        verified(CASCADE)
        gate.flush()
        execute(gate.history, "update cache set report = ?", content)
        result = verified(CLASH)
        assert (result.status, result.receipt.cached) == ("conflicts", False)
    assert not (tmp_path / "planted").exists()


def test_history_keeps_within_its_bounds(verified, tmp_path):
    receipt = verified(CLEAN).receipt
    by_count, by_size = History(tmp_path / "a", max_runs=3), History(tmp_path / "b", max_bytes=500_000)
    for history in (by_count, by_size):
        for _ in range(12):
            text = os.urandom(100_000).hex()
            history.record(
                replace(receipt, input_sha256=digest(text)), StoredInput(digest(text), "rule_json", text), ()
            )
        assert history.path.stat().st_size < 550_000
    assert [each.id for each in by_count.entries()] == [12, 11, 10]
    assert by_size.entries()[0].id == 12


def test_pruning_leaves_nothing_of_the_input_behind(gate, verified):
    for each in (CLASH, CLEAN, CASCADE):
        verified(each)
    gate.flush()
    history = gate.history
    assert history.prune(older_than=timedelta(days=1)) == 0
    assert history.prune(keep=1) == 2
    assert history.project(3) == CASCADE
    assert history.prune() == 1
    assert [execute(history, f"select * from {table}") for table in ("runs", "inputs", "cache")] == [[], [], []]


WRITER = """
import sys
from pathlib import Path
from workbench.gate.history import History, StoredInput
from workbench.gate.receipts import Receipt
history = History(Path(sys.argv[1]))
sys.stdin.read()
for _ in range(15):
    receipt = Receipt(time="2030", source="", input_sha256="x", engine={}, limits={}, status="clean", duration_s=0)
    history.record(receipt, StoredInput("x", "rule_json", "[]"), ())
    history.entries()
"""


def test_several_processes_can_begin_and_use_one_history_at_once(tmp_path):
    path = tmp_path / "history.sqlite"
    writers = [subprocess.Popen([sys.executable, "-c", WRITER, path], stdin=subprocess.PIPE) for _ in range(3)]
    for writer in writers:
        writer.stdin.close()
    assert [writer.wait(60) for writer in writers] == [0, 0, 0]
    assert len(History(path).entries()) == 45


def test_a_damaged_history_is_set_aside_and_the_verdict_stands(gate, verified):
    gate.history.path.parent.mkdir(parents=True)
    gate.history.path.write_bytes(b"not a database" * 100)
    assert verified(CLASH).status == "conflicts"
    (warning,) = gate.flush()
    assert "damaged" in warning and gate.history.path.with_suffix(".damaged").exists()
    assert len(gate.history.entries()) == 1


def test_a_history_that_cannot_be_written_only_warns(pool, run, tmp_path):
    (tmp_path / "file").touch()
    gate = Gate(Verifier(pool), History(tmp_path / "file" / "history.sqlite"))
    assert run(gate.verify(CLASH)).status == "conflicts"
    assert ["cannot be used" in each for each in gate.flush()] == [True]


def test_a_locked_history_does_not_hold_up_a_verdict(gate, verified, monkeypatch):
    verified(CLEAN)
    gate.flush()
    monkeypatch.setattr(database, "_WAIT_FOR_WRITER_S", 0.05)
    with closing(sqlite3.connect(gate.history.path)) as other:
        other.execute("begin exclusive")
        assert verified(CLASH).status == "conflicts"
        assert "locked" in gate.flush()[0]


def test_the_history_of_a_newer_version_is_left_alone(gate, verified):
    verified(CLEAN)
    gate.flush()
    execute(gate.history, "pragma user_version = 99")
    assert verified(CLASH).status == "conflicts"
    assert "newer version" in gate.flush()[0]
    assert len(execute(gate.history, "select id from runs")) == 1


def test_a_damaged_entry_gets_a_message(gate, verified):
    verified(CLASH)
    gate.flush()
    execute(gate.history, "update runs set findings = x'00'")
    with pytest.raises(HistoryError, match="damaged"):
        gate.history.findings(1)


@pytest.mark.parametrize("use_cache", [True, False])
def test_a_large_input_is_kept_only_if_its_run_is_recorded(gate, run, use_cache):
    gate.use_cache, large = use_cache, replace(CLASH, description="long " * 300_000)
    run(gate.run(large, Origin(), record=False))
    assert gate.flush() == [] and gate.history.entries() == []
    assert execute(gate.history, "select count(*) from inputs") == [(0,)]
    run(gate.run(large, Origin()))
    assert gate.flush() == [] and gate.history.project(1) == large
