"""Buttons and rows in the window's style."""

from collections.abc import Callable

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QAction
from PySide6.QtWidgets import QBoxLayout, QHBoxLayout, QLayout, QPushButton, QToolButton, QVBoxLayout, QWidget

from workbench.ui import theme
from workbench.ui.widgets.text import menu_text, tooltip


def button(text: str, clicked: Callable[[], object], role: str = "", icon: str = "") -> QPushButton:
    result = theme.set_role(QPushButton(menu_text(text)), role)
    if icon:
        result.setIcon(theme.icon(icon, {"primary": "on_accent", "link": "accent"}.get(role, "muted")))
    result.setAutoDefault(False)
    result.clicked.connect(lambda: clicked())
    return result


def icon_button(icon: str, name: str, clicked: Callable[[], object]) -> QToolButton:
    """A button that shows only an icon. `name` is its tooltip and what a screen reader says."""
    result = QToolButton()
    result.setIcon(theme.icon(icon))
    result.setIconSize(QSize(theme.ICON, theme.ICON))
    result.setAccessibleName(name)
    result.setToolTip(tooltip(name))
    result.clicked.connect(lambda: clicked())
    return result


def action_button(action: QAction, *, labelled: bool = False, role: str = "") -> QToolButton:
    """A button that follows a command: its icon, its keys, and the reason when it is disabled."""
    result = theme.set_role(QToolButton(), role)
    result.setDefaultAction(action)
    if labelled:
        result.setToolButtonStyle(Qt.ToolButtonStyle.ToolButtonTextBesideIcon)
    return result


def set_reason(control: QWidget, reason: str) -> None:
    """Disable a control that follows no command for this reason or, if it is empty, enable it."""
    control.setEnabled(not reason)
    control.setToolTip(tooltip(reason))


def row(*items: QWidget | None, margin: int = 0, spacing: int = theme.GAP) -> QWidget:
    """Widgets side by side. None is a gap that takes the spare room."""
    return _box(QHBoxLayout(), items, margin, spacing)


def column(*items: QWidget | None, margin: int = 0, spacing: int = theme.GAP) -> QWidget:
    return _box(QVBoxLayout(), items, margin, spacing)


def clear_layout(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()


def _box(layout: QBoxLayout, items: tuple[QWidget | None, ...], margin: int, spacing: int) -> QWidget:
    box = QWidget()
    box.setLayout(layout)
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is None:
            layout.addStretch(1)
        else:
            layout.addWidget(item)
    return box
