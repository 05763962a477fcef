"""Diagrams as SVG. Graphviz holds the GIL and cannot be interrupted, so they are drawn in a worker."""

import re
from typing import ClassVar

from workbench.formats.files import refusal
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.sequence_charts import sequence_of
from workbench.model.traces import Trace
from workbench.workers.jobs import Job, WorkerError
from workbench.workers.pool import Pool

_SIZE = re.compile(r'width="(\d+)" height="(\d+)"')


class Draw(Job[str], frozen=True):
    handler: ClassVar[str] = "workbench.gate.pictures:draw"
    project: Project
    machine: str = ""  # Empty for the rules.
    findings: tuple[Finding, ...] = ()


def draw(job: Draw) -> str:
    from workbench.diagrams.svg import diagram_svg
    from workbench.gate.redaction import for_pictures

    return diagram_svg(for_pictures(job.project), job.machine, job.findings)


def diagrams_of(project: Project) -> list[str]:
    return [""] * bool(project.rules or not project.machines) + [machine.id for machine in project.machines]


async def diagram(subject: Project | Trace, machine: str, kind: str, pool: Pool, timeout: float) -> str:
    """One diagram, as Mermaid or SVG. Without a machine it is the project's first. Raises ProblemsError."""
    from workbench.diagrams import mermaid_text

    if kind not in ("mermaid", "svg"):
        raise refusal("", f"a diagram is mermaid or svg, and not {kind!r}")
    if isinstance(subject, Trace):
        from workbench.diagrams.sequence_diagram import sequence_svg

        if not (chart := sequence_of(subject)):
            raise refusal("", "no message is sent in this run")
        return sequence_svg(chart) if kind == "svg" else mermaid_text.sequence_chart(chart)
    machines = {each.id: each for each in subject.machines}
    if machine and machine not in machines:
        raise refusal("", f"there is no machine {machine!r}; the machines are {', '.join(machines) or 'none'}")
    machine = machine or diagrams_of(subject)[0]
    if kind == "mermaid":
        return mermaid_text.state_chart(machines[machine]) if machine else mermaid_text.rule_flowchart(subject)
    try:
        return await pool.run(Draw(subject, machine), timeout)
    except WorkerError as error:
        raise refusal("", f"the picture could not be drawn: {error}") from None


async def picture(project: Project, pool: Pool, timeout: float) -> str:
    """All the project's diagrams, one below the other. Raises ProblemsError."""
    try:
        drawings = [await pool.run(Draw(project, machine), timeout) for machine in diagrams_of(project)]
    except WorkerError as error:
        raise refusal("", f"the picture could not be drawn: {error}") from None
    if len(drawings) == 1:
        return drawings[0]
    width, height, placed = 0, 0, []
    for svg in drawings:
        size = _SIZE.search(svg)
        assert size is not None
        placed.append(f'<g transform="translate(0 {height})">{svg}</g>')
        width, height = max(width, int(size[1])), height + int(size[2])
    return f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}">{"".join(placed)}</svg>\n'
