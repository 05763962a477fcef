"""Large searches without parameters, with warm workers, from a loaded project to its report."""

import pytest
from msgspec.structs import replace

from tests.benchmarks import corpora
from tests.engine.search.test_splitting import heating, regions
from tests.sketch import project, rule, variable, verified
from workbench.language.parsing import parse_property

CLAIMS = ["never p1 is in and p2 is in", "no deadlock", "p1 is ask leads to p1 is wait"]


def measured(benchmark, pool, sketch):
    report = benchmark.pedantic(verified, (pool, sketch, 300), rounds=1)
    benchmark.extra_info["states"] = sum(each.states for each in report.properties)
    assert all(each.status == "holds" for each in report.properties) and not report.unverified
    return report


@pytest.mark.parametrize("claim", [*CLAIMS, f"{CLAIMS[-1]} within 10s"])
@pytest.mark.parametrize("processes", [8, 9])
def test_fischer_with_processes_that_differ(benchmark, pool, processes, claim):
    sketch = corpora.told_apart(corpora.fischer(processes, "10", "10"))
    measured(benchmark, pool, replace(sketch, properties=(parse_property(claim, "p"),)))


@pytest.mark.parametrize("processes", [10, 20])
def test_fischer_with_like_processes(benchmark, pool, processes):
    measured(benchmark, pool, corpora.fischer(processes, "10", "10"))


@pytest.mark.parametrize("dials", [6, 7])
def test_ten_to_the_power_of_states(benchmark, pool, dials):
    """Each dial goes round by a machine of its own, so no part of the model can be left out."""
    turning = [corpora.dial(f"d{at}", 10) for at in range(dials)]
    report = measured(benchmark, pool, corpora.told_apart(project(*turning, "no deadlock")))
    assert report.properties[0].states == 10**dials


@pytest.mark.parametrize("count", [12, 120])
def test_independent_zones(benchmark, pool, count):
    measured(benchmark, pool, heating(count))


@pytest.mark.parametrize("count", [16, 160])
def test_one_of_many_regions(benchmark, pool, count):
    measured(benchmark, pool, regions(count, "never m is a3 and m is b3"))


@pytest.mark.parametrize("count", [200, 2_000])
def test_bands_of_a_difference(benchmark, pool, count):
    gap = "room.t - room.goal"
    bands = [rule(f"r{at}", f"{gap} >= {at} and {gap} < {at + 1}", f"room.valve := {at}") for at in range(count)]
    assert not measured(benchmark, pool, project(*bands)).findings


@pytest.mark.parametrize("count", [500, 5_000])
def test_two_rules_with_many_writes(benchmark, pool, count):
    rules = [rule(f"r{k}", f"s.a > {k}", "; ".join(f"d{at}.x := {k}" for at in range(count))) for k in range(2)]
    assert len(measured(benchmark, pool, project(*rules)).findings) == count


@pytest.mark.parametrize("count", [3_000, 30_000])
def test_overlapping_rules_that_write_one_value(benchmark, pool, count):
    rules = [rule(f"r{at}", f"s.t > {at} and s.h < {at}", "fan.on := true") for at in range(count)]
    assert not measured(benchmark, pool, project(variable("fan.on", "boolean"), *rules)).findings
