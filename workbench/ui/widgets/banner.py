"""Messages that stay in view without blocking the work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Literal, TypeAlias

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QFrame, QHBoxLayout, QVBoxLayout, QWidget

from workbench.ui import theme
from workbench.ui.widgets.buttons import button, icon_button
from workbench.ui.widgets.dialogs import show_text
from workbench.ui.widgets.placeholder import IconLabel
from workbench.ui.widgets.text import PlainLabel

Tone: TypeAlias = Literal["error", "warning", "info", "success"]
Choice: TypeAlias = tuple[str, Callable[[], object]]

_LONGEST = 400
_MOST_BANNERS = 3


class Banner(QFrame):
    dismissed = Signal()  # By its close button, or by one of its choices.

    def __init__(
        self,
        text: str = "",
        tone: Tone = "info",
        details: str = "",
        choices: Sequence[Choice] = (),
        *,
        closable: bool = False,
    ) -> None:
        super().__init__()
        self.details = details or (text if len(text) > _LONGEST else "")
        self._icon = IconLabel("information")
        self.label = PlainLabel(wrap=True)
        self.label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(theme.PAD, theme.TIGHT, theme.GAP, theme.TIGHT)
        layout.setSpacing(theme.GAP)
        layout.addWidget(self._icon)
        layout.addWidget(self.label, 1)
        if self.details:
            layout.addWidget(button("Details", lambda: show_text(self.window(), "Details", self.details)))
        for title, handler in choices:
            layout.addWidget(button(title, partial(self._choose, handler)))
        if closable:
            layout.addWidget(icon_button("close", "Dismiss", self.dismissed.emit))
        self.set_message(text, tone)

    def set_message(self, text: str, tone: Tone = "info") -> None:
        self.tone = tone
        self.label.setText(text if len(text) <= _LONGEST else text[:_LONGEST] + "…")
        self.setAccessibleName(self.label.text())
        self._icon.set_icon("check-circle" if tone == "success" else theme.SEVERITY_ICONS[tone], tone)
        theme.set_role(self, f"banner-{tone}")

    def _choose(self, handler: Callable[[], object]) -> None:
        self.dismissed.emit()
        handler()


class BannerStack(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.shown: dict[str, Banner] = {}
        self._layout = QVBoxLayout(self)
        self._layout.setContentsMargins(0, 0, 0, 0)
        self._layout.setSpacing(0)

    def show_banner(self, key: str, text: str, tone: Tone, details: str, choices: Sequence[Choice]) -> Banner:
        self.dismiss(key)
        if len(self.shown) == _MOST_BANNERS:
            self.dismiss(next(iter(self.shown)))
        banner = self.shown[key] = Banner(text, tone, details, choices, closable=True)
        banner.dismissed.connect(lambda: self.dismiss(key))
        self._layout.addWidget(banner)
        return banner

    def dismiss(self, key: str) -> None:
        if banner := self.shown.pop(key, None):
            banner.hide()
            banner.deleteLater()
