"""What a feature gets from the window. Each feature package has a function `install(shell)`."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QDockWidget, QFileDialog, QWidget

from workbench.ui import theme
from workbench.ui.actions import Actions
from workbench.ui.document import Document
from workbench.ui.preferences import Preferences, last_folder, load_preferences, open_store, save_preferences
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.banner import Banner, Choice, Tone
from workbench.ui.window import Area, Window
from workbench.workers.planner.client import Planner
from workbench.workers.pool import Pool

if TYPE_CHECKING:
    from workbench.checks.verifier import Verifier
    from workbench.gate.gate import Gate

T = TypeVar("T")


def planner_on(pool: Pool) -> Planner:
    """A planner that hosts a Verifier, and loads ahead what the gate will ask of it."""
    preload = ("workbench.formats.project_file", "workbench.gate.gate", "workbench.gate.redaction")
    return Planner(pool, "workbench.checks.verifier:Verifier", preload)


class Shell(QObject):
    settings_changed = Signal()  # `pool`, `verifier` and `gate` may be new ones, so read them at each use.
    gate_used = Signal()  # A run has gone into the history.
    closing = Signal()

    def __init__(self, planner: Planner | None = None) -> None:
        """Makes the window.

        A planner that is passed in belongs to the caller, and neither it nor its pool is replaced or closed.
        """
        super().__init__()
        self.store = open_store()  # For whatever else a feature remembers, under keys such as "console/history".
        self.settings = load_preferences(self.store)
        theme.set_mode(self.settings.theme)
        self._closed = False
        self._owns_workers = planner is None
        self.planner = planner or planner_on(Pool(self.settings.limits))
        self.document = Document(self)
        self.window = Window()
        self.actions = Actions(self.window, self.run)
        self.actions.added.connect(self.window.add_to_menu)
        self.actions.typing_refused.connect(self.tell_of_unapplied_text)
        self.window.key_unused.connect(self._explain_key)
        self.tasks: set[asyncio.Task[Any]] = set()
        # Takes in what has changed in the imported files, and says whether anything has. Raises ProblemsError.
        self.catch_up_with_files: Callable[[], Awaitable[bool]] | None = None
        self._services: dict[type, object] = {}
        self.document.loaded.connect(self._show_project)

    @property
    def pool(self) -> Pool:
        return self.planner.pool

    @cached_property
    def verifier(self) -> "Verifier":
        from workbench.checks.remote_verifier import RemoteVerifier

        return RemoteVerifier(self.planner)

    @cached_property
    def gate(self) -> "Gate":
        from workbench.gate.gate import Gate

        return Gate(self.verifier)

    def provide(self, service: T) -> T:
        """Keep a feature's object alive, and let other features and tests find it by its class."""
        self._services[type(service)] = service
        return service

    def service(self, kind: type[T]) -> T:
        return cast(T, self._services[kind])

    def run(self, coroutine: Coroutine[Any, Any, T]) -> asyncio.Task[T]:
        """Start a task that ends with the window. An exception in it is logged and shown."""
        task = asyncio.ensure_future(coroutine)
        self.tasks.add(task)
        task.add_done_callback(self._finished)
        return task

    def add_view(self, name: str, title: str, widget: QWidget) -> None:
        """Add a page to the centre of the window. Tabs appear once there are two."""
        widget.setObjectName(name)
        widget.setAccessibleName(widget.accessibleName() or title)
        self.window.views.addTab(widget, title)

    def show_view(self, widget: QWidget) -> None:
        self.window.views.setCurrentWidget(widget)

    def add_dock(
        self,
        name: str,
        title: str,
        widget: QWidget,
        area: Area = "bottom",
        *,
        keys: str = "",
        shown: bool = True,
        on_front: Callable[[bool], object] | None = None,
    ) -> QDockWidget:
        """Add a panel as a tab of its area, with the command `view.NAME` that goes to it.

        `on_front` is told whenever the panel comes to the front of its tabs or leaves it.
        """
        dock = self.window.add_dock(name, title, widget, area, shown)
        if on_front:
            dock.visibilityChanged.connect(on_front)
            self.closing.connect(lambda: dock.visibilityChanged.disconnect(on_front))
        self.actions.add(
            f"view.{name}", title, lambda: self.show_dock(name, focus=True), menu="View", group=10, keys=keys
        )
        self.window.sort_menu_group("View", 10)
        return dock

    def show_dock(self, name: str, *, focus: bool = False) -> None:
        self.window.show_dock(name, focus)

    def add_to_toolbar(self, widget: QWidget, order: int = 50) -> None:
        """Put a control at the right end of the toolbar. The highest order is the rightmost."""
        self.window.add_to_toolbar(widget, order)

    def add_to_status_bar(self, widget: QWidget) -> None:
        self.window.statusBar().addPermanentWidget(widget)

    def show_message(self, text: str) -> None:
        """Say something in the status bar for a few seconds."""
        self.window.statusBar().showMessage(text, 8000)

    def tell_of_unapplied_text(self, field: str) -> None:
        self.show_message(f'What you typed in "{field}" has an error, so it is not part of the project yet.')

    def notify(
        self, text: str, tone: Tone = "info", *, details: str = "", choices: Sequence[Choice] = (), key: str = ""
    ) -> Banner:
        """Show a banner until it is dismissed. It replaces an earlier one with the same key."""
        return self.window.banners.show_banner(key or text, text, tone, details, choices)

    async def ask(self, question: str, explanation: str, answers: Sequence[str]) -> str | None:
        """Ask a question, and give the answer that was chosen, or None for Cancel. The first is the default."""
        return await dialogs.ask(self.window, question, explanation, answers)

    async def choose_files(self, title: str, filters: Sequence[str], *, several: bool = False) -> list[Path]:
        mode = QFileDialog.FileMode.ExistingFiles if several else QFileDialog.FileMode.ExistingFile
        return await self._choose(title, filters, lambda dialog: dialog.setFileMode(mode))

    async def choose_folder(self, title: str) -> Path | None:
        paths = await self._choose(title, (), lambda dialog: dialog.setFileMode(QFileDialog.FileMode.Directory))
        return paths[0] if paths else None

    async def choose_save_path(self, title: str, name: str, filters: Sequence[str]) -> Path | None:
        """Ask where to save.

        Filters look like "Rule JSON (*.json)". A name without an extension gets that of the chosen filter.
        """
        paths = await self._choose(title, filters, lambda dialog: dialogs.prepare_to_save(dialog, name))
        return paths[0] if paths else None

    def change_settings(self, settings: Preferences) -> None:
        self.settings = settings
        save_preferences(self.store, settings)
        theme.set_mode(settings.theme)
        if self._owns_workers and settings.limits != self.pool.limits:
            self._close_workers()
            self.planner = planner_on(Pool(settings.limits))
            for name in ("verifier", "gate"):
                self.__dict__.pop(name, None)
        self.settings_changed.emit()

    def shut_down(self) -> None:
        if self._closed:
            return
        self._closed = True
        self.closing.emit()
        self.document.undo_stack.blockSignals(True)  # It would report its own destruction to widgets that are gone.
        for task in self.tasks:
            task.cancel()
        if self._owns_workers:
            self._close_workers()
        self.store.sync()

    def _close_workers(self) -> None:
        self.planner.close()
        self.pool.close()

    async def _choose(self, title: str, filters: Sequence[str], prepare: Callable[[QFileDialog], None]) -> list[Path]:
        folder = self.document.path.parent if self.document.path else last_folder(self.store)
        dialog = QFileDialog(self.window, title, str(folder), ";;".join(filters))
        prepare(dialog)
        paths = [Path(name) for name in dialog.selectedFiles()] if await dialogs.finished(dialog) else []
        if paths:
            self.store.setValue("folder", str(paths[0].parent))
        return paths

    def _explain_key(self, keys: QKeySequence) -> None:
        if action := self.actions.disabled_at(keys):
            self.show_message(f"{action.title.removesuffix('…')}: {action.reason}")

    def _show_project(self) -> None:
        self.actions.set_project_open(True)
        self.window.show_workspace()

    def _finished(self, task: asyncio.Task[Any]) -> None:
        self.tasks.discard(task)
        if not task.cancelled() and (error := task.exception()):
            task.get_loop().call_exception_handler({"message": "A task failed.", "exception": error})
