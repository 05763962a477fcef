"""Looks up in the window each menu entry and each key that the manual names."""

import re
from pathlib import Path

from PySide6.QtGui import QAction, QKeySequence

PAGES = {page.name: page.read_text("utf-8") for page in (Path(__file__).parents[2] / "docs").glob("*.md")}
MENU_PATH = re.compile(r"\b(?:File|Edit|Insert|Arrange|View|Verify|Path|Tools|Help) > [^*|]+")
KEYS = re.compile(r"\b(?:(?:Ctrl|Shift|Alt)\+)*F\d\d?\b|\b(?:(?:Ctrl|Shift|Alt)\+)+(?:[A-Z]\w*|\d)")
# Fields, and the overview of a home, handle these by themselves.
IN_WIDGETS = {"Ctrl+Space", "Shift+Enter", "Shift+Tab", "Alt+Up"}


def entries_of(menu, above=""):
    for action in menu.actions():
        path = above + action.text().replace("&", "").removesuffix("…")
        yield from entries_of(action.menu(), f"{path} > ") if action.menu() else [path]


def test_each_menu_entry_in_the_manual_is_in_its_menu(shell):
    entries = tuple(filter(lambda each: not each.endswith("> "), entries_of(shell.window.menuBar())))
    named = [(name, " ".join(path.split())) for name, text in PAGES.items() for path in MENU_PATH.findall(text)]
    assert named
    assert [(name, path[:60]) for name, path in named if not path.startswith(entries)] == []


def test_each_key_in_the_manual_belongs_to_a_command(shell):
    bound = {keys for action in shell.window.findChildren(QAction) for keys in action.shortcuts()}
    named = {(name, keys) for name, text in PAGES.items() for keys in KEYS.findall(text) if keys not in IN_WIDGETS}
    assert named
    assert {each for each in named if QKeySequence(each[1].replace("Enter", "Return")) not in bound} == set()
