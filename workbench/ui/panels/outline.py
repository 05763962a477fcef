"""The tree of everything in the project."""

from collections.abc import Iterable, Iterator

from PySide6.QtCore import QItemSelectionModel, QSignalBlocker, Qt
from PySide6.QtWidgets import QHeaderView, QTreeWidget, QTreeWidgetItem, QVBoxLayout, QWidget

from workbench.model.refs import Ref
from workbench.ui import theme
from workbench.ui.panels.element_menu import add_element_menu
from workbench.ui.panels.outline_nodes import OutlineNode, sections
from workbench.ui.shell import Shell
from workbench.ui.widgets.buttons import button, row
from workbench.ui.widgets.text import PlainLabel, named, tooltip


class _Item(QTreeWidgetItem):
    node: OutlineNode
    look: object = None


class Outline(QWidget):
    def __init__(self, shell: Shell) -> None:
        super().__init__()
        self._shell = shell
        self._document = shell.document
        self.tree = named(QTreeWidget(columnCount=2), "Project outline")
        self.tree.setIndentation(14)
        self.tree.setUniformRowHeights(True)
        self.tree.setHeaderHidden(True)
        self.tree.setExpandsOnDoubleClick(False)
        self.tree.setSelectionMode(QTreeWidget.SelectionMode.ExtendedSelection)
        header = self.tree.header()
        header.setStretchLastSection(False)
        header.setMinimumSectionSize(0)
        header.setSectionResizeMode(0, QHeaderView.ResizeMode.Stretch)
        header.resizeSection(1, 24)
        self._hint = PlainLabel("Nothing here yet. Add a Thing, a rule or a machine.", "muted", wrap=True)
        self._hint.setContentsMargins(theme.PAD, 0, theme.PAD, 0)
        add = button("Add", lambda: None, "link", "plus")
        add.setMenu(shell.window.menu("Insert"))
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, theme.TIGHT, 0, 0)
        layout.setSpacing(0)
        for widget in (self.tree, self._hint, row(add, None, margin=theme.TIGHT)):
            layout.addWidget(widget)
        self.setFocusProxy(self.tree)
        self.setMinimumWidth(140)
        add_element_menu(shell, self.tree)

        self.tree.itemExpanded.connect(self._refresh)
        self.tree.itemClicked.connect(self._clicked)
        self.tree.itemActivated.connect(self._activated)
        self.tree.itemSelectionChanged.connect(self._picked)
        self._document.loaded.connect(self._forget)
        self._document.changed.connect(self._refresh)
        self._document.marks_changed.connect(self._dress_all)
        theme.changes.changed.connect(self._dress_all)
        self._document.selection_changed.connect(self._follow_selection)

    def item_of(self, ref: Ref) -> QTreeWidgetItem | None:
        return next((item for item in self._items() if item.node.ref == ref), None)

    def _forget(self) -> None:
        with QSignalBlocker(self.tree):
            self.tree.clear()

    def _refresh(self) -> None:
        with QSignalBlocker(self.tree):
            self._fill(self.tree.invisibleRootItem(), sections(self._document.project))
        self._hint.setVisible(self.tree.topLevelItemCount() == 1)
        self._follow_selection(scroll=False)

    def _fill(self, parent: QTreeWidgetItem, nodes: Iterable[OutlineNode]) -> None:
        """Change only the rows that differ, which keeps the scroll position and what is open."""
        wanted = list(nodes)
        keys = {node.ref or node.title for node in wanted}
        for old in _children(parent):
            if (old.node.ref or old.node.title) not in keys:
                parent.removeChild(old)
        for index, node in enumerate(wanted):
            item = parent.child(index)
            if not isinstance(item, _Item) or (item.node.ref or item.node.title) != (node.ref or node.title):
                item = _Item()
                parent.insertChild(index, item)
                item.setExpanded(node.starts_open)
            item.node = node
            self._dress(item)
            if item.isExpanded():
                self._fill(item, node.children() if node.children else ())
        for old in _children(parent)[len(wanted) :]:
            parent.removeChild(old)

    def _dress_all(self) -> None:
        with QSignalBlocker(self.tree):
            for item in self._items():
                self._dress(item)

    def _dress(self, item: _Item) -> None:
        node, marks = item.node, self._document.marks
        severity = marks.severities.get(node.ref) if node.ref else None
        message = marks.messages.get(node.ref, "") if node.ref else ""
        look = (
            node.title,
            node.count,
            node.icon,
            node.tip,
            not node.children,
            severity,
            message,
            marks.stale,
            theme.colors(),
        )
        if look == item.look:
            return
        item.look = look
        policy = QTreeWidgetItem.ChildIndicatorPolicy
        item.setChildIndicatorPolicy(policy.ShowIndicator if node.children else policy.DontShowIndicator)
        item.setText(0, " ".join(node.title[:200].split()) + (f"  {node.count:,}" if node.count else ""))
        item.setToolTip(0, tooltip("\n".join(filter(None, (node.title, node.tip))) if node.ref else ""))
        if node.icon or node.ref:
            item.setIcon(0, theme.kind_icon(node.ref.kind) if node.ref and not node.icon else theme.icon(node.icon))
        if node.ref is None:
            item.setFlags(Qt.ItemFlag.ItemIsEnabled)
            item.setForeground(0, theme.color("muted"))
            font = self.font()
            font.setBold(bool(node.count))
            item.setFont(0, font)
        item.setIcon(1, theme.mark_icon(severity, marks.stale))
        item.setToolTip(1, tooltip(message))
        item.setData(0, Qt.ItemDataRole.AccessibleDescriptionRole, message or severity)

    def _items(self, parent: QTreeWidgetItem | None = None) -> Iterator[_Item]:
        for item in _children(parent or self.tree.invisibleRootItem()):
            yield item
            if item.node.children:
                yield from self._items(item)

    def _follow_selection(self, scroll: bool = True) -> None:
        selected = set(self._document.selection)
        if selected == set(self._picked_refs()):
            return
        items = [item for item in self._items() if item.node.ref in selected]
        with QSignalBlocker(self.tree):
            self.tree.clearSelection()
            for item in items:
                item.setSelected(True)
            if items and scroll and all(item.isExpanded() for item in _ancestors(items[0])):
                self.tree.setCurrentItem(items[0], 0, QItemSelectionModel.SelectionFlag.NoUpdate)

    def _picked_refs(self) -> list[Ref]:
        return [item.node.ref for item in self.tree.selectedItems() if isinstance(item, _Item) and item.node.ref]

    def _picked(self) -> None:
        if refs := self._picked_refs():
            self._document.reveal(refs)

    def _clicked(self, item: _Item) -> None:
        if item.node.ref is None:
            self._activated(item)

    def _activated(self, item: _Item) -> None:
        if item.node.count:
            item.setExpanded(not item.isExpanded())
        elif item.node.ref is None:
            self._shell.actions["edit.find"].trigger()


def _children(parent: QTreeWidgetItem) -> list[_Item]:
    return [child for index in range(parent.childCount()) if isinstance(child := parent.child(index), _Item)]


def _ancestors(item: QTreeWidgetItem) -> Iterator[QTreeWidgetItem]:
    while parent := item.parent():
        yield (item := parent)
