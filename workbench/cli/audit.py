"""`workbench audit`."""

from workbench.cli.invocation import Invocation
from workbench.formats.files import refusal
from workbench.gate import coverage
from workbench.gate.inputs import origin_of, read_input, save_over
from workbench.gate.reports.common import printable
from workbench.language.plurals import counted
from workbench.language.printing import show_property


async def audit(command: Invocation) -> int:
    options = command.options
    imported = await command.read(read_input, options.input, options.policy)
    result = await coverage.audit(command.gate, imported.project, origin_of(imported), command.timeout)
    offered = {each.claim.id: each for each in result.suggestions}
    chosen = list(offered) if "all" in options.add else list(dict.fromkeys(options.add))
    if unknown := [name for name in chosen if name not in offered]:
        raise refusal(", ".join(unknown), "no such property is suggested")
    if chosen:
        own = await command.read(read_input, options.input)
        save_over(own, coverage.with_suggestions(own.project, [offered[name] for name in chosen]))
    if options.json:
        suggestions = [{"id": name, "property": show_property(e.claim), "why": e.why} for name, e in offered.items()]
        command.say_json({"entries": result.entries, "suggestions": suggestions, "added": chosen})
        return 0
    for level in coverage.LEVELS:
        if texts := [each.text for each in result.entries if each.level == level]:
            command.say(f"{level.capitalize()}:\n{command.terminal.listed(texts)}")
    if offered:
        texts = [f"{name}: {show_property(each.claim)}  ({each.why})" for name, each in offered.items()]
        command.say(f"Suggested properties (--add ID):\n{command.terminal.listed(texts)}")
    if chosen:
        command.say(printable(f"Added {counted(len(chosen), 'property', 'properties')} to {imported.paths[0]}."))
    return 0
