import random

import pytest
from msgspec.structs import replace

from tests.language.strategies import EFFORT
from tests.networks import answers, assert_answers, network
from tests.sketch import project, rule, variable, verified
from workbench.formats import project_file
from workbench.language.parsing import parse_property, parse_template_label
from workbench.language.printing import show_label, show_property
from workbench.model.machines import Transition
from workbench.model.problems import ProblemsError


def one_step(declarations, updates="", guard="true", select=""):
    labels = f"select {select};" * bool(select) + f"guard {guard};" + f"assign {updates};" * bool(updates)
    return f"{declarations}\nprocess P() {{ state a, b; init a; trans a -> b {{ {labels} }}; }} system P;"


def truncated(a, b):
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


OPERATORS = {
    "/": truncated,
    "%": lambda a, b: a - b * truncated(a, b),
    "&": int.__and__,
    "|": int.__or__,
    "^": int.__xor__,
    "<?": min,
    ">?": max,
    "*": int.__mul__,
    "<<": int.__lshift__,
    ">>": int.__rshift__,
}


@pytest.mark.parametrize("seed", range(4 * EFFORT))
def test_operators_work_as_in_c_on_variables_and_on_constants(pool, seed):
    chance = random.Random(seed)
    a, b, k = chance.randint(-20, 20), chance.choice((-7, -2, 3, 5)), chance.randint(0, 3)
    cases = [(sign, "k" if sign in ("<<", ">>") else "b") for sign in OPERATORS]
    wanted = [OPERATORS[sign](a, k if right == "k" else b) for sign, right in cases]
    declarations = f"int[-20,20] a = {a}; int[-7,7] b = {b}; int[0,3] k = {k}; const int A = {a}, B = {b}, K = {k};"
    claims = [
        "A[] " + " && ".join(f"({x} {sign} {y}) == {value}" for x in "aA" for y in (right, right.upper()))
        for (sign, right), value in zip(cases, wanted, strict=True)
    ]
    assert answers(pool, network(one_step(declarations), *claims)) == [True] * len(claims)


@pytest.mark.parametrize(
    ("declarations", "updates", "after"),
    [
        ("int a[3], n = 1;", "a[n++] = 5, a[n] = n--", "a[1] == 5 && a[2] == 2 && n == 1"),
        ("int x = 1, y; int f() { x = 10; return 2; }", "y = x + f() + x", "y == 13"),
        ("int a[2] = {1, 0}; void f(int &r) { a[0] = 0; r = 9; }", "f(a[a[0]])", "a[1] == 9 && a[0] == 0"),
        ("int a[2] = {1, 2}, s; int f(int b[2]) { b[0] = 7; return b[0] + a[0]; }", "s = f(a)", "s == 8 && a[0] == 1"),
        (
            "typedef struct { int a; bool b[2]; } T; T t[2] = {{1, {true, false}}, {2, {false, true}}}; int i = 1;",
            "t[1 - i] = t[i], t[i].a++",
            "t[0].a == 2 && t[0].b[1] && t[1].a == 3 && t[0] != t[1] && t[0].b == t[1].b",
        ),
        ("typedef int[3,5] T; int a[T], i = 4;", "a[i] = 1", "a[4] == 1 && (sum (j : T) a[j]) == 1"),
        (
            """int a[4] = {3, 1, 4, 2}; int[0,4] n = 4;
            void sort() { int i, j, t; for (i = 1; i < n; i++) { j = i;
                while (j > 0 && a[j - 1] > a[j]) { t = a[j]; a[j] = a[j - 1]; a[--j] = t; } } }""",
            "sort()",
            "forall (i : int[0,3]) a[i] == i + 1",
        ),
        (
            "int a[3] = {5, 6, 6}, at; int find(int v) { for (i : int[0,2]) if (a[i] == v) return i; return -1; }",
            "at = find(6) * 10 + find(9)",
            "at == 9 && find(5) == 0 && find(a[2]) == 1",
        ),
        ("int[2,5] n; int r; void f() { int[1,3] k; r = k; }", "f()", "n == 2 && r == 1"),
        ("int n = 5, r; void f() { do { r += 2; } while (--n > 0); }", "f()", "r == 10"),
        ("int n, m; bool f() { m++; return true; }", "n = n > 0 && f() ? 1 : n == 0 || f() ? 2 : 3", "n == 2 && !m"),
        ("double d = 1.5; hybrid clock h; int n;", "d = sqrt(d) * 2, h = 0, n = true + true", "n == 2"),
    ],
)
def test_updates_run_from_left_to_right_as_written(pool, declarations, updates, after):
    assert_answers(pool, one_step(declarations, updates), {"E<> P.b": True, f"A[] P.b imply ({after})": True})


@pytest.mark.parametrize(
    ("declarations", "parts", "cause"),
    [
        ("int a[2], i = 2;", {"updates": "a[i] = 1"}, "index of a"),
        ("int a[2], i = 2;", {"guard": "a[i] == 1"}, "index of a"),
        ("int[0,3] n = 3;", {"updates": "n++"}, "above its limit"),
        ("int n;", {"updates": "n = 1 / n"}, "divided by zero"),
        ("int n = 9; int[0,3] f() { return n; }", {"guard": "f() > 0"}, "outside its range"),
        ("clock x; int n = -1;", {"updates": "x = n"}, "below 0"),
        ("int n = 100; void f() { while (n > 0) n--; }", {"updates": "f()"}, "more than 40 rounds"),
    ],
)
def test_what_would_abort_uppaal_leaves_a_query_undecided(pool, declarations, parts, cause):
    (answer,) = answers(pool, network(one_step(declarations, **parts), "A[] P.a || P.b"))
    assert cause in answer


def test_a_guard_stops_early_and_select_hides_a_global(pool):
    text = one_step("int a[2], i = 2, e = 9;", "i = e", "(i >= 2 || a[i] == 0) && e != 1", "e : int[0,2]")
    assert_answers(pool, text, {"A[] P.b imply i == 0 || i == 2": True, "E<> i == 0 && e == 9": True})


def test_a_range_may_be_empty(pool):
    text = one_step("typedef int[1,0] none;", select="i : none")
    assert_answers(pool, text, {"E<> P.b": False, "A[] (sum (i : none) 1) == 0 && forall (i : none) false": True})


def test_a_faulty_query_fails_alone(pool):
    queries = "E<> Q.b", "E<> P.b &&", "A[] a[i] == 0", "gibberish", "E<> P.b", "A[] true"
    got = answers(pool, network(one_step("int a[2], i;", "i = 2"), *queries))
    assert "Q is not declared" in got[0] and "ends too early" in got[1] and "no value" in got[2]
    assert isinstance(got[3], str) and got[4:] == [True, True]


def test_parameters_by_reference_by_value_and_partial_instances(pool):
    text = """int total; typedef int[1,2] T;
    process P(int &sum, int own, const int step) { state a, b; init a; trans a -> b { assign sum += step, own++; }; }
    Q(const T i) = P(total, i, i * 10); R := P(total, 7, 1);
    system Q, R;"""
    assert_answers(pool, text, {"E<> total == 31 && Q(2).own == 3 && R.own == 8": True, "E<> total == 2": False})


@pytest.mark.parametrize(
    ("declarations", "parts", "message"),
    [
        ("int n;", {"guard": "n++ > 0"}, 'line 2, template "P", guard of edge a → b: this changes n'),
        ("int n;", {"updates": "m = 1"}, "updates of edge a → b: m is not declared"),
        ("\nint f() {\n return f(); }", {"guard": "f()"}, "line 3, declarations: f calls itself"),
        ("const int N = 1;", {"updates": "N = 2"}, "a constant"),
        ("int n;", {"guard": "not n == 3"}, "versions differ"),
        ("int n; void f() { while (true) n = 1; }", {"updates": "f()"}, "too long to check"),
        ("int a[1000][1000];", {}, "more than 100,000 elements"),
        ("int n;", {"select": "i : int"}, "give it a range"),
        ("int n;", {"guard": "!" * 5000 + "n"}, "nested too deeply"),
        ("dynamic Child();", {}, "'dynamic' is a part"),
        ("double d;", {"guard": "d > 1"}, "statistical"),
    ],
)
def test_errors_name_the_template_the_label_and_the_line(declarations, parts, message):
    with pytest.raises(ProblemsError, match=message.replace("+", r"\+")):
        network(one_step(declarations, **parts))


FISCHER = """const int K = 2; int id;
process P(const int[1,2] pid) { clock x; const int wait = 3; state A, req { x <= K }, waiting, cs; init A;
  trans A -> req { guard id == 0; assign x = 0; }, req -> waiting { assign x = 0, id = pid; },
    waiting -> req { guard id == 0; assign x = 0; }, waiting -> cs { guard x > wait && id == pid; },
    cs -> A { assign id = 0; }; }
system P;"""


def test_a_parameter_replaces_the_constant_of_its_name(pool):
    drawn = network(FISCHER, "A[] not (P(1).cs && P(2).cs)")
    for names, region in ((["K"], "K > 3"), (["K", "`P.wait`"], "K > P.wait")):
        free = tuple(variable(name, "parameter", low=0) for name in names)
        (result,) = verified(pool, replace(drawn, variables=free)).properties
        assert (result.exact, result.region.text.replace("`", "")) == (True, region)


def test_the_values_for_which_a_wait_can_last_for_ever(pool):
    text = """const int T = 1; clock x;
    process P() { state a { x <= 5 }, b; init a; trans a -> b { guard x >= T; }; } system P;"""
    drawn = replace(network(text, "A<> P.b"), variables=(variable("T", "parameter", low=0),))
    (result,) = verified(pool, drawn).properties
    assert (result.status, result.exact, result.region.text) == ("violated", True, "T > 5")


def test_rules_and_templates_see_each_other(pool):
    drawn = network(one_step("int n;", "n = 1"))
    template = drawn.machines[0]
    guarded = parse_template_label("[lamp.on] / n = 1", template.transitions[1])
    parts = project(
        rule("light", "P is a", "lamp.on := true"),
        rule("count", "n == 1", "log.n := n"),
        variable("lamp.on", "boolean", "false"),
    )
    claims = ("reachable log.n == 1", "never P.b and not lamp.on", "eventually P is b")
    mixed = replace(
        drawn,
        machines=(replace(template, transitions=(template.transitions[0], guarded)),),
        rules=parts.rules,
        variables=parts.variables,
        properties=tuple(parse_property(text, text) for text in claims),
    )
    assert answers(pool, mixed) == [True, True, True]


@pytest.mark.parametrize(
    "label",
    [
        "select e : id_t; appr[e]? [len == 0] / list[len++] = e",
        "go[f(a[1])]!",
        "[a[0] > 1]",
        "open [x > 1] / raise shut",
    ],
)
def test_a_label_reads_back_as_it_is_shown(label):
    assert show_label(parse_template_label(label, Transition("t", "a", ("b",)))) == label


@pytest.mark.parametrize(
    "text", ["A[] not deadlock", "P(1).req --> P(1).wait", "never exists (i : T) P(i).cs", "possibly always m is a"]
)
def test_a_property_reads_back_as_it_is_shown(text):
    assert show_property(parse_property(text, "p")) == text


def test_a_project_of_templates_is_saved_whole():
    drawn = network(FISCHER.replace("id == 0;", 'id == 0 /* "free" */\n && true;'), "P(1).req --> P(1).waiting")
    assert project_file.read(project_file.write(drawn)) == drawn
