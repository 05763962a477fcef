"""What can happen after the selected step, and the controls that make it happen."""

from fractions import Fraction

from PySide6.QtWidgets import QComboBox, QLineEdit, QWidget

from workbench.language.home_wording import HomeWording
from workbench.language.narration import show_binding
from workbench.language.parsing import parse_constant
from workbench.language.printing import show_variable
from workbench.language.tokens import ExpressionError
from workbench.model.expressions import Value, Var
from workbench.model.traces import Move, NextMove
from workbench.ui import theme
from workbench.ui.results.playback import Playback
from workbench.ui.results.simulator import Simulator
from workbench.ui.results.step_tables import move_icon
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button, row
from workbench.ui.widgets.containers import fill
from workbench.ui.widgets.filter_field import FilterField
from workbench.ui.widgets.table import Cell, Table
from workbench.ui.widgets.text import Paragraph, named, tooltip

_WIDEST_LIST = 520
_FEW_MOVES = 5


class MovesView(QWidget):
    def __init__(self, shell: Shell, playback: Playback, simulator: Simulator) -> None:
        super().__init__()
        self._shell, self._playback, self._simulator = shell, playback, simulator
        self._cells: list[Cell] = []
        self._offered: list[NextMove] = []
        self._settable: list[Var] = []
        self.options = Table("Possible moves", lambda row, _: self._cells[row])
        self.variable = QComboBox(minimumContentsLength=10)
        self.variable.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.variable.setAccessibleName("Input or parameter to set")
        self.value = named(QLineEdit(placeholderText="value"), "New value", 90)
        self.seconds = named(QLineEdit("1s"), "Time to wait", 60)
        self._set, self._wait = button("Set", self._assign), button("Wait", self._let_time_pass)
        self.filter = named(FilterField("Filter the moves"), "Filter moves")
        self.complaint = Paragraph("error")
        self.complaint.setContentsMargins(theme.GAP, 0, theme.GAP, 0)
        controls = row(self.variable, self.value, self._set, None, self.seconds, self._wait, margin=4, spacing=4)
        fill(self, self.filter, self.options, self.complaint, controls, stretch=self.options)
        self.filter.hide()
        self.setFocusProxy(self.options)
        self.options.clicked.connect(lambda index: self._fire(index.row()))
        self.options.doubleClicked.disconnect()  # Its first click has fired already.
        self.options.row_activated.connect(self._fire)
        self.value.returnPressed.connect(self._set.click)
        self.seconds.returnPressed.connect(self._wait.click)
        self.filter.textChanged.connect(self._refresh)
        self.filter.returnPressed.connect(self.options.setFocus)
        simulator.changed.connect(self._refresh)
        self._refresh()

    def _refresh(self) -> None:
        simulator, ahead = self._simulator, self._simulator.ahead
        self.complaint.say("")
        words, wording = self.filter.text().casefold().split(), HomeWording(self._shell.document.project.home)
        texts = ((option, wording.sentence(option.text)) for option in simulator.options)
        kept = [(each, text) for each, text in texts if all(w in f"{each.text} {text}".casefold() for w in words)]
        self._offered = [option for option, _ in kept]
        self._cells = [Cell(text, move_icon(option.move), aside=_assumed(option.move)) for option, text in kept]
        if ahead is not None:
            self.filter.setVisible(bool(words) or len(simulator.options) > _FEW_MOVES)
        self._cells = self._cells or [Cell(self._why_no_moves(), tint="muted")]
        current = self.options.current_row
        self.options.set_row_count(len(self._cells))
        if self._offered:
            self.options.show_row(max(0, min(current, len(self._cells) - 1)))
        if ahead is None:
            return
        declared = self._shell.document.project.variables
        parameters = [each.var for each in declared if each.type == "parameter" and each.initial is None]
        if self._settable != (settable := [*ahead.inputs, *parameters]):
            self._settable = settable
            self.variable.clear()
            names = [show_variable(var) for var in settable]
            self.variable.addItems(names)
            longest = self.fontMetrics().horizontalAdvance(max(names, key=len, default=""))
            self.variable.view().setMinimumWidth(min(longest + 2 * theme.WIDE, _WIDEST_LIST))
        for widget in (self.variable, self.value, self._set):
            widget.setEnabled(bool(settable))
            hint = "An input changes now; a parameter has its value from the start."
            widget.setToolTip(tooltip(hint if settable else "The project has no inputs or parameters."))
        # Automations that are woken run first, and then the time passes.
        can_wait = ahead.time_can_pass or self._shell.document.project.is_home
        for widget in (self.seconds, self._wait):
            widget.setEnabled(can_wait)
            widget.setToolTip(tooltip("Let this much time pass." if can_wait else "No time can pass here."))

    def _why_no_moves(self) -> str:
        if self._playback.stale:
            return "Replay the path to go on from here."
        if self._simulator.ahead:
            return "No move matches the filter." if self._simulator.options else "Nothing is enabled."
        return "Asking Maude…" if self._simulator.busy else ""

    def _fire(self, row: int) -> None:
        if row < len(self._offered) and not self._simulator.busy:
            move = self._offered[row].move
            self.filter.clear()  # It would hide what follows from the move.
            self._simulator.take(move)

    def _assign(self) -> None:
        if self._simulator.ahead and self._settable:
            var = self._settable[self.variable.currentIndex()]
            if value := self._typed(self.value):
                self._simulator.assign(var, value)

    def _let_time_pass(self) -> None:
        if value := self._typed(self.seconds):
            if value.is_number and value.data > 0:
                self._simulator.wait(Fraction(value.data))
            else:
                self.complaint.say("Expected a duration above zero, such as 5s or 1/3.")

    def _typed(self, field: QLineEdit) -> Value | None:
        try:
            return parse_constant(field.text())
        except ExpressionError as error:
            self.complaint.say(f"{field.accessibleName()}: {error.message}.")
            return None


def _assumed(move: Move) -> str:
    """The outcomes of whatever is unknown in a firing, which alone may tell two options apart."""
    outcomes = ", ".join(show_binding(*each) for each in move.values) if move.kind == "fire" else ""
    return outcomes and f"if {outcomes}"
