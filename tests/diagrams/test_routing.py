from tests.diagrams.inspecting import crossings, drawn, overlaps
from tests.diagrams.samples import (
    FAN,
    LAMP,
    door,
    home,
    many_rules,
    transition,
)
from workbench.diagrams.diagram import finish
from workbench.diagrams.routing import passes
from workbench.model import edits
from workbench.model.refs import Ref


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
