"""Which stored findings are today's findings."""

from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable

from workbench.gate.identities import FOLDED
from workbench.model.expectations import KnownFinding
from workbench.model.identity import exact_key, shape_key

Key = Callable[[KnownFinding], Hashable]
# The closest match comes first, so that a copy of an accepted rule cannot take the acceptance from the original.
SAME_MEANING: tuple[Key, ...] = (
    lambda known: known,
    lambda known: (exact_key(known), frozenset(known.rules)),
    exact_key,
)
SAME_OR_RENAMED = (*SAME_MEANING, shape_key)


def pair(
    stored: Iterable[KnownFinding], current: Iterable[KnownFinding], keys: Iterable[Key]
) -> dict[KnownFinding, KnownFinding]:
    """Today's finding -> the stored one. Each stands for one at most, however often it was stored."""
    free, unmatched = dict.fromkeys(stored), dict.fromkeys(current)
    pairs: dict[KnownFinding, KnownFinding] = {}
    for key in keys:
        waiting: dict[Hashable, deque[KnownFinding]] = defaultdict(deque)
        for known in free:
            waiting[key(known)].append(known)
        for finding in list(unmatched) if free else ():
            if queue := waiting.get(key(finding)):
                pairs[finding] = queue.popleft()
                del unmatched[finding], free[pairs[finding]]
    return pairs


def covered_by_folds(these: Iterable[KnownFinding], others: Iterable[KnownFinding]) -> set[KnownFinding]:
    """Those that a folded finding among the others stands for.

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
