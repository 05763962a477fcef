"""`workbench history`."""

from datetime import timedelta

from workbench.cli.invocation import Invocation
from workbench.formats import project_file
from workbench.formats.files import refusal, save_text
from workbench.gate.json_encoding import to_json
from workbench.gate.reports.common import printable
from workbench.gate.reports.json_report import difference_json
from workbench.language.plurals import counted


async def history(command: Invocation) -> int:
    options, records = command.options, command.gate.history
    match options.action:
        case "show":
            command.say(to_json(records.receipt(options.run), indent=2).decode().rstrip())
        case "compare":
            change = records.compare(*options.runs)
            if options.json:
                command.say_json(difference_json(change))
            else:
                command.say(command.terminal.difference(change))
        case "restore":
            if not options.output.name.lower().endswith(project_file.SUFFIX):
                raise refusal(options.output, f"an input is restored as a project, NAME{project_file.SUFFIX}")
            if options.output.exists():
                raise refusal(options.output, "this file exists; restore under another name")
            save_text(options.output, project_file.write(records.project(options.run)))
            command.say(printable(f"Restored the input of run {options.run} as {options.output}."))
        case "prune":
            age = None if options.older_than is None else timedelta(days=min(options.older_than, 500_000))
            command.say(f"Removed {counted(records.prune(options.keep or 0, age), 'run')}.")
        case _ if options.json:
            command.say_json({"runs": records.entries(*filter(None, [options.input]), limit=options.limit)})
        case _:
            rows = [
                f"{e.id:>5}  {e.receipt.local_time}  {e.receipt.status:<10}  {e.receipt.action:<15}  {e.receipt.source}"
                for e in records.entries(*filter(None, [options.input]), limit=options.limit)
            ]
            command.say(printable("\n".join(rows)) or "There are no runs yet.")
    return 0
