import pytest

from workbench.ui.panels.outline import Outline


@pytest.fixture
def outline(shell):
    return shell.service(Outline)
