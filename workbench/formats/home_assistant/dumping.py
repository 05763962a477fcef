"""Plain data to YAML text that YAML 1.1 and 1.2 read alike."""

import re
from typing import Any

import yaml

from workbench.formats.home_assistant.documents import Mapping, Sequence, Tagged, Unreadable, YamlDocument, parse

_LOOKS_LIKE_A_TIME = re.compile(r"[-+]?[0-9]+(:[0-9.]+)+")


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def increase_indent(self, flow: bool = False, indentless: bool = False) -> None:
        super().increase_indent(flow, False)


def _represent_text(dumper: _Dumper, text: str) -> yaml.ScalarNode:
    style = "|" if "\n" in text else "'" if _LOOKS_LIKE_A_TIME.fullmatch(text) else None
    return dumper.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _represent_text)
_Dumper.add_representer(Mapping, _Dumper.represent_dict)
_Dumper.add_representer(Sequence, _Dumper.represent_list)
_Dumper.add_representer(Tagged, lambda dumper, value: dumper.represent_scalar(value.tag, value.argument))


def dump(data: Any, flow: bool = False) -> str:
    return yaml.dump(
        data, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=1 << 20, default_flow_style=flow
    ).removesuffix("...\n")


def dump_inline(data: Any) -> str:
    """Writes data as a YAML item between brackets, so that it can stand inside a line."""
    return dump([data], flow=True).strip()[1:-1]


def reads_as(text: str, data: Any) -> bool:
    try:
        return bool(comparable(parse(YamlDocument("", text))) == comparable(data))
    except Unreadable:
        return False


def comparable(data: Any) -> Any:
    """A form of the data that is equal for equal data in any order of keys, and tells `true` from 1."""
    if isinstance(data, dict):
        return frozenset((key, comparable(value)) for key, value in data.items())
    return (
        tuple(map(comparable, data))
        if isinstance(data, list)
        else (isinstance(data, bool), str(data), isinstance(data, str))
    )
