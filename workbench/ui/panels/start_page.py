"""What the window shows while no project is open."""

from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QGridLayout, QScrollArea, QVBoxLayout, QWidget

from workbench.model.refs import RefKind
from workbench.paths import EXAMPLES
from workbench.ui import theme
from workbench.ui.files.recovery import Leftover
from workbench.ui.files.session import SUFFIX, FileSession
from workbench.ui.shell import Shell
from workbench.ui.widgets.banner import Banner
from workbench.ui.widgets.buttons import button, clear_layout, column, row
from workbench.ui.widgets.card_button import CardButton
from workbench.ui.widgets.text import ElidedLabel, PlainLabel, tooltip
from workbench.ui.window import TITLE

_STARTS = {
    "file.new": "plus",
    "file.open": "folder-open-outline",
    "file.import": "tray-arrow-down",
    "file.import_folder": "home-outline",
    "file.connect": "lan-connect",
}
_ABOUT_THE_HOME = "A Home Assistant home: two automations fight over a blind, and a light goes out too early."


class _Example(Struct):
    """As much of a project file as its card needs."""

    name: str = ""
    description: str = ""
    rules: list[dict[str, msgspec.Raw]] = []
    machines: list[msgspec.Raw] = []

    @property
    def kind(self) -> RefKind:
        return "machine" if self.machines else "agent" if any("agent" in rule for rule in self.rules) else "thing"


class StartPage(QScrollArea):
    def __init__(self, shell: Shell, session: FileSession) -> None:
        super().__init__(widgetResizable=True)
        self._shell = shell
        self._session = session
        self.setAccessibleName("Start page")
        self.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self._recent = QVBoxLayout()
        self._recent.setSpacing(0)
        self._leftovers = QVBoxLayout()
        self._offered: list[Leftover] = []

        content = QWidget()
        content.setMaximumWidth(1040)
        grid = QGridLayout(content)
        grid.setHorizontalSpacing(2 * theme.WIDE)
        grid.setVerticalSpacing(theme.PAD)
        tagline = "Draw IoT rules, agent rules and state machines. Verify them before they ship."
        grid.addWidget(column(PlainLabel(TITLE, "title"), PlainLabel(tagline, "muted"), spacing=2), 0, 0, 1, 2)
        grid.addLayout(self._leftovers, 1, 0, 1, 2)
        grid.addLayout(self._ways_in(), 2, 0)
        grid.addLayout(self._examples(), 2, 1)
        grid.setRowMinimumHeight(1, theme.GAP)
        grid.setColumnMinimumWidth(0, 260)
        grid.setColumnStretch(1, 1)
        page = QWidget()
        centred = QGridLayout(page)
        centred.setContentsMargins(theme.WIDE, theme.PAD, theme.WIDE, theme.PAD)
        centred.addWidget(content, 1, 1)
        for index, stretch in enumerate((2, 0, 3)):
            centred.setRowStretch(index, stretch)
            centred.setColumnStretch(index, 100 if index == 1 else 1)
        self.setWidget(page)

        self._list_recent()
        for leftover in session.recovery.leftovers():
            self._offer(leftover)
        session.recent.changed.connect(self._list_recent)
        session.closed.connect(self.come_forward)
        shell.document.loaded.connect(self._remind)
        shell.closing.connect(self._release)

    def come_forward(self) -> None:
        self._shell.window.banners.dismiss("leftover")
        self._shell.window.pages.setCurrentWidget(self)
        self._first.setFocus()

    def _ways_in(self) -> QVBoxLayout:
        layout = QVBoxLayout()
        layout.setSpacing(2)
        layout.addWidget(PlainLabel("Start", "section"))
        layout.addSpacing(theme.GAP)
        for name, icon in _STARTS.items():
            action = self._shell.actions[name]
            link = button(action.title, action.trigger, "link", icon)
            link.setToolTip(action.toolTip())
            layout.addWidget(link)
            if name == "file.new":
                self._first = link
        layout.addSpacing(theme.GAP)
        hint = "Or drop a file here: rule JSON, Home Assistant, Mermaid, SCXML, UPPAAL or IMITATOR."
        layout.addWidget(PlainLabel(hint, "muted", wrap=True))
        layout.addSpacing(theme.WIDE)
        layout.addWidget(PlainLabel("Recent", "section"))
        layout.addSpacing(theme.GAP)
        layout.addLayout(self._recent)
        layout.addStretch(1)
        return layout

    def _examples(self) -> QGridLayout:
        layout = QGridLayout()
        layout.setSpacing(10)
        layout.addWidget(PlainLabel("Examples", "section"), 0, 0)
        examples = [
            (msgspec.json.decode(path.read_bytes(), type=_Example), path) for path in EXAMPLES.glob("*" + SUFFIX)
        ]
        examples.sort(key=lambda each: (bool(each[0].machines), each[0].kind == "agent", each[1]))
        cards = [CardButton("rule", "Cottage", _ABOUT_THE_HOME, 22)]
        cards[0].clicked.connect(lambda: self._shell.run(self._session.open_example_home()))
        for example, path in examples:
            cards.append(CardButton(example.kind, example.name, example.description, 22))
            cards[-1].clicked.connect(partial(self._open, path))
        for index, card in enumerate(cards):
            card.setMinimumWidth(270)
            layout.addWidget(card, 1 + index // 2, index % 2)
        layout.setRowStretch(layout.rowCount(), 1)
        return layout

    def _list_recent(self) -> None:
        clear_layout(self._recent)
        for path in self._session.recent.paths():
            name = self.fontMetrics().elidedText(path.name.removesuffix(SUFFIX), Qt.TextElideMode.ElideMiddle, 170)
            link = button(name, partial(self._open, path), "link")
            link.setToolTip(tooltip(str(path)))
            line = row(link, ElidedLabel(path.parent.name, "muted"), None, spacing=theme.TIGHT)
            line.setMaximumWidth(260)
            self._recent.addWidget(line)
        if not self._recent.count():
            self._recent.addWidget(PlainLabel("Files that you open are listed here.", "muted"))

    def _open(self, path: Path, *_: object) -> None:
        self._shell.run(self._session.open([path]))
        if not path.exists():
            self._session.recent.forget(path)

    def _offer(self, leftover: Leftover) -> None:
        async def restore() -> None:
            self._offered.remove(leftover)
            if await self._session.restore(leftover):
                banner.deleteLater()
            else:
                self._offered.append(leftover)

        async def discard() -> None:
            if await self._shell.ask(f'Discard the unsaved work on "{leftover.origin.title}"?', "", ["Discard"]):
                self._offered.remove(leftover)
                leftover.discard()
                banner.deleteLater()

        when = datetime.fromtimestamp(leftover.time).strftime("%d %B, %H:%M").lstrip("0")
        banner = Banner(
            f'Unsaved work on "{leftover.origin.title}" was recovered ({when}).',
            "warning",
            choices=[("Restore", lambda: self._shell.run(restore())), ("Discard…", lambda: self._shell.run(discard()))],
        )
        self._offered.append(leftover)
        self._leftovers.addWidget(banner)

    def _remind(self) -> None:
        """Offer recovered work in a banner too, since a file from the command line skips this page."""
        if self._offered:
            text = f'Unsaved work on "{self._offered[0].origin.title}" was recovered.'
            self._shell.notify(
                text, "warning", choices=[("Show", self._shell.actions["file.close"].trigger)], key="leftover"
            )

    def _release(self) -> None:
        for leftover in self._offered:
            leftover.release()
