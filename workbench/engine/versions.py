"""Says which engine a worker has, once it is ready."""

import hashlib
import importlib
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from pathlib import Path

import maude

from workbench.engine.maude.interpreter import specification
from workbench.paths import SPECIFICATIONS
from workbench.workers.searches import Prepare


def prepare(job: Prepare) -> dict[str, str]:
    for module in job.modules:
        with suppress(ImportError):  # It is only loaded ahead. A search that does need it reports that.
            importlib.import_module(module)
    return versions()


@cache
def versions() -> dict[str, str]:
    return {
        "maude": maude.MAUDE_VERSION,
        "module": str(specification()),
        "specifications": _revision(SPECIFICATIONS.glob("*.maude")),
        "encoder": _revision(Path(__file__).parent.glob("*.py")),
    }


def _revision(paths: Iterable[Path]) -> str:
    return hashlib.sha256(b"\0".join(path.read_bytes() for path in sorted(paths))).hexdigest()[:16]
