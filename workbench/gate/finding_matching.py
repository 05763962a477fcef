"""Matches today's findings with stored ones, by their identities."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable

from workbench.gate.identities import FOLDED, ONE_OF_MANY
from workbench.model.expectations import KnownFinding
from workbench.model.identity import exact_key, shape_key

Key = Callable[[KnownFinding], Hashable]
# The closest match comes first, so that a copy of an accepted rule cannot take the acceptance from the original.
SAME_MEANING: tuple[Key, ...] = (
    lambda known: known,
    lambda known: (exact_key(known), frozenset(known.rules)),
    exact_key,
)
# With rules, other names may as well be another device, so only a state can be renamed in a file and stay the same.
SAME_OR_RENAMED: tuple[Key, ...] = (
    *SAME_MEANING,
    lambda known: None if known.rules or known.kind in ONE_OF_MANY else shape_key(known),
)


def pair(
    stored: Iterable[KnownFinding], current: Iterable[KnownFinding], keys: Iterable[Key]
) -> dict[KnownFinding, KnownFinding]:
    """Map each of today's findings to the stored one that it matches.

    Each stands for one at most. A key of None matches nothing.
    """
    free, unmatched = dict.fromkeys(stored), dict.fromkeys(current)
    pairs: dict[KnownFinding, KnownFinding] = {}
    for key in keys:
        waiting: dict[Hashable, list[KnownFinding]] = defaultdict(list)
        for known in free:
            if (held := key(known)) is not None:
                waiting[held].append(known)
        for finding in list(unmatched) if free else ():
            queue = waiting.get(key(finding), [])
            if match := next((each for each in queue if each.context in (None, finding.context)), None):
                pairs[finding] = match
                queue.remove(match)
                del unmatched[finding], free[pairs[finding]]
    return pairs


def link_key(known: KnownFinding) -> Hashable:
    """A key that is equal for cascades from one rule to another through one variable, whatever else they do."""
    return known.rules, _topic(known)


def name_key(known: KnownFinding) -> Hashable:
    """A key that is equal for findings of one kind about the same rules and variable or property.

    What the rules say does not count.
    """
    return frozenset(known.rules), known.kind if known.kind == "loop" else _topic(known)


def with_fewer_culprits(now: KnownFinding, before: KnownFinding) -> bool:
    """Whether all that has changed around a violated property is that rules of its known counterexample are gone."""
    kept, held = (set(each.identity.split(".")[1:]) for each in (now, before))
    if before.context is not None and now.context and not {*now.context.split(".")} <= {*before.context.split(".")}:
        return False
    return now.kind == before.kind and bool(now.rules) and kept < held and held - kept <= set(_rule_parts(before))


def property_part(violation: KnownFinding) -> str:
    """The digest of the property that a `property_violated` is about."""
    return "".join(violation.identity.split(".")[len(violation.rules) + 1 :][:1])


def covered_by_folds(these: Iterable[KnownFinding], others: Iterable[KnownFinding]) -> set[KnownFinding]:
    """Those of `these` findings that a folded finding among the `others` stands for.

    Which findings on a variable are listed, and which are folded, shifts whenever one of its rules comes or goes.
    """
    others = list(others)
    folds = {_topic(each): each for each in others if each.identity.endswith(FOLDED)}
    if not folds:
        return set()
    theirs, mine = _by_topic(others), _by_topic(these)
    covered = set()
    for topic in folds.keys() & mine.keys():
        before, now = _meanings(theirs[topic]), _meanings(mine[topic])
        copied = Counter(now.values()) - Counter(before.values())
        old = {rule for rule, meaning in now.items() if meaning not in copied or before.get(rule) == meaning}
        hidden = set(_meanings([folds[topic]]).values())
        covered |= {
            each
            for each in mine[topic]
            if old.issuperset(each.rules) and (each.identity.endswith(FOLDED) or hidden.issuperset(_rule_parts(each)))
        }
    return covered


def _rule_parts(known: KnownFinding) -> list[str]:
    return known.identity.split(".")[1 : len(known.rules) + 1]


def _topic(known: KnownFinding) -> tuple[str, ...]:
    """The kind, and the variable if there is one."""
    rest = known.identity.split(".")[len(known.rules) + 1 :]
    return (known.kind, *(part for part in rest[:1] if part != FOLDED))


def _by_topic(findings: Iterable[KnownFinding]) -> dict[tuple[str, ...], list[KnownFinding]]:
    groups = defaultdict(list)
    for each in findings:
        groups[_topic(each)].append(each)
    return groups


def _meanings(findings: Iterable[KnownFinding]) -> dict[str, str]:
    return {rule: part for each in findings for rule, part in zip(each.rules, _rule_parts(each), strict=False)}
