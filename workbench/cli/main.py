"""The `workbench` command. It starts a worker early, so that the two processes load their own modules at once."""

import gc
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

from workbench.workers.launch import Process, launch_first

_SHARED = ("hashlib", "pathlib", "workbench.language.printing", "workbench.workers.child", "workbench.workers.searches")


def main() -> None:
    for name in ("stdout", "stderr"):
        if getattr(sys, name) is None:  # It was closed, as with `>&-`.
            setattr(sys, name, open(os.devnull, "w"))  # noqa: SIM115
    try:
        code = run(sys.argv[1:], own_process=True)
    except KeyboardInterrupt:
        code = 130
    except OSError as error:  # Such as a full disk or a closed pipe under the console's output.
        with suppress(OSError):
            print(f"workbench: {error}", file=sys.stderr)
        code = 2
    except Exception as error:  # Such as a broken installation. Python's own exit code, 1, would read as a verdict.
        sys.excepthook(type(error), error, error.__traceback__)
        code = 2
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError, AttributeError):
            stream.flush()
    # Freeing a large project object by object takes longer than writing its report.
    os._exit(code)


def run(arguments: Sequence[str], *, own_process: bool = False) -> int:
    """Run a command and return its exit code."""
    launched = None
    if own_process and arguments[:1] == ["verify"]:  # The commonest command does not even wait for its parser.
        launched = _launched(arguments, own_process)
    from pathlib import Path

    from workbench.cli.arguments import parse

    options = parse(arguments)
    if options.command == "window":
        from workbench.ui.main import run as open_window

        return open_window(options.file and Path(options.file))
    if options.command == "maude":
        from workbench.cli.console import run as open_console

        return open_console(options.files, options.timeout)
    if options.command == "mcp":
        from workbench.mcp.server import serve

        return serve(options.root)
    if own_process:
        gc.disable()  # The model has no cycles, and collecting would walk a large one again and again.
        sys.modules["ssl"] = None  # type: ignore[assignment]  # asyncio would load it, and nothing here uses a network.
    if options.needs_workers and not launched:
        launched = _launched(arguments, own_process)
    from workbench.cli.invocation import run_command

    return run_command(options, launched)


def _import_shared() -> None:
    """Imports what both this process and its forked worker need, so that it is done once."""
    gc.disable()  # The model has no cycles, and collecting would walk a large one again and again.
    # msgspec would load this if it is installed, and needs nothing from it on the Pythons that we support.
    sys.modules["typing_extensions"] = None  # type: ignore[assignment]
    try:
        import msgspec  # noqa: F401
    finally:
        del sys.modules["typing_extensions"]
    for name in _SHARED:
        __import__(name)


def _launched(arguments: Sequence[str], own_process: bool) -> Process | None:
    if own_process:
        _import_shared()
    with suppress(OSError):  # The first job meets the same fault, and reports it.
        return launch_first(arguments, own_process)
    return None
