"""The cards of the rule diagram: rules, the owners of ports, and notes."""

import re
from collections.abc import Iterable, Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from workbench.diagrams import text
from workbench.diagrams.elements import Figure, Link, Port, Role, Row, Shape
from workbench.diagrams.geometry import GRID_STEP
from workbench.diagrams.ports import ENVIRONMENT, SHARED, Use, read_by, used_by, watched_by
from workbench.language.expression_parser import NO_CONTEXT, Context
from workbench.language.printing import show, show_step, show_trigger
from workbench.model.expressions import Var, conjuncts
from workbench.model.layout import Note
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Branch, Invoke, Script, Step, While

MARGIN = 12.0
TITLE_LEFT = 32.0
TEXT_LEFT = 50.0  # Where the text of a rule's row starts, after its keyword.
HANGING = 10.0  # The further lines of a row are set in by this much.
ROW_PADDING = 6
VALUE_ROOM = 72.0  # Beside a port's name, for its value in a path.

_HEADER = 30.0
_FOLD_ROOM = 30.0
_RULE_WIDTHS = (176.0, 400.0)
_OWNER_WIDTHS = (144.0, 320.0)
_INDENT = 12.0
_MOST_ROWS = {"on": 5, "when": 6, "then": 12}
_NAMESPACE = re.compile(r'\sxmlns(?::\w+)?="[^"]*"')
_REMARKS = {"command": "command", "tool": "tool", "state": "state", "event": "event"}


class RuleCard(Struct, frozen=True, gc=False):
    rule: Rule
    figure: Figure
    links: dict[Link, float]  # With how far down the card each one meets it.


def rule_card(rule: Rule, folded: bool) -> RuleCard:
    ref, context = Ref("rule", rule.id), Context.of(rule)
    title, subtitle, header, width = _heading(*_rule_titles(rule), _RULE_WIDTHS)
    rows = _Rows(ref, header, folded)
    for index, trigger in enumerate(rule.on):
        rows.add("on", "or" if index else "on", show_trigger(trigger, context), index, watched_by(trigger))
    tests = conjuncts(rule.when)
    for index, test in enumerate(tests):
        rows.add("when", "and" if index else "when", show(test, context), index, read_by(test))
    if not tests and not rule.on:
        rows.add("when", "when", "always", -1, ())
    for index, step in enumerate(rule.then):
        _add_step(rows, rule, context, step, index, 0)
    if not rule.then:
        rows.add("then", "then", "nothing yet", -1, ())
    rows.close()
    size = _rounded(max(width, rows.width)), rows.bottom + (0 if folded else 4)
    return RuleCard(rule, Figure(ref, "rule", size, title, subtitle, header, tuple(rows.rows), folded), rows.links)


def owner_figure(ref: Ref, ports: Iterable[Port], declared: Mapping[Var, Variable], folded: bool) -> Figure:
    """A Thing, the environment, an agent, a tenant or a machine, with a row for each port."""
    shape, name, remark = _owner_titles(ref)
    title, subtitle, header, width = _heading(name, remark, _OWNER_WIDTHS)
    rows: list[Row] = []
    top, height = header + 3, text.BODY.line_height + ROW_PADDING
    for port in () if folded else sorted(ports, key=lambda port: (port.kind != "variable", port.kind, port.name)):
        lines, used = text.wrap(port.name, text.BODY, _OWNER_WIDTHS[1] - 2 * MARGIN - VALUE_ROOM)
        variable = declared.get(port.var) if port.var else None
        tag = _described(variable) if variable else _REMARKS.get(port.kind, "")
        rows.append(Row(top, height, lines, "port", tag, port=port))
        top, width = top + height, max(width, used + 2 * MARGIN + VALUE_ROOM)
    if not rows and not folded and ref.kind in ("thing", "env", "agent"):
        hint = "drag a rule here" if shape == "agent" and ref.id else "+ add a property"
        rows.append(Row(top, height, (hint,), "add"))
        top += height
    return Figure(
        ref, shape, (_rounded(width), top + 3 if rows else header), title, subtitle, header, tuple(rows), folded
    )


def note_figure(note: Note) -> Figure:
    lines, width = text.wrap(note.text or "Note", text.BODY, 240, 24)
    row = Row(6, len(lines) * text.BODY.line_height + ROW_PADDING, lines, "detail" if note.text else "hint")
    return Figure(
        Ref("note", note.id), "note", (_rounded(max(width + 2 * MARGIN + 6, 96)), row.height + 12), rows=(row,)
    )


def step_text(step: Step, context: Context = NO_CONTEXT) -> str:
    """To read and not to parse: without a command's arguments, and foreign code without quoting."""
    if isinstance(step, Script):
        return " ".join(_NAMESPACE.sub("", step.text[:1000]).split())
    return show_step(replace(step, details="") if isinstance(step, Invoke) else step, context)


class _Rows:
    """Collects a rule's rows. Those past the limit of their section share one row that counts them."""

    def __init__(self, ref: Ref, header: float, folded: bool) -> None:
        self.rows: list[Row] = []
        self.links: dict[Link, float] = {}
        self.width = 0.0
        self.bottom = header if folded else header + 4
        self.role: Role = "on"
        self._ref, self._folded = ref, folded
        self._count = 0

    def add(self, role: Role, tag: str, line: str, index: int, uses: Iterable[Use], depth: int = 0) -> None:
        if role != self.role:
            self.close()
            self.role = role
        self._count += 1
        level = _HEADER / 2 if self._folded else self.bottom + 11
        for port, style in uses:
            self.links.setdefault(Link(self._ref, port, style), level)
        if not self._folded and self._count <= _MOST_ROWS[role]:
            indent = min(depth, 5) * _INDENT
            lines, width = text.wrap(line, text.BODY, _RULE_WIDTHS[1] - TEXT_LEFT - MARGIN - HANGING - indent, 3)
            self.width = max(self.width, TEXT_LEFT + indent + width + HANGING * (len(lines) > 1) + MARGIN)
            self._append(lines, role, tag, index, indent)

    def close(self) -> None:
        if not self._folded and (more := self._count - _MOST_ROWS[self.role]) > 0:
            self._append((f"and {more:,} more",), "hint", "", -1, 0)
        self._count = 0

    def _append(self, lines: tuple[str, ...], role: Role, tag: str, index: int, indent: float) -> None:
        height = len(lines) * text.BODY.line_height + ROW_PADDING
        self.rows.append(Row(self.bottom, height, lines, role, tag, index, indent))
        self.bottom += height


def _add_step(rows: _Rows, rule: Rule, context: Context, step: Step, index: int, depth: int, word: str = "if") -> None:
    tag = "" if rows.role == "then" else "then"
    if not isinstance(step, Branch | While):
        rows.add("then", tag, step_text(step, context), index, used_by(step, rule.agent), depth)
        return
    heading = f"{word if isinstance(step, Branch) else 'while'} {show(step.condition, context)}"
    rows.add("then", tag, heading, index, read_by(step.condition), depth)
    for inner in step.then:
        _add_step(rows, rule, context, inner, index, depth + 1)
    otherwise: Sequence[Step] = step.otherwise if isinstance(step, Branch) else ()
    if len(otherwise) == 1 and isinstance(otherwise[0], Branch):
        _add_step(rows, rule, context, otherwise[0], index, depth, "else if")
    elif otherwise:
        rows.add("then", "", "else", index, (), depth)
        for inner in otherwise:
            _add_step(rows, rule, context, inner, index, depth + 1)


def _rule_titles(rule: Rule) -> tuple[str, str]:
    remarks = (
        "" if rule.enabled else "disabled",
        rule.agent.name if rule.agent else "",
        f"authority {rule.authority}" if rule.authority else "",
        f"priority {rule.priority}" if rule.priority != 1 else "",
        f"mode {rule.mode}" if rule.mode != "single" else "",
    )
    return rule.title, " · ".join(filter(None, remarks))


def _owner_titles(ref: Ref) -> tuple[Shape, str, str]:
    if ref in (ENVIRONMENT, SHARED):
        return "env", "Environment" if ref == ENVIRONMENT else "Shared", ""
    if ref.kind == "agent":
        return ("agent", ref.id, f"agent of {ref.owner}") if ref.id else ("agent", ref.owner, "tenant")
    return ("machine", ref.id, "machine") if ref.kind == "machine" else ("thing", ref.id, "")


def _heading(name: str, remark: str, widths: tuple[float, float]) -> tuple[tuple[str, ...], str, float, float]:
    """The title's lines, the subtitle, and the height and width that they need."""
    room = widths[1] - TITLE_LEFT - _FOLD_ROOM
    title, width = text.wrap(name, text.TITLE, room, 2)
    height = _HEADER + (len(title) - 1) * text.TITLE.line_height
    if remark:
        (remark,), remark_width = text.wrap(remark, text.SMALL, room)
        width, height = max(width, remark_width), height + text.SMALL.line_height - 2
    return title, remark, height, max(width + TITLE_LEFT + _FOLD_ROOM, widths[0])


def _described(variable: Variable) -> str:
    kind = {"any": "", "enumeration": "one of"}.get(variable.type, variable.type)
    if variable.values:
        kind = " | ".join(variable.values[:9])
        kind = kind if text.width(kind, text.SMALL) <= VALUE_ROOM - 2 else f"{len(variable.values)} values"
    return text.elide(variable.unit or kind, text.SMALL, VALUE_ROOM - 2)


def _rounded(width: float) -> float:
    return -(-width // GRID_STEP) * GRID_STEP
