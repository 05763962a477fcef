"""Starts the window's real entry point in a process of its own."""

import subprocess
import sys
import textwrap

_PROGRAM = """
import asyncio, sys
from pathlib import Path
from workbench.ui import main

async def script(shell):
{script}

def build(real=main.build):
    shell = real()
    shell.run(script(shell))
    return shell

main.build = build
sys.exit(main.run(Path(sys.argv[1]) if sys.argv[1:] else None))
"""


def start_window(script, *arguments):
    """`script` is the body of a coroutine that gets `shell`."""
    program = _PROGRAM.format(script=textwrap.indent(textwrap.dedent(script), "    "))
    return subprocess.Popen([sys.executable, "-u", "-c", program, *arguments], stdout=subprocess.PIPE, text=True)
