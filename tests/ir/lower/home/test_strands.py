"""A run against the scripts that it starts and against its parallel branches, after waits."""

import pytest

from tests.home_files import BUTTON, MOTION, OFF, ON, automation, call, script, verified

START = call("script.turn_on", "script.s")
FIVE, TEN, ANY = "{delay: 5}", "{delay: 10}", "{delay: \"{{ states('sensor.a') }}\"}"
WAIT = f"{{wait_for_trigger: {MOTION}}}"
UNTIL_DONE = "{wait_template: \"{{ is_state('script.s', 'off') }}\"}"


def beside(own, theirs):
    return script(own) + automation(BUTTON, f"{START}, {theirs}")


def branches(*each, after=""):
    sequences = ", ".join(f"{{sequence: [{steps}]}}" for steps in each)
    return automation(BUTTON, f"{{parallel: [{sequences}]}}, {after}")


CONTESTED = {
    "equal delays": beside(f"{FIVE}, {ON}", f"{FIVE}, {OFF}"),
    "delays that add up": beside(f"{TEN}, {ON}", f"{FIVE}, {FIVE}, {OFF}"),
    "one template": beside(f"{ANY}, {ON}", f"{ANY}, {OFF}"),
    "one trigger": beside(f"{WAIT}, {ON}", f"{WAIT}, {OFF}"),
    "a timeout": beside(f"{WAIT[:-1]}, timeout: 10}}, {ON}", f"{TEN}, {OFF}"),
    "the second round": beside(f"{{repeat: {{while: '{{{{ x() }}}}', sequence: [{FIVE}, {ON}]}}}}", f"{TEN}, {OFF}"),
    "two branches": branches(f"{FIVE}, {ON}", f"{FIVE}, {OFF}"),
    "the first two of three": branches(f"{FIVE}, {ON}", f"{FIVE}, {OFF}", TEN),
}
ORDERED = {
    "other delays": beside(f"{FIVE}, {ON}", f"{TEN}, {OFF}"),
    "one value": beside(f"{FIVE}, {ON}", f"{FIVE}, {ON}"),
    "one value in the end": beside(f"{FIVE}, {ON}", f"{FIVE}, {OFF}, {ON}"),
    "a wait for the script": beside(f"{FIVE}, {ON}", f"{FIVE}, {UNTIL_DONE}, {OFF}"),
    "after the branches": branches(f"{FIVE}, {ON}", FIVE, after=OFF),
    "another arm": script(f"{FIVE}, {ON}")
    + automation(BUTTON, f"{{if: '{{{{ x() }}}}', then: [{START}], else: [{FIVE}, {OFF}]}}"),
}


@pytest.mark.parametrize("name", CONTESTED)
def test_writes_in_no_fixed_order_leave_the_automation_unverified(name, pool, tmp_path):
    (doubt,) = verified(CONTESTED[name], pool, tmp_path).unverified
    assert "set light.hall.state to different values after equal waits" in doubt.message


@pytest.mark.parametrize("name", ORDERED)
def test_writes_that_cannot_clash_are_clean(name, pool, tmp_path):
    assert verified(ORDERED[name], pool, tmp_path).status == "clean"
