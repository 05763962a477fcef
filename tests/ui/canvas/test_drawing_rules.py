import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint

from tests.diagrams.samples import COOL, FAN, HALL, LAMP, LIGHT, home, rule
from workbench.formats import project_file, rule_json
from workbench.language.expression_parser import Context
from workbench.language.printing import show, show_steps, show_triggers
from workbench.model import edits
from workbench.model.expressions import Var
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Agent, Variable


def text_of(document, name):
    found = edits.rule_of(document.project, name)
    return show(found.when, Context.of(found)), show_steps(found.then, Context.of(found))


def link(hand, user, style):
    return next(key for key in hand.canvas.diagram.links_of(user) if key.style == style)


def test_a_rule_is_drawn_from_nothing(hand, user, document):
    hand.drop("Thing", (140, 100))
    hand.enter("hall")
    hand.click(hand.row(HALL, "+ add"))
    hand.enter("motion")
    hand.double_click(QPoint(480, 110))
    hand.enter("light")
    hand.drag(hand.row(HALL, "motion"), hand.node(LIGHT))
    user.press("Return")
    hand.drag(hand.handle(LIGHT), QPoint(760, 140))
    user.type('lamp.state := "on"')
    user.press("Return")
    user.activate(user.shell.window)
    assert text_of(document, "light") == ("hall.motion", 'lamp.state := "on"')
    assert set(hand.canvas.drawing.nodes) == {HALL, LIGHT, LAMP}
    assert hand.box(HALL).right < hand.box(LIGHT).left < hand.box(LIGHT).right < hand.box(LAMP).left
    assert document.undo_stack.count() == 5
    user.press(*["Ctrl+Z"] * 5)
    assert document.project == Project()
    assert not document.modified


def test_a_new_link_gets_a_value_of_the_right_type_and_typing_replaces_only_that(hand, user, document):
    hand.open(home())
    hand.drag(hand.row(HALL, "temp"), hand.node(LIGHT))
    assert text_of(document, "light")[0] == "hall.motion and hall.temp > 26"
    user.type("18")
    user.press("Return")
    hand.drag(hand.handle(COOL), hand.row(LAMP, "state"))
    user.type('"off"')
    user.press("Return")
    assert text_of(document, "light")[0] == "hall.motion and hall.temp > 18"
    assert text_of(document, "cool")[1] == 'fan.speed := 2; lamp.state := "off"'


def test_a_declared_enumeration_gives_its_first_value(hand, document):
    hand.open(edits.declare(home(), Variable(Var("thing", "lamp", "tone"), "enumeration", ("warm", "cold"))))
    hand.drag(hand.handle(COOL), hand.row(LAMP, "tone"))
    assert text_of(document, "cool")[1].endswith('lamp.tone := "warm"')


def test_a_property_dropped_in_the_open_starts_a_rule(hand, user, document):
    hand.open(home())
    hand.drag(hand.row(HALL, "motion"), hand.at((260, 320)))
    user.press("Escape")
    assert text_of(document, "rule1") == ("hall.motion", "")


def test_a_rule_dropped_on_an_agent_calls_a_tool(hand, user, document):
    project, agent = edits.add_agent(Project(), "doser", "plant", (400, 0))
    project, drawn = edits.add_rule(project, at=(0, 0))
    hand.open(project)
    hand.drag(hand.handle(drawn), hand.node(agent))
    hand.enter("call dose(ml = 5) needs high_impact in de")
    assert edits.rule_of(document.project, drawn.id).agent == Agent("plant", "doser")
    assert link(hand, drawn, "action").port.name == "dose"


def test_typing_replaces_the_made_up_name_of_a_new_tool(hand, user, document):
    project, agent = edits.add_agent(Project(), "doser", "plant", (400, 0))
    project, drawn = edits.add_rule(project, at=(0, 0))
    hand.open(project)
    hand.drag(hand.handle(drawn), hand.node(agent))
    user.type("dose")
    user.press("Return")
    assert text_of(document, drawn.id)[1] == "call dose() needs basic in eu"


@pytest.mark.parametrize("agents", [["doser"], ["doser", "other"]])
def test_a_typed_tool_call_gives_the_rule_to_the_agent_if_there_is_no_doubt_which(hand, user, document, agents):
    project, drawn = edits.add_rule(Project(agents=tuple(Agent("plant", name) for name in agents)), at=(0, 0))
    hand.open(project)
    hand.click(hand.node(drawn))
    user.press("D")
    hand.enter("call dose(ml = 5) needs basic in eu")
    if len(agents) == 1:
        assert edits.rule_of(document.project, drawn.id).agent == Agent("plant", "doser")
    else:
        assert "Drag from the rule" in hand.canvas.editor.field.field.error.text() and not document.modified


def test_another_agents_tool_is_refused(hand, document, shell):
    project, other = edits.add_agent(Project(), "other", "plant", (400, 0))
    project, drawn = edits.add_rule(project, rule("r", "", "", agent=Agent("plant", "doser")), (0, 0))
    hand.open(project)
    hand.drag(hand.handle(drawn), hand.node(other))
    assert document.project is project
    assert "doser" in shell.window.statusBar().currentMessage()


def test_a_link_between_two_rules_is_refused(hand, document, shell):
    hand.open(home())
    hand.drag(hand.handle(LIGHT), hand.node(COOL))
    assert not document.modified
    assert "joins a rule and a property" in shell.window.statusBar().currentMessage()


def test_an_error_stays_open_with_its_reason_and_escape_drops_it(hand, user, document):
    hand.open(home())
    hand.double_click(hand.row(COOL, "hall.temp"))
    hand.enter("hall.temp >")
    field = hand.canvas.editor.field
    assert "Expected a value" in field.field.error.text()
    hand.click(hand.at((450, 120)))
    assert field.is_open and field.field.text() == "hall.temp >"
    user.press("Escape")
    assert not field.is_open and not document.modified


def test_a_click_elsewhere_commits(hand, user, document):
    hand.open(home())
    hand.double_click(hand.row(COOL, "hall.temp"))
    user.type("30")
    hand.click(hand.at((100, 260)))
    assert text_of(document, "cool")[0] == "hall.temp > 30"


def test_names_are_completed(hand, user, document):
    hand.open(home())
    hand.click(hand.node(COOL))
    user.press("W")
    user.type("hall.mo")
    user.press("Tab", "Return")
    assert text_of(document, "cool")[0] == "hall.temp > 26 and hall.motion"


def test_events_and_actions_are_added_by_key_and_empty_text_removes_a_row(hand, user, document):
    hand.open(home())
    hand.click(hand.node(COOL))
    user.press("O")
    hand.enter("at 07:30")
    user.press("D")
    hand.enter("wait 5s")
    hand.double_click(hand.row(COOL, "fan.speed"))
    hand.enter("")
    assert show_triggers(edits.rule_of(document.project, "cool").on) == "at 07:30"
    assert text_of(document, "cool")[1] == "wait 5s"


def test_renaming_a_thing_or_a_property_reaches_every_use(hand, document):
    hand.open(home())
    before = hand.box(HALL).corner
    hand.double_click(hand.node(HALL))
    hand.enter("porch")
    hand.double_click(hand.row(Ref("thing", "porch"), "temp"))
    hand.enter("heat")
    assert [text_of(document, name)[0] for name in ("light", "cool")] == ["porch.motion", "porch.heat > 26"]
    assert hand.box(Ref("thing", "porch")).corner == before


def test_a_taken_name_is_refused_in_place(hand, document):
    hand.open(home())
    hand.double_click(hand.node(LIGHT))
    hand.enter("cool")
    assert "already called" in hand.canvas.editor.field.field.error.text()
    assert not document.modified


def test_deleting_a_link_removes_its_step_and_keeps_the_thing(hand, user, document):
    hand.open(home())
    hand.click(hand.edge(link(hand, COOL, "action")))
    user.press("Delete")
    assert text_of(document, "cool") == ("hall.temp > 26", "")
    assert FAN in hand.canvas.drawing.nodes


def test_a_links_end_moves_to_another_port_with_its_value(hand, document):
    hand.open(home())
    action = link(hand, COOL, "action")
    hand.click(hand.edge(action))
    hand.drag(hand.edge(action, 1), hand.row(LAMP, "state"))
    assert text_of(document, "cool")[1] == "lamp.state := 2"


def test_a_links_end_moves_to_another_rule(hand, user, document):
    hand.open(home())
    condition = link(hand, LIGHT, "condition")
    hand.click(hand.edge(condition))
    hand.drag(hand.edge(condition, 1), hand.node(COOL))
    assert [text_of(document, name)[0] for name in ("light", "cool")] == ["true", "hall.temp > 26 and hall.motion"]


def test_a_card_collapses_and_keeps_its_links(hand, document):
    hand.open(home())
    hand.click(hand.at(hand.canvas.drawing.nodes[LIGHT].fold_box.centre))
    assert document.project.layout.collapsed == {LIGHT}
    assert hand.box(LIGHT).height == 30
    assert len(hand.canvas.drawing.edges_of(LIGHT)) == 2


def test_a_note_is_written_and_changes_no_meaning(hand, user, document):
    hand.open(home())
    hand.drop("Note", (90, 40))
    hand.enter("<b>check</b> & sign")
    assert document.project.layout.notes[0].text == "<b>check</b> & sign"
    assert document.project.means_the_same_as(home())


@pytest.mark.parametrize("gesture", ["condition", "action", "retarget", "move", "band"])
def test_escape_cancels(hand, user, document, gesture):
    hand.open(home())
    action = link(hand, COOL, "action")
    if gesture == "retarget":
        hand.click(hand.edge(action))
    start = {
        "condition": lambda: hand.row(HALL, "temp"),
        "action": lambda: hand.handle(COOL),
        "retarget": lambda: hand.edge(action, 1),
        "move": lambda: hand.node(COOL),
        "band": lambda: hand.at((-10, 0)),
    }[gesture]()
    end = hand.node(LIGHT) if gesture == "condition" else hand.row(LAMP, "state")
    hand.drag(start, end, release=False)
    assert hand.canvas.gesture is not None
    user.press("Escape")
    user.release(hand.canvas, end)
    assert not document.modified and not hand.canvas.hidden
    assert set(document.selection) <= {COOL}


def test_escape_cancels_a_drag_from_the_palette(hand, user, document):
    hand.drop("Rule", (300, 200), release=False)
    assert hand.canvas.gesture is not None
    user.press("Escape")
    button = user.find("Add Rule")
    user.release(button, button.mapFromGlobal(hand.canvas.mapToGlobal(QPoint(300, 200))))
    assert document.project == Project()


def test_an_edit_from_elsewhere_closes_the_field_and_the_gesture(hand, document):
    hand.open(home())
    hand.double_click(hand.row(COOL, "hall.temp"))
    field = hand.canvas.editor.field
    document.apply("Remove", edits.remove(document.project, [COOL]))
    assert not field.is_open
    hand.drag(hand.node(LIGHT), hand.at((300, 200)), release=False)
    document.apply("Remove", replace(document.project, rules=()))
    hand.user.release(hand.canvas, hand.at((300, 200)))
    assert document.undo_stack.count() == 2


class TestWithEveryFeature:
    @pytest.fixture
    def features(self):
        return ()

    def test_a_cascade_is_marked_on_its_links_and_can_be_called_intended_there(self, hand, user, document):
        hand.open(edits.add_rule(home(), rule("follow", 'lamp.state == "on"', "bell.rings := true"), (856, 0))[0])
        cascade = link(hand, LIGHT, "action")
        user.wait_until(lambda: hand.canvas.emphasis.marks.get(cascade) == "error")
        assert "Mark Cascade as Intended" not in hand.menu(hand.edge(link(hand, COOL, "action")))
        user.press("Escape")
        hand.choose(hand.edge(cascade), "Mark Cascade as Intended")
        user.settle()
        assert [each.finding.rules for each in document.project.accepted] == [("light", "follow")]
        user.wait_until(lambda: hand.canvas.emphasis.marks.get(cascade) == "info")

    def test_what_is_drawn_can_be_written_as_rule_json(self, hand, user, document):
        hand.open(home())
        hand.drag(hand.row(HALL, "temp"), hand.at((260, 300)))
        user.press("Return")
        hand.drag(hand.handle(Ref("rule", "rule1")), hand.row(FAN, "speed"))
        user.press("Return")
        drawn = Project(rules=document.project.rules[-1:])
        assert rule_json.read(rule_json.write(drawn)).rules[0].when == drawn.rules[0].when


def test_a_bend_of_a_link_survives_renaming_moving_and_saving(hand, user, document):
    def bends(name):
        edge = hand.canvas.drawing.edges[link(hand, Ref("rule", name), "action")]
        assert set(edge.bends) <= set(hand.canvas.drawing.route_of(edge).curves[0])
        return edge.bends

    hand.open(home())
    hand.drag(hand.edge(link(hand, LIGHT, "action")), hand.at((520, -40)))
    assert bends("light") == ((520, -40),) and not bends("cool")
    project, _ = edits.rename(document.project, LIGHT, "a/b:c")
    project, _ = edits.rename(project, LAMP, "100% lamp")
    hand.open(project_file.read(project_file.write(project)))
    assert bends("a/b:c") == ((520, -40),)
    user.press("Ctrl+A", "Right")
    assert bends("a/b:c") == ((528, -40),)
    assert edits.remove(document.project, [Ref("thing", "100% lamp")]).layout.bends == {}
    user.press("Ctrl+L")
    assert not bends("a/b:c") and document.project.layout.bends == {}
    user.press("Ctrl+Z")
    hand.choose(hand.edge(link(hand, Ref("rule", "a/b:c"), "action"), 0.3), "Straighten")
    assert document.project.layout.bends == {}


def test_escape_cancels_the_bending_of_a_link(hand, user, document):
    hand.open(home())
    hand.drag(hand.edge(link(hand, LIGHT, "action")), hand.at((520, -40)), release=False)
    user.press("Escape")
    user.release(hand.canvas, hand.at((520, -40)))
    assert not document.modified


def test_cards_that_are_added_by_key_stand_from_cause_to_effect(hand, user):
    hand.open(Project())
    for key, name in (("A", "bot"), ("R", "light"), ("T", "hall")):
        user.press(key)
        hand.enter(name)
    agent = hand.box(Ref("agent", "bot", "default"))
    assert hand.box(HALL).right < hand.box(LIGHT).left and hand.box(LIGHT).right < agent.left
