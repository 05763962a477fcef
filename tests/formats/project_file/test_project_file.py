from datetime import date
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.formats.reading import SAMPLES, assert_lines, exported_and_read, problems_of, sample
from tests.language import strategies as some
from workbench.formats import project_file
from workbench.language.parsing import parse_condition
from workbench.language.printing import show_trigger
from workbench.model.events import Event
from workbench.model.expressions import TRUE, Compare, Not, Var, constant, shared
from workbench.model.layout import Layout
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Rule
from workbench.model.steps import Invoke, Raise

STORED = "version-1.workbench.json"


def test_the_stored_sample_is_read_and_written_back_unchanged():
    project = sample(STORED).project
    assert [rule.id for rule in project.rules] == ["a", "a", ""]
    assert project.rules[1].when == Compare("<", Var("tenant", "acme", "ph"), constant(6))
    assert (project.variables[0].low, project.variables[1].initial) == (Fraction(1, 3), constant("off"))
    assert project.machines[0].states[1].rates == ((shared("x"), 2),)
    assert (project.settings.jurisdictions, project.baseline) == ((), ())
    assert project.accepted[0].expires == date(2030, 1, 31)
    assert project.layout.positions == {Ref("rule", "a"): (10, -20.5), Ref("state", "s", "m"): (0, 0)}
    assert project_file.write(project) == (SAMPLES / STORED).read_text("utf-8").replace(": 1,", ": 2,", 1)


rules = st.builds(
    Rule,
    some.names,
    some.conditions,
    some.several(some.rule_steps, most=2),
    st.just("") | some.names,
    st.none() | st.builds(Agent, some.names, some.names),
    on=some.several(some.triggers, most=1),
    description=some.names,
)
refs = st.builds(Ref, st.sampled_from(("state", "agent")), st.just("") | some.names, st.just("") | some.names)
points = st.tuples(*[st.floats(-1e9, 1e9)] * 2)


@some.quick(40)
@given(some.several(rules, most=2), st.dictionaries(refs, points, max_size=3))
def test_whatever_is_saved_comes_back(rules, positions):
    project = Project(rules=rules, layout=Layout(positions, collapsed=frozenset(positions)))
    assert project_file.read(project_file.write(project)) == project


@pytest.mark.parametrize("text", ['{"a": "b"}', '{"a": "b\\"c`"}', """{"a": "it's"}""", '"\\', '"`"\n"'])
def test_json_in_triggers_and_steps_comes_back(text):
    data = (("settings", constant(text)), ("next", constant("plain")))
    project = Project(rules=(Rule("a", then=(Invoke("x", "y", text), Raise("e", data)), on=(Event("e", data),)),))
    assert project_file.read(project_file.write(project)) == project


def test_json_is_shown_without_backslashes():
    assert show_trigger(Event("e", (("k", constant('{"a": 1}')),))) == """event e(k = '{"a": 1}')"""


def test_half_a_surrogate_pair_survives(tmp_path):
    project = Project("\ud83d", rules=(Rule("\udc00é", Compare("==", shared("\ud83d"), TRUE)),))
    assert exported_and_read(project, tmp_path / "a.workbench.json") == project


def test_the_text_does_not_depend_on_the_order_of_moves():
    spots = [(Ref("rule", name), (1.0, 2.0)) for name in "abc"]
    assert len({project_file.write(Project(layout=Layout(dict(order)))) for order in (spots, spots[::-1])}) == 1


def test_bare_names_typed_by_hand_belong_to_the_rules_thing():
    project = project_file.read('{"workbench": 1, "rules": [{"id": "a", "when": "level > 0.1", "thing": "lamp"}]}')
    assert project.rules[0].when == parse_condition("lamp.level > 0.1")


def test_every_problem_is_listed_with_its_line_and_column():
    text = """{"workbench": 1,
"rules": [
  {"id": "a", "when": "a.x == \\"on\\" and )", "priority": true},
  {"when": "", "colour": 1, "mode": "often"},
  {"id": "b", "id": "c", "then": ["a.x := 1; a.y := 2"]}],
"variables": [{"var": "x", "low": 0.1, "high": "'hot'"}],
"layout": {"positions": {"rule/a": "1, nan"}}}"""
    assert_lines(
        problems_of(project_file.read, text),
        ("line 3, column 42", "rules[0].when", "found ')'"),
        ("line 3, column 58", "whole number"),
        ("line 4, column 3", '"id" is missing'),
        ("line 4, column 26", "colour", "no such key"),
        ("line 4, column 37", "single, restart"),
        ("line 5,", "given twice"),
        ("line 5,", "one step"),
        ("line 6,", "high", "a number"),
        ("line 7,", "a point"),
    )


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ('{"workbench": 3, "rules": "anything"}', ("newer version", "format 3")),
        ('{"workbench": true}', ("not a project file",)),
        ("[]", ("not a project file",)),
        ("", ("line 1, column 1", "the file is empty")),
        ('{"workbench": 1,\n<<<<<<< ours\n', ("line 2, column 1", "merge conflict")),
        ("[" * 100_000, ("nested too deeply",)),
        ('{"workbench": ' + "1" * 5000 + "}", ("too many digits",)),
    ],
    ids=["newer", "no version", "list", "empty", "merge", "deep", "digits"],
)
def test_what_is_not_a_project_is_refused_clearly(text, fragments):
    assert_lines(problems_of(project_file.read, text), fragments)


def test_a_file_that_would_not_open_is_never_written():
    condition = parse_condition("a.x")
    for _ in range(60):
        condition = Not(condition)
    assert_lines(problems_of(project_file.write, Project(rules=(Rule("a", condition),))), ("rules[0].when", "nested"))
