import asyncio
import os
import signal
import sys

import pytest
from msgspec.structs import replace

from tests.ui.results.projects import CLASH, ENDLESS
from tests.workers.jobs import running, soon
from workbench.checks import remote_verifier
from workbench.checks.remote_verifier import RemoteVerifier
from workbench.checks.verifier import Verifier
from workbench.gate.acceptances import accept
from workbench.model.problems import ProblemsError
from workbench.workers.jobs import WorkerError
from workbench.workers.planner import client

CLASH_AND_ENDLESS = replace(ENDLESS, rules=CLASH.rules)
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="It sends signals, and watches through /proc.")


@pytest.fixture
def verifier(planner):
    return RemoteVerifier(planner)


def interrupted(verifier, interrupt, timeout=60):
    """Verifies a project whose search never ends, and calls `interrupt` with the task once that search runs."""

    async def run():
        searching = asyncio.Event()
        task = asyncio.ensure_future(
            verifier.verify(CLASH_AND_ENDLESS, timeout, lambda each: "states" in each.text and searching.set())
        )
        await searching.wait()
        interrupt(task)
        return await task

    return asyncio.run(run())


def test_it_answers_as_the_verifier_in_this_process_does(verifier, pool):
    async def answers(asked):
        report = await asked.verify(CLASH)
        (finding,) = report.findings
        return replace(report, duration_s=0), await asked.example(CLASH, finding), await asked.fixes(CLASH, finding)

    assert asyncio.run(answers(verifier)) == asyncio.run(answers(Verifier(pool)))


def test_a_function_is_computed_in_the_planner(verifier, planner):
    assert asyncio.run(verifier.compute(os.getpid)) == planner.pid != os.getpid()
    with pytest.raises(ProblemsError, match="give a reason"):
        asyncio.run(verifier.compute(accept, CLASH, [], "", None))


@pytest.mark.parametrize("function", [lambda: 0, divmod, globals], ids=["request", "call", "answer"])
def test_a_failed_call_leaves_the_planner_as_it_was(verifier, planner, function):
    asyncio.run(verifier.check(CLASH))
    pid = planner.pid
    with pytest.raises(WorkerError):
        asyncio.run(verifier.compute(function))
    assert (asyncio.run(verifier.check(CLASH)).status, planner.pid) == ("conflicts", pid)


def test_a_cancel_keeps_what_was_found_and_frees_the_workers(verifier, pool):
    report = interrupted(verifier, lambda task: task.cancel())
    assert [each.kind for each in report.findings] == ["state_conflict"]
    assert {each.reason for each in report.unverified} == {"cancelled"}
    assert not pool.busy_pids


@on_linux
def test_a_planner_that_dies_admits_nothing_and_is_replaced(verifier, planner, pool):
    report = interrupted(verifier, lambda _: os.kill(planner.pid, signal.SIGKILL))
    assert (report.status, report.admitted, report.unverified[0].reason) == ("unverified", [], "crash")
    assert not pool.busy_pids
    assert asyncio.run(verifier.verify(CLASH)).status == "conflicts"


@on_linux
@pytest.mark.parametrize("reason", ["cancelled", "timeout"])
def test_a_planner_that_hangs_is_ended(verifier, planner, monkeypatch, reason):
    monkeypatch.setattr(client, "_CANCEL_PATIENCE_S", 0.1)
    monkeypatch.setattr(remote_verifier, "_STUCK_S", 0.1)
    asyncio.run(verifier.check(CLASH))
    os.kill(pid := planner.pid, signal.SIGSTOP)

    async def run():
        task = asyncio.ensure_future(verifier.verify(CLASH, 0 if reason == "timeout" else 60))
        await asyncio.sleep(0)
        if reason == "cancelled":
            task.cancel()
        return await task

    assert [each.reason for each in asyncio.run(run()).unverified] == [reason]
    assert soon(lambda: not running(pid))
