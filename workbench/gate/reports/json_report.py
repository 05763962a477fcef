"""The JSON of `workbench verify --json`."""

from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

from msgspec import Struct
from msgspec.structs import asdict

from workbench.gate.baselines import FindingChanges, since_baseline
from workbench.gate.gate import Run
from workbench.gate.json_encoding import to_json
from workbench.gate.reports.common import gap_handles, handle, machines_of, name_of, overall
from workbench.language.narration import show_held
from workbench.language.printing import show_number, show_value, show_variable
from workbench.model.expressions import Value
from workbench.model.findings import Finding
from workbench.model.report import PropertyResult, Undecided
from workbench.model.traces import Trace

_LISTS = ("findings", "properties", "unverified", "admitted", "withheld", "approximated", "assumptions", "notes")


class _Finding(Struct, omit_defaults=True, gc=False):
    id: str
    kind: str
    severity: str
    message: str
    rules: tuple[str, ...]
    states: Sequence[str]
    machines: list[str] | None = None
    variable: str | None = None
    values: tuple[str, ...] | None = None
    accepted: str = ""
    known: bool = False
    folded: bool = False
    certain: bool = True
    unknowns: tuple[str, ...] = ()
    example: list[dict[str, Any]] | None = None
    parts: list[object] | None = None


def render(runs: Sequence[Run]) -> bytes:
    return to_json(document(runs)) + b"\n"


def document(runs: Sequence[Run], examples: Mapping[Finding, Trace | None] | None = None) -> dict[str, Any]:
    """The report as plain data.

    For several inputs the lists are joined and the counts added, and `files` has each input's own report.
    """
    each = [_single(run, examples) for run in runs]
    if len(each) == 1:
        return each[0]
    joined = {key: [entry for one in each for entry in one[key]] for key in _LISTS}
    withheld = set(joined["withheld"])  # Two inputs may use one id, and a reader of `admitted` cannot tell them apart.
    return {
        "status": overall(runs),
        **joined,
        "admitted": [rule for rule in joined["admitted"] if rule not in withheld],
        "counts": {key: sum(one["counts"][key] for one in each) for key in each[0]["counts"]},
        "duration_s": sum(one["duration_s"] for one in each),
        "files": each,
    }


def finding_json(finding: Finding, example: Trace | None = None) -> object:
    return _Finding(
        handle(finding),
        finding.kind,
        finding.severity,
        finding.message,
        finding.rules,
        [ref.id for ref in finding.elements if ref.kind == "state"] if finding.elements else (),
        machines_of(finding) or None,
        show_variable(finding.variable) if finding.variable else None,
        _shown(finding.values),
        finding.accepted,
        finding.known,
        finding.folded,
        finding.certain,
        finding.unknowns,
        trace_json(example) if example else None,
        list(map(finding_json, finding.parts)) or None,
    )


def undecided_json(entry: Undecided) -> dict[str, object]:
    return {"reason": entry.reason, "message": entry.message, "rules": entry.rules}


@lru_cache(1024)
def _shown(values: tuple[Value, ...]) -> tuple[str, ...] | None:
    return tuple(map(show_value, values)) or None


def difference_json(change: FindingChanges) -> dict[str, Any]:
    return {
        "new": list(map(finding_json, change.new)),
        "resolved": change.resolved,
        "evaded": change.evaded,
        "known": list(map(finding_json, change.known)),
    }


def _single(run: Run, examples: Mapping[Finding, Trace | None] | None) -> dict[str, Any]:
    report, project = run.report, run.project
    withheld = report.withheld
    blocked, gaps = set(withheld), gap_handles(run)
    result: dict[str, Any] = {
        "status": run.status,
        "input": name_of(run),
        "findings": [finding_json(each, examples.get(each) if examples else None) for each in report.findings],
        "properties": list(map(property_json, report.properties)),
        "unverified": [
            undecided_json(each) | ({"id": gaps[each]} if each in gaps else {}) for each in report.unverified
        ],
        "admitted": [rule for rule in report.rules if rule not in blocked],
        "withheld": withheld,
        "approximated": report.approximated,
        "assumptions": report.assumptions,
        "notes": list(map(str, run.imported.notes)) if run.imported else [],
        "counts": {
            "rules": len(project.rules),
            "states": sum(machine.state_count for machine in project.machines),
            "transitions": sum(len(machine.transitions) for machine in project.machines),
        },
        "statistics": asdict(report.statistics),
        "duration_s": report.duration_s,
        "cached": run.receipt.cached,
        "engine": run.receipt.engine,
    }
    if project.baseline is not None:
        change = since_baseline(project, report)
        result |= {"resolved": change.resolved, "evaded": change.evaded}
    return result


def property_json(result: PropertyResult) -> dict[str, Any]:
    # Without parameters the region is everything, one conjunction of no rows, or nothing.
    parts = result.region.parts if result.region else ((),) if result.reachable else ()
    first = result.traces[0] if result.traces else None
    return {
        "id": result.id,
        "status": result.status,
        "message": result.message,
        "disturbances": result.disturbances,
        "trace": trace_json(first) if first else [],
        "cycle_start": first.cycle_start if first else None,
        "more_traces": list(map(trace_json, result.traces[1:])),
        "reachable": result.reachable,
        "exact": result.exact,
        "region": [[asdict(row) | {"coefficients": dict(row.coefficients)} for row in part] for part in parts],
        "region_text": result.region.text if result.region else "",
        "states": result.states,
        "depth": result.depth,
    }


def trace_json(trace: Trace) -> list[dict[str, Any]]:
    return [
        {
            "kind": step.move.kind if step.move else "start",
            "text": step.text,
            "time": show_number(step.time),
            "fired": [ref.id for ref in step.move.fired] if step.move else [],
            "changes": {show_variable(var): show_held(var, value) for var, value in step.changes},
            "states": [{"machine": ref.owner, "state": ref.id} for ref in step.states],
            "constraints": step.constraints,
            "messages": [
                {"from": each.sender.name, "to": each.receiver.name, "text": each.text} for each in step.messages
            ],
        }
        for step in trace.steps
    ]
