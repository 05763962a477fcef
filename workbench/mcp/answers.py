"""What the tools answer. The types become their output schemas, and long lists come a page at a time."""

from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypeVar

from typing_extensions import TypedDict  # pydantic refuses that of `typing` before Python 3.12.

from workbench.diagrams.mermaid_text import sequence_chart
from workbench.gate.gate import Run
from workbench.gate.reports.common import by_urgency, handle, summary
from workbench.language.narration import closing_lines, narrate_steps
from workbench.language.printing import shortened
from workbench.model.findings import Finding, Severity
from workbench.model.project import Project
from workbench.model.report import PropertyResult, Verdict
from workbench.model.sequence_charts import sequence_of
from workbench.model.traces import Trace

T = TypeVar("T")
PAGE_SIZE = 20
_MOST_NAMES = 10
_LONGEST_TEXT = 600


class Paged(TypedDict):
    next_page: NotRequired[int]


class FindingAnswer(TypedDict):
    id: str
    kind: str
    severity: Severity
    message: str
    rules: list[str]
    states: NotRequired[list[str]]
    certain: NotRequired[bool]
    accepted: NotRequired[str]


class PropertyAnswer(TypedDict):
    id: str
    status: Literal["holds", "violated", "unverified"]
    message: str


class DoubtAnswer(TypedDict):
    reason: str
    message: str


class VerdictAnswer(Paged):
    status: Verdict
    summary: str
    findings: list[FindingAnswer]
    properties: list[PropertyAnswer]
    unverified: list[DoubtAnswer]
    withheld: list[str]
    notes: list[str]


class RunAnswer(Paged):
    steps: list[str]
    ending: NotRequired[str]
    sequence_diagram: NotRequired[str]


class FixAnswer(TypedDict):
    title: str
    edits: list[dict[str, Any]]
    digest: NotRequired[str]


class ExplanationAnswer(TypedDict):
    finding: FindingAnswer
    example: NotRequired[RunAnswer]
    fixes: list[FixAnswer]


class CheckAnswer(TypedDict):
    status: Literal["holds", "violated", "unverified"]
    message: str
    remarks: list[str]
    example: NotRequired[RunAnswer]


class SimulationAnswer(Paged):
    run: RunAnswer
    options: list[str]


class PathsAnswer(Paged):
    paths: list[list[str]]
    complete: bool


class TextAnswer(Paged):
    text: str


class ElementAnswer(TypedDict):
    kind: str
    machine: NotRequired[str]
    element: dict[str, Any]


class ElementsAnswer(Paged):
    elements: list[ElementAnswer]


class AuditEntryAnswer(TypedDict):
    level: str
    text: str


class AuditAnswer(Paged):
    entries: list[AuditEntryAnswer]
    suggested_properties: list[dict[str, Any]]


class DifferenceAnswer(Paged):
    status: Verdict
    has_baseline: bool
    new: list[FindingAnswer]
    resolved: list[str]
    known: int


class ProposalAnswer(Paged):
    status: Verdict
    digest: NotRequired[str]
    objections: list[str]
    new: list[FindingAnswer]
    resolved: list[str]
    verdict_after: Verdict


class SavedAnswer(TypedDict):
    path: str
    summary: str


class Pager:
    """One page of several lists at once. There is a next page while any of them goes on."""

    def __init__(self, number: int, size: int = PAGE_SIZE) -> None:
        self._number, self._size = number, size
        self._goes_on = False

    def of(self, items: Sequence[T]) -> list[T]:
        self._goes_on |= len(items) > self._number * self._size
        return list(items[(self._number - 1) * self._size : self._number * self._size])

    def turned(self, answer: "P") -> "P":
        if self._goes_on:
            answer["next_page"] = self._number + 1
        return answer


P = TypeVar("P", bound=Paged)


def brief(text: str) -> str:
    return shortened(text, _LONGEST_TEXT)


def finding_answer(finding: Finding) -> FindingAnswer:
    answer = FindingAnswer(
        id=handle(finding),
        kind=finding.kind,
        severity=finding.severity,
        message=brief(finding.explanation),
        rules=list(finding.rules[:_MOST_NAMES]),
    )
    if states := [ref.id for ref in finding.elements if ref.kind == "state"]:
        answer["states"] = states[:_MOST_NAMES]
    if not finding.certain:
        answer["certain"] = False
    if finding.accepted:
        answer["accepted"] = brief(finding.accepted)
    return answer


def verdict_answer(run: Run, page: Pager) -> VerdictAnswer:
    report = run.report
    notes = [*map(str, run.imported.notes if run.imported else ()), *report.assumptions, *report.approximated]
    properties = sorted(report.properties, key=lambda each: each.status == "holds")
    answer = VerdictAnswer(
        status=run.status,
        summary=summary(run),
        findings=list(map(finding_answer, page.of(by_urgency(report.findings)))),
        properties=list(map(_property_answer, page.of(properties))),
        unverified=[
            DoubtAnswer(reason=each.reason, message=brief(each.message)) for each in page.of(report.unverified)
        ],
        withheld=page.of(report.withheld),
        notes=list(map(brief, page.of(notes))),
    )
    return page.turned(answer)


def run_answer(trace: Trace, project: Project, number: int = 1) -> RunAnswer:
    page, lines = Pager(number), []
    for step in page.of(narrate_steps(trace, project)):
        details = "; ".join((*step.messages, *step.states, *step.changes))
        time = f"[{step.time}] " if step.time else ""
        lines.append(brief(f"{step.number}. {time}{step.text}" + f": {details}" * bool(details)))
    answer = RunAnswer(steps=lines)
    if ending := " ".join(closing_lines(trace)):
        answer["ending"] = brief(ending)
    if number == 1 and (chart := sequence_of(trace)) and len(chart.rows) <= 3 * PAGE_SIZE:
        answer["sequence_diagram"] = sequence_chart(chart)
    return page.turned(answer)


def _property_answer(result: PropertyResult) -> PropertyAnswer:
    return PropertyAnswer(id=result.id, status=result.status, message=brief(result.message))
