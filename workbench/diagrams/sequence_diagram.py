"""A sequence diagram: a lifeline for each participant, and a row for each message or note."""

from bisect import bisect_left, bisect_right
from itertools import accumulate

from workbench.diagrams import text
from workbench.diagrams.geometry import Box
from workbench.diagrams.surface import Surface
from workbench.model.sequence_charts import SequenceChart
from workbench.model.traces import Message

HEAD_HEIGHT = 32
ROW_HEIGHT = 24
_GUTTER = 30  # For the numbers of the steps.
_PAD = 8
_WIDEST_NAME, _WIDEST_LABEL = 140, 240
_LOOP = 14
_TINTS = {"outside": "env", "approver": "warning", "agent": "agent", "machine": "machine", "tool": "thing"}


class SequenceDiagram:
    """Lays out and paints a sequence chart.

    Lifelines stand as close as the labels between them allow, and spread out if there is more `room`.
    """

    def __init__(self, chart: SequenceChart, room: float = 0) -> None:
        self.chart = chart
        self._names = [text.elide(each.name, text.STRONG, _WIDEST_NAME) for each in chart.lifelines]
        self._halves = halves = [text.width(name, text.STRONG) / 2 + _PAD for name in self._names]
        self._columns = {each: column for column, each in enumerate(chart.lifelines)}
        gaps = [left + right + _PAD for left, right in zip(halves, [*halves[1:], 0], strict=True)]
        labels = {(*self._span(each), each.text) for row in chart.rows if (each := row.message)}
        for first, last, label in sorted(labels, key=lambda each: (each[1] - each[0], each)):
            needed = min(text.width(label, text.BODY), _WIDEST_LABEL) + 2 * _PAD + _LOOP * (first == last)
            spanned = range(first, max(last, first + 1))
            short = needed - sum(gaps[column] for column in spanned)
            for column in spanned if short > 0 else ():
                gaps[column] += short / len(spanned)
        start = _GUTTER + halves[0]
        spare = min(max(room - start - sum(gaps), 0) / len(gaps), _WIDEST_NAME)
        *self._xs, self.width = accumulate((gap + spare for gap in gaps), initial=start)
        self.height = HEAD_HEIGHT + len(chart.rows) * ROW_HEIGHT + _PAD
        self._steps = [row.step for row in chart.rows]

    def rows_of(self, step: int) -> range:
        return range(bisect_left(self._steps, step), bisect_right(self._steps, step))

    def row_at(self, y: float) -> int:
        return max(0, min(int((y - HEAD_HEIGHT) // ROW_HEIGHT), len(self._steps) - 1))

    def paint_heads(self, surface: Surface) -> None:
        for lifeline, name, half, x in zip(self.chart.lifelines, self._names, self._halves, self._xs, strict=True):
            tint, box = _TINTS[lifeline.kind], Box(x - half, 5, x + half, HEAD_HEIGHT - 3)
            surface.box(box, box.height / 2 if lifeline.kind == "approver" else 4, f"~{tint}", tint)
            surface.text((x, box.centre[1] + 4), name, text.STRONG, "text", "centre")

    def paint_rows(self, surface: Surface, rows: range, selected: int | None = None) -> None:
        """Paints these rows, with those of the selected step marked."""
        marked = range(0) if selected is None else self.rows_of(selected)
        if marked:
            surface.box(Box(0, _top(marked.start), self.width, _top(marked.stop)), 0, "accent_soft")
        for x in self._xs:
            surface.line((x, _top(rows.start) - 3), (x, _top(rows.stop) + _PAD / 2), "outline")
        for position in rows:
            row, top = self.chart.rows[position], _top(position)
            if position == 0 or self._steps[position - 1] != row.step:
                surface.text((_GUTTER - _PAD, top + 16), str(row.step), text.SMALL, "muted", "right")
            if row.message:
                self._paint_message(surface, row.message, top, "accent_soft" if position in marked else "surface")
            else:
                note = text.elide(row.note, text.SMALL, self.width - _GUTTER - 3 * _PAD)
                box = Box.at((_GUTTER, top + 3), (text.width(note, text.SMALL) + 2 * _PAD, ROW_HEIGHT - 6))
                surface.box(box, 4, "hover")
                surface.text((_GUTTER + _PAD, top + 16), note, text.SMALL, "muted")

    def _paint_message(self, surface: Surface, message: Message, top: float, ground: str) -> None:
        start, end = (self._xs[self._columns[each]] for each in (message.sender, message.receiver))
        label, y = text.elide(message.text, text.BODY, _WIDEST_LABEL), top + ROW_HEIGHT - 5
        if start == end:
            surface.curve(((start, top + 6), (start + _LOOP, top + 6), (start + _LOOP, y), (end, y)), "text", 1.2)
            surface.text((start + _LOOP + 2, top + 17), label, text.BODY, "text")
        else:
            middle = (start + end) / 2
            surface.box(Box.around((middle, y - 9), (text.width(label, text.BODY), 14)), 0, ground)
            surface.text((middle, y - 5), label, text.BODY, "text", "centre")
            surface.curve(((start, y), (start, y), (end, y), (end, y)), "text", 1.2, dashed=message.reply)
        back = end + (-7 if end > start else 7)
        surface.polygon(((end, y), (back, y - 3.5), (back, y + 3.5)), "text")

    def _span(self, message: Message) -> tuple[int, int]:
        first, last = sorted(self._columns[each] for each in (message.sender, message.receiver))
        return first, last


def sequence_svg(chart: SequenceChart) -> str:
    from workbench.diagrams.svg import painted_svg

    diagram = SequenceDiagram(chart, room=480)

    def paint(surface: Surface) -> None:
        diagram.paint_rows(surface, range(len(chart.rows)))
        diagram.paint_heads(surface)

    return painted_svg(Box(0, 0, diagram.width, diagram.height), paint, "Messages")


def _top(row: int) -> float:
    return HEAD_HEIGHT + row * ROW_HEIGHT
