from tests.ui.panels.listings import NIGHT
from tests.ui.samples import building, hall
from workbench.model.refs import Ref
from workbench.ui.panels.palette import CommandPalette


def click_item(user, outline, ref):
    item = outline.item_of(ref)
    outline.tree.scrollToItem(item)
    user.click(outline.tree, outline.tree.visualItemRect(item).center())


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
