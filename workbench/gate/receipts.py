"""The record of one verification or export."""

import os
from datetime import datetime
from functools import lru_cache
from hashlib import sha256
from pathlib import Path
from typing import Literal

from msgspec import Struct

import workbench
from workbench.model.expectations import Acceptance
from workbench.model.report import Reason, Verdict
from workbench.paths import SPECIFICATIONS

VERSION = 1
SUFFIX = ".receipt.json"
# Everything that a verdict on a text depends on.
_DECIDING_PACKAGES = ("checks", "ir", "engine", "formats", "language", "model", "workers")


class Failure(Struct, frozen=True):
    reason: Reason
    message: str
    rules: tuple[str, ...] = ()


class ExportDecision(Struct, frozen=True):
    """What became of an export."""

    outcome: Literal["everything", "admitted", "refused"]
    target: str
    format: str = ""
    files: dict[str, str] = {}  # SHA-256 of each file, by its path from the receipt's folder.
    admitted: tuple[str, ...] = ()
    withheld: dict[str, str] = {}  # The reason, by rule.
    refusals: tuple[str, ...] = ()
    left_out: tuple[str, ...] = ()  # Machines and properties that the format does not hold.
    machine: str = ""  # The one that was exported alone.


class Receipt(Struct, frozen=True, kw_only=True):
    """What was verified, by what, and with which verdict. Exports and the history store it."""

    receipt: int = VERSION
    time: str  # ISO 8601, in UTC.
    source: str
    input_sha256: str
    engine: dict[str, str]
    limits: dict[str, int | float]
    status: Verdict
    duration_s: float
    cached: bool = False
    counts: dict[str, int] = {}
    unverified: tuple[Failure, ...] = ()
    approximated: tuple[str, ...] = ()
    assumptions: tuple[str, ...] = ()
    accepted: tuple[Acceptance, ...] = ()  # Those that the verdict rests on.
    export: ExportDecision | None = None
    context: str = ""  # Of an export: a project file with all that the verdict needs and the exported files lack.

    @property
    def action(self) -> str:
        if self.export is None:
            return "verify"
        return {"everything": "export", "admitted": "export admitted", "refused": "export refused"}[self.export.outcome]

    @property
    def local_time(self) -> str:
        return datetime.fromisoformat(self.time).astimezone().strftime("%Y-%m-%d %H:%M:%S")


def digest(content: str | bytes) -> str:
    return sha256(content if isinstance(content, bytes) else content.encode(errors="backslashreplace")).hexdigest()


def receipt_path(exported: Path) -> Path:
    return exported.with_name(exported.name + SUFFIX)


def code_revision() -> str:
    """A digest of the specifications and of the code around them, as they are on the disk now."""
    package = os.path.dirname(workbench.__file__)
    found = []
    for root in (str(SPECIFICATIONS), *(os.path.join(package, name) for name in _DECIDING_PACKAGES)):
        for folder, folders, names in os.walk(root):
            folders[:] = sorted(name for name in folders if name != "__pycache__")
            for name in sorted(names):
                if name.endswith((".py", ".maude", ".lark")):
                    status = os.stat(path := f"{folder}{os.sep}{name}")
                    found.append((path, name, status.st_ctime_ns, status.st_mtime_ns, status.st_size))
    return _digest_of_files(tuple(found))


@lru_cache(maxsize=1)
def _digest_of_files(files: tuple[tuple[str, str, int, int, int], ...]) -> str:
    """A digest of the files.

    Their times and sizes are in the key, so that a warm process reads them again only after an update.
    """
    total = sha256(workbench.__version__.encode())
    for path, name, *_ in files:
        with open(path, "rb", buffering=0) as file:
            total.update(name.encode() + file.readall())
    return total.hexdigest()[:16]
