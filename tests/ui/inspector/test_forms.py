from fractions import Fraction

import pytest
from PySide6.QtWidgets import QAbstractButton, QAbstractSpinBox, QComboBox, QLineEdit, QListWidget, QTextEdit, QWidget

from tests.diagrams.samples import door, transition
from tests.ui.samples import example, hall
from workbench.language.parsing import parse_condition, parse_property, parse_steps
from workbench.language.printing import show_label, show_property
from workbench.model import edits
from workbench.model.expressions import Value, Var
from workbench.model.project import Project, SearchOptions, Settings
from workbench.model.refs import Ref
from workbench.model.rules import Effect, Variable
from workbench.paths import EXAMPLES
from workbench.ui.adding_properties import put_property
from workbench.ui.document import Marks
from workbench.ui.inspector import Inspector
from workbench.ui.panels.searching import RuleTexts, search
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.expression_field import ExpressionField

SUGAR = Ref("state", "add_sugar", "machine")


@pytest.mark.parametrize(
    ("template", "texts", "expected"),
    [
        ("Never both … and …", ["a.x or a.z", "b.y"], "never (a.x or a.z) and b.y"),
        ("This never happens", ["a.x > 3"], "never a.x > 3"),
        ("Can this be reached?", ["a.x"], "reachable a.x"),
        ("Whenever …, then … within …", ["a.x", "b.y", "2min"], "a.x leads to b.y within 120s"),
        ("While …, also …", ["a.x", "b.y"], "always not a.x or b.y"),
        ("This always holds", ["a.x"], "always a.x"),
        ("This happens in the end", ["a.x"], "eventually a.x"),
        ("The machines never get stuck", [], "no deadlock"),
        ("Typed", ["a.x leads to b.y"], "a.x leads to b.y"),
    ],
)
def test_a_property_is_built_from_a_template(document, user, template, texts, expected):
    user.press("Ctrl+Shift+A")
    user.dialog()
    while user.find("Templates", QListWidget).currentItem().text() != template:
        user.press("Down")
    for text in texts:
        user.press("Tab")
        user.type(text + " ")
    user.press("Return")
    user.settle()
    (claim,) = document.project.properties
    assert claim == parse_property(expected, claim.id) and document.selection == (Ref("property", claim.id),)


def test_an_unfinished_property_cannot_be_added_and_escape_closes_the_dialog(document, user):
    user.press("Ctrl+Shift+A")
    dialog = user.dialog()
    user.fill("Condition", "a.x")
    user.fill("Second condition", "b.y <")
    user.click("Add")
    assert dialog.isVisible()
    user.find("Second condition").setFocus()
    user.press("Escape", "Escape")
    user.settle()
    assert not document.project.properties


def test_another_template_keeps_the_condition(document, user):
    document.load(Project(properties=(parse_property("never a.x > 3", "p"),)))
    document.select([Ref("property", "p")])
    user.pick("Template", "Can this be reached?")
    assert show_property(document.project.properties[0]) == "reachable a.x > 3"
    user.fill("As text", "a.x leads to b.y within 5s")
    assert user.find("Template").currentText().startswith("Whenever") and user.find("Deadline").toPlainText() == "5s"


def test_a_variable_is_declared_by_editing_it(document, user):
    document.load(hall())
    document.select([Ref("variable", "hall.temperature")])
    user.pick("Type", "Number")
    for name, text in (("Least", "-10"), ("Greatest", "40.5"), ("Unit", "°C"), ("Starts at", "20"), ("Name", "heat")):
        user.fill(name, text)
    user.click("Also changes from outside")
    heat = Var("thing", "hall", "heat")
    declared = Variable(heat, "number", (), Fraction(-10), Fraction(81, 2), "°C", Value("integer", 20), True)
    assert document.project.variables == (declared,) and document.project.rules[2].when.left == heat
    assert "above" in user.fill("Least", "50").parentWidget().error.text()
    user.press("Escape")
    user.pick("Type", "True or false")
    assert document.project.variables == (Variable(heat, "boolean", input=True),)


def test_an_enumeration_starts_with_the_values_in_use(document, user):
    document.load(hall())
    document.select([Ref("variable", "lamp.state")])
    user.pick("Type", "One of a list")
    assert document.project.variables[0].values == ("on", "off")
    user.fill("Values", 'on, , "dim, warm",off')
    assert document.project.variables[0].values == ("on", "dim, warm", "off")


def test_a_new_clock_is_ready_to_be_named(document, user):
    user.command("Clock")
    user.type("timer")
    user.press("Return")
    assert document.project.variables == (Variable(Var("shared", "", "timer"), "clock"),)


def test_a_physical_effect_is_added_and_changed(document, user):
    user.command("Physical Effect")
    user.dialog()
    for name, text in (("Written variable", "lamp.state"), ("Written value", "on"), ("Affected variable", "env.lux")):
        user.fill(name, text)
    user.settle()
    user.pick("Change", "sets")
    assert document.project.effects[0].change == "raises"
    user.fill("Value that it sets", "300")
    (cause,) = parse_steps('lamp.state := "on"')
    assert document.project.effects == (Effect(cause, Var("env", "", "lux"), "sets", Value("integer", 300)),)


def test_states_and_transitions(document, user):
    document.load(example("coffee-machine"))
    document.select([SUGAR])
    for name, text in (("Invariant", "y <= 9"), ("On entry", "x := 0"), ("Clock rates", "x = 0")):
        user.fill(name, text)
    user.click("Urgent: no time passes here")
    state = edits.state_of(document.project, SUGAR)
    assert (state.invariant, state.entry, state.urgent) == (parse_condition("y <= 9"), parse_steps("x := 0"), True)
    assert state.rates == ((Var("shared", "", "x"), 0),)
    user.pick("Kind", "Final state")
    assert edits.state_of(document.project, SUGAR) == state
    user.click("Can this be reached?")
    assert show_property(document.project.properties[-1]) == "reachable machine is add_sugar"

    ref = Ref("transition", document.project.machines[0].transitions[2].id, "machine")
    document.select([ref])
    for name, text in (("Events", "tap, push"), ("Guard", "x > 1"), ("Updates", ""), ("To", "idle")):
        user.fill(name, text)
    assert "no state" in user.fill("To", "nowhere").parentWidget().error.text()
    transition = edits.transition_of(document.project, ref)
    assert (show_label(transition), transition.targets) == ("tap, push [x > 1]", ("idle",))


def test_one_of_several_selected_rules_is_a_click_away(document, user):
    document.load(hall())
    document.select([Ref("rule", "welcome"), Ref("rule", "night")])
    assert "env.hour >= 22" in user.find("night").accessibleDescription()
    user.click("night")
    assert user.find("Name").toPlainText() == "night"


def test_project_settings(document, user):
    user.command("Project Settings")
    user.click("The runtime arbitrates by priority")
    user.click("Tool calls only in listed jurisdictions")
    assert document.project.settings.jurisdictions == ()
    for name, text in (("Allowed", "EU, ch"), ("Depth", "12"), ("Paths", "3"), ("Maude file", "own.maude")):
        user.fill(name, text)
    user.pick("Finding", "Cascade")
    user.pick("Severity", "Info")
    assert document.project.settings == Settings(
        ("eu", "ch"), True, False, (("state_cascade", "info"),), SearchOptions(12, 3), "own.maude"
    )


@pytest.mark.parametrize("name", sorted(path.name.partition(".")[0] for path in EXAMPLES.iterdir()))
def test_every_element_has_a_named_form_that_fits_and_reads_its_own_text(shell, document, user, name):
    project = example(name)
    document.load(project)
    panel = shell.service(Inspector)
    entries = search(project, RuleTexts(), "", 1000)
    for ref in (Ref("project"), Ref("env"), Ref("variable"), *(entry.ref for entry in entries)):
        document.select([ref])
        assert panel.form.ref == ref
        assert panel.scroller.widget().minimumSizeHint().width() <= panel.scroller.viewport().width()
        for widget in filter(QWidget.isVisible, panel.form.findChildren(QWidget)):
            if isinstance(widget, ExpressionField):
                widget.committed.emit(widget.parse(widget.text()))
            elif isinstance(widget, QAbstractButton | QComboBox | QTextEdit | QLineEdit | QAbstractSpinBox):
                assert widget.accessibleName() or widget.text()
    assert document.project.rules == project.rules and document.project.machines == project.machines


def test_asking_twice_about_a_state_adds_one_property(document, user):
    document.load(example("coffee-machine"))
    before = len(document.project.properties)
    for _ in range(2):
        document.select([SUGAR])
        user.click("This never happens")
    assert len(document.project.properties) == before + 1


def test_escape_leads_from_a_settled_field_to_the_diagram(shell, user):
    user.command("Clock")
    assert shell.service(Inspector).isAncestorOf(shell.window.focusWidget())
    user.press("Escape")
    assert shell.window.views.isAncestorOf(shell.window.focusWidget())


def test_long_findings_leave_the_form_its_room(shell, document):
    document.load(hall())
    night, inspector = Ref("rule", "night"), shell.service(Inspector)
    document.select([night])
    document.set_marks(Marks({night: "warning"}, False, {night: "\n".join(["A long sentence. " * 9] * 3)}))
    banner = inspector.findChild(Banner)
    assert len(banner.label.text()) < 160 and banner.toolTip().count("A long sentence") == 27


def test_a_new_property_is_named_after_what_it_is_about(shell, document):
    put_property(shell, parse_property('never boiler.state == "on" and hall.motion', ""))
    assert [each.id for each in document.project.properties] == ["never_boiler_on_motion"]


def test_an_undeclared_name_is_declared_beside_its_use_or_by_the_next_insert(document, user):
    guarded = transition("t2", "closed", "open", "[waited > limit]")
    document.load(edits.put_transition(door(), "door", guarded))
    document.select([Ref("transition", "t2", "door")])
    user.click("Declare it as a clock")
    user.shell.actions["insert.parameter"].trigger()
    declared = {each.var.name: each.type for each in document.project.variables}
    assert declared == {"waited": "clock", "limit": "parameter"}
