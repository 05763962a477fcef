"""The project file, `NAME.workbench.json`."""

import json
from typing import Any

import msgspec
from msgspec.structs import replace

from workbench.formats.files import refusal
from workbench.formats.json_places import JsonPlaces, syntax_problem
from workbench.formats.project_file.codecs import Faults, Repeated
from workbench.formats.project_file.schema import PROJECT
from workbench.language.expression_parser import NO_CONTEXT
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project

SUFFIX = ".workbench.json"
VERSION = 2
SCHEMA_KEY = "$schema"  # Tells an editor where the JSON Schema is. It is kept, and means nothing here.


def read(text: str) -> Project:
    """Reads a project file. Unfinished work is read as it is; only text that is not a project raises ProblemsError."""
    document = _decode(text)
    version = document.pop("workbench", None) if isinstance(document, dict) else None
    if type(version) is not int or version < 1:
        raise refusal("line 1, column 1", f'this is not a project file, which starts with {{"workbench": {VERSION}')
    if version > VERSION:
        raise refusal(
            "",
            f"a newer version of Rule Workbench saved this project (format {version}; this one reads up to "
            f"{VERSION}), so update the program to open it",
        )
    imports = _take_imports(document) if version == 1 else None
    if isinstance(document.get(SCHEMA_KEY), str):
        document["schema"] = document.pop(SCHEMA_KEY)
    try:
        project: Project = PROJECT.decode(document, NO_CONTEXT)
    except Faults as faults:
        places = JsonPlaces(text)
        found = sorted((places.offset(fault.path) + fault.column, str(fault)) for fault in faults.faults)
        raise ProblemsError(Problem(places.lines.place(offset), message) for offset, message in found) from None
    return project if imports is None else _upgraded(project, *imports)


def write(project: Project) -> str:
    """Writes a project file. The same project always gives the same text. Fields at their default are left out."""
    try:
        document = {"workbench": VERSION} | PROJECT.encode(project, NO_CONTEXT)
    except Faults as faults:
        raise ProblemsError(Problem("", str(fault)) for fault in faults.faults) from None
    if project.schema:
        document = {SCHEMA_KEY: document.pop("schema")} | document
    try:
        return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"
    except UnicodeEncodeError:  # Half of a surrogate pair, which only an escape can hold.
        return json.dumps(document, indent=2) + "\n"


def _take_imports(document: dict[str, Any]) -> tuple[Any, dict[Any, Any]]:
    """Removes what format 1 kept of an imported home: its surroundings, and the meanings in each source."""
    sources = document["sources"] if isinstance(document.get("sources"), list) else []
    meanings = {str(each.get("rule")): each.pop("meanings", ()) for each in sources if isinstance(each, dict)}
    return document.pop("surroundings", ""), meanings


def _upgraded(project: Project, surroundings: Any, meanings: dict[Any, Any]) -> Project:
    # An acceptance holds digests of its rules. Where they are not at hand, or a search stood behind it, these cannot
    # be worked out anew.
    rules = {rule.id for rule in project.rules if rule.then}
    accepted = tuple(
        replace(each, by_name=True)
        if not rules.issuperset(each.finding.rules) or (meanings and each.finding.kind in ("loop", "property_violated"))
        else each
        for each in project.accepted
    )
    project = replace(project, accepted=accepted)
    if not surroundings and not any(meanings.values()):
        return project
    from workbench.formats.home_assistant.migration import migrated

    return migrated(project, surroundings, meanings)


def _decode(text: str) -> Any:
    try:
        # Decimals stay text until it is known whether they must be exact.
        return json.loads(text, object_pairs_hook=_members, parse_float=_Decimal)
    except json.JSONDecodeError as error:
        raise ProblemsError([syntax_problem(error)]) from None
    except RecursionError:
        raise refusal("", "the JSON is nested too deeply") from None
    except ValueError:
        raise refusal("", "a number has too many digits") from None


class _Decimal(str):
    pass


def _members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    members = dict(pairs)
    if len(members) < len(pairs):
        seen = set()
        for key, _ in pairs:
            if key in seen:
                members[key] = Repeated()
            seen.add(key)
    return members
