"""The diagrams in the centre of the window."""

from functools import partial

from PySide6.QtCore import Qt

from workbench.ui.canvas import menus
from workbench.ui.canvas.commands import Commands
from workbench.ui.canvas.page import Page
from workbench.ui.canvas.tabs import DiagramTabs
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import action_button, icon_button


def install(shell: Shell) -> None:
    tabs = shell.provide(DiagramTabs(shell))
    shell.provide(Commands(tabs))
    shell.add_view("diagrams", "Diagrams", tabs)
    actions = shell.actions
    tabs.controls.addWidget(icon_button("plus", "New machine", actions["insert.machine"].trigger))
    tabs.controls.addStretch(1)
    zoom = action_button(actions["view.actual_size"])
    zoom.setMinimumWidth(52)
    for name in ("view.side_by_side", "arrange.auto", "view.fit", "view.zoom_out", "", "view.zoom_in"):
        control = action_button(actions[name]) if name else zoom
        control.setAccessibleName(control.defaultAction().text())
        tabs.controls.addWidget(control)

    def show_zoom() -> None:
        zoom.setText(f"{max(tabs.canvas.camera.zoom, 0.01):.0%}")

    def watch(page: Page) -> None:
        page.canvas.camera_changed.connect(show_zoom)
        page.canvas.menu_requested.connect(partial(menus.show_canvas_menu, page.canvas))
        page.canvas.fire_requested.connect(shell.document.fire_requested)

    tabs.page_made.connect(watch)
    tabs.switched.connect(show_zoom)
    tabs.bar.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
    tabs.bar.customContextMenuRequested.connect(partial(menus.show_tab_menu, tabs))
    tabs.bar.tabBarDoubleClicked.connect(partial(menus.rename_machine, tabs))
