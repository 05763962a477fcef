"""Text to model. Every function raises ExpressionError, which names the place and the cause."""

import re
from collections.abc import Callable
from typing import TypeVar, cast

from msgspec.structs import replace

from workbench.language.events import goes_on, read_event_data, read_event_name, read_triggers
from workbench.language.expression_parser import NO_CONTEXT, Context, ExpressionParser
from workbench.language.home_steps import read_action_call, read_json_value, read_let, read_time_limit
from workbench.language.templates import labels
from workbench.language.tokens import END, ExpressionError
from workbench.model.disturbances import DISTURBANCES
from workbench.model.events import Trigger
from workbench.model.expressions import TRUE, Code, Expr, Value, Var
from workbench.model.machines import Transition
from workbench.model.properties import Property, PropertyKind
from workbench.model.steps import (
    DEFAULT_SHAPE,
    Approval,
    Ask,
    Await,
    AwaitCondition,
    Block,
    Branch,
    Choose,
    Delay,
    Grant,
    Invoke,
    Option,
    Parallel,
    Raise,
    Repeat,
    Require,
    Revoke,
    Script,
    Step,
    Stop,
    ToolCall,
    Updates,
    While,
    Write,
)

T = TypeVar("T")

_ONLY_IN_CODE = re.compile(r"\b(?:forall|exists|sum) ?\(|\bimply\b|\w\[|\)\.\w|\w\(\)")
_CODED_STATE = re.compile(r"\s*(never|always|reachable|eventually|possibly\s+always)\b(.+)", re.IGNORECASE | re.DOTALL)
_CODED_RESPONSE = re.compile(r"(.+?)\bleads to\b(.+?)(?:\bwithin\b(.+))?", re.IGNORECASE | re.DOTALL)


def parse_condition(text: str, context: Context = NO_CONTEXT) -> Expr:
    """Parses a condition. Blank text is the condition that always holds."""
    return _whole(text, context, ExpressionParser.condition) if text.strip() else TRUE


def parse_value(text: str, context: Context = NO_CONTEXT) -> Expr:
    return _whole(text, context, ExpressionParser.value)


def parse_constant(text: str) -> Value:
    return _whole(text, NO_CONTEXT, ExpressionParser.constant)


def parse_variable(text: str, context: Context = NO_CONTEXT) -> Var:
    return _whole(text, context, ExpressionParser.variable)


def parse_steps(text: str, context: Context = NO_CONTEXT) -> tuple[Step, ...]:
    return _whole(text, context, _steps)


def parse_triggers(text: str, context: Context = NO_CONTEXT) -> tuple[Trigger, ...]:
    """Parses a rule's triggers. Blank text has none, which makes a rule level-triggered."""
    return _whole(text, context, read_triggers)


def parse_template_label(text: str, transition: Transition) -> Transition:
    """Read `select i : T; channel! [guard] / updates` as code or, with events or `raise` in it, as any other label."""
    select, sync, start = labels.split_head(text)
    transition = replace(transition, select=select, sync=sync)
    try:
        return labels.with_code(text, start, transition)
    except ExpressionError as error:
        try:
            return parse_label(" " * start + text[start:], transition)
        except ExpressionError:
            raise error from None


def parse_template_condition(text: str) -> Expr:
    return _code_or(text, labels.as_condition, parse_condition)


def parse_template_steps(text: str) -> tuple[Step, ...]:
    return _code_or(text, labels.as_steps, parse_steps)


def _code_or(text: str, keep: Callable[[str], T], parse: Callable[[str], T]) -> T:
    """Read it as code or, failing that, in the language of rules."""
    try:
        return keep(labels.checked(text))
    except ExpressionError as error:
        try:
            return parse(text)
        except ExpressionError:
            raise error from None


def parse_label(text: str, transition: Transition) -> Transition:
    """The transition with the trigger, guard and steps of `event [guard] / steps` or `after 5s [guard] / steps`.

    `at once` in place of the trigger makes it eager.
    """

    def label(parser: ExpressionParser) -> Transition:
        tokens = parser.tokens
        events: list[str] = []
        after = None
        eager = tokens.following.lower() == "once" and bool(tokens.accept("at"))
        if eager:
            tokens.take()
        elif tokens.following not in (END, "[", "/", ",", ".") and tokens.accept("after"):
            after = parser.operand()  # No more than that, because a slash after it starts the steps.
        elif tokens.current not in (END, "[", "/"):
            events.append(read_event_name(parser))
            while tokens.accept(","):
                events.append(read_event_name(parser))
        guard: Expr = TRUE
        if tokens.accept("["):
            guard = parser.condition()
            tokens.expect("]")
        steps = _steps(parser) if tokens.accept("/") else ()
        return replace(transition, events=tuple(events), after=after, guard=guard, steps=steps, eager=eager)

    return _whole(text, NO_CONTEXT, label)


def parse_property(text: str, property_id: str) -> Property:
    """Parses `never C`, `always C`, `reachable C`, `eventually C`, `C leads to C [within T]` or `no deadlock`.

    Each may end in `unless by_hand or dropout or restart`, or some of those.
    """

    def with_exceptions(parser: ExpressionParser) -> Property:
        made, named = claim(parser), list[str]()
        while parser.tokens.accept("or", ",") if named else parser.tokens.accept("unless"):
            named.append(parser.tokens.current.lower())
            if not parser.tokens.accept(*DISTURBANCES):
                raise parser.tokens.error("after 'unless' come by_hand, dropout or restart", 0)
        return replace(made, unless=tuple(each for each in DISTURBANCES if each in named))

    def claim(parser: ExpressionParser) -> Property:
        tokens = parser.tokens
        if tokens.following.lower() == "deadlock" and tokens.accept("no"):
            tokens.take()
            return Property(property_id, "no_deadlock")
        if tokens.following.lower() == "always" and tokens.accept("possibly"):
            tokens.take()
            return Property(property_id, "possibly_always", parser.condition())
        kind = tokens.current.lower()
        if tokens.following != "." and tokens.accept("never", "always", "reachable", "eventually"):
            return Property(property_id, cast(PropertyKind, kind), parser.condition())
        condition = parser.condition()
        if not tokens.accept("leads"):
            raise tokens.error("a property starts with never, always, reachable or eventually, or has 'leads to'", 0)
        tokens.expect("to")
        response = parser.condition()
        return Property(
            property_id, "leads_to", condition, response, parser.value() if tokens.accept("within") else None
        )

    try:
        return _whole(text, NO_CONTEXT, with_exceptions)
    except ExpressionError:
        if not (coded := labels.read_query(text, property_id) or _coded_property(text, property_id)):
            raise
    for each in (coded.condition, coded.response):
        labels.checked(each.text if isinstance(each, Code) else "")
    return coded


def _coded_property(text: str, property_id: str) -> Property | None:
    """Parses a property that only the language of templates can say.

    It has a quantifier, an index or an instance such as `P(1)`. None for any other.
    """
    if not _ONLY_IN_CODE.search(text):
        return None
    if match := _CODED_STATE.fullmatch(text):
        return Property(property_id, cast(PropertyKind, "_".join(match[1].lower().split())), Code(match[2].strip()))
    if match := _CODED_RESPONSE.fullmatch(text):
        within = parse_value(match[3]) if match[3] else None
        return Property(property_id, "leads_to", Code(match[1].strip()), Code(match[2].strip()), within)
    return None


def _whole(text: str, context: Context, read: Callable[[ExpressionParser], T]) -> T:
    parser = ExpressionParser(text, context)
    result = read(parser)
    parser.tokens.expect(END)
    return result


def _steps(parser: ExpressionParser) -> tuple[Step, ...]:
    tokens = parser.tokens
    steps: list[Step] = []
    separated = True
    while tokens.current not in (END, "}"):
        if tokens.accept(";", ","):
            separated = True
        elif separated or tokens.starts_line:
            steps.append(_step(parser))
            separated = False
        else:
            raise tokens.expected("';' or a new line before the next step")
    return tuple(steps)


def _step(parser: ExpressionParser) -> Step:
    tokens = parser.tokens
    verb = "" if tokens.following in (".", ":=", "=") else tokens.current.lower()
    if verb not in _VERBS:
        target = parser.variable()
        if not tokens.accept(":=", "="):
            raise tokens.expected("':=' and the new value")
        return Write(target, parser.value())
    tokens.take()
    return _VERBS[verb](parser)


def _invoke(parser: ExpressionParser) -> Invoke:
    tokens = parser.tokens
    names = [parser.text("a Thing")]
    tokens.expect(".")
    names.append(parser.text("a command"))
    while tokens.accept("."):
        names.append(parser.text("a command"))
    details = parser.text("the details in quotes") if tokens.following != "." and tokens.accept("with") else ""
    return Invoke(".".join(names[:-1]), names[-1], details)


def _call(parser: ExpressionParser) -> ToolCall:
    tokens = parser.tokens
    tool = parser.text("a tool")
    arguments: list[tuple[str, Expr]] = []
    tokens.expect("(")
    while not tokens.accept(")"):
        if arguments:
            tokens.expect(",")
        key = parser.text("an argument's name")
        tokens.expect("=")
        arguments.append((key, parser.value(bare_name=key)))
    capability = parser.text("a capability") if _continues(parser, "needs") else ""
    jurisdiction = parser.text("a jurisdiction").lower() if _continues(parser, "in") else ""
    return ToolCall(tool, tuple(arguments), capability, jurisdiction)


def _continues(parser: ExpressionParser, word: str) -> bool:
    """Take the word, unless it is a name that begins the next step."""
    return parser.tokens.following not in (".", ":=", "=") and parser.tokens.accept(word)


def _grant(parser: ExpressionParser) -> Grant:
    capability = parser.text("a capability")
    return Grant(capability, parser.text("a shape") if parser.tokens.accept("as") else DEFAULT_SHAPE)


def _wait(parser: ExpressionParser) -> Delay | Await | AwaitCondition:
    tokens = parser.tokens
    wait: Await | AwaitCondition
    if tokens.accept("for"):
        wait = Await(_block(parser, read_triggers))
    elif tokens.accept("until"):
        wait = AwaitCondition(parser.condition())
    else:
        seconds, unknown = read_time_limit(parser)
        return Await((), seconds, unknown=unknown) if unknown or seconds is None else Delay(seconds)
    if not tokens.accept("within"):
        return wait
    (timeout, unknown), stops = read_time_limit(parser), tokens.accept("else")
    if stops:
        tokens.expect("stop")
    return replace(wait, timeout=timeout, stops=stops, unknown=unknown)


def _choose(parser: ExpressionParser) -> Choose:
    options = []
    while parser.tokens.accept("when"):
        options.append(Option(parser.condition(), _block(parser, _steps)))
    return Choose(tuple(options), _block(parser, _steps) if parser.tokens.accept("else") else ())


def _repeat(parser: ExpressionParser) -> Repeat:
    tokens = parser.tokens
    if tokens.current == "{":
        steps = _block(parser, _steps)
        tokens.expect("until")
        return Repeat(steps, until=parser.condition())
    if goes_on(parser, "for"):
        tokens.expect("each")
        return Repeat(items=read_json_value(parser), then=_block(parser, _steps))
    count = read_json_value(parser)
    tokens.expect("times")
    return Repeat(_block(parser, _steps), count)


def _parallel(parser: ExpressionParser) -> Parallel:
    branches = []
    while parser.tokens.current == "{":
        branches.append(_block(parser, _steps))
    return Parallel(tuple(branches))


def _sequence(parser: ExpressionParser) -> Block:
    if tolerant := goes_on(parser, "despite"):
        parser.tokens.expect("errors")
    return Block(_block(parser, _steps), tolerant)


def _block(parser: ExpressionParser, read: Callable[[ExpressionParser], T]) -> T:
    parser.tokens.expect("{")
    parser.descend()
    content = read(parser)
    parser.descend(-1)
    parser.tokens.expect("}")
    return content


def _branch(parser: ExpressionParser) -> Branch:
    condition, then = parser.condition(), _block(parser, _steps)
    return Branch(condition, then, _block(parser, _steps) if parser.tokens.accept("else") else ())


_VERBS: dict[str, Callable[[ExpressionParser], Step]] = {
    "invoke": _invoke,
    "call": _call,
    "approve": lambda parser: Approval(parser.text("an approval class")),
    "ask": lambda parser: Ask(parser.text("an approval class")),
    "grant": _grant,
    "revoke": lambda parser: Revoke(parser.text("a capability")),
    "raise": lambda parser: Raise(read_event_name(parser), read_event_data(parser)),
    "wait": _wait,
    "if": _branch,
    "do": read_action_call,
    "let": read_let,
    "require": lambda parser: Require(parser.condition()),
    "choose": lambda parser: _block(parser, _choose),
    "repeat": _repeat,
    "parallel": lambda parser: _block(parser, _parallel),
    "sequence": _sequence,
    "while": lambda parser: While(parser.condition(), _block(parser, _steps)),
    "stop": lambda parser: Stop(parser.text("a rule") if parser.tokens.current[:1] in ('"', "'") else ""),
    "code": lambda parser: Updates(parser.text("the code in quotes")),
    "script": lambda parser: Script(parser.text("the script in quotes")),
}
