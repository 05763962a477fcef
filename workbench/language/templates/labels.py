"""The one-line form of a template's transition, and of a query. Code is checked only as far as its syntax."""

import re

from msgspec.structs import replace

from workbench.language.templates.syntax import CodeError
from workbench.language.tokens import ExpressionError
from workbench.model.expressions import TRUE, Code, Expr
from workbench.model.machines import Transition
from workbench.model.properties import Property, PropertyKind
from workbench.model.steps import Step, Updates

QUANTIFIERS: dict[PropertyKind, str] = {
    "always": "A[]",
    "reachable": "E<>",
    "eventually": "A<>",
    "possibly_always": "E[]",
}
NO_QUERY = "? "  # It marks text that stood in place of a query, and that must not be taken for a condition.
COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)

_QUERY = re.compile(r"\s*([AE])\s*(\[\s*\]|<\s*>)")
_SELECT = re.compile(r"\s*select\s+([^;]*);")
_CHANNEL = re.compile(r"\s*[^\W\d]\w*")


def on_one_line(code: str) -> str:
    def closed(match: re.Match[str]) -> str:
        return match[0] if match[0][1] == "*" else f"/* {match[0][2:].replace('*/', '* /').strip()} */"

    return " ".join(COMMENT.sub(closed, code).split())


def is_blank(code: str) -> bool:
    return not COMMENT.sub("", code).strip()


def as_condition(code: str) -> Expr:
    return TRUE if is_blank(code) else Code(code.strip())


def as_steps(code: str) -> tuple[Step, ...]:
    return () if is_blank(code) else (Updates(code.strip()),)


def checked(code: str, start: int = 0) -> str:
    """Checks the syntax of code. Raises ExpressionError, at `start`, unless the code is a list of expressions."""
    from workbench.language.templates.parser import parse_terms

    try:
        parse_terms(code)
    except CodeError as error:
        raise ExpressionError(error.message, start) from None
    return code


def split_head(label: str) -> tuple[str, str, int]:
    """The `select i : id_t;` and the `channel[i]!` that a label may begin with, and where the rest of it starts."""
    select = _SELECT.match(label)
    start = select.end() if select else 0
    chosen = select[1].strip() if select else ""
    if name := _CHANNEL.match(label, start):
        end = name.end()
        while label[end:].lstrip().startswith("[") and (closing := _closing(label, label.index("[", end))):
            end = closing + 1
        mark = label[end:].lstrip()[:1]
        if mark in ("!", "?"):
            return chosen, checked(label[start:end].strip(), start) + mark, label.index(mark, end) + 1
    return chosen, "", start


def with_code(label: str, start: int, transition: Transition) -> Transition:
    """The transition with the `[guard] / updates` that the label has from `start` on."""
    guard = ""
    if label[start:].lstrip().startswith("["):
        opening = label.index("[", start)
        if not (closing := _closing(label, opening)):
            raise ExpressionError("this '[' is not closed", opening)
        guard, start = checked(label[opening + 1 : closing], opening + 1), closing + 1
    rest = label[start:].strip()
    if rest and rest[0] != "/":
        raise ExpressionError("expected a guard in [ ], or '/' and the updates", start)
    steps = as_steps(checked(rest[1:], start))
    return replace(transition, events=(), after=None, eager=False, guard=as_condition(guard), steps=steps)


def read_query(text: str, property_id: str) -> Property | None:
    """Reads `A[] p`, `E<> p`, `A<> p`, `E[] p` or `p --> q`. None for any other text."""
    if match := _QUERY.match(text):
        written = match[1] + "".join(match[2].split())
        (kind,) = (kind for kind, quantifier in QUANTIFIERS.items() if quantifier == written)
        return Property(property_id, kind, as_condition(text[match.end() :]), is_query=True)
    premise, arrow, response = text.partition("-->")
    if not arrow or premise.count('"') % 2 or premise.count("'") % 2:
        return None
    return Property(property_id, "leads_to", as_condition(premise), as_condition(response), is_query=True)


def _closing(text: str, opening: int) -> int:
    depth = 0
    for position in range(opening, len(text)):
        depth += (text[position] == "[") - (text[position] == "]")
        if not depth:
            return position
    return 0
