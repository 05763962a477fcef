import pytest

from workbench.ui import gate, results


@pytest.fixture
def features():
    return results.install, gate.install


@pytest.fixture
def verification(shell):
    return results.results_of(shell).verification


@pytest.fixture
def verify(user, verification):
    def pressed():
        user.press("F5")
        user.settle()
        return verification.report.status

    return pressed
