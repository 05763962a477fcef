"""The JSON Schema of the project file, for editors and other programs. It is derived from the model's types."""

from fractions import Fraction
from types import NoneType, UnionType
from typing import Any, Literal, Union, get_args, get_origin

from workbench.formats.project_file import SCHEMA_KEY, VERSION
from workbench.formats.project_file.schema import LEAVES, stored_fields
from workbench.model.expressions import Expr
from workbench.model.project import Project

_SCALARS: dict[object, dict[str, Any]] = {
    str: {"type": "string"},
    int: {"type": "integer"},
    bool: {"type": "boolean"},
    Fraction: {"type": ["number", "string"], "description": 'A number, or text such as "1/3" or "5min"'},
    Expr | None: {"type": ["string", "null"], "description": "A value, as text"},
}


def json_schema() -> dict[str, Any]:
    """The JSON Schema of the project file.

    It describes the structure. Only reading a file checks the text of its conditions and steps.
    """
    definitions: dict[str, Any] = {}
    _schema_for(Project, definitions)
    project = definitions.pop("Project")
    fields = {name: each for name, each in project["properties"].items() if name != "schema"}
    version = {"type": "integer", "minimum": 1, "maximum": VERSION, "description": "The version of the format"}
    return {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "Rule Workbench project",
        **project,
        "properties": {SCHEMA_KEY: {"type": "string"}, "workbench": version, **fields},
        "required": ["workbench"],
        "$defs": dict(sorted(definitions.items())),
    }


def _schema_for(annotation: Any, definitions: dict[str, Any]) -> dict[str, Any]:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if annotation in LEAVES:
        return {"type": "string", "description": f"Holds {LEAVES[annotation].holds}, as text"}
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Literal:
        return {"enum": list(arguments)}
    if origin in (Union, UnionType) and arguments[1:] == (NoneType,):
        return {"anyOf": [_schema_for(arguments[0], definitions), {"type": "null"}]}
    if origin is frozenset or (origin is tuple and arguments[-1] is ...):
        return {"type": "array", "items": _schema_for(arguments[0], definitions)}
    if origin is tuple:
        items = [_schema_for(each, definitions) for each in arguments]
        return {"type": "array", "prefixItems": items, "minItems": len(items), "items": False}
    if origin is dict:
        return {"type": "object", "additionalProperties": _schema_for(arguments[1], definitions)}
    if annotation.__name__ not in definitions:
        definition = definitions[annotation.__name__] = {"type": "object", "additionalProperties": False}
        fields = stored_fields(annotation)
        definition["properties"] = {each.name: _schema_for(each.type, definitions) for each in fields}
        definition["required"] = [each.name for each in fields if each.required]
    return {"$ref": f"#/$defs/{annotation.__name__}"}
