"""What a search may take for granted while a run waits."""

import pytest

from tests.home_files import OFF, ON, automation, event, imported, script
from workbench.engine.abstraction.system import System
from workbench.ir.lower.expansion import expanded
from workbench.model.expressions import variables_in

CALL = "{action: script.s}"


def guarded_waits(text, tmp_path):
    """For each way in which a run goes on after a wait, whether its guard tests the script's turn."""
    actions = System(expanded(imported(text, tmp_path))).graph.actions.values()
    resumed = (each for each in actions if each.kind == "resume" and "at turn" not in each.name)
    guards = (variables_in(each.command.guard) for each in resumed)
    return [any(var.name == "runner" for var in each) for each in guards]


@pytest.mark.parametrize(
    ("mode", "second", "expected"),
    [
        ("single", CALL, [True, True]),
        ("single", f"{CALL}, {{delay: 5}}", [True, True, False]),
        ("restart", CALL, [False] * 4),
        ("single", f"{{action: script.turn_off, target: {{entity_id: script.s}}}}, {CALL}", [False, False, True, True]),
    ],
)
def test_a_run_keeps_its_turn_at_a_script_unless_another_can_take_it(mode, second, expected, tmp_path):
    text = script(f"{ON}, {{delay: 1}}, {OFF}", mode) + automation(event("a"), CALL) + automation(event("b"), second)
    assert guarded_waits(text, tmp_path) == expected
