"""Reads the parts of steps that come from Home Assistant: calls, JSON values and the limits of waits."""

import json
from fractions import Fraction

from workbench.language.events import goes_on, read_duration, read_event_name
from workbench.language.expression_parser import ExpressionParser
from workbench.model.steps import ActionCall, Let


def read_action_call(parser: ExpressionParser) -> ActionCall:
    """Reads a call of an action.

    In `ACTION(ENTITY, ...) at 'TARGET' with 'DATA' into NAME despite errors`, all but the action is optional.
    """
    tokens = parser.tokens
    action = read_event_name(parser)
    entities: list[str] = []
    if goes_on(parser, "("):
        while not tokens.accept(")"):
            if entities:
                tokens.expect(",")
            entities.append(read_event_name(parser))
    target, data = (read_json_object(parser) if goes_on(parser, word) else "" for word in ("at", "with"))
    response = parser.text("a variable") if goes_on(parser, "into") else ""
    if tolerant := goes_on(parser, "despite"):
        tokens.expect("errors")
    return ActionCall(action, tuple(entities), target, data, response, tolerant)


def read_let(parser: ExpressionParser) -> Let:
    name = parser.text("a name")
    parser.tokens.expect("=")
    return Let(name, read_json_value(parser))


def read_json_value(parser: ExpressionParser) -> str:
    """Reads a constant, or `json` before the JSON text of anything else."""
    start = parser.tokens.index
    if parser.tokens.accept("json"):
        return _read_json(parser)[0]
    value = parser.constant()
    if value.kind not in ("text", "integer", "real", "boolean", "null"):
        raise parser.tokens.error("expected text, a number, true, false or null", start)
    return json.dumps(float(value.data) if value.kind == "real" else value.data, ensure_ascii=False)


def read_json_object(parser: ExpressionParser) -> str:
    start = parser.tokens.index
    text, data = _read_json(parser)
    if not isinstance(data, dict):
        raise parser.tokens.error("""expected a JSON object, such as '{"brightness": 80}'""", start)
    return text


def read_time_limit(parser: ExpressionParser) -> tuple[Fraction | None, str]:
    """Reads a duration, or `template(TEXT)` or `unknown(TEXT)` with an optional `at most DURATION`."""
    tokens = parser.tokens
    if tokens.following != "(" or not tokens.accept("template", "unknown"):
        return read_duration(parser), ""
    tokens.take()
    text = parser.text("text in quotes")
    tokens.expect(")")
    if not goes_on(parser, "at"):
        return None, text
    tokens.expect("most")
    return read_duration(parser), text


def _read_json(parser: ExpressionParser) -> tuple[str, object]:
    start = parser.tokens.index
    text = parser.text("JSON in quotes")
    try:
        return text, json.loads(text)
    except (ValueError, RecursionError):
        raise parser.tokens.error("this is not valid JSON", start) from None
