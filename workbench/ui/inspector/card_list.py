"""An editable list of cards: the triggers, tests or steps of a rule."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtWidgets import QMenu, QScrollArea, QVBoxLayout, QWidget

from workbench.ui import theme
from workbench.ui.inspector.card import Card
from workbench.ui.inspector.slots import Scope, SentenceTemplate, fitting
from workbench.ui.widgets.buttons import button, icon_button, row
from workbench.ui.widgets.text import PlainLabel, menu_text

_CARDS_PER_TURN = 3  # Each takes about 4 ms to build.


class _Allowance:
    """How many more cards all lists together may build before the event loop turns."""

    def __init__(self) -> None:
        self._taken = 0

    def take(self) -> bool:
        if not self._taken:
            QTimer.singleShot(0, self._renew)
        self._taken += 1
        return self._taken <= _CARDS_PER_TURN

    def _renew(self) -> None:
        self._taken = 0


_allowance = _Allowance()


class CardList(QWidget):
    changed = Signal(object)  # The new tuple of elements.

    def __init__(self, title: str, noun: str, empty: str, scope: Callable[[], Scope], *extras: QWidget) -> None:
        super().__init__()
        self._noun = noun
        self._scope = scope
        self._templates: Sequence[SentenceTemplate] = ()
        self.elements: tuple[Any, ...] = ()
        self.cards: list[Card] = []  # One for each element that has been shown so far, and then the drafts.
        self._empty = PlainLabel(empty, "muted", wrap=True)
        add = button(f"Add {noun}", lambda: None, "link", "plus")
        self._menu = QMenu(add)
        self._menu.aboutToShow.connect(self._list_templates)
        add.setMenu(self._menu)
        add.setAccessibleDescription(f"To {title}")
        self._add = add
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, theme.TIGHT, 0, 0)
        self._layout.setSpacing(theme.TIGHT)
        self._layout.addWidget(row(PlainLabel(title, "heading"), *extras, None, add))
        self._layout.addWidget(self._empty)
        self._rest = QTimer(self, singleShot=True, interval=1)
        self._rest.timeout.connect(lambda: self.show_elements(self.elements, self._templates, fresh=False))

    def show_elements(self, elements: Sequence[Any], templates: Sequence[SentenceTemplate], *, fresh: bool) -> None:
        """Shows a card for each element.

        Cards that still fit stay, and with them the focus. With `fresh`, all that was half typed goes.
        """
        drafts = [card for card in self.cards if card.is_draft and not fresh]
        filled = [card for card in self.cards if not card.is_draft]
        cards = []
        for index, element in enumerate(elements):
            card = filled[index] if index < len(filled) else None
            if card is None or card.template is not fitting(templates, element):
                keeps_focus = card and not fresh and card.template in templates and card.template.values_of(element)
                if not (card and keeps_focus):
                    if not drafts and not _allowance.take():
                        self._rest.start()
                        break
                    card = self._new_card(fitting(templates, element))
            if fresh:
                card.forget_typing()
            card.show_element(element)
            cards.append(card)
        self.elements, self._templates = tuple(elements), templates
        self._arrange(cards + drafts)

    def _arrange(self, cards: list[Card]) -> None:
        if cards != self.cards:
            for card in self.cards:
                if card not in cards:
                    card.blockSignals(True)
                    card.hide()
                    self._layout.removeWidget(card)
                    card.deleteLater()
            for index, card in enumerate(cards):
                if self._layout.indexOf(card) != 2 + index:
                    self._layout.removeWidget(card)
                    self._layout.insertWidget(2 + index, card)
                    card.show()
            self.cards = cards
        self._empty.setVisible(not cards and not self.elements and bool(self._empty.text()))

    def _new_card(self, template: SentenceTemplate) -> Card:
        more = icon_button("dots-vertical", f"Move or remove this {self._noun}", lambda: self._show_menu(card))
        card: Card = (BlockCard if template.blocks else Card)(template, self._scope, more)
        card.completed.connect(partial(self._completed, card))
        return card

    def _list_templates(self) -> None:
        self._menu.clear()
        for template in self._templates:
            self._menu.addAction(menu_text(template.title), partial(self._start, template))

    def _start(self, template: SentenceTemplate) -> None:
        card = self._new_card(template)
        self._arrange([*self.cards, card])
        self.show_elements(self.elements, self._templates, fresh=False)  # With a draft, no card is put off.
        if not card.focus_blank():
            card.submit()
        QTimer.singleShot(0, card, partial(_scroll_to, card))  # It has no place until the form is laid out again.

    def _completed(self, card: Card, element: Any) -> None:
        elements = list(self.elements)
        if card.is_draft:
            card.show_element(element)
            others = [each for each in self.cards if each is not card]
            self._arrange([*others[: len(elements)], card, *others[len(elements) :]])
            elements.append(element)
        else:
            elements[self.cards.index(card)] = element
        self.changed.emit(tuple(elements))

    def _show_menu(self, card: Card) -> None:
        index = self.cards.index(card)
        menu = QMenu(self)
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        for title, icon, other in (("Move Up", "arrow-up", index - 1), ("Move Down", "arrow-down", index + 1)):
            if not card.is_draft and 0 <= other < min(len(self.elements), len(self.cards)):
                menu.addAction(theme.icon(icon), title, partial(self._swap, index, other))
        menu.addAction(theme.icon("trash-can-outline"), "Remove", partial(self._remove, card))
        assert card.corner is not None
        menu.popup(card.corner.mapToGlobal(card.corner.rect().bottomLeft()))

    def _swap(self, index: int, other: int) -> None:
        elements, cards = list(self.elements), list(self.cards)
        for items in (elements, cards):
            items[index], items[other] = items[other], items[index]
        self._arrange(cards)
        self.changed.emit(tuple(elements))

    def _remove(self, card: Card) -> None:
        index = self.cards.index(card)
        self._add.setFocus()
        self._arrange([each for each in self.cards if each is not card])
        if not card.is_draft:
            self.changed.emit(self.elements[:index] + self.elements[index + 1 :])


class BlockCard(Card):
    """A branch or a loop, with a list of cards for each block of steps."""

    def __init__(self, template: SentenceTemplate, scope: Callable[[], Scope], corner: QWidget) -> None:
        super().__init__(template, scope, corner)
        self.lists = {CardList(block.label, "step", "", scope): block.templates for block in template.blocks}
        for cards in self.lists:
            cards.show_elements((), self.lists[cards], fresh=True)
            cards.changed.connect(partial(self._take_steps, cards))
            self._grid.addWidget(cards, self._grid.rowCount(), 0, 1, 3)

    def show_element(self, element: Any) -> None:
        super().show_element(element)
        assert self._values is not None
        for (cards, templates), steps in zip(self.lists.items(), self._values[len(self.controls) :], strict=True):
            cards.show_elements(steps, templates, fresh=False)

    def forget_typing(self) -> None:
        super().forget_typing()
        for cards, templates in self.lists.items():
            cards.show_elements((), templates, fresh=True)

    def _typed_values(self) -> list[Any]:
        return [*super()._typed_values(), *(cards.elements for cards in self.lists)]

    def _take_steps(self, cards: CardList, steps: tuple[Any, ...]) -> None:
        cards.show_elements(steps, self.lists[cards], fresh=False)  # A draft has to keep them until it is complete.
        self.submit()


def _scroll_to(card: Card) -> None:
    holder = card.parentWidget()
    while holder and not isinstance(holder, QScrollArea):
        holder = holder.parentWidget()
    if isinstance(holder, QScrollArea):
        holder.ensureWidgetVisible(card)
