"""What a home's files leave open, each thing once, with answers that the user may choose to give."""

import re
from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from workbench.diagrams.ports import uses_of
from workbench.gate.gaps import placeless
from workbench.ir.lower.home import unknowns
from workbench.model.expressions import Var, constant
from workbench.model.project import Project
from workbench.model.rules import Effect, Gap, Rule
from workbench.model.steps import Invoke

_MOST_GUESSED = 8
_MESSAGES = re.compile(r"\b(notify|tts|persistent_notification|telegram_bot|logbook|system_log)\.")
_STATES = {
    "turn_on": "on",
    "turn_off": "off",
    "open_cover": "open",
    "close_cover": "closed",
    "lock": "locked",
    "unlock": "unlocked",
}
_VAGUE_WORDS = frozenset(
    {"light", "lights", "lamp", "lamps", "room", "scene", "all", "the", "off", "group", "entity", "template"}
)


class Answer(Struct, frozen=True):
    """Effects to declare or, without any, a reason to accept the unknown."""

    text: str
    effects: tuple[Effect, ...] = ()


class OpenUnknown(Struct, frozen=True):
    gap: Gap  # Without its place.
    rules: tuple[str, ...]
    suggestion: Answer | None = None  # A guess from names. Only the user can tell whether it is true.


def open_unknowns(project: Project) -> list[OpenUnknown]:
    """The unknowns that are neither answered nor accepted. Those that most rules depend on come first."""
    found = unknowns(project)
    users: dict[object, dict[str, Gap]] = defaultdict(dict)
    for rule in filter(lambda each: each.enabled, project.rules):
        for gap in (*(rule.open_gaps(project.effects) if rule.gaps else ()), *found.get(rule.id, ())):
            users[_identity(gap)][rule.id] = placeless(gap)
    used = {rule.id: _entities_of(rule) for rule in project.authored} if users else {}
    entities = sorted({*project.home.entities, *(entity for each in used.values() for entity in each)})
    listed = []
    for gaps in users.values():
        gap, named = next(iter(gaps.values())), [entity for rule in gaps for entity in used[rule]]
        listed.append(OpenUnknown(gap, tuple(gaps), _suggestion(gap, named, entities)))
    return sorted(listed, key=lambda each: -len(each.rules))


def with_answers(project: Project, answers: Iterable[tuple[OpenUnknown, Answer]]) -> Project:
    effects, accepted = list(project.effects), defaultdict(list)
    for unknown, answer in answers:
        effects += answer.effects
        for rule in () if answer.effects else unknown.rules:
            accepted[rule].append(replace(unknown.gap, accepted=answer.text))
    rules = tuple(_accepting(rule, accepted[rule.id]) if rule.id in accepted else rule for rule in project.rules)
    return replace(project, effects=tuple(dict.fromkeys(effects)), rules=rules)


def _accepting(rule: Rule, accepted: list[Gap]) -> Rule:
    waiting = {_identity(gap): gap for gap in accepted}
    own = [
        replace(gap, accepted=waiting[key].accepted, expires=None) if (key := _identity(gap)) in waiting else gap
        for gap in rule.gaps
    ]
    known = set(map(_identity, own))
    return replace(rule, gaps=(*own, *(gap for key, gap in waiting.items() if key not in known)))


def _identity(gap: Gap) -> object:
    return (gap.thing, gap.command) if gap.thing else placeless(gap).reason


def _entities_of(rule: Rule) -> list[str]:
    return list(dict.fromkeys(port.owner.id for port, _ in uses_of(rule) if port.owner.kind == "thing"))


def _suggestion(gap: Gap, named: list[str], entities: list[str]) -> Answer | None:
    if gap.command == "call" and _MESSAGES.search(gap.thing):
        return Answer("It only sends a message.")
    domain, _, verb = gap.command.rpartition(".")
    if gap.thing.startswith("scene."):
        domain, verb = "light", "turn_off" if "off" in _words(gap.thing) else "turn_on"
    if not (gap.thing and domain and verb in _STATES):
        return None
    hints = _words(gap.thing) - _VAGUE_WORDS - {domain}
    alike = [each for each in entities if each.startswith(f"{domain}.") and hints & _words(each)]
    own = [] if gap.thing.startswith("scene.") else [each for each in named if each.startswith(f"{domain}.")]
    guessed = alike or (own[:1] if len(set(own)) == 1 else [])
    if not 0 < len(guessed) <= _MOST_GUESSED:
        return None
    cause, state = Invoke(gap.thing, gap.command), constant(_STATES[verb])
    effects = tuple(Effect(cause, Var("thing", each, "state"), "sets", state) for each in guessed)
    return Answer(f"It sets {', '.join(guessed)} to {state.data}.", effects)


def _words(name: str) -> set[str]:
    return set(re.findall(r"[^\W\d_]{3,}", name.lower()))
