"""The command line as a whole process, and the API with warm workers."""

import asyncio
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.benchmarks.corpora import unlike
from tests.gate.samples import LAMP, SHUT, project, rule
from workbench import api
from workbench.checks.verifier import Verifier
from workbench.gate.gate import Gate

SIZES = [10, 1_000, 10_000]
# A child's peak includes its parent's size at the fork, so a small process stands between.
WITH_PEAK = """
import resource, subprocess, sys
code = subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL).returncode
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)
"""


def fleet(tmp_path, size, clashing):
    """Two rules for each vehicle, which send it to two docks if they clash."""
    rules = [
        {
            "id": f"agv-{number}-{name}",
            "thing_id": f"agv-{number}",
            "trigger": trigger,
            "actions": [["set_prop", f"agv-{number}", "destination", dock]],
        }
        for number in range(size // 2)
        for name, trigger, dock in (
            ("low", ["prop_lt", "battery", 20], "dock-7"),
            ("day", ["prop_gte", "hour" if clashing(number) else "battery", 20], "dock-19"),
        )
    ]
    path = tmp_path / "fleet.json"
    path.write_text(json.dumps({"rules": rules}))
    return path


def timed_command(benchmark, expected, *words, rounds=3):
    line = [sys.executable, "-m", "workbench.cli", *words]

    def command():
        if rounds > 1:
            return subprocess.run(line, stdout=subprocess.DEVNULL).returncode
        done = subprocess.run([sys.executable, "-c", WITH_PEAK, *line], stdout=subprocess.PIPE)
        benchmark.extra_info["peak_mib"] = int(done.stdout) >> (20 if sys.platform == "darwin" else 10)
        return done.returncode

    # The first run makes the history.
    assert benchmark.pedantic(command, rounds=rounds, warmup_rounds=int(rounds > 1)) == expected


def test_command_version(benchmark):
    timed_command(benchmark, 0, "--version")


@pytest.mark.parametrize("size", [*SIZES, 100_000])
def test_command_verify(benchmark, tmp_path, size):
    source = fleet(tmp_path, size, lambda number: True)
    timed_command(benchmark, 1, "verify", source, "--json", "--no-cache", rounds=3 if size < 100_000 else 1)
    assert benchmark.extra_info.get("peak_mib", 0) < 1024


def test_command_verify_when_no_two_rules_are_alike(benchmark, tmp_path):
    (tmp_path / "unlike.json").write_text(json.dumps(unlike(100_000)))
    timed_command(benchmark, 1, "verify", tmp_path / "unlike.json", "--json", "--no-cache", rounds=1)
    assert benchmark.extra_info["peak_mib"] < 1024


@pytest.mark.parametrize("size", SIZES)
def test_command_export(benchmark, tmp_path, size):
    source = fleet(tmp_path, size, lambda number: number % 10 == 0)
    timed_command(benchmark, 0, "export", source, tmp_path / "out.json", "--admitted", "--no-cache", rounds=2)


@pytest.mark.parametrize("cache", [False, True], ids=["fresh", "cached"])
@pytest.mark.parametrize("size", SIZES)
def test_api_verify(benchmark, tmp_path, size, cache):
    source = fleet(tmp_path, size, lambda number: number % 10 == 0)
    run = benchmark.pedantic(api.verify, (source,), {"cache": cache}, rounds=3, warmup_rounds=1)
    assert (run.status, run.receipt.cached) == ("conflicts", cache)


@pytest.mark.parametrize("size", SIZES)
def test_api_export(benchmark, tmp_path, size):
    source = fleet(tmp_path, size, lambda number: number % 10 == 0)
    receipt = benchmark.pedantic(api.export, (source, tmp_path / "out.json"), {"admitted": True}, rounds=2)
    assert len(receipt.export.withheld) == max(2, size // 10)


@pytest.mark.parametrize("size", SIZES[1:])
def test_api_verify_against_a_baseline(benchmark, tmp_path, size):
    known = api.baseline(api.verify(fleet(tmp_path, size, lambda number: True)))
    run = benchmark.pedantic(api.verify, (known,), {"cache": False}, rounds=2)
    assert all(finding.known for finding in run.report.findings)


def resident_mib(pids):
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / (1 << 20)


@pytest.mark.skipif(sys.platform != "linux", reason="memory is read from /proc")
def test_memory_is_flat_over_a_thousand_edits(benchmark, pool):
    """Of this process and its workers, with the cache and the history in use."""
    gate = Gate(Verifier(pool))
    claims, start = {"shut": 'never vent.state == "ajar"'}, {"vent.state": "shut"}

    async def cycles():
        sizes = {}
        for number in range(1, 1101):
            edited = rule("open", f"vent.temp > {number}", 'vent.state := "open"')
            report = await gate.verify(project(edited, SHUT, LAMP, claims=claims, start=start))
            assert report.status == "conflicts" and not report.unverified
            if number in (100, 1100):
                await gate.flushed()
                sizes[number] = resident_mib([os.getpid(), *pool.pids])
        return sizes[1100] - sizes[100]

    benchmark.extra_info["growth_mib"] = growth = benchmark.pedantic(lambda: asyncio.run(cycles()), rounds=1)
    print(f"grew by {growth:.1f} MiB")
    assert growth < 10
