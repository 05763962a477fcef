"""Seeded random input must raise nothing, and undo must take all of it back."""

import random

import pytest
from msgspec.structs import replace
from PySide6.QtCore import QPoint, Qt
from PySide6.QtWidgets import QApplication

from tests.diagrams.samples import door, home
from workbench.formats import project_file

KEYS = "Delete Escape Return X Ctrl+D Ctrl+C Ctrl+V Ctrl+Z Ctrl+Z Ctrl+Y Left Ctrl+Down ] R T A S N W D P C F Ctrl+L"


@pytest.mark.parametrize("seed", [0, 1, 26])
def test_random_input(hand, user, document, shell, seed):
    chance = random.Random(seed)
    start = replace(door(placed=seed % 2), rules=home().rules)
    hand.open(start)

    def point():
        canvas = hand.canvas
        boxes = [*canvas.drawing.node_grid.boxes.values(), *canvas.drawing.label_grid.boxes.values(), canvas.in_view]
        box = chance.choice(boxes)
        anywhere = chance.uniform(box.left, box.right), chance.uniform(box.top, box.bottom)
        lines = [canvas.drawing.route_of(edge).lines[0] for edge in canvas.drawing.edges.values()]
        special = [each.point for each in canvas.handles()] * 4 + [chance.choice(line) for line in lines]
        return hand.at(chance.choice(special) if special and chance.random() < 0.4 else anywhere) + QPoint(1, 1)

    def use_menu():
        titles = [title for title in hand.menu(point()) if "Export" not in title]
        menu = QApplication.activePopupWidget()
        user.click(
            menu,
            menu.actionGeometry(next(a for a in menu.actions() if a.text() == titles[seed % len(titles)])).center(),
        )

    moves = [
        *[lambda: hand.drag(point(), point())] * 4,
        *[lambda: hand.click(point(), modifiers=chance.choice([Qt.KeyboardModifier(0)] * 3 + [Qt.ShiftModifier]))] * 3,
        *[lambda: user.press(chance.choice(KEYS.split()))] * 5,
        lambda: hand.double_click(point()),
        lambda: hand.canvas.setFocus() or user.press("Ctrl+PgDown"),
        use_menu,
    ]
    for _ in range(100):
        chance.choice(moves)()
        user.activate(shell.window)
        if (field := hand.canvas.editor.field) and field.is_open and field.field.editor.hasFocus():
            hand.enter(chance.choice(["n1", "n2", "a.b := 1", "a.b > 1", "", "["]))
            user.press("Escape")
    assert project_file.read(project_file.write(document.project)) == document.project
    document.undo_stack.setIndex(0)
    assert document.project is start and not document.modified
