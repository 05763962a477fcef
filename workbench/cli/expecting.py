"""`workbench baseline`, `diff` and `accept`."""

from pathlib import Path

from msgspec.structs import replace

from workbench.cli.running import Command
from workbench.cli.verifying import against_baseline
from workbench.formats import project_file, registry
from workbench.formats.files import refusal
from workbench.formats.imported import Imported
from workbench.gate import expectations
from workbench.gate.deployments import matching
from workbench.gate.gaps import accept_gaps, accepted_gaps, with_gap_decisions
from workbench.gate.gate import Run
from workbench.gate.inputs import origin_of, read_input, save_over
from workbench.gate.reports import json_report
from workbench.gate.reports.common import Locator, gap_handles, handle, printable
from workbench.language.plurals import counted
from workbench.model.expectations import CASCADES
from workbench.model.findings import KINDS, Finding
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Undecided

_GROUPS = ("cascade", "possible", "gap")


async def baseline(command: Command) -> int:
    keeper, run = await _verified_for_editing(command)
    if command.options.clear:
        save_over(keeper, replace(keeper.project, baseline=None))
        command.say(printable(f"Removed the baseline from {keeper.paths[0]}."))
        return 0
    if command.options.prune:
        expectations.require_complete(run.report)
        if keeper.project.baseline is None:
            raise refusal(keeper.paths[0], "there is no baseline yet; take one with `workbench baseline`")
        kept = expectations.pruned(run.project, run.report).baseline or ()
        save_over(keeper, replace(keeper.project, baseline=kept))
        count = counted(len(keeper.project.baseline) - len(kept), "resolved finding")
        command.say(printable(f"Dropped {count} from the baseline in {keeper.paths[0]}."))
        return 0
    known = expectations.with_baseline(run.project, run.report).baseline
    save_over(keeper, replace(keeper.project, baseline=known))
    command.say(printable(f"Recorded {counted(len(known or ()), 'finding')} as known in {keeper.paths[0]}."))
    return 0


async def diff(command: Command) -> int:
    options = command.options
    run = await command.gate.run_files(matching(options.input), options.policy, command.timeout, command.progress)
    if run.imported and run.project.baseline is None:
        raise refusal(options.input[0], "there is no baseline yet; take one with `workbench baseline`")
    change = expectations.since_baseline(run.project, run.report)
    if options.json:
        command.say_json(json_report.document([run]) | json_report.difference_json(change))
    else:
        undecided = [command.terminal.line("", "undecided", each.message) for each in run.report.undecided]
        command.say("\n".join([*undecided, command.terminal.difference(change, Locator(run))]))
    return against_baseline(command, [run])


async def accept(command: Command) -> int:
    options = command.options
    while options.findings and matching([Path(options.findings[0])])[0].exists():  # Inputs that are deployed together.
        options.input.append(Path(options.findings.pop(0)))
    keeper, run = await _verified_for_editing(command)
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
        reason = options.reason or (expectations.INTENDED if options.intended else "")
        project, messages = expectations.accept(own, subjects, reason, options.until), [e.message for e in subjects]
    kept = replace(keeper.project, accepted=project.accepted, baseline=project.baseline)
    save_over(keeper, with_gap_decisions(kept, run.project, project))
    command.say(command.terminal.listed(messages))
    done = "Revoked the acceptance of" if options.revoke else "Accepted"
    command.say(printable(f"{done} {counted(len(messages), 'finding')} in {keeper.paths[0]}."))
    return 0


def _revoked(
    project: Project, run: Run, handles: list[str], kinds: list[str], keeper: Path
) -> tuple[Project, list[str]]:
    """An accepted gap is no entry of the report, so it goes by its rule's id."""
    gaps = accepted_gaps(project)
    rules = {rule for rule, _ in gaps if rule in handles or "gap" in kinds}
    subjects = _named(run, [each for each in handles if each not in rules])
    subjects += _of_kinds(run, [each for each in kinds if each != "gap"], accepted=True)
    findings = [each for each in subjects if isinstance(each, Finding)]
    if strays := [e for e in subjects if not isinstance(e, Finding) or expectations.revoke(project, [e]) == project]:
        raise refusal(keeper, f"it holds no acceptance of this finding: {strays[0].message}")
    messages = [each.message for each in findings] + [gap.reason for rule, gap in gaps if rule in rules]
    return accept_gaps(expectations.revoke(project, findings), rules, "", None), messages


def _list_acceptances(command: Command, keeper: Imported, run: Run) -> int:
    states = expectations.acceptance_states(run.project, run.report)
    if command.options.revoke:
        expectations.require_complete(run.report)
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
    for finding in run.report.findings:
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
    """A kind's own name takes no possible finding, nor does `possible` take a certain one."""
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


async def _verified_for_editing(command: Command) -> tuple[Imported, Run]:
    """The project file that keeps the baseline and the acceptances, and a run on the input."""
    policy: Path | None = command.options.policy
    imported = read_input(matching(command.options.input), policy if policy and policy.exists() else None)
    if policy is None:
        keeper = imported
    elif policy.exists():
        keeper = registry.read([policy])
    elif not policy.name.lower().endswith(project_file.SUFFIX):
        raise refusal(policy, f"a policy is a project file, NAME{project_file.SUFFIX}")
    else:
        keeper = Imported(Project(), registry.PROJECT.key, paths=(policy,))
    if keeper.format != registry.PROJECT.key:
        raise refusal(
            keeper.paths[0], f"only a single project file can hold this; add --policy NAME{project_file.SUFFIX}"
        )
    return keeper, await command.gate.run(imported.project, origin_of(imported), command.timeout, command.progress)
