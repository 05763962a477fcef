"""The panel that edits the selected element, and the commands that add what cannot be drawn."""

from functools import partial

from workbench.model.refs import Ref
from workbench.ui.inspector import creating
from workbench.ui.inspector.panel import Inspector
from workbench.ui.shell import Shell

__all__ = ["Inspector", "edit_selection", "install"]


def install(shell: Shell) -> None:
    shell.add_dock("inspector", "Inspector", shell.provide(Inspector(shell)), "right", keys="Ctrl+2")
    add = shell.actions.add

    for name, title, handler, keys, icon in (
        ("property", "Property…", partial(creating.add_property, shell), "Ctrl+Shift+A", "shield-check-outline"),
        ("variable", "Variable", partial(creating.add_variable_to_selection, shell), "Ctrl+Shift+V", "variable"),
        ("clock", "Clock", partial(creating.add_variable, shell, "shared", "", "clock"), (), "timer-outline"),
        (
            "parameter",
            "Parameter",
            partial(creating.add_variable, shell, "shared", "", "parameter"),
            (),
            "tune-variant",
        ),
        ("tool", "Tool", partial(creating.add_tools, shell), (), "wrench-outline"),
        ("approval", "Approval", partial(creating.add_approval, shell), (), "account-check-outline"),
        ("effect", "Physical Effect…", partial(creating.add_effect, shell), (), "waves"),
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
