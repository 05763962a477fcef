import json

import pytest

from tests.sketch import found, project, rule, variable, verified
from workbench.formats import rule_json
from workbench.model.problems import ProblemsError

GOOD = {
    "id": "a",
    "thing_id": "pump",
    "trigger": ["prop_gt", "flow", 5],
    "actions": [["set_prop", "pump", "motor", "run"]],
}
AGENT = {"id": "a", "agent_id": ["t", "bot"], "trigger": ["always"], "invocations": []}


def problems(document):
    with pytest.raises(ProblemsError) as caught:
        rule_json.read(document if isinstance(document, str) else json.dumps(document, indent=1))
    return [str(each) for each in caught.value.problems]


@pytest.mark.parametrize(
    ("document", "expected"),
    [
        ("", "the file is empty"),
        ("```json\n[]\n```", "remove the Markdown fence"),
        ('[{"id": "a",\n}]', "has a comma after it"),
        ("// rules\n[]", "cannot have comments"),
        ('[{"id": }]', "line 1, column 9"),
        ("[" * 100_000, "nested too deeply"),
        ("[" + "9" * 5000 + "]", "at most 1000 digits"),
        ('{"rules": [], "rules": []}', "this key is given twice"),
        ({"rule": []}, 'the list under "rules"'),
        ({"rules": [], "propertys": []}, "there is no such field"),
        ([None], "a rule is an object"),
        ([GOOD | {"trigger": ["contains", "name", "x"]}], "'contains' is not supported"),
        ([GOOD | {"trigger": ["prop_matches", "name", "x"]}], "'prop_matches' is not supported"),
        ([GOOD | {"trigger": ["prop_gt", "flow", "5"]}], 'rule "a", trigger: expected a number, not "5"'),
        ([GOOD | {"trigger": ["prop_gt", "flow", float("nan")]}], "NaN is not a value"),
        ([GOOD | {"trigger": ["capability_required", "x"]}], "is for agent rules"),
        ([GOOD | {"actions": [["set_prop", "pump", 1]]}], "expected"),
        ([GOOD | {"priority": None}], "a whole number from 0"),
        ([GOOD | {"Priority": 2}], 'is "priority" meant?'),
        ([AGENT | {"capability_grant": ["x"]}], 'is "capability_grants" meant?'),
        ([AGENT | {"trigger": ["budget_within", "d", ["interval", 5, 1]]}], "must not be above"),
        ({"rules": [], "initial": [["env_state", "k", 1], ["env_state", "k", 2]]}, "different initial value"),
        ({"rules": [], "properties": [{"id": "p", "always": []}]}, 'property "p"'),
    ],
)
def test_a_fault_is_named_with_its_place(document, expected):
    (problem,) = problems(document)
    assert expected in problem


def test_all_faults_come_at_once_also_when_ids_collide():
    broken = GOOD | {"trigger": ["and", ["nope"], ["prop_eq", ""]], "actions": [[], ["fly"]]}
    listed = problems([GOOD, broken, {"id": "a"}])
    assert len(listed) == 9
    assert sum("already used on line 3" in each for each in listed) == 2


def test_letter_case_of_kinds_and_jurisdictions_does_not_matter():
    call = ["Invoke_Tool", "t", {}, "c", " EU "]
    loud = {"rules": [AGENT | {"trigger": ["ALWAYS"], "invocations": [call]}], "jurisdictions": ["Eu"]}
    quiet = {"rules": [AGENT | {"invocations": [["invoke_tool", "t", {}, "c", "eu"]]}], "jurisdictions": ["eu"]}
    assert rule_json.read(json.dumps(loud)) == rule_json.read(json.dumps(quiet))


def test_unknown_fields_survive_an_export():
    written = json.loads(rule_json.write(rule_json.read(json.dumps([GOOD | {"owner": {"team": "é"}}]))))
    assert written["rules"][0]["owner"] == {"team": "é"}


@pytest.mark.parametrize(
    ("when", "then"),
    [
        ("a.x > 1 and b.x > 1", ""),
        ("a.x != 1", ""),
        ("a.x > a.y", ""),
        ("a.x > 1/3", ""),
        ("true", "a.x := a.y"),
        ("true", "wait 5s"),
        ("true", "if a.x { a.y := 1 }"),
    ],
)
def test_a_rule_that_would_change_its_meaning_is_refused_by_name(when, then):
    sketch = project(rule("fine", "true", ""), rule("odd", when, then))
    assert {each.subject.id for each in rule_json.obstacles(sketch)} == {"odd"}


def test_tests_that_the_format_lacks_are_spelled_out_with_the_same_meaning(pool):
    rules = [
        rule("a", "env.t >= 5", "f.v := 1"),
        rule("b", "5 >= env.t", "f.v := 2"),
        rule("c", "s.n == 2", "g.v := 1"),
    ]
    sketch = project(*rules, rule("d", "true", "s.n := 2.0"), variable("s.n", "number"))
    exported = rule_json.read(rule_json.write(sketch))
    assert "env_gte" not in rule_json.write(sketch)
    kinds = ("state_conflict", "state_cascade")
    assert found(verified(pool, exported), *kinds) == found(verified(pool, sketch), *kinds) != []


@pytest.mark.parametrize("place", [1.5, ["interval", 0.5, 1]])
def test_a_number_is_no_jurisdiction(place):
    (problem,) = problems([AGENT | {"trigger": ["jurisdiction_allowed", place]}])
    assert "a jurisdiction must be text" in problem


def test_not_equal_is_refused_where_the_file_would_leave_its_variable_unset():
    tier = variable("tenant(acme).tier", "text", "'free'"), rule("a", "tier != 'free'", "", "bot")
    third = variable("s.v", "number", "1/3"), rule("b", "s.v != 1", "")
    fine = variable("s.w", "number", "0"), rule("c", "s.w != 1", "")
    assert {each.subject.id for each in rule_json.obstacles(project(*tier, *third, *fine))} == {"a", "b"}


@pytest.mark.parametrize(("initial", "claim"), [("2.0", "never s.n == 2"), ("0", "never s.n == 3.0")])
def test_a_declared_number_has_one_spelling_throughout_an_export(pool, initial, claim):
    sketch = project(variable("s.n", "number", initial), rule("a", "s.go", "s.n := 3"), claim)
    for version in (sketch, rule_json.read(rule_json.write(sketch))):
        assert [each.status for each in verified(pool, version).properties] == ["violated"]


def test_obstacles_can_be_listed_for_unfinished_declarations():
    assert rule_json.obstacles(project(variable("p", "parameter", "'x'"), rule("a", "true", ""))) == []


def test_an_object_that_only_looks_like_a_rule_stays_data():
    (read,) = rule_json.read(json.dumps([GOOD | {"template": GOOD | {"id": "b"}}])).rules
    assert json.loads(read.extra) == {"template": GOOD | {"id": "b"}}
    assert "is not a value" in problems([GOOD | {"trigger": ["prop_eq", "flow", GOOD]}])[0]
    assert "already used on line" in problems([GOOD, GOOD])[0]
