"""Tells what has happened to each automation since the import: in the project, and in the home."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from hashlib import blake2s
from operator import itemgetter

from msgspec import Struct
from msgspec.structs import replace

from workbench.formats.home_assistant.documents import Broken, Tagged, Unreadable, YamlDocument, parse
from workbench.formats.home_assistant.export import is_edited
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.sources import HomeLink, Source

_NEW_SPELLINGS = {"service": "action", "platform": "trigger"}  # Home Assistant renames these keys as it loads them.


class Lineage(Struct, frozen=True):
    """One automation or script: as the project has it, and as the home has it now."""

    name: str  # Its id at the import; empty if it is new in the project.
    rule: Rule | None  # None if it was deleted in the project.
    source: Source | None  # The text that `rule` was read from.
    current: Source | None  # None if the home does not have it.
    changed_here: bool
    changed_there: bool


def linked(project: Project, location: str) -> Project:
    """A project that has just been read, with a note of where from and of what it held."""
    return replace(project, link=HomeLink(location, {name: digest(each) for name, each in texts_of(project).items()}))


def texts_of(project: Project) -> dict[str, Source]:
    """The sources that stand for text of their own, by rule."""
    return {source.rule: source for source in project.sources if source.text}


def digest(source: Source) -> str:
    return text_digest(source.standalone or source.text)


@lru_cache(maxsize=8192)
def text_digest(text: str) -> str:
    """A digest of YAML that is the same for every way to write the same data, whatever its comments."""
    try:
        return data_digest(parse(YamlDocument("", text)))
    except Unreadable:
        return data_digest(text)


def data_digest(data: object) -> str:
    return blake2s(repr(_canonical(data)).encode(errors="replace"), digest_size=8).hexdigest()


def _canonical(data: object) -> object:
    if isinstance(data, dict):
        pairs = [(_NEW_SPELLINGS.get(key, str(key)), _canonical(value)) for key, value in data.items()]
        return tuple(sorted(pairs, key=itemgetter(0)))
    if isinstance(data, Tagged):
        return {data.tag: data.argument}
    if isinstance(data, Broken):
        return data.text
    return list(map(_canonical, data)) if isinstance(data, list) else data


def lineages(project: Project, home: Project) -> Iterator[Lineage]:
    """What has happened to each automation since the import.

    For a linked project and a fresh import of its home. What only the home has is left out.
    """
    imported = project.link.imported if project.link else {}
    sources, current = {source.rule: source for source in project.sources}, texts_of(home)
    rules = [rule for rule in project.authored if rule.id not in sources or sources[rule.id].text]
    ours = {rule.id: digest(sources[rule.id]) if rule.id in sources else "" for rule in rules}
    theirs = {name: digest(source) for name, source in current.items()}
    in_project, in_home = _matched(imported, ours), _matched(imported, theirs)
    by_id = {rule.id: rule for rule in rules}
    for name, known in imported.items():
        rule = by_id.pop(in_project[name]) if name in in_project else None
        source = sources.get(rule.id) if rule else None
        here = rule is None or source is None or ours[rule.id] != known or is_edited(rule, source)
        there = name not in in_home or theirs[in_home[name]] != known
        now = current[in_home[name]] if name in in_home else None
        if rule and now and not there and ours[rule.id] == known:
            source = replace(now, rule=rule.id)  # Its comments and its layout may be newer.
        yield Lineage(name, rule, source, now, here, there)
    taken = set(in_home.values())
    for rule in by_id.values():
        namesake = None if rule.id in taken else current.get(rule.id)
        yield Lineage("", rule, sources.get(rule.id), namesake, True, namesake is not None)


def _matched(old: Mapping[str, str], new: Mapping[str, str]) -> dict[str, str]:
    """Pairs ids, given each one's digest: by both, then by the digest, since an id may change, and then by the id."""
    pairs = {name: name for name, known in old.items() if new.get(name) == known}
    free: dict[str, list[str]] = defaultdict(list)
    for name, known in new.items():
        if name not in pairs:
            free[known].append(name)
    for name, known in old.items():
        if name not in pairs and free[known]:
            pairs[name] = free[known].pop(0)
    left = set(new).difference(pairs.values())
    return pairs | {name: name for name in old if name not in pairs and name in left}


def titles(changed: Sequence[Lineage]) -> list[str]:
    return [each.rule.title if each.rule else each.name for each in changed]
