import pytest
from msgspec.structs import replace

from tests.formats.reading import SAMPLES, assert_lines, problems_of
from tests.networks import RandomNetwork, answers, network
from tests.sketch import machine, project, state, variable
from workbench.formats import registry
from workbench.formats.files import save_all
from workbench.model.refs import Ref

KETTLES = (SAMPLES / "kettles.xml").read_text()
ANSWERS = [True, True, False, True]


def read(folder, text, name="model.xml", encoding="utf-8"):
    (folder / name).write_bytes(text.encode(encoding))
    return registry.read([folder / name])


def read_back(drawn, folder, name="out.xml"):
    save_all(registry.render(drawn, folder / name))
    return registry.read([folder / name]).project


def test_a_model_keeps_its_text_its_drawing_and_its_classical_queries(pool, tmp_path):
    imported = read(tmp_path, KETTLES)
    drawn = imported.project
    assert [each.id for each in drawn.machines] == ["Kettle", "Socket"]
    assert drawn.declarations.startswith("// Two kettles") and drawn.machines[0].template.declarations == "clock x;"
    cold, heating = (drawn.layout.positions[Ref("state", name, "Kettle")] for name in ("cold", "heating"))
    assert heating[0] - cold[0] >= 200 and heating[1] == cold[1]
    assert len(drawn.layout.bends[Ref("transition", "t2", "Kettle")]) == 1
    assert_lines([*map(str, imported.notes)], ("line 52", "left out: the statistical query Pr["))
    assert imported.places[Ref("property", "query 3")].line == 53
    assert answers(pool, drawn) == ANSWERS


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("\ufeff" + KETTLES.replace("\n", "\r\n"), "utf-8"),
        (KETTLES.replace("utf-8", "iso-8859-1").replace("Two", "Twö"), "latin-1"),
    ],
    ids=["windows", "latin"],
)
def test_a_model_as_people_save_it(tmp_path, text, encoding):
    assert read(tmp_path, text, "model.XML", encoding).project.machines == read(tmp_path, KETTLES).project.machines


def test_a_query_file_replaces_the_queries_in_the_model(tmp_path):
    (tmp_path / "family.q").write_text("/* A\nheading */\nE<> Socket.taken && \\\n true // Why.\n\nsup: Socket.last\n")
    imported = registry.read([SAMPLES / "kettles.xml", tmp_path / "family.q"])
    assert [each.condition.text for each in imported.project.properties] == ["Socket.taken && true"]
    assert_lines([*map(str, imported.notes)], ("family.q, line 6", "the range query"))


@pytest.mark.parametrize(
    ("old", "new", "words"),
    [
        ("&amp;&amp; true", "&amp;&amp; y", ("line 27", '"Kettle"', "guard of edge heating → cold", "y is not")),
        ("chan plug", "chn plug", ("line 7", "declarations", "no type chn")),
        ("x &lt;= BOIL", "x &lt;=", ("line 15", "invariant of location heating", "ends too early")),
        ("plug[k]?", "plug[k]", ("line 42", '"Socket"', "channel of", "! to send")),
        ('<init ref="id2"/>', "", ('"Socket"', "no initial location")),
        ('<target ref="id4"/>', '<target ref="id9"/>', ("line 45", '"id9"')),
        ("Kettle, Socket", "Kettle, Plug", ("line 48", "no template Plug")),
        ("const kettle_t id", "const int id", ("line 48", "needs a value for id")),
        ("flat-1_2.dtd'>", "flat-1_2.dtd' [<!ENTITY e 'text'>]>", ("entities",)),
        ("</nta>", "", ("not well-formed",)),
    ],
)
def test_an_error_names_its_place(tmp_path, old, new, words):
    assert_lines(problems_of(read, tmp_path, KETTLES.replace(old, new)), words)


def test_the_root_element_decides_between_uppaal_and_scxml(tmp_path):
    assert read(tmp_path, (SAMPLES / "lock.scxml").read_text()).format == "scxml"
    assert_lines(problems_of(read, tmp_path, "<html/>"), ("<nta>",))


def test_the_spelling_of_version_3(pool):
    text = """const N 2, M N + 1; int n := 0; chan c;
    process P(const step, limit; int count; chan go) { clock x; state a { x <= limit }, b; commit b; init a;
        trans a -> b { guard x >= 1, count < M; assign count := count + step, x := 0; },
        -> a { guard false; }, b -> a {}; }
    A := P(N, 4, n, c); system A;"""
    assert answers(pool, network(text, "E<> n == 4", "E<> n == 3", "A[] A.x <= 4")) == [True, False, True]


def test_an_export_of_templates_reads_back_as_it_was(pool, tmp_path):
    drawn = registry.read([SAMPLES / "kettles.xml"]).project
    again = read_back(drawn, tmp_path)
    assert (again.machines[0], again.declarations, again.layout) == (
        drawn.machines[0],
        drawn.declarations,
        drawn.layout,
    )
    assert answers(pool, again) == ANSWERS


@pytest.mark.parametrize("seed", range(3))
def test_random_networks_read_back_with_the_same_answers(pool, tmp_path, seed):
    drawn = network(RandomNetwork(seed).xta(), "E<> P0.l2 && n == 1", "A<> P1.l1", "A[] not deadlock")
    assert answers(pool, read_back(drawn, tmp_path)) == answers(pool, drawn)


WASHER = machine(
    "washing machine",
    "* -> off",
    "off -> on: power",
    "on -> off: power [not (`washing machine` is spin)]",
    "off -> back: resume",
    "*on -> fill",
    "fill -> pick: after 3s",
    "pick -> spin: [loads >= 1]",
    "pick -> fill: [loads < 1] / loads := loads + 1; if mode == 'eco' { mode := 'hot' }",
    "spin -> done: after 2s [mode == 'hot']",
    states=[
        state("off", entry="mode := 'eco'"),
        state("on"),
        state("back", "history", "on"),
        *(state(name, parent="on") for name in ("fill", "spin")),
        state("pick", "choice", "on"),
        state("done", "final"),
    ],
)
PLUG = machine("plug", "* -> out", "out -> live: power / x := 0", "live -> out: power [x >= 4]")
DATA = (
    variable("x", "clock"),
    variable("loads", "integer", 0, 0, 2),
    variable("mode", "enumeration", "'eco'", values=("eco", "hot")),
)


def test_statecharts_are_flattened_with_the_same_answers(pool, tmp_path):
    claims = (
        "reachable `washing machine` is done",
        "reachable `washing machine` is spin and x < 3 and plug is live",
        "never `washing machine` is spin and mode == 'eco'",
        "always `washing machine` is fill or `washing machine` is spin or not (`washing machine` is on)",
        "never `washing machine` is done and loads == 0",
        "no deadlock",
    )
    drawn = project(WASHER, PLUG, *DATA, *claims)
    expected = answers(pool, drawn)
    assert {*expected} == {True, False}
    assert answers(pool, read_back(drawn, tmp_path)) == expected


def test_what_uppaal_cannot_hold_is_refused_by_name(tmp_path):
    chart = machine("m", "* -> a", "a -> b: [x < 0.5 or x > 2] / n := n / 2", "b -> a: [plug is out]")
    parts = variable("x", "clock"), variable("n", "integer", 0), variable("p", "parameter"), "eventually m is b"
    refusals = " ".join(problems_of(registry.render, project(chart, PLUG, *parts), tmp_path / "out.xml"))
    for words in ("a parameter", "alternatives", "0.5", "n / 2", "another machine's state", "no fairness"):
        assert words in refusals


def test_other_formats_get_instances_and_refuse_channels(pool, tmp_path):
    text = "clock x; process P(const int[1,2] i) { state a, b; init a; trans a -> b { guard x > i; }; } system P;"
    drawn = network(text, "E<> P(2).b", "A[] P(1).a")
    assert answers(pool, read_back(replace(drawn, properties=drawn.properties[:1]), tmp_path, "out.imi")) == [True]
    kettles = registry.read([SAMPLES / "kettles.xml"]).project
    assert "cannot hold channels" in problems_of(registry.render, kettles, tmp_path / "out.mmd")[0]


def test_an_empty_query_file_is_no_reason_for_a_clean_verdict(tmp_path):
    (tmp_path / "lost.q").write_text("// Nothing.\n")
    assert_lines(problems_of(registry.read, [SAMPLES / "kettles.xml", tmp_path / "lost.q"]), ("lost.q", "no query"))
