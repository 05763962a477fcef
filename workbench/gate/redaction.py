"""Keeps the data of calls out of receipts, reports and pictures, as far as no verdict rests on it."""

import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import chain
from typing import Any, TypeVar

from msgspec.structs import replace

from workbench.gate.footprints import as_checked
from workbench.ir.lower.home.inertness import is_acting
from workbench.ir.lower.home.literals import stored
from workbench.model.edits.parts import substitute
from workbench.model.events import ENTITY_ID
from workbench.model.expressions import Compare, Value, Var
from workbench.model.findings import Finding
from workbench.model.home import Home
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.report import PropertyResult, Report, Undecided
from workbench.model.rules import Rule
from workbench.model.secrets import HIDDEN, Rewrite, is_secret, secrets_in, with_data_rewritten, with_secrets_hidden
from workbench.model.steps import ActionCall, Invoke, Let, Raise, Write
from workbench.model.traces import Message, SearchNode, Trace, TraceStep

T = TypeVar("T")
_SHORTEST_SECRET = 3  # To hide a shorter one wherever it stands would hide the counts and times of a report.
_SHOWN_KEYS = re.compile(r"\.(entity_id|option|\w*_?(mode|position|temperature|percentage)|brightness\w*|duration)$")
_BLUEPRINT_DATA = {"data", "data_template", "event_data", "variables", "default", "description", "webhook_id"}
_TEMPLATE = re.compile(r"\{[{%]")
_STAND_IN = re.compile(r"withheld-\d+-")
_LAST_WORD = re.compile(r"""(?<![^\s'"])[^\s'"…]+(?=…)""")  # Of a text that has been shortened.
_TEXT_FIELDS: dict[type, tuple[str, ...]] = {
    Report: ("approximated", "assumptions"),
    Finding: ("message", "unknowns"),
    Undecided: ("message",),
    PropertyResult: ("message",),
    Trace: ("ending",),
    TraceStep: ("text",),
    Message: ("text",),
    SearchNode: ("via", "text"),
}


def for_pictures(project: Project) -> Project:
    """The project without secrets, and with only that data of each call which says what a device is to do."""

    def blanked(part: Any) -> Any:
        if not isinstance(part, ActionCall | Invoke | Let | Raise):
            return part
        return with_data_rewritten(part, lambda keys, value: value if _SHOWN_KEYS.search(keys) else HIDDEN)

    rules, machines, home = with_secrets_hidden(substitute((project.rules, project.machines, project.home), blanked))
    return replace(project, rules=rules, machines=machines, home=home)


def scrubbed(said: T, project: Project) -> T:
    """A report or a trace with the project's secrets hidden in all that it says. Its scenarios still replay."""
    speakers = tuple(rule for rule in project.rules if rule.on or rule.agent)
    if not (speakers and (secrets := [s for s in secrets_in((speakers, project.home)) if len(s) >= _SHORTEST_SECRET])):
        return said
    pattern = re.compile(_whole("|".join(map(re.escape, sorted(secrets, key=len, reverse=True)))))

    def cut_short(match: re.Match[str]) -> str:
        return HIDDEN if any(each.startswith(match[0]) for each in secrets) else match[0]

    def in_text(text: Any) -> Any:
        if not isinstance(text, str):
            return tuple(map(in_text, text))
        return pattern.sub(HIDDEN, _LAST_WORD.sub(cut_short, text) if "…" in text else text)

    def in_value(value: Value) -> Value:
        is_secret = value.kind in ("text", "integer") and pattern.search(str(value.data))
        return Value("text", in_text(str(value.data))) if is_secret else value

    def change(part: Any) -> Any:
        if names := _TEXT_FIELDS.get(type(part)):
            part = replace(part, **{name: in_text(getattr(part, name)) for name in names})
        if isinstance(part, TraceStep):
            return replace(part, changes=tuple((var, in_value(value)) for var, value in part.changes))
        return replace(part, values=tuple(map(in_value, part.values))) if isinstance(part, Finding) else part

    return substitute(said, change)


def minimal_context(context: Project, read: Callable[[Project], Project], public: str, seconds: float) -> Project:
    """A receipt's context without the scripts and the data that make no difference to what is verified.

    `read` gives the project that a context leads to, and `public` is the text that is exported anyway. Each value is
    replaced by a stand-in if the expanded project stays the same apart from that. Past the time, all scripts go.
    """
    deadline = time.monotonic() + seconds
    meaning = _meaning(read(context), {})

    def keeps_meaning(trial: Project, originals: dict[str, Any]) -> bool:
        try:
            return _meaning(read(trial), originals) == meaning
        except ProblemsError:
            return False

    smaller = replace(context, home=_without_unused_scripts(context.home, public + repr(context.rules)))
    context = smaller if smaller == context or keeps_meaning(smaller, {}) else context
    for name in context.home.macros:
        others = {each: text for each, text in context.home.macros.items() if each != name}
        smaller = replace(context, home=replace(context.home, macros=others))
        context = smaller if time.monotonic() < deadline and keeps_meaning(smaller, {}) else context
    pending = [values for values in _private_values(context, public)[::-1] if values]
    stand_ins = {value: f"withheld-{number}-" for number, value in enumerate(chain(*pending))}
    hidden: dict[Any, str] = {}
    while pending:
        if time.monotonic() > deadline:
            return replace(_with_stand_ins(context, hidden), home=Home())
        values = pending.pop()
        tried = hidden | {value: stand_ins[value] for value in values}
        if keeps_meaning(_with_stand_ins(context, tried), {name: value for value, name in tried.items()}):
            hidden = tried
        elif len(values) > 1:
            pending += values[: len(values) // 2], values[len(values) // 2 :]
    return _with_stand_ins(context, hidden)


def _meaning(project: Project, originals: dict[str, Any]) -> str:
    """The expanded project as text, with each stand-in turned back into its value."""

    def plain(part: Any) -> Any:
        if isinstance(part, Invoke):
            return replace(part, details="")
        if isinstance(part, Value) and part.kind == "text" and isinstance(originals.get(part.data), int):
            return Value("integer", originals[part.data])
        if isinstance(part, Write | Compare):  # A state that spells a number is held as that number.
            var, side = (part.target, "value") if isinstance(part, Write) else (part.left, "right")
            value = getattr(part, side)
            if isinstance(var, Var) and isinstance(value, Value) and value.kind == "text" and value.data in originals:
                return replace(part, **{side: stored(var, originals[value.data])})
        return replace(part, description="", extra="") if isinstance(part, Rule) else part

    core = as_checked(project)
    declared = [(each.var, each.type, each.initial, each.input, len(each.values)) for each in core.variables]
    text = repr((substitute((core.rules, core.properties), plain), declared))
    return _STAND_IN.sub(lambda match: repr(str(originals.get(match[0], match[0])))[1:-1], text)


def _without_unused_scripts(home: Home, text: str) -> Home:
    scripts = {script.id: replace(script, description="", extra="") for script in home.scripts}
    pending = [text, repr((home.updates, home.entities)), *home.blueprints.values()]
    used: set[str] = set()
    for each in pending:
        for name in scripts.keys() & set(ENTITY_ID.findall(each)) - used:
            used.add(name)
            pending.append(repr(scripts[name]))
    return replace(home, scripts=tuple(script for name, script in scripts.items() if name in used))


def _private_values(context: Project, public: str) -> list[list[Any]]:
    """The values to hide: first those that only go into messages and the like, then those that may matter.

    Templates that compute what a device or a script gets are the model itself. They stay, unless they look secret.
    """
    uses: dict[Any, list[str]] = defaultdict(list)

    def take(keys: str, value: Any) -> Any:
        if value == "" or _SHOWN_KEYS.search(keys) or isinstance(value, float):
            return value
        uses[value].append(keys)
        return ""

    # A value that also stands in a test or in the export may be compared with that, so it must stay equal to it.
    elsewhere = f"{public}\n{_rewritten(context, take)!r}"
    inert, others = [], []
    for value, keys in uses.items():
        text = str(value)
        if ENTITY_ID.fullmatch(text) or (text in elsewhere and re.search(_whole(re.escape(text)), elsewhere)):
            continue
        if all(map(_is_of_inert_call, keys)):
            inert.append(value)
        elif not _TEMPLATE.search(text) or any(is_secret(each, value) for each in keys):
            others.append(value)
    return [inert, sorted(others, key=lambda value: uses[value][0])]


def _is_of_inert_call(keys: str) -> bool:
    action = ".".join(keys.split(".")[:2])
    return keys.endswith(".description") or bool(ENTITY_ID.fullmatch(action) and not is_acting(action))


def _whole(pattern: str) -> str:
    return rf"(?<![\w.-])(?:{pattern})(?![\w-])"


def _with_stand_ins(context: Project, stand_ins: dict[Any, str]) -> Project:
    return _rewritten(context, lambda keys, value: stand_ins.get(value, value))


def _rewritten(context: Project, rewrite: Rewrite) -> Project:
    rules, home = with_data_rewritten((context.rules, context.home), rewrite)
    blueprints = {path: _in_blueprint(text, rewrite) for path, text in home.blueprints.items()}
    return replace(context, rules=rules, home=replace(home, blueprints=blueprints))


def _in_blueprint(text: str, rewrite: Rewrite) -> str:
    """Rewrite the data in a blueprint. It is kept as YAML, so its values are replaced where they stand."""
    pieces: list[str] = []
    end = 0
    for node, keys in _data_nodes(text):
        written = text[node.start_mark.index : node.end_mark.index]
        if (new := rewrite(keys, node.value)) != node.value:
            anchor = written.split()[0] + " " if written.startswith("&") else ""
            pieces += text[end : node.start_mark.index], f'{anchor}"{new}"', "\n" * written.endswith("\n")
            end = node.end_mark.index
    return "".join((*pieces, text[end:]))


@lru_cache(64)
def _data_nodes(text: str) -> list[tuple[Any, str]]:
    """The scalars in a blueprint's data, in their order, each with its keys."""
    import yaml

    def data_in(node: Any, keys: tuple[str, ...], seen: set[int]) -> Iterator[tuple[Any, str]]:
        if id(node) in seen:  # An alias.
            return
        seen.add(id(node))
        if isinstance(node, yaml.MappingNode):
            actions = [each.value for key, each in node.value if key.value in ("action", "service")]
            keys = (
                (actions[0],) if actions and isinstance(actions[0], str) and ENTITY_ID.fullmatch(actions[0]) else keys
            )
            for key, each in node.value:
                yield from data_in(each, (*keys, str(key.value)), seen)
        elif isinstance(node, yaml.SequenceNode):
            for each in node.value:
                yield from data_in(each, keys, seen)
        elif node.tag.endswith((":str", ":int")) and not _BLUEPRINT_DATA.isdisjoint(keys):
            yield node, ".".join(keys)

    return list(data_in(yaml.compose(text, yaml.SafeLoader), ("",), set()))
