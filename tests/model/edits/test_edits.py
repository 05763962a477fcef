from datetime import date

import pytest
from msgspec.structs import replace

from tests import sketch
from tests.diagrams.samples import COOL, HALL, LAMP, LIGHT, arrow, door, home, rule, state, transition
from workbench.checks.machine_validation import machine_problems
from workbench.language.parsing import parse_condition, parse_property, parse_triggers
from workbench.language.printing import show, show_label, show_property, show_steps, show_triggers
from workbench.model import edits
from workbench.model.edits import EditError
from workbench.model.expectations import Acceptance, KnownFinding
from workbench.model.expressions import Var, shared
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Effect, Variable
from workbench.model.sources import Source
from workbench.model.steps import Invoke

DOOR = Ref("machine", "door")


def starts(project):
    """Where each region's initial arrow points."""
    machine = project.machines[0]
    dots = {each.id: each.parent for each in machine.states if each.kind == "initial"}
    return {dots[each.source]: each.targets for each in machine.transitions if each.source in dots}


def claiming(project, text):
    return edits.put_property(project, parse_property(text, "claim"))


@pytest.mark.parametrize(
    ("wanted", "fresh"), [("new", "new"), ("lamp", "lamp_3"), ("lamp_2", "lamp_3"), ("t9", "t10"), ("7", "8")]
)
def test_fresh_names(wanted, fresh):
    assert edits.fresh_name(wanted, {"lamp", "lamp_2", "t9", "7"}) == fresh


def test_a_new_thing_does_not_take_the_name_of_one_that_is_only_mentioned():
    assert edits.add_thing(home(), "lamp")[1] == Ref("thing", "lamp_2")


def test_a_new_machine_and_each_new_region_can_be_entered():
    project, machine = edits.add_machine(Project())
    project, _ = edits.add_state(project, machine.id, parent="idle", name="inner")
    project, _ = edits.add_state(project, machine.id, parent="idle", name="second")
    assert starts(project) == {"": ("idle",), "idle": ("inner",)}
    assert machine_problems(project) == []


def test_renaming_a_thing_reaches_every_use_and_shares_the_rest():
    busy = rule(
        "busy", "", "while lamp.state == 1 { invoke lamp.blink; wait for { lamp.level changes } }", thing="lamp"
    )
    busy = replace(busy, on=parse_triggers("lamp.state changes; lamp.level > 3 becomes true"))
    project = replace(
        claiming(edits.put_rule(home(), busy), 'never lamp.state == "x"'),
        things=("lamp",),
        variables=(Variable(Var("thing", "lamp", "state")),),
        effects=(Effect(Invoke("lamp", "blink"), Var("thing", "lamp", "level"), "raises"),),
    )
    renamed, ref = edits.rename(project, LAMP, " bulb ")
    assert "lamp" not in repr(renamed) and repr(renamed) == repr(project).replace("'lamp'", "'bulb'")
    assert ref == Ref("thing", "bulb")
    assert edits.rule_of(renamed, "cool") is edits.rule_of(project, "cool")


def test_renaming_a_rule_keeps_its_place_source_and_acceptances():
    known = KnownFinding("id", "state_conflict", "", ("cool", "light"))
    project = replace(home(), accepted=(Acceptance(known, "why", date(2100, 1, 1)),), baseline=(known,))
    renamed, ref = edits.rename(replace(project, sources=(Source("light", "a.yaml", 1, "x"),)), LIGHT, "shine")
    assert renamed.accepted[0].finding.rules == renamed.baseline[0].rules == ("cool", "shine")
    assert renamed.sources[0].rule == "shine"
    assert renamed.layout.positions[ref] == (256, 0) and LIGHT not in renamed.layout.positions


def test_renaming_a_state_and_its_machine_reaches_tests_transitions_children_and_notes():
    project = claiming(edits.reparent(door(), "door", ["locked"], "closed"), "never door is closed")
    project, _ = edits.add_note(edits.collapse(project, [state("closed")]), "n", "door")
    project, _ = edits.rename(edits.rename(project, state("closed"), "shut")[0], DOOR, "gate")
    assert show_property(project.properties[0]) == "never gate is shut"
    assert "closed" not in repr(project) and "door" not in repr(project)
    assert machine_problems(project) == []


def test_a_state_of_the_same_name_in_another_machine_is_left_alone():
    project = claiming(edits.duplicate(door(), [DOOR])[0], "never door is open and door_2 is open")
    renamed, _ = edits.rename(project, state("open"), "ajar")
    assert show_property(renamed.properties[0]) == "never door is ajar and door_2 is open"


@pytest.mark.parametrize(("ref", "name"), [(LIGHT, "cool"), (LAMP, "hall"), (LIGHT, " "), (Ref("env"), "outside")])
def test_a_rename_that_would_merge_or_blank_is_refused(ref, name):
    with pytest.raises(EditError):
        edits.rename(home(), ref, name)


def test_renaming_a_parameter_reaches_guards_and_regions():
    project = edits.put_transition(door(), "door", transition("t2", "closed", "open", "after p [x < p] / x := p"))
    project = edits.put_property(project, replace(parse_property("no deadlock", "claim"), parameters=("p",)))
    renamed = edits.rename_variable(project, shared("p"), shared("q"))
    assert show_label(edits.transition_of(renamed, arrow("t2"))) == "after q [x < q] / x := q"
    assert renamed.properties[0].parameters == ("q",)
    with pytest.raises(EditError):
        edits.rename_variable(project, shared("p"), shared("x"))


def test_renaming_a_tenant_reaches_agents_variables_and_predicates():
    agent_rule = rule("r", 'tenant(a).ph > 1 and tenant(a).capability_granted("c")', "", agent=Agent("a", "bot"))
    renamed = edits.rename_tenant(
        edits.move(Project(rules=(agent_rule,)), {Ref("agent", "bot", "a"): (1, 2)}), "a", "b"
    )
    assert "'a'" not in repr(renamed)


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


def test_moving_states_keeps_every_region_enterable():
    inside = edits.reparent(door(), "door", ["closed"], "open")
    assert starts(inside) == {"": ("open",), "open": ("closed",)}
    assert starts(edits.reparent(inside, "door", ["closed"], "")) == {"": ("open",)}
    assert starts(edits.set_parallel(inside, state("open"), True)) == {"": ("open",)}
    with pytest.raises(EditError, match="inside itself"):
        edits.reparent(inside, "door", ["open"], "closed")


def test_transitions_that_no_machine_can_have_are_refused():
    project, final = edits.add_state(door(), "door", "final")
    for source, target in ((final.id, "open"), ("open", "initial"), ("open", "nowhere")):
        with pytest.raises(EditError):
            edits.add_transition(project, "door", source, target)


def test_a_copied_rule_uses_the_same_things_unless_they_were_copied_too():
    alone, _ = edits.duplicate(home(), [LIGHT])
    together, refs = edits.duplicate(home(), [LIGHT, LAMP])
    assert show_steps(alone.rules[-1].then) == 'lamp.state := "on"'
    assert (show(together.rules[-1].when), show_steps(together.rules[-1].then)) == (
        "hall.motion",
        'lamp_2.state := "on"',
    )
    assert [together.layout.positions[ref] for ref in refs] == [(632, 32), (288, 32)]


def test_a_paste_brings_declarations_and_does_not_override_those_that_are_there():
    clock, temp = Variable(shared("x"), "clock"), Variable(Var("thing", "hall", "temp"), "number")
    timed = edits.put_transition(door(), "door", transition("t2", "closed", "open", "[x > 1]"))
    source = replace(timed, rules=home().rules, variables=(clock, temp, Variable(shared("unused"))))
    target = Project(variables=(replace(temp, unit="K"),))
    pasted, _ = edits.paste(target, edits.copy(source, [COOL, DOOR]))
    assert pasted.variables == (replace(temp, unit="K"), clock)


def test_a_reimport_keeps_the_layout_of_what_is_still_there():
    earlier = edits.bend(
        edits.add_note(door(), "mine", "door", (5, 5))[0], {arrow("t2"): ((1, 1),), arrow("t3"): ((2, 2),)}
    )
    again = edits.remove(door(placed=False), [state("locked")])
    again = edits.put_transition(again, "door", transition("t3", "open", "closed"))
    kept = edits.keep_layout(again, earlier).layout
    assert set(kept.positions) == {state("initial"), state("closed"), state("open"), Ref("note", "note1")}
    assert set(kept.bends) == {arrow("t2")} and kept.notes == earlier.layout.notes


def test_parameters_are_pasted_with_their_limits():
    timed = edits.put_transition(door(), "door", transition("t2", "closed", "open", "after p"))
    parameters = tuple(Variable(shared(name), "parameter") for name in "pq")
    fragment = edits.copy(replace(timed, variables=parameters, initially=parse_condition("p > 1 and q > p")), [DOOR])
    assert show(edits.paste(Project(), fragment)[0].initially) == "p > 1"
    assert show(edits.paste(Project(variables=parameters), fragment)[0].initially) == "true"


def test_a_thing_that_is_copied_alone_keeps_its_properties():
    pasted, _ = edits.paste(Project(), edits.copy(home(), [HALL]))
    assert [each.var.name for each in pasted.variables] == ["motion", "temp"]


def test_a_state_name_is_unique_only_within_its_parent():
    inner = [sketch.state(name, parent=parent) for name, parent in (("Idle", "Left"), ("b", "Right"), ("c", "Right"))]
    chart = sketch.machine("m", "* -> Left", "Idle -> b: go", states=[sketch.state("Right"), *inner])
    project, ref = edits.rename(sketch.project(chart, "never m is Idle"), Ref("state", "b", "m"), "Idle")
    assert (ref.id, edits.state_of(project, ref).name) == ("Right.Idle", "Idle")
    project, _ = edits.rename(project, Ref("state", "Left", "m"), "Port")
    assert project.properties == sketch.project("never m is Port.Idle").properties
    assert project.machines[0].transitions[1].source == "Port.Idle"
    with pytest.raises(edits.EditError, match="already called"):
        edits.rename(project, Ref("state", "c", "m"), "Idle")
    assert edits.rename(project, ref, "Resting")[1].id == "Resting"
