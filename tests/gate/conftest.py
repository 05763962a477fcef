import asyncio

import pytest

from tests.gate.samples import (
    CLASH,
    NEXT_WEEK,
    blocking,
    reopened,
)
from workbench.checks.verifier import Verifier
from workbench.gate.acceptances import accept
from workbench.gate.baselines import with_baseline
from workbench.gate.gate import Gate
from workbench.gate.inputs import Origin


@pytest.fixture
def run():
    """Runs coroutines, all on one loop."""
    with asyncio.Runner() as runner:
        yield runner.run


@pytest.fixture
def gate(pool):
    made = Gate(Verifier(pool))
    yield made
    made.flush()


@pytest.fixture
def verified(gate, run):
    return lambda project, *paths: run(gate.run(project, Origin(paths)))


@pytest.fixture
def verify(verified):
    return lambda project: verified(project).report


@pytest.fixture
def accepted(verify):
    return reopened(accept(CLASH, blocking(verify(CLASH)), "OPS-12", NEXT_WEEK))


@pytest.fixture
def based(verify):
    return reopened(with_baseline(CLASH, verify(CLASH)))
