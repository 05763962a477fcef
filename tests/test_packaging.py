import os
import re
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="The scripts look for Linux libraries.")


def package_names(requirements):
    return {re.match(r"[\w.-]+", each)[0].lower().replace("_", "-") for each in requirements}


def test_every_dependency_is_pinned_by_its_version_alone():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = [
        *project["dependencies"],
        *(each for extra in project["optional-dependencies"].values() for each in extra),
    ]
    pins = [line for line in (ROOT / "packaging/constraints.txt").read_text().splitlines() if not line.startswith("#")]
    assert package_names(wanted) <= package_names(pins)
    assert all(re.fullmatch(r"[\w.-]+==[\w.]+(; .+)?", pin) for pin in pins)


def set_up(folder, call, **programs):
    """Runs a function of the set-up script on a system that has only the given programs, as shell scripts."""
    for name in {"dirname", "uname", "find", "env"} - programs.keys():
        (folder / name).symlink_to(shutil.which(name))
    for name, body in programs.items():
        program = folder / name.replace("apt_get", "apt-get")
        program.write_text(f"#!/bin/sh\n{body}\n")
        program.chmod(0o755)
    script = f'set -euo pipefail; source "$1"; {call}'
    command = [shutil.which("bash"), "-c", script, "-", ROOT / "packaging/setup.sh"]
    return subprocess.run(command, env={"PATH": str(folder)}, capture_output=True, text=True)


LIBRARIES = "need_libraries libA.so.1:liba libB.so.1:libb"
HAS_A = "echo 'libA.so.1 (libc6) => /lib/libA.so.1'"


@linux_only
def test_missing_libraries_are_installed_through_sudo(tmp_path):
    log = tmp_path / "log"
    done = set_up(
        tmp_path, LIBRARIES, ldconfig=HAS_A, id="echo 1000", apt_get="exit 1", sudo=f'echo "$*"; echo "$*" >>{log}'
    )
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (0, "", 1)
    assert re.search("apt-get install .*recommends libb", log.read_text())


@linux_only
def test_without_apt_they_are_named(tmp_path):
    done = set_up(tmp_path, LIBRARIES, ldconfig=HAS_A)
    assert done.returncode == 2
    assert "libB.so.1" in done.stderr and "libA" not in done.stderr


@linux_only
@pytest.mark.parametrize("version", ["3.10", "3.15", "3.1"])
def test_a_python_without_a_wheel_of_maude_is_named(tmp_path, version):
    done = set_up(tmp_path, "new_environment unused", python3=f"echo {version}", uname="echo Linux x86_64")
    assert done.returncode == 2
    assert "3.11 to 3.14" in done.stderr


@linux_only
@pytest.mark.parametrize(("system", "named"), [("Linux aarch64", "Linux on"), ("Darwin arm64", "macOS 14.5")])
def test_a_system_without_a_wheel_of_maude_is_named(tmp_path, system, named):
    done = set_up(tmp_path, "new_environment unused", uname=f"echo {system}", sw_vers="echo 14.5")
    assert done.returncode == 2
    assert f"Maude has no wheel for {named}" in done.stderr


@linux_only
def test_the_desktop_entry_comes_and_goes(tmp_path):
    bundle, data = tmp_path / "my tools", tmp_path / "data"
    shutil.copytree(ROOT / "packaging/bundle", bundle / "desktop")
    shutil.copy(ROOT / "resources/icons/rule-workbench.svg", bundle / "desktop")
    script = shutil.copy(ROOT / "packaging/bundle/install-desktop", bundle)
    environment = os.environ | {"XDG_DATA_HOME": str(data)}
    subprocess.run([script], env=environment, check=True)
    assert f'Exec="{bundle}/workbench" %f' in (data / "applications/rule-workbench.desktop").read_text()
    assert len(list(data.rglob("rule-workbench.*"))) == 3
    subprocess.run([script, "--remove"], env=environment, check=True)
    assert not list(data.rglob("rule-workbench.*"))
