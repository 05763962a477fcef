import weakref
from xml.etree import ElementTree

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QEvent, QPoint, QPointF, Qt
from PySide6.QtGui import QImage, QWheelEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from tests.diagrams.samples import COOL, FAN, HALL, LAMP, LIGHT, arrow, door, home, many_rules, rule, state
from workbench.diagrams.interaction_diagram import partition_ref
from workbench.model import edits
from workbench.model.expressions import Var, constant
from workbench.model.findings import Finding
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.canvas.camera import Camera
from workbench.ui.canvas.page import INTERACTIONS, RULES
from workbench.ui.document import Marks, Spotlight
from workbench.ui.shell import planner_on
from workbench.ui.widgets.qt_surface import rect_of

DIM = Ref("rule", "dim")
LAMP_STATE = Var("thing", "lamp", "state")
CLASH = Finding("state_conflict", "error", "They clash.", ("light", "dim"), LAMP_STATE)


def clashing():
    return edits.add_rule(home(), rule("dim", 'lamp.state == "on"', 'lamp.state := "off"'), (256, 300))[0]


def wheel(canvas, point, turn, modifiers=Qt.KeyboardModifier.NoModifier):
    at, nothing = QPointF(point), Qt.MouseButton.NoButton
    event = QWheelEvent(at, at, QPoint(), QPoint(0, turn), nothing, modifiers, Qt.ScrollPhase.NoScrollPhase, False)
    QApplication.sendEvent(canvas, event)


def picture(hand):
    canvas = hand.canvas
    canvas.repaint()
    while not canvas.backdrop.complete:
        canvas.repaint()
    return canvas.grab().toImage()


def pixels_of(hand, color):
    image = picture(hand).convertToFormat(QImage.Format.Format_RGB888)
    return bytes(image.constBits()).count(bytes(theme.color(color).getRgb()[:3]))


def test_the_wheel_pans_and_with_control_zooms_around_the_pointer(hand, user):
    hand.open(home())
    before = hand.node(FAN)
    wheel(hand.canvas, before, 240, Qt.KeyboardModifier.ControlModifier)
    assert hand.canvas.camera.zoom == pytest.approx(1.44) and (hand.node(FAN) - before).manhattanLength() <= 1
    wheel(hand.canvas, before, -120)
    assert hand.node(FAN).y() < before.y()
    user.press("F")
    assert hand.canvas.in_view.encloses(hand.canvas.drawing.bounds)
    user.press("Ctrl+-", "Ctrl+0")
    assert hand.canvas.camera.zoom == pytest.approx(1)


def test_the_middle_button_and_the_space_bar_pan_and_escape_takes_it_back(hand, user, document):
    hand.open(home())
    start = hand.node(FAN)
    hand.drag(start, start + QPoint(-40, 20), button=Qt.MouseButton.MiddleButton)
    assert hand.node(FAN) == start + QPoint(-40, 20)
    QTest.keyPress(hand.canvas, Qt.Key.Key_Space)
    hand.drag(hand.node(FAN), start, release=False)
    assert hand.node(FAN) == start
    user.press("Escape")
    user.release(hand.canvas, start)
    assert hand.node(FAN) == start + QPoint(-40, 20) and not document.modified


def test_the_minimap_shows_when_much_is_out_of_view_and_moves_the_view(hand, user):
    hand.open(home())
    minimap = hand.tabs.pages[RULES].minimap
    hand.canvas.look(Camera(2, 5000, 0))
    user.wait_until(minimap.isVisible)
    user.click(minimap)
    assert hand.canvas.drawing.bounds.holds(hand.canvas.in_view.centre)
    user.press("F")
    assert not minimap.isVisible()
    hand.canvas.look(hand.canvas.camera.panned((-hand.at(hand.canvas.drawing.bounds.corner).x() - 40, 0)))
    assert not minimap.isVisible()


def test_reveal_opens_the_right_tab_and_brings_the_element_into_view(hand, document):
    hand.open(replace(edits.move(door(), {state("open"): (9000, 4000)}), rules=home().rules))
    document.reveal([state("open")])
    assert hand.canvas.in_view.encloses(hand.box(state("open"))) and hand.canvas.camera.zoom >= 0.5
    document.reveal([Ref("variable", "lamp.state")])
    assert hand.tabs.current == RULES and hand.canvas.emphasis.selected_variables == {LAMP_STATE}


def test_a_finding_marks_its_rules_and_only_the_links_that_clash_and_fades_when_stale(hand, document):
    hand.open(clashing())
    assert pixels_of(hand, "error") == 0
    marks = Marks({LIGHT: "error", DIM: "error"}, False, {LIGHT: "<i>They</i> clash."}, (CLASH,))
    document.set_marks(marks)
    links = {(key.user, key.style) for key in hand.canvas.emphasis.marks if not isinstance(key, Ref)}
    assert links == {(LIGHT, "action"), (DIM, "action")}
    assert pixels_of(hand, "error") > 500
    assert "<i>They</i> clash." in hand.canvas.explain(hand.canvas.hit_at(QPointF(hand.node(LIGHT))))
    document.set_marks(replace(marks, stale=True))
    assert pixels_of(hand, "error") == 0 and LIGHT in hand.canvas.emphasis.marks


def test_a_collapsed_state_shows_the_findings_inside_it(hand, document):
    hand.open(edits.collapse(edits.reparent(door(), "door", ["locked"], "open"), [state("open")]))
    document.set_marks(Marks({state("locked"): "warning"}))
    assert hand.canvas.emphasis.marks == {state("open"): "warning"}


def test_the_spotlight_goes_to_what_fired_and_shows_values(hand, document):
    hand.open(replace(door(), rules=home().rules))
    document.set_spotlight(Spotlight(frozenset({state("open")}), frozenset({arrow("t2")})))
    assert hand.tabs.current == Ref("machine", "door") and pixels_of(hand, "success_soft") > 1000
    document.set_spotlight(Spotlight(fired=frozenset({LIGHT}), values={LAMP_STATE: constant("on")}))
    assert hand.tabs.current == RULES and hand.canvas.emphasis.values == {LAMP_STATE: '"on"'}
    document.set_spotlight(None)
    assert pixels_of(hand, "success_soft") == 0


@pytest.mark.parametrize("project", [clashing(), door()], ids=["rules", "machine"])
def test_repainting_only_what_changed_leaves_no_traces(hand, user, document, project):
    hand.open(project)
    first, second = list(hand.canvas.drawing.nodes)[1:3]
    picture(hand)
    for change in (
        lambda: hand.drag(hand.node(first), hand.node(first) + QPoint(90, 110)),
        lambda: document.set_marks(Marks({second: "error"}, findings=(CLASH,))),
        lambda: wheel(hand.canvas, QPoint(), 60),
        lambda: document.select([second]),
        lambda: user.press("Delete"),
        lambda: user.press("Ctrl+Z", "Ctrl+Z", "Escape"),
    ):
        change()
        patched = picture(hand)
        hand.canvas.backdrop.spoil_all()
        fresh = picture(hand)
        # Clipping changes the smoothing of an edge by a shade or two.
        assert max(map(abs, map(int.__sub__, bytes(patched.constBits())[::4], bytes(fresh.constBits())[::4]))) < 40


def test_the_theme_repaints_the_canvas(hand):
    hand.open(home())
    try:
        theme.set_mode("dark")
        assert picture(hand).pixelColor(1, 1).name() in (theme.colors().canvas, theme.colors().grid)
    finally:
        theme.set_mode("light")


def test_a_diagram_appears_although_no_worker_can_lay_it_out(hand, shell, pool):
    shell.planner = planner_on(type(pool)())
    shell.pool.close()
    hand.open(home(placed=False))
    assert hand.box(LIGHT).right < hand.box(LAMP).left


def test_the_interaction_graph_filters(hand, user, document):
    hand.open(clashing())
    hand.open_tab("Interactions")

    def shown():
        drawing = hand.canvas.drawing
        return {ref for ref in drawing.nodes if ref.kind == "rule"}, sorted(
            each.style for each in drawing.edges.values()
        )

    assert shown() == ({LIGHT, DIM, COOL}, ["feeds", "shares"])
    user.find("Kind of link").setFocus()
    user.press("Down")
    assert shown() == ({LIGHT, DIM}, ["feeds"])
    user.press("Up")
    hand.choose(hand.node(COOL), "Show Its Neighbourhood")
    assert shown() == ({COOL}, [])
    user.find("Neighbourhood").setCurrentIndex(0)
    hand.choose(hand.node(partition_ref("light")), "Show Only This Partition")
    assert shown()[0] == {LIGHT, DIM} and user.find("Partition").currentText() == "lamp.state (2)"
    hand.double_click(hand.node(DIM))
    assert hand.tabs.current == RULES and document.selection == (DIM,)
    assert not document.modified


def test_a_large_interaction_graph_is_partitions_that_open(hand, user):
    hand.open(many_rules(100))
    user.press("Ctrl+G")
    assert hand.tabs.current == INTERACTIONS
    assert {ref.kind for ref in hand.canvas.drawing.nodes} == {"project"}
    first = hand.canvas.diagram.found.partitions[0]
    hand.double_click(hand.node(partition_ref(first.name)))
    assert {ref.id for ref in hand.canvas.drawing.nodes if ref.kind == "rule"} == set(first.shown)


@pytest.mark.parametrize("suffix", ["svg", "png", "pdf"])
def test_a_diagram_is_exported_whole(hand, user, shell, tmp_path, suffix):
    hand.open(door())
    hand.canvas.look(Camera(3, 900, 900))
    path = tmp_path / f"door.{suffix}"
    shell.actions["file.export_diagram"].trigger()
    user.choose_file(path)
    user.settle()
    if suffix == "svg":
        assert {"closed", "open", "push"} <= set(ElementTree.parse(path).getroot().itertext())
    elif suffix == "png":
        assert QImage(str(path)).width() > 2 * hand.canvas.drawing.bounds.width
    else:
        assert path.read_bytes().startswith(b"%PDF") and b"/Font" in path.read_bytes()


def test_an_export_to_an_unknown_format_says_so(hand, user, shell, tmp_path):
    hand.open(door())
    shell.actions["file.export_diagram"].trigger()
    user.choose_file(tmp_path / "door.gif")
    user.settle()
    assert ".svg, .png or .pdf" in user.banners()[0] and not (tmp_path / "door.gif").exists()


def test_going_to_an_element_makes_it_readable_and_keeps_it_clear_of_the_minimap(hand, user, document):
    hand.open(many_rules(60))
    minimap, wanted = hand.tabs.pages[RULES].minimap, Ref("rule", "rule30")
    hand.canvas.look(Camera.centred(hand.box(wanted).centre, 0.55, hand.canvas.extent))
    user.wait_until(minimap.isVisible)
    document.reveal([wanted])
    assert hand.canvas.camera.zoom == 0.75
    behind = minimap.geometry().center() - hand.at(hand.box(wanted).centre)
    hand.canvas.look(hand.canvas.camera.panned(behind.toTuple()))
    document.reveal([wanted])
    assert hand.canvas.camera.shown_at(hand.box(wanted)).right < minimap.x()


def test_a_far_link_with_no_way_around_a_card_passes_behind_it(hand, user, document, monkeypatch):
    monkeypatch.setattr("workbench.diagrams.drawing._MOST_FAR_OBSTACLES", 0)
    places = {HALL: (0, -900), LIGHT: (1200, -900), FAN: (600, -900)}
    hand.open(edits.move(replace(home(), rules=home().rules + many_rules(31).rules), places))
    hand.canvas.look(Camera.centred(hand.box(FAN).centre, 1, hand.canvas.extent))
    card = rect_of(hand.canvas.camera.shown_at(hand.box(FAN).grown(-2))).toRect()
    before = picture(hand)
    document.select([LIGHT])
    assert picture(hand) != before and picture(hand).copy(card) == before.copy(card)


def test_a_panel_that_grows_does_not_cover_the_selection(hand, shell, document):
    hand.open(home())
    document.select([COOL])
    hand.canvas.look(Camera(1, -90, hand.canvas.height() - hand.box(COOL).bottom - 30))
    shell.window.resize(1366, 560)
    assert hand.canvas.in_view.encloses(hand.box(COOL))


def test_a_project_opens_on_its_diagrams(hand, shell):
    shell.add_view("other", "Other", other := QWidget())
    shell.show_view(other)
    hand.document.load(home())
    assert shell.window.views.currentWidget() is hand.tabs


def test_a_diagram_that_was_all_in_view_stays_so_when_the_canvas_shrinks(hand, shell):
    hand.open(home())
    hand.canvas.look(Camera(1, 20, hand.canvas.height() - hand.canvas.drawing.bounds.bottom - 10))
    shell.window.resize(1366, 600)
    assert hand.canvas.in_view.encloses(hand.canvas.drawing.bounds)


def test_the_diagram_of_a_closed_project_is_freed_at_once(hand, qapp):
    hand.open(home())
    diagram = weakref.ref(hand.canvas.diagram)
    hand.open(clashing())
    qapp.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    assert diagram() is None
