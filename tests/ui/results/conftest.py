import pytest

from workbench.ui.results import install, results_of


@pytest.fixture
def features():
    return (install,)


@pytest.fixture
def results(shell):
    return results_of(shell)


@pytest.fixture
def playback(results):
    return results.stepper.playback


@pytest.fixture
def verify(document, user):
    """Opens a project and presses F5."""

    def verified(project):
        document.load(project)
        user.press("F5")
        user.settle()

    return verified


@pytest.fixture
def click_row(user):
    def clicked(table, row, **options):
        user.click(table, table.visualRect(table.model().index(row, 0)).center(), **options)

    return clicked


@pytest.fixture
def texts():
    """What a table shows, row by row."""

    def shown(table, column=0):
        return [table.model().index(row, column).data() for row in range(table.row_count)]

    return shown
