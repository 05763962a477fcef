"""Measures and wraps text without a font library, so that a layout is the same on every machine.

The widths are those of DejaVu Sans, rounded up. The usual interface fonts are narrower, and so fit too.
"""

import unicodedata

from msgspec import Struct

ELLIPSIS = "…"


class Font(Struct, frozen=True, gc=False):
    size: int
    bold: bool = False

    @property
    def line_height(self) -> int:
        return self.size + 4


TITLE = Font(13, bold=True)
BODY = Font(12)
STRONG = Font(12, bold=True)
SMALL = Font(10)
TAG = Font(9, bold=True)

_BOLD_STRETCH = 1.15
_GROUPS = {
    0.28: "'ijl",
    0.32: " ,.IJ·",
    0.4: "/:;\\f|()-[]t",
    0.44: "!r",
    0.52: '"*_`',
    0.56: "?Lcsz",
    0.6: "Fkvxy",
    0.64: "$0123456789EPSTYabdeghnopqu{}",
    0.76: "KABCRVXZHNU",
    0.84: "&DGOQ#+<=>^w~",
    1.0: "M%@Wm" + ELLIPSIS,
}


class _Widths(dict[str, float]):
    def __missing__(self, character: str) -> float:
        wide = unicodedata.east_asian_width(character) in "WF"
        self[character] = 1.2 if wide else 0.66 if character.islower() and character < "\u0250" else 0.85
        return self[character]


_width_of = _Widths({character: width for width, group in _GROUPS.items() for character in group}).__getitem__


def width(text: str, font: Font) -> float:
    return sum(map(_width_of, text)) * font.size * (_BOLD_STRETCH if font.bold else 1)


def wrap(text: str, font: Font, room: float, most_lines: int = 1) -> tuple[tuple[str, ...], float]:
    """Lines no wider than `room`, the last with an ellipsis if text is left over, and the width of the widest."""
    if len(text) < 200 and text.isprintable() and (whole := width(text, font)) <= room:
        return (text,), whole
    # Only so much can show, however long the text is.
    paragraphs = text[: int(room) * (most_lines + 1)].splitlines() or [""]
    pending = ["".join(c if c.isprintable() else " " for c in each).strip() for each in reversed(paragraphs)]
    lines: list[str] = []
    while pending and len(lines) < most_lines:
        rest = pending.pop()
        cut = _fitting(rest, font, room)
        if len(lines) == most_lines - 1 and (pending or cut < len(rest)):
            lines.append(rest[: _fitting(rest, font, room - width(ELLIPSIS, font))].rstrip() + ELLIPSIS)
            continue
        if cut < len(rest):
            cut = _break_before(rest, cut)
            pending.append(rest[cut:].lstrip())
        lines.append(rest[:cut].rstrip())
    return tuple(lines), max(width(line, font) for line in lines)


def elide(text: str, font: Font, room: float) -> str:
    return wrap(text, font, room)[0][0]


def _fitting(text: str, font: Font, room: float) -> int:
    left = room / (font.size * (_BOLD_STRETCH if font.bold else 1))
    for count, character in enumerate(text):
        left -= _width_of(character)
        if left < 0:
            return max(count, 1)
    return len(text)


def _break_before(text: str, limit: int) -> int:
    """Where to break a line: at a space if there is one late enough, or else between the parts of a long name."""
    if (space := text.rfind(" ", limit // 3, limit + 1)) > 0:
        return space
    capital = next((at for at in range(limit, limit // 3, -1) if text[at].isupper()), limit)
    return max(text.rfind(mark, limit // 3, limit) for mark in "._,(-/") + 1 or capital
