"""Parses an XML file. No entity is ever expanded, and nothing outside the file is read."""

from pathlib import Path

from lxml import etree

from workbench.formats.files import refusal
from workbench.language.scxml import Element, safe_parser
from workbench.model.problems import Problem, ProblemsError


def parse_xml(path: Path, data: bytes) -> Element:
    parser = safe_parser()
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
    return root
