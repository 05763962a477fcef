"""The whole window: start, opening, editing, stalls of the event loop, and memory. Figures are in `extra_info`."""

# ruff: noqa: F401, F811
import gc
import itertools
import time
from pathlib import Path

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QEventLoop, Qt, QTimer

from tests.ui.conftest import document, features, loop, open_window
from tests.ui.process import start_window
from tests.ui.samples import building, rule
from workbench.formats import registry
from workbench.formats.files import save_all
from workbench.model import edits
from workbench.model.refs import Ref
from workbench.ui.files.session import FileSession
from workbench.ui.main import warm_up
from workbench.ui.results import results_of

SIZES = [1_000, 10_000]
FIRST_FRAME = """
    while not shell.window.windowHandle().isExposed():
        await asyncio.sleep(0.001)
    shell.window.repaint()
    print("up")
    shell.window.close()
"""


@pytest.fixture
def shell(open_window):
    """As a user finds it a moment after the start."""
    gc.set_debug(0)  # The tests of the window keep all garbage, to look through it.
    started = open_window()
    started.run(warm_up(started))
    run_until(lambda: not started.tasks)
    return started


def run_until(done, benchmark=None):
    """Run the event loop, and note the longest time for which it did not turn."""
    events, timer = QEventLoop(), QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    ticks, worked = [time.perf_counter()], [time.thread_time()]

    def tick():
        ticks.append(time.perf_counter())
        worked.append(time.thread_time())
        if done():
            events.quit()

    timer.timeout.connect(tick)
    timer.start()
    events.exec()
    timer.stop()
    if benchmark:
        # In CPU time too, which other programs do not add to.
        for name, times in (("longest_stall_ms", ticks), ("longest_stall_cpu_ms", worked)):
            longest = round(1000 * max(b - a for a, b in itertools.pairwise(times)))
            benchmark.extra_info[name] = max(longest, benchmark.extra_info.get(name, 0))


def timed(benchmark, shell, start, rounds=3, setup=None):
    """From the start of something until the window has nothing left to do."""

    def once():
        before = time.process_time()
        QTimer.singleShot(0, start)
        run_until(lambda: not shell.tasks, benchmark)
        benchmark.extra_info["window_cpu_ms"] = round(1000 * (time.process_time() - before))

    benchmark.pedantic(once, rounds=rounds, setup=setup)
    print(f"\n{benchmark.extra_info}")


def saved(project, path):
    save_all(registry.render(project, path))
    return path


def opened(shell, project, tmp_path):
    shell.run(shell.service(FileSession).open([saved(project, tmp_path / "rooms.workbench.json")]))
    run_until(lambda: not shell.tasks)


def test_window_up(benchmark):
    processes = []

    def start():
        processes.append(start_window(FIRST_FRAME))
        assert processes[-1].stdout.readline() == "up\n"

    def wait():
        for process in processes:
            process.wait()

    benchmark.pedantic(start, rounds=5, setup=wait)
    wait()


@pytest.mark.parametrize("name", ["rooms.workbench.json", "rooms.json"], ids=["open", "import"])
@pytest.mark.parametrize("size", SIZES)
def test_read_and_draw(benchmark, shell, tmp_path, size, name):
    shell.change_settings(replace(shell.settings, check_while_editing=False))
    path = saved(building(size), tmp_path / name)
    timed(benchmark, shell, lambda: shell.run(shell.service(FileSession).open([path])))
    assert len(shell.document.project.rules) == size


@pytest.mark.parametrize("size", SIZES)
def test_verify(benchmark, shell, document, tmp_path, size):
    shell.change_settings(replace(shell.settings, check_while_editing=False))
    opened(shell, building(size), tmp_path)
    timed(benchmark, shell, shell.actions["verify.run"].trigger, rounds=1)
    assert len(results_of(shell).verification.report.findings) == size // 250


@pytest.mark.parametrize("size", [30, 300])
def test_layout(benchmark, shell, tmp_path, size):
    opened(shell, building(size), tmp_path)
    timed(benchmark, shell, shell.actions["arrange.auto"].trigger)
    assert shell.document.project.layout.positions


@pytest.mark.parametrize("size", SIZES)
def test_edit_until_the_marks_follow(benchmark, shell, document, tmp_path, size):
    opened(shell, building(size), tmp_path)
    document.select([Ref("rule", "rest1")])
    limits = itertools.cycle((10, 30))

    def edit():
        changed = rule("rest1", f"room1.temperature > {next(limits)}", 'room1.heater := "off"')
        document.apply("Edit", edits.put_rule(document.project, changed))

    timed(benchmark, shell, edit, rounds=5)
    assert document.marks.severities[Ref("rule", "rest1")] == "error"


@pytest.mark.parametrize("size", SIZES)
def test_save(benchmark, shell, tmp_path, size):
    opened(shell, building(size), tmp_path)
    timed(benchmark, shell, shell.actions["file.save"].trigger)


@pytest.mark.skipif(not Path("/proc/self/statm").exists(), reason="reads the resident size from /proc")
def test_memory_is_flat_over_1000_edits_and_verifications(benchmark, shell, document, qapp):
    document.load(building(10))
    document.select([Ref("rule", "rest1")])

    def resident_mib_after(cycles):
        for cycle in cycles:
            changed = rule("rest1", f"room1.temperature > {cycle % 2 * 20}.{cycle}", 'room1.heater := "off"')
            document.apply("Edit", edits.put_rule(document.project, changed))
            shell.actions["verify.run"].trigger()
            run_until(lambda: not shell.tasks)
        qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
        gc.collect()
        return int(Path("/proc/self/statm").read_text().split()[1]) / 256

    sizes = benchmark.pedantic(lambda: [resident_mib_after(range(n, n + 200)) for n in range(0, 1000, 200)], rounds=1)
    benchmark.extra_info["resident_mib"] = [round(size, 1) for size in sizes]
    print(f"\nresident MiB after each 200 cycles: {benchmark.extra_info['resident_mib']}")
    assert sizes[-1] - sizes[1] < 8
