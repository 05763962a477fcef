"""Reads one command, in the syntax of Maude and MaudeSE. Terms stay text: only their module can parse them."""

import difflib
import re
from typing import Literal, TypeAlias, cast, get_args

from msgspec import Struct

from workbench.console.statements import COMMANDS, FOLD, LOADS, QUITS, SHELL_COMMANDS, VERBATIM, Token, tokens_of
from workbench.workers.console import Arrow, Check, ConsoleQuestion, Evaluate, Fragment, Search, Select, Verbatim
from workbench.workers.console_results import ConsoleError

MAX_BOUND = 2**31 - 1

_BOUNDS = re.compile(r"\s*\[\s*(\d+|unbounded)?\s*(?:,\s*(\d+|unbounded)\s*)?\]")
_MODULE = re.compile(r"\s*in\s+(\S+)\s+:(?=\s|$)")
_VERBATIM_MODULE = re.compile(r"((?:[a-z-]+\s+)+?(?:\[[\d\s,]*\]\s*)?)in\s+(\S+)\s+:(?=\s)")
_WORD = re.compile(r"[^\s(\[{]*")
_LOGIC = re.compile(r"\susing\s+(\S+)$")
_LOGICS = ("QF_LRA", "QF_LIA", "QF_NRA", "QF_NIA", "QF_LIRA", "QF_NIRA", "QF_IDL", "QF_RDL")
_EVALUATIONS: dict[str, Literal["reduce", "rewrite", "frewrite"]] = {
    "reduce": "reduce",
    "red": "reduce",
    "rewrite": "rewrite",
    "rew": "rewrite",
    "frewrite": "frewrite",
    "frew": "frewrite",
}
_SETTINGS = ("include", "protect", "extend", "generate-by", "oo", "print", "show")
_REACHES_OUTSIDE = SHELL_COMMANDS | {"erewrite", "erew", "loop"}


class Load(Struct, frozen=True):
    name: str


class Setting(Struct, frozen=True):
    text: str


class ShowPath(Struct, frozen=True):
    style: Literal["states", "labels", "concrete", "symbolic"]
    state: int | None = None  # The last solution, if none is named.


class Continue(Struct, frozen=True):
    more: int | None  # Solutions or rewrites; None is all.


class Simple(Struct, frozen=True):
    what: Literal["model", "graph", "help", "quit"]


Command: TypeAlias = ConsoleQuestion | Load | Setting | ShowPath | Continue | Simple


def parse(text: str) -> Command:
    if fold := FOLD.match(text):
        return _search(text[fold.end() :].removeprefix("smt-search"), symbolic=True, fold=True)
    rest = _WORD.sub("", text, count=1)
    word = text[: len(text) - len(rest)]
    if word in _EVALUATIONS:
        return _evaluation(_EVALUATIONS[word], rest)
    if word in ("search", "smt-search"):
        return _search(rest, symbolic=word == "smt-search")
    if word == "check":
        module, formula = _module(_without_logic(rest))
        return Check(_required(formula, "a formula after check"), module=module)
    if word in ("continue", "cont"):
        if rest.strip() and not rest.strip().isdecimal():
            raise ConsoleError("parse_error", f"Expected a number after {word}, as in {word} 10.")
        return Continue(_number(rest.strip()) if rest.strip() else None)
    if word == "select":
        return Select(module=_required(rest, "a module after select"))
    if word in LOADS:
        return Load(_required(rest.strip().strip('"'), f"a file after {word}"))
    if word in QUITS or word == "help":
        return Simple("help" if word == "help" else "quit")
    if word == "show" and (shown := _shown(rest.split())):
        return shown
    if word == "set":
        if not rest.lstrip().startswith(_SETTINGS):
            raise ConsoleError("unsupported", f"Only these settings can be changed: {', '.join(_SETTINGS)}.")
        return Setting(text)
    if word in VERBATIM:
        named = _VERBATIM_MODULE.match(text)
        return Verbatim(named[1] + text[named.end() :], module=named[2]) if named else Verbatim(text)
    if word in _REACHES_OUTSIDE:
        raise ConsoleError("unsupported", f"{word} is off, because it can reach files, processes or sockets.")
    near = difflib.get_close_matches(word.lower(), sorted(COMMANDS | {"load"}), n=1)
    hint = f"Did you mean {near[0]}?" if near else "Type help for the commands."
    raise ConsoleError("parse_error", f"{(word or text)[:40]!r} is not a command. {hint}")


def parse_condition(text: str) -> tuple[Fragment, ...]:
    fragments = []
    while parts := _cut(text, "/\\"):
        first, text = parts
        fragments.append(_fragment(first))
    return (*fragments, _fragment(text))


def _fragment(text: str) -> Fragment:
    operator: Literal[":=", "="]
    for operator in (":=", "="):
        if sides := _cut(text, operator):
            left, right = (_required(side, f"a term on each side of {operator}") for side in sides)
            return Fragment(left, operator, right)
    return Fragment(_required(text, "a condition"))


def _evaluation(how: Literal["reduce", "rewrite", "frewrite"], text: str) -> Evaluate:
    bound, second, text = (None, None, text) if how == "reduce" else _bounds(text)
    if second is not None:
        raise ConsoleError("parse_error", f"{how} takes one bound, as in {how} [10].")
    module, term = _module(text)
    return Evaluate(how, _required(term, f"a term after {how}"), bound, module=module)


def _search(text: str, symbolic: bool, fold: bool = False) -> Search:
    solutions, depth, text = _bounds(_without_logic(text) if symbolic else text)
    module, text = _module(text)
    arrow = next((token for token in _outer(text) if token.text in get_args(Arrow)), None)
    if arrow is None:
        raise ConsoleError("parse_error", "A search needs one of =>1, =>+, =>* and =>!, with a space on each side.")
    start, goal = text[: arrow.start], text[arrow.end :]
    parts = _cut(goal, "such", "that") or _cut(goal, "s.t.")
    return Search(
        _required(start, f"a term before {arrow.text}"),
        cast(Arrow, arrow.text),
        _required(parts[0] if parts else goal, f"a pattern after {arrow.text}"),
        parse_condition(parts[1]) if parts else (),
        solutions,
        depth,
        symbolic,
        fold,
        module=module,
    )


def _shown(words: list[str]) -> ShowPath | Simple | None:
    match words:
        case ["model"]:
            return Simple("model")
        case ["search", "graph"]:
            return Simple("graph")
        case ["smt-path", "concrete" | "symbolic" as style, *number]:
            return ShowPath("concrete" if style == "concrete" else "symbolic", _state_number(number))
        case ["smt-path", *_]:
            raise ConsoleError("parse_error", "Expected concrete or symbolic after show smt-path.")
        case ["path", "labels", *number]:
            return ShowPath("labels", _state_number(number))
        case ["path", "states", *number] | ["path", *number]:
            return ShowPath("states", _state_number(number))
    return None


def _state_number(words: list[str]) -> int | None:
    if len(words) > 1 or (words and not words[0].isdecimal()):
        raise ConsoleError("parse_error", f"Expected the number of a state, not {' '.join(words)!r}.")
    return _number(words[0]) if words else None


def _bounds(text: str) -> tuple[int | None, int | None, str]:
    found = _BOUNDS.match(text)
    # Brackets that are all there is, or all before the arrow, are a term.
    if not found or not any(found.groups()) or text[found.end() :].lstrip()[:2] in ("", "=>"):
        return None, None, text
    first, second = (None if group in (None, "unbounded") else _number(group) for group in found.groups())
    return first, second, text[found.end() :]


def _number(digits: str) -> int:
    if len(digits) > 20 or int(digits) > MAX_BOUND:
        raise ConsoleError("parse_error", f"A bound or state number can be at most {MAX_BOUND}.")
    return int(digits)


def _module(text: str) -> tuple[str, str]:
    found = _MODULE.match(text)
    return (found[1], text[found.end() :]) if found else ("", text)


def _without_logic(text: str) -> str:
    """Checks and removes the name of an SMT logic.

    The sorts and operators in a formula already say which theory it needs.
    """
    found = _LOGIC.search(text)
    if found and found[1].upper() not in _LOGICS:
        raise ConsoleError("unsupported", f"The logic {found[1]} is not among {', '.join(_LOGICS)}.")
    return text[: found.start()] if found else text


def _outer(text: str) -> list[Token]:
    return [token for token in tokens_of(text) if token.depth == 0]


def _cut(text: str, *words: str) -> tuple[str, str] | None:
    """The text before and after the first occurrence of the words outside brackets."""
    tokens = _outer(text)
    for index, token in enumerate(tokens):
        if tuple(each.text for each in tokens[index : index + len(words)]) == words:
            return text[: token.start], text[tokens[index + len(words) - 1].end :]
    return None


def _required(text: str, what: str) -> str:
    if not text.strip():
        raise ConsoleError("parse_error", f"Expected {what}.")
    return text.strip()
