"""A list of templates above the card of the one that is chosen, and the dialog that makes a new element with it."""

from collections.abc import Callable, Sequence
from typing import Any

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QDialog, QHBoxLayout, QListWidget, QVBoxLayout, QWidget

from workbench.ui import theme
from workbench.ui.inspector.card import Card
from workbench.ui.inspector.slots import Scope, SentenceTemplate, fitting
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.tab_order import move_focus
from workbench.ui.widgets.text import PlainLabel, named


class Sentence(QWidget):
    completed = Signal(object)
    entered = Signal()

    def __init__(self, templates: Sequence[SentenceTemplate], scope: Callable[[], Scope]) -> None:
        super().__init__()
        self._templates = templates
        self._scope = scope
        self._element: Any = None
        self.choice = Choice("Template", dict(enumerate(each.title for each in templates)))
        self.choice.chosen.connect(self.choose)
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.addWidget(self.choice)
        self.card = self._new_card(templates[0])

    def show_element(self, element: Any, *, fresh: bool) -> None:
        if fresh or element != self._element:
            if fresh or self.card.template.values_of(element) is None:
                self._use(fitting(self._templates, element))
            self.card.show_element(element)
        self._element = element

    def choose(self, index: int) -> None:
        earlier = self.card
        self._use(self._templates[index])
        if self._element is not None and self.card.template.values_of(self._element) is not None:
            self.card.show_element(self._element)
        else:
            self.card.take_texts(earlier)
            self.card.submit()

    def _use(self, template: SentenceTemplate) -> None:
        self.card.blockSignals(True)
        self.card.hide()
        self.card.deleteLater()
        self.card = self._new_card(template)
        self.choice.set_value(self._templates.index(template))

    def _new_card(self, template: SentenceTemplate) -> Card:
        card = Card(template, self._scope)
        card.completed.connect(self.completed)
        card.entered.connect(self.entered)
        self._layout.addWidget(card)
        card.show()
        return card


class SentenceDialog(QDialog):
    def __init__(
        self,
        parent: QWidget,
        title: str,
        templates: Sequence[SentenceTemplate],
        scope: Scope,
        explain: Callable[[SentenceTemplate], str],
        objection: Callable[[Any], str] = lambda _: "",
    ) -> None:
        """Makes the dialog. `objection` says why an element cannot be added, and is empty if it can."""
        super().__init__(parent)
        self._objection = objection
        self.element: Any = None
        self._explain = explain
        self.setWindowTitle(title)
        self.resize(680, 250)
        self._list = named(QListWidget(), "Templates")
        self._list.addItems([template.title for template in templates])
        self._list.setFixedWidth(self._list.sizeHintForColumn(0) + theme.WIDE)
        self.sentence = Sentence(templates, lambda: scope)
        self.sentence.choice.hide()
        self._meaning = PlainLabel("", "muted", wrap=True)
        right = QVBoxLayout()
        for widget in (self.sentence, self._meaning):
            right.addWidget(widget)
        right.addStretch(1)
        right.addWidget(dialogs.ClosingButtons(self, "Add"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(theme.PAD, theme.PAD, theme.PAD, theme.PAD)
        layout.setSpacing(theme.PAD)
        layout.addWidget(self._list)
        layout.addLayout(right, 1)
        self.sentence.completed.connect(lambda element: setattr(self, "element", element))
        self.sentence.entered.connect(self.accept)
        self._list.currentRowChanged.connect(self._choose)
        self._list.itemClicked.connect(lambda: self.sentence.card.focus_blank())
        self._list.setCurrentRow(0)
        self._list.setFocus()

    def start_with(self, index: int, *texts: str) -> None:
        """Choose a template, and fill in its first blanks."""
        self._list.setCurrentRow(index)
        for field, text in zip(self.sentence.card.fields(), texts, strict=False):
            field.set_text(text)
        self.sentence.card.focus_blank()

    def focusNextPrevChild(self, forward: bool) -> bool:
        return move_focus([self], forward)

    def accept(self) -> None:
        if not self.sentence.card.focus_blank() and self.sentence.card.submit():
            if objection := self._objection(self.element):
                theme.set_role(self._meaning, "error").setText(objection)
            else:
                super().accept()

    def _choose(self, index: int) -> None:
        self.sentence.choose(index)
        theme.set_role(self._meaning, "muted").setText(self._explain(self.sentence.card.template))
