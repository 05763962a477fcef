"""An open path: the controls, the steps, the state at the selected one, and the views beside them."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt
from PySide6.QtGui import QKeySequence, QResizeEvent, QShortcut
from PySide6.QtWidgets import QComboBox, QSlider, QTabWidget, QToolButton, QWidget

from workbench.language.narration import closing_lines, show_binding
from workbench.language.printing import shortened
from workbench.ui import theme
from workbench.ui.results.moves_view import MovesView
from workbench.ui.results.paths_view import PathsView
from workbench.ui.results.playback import Playback
from workbench.ui.results.search_graph import SearchGraph
from workbench.ui.results.sequence_view import SequenceView
from workbench.ui.results.simulator import Simulator
from workbench.ui.results.step_tables import StateView, StepsTable, step_elements
from workbench.ui.results.timeline import Timeline
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import action_button, row
from workbench.ui.widgets.containers import bar, fill, split
from workbench.ui.widgets.placeholder import IconLabel
from workbench.ui.widgets.text import ElidedLabel, Paragraph, PlainLabel, named, tooltip

_SHARES_WITH_SEQUENCE = (24, 16, 60)  # The diagram says most of what the list of steps would.
_SHARES = (46, 22, 32)  # Of the steps, the state and the tabs.
_SPEEDS = (1, 2, 4, 16, 0.5)
_HOW_TO_SIMULATE = "Click a move under Simulate, or what is enabled on the canvas. Select an earlier step to go back."
_STALE = "The project has changed since this path was found, so it may no longer be possible."


class PathView(QWidget):
    def __init__(self, shell: Shell, playback: Playback, simulator: Simulator) -> None:
        super().__init__()
        self._playback, self._simulator = playback, simulator
        self.runs = QComboBox(minimumContentsLength=20)
        self.runs.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.runs.setAccessibleName("Solution")
        self.slider = named(QSlider(Qt.Orientation.Horizontal), "Step")
        self.counter = PlainLabel(role="muted")
        self.counter.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self._speed = named(QToolButton(), "Speed of playing")
        self._speed.setText("1×")
        self._speed.setToolTip(tooltip("Speed of playing"))
        self._speeds = list(_SPEEDS)

        def buttons(*names: str, labelled: bool = False) -> QWidget:
            return row(*(action_button(shell.actions[f"path.{name}"], labelled=labelled) for name in names), spacing=0)

        self.instances = QComboBox()
        self.instances.setAccessibleName("Instance that is shown")
        self.instances.setToolTip(tooltip("Which instance its template shows"))
        self.instances.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.instances.activated.connect(lambda: playback.follow(self.instances.currentData()))
        tools = bar(self.runs, buttons("symbolic", "restart", "copy", "save", "load", "close"), stretch=self.runs)
        player = bar(
            buttons("first", "back", "play", "next", "last"),
            self._speed,
            self.slider,
            self.counter,
            self.instances,
            stretch=self.slider,
        )

        self.steps = StepsTable(playback)
        self.state = StateView(playback, self.steps)
        self.timeline = Timeline(playback)
        self.sequence = SequenceView(playback)
        self.graph = SearchGraph(playback)
        self.moves = MovesView(shell, playback, simulator)
        self.paths = PathsView(shell, playback)
        self.tabs = QTabWidget(documentMode=True)
        self.tabs.tabBar().setAccessibleName("Views of the path")
        self.tabs.tabBar().setExpanding(False)
        pages = {"Timeline": self.timeline, "Search graph": self.graph, "Simulate": self.moves, "All paths": self.paths}
        for title, page in ({"Sequence": self.sequence} | pages).items():
            self.tabs.addTab(page, title)
        self.tabs.setCurrentWidget(self.timeline)
        self._ending_icon = IconLabel("flag-checkered")
        self.ending = Paragraph(longest=300)
        self._replay = buttons("replay", labelled=True)
        self.parameters = ElidedLabel(role="muted")
        self.parameters.setMaximumWidth(160)
        self._note = bar(self._ending_icon, self.ending, self.parameters, self._replay, stretch=self.ending)
        self._panes = split(*zip((self.steps, self.state, self.tabs), _SHARES, strict=True))
        fill(self, tools, player, self._note, self._panes, stretch=self._panes)
        self.setFocusProxy(self.steps)

        for key, name in (("Left", "back"), ("Right", "next"), ("Space", "play")):
            for widget in (self.steps, self.sequence, self.timeline, self.graph):
                shortcut = QShortcut(QKeySequence(key), widget)
                shortcut.setContext(Qt.ShortcutContext.WidgetShortcut)
                shortcut.activated.connect(shell.actions[f"path.{name}"].trigger)
        self.tabs.currentChanged.connect(self._share_room)
        self.runs.activated.connect(playback.switch_to)
        self.slider.valueChanged.connect(playback.go_to)
        self._speed.clicked.connect(self._change_speed)
        self.steps.row_activated.connect(lambda: self._select_fired(shell))
        playback.changed.connect(self._show_run)
        playback.moved.connect(self._show_step)
        simulator.changed.connect(self._show_note)
        self._show_run()

    def minimumSizeHint(self) -> QSize:
        """Asks for little room, since it shares its place with the inspector and is widened only while in front."""
        return QSize(200, 120)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_wide = self.width() > 2 * self.height()
        self._panes.setOrientation(Qt.Orientation.Horizontal if is_wide else Qt.Orientation.Vertical)

    def show_moves(self) -> None:
        self.tabs.setCurrentWidget(self.moves)
        self.moves.setFocus()

    def show_found(self) -> None:
        if self.sequence.diagram:
            self.tabs.setCurrentWidget(self.sequence)
        elif self.tabs.currentWidget() in (self.moves, self.paths):
            self.tabs.setCurrentWidget(self.timeline)
        self.steps.setFocus()

    def _share_room(self) -> None:
        shares = (28, 22, 50) if self.tabs.currentWidget() in (self.moves, self.paths) else _SHARES
        shares = _SHARES_WITH_SEQUENCE if self.tabs.currentWidget() is self.sequence else shares
        self._panes.setSizes([share * 1000 for share in shares])

    def _show_run(self) -> None:
        playback, run = self._playback, self._playback.run
        if run is None:
            return
        self.runs.clear()
        self.runs.addItems([shortened(each.title, 44) for each in playback.runs])
        self.runs.setCurrentIndex(playback.position)
        self.runs.setToolTip(tooltip(run.title))
        self.instances.clear()
        for instance in ("", *playback.templates):
            self.instances.addItem(shortened(instance, 16) or "Last moved", instance)
        self.instances.setCurrentIndex(max(self.instances.findData(playback.followed), 0))
        self.instances.setVisible(self.instances.count() > 1)
        with QSignalBlocker(self.slider):
            self.slider.setMaximum(playback.last)
        declared = run.project.variables if run.project and not playback.symbolic else ()
        values = playback.history.values_at(0)
        free = (each.var for each in declared if each.type == "parameter" and each.initial is None)
        self.parameters.setText(", ".join(show_binding(var, values[var]) for var in free if var in values))
        self.parameters.setToolTip(tooltip(self.parameters.text()))
        self._show_note()
        for page, subject in (
            (self.moves, run.project),
            (self.paths, run.project),
            (self.sequence, self.sequence.diagram),
        ):
            if subject is None and self.tabs.currentWidget() is page:
                self.tabs.setCurrentWidget(self.timeline)
            self.tabs.setTabVisible(self.tabs.indexOf(page), subject is not None)
        self._show_step()

    def _show_step(self) -> None:
        playback = self._playback
        if playback.run is None:
            return
        with QSignalBlocker(self.slider):
            self.slider.setValue(playback.index)
        self.counter.setText(f"Step {playback.index:,} of {playback.last:,}")
        # A width that followed the digits would move the slider under the pointer.
        self.counter.setFixedWidth(
            self.fontMetrics().horizontalAdvance(f"Step {playback.last:,} of {playback.last:,}0")
        )

    def _show_note(self) -> None:
        playback, failure = self._playback, self._simulator.failure
        ending = " ".join(reversed(closing_lines(playback.trace)))
        hint = not ending and playback.run is not None and playback.run.simulated
        text = failure or (_STALE if playback.stale else _HOW_TO_SIMULATE if hint else ending)
        tone = "error" if failure else "warning" if playback.stale else ""
        self._ending_icon.set_icon("alert" if tone else "gesture-tap" if hint else "flag-checkered", tone or "muted")
        theme.set_role(self._note, f"banner-{tone}" if tone else "bar")
        self.ending.say(self.steps.wording.sentence(text))
        self.ending.setToolTip(tooltip(text))
        self._replay.setVisible(playback.stale)
        self._ending_icon.setVisible(bool(text))
        self._note.setVisible(bool(text or self.parameters.text()))

    def _change_speed(self) -> None:
        self._speeds.append(self._speeds.pop(0))
        self._speed.setText(f"{self._speeds[0]:g}×")
        self._playback.set_speed(self._speeds[0])

    def _select_fired(self, shell: Shell) -> None:
        if elements := step_elements(self._playback.step):
            shell.document.reveal(elements)
