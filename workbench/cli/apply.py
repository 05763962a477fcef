"""`workbench dry-run`, `apply` and `undo`."""

import shlex

from msgspec.structs import replace

from workbench.cli.invocation import EXIT_CODES, Invocation
from workbench.formats import registry
from workbench.formats.files import refusal
from workbench.formats.imported import Imported
from workbench.gate.dry_runs import DryRun, changed_project, dry_run
from workbench.gate.inputs import origin_of, read_batch, read_input, save_over, separate_inputs
from workbench.gate.policies import with_policy
from workbench.gate.reports import json_report
from workbench.gate.reports.common import printable


async def change(command: Invocation) -> int:
    options = command.options
    if not (options.changes or options.remove):
        raise refusal("", "name a file of rules, or a rule to --remove")
    imported = await command.read(read_input, options.input)
    if imported.format == "home_assistant" and options.command == "apply":
        return await _save_back(command, imported)
    policy = registry.read([options.policy]) if options.policy else None
    batches = [await command.read(read_batch, paths, imported.project) for paths in separate_inputs(options.changes)]
    proposed = changed_project(imported.project, batches, options.remove, exclusive=options.replace)
    projects, origin = [imported.project, proposed], origin_of(imported)
    if options.policy:
        projects = [with_policy(each, origin.folder, options.policy) for each in projects]
        origin = replace(origin, text=None)
    result = await dry_run(command.gate, projects[0], projects[1], origin, command.timeout, command.progress)
    result = result.allowing(options.allow_weaker)
    applied = options.command == "apply" and result.status == "clean"
    if applied:
        keeps_baseline = policy is None or policy.project.baseline is None
        save_over(imported, replace(proposed, baseline=result.applied.baseline) if keeps_baseline else proposed)
        _prune(policy, result)
        command.gate.record(result.after)
    if options.json:
        command.say_json(_json(result) | {"applied": applied})
    else:
        closing = "Applied." if applied else "Nothing was changed."
        command.say("\n".join([*_lines(command, result), closing]))
    return EXIT_CODES[result.status]


async def _save_back(command: Invocation, imported: Imported) -> int:
    """Runs `apply` or `dry-run` on a home, where a change goes into the lines of its files."""
    from workbench.gate.homes import links, saving
    from workbench.gate.homes.store import FolderStore

    options, store, origin = command.options, FolderStore(command.options.input[0]), origin_of(imported)
    policy = registry.read([options.policy]) if options.policy else None
    project = links.linked(imported.project, store.location)
    batches = [await command.read(read_batch, paths, project) for paths in separate_inputs(options.changes)]
    proposed = changed_project(project, batches, options.remove, exclusive=options.replace)
    draft = saving.draft_save(store, proposed, options.into)
    if options.policy:
        before, after = (with_policy(each, origin.folder, options.policy) for each in (draft.before, draft.after))
        draft = replace(draft, before=before, after=after)
    result = await saving.verify_draft(command.gate, draft, origin, command.timeout, command.progress)
    result = result.allowing(options.allow_weaker)
    applied = result.status == "clean"
    if applied and draft.changes:
        await saving.save_draft(command.gate, store, draft, result)
        _prune(policy, result)
    if options.json:
        files = {each.name: "\n".join(each.diff) for each in draft.changes}
        command.say_json(_json(result) | {"applied": applied, "files": files})
    else:
        saved = f"Applied. To take it back: workbench undo {shlex.quote(str(options.input[0]))}"
        closing = saved if applied and draft.changes else "Nothing was changed."
        diffs = (line for each in draft.changes for line in (f"--- {each.name}", f"+++ {each.name}", *each.diff))
        command.say("\n".join([*map(printable, diffs), *_lines(command, result), printable(closing)]))
    return EXIT_CODES[result.status]


def _prune(policy: Imported | None, result: DryRun) -> None:
    """Drop from a policy's baseline what the change has mended, so that it cannot come back as known."""
    if policy and policy.project.baseline and (kept := result.applied.baseline) != policy.project.baseline:
        save_over(policy, replace(policy.project, baseline=kept))


async def undo(command: Invocation) -> int:
    from workbench.gate.homes.backups import undo_save
    from workbench.gate.homes.store import FolderStore

    names = [each.name for each in undo_save(FolderStore(command.options.home))]
    command.say(printable(f"Restored {', '.join(names)}." if names else "The files are as they were before that save."))
    return 0


def _json(result: DryRun) -> dict[str, object]:
    return {
        "status": result.status,
        "verdict_before": result.before.report.status,
        "verdict_after": result.after.report.status,
        "rules": {"added": result.added, "changed": result.changed, "removed": result.removed},
        "replaced": result.replaced,
        **json_report.difference_json(result.findings),
        "unverified": list(map(json_report.undecided_json, result.undecided)),
        "weakenings": [
            {"name": e.name, "message": e.message, "allowed": e.name in result.allowed} for e in result.weakenings
        ],
    }


def _consent(name: str, result: DryRun) -> str:
    return (
        " That is allowed." if name in result.allowed else f" If that is meant, give --allow-weaker {shlex.quote(name)}"
    )


def _lines(command: Invocation, result: DryRun) -> list[str]:
    terminal = command.terminal
    returned = [terminal.line("", "error", each.message) for each in result.returned]
    return [
        result.extent,
        *(terminal.line("", "undecided", each.message) for each in result.undecided),
        *returned,
        *(terminal.line("", "weakens", each.message + _consent(each.name, result)) for each in result.weakenings),
        terminal.difference(result.findings),
        f"The verdict is {result.before.report.status} before the change and {result.after.report.status} after it.",
    ]
