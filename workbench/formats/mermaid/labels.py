"""Text inside a diagram: its escapes, and which labels are ours and which are prose."""

import html
import re
from collections.abc import Collection, Container, Iterable

from msgspec.structs import replace

from workbench.language.parsing import parse_condition, parse_label, parse_steps
from workbench.language.printing import show_label
from workbench.language.tokens import ExpressionError
from workbench.model.expressions import TRUE, Expr, Unknown, Var, shared, variables_in
from workbench.model.machines import State, StateKind, Transition
from workbench.model.steps import Branch, Invoke, Raise, Script, Step, Write, flatten

LABEL = "mermaid.label"  # The key under which a transition keeps its label as it was written.

_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_ENTITY = re.compile(r"#([0-9]{1,7}|[A-Za-z]\w{1,30});")
# Mermaid takes any line that has "direction LR" in it for that statement.
_UNSAFE = re.compile(
    r'[#;:%"`{}\x00-\x09\x0b-\x1f\x7f\x85\xa0\u2028\u2029\u3000]|<(?![ =])|&(?=\w)|d(?=irection\s)', re.IGNORECASE
)
_QUOTED_OR_MARK = re.compile(r"""`(?:[^`\\]|\\.)*`|"(?:[^"\\]|\\.)*"|:=|;""")
_PLAIN_TEXT = re.compile(r'"[^\'"\\]*"')
# A slash starts the steps if a space or a bracket stands beside it, or code follows it. So "and/or" is prose.
_PARTS = re.compile(
    r"(?P<trigger>(?:[^\[/]|/(?<![\s)]/)(?!\s|[\w.]++\s*+(?:[-+*:]?=|\+\+|--|\()))*+)"
    r"(?:\[(?P<guard>(?:[^][]|\[[^][]*+\])*+)\]\s*+)?+(?:/(?P<steps>.*+))?+",
    re.DOTALL,
)
_CALL = re.compile(r"([\w.]++)\s*+\([^()]*+\)")
_ASSIGNED = re.compile(r"(?<!\w)(\w++)\s*+(?:[-+*:]?=(?!=)|\+\+|--)")
_HANDLER = re.compile(r"(?:on[ _]?)?(?:(?P<entry>entry|enter)|exit)\s*+[/:](?P<steps>.*+)", re.IGNORECASE)
_STEP = re.compile(r"""(?:"[^"]*+"|'[^']*+'|\([^()]*+\)|\{[^{}]*+\}|[^,;\n])++""")
_CHANGE = re.compile(
    r"(?P<name>[\w.]++)\s*+(?:(?P<step>\+\+|--)|(?P<sign>[-+*/])=(?P<amount>.++))|(?P<before>\+\+|--)(?P<after>[\w.]++)"
)
_FOREIGN_SIGN = re.compile(r""""[^"]*+"|'[^']*+'|&++|\|++|[=!]==|[≤≥≠]""")
_SIGNS = {"&": "&&", "|": "||", "===": "==", "!==": "!=", "≤": "<=", "≥": ">=", "≠": "!="}


def escape(text: str) -> str:
    return _UNSAFE.sub(lambda match: f"#{ord(match[0])};", text).replace("\n", "<br>").replace("[[", "#91;[")


def unescape(text: str) -> str:
    def character(match: re.Match[str]) -> str:
        if match[1].isdigit() and int(match[1]) < 0xA0:  # HTML would drop or replace the control characters.
            return chr(int(match[1]))
        entity = f"&#{match[1]};" if match[1].isdigit() else f"&{match[1]};"
        return match[0] if html.unescape(entity).endswith(";") else html.unescape(entity)

    return _ENTITY.sub(character, _BREAK.sub("\n", text))


def label_of(transition: Transition) -> str:
    """The text on a transition's arrow. Prose is shown only when there is nothing else."""
    return respelled(show_label(transition)) or transition.label.strip()


def respelled(text: str) -> str:
    """The text in those spellings of our language that need no escape."""

    def respell(match: re.Match[str]) -> str:
        if _PLAIN_TEXT.fullmatch(match[0]):
            return f"'{match[0][1:-1]}'"
        return {":=": "=", ";": ","}.get(match[0], match[0])

    return _QUOTED_OR_MARK.sub(respell, text)


def with_label(arrow: Transition, text: str, source: StateKind, declared: Container[Var]) -> Transition:
    """Reads `event [guard] / steps`. Of a label that is not all in our language, each part is read by itself."""
    if parsed := _parsed(text, arrow, source, declared):
        return parsed
    parts = _PARTS.fullmatch(text.strip())
    if not parts or not (parts["guard"] or parts["steps"]):
        call = _CALL.fullmatch(text.strip())
        if call and (parsed := _parsed(call[1], arrow, source, declared)):
            return parsed
        may_write = any(shared(match[1]) in declared for match in _ASSIGNED.finditer(text))
        return replace(arrow, label=text, steps=(Script(text),) if may_write else ())
    trigger = parts["trigger"].strip()
    call = _CALL.fullmatch(trigger)
    triggered = _parsed(call[1] if call else trigger, arrow, source, declared)
    guard = _guard(parts["guard"], declared) if parts["guard"] else TRUE
    steps = steps_in(parts["steps"] or "")
    if trigger and not triggered:
        return replace(arrow, label=text, guard=TRUE if isinstance(guard, Unknown) else guard, steps=steps)
    if isinstance(guard, Unknown) and not trigger:
        return replace(arrow, label=text, steps=steps)
    return replace(triggered or arrow, guard=guard, steps=steps)


def steps_in(text: str) -> tuple[Step, ...]:
    """Reads the steps of a label. What is not understood is kept as a script, which may write any variable."""
    steps: list[Step] = []
    for piece in filter(None, (match[0].strip() for match in _STEP.finditer(text))):
        if change := _CHANGE.fullmatch(piece):
            name, sign = change["name"] or change["after"], change["sign"] or change["step"] or change["before"]
            spelled = f"{name} := {name} {sign[0]} ({change['amount'] or 1})"
        else:
            spelled = piece
        try:
            parsed = parse_steps(spelled)
        except ExpressionError:
            parsed = ()
        steps += parsed if parsed and _fit_a_machine(parsed) else [Script(piece)]
    return tuple(steps)


def with_description(state: State, declared: Collection[Var]) -> tuple[State, list[Transition]]:
    """Takes `entry / steps` and `exit / steps` out of its label. So it does with `event / steps`, which gives a
    transition that stays in the state, if the diagram has variables for such steps to write.
    """
    prose, reactions = [], []
    for line in state.label.split("\n") if state.kind in ("normal", "parallel", "final") else [state.label]:
        if handler := _HANDLER.fullmatch(line.strip()):
            steps = steps_in(handler["steps"])
            entry, leaving = (steps, ()) if handler["entry"] else ((), steps)
            state = replace(state, entry=state.entry + entry, exit=state.exit + leaving)
        elif declared and (found := with_label(Transition("", state.id, ()), line, state.kind, declared)).steps:
            reactions.append(replace(found, events=(), label=line) if found.events == ("do",) else found)
        else:
            prose.append(line)
    return replace(state, label="\n".join(prose)), reactions


def _parsed(text: str, arrow: Transition, source: StateKind, declared: Container[Var]) -> Transition | None:
    """The transition with a label in our language, or None.

    Prose that only happens to parse, such as "after login" or "yes" out of a choice, is not taken.
    """
    try:
        parsed = parse_label(text, arrow)
    except ExpressionError:
        return None
    waits = parsed.events or parsed.after is not None
    accidental = (
        (waits and source not in ("normal", "parallel", "join"))
        or text.startswith(("'", '"'))
        or (parsed.after is not None and any(var not in declared for var in variables_in(parsed.after)))
        or _is_else(parsed.guard, declared)
        or not _fit_a_machine(parsed.steps)
        or parsed == arrow
    )
    return None if accidental else parsed


def _guard(text: str, declared: Container[Var]) -> Expr:
    try:
        guard = parse_condition(_FOREIGN_SIGN.sub(lambda match: _SIGNS.get(match[0], match[0]), text))
    except ExpressionError:
        return Unknown(text.strip())
    return Unknown(text.strip()) if _is_else(guard, declared) else guard


def _is_else(guard: Expr, declared: Container[Var]) -> bool:
    return shared("else") in variables_in(guard) and shared("else") not in declared


def _fit_a_machine(steps: Iterable[Step]) -> bool:
    return all(isinstance(step, Write | Branch | Raise | Invoke | Script) for step in flatten(steps))
