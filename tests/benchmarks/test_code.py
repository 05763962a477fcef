"""Writing a controller and its tests, without the verification that comes before."""

import pytest

from tests.sketch import machine, project
from workbench.engine.code.export import write_code
from workbench.workers.code import WriteCode


@pytest.mark.parametrize("size", [50, 500])
def test_c_with_tests(benchmark, size):
    arrows = (f"s{n} -> s{(n + 1) % size}: go{n % 10}" for n in range(size))
    job = WriteCode(project=project(machine("m", "* -> s0", *arrows)), language="c", name="ring", tests=True)
    assert list(benchmark.pedantic(write_code, (job,), rounds=1).texts) == ["ring.c", "ring.h", "test_ring.c"]
