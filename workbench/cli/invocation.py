"""What all headless commands share: the gate, the output, progress, and what happens on a fault."""

import asyncio
import io
import os
import pkgutil
import sys
import time
from argparse import Namespace
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from workbench.checks.verifier import DEFAULT_TIMEOUT, Verifier
from workbench.gate.database import HistoryError
from workbench.gate.gate import Gate
from workbench.gate.inputs import read_within, reason_for
from workbench.gate.json_encoding import to_json
from workbench.gate.reports.common import printable
from workbench.gate.reports.terminal import Terminal
from workbench.model.problems import ProblemsError
from workbench.model.report import Progress, Reason
from workbench.workers.launch import Process
from workbench.workers.pool import Pool

T = TypeVar("T")
EXIT_CODES = {"clean": 0, "conflicts": 1, "unverified": 2}
INTERRUPTED = 130
_HANDLERS = {
    "verify": "verify:verify",
    "export": "export:export",
    "recheck": "export:recheck",
    "baseline": "baseline:baseline",
    "diff": "baseline:diff",
    "accept": "accept:accept",
    "dry-run": "apply:change",
    "apply": "apply:change",
    "undo": "apply:undo",
    "audit": "audit:audit",
    "explain": "exploring:explain",
    "check": "exploring:check",
    "simulate": "exploring:simulate",
    "convert": "exploring:convert",
    "schema": "exploring:schema",
    "history": "history:history",
    "health": "health:health",
}
_QUIET_S = 1.0
_LOG_INTERVAL_S = 10.0


class Invocation:
    """One run of a command: its options, its gate and its output."""

    def __init__(self, options: Namespace, pool: Pool) -> None:
        self.options = options
        self.timeout: float = DEFAULT_TIMEOUT if options.timeout is None else options.timeout
        self.gate = Gate(Verifier(pool), use_cache=not options.no_cache, allow_cascades=options.allow_cascades)
        colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR") and os.environ.get("TERM") != "dumb"
        self.terminal = Terminal(colour=colour, everything=options.all)
        self._next_progress = time.monotonic() + (_QUIET_S if sys.stderr.isatty() else _LOG_INTERVAL_S)
        self._progress_shown = False
        self._printed = False
        self.output_fault = ""

    async def read(self, function: Callable[..., T], paths: Sequence[Path], *arguments: object) -> T:
        """Call a function that reads the paths. The time that it takes comes off the timeout."""
        started, limits = time.monotonic(), self.gate.verifier.pool.limits
        result = await read_within(lambda: function(paths, *arguments), paths, self.timeout, limits)
        self.timeout = max(self.timeout - (time.monotonic() - started), 0.0)
        return result

    def progress(self, progress: Progress) -> None:
        """Show progress: on a terminal as one line that is rewritten, in a log as a line now and then."""
        if (now := time.monotonic()) < self._next_progress:
            return
        share = f" ({progress.done:,} of {progress.total:,})" if progress.total else ""
        text = printable(" ".join(progress.text.split())) + share
        if sys.stderr.isatty():
            width = os.get_terminal_size(sys.stderr.fileno()).columns or 80
            print(f"\r{text[: width - 1]}\x1b[K", end="", file=sys.stderr, flush=True)
            self._progress_shown, self._next_progress = True, now + 0.1
        else:
            self.complain(text)
            self._next_progress = now + _LOG_INTERVAL_S

    def say(self, text: str) -> None:
        with self._printing():
            print(text, flush=True)

    def say_json(self, document: object) -> None:
        self._printed = True
        with self._printing():
            sys.stdout.buffer.write(to_json(document))
            sys.stdout.buffer.write(b"\n")
            sys.stdout.buffer.flush()

    def complain(self, text: str) -> None:
        self._clear_progress()
        with suppress(OSError):  # There is nowhere left to say so.
            print(printable(text), file=sys.stderr)

    def fail(self, reason: Reason, messages: list[str]) -> None:
        if self.options.json and not self._printed:
            empty = dict.fromkeys(("findings", "properties", "admitted", "withheld"), ())
            self.say_json(
                {
                    "status": "unverified",
                    **empty,
                    "unverified": [{"reason": reason, "message": message, "rules": ()} for message in messages],
                    "counts": {"rules": 0, "states": 0, "transitions": 0},
                    "duration_s": 0.0,
                }
            )
        else:
            self.complain("\n".join(f"workbench: {message}" for message in messages))

    @contextmanager
    def _printing(self) -> Iterator[None]:
        """Note a failure to print and go on, so that the command still writes its files."""
        self._clear_progress()
        try:
            yield
        except BrokenPipeError:
            pass  # As after `| head`. The exit code still tells the verdict.
        except OSError as error:
            self.output_fault = error.strerror or str(error)

    def _clear_progress(self) -> None:
        if self._progress_shown:
            print("\r\x1b[K", end="", file=sys.stderr, flush=True)
            self._progress_shown = False


# The last command, kept until the process ends. Freeing a large project takes longer than writing its report.
_FINISHED: list[Invocation] = []


def run_command(options: Namespace, launched: "Process | None") -> int:
    with Pool(launched=launched) as pool:
        return run_on(pool, options, _FINISHED)


def run_on(pool: Pool, options: Namespace, kept: list[Invocation] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    command = Invocation(options, pool)
    if kept is not None:
        kept[:] = [command]
    code = EXIT_CODES["unverified"]
    try:
        code = asyncio.run(pkgutil.resolve_name(f"workbench.cli.{_HANDLERS[options.command]}")(command))
    except ProblemsError as error:
        command.fail(reason_for(error), list(map(str, error.problems)))
    except HistoryError as error:
        command.fail("bad_input", [str(error)])
    except KeyboardInterrupt:
        command.fail("cancelled", ["Interrupted, so there is no verdict."])
        code = INTERRUPTED
    except Exception as error:  # Python's own exit code for this is 1, which would read as a verdict.
        import traceback

        traceback.print_exc()
        command.fail("crash", [f"The program failed with {type(error).__name__}: {error}"])
    if command.output_fault:  # Whoever reads a cut report must not take it for the whole one.
        command.complain(f"workbench: the output could not be written: {command.output_fault}")
        code = code or EXIT_CODES["unverified"]
    with suppress(KeyboardInterrupt):
        if kept is not None:
            pool.close()  # The workers end while the history is written.
        for warning in command.gate.flush():
            command.complain(f"workbench: warning: {warning}")
    return code
