"""Rewrites the spelling of UPPAAL 3 in that of today. Lines stay where they are."""

import re

from workbench.formats.uppaal.document import split_at, without_comments

_UNTYPED_CONSTANTS = re.compile(
    r"\bconst\s+(?!(?:int|bool|double|struct|scalar|string)\b)(\w+(?:\[[^\]]*\])*\s+[^;=]+|\w+\s*:?=[^;]+);"
)
_NAME_AND_VALUE = re.compile(r"(\s*\w+(?:\[[^\]]*\])*)\s*(?::?=)?(.*)", re.DOTALL)
_PARAMETER_GROUP = re.compile(
    r"\s*(const|int\s*\[[^\]]*\]|int|bool|clock|(?:urgent\s+|broadcast\s+)*chan)(.*)", re.DOTALL
)
_UNTYPED_PARAMETER = re.compile(r"\s*const\s+\w+\s*(?:,|$)")


def declarations(text: str) -> str:
    """Rewrites old declarations. `const N 5, M 2;` becomes `const int N = 5, M = 2;`."""
    for match in reversed([*_UNTYPED_CONSTANTS.finditer(without_comments(text))]):
        pairs = (_NAME_AND_VALUE.fullmatch(each) for each in split_at(match[1], ","))
        listed = ",".join(f"{each[1]} = {each[2].strip(' ')}" for each in pairs if each)
        if not re.fullmatch(r"\w+\s+[^\W\d]\w*\s*(\[.*)?", match[1], re.DOTALL) or match[1].split()[-1].isupper():
            text = f"{text[: match.start()]}const int {listed};{text[match.end() :]}"
    return text


def parameters(text: str) -> str:
    """Rewrites an old list of parameters.

    In `const a, b; int n; chan c` all but the constants are passed by reference.
    """
    plain = without_comments(text)
    if ";" not in plain and not _UNTYPED_PARAMETER.match(plain):
        return text
    groups = [_PARAMETER_GROUP.fullmatch(each) for each in plain.split(";") if each.strip()]
    if None in groups:
        return text
    return ", ".join(
        f"const int {name.strip()}" if group[1] == "const" else f"{group[1]} &{name.strip()}"
        for group in filter(None, groups)
        for name in split_at(group[2], ",")
    )
