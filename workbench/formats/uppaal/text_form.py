"""Reads the text form of a model, XTA. The code in it is cut out as written."""

from functools import cache
from pathlib import Path
from typing import Any

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken

from workbench.formats.files import refusal
from workbench.formats.uppaal.document import (
    Excerpt,
    ModelFile,
    UppaalAutomaton,
    UppaalEdge,
    UppaalLocation,
    trimmed,
    without_comments,
)
from workbench.language.templates.parser import syntax_error

_GRAMMAR = r"""
start: (OUTSIDE | process)*
process: PROCESS NAME [PARAMETERS] OPEN [LOCALS] STATE locations ";" marks "init" NAME ";" edges CLOSE
locations: location ("," location)*
location: NAME [INVARIANT]
marks: mark*
mark: (COMMIT | URGENT | BRANCHPOINT) NAME ("," NAME)* ";"
edges: ("trans" (edge ("," edge)*)? ";")?
edge: [NAME] ARROW NAME "{" label* "}"
label: KIND [CODE] ";"

OUTSIDE: /(?:(?!\bprocess\b)[\s\S])+/
LOCALS: /(?:(?!\bstate\b)[\s\S])+/
PARAMETERS: /\([^{]*\)/
INVARIANT: /\{[^{}]*\}/
CODE: /[^;]+/
KIND: /(select|guard|sync|assign|probability)\b/
ARROW: "->" | "-u->"
NAME: /[^\W\d][\w$#]*/
PROCESS: "process"
STATE: "state"
COMMIT: /commit(ted)?\b/
URGENT: "urgent"
BRANCHPOINT: "branchpoint"
OPEN: "{"
CLOSE: "}"
SPACE.2: /\s+/
%ignore SPACE
"""
_PARTS = {"select": "select", "guard": "guard", "sync": "channel", "assign": "updates"}


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr")


def read_xta(path: Path, text: str) -> ModelFile:
    try:
        tree = _parser().parse(without_comments(text))
    except (UnexpectedToken, UnexpectedCharacters) as error:
        cause = syntax_error(error)
        raise refusal(f"{path}, line {cause.line}", cause.message) from None
    processes: list[Any] = [each.children for each in tree.children if isinstance(each, Tree)]
    # A process leaves its line ends behind, so that the declarations after it keep their lines.
    outside, end = "", 0
    for parts in processes:
        outside += text[end : parts[0].start_pos] + "\n" * (parts[-1].line - parts[0].line)
        end = parts[-1].end_pos
    system = trimmed(text[end:], text.count("\n", 0, end) + 1)
    return ModelFile(trimmed(outside, 1), [_automaton(path, text, parts) for parts in processes], system)


def _automaton(path: Path, text: str, parts: list[Any]) -> UppaalAutomaton:
    def inside(token: Token | None, margin: int = 0) -> Excerpt:
        if token is None or token.start_pos is None or token.end_pos is None:
            return Excerpt()
        return trimmed(text[token.start_pos + margin : token.end_pos - margin], token.line or 0)

    _, name, parameters, opening, _, state, listed, marks, initial, edges, _ = parts
    locations = []
    for own, invariant in (each.children for each in listed.children):
        found = inside(invariant, 1)
        # An exponential rate follows the invariant after a semicolon.
        found = found._replace(text=found.text[: len(without_comments(found.text).partition(";")[0])])
        locations.append(UppaalLocation(str(own), str(own), own.line, found))
    by_name = {each.key: each for each in locations}
    for mark, *marked in (each.children for each in marks.children):
        for own in marked:
            if mark == "branchpoint":
                locations.append(UppaalLocation(str(own), str(own), own.line, is_branch_point=True))
            elif own not in by_name:
                raise refusal(f"{path}, line {own.line}", f'template "{name}" has no location {own}')
            else:
                setattr(by_name[own], "urgent" if mark == "urgent" else "committed", True)
    found_edges: list[UppaalEdge] = []
    for source, arrow, target, *labels in (each.children for each in edges.children):
        code = {_PARTS[kind]: inside(body) for kind, body in (each.children for each in labels) if kind in _PARTS}
        start = str(source or (found_edges[-1].source if found_edges else ""))
        found_edges.append(UppaalEdge(start, str(target), arrow.line, code))
    declarations = trimmed(text[opening.end_pos : state.start_pos], opening.line)
    return UppaalAutomaton(
        str(name), name.line, inside(parameters, 1), declarations, locations, str(initial), found_edges
    )
