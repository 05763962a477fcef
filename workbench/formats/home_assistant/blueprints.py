"""The values that a blueprint's inputs take."""

from collections.abc import Iterator
from typing import Any

from workbench.formats.home_assistant.documents import Rejected, listed, place_of


def blueprint_inputs(header: dict[Any, Any], use: dict[Any, Any], domain: str) -> dict[str, Any]:
    """The value of each input in one use of a blueprint.

    Raises Rejected. An input that the form hides takes its default, whatever is given for it.
    """
    place, given = place_of(use), use.get("input", {})
    if odd := use.keys() - {"path", "input"}:
        raise Rejected(f"use_blueprint has no key '{min(map(str, odd))}'", place)
    if not isinstance(given, dict):
        raise Rejected("'input' must be a mapping", place)
    if header.get("domain", domain) != domain:
        raise Rejected(f"{use['path']} is a blueprint for the domain {header['domain']}", place)
    declared = list(_declared(header.get("input"), []))
    defaults = {name: entry["default"] for name, entry, _ in declared if "default" in entry}
    shown, hidden = defaults | given, set()
    while hiding := [name for name, _, tests in declared if name not in hidden and not _visible(tests, shown)]:
        hidden.add(hiding[0])
        shown.pop(hiding[0], None)
    inputs = shown | {name: defaults.get(name) for name in hidden}
    for name, _, _ in declared:
        if name not in inputs:
            raise Rejected(f"the blueprint input '{name}' has no value", place)
    return inputs


def _declared(inputs: Any, tests: list[Any]) -> Iterator[tuple[str, dict[Any, Any], list[Any]]]:
    """Each input with the tests for its being shown, those of its section included."""
    for name, entry in inputs.items() if isinstance(inputs, dict) else ():
        settings = entry if isinstance(entry, dict) else {}
        own = tests + listed(settings.get("visible", True))
        if "input" in settings and not tests:
            yield from _declared(settings["input"], [True, *own])
        else:
            yield name, settings, own


def _visible(tests: list[Any], values: dict[str, Any]) -> bool:
    def holds(test: dict[Any, Any]) -> bool:
        actual, operator = values.get(str(test.get("field"))), str(test.get("operator"))
        found = actual not in (None, "") if operator.endswith("exists") else actual in listed(test.get("value"))
        return found != operator.startswith("not_")

    return all(holds(test) if isinstance(test, dict) else test for test in tests)
