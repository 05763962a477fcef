"""A field that opens on the diagram, over the text that it edits."""

from collections.abc import Callable, Iterable

from msgspec import Struct
from PySide6.QtCore import QEvent
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QFrame, QVBoxLayout

from workbench.diagrams.geometry import Box
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.canvas.view import View
from workbench.ui.widgets.expression_field import ExpressionField


class Prompt(Struct, frozen=True):
    """What an inline field asks for.

    `change` makes the project that the text asks for and says what to select then, or raises ValueError.
    """

    name: str  # For screen readers, and with "Edit" before it for the undo step.
    text: str
    change: Callable[[str], tuple[Project, Iterable[Ref]]]
    completions: Callable[[], Iterable[str]] | None = None
    hint: str = ""
    selected: tuple[int, int] | None = None  # The part that typing replaces, if not all of it.
    next_prompt: Callable[[str], object] | None = None  # Runs after Enter, with the undo step that it may join.


class InlineField(QFrame):
    """A text field over the diagram.

    Enter or a click elsewhere commits, and Esc cancels. Text with an error stays open, so no typing is lost.
    """

    def __init__(self, view: View, box: Box, prompt: Prompt, merge: str = "") -> None:
        """Opens the field. With `merge`, the text joins the undo step that made the element."""
        super().__init__(view)
        self._view, self._box, self._prompt, self._merge = view, box, prompt, merge
        self.is_open = True
        self.field = ExpressionField(
            prompt.name, prompt.change, prompt.completions, prompt.hint, code=bool(prompt.completions)
        )
        theme.set_role(self, "card")
        layout = QVBoxLayout(self)
        layout.setContentsMargins(3, 3, 3, 3)
        layout.addWidget(self.field)
        self.field.set_text(prompt.text)
        cursor = self.field.editor.textCursor()
        start, end = (
            len(prompt.text[:place].encode("utf-16-le", "surrogatepass")) // 2 for place in prompt.selected or (0, None)
        )
        cursor.setPosition(start)
        cursor.setPosition(end, QTextCursor.MoveMode.KeepAnchor)
        self.field.editor.setTextCursor(cursor)
        self.field.committed.connect(self._commit)
        self.field.finished.connect(self.dismiss)
        self.field.cancelled.connect(self.dismiss)
        self.field.editor.left.connect(self._left)
        self.field.editor.textChanged.connect(self._place)
        view.camera_changed.connect(self._place)
        view.document.changed.connect(self.dismiss)
        self._place()
        self.show()
        self.field.setFocus()

    def event(self, event: QEvent) -> bool:
        handled = super().event(event)
        if event.type() == QEvent.Type.LayoutRequest:
            self._place()
        return handled

    def dismiss(self) -> None:
        if self.is_open:
            self.is_open = False
            if self.window().focusWidget() is self.field.editor:
                self._view.setFocus()
            self.hide()
            self.deleteLater()

    def _left(self) -> None:
        # Going to another window is no reason to close.
        if not self.field.edited and self.window().focusWidget() is not self.field.editor:
            self.dismiss()

    def _commit(self, result: tuple[Project, Iterable[Ref]]) -> None:
        if self.is_open:
            entered = self.window().focusWidget() is self.field.editor
            self.dismiss()
            title = self._merge.partition("#")[0] or f"Edit {self._prompt.name}"
            self._view.document.apply(title, result[0], select=result[1], merge=self._merge)
            if entered and self._prompt.next_prompt:
                self._prompt.next_prompt(self._merge)

    def _place(self) -> None:
        view, editor = self._view, self.field.editor
        shown = view.camera.shown_at(self._box)
        longest = max(
            editor.fontMetrics().horizontalAdvance(line) for line in (*self.field.text().split("\n"), self._prompt.hint)
        )
        width = int(
            min(max(shown.width, longest + 48, 160 if self.field.error.isHidden() else 300), 520, view.width() - 8)
        )
        height = max(self.heightForWidth(width), self.sizeHint().height() if self.field.error.isHidden() else 0)
        left = min(max(shown.centre[0] - width / 2, 4), view.width() - width - 4)
        top = min(max(shown.top + min(shown.height, 40) / 2 - 16, 4), view.height() - height - 4)
        self.setGeometry(int(left), int(top), width, height)
