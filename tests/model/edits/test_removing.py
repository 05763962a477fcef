from msgspec.structs import replace

from tests.diagrams.samples import HALL, arrow, door, home, rule, state
from tests.model.edits.samples import claiming, starts
from workbench.checks.machine_validation import machine_problems
from workbench.language.parsing import parse_triggers
from workbench.language.printing import show, show_steps, show_triggers
from workbench.model import edits
from workbench.model.refs import Ref
from workbench.model.rules import Agent


def test_removing_a_thing_takes_its_uses_along_but_never_weakens_a_property():
    mixed = rule("mixed", "not (hall.motion or fan.on) and env.dark", "if hall.motion { fan.on := true }; wait 1s")
    mixed = replace(mixed, on=parse_triggers("hall.motion changes; at 07:00"))
    project = claiming(edits.put_rule(home(), mixed), "never hall.motion and fan.on")
    after = edits.remove(project, [HALL])
    left = edits.rule_of(after, "mixed")
    assert (show_triggers(left.on), show(left.when), show_steps(left.then)) == (
        "at 07:00",
        "not fan.on and env.dark",
        "wait 1s",
    )
    assert after.properties == project.properties and HALL not in after.layout.positions


def test_removing_an_agent_removes_its_rules():
    project = edits.put_rule(home(), rule("r", "", "", agent=Agent("a", "bot")))
    assert edits.remove(project, [Ref("agent", "bot", "a")]) == home()


def test_removing_the_first_state_hands_the_arrow_on_and_leaves_no_layout():
    project = edits.bend(edits.reparent(door(), "door", ["locked"], "closed"), {arrow("t2"): ((1, 1),)})
    after = edits.remove(project, [state("closed")])
    assert starts(after) == {"": ("open",)} and machine_problems(after) == []
    assert set(after.layout.positions) == {state("initial"), state("open")} and not after.layout.bends
    assert edits.remove(after, [state("open")]).machines[0].states == ()
