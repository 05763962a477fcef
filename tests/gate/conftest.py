import asyncio

import pytest

from workbench.checks.verifier import Verifier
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
