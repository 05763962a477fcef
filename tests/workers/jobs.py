"""Jobs that behave, and misbehave, on request. Workers import this module too."""

import os
import time
from pathlib import Path

from workbench.model.report import Progress
from workbench.workers.child import report_progress
from workbench.workers.jobs import Job, WorkerError


class Do(Job[object], frozen=True):
    handler = "tests.workers.jobs:do"
    what: str
    amount: int = 0


def do(job):
    match job.what:
        case "pid":
            return os.getpid()
        case "bytes":
            return b"x" * job.amount
        case "count":
            for done in range(job.amount):
                report_progress(Progress("counting", done, job.amount))
            return job.amount
        case "spin":
            report_progress(Progress("spinning", os.getpid()))
            return sum(range(10**15))  # Holds the GIL, as Maude does.
        case "spin in silence":
            return sum(range(10**15))
        case "print":
            os.write(1, b"noise\n")
            return "quiet"
        case "allocate":
            return len(bytearray(job.amount))
        case "abort":
            os._exit(70)
        case "refuse":
            raise WorkerError("unsupported", "Not this.")
        case "import":
            __import__("no_such_library")
    raise KeyError(job.what)


def running(pid):
    """A zombie has ended, even if nothing in a container collects it."""
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] not in "ZX"
    except OSError:
        return False


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for each in lists for child in each.read_text().split()]


def soon(condition, patience=30):
    """The condition's value, once it has one."""
    deadline = time.monotonic() + patience
    while not (value := condition()) and time.monotonic() < deadline:
        time.sleep(0.01)
    return value
