import asyncio
import sys
import threading

import pytest

from workbench.workers.jobs import WorkerError
from workbench.workers.threads import in_thread, limited


async def within_limits(work, seconds, memory_bytes):
    async with limited(seconds, memory_bytes):
        return await in_thread(work)


def endless(step, running):
    def work():
        running.append(threading.current_thread())
        held = []
        while True:
            held.append(step()) if step else None

    return work


def assert_ended(running):
    running[0].join(30)
    assert not running[0].is_alive()


def test_results_and_errors_come_back():
    assert asyncio.run(within_limits(lambda: 7, 30, 1 << 30)) == 7
    with pytest.raises(ZeroDivisionError):
        asyncio.run(within_limits(lambda: 1 / 0, 30, 1 << 30))


@pytest.mark.parametrize(
    ("reason", "seconds", "step"), [("timeout", 0.1, None), ("limit", 60, lambda: b"x" * 2000 + b"y".upper())]
)
def test_work_past_a_limit_is_stopped(reason, seconds, step):
    if reason == "limit" and sys.platform != "linux":
        pytest.skip("Memory is capped on Linux alone.")
    running = []
    with pytest.raises(WorkerError) as raised:
        asyncio.run(within_limits(endless(step, running), seconds, 20 << 20))
    assert raised.value.reason == reason
    assert_ended(running)


def test_cancelling_stops_it_too():
    running = []
    with pytest.raises(TimeoutError):
        asyncio.run(asyncio.wait_for(within_limits(endless(None, running), 60, 1 << 30), 0.2))
    assert_ended(running)


def test_an_import_is_let_finish_before_the_thread_is_stopped(tmp_path, monkeypatch):
    (tmp_path / "slow_to_load.py").write_text("import time\ntime.sleep(0.5)\nIS_WHOLE = True\n")
    monkeypatch.syspath_prepend(tmp_path)
    running = []
    with pytest.raises(WorkerError):
        asyncio.run(within_limits(endless(lambda: __import__("slow_to_load"), running), 0.1, 1 << 30))
    assert_ended(running)
    assert sys.modules.pop("slow_to_load").IS_WHOLE
