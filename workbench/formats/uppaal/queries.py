"""Reads queries, and names those that only statistical checking, games or UPPAAL's own reports answer."""

import re

from workbench.formats.uppaal.document import Excerpt, without_comments
from workbench.language.templates.labels import NO_QUERY, read_query
from workbench.model.expressions import Code
from workbench.model.properties import Property

_LEFT_OUT = {
    "statistical": re.compile(r"^(Pr\b|simulate\b|E\s*\[\s*[^\]\s])"),
    "game": re.compile(
        r"^(control|strategy\b|(min|max)(E|Pr)\b|(load|save)Strategy\b|\{|[AE]\s*\[.*\b[UW]\b)|\bcontrol\w*\s*:|\bunder\s+\w+$"
    ),
    "range": re.compile(r"^(sup|inf|bounds)\s*[:{]"),
    "scenario": re.compile(r"^sat\s*:"),
}


def queries_in(text: str) -> list[Excerpt]:
    """The queries of a file, one a line. A backslash at the end of a line joins the next to it."""
    found: list[Excerpt] = []
    for number, line in enumerate(without_comments(text).split("\n"), 1):
        if found and found[-1].text.endswith("\\"):
            found[-1] = found[-1]._replace(text=f"{found[-1].text[:-1]} {line.strip()}")
        elif line.strip():
            found.append(Excerpt(line.strip(), number))
    return found


def kind_left_out(query: str) -> str:
    return next((kind for kind, pattern in _LEFT_OUT.items() if pattern.search(query)), "")


def as_property(query: str, property_id: str) -> Property:
    """Reads a query as a property.

    Text that is no query at all is kept, and fails by itself when the properties are checked.
    """
    claim = read_query(query, property_id)
    if claim is None or not isinstance(claim.condition, Code):
        return Property(property_id, "always", Code(query if claim else f"{NO_QUERY}{query}"), is_query=True)
    return claim
