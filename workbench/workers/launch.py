"""Starting a worker's process. It imports next to nothing, so that a command can do it before all else."""

import os
import subprocess
import sys
from typing import TypeAlias

Process: TypeAlias = "subprocess.Popen[bytes]"

MIB = 1 << 20
MEMORY_BYTES = 4096 * MIB
_WARM_UP = "workbench.engine.maude.interpreter:specification"


def launch(memory_bytes: int = MEMORY_BYTES) -> Process:
    home = os.path.dirname(os.path.dirname(os.path.dirname(os.path.realpath(__file__))))
    return subprocess.Popen(
        # -P keeps the user's working directory off the module path.
        [sys.executable, "-P", "-m", "workbench.workers.child", str(os.getpid()), str(memory_bytes), _WARM_UP],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=os.environ
        | {
            "PYTHONPATH": os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), home))),
            "OPENBLAS_NUM_THREADS": "1",
        },
        # After a SIGINT Maude silently gives wrong answers, so the terminal's Ctrl+C must not reach it.
        start_new_session=True,
    )
