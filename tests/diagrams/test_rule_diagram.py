from msgspec.structs import replace

from tests.diagrams.inspecting import drawn, overlaps
from tests.diagrams.samples import (
    home,
    many_rules,
    rule,
)
from workbench.diagrams.diagram import finish
from workbench.model import edits
from workbench.model.project import Project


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


def test_partitions_that_only_read_the_same_card_stand_side_by_side():
    rules = [
        rule(f"r{cart}{n}", f"env.hour > {n} and c{cart}.battery > 9", f"c{cart}.goal := {n}")
        for cart in range(4)
        for n in range(3)
    ]
    bounds = drawn(Project(rules=tuple(rules))).drawing.bounds
    assert bounds.height < 800 and bounds.width < 2.5 * 800
