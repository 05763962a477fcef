"""Draws a project, and finds what collides in the drawing."""

from itertools import combinations, pairwise

from workbench.diagrams.diagram import finish
from workbench.diagrams.rule_diagram import RuleDiagram
from workbench.diagrams.state_diagram import StateDiagram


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
