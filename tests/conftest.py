"""Fixtures for every test: no display, none of the user's own files, and one warm pool of workers."""

import asyncio
import os

import pytest

from workbench.workers.pool import Pool
from workbench.workers.process import Limits

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")


@pytest.fixture(autouse=True)
def own_directories(tmp_path_factory, monkeypatch):
    """Settings, history, caches and recovery start empty in each test, also in the processes that it starts."""
    home = tmp_path_factory.mktemp("home")
    for kind in ("CONFIG", "DATA", "CACHE", "STATE"):
        monkeypatch.setenv(f"XDG_{kind}_HOME", str(home / kind.lower()))
    monkeypatch.setenv("WORKBENCH_DATA_DIR", str(home / "workbench"))
    return home


@pytest.fixture(scope="session")
def warm_pool():
    with Pool(Limits(workers=2)) as shared:
        yield shared


@pytest.fixture
def pool(warm_pool):
    # A semaphore stays with the first event loop that waits on it, and each test has a loop of its own.
    warm_pool._turns = asyncio.Semaphore(warm_pool.limits.workers)
    return warm_pool


@pytest.fixture(scope="session")
def warm_planner(warm_pool):
    from workbench.ui.shell import planner_on

    shared = planner_on(warm_pool)
    yield shared
    shared.close()


@pytest.fixture
def planner(warm_planner, pool):
    return warm_planner
