"""The SQLite file that holds history and cache. It lives in the user's data directory, never beside an input."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

SCHEMA_VERSION = 1
_WAIT_FOR_WRITER_S = 3
_DAMAGE = ("SQLITE_CORRUPT", "SQLITE_NOTADB")


class HistoryError(Exception):
    """History is not available. No verdict depends on it."""


def default_path() -> Path:
    if folder := os.environ.get("WORKBENCH_DATA_DIR"):
        return Path(folder, "history.sqlite")
    from platformdirs import user_data_path

    return user_data_path("rule-workbench", appauthor=False) / "history.sqlite"


@contextmanager
def connect(path: Path) -> Iterator[sqlite3.Connection]:
    """A connection for one operation, committed at its end. Every failure is a HistoryError."""
    try:
        path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        with closing(sqlite3.connect(path, timeout=_WAIT_FOR_WRITER_S)) as connection:
            version = connection.execute("pragma user_version").fetchone()[0]
            if version > SCHEMA_VERSION:
                raise HistoryError(f"A newer version of Rule Workbench wrote the history in {path}; it is left alone.")
            if version < SCHEMA_VERSION:
                _create(connection)
            connection.execute("pragma synchronous = normal")
            with connection:
                yield connection
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(_DAMAGE):
            raise _set_aside(path) from None
        raise HistoryError(f"The history in {path} cannot be used: {error}.") from None
    except OSError as error:
        raise HistoryError(f"The history in {path} cannot be used: {error.strerror}.") from None


def _create(connection: sqlite3.Connection) -> None:
    # Importing sqlite-utils takes longer than a small verification, so the paths that every run takes do without it.
    from sqlite_utils import Database

    connection.execute("pragma auto_vacuum = full")
    with suppress(sqlite3.OperationalError):  # Another process is switching it at this moment.
        connection.execute("pragma journal_mode = wal")
    database = Database(connection, execute_plugins=False)
    tables: dict[str, dict[str, type]] = {
        "inputs": {"sha256": str, "format": str, "text": bytes},
        "runs": {"id": int, "time": str, "source": str, "status": str, "input": str, "receipt": str, "findings": bytes},
        "cache": {"key": str, "time": str, "report": bytes},
    }
    for name, columns in tables.items():
        statement = database.create_table_sql(name, columns, pk=next(iter(columns)), if_not_exists=True)
        connection.execute(statement)
    connection.execute(f"pragma user_version = {SCHEMA_VERSION}")


def _set_aside(path: Path) -> HistoryError:
    kept = path.with_suffix(".damaged")
    try:
        path.replace(kept)
        for ending in ("-wal", "-shm"):
            Path(f"{path}{ending}").unlink(missing_ok=True)
    except OSError as error:
        return HistoryError(f"The history in {path} is damaged and cannot be moved: {error.strerror}.")
    return HistoryError(f"The history was damaged. It is kept as {kept}, and a new one is begun.")
