"""`workbench health`."""

from workbench.cli.invocation import Invocation
from workbench.gate.health import health as check_health
from workbench.gate.reports.common import printable


async def health(command: Invocation) -> int:
    result = await check_health(command.gate)
    if command.options.json:
        command.say_json({"healthy": result.healthy, "versions": result.versions, "tests": result.tests})
    else:
        command.say(printable(result.text))
    return 0 if result.healthy else 2
