from workbench.language.parsing import parse_steps, parse_triggers
from workbench.language.printing import show_steps
from workbench.model import edits
from workbench.model.home import Entity, Home
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule

STEPS = """do light.turn_on(light.a, light.ab); choose { when template("{{ states.light.a.state }}") { do light.toggle(light.a); stop } }"""  # noqa: E501
PROJECT = Project(
    rules=(Rule("r", on=parse_triggers("event e"), then=parse_steps(STEPS)),),
    home=Home(entities={"group.g": Entity(members=("light.a",)), "light.a": Entity("A")}),
)


def test_an_entity_is_renamed_in_calls_templates_and_groups():
    project, _ = edits.rename(PROJECT, Ref("thing", "light.a"), "light.z")
    assert show_steps(project.rules[0].then) == STEPS.replace("light.a", "light.z").replace(".zb", ".ab")
    assert project.home.entities == {"group.g": Entity(members=("light.z",)), "light.z": Entity("A")}


def test_a_removed_entity_takes_only_its_own_calls_along():
    project = edits.remove(PROJECT, [Ref("thing", "light.a")])
    assert show_steps(project.rules[0].then) == STEPS.replace("light.a, ", "").replace("do light.toggle(light.a); ", "")
