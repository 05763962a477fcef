from PySide6.QtCore import Qt

from tests.ui.panels.listings import NIGHT
from tests.ui.samples import hall
from workbench.model.refs import Ref
from workbench.ui.panels.palette import CommandPalette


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


def test_the_palette_finds_a_command_by_the_very_text_that_it_shows(shell, user):
    user.press("Ctrl+Shift+P")
    user.type("Theme: Dark")
    user.settle()
    assert shell.service(CommandPalette).list.item(0).text() == "Theme: Dark"
    user.press("Escape")
