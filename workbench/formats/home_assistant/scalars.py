"""Names and settings, as Home Assistant reads them."""

from typing import Any

from slugify import slugify

from workbench.formats.home_assistant.documents import listed
from workbench.ir.lower.home.literals import as_json, entity_ids, is_literal


def slug(name: str) -> str:
    """What Home Assistant makes of a name in an entity id."""
    return slugify(name, separator="_") or "unknown"


def entity_names(value: Any) -> tuple[str, ...]:
    """Entity ids, with each template or secret among them as its text."""
    names = (entity_ids(each) if is_literal(each) else [str(each).strip()] for each in listed(value))
    return tuple(dict.fromkeys(name for group in names for name in group))


def json_or_nothing(data: dict[Any, Any]) -> str:
    return as_json(data) if data else ""
