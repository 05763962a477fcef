import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QAbstractButton, QApplication, QSpinBox

from tests.ui.samples import building, example, hall, rule
from tests.ui.user import User
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.document import Marks
from workbench.ui.panels.outline import Outline
from workbench.ui.panels.palette import CommandPalette
from workbench.ui.panels.rule_table import COLUMNS, RuleTable

NIGHT = Ref("rule", "night")


@pytest.fixture
def outline(shell):
    return shell.service(Outline)


@pytest.fixture
def table(shell, document, user):
    document.load(hall())
    user.press("Ctrl+3")
    user.settle()
    return shell.service(RuleTable)


def listed(table, user):
    user.settle()
    return [table.model.index(row, 1).data() for row in range(table.model.rowCount())]


def click_item(user, outline, ref):
    item = outline.item_of(ref)
    outline.tree.scrollToItem(item)
    user.click(outline.tree, outline.tree.visualItemRect(item).center())


def test_an_example_opens_from_the_start_page_as_a_copy(open_window, qtbot):
    shell = open_window()
    user = User(shell, qtbot)
    assert shell.actions["file.save"].reason == "Open or create a project first."
    user.click("Coffee machine")
    user.settle()
    assert shell.document.project.machines == example("coffee-machine").machines and shell.document.path is None
    assert shell.window.workspace.isVisible() and shell.actions["file.save"].isEnabled()
    # What the screen really shows, since `grab` would paint anew.
    window, verify = shell.window, user.find("Verify", QAbstractButton)
    edge = verify.mapTo(window, QPoint(5, verify.height() // 2))
    user.wait_until(
        lambda: window.screen().grabWindow(window.winId()).toImage().pixelColor(edge) == theme.color("accent")
    )


def test_the_outline_selects_follows_and_deletes(outline, document, user):
    document.load(hall())
    click_item(user, outline, NIGHT)
    assert document.selection == (NIGHT,)
    user.press("Delete")
    assert outline.item_of(NIGHT) is None and len(document.project.rules) == 2
    user.press("Ctrl+Z")
    assert outline.item_of(NIGHT).isSelected()
    user.press("F2")
    user.type("dusk")
    user.press("Return")
    assert outline.item_of(Ref("rule", "dusk")).isSelected()


def test_the_outline_lists_a_things_properties_when_it_opens(outline, document, user):
    document.load(hall())
    click_item(user, outline, Ref("thing", "hall"))
    user.press("Right", "Down")
    assert document.selection == (Ref("variable", "hall.motion"),)


def test_a_long_section_ends_in_a_search(shell, outline, document, user):
    document.load(building(150))
    section = outline.tree.topLevelItem(1)
    user.click(outline.tree, outline.tree.visualItemRect(section).center())
    last = section.child(section.childCount() - 1)
    assert last.text(0) == "Search 50 more…"
    outline.tree.scrollToItem(last)
    user.click(outline.tree, outline.tree.visualItemRect(last).center())
    assert shell.service(CommandPalette).isVisible()
    user.press("Escape")


def test_the_table_sorts_by_text_and_by_number(table, user):
    header = table.view.horizontalHeader()
    for column, expected in (
        ("Rule", "air night welcome"),
        ("Rule", "welcome night air"),
        ("Priority", "air welcome night"),
    ):
        user.click(header, (header.sectionViewportPosition(COLUMNS.index(column)) + 15, 8))
        assert listed(table, user) == expected.split()


def test_the_table_filters_and_follows_edits(table, document, user):
    user.type("LAMP off")
    assert listed(table, user) == ["night"]
    user.click(table.view, table.view.visualRect(table.model.index(0, 1)).center())
    assert document.selection == (NIGHT,)
    document.apply("Add", edits.put_rule(document.project, rule("day", then='lamp.state := "off"')))
    assert listed(table, user) == ["night", "day"] and table.view.selectionModel().isRowSelected(0)


def test_findings_show_in_the_table_and_the_outline(table, outline, document, user):
    user.click("Only with findings")
    user.settle()
    document.set_marks(Marks({NIGHT: "error"}, messages={NIGHT: "<b>clash"}))
    assert not outline.item_of(NIGHT).icon(1).isNull() and "&lt;b&gt;clash" in outline.item_of(NIGHT).toolTip(1)
    assert "night" in listed(table, user) and "air" not in listed(table, user)
    assert table.model.index(0, 0).data(Qt.ItemDataRole.DisplayRole) == "Error"


def test_search_goes_to_an_element_and_prefers_its_name(document, user):
    document.load(hall())
    for query, expected in (("lamp", Ref("thing", "lamp")), ("hour 22", NIGHT)):
        user.press("Ctrl+F")
        user.type(query)
        user.press("Return")
        user.settle()
        assert document.selection == (expected,)


def test_the_palette_has_every_command_and_says_why_one_is_disabled(shell, user):
    palette = shell.service(CommandPalette)
    user.press("Ctrl+Shift+P")
    user.settle()
    assert palette.list.count() == len(list(shell.actions))
    user.type("undo")
    user.press("Return")
    user.settle()
    assert palette.isVisible()
    assert palette.list.item(0).data(Qt.ItemDataRole.AccessibleDescriptionRole) == "There is nothing to undo."
    user.press("Escape")


def test_settings_take_effect_and_are_remembered(shell, user, open_window):
    user.press("Ctrl+,")
    user.dialog()
    user.pick("Theme", "Dark")
    user.fill(user.find("Time limit for Verify", QSpinBox), "7")
    user.settle()
    assert theme.colors().dark and QApplication.palette().window().color().lightness() < 64
    assert open_window().settings == replace(shell.settings, theme="dark", timeout=7)


def test_names_stay_text(shell, outline, document, user):
    name = "<img src=x> &a\nb"
    document.load(Project(rules=(rule(name),)))
    document.apply(name, replace(document.project, name=name), select=[Ref("rule", name)])
    assert "<img" not in outline.item_of(Ref("rule", name)).toolTip(0)
    assert shell.actions["edit.undo"].text() == "Undo <img src=x> &&a b"
    assert user.find("Name").toPlainText() == name


def test_the_palette_finds_a_command_by_the_very_text_that_it_shows(shell, user):
    user.press("Ctrl+Shift+P")
    user.type("Theme: Dark")
    user.settle()
    assert shell.service(CommandPalette).list.item(0).text() == "Theme: Dark"
    user.press("Escape")


def test_the_table_rests_behind_another_tab_and_catches_up(table, document, user):
    user.press("Ctrl+4")
    document.apply("Remove", edits.remove(document.project, [NIGHT]), select=[Ref("rule", "air")])
    assert "night" in listed(table, user)
    user.press("Ctrl+3")
    assert "night" not in listed(table, user) and len(table.view.selectionModel().selectedRows()) == 1
