"""Named groups of rules as tiles in columns, each with the worst finding on each of its rules."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from PySide6.QtCore import QEvent, QPoint, QRect, QRectF, Qt, Signal
from PySide6.QtGui import QFont, QHelpEvent, QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QResizeEvent
from PySide6.QtWidgets import QAbstractScrollArea, QToolTip

from workbench.diagrams.cards import card_title
from workbench.model.findings import Severity
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.ui import theme
from workbench.ui.document import Document
from workbench.ui.widgets.text import tooltip

_LEAST_WIDTH = 250
_FIRST_ROWS = 5
_RANKS: dict[Severity | None, int] = {"error": 0, "warning": 1, "info": 2, None: 2}
_LEFT = Qt.AlignmentFlag.AlignVCenter | Qt.AlignmentFlag.AlignLeft


class TileLine(Struct, frozen=True):
    """A rule or, without one, the heading of a group or the line that opens the rest of it."""

    group: str
    text: str
    area: QRect
    rule: Rule | None = None
    is_heading: bool = False

    @property
    def key(self) -> tuple[str, str, bool]:
        return self.group, self.rule.id if self.rule else "", self.is_heading


class GroupTiles(QAbstractScrollArea):
    chosen = Signal(object)  # The Ref of a rule.

    def __init__(self, document: Document) -> None:
        super().__init__()
        self._document = document
        self._groups: Mapping[str, Sequence[Rule]] = {}
        self._opened: set[str] = set()
        self._tiles: list[QRect] = []
        self._current: tuple[str, str, bool] | None = None
        self.lines: list[TileLine] = []
        self.setAccessibleName("Groups")
        self.setFrameShape(QAbstractScrollArea.Shape.NoFrame)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOn)
        self.viewport().setMouseTracking(True)
        self.viewport().setCursor(Qt.CursorShape.PointingHandCursor)
        self.verticalScrollBar().setSingleStep(self._line_height)

    def show_groups(self, groups: Mapping[str, Sequence[Rule]]) -> None:
        self._groups = groups
        self._lay_out()

    def place_of(self, line: TileLine) -> QRect:
        return line.area.translated(0, -self.verticalScrollBar().value())

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._lay_out()

    def paintEvent(self, event: QPaintEvent) -> None:
        top = self.verticalScrollBar().value()
        seen = event.rect().translated(0, top)
        with QPainter(self.viewport()) as painter:
            painter.fillRect(event.rect(), theme.color("canvas"))
            if not self.lines:
                painter.setPen(theme.color("muted"))
                painter.drawText(self.viewport().rect(), Qt.AlignmentFlag.AlignCenter, "No rules to show")
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.translate(0, -top)
            painter.setPen(theme.color("border"))
            painter.setBrush(theme.color("surface"))
            for tile in filter(seen.intersects, self._tiles):
                painter.drawRoundedRect(QRectF(tile).adjusted(0.5, 0.5, -0.5, -0.5), theme.RADIUS, theme.RADIUS)
            for line in self.lines:
                if seen.intersects(line.area):
                    self._paint_line(painter, line)

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        self._make_current(self._line_at(event.position().toPoint()))

    def mouseReleaseEvent(self, event: QMouseEvent) -> None:
        if event.button() == Qt.MouseButton.LeftButton and (line := self._line_at(event.position().toPoint())):
            self._activate(line)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        at = next((index for index, line in enumerate(self.lines) if line.key == self._current), -1)
        key = Qt.Key(event.key())
        if key in (Qt.Key.Key_Return, Qt.Key.Key_Enter, Qt.Key.Key_Space) and at >= 0:
            self._activate(self.lines[at])
        elif key in (Qt.Key.Key_Down, Qt.Key.Key_Up) and self.lines:
            self._go_to(self.lines[max(0, min(at + (1 if key == Qt.Key.Key_Down else -1), len(self.lines) - 1))])
        elif key in (Qt.Key.Key_Right, Qt.Key.Key_Left):
            ahead = self.lines[at + 1 :] if key == Qt.Key.Key_Right else self.lines[: max(at, 0)][::-1]
            if heading := next((line for line in ahead if line.is_heading), None):
                self._go_to(heading)
        else:
            super().keyPressEvent(event)

    def viewportEvent(self, event: QEvent) -> bool:
        if isinstance(event, QHelpEvent):
            line = self._line_at(event.pos())
            QToolTip.showText(event.globalPos(), tooltip(self._spoken(line) if line else ""), self)
            return True
        return super().viewportEvent(event)

    @property
    def _line_height(self) -> int:
        return self.fontMetrics().height() + 7

    def _severity(self, rule: Rule) -> Severity | None:
        found = self._document.marks.severities.get(Ref("rule", rule.id))
        return None if found == "info" else found

    def _lay_out(self) -> None:
        """Places the tiles.

        Those with the worst findings come first, and each goes into the column that is shortest.
        """
        room, height = self.viewport().width() - theme.GAP, self._line_height
        bottoms = [theme.GAP] * max(room // (_LEAST_WIDTH + theme.GAP), 1)
        width = room // len(bottoms) - theme.GAP
        ranked = {
            name: sorted(rules, key=lambda rule: _RANKS[self._severity(rule)]) for name, rules in self._groups.items()
        }
        self.lines, self._tiles, in_home = [], [], self._document.project.is_home
        for name, rules in sorted(ranked.items(), key=lambda group: _RANKS[self._severity(group[1][0])]):
            column = bottoms.index(min(bottoms))
            left, top = theme.GAP + column * (width + theme.GAP), bottoms[column]
            shown = rules if name in self._opened or len(rules) <= _FIRST_ROWS + 1 else rules[:_FIRST_ROWS]
            texts: list[tuple[str, Rule | None]] = [
                (name, None),
                *((card_title(rule, in_home), rule) for rule in shown),
            ]
            texts += [(f"{len(rules) - len(shown):,} more…", None)] * (len(shown) < len(rules))
            for row, (text, rule) in enumerate(texts):
                area = QRect(left + 3, top + theme.TIGHT + row * height, width - 6, height)
                self.lines.append(TileLine(name, " ".join(text[:300].split()), area, rule, row == 0))
            self._tiles.append(QRect(left, top, width, len(texts) * height + 2 * theme.TIGHT))
            bottoms[column] = self._tiles[-1].bottom() + theme.GAP
        self.verticalScrollBar().setRange(0, max(max(bottoms) - self.viewport().height(), 0))
        self.verticalScrollBar().setPageStep(self.viewport().height())
        self.viewport().update()

    def _paint_line(self, painter: QPainter, line: TileLine) -> None:
        stale, font = self._document.marks.stale, self.font()
        if line.key == self._current:
            painter.fillRect(line.area, theme.color("accent_soft"))
        area = line.area.adjusted(6, 0, -6, 0)
        painter.setFont(font)
        if line.is_heading:
            area.setRight(self._paint_counts(painter, area, self._groups[line.group]))
            font.setWeight(QFont.Weight.DemiBold)
        else:
            if line.rule:
                severity = self._severity(line.rule)
                plain = "lightning-bolt-outline" if line.rule.on else "script-text-outline"
                icon = theme.mark_icon(severity, stale) if severity else theme.icon(plain, "disabled")
                icon.paint(painter, QRect(area.left(), area.center().y() - 7, theme.ICON, theme.ICON))
            area.setLeft(area.left() + theme.ICON + 6)
        painter.setFont(font)
        is_plain = line.is_heading or (line.rule and line.rule.enabled)
        painter.setPen(theme.color("text" if is_plain else "muted" if line.rule else "accent"))
        cut = Qt.TextElideMode.ElideLeft if line.is_heading and "/" in line.text else Qt.TextElideMode.ElideRight
        painter.drawText(area, _LEFT, painter.fontMetrics().elidedText(line.text, cut, area.width()))

    def _paint_counts(self, painter: QPainter, area: QRect, rules: Sequence[Rule]) -> int:
        """Paints how many rules the group has, and how many have errors and warnings. Gives where that begins."""
        found, right = list(map(self._severity, rules)), area.right()
        for severity in (None, "warning", "error"):
            if count := found.count(severity) if severity else len(rules):
                width = painter.fontMetrics().horizontalAdvance(f"{count:,}")
                painter.setPen(theme.color(severity if severity and not self._document.marks.stale else "muted"))
                painter.drawText(QRect(right - width, area.top(), width + 1, area.height()), _LEFT, f"{count:,}")
                right -= width + (theme.ICON if severity else 0)
                icon = theme.mark_icon(severity, self._document.marks.stale)
                icon.paint(painter, QRect(right, area.center().y() - 6, 14, 14))
                right -= theme.GAP
        return right

    def _line_at(self, point: QPoint) -> TileLine | None:
        point += QPoint(0, self.verticalScrollBar().value())
        return next((line for line in self.lines if line.area.contains(point)), None)

    def _spoken(self, line: TileLine) -> str:
        found = self._document.marks.messages.get(Ref("rule", line.rule.id), "") if line.rule else ""
        return f"{line.text}\n\n{found}".strip()

    def _make_current(self, line: TileLine | None) -> None:
        if (key := line.key if line else None) != self._current:
            self._current = key
            self.viewport().update()

    def _go_to(self, line: TileLine) -> None:
        self._make_current(line)
        self.setAccessibleDescription(self._spoken(line))
        bar = self.verticalScrollBar()
        lowest = line.area.bottom() + theme.PAD - self.viewport().height()
        bar.setValue(min(max(bar.value(), lowest), line.area.top() - theme.PAD))

    def _activate(self, line: TileLine) -> None:
        if line.rule:
            self.chosen.emit(Ref("rule", line.rule.id))
        else:
            self._opened ^= {line.group}
            self._lay_out()
