"""SARIF 2.1.0, for code scanning."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any
from urllib.parse import quote

from workbench import __version__
from workbench.formats.imported import FileLine
from workbench.gate.gate import Run
from workbench.gate.identities import FindingIdentities
from workbench.gate.json_encoding import to_json
from workbench.gate.receipts import digest
from workbench.gate.reports.common import Locator, name_of, overall
from workbench.gate.reports.descriptions import DESCRIPTIONS
from workbench.model.advice import advice_for
from workbench.model.findings import KINDS, Finding
from workbench.model.identity import exact_key
from workbench.model.traces import Trace

_LEVELS = {"error": "error", "warning": "warning", "info": "note"}
_UNDECIDED = "unverified"


def render(runs: Sequence[Run]) -> bytes:
    """Write all inputs as one SARIF run, since services refuse several runs of one tool in a file."""
    results = [result for run in runs for result in _results(run)]
    used = {result["ruleId"] for result in results}
    kinds = [(kind, info.title, _LEVELS[info.severity]) for kind, info in KINDS.items()]
    rules = [
        _rule(kind, title, level)
        for kind, title, level in [*kinds, (_UNDECIDED, "Could not be decided", "error")]
        if kind in used
    ]
    scan = {
        "tool": {"driver": {"name": "Rule Workbench", "version": __version__, "rules": rules}},
        "invocations": [{"executionSuccessful": not any(run.report.undecided for run in runs)}],
        "results": results,
        "properties": {
            "verdict": overall(runs),
            "inputs": {name_of(run): run.status for run in runs},
            "accepted": [_acceptance(each) for run in runs for each in run.report.findings if each.accepted],
            "assumptions": list(dict.fromkeys(text for run in runs for text in run.report.assumptions)),
        },
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return to_json({"$schema": schema, "version": "2.1.0", "runs": [scan]}, indent=2)


def _rule(kind: str, title: str, level: str) -> dict[str, Any]:
    meaning = DESCRIPTIONS.get(kind, f"{title}.")
    return {
        "id": kind,
        "shortDescription": {"text": title},
        "fullDescription": {"text": meaning},
        "help": {"text": f"{meaning} {advice_for(kind)}".strip()},
        "defaultConfiguration": {"level": level},
    }


def _acceptance(finding: Finding) -> dict[str, str]:
    return {"ruleId": finding.kind, "message": finding.message, "justification": finding.accepted}


def _results(run: Run) -> list[dict[str, Any]]:
    """A result for each open finding and each undecided entry.

    An accepted finding is no result: GitHub ignores `suppressions`, and closes an alert only when it is gone.
    """
    locator, identities = Locator(run), FindingIdentities(run.project)
    traces = {result.id: result.traces for result in run.report.properties}
    results = []
    for finding in (each for each in run.report.findings if not each.accepted):
        places = locator.places(finding)
        text = finding.message if finding.certain else f"Possible: {finding.explanation}"
        result = _result(finding.kind, _LEVELS[finding.severity], text, places, finding.rules)
        result["partialFingerprints"] = {"meaning/v1": digest(repr(exact_key(identities.known(finding))))[:32]}
        if run.project.baseline is not None:
            result["baselineState"] = "unchanged" if finding.known else "new"
        if flows := [_flow(trace, places) for trace in _traces_of(finding, traces)]:
            result["codeFlows"] = flows
        results.append(result)
    # A service that shows results alone must not show an undecided input as free of faults.
    undecided = run.report.undecided
    return results + [_result(_UNDECIDED, "error", e.message, locator.places(e), e.rules) for e in undecided]


def _traces_of(finding: Finding, traces: dict[str, tuple[Trace, ...]]) -> list[Trace]:
    return [trace for ref in finding.elements if ref.kind == "property" for trace in traces.get(ref.id, ())]


def _result(kind: str, level: str, text: str, places: list[FileLine], rules: tuple[str, ...]) -> dict[str, Any]:
    return {
        "ruleId": kind,
        "level": level,
        "message": _message(text),
        "locations": [_location(place) for place in places[:1]],
        "relatedLocations": [_location(place) for place in places[1:]],
        "properties": {"rules": rules},
    }


def _flow(trace: Trace, places: list[FileLine]) -> dict[str, Any]:
    where = _location(places[0]) if places else {}
    return {"threadFlows": [{"locations": [{"location": where | {"message": _message(s.text)}} for s in trace.steps]}]}


def _message(text: str) -> dict[str, str]:
    """A SARIF message, with its brackets escaped, which would make a link."""
    return {"text": text.replace("[", "\\[").replace("]", "\\]")}


def _location(place: FileLine) -> dict[str, Any]:
    path, here = place.path.absolute(), Path.cwd()
    inside = path.is_relative_to(here)
    uri = quote(path.relative_to(here).as_posix(), errors="surrogateescape") if inside else path.as_uri()
    return {"physicalLocation": {"artifactLocation": {"uri": uri}, "region": {"startLine": place.line or 1}}}
