"""A large button with an icon, a heading and a few lines of text."""

from PySide6.QtCore import QSize, Qt
from PySide6.QtWidgets import QHBoxLayout, QPushButton, QSizePolicy

from workbench.model.refs import RefKind
from workbench.ui import theme
from workbench.ui.widgets.buttons import column
from workbench.ui.widgets.placeholder import IconLabel
from workbench.ui.widgets.text import ElidedLabel, PlainLabel


class CardButton(QPushButton):
    def __init__(self, kind: RefKind, title: str, text: str, icon_size: int = theme.ICON) -> None:
        super().__init__()
        theme.set_role(self, "card")
        self.setAccessibleName(title)
        self.setAccessibleDescription(text)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setAutoDefault(True)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Preferred)
        icon = IconLabel(theme.KIND_ICONS[kind], theme.kind_tint(kind), icon_size)
        body = PlainLabel(text, "muted", wrap=True)
        words = column(ElidedLabel(title, "heading"), body, None, spacing=3)
        body.setVisible(bool(text))
        self._layout = QHBoxLayout(self)
        self._layout.setContentsMargins(theme.PAD, 10, theme.PAD, 10)
        self._layout.setSpacing(10)
        self._layout.addWidget(icon, 0, Qt.AlignmentFlag.AlignTop)
        self._layout.addWidget(words, 1)
        for part in (icon, words):
            part.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)

    def minimumSizeHint(self) -> QSize:
        return self._layout.minimumSize()

    sizeHint = minimumSizeHint
