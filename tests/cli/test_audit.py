from pathlib import Path

from tests.gate.samples import project, rule, saved
from workbench.formats import registry


def test_audit_adds_the_property_that_it_suggests(command):
    switches = (rule(name, f"den.{name} == true", f"{name}.on := true") for name in ("heater", "cooler"))
    path = saved(project(*switches), Path("den.workbench.json"))
    (suggestion,) = command("audit", path, "--json")[1]["suggestions"]
    assert command("audit", path, "--add", suggestion["id"])[0] == 0
    assert [each.id for each in registry.read([path]).project.properties] == [suggestion["id"]]
