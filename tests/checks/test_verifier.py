"""The limits of a verification also hold for its planning."""

import asyncio
import itertools
import sys

import pytest

from tests.sketch import project, rule, variable
from tests.ui.results.projects import CLASH
from workbench.checks import verifier
from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.verifier import Verifier
from workbench.workers.launch import MIB
from workbench.workers.process import Limits


def endless(*_):
    return any(False for _ in itertools.count())


def greedy(*_):
    return [b"x" * (2000 + each % 2) for each in itertools.count()]


@pytest.mark.parametrize(("step", "seconds", "reason"), [(endless, 2, "timeout"), (greedy, 60, "limit")])
def test_planning_is_stopped_at_a_limit_and_the_findings_stay(pool, monkeypatch, step, seconds, reason):
    if reason == "limit" and sys.platform != "linux":
        pytest.skip("Memory is capped on Linux alone.")
    checker = Verifier(pool)
    asyncio.run(checker.check(CLASH))
    monkeypatch.setattr(pool, "limits", Limits(memory_bytes=50 * MIB) if reason == "limit" else pool.limits)
    monkeypatch.setattr(verifier, "GRACE_S", 0)
    monkeypatch.setattr("workbench.checks.loops.loop_suspects", step)
    report = asyncio.run(checker.verify(CLASH, seconds))
    assert [each.kind for each in report.findings] == ["state_conflict"]
    assert [each.reason for each in report.unverified] == [reason]


def test_an_index_that_was_stopped_halfway_is_not_used_again(pool, monkeypatch):
    checker = Verifier(pool)

    def half_added(index, added):
        index.entries.update((id(entry.rule), entry) for entry in added)
        endless()

    with monkeypatch.context() as patch:
        patch.setattr(RuleIndex, "_add", half_added)
        patch.setattr(verifier, "GRACE_S", 0)
        assert asyncio.run(checker.verify(CLASH, 0.2)).status == "unverified"
    assert asyncio.run(checker.verify(CLASH)).status == "conflicts"


def test_a_proof_that_rests_on_an_unset_variable_does_not_outlive_a_cancel(pool, monkeypatch):
    async def cancelled(*_):
        raise asyncio.CancelledError

    monkeypatch.setattr(verifier, "with_vacuity", cancelled)
    counting = rule("count", "door.open", "door.visits := door.visits + 1")
    sketch = project(counting, variable("door.open", "boolean", input=True), "never door.visits > 3")
    assert [each.status for each in asyncio.run(Verifier(pool).verify(sketch)).properties] == ["unverified"]
