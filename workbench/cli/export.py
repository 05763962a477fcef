"""`workbench export` and `workbench recheck`."""

from msgspec.structs import replace

from workbench.cli.invocation import EXIT_CODES, Invocation
from workbench.formats.files import refusal, save_text
from workbench.gate import recheck as rechecking
from workbench.gate.export import plan_export, write_export
from workbench.gate.export_formats import export_format
from workbench.gate.file_sets import expand_wildcards
from workbench.gate.inputs import origin_of, read_input
from workbench.gate.receipts import receipt_path
from workbench.gate.reports import json_report
from workbench.gate.reports.common import printable
from workbench.language.plurals import counted
from workbench.model.home import Home
from workbench.model.problems import ProblemsError


async def export(command: Invocation) -> int:
    options, target = command.options, command.options.output
    if target.suffix.lower() == ".svg":
        return await _export_picture(command)
    if target.suffix.lower() in (".png", ".pdf"):
        raise refusal(target, "the window exports PNG and PDF; here a picture is NAME.svg")
    export_format(target)
    imported = await command.read(read_input, expand_wildcards(options.input), options.policy)
    plan = await plan_export(
        command.gate,
        imported.project,
        target,
        origin_of(imported),
        command.timeout,
        command.progress,
        partial=options.admitted,
        machine=options.machine,
        tests=options.tests,
    )
    refusals = []
    try:
        write_export(command.gate, plan, admitted_only=options.admitted)
    except ProblemsError as error:
        refusals = list(map(str, error.problems))
    in_conflict = plan.whole.report.status == "conflicts" and not (options.admitted and plan.final)
    if options.json:
        written = [] if refusals else [*map(str, plan.texts), str(receipt_path(target))]
        outcome = {"admitted": plan.admitted, "withheld": list(plan.withheld), "reasons": plan.withheld}
        result = {"written": written, "refusals": refusals, "left_out": plan.left_out, "untested": plan.untested}
        command.say_json(json_report.document([replace(plan.whole, imported=imported)]) | outcome | result)
    elif refusals:
        command.complain(f"Nothing was written to {target}:\n{command.terminal.listed(refusals)}")
        if plan.withheld and plan.admitted and not options.admitted:
            command.complain(f"With --admitted, the other {counted(len(plan.admitted), 'rule')} can be exported.")
    else:
        if remarks := [*map(str, imported.notes), *plan.whole.report.approximated]:
            command.say(f"Notes:\n{command.terminal.listed(remarks)}")
        if plan.withheld:
            command.say("Withheld:\n" + command.terminal.listed([f"{r}: {why}" for r, why in plan.withheld.items()]))
        if plan.left_out:
            why = "not exported" if plan.machine else "not held by this format"
            command.say(f"Verified, but {why}:\n{command.terminal.listed(plan.left_out)}")
        if plan.untested:
            command.say(f"No test takes:\n{command.terminal.listed(plan.untested)}")
        total = counted(len(imported.project.rules), "rule")
        share = f"{len(plan.admitted):,} of {total}" if imported.project.rules else "the model"
        if plan.machine or (imported.project.rules and plan.final and plan.final.project.machines):
            machines = plan.final.project.machines if plan.final else ()
            share = (
                f'the machine "{plan.machine}"' if plan.machine else f"{counted(len(machines), 'machine')} and {share}"
            )
        files = ", ".join(map(str, plan.texts)) if len(plan.texts) <= 3 else target
        command.say(printable(f"Wrote {share} to {files}, verified clean. Receipt: {receipt_path(target)}"))
    return EXIT_CODES["clean" if not refusals else "conflicts" if in_conflict else "unverified"]


async def _export_picture(command: Invocation) -> int:
    """Write the diagrams as SVG. A picture deploys nothing, so it needs no verdict."""
    from workbench.gate.pictures import picture

    options = command.options
    project = (await command.read(read_input, options.input, options.policy)).project
    save_text(options.output, await picture(project, command.gate.verifier.pool, command.timeout))
    if options.json:
        command.say_json({"written": [str(options.output)], "refusals": []})
    else:
        command.say(printable(f"Wrote the picture to {options.output}."))
    return 0


async def recheck(command: Invocation) -> int:
    result = await rechecking.recheck(command.gate, command.options.path, command.timeout, command.options.home)
    if command.options.json:
        verdict = json_report.document([result.run]) if result.run else {"status": "unverified"}
        outcome = {"holds": result.holds, "mismatches": result.mismatches, "engine_changes": result.engine_changes}
        command.say_json(verdict | outcome | {"home": result.home and str(result.home)})
    else:
        lines = [command.terminal.line("", "error", text) for text in result.mismatches]
        lines += [command.terminal.line("", "note", text) for text in result.engine_changes]
        if result.run and result.run.project.home != Home():
            source = f"are today's, from {result.home}" if result.home else "are the receipt's; --home names today's"
            lines.append(command.terminal.line("", "note", f"The scripts, scenes and blueprints {source}."))
        lines += [command.terminal.runs([result.run])] if result.run else []
        closing = f"The receipt of {result.receipt.time} {'holds' if result.holds else 'does not hold'}."
        command.say("\n".join([*lines, printable(closing)]))
    return EXIT_CODES[result.run.report.status if result.run else "conflicts"]
