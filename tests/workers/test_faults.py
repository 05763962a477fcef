"""Verifications whose workers are killed, stopped and starved at random. WORKBENCH_FAULT_RUNS sets how many."""

import asyncio
import os
import random
import signal
import subprocess
import sys
from collections import Counter
from contextlib import suppress

import pytest
from msgspec.structs import replace

from tests.gate.samples import LAMP, project, rule, saved
from tests.workers.jobs import children, running, soon
from workbench.checks.verifier import Verifier
from workbench.formats import registry
from workbench.gate.gate import Gate
from workbench.language.parsing import parse_property
from workbench.model.project import Settings
from workbench.paths import EXAMPLES
from workbench.workers.pool import Pool
from workbench.workers.process import Limits

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="processes are watched through /proc")
resource = pytest.importorskip("resource")

RUNS = int(os.environ.get("WORKBENCH_FAULT_RUNS", 24))
PATIENCE = 60


def case(number):
    """A project that no earlier run has seen, its true verdict, and the rules that must not be admitted."""
    hot = rule("hot", f"vent.temp > {number}", 'vent.state := "open"')
    match number % 4:
        case 0:
            cold = rule("cold", f"vent.temp < {number + 5}", 'vent.state := "shut"')
            return project(hot, cold, LAMP), "conflicts", {"hot", "cold"}
        case 1:
            claims = {"shut": 'never vent.state == "open"'}
            return project(hot, LAMP, claims=claims, start={"vent.state": "shut"}), "conflicts", {"hot"}
        case 2:
            coffee = registry.read([EXAMPLES / "coffee-machine.workbench.json"]).project
            return replace(coffee, properties=(parse_property(f"never x > {number}", "late"),)), "conflicts", set()
    return project(hot, rule("cold", f"vent.temp < {number}", 'vent.state := "shut"')), "clean", set()


async def kill(pid):
    os.kill(pid, signal.SIGKILL)


async def terminate(pid):
    os.kill(pid, signal.SIGTERM)


async def stop(pid):
    os.kill(pid, signal.SIGSTOP)


async def pause(pid):
    await stop(pid)
    await asyncio.sleep(0.05)
    os.kill(pid, signal.SIGCONT)


async def starve_of_memory(pid):
    resource.prlimit(pid, resource.RLIMIT_AS, (1 << 20, 1 << 20))


async def starve_of_files(pid):
    resource.prlimit(pid, resource.RLIMIT_NOFILE, (0, 0))


FAULTS = (kill, kill, terminate, stop, pause, starve_of_memory, starve_of_files)


def test_faults_never_give_a_wrong_verdict_a_hang_or_an_orphan():
    chance, outcomes, others = random.Random(1), Counter(), set(children(os.getpid()))

    async def disturb(pool):
        for _ in range(chance.choice((1, 1, 3))):
            while not pool.busy_pids:
                await asyncio.sleep(0)
            await asyncio.sleep(chance.choice((0, 0, 0, 0.001, 0.005, 0.03)))
            with suppress(ProcessLookupError):
                await chance.choice(FAULTS)(chance.choice(pool.busy_pids or pool.pids))

    async def scenario(pool):
        gate = Gate(Verifier(pool))
        await gate.engine()
        for number in range(RUNS):
            content, verdict, guilty = case(number)
            gate.verifier = Verifier(pool)
            faults = asyncio.create_task(disturb(pool))
            async with asyncio.timeout(PATIENCE):
                report = await gate.verify(content, timeout=1)
            faults.cancel()
            assert report.status in (verdict, "unverified") and guilty.isdisjoint(report.admitted), number
            outcomes[report.status] += 1
            for pid in pool.pids:  # One that was stopped or starved may not have been asked since.
                with suppress(ProcessLookupError):
                    os.kill(pid, signal.SIGKILL)
                assert soon(lambda pid=pid: not running(pid))
            # Neither the index nor the cache may keep anything of the failure.
            assert (await gate.verify(content, timeout=PATIENCE)).status == verdict, number
            assert set(children(os.getpid())) - others <= set(pool.pids)
        assert gate.flush() == []

    with Pool(Limits(workers=2)) as pool:
        asyncio.run(scenario(pool))
    print(dict(outcomes))
    assert set(children(os.getpid())) <= others
    assert outcomes["unverified"], "no fault struck"


ENDLESS = "fmod A is including CHECKS . op spin : -> Findings . eq spin = spin . eq checkAll(M:Model) = spin . endfm"


@pytest.mark.parametrize(("ending", "code"), [(signal.SIGINT, 130), (signal.SIGTERM, -15), (signal.SIGKILL, -9)])
def test_an_interrupted_command_writes_nothing_and_leaves_no_worker(tmp_path, ending, code):
    (tmp_path / "spin.maude").write_text(ENDLESS)
    source = saved(project(LAMP, settings=Settings(checks_file="spin.maude")), tmp_path / "p.workbench.json")
    arguments = [sys.executable, "-m", "workbench.cli", "export", source, tmp_path / "out.json", "--admitted"]
    with subprocess.Popen(arguments, stderr=subprocess.PIPE, start_new_session=True) as command:
        try:
            assert soon(lambda: len(children(command.pid)) > 1)
            workers = children(command.pid)
            os.killpg(command.pid, ending)  # As a terminal does.
            assert command.wait(PATIENCE) == code
        finally:
            command.kill()
        assert b"Traceback" not in command.stderr.read()
    assert soon(lambda: not any(map(running, workers)))
    assert not (tmp_path / "out.json").exists()
