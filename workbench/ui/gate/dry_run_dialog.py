"""A change tried out on a copy of the project, and then made whole or not at all."""

import asyncio
from collections.abc import Iterable, Sequence
from pathlib import Path

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QCheckBox, QComboBox, QDialog, QFormLayout, QVBoxLayout

from workbench.formats import registry
from workbench.gate import dry_runs
from workbench.gate.inputs import read_batch
from workbench.language.expression_parser import Context
from workbench.language.parsing import parse_condition, parse_steps
from workbench.language.plurals import counted
from workbench.language.printing import show, show_steps
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.ui import theme
from workbench.ui.gate.commands import origin_in
from workbench.ui.gate.rows import GateRow, RowList, difference_rows, finding_row
from workbench.ui.shell import Shell
from workbench.ui.widgets import dialogs
from workbench.ui.widgets.banner import Banner, Tone
from workbench.ui.widgets.buttons import button, row
from workbench.ui.widgets.expression_field import ExpressionField
from workbench.ui.widgets.text import ElidedLabel, Paragraph, named
from workbench.ui.widgets.vocabulary import words

_LISTED_RULES = 2000
_TYPING_PAUSE_S = 0.25


async def dry_run(shell: Shell) -> None:
    dialog = DryRunDialog(shell)
    try:
        accepted = await dialogs.finished(dialog)
    finally:
        dialog.stop()
    result, document = dialog.result_of_change, shell.document
    if not accepted or result is None:
        return
    if document.project is dialog.project:
        document.apply("Apply the dry run's change", result.applied, select=())
    else:
        shell.notify("The project has changed since the dry run, so nothing was applied.", "warning")


class DryRunDialog(QDialog):
    def __init__(self, shell: Shell) -> None:
        super().__init__(shell.window)
        self._shell, self.project = shell, shell.document.project
        self._rules = {rule.id: rule for rule in self.project.rules}
        self._selected = [ref.id for ref in shell.document.selection if ref.kind == "rule" and ref.id in self._rules]
        self._batches: list[Project] = []
        self._task: asyncio.Task[None] | None = None
        self.result_of_change: dry_runs.DryRun | None = None
        self.setWindowTitle("Dry Run")
        self.resize(860, 580)
        self.files = ElidedLabel("No file chosen", "muted")
        self.name = named(QComboBox(editable=True, insertPolicy=QComboBox.InsertPolicy.NoInsert), "Rule")
        self.name.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.name.addItems(list(dict.fromkeys(["", *self._selected[:1], *list(self._rules)[:_LISTED_RULES]])))
        self.name.setCompleter(None)  # type: ignore[arg-type]
        if editor := self.name.lineEdit():
            editor.setPlaceholderText("A rule to change, or the name of a new one")
        self.when = ExpressionField(
            "When", lambda text: parse_condition(text or "true", self._context()), self._words, "always"
        )
        self.then = ExpressionField(
            "Then", lambda text: parse_steps(text, self._context()), self._words, 'lamp.state := "on"'
        )
        self.remove = QCheckBox(f"Remove the selection: {counted(len(self._selected), 'rule')}")
        self.banner = Banner()
        self.consents: dict[str, QCheckBox] = {}
        self._consent_rows = QVBoxLayout()
        self.list = RowList("What the change does", ("Standing", "Kind", "Finding"))
        self.detail = Paragraph("muted", 500)
        self.list.set_hint("The findings that the change adds, resolves or leaves are listed here.")
        self._buttons = dialogs.ClosingButtons(self, "Apply")
        self.apply = self._buttons.main
        self._lay_out()
        self.name.currentTextChanged.connect(self._named)
        self.remove.toggled.connect(self._try)
        for field in (self.when, self.then):
            field.editor.textChanged.connect(self._try)
        self.list.row_changed.connect(lambda number: self.detail.say(self.list.rows[number].text))
        self._try()

    def stop(self) -> None:
        if self._task:
            self._task.cancel()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        """Enter after a name leads on to its rule, and applies nothing."""
        if self.name.hasFocus() and event.key() in (Qt.Key.Key_Return, Qt.Key.Key_Enter):
            self.when.setFocus()
        else:
            super().keyPressEvent(event)

    def _lay_out(self) -> None:
        form = QFormLayout()
        chooser = row(button("Choose Files…", lambda: self._shell.run(self._choose())), self.files, None)
        form.addRow("Rules from files", chooser)
        for title, field in (("One rule", self.name), ("When", self.when), ("Then", self.then)):
            form.addRow(title, field)
        form.addRow("", self.remove)
        form.setRowVisible(self.remove, bool(self._selected))
        layout = QVBoxLayout(self)
        layout.setSpacing(theme.GAP)
        layout.addLayout(form)
        for widget in (self.banner, self.list, self.detail):
            layout.addWidget(widget, int(widget is self.list))
        layout.addLayout(self._consent_rows)
        layout.addWidget(self._buttons)

    def _base(self) -> Rule:
        name = self.name.currentText().strip()
        return self._rules.get(name) or Rule(name)

    def _context(self) -> Context:
        return Context.of(self._base())

    def _words(self) -> list[str]:
        return words(self.project, self._context())

    def _named(self, name: str) -> None:
        if rule := self._rules.get(name.strip()):
            self.when.set_text(show(rule.when, Context.of(rule)))
            self.then.set_text(show_steps(rule.then, Context.of(rule)))
        self._try()

    async def _choose(self) -> None:
        patterns = " ".join(f"*{extension}" for each in registry.FORMATS.values() for extension in each.extensions)
        paths: list[Path] = await self._shell.choose_files("Rules to Try", [f"Rules ({patterns})"], several=True)
        try:
            batch = await asyncio.to_thread(read_batch, paths, self.project) if paths else None
        except ProblemsError as error:
            self._wait(
                "The files cannot be read.",
                "error",
                [GateRow("error", "Unreadable", "", str(p)) for p in error.problems],
            )
            self._batches = []
            self.files.setText("No file chosen")
            return
        if batch:
            self._batches = [batch]
            self.files.setText(f"{counted(len(batch.rules), 'rule')} from {', '.join(path.name for path in paths)}")
            self._try()

    def _proposed(self) -> Project:
        """The project with the change. Raises ValueError while the typed rule is unfinished, and ProblemsError."""
        batches, base = list(self._batches), self._base()
        if base.id:
            rule = replace(base, when=self.when.parse(self.when.text()), then=self.then.parse(self.then.text()))
            batches.append(Project(rules=(rule,), sources=tuple(s for s in self.project.sources if s.rule == rule.id)))
        elif self.when.text().strip() or self.then.text().strip():
            raise ValueError("it has no name")
        return dry_runs.changed_project(self.project, batches, self._selected if self.remove.isChecked() else ())

    def _wait(self, text: str, tone: Tone = "info", rows: Sequence[GateRow] = ()) -> None:
        self.stop()
        self.result_of_change = None
        self.apply.setEnabled(False)
        self.banner.set_message(text, tone)
        self.list.set_rows(rows)
        self.detail.say("")
        self._ask_consent(())

    def _try(self) -> None:
        self._wait("Trying the change…")
        self._task = self._shell.run(self._run())

    async def _run(self) -> None:
        await asyncio.sleep(_TYPING_PAUSE_S)
        try:
            proposed = self._proposed()
        except ValueError:
            self.banner.set_message("The rule needs a name, and text without errors.")
            return
        except ProblemsError as error:
            self.banner.set_message(str(error), "error")
            return
        if proposed == self.project:
            self.banner.set_message("Choose files or write a rule. The project stays as it is until you apply.")
            return
        shell = self._shell
        self._show(await dry_runs.dry_run(shell.gate, self.project, proposed, origin_in(shell), shell.settings.timeout))

    def _show(self, result: dry_runs.DryRun) -> None:
        weakened = [GateRow("warning", "Weakens", each.name, each.message) for each in result.weakenings]
        undecided = [GateRow("warning", "Undecided", "", each.message) for each in result.undecided]
        returned = [finding_row(each, "Blocks again") for each in result.returned]
        self.list.set_rows(weakened + undecided + returned + difference_rows(result.findings))
        self._ask_consent(each.name for each in result.weakenings)
        self._conclude(result)

    def _ask_consent(self, names: Iterable[str]) -> None:
        for box in self.consents.values():
            box.hide()
            box.deleteLater()
        self.consents = {
            name: QCheckBox(f"Allow it to weaken “{name}”".replace("&", "&&")) for name in dict.fromkeys(names)
        }
        for box in self.consents.values():
            box.toggled.connect(self._consent_changed)
            self._consent_rows.addWidget(box)

    def _consent_changed(self) -> None:
        assert self.result_of_change is not None
        self._conclude(self.result_of_change.allowing(name for name, box in self.consents.items() if box.isChecked()))

    def _conclude(self, result: dry_runs.DryRun) -> None:
        self.result_of_change = result
        self.apply.setEnabled(result.status == "clean")
        resolved = len(result.findings.resolved)
        gain = f", and resolves {counted(resolved, 'finding')}" if resolved else ""
        outcomes: dict[str, tuple[str, Tone]] = {
            "clean": (f"It adds no error{gain}.", "success"),
            "conflicts": (f"It would add {counted(len(result.errors), 'error')}, so it cannot be applied.", "error"),
            "unverified": ("Whether it adds an error could not be decided, so it cannot be applied.", "warning"),
        }
        text, tone = outcomes[result.status]
        if result.unconsented and not (result.errors or result.undecided):
            text = "It weakens what it is judged by, so it can be applied only if you allow that below."
        self.banner.set_message(f"{result.extent} {text}", tone)
