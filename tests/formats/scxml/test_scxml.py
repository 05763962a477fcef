import pytest
from msgspec.structs import replace

from tests import sketch
from tests.formats.machines import meaning
from tests.formats.reading import assert_lines, exported_and_read, imported, problems_of, sample
from tests.language.strategies import HOSTILE
from workbench.checks.machine_validation import machine_problems
from workbench.formats import registry
from workbench.language.parsing import parse_label
from workbench.language.printing import show, show_label
from workbench.model.expressions import Compare, Unknown, constant, shared
from workbench.model.machines import Hierarchy, Machine, State, Transition
from workbench.model.project import Project
from workbench.model.rules import Variable
from workbench.model.steps import Script, Write

DATA = '<datamodel><data id="n" expr="0"/><data id="on" expr="false"/><data id="word" expr="\'a\'"/></datamodel>'
WRITES = (
    '<assign location="n" expr="n + 1"/><assign location="on" expr="n &gt; 1"/><assign location="word" expr="\'b\'"/>'
)


@pytest.fixture
def read(tmp_path):
    def read(body, attributes=""):
        return imported(
            tmp_path / "m.scxml", f'<scxml xmlns="http://www.w3.org/2005/07/scxml" {attributes}>{body}</scxml>'
        )

    return read


def test_a_statechart():
    result = sample("lock.scxml")
    (machine,) = result.project.machines
    hierarchy = Hierarchy(machine)
    assert machine.run_to_completion
    assert [show_label(each) for each in hierarchy.outgoing("shut")] == [
        'key.enter [unknown("check(code)")] / tries := 0',
        "key.enter [tries < 3 - 1 and not (lock is ringing)] / tries := tries + 1",
        "key.enter / raise alarm",
        'key / script "code += _event.data"',
    ]
    starts = {each.parent: hierarchy.outgoing(each.id)[0].targets for each in machine.states if each.kind == "initial"}
    assert starts == {"": ("powered",), "bolt": ("shut",), "siren": ("quiet",)}
    assert hierarchy.states["last"].kind == "deep_history"
    assert result.project.variables == (Variable(shared("tries"), "integer", initial=constant(0)),)
    assert [note.place.rpartition(" ")[2] for note in result.notes] == ["27"]
    assert machine_problems(result.project) == []


def guard_of(read, condition):
    escaped = condition.replace("&", "&amp;").replace("<", "&lt;")
    body = f'{DATA}<state id="a"><transition cond="{escaped}">{WRITES}</transition></state>'
    return read(body).project.machines[0].transitions[1].guard


@pytest.mark.parametrize(
    ("condition", "ours"),
    [
        ("on || n === 1 && word !== 'b'", 'on or n == 1 and word != "b"'),
        ("!(n * -2 >= n - 1)", "not (n * (-2) >= n - 1)"),
        ("In('a') && !on", "m is a and not on"),
    ],
)
def test_conditions_that_mean_the_same_are_translated(read, condition, ours):
    assert show(guard_of(read, condition)) == ours


@pytest.mark.parametrize(
    "condition",
    [
        "n",
        "n == '1'",
        "!n == 0",
        "0 < n < 2",
        "n / 2 > 1",
        "n > 0.1",
        "n > 010",
        "word + 1 == 'a1'",
        "word < 'b'",
        "In('b')",
        "on and on",
        "()",
        "(" * 150 + "on",
    ],
)
def test_any_other_is_kept_as_written(read, condition):
    assert guard_of(read, condition) == Unknown(condition)


@pytest.mark.parametrize(
    ("code", "left"),
    [
        ('<log expr="n"/><send event="e" namelist="n"><param name="n" expr="n"/></send>', ["n", "on", "word"]),
        ("<script>n++</script>", ["word"]),
        ('<log expr="word = 1"/>', ["n", "on"]),
        ('<assign location="n" expr="_event.data"/>', ["word"]),
        ('<assign location="on" expr="1"/>', ["n", "word"]),
        ('<foreach array="[1]" item="word"/>', ["n", "on"]),
        ('<send event="e" idlocation="word"/>', ["n", "on"]),
        ('<if cond="on"><x:set xmlns:x="urn:x" name="on"/></if>', ["n", "word"]),
        ('<script src="other.js"/>', []),
        ("<script>eval(text)</script>", []),
        ('<log expr="eval(text)"/>', []),
    ],
)
def test_a_variable_that_foreign_code_may_write_is_left_out(read, code, left):
    project = read(f'{DATA}<state id="a"><onentry>{WRITES}{code}</onentry></state>').project
    assert [variable.var.name for variable in project.variables] == left


def test_every_problem_is_listed(read):
    body = """<state id="a">
        <transition><target next="c"/></transition>
        <trasition/></state>
        <final id="a"/><state id="c" src="x"/>"""
    assert_lines(
        sorted(problems_of(read, body)),
        ("line 2", "<target> cannot be inside <transition>"),
        ("line 3", "<trasition>"),
        ("line 4", "src"),
        ("line 4", "already"),
    )


@pytest.mark.parametrize(
    ("text", "fragments"),
    [
        ("\n<scxml>\n<state></scxml>", ("line 3, column", "not well-formed")),
        ("", ("not well-formed",)),
        ("<html/>", ("expected <scxml>",)),
        ('<!DOCTYPE scxml [<!ENTITY a "b">]><scxml name="&a;"/>', ("entities",)),
        ("<scxml>" + "<state>" * 100 + "</state>" * 100 + "</scxml>", ("64 deep",)),
    ],
    ids=["broken", "empty", "other", "entity", "deep"],
)
def test_refusals(tmp_path, text, fragments):
    assert_lines(problems_of(imported, tmp_path / "m.scxml", text)[:1], fragments)


def test_a_misspelt_target_or_attribute_opens_and_is_reported(read):
    result = read('<state id="a"><transition target="b"/>\n<transition traget="a"/></state>')
    assert_lines(list(map(str, machine_problems(result.project))), ('no state "b"',))
    assert_lines(list(map(str, result.notes)), ("line 2", "no attribute traget"))


def test_entities_are_neither_fetched_nor_multiplied(tmp_path):
    (tmp_path / "private").write_text("hidden words")
    outside = f'<!ENTITY e0 SYSTEM "{(tmp_path / "private").as_uri()}">'
    doubling = '<!ENTITY e0 "x">' + "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(40))
    for entities, last in ((outside, "e0"), (doubling, "e40")):
        text = f"<!DOCTYPE scxml [{entities}]><scxml><script>&{last};</script></scxml>"
        lines = problems_of(imported, tmp_path / "m.scxml", text)
        assert "entit" in lines[0]
        assert "hidden words" not in str(lines)


def test_the_declared_encoding_is_used(tmp_path):
    (tmp_path / "m.scxml").write_text(
        '<?xml version="1.0" encoding="ISO-8859-1"?><scxml><final id="Tür"/></scxml>', "latin-1"
    )
    assert registry.read([tmp_path / "m.scxml"]).project.machines[0].states[1].id == "Tür"


def test_an_export_reads_back_the_same_with_all_that_was_kept(tmp_path):
    project = sample("lock.scxml").project
    assert meaning(exported_and_read(project, tmp_path / "m.scxml")) == meaning(project)
    text = (tmp_path / "m.scxml").read_text()
    assert text.count("<onentry>") == 2
    for kept in ('<data id="code" expr="\'\'"/>', 'colour="red"', 'type="urn:siren"', 'box x="1"', 'delay="5s"'):
        assert kept in text.replace(' xmlns:ed="urn:editor"', "")


def drawn(*labels, variables=()):
    arrows = [parse_label(label, Transition(f"t{n}", "a", ("b",))) for n, label in enumerate(labels, 1)]
    states = (State("start", "initial", anonymous=True), State("a"), State("b", "final"))
    return Project(variables=variables, machines=(Machine("m", states, (Transition("t0", "start", ("a",)), *arrows)),))


COUNTER = (Variable(shared("n"), "integer", initial=constant(0)),)


def test_a_drawn_machine_is_written_if_it_leaves_no_choice(tmp_path):
    project = drawn("go [n < 3] / n := n + 1", "go [n >= 3 and n != 7]", "after 1.5s", variables=COUNTER)
    again = exported_and_read(project, tmp_path / "m.scxml")
    assert meaning(replace(again, machines=(replace(again.machines[0], run_to_completion=False),))) == meaning(project)


@pytest.mark.parametrize(
    ("labels", "fragments"),
    [
        (["/ n := 1"], ("a → b", "at any time")),
        (["go [n <= 3] / n := 1", "go [n >= 3]"], ("a → b", 'free choice between this transition and "t2"')),
        (["go / n := 1", "go.fast"], ("a → b", "by prefix")),
        (["go / n := n / 2"], ("a → b", "n / 2")),
        (["go [lamp.on] / n := 1"], ("a → b", "lamp.on")),
        (["`a b` / n := 1"], ("a → b", "spaces")),
        (["input [n > 0]"], ("by prefix",)),
    ],
)
def test_an_export_refuses_what_would_mean_something_else(tmp_path, labels, fragments):
    assert_lines(problems_of(registry.render, drawn(*labels, variables=COUNTER), tmp_path / "m.scxml"), fragments)


def test_hostile_text_stays_text(tmp_path):
    names = [name for name in HOSTILE if name.split() == [name] and name.isprintable()]
    word = Variable(shared("word"), "text", initial=constant("<&>"))
    steps = (Script("a < b && c ]]>"), Write(word.var, constant('say "</assign>"')))
    arrows = [
        Transition(f"t{n}", name, (name,), (name,), Compare("==", word.var, word.initial), steps)
        for n, name in enumerate(names)
    ]
    states = (State("start", "initial", anonymous=True), *map(State, names))
    machine = Machine('<"m">', states, (Transition("t", "start", (names[0],)), *arrows), run_to_completion=True)
    project = Project(variables=(word,), machines=(machine,))
    assert meaning(exported_and_read(project, tmp_path / "m.scxml")) == meaning(project)


def test_an_internal_send_with_data_keeps_its_turn_among_raised_events(read, tmp_path):
    send = '<send event="first" target="#_internal"><param name="p" expr="1"/></send>'
    project = read(f'<state id="a"><onentry>{send}<raise event="second"/></onentry></state>').project
    assert [step.event for step in project.machines[0].states[1].entry] == ["first", "second"]
    for name in ("m.workbench.json", "again.scxml"):
        assert meaning(exported_and_read(project, tmp_path / name)) == meaning(project)
    assert send in (tmp_path / "again.scxml").read_text()


@pytest.mark.parametrize(
    ("body", "fragment"),
    [
        ('<history id="h" type="depp"/>', "shallow or deep"),
        ('<transition target="a" type="local"/>', "external or internal"),
        ('<initial><onentry/><transition target="b"/></initial><state id="b"/>', "cannot be inside <initial>"),
    ],
)
def test_a_slip_does_not_fall_back_on_the_default(read, body, fragment):
    assert_lines(problems_of(read, f'<state id="a">{body}</state>'), (fragment,))


def nested(*lines, variables=()):
    states = (sketch.state("p"), sketch.state("a", parent="p"), sketch.state("f", "final", "p"))
    return sketch.project(sketch.machine("m", "* -> p", "*p -> a", *lines, states=states), *variables)


def test_an_inner_transition_comes_before_an_outer_one_there_too(tmp_path):
    (machine,) = exported_and_read(nested("a -> f: go", "p -> p: go"), tmp_path / "m.scxml").machines
    assert [each.source for each in machine.transitions if each.events == ("go",)] == ["p", "a"]


@pytest.mark.parametrize(
    ("line", "fragment"),
    [
        ("p -> p: done", "by prefix"),
        ("p -> p: again [n == '1']", 'n == "1"'),
        ("p -> p: again [n]", "cannot hold n"),
        ("p -> p: again / n := 'a'", "changes the type"),
        ("p -> p: again / if m is a { n := 2 }", "already changed"),
    ],
)
def test_an_export_refuses_what_an_interpreter_would_run_otherwise(tmp_path, line, fragment):
    project = nested("a -> f: go / n := 1", line, variables=[sketch.variable("n", initial=0)])
    assert_lines(problems_of(registry.render, project, tmp_path / "m.scxml"), (fragment,))


def test_a_document_may_be_named_xml(tmp_path):
    result = imported(tmp_path / "m.XML", '<?xml version="1.0"?><!-- <nta> --><scxml><state id="a"/></scxml>')
    assert (result.format, result.project.machines[0].state_count) == ("scxml", 1)
