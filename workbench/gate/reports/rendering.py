"""The kinds of report, by name."""

from collections.abc import Sequence

from workbench.checks.verifier import DEFAULT_TIMEOUT, Verifier
from workbench.formats.files import refusal
from workbench.gate.gate import Run
from workbench.gate.reports import json_report, junit, sarif
from workbench.gate.reports.terminal import Terminal
from workbench.workers.jobs import WorkerError
from workbench.workers.threads import limited

_WRITING_S = 10.0  # A verification that has used up its time still gets its report.
# The title and the extension of each.
REPORTS = {
    "html": ("HTML", ".html"),
    "sarif": ("SARIF", ".sarif"),
    "junit": ("JUnit XML", ".xml"),
    "json": ("JSON", ".json"),
    "text": ("Plain text", ".txt"),
}


async def render_report(kind: str, runs: Sequence[Run], verifier: Verifier, timeout: float = DEFAULT_TIMEOUT) -> str:
    """Writes the runs as a report of this kind. Raises ProblemsError past the timeout or the cap on memory.

    HTML leaves out the examples and diagrams for which there is no time.
    """
    try:
        async with limited(timeout + _WRITING_S, verifier.pool.limits.memory_bytes):
            if kind == "html":
                from workbench.gate.reports import html

                return await html.render(runs, verifier, timeout)
            return await verifier.compute(_as_text, kind, runs)
    except WorkerError as error:
        raise refusal("", f"The {REPORTS[kind][0]} report could not be written. {error}") from None


def _as_text(kind: str, runs: Sequence[Run]) -> str:
    if kind == "text":
        return Terminal(everything=True).runs(runs) + "\n"
    return {"sarif": sarif.render, "junit": junit.render, "json": json_report.render}[kind](runs).decode()
