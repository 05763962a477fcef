"""The history of a mended race, as each release stored it."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from workbench.gate.history import History


@pytest.mark.parametrize("version", ["0.2.0", "0.3.0"])
def test_the_history_lists_restores_and_compares(version, tmp_path):
    history = History(tmp_path / "history.sqlite")
    with closing(sqlite3.connect(history.path)) as connection:
        connection.executescript((Path(__file__).with_name(version) / "history-1.sql").read_text(encoding="utf-8"))
    assert [each.receipt.status for each in history.entries()] == ["clean", "conflicts"]
    assert [rule.id for rule in history.project(1).rules] == ["open", "shut"]
    assert [each.kind for each in history.compare(1, 2).resolved] == ["state_conflict"]
