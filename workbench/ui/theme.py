"""The look of the window: colours, spacing, fonts and icons.

Widgets pick a style with `set_role`. Code that paints reads `colors()` each time and repaints on `changes.changed`.
"""

import json
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from string import Template
from typing import Literal, TypeAlias, TypeVar

from msgspec.structs import asdict
from PySide6.QtCore import QObject, QPoint, QRect, QSize, Qt, Signal
from PySide6.QtGui import QColor, QFont, QFontDatabase, QIcon, QIconEngine, QPainter, QPalette, QPixmap
from PySide6.QtWidgets import QApplication, QWidget

from workbench.diagrams.colors import DARK, LIGHT, Colors
from workbench.model.findings import Severity
from workbench.model.refs import RefKind
from workbench.paths import RESOURCES

Mode: TypeAlias = Literal["system", "light", "dark"]
W = TypeVar("W", bound=QWidget)

TIGHT, GAP, PAD, WIDE = 4, 8, 12, 24
RADIUS = 6
ICON = 16
FONT_POINTS = 9.0


KIND_ICONS: dict[RefKind, str] = {
    "project": "folder-outline",
    "thing": "cube-outline",
    "env": "weather-partly-cloudy",
    "agent": "robot-outline",
    "rule": "lightning-bolt-outline",
    "variable": "variable",
    "effect": "waves",
    "machine": "state-machine",
    "state": "checkbox-blank-circle-outline",
    "transition": "arrow-right-thin",
    "property": "shield-check-outline",
    "note": "note-text-outline",
    "tool": "wrench-outline",
    "approval": "account-check-outline",
    "tenant": "domain",
}
SEVERITY_ICONS: dict[Severity, str] = {"error": "close-octagon", "warning": "alert", "info": "information"}


class _Changes(QObject):
    changed = Signal()


changes = _Changes()
_colors = LIGHT
_mode: Mode | None = None


def colors() -> Colors:
    return _colors


def color(name: str) -> QColor:
    return QColor(getattr(_colors, name))


def set_mode(mode: Mode) -> None:
    global _mode
    first, _mode = _mode is None, mode
    if first:
        QApplication.setStyle("Fusion")
        font = QApplication.font()
        if font.family() in ("Sans Serif", "DejaVu Sans"):  # Qt's own default: no desktop has chosen a font.
            font.setFamilies(["Inter", "Noto Sans", "Liberation Sans", "Nimbus Sans", font.family()])
            font.setPointSizeF(FONT_POINTS)
            QApplication.setFont(font)
        QApplication.styleHints().colorSchemeChanged.connect(lambda: _restyle())
    _restyle(force=first)


def system_is_dark() -> bool:
    return QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark


def set_role(widget: W, role: str) -> W:
    """Style a widget as `style.qss` says.

    Labels: title, heading, section, muted, error, warning, success. Buttons: primary, flat, link. Frames: bar, card.
    """
    if widget.property("role") != role:
        widget.setProperty("role", role)
        if widget.testAttribute(Qt.WidgetAttribute.WA_WState_Polished):
            widget.style().polish(widget)
    return widget


def mono_font() -> QFont:
    font = QFontDatabase.systemFont(QFontDatabase.SystemFont.FixedFont)
    font.setPointSizeF(QApplication.font().pointSizeF() * 0.95)
    return font


@cache
def icon(name: str, tint: str = "muted") -> QIcon:
    """A Material Design icon by name, in a field of `Colors`. It follows the theme by itself."""
    return QIcon(_GlyphEngine(chr(int(_icon_font()[1][name], 16)), tint))


def kind_icon(kind: RefKind) -> QIcon:
    return icon(KIND_ICONS[kind], kind_tint(kind))


def kind_tint(kind: RefKind) -> str:
    return kind if kind in Colors.__struct_fields__ else "muted"


def severity_icon(severity: Severity) -> QIcon:
    return icon(SEVERITY_ICONS[severity], severity)


def mark_icon(severity: Severity | None, stale: bool) -> QIcon:
    """A finding's icon beside an element: grey once the project has changed, and blank without a finding."""
    return icon(SEVERITY_ICONS[severity], "disabled" if stale else severity) if severity else QIcon()


def _restyle(force: bool = False) -> None:
    global _colors
    wanted = DARK if _mode == "dark" or (_mode == "system" and system_is_dark()) else LIGHT
    application = QApplication.instance()
    if (wanted is _colors and not force) or not isinstance(application, QApplication):
        return
    _colors = wanted
    application.setPalette(_palette())
    sheet = Template((RESOURCES / "style.qss").read_text(encoding="utf-8"))
    application.setStyleSheet(sheet.substitute(asdict(wanted), icons=(RESOURCES / "icons").as_posix()))
    changes.changed.emit()


def _palette() -> QPalette:
    role = QPalette.ColorRole
    palette = QPalette(color("surface"), color("surface"))
    for name, roles in {
        "text": (role.WindowText, role.Text, role.ButtonText, role.ToolTipText, role.HighlightedText),
        "surface": (role.Window, role.Base, role.Button, role.ToolTipBase),
        "window": (role.AlternateBase,),
        "accent_soft": (role.Highlight,),
        "accent": (role.Link, role.LinkVisited, role.Accent),
        "muted": (role.PlaceholderText,),
        "border": (role.Mid, role.Midlight, role.Light),
        "outline": (role.Dark, role.Shadow),
    }.items():
        for each in roles:
            palette.setColor(each, color(name))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, color("disabled"))
    return palette


@cache
def _icon_font() -> tuple[str, dict[str, str]]:
    # Importing QtAwesome and loading its twelve fonts would take a quarter of the start-up, and one font is enough.
    package = find_spec("qtawesome")
    assert package is not None and package.origin is not None
    fonts = Path(package.origin).with_name("fonts")
    loaded = QFontDatabase.addApplicationFont(str(next(fonts.glob("materialdesignicons6-*.ttf"))))
    names = json.loads(next(fonts.glob("materialdesignicons6-*.json")).read_bytes())
    return QFontDatabase.applicationFontFamilies(loaded)[0], names


class _GlyphEngine(QIconEngine):
    def __init__(self, glyph: str, tint: str) -> None:
        super().__init__()
        self._glyph, self._tint = glyph, tint

    def clone(self) -> QIconEngine:
        return _GlyphEngine(self._glyph, self._tint)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        font = QFont(_icon_font()[0])
        font.setPixelSize(max(1, min(rect.width(), rect.height())))
        font.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
        painter.save()
        painter.setFont(font)
        painter.setPen(color("disabled" if mode == QIcon.Mode.Disabled else self._tint))
        painter.drawText(rect, Qt.AlignmentFlag.AlignCenter, self._glyph)
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        if not pixmap.isNull():
            pixmap.fill(Qt.GlobalColor.transparent)
            with QPainter(pixmap) as painter:
                self.paint(painter, QRect(QPoint(), size), mode, state)
        return pixmap
