"""Reports of earlier runs, by a digest of the input and of everything that judged it."""

import io
import pickle
import pkgutil
import zlib
from fractions import Fraction
from pathlib import Path

from msgspec import Struct

from workbench.gate.database import connect
from workbench.model.report import Report

_MAX_ENTRIES = 200
_MAX_BYTES = 250_000
_MAX_FINDINGS = 5000  # Loading more takes as long as finding them again.


def cached_report(path: Path, key: str) -> Report | None:
    """Raises HistoryError. A damaged entry counts as none."""
    with connect(path) as connection:
        row = connection.execute("select report from cache where key = ?", (key,)).fetchone()
    if row is None:
        return None
    try:
        stored_key, report = _ModelUnpickler(io.BytesIO(zlib.decompress(row[0]))).load()
    except Exception:  # Unpickling names no closed set of errors.
        return None
    return report if stored_key == key and isinstance(report, Report) else None


def is_repeatable(report: Report) -> bool:
    """Whether neither more time nor a healthier worker could give another report."""
    passing = any(entry.reason not in ("bad_input", "unsupported") for entry in report.undecided)
    partial = any(each.region is not None and not each.exact for each in report.properties)
    return not (passing or partial)


def cache_report(path: Path, key: str, time: str, report: Report) -> None:
    """Raises HistoryError."""
    if len(report.findings) > _MAX_FINDINGS:
        return
    packed = zlib.compress(pickle.dumps((key, report), pickle.HIGHEST_PROTOCOL), 1)
    if len(packed) <= _MAX_BYTES:
        with connect(path) as connection:
            connection.execute("insert or replace into cache values (?, ?, ?)", (key, time, packed))
            connection.execute("delete from cache where rowid <= (select max(rowid) from cache) - ?", (_MAX_ENTRIES,))


class _ModelUnpickler(pickle.Unpickler):
    """Builds our own plain data and nothing else, so that a cache restored in CI cannot run code."""

    def find_class(self, module: str, name: str) -> type:
        if (module, name) == ("fractions", "Fraction"):
            return Fraction
        if module.startswith("workbench.model.") and name.isidentifier():
            found = pkgutil.resolve_name(f"{module}:{name}")
            if isinstance(found, type) and issubclass(found, Struct):
                return found
        raise pickle.UnpicklingError(name)
