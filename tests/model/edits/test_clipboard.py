from msgspec.structs import replace

from tests.diagrams.samples import COOL, HALL, LAMP, LIGHT, door, home, transition
from tests.model.edits.samples import DOOR
from workbench.language.parsing import parse_condition
from workbench.language.printing import show, show_steps
from workbench.model import edits
from workbench.model.expressions import Var, shared
from workbench.model.project import Project
from workbench.model.rules import Variable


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


def test_parameters_are_pasted_with_their_limits():
    timed = edits.put_transition(door(), "door", transition("t2", "closed", "open", "after p"))
    parameters = tuple(Variable(shared(name), "parameter") for name in "pq")
    fragment = edits.copy(replace(timed, variables=parameters, initially=parse_condition("p > 1 and q > p")), [DOOR])
    assert show(edits.paste(Project(), fragment)[0].initially) == "p > 1"
    assert show(edits.paste(Project(variables=parameters), fragment)[0].initially) == "true"


def test_a_thing_that_is_copied_alone_keeps_its_properties():
    pasted, _ = edits.paste(Project(), edits.copy(home(), [HALL]))
    assert [each.var.name for each in pasted.variables] == ["motion", "temp"]
