"""A warm MCP `verify` through the package's client, and a large policy."""

import asyncio
import itertools
import os
import statistics
import sys
import time
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from tests.policies import AMOUNT, acts, policy, tool
from tests.sketch import verified
from workbench.paths import EXAMPLES


def cpu_seconds(process):
    """Of a process and all below it, on Linux."""
    threads = list(Path(f"/proc/{process}/task").iterdir())
    children = (child for thread in threads for child in (thread / "children").read_text().split())
    return sum(int((each / "schedstat").read_text().split()[0]) / 1e9 for each in threads) + sum(
        map(cpu_seconds, children)
    )


@pytest.mark.parametrize("edited", [False, True], ids=["unchanged", "edited"])
@pytest.mark.parametrize("name", ["dosing-agent", "building", "support-desk"])
def test_a_warm_verify_over_mcp(benchmark, tmp_path, name, edited):
    """`edited` changes the file before each call, so that no cache can answer."""
    text, path = (EXAMPLES / f"{name}.workbench.json").read_text(), tmp_path / "p.workbench.json"
    command = StdioServerParameters(
        command=sys.executable,
        args=["-m", "workbench.cli", "mcp", str(tmp_path)],
        env={"WORKBENCH_DATA_DIR": str(tmp_path / "data")},
    )

    async def seconds_per_call():
        times, spent = [], []
        async with Client(command) as client:
            for serial in range(25):
                path.write_text(text.replace('"id": "', f'"id": "{serial * edited}', 1))
                started = time.perf_counter()
                result = await client.call_tool("verify", {"path": path.name})
                times.append(time.perf_counter() - started)
                spent.append(cpu_seconds(os.getpid()))
                assert result.structured_content["status"] == "conflicts"
        return statistics.median(times[5:]), (spent[-1] - spent[4]) / 20

    wall, cpu = benchmark.pedantic(lambda: asyncio.run(seconds_per_call()), rounds=1)
    benchmark.extra_info |= {"wall_s": wall, "cpu_s": cpu}
    print(f"\n{name}, {'edited' if edited else 'unchanged'}: {wall * 1000:.0f} ms a call, {cpu * 1000:.0f} ms of CPU")


def large_policy(agents):
    """Each agent has five rules, and tools of its own beside those that all share."""
    tools = [
        tool("refund", AMOUNT, approval="finance", when="amount > 500"),
        tool("mail", sends_out=True),
        tool("research", cost="4"),
    ]
    rules = []
    for name in (f"a{serial}" for serial in range(agents)):
        tools += [tool(f"inbox_{name}", reads_untrusted=True), tool(f"crm_{name}", reads_private=True)]
        bodies = [
            ("", f"call inbox_{name}(); call crm_{name}()"),
            ("", "approve review; call mail()"),
            ("", "approve finance; call refund()"),
            ("", "call refund(amount = 50)"),
            ("cost(any) + 4 <= 100", "call research()"),
        ]
        serials = itertools.count()
        rules += [acts(f"{name}-{(n := next(serials))}", *body, name, on=f"event {name}_{n}") for body in bodies]
    claims = (
        "never called(refund where amount > 500 without finance)",
        "never called(sends_out where called(reads_untrusted) without review)",
        "always cost(any) <= 100",
    )
    return policy(*tools, *rules, *claims)


@pytest.mark.parametrize("agents", [2, 10, 40])
def test_a_policy_of_many_agents(benchmark, pool, agents):
    assert benchmark.pedantic(lambda: verified(pool, large_policy(agents), 60), rounds=1).status == "clean"
