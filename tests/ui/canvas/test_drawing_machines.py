from itertools import pairwise

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint

from tests.diagrams.samples import arrow, door, state
from workbench.checks.machine_validation import machine_problems
from workbench.language.printing import show, show_label, show_property
from workbench.model import edits
from workbench.model.refs import Ref
from workbench.ui.canvas.tabs import DiagramTabs


def arrows(document):
    return {(each.source, *each.targets): show_label(each) for each in document.project.machines[0].transitions}


def parent_of(document, name):
    return edits.state_of(document.project, state(name)).parent


def test_a_machine_is_drawn_from_nothing_and_is_valid_at_each_step(hand, user, document):
    user.click("New machine")
    assert machine_problems(document.project) == []
    idle = hand.state("idle")
    hand.drag(hand.handle(idle), hand.at((300, 20)))
    hand.enter("busy")
    hand.drag(hand.handle(hand.state("busy"), (0, 1)), hand.node(idle))
    hand.enter("done")
    hand.double_click(hand.at((40, 160)))
    hand.enter("broken")
    assert arrows(document) == {("initial", "idle"): "", ("idle", "busy"): "", ("busy", "idle"): "done"}
    assert hand.state("broken") in hand.canvas.drawing.nodes
    assert machine_problems(document.project) == []


def test_a_click_on_a_handle_adds_a_connected_state_on_that_side(hand, document):
    hand.open(door())
    hand.click(hand.handle(state("locked")))
    hand.enter("jammed")
    assert ("locked", "jammed") in arrows(document)
    assert hand.box(state("jammed")).left > hand.box(state("locked")).right


def test_a_drag_back_onto_the_state_makes_a_loop(hand, document):
    hand.open(door())
    hand.drag(hand.handle(state("open")), hand.node(state("open")))
    hand.enter("wave [n < 3] / n := n + 1")
    assert arrows(document)["open", "open"] == "wave [n < 3] / n := n + 1"


def test_a_label_is_typed_in_place(hand, document):
    hand.open(door())
    hand.double_click(hand.label(arrow("t2")))
    hand.enter("push [x >")
    assert hand.canvas.editor.field.field.error.isVisible() and not document.modified
    hand.enter("after 5s / x := 0")
    assert arrows(document)["closed", "open"] == "after 5s / x := 0"


def test_an_imported_prose_label_stays_prose_until_it_is_ours(hand, document):
    project = door()
    prose = replace(project.machines[0].transitions[1], events=(), label="someone pushes it")
    hand.open(edits.put_transition(project, "door", prose))
    for typed, label, events in (("someone leans on it", "someone leans on it", ()), ("push", "", ("push",))):
        hand.double_click(hand.label(arrow("t2")))
        hand.enter(typed)
        changed = edits.transition_of(document.project, arrow("t2"))
        assert (changed.label, changed.events) == (label, events)


@pytest.mark.parametrize(("share", "ends"), [(1, ("closed", "locked")), (0, ("locked", "open"))])
def test_either_end_is_retargeted(hand, document, share, ends):
    hand.open(door())
    hand.click(hand.label(arrow("t2")))
    hand.drag(hand.edge(arrow("t2"), share), hand.node(state("locked")))
    changed = edits.transition_of(document.project, arrow("t2"))
    assert (changed.source, *changed.targets, *changed.events) == (*ends, "push")


def test_a_transition_into_the_initial_dot_is_refused(hand, document, shell):
    hand.open(door())
    hand.drag(hand.handle(state("locked")), hand.at(hand.box(state("initial")).centre))
    assert not document.modified
    assert "initial dot" in shell.window.statusBar().currentMessage()


def test_a_state_is_dragged_into_another_and_out_again(hand, document):
    hand.open(door())
    hand.drag(hand.node(state("locked")), hand.node(state("open")))
    assert parent_of(document, "locked") == "open"
    assert hand.box(state("open")).encloses(hand.box(state("locked")))
    assert machine_problems(document.project) == [] and document.undo_stack.count() == 1
    hand.drag(hand.node(state("locked")), hand.at((90, 220)))
    assert parent_of(document, "locked") == ""
    assert {each.id for each in document.project.machines[0].states} == {"initial", "closed", "open", "locked"}


def nested():
    return edits.move(edits.reparent(door(), "door", ["locked"], "open"), {state("locked"): (440, 80)})


def test_a_container_moves_with_its_children_also_while_collapsed(hand, user):
    hand.open(nested())
    before = hand.box(state("locked"))
    hand.click(hand.node(state("open")))
    user.press("X")
    assert state("locked") not in hand.canvas.drawing.nodes
    assert hand.canvas.drawing.edges[arrow("t3")].targets[0].ref == state("open")
    user.press("Shift+Down", "X")
    assert hand.box(state("locked")) == before.moved((0, 40))


def test_a_double_click_inside_a_container_adds_a_child(hand, document):
    hand.open(nested())
    box = hand.box(state("open"))
    hand.double_click(hand.at((box.right - 24, box.bottom - 10)))
    hand.enter("ajar")
    assert parent_of(document, "ajar") == "open"
    assert not hand.box(state("ajar")).meets(hand.box(state("locked")))


def test_bends_are_made_moved_and_removed(hand, document):
    hand.open(door())
    hand.drag(hand.edge(arrow("t2"), 0.25), hand.at((240, 120)))
    assert document.project.layout.bends == {arrow("t2"): ((240, 120),)}
    hand.drag(hand.at((240, 120)), hand.at((280, 144)))
    assert (280, 144) in hand.canvas.drawing.route_of(hand.canvas.drawing.edges[arrow("t2")]).curves[0]
    hand.double_click(hand.at((280, 144)))
    assert document.project.layout.bends == {}


def test_a_label_stays_where_it_is_dropped_and_follows_the_arrow_keys(hand, user):
    hand.open(door())
    target = hand.at((270, 90))
    hand.drag(hand.label(arrow("t2")), target)
    assert (hand.label(arrow("t2")) - target).manhattanLength() <= 1
    user.press("Shift+Down")
    assert (hand.label(arrow("t2")) - target - QPoint(0, 40)).manhattanLength() <= 1


@pytest.mark.parametrize("gesture", ["connect", "retarget", "nest", "bend", "label"])
def test_escape_cancels(hand, user, document, gesture):
    hand.open(door())
    hand.click(hand.label(arrow("t2")))
    start = {
        "connect": lambda: hand.handle(state("open"), (0, 1)),
        "retarget": lambda: hand.edge(arrow("t2"), 1),
        "nest": lambda: hand.node(state("open")),
        "bend": lambda: hand.edge(arrow("t2"), 0.25),
        "label": lambda: hand.label(arrow("t2")),
    }[gesture]()
    hand.drag(start, hand.node(state("locked")), release=False)
    assert hand.canvas.gesture is not None
    user.press("Escape")
    user.release(hand.canvas, hand.node(state("locked")))
    assert not document.modified and not hand.canvas.hidden


def test_the_menu_of_a_state_asks_questions_once(hand, document):
    hand.open(door())
    for title in ("Can This Be Reached?", "This Never Happens", "This Never Happens"):
        hand.choose(hand.node(state("open")), title)
    assert list(map(show_property, document.project.properties)) == ["reachable door is open", "never door is open"]


def test_the_menu_of_a_state_sets_its_details(hand, document):
    hand.open(door())
    hand.choose(hand.node(state("open")), "Invariant…")
    hand.enter("x <= 5")
    for title in ("Make Urgent", "Start Here"):
        hand.choose(hand.node(state("open")), title)
    hand.choose(hand.node(state("locked")), "Make Final")
    changed = edits.state_of(document.project, state("open"))
    assert (show(changed.invariant), changed.urgent) == ("x <= 5", True)
    assert ("initial", "open") in arrows(document)
    assert edits.state_of(document.project, state("locked")).kind == "final"


def test_the_menu_adds_a_child_and_makes_its_parent_parallel(hand, document):
    hand.open(door())
    hand.choose(hand.node(state("open")), "Add State Inside")
    hand.enter("left")
    hand.choose(hand.node(state("open")), "Make Parallel")
    assert parent_of(document, "left") == "open"
    assert hand.canvas.drawing.nodes[state("left")].figure.shape == "region"
    assert machine_problems(document.project) == []


def test_a_machine_is_drawn_by_keyboard_alone(hand, user, document):
    user.press("Ctrl+M")
    user.type("pump")
    user.press("Return")
    assert [each.id for each in document.project.machines] == ["pump"]
    while document.selection != (hand.state("idle"),):
        user.press("Ctrl+Right")
    user.press("C")
    hand.enter("busy")
    hand.enter("start")
    assert arrows(document)["idle", "busy"] == "start"
    assert document.undo_stack.count() == 2
    user.press("Ctrl+Right")
    assert hand.canvas.accessibleDescription() == "State busy"
    user.press("]")
    assert hand.canvas.accessibleDescription() == "idle → busy\nstart"
    user.press("Delete")
    assert ("idle", "busy") not in arrows(document)


def test_a_machine_is_renamed_on_its_tab_and_keeps_its_layout(hand, user, document):
    hand.open(door())
    user.double_click(hand.tabs.bar, hand.tabs.bar.tabRect(1).center())
    hand.enter("R&D gate")
    assert hand.tabs.current == Ref("machine", "R&D gate")
    assert hand.tabs.bar.tabText(1) == "R&&D gate"
    assert hand.box(hand.state("open")).corner == (400, 0)
    user.press("Ctrl+Z")
    assert hand.tabs.current == Ref("machine", "door")


def test_a_label_that_a_move_leaves_behind_another_state_goes_back_to_its_line(hand, document):
    hand.open(edits.move(door(), {state("locked"): (300, 120), arrow("t2"): (0, 200), arrow("t3"): (-10, 0)}))
    hand.drag(hand.node(state("closed")), hand.node(state("closed")) + QPoint(0, -56))
    assert arrow("t2") not in document.project.layout.positions
    assert document.project.layout.positions[arrow("t3")] == (-10, 0)


def test_the_letters_that_add_cards_work_only_away_from_a_machine(hand, user, document):
    hand.open(door())
    user.press("R", "T", "A")
    assert not document.modified and hand.canvas.diagram.machine
    hand.open_tab("Rules")
    user.press("R")
    assert len(document.project.rules) == 1


def test_states_that_are_made_by_keyboard_come_into_view(hand, user):
    user.press("Ctrl+M", "Return")
    for source, target in pairwise(["idle", *"abcde"]):
        hand.document.select([hand.state(source)])
        user.press("C")
        hand.enter(target)
        user.press("Return")
        assert hand.canvas.in_view.encloses(hand.box(hand.state(target)))


def test_a_duplicated_container_is_selected_alone_and_so_can_be_renamed(hand, user, document):
    hand.open(edits.reparent(door(), "door", ["open"], "locked"))
    document.select([state("locked")])
    user.press("Ctrl+D")
    assert hand.canvas.selected_nodes() == [state("locked_2")]


def test_a_state_is_dragged_into_its_grandparent(hand, document):
    project, inner = edits.add_state(nested(), "door", parent="locked", name="bolt", at=(460, 130))
    project, _ = edits.add_state(project, "door", parent="locked", name="latch", at=(600, 130))
    hand.open(project)
    middle, outer = hand.box(state("locked")), hand.box(state("open"))
    hand.drag(hand.node(inner), hand.at((middle.centre[0], (middle.bottom + outer.bottom) / 2)))
    assert parent_of(document, "bolt") == "open"


def test_machines_side_by_side(hand, user, document, shell):
    hand.open(edits.add_machine(door(), "bell")[0])
    tabs = shell.service(DiagramTabs)
    user.click("Machines Side by Side")
    user.settle()
    first, second = (tabs.pages[Ref("machine", name)] for name in ("door", "bell"))
    assert first.isVisible() and second.isVisible() and first.geometry().right() < second.geometry().left()
    user.click(second.canvas, QPoint(5, 5))
    assert tabs.current.id == "bell" and first.isVisible()
    user.click("Machines Side by Side")
    assert second.isVisible() and not first.isVisible()
