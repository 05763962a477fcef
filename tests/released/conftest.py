import pytest

from workbench.checks.verifier import Verifier
from workbench.gate.gate import Gate


@pytest.fixture
def gate(pool):
    made = Gate(Verifier(pool))
    yield made
    made.flush()
