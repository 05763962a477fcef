"""Several selected elements side by side, as after a click on a conflict."""

import re
from functools import partial

from PySide6.QtWidgets import QVBoxLayout, QWidget

from workbench.language.expression_parser import Context
from workbench.language.printing import show, show_label, show_property, show_steps, show_triggers
from workbench.model import edits
from workbench.model.expressions import TRUE
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui import elements
from workbench.ui.document import Document
from workbench.ui.widgets.buttons import clear_layout
from workbench.ui.widgets.card_button import CardButton
from workbench.ui.widgets.text import PlainLabel

_MOST_CARDS = 6
_LONGEST = 240
_LONG_NAME = re.compile(r"\S{28,}")


class SelectionSummary(QWidget):
    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._shown: object = None
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)

    def refresh(self) -> None:
        project, selection = self._document.project, self._document.selection
        cards = [(ref, *_summary(project, ref)) for ref in selection[:_MOST_CARDS] if elements.is_present(project, ref)]
        if (cards, len(selection)) == self._shown:
            return
        self._shown = (cards, len(selection))
        clear_layout(self._layout)
        for ref, title, text in cards:
            brief = text if len(text) <= _LONGEST else text[:_LONGEST] + "…"
            card = CardButton(ref.kind, title, _LONG_NAME.sub(_breakable, brief))
            card.clicked.connect(partial(self._pick, ref))
            self._layout.addWidget(card)
        more = f"And {len(selection) - len(cards):,} more. " if len(selection) > len(cards) else ""
        self._layout.addWidget(PlainLabel(f"{more}Choose one to edit it.", "muted", wrap=True))

    def _pick(self, ref: Ref, *_: object) -> None:
        self._document.reveal([ref])


def _breakable(name: re.Match[str]) -> str:
    """Lets a long name wrap after its dots and underscores, since a label cuts off a word that is too wide."""
    return re.sub(r"[._]", "\\g<0>\u200b", name[0])


def _summary(project: Project, ref: Ref) -> tuple[str, str]:
    match ref.kind:
        case "rule":
            rule = edits.rule_of(project, ref.id)
            context = Context.of(rule)
            on, then = show_triggers(rule.on, context), show_steps(rule.then, context)
            when = "" if rule.when == TRUE else show(rule.when, context)
            lines = (on and f"On {on}", when and f"When {when}", then and f"Then {then}")
            return rule.title, "\n".join(filter(None, lines))
        case "transition":
            transition = edits.transition_of(project, ref)
            return elements.transition_ends(transition), show_label(transition) or transition.label
        case "property":
            return ref.id, show_property(edits.property_of(project, ref.id))
    return ref.id or ref.owner or elements.KIND_TITLES[ref.kind], ""
