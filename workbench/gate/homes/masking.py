"""Takes out of an automation or script whatever a `!secret` may have filled in.

A running Home Assistant gives what it has loaded, and nothing marks the values that came from `secrets.yaml`. So a
value stays only if it is known to be harmless. Any other becomes a secret, which a verification takes to be anything.
"""

import hmac
import re
from collections.abc import Iterable, Iterator
from typing import Any

from jinja2 import Environment, TemplateSyntaxError

from workbench.formats.home_assistant.actions import ACTION_KEYS
from workbench.formats.home_assistant.documents import Tagged
from workbench.ir.lower.home import actions, purposes
from workbench.ir.lower.home.inertness import is_acting
from workbench.ir.lower.home.interpreter import syntax_tree
from workbench.ir.lower.home.literals import ABSENT, PLACES, domain_of, is_template
from workbench.model.secrets import is_secret

# Outside of data, these keys hold names, times, limits and keywords.
_PLAIN_KEYS = frozenset(
    """
    id alias icon mode max max_exceeded initial_state enabled continue_on_error continue_on_timeout response_variable
    trigger platform condition action service service_template domain type subtype event event_type topic attribute
    match behavior update_type allowed_methods entity_id device_id area_id floor_id label_id zone scene
    at after before after_offset before_offset offset offset_type weekday for delay timeout
    days hours minutes seconds milliseconds above below count
    """.split()  # noqa: SIM905
)
_CALL_DATA = ("data", "data_template")
_OTHER_DATA = ("variables", "trigger_variables", "event_data", "event_data_template", "for_each", "fields")
_TARGET_KEYS = ("entity_id", *PLACES, "scene_id", "snapshot_entities", "topic")
_PROSE_KEYS = ("description", "note", "stop", "set_conversation_response")
_KEYWORDS = """
    on off open closed opening closing locked unlocked locking unlocking jammed home not_home idle active paused playing
    buffering standby disarmed arming pending triggered above_horizon below_horizon all none true false yes no
    state attributes entity_id object_id domain name last_changed last_updated last_triggered event time numeric_state
    eq ne lt le gt ge in equalto defined search match contains is_state is_state_attr has_value is_number float int
"""
_UNITS = ("1000", "1440", "1800", "3600", "86400")
_KEY = re.compile(r"[A-Za-z_][\w. -]*")
_TIME = re.compile(r"[-+]?\d\d?:\d\d(:\d\d)?|(%[A-Za-z]\W?)+")
_NUMBER = re.compile(r"-?\d{1,3}(\.\d{1,2})?")
_NAME_PART = re.compile(r"[a-z_.,\s]*")
_LEXER = Environment()


class SecretMask:
    """Masks the automations and scripts of one home.

    `known` is data that holds no secret, such as entity ids and the options of selects. `key` makes the name of a
    masked value, so that equal values get equal names and no name can be traced back by trying values.
    """

    def __init__(self, known: Iterable[Any], key: str) -> None:
        edges = (state for edge in purposes.TRIGGERS.values() for state in (*edge.source, *edge.target))
        self._known = {*_KEYWORDS.split(), *ABSENT, *edges, *actions.known_actions(), *_texts_in(list(known))}
        names = (each for each in self._known if re.fullmatch(r"[a-z0-9_]+(\.[a-z0-9_]+)?", each))
        self._words = {word for each in names for word in re.findall("[a-z]+", each)}
        self._key = key.encode()

    def masked(self, item: Any, key: str = "") -> Any:
        """A copy of an automation or script, or of the part of one that stands under the key."""
        if isinstance(item, list):
            return [self.masked(each, key) for each in item]
        if not isinstance(item, dict):
            if key in _PLAIN_KEYS and not is_template(item) and not _is_precise(item):
                return item
            return self._value(item, is_needed=key not in _PROSE_KEYS and not is_secret(key, item))
        action = next((item[each] for each in ACTION_KEYS if isinstance(item.get(each), str)), "")

        def entry(name: str, value: Any) -> Any:
            if name in _CALL_DATA:
                return self._call_data(action, value)
            return self._data(value, name) if name in _OTHER_DATA else self.masked(value, name)

        return {name: entry(name, value) for name, value in item.items()}

    def _call_data(self, action: str, data: Any) -> Any:
        """Masks the data of a call.

        What a verification does not read, such as a message or a code, is masked whatever it is.
        """
        takes_any = is_template(action) or (is_acting(action) and not actions.is_known(action))
        if takes_any or not isinstance(data, dict):
            return self._data(data, "", is_needed=is_template(action) or is_acting(action))
        read = (*_TARGET_KEYS, "stop_actions", *actions.keys_read(action))
        is_text = domain_of(action).endswith("text")
        return {
            key: value
            if key in read and not is_text and not is_template(value) and not isinstance(value, dict | list)
            else self._data(value, key, is_needed=key in read)
            for key, value in data.items()
        }

    def _data(self, data: Any, key: str, is_needed: bool = True) -> Any:
        is_needed = is_needed and not is_secret(key, "")
        if isinstance(data, list):
            return [self._data(each, key, is_needed) for each in data]
        if not isinstance(data, dict):
            is_name = is_needed and key in _TARGET_KEYS and not is_template(data)
            return data if is_name else self._value(data, is_needed)
        # The keys of a table of codes are secrets too.
        if not all(_KEY.fullmatch(str(name)) or self._is_harmless(name) for name in data):
            return Tagged("!secret", self._name(data), "", 0)
        return {name: self._data(each, str(name), is_needed) for name, each in data.items()}

    def _value(self, value: Any, is_needed: bool) -> Any:
        if value is None or isinstance(value, bool | Tagged) or value == "":
            return value
        if is_template(value):
            return value if value in self._known else self._template(value, is_needed)
        return value if is_needed and self._is_harmless(value) else Tagged("!secret", self._name(value), "", 0)

    def _template(self, text: str, is_needed: bool) -> Any:
        """Masks the literals of a template, as calls of a function that is not known.

        A whole template can be a secret.
        """

        def spelt(kind: str, token: str) -> str:
            literal = token[1:-1] if kind == "string" else token
            if kind == "comment":
                return " "
            if kind not in ("data", "string", "integer", "float") or not re.search(r"\w", literal):
                return token
            if (is_needed or kind != "data") and (self._is_harmless(literal.strip()) or self._is_name_part(literal)):
                return token
            call = f"{self._name(literal)}()"
            return f"{{{{ {call} }}}}" if kind == "data" else call

        try:
            tokens = [(kind, token) for _, kind, token in _LEXER.lex(text)]
            masked = "".join(spelt(*each) for each in tokens)
            syntax_tree(masked)
        except TemplateSyntaxError:
            return Tagged("!secret", self._name(text), "", 0)
        return text if all(spelt(*each) == each[1] for each in tokens) else masked

    def _is_harmless(self, value: Any) -> bool:
        text = str(value)
        return text in self._known or text in _UNITS or bool(_NUMBER.fullmatch(text) or _TIME.fullmatch(text))

    def _is_name_part(self, text: str) -> bool:
        """Whether a template can build an entity id or an action from it, as it does from `light.turn_`."""
        return bool(_NAME_PART.fullmatch(text)) and self._words.issuperset(re.findall("[a-z]+", text))

    def _name(self, value: Any) -> str:
        return "withheld_" + hmac.new(self._key, repr(value).encode(errors="replace"), "sha256").hexdigest()[:8]


def _is_precise(value: Any) -> bool:
    """Whether it is a number with many decimals, as a latitude is."""
    return isinstance(value, float) and round(value, 3) != value


def _texts_in(data: Any) -> Iterator[str]:
    if isinstance(data, dict | list | tuple):
        for each in (*data, *data.values()) if isinstance(data, dict) else data:
            yield from _texts_in(each)
    elif isinstance(data, str | int | float):
        yield str(data)
