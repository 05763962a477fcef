"""The interaction graph with its filters."""

from collections.abc import Iterable
from functools import partial
from typing import cast

from msgspec.structs import replace
from PySide6.QtWidgets import QComboBox, QFrame, QHBoxLayout

from workbench.diagrams.elements import Key
from workbench.diagrams.interaction_diagram import InteractionDiagram, partition_title
from workbench.diagrams.interaction_graph import Filter
from workbench.language.plurals import counted
from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.canvas.editor import Editor, Entry, PointerTarget
from workbench.ui.canvas.view import View
from workbench.ui.widgets.text import ElidedLabel

_KINDS = (
    ("All links", "all"),
    ("One feeds another", "feeds"),
    ("Act on the same", "shares"),
    ("In findings", "findings"),
)
_REACHES = (("All rules", 0), ("Selection + neighbours", 1), ("Selection + 2 steps", 2), ("Selection + 3 steps", 3))
_MOST_LISTED = 200


class InteractionEditor(Editor):
    """Handles gestures on the interaction graph.

    Nothing is edited here: a double-click opens a partition, or goes to a rule's card.
    """

    is_read_only = True
    empty_hint = ("No rules to show", "This graph shows which rules touch which. Add rules, or widen the filters.")

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.graph = cast(InteractionDiagram, view.diagram)
        self.filters = FilterBar(self)

    def refilter(self, wanted: Filter, *, reframe: bool = True) -> None:
        findings = self.document.marks.findings if wanted.kind == "findings" else ()
        flagged = frozenset(rule for finding in findings for rule in finding.rules)
        if (wanted, flagged) != (self.graph.filter, self.graph.flagged):
            self.graph.filter, self.graph.flagged = wanted, flagged
            self.view.follow(reframe=reframe)

    def fold(self, refs: Iterable[Ref]) -> None:
        partitions = [ref for ref in refs if ref.kind == "project"]
        self.refilter(
            replace(self.graph.filter, toggled=self.graph.filter.toggled ^ {ref.id for ref in partitions}),
            reframe=False,
        )
        self.view.bring_into_view(partitions)

    def click(self, hit: PointerTarget) -> list[Ref]:
        if hit.edge:
            return [end.ref for end in (hit.edge.source, *hit.edge.targets) if end.ref.kind == "rule"]
        return super().click(hit) if hit.on_heading else []

    def double_click(self, hit: PointerTarget) -> None:
        if hit.node and hit.on_heading:
            self.edit(hit.node.figure.ref)

    def edit(self, key: Key, row: object = None, merge: str = "", made_up: str = "") -> None:
        if isinstance(key, Ref) and key.kind == "project":
            self.fold([key])
        elif isinstance(key, Ref):
            self.view.left_for.emit(key)

    def entries(self, hit: PointerTarget) -> list[Entry]:
        ref = hit.node.figure.ref if hit.node else None
        if ref and ref.kind == "rule":
            return [
                ("Go to Its Card", "lightning-bolt-outline", partial(self.edit, ref)),
                ("Show Its Neighbourhood", "filter-outline", partial(self.filters.reach.setCurrentIndex, 1)),
            ]
        if ref and ref.kind == "project":
            return [
                (
                    "Show Only This Partition",
                    "filter-outline",
                    partial(self.refilter, replace(self.graph.filter, partition=ref.id)),
                )
            ]
        return []

    def describe(self, key: Key) -> str:
        if edge := self.drawing.edges.get(key):
            source, target = (
                super(InteractionEditor, self).describe(end.ref) for end in (edge.source, edge.targets[0])
            )
            return f"{source} feeds {target}" if edge.style == "feeds" else f"{source} and {target} act on the same"
        return super().describe(key)


class FilterBar(QFrame):
    def __init__(self, editor: InteractionEditor) -> None:
        super().__init__()
        self._editor = editor
        theme.set_role(self, "bar")
        self.partition, self.kind, self.reach = QComboBox(), QComboBox(), QComboBox()
        self.partition.setAccessibleName("Partition")
        self.kind.setAccessibleName("Kind of link")
        self.reach.setAccessibleName("Neighbourhood")
        self.summary = ElidedLabel("", "muted")
        self.partition.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.partition.setMinimumContentsLength(16)
        layout = QHBoxLayout(self)
        layout.setContentsMargins(theme.GAP, theme.TIGHT, theme.GAP, theme.TIGHT)
        for box, entries in ((self.partition, [("All partitions", None)]), (self.kind, _KINDS), (self.reach, _REACHES)):
            for title, value in entries:
                box.addItem(title, value)
            box.currentIndexChanged.connect(self._chosen)
            layout.addWidget(box)
        layout.addWidget(self.summary, 1)
        editor.view.redrawn.connect(self._list_partitions)
        editor.document.marks_changed.connect(self._marks_changed)
        editor.document.selection_changed.connect(self._selection_changed)

    def _chosen(self) -> None:
        editor, steps = self._editor, self.reach.currentData()
        selected = tuple(ref.id for ref in editor.document.selection if ref.kind == "rule")
        around = (selected or editor.graph.filter.around) if steps else ()
        if steps and not around:
            editor.view.shell.show_message("Select a rule to see its neighbourhood.")
        editor.refilter(Filter(self.partition.currentData(), self.kind.currentData(), around, steps))

    def _selection_changed(self) -> None:
        if self.reach.currentData():
            self._chosen()

    def _marks_changed(self) -> None:
        self._editor.refilter(self._editor.graph.filter)

    def _list_partitions(self) -> None:
        graph = self._editor.graph
        partitions, chosen = graph.found.partitions, graph.filter.partition
        listed = [each for each in partitions if each.number <= _MOST_LISTED or each.name in (chosen, "")]
        entries = [(f"{partition_title(each)} ({each.size:,})", each.name) for each in listed]
        self.partition.blockSignals(True)
        if entries != [
            (self.partition.itemText(n), self.partition.itemData(n)) for n in range(1, self.partition.count())
        ]:
            while self.partition.count() > 1:
                self.partition.removeItem(1)
            for title, name in entries:
                self.partition.addItem(title, name)
        self.partition.setCurrentIndex(next((n for n, (_, name) in enumerate(entries, 1) if name == chosen), 0))
        self.partition.blockSignals(False)
        independent = sum(each.size if not each.name else 1 for each in partitions)
        self.summary.setText(
            f"{counted(sum(each.size for each in partitions), 'rule')} in {counted(independent, 'partition')}"
        )
        if chosen is not None and self.partition.currentIndex() == 0:
            self._chosen()
