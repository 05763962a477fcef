from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from tests.diagrams.samples import COOL, FAN, HALL, LAMP, LIGHT, arrow, door, home, rule, state
from workbench.checks.machine_validation import machine_problems
from workbench.formats import project_file
from workbench.language.printing import show_steps
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref

SHIFT = Qt.KeyboardModifier.ShiftModifier


def boxes(hand):
    return {ref: node.box for ref, node in hand.canvas.drawing.nodes.items()}


def test_an_import_opens_laid_out_and_unmodified(hand, document):
    hand.open(home(placed=False))
    assert hand.box(HALL).right < hand.box(LIGHT).left < hand.box(LIGHT).right < hand.box(LAMP).left
    assert hand.canvas.in_view.encloses(hand.canvas.drawing.bounds)
    assert not document.modified and not document.project.layout.positions


def test_the_first_move_keeps_everything_else_in_place_through_save_and_undo(hand, user, document):
    hand.open(door(placed=False))
    before = boxes(hand)
    hand.drag(hand.node(state("open")), hand.node(state("open")) + QPoint(0, -80))
    moved, edges, saved = boxes(hand), dict(hand.canvas.drawing.edges), project_file.write(document.project)
    assert [ref for ref in before if before[ref] != moved[ref]] == [state("open")]
    user.press("Ctrl+Z")
    assert boxes(hand) == before and not document.modified
    hand.open(project_file.read(saved))
    assert boxes(hand) == moved
    assert hand.canvas.drawing.edges == edges


def test_selecting_by_band_click_and_key(hand, user, document):
    hand.open(home())
    hand.drag(hand.at((230, -10)), hand.at((300, 200)))
    assert set(document.selection) == {LIGHT, COOL}
    hand.click(hand.node(LAMP), modifiers=SHIFT)
    hand.click(hand.node(COOL), modifiers=SHIFT)
    assert set(document.selection) == {LIGHT, LAMP}
    user.press("Ctrl+Shift+G")
    assert len(document.selection) == 5
    user.press("Escape")
    assert document.selection == ()
    user.press("Ctrl+A", "Delete")
    assert not hand.canvas.drawing.nodes


def test_a_selection_moves_together_onto_the_grid_in_one_step(hand, document):
    hand.open(home())
    document.select([LAMP, FAN])
    hand.drag(hand.node(LAMP), hand.node(LAMP) + QPoint(59, 27))
    assert (hand.box(LAMP).corner, hand.box(FAN).corner) == ((656, 24), (656, 184))
    assert document.undo_stack.count() == 1


def test_a_drag_snaps_to_a_neighbours_side(hand):
    hand.open(edits.move(home(), {FAN: (643, 160)}))
    hand.drag(hand.node(LAMP), hand.node(LAMP) + QPoint(40, 24))
    assert hand.box(LAMP).left == 643


def test_nudges_in_a_row_are_one_step(hand, user, document):
    hand.open(home())
    hand.click(hand.node(FAN))
    user.press("Right", "Right", "Shift+Down")
    assert hand.box(FAN).corner == (616, 200)
    assert document.undo_stack.count() == 1


def test_align_and_distribute(hand, document, shell):
    hand.open(home())
    assert "at least 2" in shell.actions["arrange.top"].reason
    document.select([HALL, LIGHT, LAMP])
    hand.choose(hand.node(HALL), "Align Top")
    hand.choose(hand.node(HALL), "Distribute Horizontally")
    hall, light, lamp = map(hand.box, (HALL, LIGHT, LAMP))
    assert hall.top == light.top == lamp.top
    assert abs((light.left - hall.right) - (lamp.left - light.right)) <= 1


def test_auto_layout_is_one_step_and_drops_bends(hand, user, document):
    messy = edits.bend(door(), {arrow("t2"): ((900, 900),)})
    hand.open(messy)
    before = boxes(hand)
    user.press("Ctrl+L")
    assert boxes(hand) != before and not document.project.layout.bends
    assert hand.canvas.in_view.encloses(hand.canvas.drawing.bounds)
    user.press("Ctrl+Z")
    assert document.project is messy and boxes(hand) == before


def test_paste_into_another_project_keeps_the_arrangement_and_takes_fresh_names(hand, user, document):
    hand.open(home())
    document.select([LIGHT, LAMP])
    user.press("Ctrl+C")
    hand.open(Project(rules=(rule("light", "", "lamp.level := 1"),)))
    hand.choose(QPoint(30, 20), "Paste Here")
    light, lamp = Ref("rule", "light_2"), Ref("thing", "lamp_2")
    assert set(document.selection) == {light, lamp}
    assert show_steps(edits.rule_of(document.project, "light_2").then) == 'lamp_2.state := "on"'
    assert (hand.box(lamp).left - hand.box(light).left, hand.box(lamp).top) == (344, hand.box(light).top)


def test_states_are_cut_pasted_and_duplicated_with_their_transitions(hand, user, document):
    hand.open(door())
    document.select([state("closed"), state("open")])
    user.press("Ctrl+D")
    assert document.selection == (state("closed_2"), state("open_2"))
    user.press("Ctrl+X")
    assert len(document.project.machines[0].states) == 4
    user.press("Ctrl+V")
    pasted = [each for each in document.project.machines[0].transitions if each.source == "closed_2"]
    assert [(each.targets, each.events) for each in pasted] == [(("open_2",), ("push",))]
    assert machine_problems(document.project) == []


def test_states_pasted_among_the_rules_become_a_machine(hand, user, document):
    hand.open(door())
    user.press("Ctrl+A", "Ctrl+C")
    hand.open(home())
    user.press("Ctrl+V")
    assert hand.tabs.current == Ref("machine", "door")
    assert hand.box(state("open")).left - hand.box(state("closed")).left == 344


def test_pasting_other_text_says_so(hand, user, document, shell):
    QApplication.clipboard().setText("hello")
    user.press("Ctrl+V")
    assert "clipboard holds nothing" in shell.window.statusBar().currentMessage()
    assert not document.modified


def test_a_rule_renamed_elsewhere_keeps_its_automatic_place(hand, document):
    hand.open(home(placed=False))
    before = hand.box(LIGHT).corner
    document.apply("Rename", edits.rename(document.project, LIGHT, "shine")[0])
    assert hand.box(Ref("rule", "shine")).corner == before


def test_a_rule_added_elsewhere_appears_beside_what_it_reads(hand, document):
    hand.open(home())
    before = boxes(hand)
    document.apply("Add", replace(document.project, rules=(*document.project.rules, rule("more", "fan.speed > 1", ""))))
    assert hand.box(Ref("rule", "more")).left > hand.box(FAN).right
    assert before.items() <= boxes(hand).items()


def test_a_drag_past_the_edge_scrolls_the_canvas(hand, user):
    hand.open(home())
    seen, outside = hand.canvas.in_view, QPoint(hand.canvas.width() + 60, 200)
    hand.drag(hand.node(FAN), outside, release=False)
    user.wait_until(lambda: hand.canvas.in_view.right > seen.right + 100)
    user.release(hand.canvas, outside)
    assert hand.box(FAN).left > seen.right
