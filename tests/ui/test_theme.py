import re
from pathlib import Path

import pytest
from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QColor

from workbench.diagrams.colors import DARK, LIGHT
from workbench.ui import theme

TEXT_ON = {
    "text": ("surface", "window", "field", "accent_soft", "error_soft", "warning_soft", "info_soft", "success_soft"),
    "muted": ("surface", "window"),
    "hint": ("field",),
    "on_accent": ("accent",),
} | {name: ("surface", f"{name}_soft") for name in ("accent", "error", "warning", "info", "success")}


def luminance(color):
    linear = (part / 12.92 if part <= 0.04045 else ((part + 0.055) / 1.055) ** 2.4 for part in QColor(color).getRgbF())
    return sum(weight * part for weight, part in zip((0.2126, 0.7152, 0.0722, 0), linear, strict=True))


@pytest.mark.parametrize("colors", [LIGHT, DARK], ids=["light", "dark"])
def test_text_has_the_contrast_of_wcag_aa(colors):
    for text, backgrounds in TEXT_ON.items():
        for background in backgrounds:
            darker, lighter = sorted(luminance(getattr(colors, name)) + 0.05 for name in (text, background))
            assert lighter / darker >= 4.5, f"{text} on {background}"


def test_the_theme_follows_the_system_unless_one_is_chosen(qapp, monkeypatch):
    def system_turns(dark):
        monkeypatch.setattr(theme, "system_is_dark", lambda: dark)
        qapp.styleHints().colorSchemeChanged.emit(Qt.ColorScheme.Dark if dark else Qt.ColorScheme.Light)
        return theme.colors()

    theme.set_mode("system")
    assert (system_turns(dark=True), system_turns(dark=False)) == (DARK, LIGHT)
    theme.set_mode("light")
    assert system_turns(dark=True) == LIGHT


def test_icons_are_drawn_for_the_screens_density(qapp):
    assert theme.icon("plus").pixmap(QSize(16, 16), 2.0).size() == QSize(32, 32)


def test_every_icon_that_the_code_names_exists(qapp):
    sources = "".join(path.read_text(encoding="utf-8") for path in Path(theme.__file__).parent.rglob("*.py"))
    names = set(re.findall(r'(?:icon=|\.icon\(|icon_button\(|IconLabel\(|Placeholder\()\s*"([a-z-]+)"', sources))
    assert len(names) > 30 and not any(theme.icon(name).isNull() for name in names)
