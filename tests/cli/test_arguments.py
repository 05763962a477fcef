import re

import pytest

from workbench.cli import arguments


@pytest.mark.parametrize(
    "words",
    [["verfy", "a.json"], ["verify"], ["verify", "a", "--timeout", "nan"], ["accept", "a", "--until", "1/2/30"]],
)
def test_a_mistake_in_the_arguments_exits_with_2(words):
    with pytest.raises(SystemExit) as stop:
        arguments.parse(words)
    assert stop.value.code == 2


def test_the_manual_names_every_command_and_option(request, capsys):
    manual = (request.config.rootpath / "docs" / "command-line.md").read_text(encoding="utf-8")
    for name in arguments._COMMANDS:
        with pytest.raises(SystemExit):
            arguments.parse([name, "--help"])
        for word in (f"workbench {name}", *re.findall(r"--[a-z-]{3,}", capsys.readouterr().out)):
            assert word in manual
