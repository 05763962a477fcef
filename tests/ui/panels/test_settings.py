from msgspec.structs import replace
from PySide6.QtWidgets import QApplication, QSpinBox

from workbench.ui import theme


def test_settings_take_effect_and_are_remembered(shell, user, open_window):
    user.press("Ctrl+,")
    user.dialog()
    user.pick("Theme", "Dark")
    user.fill(user.find("Time limit for Verify", QSpinBox), "7")
    user.settle()
    assert theme.colors().dark and QApplication.palette().window().color().lightness() < 64
    assert open_window().settings == replace(shell.settings, theme="dark", timeout=7)
