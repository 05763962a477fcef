from fractions import Fraction

import pytest
from msgspec.structs import replace

from tests.formats.reading import SAMPLES, assert_lines, exported_and_read, imported, problems_of, sample
from tests.language.strategies import HOSTILE
from tests.sketch import verified
from workbench.formats import project_file, registry
from workbench.language.parsing import parse_condition, parse_property
from workbench.language.printing import show, show_label
from workbench.model.expressions import number, shared
from workbench.model.machines import State
from workbench.model.rules import Variable
from workbench.paths import EXAMPLES

DECLARATIONS = "var x : clock; p : parameter; i : int; r : rational; b, c : bool; N = 6 : int;\n"
WRITES = "when True do {i := 0, r := 0, b := True, c := True} goto a;\n"


def model(edge, declarations=DECLARATIONS):
    automaton = f"automaton m actions: go; loc a: invariant True\n{edge}\n{WRITES}when True sync go goto a; end\n"
    return f"{declarations}{automaton}init := loc[m] = a; end"


def test_a_network_keeps_its_meaning():
    result = sample("kettle.imi")
    kettle, user = result.project.machines
    assert [show_label(each) for each in kettle.transitions[1:]] == [
        "start [cups < MAX_CUPS] / x := 0; cups := cups + 1",
        "click [x == 2 * boil] / x := WARM",
        "/ if cups == MAX_CUPS { cups := 0 } else { if cups > 0 { impatient := true } else { impatient := false } }",
    ]
    assert [state.rates for state in kettle.states[1:3]] == [((shared("x"), 0),), ((shared("x"), 2),)]
    assert user.states[1].urgent
    assert user.transitions[0].targets == ("thirsty",)
    assert show(result.project.initially) == "boil >= 1 and patience >= 0 and unused >= 0"


def test_first_values():
    variables = {each.var.name: each for each in sample("kettle.imi").project.variables}
    assert variables["x"] == Variable(shared("x"), "clock")
    assert variables["y"].initial == number(Fraction(1, 2))
    assert variables["idle_time"].free_start
    assert variables["MAX_CUPS"] == Variable(shared("MAX_CUPS"), "parameter", initial=number(2))


def test_an_action_that_one_automaton_never_takes_is_blocked_for_all():
    result = sample("kettle.imi")
    assert show_label(result.project.machines[1].transitions[2]) == "descale [false]"
    assert_lines(list(map(str, result.notes)), ("line 11", "kettle declares descale"))


def test_a_variable_that_nothing_writes_is_a_constant_and_not_an_input(tmp_path):
    text = "var n : int; b : bool; automaton m loc a: invariant b when n = 1 goto a; end init := loc[m] = a & n = 4;"
    project = imported(tmp_path / "m.imi", text).project
    assert project.variables == (Variable(shared("n"), "parameter", initial=number(4)),)
    assert show(project.machines[0].states[1].invariant) == "false"


@pytest.mark.parametrize(
    ("edge", "label"),
    [
        ("& x >= 1/2 p && .5 x < -2p", "[x >= 0.5 * p and 0.5 * x < -2 * p]"),
        ("x <-1 do {i <- 1; r <- -r;}", "[x < -1] / i := 1; r := 0 - r"),
        ("i <> 1 & (b | not(c) & i = 2)", "[i != 1 and (b or not c and i == 2)]"),
        ("(b => i = 1)", "[not b or i == 1]"),
        ("r inside [1, 2]", "[r >= 1 and r <= 2]"),
        ("b = (i > 1)", "[b and i > 1 or not b and not (i > 1)]"),
        ("i = N / 2 & r = 1 / 4 & x > rational_of_int(i) / 4", "[i == N / 2 and r == 0.25 and x > i / 4]"),
        ("True do {if b then (i := 1) else (i := 2) end r := 1}", "/ if b { i := 1 } else { i := 2 }; r := 1"),
    ],
)
def test_guards_and_updates(tmp_path, edge, label):
    project = imported(tmp_path / "m.imi", model(f"when {edge} goto a;")).project
    assert show_label(project.machines[0].transitions[1]) == label


@pytest.mark.parametrize(
    ("query", "claim", "parameters"),
    [
        (
            "#witness EF loc[user] <> gone and cups >= 1",
            "reachable user is not gone and cups >= 1",
            ("boil", "patience"),
        ),
        (
            "property := #synth AG(user is in gone or accepting); projectresult(boil);",
            "always user is gone or kettle is hot",
            ("boil",),
        ),
        ("property := #synth DeadlockFree;", "no deadlock", ("boil", "patience")),
    ],
)
def test_queries(tmp_path, query, claim, parameters):
    (tmp_path / "q.imiprop").write_text(query)
    project = registry.read([tmp_path / "q.imiprop", SAMPLES / "kettle.imi"]).project
    assert project.properties == (replace(parse_property(claim, "q"), parameters=parameters),)


def test_another_query_is_refused_by_name(tmp_path):
    (tmp_path / "q.imiprop").write_text("property := #synth EFpmin(True, boil);")
    assert_lines(problems_of(registry.read, [SAMPLES / "kettle.imi", tmp_path / "q.imiprop"]), ("column 20", "EFpmin"))


def test_every_syntax_error_is_listed(tmp_path):
    text = model(
        "when x > goto a;\nwhen f(i) = 1 goto a;\nwhen True do {for k} goto a;", "var l : int list;\nz clock;\n"
    )
    assert_lines(
        problems_of(imported, tmp_path / "m.imi", text),
        ("line 1, column 9", "list of l is not supported"),
        ("line 2, column 3", "expected ','"),
        ("line 4, column 10", "found 'goto'"),
        ("line 5, column 6", "function f"),
        ("line 6, column 15", "loops"),
    )


def test_every_wrong_name_is_listed(tmp_path):
    assert_lines(
        problems_of(imported, tmp_path / "m.imi", model("when z = 1 sync og do {p := 1} goto b;")),
        ("line 3, column 6", "z is not declared"),
        ("line 3, column 24", "cannot be assigned"),
        ("line 3, column 17", "og is not among the actions"),
        ("line 3, column 37", "no location b"),
    )


@pytest.mark.parametrize("edge", ["i / 2 = 1", "True do {i := 5 / 2}", "N / 4 = i", "1 = 7 / (1 + i)"])
def test_integer_division_is_not_mistaken_for_exact_division(tmp_path, edge):
    assert_lines(
        problems_of(imported, tmp_path / "m.imi", model(f"when {edge} goto a;")), ("line 3", "division of int")
    )


def test_and_and_or_can_be_names(tmp_path):
    text = "automaton and actions: or; loc or: invariant True when True sync or goto or; end init := loc[and] = or;"
    assert imported(tmp_path / "m.imi", text).project.machines[0].transitions[1].events == ("or",)


def test_includes(tmp_path):
    (tmp_path / "parts").mkdir()
    (tmp_path / "parts" / "n.imi").write_text("var x : clock; automaton n loc a: x <= p end init := loc[n] = a;")
    project = imported(tmp_path / "m.imi", '#include "parts/n.imi";\n' + model("")).project
    assert [machine.id for machine in project.machines] == ["n", "m"]
    (tmp_path / "parts" / "n.imi").write_text('#include "../m.imi";\n#include "none.imi";')
    assert_lines(
        problems_of(registry.read, [tmp_path / "m.imi"]), ("n.imi, line 1", "includes itself"), ("line 2", "no file")
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [("(* (* *)", "not closed"), ("", "no automaton"), (model("when " + "(" * 999 + "b goto a;"), "64 levels")],
    ids=["comment", "empty", "deep"],
)
def test_refusals(tmp_path, text, cause):
    assert_lines(problems_of(imported, tmp_path / "m.imi", text), (cause,))


def test_an_export_reads_back_the_same(tmp_path):
    project = sample("kettle.imi").project
    again = exported_and_read(project, tmp_path / "kettle.imi")
    assert (again.machines, again.initially, again.properties) == (
        project.machines,
        project.initially,
        project.properties,
    )
    assert [replace(each, type="any") for each in again.variables] == [
        replace(each, type="any") for each in project.variables
    ]


def test_each_property_gets_a_file_and_ranges_become_constraints(tmp_path):
    files = registry.render(registry.read([EXAMPLES / "fischer.workbench.json"]).project, tmp_path / "f.imi")
    assert [path.name for path in files] == ["f.imi", "f-mutual-exclusion.imiprop", "f-process1-can-enter.imiprop"]
    assert "& write_time >= 0" in files[tmp_path / "f.imi"]


def test_an_export_names_all_that_it_cannot_write(tmp_path):
    washer = registry.read([EXAMPLES / "washing-machine.workbench.json"]).project
    lines = "\n".join(problems_of(registry.render, washer, tmp_path / "w.imi"))
    for fragment in (
        'rule "tell-when-done"',
        '"filling": IMITATOR cannot hold nested',
        "'after'",
        "'leads to'",
        "inputs",
    ):
        assert fragment in lines


def with_state(project, state):
    kettle, user = project.machines
    return replace(project, machines=(kettle, replace(user, states=(*user.states, state))))


def test_a_condition_on_clocks_must_be_convex(tmp_path):
    project = with_state(sample("kettle.imi").project, State("s", invariant=parse_condition("x < 1 or x > 2")))
    assert_lines(problems_of(registry.render, project, tmp_path / "k.imi"), ('state "s"', "x < 1 or x > 2"))


def test_prose_stays_inside_its_comment(tmp_path):
    project = with_state(sample("kettle.imi").project, State("s", label="(" + " ".join(HOSTILE) + "("))
    assert exported_and_read(project, tmp_path / "k.imi").machines[1].states[-1] == State("s")


@pytest.mark.parametrize("guard", ["n", "b = 1", "n = True"])
def test_a_number_is_no_truth_value(tmp_path, guard):
    text = f"var n : int; b : bool; automaton a loc s: invariant True when {guard} goto s; end init := loc[a] = s;"
    assert_lines(problems_of(imported, tmp_path / "m.imi", text), ("both as a number and as True or False",))


def test_a_final_state_is_still_final_after_an_export(tmp_path):
    project = imported(tmp_path / "m.mmd", "stateDiagram\n[*] --> a\na --> [*] : go").project
    (machine,) = exported_and_read(project, tmp_path / "m.imi").machines
    assert [state.id for state in machine.states if state.kind == "final"] == ["end_state"]


ARRAYS = """var x : clock; p : parameter; i : int; q : int array(3); seen : bool array(2) array(2);
steps = [2, 0, 1] : int array(3);
automaton m actions: ; loc a: invariant x <= 2
when x >= p & i < %d do {q[steps[mod(i, 3)] + int_div(i, 3) * 5] := i + 1;
seen[1] := [i = 1, True]; i := i + 1; x := 0} goto a;
when q = [2, 3, 1] & seen[i - 2][1] goto b;
loc b: invariant True end
init := { discrete = loc[m] := a, i := 0, q := [0, 0, 0], seen := [[False, False], [False, False]];
continuous = x = 0 & p >= 0; } end"""


@pytest.mark.parametrize(
    ("rounds", "query", "status", "region"),
    [
        (3, "EF loc[m] = b", "holds", "p <= 2"),
        (3, "EF_[0, 3) loc[m] = b", "holds", "p < 1"),
        (3, "EF_(p + 9, infinity) loc[m] = a", "violated", "no values"),
        (3, "EG loc[m] = a", "holds", "p > 2"),
        (4, "AGnot i = 5", "unverified", "no values"),
    ],
)
def test_arrays_and_timed_and_lasting_queries(pool, tmp_path, rounds, query, status, region):
    (tmp_path / "m.imiprop").write_text(f"property := #synth {query};")
    project = imported(tmp_path / "m.imi", ARRAYS % rounds).project
    assert project_file.read(project_file.write(project)) == project
    (result,) = verified(pool, project).properties
    assert (result.status, result.region.text.replace("≤", "<=")) == (status, region)
