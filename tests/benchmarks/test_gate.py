"""The command line as a whole process, and the API with warm workers."""

import json
import os
import subprocess
import sys

import pytest

from workbench import api

SIZES = [10, 1_000, 10_000]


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
    def command():
        process = subprocess.Popen([sys.executable, "-m", "workbench.cli", *words], stdout=subprocess.DEVNULL)
        if hasattr(os, "wait4"):
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            benchmark.extra_info["peak_mib"] = usage.ru_maxrss >> (20 if sys.platform == "darwin" else 10)
        return process.wait()

    # The first run makes the history.
    assert benchmark.pedantic(command, rounds=rounds, warmup_rounds=int(rounds > 1)) == expected


def test_command_version(benchmark):
    timed_command(benchmark, 0, "--version")


@pytest.mark.parametrize("size", [*SIZES, 100_000])
def test_command_verify(benchmark, tmp_path, size):
    source = fleet(tmp_path, size, lambda number: True)
    timed_command(benchmark, 1, "verify", source, "--json", "--no-cache", rounds=3 if size < 100_000 else 1)
    assert benchmark.extra_info.get("peak_mib", 0) < 1024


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
    project = api.baseline(api.verify(fleet(tmp_path, size, lambda number: True)))
    run = benchmark.pedantic(api.verify, (project,), {"cache": False}, rounds=2)
    assert all(finding.known for finding in run.report.findings)
