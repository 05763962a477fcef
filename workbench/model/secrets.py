"""Finds and hides the data in calls and triggers that must not be published, such as codes, tokens and webhook ids."""

import json
import re
from collections.abc import Callable
from typing import Any, TypeAlias, TypeGuard, TypeVar

from msgspec.structs import replace

from workbench.model.edits.parts import substitute
from workbench.model.events import Change, Event, HomeTrigger
from workbench.model.expressions import Compare, Expr, Template, Unknown, Value, Var, constant
from workbench.model.home import Entity, Home
from workbench.model.steps import ActionCall, Invoke, Let, Raise, Repeat, ToolCall

T = TypeVar("T")
# It gets the keys that lead to a text or a number, joined by dots, and gives what is to stand in its place.
Rewrite: TypeAlias = Callable[[str, Any], Any]

HIDDEN = "•••"
_NO_VALUE = ("", "unknown", "unavailable")
_SECRET_WORD = (
    r"(?<![a-z])(?<!key_)(?:[a-z]*(?:token|secret|password)|passphrase|(?:pass|user)?code|pin|api_?key"
    r"|auth(?:orization)?|credentials?|headers|webhook_id|tag_id)(?![a-z])"
)
_SECRET_KEY = re.compile(_SECRET_WORD, re.IGNORECASE)
_ADDRESS_WITH_SECRET = re.compile(r"://\S*?(?:[?@]|/webhooks?/)")
_SECRET_IN_TEMPLATE = re.compile(_SECRET_WORD + r"""['"\]) ]*[=!:]=? *['"]?([^'"\s{}%)]{3,})""", re.IGNORECASE)
# A PIN in quotes, or a long run of digits and letters in both cases.
_CODE = r"\d{4,12}|(?=[\w+/=-]*\d)(?=[\w+/=-]*[a-z])(?=[\w+/=-]*[A-Z])[\w+/=-]{12,}"
_CODE_IN_TEMPLATE = re.compile(rf"""['"]({_CODE})['"]""")
_AMOUNT_KEY = re.compile(r"temp|kelvin|duration|seconds|above|below|number\.set_value|counter\.set_value|\.(min|max)")
_TEXT_ENTITY = re.compile(r"(^|\.)(input_)?text\.")
_JSON_FIELDS: dict[type, str] = {
    ActionCall: "data",
    Invoke: "details",
    HomeTrigger: "settings",
    Let: "value",
    Repeat: "items",
    Entity: "settings",
}


def with_data_rewritten(piece: T, rewrite: Rewrite) -> T:
    """Any piece of a project, with `rewrite` applied to each text and number in the data of its calls and events.

    The texts that a keypad or a text helper is tested for count as data too.
    """

    def change(part: Any) -> Any:
        if (field := _JSON_FIELDS.get(type(part))) and (text := getattr(part, field)):
            part = replace(part, **{field: _in_json(text, _holder(part), rewrite)})
        if isinstance(part, Event | Raise) and part.data:
            return replace(part, data=_in_pairs(part.data, rewrite))
        if isinstance(part, Compare) and _holds_text(part.left) and isinstance(part.right, Value):
            return replace(part, right=_in_states(part.left, (part.right,), rewrite)[0])
        if isinstance(part, Change) and _holds_text(part.variable):
            limits = ("source", "target", "not_source", "not_target")
            return replace(part, **{each: _in_states(part.variable, getattr(part, each), rewrite) for each in limits})
        if isinstance(part, ToolCall):
            return replace(part, arguments=_in_pairs(part.arguments, rewrite))
        if isinstance(part, Home) and part.entities:
            return replace(part, entities={name: substitute(each, change) for name, each in part.entities.items()})
        if isinstance(part, Entity) and part.actions:
            return replace(part, actions={name: substitute(each, change) for name, each in part.actions.items()})
        return part

    return substitute(piece, change)


def secrets_in(piece: object) -> set[str]:
    """The values that look like codes or stand under keys such as `code` and `token`, also inside templates."""
    found: set[str] = set()

    def note(keys: str, value: Any) -> Any:
        if is_secret(keys, value):
            found.add(str(value))
        if isinstance(value, str) and "{" in value:
            found.update(_secrets_in_template(value))
        return value

    def note_in_template(part: Any) -> Any:
        if isinstance(part, Unknown):
            found.update(_secrets_in_template(part.text))
        return part

    substitute(with_data_rewritten(piece, note), note_in_template)
    return found


def with_secrets_hidden(piece: T) -> T:
    """A copy with its secrets masked. For display only: it no longer means what it did."""

    def in_template(part: Any) -> Any:
        if not isinstance(part, Unknown):
            return part
        text = part.text
        for pattern in (_SECRET_IN_TEMPLATE, _CODE_IN_TEMPLATE):
            text = pattern.sub(lambda match: match[0].replace(match[1], HIDDEN), text)
        return replace(part, text=text)

    hidden = with_data_rewritten(piece, lambda keys, value: HIDDEN if is_secret(keys, value) else value)
    return substitute(hidden, in_template)


def is_secret(keys: str, value: Any) -> bool:
    """Whether the value is one by its keys or by its looks. A number looks like a code only in a text helper."""
    is_text = isinstance(value, str) or _TEXT_ENTITY.search(keys)
    is_code = is_text and re.fullmatch(_CODE, str(value)) and not _AMOUNT_KEY.search(keys)
    return bool(is_code or _SECRET_KEY.search(keys) or _ADDRESS_WITH_SECRET.search(str(value)))


def _secrets_in_template(text: str) -> list[str]:
    return [*_SECRET_IN_TEMPLATE.findall(text), *_CODE_IN_TEMPLATE.findall(text)]


def _holds_text(operand: Expr) -> TypeGuard[Var]:
    """Whether it is the state of a text helper, or of a sensor that is named for a code."""
    if not isinstance(operand, Var) or operand.name != "state":
        return False
    owner = operand.owner
    return bool(_TEXT_ENTITY.match(owner) or (owner.startswith("sensor.") and _SECRET_KEY.search(owner)))


def _in_states(var: Var, states: tuple[Value, ...], rewrite: Rewrite) -> tuple[Value, ...]:
    return tuple(
        constant(rewrite(var.owner, each.data)) if each.kind == "text" and each.data not in _NO_VALUE else each
        for each in states
    )


def _holder(part: object) -> str:
    """The first keys of the data, which say what holds it.

    They are an action with its text helper, if any, or a dot and a variable's name.
    """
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
