"""The dialog for the user's own settings."""

from msgspec.structs import replace
from PySide6.QtWidgets import QCheckBox, QDialog, QFormLayout, QSpinBox, QWidget

from workbench.ui import theme
from workbench.ui.preferences import RANGES, Preferences
from workbench.ui.shell import Shell
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.buttons import button, row
from workbench.ui.widgets.choice import Choice
from workbench.ui.widgets.text import PlainLabel, named

THEMES: dict[theme.Mode, str] = {"system": "Follow the System", "light": "Light", "dark": "Dark"}
_NUMBERS = {
    "timeout": ("Time limit for Verify", " s"),
    "workers": ("Workers", ""),
    "memory_mib": ("Memory for each worker", " MiB"),
    "reply_mib": ("Largest reply of a worker", " MiB"),
}


class SettingsDialog(QDialog):
    def __init__(self, parent: QWidget, settings: Preferences) -> None:
        super().__init__(parent)
        self.setWindowTitle("Settings")
        self._theme = Choice("Theme", THEMES)
        self._checking = QCheckBox("Check while I edit")
        self._numbers = {name: named(QSpinBox(suffix=unit), title) for name, (title, unit) in _NUMBERS.items()}

        form = QFormLayout(self)
        form.setContentsMargins(20, 16, 20, 16)
        form.setHorizontalSpacing(theme.WIDE)
        form.setVerticalSpacing(10)
        form.addRow("Theme", self._theme)
        form.addRow("", self._checking)
        form.addRow(PlainLabel("Limits", "section"))
        for name, box in self._numbers.items():
            box.setRange(*RANGES[name])
            form.addRow(_NUMBERS[name][0], box)
        hint = "A check that reaches a limit ends as unverified, never as clean."
        form.addRow(PlainLabel(hint, "muted"))
        defaults = button("Restore Defaults", lambda: self._show(Preferences()), "flat")
        form.addRow(row(defaults, None, dialogs.ClosingButtons(self, "OK")))
        self._show(settings)

    def settings(self) -> Preferences:
        numbers = {name: box.value() for name, box in self._numbers.items()}
        return Preferences(self._theme.value(), check_while_editing=self._checking.isChecked(), **numbers)

    def _show(self, settings: Preferences) -> None:
        self._theme.set_value(settings.theme)
        self._checking.setChecked(settings.check_while_editing)
        for name, box in self._numbers.items():
            box.setValue(getattr(settings, name))


async def edit_settings(shell: Shell) -> None:
    dialog = SettingsDialog(shell.window, shell.settings)
    if await dialogs.finished(dialog):
        shell.change_settings(dialog.settings())


def choose_theme(shell: Shell, mode: theme.Mode) -> None:
    shell.change_settings(replace(shell.settings, theme=mode))
