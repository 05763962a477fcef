"""The commands of a home. What they need is imported when one is first used."""

import asyncio
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QStackedWidget

from workbench.language.plurals import counted
from workbench.model.problems import ProblemsError
from workbench.ui.files.session import FileSession
from workbench.ui.shell import Shell
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.buttons import action_button
from workbench.ui.window import in_front

if TYPE_CHECKING:
    from workbench.ui.home.unknowns_panel import UnknownsPanel

_NO_HOME = "The project was not imported from a Home Assistant folder or address."


class HomeCommands:
    def __init__(self, shell: Shell) -> None:
        self._shell, self._document = shell, shell.document
        self._importer = shell.service(FileSession).importer
        add = shell.actions.add
        self._save = add(
            "home.save",
            "Save Back…",
            self.save_back,
            menu="File",
            group=30,
            keys="Ctrl+Alt+S",
            icon="home-import-outline",
            tip="Verify the edits, show their diff, and write them into the home",
        )
        self._save.setIconText("Save Back")
        self._undo = add("home.undo", "Undo Save Back…", self.undo_save, menu="File", group=30)
        self._copy = add("home.copy", "Copy as YAML", self.copy_yaml, menu="Edit", group=10, keys="Ctrl+Shift+C")
        self._show = add(
            "home.yaml", "Show YAML", self.show_yaml, menu="View", group=32, keys="Ctrl+Shift+Y", icon="code-braces"
        )
        self._show.setIconText("YAML")
        self._answer = add("home.unknowns", "Show Unknowns of Rule", self.show_unknowns, menu="View", group=32)
        self._button = action_button(self._save, labelled=True)
        shell.add_to_toolbar(self._button, 85)
        self._page = QStackedWidget()
        self.unknowns: UnknownsPanel | None = None
        later = partial(QTimer.singleShot, 0, self._page)  # A dock is in front for a moment whenever it is shown.
        shell.add_dock(
            "unknowns", "Unknowns", self._page, keys="Ctrl+8", shown=False, on_front=lambda _: later(self._follow_dock)
        )
        self._document.loaded.connect(self._offer_unknowns)
        self._document.changed.connect(self._refresh)
        self._document.selection_changed.connect(self._refresh)
        self._refresh()

    async def save_back(self) -> None:
        from workbench.ui.home.save_dialog import SaveBackDialog

        document, importer = self._document, self._importer
        if (store := await importer.store()) is None:
            return
        async with importer.busy:  # What changes on the disk from here on is refused, and not taken in.
            dialog = SaveBackDialog(self._shell, store, importer.first)
            try:
                saved = await dialogs.finished(dialog)
            finally:
                dialog.stop()
            if not (saved and (draft := dialog.draft) and dialog.verdict):
                return
            document.apply("Import of the Saved Files", dialog.verdict.applied)
            importer.first = draft.as_imported
            if document.path is None and draft.after == draft.as_imported:
                document.undo_stack.setClean()
        self._shell.window.banners.dismiss("open")
        names = ", ".join(each.name for each in draft.changes)
        then = "Home Assistant has reloaded." if importer.running else "Reload the YAML in Home Assistant to run it."
        undo = [("Undo Save Back…", self._undo.trigger)]
        self._shell.notify(f"Saved back: {names}. {then}", "success", choices=undo, key="saved back")
        self._shell.service(Verification).start()

    async def undo_save(self) -> None:
        from workbench.gate.homes.backups import undo_save

        if (store := await self._importer.store()) is None:
            return
        explanation = f"What it changed in {store.location} gets its earlier text again."
        if not await self._shell.ask("Undo the latest Save Back?", explanation, ["Undo Save Back"]):
            return
        try:
            async with self._importer.busy:
                restored = await asyncio.to_thread(undo_save, store)
        except ProblemsError as error:
            self._shell.notify(f"Nothing was undone. {error}", "error", key="saved back")
            return
        await self._importer.import_again()
        self._shell.notify(f"Restored {counted(len(restored), 'file')}.", "success", key="saved back")

    def copy_yaml(self) -> None:
        from workbench.formats.home_assistant.showing import standalone_text

        chosen = {ref.id for ref in self._document.selection if ref.kind == "rule"}
        project = self._document.project
        sources = {source.rule: source for source in project.sources}
        try:
            texts = [standalone_text(rule, sources.get(rule.id)) for rule in project.authored if rule.id in chosen]
        except ProblemsError as error:
            self._shell.notify(f"Nothing was copied. {error}", "error", key="copy")
            return
        QApplication.clipboard().setText("".join(texts))
        self._shell.show_message(f"Copied {counted(len(texts), 'rule')} as YAML.")

    def show_yaml(self) -> None:
        from workbench.ui.home.yaml_dialog import show_yaml

        chosen = {ref.id for ref in self._document.selection if ref.kind == "rule"}
        show_yaml(self._shell.window, self._document.project, chosen)

    def show_unknowns(self) -> None:
        chosen = {ref.id for ref in self._document.selection if ref.kind == "rule"}
        self._shell.show_dock("unknowns", focus=True)
        self._panel().select_those_of(chosen)

    def _follow_dock(self) -> None:
        is_in_front = in_front(self._shell.window.docks["unknowns"])
        if is_in_front or self.unknowns:
            self._panel().set_in_front(is_in_front)

    def _panel(self) -> "UnknownsPanel":
        if self.unknowns is None:
            from workbench.ui.home.unknowns_panel import UnknownsPanel

            self.unknowns = UnknownsPanel(self._shell)
            self._page.addWidget(self.unknowns)
            self._page.setFocusProxy(self.unknowns)
            self.unknowns.setFocus()
        return self.unknowns

    def _offer_unknowns(self) -> None:
        """Shows the Unknowns tab, behind the findings, if the project is a home."""
        docks = self._shell.window.docks
        docks["unknowns"].setVisible(self._document.project.is_home and not docks["findings"].isHidden())
        docks["findings"].raise_()

    def _refresh(self) -> None:
        is_linked = self._document.project.link is not None
        for action in (self._save, self._undo):
            action.set_reason("" if is_linked else _NO_HOME)
        self._button.setVisible(is_linked)
        has_rule = any(ref.kind == "rule" for ref in self._document.selection)
        for action in (self._copy, self._show, self._answer):
            action.set_reason("" if has_rule else "Select a rule first.")


def install(shell: Shell) -> None:
    shell.provide(HomeCommands(shell))
