"""The functions, filters, tests and methods of templates. One that is not listed gives an opaque value."""

import math
import re
from collections.abc import Callable
from datetime import timedelta
from fractions import Fraction
from typing import Any, TypeAlias

from msgspec.structs import replace

from workbench.ir.lower.home import intervals
from workbench.ir.lower.home.comparisons import NOW, compare, contains, date_part, is_exactly, linear
from workbench.ir.lower.home.entity_lists import one_of
from workbench.ir.lower.home.evaluation import MAX_LENGTH, Evaluation, TemplateFailure, finite
from workbench.ir.lower.home.literals import ABSENT, ENTITY_ID, as_list, domain_of, state_of, time_of_day
from workbench.ir.lower.home.symbols import (
    MIDNIGHT,
    OPAQUE,
    UNDEFINED,
    UNSURE,
    Attributes,
    BoundedNumber,
    ClockText,
    DomainStates,
    JoinedText,
    LinearSum,
    MinuteOfHour,
    Moment,
    OneEntity,
    Opaque,
    PartialRecord,
    Reading,
    Selection,
    Span,
    StateObject,
    Symbol,
    Symbolic,
    Tally,
    Undefined,
    UnnamedEntities,
    age_of,
    boolean,
    by_spelling,
    cases,
    is_constant,
    is_number,
    mapped,
    truth,
)
from workbench.model.events import WEEKDAY, WEEKDAYS, event_data
from workbench.model.expressions import FALSE, TRUE, Compare, Comparison, Expr, all_of, constant, negation

Applier: TypeAlias = Callable[[Evaluation, str, list[Symbol], dict[str, Symbol]], Symbol]

_TEXT_METHODS = (
    *("lower", "upper", "title", "capitalize", "strip", "lstrip", "rstrip", "split", "rsplit", "startswith"),
    *("endswith", "removeprefix", "removesuffix", "isdigit", "find", "count", "partition"),
)
_RELATIONS: dict[str, Comparison] = {
    **dict.fromkeys(("eq", "equalto", "==", "sameas"), "=="),
    **dict.fromkeys(("ne", "!="), "!="),
    **dict.fromkeys(("lt", "lessthan", "<"), "<"),
    **dict.fromkeys(("gt", "greaterthan", ">"), ">"),
    **dict.fromkeys(("le", "<="), "<="),
    **dict.fromkeys(("ge", ">="), ">="),
}
_TYPES: dict[str, Any] = {
    "string": str,
    "mapping": dict,
    "list": list,
    "boolean": bool,
    "number": int | float,
    "iterable": str | list | tuple | dict,
    "sequence": str | list | tuple | dict,
}
_DAY_NAMES = {
    "%A": ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday"),
    "%a": tuple(each.title() for each in WEEKDAYS),
    "%u": tuple("1234567"),
    "%w": tuple("1234560"),
}
_INTEGER_ATTRIBUTES = ("brightness", "current_position", "current_tilt_position", "percentage")
# Without repetition, so matching is quick.
_PLAIN_PATTERN = re.compile(r"\^?(?:[\w |-]|\\?\.|\[\^?(?:0-9|[0-4]-[4-9]|a-z|A-Z|(?!.-)\w)+\])*\$?")
# Formats whose fields are narrow and name no attribute.
_PLAIN_FORMAT = re.compile(r"(?:[^%]|%%|%\d{0,2}(?:\.\d)?[dfs])*")
_PLAIN_FIELDS = re.compile(r"(?:[^{}]|\{\d?(?::\d{0,2}(?:\.\d)?[dfs]?)?\})*")


def _replace(text: Any, old: Any, new: Any, count: int = -1) -> Symbol:
    return str(text).replace(str(old), str(new), count) if len(str(text)) * len(str(new)) < 50 * MAX_LENGTH else OPAQUE


def _formatted(text: Any, *values: Any) -> Symbol:
    return text % values if isinstance(text, str) and _PLAIN_FORMAT.fullmatch(text) else OPAQUE


def _extreme(pick: Callable[..., Any]) -> Callable[..., Any]:
    return lambda *values: pick(values[0] if len(values) == 1 else values)


_OF_CONSTANTS: dict[str, Callable[..., Symbol]] = {
    "abs": abs,
    "capitalize": lambda text: str(text).capitalize(),
    "format": _formatted,
    "first": lambda items: next(iter(items), UNDEFINED),
    "join": lambda items, separator="": str(separator).join(map(str, items)),
    "last": lambda items: items[-1] if items else UNDEFINED,
    "lower": lambda text: str(text).lower(),
    "max": _extreme(max),
    "min": _extreme(min),
    "range": lambda *ends: list(range(*ends)) if len(range(*ends)) <= 1000 else OPAQUE,
    "replace": _replace,
    "reverse": lambda items: items[::-1],
    "sum": sum,
    "timedelta": timedelta,
    "trim": lambda text: str(text).strip(),
    "unique": lambda items: list(dict.fromkeys(items)),
    "upper": lambda text: str(text).upper(),
}


def computed(function: Callable[..., Symbol], *arguments: Symbol, **options: Symbol) -> Symbol:
    """Calls a Python function on constants. If it refuses them, we do not claim to know what Home Assistant does."""
    if not is_constant([arguments, options]):
        return OPAQUE
    try:
        result = function(*arguments, **options)
    except (TypeError, ValueError, ArithmeticError, LookupError, AttributeError):
        return OPAQUE
    if isinstance(result, int | float):
        return result if abs(result) < 1e30 else OPAQUE
    return OPAQUE if isinstance(result, str | list) and len(result) > MAX_LENGTH else result


def selection(symbol: Symbol) -> Selection | None:
    """Any list as a Selection."""
    if isinstance(symbol, list | tuple | dict):
        return Selection(tuple((TRUE, each) for each in symbol))
    return symbol if isinstance(symbol, Selection) else None


def member(run: Evaluation, owner: Symbol, key: Symbol) -> Symbol:
    """`owner.key` or `owner[key]`."""
    if isinstance(owner, Undefined):
        raise TemplateFailure
    if not isinstance(key, str | int | float | slice):
        if owner in ("", [], {}):
            return UNDEFINED
        is_small = isinstance(owner, dict) and len(owner) <= 32
        return (
            cases([*((compare("==", key, each), owner[each]) for each in owner), (TRUE, UNDEFINED)])
            if is_small
            else one_of(owner) or OPAQUE
        )
    match owner, key:
        case dict(), str() | int() | float():
            return owner.get(key, UNDEFINED)
        case PartialRecord(known, rest), str():
            return known[key] if key in known else member(run, rest, key)
        case list() | tuple() | str(), int():
            return owner[key] if -len(owner) <= key < len(owner) else UNDEFINED
        case list() | tuple() | str(), slice():
            return computed(lambda: owner[key])
        case None, _:
            return UNDEFINED
        case DomainStates(domain), str():
            return StateObject(f"{domain}.{key}" if domain else key) if domain or "." in key else DomainStates(key)
        case StateObject(), str():
            return _of_state_object(run, owner, key)
        case Attributes(subject), "last_triggered":
            return _stamp(subject.entity, key)
        case Attributes(subject), str():
            return run.surroundings.recalled(run.read(state_of(subject.entity, key)), subject.point)
        case Reading(var), str() if var.owner == "event":
            inner = event_data(f"{var.name}.{key}" if var.name else key)
            return Reading(inner, inner)
        case Moment(seconds), "minute" if seconds == NOW:
            return MinuteOfHour()
        case Moment(seconds), "second" if seconds == NOW:
            return BoundedNumber(low=0, high=59)
        case Moment(seconds), "month" | "day" if seconds == NOW:
            return LinearSum(((date_part(key), Fraction(1)),))
        case Moment(seconds), "hour" if seconds == NOW:
            return run.hour()
    return OPAQUE


def _stamp(entity: str, name: str) -> Moment:
    return Moment(LinearSum((*NOW.terms, (age_of(entity, name), Fraction(-1)))))


def _of_state_object(run: Evaluation, subject: StateObject, key: str) -> Symbol:
    if key == "state" and subject.state is None:
        return run.surroundings.recalled(run.read(state_of(subject.entity)), subject.point)
    if key == "attributes":
        return subject.attributes or Attributes(subject)
    if key.startswith("last_"):
        run.reads[state_of(subject.entity)] = None
        # That of a trigger is an earlier one.
        return _stamp(subject.entity, key) if key == "last_changed" and subject.point is None else OPAQUE
    domain, _, name = subject.entity.partition(".")
    names = {"entity_id": subject.entity, "object_id": name} if ENTITY_ID.fullmatch(subject.entity) else {}
    return (names | {"state": subject.state, "domain": domain}).get(key, OPAQUE)


def apply_filter(run: Evaluation, name: str, arguments: list[Symbol], options: dict[str, Symbol]) -> Symbol:
    if name in ("select", "reject", "selectattr", "rejectattr", "map"):
        return run.each(lambda items: _over_items(run, name, items, arguments[1:], options), arguments[0])
    if name in ("default", "d"):
        fallback = arguments[1] if len(arguments) > 1 else options.get("default_value", "")
        is_strict = truth(arguments[2] if len(arguments) > 2 else options.get("boolean", False)) == TRUE
        return run.each(lambda value: _default(value, fallback, is_strict), arguments[0])
    return apply_function(run, name, arguments, options)


def apply_function(run: Evaluation, name: str, arguments: list[Symbol], options: dict[str, Symbol]) -> Symbol:
    """Applies a function or filter by its name. Home Assistant offers most of its functions as filters too."""
    if name == "iif" and arguments:
        given = dict(zip(("if_true", "if_false"), arguments[1:], strict=False)) | options
        return cases(((truth(arguments[0]), given.get("if_true", True)), (TRUE, given.get("if_false", False))))
    if name == "int" and (arguments[2:] or [options.get("base", 10)]) != [10]:
        return OPAQUE
    if name in ("float", "int") and arguments:
        default = [*arguments[1:2], *([options["default"]] if "default" in options else [])]
        return run.each(lambda value: _number(run, name, value, default), arguments[0])
    if name in _OF_CONSTANTS:
        split = map(finite, arguments)
        return run.each(lambda *values: _of_constants(name, values, options), *split)
    if name in ("regex_search", "regex_match") and len(arguments) == 2 and not options:
        return apply_test(run, name.removeprefix("regex_"), arguments, options)
    if name == "regex_replace" and not options.get("ignorecase"):
        arguments, options = [*arguments, *(options[key] for key in ("find", "replace") if key in options)], {}
    return OPAQUE if options else run.each(lambda *values: _of_symbols(run, name, list(values)), *arguments)


def _of_constants(name: str, values: tuple[Symbol, ...], options: dict[str, Symbol]) -> Symbol:
    if name in ("join", "unique") and values and isinstance(values[0], Selection):
        has_commas = len(values) == 2 and str(values[1]).strip() == ","
        return values[0] if name == "unique" else JoinedText(items=values[0].items) if has_commas else OPAQUE
    if name in ("min", "max") and not options and not is_constant(values):
        items = values[0] if len(values) == 1 else values
        return intervals.extreme(max if name == "max" else min, items) if isinstance(items, list | tuple) else OPAQUE
    return computed(_OF_CONSTANTS[name], *("" if each is UNDEFINED else each for each in values), **options)


def _of_symbols(run: Evaluation, name: str, arguments: list[Symbol]) -> Symbol:
    match name, arguments:
        case "states", [str() as entity] if ENTITY_ID.fullmatch(entity.lower()):
            return run.read(state_of(entity.lower()))
        case ("states", [Opaque(pattern)]) | ("state_attr", [Opaque(pattern), _]):
            return run.read_unnamed(pattern)
        case "integration_entities", _:
            return UnnamedEntities(as_ids=True)
        case "states", [str()]:
            return "unknown"
        case "state_attr", [str() as entity, "last_triggered"]:
            return _stamp(entity, "last_triggered")
        case "as_timestamp", [Moment(seconds), *_]:
            return linear(seconds, Fraction(1), LinearSum(((MIDNIGHT, Fraction(1)),)))
        case "as_local" | "as_datetime", [Moment() as moment]:
            return moment
        case "round", [Reading() as reading, *digits]:
            return _of_symbols(run, name, [run.amount(reading), *digits])
        case "state_attr", [str() as entity, str() as attribute] if ENTITY_ID.fullmatch(entity.lower()):
            return run.read(state_of(entity.lower(), attribute))
        case "is_state", [entity, wanted]:
            state = _of_symbols(run, "states", [entity])
            return boolean(contains(wanted, state) if isinstance(wanted, list) else compare("==", state, wanted))
        case "is_state_attr", [entity, attribute, wanted]:
            return boolean(compare("==", _of_symbols(run, "state_attr", [entity, attribute]), wanted))
        case "has_value", [entity]:
            return boolean(negation(contains(ABSENT, _of_symbols(run, "states", [entity]))))
        case "is_number", [value]:
            return boolean(_spells_a_number(value))
        case "expand", _:
            return _expanded(run, arguments)
        case "area_entities" | "label_entities" | "device_entities" | "floor_entities", [str() as place]:
            found = run.surroundings.entities.located(f"{name.partition('_')[0]}_id", place)
            return UnnamedEntities(as_ids=True) if found is None else list(found)
        case "area_entities" | "label_entities" | "device_entities" | "floor_entities", [_]:
            return UnnamedEntities(as_ids=True)
        case "now", []:
            return Moment(NOW)
        case "today_at", [] | [str()]:
            seconds = computed(time_of_day, *arguments or ["0:0"])
            return Moment(seconds) if is_constant(seconds) else OPAQUE
        case "round", [LinearSum(rounding="") as amount, *digits] if digits in ([], [0], [1], [2], [3]):
            return replace(amount, rounding="nearest", unit=Fraction(1, 10 ** (digits or [0])[0]))
        case "round", [BoundedNumber() as amount, *digits] if digits in ([], [0], [1], [2], [3]):
            return intervals.rounded(amount, lambda each: round(each, *digits))
        case "round", [int() | float() as amount, *digits] if len(digits) < 2:
            return computed(round, amount, *(digits if digits != [0] else []))
        case "regex_replace", [str() as text, str() as pattern, str() as new] if _PLAIN_PATTERN.fullmatch(pattern):
            return computed(lambda: re.sub(pattern, lambda _: new, text)) if "\\" not in new else OPAQUE
        case "slugify", [str() as text] if text.isascii() and not re.search(r"['\"&]|\d,\d", text):
            return re.sub(r"[^a-z0-9]+", "_", text.lower()).strip("_") or OPAQUE
        case "list", [value] if isinstance(value, Selection | list | tuple | dict | Undefined):
            return value if isinstance(value, Selection) else [] if isinstance(value, Undefined) else list(value)
        case "count" | "length", [Selection(items)]:
            return Tally(tuple(test for test, _ in items))
        case "count" | "length", [value] if isinstance(value, str | list | tuple | dict | Undefined):
            return 0 if isinstance(value, Undefined) else len(value)
        case "string", [value]:
            return value if isinstance(value, Reading) and value.is_text else run.joined([value])
        case "bool", [value, *_] if isinstance(value, bool):
            return value
        case "random", [list() as items] if 0 < len(items) <= 8:
            return cases([(UNSURE, each) for each in items])
        case "random", [list() as items]:
            return one_of(items) or intervals.hull(items)
    return OPAQUE


def _spells_a_number(value: Symbol) -> Expr:
    if isinstance(value, Reading) and value.padded:
        return truth(mapped(by_spelling(value), lambda each: boolean(_spells_a_number(each))))
    if isinstance(value, Symbolic):
        return is_number(value.var) if isinstance(value, Reading) else TRUE if isinstance(value, LinearSum) else UNSURE
    amount = computed(float, value)
    return TRUE if isinstance(amount, float) and math.isfinite(amount) else FALSE


def _number(run: Evaluation, name: str, value: Symbol, default: list[Symbol]) -> Symbol:
    if isinstance(value, Reading) and value.padded:
        return run.each(lambda each: _number(run, name, each, default), by_spelling(value))
    if isinstance(value, Reading):
        subject = value.subject
        is_whole = subject.name in _INTEGER_ATTRIBUTES or domain_of(subject.owner) in ("counter", "zone")
        amount = run.amount(value, default)
        return amount if name == "float" or is_whole else run.each(_truncated, amount)
    if isinstance(value, BoundedNumber):
        return intervals.rounded(value, math.trunc) if name == "int" else value
    if isinstance(value, LinearSum | Tally):
        return _truncated(value) if name == "int" else value
    if isinstance(value, Symbolic) and value is not UNDEFINED:
        if not default and run.surroundings.entities.follows_failures:
            run.fail_if(UNSURE)
        return OPAQUE
    if _spells_a_number(value) == TRUE:
        return float(value) if name == "float" else int(float(value))
    if not default:
        raise TemplateFailure
    return default[0]


def _truncated(value: Symbol) -> Symbol:
    if not isinstance(value, LinearSum) or (value.rounding and value.unit == 1):
        return value
    if any(var == MIDNIGHT for var, _ in value.terms):
        return value  # The fraction of a second does not count.
    return OPAQUE if value.rounding else replace(value, rounding="towards zero")


def _default(value: Symbol, fallback: Symbol, is_strict: bool) -> Symbol:
    if isinstance(value, OneEntity) or (is_strict and isinstance(value, JoinedText)):
        return cases(((UNSURE, value), (TRUE, fallback)))
    if is_strict and not isinstance(value, Opaque):
        return cases(((truth(value), value), (TRUE, fallback)))
    if isinstance(value, Reading) and value.var.owner == "event":
        return cases(((Compare("==", value.var, value.var), value), (TRUE, fallback)))
    return fallback if value is UNDEFINED else value


def _expanded(run: Evaluation, arguments: list[Symbol]) -> Symbol:
    names = [each.entity if isinstance(each, StateObject) else each for given in arguments for each in as_list(given)]
    entities = run.surroundings.entities
    members = sorted({member for name in names if isinstance(name, str) for member in entities.members(name)})
    if all(isinstance(each, str) for each in names) and not any(map(entities.has_unknown_members, members)):
        return list(map(StateObject, members))
    # Only a `group` or a `zone` has members of other domains.
    domains = {getattr(each, "domain", "") for each in names if not isinstance(each, str)} | {*map(domain_of, members)}
    return UnnamedEntities(domains.pop() if len(domains) == 1 and domains.isdisjoint(("group", "zone")) else "")


def _over_items(
    run: Evaluation, name: str, given: Symbol, arguments: list[Symbol], options: dict[str, Symbol]
) -> Symbol:
    items = selection(given)
    path = options.get("attribute") if name == "map" else arguments[0] if name.endswith("attr") and arguments else ""
    arguments = arguments[name.endswith("attr") :]
    if items is None or not isinstance(path or "", str) or not isinstance((arguments or [""])[0], str):
        return OPAQUE
    results = []
    for test, item in items.items:
        run.spend()
        part = item
        for key in path.split(".") if path else ():
            part = run.each(lambda owner: OPAQUE if owner is UNDEFINED else member(run, owner, key), part)  # noqa: B023
        if name == "map":
            results.append(
                (test, apply_filter(run, arguments[0], [part, *arguments[1:]], options) if arguments else part)
            )
        else:
            passes = truth(apply_test(run, arguments[0], [part, *arguments[1:]], {}) if arguments else part)
            results.append((all_of((test, passes if name.startswith("select") else negation(passes))), item))
    kept = tuple(each for each in results if each[0] != FALSE)
    return [item for _, item in kept] if all(test == TRUE for test, _ in kept) else Selection(kept)


def apply_test(run: Evaluation, name: str, arguments: list[Symbol], options: dict[str, Symbol]) -> Symbol:
    if name in ("is_state", "is_state_attr", "has_value", "is_number"):
        return apply_function(run, name, arguments, options)
    if name in ("search", "match"):
        if options:
            return boolean(UNSURE)
        arguments = list(map(finite, arguments))
    return run.each(lambda *values: boolean(_test(name, list(values))), *arguments)


def _test(name: str, arguments: list[Symbol]) -> Expr:
    match name, arguments:
        case _, [left, right] if name in _RELATIONS:
            return compare(_RELATIONS[name], left, right)
        case ("in", [item, container]) | ("contains", [container, item]):
            return contains(container, item)
        case "search" | "match", [str() as text, str() as pattern] if _PLAIN_PATTERN.fullmatch(pattern):
            return TRUE if getattr(re, name)(pattern, text) else FALSE
        case "undefined", [_]:
            return negation(_test("defined", arguments))
        case "defined", [Reading(var)] if var.owner == "event":
            return Compare("==", var, var)
        case _, [Opaque()]:
            return UNSURE
        case "defined", [Reading(subject=subject)] if subject.name != "state":
            return UNSURE
        case "defined", [value]:
            return FALSE if value is UNDEFINED else TRUE
        case "none" | "true" | "false", [value]:
            wanted = {"none": None, "true": True, "false": False}[name]
            return is_exactly(value, wanted)
        case _, [value] if name in _TYPES and (not isinstance(value, Symbolic) or value is UNDEFINED):
            return TRUE if isinstance(value, _TYPES[name]) else FALSE
    return UNSURE


def apply_method(run: Evaluation, name: str, arguments: list[Symbol], options: dict[str, Symbol]) -> Symbol:
    def call(owner: Symbol, *rest: Symbol) -> Symbol:
        match owner, name, rest:
            case Undefined(), _, _:
                raise TemplateFailure
            case str(), "replace", _:
                return computed(_replace, owner, *rest)
            case str(), "format", _ if _PLAIN_FIELDS.fullmatch(owner):
                return computed(owner.format, *rest)
            case str(), _, _ if name in _TEXT_METHODS:
                return computed(
                    getattr(owner, name), *(tuple(each) if isinstance(each, list) else each for each in rest)
                )
            case dict(), "get", [key, *default]:
                return run.each(lambda value: _default(value, (default or [None])[0], False), member(run, owner, key))
            case dict(), "keys" | "values", []:
                return list(getattr(owner, name)())
            case Moment(seconds), "weekday" | "isoweekday", [] if seconds == NOW:
                days = enumerate(WEEKDAYS, name == "isoweekday")
                return cases([(Compare("==", WEEKDAY, constant(day)), int(index)) for index, day in days])
            case Moment(seconds), "strftime", ["%A" | "%a" | "%w" | "%u" as layout] if seconds == NOW:
                names = zip(WEEKDAYS, _DAY_NAMES[layout], strict=True)
                return cases([(Compare("==", WEEKDAY, constant(day)), name) for day, name in names])
            case Span(seconds), "total_seconds", []:
                return seconds
            case Moment(), "timestamp", []:
                return _of_symbols(run, "as_timestamp", [owner])
            case Moment(), "time", []:
                return owner if owner == Moment(NOW) else OPAQUE
            case Moment(seconds), "strftime", ["%H:%M" | "%R"] if seconds == NOW:
                return ClockText()
        return OPAQUE

    return OPAQUE if options else run.each(call, *map(finite, arguments))
