"""`workbench verify`."""

from collections.abc import Sequence
from pathlib import Path

from workbench.cli.running import EXIT_CODES, Command
from workbench.formats.files import refusal, save_all
from workbench.gate.gate import Run
from workbench.gate.inputs import refuse_inputs, separate_inputs
from workbench.gate.reports import json_report


async def verify(command: Command) -> int:
    options = command.options
    inputs = [options.paths] if options.together else separate_inputs(options.paths)
    runs = [await command.gate.run_files(paths, options.policy, command.timeout, command.progress) for paths in inputs]
    if options.json:
        command.say_json(json_report.document(runs))
    else:
        command.say(command.terminal.runs(runs))
    wanted = {name: path for name in ("sarif", "junit", "html") if (path := getattr(options, name))}
    if wanted:
        await _write_reports(command, runs, wanted)
    return exit_code(runs, options.fail_on)


def exit_code(runs: Sequence[Run], fail_on: str) -> int:
    findings = [each for run in runs for each in run.report.findings if each.certain or not each.blocks]
    if fail_on == "warning":
        failed = any(each.severity != "info" and not each.accepted for each in findings)
    else:
        failed = any(each.blocks and not (fail_on == "new" and each.known) for each in findings)
    return EXIT_CODES["conflicts" if failed else "unverified" if any(r.report.unverified for r in runs) else "clean"]


async def _write_reports(command: Command, runs: Sequence[Run], wanted: dict[str, Path]) -> None:
    from workbench.gate.reports.choice import render_report

    if len(set(wanted.values())) < len(wanted):
        raise refusal("", "give each report a file of its own")
    refuse_inputs(wanted.values(), (path for run in runs for path in run.origin.paths))
    save_all({path: await render_report(name, runs, command.gate.verifier) for name, path in wanted.items()})
