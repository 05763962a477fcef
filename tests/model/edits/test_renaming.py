from datetime import date

import pytest
from msgspec.structs import replace

from tests import sketch
from tests.diagrams.samples import LAMP, LIGHT, arrow, door, home, rule, state, transition
from tests.model.edits.samples import DOOR, claiming
from workbench.checks.machine_validation import machine_problems
from workbench.language.parsing import parse_property, parse_triggers
from workbench.language.printing import show_label, show_property
from workbench.model import edits
from workbench.model.edits import EditError
from workbench.model.expectations import Acceptance, KnownFinding
from workbench.model.expressions import Var, shared
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Effect, Variable
from workbench.model.sources import Source
from workbench.model.steps import Invoke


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
