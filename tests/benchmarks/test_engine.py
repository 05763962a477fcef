"""The verifier, with warm workers, from a loaded project to its report."""

import asyncio
import json

import pytest
from msgspec.structs import replace

from tests.benchmarks import corpora
from tests.sketch import call, rule, verified
from workbench.checks.verifier import Verifier
from workbench.formats import rule_json
from workbench.model.traces import Scenario


def rules(corpus, count):
    return rule_json.read(json.dumps(getattr(corpora, corpus)(count)))


@pytest.mark.parametrize("count", [1_000, 10_000, 100_000])
@pytest.mark.parametrize("corpus", ["fleet", "unlike", "relay", "table"])
def test_conflicts(benchmark, pool, corpus, count):
    report = benchmark.pedantic(verified, (pool, rules(corpus, count), 600), rounds=3 if count < 100_000 else 1)
    assert (len(report.withheld), report.unverified) == (0 if corpus == "table" else count, ())


@pytest.mark.parametrize("count", [1_000, 10_000])
def test_check_after_an_edit(benchmark, pool, count):
    sketch, verifier = rules("fleet", count), Verifier(pool)
    edits = (
        replace(sketch, rules=(*sketch.rules, rule("new", f"cart1.t > {limit}", "cart1.goal := 1")))
        for limit in range(99)
    )
    with asyncio.Runner() as runner:
        runner.run(verifier.check(sketch))
        report = benchmark.pedantic(lambda: runner.run(verifier.check(next(edits))), rounds=20)
    assert "new" in report.withheld


@pytest.mark.parametrize("count", [1_000, 10_000])
def test_a_step_of_a_simulation(benchmark, pool, count):
    sketch = rules("fleet", count)
    first = call(pool, "simulate", sketch, Scenario()).options[0].move
    assert benchmark.pedantic(call, (pool, "simulate", sketch, Scenario(moves=(first,))), rounds=3).options


@pytest.mark.parametrize("processes", [3, 4, 5])
def test_fischer_synthesis(benchmark, pool, processes):
    report = benchmark.pedantic(verified, (pool, corpora.fischer(processes), 300), rounds=1)
    assert report.properties[0].region.text == "a > b"


@pytest.mark.parametrize("count", [500, 5_000])
def test_a_plain_machine(benchmark, pool, count):
    report = benchmark.pedantic(verified, (pool, corpora.maze(count), 300), rounds=3)
    assert (report.status, report.properties[0].states) == ("clean", count)
