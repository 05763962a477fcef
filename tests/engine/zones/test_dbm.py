"""Difference-bound matrices against polyhedra, and what a search needs of the system."""

import os
import random
import subprocess
import sys
from fractions import Fraction

from hypothesis import given
from hypothesis import strategies as st

from tests.benchmarks import corpora
from tests.engine.search.test_timed_oracle import decide
from tests.oracles.values import seeded
from tests.sketch import project
from workbench import api
from workbench.engine.linear import CONSTANT, row_of
from workbench.engine.zones.dbm_domain import DBMDomain
from workbench.engine.zones.polyhedral_domain import PolyhedralDomain
from workbench.model.project import SearchOptions

AMOUNTS = [-2, 0, 1, 3, Fraction(1, 2), Fraction(7, 3)]


@seeded(60)
@given(seed=st.integers(0, 10**9))
def test_a_matrix_stays_equal_to_the_polyhedron(seed):
    chance, domains = random.Random(seed), (DBMDomain(3, {}), PolyhedralDomain(3, {}))
    zones = [domain.universe() for domain in domains]
    for _ in range(12):
        first, second = chance.sample(range(3), 2)
        form = chance.choice([{first: 1}, {first: -1}, {first: 1, second: -1}]) | {CONSTANT: chance.choice(AMOUNTS)}
        row, sign = row_of(form, chance.choice([">=", ">=", ">", "=="])), chance.choice([1, -1])
        value = chance.choice([{}, {second: 1}, {first: 1}]) | {CONSTANT: chance.choice(AMOUNTS)}
        operation = chance.choice(["bound", "bound", "bound", "wait", "slide", "free", "set", "unset"])
        for domain, zone in zip(domains, zones, strict=True):
            if operation == "bound":
                zone.add_constraints(domain.limits([row]))
            elif operation in ("wait", "slide"):
                zone.elapse(domain.ray(dict.fromkeys(range(3) if operation == "wait" else [first], sign)))
            elif operation == "free":
                zone.free(domain.axes([first]))
            else:
                zone.assign(domain.update({first: value}), backwards=operation == "unset")
        matrix, polyhedron = zones
        assert matrix.is_empty() == polyhedron.is_empty()
        if matrix.is_empty():
            return
        assert polyhedron.equals(domains[1].universe().within(domains[1].limits(matrix.rows())))
        assert matrix.bounds(first) == polyhedron.bounds(first)


def test_clocks_need_no_pplite(tmp_path):
    (tmp_path / "pplite.py").write_text("raise ImportError('not here', name='pplite')")
    api.save(corpora.told_apart(corpora.fischer(5, "10", "9")), path := tmp_path / "fischer.workbench.json")
    command = [sys.executable, "-m", "workbench.cli", "verify", path, "--no-cache"]
    done = subprocess.run(command, env=os.environ | {"PYTHONPATH": str(tmp_path)}, capture_output=True, text=True)
    assert done.returncode == 1 and "p1 is in and p2 is in" in done.stdout


def test_a_search_ends_undecided_at_its_limit_on_memory(pool):
    dials = (corpora.dial(f"d{at}", 10) for at in range(9))
    sketch = corpora.told_apart(project(*dials, "no deadlock", search=SearchOptions(memory_mib=1)))
    result = decide(pool, sketch, seconds=60)
    assert result.status == "unverified" and "memory limit" in result.message
