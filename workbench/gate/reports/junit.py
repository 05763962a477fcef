"""JUnit XML: a suite for each input, and a test case for each rule, machine and property."""

from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from workbench.gate.gaps import is_lasting
from workbench.gate.gate import Run
from workbench.gate.reports.common import Locator, name_of, printable
from workbench.language.narration import narrate
from workbench.model.findings import Finding
from workbench.model.refs import Ref
from workbench.model.report import Undecided

_WHOLE = Ref("project", "as a whole")
_TALLIES = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def render(runs: Sequence[Run]) -> bytes:
    root = Element("testsuites", name="Rule Workbench")
    root.extend([_suite(run) for run in runs])
    _tally(root)
    indent(root)
    xml: bytes = tostring(root, encoding="utf-8", xml_declaration=True)
    return xml + b"\n"


def _suite(run: Run) -> Element:
    report, locator, name = run.report, Locator(run), printable(name_of(run))
    cases = dict.fromkeys(
        [
            _WHOLE,
            *(Ref("rule", rule) for rule in report.rules),
            *(Ref("machine", machine.id) for machine in run.project.machines),
            *(Ref("property", result.id) for result in report.properties),
        ]
    )
    about: dict[Ref, list[Finding | Undecided]] = defaultdict(list)
    entries: tuple[Finding | Undecided, ...] = (*report.findings, *report.undecided)
    for entry in entries:
        for ref in [ref for ref in _subjects(entry) if ref in cases] or [_WHOLE]:
            about[ref].append(entry)
    traces = {Ref("property", result.id): result.traces for result in report.properties}
    stops = (each for each in report.undecided if not (each.subject and each.subject.kind == "property"))
    cut_short = next((each for each in stops if not is_lasting(each)), None)
    suite = Element("testsuite", name=name, time=f"{report.duration_s:.3f}", timestamp=run.receipt.time[:19])
    if report.assumptions:
        listed = SubElement(suite, "properties")
        for text in report.assumptions:
            SubElement(listed, "property", name="assumption", value=printable(text))
    for ref in cases:
        case = SubElement(suite, "testcase", classname=name, name=printable(f"{ref.kind} {ref.id}"))
        found = about.get(ref, [])
        lines = [f"{locator.text(entry)}: {_standing(entry)}: {entry.message}" for entry in found]
        details = printable("\n".join(lines + [narrate(trace) for trace in traces.get(ref, ())]))
        blocking = [each for each in found if isinstance(each, Finding) and each.blocks]
        if failure := next((each for each in blocking if each.certain), None):
            SubElement(case, "failure", type=failure.kind, message=printable(failure.message)).text = details
        elif blocking:
            SubElement(case, "error", type="possible", message=printable(blocking[0].explanation)).text = details
        elif undecided := next((each for each in found if isinstance(each, Undecided)), None):
            SubElement(case, "error", type=undecided.reason, message=printable(undecided.message)).text = details
        elif ref.kind == "machine" and cut_short:
            SubElement(case, "skipped", message=printable(cut_short.message))
        elif details:
            SubElement(case, "system-out").text = details
    _tally(suite)
    return suite


def _standing(entry: Finding | Undecided) -> str:
    if isinstance(entry, Undecided):
        return "undecided"
    return f"accepted ({entry.accepted})" if entry.accepted else entry.label


def _subjects(entry: Finding | Undecided) -> dict[Ref, None]:
    if isinstance(entry, Finding):
        rules, others = entry.rules + entry.implicated, entry.elements
    else:
        rules, others = entry.rules, (entry.subject,) if entry.subject else ()
    owners = (Ref("machine", ref.owner) if ref.kind in ("state", "transition") else ref for ref in others)
    return dict.fromkeys([*(Ref("rule", rule) for rule in rules), *owners])


def _tally(element: Element) -> None:
    for attribute, tag in _TALLIES.items():
        element.set(attribute, str(sum(1 for _ in element.iter(tag))))
