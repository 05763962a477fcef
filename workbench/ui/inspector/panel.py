"""The inspector: the form of whatever is selected."""

import textwrap
from typing import TYPE_CHECKING, Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent, QShowEvent
from PySide6.QtWidgets import QApplication, QScrollArea, QTextEdit, QVBoxLayout, QWidget

from workbench.model.refs import Ref
from workbench.ui import elements, theme
from workbench.ui.inspector.selection import SelectionSummary
from workbench.ui.shell import Shell
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.buttons import button, icon_button, row
from workbench.ui.widgets.placeholder import IconLabel, Placeholder
from workbench.ui.widgets.text import PlainLabel, tooltip

if TYPE_CHECKING:
    from workbench.ui.inspector.form import Form

_HINT = "Select something on the canvas or in the outline to edit it."
_LONGEST_FINDING = 120
_SHARED = Ref("variable")  # The card of all shared variables.


class Inspector(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._document = document = shell.document
        self._forms: dict[type, Form[Any]] = {}
        self.form: Form[Any] | None = None
        self.scroller = QScrollArea(widgetResizable=True)
        self.scroller.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.scroller.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setMinimumWidth(280)
        self._icon = IconLabel("folder-outline", size=18)
        self._title = PlainLabel("", "heading")
        self._delete = icon_button("trash-can-outline", "Delete", lambda: elements.delete(document, document.selection))
        self._header = row(self._icon, self._title, None, self._delete)
        self._header.setFixedHeight(26)
        self._finding = Banner()
        self._settings = button("Project settings", lambda: document.select([Ref("project")]), "link", "cog-outline")
        self._nothing = Placeholder("cursor-default-click-outline", "Nothing is selected", _HINT, self._settings)
        self._several = SelectionSummary(document)
        page = QWidget()
        self._layout = QVBoxLayout(page)
        self._layout.setContentsMargins(theme.PAD, theme.GAP, theme.PAD, theme.PAD)
        self._layout.addWidget(self._header)
        self._layout.addWidget(self._several)
        self._layout.addWidget(self._nothing, 1000)
        self._layout.addStretch(1)
        self.scroller.setWidget(page)
        outer = QVBoxLayout(self)
        outer.setContentsMargins(0, 0, 0, 0)
        outer.setSpacing(0)
        outer.addWidget(self.scroller, 1)
        outer.addWidget(self._finding)  # Below the form, which then stays still as findings come and go.
        document.loaded.connect(self._forget)
        document.changed.connect(self.refresh)
        document.selection_changed.connect(self.refresh)
        document.marks_changed.connect(self._show_finding)

    def showEvent(self, event: QShowEvent) -> None:
        self.refresh()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Esc in a field with nothing to take back leads to the diagram."""
        if event.key() == Qt.Key.Key_Escape and (view := self._shell.window.views.currentWidget()):
            self._shell.window.focus_inside(view)
        else:
            super().keyPressEvent(event)

    def prepare(self) -> None:
        """Build the largest form ahead of need."""
        self._form_for(Ref("rule")).ensurePolished()

    def start_editing(self) -> None:
        if self.form:
            self._shell.window.focus_inside(self.form)
            if isinstance(field := QApplication.focusWidget(), QTextEdit):
                field.selectAll()

    def refresh(self) -> None:
        selection = self._document.selection
        several = len(selection) > 1 and self.isVisible()
        ref = selection[0] if len(selection) == 1 and self.isVisible() else None
        # The card of shared variables and a tenant's card stand for no single element, and are always there.
        if ref and ref.id and not elements.is_present(self._document.project, ref):
            ref = None
        form = self._form_for(ref) if ref else None
        if self.form and self.form is not form:
            self.form.leave()
        self.form = form
        if form and ref:
            form.show_ref(ref)
            form.show()
            self._icon.set_icon(theme.KIND_ICONS[ref.kind], theme.kind_tint(ref.kind))
            self._title.setText("Variables" if ref == _SHARED else elements.KIND_TITLES[ref.kind])
        elif several:
            self._several.refresh()
            self._icon.set_icon("select-group")
            self._title.setText(f"{len(selection):,} selected")
        self._delete.setVisible(bool(elements.deletable(selection)))
        self._header.setVisible(bool(form or several))
        self._several.setVisible(several)
        self._nothing.setVisible(not (form or several))
        self._show_finding()

    def _form_for(self, ref: Ref) -> "Form[Any]":
        from workbench.ui.inspector.forms import form_class  # The forms are kept out of the start-up.

        kind = form_class(ref)
        if kind not in self._forms:
            self._forms[kind] = kind(self._shell)
            self._forms[kind].hide()
            self._layout.insertWidget(1, self._forms[kind])
        return self._forms[kind]

    def _show_finding(self) -> None:
        marks = self._document.marks
        severity = marks.severities.get(self.form.ref) if self.form else None
        if self.form and severity:
            message = marks.messages.get(self.form.ref, severity.capitalize())
            message = f"Before the last edit: {message}" if marks.stale else message
            # The form needs the room more, and the Findings panel has them all.
            first, *others = message.split("\n")
            brief = textwrap.shorten(first, _LONGEST_FINDING, placeholder="…") + " Findings has more." * bool(others)
            self._finding.set_message(message if len(message) <= _LONGEST_FINDING else brief, severity)
            self._finding.setToolTip(tooltip(message))
        self._finding.setVisible(severity is not None)

    def _forget(self) -> None:
        for form in self._forms.values():
            form.forget_typing()
