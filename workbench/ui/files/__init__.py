"""Opening, importing and saving projects, without ever losing work."""

from functools import partial

from PySide6.QtWidgets import QMenu

from workbench.ui.files.dropping import DropTarget
from workbench.ui.files.session import FileSession
from workbench.ui.shell import Shell
from workbench.ui.widgets.text import menu_text


def install(shell: Shell) -> None:
    session = shell.provide(FileSession(shell))
    shell.provide(DropTarget(shell.window, lambda paths: shell.run(session.open(paths))))
    for name, title, handler, group, keys, icon in (
        ("new", "New Project", session.new, 0, "Ctrl+N", "file-plus-outline"),
        ("open", "Open…", session.choose_and_open, 0, "Ctrl+O", "folder-open-outline"),
        ("import", "Import…", session.choose_and_import, 20, "Ctrl+I", "tray-arrow-down"),
        ("import_folder", "Import Home Assistant Folder…", session.choose_and_import_folder, 20, (), ""),
        ("connect", "Connect to Home Assistant…", session.open_running, 20, (), ""),
    ):
        shell.actions.add(
            f"file.{name}", title, handler, menu="File", group=group, keys=keys, icon=icon, needs_project=False
        )
    add = shell.actions.add
    add("file.save", "Save", session.save, menu="File", group=10, keys="Ctrl+S", icon="content-save-outline")
    add("file.save_as", "Save As…", session.save_as, menu="File", group=10, keys="Ctrl+Shift+S")
    tip = "Read the imported files again, and keep the layout and the edits of a home."
    add("file.import_again", "Import Again", session.importer.import_again, menu="File", group=20, tip=tip)
    add("file.close", "Close Project", session.close, menu="File", group=99, keys="Ctrl+W")
    add("file.quit", "Quit", shell.window.close, menu="File", group=99, keys="Ctrl+Q", needs_project=False)
    recent = shell.window.menu("File/Open Recent", 0)
    recent.aboutToShow.connect(lambda: _list_recent(shell, session, recent))


def _list_recent(shell: Shell, session: FileSession, menu: QMenu) -> None:
    menu.clear()
    for path in session.recent.paths():
        menu.addAction(menu_text(str(path)), partial(lambda chosen: shell.run(session.open([chosen])), path))
    if menu.isEmpty():
        menu.addAction("No recent files").setEnabled(False)
    else:
        menu.addSeparator()
        menu.addAction("Clear List", session.recent.clear)
