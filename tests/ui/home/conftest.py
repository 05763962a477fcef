import pytest

from tests.split_home import write_home
from workbench.ui.files.session import FileSession


@pytest.fixture
def folder(tmp_path):
    return write_home(tmp_path / "home")


@pytest.fixture
def open_home(shell, user, folder):
    def opened():
        user.finish(shell.service(FileSession).open([folder]))
        user.settle()

    return opened
