"""Serves the tools on standard input and output, with progress and cancellation."""

import asyncio
import functools
import inspect
import os
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from mcp.server.mcpserver import Context, MCPServer
from mcp.server.mcpserver.exceptions import ToolError
from mcp.types import ToolAnnotations

from workbench import __version__, api
from workbench.formats.files import confined_to
from workbench.gate.database import connect
from workbench.mcp.answers import PAGE_SIZE, brief
from workbench.mcp.tools import Toolbox, progress_listener
from workbench.model.report import Progress

_INSTRUCTIONS = (
    "Rule Workbench proves or refutes claims about IoT rules, AI-agent policies and state machines. Read `guide` "
    "first. Verify before and after a change, and make changes with `propose` and `apply`. Only the status `clean` "
    "is a proof. Accepting a finding, taking a baseline and weakening a property are for a person to do."
)
_PROGRESS_INTERVAL_S = 0.25


def serve(root: Path) -> int:
    threading.Thread(target=_warm_up, daemon=True).start()
    with ExitStack() as cleanup:
        # Closing the last connection to the history waits for the disk, which would be most of a small `verify`.
        with suppress(api.HistoryError):
            cleanup.enter_context(connect(api.history().path))
        server_for(root).run("stdio")
        api.history()  # It waits until the last runs are written.
    return 0


def server_for(root: Path) -> MCPServer[None]:
    server = MCPServer[None]("rule-workbench", instructions=_INSTRUCTIONS, version=__version__, log_level="WARNING")
    toolbox = Toolbox(root.resolve())
    for tool in (*toolbox.reading, *toolbox.writing):
        hints = ToolAnnotations(read_only_hint=tool in toolbox.reading, open_world_hint=False)
        server.add_tool(_served(tool, toolbox.root), annotations=hints)
    return server


def _served(tool: Callable[..., Any], root: Path) -> Callable[..., Any]:
    """The tool as a coroutine that also takes the request's context, and that can use no file outside the root."""

    @functools.wraps(tool)
    async def served(context: Context[None, Any], **arguments: Any) -> Any:
        progress_listener.set(_reporter(context))
        try:
            with confined_to(root):
                return await api.call_async(tool, **arguments)
        except api.ProblemsError as error:
            problems = (brief(str(each).replace(f"{root}{os.sep}", "")) for each in error.problems[:PAGE_SIZE])
            raise ToolError("\n".join(problems)) from None

    signature = inspect.signature(tool)
    context = inspect.Parameter("context", inspect.Parameter.KEYWORD_ONLY, annotation=Context)
    served.__signature__ = signature.replace(parameters=[*signature.parameters.values(), context])  # type: ignore[attr-defined]
    served.__annotations__ = {**tool.__annotations__, "context": Context}
    return served


def _reporter(context: Context[None, Any]) -> Callable[[Progress], None]:
    """A listener for any thread. Its measure is the seconds that have passed, since it must only ever rise."""
    loop, started = asyncio.get_running_loop(), time.monotonic()
    due = _PROGRESS_INTERVAL_S

    def report(progress: Progress) -> None:
        nonlocal due
        if (seconds := time.monotonic() - started) >= due:
            due = seconds + _PROGRESS_INTERVAL_S
            text = progress.text + (f" ({progress.done:,} of {progress.total:,})" if progress.total else "")
            asyncio.run_coroutine_threadsafe(context.report_progress(round(seconds, 2), message=brief(text)), loop)

    return report


def _warm_up() -> None:
    """Start a worker and load its searches while the client is still reading the list of tools."""
    with suppress(api.ProblemsError):
        api.check(
            [{"id": "a", "thing_id": "a", "trigger": ["always"], "actions": [["set_prop", "a", "x", 1]]}],
            "never a.x == 1",
        )
