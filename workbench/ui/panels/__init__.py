"""The start page, the outline, the rule table, the palette and the settings."""

from functools import partial

from workbench.ui.files.session import FileSession
from workbench.ui.panels import palette
from workbench.ui.panels.outline import Outline
from workbench.ui.panels.rule_table import RuleTable
from workbench.ui.panels.settings import THEMES, choose_theme, edit_settings
from workbench.ui.panels.start_page import StartPage
from workbench.ui.shell import Shell


def install(shell: Shell) -> None:
    palette.install(shell)
    start = shell.provide(StartPage(shell, shell.service(FileSession)))
    shell.window.pages.addWidget(start)
    start.come_forward()
    shell.add_dock("outline", "Outline", shell.provide(Outline(shell)), "left", keys="Ctrl+1")
    table = shell.provide(RuleTable(shell))
    shell.add_dock("rules", "Rule Table", table, "bottom", keys="Ctrl+3", on_front=table.set_in_front)
    shell.actions.add(
        "edit.find_uses", "Show Rules That Name It", table.show_uses, menu="Edit", group=90, keys="Ctrl+U"
    )
    for mode, title in THEMES.items():
        choose = partial(choose_theme, shell, mode)
        shell.actions.add(f"view.theme_{mode}", title, choose, menu="View/Theme", group=80, needs_project=False)
    shell.actions.add(
        "file.settings",
        "Settings…",
        lambda: edit_settings(shell),
        menu="File",
        group=90,
        keys="Ctrl+,",
        icon="cog-outline",
        needs_project=False,
    )
