"""A project to one file of automations."""

import contextlib
from pathlib import Path
from typing import Any

from workbench.formats.files import read_text
from workbench.formats.home_assistant.documents import Mapping, Unreadable, YamlDocument, listed, parse
from workbench.formats.home_assistant.dumping import dump, reads_as
from workbench.formats.home_assistant.fingerprints import edited_parts
from workbench.formats.home_assistant.patching import patched
from workbench.formats.home_assistant.revising import revised_section
from workbench.formats.home_assistant.sections import SECTIONS
from workbench.formats.home_assistant.written_actions import actions_data, variables_data
from workbench.formats.home_assistant.written_conditions import (
    EVENT_DATA,
    Data,
    Unwritable,
    conditions_data,
    trigger_data,
)
from workbench.ir.lower.home.entities import MOMENTARY
from workbench.ir.lower.home.literals import WITHHELD, domain_of
from workbench.model.events import Event
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.sources import Source

_SIGNS_OF_AN_AUTOMATION = ("use_blueprint", "trigger", "triggers", "action", "actions")
_STACKING = ("queued", "parallel")


def render(project: Project, path: Path) -> dict[Path, str]:
    """Writes the project as Home Assistant's YAML.

    Raises ProblemsError, naming every rule that cannot be written with the same meaning.
    """
    sources = {source.rule: source for source in project.sources}
    problems = [
        Problem(f'machine "{each.id}"', "Home Assistant has no state machines", Ref("machine", each.id))
        for each in project.machines
    ]
    if project.settings.priority_arbitrates and len({rule.priority for rule in project.rules}) > 1:
        problems.append(Problem("settings", "the verdict relies on priorities, which Home Assistant does not have"))
    if _holds_more_than_automations(path):
        problems.append(
            Problem(str(path), "this file holds more than automations, which would be lost; choose another")
        )
    texts: list[str] = []
    anchored = ""
    for rule in project.rules:
        try:
            source = sources.get(rule.id)
            text = rule_text(rule, source)
            if WITHHELD.search(text):
                raise Unwritable("its possible secrets were withheld when it was read; import the folder to export it")
            if source and source.standalone and text == source.text:
                text, anchored = _with_aliases(source, anchored)
            texts.append(text)
        except Unwritable as error:
            problems.append(Problem(f'rule "{rule.id}"', str(error), Ref("rule", rule.id)))
    if problems:
        raise ProblemsError(problems)
    return {path: "".join(texts) or "[]\n"}


def rule_text(rule: Rule, source: Source | None) -> str:
    """An automation or script as a list item: its source's text, changed only where edited. Raises Unwritable."""
    text = dump([_drawn(rule)]) if source is None else _imported(rule, source)
    _check_event_data(rule, text, source.standalone or source.text if source else "")
    return text


def is_edited(rule: Rule, source: Source) -> bool:
    return bool(edited_parts(rule, source))


def _drawn(rule: Rule) -> Data:
    if any(not gap.command for gap in rule.gaps):
        raise Unwritable("part of it was never modelled, and its imported text is gone")
    _check_exportable(rule)
    data: Data = {"id": rule.id, "alias": rule.description or rule.id, "triggers": list(map(trigger_data, rule.on))}
    data |= {"variables": variables_data(rule.variables)} if rule.variables else {}
    if conditions := conditions_data(rule.when):
        data["conditions"] = conditions
    data |= {"actions": actions_data(rule.then), "mode": rule.mode}
    return (
        data
        | ({"max": _max_runs(rule)} if rule.mode in _STACKING else {})
        | ({} if rule.enabled else {"initial_state": False})
    )


def _imported(rule: Rule, source: Source) -> str:
    edited = edited_parts(rule, source)
    if not source.text:
        if edited:
            raise Unwritable(f"it has no text of its own in the project, and has to be edited in {source.path}")
        return ""
    text = source.standalone or source.text
    item = _only_item(text)
    if not edited:
        return source.text
    is_script = "sequence" in item or (rule.id.startswith("script.") and not rule.entity)
    if is_script and not {"id", "triggers", "conditions", "initial_state"}.isdisjoint(edited):
        raise Unwritable("a script has no triggers or conditions, cannot be disabled, and is renamed in its file")
    if not is_script:
        if not rule.on and (unread := [gap.reason for gap in rule.gaps if not gap.command]):
            raise Unwritable(f"it could not be read, so mend it in its YAML file first: {unread[0]}")
        _check_exportable(rule)
    is_unread = any(not gap.command for gap in rule.gaps) and not rule.then
    if any(key in edited for key in (*SECTIONS, "variables")) and ("use_blueprint" in item or is_unread):
        raise Unwritable("it comes from a blueprint or could not be read, so it has to be edited in its YAML file")
    settings: dict[str, Any] = {
        "id": rule.id,
        "alias": rule.description,
        "mode": rule.mode,
        "max": _max_runs(rule),
        "initial_state": rule.enabled,
    }
    new = dict(item)
    for key in edited:
        try:
            if key in SECTIONS:
                new |= revised_section(item, key, rule)
            elif key == "variables":
                given = variables_data(rule.variables)
                early = {name: given.pop(name) for name in item.get("trigger_variables") or () if name in given}
                new |= {"variables": given} | ({"trigger_variables": early} if "trigger_variables" in item else {})
            else:
                new["description" if key == "alias" and "id" not in item and not is_script else key] = settings[key]
        except Unreadable:
            raise Unwritable("what the project remembers of its imported text is damaged; import it again") from None
    if rule.enabled:
        new.pop("enabled", None)
    return patched(text, [new])


def _only_item(text: str) -> Mapping:
    with contextlib.suppress(Unreadable):
        match parse(YamlDocument("", text)):
            case [Mapping() as item]:
                return item
    raise Unwritable("its text is not valid YAML, and would keep Home Assistant from loading the whole file")


def _check_exportable(rule: Rule) -> None:
    if rule.agent:
        raise Unwritable("Home Assistant has no agent rules")
    if not rule.on and rule.enabled:
        raise Unwritable("Home Assistant runs rules only on events; give it one, such as 'CONDITION becomes true'")


def _check_event_data(rule: Rule, text: str, before: str) -> None:
    """Refuses a new template over the data of an MQTT message or a momentary entity.

    Only a trigger of the kind `event` has its data where a written template looks for it.
    """
    names = (each.name for each in rule.on if isinstance(each, Event))
    other = next((name for name in names if name == "mqtt" or domain_of(name) in MOMENTARY), None)
    if other and text.count(EVENT_DATA) > before.count(EVENT_DATA):
        raise Unwritable(f"the data of {other} cannot be written in a template; edit the YAML file")


def _max_runs(rule: Rule) -> int:
    if rule.max_runs < 2 and rule.mode in _STACKING:
        raise Unwritable(f"Home Assistant allows no fewer than 2 runs in the mode {rule.mode}")
    return max(rule.max_runs, 2)


def _with_aliases(source: Source, anchored: str) -> tuple[str, str]:
    """The text as it was, if it means the same after the earlier texts with anchors; and those texts, updated."""
    document, earlier = YamlDocument("", anchored + source.text), YamlDocument("", anchored)
    with contextlib.suppress(Unreadable):
        parse(earlier)
        last = parse(document)[-1]
        if (
            isinstance(last, Mapping)
            and len(set(document.anchors)) == len(document.anchors)
            and reads_as(source.standalone, [last])
        ):
            return source.text, document.text if document.anchors != earlier.anchors else anchored
    return source.standalone, anchored


def _holds_more_than_automations(path: Path) -> bool:
    with contextlib.suppress(ProblemsError, Unreadable):
        if path.name.lower().startswith("secrets."):
            return True
        content = parse(YamlDocument("", read_text(path)))
        entries = [item for item in listed(content) if isinstance(item, dict)]
        return any("blueprint" in each or each.keys().isdisjoint(_SIGNS_OF_AN_AUTOMATION) for each in entries)
    return False
