"""Warnings about names and numbers that are probably not spelled as meant."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from functools import lru_cache
from itertools import combinations

from workbench.checks.pairwise.index import RuleIndex
from workbench.checks.pairwise.shapes import ShapedRule
from workbench.checks.pairwise.wording import finding, subject
from workbench.language.printing import quote, show_value
from workbench.model.expressions import Value, Var
from workbench.model.findings import Finding
from workbench.model.steps import HIGH_IMPACT, ToolCall, flatten

# Numbers and single letters tell siblings apart on purpose: dock-7 and dock-9, probe-n and probe-s.
_SERIAL = re.compile(r"(\d+|(?<![^\W_])[^\W\d_](?![^\W\d_]))")
_SEPARATORS = re.compile(r"[\s_.-]+")
_SHORTEST = 5  # Shorter words are too often one letter apart.
_LONGEST = 60
_CROWD = 16  # So many look-alikes are a naming scheme.


def misspellings(index: RuleIndex, elsewhere: Collection[Var]) -> list[Finding]:
    """Warns of names and numbers that look mistyped.

    `elsewhere` are the variables that declarations, properties, machines and automations name.
    """
    used = [*index.usage, *elsewhere]
    names = _look_alikes([*{var.name: None for var in used if var.scope != "hidden"}])
    owners = _look_alikes([*{var.owner: None for var in used if var.scope == "thing"}])
    findings, reported = [], set()
    for var in (
        sorted(var for var in index.usage if var.name in names or var.owner in owners) if names or owners else ()
    ):
        usage = index.usage[var]
        if len(usage.setters) + len(usage.readers) > 1 or var in elsewhere or var in reported or var.scope == "hidden":
            continue
        near = [Var(var.scope, var.owner, name) for name in names.get(var.name, ())]
        near += [Var(var.scope, owner, var.name) for owner in owners.get(var.owner, ())]
        if meant := next((each for each in sorted(near) if each in index.usage or each in elsewhere), None):
            reported.add(meant)
            (entry,) = (*usage.setters, *usage.readers)
            message = f"{quote(entry.rule.id)} is alone in using {subject(var)}, which nearly matches {subject(meant)}."
            findings.append(finding("likely_misspelling", message, (entry,), var))
    return findings


def near_misses(entry: ShapedRule) -> Iterator[Finding]:
    for step in flatten(entry.rule.then):
        if isinstance(step, ToolCall) and step.capability != HIGH_IMPACT and _resembles_high_impact(step.capability):
            message = (
                f"{quote(entry.rule.id)} calls {quote(step.tool)} with the capability {quote(step.capability)}, "
                f"and only {HIGH_IMPACT} asks for an approval."
            )
            yield finding("likely_misspelling", message, (entry,))


def mixed_numbers(index: RuleIndex) -> list[Finding]:
    entries = {entry: None for entry in index.entries.values() if entry.shape.spells_reals}
    for var in {entry.variables[position] for entry in entries for position, _ in entry.shape.whole_numbers}:
        if usage := index.usage.get(var):
            entries.update(dict.fromkeys((*usage.readers, *usage.setters)))
    uses: dict[tuple[Var, Value], list[ShapedRule]] = defaultdict(list)
    for entry in entries:
        for position, value in entry.shape.whole_numbers:
            uses[entry.variables[position], value].append(entry)
    findings = []
    for (var, real), users in uses.items():
        if real.kind == "real" and (others := uses.get((var, whole := Value("integer", int(real.data))))):
            message = (
                f"{subject(var)} is spelled both {show_value(whole)} and {show_value(real)}, which are two values."
            )
            rules = sorted({*users, *others}, key=lambda entry: entry.rule.id)
            findings.append(finding("mixed_number_spelling", message, rules, var, values=(whole, real)))
    return findings


@lru_cache(maxsize=1024)
def _resembles_high_impact(capability: str) -> bool:
    return not _variants(capability).isdisjoint(_variants(HIGH_IMPACT))


def _variants(word: str) -> set[str]:
    """The keys under which a word is looked up.

    Two words share one if they differ by letter case, separators, or one slip of the finger.
    """
    bare = _SEPARATORS.sub("", word.casefold())
    if not _SHORTEST <= len(bare) <= _LONGEST:
        return {bare}
    return {bare, *(bare[:at] + bare[at + 1 :] for at in range(len(bare)))}


@lru_cache(maxsize=1 << 16)
def _stem(word: str) -> str:
    return _SERIAL.sub("", word)


def _look_alikes(words: list[str]) -> dict[str, list[str]]:
    """For each word, those with a similar stem and the same serials."""
    by_stem = defaultdict(list)
    for word in words:
        by_stem[_stem(word)].append(word)
    by_variant = defaultdict(list)
    for stem in by_stem:
        for variant in _variants(stem):
            by_variant[variant].append(stem)
    alike = defaultdict(list)
    pairs = {pair for stems in by_variant.values() if len(stems) <= _CROWD for pair in combinations(stems, 2)}
    families = {stem: {tuple(_SERIAL.findall(word)): word for word in by_stem[stem]} for stem in set().union(*pairs)}
    for first, second in pairs:
        for serials in families[first].keys() & families[second].keys():
            alike[families[first][serials]].append(families[second][serials])
            alike[families[second][serials]].append(families[first][serials])
    return alike
