"""The panel that edits the selected element, and the commands that add what cannot be drawn."""

from pkgutil import resolve_name
from typing import Any

from workbench.model.refs import Ref
from workbench.ui.inspector.panel import Inspector
from workbench.ui.shell import Shell

__all__ = ["Inspector", "edit_selection", "install"]


def install(shell: Shell) -> None:
    shell.add_dock("inspector", "Inspector", shell.provide(Inspector(shell)), "right", keys="Ctrl+2")
    add = shell.actions.add

    def create(function: str, *arguments: Any) -> Any:
        return lambda: resolve_name(f"{__name__}.creating:{function}")(shell, *arguments)

    for name, title, handler, keys, icon in (
        ("property", "Property…", create("add_property"), "Ctrl+Shift+A", "shield-check-outline"),
        ("variable", "Variable", create("add_variable_to_selection"), "Ctrl+Shift+V", "variable"),
        ("clock", "Clock", create("add_variable", "shared", "", "clock"), (), "timer-outline"),
        ("parameter", "Parameter", create("add_variable", "shared", "", "parameter"), (), "tune-variant"),
        ("effect", "Physical Effect…", create("add_effect"), (), "waves"),
    ):
        add(f"insert.{name}", title, handler, menu="Insert", group=80, keys=keys, icon=icon)
    add("edit.inspect", "Edit in Inspector", lambda: edit_selection(shell), menu="Edit", group=90, keys="Ctrl+Return")
    add("file.project", "Project Settings", lambda: _edit_project(shell), menu="File", group=90)


def edit_selection(shell: Shell) -> None:
    shell.show_dock("inspector")
    shell.service(Inspector).start_editing()


def _edit_project(shell: Shell) -> None:
    shell.document.select([Ref("project")])
    edit_selection(shell)
