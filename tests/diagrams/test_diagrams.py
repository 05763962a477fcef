import contextlib
import random
from itertools import combinations, pairwise
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace

from tests.diagrams.samples import (
    FAN,
    LAMP,
    LIGHT,
    arrow,
    door,
    home,
    many_rules,
    random_machine,
    rule,
    state,
    transition,
)
from workbench.checks.machine_validation import machine_problems
from workbench.diagrams import text
from workbench.diagrams.diagram import answer, finish
from workbench.diagrams.interaction_graph import BuildInteractionGraph, Filter
from workbench.diagrams.routing import passes
from workbench.diagrams.rule_diagram import RuleDiagram
from workbench.diagrams.state_diagram import StateDiagram
from workbench.diagrams.state_figures import transition_label
from workbench.diagrams.svg import diagram_svg
from workbench.formats import project_file
from workbench.model import edits
from workbench.model.findings import Finding
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.paths import RESOURCES

EXAMPLES = sorted((RESOURCES / "examples").iterdir())


def drawn(project, machine=""):
    diagram = StateDiagram(machine) if machine else RuleDiagram()
    finish(diagram.update(project))
    return diagram


def overlaps(drawing):
    boxes = {ref: node.box for ref, node in drawing.nodes.items()}
    labels = {key: edge.label_box for key, edge in drawing.edges.items() if edge.label_box}
    leaves = {ref: node.heading_box for ref, node in drawing.nodes.items()}
    return [
        (a, b)
        for a, b in combinations(boxes, 2)
        if boxes[a].meets(boxes[b]) and a not in drawing.ancestors(b) and b not in drawing.ancestors(a)
    ] + [(a, b) for a in labels for b, box in (labels | leaves).items() if a != b and labels[a].meets(box)]


def crossings(drawing):
    """The edges that run through a node or a label that is not theirs."""
    solid = {ref: node.box for ref, node in drawing.nodes.items() if not node.holds_others}
    solid |= drawing.label_grid.boxes
    return [
        (edge.key, key)
        for edge in drawing.edges.values()
        if not edge.far
        for key, box in solid.items()
        if key not in (edge.key, edge.source.ref, *(end.ref for end in edge.targets))
        and any(box.grown(-1).crossing(*leg) for line in drawing.route_of(edge).lines for leg in pairwise(line))
    ]


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_is_drawn_without_collisions(path):
    project = project_file.read(path.read_text(encoding="utf-8"))
    for machine in ("", *(each.id for each in project.machines)):
        drawing = drawn(project, machine).drawing
        assert overlaps(drawing) == [] and crossings(drawing) == []


@pytest.mark.parametrize("name", ["washing-machine", "railway-crossing"])
def test_an_example_with_a_stored_layout_fits_a_small_screen_at_a_readable_size(name):
    project = project_file.read((RESOURCES / "examples" / f"{name}.workbench.json").read_text(encoding="utf-8"))
    for machine in ("", *(each.id for each in project.machines)):
        width, height = drawn(project, machine).drawing.bounds.size
        assert width * 0.7 < 790 and height * 0.7 < 390


@pytest.mark.parametrize("seed", range(12))
def test_random_machines_are_drawn_without_collisions(seed):
    drawing = drawn(random_machine(14, seed), "door").drawing
    assert len(drawing.nodes) == 14
    assert overlaps(drawing) == [] and crossings(drawing) == []
    assert all(
        drawing.nodes[outer].box.encloses(node.box)
        for ref, node in drawing.nodes.items()
        for outer in drawing.ancestors(ref)
    )


@pytest.mark.parametrize("project", [many_rules(60), random_machine(300, nesting=0)], ids=["clusters", "columns"])
def test_large_diagrams_have_no_overlaps(project):
    assert overlaps(drawn(project, "door" if project.machines else "").drawing) == []


def test_an_edge_goes_around_a_node_that_is_moved_into_its_way():
    diagram = drawn(home())
    assert crossings(diagram.drawing) == []
    finish(diagram.update(edits.move(home(), {LAMP: (1000, 0), FAN: (640, 16)})))
    assert crossings(diagram.drawing) == []


def test_parallel_transitions_and_loops_keep_apart():
    project = door()
    for number, ends in enumerate([("closed", "open"), ("open", "closed"), ("open", "open"), ("open", "open")] * 2):
        project = edits.put_transition(project, "door", transition(f"n{number}", *ends, f"event{number}"))
    drawing = drawn(project, "door").drawing
    assert len(drawing.label_grid.boxes) == 10 and overlaps(drawing) == []


def test_a_card_that_grows_pushes_the_next_away_and_lets_it_back():
    diagram = drawn(home())
    before = dict(diagram.drawing.nodes)
    finish(diagram.update(edits.put_rule(home(), rule("light", "hall.motion", "wait 1s; " * 8))))
    assert overlaps(diagram.drawing) == []
    finish(diagram.update(home()))
    assert diagram.drawing.nodes == before


def test_an_edit_touches_only_what_changed():
    project = many_rules(400)
    diagram = drawn(project)
    nodes, edges = dict(diagram.drawing.nodes), dict(diagram.drawing.edges)
    diagram.drawing.take_damage()
    finish(diagram.update(edits.put_rule(project, replace(project.rules[7], then=()))))
    assert 1 <= sum(node is not nodes[ref] for ref, node in diagram.drawing.nodes.items()) <= 2
    assert sum(edge is not edges[key] for key, edge in diagram.drawing.edges.items()) <= 2
    assert sum(box.width * box.height for box in diagram.drawing.take_damage()) < 1500 * 1500


def random_edit(project, chance, diagrams):
    nodes = [ref for diagram in diagrams for ref in diagram.drawing.nodes]
    states = [ref for ref in nodes if ref.kind == "state"] or [state("none")]
    node, one, other, name = (
        chance.choice(nodes),
        chance.choice(states),
        chance.choice(states),
        f"n{chance.randrange(30)}",
    )
    at = chance.randrange(0, 2000, 8), chance.randrange(0, 2000, 8)
    return chance.choice(
        [
            lambda: edits.add_rule(project, rule(name, f"{name}.a > 1 or door is {one.id}", "lamp.b := 2"), at)[0],
            lambda: edits.add_thing(project, name, at)[0],
            lambda: edits.add_note(project, name, chance.choice(["", "door"]), at)[0],
            lambda: edits.add_state(project, "door", parent=chance.choice(["", one.id]), at=at)[0],
            lambda: edits.add_transition(project, "door", one.id, other.id)[0] if "initial" not in one.id else project,
            lambda: edits.reparent(project, "door", [one.id], chance.choice(["", other.id])),
            lambda: (
                edits.rename(project, node, name)[0] if node.kind != "machine" and "initial" not in node.id else project
            ),
            lambda: edits.remove(project, [node]) if node.kind != "machine" else project,
            lambda: edits.duplicate(project, [node])[0],
            lambda: edits.move(project, {node: at}),
            lambda: edits.collapse(project, [node], node not in project.layout.collapsed),
        ]
    )()


@pytest.mark.parametrize("seed", range(4, 10))
def test_following_random_edits_and_undos_gives_what_a_fresh_start_does(seed):
    chance = random.Random(seed)
    history = [replace(door(), rules=home().rules)]
    diagrams = [drawn(history[0]), drawn(history[0], "door")]
    for _ in range(50):
        with contextlib.suppress(edits.EditError):
            history.append(
                random_edit(history[-1], chance, diagrams) if chance.random() < 0.85 else chance.choice(history)
            )
        project = history[-1]
        for diagram in diagrams:
            finish(diagram.update(project))
            pinned = edits.move(project, diagram.unstored())
            fresh = drawn(project_file.read(project_file.write(pinned)), diagram.machine).drawing
            assert diagram.drawing.nodes == fresh.nodes
            assert diagram.drawing.edges == fresh.edges
        assert not [each for each in machine_problems(replace(project, rules=())) if "initial" not in each.message]


def test_a_broken_machine_is_drawn_as_far_as_it_goes():
    states = (
        State("a", parent="b"),
        State("b", parent="a"),
        State("c", parent="gone"),
        State("c"),
        State("d", parent="d"),
    )
    transitions = (Transition("t", "a", ("gone",)), Transition("t", "a", ("c",)), Transition("u", "gone", ("a",)))
    drawing = drawn(Project(machines=(Machine("door", states, transitions),)), "door").drawing
    assert {ref.id for ref in drawing.nodes} == {"a", "b", "c", "d"}


def test_very_deep_nesting_is_drawn():
    states = tuple(State(f"s{n}", parent=f"s{n - 1}" if n else "") for n in range(1200))
    assert len(drawn(Project(machines=(Machine("door", states),)), "door").drawing.nodes) == 1200


NASTY = '</text><script>"&\\N}->{ \x00\ud800\u2028' + "W" * 400


def test_users_text_stays_text_and_never_reaches_graphviz():
    project = replace(door(placed=False), rules=home().rules)
    for ref in (LIGHT, LAMP, state("open"), Ref("machine", "door")):
        project, _ = edits.rename(project, ref, NASTY)
    for machine, diagram in (("", RuleDiagram()), (NASTY, StateDiagram(NASTY))):
        assert "script" not in repr(next(diagram.update(project)))
        root = ElementTree.fromstring(diagram_svg(project, machine).encode())
        assert any("</text><script>" in words for words in root.itertext())
        assert not [each for each in root.iter() if "script" in each.tag]


def test_an_svg_shows_marks():
    marked = diagram_svg(door(), "door", [Finding("dead_end", "error", "", elements=(state("open"), arrow("t2")))])
    assert marked.count("#c92a2a") > 2 and "#c92a2a" not in diagram_svg(door(), "door")


@pytest.mark.parametrize(
    "words", ["", "short", "a b " * 90, "x" * 10**6, "light.a_long_name." * 20, "灯" * 99, "a\n\nb\nc\nd"], ids=len
)
def test_wrapped_text_fits(words):
    lines, width = text.wrap(words, text.BODY, 150, 3)
    assert 1 <= len(lines) <= 3 and max(text.width(line, text.BODY) for line in lines) == width <= 150
    assert lines[-1].endswith("…") == (len(words) > 5)


def test_a_variable_that_many_rules_use_is_one_hub_and_not_every_pair():
    found = answer(
        BuildInteractionGraph([(f"r{n}", ("v",), ("v",)) for n in range(50)], [[f"r{n}" for n in range(50)]])
    )
    assert (found.hubs, len(found.touches)) == ((("v", "r0"),), 100)


def test_a_neighbourhood_has_a_radius_and_does_not_spread_through_what_is_only_read():
    chain = [(f"r{n}", (f"v{n}", "input"), (f"v{n + 1}",)) for n in range(5)]
    found = answer(BuildInteractionGraph(chain, [[name for name, _, _ in chain]], Filter(around=("r0",), steps=2)))
    assert found.partitions[0].shown == ("r0", "r1", "r2")


def test_no_edge_joins_two_partitions():
    footprints = [(name, (), ("notify()", name[0])) for name in ("a1", "a2", "b1", "b2", "lone")]
    found = answer(BuildInteractionGraph(footprints, [["a1", "a2"], ["b1", "b2"], ["lone"]]))
    assert [(each.source, each.target) for each in found.touches] == [("a1", "a2"), ("b1", "b2")]


def test_partitions_that_only_read_the_same_card_stand_side_by_side():
    rules = [
        rule(f"r{cart}{n}", f"env.hour > {n} and c{cart}.battery > 9", f"c{cart}.goal := {n}")
        for cart in range(4)
        for n in range(3)
    ]
    bounds = drawn(Project(rules=tuple(rules))).drawing.bounds
    assert bounds.height < 800 and bounds.width < 2.5 * 800


def test_a_far_link_goes_around_the_cards_wherever_they_move():
    project = many_rules(60)
    diagram = drawn(project)
    drawing = diagram.drawing

    def crossed():
        routes = [drawing.route_of(edge) for edge in drawing.edges.values() if edge.far]
        assert routes
        return [ref for ref, node in drawing.nodes.items() if any(passes(each, node.box.grown(-1)) for each in routes)]

    assert crossed() == []
    line = drawing.route_of(next(edge for edge in drawing.edges.values() if edge.far)).lines[0]
    finish(diagram.update(edits.move(project, diagram.unstored() | {Ref("rule", "rule59"): line[len(line) // 2]})))
    assert crossed() == []


def test_the_label_of_an_eager_transition_says_so():
    assert transition_label(Transition("t", "a", ("b",), eager=True)).lines == (("event", "at once"),)
