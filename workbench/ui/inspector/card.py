"""A template on the screen: its words, and a field for each blank."""

from collections.abc import Callable, Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QGridLayout, QHBoxLayout, QWidget

from workbench.ui import theme
from workbench.ui.inspector.slots import Scope, SentenceTemplate, Slot, SlotSyntax
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.expression_field import ExpressionField
from workbench.ui.widgets.text import PlainLabel

_TOP = Qt.AlignmentFlag.AlignTop
_PROMPTS = ("This counts once its blanks are filled in.", "Press Enter to apply it.")


def syntax_field(name: str, syntax: SlotSyntax, scope: Callable[[], Scope], hint: str) -> ExpressionField:
    return ExpressionField(
        name, lambda text: syntax.read(text, scope()), lambda: syntax.words(scope()), hint, code=syntax.code
    )


def field_label(text: str) -> PlainLabel:
    """A label that lines up with the first line of the field beside it."""
    label = PlainLabel(text, "muted")
    label.setAlignment(_TOP | Qt.AlignmentFlag.AlignLeft)
    label.setContentsMargins(0, 5, 0, 0)
    return label


class Card(QFrame):
    """The widget for one sentence with blanks.

    Nothing enters the project until every blank is filled, so a half-written step never changes a verdict.
    """

    completed = Signal(object)  # The element, after each change.
    entered = Signal()  # Enter was pressed with nothing left to fill in.

    def __init__(self, template: SentenceTemplate, scope: Callable[[], Scope], corner: QWidget | None = None) -> None:
        super().__init__()
        self.template = template
        self.corner = corner
        self._scope = scope
        self._values: tuple[Any, ...] | None = None
        self.controls = [self._control(slot) for slot in template.slots]
        self._remark = PlainLabel("", "muted", wrap=True)
        grid = self._grid = QGridLayout(self)
        grid.setContentsMargins(theme.GAP, 6, 2 if corner else theme.GAP, 6)
        grid.setHorizontalSpacing(6)
        grid.setVerticalSpacing(theme.TIGHT)
        grid.setColumnStretch(1, 1)
        grid.setColumnMinimumWidth(0, 22)
        line = 0
        leading = QHBoxLayout()
        leading.setSpacing(theme.TIGHT)
        for slot, control in zip(template.slots, self.controls, strict=True):
            if isinstance(control, Choice) and not slot.label:
                control.setFixedWidth(self.fontMetrics().horizontalAdvance("lowers") + 30)
                leading.addWidget(control, 0, _TOP)
                continue
            if slot.label:
                grid.addWidget(field_label(slot.label), line, 0)
                grid.addWidget(control, line, 1, _TOP)
            else:
                leading.addWidget(control, 1, _TOP)
                grid.addLayout(leading, line, 0, 1, 2)
            line += 1
        if not template.slots:
            grid.addWidget(PlainLabel(template.title), 0, 0, 1, 2)
        grid.addWidget(self._remark, max(line, 1), 0, 1, 2)
        if corner:
            grid.addWidget(corner, 0, 2, _TOP)
        self._show_state(_PROMPTS[0])

    @property
    def is_draft(self) -> bool:
        return self._values is None

    def show_element(self, element: Any) -> None:
        self._values = self.template.values_of(element)
        assert self._values is not None
        for slot, control, value in zip(self.template.slots, self.controls, self._values, strict=False):
            if isinstance(control, Choice):
                control.set_value(value)
            elif isinstance(slot.syntax, SlotSyntax) and not control.edited:
                control.set_text(slot.syntax.write(value, self._scope()))
        self._show_state("")

    def forget_typing(self) -> None:
        for field in self.fields():
            if field.edited:
                field.set_text("")

    def take_texts(self, other: "Card") -> None:
        """Keep what was typed into blanks of the same name."""
        typed = {field.editor.accessibleName(): field.text() for field in other.fields()}
        for field in self.fields():
            field.set_text(typed.get(field.editor.accessibleName(), ""))

    def focus_blank(self) -> bool:
        blank = next(iter(self._blanks()), None)
        if blank:
            blank.setFocus(Qt.FocusReason.TabFocusReason)
        return blank is not None

    def submit(self) -> bool:
        """Announce the element if it is complete, and say whether it is."""
        if self._blanks():
            self._show_state(_PROMPTS[0])
            return False
        try:
            element = self.template.build(*self._typed_values())
        except ValueError as error:
            self._show_state(getattr(error, "message", str(error)))
            return False
        self._show_state("")
        self.completed.emit(element)
        return True

    def _control(self, slot: Slot) -> Choice | ExpressionField:
        if isinstance(slot.syntax, Mapping):
            choice = Choice(slot.name, slot.syntax)
            choice.chosen.connect(self.submit)
            return choice
        field = syntax_field(slot.name, slot.syntax, self._scope, slot.hint)
        field.committed.connect(self.submit)
        field.finished.connect(self._enter)
        field.editor.textChanged.connect(self._follow_typing)
        return field

    def _typed_values(self) -> list[Any]:
        return [self._value(index) for index in range(len(self.controls))]

    def _value(self, index: int) -> Any:
        control, syntax = self.controls[index], self.template.slots[index].syntax
        if isinstance(control, Choice):
            return control.value()
        # Text that was not touched keeps its value, even where reading it again would give another.
        if (
            self._values
            and isinstance(syntax, SlotSyntax)
            and syntax.write(self._values[index], self._scope()) == control.text()
        ):
            return self._values[index]
        return control.parse(control.text())

    def fields(self) -> list[ExpressionField]:
        return [control for control in self.controls if isinstance(control, ExpressionField)]

    def _blanks(self) -> list[ExpressionField]:
        return [
            control
            for slot, control in zip(self.template.slots, self.controls, strict=True)
            if isinstance(control, ExpressionField) and not slot.optional and not control.text().strip()
        ]

    def _follow_typing(self) -> None:
        if self._remark.text() in _PROMPTS:
            self._show_state(_PROMPTS[not self._blanks()])

    def _enter(self) -> None:
        if not self.focus_blank():
            self.entered.emit()

    def _show_state(self, remark: str) -> None:
        self._remark.setText(remark)
        self._remark.setVisible(bool(remark))
        theme.set_role(self, "draft" if remark else "part")
