"""Model to text. Parsing what is printed gives back what was printed."""

import json
import re
from collections.abc import Iterable, Sequence
from decimal import Context as DecimalContext
from fractions import Fraction
from functools import lru_cache

from workbench.language.calls import RESERVED
from workbench.language.expression_parser import ARGUMENTS, NO_CONTEXT, Context
from workbench.language.templates.labels import QUANTIFIERS, on_one_line
from workbench.language.tokens import is_word
from workbench.model.events import DAY, TIME_OF_DAY, At, Becomes, Change, Event, Every, Hold, HomeTrigger, Trigger
from workbench.model.expressions import (
    MAX_DIGITS,
    TRUE,
    And,
    Arithmetic,
    CallFilter,
    Calls,
    Code,
    Compare,
    Conditional,
    Expr,
    HomeCondition,
    InState,
    Not,
    Number,
    Or,
    Predicate,
    Template,
    ToolSet,
    Unknown,
    Value,
    Var,
    number,
)
from workbench.model.machines import Transition
from workbench.model.properties import Property
from workbench.model.steps import (
    DEFAULT_SHAPE,
    ActionCall,
    Announce,
    Approval,
    Ask,
    Atomic,
    Await,
    AwaitCondition,
    Block,
    Branch,
    Choose,
    Delay,
    Grant,
    Invoke,
    Let,
    Parallel,
    Raise,
    Repeat,
    Require,
    Revoke,
    Script,
    Step,
    Stop,
    ToolCall,
    Turn,
    Updates,
    While,
    Write,
)

_OR, _AND, _NOT, _COMPARE, _SUM, _PRODUCT, _ATOM = range(7)
_SPECIAL = re.compile('[\\\\"`\x00-\x1f\x7f\x85\u2028\u2029\ud800-\udfff]')
_ESCAPES = {"\\": "\\\\", "\n": "\\n", "\r": "\\r", "\t": "\\t"}
_PREDICATE_SCOPES = ("capability", "authority", "latency", "budget", "jurisdiction")


def quote(text: str, mark: str = '"') -> str:
    if not _SPECIAL.search(text):
        return f"{mark}{text}{mark}"

    def escape(match: re.Match[str]) -> str:
        character = match[0]
        if character in '"`':
            return "\\" + character if character == mark else character
        return _ESCAPES.get(character) or f"\\u{ord(character):04x}"

    return mark + _SPECIAL.sub(escape, text) + mark


def in_sentence(title: str) -> str:
    """Quotes a title of several words, or it would run into the others."""
    return quote(title) if " " in title else title


def shortened(text: str, most: int = 80) -> str:
    """Shortens text to one line, for quoting in a sentence."""
    text = " ".join(filter(None, map(str.strip, text.splitlines())))
    return text if len(text) <= most else text[: most - 1] + "…"


@lru_cache(maxsize=4096)
@lru_cache(maxsize=1024)
def show_name(name: str) -> str:
    return name if is_word(name) else quote(name, "`")


def show_number(amount: Number) -> str:
    """Prints a number exactly: as an integer, a decimal, or a fraction."""
    return show_value(number(amount))


def show_value(value: Value) -> str:
    match value.kind:
        case "text":
            return quote(value.data)
        case "integer":
            return str(value.data)
        case "boolean":
            return "true" if value.data else "false"
        case "real":
            return _show_real(value.data)
        case "interval":
            return f"interval({show_number(value.data[0])}, {show_number(value.data[1])})"
        case "jurisdiction":
            return f"jurisdiction({quote(value.data)})"
        case "null" | "unset":
            return value.kind


def show_variable(var: Var, context: Context = NO_CONTEXT) -> str:
    """Prints a variable. A Thing's properties always carry its name; a tenant's are bare in its own rules."""
    if var.scope == "thing":
        return f"{show_event(var.owner)}.{show_name(var.name)}"
    name = show_name(var.name)
    if var.scope == "env":
        return f"env.{name}"
    if var.scope == "argument":
        return name
    if var.scope == "shared":
        return name if context == NO_CONTEXT else f"shared({name})"
    prefix = "" if var.owner == context.tenant else f"tenant({show_name(var.owner)})."
    if var.scope == "tenant":
        return prefix + name
    if var.scope in _PREDICATE_SCOPES:
        return f"{prefix}{var.scope}({name})" if var.name else prefix + var.scope
    return var.name


def show(expression: Expr, context: Context = NO_CONTEXT) -> str:
    return _show(expression, context, _OR)


def show_step(step: Step, context: Context = NO_CONTEXT) -> str:
    match step:
        case Write(target, value):
            return f"{show_variable(target, context)} := {_show_right_side(value, context)}"
        case Invoke(thing, command, details):
            given = f" with {_quote_json(details)}" if details else ""
            return f"invoke {show_event(thing)}.{show_name(command)}{given}"
        case ToolCall(tool, arguments, capability, jurisdiction):
            clauses = _show_clauses(("needs", capability), ("in", jurisdiction))
            return f"call {show_name(tool)}({show_arguments(arguments, context)}){clauses}"
        case Ask(category):
            return f"ask {show_name(category)}"
        case Revoke(capability):
            return f"revoke {show_name(capability)}"
        case Announce(message):
            return f"announce {quote(message.text)}"
        case Approval(category):
            return f"approve {show_name(category)}"
        case Grant(capability, shape):
            return f"grant {show_name(capability)}" + ("" if shape == DEFAULT_SHAPE else f" as {show_name(shape)}")
        case Raise(event, data):
            return f"raise {show_event(event)}{_show_data(data, context)}"
        case Delay(seconds):
            return f"wait {show_seconds(seconds)}"
        case Branch(condition, then, otherwise):
            text = f"if {show(condition, context)} {{ {show_steps(then, context)} }}"
            return f"{text} else {{ {show_steps(otherwise, context)} }}" if otherwise else text
        case Await(triggers, _, stops, unknown):
            if unknown and not triggers and not stops:
                return f"wait {_show_time_limit(step)}"
            return f"wait for {{ {show_triggers(triggers, context)} }}{_show_timeout(step)}"
        case AwaitCondition(condition):
            return f"wait until {show(condition, context)}{_show_timeout(step)}"
        case ActionCall():
            return _show_call(step)
        case Let(name, given):
            return f"let {show_name(name)} = {show_json(given)}"
        case Require(condition):
            return f"require {show(condition, context)}"
        case Choose(options, otherwise):
            arms = [f"when {show(each.condition, context)} {_show_block(each.then, context)}" for each in options]
            rest = f" else {_show_block(otherwise, context)}" if otherwise else ""
            return f"choose {{ {' '.join(arms)}{rest} }}"
        case Repeat(then, count, items, until):
            if until is not None:
                return f"repeat {_show_block(then, context)} until {show(until, context)}"
            rounds = f"for each {show_json(items)}" if items else f"{show_json(count)} times"
            return f"repeat {rounds} {_show_block(then, context)}"
        case Parallel(branches):
            return f"parallel {{ {' '.join(_show_block(each, context) for each in branches)} }}"
        case Block(then, tolerant):
            return f"sequence {'despite errors ' * tolerant}{_show_block(then, context)}"
        case While(condition, then):
            return f"while {show(condition, context)} {{ {show_steps(then, context)} }}"
        case Turn():
            return "let others run"
        case Stop(rule):
            return f"stop {quote(rule)}" if rule else "stop"
        case Updates(text):
            return f"code {quote(text)}"
        case Script(text):
            return f"script {quote(text)}"
        case Atomic(then):
            return show_steps(then, context)


def show_steps(steps: Iterable[Step], context: Context = NO_CONTEXT, separator: str = "; ") -> str:
    return separator.join(show_step(step, context) for step in steps)


def show_arguments(arguments: Iterable[tuple[str, Expr]], context: Context = NO_CONTEXT) -> str:
    def shown(key: str, value: Expr) -> str:
        same_name = isinstance(value, Var) and value.name == key
        return show(value, context) if same_name else _show_right_side(value, context)

    return ", ".join(f"{show_name(key)} = {shown(key, value)}" for key, value in arguments)


def show_call_filter(calls: CallFilter) -> str:
    tools = " or ".join(map(_show_tools, calls.tools))
    where = "" if calls.where == TRUE else f" where {show(calls.where, ARGUMENTS)}"
    return tools + _show_clauses(("by", calls.agent)) + where + _show_clauses(("without", calls.without))


def _show_tools(tools: ToolSet) -> str:
    if tools.kind == "named":
        return quote(tools.name, "`") if tools.name.lower() in RESERVED else show_name(tools.name)
    return f"{tools.kind.replace('_', ' ')} {show_name(tools.name)}" if tools.name else tools.kind


def _show_clauses(*clauses: tuple[str, str]) -> str:
    return "".join(f" {word} {show_name(name)}" for word, name in clauses if name)


def _show_tenant(tenant: str, context: Context) -> str:
    return "" if tenant in ("", context.tenant) else f"tenant({show_name(tenant)})."


def show_trigger(trigger: Trigger, context: Context = NO_CONTEXT) -> str:
    match trigger:
        case Change(variable, source, target, not_source, not_target, whole, hold):
            lists = (("from", source), ("from not", not_source), ("to", target), ("to not", not_target))
            limits = "".join(f" {word} {' or '.join(map(show_value, values))}" for word, values in lists if values)
            text = f"{show_variable(variable, context)} {'updates' if whole else 'changes'}{limits}{_show_hold(hold)}"
        case Becomes(condition, hold):
            text = f"{show(condition, context)} becomes true{_show_hold(hold)}"
        case HomeTrigger(kind, settings=settings):
            text = f"trigger {show_event(kind)}" + (f" with {_quote_json(settings)}" if settings else "")
        case Event(name, data):
            text = f"event {show_event(name)}{_show_data(data, context)}"
        case At(seconds, "midnight"):
            text = f"at {show_time_of_day(seconds)}"
        case At(seconds, origin):
            text = f"{origin} {'-' if seconds < 0 else '+'} {show_seconds(abs(seconds))}" if seconds else origin
        case Every(period, offset):
            text = f"every {show_seconds(period)}" + (f" plus {show_seconds(offset)}" if offset else "")
    return f"{text} as {quote(trigger.id)}" if trigger.id else text


def show_triggers(triggers: Iterable[Trigger], context: Context = NO_CONTEXT, separator: str = "; ") -> str:
    return separator.join(show_trigger(trigger, context) for trigger in triggers)


def show_time_of_day(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}" + (f":{seconds % 60:02}" if seconds % 60 else "")


def show_seconds(seconds: Number) -> str:
    return show_duration(number(seconds))


def show_event(event: str) -> str:
    is_plain = all(map(is_word, event.split("."))) if "." in event else is_word(event)
    return event if is_plain else quote(event, "`")


def show_duration(seconds: Expr) -> str:
    """Prints a duration, a constant one in the largest unit that keeps it whole."""
    for unit, size in (("h", 3600), ("min", 60)):
        if isinstance(seconds, Value) and seconds.kind == "integer" and seconds.data > 0 and seconds.data % size == 0:
            return f"{seconds.data // size}{unit}"
    text = _show(seconds, NO_CONTEXT, _ATOM)
    return text + "s" if isinstance(seconds, Value) and text[-1].isdigit() and not text.endswith(".0") else text


def as_written(condition: Expr) -> str:
    """As `show`, but code stands without the mark that sets it apart in a file."""
    return on_one_line(condition.text) if isinstance(condition, Code) else show(condition)


def steps_as_written(steps: Sequence[Step]) -> str:
    return on_one_line(steps[0].text) if len(steps) == 1 and isinstance(steps[0], Updates) else show_steps(steps)


def show_occasion(transition: Transition) -> str:
    """What the transition waits for: its events, a time, or nothing at all."""
    if transition.after is not None:
        return f"after {show_duration(transition.after)}"
    return "at once" if transition.eager else ", ".join(map(show_event, transition.events))


def show_label(transition: Transition) -> str:
    """Prints `event [guard] / steps`, without the transition's prose label."""
    parts = (
        f"select {on_one_line(transition.select)};" if transition.select else "",
        on_one_line(transition.sync),
        show_occasion(transition),
        f"[{as_written(transition.guard)}]" if transition.guard != TRUE else "",
        f"/ {steps_as_written(transition.steps)}" if transition.steps else "",
    )
    return " ".join(filter(None, parts))


def show_property(claim: Property) -> str:
    return _show_claim(claim) + (f" unless {' or '.join(claim.unless)}" if claim.unless else "")


def _show_claim(claim: Property) -> str:
    if claim.kind == "no_deadlock":
        return "no deadlock"
    condition, response = as_written(claim.condition), as_written(claim.response)
    if claim.is_query and claim.kind in (*QUANTIFIERS, "leads_to") and claim.within is None:
        return f"{condition} --> {response}" if claim.kind == "leads_to" else f"{QUANTIFIERS[claim.kind]} {condition}"
    if claim.kind != "leads_to":
        return f"{claim.kind.replace('_', ' ')} {condition}"
    deadline = "" if claim.within is None else f" within {show_duration(claim.within)}"
    return f"{condition} leads to {response}{deadline}"


def _quote_json(text: str) -> str:
    """Puts JSON text in single quotes, which spares a backslash before each of its double ones."""
    return quote(text, "'" if '"' in text and "'" not in text else '"')


def show_json(text: str) -> str:
    """Text, a whole number or a truth as a constant, and any other JSON value after the word `json`."""
    data = json.loads(text)
    if isinstance(data, str):
        return _quote_json(data)
    return text if isinstance(data, int | None) else f"json {_quote_json(text)}"


def _show_call(call: ActionCall) -> str:
    parts = (
        f"do {show_event(call.action)}" + (f"({', '.join(map(show_event, call.entities))})" if call.entities else ""),
        call.target and f"at {_quote_json(call.target)}",
        call.data and f"with {_quote_json(call.data)}",
        call.response and f"into {show_name(call.response)}",
        "despite errors" * call.tolerant,
    )
    return " ".join(filter(None, parts))


def _show_block(steps: Iterable[Step], context: Context) -> str:
    return f"{{ {show_steps(steps, context)} }}"


def _show_timeout(wait: Await | AwaitCondition) -> str:
    limit = _show_time_limit(wait)
    return limit and f" within {limit}" + " else stop" * wait.stops


def _show_time_limit(wait: Await | AwaitCondition) -> str:
    seconds = "" if wait.timeout is None else show_seconds(wait.timeout)
    if not wait.unknown:
        return seconds
    word = "template" if "{{" in wait.unknown or "{%" in wait.unknown else "unknown"
    return f"{word}({_quote_json(wait.unknown)})" + (seconds and f" at most {seconds}")


def _show_hold(hold: Hold) -> str:
    return " for unknown" if hold is None else f" for {show_seconds(hold)}" if hold else ""


def _show_data(data: tuple[tuple[str, Expr], ...], context: Context) -> str:
    def shown(value: Expr) -> str:
        if isinstance(value, Value) and value.kind == "text":
            return _quote_json(value.data)
        return _show_right_side(value, context)

    entries = ", ".join(f"{show_name(key)} = {shown(value)}" for key, value in data)
    return f"({entries})" if data else ""


def _show(expression: Expr, context: Context, least: int) -> str:
    text, level = _text_and_level(expression, context)
    return text if level >= least else f"({text})"


def _text_and_level(expression: Expr, context: Context) -> tuple[str, int]:
    match expression:
        case Value():
            text = show_value(expression)
            return text, _PRODUCT if expression.is_number and ("/" in text or expression.data < 0) else _ATOM
        case Var():
            return show_variable(expression, context), _ATOM
        case Compare("==", Var() as var, right) if right == TRUE:
            return show_variable(var, context), _ATOM
        case Compare(operator, left, Value("integer", seconds)) if left == TIME_OF_DAY and 0 <= seconds < DAY:
            return f"{show(left)} {operator} {show_time_of_day(seconds)}", _COMPARE
        case Compare(operator, left, right):
            shown = _show_right_side(right, context) if operator in ("==", "!=") else _show(right, context, _SUM)
            return f"{_show(left, context, _SUM)} {operator} {shown}", _COMPARE
        case Arithmetic(operator, left, right):
            level = _SUM if operator in "+-" else _PRODUCT
            return f"{_show(left, context, level)} {operator} {_show(right, context, level + 1)}", level
        case Conditional(test, then, otherwise):
            values = (_show_right_side(each, context) for each in (then, otherwise))
            return f"if({show(test, context)}, {', '.join(values)})", _ATOM
        case Not(operand):
            return f"not {_show(operand, context, _ATOM)}", _NOT
        case And(operands):
            return " and ".join(_show(operand, context, _NOT) for operand in operands), _AND
        case Or(operands):
            return " or ".join(_show(operand, context, _AND) for operand in operands), _OR
        case InState(machine, state):
            return f"{show_name(machine)} is {show_event(state)}", _COMPARE
        case Code(text):
            return f"code({quote(text)})", _ATOM
        case Template(text):
            return f"template({_quote_json(text)})", _ATOM
        case HomeCondition(text):
            return f"condition({_quote_json(text)})", _ATOM
        case Unknown(text):
            return f"unknown({quote(text)})", _ATOM
        case Predicate(name, tenant, arguments):
            return f"{_show_tenant(tenant, context)}{name}({', '.join(map(show_value, arguments))})", _ATOM
        case Calls(measure, counted, since, per, tenant):
            text = show_call_filter(counted) + (f" since {show_call_filter(since)}" if since else "")
            text += "" if per is None else f" per {show_seconds(per)}"
            return f"{_show_tenant(tenant, context)}{measure}({text})", _ATOM


def _show_right_side(value: Expr, context: Context) -> str:
    # A bare name is refused there, since it is usually text without its quotes.
    return _show(value, NO_CONTEXT if isinstance(value, Var) and value.scope == "tenant" else context, _SUM)


def _show_real(amount: Fraction) -> str:
    if abs(amount) < 1e308:
        shortest = repr(float(amount))
        if Fraction(shortest) == amount:
            return shortest
        if Fraction(float(amount)) == amount:
            return shortest + "f"
    decimal = DecimalContext(prec=MAX_DIGITS).divide(amount.numerator, amount.denominator)
    if Fraction(decimal) != amount:
        return f"{amount.numerator}/{amount.denominator}"
    text = str(decimal).lower()
    return text if "." in text or "e" in text else text + ".0"
