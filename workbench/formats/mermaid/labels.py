"""Text inside a diagram: its escapes, and which labels are ours and which are prose."""

import html
import re
from collections.abc import Container

from msgspec.structs import replace

from workbench.language.parsing import parse_label
from workbench.language.printing import show_label
from workbench.language.tokens import ExpressionError
from workbench.model.expressions import Var, shared, variables_in
from workbench.model.machines import StateKind, Transition
from workbench.model.steps import Branch, Invoke, Raise, Script, Write, flatten

_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_ENTITY = re.compile(r"#([0-9]{1,7}|[A-Za-z]\w{1,30});")
# Mermaid takes any line that has "direction LR" in it for that statement.
_UNSAFE = re.compile(
    r'[#;:%"`{}\x00-\x09\x0b-\x1f\x7f\x85\xa0\u2028\u2029\u3000]|<(?![ =])|&(?=\w)|d(?=irection\s)', re.IGNORECASE
)
_QUOTED_OR_MARK = re.compile(r"""`(?:[^`\\]|\\.)*`|"(?:[^"\\]|\\.)*"|:=|;""")
_PLAIN_TEXT = re.compile(r'"[^\'"\\]*"')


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
    """In the spellings of our language that need no escape. Prose is shown only when there is nothing else."""

    def respell(match: re.Match[str]) -> str:
        if _PLAIN_TEXT.fullmatch(match[0]):
            return f"'{match[0][1:-1]}'"
        return {":=": "=", ";": ","}.get(match[0], match[0])

    return _QUOTED_OR_MARK.sub(respell, show_label(transition)) or transition.label.strip()


def with_label(arrow: Transition, text: str, source: StateKind, declared: Container[Var]) -> Transition:
    """Prose that only happens to parse, such as "after login" or "yes" out of a choice, stays prose."""
    try:
        parsed = parse_label(text, arrow)
    except ExpressionError:
        return replace(arrow, label=text)
    waits = parsed.events or parsed.after is not None
    accidental = (
        (waits and source not in ("normal", "parallel", "join"))
        or text.startswith(("'", '"'))
        or (parsed.after is not None and any(var not in declared for var in variables_in(parsed.after)))
        or (shared("else") in variables_in(parsed.guard) and shared("else") not in declared)
        or not all(isinstance(step, Write | Branch | Raise | Invoke | Script) for step in flatten(parsed.steps))
        or parsed == arrow
    )
    return replace(arrow, label=text) if accidental else parsed
