"""The run that shows a finding."""

from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbench.model.expressions import InState
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.traces import Trace

if TYPE_CHECKING:
    from workbench.checks.verifier import Verifier


def can_be_shown(finding: Finding) -> bool:
    return finding.example is not None or _faulty_state(finding) is not None


async def run_showing(verifier: "Verifier", project: Project, finding: Finding) -> Trace | None:
    """The run that shows a finding.

    A finding about a machine's structure comes from no search, so the way to its state is searched for now.
    """
    state = _faulty_state(finding)
    if finding.example is not None or state is None:
        return await verifier.example(project, finding)
    claim = Property("the way there", "reachable", InState(state.owner, state.id))
    trace = await verifier.counterexample_at(replace(project, properties=(claim,)), claim.id, {})
    return replace(trace, ending=finding.message) if trace else None


def _faulty_state(finding: Finding) -> Ref | None:
    if finding.kind not in ("dead_end", "cannot_finish", "overlapping_guards"):
        return None
    return next((ref for ref in finding.elements if ref.kind == "state"), None)
