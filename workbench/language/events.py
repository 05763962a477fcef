"""Reads the triggers of edge-triggered rules."""

from fractions import Fraction

from msgspec.structs import replace

from workbench.language.expression_parser import ExpressionParser
from workbench.language.tokens import END
from workbench.model.events import DAY, At, Becomes, Change, Event, Every, Hold, HomeTrigger, Trigger
from workbench.model.expressions import TRUE, Compare, Expr, Value, Var


def read_triggers(parser: ExpressionParser) -> tuple[Trigger, ...]:
    tokens = parser.tokens
    triggers: list[Trigger] = []
    separated = True
    while tokens.current not in (END, "}"):
        if tokens.accept(";", ","):
            separated = True
        elif separated or tokens.starts_line:
            trigger = _trigger(parser)
            triggers.append(replace(trigger, id=parser.text("the trigger's id")) if goes_on(parser, "as") else trigger)
            separated = False
        else:
            raise tokens.expected("';' or a new line before the next trigger")
    return tuple(triggers)


def read_event_name(parser: ExpressionParser) -> str:
    parts = [parser.text("an event")]
    while parser.tokens.accept("."):
        parts.append(parser.text("the rest of the event's name"))
    return ".".join(parts)


def read_event_data(parser: ExpressionParser) -> tuple[tuple[str, Expr], ...]:
    """Reads `(key = value, ...)`, if it follows on the same line."""
    tokens = parser.tokens
    data: list[tuple[str, Expr]] = []
    if not tokens.starts_line and tokens.accept("("):
        while not tokens.accept(")"):
            if data:
                tokens.expect(",")
            key = parser.text("a key")
            tokens.expect("=")
            data.append((key, parser.value()))
    return tuple(data)


def read_duration(parser: ExpressionParser) -> Fraction:
    start = parser.tokens.index
    seconds = parser.constant()
    if not seconds.is_number or seconds.data < 0:
        raise parser.tokens.error("expected a duration such as 5s", start)
    return Fraction(seconds.data)


def goes_on(parser: ExpressionParser, keyword: str) -> bool:
    """Takes the keyword, unless it starts a line: there it belongs to the next trigger or step."""
    return not parser.tokens.starts_line and parser.tokens.accept(keyword)


def _trigger(parser: ExpressionParser) -> Trigger:
    tokens = parser.tokens
    start = tokens.index
    if tokens.following.lower() not in (".", "changes", "updates", "becomes", "==", "!=", "<", "<=", ">", ">="):
        if tokens.accept("event"):
            name, data = read_event_name(parser), read_event_data(parser)
            constants = tuple((key, value) for key, value in data if isinstance(value, Value))
            if constants != data:
                raise tokens.error("an event's data can only be compared with constants", start)
            return Event(name, constants)
        if tokens.accept("trigger"):
            kind = read_event_name(parser)
            return HomeTrigger(kind, settings=parser.text("its settings in quotes") if goes_on(parser, "with") else "")
        if tokens.accept("at"):
            return At(parser.time_of_day())
        if tokens.accept("every"):
            period = _whole_seconds(parser)
            if not period or DAY % period:
                raise tokens.error("the period must divide a day evenly, as 5min or 2h do", start + 1)
            return Every(period, _whole_seconds(parser) % period if goes_on(parser, "plus") else 0)
        if tokens.current.lower() in ("sunrise", "sunset"):
            rising = tokens.take().lower() == "sunrise"
            sign = 1 if goes_on(parser, "+") else -1 if goes_on(parser, "-") else 0
            return At(sign and sign * _whole_seconds(parser), "sunrise" if rising else "sunset")
    condition = parser.condition()
    if tokens.accept("becomes"):
        tokens.expect("true")
        return Becomes(condition, _hold(parser))
    match condition:
        case Compare("==", Var() as variable, right) if right == TRUE:
            if tokens.accept("updates"):
                return Change(variable, whole=True, hold=_hold(parser))
            if tokens.accept("changes"):
                (source, not_source), (target, not_target) = _values(parser, "from"), _values(parser, "to")
                return Change(variable, source, target, not_source, not_target, hold=_hold(parser))
    raise tokens.expected("'changes' after a variable, or 'becomes true' after a condition")


def _values(parser: ExpressionParser, keyword: str) -> tuple[tuple[Value, ...], tuple[Value, ...]]:
    """The values that are asked for, and those that are ruled out."""
    tokens = parser.tokens
    if not goes_on(parser, keyword):
        return (), ()
    negated = tokens.accept("not")
    values = [parser.constant()]
    while tokens.accept("or"):
        values.append(parser.constant())
    return ((), tuple(values)) if negated else (tuple(values), ())


def _hold(parser: ExpressionParser) -> Hold:
    if not goes_on(parser, "for"):
        return Fraction(0)
    return None if parser.tokens.accept("unknown") else read_duration(parser)


def _whole_seconds(parser: ExpressionParser) -> int:
    start = parser.tokens.index
    seconds = read_duration(parser)
    if seconds.denominator != 1 or seconds > DAY:
        raise parser.tokens.error("expected whole seconds, and at most a day", start)
    return seconds.numerator
