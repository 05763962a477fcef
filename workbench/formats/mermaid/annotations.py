"""Comments that carry what a diagram cannot show: `%% workbench SUBJECT {fields, as in a project file}`."""

import json
import re
from typing import Any, TypeVar

from msgspec import Struct

from workbench.formats.mermaid.syntax import ANNOTATION
from workbench.formats.project_file.codecs import Faults
from workbench.formats.project_file.schema import codec_for
from workbench.language.expression_parser import NO_CONTEXT

Element = TypeVar("Element", bound=Struct)

_UNSAFE = re.compile("[%\x85\xa0\u2028\u2029\u3000]")


def annotation(subject: str, element: Struct, shown: Struct | None = None, **extra: str) -> list[str]:
    """The line with each field of `element` that differs from what the diagram shows, if there is any."""
    codec = codec_for(type(element))
    fields: dict[str, Any] = codec.encode(element, NO_CONTEXT)
    if shown is not None:
        others = codec.encode(shown, NO_CONTEXT)
        fields = {name: fields.get(name) for name in fields | others if fields.get(name) != others.get(name)}
    if not fields:
        return []
    text = _UNSAFE.sub(lambda match: f"\\u{ord(match[0]):04x}", json.dumps(extra | fields, ensure_ascii=False))
    return [f"{ANNOTATION}{subject} {text}"]


def fields_in(text: str) -> dict[str, Any]:
    """Reads the fields of an annotation. Raises ValueError, as `built` does."""
    try:
        fields = json.loads(text)
    except RecursionError:
        raise ValueError("the JSON is nested too deeply") from None
    if not isinstance(fields, dict):
        raise ValueError("expected a JSON object")
    return fields


def built(kind: type[Element], fields: dict[str, Any], shown: Element | None = None) -> Element:
    """The element with the fields changed. A null stands for the field's default."""
    codec = codec_for(kind)
    try:
        merged = (codec.encode(shown, NO_CONTEXT) if shown else {}) | fields
        element: Element = codec.decode({name: held for name, held in merged.items() if held is not None}, NO_CONTEXT)
    except Faults as faults:
        raise ValueError("; ".join(map(str, faults.faults))) from None
    return element
