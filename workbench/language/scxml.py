"""The pieces of SCXML that a machine keeps as text, and the keys under which it keeps them."""

import re
from collections.abc import Iterator
from copy import deepcopy
from itertools import islice
from typing import Any, Literal, TypeAlias

from lxml import etree

from workbench.model.machines import State
from workbench.model.steps import Step

Element: TypeAlias = Any

NAMESPACE = "http://www.w3.org/2005/07/scxml"
SYSTEM_NAMES = ("_event", "_sessionid", "_name", "_ioprocessors", "_x")
KEPT_CHILD = "scxml"
KEPT_ATTRIBUTE = "scxml@"
KEPT_DATA = "scxml.data"
KEPT_SEND = "scxml"  # In the data of a raised event: the <send> or <raise> with all that it carries.
KEPT_BLOCKS = "scxml.blocks."  # How many steps each <onentry> or <onexit> had; an error ends only its own block.
INVOKED = "workbench-machine"  # On the <content> of a kept <invoke>: the `invoked_as` of the machine that was in it.
EDITOR_NAMESPACE = "{http://www.qt.io/2015/02/scxml-ext}"  # Qt Creator's notes on the drawing. They do nothing.

_DECLARATION = f' xmlns="{NAMESPACE}"'


def tag_of(element: Element) -> str:
    """The bare name of an SCXML element. That of any other has its namespace in braces."""
    return str(element.tag).removeprefix(f"{{{NAMESPACE}}}")


def children_named(element: Element, tag: str) -> list[Element]:
    return [child for child in element if tag_of(child) == tag]


def as_text(element: Element) -> str:
    # A copy declares only the namespaces that it uses.
    text: str = etree.tostring(deepcopy(element), encoding="unicode", with_tail=False)
    opening, bracket, rest = text.partition(">")
    return opening.replace(_DECLARATION, "", 1) + bracket + rest


def from_text(text: str) -> Element | None:
    """The element that `as_text` gave, or None if the text is anything else."""
    try:
        holder = etree.fromstring(f"<scxml{_DECLARATION}>{text}</scxml>", safe_parser())
    except (etree.XMLSyntaxError, ValueError):
        return None
    return holder[0] if len(holder) == 1 and not holder.text and not holder[0].tail else None


def safe_parser() -> Any:
    """An XML parser that expands no entity, and reads nothing outside the text."""
    return etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)


def blocks_of(state: State, handler: Literal["onentry", "onexit"]) -> Iterator[tuple[Step, ...]]:
    """The steps of each <onentry> or <onexit>. If steps were added or removed since the import, they are one block."""
    steps = state.entry if handler == "onentry" else state.exit
    sizes = [int(size) for size in re.findall("[0-9]{1,9}", dict(state.kept).get(KEPT_BLOCKS + handler, ""))]
    remaining = iter(steps)
    for size in filter(None, sizes if sum(sizes) == len(steps) else [len(steps)]):
        yield tuple(islice(remaining, size))


def arms_of(branch: Element) -> list[tuple[Element, list[Element]]]:
    """The <if>, each <elseif> and the <else>, with the elements that follow each."""
    arms: list[tuple[Element, list[Element]]] = [(branch, [])]
    for child in branch:
        if tag_of(child) in ("elseif", "else"):
            arms.append((child, []))
        else:
            arms[-1][1].append(child)
    return arms
