"""The open project, and what all views of it share."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from msgspec import Struct
from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QUndoCommand, QUndoStack

from workbench.ir.lower.templates import as_drawn
from workbench.model.event_sources import keeping_outside_events
from workbench.model.expressions import Value, Var
from workbench.model.findings import Finding, Severity
from workbench.model.project import Project
from workbench.model.refs import Ref

UNDO_LIMIT = 500


class Marks(Struct, frozen=True):
    """The worst finding on each element."""

    severities: Mapping[Ref, Severity] = {}
    stale: bool = False  # The project has changed since they were found.
    messages: Mapping[Ref, str] = {}  # Plain text, for tooltips.
    findings: tuple[Finding, ...] = ()


class Spotlight(Struct, frozen=True):
    """The selected step of a path."""

    states: frozenset[Ref] = frozenset()
    fired: frozenset[Ref] = frozenset()
    values: Mapping[Var, Value] = {}
    changed: frozenset[Var] = frozenset()
    enabled: frozenset[Ref] = frozenset()  # What a simulation can fire next.


class Document(QObject):
    """The open project, with its selection and its undo history.

    Views never change the project in place: they `apply` a new one, and redraw on `changed`.
    """

    changed = Signal()  # After an edit, an undo, a redo or a load.
    loaded = Signal()  # Another project took this one's place. It comes before `changed`.
    path_changed = Signal()
    saved = Signal()
    modified_changed = Signal()
    selection_changed = Signal()
    reveal_requested = Signal(object)  # A tuple of Refs to bring into view.
    focus_requested = Signal(object)  # A tuple of Refs that a path is about. The selection stays.
    fire_requested = Signal(object)  # The Ref of a rule or transition that the simulation is to take.
    marks_changed = Signal()
    spotlight_changed = Signal()

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.project = Project()
        self.path: Path | None = None  # The project file, once there is one.
        self.sources: tuple[Path, ...] = ()  # The files that it was imported from.
        self.states: Mapping[str, Mapping[str, Any]] = {}  # Of a running home's entities, when it was last read.
        self.generation = 0  # Counts the loads, so that a slow task can tell that its project is gone.
        self.selection: tuple[Ref, ...] = ()
        self.marks = Marks()
        self.spotlight: Spotlight | None = None
        self.undo_stack = QUndoStack(self)
        self.undo_stack.setUndoLimit(UNDO_LIMIT)
        self.undo_stack.cleanChanged.connect(self.modified_changed)

    @property
    def modified(self) -> bool:
        return not self.undo_stack.isClean()

    def apply(self, text: str, project: Project, *, select: Iterable[Ref] | None = None, merge: str = "") -> None:
        """Make one undo step, named `text`. Consecutive edits with the same `merge` key share a step."""
        selection = self.selection if select is None else tuple(select)
        project = keeping_outside_events(self.project, project)
        if project == self.project:
            self.select(selection)
        else:
            self.undo_stack.push(_UndoableEdit(self, text, project, selection, merge))

    def load(
        self, project: Project, path: Path | None = None, *, sources: Iterable[Path] = (), modified: bool = False
    ) -> None:
        self.project, self.path, self.sources = project, path, tuple(sources)
        self.generation += 1
        self.states = {}
        self.selection, self.marks, self.spotlight = (), Marks(), None
        self.undo_stack.clear()
        if modified:
            self.undo_stack.resetClean()
        self.loaded.emit()
        for signal in (self.path_changed, self.changed, self.selection_changed):
            signal.emit()
        self.marks_changed.emit()
        self.spotlight_changed.emit()

    def mark_saved(self, path: Path, project: Project) -> None:
        """Notes a save.

        `project` is what was written, which is no longer the open one if an edit came during the save.
        """
        if project is self.project:
            self.undo_stack.setClean()
        else:
            self.undo_stack.resetClean()
        if path != self.path:
            self.path = path
            self.path_changed.emit()
        self.saved.emit()

    def select(self, refs: Iterable[Ref]) -> None:
        selection = tuple(refs)
        if selection != self.selection:
            self.selection = selection
            self.selection_changed.emit()

    def reveal(self, refs: Iterable[Ref]) -> None:
        """Select the elements and bring them into view. Those of an instance are shown in its template."""
        self.select(dict.fromkeys(as_drawn(ref, self.project) for ref in refs))
        self.reveal_requested.emit(self.selection)

    def set_marks(self, marks: Marks) -> None:
        if marks != self.marks:
            self.marks = marks
            self.marks_changed.emit()

    def set_spotlight(self, spotlight: Spotlight | None) -> None:
        if spotlight != self.spotlight:
            self.spotlight = spotlight
            self.spotlight_changed.emit()

    def _become(self, project: Project, selection: tuple[Ref, ...]) -> None:
        moved = selection != self.selection
        self.project, self.selection = project, selection
        self.changed.emit()
        if moved:
            self.selection_changed.emit()


class _UndoableEdit(QUndoCommand):
    def __init__(self, document: Document, text: str, project: Project, selection: tuple[Ref, ...], merge: str) -> None:
        super().__init__(" ".join(text.split()))
        self._document = document
        self._before = (document.project, document.selection)
        self._after = (project, selection)
        self._merge = merge

    def redo(self) -> None:
        self._document._become(*self._after)

    def undo(self) -> None:
        self._document._become(*self._before)

    def id(self) -> int:
        return 1 if self._merge else -1

    def mergeWith(self, other: QUndoCommand) -> bool:
        if not isinstance(other, _UndoableEdit) or other._merge != self._merge:
            return False
        self._after = other._after
        return True
