import pytest

from tests.ui.canvas.hand import Hand
from workbench.ui import canvas, commands


@pytest.fixture
def features():
    return commands.install, canvas.install


@pytest.fixture
def hand(user):
    drawing_hand = Hand(user)
    drawing_hand.canvas.setFocus()
    return drawing_hand
