"""XML in and out. No entity is ever expanded, and nothing outside the file is read."""

from copy import deepcopy
from pathlib import Path
from typing import Any, TypeAlias

from lxml import etree

from workbench.formats.files import refusal
from workbench.model.problems import Problem, ProblemsError

Element: TypeAlias = Any

NAMESPACE = "http://www.w3.org/2005/07/scxml"
TIMER_PREFIX = "workbench.after."  # The events by which an export stands in for `after`.
KEPT_CHILD = "scxml"
KEPT_ATTRIBUTE = "scxml@"
KEPT_DATA = "scxml.data"
KEPT_SEND = "scxml"  # In the data of a raised event: the <send> or <raise> with all that it carries.
KEPT_BLOCKS = "scxml.blocks."  # How many steps each <onentry> or <onexit> had; an error ends only its own block.

_DECLARATION = f' xmlns="{NAMESPACE}"'


def parse(path: Path, data: bytes) -> Element:
    parser = _parser()
    try:
        root = etree.fromstring(data.lstrip(b" \t\r\n"), parser)
    except etree.XMLSyntaxError as error:
        skipped = data[: len(data) - len(data.lstrip(b" \t\r\n"))].count(b"\n")
        found = [(each.line + skipped, each.column, each.message) for each in parser.error_log] or [(1, 1, error.msg)]
        raise ProblemsError(
            Problem(f"{path}, line {line}, column {column}", f"this is not well-formed XML: {message}")
            for line, column, message in found
        ) from None
    definitions = root.getroottree().docinfo.internalDTD
    if (definitions is not None and definitions.entities()) or next(root.iter(etree.Entity), None) is not None:
        raise refusal(path, "XML entities are not read; write out their text")
    if tag_of(root) != "scxml":
        raise refusal(f"{path}, line {root.sourceline}", f"expected <scxml> in the namespace {NAMESPACE}")
    return root


def tag_of(element: Element) -> str:
    """The bare name of an SCXML element. That of any other has its namespace in braces."""
    return str(element.tag).removeprefix(f"{{{NAMESPACE}}}")


def as_text(element: Element) -> str:
    # A copy declares only the namespaces that it uses.
    text: str = etree.tostring(deepcopy(element), encoding="unicode", with_tail=False)
    opening, bracket, rest = text.partition(">")
    return opening.replace(_DECLARATION, "", 1) + bracket + rest


def from_text(text: str) -> Element | None:
    """The element that `as_text` gave, or None if the text is anything else."""
    try:
        holder = etree.fromstring(f"<scxml{_DECLARATION}>{text}</scxml>", _parser())
    except (etree.XMLSyntaxError, ValueError):
        return None
    return holder[0] if len(holder) == 1 and not holder.text and not holder[0].tail else None


def _parser() -> Any:
    return etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
