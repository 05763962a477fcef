"""Writes the XML form of a model."""

import math

from lxml import etree

from workbench.formats.uppaal.document import ModelFile, UppaalAutomaton
from workbench.formats.uppaal.xml_form import LABELS
from workbench.language.scxml import Element
from workbench.model.layout import Point

_DOCTYPE = (
    "<!DOCTYPE nta PUBLIC '-//Uppaal Team//DTD Flat System 1.1//EN' "
    "'http://www.it.uu.se/research/group/darts/uppaal/flat-1_2.dtd'>"
)
_SPACING = 170
_LINE = 17


def xml_of(model: ModelFile, titles: list[str]) -> str:
    """Writes a model as XML.

    `titles` are the comments of the queries. Raises ValueError for characters that XML cannot hold.
    """
    root = etree.Element("nta")
    _add(root, "declaration", model.declarations.text)
    for number, automaton in enumerate(model.automata):
        _add_template(root, automaton, sum(len(each.locations) for each in model.automata[:number]))
    _add(root, "system", model.system.text)
    queries = _add(root, "queries")
    for formula, title in zip(model.queries, titles, strict=True):
        query = _add(queries, "query")
        _add(query, "formula", formula.text)
        _add(query, "comment", title)
    etree.indent(root, "\t")
    return f'<?xml version="1.0" encoding="utf-8"?>\n{etree.tostring(root, encoding="unicode", doctype=_DOCTYPE)}\n'


def _add_template(root: Element, automaton: UppaalAutomaton, first_id: int) -> None:
    template = _add(root, "template")
    _add(template, "name", automaton.name)
    for tag, excerpt in (("parameter", automaton.parameters), ("declaration", automaton.declarations)):
        if excerpt.text:
            _add(template, tag, excerpt.text)
    count, is_drawn = len(automaton.locations), all(each.at for each in automaton.locations)
    radius = _SPACING * max(count, 3) / math.tau
    ids, centres = {}, {}
    for position, location in enumerate(sorted(automaton.locations, key=lambda each: each.is_branch_point)):
        angle = math.tau * position / count
        x, y = location.at if is_drawn and location.at else (-radius * math.cos(angle), -radius * math.sin(angle))
        ids[location.key], centres[location.key] = f"id{first_id + position}", (x, y)
        element = _add(
            template, "branchpoint" if location.is_branch_point else "location", at=(x, y), id=ids[location.key]
        )
        if location.name:
            _add(element, "name", location.name, (x - 10, y - 2 * _LINE))
        for line, (kind, text) in enumerate(
            (("invariant", location.invariant.text), ("comments", location.comment)), 1
        ):
            if text and not location.is_branch_point:
                _add(element, "label", text, (x - 10, y + line * _LINE), kind=kind)
        if location.committed or location.urgent:
            _add(element, "committed" if location.committed else "urgent")
    _add(template, "init", ref=ids[automaton.initial])
    for edge in automaton.edges:
        element = _add(template, "transition")
        _add(element, "source", ref=ids[edge.source])
        _add(element, "target", ref=ids[edge.target])
        (x1, y1), (x2, y2) = centres[edge.source], centres[edge.target]
        nails = edge.nails if is_drawn else ()
        x, y = nails[len(nails) // 2] if nails else ((2 * x1 + x2) / 3, (2 * y1 + y2) / 3)
        texts = [(kind, edge.labels[part].text) for kind, part in LABELS.items() if part in edge.labels]
        for line, (kind, text) in enumerate(each for each in (*texts, ("comments", edge.comment)) if each[1]):
            _add(element, "label", text, (x + 8, y + line * _LINE), kind=kind)
        for nail in nails:
            _add(element, "nail", at=nail)


def _add(parent: Element, tag: str, text: str = "", at: Point | None = None, **attributes: str) -> Element:
    element = etree.SubElement(
        parent, tag, attributes | ({"x": str(round(at[0])), "y": str(round(at[1]))} if at else {})
    )
    element.text = text or None
    return element
