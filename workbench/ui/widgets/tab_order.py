"""Makes Tab go through controls as they are laid out. Qt would go through them as they were made."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QApplication, QLayout, QMainWindow, QWidget


def move_focus(panels: Iterable[QWidget], forward: bool) -> bool:
    """Moves to the next or previous control in these panels, round the ends. Says whether there is one.

    Qt also asks for this when the control with the focus is hidden or disabled. The focus then stays nearby.
    """
    focused = QApplication.focusWidget()
    stops = [each for panel in panels for each in _shown_in(panel) if each is focused or _takes_tab(each)]
    if focused and not (focused.isVisible() and focused.isEnabled()):
        stops = _nearest(stops, focused)
    if not forward:
        stops.reverse()
    if stops:
        following = stops[(stops.index(focused) + 1) % len(stops) if focused in stops else 0]
        following.setFocus(Qt.FocusReason.TabFocusReason if forward else Qt.FocusReason.BacktabFocusReason)
    return bool(stops)


def _nearest(stops: list[QWidget], gone: QWidget) -> list[QWidget]:
    holder = gone.parentWidget()
    while holder and not isinstance(holder, QMainWindow):
        if inside := [each for each in stops if each is not gone and holder.isAncestorOf(each)]:
            return inside
        holder = holder.parentWidget()
    return []


def _takes_tab(widget: QWidget) -> bool:
    return bool(widget.focusPolicy() & Qt.FocusPolicy.TabFocus) and widget.isEnabled() and not widget.focusProxy()


def _shown_in(widget: QWidget) -> Iterator[QWidget]:
    if not widget.isVisible():
        return
    yield widget
    children = widget.findChildren(QWidget, options=Qt.FindChildOption.FindDirectChildrenOnly)
    layout = widget.layout()
    children.sort(key=lambda child: _place_in(layout, child) if layout else (child.y(), child.x()))
    for child in children:
        if not child.isWindow():
            yield from _shown_in(child)


def _place_in(layout: QLayout, widget: QWidget) -> tuple[int, ...]:
    """Its index in the layout, and in each layout within that. Empty if it is in none."""
    if (index := layout.indexOf(widget)) >= 0:
        return (index,)
    for inner in layout.findChildren(QLayout, options=Qt.FindChildOption.FindDirectChildrenOnly):
        if place := _place_in(inner, widget):
            return layout.indexOf(inner), *place
    return ()
