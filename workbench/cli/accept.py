"""`workbench accept`."""

from pathlib import Path

from msgspec.structs import replace

from workbench.cli.baseline import verified_for_editing
from workbench.cli.invocation import Invocation
from workbench.formats.files import refusal
from workbench.formats.imported import Imported
from workbench.gate import acceptances, baselines
from workbench.gate.file_sets import expand_wildcards
from workbench.gate.gaps import accept_gaps, accepted_gaps, with_gap_decisions
from workbench.gate.gate import Run
from workbench.gate.inputs import save_over
from workbench.gate.reports.common import gap_handles, handle, printable
from workbench.language.plurals import counted
from workbench.model.expectations import CASCADES
from workbench.model.findings import KINDS, Finding
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Undecided

_GROUPS = ("cascade", "possible", "gap")


async def accept(command: Invocation) -> int:
    options = command.options
    while (
        options.findings and expand_wildcards([Path(options.findings[0])])[0].exists()
    ):  # Inputs that are deployed together.
        options.input.append(Path(options.findings.pop(0)))
    keeper, run = await verified_for_editing(command)
    if not (options.findings or options.kind):
        return _list_acceptances(command, keeper, run)
    # With a policy, the input keeps its own.
    own = replace(run.project, accepted=keeper.project.accepted, baseline=keeper.project.baseline)
    if options.revoke:
        project, messages = _revoked(own, run, options.findings, options.kind, keeper.paths[0])
    else:
        if not (options.until or options.intended):
            raise refusal("", "give --until YYYY-MM-DD, or --intended for a cascade")
        subjects = list(dict.fromkeys(_named(run, options.findings) + _of_kinds(run, options.kind, accepted=False)))
        reason = options.reason or (acceptances.INTENDED if options.intended else "")
        project, messages = acceptances.accept(own, subjects, reason, options.until), [e.message for e in subjects]
    kept = replace(keeper.project, accepted=project.accepted, baseline=project.baseline)
    save_over(keeper, with_gap_decisions(kept, run.project, project))
    command.say(command.terminal.listed(messages))
    done = "Revoked the acceptance of" if options.revoke else "Accepted"
    command.say(printable(f"{done} {counted(len(messages), 'finding')} in {keeper.paths[0]}."))
    return 0


def _revoked(
    project: Project, run: Run, handles: list[str], kinds: list[str], keeper: Path
) -> tuple[Project, list[str]]:
    """The project without these acceptances, and a message for each.

    An accepted gap is no entry of the report, so it goes by its rule's id.
    """
    gaps = accepted_gaps(project)
    rules = {rule for rule, _ in gaps if rule in handles or "gap" in kinds}
    subjects = _named(run, [each for each in handles if each not in rules])
    subjects += _of_kinds(run, [each for each in kinds if each != "gap"], accepted=True)
    findings = [each for each in subjects if isinstance(each, Finding)]
    if strays := [e for e in subjects if not isinstance(e, Finding) or acceptances.revoke(project, [e]) == project]:
        raise refusal(keeper, f"it holds no acceptance of this finding: {strays[0].message}")
    messages = [each.message for each in findings] + [gap.reason for rule, gap in gaps if rule in rules]
    return accept_gaps(acceptances.revoke(project, findings), rules, "", None), messages


def _list_acceptances(command: Invocation, keeper: Imported, run: Run) -> int:
    states = acceptances.acceptance_states(run.project, run.report)
    if command.options.revoke:
        baselines.require_complete(run.report)
        kept = tuple(each for each in keeper.project.accepted if states[each] == "in force")
        save_over(keeper, replace(keeper.project, accepted=kept))
        command.say(f"Dropped {counted(len(keeper.project.accepted) - len(kept), 'acceptance')}.")
        return 0
    for each, state in states.items():
        until = f"until {each.expires}" if each.expires else "no expiry"
        command.say(command.terminal.line("", state, f"{each.finding.message} ({each.reason}; {until})"))
    gaps = accepted_gaps(run.project)
    for rule, gap in gaps:
        until = f"until {gap.expires}" if gap.expires else "no expiry"
        command.say(command.terminal.line("", "in force", f"gap in {rule}: {gap.reason} ({gap.accepted}; {until})"))
    command.say(counted(len(states) + len(gaps), "acceptance") + ".")
    return 0


def _named(run: Run, handles: list[str]) -> list[Finding | Undecided]:
    found: dict[str, list[Finding | Undecided]] = {name.strip().lower(): [] for name in handles}
    findings = run.report.findings
    for finding in (*findings, *(part for each in findings for part in each.parts)):
        found.get(handle(finding), []).append(finding)
    for entry, name in gap_handles(run).items():
        found.get(name, []).append(entry)
    faults = [
        Problem(name, "several findings have this id" if matches else "no finding has this id; run verify to see them")
        for name, matches in found.items()
        if len({(each.rules, each.message) for each in matches}) != 1
    ]
    if faults:
        raise ProblemsError(faults)
    return [each for matches in found.values() for each in matches]


def _of_kinds(run: Run, kinds: list[str], *, accepted: bool) -> list[Finding | Undecided]:
    """All findings of these kinds. Possible findings count only as the kind `possible`."""
    chosen: list[Finding | Undecided] = []
    for kind in kinds:
        if kind not in (*KINDS, *_GROUPS):
            raise refusal(kind, f"there is no such kind; the kinds are {', '.join((*_GROUPS, *KINDS))}")
        names = CASCADES if kind == "cascade" else (kind,)
        findings = (each for each in run.report.findings if bool(each.accepted) == accepted)
        alike = (
            [*gap_handles(run)]
            if kind == "gap"
            else [each for each in findings if (each.kind in names if each.certain else kind == "possible")]
        )
        if not alike:
            raise refusal(kind, f"there is no {'accepted' if accepted else 'open'} finding of this kind")
        chosen += alike
    return chosen
