"""Finds the state diagrams in a Markdown page."""

import re

from workbench.formats.mermaid.syntax import HEADER, PREAMBLE

_MARGIN = re.compile(r"^(?:[ \t]*+(?:>|(?:[-*+]|[0-9]{1,9}[.)])(?=[ \t]++(?:```|~~~|:::|>))))++", re.MULTILINE)
_BLOCK = re.compile(
    r"^[ \t]*+(?P<fence>`{3,}+|~{3,}+)[ \t]*+\{?\.?(?P<language>\w*+).*+\n(?P<fenced>(?s:.*?))(?:^[ \t]*+(?P=fence)|\Z)"
    r"|^[ \t]*+:{3,}+[ \t]*+\{?mermaid\b.*+\n(?P<colons>(?s:.*?))(?:^[ \t]*+:{3,}+[ \t]*+$|\Z)"
    r"""|<(?:pre|div)\s[^<>]{0,200}?class=["']?mermaid\b[^<>]*+>(?P<html>(?s:.*?))(?:</(?:pre|div)>|\Z)"""
    r"|\{\{[<%][ \t]*+mermaid\b[^{}]*+\}\}(?P<shortcode>(?s:.*?))(?:\{\{[<%][ \t]*+/|\Z)",
    re.MULTILINE | re.IGNORECASE,
)
_HEADER_LINE = re.compile(rf"^[ \t]*+(?:<[^<>\n]*+>[ \t]*+)?({HEADER.pattern})[ \t]*+$", re.IGNORECASE | re.MULTILINE)


def without_margins(page: str) -> str:
    """Turns the marks of quotations and lists into spaces, so that every character keeps its place."""
    return _MARGIN.sub(lambda match: " " * len(match[0]), page).replace("--&gt;", "-->   ")


def diagram_spans(page: str) -> list[tuple[int, int]]:
    blocks = (block for block in _BLOCK.finditer(page) if not block["fence"] or block["language"].lower() == "mermaid")
    spans = (block.span(block.lastgroup or 0) for block in blocks)
    return [(start, end) for start, end in spans if _is_state_diagram(page[start:end])]


def passed_over(page: str, spans: list[tuple[int, int]]) -> list[tuple[int, str]]:
    """The state diagrams that the page shows as text, such as in a block of another language."""
    gaps = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), len(page)], strict=True)
    message = "this diagram is not in a ```mermaid block of its own, so it is not checked"
    return [(header.start(1), message) for gap in gaps for header in _HEADER_LINE.finditer(page, *gap)]


def _is_state_diagram(text: str) -> bool:
    preamble = PREAMBLE.match(text)
    return preamble is not None and HEADER.match(text, preamble.end()) is not None
