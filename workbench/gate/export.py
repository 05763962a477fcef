"""The one way out for rules: only text that has itself been verified is written."""

import asyncio
import os
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec import Struct
from msgspec.structs import replace

from workbench.analysis.verifier import DEFAULT_TIMEOUT
from workbench.formats import project_file, registry
from workbench.formats.files import refusal, save_all
from workbench.gate.encoding import to_json
from workbench.gate.expectations import in_force
from workbench.gate.gate import Gate, Run
from workbench.gate.inputs import Origin, origin_of, policy_of, refuse_inputs, under_policy
from workbench.gate.receipts import Decision, Receipt, digest, receipt_path
from workbench.language.printing import quote, show_variable
from workbench.model.expressions import variables_in
from workbench.model.findings import KINDS
from workbench.model.footprints import property_expressions, writes
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Report
from workbench.workers.jobs import OnProgress, WorkerError

MAUDE = registry.Format("maude", "Maude module", (".maude",))
_MAX_ROUNDS = 20
_NO_ORIGIN = Origin()


class Plan(Struct, frozen=True):
    """What an export would write. Later edits to the project cannot get into it."""

    target: Path
    whole: Run  # Of the project as it is.
    withheld: dict[str, str] = {}  # The reason, by rule.
    refusals: tuple[str, ...] = ()  # Why nothing can be written.
    texts: dict[Path, str] = {}
    final: Run | None = None  # The clean run on `texts`.
    context: str = ""
    left_out: tuple[str, ...] = ()  # Machines and properties that were verified, and that the format does not hold.

    @property
    def admitted(self) -> list[str]:
        return [rule.id for rule in self.whole.project.rules if rule.id not in self.withheld]


def export_format(target: Path) -> registry.Format:
    """Raises ProblemsError."""
    if target.is_dir():
        raise refusal(target, "this is a folder; name the file to write")
    return MAUDE if target.suffix.lower() in MAUDE.extensions else registry.format_of(target)


async def plan_export(
    gate: Gate,
    project: Project,
    target: Path,
    origin: Origin = _NO_ORIGIN,
    timeout: float = DEFAULT_TIMEOUT,
    on_progress: OnProgress | None = None,
    *,
    partial: bool = True,
) -> Plan:
    """Verify the project, then what is left without the withheld rules, then the text that would be written.

    Without `partial` it stops at a verdict that is not clean. The timeout holds for each verification.
    """
    whole = run = await gate.run(project, origin, timeout, on_progress, record=False)
    withheld: dict[str, str] = {}
    try:
        chosen = export_format(target)
        for attempt in range(_MAX_ROUNDS + 1):
            if run.report.status == "clean":
                break
            reasons = reasons_for_withholding(run.report)
            after = "Once the other withheld rules are gone: " if withheld else ""
            withheld |= {rule: after + reason for rule, reason in reasons.items()}
            rest = _without(run.project, withheld)
            # An empty file in place of the deployed one is no answer to a crash or a timeout.
            nothing_decided = not rest.rules and run.report.unverified
            if not partial or not reasons or nothing_decided or attempt == _MAX_ROUNDS:
                faults = _faults(run.report, "without the withheld rules" if attempt else "")
                raise ProblemsError(faults + _new_inputs(project, run))
            undecided = tuple(each for each in origin.undecided if not each.rules)
            narrowed = replace(origin, text=None, undecided=undecided)
            run = await gate.run(rest, narrowed, timeout, on_progress, record=False)
        texts, context = await _rendered(gate, run.project, target, chosen)
        admitted = run.project
        if chosen != MAUDE:
            run = await _verify_written(gate, run, texts, target, timeout, on_progress)
    except ProblemsError as error:
        return Plan(target, whole, withheld, tuple(map(str, error.problems)))
    return Plan(target, whole, withheld, (), texts, run, context, _left_out(admitted, run.project))


def write_export(gate: Gate, plan: Plan, *, admitted_only: bool = False) -> Receipt:
    """Write the files and their receipt, or raise ProblemsError and write nothing. Either goes into the history."""
    try:
        receipt = _write(plan, admitted_only)
    except ProblemsError as error:
        record_refusal(gate, plan, tuple(map(str, error.problems)))
        raise
    assert plan.final is not None
    gate.record(replace(plan.final, receipt=receipt))
    return receipt


def record_refusal(gate: Gate, plan: Plan, refusals: tuple[str, ...]) -> None:
    decision = Decision("refused", str(plan.target.absolute()), withheld=plan.withheld, refusals=refusals[:100])
    gate.record(replace(plan.whole, receipt=replace(plan.whole.receipt, export=decision)))


def reasons_for_withholding(report: Report) -> dict[str, str]:
    """The first reason for each withheld rule, in the order of the rules."""
    reasons: dict[str, list[str]] = defaultdict(list)
    for finding in report.findings:
        if finding.blocks:
            text = f"{KINDS[finding.kind].title}: {finding.message}"
            for rule in finding.rules + finding.implicated:
                reasons[rule].append(text)
    for entry in report.unverified:
        for rule in entry.rules:
            reasons[rule].append(f"Not decided: {entry.message}")
    return {
        rule: found[0] if len(found) == 1 else f"{found[0]} (and {len(found) - 1} more)"
        for rule in report.rules
        if (found := reasons.get(rule))
    }


def read_back(texts: Mapping[str, bytes], policy: Project) -> tuple[Project, Origin]:
    """What files with these names and contents say on their own, judged by the policy. The first is the main one."""
    try:
        with TemporaryDirectory(prefix="workbench-") as folder:
            paths = [Path(folder, name) for name in texts]
            for path, content in zip(paths, texts.values(), strict=True):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            try:
                imported = registry.read(_readable_together(paths))
            except ProblemsError as error:
                inside = folder + os.sep
                raise ProblemsError(replace(p, place=p.place.replace(inside, "")) for p in error.problems) from None
    except OSError as error:
        raise refusal("", f"the text cannot be read back for its check: {error.strerror}") from None
    project = under_policy(imported.project, policy)
    # A project's own checks have run on the rules already, and their file does not travel with the export.
    project = replace(project, settings=replace(project.settings, checks_file=""))
    origin = origin_of(imported)
    return project, origin if project == imported.project else replace(origin, text=None)


def _readable_together(paths: list[Path]) -> list[Path]:
    return paths if registry.format_of(paths[0]).several_files else paths[:1]


def _without(project: Project, rules: Mapping[str, str]) -> Project:
    kept = tuple(rule for rule in project.rules if rule.id not in rules)
    return replace(project, rules=kept, sources=tuple(each for each in project.sources if each.rule not in rules))


def _faults(report: Report, place: str) -> list[Problem]:
    blocking = [Problem(place, finding.message) for finding in report.findings if finding.blocks]
    return blocking + [Problem(place, entry.message) for entry in report.unverified]


def _new_inputs(project: Project, rest: Run) -> list[Problem]:
    """The likeliest surprise: a property fails with no rule left to violate it."""
    violated = {result.id for result in rest.report.properties if result.status == "violated"}
    if rest.project is project or not violated:
        return []
    before, after = ({var for rule in each.rules for var in writes(rule)} for each in (project, rest.project))
    claims = (claim for claim in project.properties if claim.id in violated)
    watched = {var for claim in claims for part in property_expressions(claim) for var in variables_in(part)}
    because = "is written by withheld rules alone, so without them it is an input that can take any value."
    return [Problem("", f"{show_variable(var)} {because}") for var in sorted(watched & before - after)]


async def _rendered(gate: Gate, project: Project, target: Path, chosen: registry.Format) -> tuple[dict[Path, str], str]:
    """The files, and what a later check needs besides them."""
    policy = replace(policy_of(project), baseline=None)
    if chosen != MAUDE:
        texts = await asyncio.to_thread(registry.render, project, target)
        return dict(sorted(texts.items(), key=lambda each: each[0] != target)), project_file.write(policy)
    try:
        module = await gate.verifier.maude_module(project)
    except WorkerError as error:
        raise refusal(target, error.message) from None
    # No reader turns a module back into rules, so the receipt carries the project from which it follows.
    own = replace(project, settings=replace(project.settings, checks_file=""), baseline=None, layout=Project().layout)
    return {target: module}, await asyncio.to_thread(project_file.write, own)


async def _verify_written(
    gate: Gate, run: Run, texts: dict[Path, str], target: Path, timeout: float, on_progress: OnProgress | None
) -> Run:
    policy = replace(policy_of(run.project), baseline=None)
    project, origin = await asyncio.to_thread(read_back, _contents(texts, target), policy)
    helpers = {each.rule for each in run.project.sources if not each.text}  # They stand for no automation.
    meant, written = ({rule.id for rule in each.rules} - helpers for each in (run.project, project))
    if strays := sorted(meant ^ written):
        raise refusal(target, f"reading the text back does not give the admitted rules: {', '.join(strays[:20])}")
    if run.project.machines and not (project.rules or project.machines):
        raise refusal(target, f"this format holds no machine such as {quote(run.project.machines[0].id)}")
    if project == run.project and not origin.undecided:
        return run
    final = await gate.run(project, replace(origin, paths=run.origin.paths), timeout, on_progress, record=False)
    if final.report.status != "clean":
        raise ProblemsError(_faults(final.report, f"as {target.name} would hold it"))
    # The project's own checks, and the acceptances of their findings, belong to the earlier run alone.
    accepted = tuple(dict.fromkeys(run.receipt.accepted + final.receipt.accepted))
    return replace(final, receipt=replace(final.receipt, accepted=accepted, engine=run.receipt.engine))


def _left_out(meant: Project, written: Project) -> tuple[str, ...]:
    """Formats may rename what they hold, so names are given only where the number has shrunk."""
    kinds = (("machine", meant.machines, written.machines), ("property", meant.properties, written.properties))
    return tuple(
        f"{kind} {quote(name)}"
        for kind, before, after in kinds
        if len(after) < len(before)
        for name in sorted({each.id for each in before} - {each.id for each in after})
    )


def _contents(texts: Mapping[Path, str], target: Path) -> dict[str, bytes]:
    """Byte for byte what `save_all` writes, by the path from the target's folder."""
    return {
        path.relative_to(target.parent).as_posix(): text.encode(errors="backslashreplace")
        for path, text in texts.items()
    }


def _write(plan: Plan, admitted_only: bool) -> Receipt:
    if plan.refusals or plan.final is None:
        raise ProblemsError(Problem("", text) for text in plan.refusals)
    if plan.withheld and not admitted_only:
        raise ProblemsError(_faults(plan.whole.report, ""))
    if not all(map(in_force, plan.final.receipt.accepted)):
        raise refusal(plan.target, "an acceptance has expired since the check; export again")
    refuse_inputs(plan.texts, plan.whole.origin.paths)
    decision = Decision(
        "admitted" if plan.withheld else "everything",
        plan.target.name,
        export_format(plan.target).key,
        {name: digest(content) for name, content in _contents(plan.texts, plan.target).items()},
        tuple(plan.admitted),
        plan.withheld,
        left_out=plan.left_out,
    )
    receipt = replace(plan.final.receipt, source=plan.whole.receipt.source, export=decision, context=plan.context)
    # The receipt travels with the file, and the folders of this machine are nobody else's business.
    public = replace(receipt, source=Path(receipt.source).name if plan.whole.origin.paths else receipt.source)
    save_all(plan.texts | {receipt_path(plan.target): to_json(public, indent=2).decode()})
    return replace(receipt, export=replace(decision, target=str(plan.target.absolute())))
