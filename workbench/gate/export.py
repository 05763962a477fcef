"""Exports rules. Only text that has been read back and verified is written."""

from collections.abc import Mapping
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.verifier import DEFAULT_TIMEOUT
from workbench.formats import project_file, registry
from workbench.formats.files import refusal, save_all
from workbench.gate.acceptances import acceptances_by_finding, in_force
from workbench.gate.export_formats import GENERATED, export_format, rendered
from workbench.gate.gate import Gate, Run
from workbench.gate.identities import FindingIdentities
from workbench.gate.inputs import Origin, refuse_inputs
from workbench.gate.json_encoding import to_json
from workbench.gate.policies import policy_of, with_checks_path
from workbench.gate.read_back import (
    carried_acceptances,
    contents,
    counterparts,
    for_finding,
    left_out,
    lost_machines,
    read_back,
    without_checks,
)
from workbench.gate.receipts import ExportDecision, Receipt, digest, receipt_path
from workbench.gate.redaction import minimal_context
from workbench.gate.withholding import reasons_for_withholding, rules_beside_machines, with_companions
from workbench.language.printing import quote, show_variable
from workbench.model.expressions import variables_in
from workbench.model.footprints import property_expressions, writes
from workbench.model.home import Home
from workbench.model.layout import Layout
from workbench.model.machine_extraction import only_machine
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Report
from workbench.workers.jobs import OnProgress

_MAX_ROUNDS = 20
_NO_ORIGIN = Origin()


class ExportPlan(Struct, frozen=True):
    """What an export would write. Later edits to the project cannot get into it."""

    target: Path
    whole: Run  # Of the project as it is.
    withheld: dict[str, str] = {}  # The reason, by rule.
    refusals: tuple[str, ...] = ()  # Why nothing can be written.
    texts: dict[Path, str] = {}
    final: Run | None = None  # The clean run on `texts`.
    context: str = ""
    left_out: tuple[str, ...] = ()  # Machines and properties that were verified, and that the format does not hold.
    machine: str = ""  # The one that was chosen, if the rest is not exported.
    untested: tuple[str, ...] = ()  # The transitions and rules that no exported test takes.

    @property
    def admitted(self) -> list[str]:
        return [rule.id for rule in self.whole.project.rules if not self.machine and rule.id not in self.withheld]


async def plan_export(
    gate: Gate,
    project: Project,
    target: Path,
    origin: Origin = _NO_ORIGIN,
    timeout: float = DEFAULT_TIMEOUT,
    on_progress: OnProgress | None = None,
    *,
    partial: bool = True,
    machine: str = "",
    tests: bool = False,
) -> ExportPlan:
    """Verify the project, then what is left without the withheld rules, then the text that would be written.

    Without `partial` it stops at a verdict that is not clean. The timeout holds for each verification. With
    `machine` only that one is written, if the whole project is clean. With `tests` a controller comes with its tests.
    """
    whole = run = await gate.run(project, origin, timeout, on_progress, record=False)
    withheld: dict[str, str] = {}
    try:
        chosen = export_format(target)
        if run.status == "clean" and not (project.rules or project.machines):
            raise refusal(target, "there is no rule and no machine to export")
        if machine and run.status != "clean":
            raise ProblemsError(_faults(run.report, "", {}))
        for attempt in range(_MAX_ROUNDS + 1):
            judged, place = run, "without the withheld rules" if attempt else ""
            ids, stranded = {rule: rule for rule in run.report.rules}, {}
            if run.status == "clean":
                part = only_machine(run.project, machine) if machine else run.project
                rendering = await rendered(gate, with_checks_path(part, origin.folder, target.parent), target, tests)
                texts, written = rendering.texts, part
                if chosen.key not in GENERATED:
                    meant = replace(run, project=part)
                    judged, ids = await _verify_written(gate, meant, texts, target, timeout, on_progress)
                    written = judged.project
                stranded = rules_beside_machines(part, lost_machines(part, written))
                if judged.status == "clean" and not stranded:
                    source = run.project if chosen.key in GENERATED else part
                    context = await gate.verifier.compute(
                        _context, source, judged, contents(texts, target), chosen, timeout
                    )
                    missing = left_out(run.project, written, rendering.unheld)
                    missing += tuple(f"rule {quote(rule.id)}" for rule in project.rules if machine)
                    return ExportPlan(
                        target, whole, withheld, (), texts, judged, context, missing, machine, rendering.untested
                    )
                place = f"as {target.name} would hold it"
            reasons = {ids[rule]: why for rule, why in reasons_for_withholding(judged.report).items() if rule in ids}
            reasons = stranded | reasons
            withheld |= {
                rule: f"{place[0].upper()}{place[1:]}: {why}" if place else why for rule, why in reasons.items()
            }
            if reasons:
                withheld = await gate.verifier.compute(with_companions, project, withheld)
            rest = _without(project, withheld)
            if not partial or not reasons:
                break
            if not rest.rules:  # An empty file would take the place of the deployed one.
                emptied = Problem("", "No rule is left once those that belong with the withheld ones are left out.")
                raise ProblemsError([*_faults(judged.report, place, stranded), emptied])
            run = await gate.run(rest, replace(origin, text=None), timeout, on_progress, record=False)
        raise ProblemsError(_faults(judged.report, place, stranded) + _new_inputs(project, run))
    except ProblemsError as error:
        return ExportPlan(target, whole, withheld, tuple(map(str, error.problems)))


def write_export(gate: Gate, plan: ExportPlan, *, admitted_only: bool = False) -> Receipt:
    """Write the files and their receipt, or raise ProblemsError and write nothing. Either goes into the history."""
    try:
        receipt = _write(plan, admitted_only)
    except ProblemsError as error:
        record_refusal(gate, plan, tuple(map(str, error.problems)))
        raise
    assert plan.final is not None
    gate.record(replace(plan.final, receipt=receipt))
    return receipt


def record_refusal(gate: Gate, plan: ExportPlan, refusals: tuple[str, ...]) -> None:
    decision = ExportDecision("refused", str(plan.target.absolute()), withheld=plan.withheld, refusals=refusals[:100])
    gate.record(replace(plan.whole, receipt=replace(plan.whole.receipt, export=decision)))


def _without(project: Project, rules: Mapping[str, str]) -> Project:
    kept = tuple(rule for rule in project.rules if rule.id not in rules)
    return replace(project, rules=kept, sources=tuple(each for each in project.sources if each.rule not in rules))


def _faults(report: Report, place: str, stranded: Mapping[str, str]) -> list[Problem]:
    blocking = [Problem(place, finding.message) for finding in report.findings if finding.blocks]
    blocking += [Problem(f"rule {quote(rule)}", why) for rule, why in stranded.items()]
    return blocking + [Problem(place, entry.message) for entry in report.undecided]


def _new_inputs(project: Project, rest: Run) -> list[Problem]:
    """Explain a property that fails because withholding all writers of a variable made that an input."""
    violated = {result.id for result in rest.report.properties if result.status == "violated"}
    if rest.project is project or not violated:
        return []
    before, after = ({var for rule in each.rules for var in writes(rule)} for each in (project, rest.project))
    claims = (claim for claim in project.properties if claim.id in violated)
    watched = {var for claim in claims for part in property_expressions(claim) for var in variables_in(part)}
    because = "is written by withheld rules alone, so without them it is an input that can take any value."
    return [Problem("", f"{show_variable(var)} {because}") for var in sorted(watched & before - after)]


def _context(meant: Project, final: Run, files: Mapping[str, bytes], chosen: registry.Format, seconds: float) -> str:
    """The receipt's context: a project file with what `recheck` needs besides the exported files."""

    def project_from(context: Project) -> Project:
        if chosen.key in GENERATED:
            return context
        if context.home.blueprints == meant.home.blueprints:  # Only they have a say in how the text is read.
            return replace(final.project, home=context.home)
        return read_back(files, context)[0]

    if chosen.key in GENERATED:
        context = replace(without_checks(meant), baseline=None, layout=Layout(), sources=(), link=None)
    else:
        context = without_checks(replace(_travelling_policy(meant), accepted=final.project.accepted))
    if context.home != Home() or meant.is_home:
        public = "\n".join(each.decode() for each in files.values())
        context = minimal_context(context, project_from, public, seconds)
        # A rule that is made from a blueprint has the stand-ins in it, which is another identity.
        if held := acceptances_by_finding(final.project, final.report.findings):
            identities = FindingIdentities(project_from(context))
            again = (for_finding(each, identities.known(final.report.findings[at])) for at, each in held.items())
            context = replace(context, accepted=tuple(dict.fromkeys((*context.accepted, *again))))
    return project_file.write(context)


def _travelling_policy(project: Project) -> Project:
    """The policy that goes with an export.

    A home's properties go with it, since a script that changes later can break one.
    """
    policy = policy_of(project)
    if project.home == Home() or project.machines or not project.properties:
        return policy
    return replace(policy, properties=project.properties, variables=project.variables)


async def _verify_written(
    gate: Gate, run: Run, texts: dict[Path, str], target: Path, timeout: float, on_progress: OnProgress | None
) -> tuple[Run, dict[str, str]]:
    """The run on the text, and the id that each of its rules has in the project."""
    project, origin = await gate.verifier.compute(read_back, contents(texts, target), _travelling_policy(run.project))
    ids = counterparts(run.project, project, target)
    if project == run.project and len(run.report.properties) == len(project.properties):
        return run, ids
    origin = replace(origin, paths=run.origin.paths)
    final = await gate.run(project, origin, timeout, on_progress, record=False)
    if carried := await gate.verifier.compute(carried_acceptances, run, final, ids):
        project = replace(project, accepted=project.accepted + carried)
        final = await gate.run(project, replace(origin, text=None), timeout, on_progress, record=False)
    # The project's own checks, and the acceptances of their findings, belong to the earlier run alone.
    accepted = tuple(
        each for each in dict.fromkeys(run.receipt.accepted + final.receipt.accepted) if each not in carried
    )
    return replace(final, receipt=replace(final.receipt, accepted=accepted, engine=run.receipt.engine)), ids


def _write(plan: ExportPlan, admitted_only: bool) -> Receipt:
    if plan.refusals or plan.final is None:
        raise ProblemsError(Problem("", text) for text in plan.refusals)
    if plan.withheld and not admitted_only:
        raise ProblemsError(Problem(f"rule {quote(rule)}", why) for rule, why in plan.withheld.items())
    if not all(map(in_force, plan.final.receipt.accepted)):
        raise refusal(plan.target, "an acceptance has expired since the check; export again")
    origin, checks = plan.whole.origin, plan.whole.project.settings.checks_file
    refuse_inputs([*plan.texts, receipt_path(plan.target)], [*origin.paths, origin.folder / checks])
    decision = ExportDecision(
        "admitted" if plan.withheld else "everything",
        plan.target.name,
        export_format(plan.target).key,
        {name: digest(content) for name, content in contents(plan.texts, plan.target).items()},
        tuple(plan.admitted),
        plan.withheld,
        left_out=plan.left_out,
        machine=plan.machine,
    )
    receipt = replace(plan.final.receipt, source=plan.whole.receipt.source, export=decision, context=plan.context)
    # The receipt travels with the file, and the folders of this machine are nobody else's business.
    public = replace(receipt, source=Path(receipt.source).name if plan.whole.origin.paths else receipt.source)
    save_all(plan.texts | {receipt_path(plan.target): to_json(public, indent=2).decode()})
    return replace(receipt, export=replace(decision, target=str(plan.target.absolute())))
