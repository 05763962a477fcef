"""Every verification and export, with the input that it judged."""

import sqlite3
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from functools import cached_property
from operator import attrgetter
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import asdict

from workbench.formats import registry
from workbench.gate.baselines import FindingChanges, changes_in, snapshot
from workbench.gate.database import HistoryError, connect, default_path
from workbench.gate.json_encoding import to_json
from workbench.gate.receipts import Receipt
from workbench.model.expressions import Var
from workbench.model.findings import Finding, FindingKind, Severity
from workbench.model.folding import unfolded
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Report, Undecided

MAX_RUNS = 1000
MAX_BYTES = 200 << 20


class _StoredFinding(Struct, array_like=True, gc=False):
    """A finding as the history keeps it. Older runs lack the last fields."""

    kind: FindingKind
    severity: Severity
    message: str
    rules: tuple[str, ...]
    variable: Var | None
    elements: tuple[Ref, ...]
    accepted: str
    folded: bool = False
    certain: bool = True


class StoredInput(Struct, frozen=True):
    sha256: str
    format: str  # One of the formats that hold a project in a single text.
    text: str


class RecordedRun(Struct, frozen=True):
    """A run in the history."""

    id: int
    receipt: Receipt


class History:
    """The stored runs. Any number of threads and processes may use it at once. Its methods raise HistoryError."""

    def __init__(self, path: Path | None = None, *, max_runs: int = MAX_RUNS, max_bytes: int = MAX_BYTES) -> None:
        self._path = path
        self._max_runs = max_runs
        self._max_bytes = max_bytes

    @cached_property
    def path(self) -> Path:
        return self._path or default_path()

    def record(self, receipt: Receipt, stored: StoredInput | None, findings: Iterable[Finding]) -> None:
        rows = list(map(attrgetter(*_StoredFinding.__struct_fields__), unfolded(findings)))
        packed = zlib.compress(to_json(rows), 1)
        with connect(self.path) as connection:
            if stored:
                _keep_input(connection, stored)
            row = (
                receipt.time,
                _plain(receipt.source),
                receipt.status,
                receipt.input_sha256,
                to_json(receipt).decode(),
            )
            connection.execute("insert into runs values (null, ?, ?, ?, ?, ?, ?)", (*row, packed))
            _trim(connection, self._max_runs, self._max_bytes)

    def keep_input(self, stored: StoredInput) -> None:
        """Stores an input ahead of its run, so that `record` need not."""
        with connect(self.path) as connection:
            _keep_input(connection, stored)

    def entries(self, *sources: Path | str, limit: int = 100) -> list[RecordedRun]:
        """The runs, newest first; with sources, only those on these files or on unsaved projects of these names."""
        from sqlite_utils import Database

        names = [_plain(str(each.absolute()) if isinstance(each, Path) else each) for each in sources]
        where = f"source in ({', '.join('?' * len(names))})" if names else None
        with connect(self.path) as connection, _intact():
            runs = Database(connection, execute_plugins=False).table("runs")
            rows = runs.rows_where(where, names, select="id, receipt", order_by="id desc", limit=limit)
            return [RecordedRun(row["id"], msgspec.json.decode(row["receipt"], type=Receipt)) for row in rows]

    def receipt(self, run: int) -> Receipt:
        with _intact():
            return msgspec.json.decode(self._of_run(run, "receipt")[0], type=Receipt)

    def findings(self, run: int) -> list[Finding]:
        """The findings of a run, without their examples."""
        with _intact():
            rows = msgspec.json.decode(zlib.decompress(self._of_run(run, "findings")[0]), type=list[_StoredFinding])
        return [Finding(**asdict(row)) for row in rows]

    def project(self, run: int) -> Project:
        """The input that the run judged."""
        key, text = self._of_run(run, "format, text")
        if text is None:
            raise HistoryError(f"Run {run} has no stored input, since its input could not be read.")
        with _intact():
            project = registry.FORMATS[key].function("read")(zlib.decompress(text).decode())
        assert isinstance(project, Project)
        return project

    def compare(self, earlier: int, later: int) -> FindingChanges:
        before = snapshot(self.project(earlier), self.findings(earlier))
        undecided = tuple(Undecided(each.reason, each.message, each.rules) for each in self.receipt(later).unverified)
        return changes_in(before, self.project(later), Report(tuple(self.findings(later)), unverified=undecided))

    def prune(self, keep: int = 0, older_than: timedelta | None = None) -> int:
        """Remove all runs but the newest `keep`, or only those of a certain age, and the cache. Returns how many."""
        limit = "9999" if older_than is None else (datetime.now(UTC) - older_than).isoformat(timespec="seconds")
        with connect(self.path) as connection:
            connection.execute("pragma secure_delete = on")
            old = "delete from runs where time < ? and id not in (select id from runs order by id desc limit ?)"
            removed = connection.execute(old, (limit, keep)).rowcount
            connection.execute("delete from cache")
            _drop_unused_inputs(connection)
        return removed

    def check(self) -> None:
        """Check that the file is intact and can be written."""
        with connect(self.path) as connection:
            connection.execute("delete from cache where key = ''")
            if (answer := connection.execute("pragma quick_check(1)").fetchone()[0]) != "ok":
                raise HistoryError(f"The history in {self.path} is damaged: {answer}")

    def _of_run(self, run: int, columns: str) -> tuple[Any, ...]:
        query = f"select {columns} from runs left join inputs on input = sha256 where id = ?"
        with connect(self.path) as connection:
            row: tuple[Any, ...] | None = connection.execute(query, (min(run, 2**62),)).fetchone()
        if row is None:
            raise HistoryError(f"There is no run {run} in the history.")
        return row


@contextmanager
def _intact() -> Iterator[None]:
    try:
        yield
    except (zlib.error, msgspec.DecodeError, ProblemsError, UnicodeError, KeyError, TypeError):
        raise HistoryError("An entry of the history is damaged. `workbench history prune` clears it.") from None


def _plain(name: str) -> str:
    """The name as valid Unicode, which SQLite needs and a file's name need not be."""
    return name.encode(errors="backslashreplace").decode()


def _keep_input(connection: sqlite3.Connection, stored: StoredInput) -> None:
    """Stores an input unless it is there.

    It must be the first write of the connection, so that the lock is not held while the text is compressed.
    """
    if not connection.execute("select 1 from inputs where sha256 = ?", (stored.sha256,)).fetchone():
        text = zlib.compress(stored.text.encode(errors="backslashreplace"), 1)
        connection.execute("insert or ignore into inputs values (?, ?, ?)", (stored.sha256, stored.format, text))


def _trim(connection: sqlite3.Connection, max_runs: int, max_bytes: int) -> None:
    """Drop the oldest runs. The newest stays, whatever its size."""

    def pragma(name: str) -> int:
        return int(connection.execute(f"pragma {name}").fetchone()[0])

    if connection.execute("delete from runs where id <= (select max(id) from runs) - ?", (max_runs,)).rowcount:
        _drop_unused_inputs(connection)
    oldest = "delete from runs where id = (select min(id) from runs) and id < (select max(id) from runs)"
    while (pragma("page_count") - pragma("freelist_count")) * pragma("page_size") > max_bytes:
        if not connection.execute(oldest).rowcount:
            break
        _drop_unused_inputs(connection)


def _drop_unused_inputs(connection: sqlite3.Connection) -> None:
    connection.execute("delete from inputs where sha256 not in (select input from runs)")
