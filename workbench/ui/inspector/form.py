"""The base of the inspector's forms: controls that follow one element and change it through the document."""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, Generic, TypeVar

from msgspec import Struct
from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QCheckBox, QGridLayout, QVBoxLayout, QWidget

from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.elements import KIND_TITLES
from workbench.ui.inspector import slots
from workbench.ui.inspector.card import field_label, syntax_field
from workbench.ui.inspector.slots import Scope, SlotSyntax
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button, clear_layout
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.expression_field import ExpressionField
from workbench.ui.widgets.text import PlainLabel, tooltip

E = TypeVar("E", bound=Struct)
W = TypeVar("W", bound=QWidget)
Shown = Callable[[], object] | None

_MOST_LINKS = 15
_NOTHING = Ref("project", "nothing")


class Form(QWidget, Generic[E]):
    """The controls for one element.

    A subclass says how to `read` and `write` its element, and adds its rows in `build`.

    A row edits the element's field of the name given, or goes through a pair of functions that get and set its value.
    """

    element: E

    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self.shell = shell
        self.document = shell.document
        self.ref = _NOTHING
        self.fresh = True  # The form has just turned to another element.
        self._updates: list[Callable[[], object]] = []
        self._fields: list[ExpressionField] = []
        self._drafts: dict[tuple[Ref, ExpressionField], str] = {}
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setHorizontalSpacing(theme.GAP)
        self._grid.setVerticalSpacing(6)
        self._grid.setColumnMinimumWidth(0, 68)
        self._grid.setColumnStretch(1, 1)
        self.build()

    def build(self) -> None:
        raise NotImplementedError

    def read(self, project: Project) -> E:
        raise NotImplementedError

    def write(self, project: Project, element: E) -> Project:
        raise NotImplementedError

    @property
    def project(self) -> Project:
        return self.document.project

    def scope(self) -> Scope:
        return Scope(self.project)

    def show_ref(self, ref: Ref) -> None:
        self.fresh = ref != self.ref
        if self.fresh:
            self._put_typing_aside()
        self.ref = ref
        self.element = self.read(self.project)
        for update in self._updates:
            update()
        for field in self._fields:
            if (draft := self._drafts.pop((ref, field), None)) is not None:
                field.set_draft(draft)

    def leave(self) -> None:
        self._put_typing_aside()
        self.ref = _NOTHING
        self.hide()

    def forget_typing(self) -> None:
        self.ref = _NOTHING
        self._drafts.clear()
        for field in self._fields:
            field.set_text("")

    def _put_typing_aside(self) -> None:
        """Keeps text that could not be applied, so that it comes back when its element does."""
        for field in self._fields:
            if field.edited:
                self._drafts[self.ref, field] = field.text()
                self.shell.tell_of_unapplied_text(field.editor.accessibleName())
                field.set_text("")

    def put(self, element: E) -> None:
        if self.ref != _NOTHING:  # A card reports once more as it loses the focus.
            self.document.apply(f"Edit {KIND_TITLES[self.ref.kind]}", self.write(self.project, element))

    def change(self, **values: Any) -> None:
        self.put(replace(self.element, **values))

    def on_update(self, update: Callable[[], object]) -> None:
        self._updates.append(update)

    def add(self, label: str, widget: W, shown: Shown = None) -> W:
        """Adds a row, which is as wide as the form if it has no label."""
        line = self._grid.rowCount()
        parts: list[QWidget] = [widget]
        if label:
            parts.append(field_label(label))
            self._grid.addWidget(parts[1], line, 0)
        self._grid.addWidget(widget, line, 1 if label else 0, 1, 1 if label else 2)
        if shown:
            self.on_update(partial(_show_if, shown, parts))
        return widget

    def heading(self, text: str, shown: Shown = None) -> None:
        self.add("", PlainLabel(text, "heading"), shown).setContentsMargins(0, theme.GAP, 0, 0)

    def remark(self, text: Callable[[], str], shown: Shown = None) -> None:
        label = self.add("", PlainLabel("", "muted", wrap=True), lambda: (not shown or shown()) and text())
        self.on_update(lambda: label.setText(text()))

    def text(
        self, label: str, value: Any, syntax: SlotSyntax, hint: str = "", *, shown: Shown = None, wide: bool = False
    ) -> ExpressionField:
        get, put = self._access(value)
        field = syntax_field(label, syntax, self.scope, hint)

        def update() -> None:
            if not field.edited and (not shown or shown()):
                field.set_text(syntax.write(get(), self.scope()))

        def commit(parsed: Any) -> None:
            try:
                put(parsed)
            except ValueError as error:
                field.refuse(error)
            else:
                update()

        field.committed.connect(commit)
        self._fields.append(field)
        self.on_update(update)
        if wide:
            self.heading(label, shown)
        return self.add("" if wide else label, field, shown)

    def name(self) -> ExpressionField:
        return self.text("Name", (lambda: self.ref.id, self.rename), slots.name())

    def rename(self, name: str) -> None:
        project, ref = edits.rename(self.project, self.ref, name)
        self.document.apply(f"Rename {KIND_TITLES[ref.kind]}", project, select=[ref])

    def choice(
        self, label: str, value: Any, options: Mapping[Any, str] | Callable[[], Mapping[Any, str]], shown: Shown = None
    ) -> Choice:
        get, put = self._access(value)
        choice = Choice(label)

        def update() -> None:
            choice.set_options(options() if callable(options) else options)
            choice.set_value(get())

        def commit(chosen: Any) -> None:
            try:
                put(chosen)
            except edits.EditError as error:
                self.shell.show_message(str(error))
            update()

        choice.chosen.connect(commit)
        self.on_update(update)
        return self.add(label, choice, shown)

    def switch(self, label: str, value: Any, tip: str = "", shown: Shown = None) -> QCheckBox:
        get, put = self._access(value)
        box = QCheckBox(label)
        box.setToolTip(tooltip(tip))
        box.setAccessibleDescription(tip)
        box.clicked.connect(lambda: put(box.isChecked()))
        self.on_update(lambda: box.setChecked(get()))
        return self.add("", box, shown)

    def command(self, title: str, icon: str, handler: Callable[[], object], shown: Shown = None) -> None:
        self.add("", button(title, handler, "link", icon), shown)

    def links(self, title: str, targets: Callable[[], Iterable[tuple[str, Ref]]]) -> None:
        """Adds a list of related elements, each a click away."""
        box = QWidget()
        layout = QVBoxLayout(box)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        listed: list[tuple[str, Ref]] = []

        def update() -> None:
            if (now := list(targets())) == listed:
                return
            listed[:] = now
            clear_layout(layout)
            for text, ref in now[:_MOST_LINKS]:
                short = self.fontMetrics().elidedText(text, Qt.TextElideMode.ElideRight, 230)
                link = button(short, partial(self.document.reveal, [ref]), "item")
                link.setIcon(theme.kind_icon(ref.kind))
                layout.addWidget(link)
            if len(now) > _MOST_LINKS:
                layout.addWidget(PlainLabel(f"and {len(now) - _MOST_LINKS:,} more", "muted"))

        self.on_update(update)
        self.heading(title, lambda: listed)
        self.add("", box, lambda: listed)

    def _access(self, value: Any) -> tuple[Callable[[], Any], Callable[[Any], object]]:
        if isinstance(value, str):
            return lambda: getattr(self.element, value), lambda new: self.change(**{value: new})
        get, put = value
        return get, put


def _show_if(shown: Callable[[], object], widgets: Iterable[QWidget]) -> None:
    for widget in widgets:
        widget.setVisible(bool(shown()))
