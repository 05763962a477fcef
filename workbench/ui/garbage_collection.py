"""Runs Python's cycle collector at good moments.

Left to itself it would run in whichever thread allocates, and destroy widgets there, and its pass over a large project
would freeze the window in the middle of a drag.
"""

import gc

from PySide6.QtCore import QObject, Qt, QTimer
from PySide6.QtWidgets import QApplication

from workbench.ui.shell import Shell

_TICK_MS = 40
_YOUNG = 2_000  # New objects that are worth a quick pass.
_QUIET_TICKS = 75
_OVERDUE = 5_000_000  # New objects after which a full pass no longer waits for a quiet moment.


class Collector(QObject):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell)
        self._shell = shell
        self._aged = 0
        self._quiet = 0
        self._timer = QTimer(self, interval=_TICK_MS)
        self._timer.timeout.connect(self._tick)
        self._timer.start()
        shell.closing.connect(self._timer.stop)
        gc.disable()

    def _tick(self) -> None:
        young = gc.get_count()[0]
        self._quiet += 1
        if young > _YOUNG:
            gc.collect(1)
            self._aged += young
            self._quiet = 0
        if self._shell.tasks or QApplication.mouseButtons() != Qt.MouseButton.NoButton:
            self._quiet = 0
        if self._aged > _OVERDUE or (self._aged and self._quiet > _QUIET_TICKS):
            gc.collect()
            self._aged = 0
        # An idle window should let the processor sleep.
        self._timer.setInterval(_TICK_MS if self._quiet <= _QUIET_TICKS else 10 * _TICK_MS)
