"""Puts the console into the window. Nothing more is imported or started until it is used."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QStackedWidget

from workbench.model.project import Project
from workbench.ui.console.texts import FILTERS, NOT_RUNNING
from workbench.ui.dock_space import DockSpace
from workbench.ui.shell import Shell

if TYPE_CHECKING:
    from workbench.console.session import Session
    from workbench.ui.console.editors import Editors
    from workbench.ui.console.panel import Panel

DOCK = "console"


class Console:
    def __init__(self, shell: Shell) -> None:
        self._shell = shell
        self._page = QStackedWidget()
        dock = shell.add_dock(DOCK, "Console", self._page, keys="Ctrl+7")
        dock.visibilityChanged.connect(lambda in_front: in_front and self.panel)
        for name, title, handler, keys, icon in (
            ("show", "Maude Console", self.show, "Ctrl+`", "console"),
            ("new", "New Maude File", lambda: self.editors.new(), (), "file-plus-outline"),
            ("open", "Open Maude File…", self._choose, (), "folder-open-outline"),
            ("drawing", "Show the Project as a Maude Module", lambda: self.editors.show_drawing(), (), "sitemap"),
            ("stop", "Stop Console Command", lambda: self.panel.stop(), (), "stop"),
        ):
            shell.actions.add(
                f"console.{name}", title, handler, menu="Tools", keys=keys, icon=icon, needs_project=name == "drawing"
            )
        shell.actions["console.stop"].set_reason(NOT_RUNNING)

    @cached_property
    def session(self) -> "Session":
        from workbench.console.session import Session

        session = Session(limits=self._shell.settings.limits)
        session.channel.warm()
        self._shell.closing.connect(lambda: session.close())
        return session

    @cached_property
    def panel(self) -> "Panel":
        from workbench.ui.console.panel import Panel

        panel = Panel(self._shell, self)
        self._page.addWidget(panel)
        self._page.setFocusProxy(panel.line)
        return panel

    @cached_property
    def editors(self) -> "Editors":
        from workbench.ui.console.editors import Editors

        return Editors(self._shell, self)

    @property
    def has_editors(self) -> bool:
        return "editors" in self.__dict__

    def show(self, *, focus: bool = True) -> None:
        window = self._shell.window
        if window.pages.currentWidget() is not window.workspace:
            self._shell.document.load(Project())  # Panels exist only around a project.
        self._shell.show_dock(DOCK)
        self._shell.service(DockSpace).make(DOCK, 0.36)
        if focus:
            self.panel.setFocus()

    def open(self, path: Path, line: int = 0) -> None:
        """Show a file in the editor, and load it."""
        self.editors.open(path, line)

    async def _choose(self) -> None:
        for path in await self._shell.choose_files("Open Maude File", FILTERS, several=True):
            self.open(path)


def install(shell: Shell) -> None:
    shell.provide(Console(shell))


def console_of(shell: Shell) -> Console:
    return shell.service(Console)
