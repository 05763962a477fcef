"""The kinds of report, by name."""

import asyncio
from collections.abc import Sequence

from workbench.checks.verifier import DEFAULT_TIMEOUT, Verifier
from workbench.gate.gate import Run
from workbench.gate.reports import json_report, junit, sarif
from workbench.gate.reports.terminal import Terminal

# The title and the extension of each.
REPORTS = {
    "html": ("HTML", ".html"),
    "sarif": ("SARIF", ".sarif"),
    "junit": ("JUnit XML", ".xml"),
    "json": ("JSON", ".json"),
    "text": ("Plain text", ".txt"),
}


async def render_report(kind: str, runs: Sequence[Run], verifier: Verifier, timeout: float = DEFAULT_TIMEOUT) -> str:
    """The runs as a report of this kind. HTML needs the verifier, to replay examples and draw diagrams."""
    if kind == "html":
        from workbench.gate.reports import html

        return await html.render(runs, verifier, timeout)
    if kind == "text":
        return await asyncio.to_thread(Terminal(everything=True).runs, runs) + "\n"
    render = {"sarif": sarif.render, "junit": junit.render, "json": json_report.render}[kind]
    return (await asyncio.to_thread(render, runs)).decode()
