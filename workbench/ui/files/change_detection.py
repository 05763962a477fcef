"""Tells cheaply whether imported files have changed. It asks the disk, since a network share announces nothing."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import TypeAlias

Stamps: TypeAlias = dict[Path, object]


def stamps_after_reading(chosen: Iterable[Path], read: Iterable[Path], started_ns: int) -> Stamps:
    """The stamps of what an import has read.

    A file that was written while it was being read gets a stamp that matches nothing.
    """
    files = set(read)
    folders: set[Path] = set()
    for root in filter(Path.is_dir, chosen):
        folders.update(parent for path in files for parent in path.parents if parent.is_relative_to(root))
        with suppress(OSError):  # An included folder may still be empty.
            folders.update(each for each in root.iterdir() if each.is_dir() and not each.name.startswith("."))
    stamps = {path: _stamp(path) for path in files | folders}
    return {
        path: "unread" if isinstance(stamp, tuple) and started_ns < stamp[0] <= time.time_ns() else stamp
        for path, stamp in stamps.items()
    }


def changed_paths(stamps: Stamps) -> list[Path]:
    return sorted(path for path, stamp in stamps.items() if _stamp(path) != stamp)


def _stamp(path: Path) -> object:
    try:
        if path.is_dir():
            with os.scandir(path) as entries:
                return {each.name for each in entries if each.name.endswith(".yaml") or each.is_dir()}
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino
