"""Conditions to expressions. One that is no plain comparison is kept as it was written."""

import contextlib
from typing import Any

from workbench.formats.home_assistant.documents import listed
from workbench.ir.lower.home.literals import (
    ENTITY_ID,
    Malformed,
    amount_in,
    as_json,
    entity_ids,
    is_false,
    is_literal,
    is_template,
    state_of,
    value_of,
)
from workbench.ir.lower.home.times import sun_window, time_window
from workbench.model.events import TRIGGER_ID
from workbench.model.expressions import (
    TRUE,
    Compare,
    Comparison,
    Expr,
    HomeCondition,
    Template,
    Var,
    all_of,
    any_of,
    constant,
    negation,
    number,
)

CONNECTIVES = ("and", "or", "not")
LABELS = ("alias", "enabled", "note", "metadata")  # Keys that change nothing in what an enabled item does.


def is_enabled(item: Any) -> bool:
    """Whether an item is not switched off with `enabled: false`. A template there is read later."""
    return item is not None and not (isinstance(item, dict) and is_false(item.get("enabled", True)))


def read_conditions(data: Any) -> Expr:
    return all_of(map(read_condition, listed(data)))


def read_condition(item: Any) -> Expr:
    """Reads a condition. One that is not enabled holds."""
    if isinstance(item, list) or not is_enabled(item):
        return read_conditions(item) if isinstance(item, list) else TRUE
    if not isinstance(item, dict):
        return _template(item)
    test = _enabled_condition(item)
    return any_of((negation(_template(item["enabled"])), test)) if is_template(item.get("enabled")) else test


def literal_entities(item: dict[Any, Any]) -> list[str]:
    """The entities that an item names. None unless all are plain entity ids."""
    names = entity_ids(item.get("entity_id")) if is_literal(item.get("entity_id")) else []
    return names if all(map(ENTITY_ID.fullmatch, names)) else []


def within_range(variable: Var, item: dict[Any, Any]) -> Expr:
    """The test that a variable lies between an item's bounds.

    Raises Malformed unless `above` and `below` are numbers.
    """
    bounds: dict[Comparison, Any] = {">": item.get("above"), "<": item.get("below")}
    return all_of(
        Compare(relation, variable, number(amount_in(bound))) for relation, bound in bounds.items() if bound is not None
    )


def _template(data: Any) -> Expr:
    return constant(data) if isinstance(data, bool) else Template(str(data).strip())


def _enabled_condition(item: dict[Any, Any]) -> Expr:
    kind = item["condition"] if "condition" in item else next((key for key in CONNECTIVES if key in item), None)
    if isinstance(kind, list) or is_template(kind):
        return read_conditions(kind)
    if kind in CONNECTIVES:
        parts = [read_condition(each) for each in listed(item.get("conditions", item.get(kind))) if is_enabled(each)]
        return all_of(parts) if kind == "and" else any_of(parts) if kind == "or" else negation(any_of(parts))
    settings = {key: value for key, value in item.items() if key not in LABELS and key != "continue_on_error"}
    options = settings | settings["options"] if isinstance(settings.get("options"), dict) else settings
    if kind == "template":
        return _template(options.get("value_template"))
    with contextlib.suppress(Malformed):
        if is_literal(options) and (test := _comparison(str(kind), options)):
            return test
    return HomeCondition(as_json(settings))


def _comparison(kind: str, item: dict[Any, Any]) -> Expr | None:
    if kind == "trigger":
        return any_of(Compare("==", TRIGGER_ID, constant(str(name))) for name in listed(item.get("id")))
    if kind in ("time", "sun"):
        return time_window(item) if kind == "time" else sun_window(item)
    variables = [state_of(entity, item.get("attribute")) for entity in literal_entities(item)]
    if not variables or item.get("for") or item.get("value_template"):
        return None
    if kind == "numeric_state":
        return all_of(within_range(each, item) for each in variables)
    states = listed(item.get("state"))
    if kind != "state" or not states or any(str(each).startswith("input_") for each in states):
        return None
    tests = [any_of(Compare("==", var, value_of(each)) for each in states) for var in variables]
    return any_of(tests) if item.get("match") == "any" else all_of(tests)
