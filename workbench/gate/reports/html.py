"""One HTML file with findings, traces and diagrams. It loads nothing and runs no script."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup
from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.verifier import Verifier
from workbench.diagrams.sequence_diagram import sequence_svg
from workbench.gate.baselines import since_baseline
from workbench.gate.gate import Run
from workbench.gate.pictures import Draw, diagrams_of
from workbench.gate.redaction import scrubbed
from workbench.gate.reports.common import Locator, by_urgency, handle, name_of, overall, printable, summary
from workbench.gate.withholding import reasons_for_withholding
from workbench.language.narration import closing_lines, narrate_steps
from workbench.language.printing import quote, show_property
from workbench.model.findings import KINDS, Finding
from workbench.model.layout import Layout
from workbench.model.project import Project
from workbench.model.sequence_charts import sequence_of
from workbench.model.traces import Trace
from workbench.paths import RESOURCES
from workbench.workers.jobs import WorkerError

_LISTED = 500
_REPLAYED = 50
_DRAWN_RULES = 60
_DRAWING_S = 20


class _Figure(Struct):
    title: str
    svg: Markup | None
    remark: str = ""


async def render(runs: Sequence[Run], verifier: Verifier, timeout: float) -> str:
    """Writes the runs as one HTML page. Examples and diagrams that are not ready within the timeout are left out."""
    sections, deadline = [], asyncio.get_running_loop().time() + timeout
    for run in runs:
        findings = by_urgency(run.report.findings)[:_LISTED]
        examples, figures = [], [_Figure("Diagrams", None, "There was no time left to draw them.")]
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                for finding in findings[:_REPLAYED]:
                    examples.append(await _example(verifier, run.project, finding))
                figures = await _figures(verifier, run.project, findings)
        sections.append({"run": run, "findings": findings, "examples": examples, "figures": figures})
    return await verifier.compute(_filled, runs, sections)


def _filled(runs: Sequence[Run], sections: list[dict[str, object]]) -> str:
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
    helpers = (Locator, closing_lines, handle, name_of, narrate_steps, reasons_for_withholding, show_property)
    environment.globals |= {
        each.__name__: each for each in (*helpers, sequence_of, sequence_svg, since_baseline, summary)
    }
    template = environment.from_string((RESOURCES / "report.html").read_text(encoding="utf-8"))
    return printable(template.render(sections=sections, verdict=overall(runs), kinds=KINDS, limit=_LISTED)) + "\n"


async def _example(verifier: Verifier, project: Project, finding: Finding) -> Trace | None:
    if finding.kind != "property_violated":  # Its trace stands with the property.
        with suppress(WorkerError):
            if trace := await verifier.example(project, finding):
                trace = await verifier.compute(scrubbed, trace, project)
                return replace(trace, ending=trace.ending.removeprefix(finding.message).strip())
    return None


async def _figures(verifier: Verifier, project: Project, findings: list[Finding]) -> list[_Figure]:
    if not (project.rules or project.machines):
        return []
    remark = ""
    if len(project.rules) > _DRAWN_RULES:
        urgent = [rule for finding in findings for rule in finding.rules[:10]]
        shown = set(list(dict.fromkeys(urgent + [rule.id for rule in project.rules[:_DRAWN_RULES]]))[:_DRAWN_RULES])
        remark = f"{len(shown)} of {len(project.rules):,} rules are drawn, those with findings before others."
        rules = tuple(rule for rule in project.rules if rule.id in shown)
        project = Project(rules=rules, machines=project.machines, layout=_of_machines(project.layout))
    figures = []
    for machine in diagrams_of(project):
        title = f"Machine {quote(machine)}" if machine else "Rules"
        try:
            svg = await verifier.pool.run(Draw(project, machine, tuple(findings)), _DRAWING_S)
        except WorkerError as error:
            figures.append(_Figure(title, None, f"It could not be drawn: {error}"))
        else:
            figures.append(_Figure(title, Markup(svg), "" if machine else remark))
    return figures


def _of_machines(layout: Layout) -> Layout:
    """The layout without the rules' places, which would leave a few rules among many far apart."""
    kept = {ref: at for ref, at in layout.positions.items() if ref.kind in ("state", "transition")}
    return replace(layout, positions=kept, notes=tuple(note for note in layout.notes if note.machine))
