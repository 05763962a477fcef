"""Tries an installed `workbench` command as a new user would: python check_install.py COMMAND (Linux)."""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

EXAMPLES = Path(__file__).resolve().parents[1] / "resources" / "examples"
PATIENCE_S = 120
SMALL_FILES = {
    "door.mmd": "stateDiagram-v2\n[*] --> shut\nshut --> [*]\n",
    "door.scxml": '<scxml xmlns="http://www.w3.org/2005/07/scxml" version="1.0"><final id="shut"/></scxml>',
    "door.imi": "automaton door loc shut: invariant True when True goto shut; end init := loc[door] = shut; end",
    "door.yaml": "- id: a\n  triggers: [{trigger: state, entity_id: lock.a}]\n  actions: [{delay: 1}]\n",
}


def expect(holds: bool, what: str) -> None:
    if not holds:
        sys.exit(f"failed: {what}")


def run(command: str, *arguments: str, typed: str = "") -> subprocess.CompletedProcess[str]:
    return subprocess.run([command, *arguments], input=typed, capture_output=True, text=True, timeout=PATIENCE_S)


def check_commands(command: str) -> None:
    expect(run(command, "--version").stdout.startswith("Rule Workbench"), "--version")
    health = run(command, "health")
    expect(health.returncode == 0, f"health: {health.stdout}{health.stderr}")
    verdicts = dict.fromkeys(SMALL_FILES, "clean")
    verdicts |= {"building.workbench.json": "conflicts", "coffee-machine.workbench.json": "clean"}
    for name, verdict in verdicts.items():
        done = run(command, "verify", name, "--json")
        expect(done.stdout and json.loads(done.stdout)["status"] == verdict, f"{name}: {done.stdout}{done.stderr}")
    console = run(command, "maude", typed="reduce in NAT : 6 * 7 .\n")
    expect("42" in console.stdout, f"the console: {console.stdout}{console.stderr}")


def check_window(command: str) -> None:
    """The window starts its workers once it is shown, and ends in order when it is told to."""
    with subprocess.Popen([command, "building.workbench.json"], stderr=subprocess.PIPE, text=True) as window:
        deadline = time.monotonic() + PATIENCE_S
        while window.poll() is None and not has_children(window.pid) and time.monotonic() < deadline:
            time.sleep(0.1)
        time.sleep(2)
        shown = window.poll() is None and has_children(window.pid)
        window.terminate()
        complaints = window.communicate(timeout=PATIENCE_S)[1]
    expect(shown and window.returncode == 0 and "Traceback" not in complaints, f"the window: {complaints}")


def has_children(pid: int) -> bool:
    return any(f"\nPPid:\t{pid}\n" in read_if_there(status) for status in Path("/proc").glob("[0-9]*/status"))


def read_if_there(path: Path) -> str:
    try:
        return path.read_text()
    except OSError:
        return ""


def main(command: str) -> None:
    with tempfile.TemporaryDirectory() as home:
        shutil.copytree(EXAMPLES, home, dirs_exist_ok=True)
        os.chdir(home)
        for name, text in SMALL_FILES.items():
            Path(name).write_text(text)
        os.environ.update({f"XDG_{kind}_HOME": f"{home}/{kind}" for kind in ("CONFIG", "DATA", "CACHE", "STATE")})
        os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
        check_commands(command)
        check_window(command)
    print(f"{command} verifies, runs the console and opens the window.")


if __name__ == "__main__":
    main(os.path.abspath(sys.argv[1]))
