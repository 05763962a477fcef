"""Finds and hides the data in calls and triggers that must not be published, such as codes, tokens and webhook ids."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias, TypeVar

from msgspec.structs import replace

from workbench.model.edits.parts import substitute
from workbench.model.events import Event, HomeTrigger
from workbench.model.expressions import Expr, Template, Unknown, Value, constant
from workbench.model.home import Entity, Home
from workbench.model.steps import ActionCall, Invoke, Let, Raise, Repeat, ToolCall

T = TypeVar("T")
# It gets the keys that lead to a text or a number, joined by dots, and gives what is to stand in its place.
Rewrite: TypeAlias = Callable[[str, Any], Any]

HIDDEN = "•••"
_SECRET_WORD = (
    r"(?<![a-z])(?<!key_)(?:[a-z]*(?:token|secret|password)|passphrase|(?:pass|user)?code|pin|api_?key"
    r"|auth(?:orization)?|credentials?|headers|webhook_id|tag_id)(?![a-z])"
)
_SECRET_KEY = re.compile(_SECRET_WORD, re.IGNORECASE)
_ADDRESS_WITH_SECRET = re.compile(r"://\S*?(?:[?@]|/webhooks?/)")
_SECRET_IN_TEMPLATE = re.compile(_SECRET_WORD + r"""['"\]) ]*[=!:]=? *['"]?([^'"\s{}%)]{4,})""", re.IGNORECASE)
_JSON_FIELDS: dict[type, str] = {
    ActionCall: "data",
    Invoke: "details",
    HomeTrigger: "settings",
    Let: "value",
    Repeat: "items",
    Entity: "settings",
}


def with_data_rewritten(piece: T, rewrite: Rewrite) -> T:
    """Any piece of a project, with `rewrite` applied to each text and number in the data of its calls and events."""

    def change(part: Any) -> Any:
        if (field := _JSON_FIELDS.get(type(part))) and (text := getattr(part, field)):
            part = replace(part, **{field: _in_json(text, _holder(part), rewrite)})
        if isinstance(part, Event | Raise) and part.data:
            return replace(part, data=_in_pairs(part.data, rewrite))
        if isinstance(part, ToolCall):
            return replace(part, arguments=_in_pairs(part.arguments, rewrite))
        if isinstance(part, Home) and part.entities:
            return replace(part, entities={name: substitute(each, change) for name, each in part.entities.items()})
        if isinstance(part, Entity) and part.actions:
            return replace(part, actions={name: substitute(each, change) for name, each in part.actions.items()})
        return part

    return substitute(piece, change)


def secrets_in(piece: object) -> set[str]:
    """The values under keys such as `code` and `token`, and those that a template compares with such a key."""
    found: set[str] = set()

    def note(keys: str, value: Any) -> Any:
        if is_secret(keys, value):
            found.add(str(value))
        return value

    def note_in_template(part: Any) -> Any:
        if isinstance(part, Unknown):
            found.update(_SECRET_IN_TEMPLATE.findall(part.text))
        return part

    substitute(with_data_rewritten(piece, note), note_in_template)
    return found


def with_secrets_hidden(piece: T) -> T:
    """A copy with its secrets masked. For display only: it no longer means what it did."""

    def in_template(part: Any) -> Any:
        if not isinstance(part, Unknown):
            return part
        return replace(part, text=_SECRET_IN_TEMPLATE.sub(lambda match: match[0].replace(match[1], HIDDEN), part.text))

    hidden = with_data_rewritten(piece, lambda keys, value: HIDDEN if is_secret(keys, value) else value)
    return substitute(hidden, in_template)


def is_secret(keys: str, value: Any) -> bool:
    return bool(_SECRET_KEY.search(keys) or _ADDRESS_WITH_SECRET.search(str(value)))


def _holder(part: object) -> str:
    """The first keys of the data: an action with its text helper, if any, or else a dot and a variable's name."""
    if isinstance(part, ActionCall):
        return ".".join((part.action, *part.entities)) if part.action.endswith("text.set_value") else part.action
    return f".{part.name}" if isinstance(part, Let) else ""


def _in_json(text: str, keys: str, rewrite: Rewrite) -> str:
    def walk(data: Any, keys: str) -> Any:
        if isinstance(data, dict):
            return {key: walk(each, f"{keys}.{key}") for key, each in data.items()}
        if isinstance(data, list):
            return [walk(each, keys) for each in data]
        return data if data is None or isinstance(data, bool) else rewrite(keys, data)

    try:
        data = json.loads(text)
    except ValueError:  # Typed by hand, and not finished.
        return str(rewrite(keys, text))
    changed = walk(data, keys)
    return text if changed == data else json.dumps(changed, ensure_ascii=False)


def _in_pairs(pairs: tuple[tuple[str, Any], ...], rewrite: Rewrite) -> tuple[tuple[str, Any], ...]:
    def changed(key: str, value: Expr) -> Expr:
        if isinstance(value, Value) and value.kind in ("text", "integer"):
            return constant(rewrite(key, value.data))
        if isinstance(value, Template) and (text := rewrite(key, value.text)) != value.text:
            return constant(text)
        return value

    return tuple((key, changed(key, value)) for key, value in pairs)
