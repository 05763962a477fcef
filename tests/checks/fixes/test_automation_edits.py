"""Each common fault of an automation has a fix that can be saved back, and that then is gone from the files."""

from typing import get_args

import pytest

from tests.sketch import call, verified
from tests.split_home import write_home
from workbench.gate.homes.links import linked
from workbench.gate.homes.saving import draft_save
from workbench.gate.homes.store import FolderStore
from workbench.model.advice import advice_for, advice_for_undecided
from workbench.model.findings import KINDS
from workbench.model.report import Reason

AUTOMATION = """\
- id: a
  triggers:
    - trigger: state
      entity_id: {}
      to: '{}'
  actions:
{}"""


def automation(entity, state, *steps):
    def written(step):
        action, _, target = step.partition(" ")
        return f"    - action: {action}\n      entity_id: {target}\n" if target else f"    - delay: {step}\n"

    return AUTOMATION.format(entity, state, "".join(map(written, steps)))


RELOCK = automation("lock.door", "unlocked", "120", "lock.lock lock.door")
MOTION_ENDS = automation("binary_sensor.motion", "off", "120", "light.turn_off light.hall")
MOTION_BEGINS = automation("binary_sensor.motion", "on", "light.turn_on light.hall").replace("id: a", "id: b")
WATERING = automation("input_boolean.water", "on", "switch.turn_on switch.pump", "900", "switch.turn_off switch.pump")


@pytest.mark.parametrize(
    ("text", "kind", "title", "added"),
    [
        (RELOCK, "stale_override", "mode restart", "mode: restart"),
        (MOTION_ENDS + MOTION_BEGINS, "stale_override", "into its trigger", "for:"),
        (MOTION_ENDS + "  mode: restart\n" + MOTION_BEGINS, "stale_override", "check again", "condition: state"),
        (automation("binary_sensor.key", "on", "lock.unlock lock.door"), "fires_on_reconnect", "not_from", "not_from:"),
        (WATERING + "  mode: restart\n", "left_on", "start-up", "event: start"),
        (
            automation("person.me", "home", "light.turn_on switch.lamp"),
            "bad_target",
            "switch.turn_on",
            "switch.turn_on",
        ),
        (MOTION_ENDS + "  alias: Dark\n" + MOTION_BEGINS, "stale_override", "cancel the waiting", "automation.dark"),
    ],
    ids=["restart", "for", "second check", "not_from", "start-up", "domain", "cancel"],
)
def test_a_fix_is_offered_and_holds_in_the_files(pool, tmp_path, text, kind, title, added):
    store = FolderStore(write_home(tmp_path, {"automations.yaml": text}))
    project = linked(store.read().project, store.location)
    finding = next(each for each in verified(pool, project).findings if each.kind == kind)
    (fix,) = (each for each in call(pool, "fixes", project, finding) if title in each.title)
    draft = draft_save(store, fix.project)
    assert fix.side_effects and any(line[0] == "+" and added in line for line in draft.changes[0].diff)
    assert finding.message not in [each.message for each in verified(pool, draft.after).findings]


def test_every_finding_and_everything_undecided_has_advice():
    assert [kind for kind in KINDS if not advice_for(kind)] == []
    assert all(map(advice_for_undecided, get_args(Reason)))
