"""One tab's content: a canvas with its palette or filters, its minimap, and what it says while it is empty."""

from functools import partial

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QGridLayout, QWidget

from workbench.checks.partitions import partitioning
from workbench.diagrams.focus_diagram import FocusDiagram
from workbench.diagrams.interaction_diagram import InteractionDiagram
from workbench.diagrams.rule_diagram import RuleDiagram
from workbench.diagrams.state_diagram import StateDiagram
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.canvas.canvas import Canvas
from workbench.ui.canvas.interaction_page import InteractionEditor
from workbench.ui.canvas.minimap import Minimap
from workbench.ui.canvas.overview import FocusEditor, Overview
from workbench.ui.canvas.palette import ElementPalette
from workbench.ui.canvas.rule_editor import RuleEditor
from workbench.ui.canvas.state_editor import StateEditor
from workbench.ui.shell import Shell
from workbench.ui.widgets.placeholder import Placeholder
from workbench.ui.widgets.text import PlainLabel

# A tab is known by its machine's Ref, or by one of these.
RULES = Ref("project")
OVERVIEW = Ref("project", "overview")
INTERACTIONS = Ref("project", "interactions")


def title_of(tab: Ref) -> str:
    return {OVERVIEW: "Overview", RULES: "Rules", INTERACTIONS: "Interactions"}.get(tab, tab.id)


class Page(QWidget):
    def __init__(self, shell: Shell, tab: Ref) -> None:
        super().__init__()
        if tab == RULES:
            canvas = Canvas(shell, RuleDiagram(), RuleEditor)
        elif tab == OVERVIEW:
            canvas = Canvas(shell, FocusDiagram(), FocusEditor)
        elif tab == INTERACTIONS:
            canvas = Canvas(shell, InteractionDiagram(partitioning), InteractionEditor)
        else:
            canvas = Canvas(shell, StateDiagram(tab.id), StateEditor)
        self.canvas = canvas
        canvas.setAccessibleName(f"Diagram of {title_of(tab)}")
        self.minimap = Minimap(canvas)
        self.hint = Placeholder("vector-polyline", "Arranging…", "")
        self.hint.setParent(canvas)
        self.hint.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.hint.hide()
        layout = QGridLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        self.overview = Overview(canvas) if tab == OVERVIEW else None
        layout.addWidget(self.overview or canvas, 1, 1)
        self._title = PlainLabel(title_of(tab), "heading", parent=self)
        self._title.setContentsMargins(theme.GAP, theme.TIGHT, 0, theme.TIGHT)
        self._title.hide()
        self._palette: ElementPalette | None = None
        if tab.kind == "machine":
            layout.addWidget(self._title, 0, 1)
        if isinstance(canvas.editor, InteractionEditor):
            layout.addWidget(canvas.editor.filters, 0, 1)
        elif not self.overview:
            self._palette = ElementPalette(canvas)
            layout.addWidget(self._palette, 1, 0)
        layout.setRowStretch(1, 1)
        self.setFocusProxy(self.overview or canvas)
        canvas.redrawn.connect(self._show_hint)
        canvas.camera_changed.connect(self._place_hint)
        canvas.redrawn.connect(self._announce)
        canvas.selection_shown.connect(self._announce)
        # A quick layout should not flash a message.
        QTimer.singleShot(250, self, self._show_hint)

    def set_shared(self, is_shared: bool) -> None:
        """Says whether the page stands beside other machines, where it shows its name and hides its palette."""
        self._title.setVisible(is_shared)
        if self._palette:
            self._palette.setVisible(not is_shared)

    def close_down(self) -> None:
        for runner in (self.canvas.runner, self.canvas.marker, self.minimap.runner):
            runner.stop()
        if self.overview:
            self.overview.runner.stop()
        # The canvas and its editor refer to each other, which would keep a large diagram until a full collection.
        self.canvas.destroyed.connect(partial(vars(self.canvas).pop, "editor"))
        self.hide()
        self.deleteLater()

    def _show_hint(self) -> None:
        if self.canvas.drawn:
            self.hint.set_text(*self.canvas.editor.empty_hint)
        self.hint.setVisible(not self.canvas.drawn or not self.canvas.drawing.nodes)
        self._place_hint()

    def _place_hint(self) -> None:
        width = min(self.canvas.width(), 420)
        self.hint.setGeometry((self.canvas.width() - width) // 2, 0, width, self.canvas.height())

    def _announce(self) -> None:
        """Tells a screen reader what is selected."""
        canvas = self.canvas
        if not self.isVisible() or canvas.document.project is not canvas.drawn_from:
            return
        keys = (
            [key for key in canvas.emphasis.selected if canvas.drawing.box_of(key)]
            if len(canvas.emphasis.selected) == 1
            else []
        )
        count = len(canvas.emphasis.selected)
        spoken = (
            canvas.editor.describe(keys[0])
            if keys
            else f"{count} selected"
            if count
            else "Ctrl and an arrow key selects."
        )
        if keys and (severity := canvas.emphasis.marks.get(keys[0])):
            spoken += f"\nMarked: {severity}"
        if spoken != canvas.accessibleDescription():
            canvas.setAccessibleDescription(spoken)
