"""Which sentence triggers one spoken sentence can match."""

import re
from collections import defaultdict
from fnmatch import fnmatchcase
from functools import lru_cache
from itertools import product

_ANY = "*"  # Any words.
_WILDCARD = re.compile(r"\{[^{}]*\}|<[^<>]*>")
_INNERMOST = re.compile(r"[(\[]([^()\[\]]*)[)\]]")
_MOST_FORMS = 200
_TELLING_LETTERS = 6


def shared_sentence(one: str, other: str) -> str | None:
    """A sentence that both commands match, if there is one. It may have `*` for any words."""
    pairs = (
        pair
        for (ours, these), (theirs, those) in product(_by_beginning(one).items(), _by_beginning(other).items())
        if ours.startswith(theirs) or theirs.startswith(ours)
        for pair in product(these, those)
    )
    return min(filter(None, (_common(*sorted(each)) for each in pairs)), default=None)


@lru_cache(maxsize=1024)
def _by_beginning(command: str) -> dict[str, list[str]]:
    """Its forms, by their first few letters before any wildcard."""
    found = defaultdict(list)
    for form in _forms(command):
        found[re.split(r"[*?\[]", form)[0][:_TELLING_LETTERS]].append(form)
    return found


def _forms(command: str) -> frozenset[str]:
    """The command for each choice among its alternatives and optional parts. With too many, they are wildcards."""
    forms = {f"({_WILDCARD.sub(_ANY, command.lower())})"}
    while len(forms) <= _MOST_FORMS and forms != (further := {each for form in forms for each in _choices(form)}):
        forms = further
    return frozenset(" ".join(re.sub(r"[(\[].*[)\]]", _ANY, each.removeprefix("(")).split()) for each in forms)


def _choices(form: str) -> list[str]:
    if not (group := _INNERMOST.search(form)):
        return [form]
    options = [_ANY] if ";" in group[1] else group[1].split("|")  # Parts with `;` between them come in any order.
    return [form[: group.start()] + each + form[group.end() :] for each in options + [""] * (group[0][0] == "[")]


def _common(one: str, other: str) -> str | None:
    if _ANY in one and _ANY in other:
        heads = sorted((each.partition(_ANY)[0] for each in (one, other)), key=len)
        tails = sorted((each.rpartition(_ANY)[2] for each in (one, other)), key=len)
        return f"{heads[1]}{_ANY}{tails[1]}" if heads[1].startswith(heads[0]) and tails[1].endswith(tails[0]) else None
    pattern, sentence = (one, other) if _ANY in one else (other, one)
    return sentence if fnmatchcase(sentence, pattern) else None
