"""The statements of a state diagram."""

import re
from collections.abc import Callable

from msgspec import Struct

from workbench.formats.mermaid.labels import unescape
from workbench.model.expressions import MAX_NESTING
from workbench.model.machines import StateKind

TERMINAL = "[*]"
ANNOTATION = "%% workbench "
HEADER = re.compile(r"stateDiagram(?:-v2)?(?![\w-])", re.IGNORECASE)
# Spaces, the front matter, directives and comments.
PREAMBLE = re.compile(
    r"\s*+(?P<front>---[ \t]*\n(?:.*\n)*?[ \t]*---[ \t]*\n)?(?P<rest>(?:\s++|%%\{(?s:.*?)(?:\}%%|\Z)|%%.*+)*+)"
)

_ID = r"(?:\[\*\]|(?:[^\s:;{}%\-\"<>]|-(?=\w)|%(?!%)|<br/?>)++)"
_END = rf"({_ID})(?:[ \t]*:::[ \t]*((?:\w|-(?!-))++))?+"
_ANNOTATED = re.compile(r"%%[ \t]*+workbench[ \t:]++(\w++)[ \t:]*+(\{.*)", re.IGNORECASE)
_MEANT_FOR_US = re.compile(
    r"%%[ \t%]*+(?:rule[- ]?)?workbench\b(?:\W*+(?:project|variable|propert|machine|state\b|transition)|.*\{)",
    re.IGNORECASE,
)
_GAP = re.compile(r"[\s;]*")
_TRAILING_COMMENT = re.compile(r"(?<!\S)%%.*")
_TRAILING_SEMICOLON = re.compile(r"(#\w+;)$|;$")
_ANOTHER_WORD = re.compile(r"[ \t]++[^\s;%#}]")
# As in Mermaid, an arrow can follow a label after a semicolon. Any other semicolon is taken as part of the label.
_TEXT = rf"(?:[ \t]*:((?:#\w++;|[^;\n]|;(?![ \t]*+{_ID}[ \t]*+-->))*+))?+"


class MermaidScope(Struct, eq=False):
    """The diagram, or one region in the braces of a composite state."""

    owner: "MermaidNode | None" = None
    number: int = 0


class MermaidNode(Struct, eq=False):
    name: str
    offset: int
    scope: MermaidScope
    kind: StateKind = "normal"
    descriptions: list[str] = []
    regions: list[MermaidScope] = []
    kept: list[tuple[str, str]] = []

    def around(self) -> list["MermaidNode"]:
        """The node and the composite states that it lies in, as far as the limit on nesting."""
        chain = [self]
        while (owner := chain[-1].scope.owner) and len(chain) < MAX_NESTING:
            chain.append(owner)
        return chain


class MermaidArrow(Struct):
    source: str
    target: str
    label: str
    scope: MermaidScope
    offset: int
    annotation: tuple[int, str] | None


class MermaidDiagram:
    """Parses `text[start:end]`. Offsets are those of the whole text."""

    def __init__(self, text: str, start: int, end: int) -> None:
        self.top = MermaidScope()
        self.offset = start
        self.nodes: dict[str, MermaidNode] = {}
        self.arrows: list[MermaidArrow] = []
        self.kept: list[tuple[str, str]] = []
        self.annotations: list[tuple[int, str, str]] = []  # Offset, subject, JSON.
        self.faults: list[tuple[int, str]] = []
        self.remarks: list[tuple[int, str]] = []
        self._open = [self.top]
        self._annotated: set[int] = set()
        self._next_arrow: tuple[int, str] | None = None
        self._decorations: list[tuple[int, str, str, str]] = []
        self._parse(text, start, end)

    def _parse(self, text: str, position: int, end: int) -> None:
        preamble = PREAMBLE.match(text, position, end)
        assert preamble is not None
        if not (header := HEADER.match(text, preamble.end(), end)):
            self.faults.append((preamble.end(), "expected stateDiagram-v2; other kinds of diagram are not read"))
            return
        for early in _ANNOTATED.finditer(text, preamble.start("rest"), preamble.end()):
            self._annotation(early)
        if before := ((preamble["front"] or "") + _ANNOTATED.sub("", preamble["rest"])).strip():
            self.kept.append(("mermaid.preamble", before))
        position, first = header.end(), position
        while (gap := _GAP.match(text, position, end)) and (position := gap.end()) < end:
            for pattern, handle in _STATEMENTS:
                if match := pattern.match(text, position, end):
                    handle(self, match)
                    position = match.end()
                    break
        for comment in _MEANT_FOR_US.finditer(text, first, end):
            if comment.start() not in self._annotated:
                message = "a workbench comment is written %% workbench SUBJECT {…}, on one line of its own"
                self.faults.append((comment.start(), message))
        if self._next_arrow:
            self.faults.append((self._next_arrow[0], "no arrow follows this workbench comment"))
        for scope in self._open[1:]:
            assert scope.owner is not None
            self.faults.append((scope.owner.offset, f"the {{ of {scope.owner.name} is not closed"))
        for offset, name, key, value in self._decorations:
            if name in self.nodes:
                self.nodes[name].kept.append((key, value))
            else:
                self.remarks.append((offset, f"there is no state {name}, so its styling is left out"))

    def _node(self, name: str, offset: int) -> MermaidNode:
        """Finds or makes the node of a state.

        As Mermaid draws it, a state lies in the last composite state that names it.
        """
        scope = self._open[-1]
        if name == TERMINAL:
            self.faults.append((offset, "[*] can only be an end of an arrow"))
        node = self.nodes.setdefault(name, MermaidNode(name, offset, self.top))
        if scope.owner and node.scope is not scope and node not in scope.owner.around():
            if len(scope.owner.around()) >= MAX_NESTING:
                self.faults.append((offset, f"states are nested more than {MAX_NESTING} levels deep"))
                return node
            if node.scope.owner:
                message = f"{name} is named in two composite states; as Mermaid draws it, it lies in the last"
                self.remarks.append((offset, message))
            node.scope = scope
        return node

    def _annotation(self, match: re.Match[str]) -> None:
        self._annotated.add(match.start())
        if match[1].lower() == "transition":
            self._next_arrow = (match.start(), match[2])
        else:
            self.annotations.append((match.start(), match[1].lower(), match[2]))

    def _directive(self, match: re.Match[str]) -> None:
        if match[1]:
            self.kept.append(("mermaid", match[0]))
        else:
            self.faults.append((match.start(), "this directive is not closed with }%%"))

    def _skip(self, match: re.Match[str]) -> None:
        pass

    def _setting(self, match: re.Match[str]) -> None:
        owner = self._open[-1].owner
        (owner.kept if owner and match["direction"] else self.kept).append(("mermaid", match[0].strip()))

    def _decoration(self, match: re.Match[str]) -> None:
        for name in filter(None, map(str.strip, match[2].split(","))):
            self._decorations.append((match.start(), name, f"mermaid.{match[1].lower()}", match[3].strip()))

    def _note(self, match: re.Match[str]) -> None:
        if match[3] is None and match[5] is None:
            self.faults.append((match.start(), "this note is not closed with 'end note'"))
        lines = (match[3] or match[4] or "").strip().split("\n")
        node = self._node(match[2], match.start())
        node.kept.append((f"mermaid.note {match[1].lower()}", unescape("\n".join(map(str.strip, lines)))))

    def _state(self, match: re.Match[str]) -> None:
        node = self._node(match["name"], match.start())
        node.descriptions += (_text(each) for each in match.group("before", "after", "text") if each)
        if match["style"]:
            node.kept.append(("mermaid.class", match["style"]))
        if kind := match["kind"]:
            if kind.lower() not in _STEREOTYPES:
                self.faults.append((match.start("kind"), "expected choice, fork or join"))
            node.kind = _STEREOTYPES.get(kind.lower(), "normal")
        if not match["brace"]:
            self._check_end(match, node.name)
        else:
            if not node.regions:
                node.regions.append(MermaidScope(node))
            self._open.append(node.regions[0])

    def _divider(self, match: re.Match[str]) -> None:
        scope = self._open[-1]
        if scope.owner is None:
            self.faults.append((match.start(), "-- divides a composite state, so it must be inside its braces"))
            return
        if scope.number + 1 == len(scope.owner.regions):
            scope.owner.regions.append(MermaidScope(scope.owner, scope.number + 1))
        self._open[-1] = scope.owner.regions[scope.number + 1]

    def _close(self, match: re.Match[str]) -> None:
        if len(self._open) == 1:
            self.faults.append((match.start(), "this } closes nothing"))
        else:
            self._open.pop()

    def _arrow_or_name(self, match: re.Match[str]) -> None:
        source, source_style, target, target_style, text = match.groups()
        self._check_end(match, target or source)
        for name, style in ((source, source_style), (target, target_style)):
            if name and (name != TERMINAL or not target):
                node = self._node(name, match.start())
                node.kept += [("mermaid.class", style)] if style else []
        if target:
            self.arrows.append(
                MermaidArrow(source, target, _text(text or ""), self._open[-1], match.start(), self._next_arrow)
            )
            self._next_arrow = None
        elif text:
            self.nodes[source].descriptions.append(_text(text))

    def _check_end(self, match: re.Match[str], name: str) -> None:
        if _ANOTHER_WORD.match(match.string, match.end()):
            message = f'a space ends the name {name}, as in Mermaid; write state "two words" as NAME'
            self.remarks.append((match.end(), message))

    def _second_header(self, match: re.Match[str]) -> None:
        self.faults.append((match.start(), "a second diagram begins here; give each a file or a fenced block"))

    def _stray_note(self, match: re.Match[str]) -> None:
        hint = "a note is written 'note right of A : text', or on lines of its own before 'end note'"
        self.faults.append((match.start(), f"cannot read {match[0].strip()[:40]!r}; {hint}"))

    def _unreadable(self, match: re.Match[str]) -> None:
        hint = "; an arrow is written A --> B : label" if ">" in match[0] else ""
        self.faults.append((match.start(), f"cannot read {match[0].strip()[:40]!r}{hint}"))


def _text(written: str) -> str:
    return unescape(_TRAILING_SEMICOLON.sub(r"\1", _TRAILING_COMMENT.sub("", written).strip()).strip())


_STEREOTYPES: dict[str, StateKind] = {"choice": "choice", "fork": "fork", "join": "join"}
_NO_ARROW = r"(?![ \t]*+(?:-->|:))"  # A state may be called "class" or "note".
_STATEMENTS: list[tuple[re.Pattern[str], Callable[[MermaidDiagram, re.Match[str]], None]]] = [
    (re.compile(pattern, re.IGNORECASE), handle)
    for pattern, handle in (
        (_ANNOTATED.pattern, MermaidDiagram._annotation),
        (r"%%\{(?s:.*?)(?:(\}%%)|\Z)", MermaidDiagram._directive),
        (r"(?:%%|#).*", MermaidDiagram._skip),
        (
            r"(?P<direction>direction[ \t]+(?:TB|TD|BT|LR|RL)\b)|acc(?:Title|Descr)[ \t]*:.*|accDescr[ \t]*\{[^}]*\}?"
            rf"|classDef[ \t]{_NO_ARROW}.*|hide empty description|scale[ \t]+\d+[ \t]+width|note[ \t]+\".*",
            MermaidDiagram._setting,
        ),
        (rf"(class|style|click){_NO_ARROW}[ \t]+({_ID}(?:(?<=,)[ \t]*{_ID})*+)[ \t]+(.*)", MermaidDiagram._decoration),
        (
            rf"note[ \t]+(left|right)[ \t]+of[ \t]+({_ID})"
            r"(?:[ \t]*:(?![ \t]*\n)(.*)|(?:[ \t]*:)?((?s:.*?))(?:(\n[ \t]*end[ \t]+note)|\Z))",
            MermaidDiagram._note,
        ),
        (r"(?:end[ \t]+note|note[ \t]+(?:over|\w+[ \t]+of))\b.*", MermaidDiagram._stray_note),
        (HEADER.pattern + _NO_ARROW, MermaidDiagram._second_header),
        (
            rf"state{_NO_ARROW}[ \t]+(?:\"(?P<before>[^\"]*)\"[ \t]*as[ \t]+)?(?P<name>{_ID}(?<!\]\]))"
            r"(?:[ \t]+as[ \t]+\"(?P<after>[^\"]*)\")?(?::::(?P<style>[\w-]+))?"
            r"(?:[ \t]*(?:<<|\[\[)(?P<kind>\w+)(?:>>|\]\]))?(?:\s*(?P<brace>\{)|[ \t]*:(?P<text>.*))?",
            MermaidDiagram._state,
        ),
        (r"--+(?=[ \t]*(?:\n|%%|\Z))", MermaidDiagram._divider),
        (r"\}", MermaidDiagram._close),
        (rf"{_END}(?:[ \t]*-->[ \t]*{_END})?+{_TEXT}(?![ \t]*[-<>\"{{])", MermaidDiagram._arrow_or_name),
        (r".+", MermaidDiagram._unreadable),
    )
]
