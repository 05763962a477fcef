import pytest

from workbench.formats import project_file
from workbench.language.parsing import parse_steps, parse_triggers
from workbench.language.printing import show_steps, show_triggers
from workbench.language.tokens import ExpressionError
from workbench.model.home import Entity, Home
from workbench.model.project import Project
from workbench.model.rules import Rule

STEPS = [
    "do light.turn_on(light.a, `{{ lamp }}`)",
    """do `notify.{{ who }}` at '{"area_id": "hall"}' with '{"message": "Hi"}' into answer despite errors""",
    """let a = "{{ 1 }}"; let b = -3; let c = json "[1, 2.5]"; let d = null""",
    """require template("{{ is_state('a.b', 'on') }}") or condition('{"condition": "zone"}')""",
    "choose { when a.b.state == 1 { stop } when true {  } else { wait 5s } }",
    """repeat 3 times { raise e }; repeat for each json '["a"]' {  }; repeat { wait 1s } until a.b.state > 2""",
    "parallel { { wait 1s; raise e } { sequence { stop } } }",
    """wait template("{{ x }}"); wait unknown("a trip") at most 5min""",
    """wait until a.b.state > 1 within template('{"minutes": "{{ x }}"}') else stop""",
    """wait for { trigger motion.detected with '{"target": {}}' as "x" } within 5s""",
]


@pytest.mark.parametrize("text", STEPS)
def test_steps_print_as_they_were_typed_and_survive_a_save(text):
    steps = parse_steps(text)
    assert show_steps(steps) == text
    home = Home(scripts=(Rule("script.s", then=steps),), entities={"switch.s": Entity(actions={"turn_on": steps})})
    project = Project(rules=(Rule("r", then=steps),), home=home)
    assert project_file.read(project_file.write(project)) == project


def test_a_variable_may_still_be_called_trigger():
    assert show_triggers(parse_triggers("trigger changes; trigger webhook")) == "trigger changes; trigger webhook"


@pytest.mark.parametrize("text", ["do a.b with '[1]'", "do a.b with '{'", "let a = json 'x'", "repeat 3 { }"])
def test_malformed_steps_are_refused(text):
    with pytest.raises(ExpressionError):
        parse_steps(text)
