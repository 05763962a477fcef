"""Finds things on the canvas by name, and draws with real mouse events."""

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtWidgets import QApplication

from workbench.model.refs import Ref
from workbench.ui.canvas.tabs import DiagramTabs


class Hand:
    """Every point that it gives or takes is a point of the canvas widget."""

    def __init__(self, user):
        self.user = user
        self.document = user.shell.document
        self.tabs = user.shell.service(DiagramTabs)

    @property
    def canvas(self):
        """The open tab's, once it is drawn."""
        QApplication.processEvents()
        self.user.wait_until(
            lambda: self.tabs.canvas.drawn and not (self.tabs.canvas.runner.busy or self.tabs.canvas.marker.busy)
        )
        return self.tabs.canvas

    def open(self, project):
        self.document.load(project)
        self.canvas.setFocus()

    def open_tab(self, title):
        bar = self.tabs.bar
        index = next(index for index in range(bar.count()) if bar.tabText(index) == title)
        self.user.click(bar, bar.tabRect(index).center())
        self.canvas.setFocus()

    def state(self, name):
        return Ref("state", name, self.canvas.diagram.machine)

    def box(self, ref):
        return self.canvas.drawing.nodes[ref].box

    def at(self, point):
        return self.canvas.widget_point(point)

    def node(self, ref):
        """A point on its heading."""
        node = self.canvas.drawing.nodes[ref]
        return self.at((node.heading_box.centre[0] - 4, node.box.top + min(node.box.height / 2, 15)))

    def row(self, ref, text):
        """A point on the row whose text starts so: a port, a condition or a step."""
        node = self.canvas.drawing.nodes[ref]
        return self.at(node.row_box(next(row for row in node.figure.rows if row.lines[0].startswith(text))).centre)

    def handle(self, ref, direction=(1, 0)):
        """Hovers over the node, so that its handles show, and gives one."""
        self.user.move(self.canvas, self.node(ref))
        return self.at(next(h.point for h in self.canvas.handles() if (h.ref, h.direction) == (ref, direction)))

    def edge(self, key, share=0.5):
        line = self.canvas.drawing.route_of(self.canvas.drawing.edges[key]).lines[0]
        return self.at(line[round((len(line) - 1) * share)])

    def label(self, key):
        return self.at(self.canvas.drawing.edges[key].label_at)

    def click(self, point, **options):
        self.user.click(self.canvas, point, **options)

    def double_click(self, point):
        self.user.double_click(self.canvas, point)

    def drag(self, start, end, **options):
        self.user.drag(self.canvas, start, end, **options)

    def drop(self, title, point, **options):
        """Drags an entry of the palette onto the canvas."""
        button = self.user.find(f"Add {title}")
        self.user.drag(
            button, button.rect().center(), button.mapFromGlobal(self.canvas.mapToGlobal(QPoint(*point))), **options
        )

    def enter(self, text):
        """Replaces all the text of the field that is open on the canvas."""
        self.user.press("Ctrl+A", "Delete")
        self.user.type(text)
        self.user.press("Return")
        # Without a window manager, a list of completions that has closed leaves no window active.
        self.user.activate(self.user.shell.window)

    def menu(self, point):
        """Opens the context menu, and gives its commands by title."""
        self.click(point, button=Qt.MouseButton.RightButton)
        if not QApplication.activePopupWidget():
            event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, point, self.canvas.mapToGlobal(point))
            QApplication.sendEvent(self.canvas, event)
        return {action.text(): action for action in QApplication.activePopupWidget().actions() if action.text()}

    def choose(self, point, title):
        action = self.menu(point)[title]
        menu = QApplication.activePopupWidget()
        self.user.click(menu, menu.actionGeometry(action).center())
