"""Reads the XML form of a model."""

import math
from pathlib import Path

from lxml import etree

from workbench.formats.files import refusal
from workbench.formats.uppaal.document import Excerpt, ModelFile, UppaalAutomaton, UppaalEdge, UppaalLocation, trimmed
from workbench.language.scxml import Element
from workbench.language.templates.labels import is_blank
from workbench.model.layout import Point

LABELS = {"select": "select", "guard": "guard", "synchronisation": "channel", "assignment": "updates"}
_ALSO_SPELT = {"synchronization": "synchronisation", "update": "assignment"}
_WITHOUT_BEARING = {
    "exponentialrate": "exponential rates, which only statistical checking reads",
    "probability": "probabilities: a branch point is a free choice",
    "testcodeEnter": "test code",
    "testcodeExit": "test code",
    "testcode": "test code",
}


def read_xml(path: Path, root: Element) -> ModelFile:
    left_out: dict[str, int] = {}
    for label in root.iter("label"):
        kind = label.get("kind", "")
        if kind in _WITHOUT_BEARING:
            left_out.setdefault(_WITHOUT_BEARING[kind], label.sourceline)
        elif kind not in (*LABELS, *_ALSO_SPELT, "invariant", "comments") and label.getparent().tag in (
            "location",
            "transition",
        ):
            raise refusal(f"{path}, line {label.sourceline}", f'there is no kind of label "{kind}"')
    if (chart := root.find("lsc")) is not None:
        raise refusal(f"{path}, line {chart.sourceline}", "live sequence charts are not read; delete the chart")
    instances, system = _text(root.find("instantiation")), _text(root.find("system"))
    if not is_blank(instances.text):
        gap = max(system.line - instances.line - instances.text.count("\n"), 1)
        system = Excerpt(instances.text + "\n" * gap + system.text, instances.line)
    return ModelFile(
        _text(root.find("declaration")),
        [_automaton(path, each) for each in root.findall("template")],
        system,
        [_text(each) for each in root.findall("queries/query/formula")],
        [Excerpt(*each) for each in left_out.items()],
    )


def _automaton(path: Path, template: Element) -> UppaalAutomaton:
    name = _text(template.find("name")).text
    if not name:
        raise refusal(f"{path}, line {template.sourceline}", "this template has no name")
    return UppaalAutomaton(
        name,
        template.sourceline,
        _text(template.find("parameter")),
        _text(template.find("declaration")),
        [_location(each) for each in template if each.tag in ("location", "branchpoint")],
        _reference(template, "init"),
        [_edge(each) for each in template.findall("transition")],
    )


def _location(element: Element) -> UppaalLocation:
    labels = _labels(element)
    return UppaalLocation(
        element.get("id", ""),
        _text(element.find("name")).text,
        element.sourceline,
        labels.get("invariant", Excerpt()),
        urgent=element.find("urgent") is not None,
        committed=element.find("committed") is not None,
        is_branch_point=element.tag == "branchpoint",
        at=_point(element),
        comment=labels.get("comments", Excerpt()).text,
    )


def _edge(element: Element) -> UppaalEdge:
    labels = _labels(element)
    return UppaalEdge(
        _reference(element, "source"),
        _reference(element, "target"),
        element.sourceline,
        {part: labels[kind] for kind, part in LABELS.items() if kind in labels},
        tuple(filter(None, map(_point, element.findall("nail")))),
        labels.get("comments", Excerpt()).text,
    )


def _labels(element: Element) -> dict[str, Excerpt]:
    """An element's labels by kind. Generated files may have several labels of a kind, and then all of them count."""
    labels: dict[str, Excerpt] = {}
    for label in element.findall("label"):
        kind, found = _ALSO_SPELT.get(label.get("kind"), label.get("kind")), _text(label)
        if not is_blank(found.text) or kind == "comments":
            earlier = labels.get(kind)
            labels[kind] = Excerpt(f"{earlier.text}\n, {found.text}", earlier.line) if earlier else found
    return labels


def _reference(parent: Element, tag: str) -> str:
    element = parent.find(tag)
    return "" if element is None else str(element.get("ref", ""))


def _text(element: Element | None) -> Excerpt:
    if element is None:
        return Excerpt()
    text = etree.tostring(element, method="text", encoding="unicode", with_tail=False)
    return trimmed(text, element.sourceline)


def _point(element: Element) -> Point | None:
    try:
        x, y = float(element.get("x", "")), float(element.get("y", ""))
    except ValueError:
        return None
    return (x, y) if math.isfinite(x + y) else None
