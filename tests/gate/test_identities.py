import pytest
from msgspec.structs import replace

from tests.gate.expectations import tally
from tests.gate.samples import (
    NEXT_WEEK,
    OPEN,
    SHUT,
    blocking,
    project,
    rule,
    with_rules,
)
from workbench.formats import registry
from workbench.gate.acceptances import accept
from workbench.gate.baselines import with_baseline
from workbench.language.parsing import parse_variable
from workbench.model import edits
from workbench.model.refs import Ref

HARMLESS = {
    "reordered": lambda p: with_rules(p, *reversed(p.rules)),
    "moved": lambda p: edits.move(p, {Ref("rule", "open"): (40.0, 80.0)}),
    "described": lambda p: with_rules(p, *(replace(each, description="Why.") for each in p.rules)),
    "rule renamed": lambda p: edits.rename(p, Ref("rule", "open"), "zzz")[0],
    "rules renamed in the file": lambda p: with_rules(p, *(replace(r, id=r.id[::-1] + "x") for r in p.rules)),
    "Thing renamed": lambda p: edits.rename(p, Ref("thing", "vent"), "roof")[0],
    "variable renamed": lambda p: edits.rename_variable(p, parse_variable("vent.state"), parse_variable("vent.flap")),
    "another rule removed": lambda p: with_rules(p, OPEN, SHUT),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_identity_survives(verify, accepted, based, change):
    assert verify(HARMLESS[change](accepted)).status == "clean"
    assert tally(verify, HARMLESS[change](based)) == {"known": 1}


def test_the_order_of_a_condition_is_no_part_of_its_meaning(verify):
    first = project(rule("open", "vent.temp > 25 and vent.day == true", 'vent.state := "open"'), SHUT)
    held = accept(first, blocking(verify(first)), "known", NEXT_WEEK)
    turned = rule("open", "vent.day == true and vent.temp > 25", 'vent.state := "open"')
    assert verify(with_rules(held, turned, SHUT)).status == "clean"


def test_a_state_keeps_its_identity_under_a_new_name_and_passes_it_to_no_other(verify, tmp_path):
    def machine(arrows):
        (tmp_path / "m.mmd").write_text("stateDiagram-v2\n[*] --> A\n" + arrows.replace(";", "\n") + "\n")
        return registry.read([tmp_path / "m.mmd"]).project

    first = machine("A --> B : go;B --> A;A --> Stuck : fail")
    baseline = with_baseline(first, verify(first)).baseline
    assert [each.kind for each in baseline] == ["dead_end"]
    renamed = machine("A --> Lost : fail;A --> B : go;B --> A")
    assert tally(verify, replace(renamed, baseline=baseline)) == {"known": 1}
    shifted = machine("A --> B : go;Stuck --> A;A --> Stuck : fail")
    assert tally(verify, replace(shifted, baseline=baseline)) == {"new": 1, "resolved": 1}
    held = accept(first, blocking(verify(first)), "later", NEXT_WEEK)
    assert verify(edits.rename(held, Ref("state", "Stuck", first.machines[0].id), "Lost")[0]).status == "clean"
