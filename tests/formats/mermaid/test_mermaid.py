from textwrap import indent

import pytest
from hypothesis import given
from msgspec.structs import replace

from tests.formats.machines import machines, meaning
from tests.formats.reading import assert_lines, exported_and_read, imported, problems_of, sample
from tests.language.strategies import HOSTILE, quick
from workbench.checks.machine_validation import machine_problems
from workbench.formats import registry
from workbench.formats.template_instances import without_templates
from workbench.language.printing import show_label, show_steps
from workbench.model.expressions import shared
from workbench.model.machines import Hierarchy, Machine, State, Transition
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.paths import EXAMPLES


@pytest.fixture
def read(tmp_path):
    return lambda body: imported(tmp_path / "d.mmd", "stateDiagram-v2\n" + body)


def parents(project):
    return {state.id: state.parent for state in project.machines[0].states if not state.anonymous}


def test_a_statechart():
    project = sample("player.mmd").project
    states = Hierarchy(project.machines[0]).states
    assert (states["On"].kind, states["check"].kind, states["Off"].label) == ("parallel", "choice", "Switched off")
    assert states["Stopped"].parent == states["Playing"].parent != states["Lit"].parent
    assert [
        (show_label(each), each.label) for each in project.machines[0].transitions if show_label(each) or each.label
    ] == [
        ("power", ""),
        ("[plays < 3] / plays := plays + 1", ""),
        ("", "worn out"),
        ("play", ""),
        ("after 3min", ""),
        ("", "nobody looks"),
        ("unplug", ""),
    ]
    assert [note.text for note in project.layout.notes] == ["Off: Draws no power."]
    assert machine_problems(project) == []


@pytest.mark.parametrize("label", ["after login", "and/or", "[else]", '"done"', "a: b", "/", "see http://x/y"])
def test_prose_stays_prose(read, label):
    assert read(f"a --> b : {label}").project.machines[0].transitions == (Transition("t1", "a", ("b",), label=label),)


def test_a_word_out_of_a_choice_is_no_event(read):
    assert read("c --> b : yes\nstate c <<choice>>").project.machines[0].transitions[0].label == "yes"


COUNTER = '%% workbench variable {"var": "n", "type": "integer", "initial": "0"}\n'


@pytest.mark.parametrize(
    ("label", "meaning"),
    [
        ("go()", "go"),
        ("go(speed) / n++", "go / n := n + 1"),
        ("go/n--", "go / n := n - 1"),
        ("go / ++n, n *= 2 + 1", "go / n := n + 1; n := n * (2 + 1)"),
        ("[a & !b] / n += 1", "[a and not b] / n := n + 1"),
        ("go [a | n === 1]", "go [a or n == 1]"),
        ("the user leaves [n > 1] / n = 0", "[n > 1] / n := 0"),
        ("go [n > ] / n = 1", 'go [unknown("n >")] / n := 1'),
        ("go / beep(), n = 0", 'go / script "beep()"; n := 0'),
        ("go / n = n +", 'go / script "n = n +"'),
        ("now set n = 0", '/ script "now set n = 0"'),
    ],
)
def test_labels_as_people_write_them(read, tmp_path, label, meaning):
    project = read(f"{COUNTER}a --> b : {label}").project
    assert show_label(project.machines[0].transitions[0]) == meaning
    assert exported_and_read(project, tmp_path / "again.mmd").machines == project.machines


def test_steps_in_a_description(read, tmp_path):
    project = read(f"{COUNTER}a : Idle\na : entry / n = 0\na : On Exit: n++\na : tick / n += 2").project
    (state,), (reaction,) = project.machines[0].states, project.machines[0].transitions
    assert (state.label, show_steps(state.entry), show_steps(state.exit)) == ("Idle", "n := 0", "n := n + 1")
    assert (reaction.targets, show_label(reaction)) == ((), "tick / n := n + 2")
    assert meaning(exported_and_read(project, tmp_path / "again.mmd")) == meaning(project)
    assert "a : entry / n = 0" in (tmp_path / "again.mmd").read_text()


@pytest.mark.parametrize(
    "line",
    ['%% workbench property "id": "p"', 'a --> b : go %% workbench property {"id": "p"}', "%% Workbench-state {"],
)
def test_a_comment_that_is_meant_for_us_is_never_dropped(read, line):
    assert_lines(problems_of(read, f"%% workbench is the tool\n{line}"), ("line 3", "on one line of its own"))


def test_a_property_is_never_taken_for_an_ordinary_comment(tmp_path):
    claim = 'property{"id": "p", "kind": "no_deadlock"}'
    project = imported(tmp_path / "m.mmd", f"%% workbench {claim}\nstateDiagram\n%%Workbench  {claim}").project
    assert (len(project.properties), project.machines[0].kept) == (2, ())
    text = 'stateDiagram\n%% workbench project {"properties": []}\n%% workbench transition {}'
    assert_lines(problems_of(imported, tmp_path / "m.mmd", text), ("line 2", "of its own"), ("line 3", "no arrow"))


def test_an_undeclared_name_may_have_any_value(read):
    result = read("a --> b : go [ready]")
    assert result.project.variables == (Variable(shared("ready"), input=True),)
    assert_lines(list(map(str, result.notes)), ("line 2", "ready is not declared"))


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("a\xa0-->\xa0b", {"a": "", "b": ""}),
        ("a-->b;b-->c;", {"a": "", "b": "", "c": ""}),
        ("a --> b\nSTATE P\n{ b }", {"a": "", "b": "P", "P": ""}),
        ("state P { a --> b }\nstate Q { [*] --> b }", {"P": "", "a": "P", "b": "Q", "Q": ""}),
        ("state P { a --> Q }\nstate Q { b --> P }", {"P": "", "a": "P", "Q": "P", "b": "Q"}),
        ("state P {\na\n--\nb\n}", {"P": "", "a": "P", "b": "P"}),
        ("note --> class\nstate : text\nstyle --> state", {"note": "", "class": "", "state": "", "style": ""}),
        ("Tür.auf --> 温度:::hot\n# remark\naccDescr {\nx --> y\n}", {"Tür.auf": "", "温度": ""}),
    ],
)
def test_which_states_there_are_and_where(read, body, expected):
    assert parents(read(body).project) == expected


def test_a_name_with_a_space_is_read_as_mermaid_draws_it_and_remarked_on(read):
    result = read("Door open --> b")
    assert list(parents(result.project)) == ["Door", "open", "b"]
    assert_lines(list(map(str, result.notes)), ("line 2, column 5", "a space ends the name Door"))


FORKS = "".join(f"state {name} <<{'fork' if 'f' in name else 'join'}>>\n" for name in ("f1", "f2", "j1", "j2"))


def test_the_branches_of_flat_forks_become_regions(read):
    arrows = "[*]>f1 f1>a f1>f2 f2>b f2>c b>j2 c>j2 j2>d d>j1 a>j1 j1>[*]".replace(">", " --> ")
    project = read(FORKS + arrows.replace(" --> ", "-->").replace(" ", "\n")).project
    assert machine_problems(project) == []
    hierarchy = Hierarchy(project.machines[0])
    assert [sum(map(hierarchy.is_parallel, hierarchy.ancestors(name))) for name in ("j1", "a", "d", "b")] == [
        0,
        1,
        1,
        2,
    ]


def test_branches_that_mingle_are_left_for_validation(read):
    project = read("state f <<fork>>\n[*] --> f\nf --> a\nf --> b\na --> b").project
    assert_lines(list(map(str, machine_problems(project))), ('state "f"', "different regions"))


def test_every_problem_is_listed(read):
    body = 'a -> b\n--\n}\nstate c <<history>>\n%% workbench variable {"var": 1}\nstate P {\nnote left of a\n'
    assert_lines(
        problems_of(read, body),
        ("line 2, column 1", "-->"),
        ("line 3", "inside its braces"),
        ("line 4", "closes nothing"),
        ("line 5, column 11", "choice, fork or join"),
        ("line 6", "var: expected a variable"),
        ("line 7", "{ of P is not closed"),
        ("line 8", "end note"),
    )


def test_limits_and_other_diagrams(read, tmp_path):
    assert "64 levels" in problems_of(read, "".join(f"state s{n} {{\n" for n in range(2000)) + "}\n" * 2000)[0]
    assert_lines(problems_of(imported, tmp_path / "f.mmd", "flowchart LR\na --> b"), ("expected stateDiagram",))


def test_a_page_has_a_machine_for_each_state_diagram(tmp_path):
    diagram = "```mermaid\nstateDiagram\n[*] --> a\n```\n"
    page = f"# Title\n{diagram}```mermaid\npie\n```\n````text\n{diagram}````\n{diagram}"
    assert [machine.id for machine in imported(tmp_path / "p.md", page).project.machines] == ["p", "p_2"]
    assert_lines(problems_of(imported, tmp_path / "p.md", "# Title"), ("no ```mermaid block",))


def test_an_export_keeps_the_styling_and_the_notes(tmp_path):
    project = sample("player.mmd").project
    assert meaning(exported_and_read(project, tmp_path / "p.mmd")) == meaning(project)
    text = (tmp_path / "p.mmd").read_text()
    for kept in ("title: Player", "'theme'", "direction LR", "classDef warm", "class Playing warm", "Draws no power."):
        assert kept in text


@pytest.mark.parametrize("name", ["fischer", "coffee-machine"])
def test_clocks_and_properties_travel_in_comments(tmp_path, name):
    project = registry.read([EXAMPLES / f"{name}.workbench.json"]).project
    assert meaning(exported_and_read(project, tmp_path / "p.md")) == meaning(without_templates(project, "Mermaid"))


def test_scxml_means_the_same_after_a_trip_through_mermaid(tmp_path):
    project = sample("lock.scxml").project
    assert meaning(exported_and_read(project, tmp_path / "p.mmd")) == meaning(project)


def test_hostile_names_stay_text(tmp_path):
    states = tuple(State(name, label=name + "!") for name in HOSTILE)
    prose = [Transition(f"p{n}", name, (name,), label=name) for n, name in enumerate(HOSTILE)]
    events = [Transition(f"e{n}", name, (name,), (name,)) for n, name in enumerate(HOSTILE)]
    project = Project(machines=(Machine(" ".join(HOSTILE), states, (*prose, *events)),))
    assert meaning(exported_and_read(project, tmp_path / "p.md")) == meaning(project)
    drawn = [line for line in (tmp_path / "p.md").read_text().split("\n") if "%% workbench" not in line]
    assert not [line for line in drawn if "<b>" in line or "%%" in line or "direction LR" in line]


@quick(100)
@given(machines())
def test_any_machine_comes_back(tmp_path, machine):
    project = Project(machines=(machine,))
    assert meaning(exported_and_read(project, tmp_path / "m.mmd")) == meaning(project)


def test_an_export_refuses_rules_and_a_second_machine_by_name(tmp_path):
    washer = registry.read([EXAMPLES / "washing-machine.workbench.json"]).project
    project = replace(washer, rules=washer.rules[:1], machines=(*washer.machines, Machine("dryer")))
    assert_lines(problems_of(registry.render, project, tmp_path / "w.mmd"), ("shut-water-on-leak",), ("dryer", ".md"))


@pytest.mark.parametrize(
    ("body", "labels"),
    [
        ("a --> b : two words; b --> c : go back;c-->a", ["two words", "go back", ""]),
        ("a --> b : one; two", ["one; two"]),
        ("a --> b : x #59; b --> c", ["x ; b --> c"]),
        ("a\u3000-->\u3000b\nnote right of a:\nb --> c\nend note", [""]),
    ],
)
def test_which_arrows_there_are(read, body, labels):
    assert [each.label for each in read(body).project.machines[0].transitions] == labels


@pytest.mark.parametrize(
    ("body", "fragment"),
    [
        ("a --> b (timeout)", "a space ends the name b"),
        ("state Door Open", "a space ends the name Door"),
        (COUNTER + "a --> b : go / reset()", "may write any variable"),
        ("state P { a --> x }\nstate Q { b --> x }", "x is named in two composite states"),
    ],
)
def test_what_is_likely_meant_otherwise_is_remarked_on(read, body, fragment):
    assert_lines(list(map(str, read(body).notes)), (fragment,))


@pytest.mark.parametrize(
    ("body", "fragment"),
    [
        ("a --> b\nstateDiagram-v2\nc --> d", "a second diagram"),
        ("note over a : text", "a note is written"),
        ("note right of a : one\ntwo\nend note", "a note is written"),
    ],
)
def test_a_misplaced_keyword_does_not_become_a_state(read, body, fragment):
    assert_lines(problems_of(read, body), (fragment,))


def test_a_state_lies_in_the_last_composite_state_that_names_it(read):
    project = read("state P {\na --> x\nstate Q { [*] --> y; x --> y }\ny --> a\n}\nx --> z").project
    assert [parents(project)[name] for name in "xyz"] == ["Q", "P", ""]


@pytest.mark.parametrize(
    "block",
    [
        indent("```mermaid\nstateDiagram\n[*] --> a\n```\n", "> > "),
        "1. ```mermaid\n   stateDiagram\n   [*] --> a\n   ```\n",
        "::: mermaid\nstateDiagram\n[*] --> a:::red\n:::\n",
        ":::note\n```mermaid\nstateDiagram\n[*] --> a\n```\n:::\n",
        '<pre class="mermaid">stateDiagram-v2\n[*] --&gt; a\n</pre>\n',
        "{{< mermaid >}}\nstateDiagram\n[*] --> a\n{{< /mermaid >}}\n",
    ],
)
def test_diagrams_wherever_a_page_holds_them(tmp_path, block):
    result = imported(tmp_path / "p.md", f"{block}\n```text\nstateDiagram\n```\n{block}")
    assert [machine.state_count for machine in result.project.machines] == [1, 1]
    assert_lines(list(map(str, result.notes)), ("not checked",))
