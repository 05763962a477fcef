"""Changes YAML text as little as it takes to hold new data, so that comments and layout stay."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from textwrap import indent
from typing import Any

import yaml

from workbench.formats.home_assistant.documents import YamlDocument, parse
from workbench.formats.home_assistant.dumping import comparable, dump, dump_inline, reads_as
from workbench.formats.home_assistant.excerpts import line_end

Edit = tuple[int, int, str]


def patched(text: str, new: Any) -> str:
    """Patches text that has no aliases to hold the new data.

    If the patch would not read back as the data, the data is written afresh.
    """
    result = text
    edits = _Patch(text).inside(yaml.compose(text, yaml.SafeLoader), parse(YamlDocument("", text)), new)
    for start, end, replacement in sorted(edits or (), key=lambda edit: edit[:2])[::-1]:
        result = result[:start] + replacement + result[end:]
    return result if reads_as(result, new) else dump(new)


class _Patch:
    def __init__(self, text: str) -> None:
        self._text = text

    def inside(self, node: Any, old: Any, new: Any) -> list[Edit] | None:
        """The edits within a node that make it hold the new data. None if it has to be replaced as a whole."""
        if comparable(old) == comparable(new):
            return []
        if isinstance(node, yaml.ScalarNode) or node.flow_style:
            inline = dump_inline(new)
            fits = "\n" not in inline and node.start_mark.line == node.end_mark.line and node.value != ""
            fits = fits and (not isinstance(node, yaml.ScalarNode) or not isinstance(new, dict | list))
            return [(node.start_mark.index, node.end_mark.index, inline)] if fits else None
        if isinstance(old, dict) and isinstance(new, dict) and len(old) == len(node.value) and next(iter(old)) in new:
            return list(self._mapping(node, old, new))
        return list(self._sequence(node, old, new)) if isinstance(old, list) and isinstance(new, list) and new else None

    def _mapping(self, node: Any, old: dict[Any, Any], new: dict[Any, Any]) -> Iterator[Edit]:
        margin = " " * node.start_mark.column
        for key, (key_node, value_node) in zip(old, node.value, strict=True):
            start, end = key_node.start_mark.index, self._end(value_node)
            if key not in new:
                yield start - len(margin), end, ""
            elif (edits := self.inside(value_node, old[key], new[key])) is not None:
                yield from edits
            else:
                yield start, end, indent(dump({key: new[key]}), margin)[len(margin) :]
        if added := {key: value for key, value in new.items() if key not in old}:
            yield self._end(node), self._end(node), indent(dump(added), margin)

    def _sequence(self, node: Any, old: list[Any], new: list[Any]) -> Iterator[Edit]:
        dashes = [self._text.rindex("-", 0, item.start_mark.index) for item in node.value]
        starts = [self._text.rfind("\n", 0, dash) + 1 for dash in dashes]
        margin = " " * (dashes[0] - starts[0])
        matcher = SequenceMatcher(None, list(map(comparable, old)), list(map(comparable, new)), autojunk=False)
        for _, first, last, new_first, new_last in matcher.get_opcodes():
            pairs = min(last - first, new_last - new_first)
            for index in range(first, last):
                item, wanted = node.value[index], new[new_first + index - first :][:1] if index - first < pairs else []
                edits = self.inside(item, old[index], wanted[0]) if wanted else None
                yield from (
                    [(starts[index], self._end(item), indent(dump(wanted), margin) if wanted else "")]
                    if edits is None
                    else edits
                )
            if added := new[new_first + pairs : new_last]:
                at = self._end(node.value[last - 1]) if last else starts[0]
                yield at, at, indent(dump(added), margin)

    def _end(self, node: Any) -> int:
        """The offset just past the last line of the node."""
        while not isinstance(node, yaml.ScalarNode) and not node.flow_style:
            node = node.value[-1][1] if isinstance(node, yaml.MappingNode) else node.value[-1]
        return line_end(self._text, node.end_mark.index)
