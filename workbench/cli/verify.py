"""`workbench verify`."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from msgspec.structs import replace

from workbench.checks.property_decisions import GRACE_S
from workbench.cli.invocation import EXIT_CODES, Invocation
from workbench.formats.files import refusal, save_all
from workbench.gate.baselines import since_baseline, was_blocking
from workbench.gate.file_sets import deployments, expand_wildcards
from workbench.gate.gate import Run
from workbench.gate.inputs import refuse_inputs, separate_inputs
from workbench.gate.reports import json_report
from workbench.language.plurals import counted
from workbench.model.expectations import EVADED
from workbench.model.findings import Finding
from workbench.model.problems import Problem
from workbench.model.report import Undecided
from workbench.model.traces import Trace


async def verify(command: Invocation) -> int:
    options = command.options
    paths = expand_wildcards(options.paths)
    if options.together or options.apart:
        inputs = [paths] if options.together else separate_inputs(paths)
    else:
        inputs = await command.read(deployments, paths, options.policy) if len(paths) > 1 else [paths]
    deadline = time.monotonic() + len(inputs) * command.timeout
    runs = [await command.gate.run_files(each, options.policy, command.timeout, command.progress) for each in inputs]
    if not (options.together or options.apart):
        runs = [_with_grouping_noted(run, each) for run, each in zip(runs, inputs, strict=True)]
    if options.json:
        command.say_json(
            json_report.document(runs, await _examples(command, runs, deadline) if options.examples else None)
        )
    else:
        command.say(command.terminal.runs(runs))
    wanted = {name: path for name in ("sarif", "junit", "html") if (path := getattr(options, name))}
    if wanted:
        await _write_reports(command, runs, wanted, deadline)
    return against_baseline(command, runs) if options.fail_on == "new" else exit_code(runs, options.fail_on)


def _with_grouping_noted(run: Run, paths: list[Path]) -> Run:
    if len(separate_inputs(paths)) == 1:
        return run
    names = ", ".join(map(str, paths))
    note = Problem(
        "", f"{names} bear on each other, so they are one rule set. If they are deployed apart, give --apart."
    )
    if run.imported is None:
        unverified = (*run.report.unverified, Undecided("bad_input", note.message))
        return replace(run, report=replace(run.report, unverified=unverified))
    return replace(run, imported=replace(run.imported, notes=(note, *run.imported.notes)))


def exit_code(runs: Sequence[Run], fail_on: str) -> int:
    findings = [each for run in runs for each in run.report.findings if not (fail_on == "new" and each.known)]
    errors = [each for each in findings if each.blocks]
    warned = fail_on == "warning" and any(each.severity == "warning" and not each.accepted for each in findings)
    if warned or any(each.certain for each in errors):
        return EXIT_CODES["conflicts"]
    return EXIT_CODES["unverified" if errors or any(run.report.undecided for run in runs) else "clean"]


def against_baseline(command: Invocation, runs: Sequence[Run]) -> int:
    """The exit code when known errors may stand. A baseline that lets more than those pass has to be renewed."""
    complaints = []
    for holders in [runs] if command.options.policy else [[run] for run in runs]:
        if any(run.project.baseline is None for run in holders):
            continue
        changes = [since_baseline(run.project, run.report) for run in holders]
        mended = [each for each in changes[0].resolved if all(each in other.resolved for other in changes[1:])]
        evaded = [each for each in changes[0].evaded if all(each in other.evaded for other in changes[1:])]
        if count := sum(map(was_blocking, mended)):
            complaints.append(
                f"The baseline still has {counted(count, 'mended error')}, which could come back unseen. "
                "Run `workbench baseline --prune` on the same input."
            )
        complaints += (f"{each.message} {EVADED} If that is meant, take a new baseline." for each in evaded)
    for text in complaints:
        command.complain(f"workbench: {text}")
    return exit_code(runs, "new") or EXIT_CODES["unverified" if complaints else "clean"]


async def _examples(command: Invocation, runs: Sequence[Run], deadline: float) -> dict[Finding, Trace | None]:
    """The example of each error and warning, as far as the time allows."""
    from workbench.gate.explaining import example_of

    serious = [(run, each) for run in runs for each in run.report.findings if each.severity != "info"]
    examples: dict[Finding, Trace | None] = dict.fromkeys(each for _, each in serious)
    with suppress(TimeoutError):
        async with asyncio.timeout(_seconds_until(deadline)):
            for run, each in serious:
                examples[each] = await example_of(command.gate.verifier, run, each)
    return examples


def _seconds_until(deadline: float) -> float:
    return max(deadline - time.monotonic(), GRACE_S)


async def _write_reports(command: Invocation, runs: Sequence[Run], wanted: dict[str, Path], deadline: float) -> None:
    from workbench.gate.reports.rendering import render_report

    if len(set(wanted.values())) < len(wanted):
        raise refusal("", "give each report a file of its own")
    refuse_inputs(wanted.values(), (path for run in runs for path in run.origin.paths))
    save_all(
        {
            path: await render_report(name, runs, command.gate.verifier, _seconds_until(deadline))
            for name, path in wanted.items()
        }
    )
