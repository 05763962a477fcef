"""Upgrades a project of format 1, in which an import held the writes of calls and scripts in place of the calls."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.formats.home_assistant.actions import read_step
from workbench.formats.home_assistant.configuration import HomeConfiguration
from workbench.formats.home_assistant.documents import Tagged, Unreadable, YamlDocument, listed, parse
from workbench.formats.home_assistant.dumping import dump
from workbench.formats.home_assistant.fingerprints import edited_parts, fingerprinted
from workbench.formats.home_assistant.folder import Folder
from workbench.formats.home_assistant.reading import project_of
from workbench.formats.home_assistant.sections import section_key
from workbench.ir.lower.home import unknowns
from workbench.ir.lower.home.literals import is_template
from workbench.language.parsing import parse_condition, parse_steps
from workbench.model.expectations import KnownFinding
from workbench.model.expressions import Expr, HomeCondition, Template, Unknown, all_of, conjuncts, rewrite
from workbench.model.home import Home
from workbench.model.identity import Identities
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Effect, Rule, Variable
from workbench.model.sources import Source
from workbench.model.steps import ActionCall, Await, Invoke, Raise, Step, Stop, rewrite_steps, with_blocks

Meanings = Sequence[Sequence[str]]  # A place in a rule's text, and what it meant when it was imported.

_ANY_TARGET = "unknown target"  # What every templated target was called.
_SETTINGS = {"alias": "description", "mode": "mode", "max": "max_runs", "initial_state": "enabled"}


def migrated(old: Project, surroundings: str, meanings: Mapping[str, Meanings]) -> Project:
    """Upgrades a project of format 1.

    Each automation is read again from its text, and its edits are made again. Raises ProblemsError.
    """
    try:
        return _read_again(old, surroundings, meanings)
    except (Unreadable, ValueError, TypeError, LookupError, AttributeError, RecursionError):
        raise refusal("", "what the project remembers of its imported files is damaged; import them again") from None


def _read_again(old: Project, surroundings: str, meanings: Mapping[str, Meanings]) -> Project:
    sources = {each.rule: each for each in old.sources}
    configuration = _configuration(surroundings)
    texts = {each.rule: _item(each) for each in old.sources if each.text}
    readable = {name: item for name, item in texts.items() if item is not None}
    for item in readable.values():
        configuration.add_automation(item)
    fresh = project_of(configuration, Home())
    read = dict(zip(readable, fresh.rules, strict=False))
    rules, kept = [], [each for each in fresh.sources if each.rule in configuration.scripts]
    for rule in old.rules:
        source, recorded = sources.get(rule.id), meanings.get(rule.id, ())
        if source and rule.id in read:
            rules.append(_with_edits(read[rule.id], rule, readable[rule.id], source, recorded))
            kept.append(
                fingerprinted(
                    source,
                    read[rule.id] if "id" in _edited(rule, source, recorded) else replace(read[rule.id], id=rule.id),
                )
            )
        elif not source or source.text or rule.gaps:  # The others stood for scripts and devices.
            rules.append(rule)
            kept += [fingerprinted(source, rule)] if source else []
    project = replace(
        old,
        rules=tuple(rules),
        sources=tuple(
            replace(each, text="", standalone="") if each.rule in configuration.scripts else each for each in kept
        ),
        home=fresh.home,
        variables=tuple(each for each in old.variables if not _was_made_by_the_import(each)),
    )
    return _with_expectations(old, _with_decisions(project))


def _configuration(surroundings: str) -> HomeConfiguration:
    def revived(data: dict[str, Any]) -> Any:
        return Tagged(data["!tag"][0], data["!tag"][1], "", 0) if "!tag" in data else data

    home = HomeConfiguration(Folder(Path("nowhere")))
    parts = json.loads(surroundings or "{}", object_hook=revived)
    home.all_groups.update(parts.get("all_groups", ()))
    for name in ("blueprints", "scenes", "templates", "groups", "registered", "located"):
        getattr(home, name).update(parts.get(name, {}))
    home.scripts |= parse(YamlDocument("scripts.yaml", dump(parts.get("scripts", {}))))
    home.helpers |= parts.get("counters", {}) | parts.get("timers", {})
    home.helpers |= {name: {"options": options} for name, options in parts.get("options", {}).items()}
    return home


def _item(source: Source) -> Any:
    try:
        (item,) = parse(YamlDocument(source.path, "\n" * (source.line - 1) + (source.standalone or source.text)))
    except (Unreadable, ValueError, TypeError):
        return None
    return item if isinstance(item, dict) else None


def _edited(rule: Rule, source: Source, meanings: Meanings) -> list[str]:
    fingerprint = next((text for place, text in meanings if not place), "")
    return [each for each in edited_parts(rule, replace(source, fingerprint=fingerprint)) if each != "variables"]


def _with_edits(new: Rule, old: Rule, item: Any, source: Source, meanings: Meanings) -> Rule:
    edited = _edited(old, source, meanings)
    changes: dict[str, Any] = {field: getattr(old, field) for key, field in _SETTINGS.items() if key in edited}
    if "triggers" in edited:
        changes["on"] = old.on
    if "conditions" in edited:
        implied = [each for place, text in meanings if place == "implied" for each in conjuncts(parse_condition(text))]
        changes["when"] = rewrite(all_of(each for each in conjuncts(old.when) if each not in implied), _as_written)
    if "actions" in edited:
        changes["then"] = rewrite_steps(_edited_steps(old.then, item, dict(map(tuple, meanings))), _as_written)  # type: ignore[arg-type]
    accepted = [replace(gap, thing="") if gap.thing == _ANY_TARGET else gap for gap in old.gaps if gap.accepted]
    gaps = (*accepted, *(gap for gap in new.gaps if all(each.thing or each.command for each in accepted)))
    return replace(new, id=old.id, priority=old.priority, gaps=gaps, **changes)


def _edited_steps(steps: tuple[Step, ...], item: Any, meanings: dict[str, str]) -> tuple[Step, ...]:
    """Upgrades the steps of an edited rule.

    Where the steps that an action stood for are all still there, the action takes their place.
    """
    result: list[Step] = []
    key, rest = section_key(item, "actions"), list(steps)
    rest = [each for each in rest if each not in parse_steps(meanings.get("implied steps", ""))]
    for index, action in enumerate(listed(item.get(key))):
        stood_for = list(parse_steps(meanings.get(f"{key}/{index}", "")))
        places = range(len(rest) - len(stood_for) + 1)
        if (start := next((at for at in places if rest[at : at + len(stood_for)] == stood_for), None)) is not None:
            is_guard = any(name in action for name in ("condition", "and", "or", "not"))
            later = listed(item[key])[index:] if is_guard else [action]
            result += [*_without_bookkeeping(rest[:start]), *(step for each in later for step in read_step(each))]
            rest = rest[start + len(stood_for) :]
            if is_guard:
                break
    return (*result, *_without_bookkeeping(rest))


def _without_bookkeeping(steps: Sequence[Step]) -> tuple[Step, ...]:
    """Turns the events that stood for calls of scripts into those calls, and drops those that told of a command."""
    result: list[Step] = []
    for step in steps:
        script = (step.event if isinstance(step, Raise) else step.rule if isinstance(step, Stop) else "").split(" ")[0]
        if isinstance(step, Await) and any(getattr(each, "name", "").endswith(" ends") for each in step.on):
            if result and isinstance(call := result[-1], ActionCall):
                result[-1] = ActionCall(call.entities[0])
        elif isinstance(step, Raise) and step.event.endswith((" itself", " ends")):
            continue
        elif script.startswith("script."):
            result.append(ActionCall("script.turn_on" if isinstance(step, Raise) else "script.turn_off", (script,)))
        else:
            result.append(with_blocks(step, _without_bookkeeping))
    return tuple(result)


def _as_written(node: Expr) -> Expr:
    if type(node) is not Unknown:
        return node
    return (
        HomeCondition(node.text)
        if node.text.startswith('{"')
        else Template(node.text)
        if is_template(node.text)
        else node
    )


def _was_made_by_the_import(declared: Variable) -> bool:
    plain = Variable(declared.var, input=True)
    return "." in declared.var.owner and declared in (plain, replace(plain, type="enumeration", values=declared.values))


def _with_decisions(project: Project) -> Project:
    """Copies each effect on `unknown target` to the action's templated targets, which all had that one name."""
    shared = [each for each in project.effects if isinstance(each.cause, Invoke) and each.cause.thing == _ANY_TARGET]
    if not shared or not project.sources:
        return project
    gaps = dict.fromkeys(gap for found in unknowns(project).values() for gap in found if is_template(gap.thing))
    copies: list[Effect] = [
        replace(each, cause=Invoke(gap.thing, gap.command))
        for each in shared
        for gap in gaps
        if gap.command == getattr(each.cause, "command", "")
    ]
    return replace(project, effects=(*project.effects, *copies))


def _with_expectations(old: Project, new: Project) -> Project:
    """Updates the identities in the baseline and the acceptances, so that they name the same findings."""
    before, after = Identities(old), Identities(new)
    parts = {before.part(ref): after.part(ref) for ref in (Ref("rule", rule.id) for rule in new.rules)}

    def moved(known: KnownFinding) -> KnownFinding:
        return replace(known, identity=".".join(parts.get(part, part) for part in known.identity.split(".")))

    return replace(
        new,
        baseline=new.baseline and tuple(map(moved, new.baseline)),
        accepted=tuple(replace(each, finding=moved(each.finding)) for each in new.accepted),
    )
