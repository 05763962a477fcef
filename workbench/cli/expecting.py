"""`workbench baseline`, `diff` and `accept`."""

from pathlib import Path

from msgspec.structs import replace

from workbench.cli.running import Command
from workbench.cli.verifying import exit_code
from workbench.formats import project_file, registry
from workbench.formats.files import refusal
from workbench.formats.imported import Imported
from workbench.gate import expectations
from workbench.gate.gate import Run
from workbench.gate.inputs import origin_of, read_input, save_over
from workbench.gate.reports import json_report
from workbench.gate.reports.common import Locator, handle, printable
from workbench.language.plurals import counted
from workbench.model.findings import Finding
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project


async def baseline(command: Command) -> int:
    keeper, run = await _verified_for_editing(command)
    if command.options.clear:
        save_over(keeper, replace(keeper.project, baseline=None))
        command.say(printable(f"Removed the baseline from {keeper.paths[0]}."))
        return 0
    known = expectations.with_baseline(run.project, run.report).baseline
    save_over(keeper, replace(keeper.project, baseline=known))
    command.say(printable(f"Recorded {counted(len(known or ()), 'finding')} as known in {keeper.paths[0]}."))
    return 0


async def diff(command: Command) -> int:
    options = command.options
    run = await command.gate.run_files(options.input, options.policy, command.timeout, command.progress)
    if run.imported and run.project.baseline is None:
        raise refusal(options.input[0], "there is no baseline yet; take one with `workbench baseline`")
    change = expectations.since_baseline(run.project, run.report)
    if options.json:
        command.say_json(json_report.document([run]) | json_report.difference_json(change))
    else:
        undecided = [command.terminal.line("", "undecided", each.message) for each in run.report.unverified]
        command.say("\n".join([*undecided, command.terminal.difference(change, Locator(run))]))
    return exit_code([run], "new")


async def accept(command: Command) -> int:
    options = command.options
    while options.findings and Path(options.findings[0]).exists():  # Inputs that are deployed together.
        options.input.append(Path(options.findings.pop(0)))
    keeper, run = await _verified_for_editing(command)
    if not options.findings:
        return _list_acceptances(command, keeper, run)
    findings = _named(run, options.findings)
    own = replace(run.project, accepted=keeper.project.accepted)  # With a policy, the input keeps its own.
    if options.revoke:
        project, done = expectations.revoke(own, findings), "Revoked the acceptance of"
        if strays := [handle(each) for each in findings if expectations.revoke(own, [each]) == own]:
            raise refusal(", ".join(strays), f"{keeper.paths[0]} holds no acceptance of this finding")
    else:
        if not (options.until or options.intended):
            raise refusal("", "give --until YYYY-MM-DD, or --intended for a cascade")
        reason = options.reason or (expectations.INTENDED if options.intended else "")
        project, done = expectations.accept(own, findings, reason, options.until), "Accepted"
    save_over(keeper, replace(keeper.project, accepted=project.accepted))
    command.say(command.terminal.listed([each.message for each in findings]))
    command.say(printable(f"{done} {counted(len(findings), 'finding')} in {keeper.paths[0]}."))
    return 0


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
    command.say(counted(len(states), "acceptance") + ".")
    return 0


def _named(run: Run, handles: list[str]) -> list[Finding]:
    found: dict[str, list[Finding]] = {name.strip().lower(): [] for name in handles}
    for finding in run.report.findings:
        found.get(handle(finding), []).append(finding)
    faults = [
        Problem(name, "several findings have this id" if matches else "no finding has this id; run verify to see them")
        for name, matches in found.items()
        if len({(each.kind, each.rules, each.message) for each in matches}) != 1
    ]
    if faults:
        raise ProblemsError(faults)
    return [finding for matches in found.values() for finding in matches]


async def _verified_for_editing(command: Command) -> tuple[Imported, Run]:
    """The project file that keeps the baseline and the acceptances, and a run on the input."""
    policy: Path | None = command.options.policy
    imported = read_input(command.options.input, policy if policy and policy.exists() else None)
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
