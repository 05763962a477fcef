"""`workbench baseline` and `diff`."""

from pathlib import Path

from msgspec.structs import replace

from workbench.cli.invocation import Invocation
from workbench.cli.verify import against_baseline
from workbench.formats import project_file, registry
from workbench.formats.files import refusal
from workbench.formats.imported import Imported
from workbench.gate import baselines
from workbench.gate.file_sets import expand_wildcards
from workbench.gate.gate import Run
from workbench.gate.inputs import origin_of, read_input, save_over
from workbench.gate.reports import json_report
from workbench.gate.reports.common import Locator, printable
from workbench.language.plurals import counted
from workbench.model.project import Project


async def baseline(command: Invocation) -> int:
    keeper, run = await verified_for_editing(command)
    if command.options.clear:
        save_over(keeper, replace(keeper.project, baseline=None))
        command.say(printable(f"Removed the baseline from {keeper.paths[0]}."))
        return 0
    if command.options.prune:
        baselines.require_complete(run.report)
        if keeper.project.baseline is None:
            raise refusal(keeper.paths[0], "there is no baseline yet; take one with `workbench baseline`")
        kept = baselines.pruned(run.project, run.report).baseline or ()
        save_over(keeper, replace(keeper.project, baseline=kept))
        count = counted(len(keeper.project.baseline) - len(kept), "resolved finding")
        command.say(printable(f"Dropped {count} from the baseline in {keeper.paths[0]}."))
        return 0
    known = baselines.with_baseline(run.project, run.report).baseline
    save_over(keeper, replace(keeper.project, baseline=known))
    command.say(printable(f"Recorded {counted(len(known or ()), 'finding')} as known in {keeper.paths[0]}."))
    return 0


async def diff(command: Invocation) -> int:
    options = command.options
    run = await command.gate.run_files(
        expand_wildcards(options.input), options.policy, command.timeout, command.progress
    )
    if run.imported and run.project.baseline is None:
        raise refusal(options.input[0], "there is no baseline yet; take one with `workbench baseline`")
    change = baselines.since_baseline(run.project, run.report)
    if options.json:
        command.say_json(json_report.document([run]) | json_report.difference_json(change))
    else:
        undecided = [command.terminal.line("", "undecided", each.message) for each in run.report.undecided]
        command.say("\n".join([*undecided, command.terminal.difference(change, Locator(run))]))
    return against_baseline(command, [run])


async def verified_for_editing(command: Invocation) -> tuple[Imported, Run]:
    """The project file that keeps the baseline and the acceptances, and a run on the input."""
    policy: Path | None = command.options.policy
    imported = await command.read(
        read_input, expand_wildcards(command.options.input), policy if policy and policy.exists() else None
    )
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
