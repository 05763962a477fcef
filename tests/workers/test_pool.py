import asyncio
import os
import signal
import subprocess
import sys

import pytest

from tests.workers.jobs import Do, running, soon
from workbench.workers.jobs import WorkerError
from workbench.workers.pool import Pool
from workbench.workers.process import MIB, Limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are watched through /proc")
PATIENCE = 60


@pytest.fixture(scope="module")
def one_loop():
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture(scope="module")
def single():
    with Pool(Limits(workers=1, reply_bytes=MIB, memory_bytes=1024 * MIB)) as pool:
        yield pool


async def spinning(pool, timeout=PATIENCE):
    """A task whose worker is busy for good, and that worker's process id."""
    started = asyncio.get_running_loop().create_future()
    task = asyncio.create_task(pool.run(Do("spin"), timeout, lambda progress: started.set_result(progress.done)))
    return task, await started


def test_a_worker_stays_warm_between_jobs(single, one_loop):
    assert one_loop(single.run(Do("pid"), PATIENCE)) == one_loop(single.run(Do("pid"), PATIENCE)) != os.getpid()


def test_progress_arrives_in_order_and_before_the_answer(single, one_loop):
    seen = []
    assert one_loop(single.run(Do("count", 200), PATIENCE, seen.append)) == 200
    assert [progress.done for progress in seen] == list(range(200))


def test_what_a_worker_prints_does_not_get_into_its_answer(single, one_loop):
    assert one_loop(single.run(Do("print"), PATIENCE)) == "quiet"


def test_an_answer_just_under_the_cap_arrives(single, one_loop):
    assert len(one_loop(single.run(Do("bytes", MIB - 100), PATIENCE))) == MIB - 100


@pytest.mark.parametrize(
    ("job", "timeout", "reason"),
    [
        (Do("spin"), 0.3, "timeout"),
        (Do("bytes", MIB + 1), PATIENCE, "reply_too_large"),
        (Do("allocate", 2048 * MIB), PATIENCE, "limit"),
        (Do("abort"), PATIENCE, "crash"),
        (Do("bug"), PATIENCE, "crash"),
        (Do("import"), PATIENCE, "missing_engine"),
        (Do("refuse"), PATIENCE, "unsupported"),
    ],
)
def test_a_failure_has_a_typed_reason_and_costs_its_worker(single, one_loop, job, timeout, reason):
    before = one_loop(single.run(Do("pid"), PATIENCE))
    with pytest.raises(WorkerError) as failure:
        one_loop(single.run(job, timeout))
    assert failure.value.reason == reason
    assert not running(before)
    assert one_loop(single.run(Do("pid"), PATIENCE)) != before


def test_cancelling_ends_the_worker_and_the_next_job_runs(single, one_loop):
    async def scenario():
        task, pid = await spinning(single)
        waiting = asyncio.create_task(single.run(Do("pid"), PATIENCE))
        task.cancel()
        assert await waiting != pid
        assert task.cancelled() and not running(pid)

    one_loop(scenario())


def test_waiting_for_a_turn_counts_towards_the_deadline_and_harms_no_other_job(single, one_loop):
    async def scenario():
        task, pid = await spinning(single)
        with pytest.raises(WorkerError, match="time limit"):
            await single.run(Do("pid"), 0.05)
        assert running(pid) and not task.done()
        os.kill(pid, signal.SIGKILL)
        with pytest.raises(WorkerError, match="ended before it answered"):
            await task

    one_loop(scenario())


def test_a_worker_that_died_while_idle_is_replaced_without_a_failure(single, one_loop):
    pid = one_loop(single.run(Do("pid"), PATIENCE))
    os.kill(pid, signal.SIGKILL)
    assert soon(lambda: not running(pid))
    assert one_loop(single.run(Do("pid"), PATIENCE)) != pid


def test_a_job_too_large_for_the_pipe_of_a_stopped_worker_times_out(single, one_loop):
    pid = one_loop(single.run(Do("pid"), PATIENCE))
    os.kill(pid, signal.SIGSTOP)
    with pytest.raises(WorkerError, match="time limit"):
        one_loop(single.run(Do("x" * MIB), 0.2))
    assert not running(pid)


def test_a_failure_keeps_its_reason_when_no_replacement_can_be_started(single, one_loop, monkeypatch):
    one_loop(single.run(Do("pid"), PATIENCE))
    monkeypatch.setattr(sys, "executable", "/nonexistent/python")
    for reason in ("crash", "missing_engine"):
        with pytest.raises(WorkerError) as failure:
            one_loop(single.run(Do("abort"), PATIENCE))
        assert failure.value.reason == reason
    single.warm()
    monkeypatch.undo()
    assert one_loop(single.run(Do("count", 1), PATIENCE)) == 1


def test_jobs_run_side_by_side_and_closing_ends_them_all():
    async def scenario():
        with Pool(Limits(workers=2)) as pool:
            (first, one), (second, other) = await asyncio.gather(spinning(pool), spinning(pool))
            assert sorted(pool.busy_pids) == sorted({one, other})
        assert not running(one) and not running(other)
        late = pool.run(Do("pid"), PATIENCE)
        outcomes = await asyncio.gather(first, second, late, return_exceptions=True)
        assert all(isinstance(each, WorkerError) for each in outcomes)
        pool.warm()
        assert not pool.pids

    asyncio.run(scenario())


PARENT = """
import asyncio, os, sys
from tests.workers.jobs import Do
from workbench.workers.pool import Pool

async def main(pool):
    busy = asyncio.Event()
    job = Do("spin" if sys.argv[1] == "busy" else "spin in silence")
    task = asyncio.create_task(pool.run(job, 600, lambda progress: busy.set()))
    await (busy.wait() if sys.argv[1] == "busy" else asyncio.sleep(0.005))
    print(*pool.busy_pids, flush=True)
    os.kill(os.getpid(), 9)

asyncio.run(main(Pool()))
"""


@pytest.mark.parametrize("moment", ["busy", "starting"])
def test_a_worker_does_not_outlive_a_parent_that_is_killed(moment, request):
    parent = subprocess.run(
        [sys.executable, "-c", PARENT, moment], capture_output=True, cwd=request.config.rootpath, timeout=PATIENCE
    )
    pid = int(parent.stdout)
    ended = soon(lambda: not running(pid), 15)
    if not ended:
        os.kill(pid, signal.SIGKILL)
    assert ended
