"""Parses an SCXML file."""

from pathlib import Path

from workbench.formats.files import refusal
from workbench.formats.xml_files import parse_xml
from workbench.language.scxml import NAMESPACE, Element, tag_of

TIMER_PREFIX = "workbench.after."  # The events by which an export stands in for `after`.
INPUT_PREFIX = "input."  # With a name, the event whose `data.value` is the new value of that input.


def parse(path: Path, data: bytes) -> Element:
    root = parse_xml(path, data)
    if tag_of(root) != "scxml":
        raise refusal(f"{path}, line {root.sourceline}", f"expected <scxml> in the namespace {NAMESPACE}")
    return root
