import pytest
from msgspec.structs import replace
from PySide6.QtCore import Qt

from tests.ui.panels.listings import NIGHT
from tests.ui.samples import hall, rule
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui.document import Marks
from workbench.ui.panels.rule_table import COLUMNS, RuleTable


@pytest.fixture
def table(shell, document, user):
    document.load(hall())
    user.press("Ctrl+3")
    user.settle()
    return shell.service(RuleTable)


def listed(table, user):
    user.settle()
    return [table.model.index(row, 1).data() for row in range(table.model.rowCount())]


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


def test_names_stay_text(shell, outline, document, user):
    name = "<img src=x> &a\nb"
    document.load(Project(rules=(rule(name),)))
    document.apply(name, replace(document.project, name=name), select=[Ref("rule", name)])
    assert "<img" not in outline.item_of(Ref("rule", name)).toolTip(0)
    assert shell.actions["edit.undo"].text() == "Undo <img src=x> &&a b"
    assert user.find("Name").toPlainText() == name


def test_the_table_rests_behind_another_tab_and_catches_up(table, document, user):
    user.press("Ctrl+4")
    document.apply("Remove", edits.remove(document.project, [NIGHT]), select=[Ref("rule", "air")])
    assert "night" in listed(table, user)
    user.press("Ctrl+3")
    assert "night" not in listed(table, user) and len(table.view.selectionModel().selectedRows()) == 1
