"""A drop-down list of Python values."""

from collections.abc import Mapping
from typing import Any

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QComboBox


class Choice(QComboBox):
    chosen = Signal(object)  # Only by the user.

    def __init__(self, name: str, options: Mapping[Any, str] | None = None) -> None:
        super().__init__()
        self._options: dict[Any, str] = {}
        self.setAccessibleName(name)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.setMaxVisibleItems(16)
        self.set_options(options or {})
        self.activated.connect(lambda: self.chosen.emit(self.value()))

    def set_options(self, options: Mapping[Any, str]) -> None:
        if options != self._options:
            self._options = dict(options)
            self.clear()
            self.addItems(list(options.values()))

    def value(self) -> Any:
        return list(self._options)[self.currentIndex()]

    def set_value(self, value: Any) -> None:
        self.setCurrentIndex(list(self._options).index(value) if value in self._options else -1)

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # Scrolling through a form must not change what passes under the pointer.
