"""Frames of the canvas, and opening and editing large diagrams."""

import itertools
import time

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, QPointF, Qt, QTimer

from tests.diagrams.samples import many_rules, random_machine, rule
from tests.ui.canvas.conftest import features, hand  # noqa: F401
from tests.ui.conftest import document, loop, open_window, shell, user  # noqa: F401
from workbench.diagrams.diagram import finish
from workbench.diagrams.rule_diagram import RuleDiagram
from workbench.diagrams.state_diagram import StateDiagram
from workbench.model import edits
from workbench.ui.canvas.camera import Camera

# ruff: noqa: F811

SCENES = {
    "2000 cards": lambda: many_rules(1070),
    "20000 cards": lambda: many_rules(10_700),
    "2000 states": lambda: random_machine(2000, nesting=0),
}
scenes = pytest.mark.parametrize("scene", SCENES)
zooms = pytest.mark.parametrize("zoom", ["working", "everything"])


def staged(hand, scene, zoom):
    hand.open(SCENES[scene]())
    canvas = hand.canvas
    assert len(canvas.drawing.nodes) >= 2000
    canvas.fit()
    if zoom == "working":
        canvas.look(Camera.centred(canvas.drawing.bounds.centre, 1, canvas.extent))
    paint_in_full(canvas)
    return canvas


def paint_in_full(canvas):
    canvas.repaint()
    while not canvas.backdrop.complete:
        canvas.repaint()


@scenes
@zooms
def test_a_frame_of_panning(benchmark, hand, scene, zoom):
    canvas = staged(hand, scene, zoom)
    steps = itertools.cycle([(14, 6)] * 40 + [(-14, -6)] * 40)

    def frame():
        canvas.look(canvas.camera.panned(next(steps)))
        canvas.repaint()

    benchmark.pedantic(frame, rounds=80)


@scenes
@zooms
def test_a_frame_of_zooming(benchmark, hand, scene, zoom):
    canvas = staged(hand, scene, zoom)
    steps = itertools.cycle([0.97] * 15 + [1 / 0.97] * 15)

    def frame():
        canvas.zoom_by(next(steps))
        canvas.repaint()

    benchmark.pedantic(frame, rounds=60)


@scenes
@zooms
def test_a_frame_of_dragging(benchmark, hand, scene, zoom):
    canvas = staged(hand, scene, zoom)
    middle = canvas.in_view.centre
    nodes = canvas.drawing.nodes_in(canvas.in_view)
    grabbed = min(nodes, key=lambda node: abs(node.box.left - middle[0]) + abs(node.box.top - middle[1]))
    start = hand.node(grabbed.figure.ref)
    hand.drag(start, start + QPoint(12, 12), release=False)
    assert grabbed.figure.ref in canvas.hidden
    offsets = itertools.count()

    def frame():
        canvas.drag_to(QPointF(start + QPoint(2, 1) * next(offsets)), Qt.KeyboardModifier.NoModifier)
        canvas.repaint()

    benchmark.pedantic(frame, rounds=60)


@scenes
@zooms
def test_painting_everything_in_view_afresh(benchmark, hand, scene, zoom):
    """How long the picture takes to become sharp after a zoom, over as many frames as that needs."""
    canvas = staged(hand, scene, zoom)
    benchmark.pedantic(paint_in_full, setup=lambda: (canvas.backdrop.spoil_all(), ((canvas,), {}))[1], rounds=5)


@pytest.mark.parametrize("rules", [1000, 10_000])
def test_opening_rules_without_a_layout(benchmark, hand, pool, rules):
    project, beats = many_rules(rules), []
    hand.open(many_rules(10))
    heart = QTimer(interval=1, timerType=Qt.TimerType.PreciseTimer)
    heart.timeout.connect(lambda: beats.append(time.perf_counter()))
    heart.start()

    def opening():
        hand.open(project)
        paint_in_full(hand.canvas)

    benchmark.pedantic(opening, rounds=1)
    heart.stop()
    benchmark.extra_info["longest_stall_ms"] = round(max(b - a for a, b in itertools.pairwise(beats)) * 1000)
    assert len(hand.canvas.drawing.nodes) > rules


@pytest.mark.parametrize("rules", [1000, 10_000])
def test_following_an_edit_of_one_rule(benchmark, rules):
    project, diagram, numbers = many_rules(rules), RuleDiagram(), itertools.count()
    finish(diagram.update(project))

    def edited():
        return (edits.put_rule(project, rule("rule7", f"sensor1_0.level > {next(numbers)}", "")),), {}

    benchmark.pedantic(lambda changed: finish(diagram.update(changed)), setup=edited, rounds=20)


@pytest.mark.parametrize("states", [50, 500, 5000])
def test_laying_out_a_machine(benchmark, states):
    project = random_machine(states)
    benchmark.pedantic(lambda: finish(StateDiagram("door").update(replace(project))), rounds=2)
