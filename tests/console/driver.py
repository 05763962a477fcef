"""A session that tests can talk to without an event loop of their own."""

import asyncio

import pytest

from workbench.console import printing
from workbench.console.session import Session
from workbench.workers.console_results import ConsoleError


class Driver:
    def __init__(self, **options):
        self.session, self.runner = Session(**options), asyncio.Runner(loop_factory=asyncio.SelectorEventLoop)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.session.close()
        self.runner.close()

    def wait(self, coroutine):
        return self.runner.run(coroutine)

    def results(self, text):
        async def collect():
            return [outcome.result async for outcome in self.session.run(text)]

        return self.wait(collect())

    def ask(self, text):
        """The last result of a text in which nothing may fail."""
        results = self.results(text)
        assert not [str(result) for result in results if isinstance(result, ConsoleError)]
        return results[-1]

    def error(self, text):
        error = self.results(text)[-1]
        assert isinstance(error, ConsoleError)
        return error

    def printed(self, text):
        return "\n".join(map(printing.text_of, self.results(text)))


@pytest.fixture(scope="module")
def maude():
    """Shared by the tests of a file, which must load what they use."""
    with Driver() as driver:
        yield driver


@pytest.fixture
def fresh():
    with Driver() as driver:
        yield driver
