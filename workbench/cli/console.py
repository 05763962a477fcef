"""`workbench maude`: the console in a terminal or a pipe."""

import asyncio
import contextlib
import signal
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from workbench.console import printing, statements
from workbench.console.session import DEFAULT_TIMEOUT, CommandOutcome, Session
from workbench.workers.console_results import ConsoleError


def run(files: list[Path], timeout: float | None) -> int:
    """Run the console, and return 1 if a file or, in a pipe, a command failed."""
    interactive = sys.stdin.isatty()
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    with Session(timeout or DEFAULT_TIMEOUT) as session, asyncio.Runner() as runner:
        session.detailed = False
        session.channel.warm()
        results = [result for path in files for result in runner.run(_show(session, session.run_file(path)))]
        for line, text in _entries(session, interactive):
            latest = runner.run(_show(session, session.run(text, line)))
            if not interactive:
                results += latest
            if "quit" in latest or ("cancelled" in latest and not interactive):
                break
    return int(any(result not in ("done", "quit") for result in results))


async def _show(session: Session, outcomes: AsyncIterator[CommandOutcome]) -> list[str]:
    """Prints the outcomes and says how each ended. Meanwhile Ctrl+C stops the command, not the console."""
    loop = asyncio.get_running_loop()
    endings: list[str] = []
    previous = signal.signal(signal.SIGINT, lambda *_: loop.call_soon_threadsafe(session.stop))
    try:
        async for outcome in outcomes:
            result = outcome.result
            endings.append("quit" if result is None else result.kind if isinstance(result, ConsoleError) else "done")
            if result is not None and (text := printing.text_of(result)):
                print(text, end="\n\n", flush=True)
    finally:
        signal.signal(signal.SIGINT, previous)
    return endings


def _entries(session: Session, interactive: bool) -> Iterator[tuple[int, str]]:
    """Texts of whole statements with their first lines, each as soon as its last line has arrived."""
    if interactive:
        with contextlib.suppress(ImportError):
            import readline  # noqa: F401  Importing it gives `input` history and editing.
        print("Type help for the commands. Ctrl+C stops one, and Ctrl+D leaves.")
    else:
        sys.stdin.reconfigure(encoding="utf-8-sig", errors="replace", newline=None)  # type: ignore[union-attr]
    pending: list[str] = []
    first, in_module = 1, False
    while True:
        try:
            line = input(("> " if pending else f"{session.module}> ") if interactive else "")
        except EOFError:
            break
        except KeyboardInterrupt:
            if not interactive:
                raise
            print()
            pending, in_module = [], False
            continue
        pending.append(line)
        if in_module and "end" not in line:
            continue
        found = statements.split(text := "\n".join(pending))
        in_module = bool(found) and found[-1].kind == "module" and bool(found[-1].text) and not found[-1].complete
        if not found or found[-1].complete:
            yield first, text
            first, pending = 1 if interactive else first + len(pending), []
    yield first, "\n".join(pending)
