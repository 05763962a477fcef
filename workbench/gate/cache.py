"""Reports of earlier runs, by a digest of the input and of everything that judged it."""

import zlib
from fractions import Fraction
from pathlib import Path

from msgspec import MsgspecError, msgpack

from workbench.gate.database import connect
from workbench.model.report import Report

_MAX_ENTRIES = 200
_MAX_BYTES = 250_000
_MAX_FINDINGS = 5000  # Loading more takes as long as finding them again.


def cached_report(path: Path, key: str) -> Report | None:
    """The report stored under the key, or None if it is missing or damaged. Raises HistoryError."""
    with connect(path) as connection:
        row = connection.execute("select report from cache where key = ?", (key,)).fetchone()
    if row is None:
        return None
    try:
        stored_key, report = _decoded(zlib.decompress(row[0]))
    except (zlib.error, MsgspecError, TypeError, ValueError, ArithmeticError):
        return None
    return report if stored_key == key else None


def is_repeatable(report: Report) -> bool:
    """Whether neither more time nor a healthier worker could give another report."""
    passing = any(entry.reason not in ("bad_input", "unsupported") for entry in report.undecided)
    partial = any(each.region is not None and not each.exact for each in report.properties)
    return not (passing or partial)


def cache_report(path: Path, key: str, time: str, report: Report) -> None:
    """Store the report, unless it is large. Raises HistoryError."""
    if len(report.findings) > _MAX_FINDINGS:
        return
    try:
        encoded = msgpack.encode((key, report), enc_hook=_encode_fraction)
    except (OverflowError, UnicodeError):  # An integer past 64 bits, or half of a surrogate pair.
        return
    packed = zlib.compress(encoded, 1)
    # The data of a value has no declared type, so an interval would come back as a list.
    if len(packed) <= _MAX_BYTES and _decoded(encoded) == (key, report):
        with connect(path) as connection:
            connection.execute("insert or replace into cache values (?, ?, ?)", (key, time, packed))
            connection.execute("delete from cache where rowid <= (select max(rowid) from cache) - ?", (_MAX_ENTRIES,))


def _encode_fraction(value: object) -> msgpack.Ext:
    if not isinstance(value, Fraction):
        raise TypeError(type(value).__name__)
    return msgpack.Ext(0, str(value).encode())


def _decoded(packed: bytes) -> tuple[str, Report]:
    return msgpack.decode(
        packed,
        type=tuple[str, Report],
        ext_hook=lambda code, digits: Fraction(bytes(digits).decode()),
        dec_hook=lambda wanted, value: value,
    )
