"""Compares the console's symbolic search with MaudeSE, which it installs in an environment of its own. Linux only.

    python -m tests.benchmarks.maudese ENVIRONMENT [--runs 3] [--limit 45]

Each run starts a new process and loads the module. What is timed is the processor time from sending the query to the
end of its printed answer; for the console, that of the command and of its worker. The best run counts.
"""

import argparse
import ctypes
import os
import select
import subprocess
import sys
import tempfile
import time
import venv
from contextlib import contextmanager
from pathlib import Path

from tests.console import models

MAUDESE = "maude-se[all-solvers]==0.0.4"
SOLVERS = ("yices", "z3", "cvc5")
WANTED_RATIO = 2
QUERIES = {
    "coffee, a path": ("COFFEE", models.COFFEE, models.COFFEE_IS_SERVED),
    "coffee, a proof": ("COFFEE", models.COFFEE, models.COFFEE_CLOCKS_CROSS),
    "Fischer 2, a path, unfolded": ("FISCHER", models.fischer(2), models.fischer_clash(2, ">", "smt-search [1]")),
    "Fischer 3, a path": ("FISCHER", models.fischer(3), models.fischer_clash(3, ">")),
    "Fischer 2, a proof": ("FISCHER", models.fischer(2), models.fischer_clash(2, "<")),
    "integer tanks, a path": ("TANKS", models.TANKS, models.tanks_hold(9, 8)),
    "integer tanks, a proof": ("TANKS", models.TANKS, models.tanks_hold(4, 3)),
}


def install(environment):
    if not (environment / "bin/maude-se").exists():
        venv.create(environment, with_pip=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", MAUDESE], check=True)
    return environment / "bin/maude-se"


def processor_time(pid):
    """Of a process and its children."""
    clock = ctypes.c_int()
    ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    children = [
        child for task in Path(f"/proc/{pid}/task").iterdir() for child in (task / "children").read_text().split()
    ]
    return time.clock_gettime(clock.value) + sum(processor_time(int(child)) for child in children)


@contextmanager
def started(command):
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
        try:
            yield process
        finally:
            process.kill()


def converse(process, line, ending, limit):
    """The output up to the ending, or None if it takes more processor time than the limit."""
    began, output = processor_time(process.pid), b""
    os.write(process.stdin.fileno(), line.encode())
    while ending.encode() not in output:
        if select.select([process.stdout], [], [], 0.5)[0]:
            output += (more := os.read(process.stdout.fileno(), 1 << 16))
            if not more or b"Error" in more:
                sys.exit(f"{process.args[0]} failed: {output.decode()[-500:]}")
        elif processor_time(process.pid) - began > limit:
            return None
    return output.decode()


def timed(command, opening, query, ending, limit):
    with started(command) as process:
        for line, prompt in opening:
            converse(process, line, prompt, 60)
        began = processor_time(process.pid)
        output = converse(process, query + "\n", ending, limit)
        if output is None:
            return float("inf"), None
        answer = "solution" if "Solution 1" in output else "none" if "No more solutions." in output else output
        return processor_time(process.pid) - began, answer


def best(runs, *arguments):
    results = [timed(*arguments)]
    while len(results) < runs and results[0][0] < 5:
        results.append(timed(*arguments))
    return min(results)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("environment", type=Path, help="a folder outside the checkout")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--limit", type=float, default=45, help="seconds of processor time for one query")
    parser.add_argument("--only", default="", help="queries whose name contains this")
    options = parser.parse_args()
    maudese, short = install(options.environment.resolve()), []
    print(f"| Query | Answer | Console | {' | '.join(SOLVERS)} | Ratio to the fastest |\n|{'---|' * 7}")
    for name, (module, text, query) in QUERIES.items():
        if options.only not in name:
            continue
        with tempfile.TemporaryDirectory() as folder:
            (file := Path(folder, "model.maude")).write_text(f"load smt\n{text}")
            command = [sys.executable, "-m", "workbench.cli", "maude", file]
            ours, answer = best(options.runs, command, [("", "Loaded")], query, "ms cpu", options.limit)
            opening = [("", "MaudeSE>"), (f"select {module} .\n", "MaudeSE>")]
            theirs = [
                best(options.runs, [maudese, file, "-s", solver], opening, query, "MaudeSE>", options.limit)
                for solver in SOLVERS
            ]
        fastest = min(seconds for seconds, _ in theirs)
        ratio = min(fastest, options.limit) / ours
        cells = [f"{seconds * 1000:,.0f} ms" if said else f"over {options.limit:g} s" for seconds, said in theirs]
        bound = "over " * (fastest > options.limit)
        print(f"| {name} | {answer} | {ours * 1000:,.0f} ms | {' | '.join(cells)} | {bound}{ratio:,.1f} |", flush=True)
        if any(said not in (None, answer) for _, said in theirs):
            short.append(f"{name}: the answers differ")
        if ratio < WANTED_RATIO:
            short.append(f"{name}: less than {WANTED_RATIO} times as fast")
    sys.exit("\n".join(short) or None)


if __name__ == "__main__":
    main()
