"""What stands behind a verdict: a finding's example and fixes, and the answer for a property that is only tried."""

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.fixes.trials import Fix
from workbench.checks.verifier import Verifier
from workbench.formats.files import refusal
from workbench.gate.gate import Run
from workbench.gate.redaction import scrubbed
from workbench.gate.reports.common import handle
from workbench.language.parsing import parse_property
from workbench.language.tokens import ExpressionError
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.traces import Trace
from workbench.workers.jobs import WorkerError


class Explanation(Struct, frozen=True):
    finding: Finding
    example: Trace | None
    fixes: tuple[Fix, ...]  # Each removes the finding and adds no error.


async def explain(verifier: Verifier, run: Run, finding: Finding | str) -> Explanation:
    """A finding with its example and its fixes. It may be given by the id that reports print. Raises ProblemsError."""
    found = next((each for each in run.report.findings if finding in (each, handle(each))), None)
    if found is None:
        raise refusal("", f"there is no finding {finding if isinstance(finding, str) else 'like this'} in this input")
    return Explanation(found, await example_of(verifier, run, found), tuple(await verifier.fixes(run.project, found)))


async def example_of(verifier: Verifier, run: Run, finding: Finding) -> Trace | None:
    """The run that shows a finding, if it has one. Raises ProblemsError."""
    violated = {ref.id for ref in finding.elements if finding.kind == "property_violated"}
    traces = (trace for result in run.report.properties if result.id in violated for trace in result.traces)
    try:
        trace = next(traces, None) or await verifier.example(run.project, finding)
    except WorkerError as error:
        raise refusal("", f"the example could not be replayed: {error.message}") from None
    return trace and scrubbed(trace, run.project)


def with_only(project: Project, claim: str) -> Project:
    """The project with the typed property in place of its own. Raises ProblemsError."""
    try:
        return replace(project, properties=(parse_property(claim, "check"),), baseline=None, accepted=())
    except ExpressionError as error:
        raise refusal("the property", str(error)) from None


def remarks_on(run: Run) -> list[str]:
    """Why the one property of a run on `with_only` is undecided, or holds for the wrong reason."""
    (result,) = run.report.properties
    doubts = [each.message for each in run.report.unverified] if result.status == "unverified" else []
    return [each.message for each in run.report.findings if each.kind == "vacuous"] + doubts[:10]
