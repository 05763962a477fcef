"""`workbench explain`, `check`, `simulate`, `convert` and `schema`."""

import json
from textwrap import indent

from msgspec.structs import replace

from workbench.cli.invocation import EXIT_CODES, Invocation
from workbench.formats import project_file
from workbench.formats.files import refusal, save_text
from workbench.gate import explaining, simulating
from workbench.gate.inputs import origin_of, read_input, refuse_inputs
from workbench.gate.policies import with_checks_path
from workbench.gate.reports import json_report
from workbench.gate.reports.common import printable
from workbench.language.narration import narrate
from workbench.manual import entry_for
from workbench.model.problems import Problem, ProblemsError


async def explain(command: Invocation) -> int:
    options = command.options
    run = await command.gate.run_files(options.input, options.policy, command.timeout, command.progress)
    if run.imported is None:
        raise ProblemsError(Problem("", each.message) for each in run.report.unverified)
    told = await explaining.explain(command.gate.verifier, run, options.finding)
    fixes = [fix.title for fix in told.fixes]
    if options.json:
        command.say_json({"finding": json_report.finding_json(told.finding, told.example), "fixes": fixes})
    else:
        example = ["", narrate(replace(told.example, ending=""), run.project)] if told.example else []
        mending = ["", "Fixes:", *(f"  {title}" for title in fixes)] if fixes else []
        entry = ["", f"About {told.finding.kind}:", indent(entry_for(told.finding.kind), "  ")]
        command.say(printable("\n".join([told.finding.explanation, *example, *mending, *entry])))
    return 0


async def check(command: Invocation) -> int:
    options = command.options
    imported = await command.read(read_input, options.input, options.policy)
    project, origin = explaining.with_only(imported.project, options.property), origin_of(imported)
    run = await command.gate.run(project, replace(origin, text=None), command.timeout, command.progress, record=False)
    (result,) = run.report.properties
    remarks = explaining.remarks_on(run)
    if options.json:
        command.say_json(json_report.property_json(result) | {"remarks": remarks})
    else:
        traces = [narrate(trace, project) for trace in result.traces]
        command.say(printable("\n".join([f"{result.status}: {result.message}", *remarks, *traces])))
    return EXIT_CODES[{"holds": "clean", "violated": "conflicts"}.get(result.status, "unverified")]


async def simulate(command: Invocation) -> int:
    options, verifier = command.options, command.gate.verifier
    project = (await command.read(read_input, options.input, options.policy)).project
    if options.paths is not None:
        traces = await simulating.paths(verifier, project, options.steps, options.paths)
        if options.json:
            command.say_json({"paths": list(map(json_report.trace_json, traces))})
        else:
            command.say(printable("\n".join("; ".join(step.text for step in each.steps) for each in traces)))
        return 0
    simulation = await simulating.simulate(verifier, project, options.steps)
    following = list(simulating.options_of(simulation))
    if options.json:
        command.say_json({"trace": json_report.trace_json(simulation.trace), "options": following})
    else:
        closing = f"Next:\n{command.terminal.listed(following)}" if following else "Nothing can happen next."
        command.say(f"{printable(narrate(simulation.trace, project))}\n\n{closing}")
    return 0


async def convert(command: Invocation) -> int:
    """Saves the input as a project. That deploys nothing, so no verdict stands in its way."""
    options, target = command.options, command.options.output
    if not target.name.lower().endswith(project_file.SUFFIX):
        raise refusal(target, f"a project's name ends in {project_file.SUFFIX}; use export for other formats")
    if target.exists() and not options.force:
        raise refusal(target, "this file exists; --force replaces it")
    imported = await command.read(read_input, options.input, options.policy)
    refuse_inputs([target], imported.paths)
    save_text(target, project_file.write(with_checks_path(imported.project, imported.paths[0].parent, target.parent)))
    notes = [f"Notes:\n{command.terminal.listed(list(map(str, imported.notes)))}"] if imported.notes else []
    command.say("\n".join([*notes, printable(f"Wrote {target}, without verifying it.")]))
    return 0


async def schema(command: Invocation) -> int:
    from workbench.formats.project_file.json_schema import json_schema

    command.say(json.dumps(json_schema(), indent=2))
    return 0
