"""Drives a window with the mouse and key events that a person would cause."""

import asyncio

from PySide6.QtCore import QPoint, QPointF, Qt, QTimer
from PySide6.QtGui import QKeySequence
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QAbstractScrollArea,
    QApplication,
    QComboBox,
    QFileDialog,
    QLineEdit,
    QWidget,
)

from workbench.ui.window import in_front

LEFT = Qt.MouseButton.LeftButton
PLAIN = Qt.KeyboardModifier.NoModifier
PATIENCE_MS = 30_000


class User:
    """Points are in the coordinates of the widget or, for a view that scrolls, of its viewport."""

    def __init__(self, shell, qtbot):
        self.shell = shell
        self.qtbot = qtbot

    def wait_until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)
        return condition()

    def finish(self, awaitable):
        """Run the event loop until a coroutine or task is done, and give its result."""
        task = asyncio.ensure_future(awaitable)
        self.wait_until(task.done)
        return task.result()

    def settle(self):
        """Wait for every task that the window has started."""
        QApplication.processEvents()
        self.wait_until(lambda: not self.shell.tasks)
        QApplication.processEvents()

    def find(self, name, kind=QWidget, within=None):
        """The first visible widget with this accessible name or, if it is a button, this text."""
        QApplication.processEvents()
        behind = [dock for dock in self.shell.window.docks.values() if not in_front(dock)]
        widgets = (within or QApplication.activeModalWidget() or self.shell.window).findChildren(kind)
        for widget in sorted(widgets, key=lambda each: any(dock.isAncestorOf(each) for dock in behind)):
            text = widget.text().replace("&", "") if isinstance(widget, QAbstractButton) else None
            if widget.isVisible() and name in (widget.accessibleName(), text):
                return widget
        raise LookupError(f"nothing called {name!r} is visible")

    def click(self, target, point=None, modifiers=PLAIN, button=LEFT):
        """Click a widget, or the button of that name."""
        widget = self.find(target, QAbstractButton) if isinstance(target, str) else target
        QTest.mouseClick(_surface(widget), button, modifiers, _point(widget, point))
        QApplication.processEvents()

    def double_click(self, widget, point=None):
        self.click(widget, point)
        QTest.mouseDClick(_surface(widget), LEFT, PLAIN, _point(widget, point))
        self.release(widget, point)

    def hold(self, widget, point, modifiers=PLAIN, button=LEFT):
        self.move(widget, point)
        QTest.mousePress(_surface(widget), button, modifiers, _point(widget, point))

    def move(self, widget, point):
        QTest.mouseMove(_surface(widget), _point(widget, point))
        QApplication.processEvents()

    def release(self, widget, point, modifiers=PLAIN, button=LEFT):
        QTest.mouseRelease(_surface(widget), button, modifiers, _point(widget, point))
        QApplication.processEvents()

    def drag(self, widget, start, end, modifiers=PLAIN, button=LEFT, release=True):
        start, end = _point(widget, start), _point(widget, end)
        self.hold(widget, start, modifiers, button)
        for step in range(1, 5):
            self.move(widget, start + (end - start) * (step / 4))
        if release:
            self.release(widget, end, modifiers, button)

    def press(self, *keys):
        """Press keys such as "Ctrl+Z" or "Return" wherever the focus is."""
        for key in keys:
            combination = QKeySequence(key)[0]
            QTest.keyClick(self._focused(), combination.key(), combination.keyboardModifiers())
            QApplication.processEvents()

    def type(self, text):
        for character in text:
            if character.isascii():
                QTest.keyClicks(self._focused(), character)
            else:
                QTest.sendKeyEvent(QTest.KeyAction.Click, self._focused(), Qt.Key.Key_unknown, character, PLAIN)
        QApplication.processEvents()

    def fill(self, name, text, then="Return"):
        """Replace the text of the field of that name."""
        field = self.find(name) if isinstance(name, str) else name
        self._focused()
        field.setFocus()
        self.press("Ctrl+A", "Delete")
        self.type(text)
        if then:
            self.press(then)
        return field

    def pick(self, name, option):
        """Choose from the drop-down list of that name, with the arrow keys."""
        box = self.find(name, QComboBox)
        steps = box.findText(option)
        assert steps >= 0, f"{name} offers no {option!r}"
        self._focused()
        box.setFocus()
        self.press("F4", "Home", *["Down"] * steps, "Return")

    def choose(self, opener, entry):
        """Click the button that opens a menu, and then an entry of it."""
        button = self.find(opener, QAbstractButton) if isinstance(opener, str) else opener

        def click_entry():
            menu = QApplication.activePopupWidget()
            action = next((each for each in menu.actions() if each.text() == entry), None)
            if action is None:
                menu.close()
                raise LookupError(f"the menu has no {entry!r}")
            QTest.mouseClick(menu, LEFT, PLAIN, menu.actionGeometry(action).center())

        QTimer.singleShot(0, click_entry)  # A button's menu runs an event loop of its own.
        self.click(button)

    def command(self, title):
        """Run a command through the palette."""
        self.press("Ctrl+Shift+P")
        self.type(title)
        self.press("Return")
        self.wait_until(lambda: not QApplication.activePopupWidget())

    def dialog(self):
        """Wait for a modal dialog, and give it the focus as a window manager would."""
        dialog = self.wait_until(QApplication.activeModalWidget)
        self.activate(dialog)
        return dialog

    def answer(self, text):
        self.click(self.find(text, QAbstractButton, self.dialog()))
        self.activate(self.shell.window)

    def choose_file(self, path):
        """Type a path into the file dialog that is opening."""
        dialog = self.dialog()
        assert isinstance(dialog, QFileDialog)
        field = dialog.findChild(QLineEdit, "fileNameEdit")
        field.setText(str(path))
        QTest.keyClick(field, Qt.Key.Key_Return)
        self.activate(QApplication.activeModalWidget() or self.shell.window)

    def activate(self, window):
        window.activateWindow()
        self.wait_until(lambda: QApplication.activeWindow() is window)

    def banners(self):
        return [banner.label.text() for banner in self.shell.window.banners.shown.values()]

    def _focused(self):
        if popup := QApplication.activePopupWidget():
            return focused if (focused := QApplication.focusWidget()) and popup.isAncestorOf(focused) else popup
        # Without a window manager, nothing gives the focus back when a menu or a dialog closes.
        active = QApplication.activeWindow()
        if active is None or not active.isVisible():
            self.activate(QApplication.activeModalWidget() or self.shell.window)
        return QApplication.focusWidget() or QApplication.activeWindow()


def _surface(widget):
    return widget.viewport() if isinstance(widget, QAbstractScrollArea) else widget


def _point(widget, point):
    if point is None:
        return _surface(widget).rect().center()
    return point.toPoint() if isinstance(point, QPointF) else QPoint(*point) if isinstance(point, tuple) else point
