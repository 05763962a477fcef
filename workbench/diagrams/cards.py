"""The cards of the rule diagram: rules, the owners of ports, and notes."""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from workbench.diagrams import text
from workbench.diagrams.elements import CardRow, Figure, Port, PortLink, Role, Shape
from workbench.diagrams.geometry import GRID_STEP
from workbench.diagrams.ports import ENVIRONMENT, SHARED, Use, read_by, scripts_called, used_by, watched_by
from workbench.language.expression_parser import NO_CONTEXT, Context
from workbench.language.home_wording import HomeWording
from workbench.language.plurals import counted
from workbench.language.printing import shortened, show, show_step, show_trigger
from workbench.model.events import Trigger
from workbench.model.expressions import Expr, Var, conjuncts
from workbench.model.home import Home
from workbench.model.layout import Note
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable
from workbench.model.secrets import with_secrets_hidden
from workbench.model.steps import (
    ActionCall,
    Block,
    Branch,
    Choose,
    Invoke,
    Parallel,
    Repeat,
    Script,
    Step,
    While,
    flatten,
)

MARGIN = 12.0
TITLE_LEFT = 32.0
TEXT_LEFT = 50.0  # Where the text of a rule's row starts, after its keyword.
HANGING = 10.0  # The further lines of a row are set in by this much.
ROW_PADDING = 6
VALUE_ROOM = 72.0  # Beside a port's name, for its value in a path.

MOST_STEPS = 12
_HEADER = 30.0
_FOLD_ROOM = 30.0
_RULE_WIDTHS = (176.0, 400.0)
_OWNER_WIDTHS = (144.0, 320.0)
_INDENT = 12.0
_MOST_ROWS = {"on": 5, "when": 6}
_NAMESPACE = re.compile(r'\sxmlns(?::\w+)?="[^"]*"')
_REMARKS = {"command": "command", "tool": "tool", "state": "state", "event": "event"}


class RuleCard(Struct, frozen=True, gc=False):
    rule: Rule
    figure: Figure
    links: dict[PortLink, float]  # With how far down the card each one meets it.


def card_title(rule: Rule, in_home: bool) -> str:
    """The title of a rule's card. An automation or a script goes by its alias."""
    return rule.description if in_home and rule.description else rule.title


def rule_card(rule: Rule, folded: bool, wording: HomeWording | None = None, most_steps: int = MOST_STEPS) -> RuleCard:
    """Builds a rule's card. With a `wording`, the card is that of an automation or a script of a home."""
    ref, context = Ref("rule", rule.id), Context.of(rule)
    speech = wording or _Language(context)
    title, subtitle, header, width = _heading(*_rule_titles(rule, wording is not None), _RULE_WIDTHS)
    rows = _Rows(ref, header, folded, _MOST_ROWS | {"then": most_steps})
    # Pictures of cards get published. The inspector shows everything.
    shown = with_secrets_hidden(rule) if rule.on or rule.agent or wording else rule
    for index, trigger in enumerate(shown.on):
        rows.add("on", "or" if index else "on", speech.trigger(trigger), index, watched_by(trigger))
    tests = conjuncts(shown.when)
    for index, test in enumerate(tests):
        rows.add("when", "and" if index else "when", speech.test(test), index, read_by(test))
    if not tests and not rule.on and not (wording and rule.id.startswith("script.")):
        rows.add("when", "when", "always", -1, ())
    deepest = next((depth for depth in range(5, 0, -1) if _row_count(rule.then, depth) <= most_steps), 0)
    for index, step in enumerate(shown.then):
        _StepRows(rows, rule, speech, index, deepest).add(step, 0)
    if not rule.then:
        rows.add("then", "then", "nothing yet", -1, ())
    rows.close()
    size = _rounded(max(width, rows.width)), rows.bottom + (0 if folded else 4)
    return RuleCard(rule, Figure(ref, "rule", size, title, subtitle, header, tuple(rows.rows), folded), rows.links)


def owner_figure(
    ref: Ref, ports: Iterable[Port], declared: Mapping[Var, Variable], folded: bool, friendly: str = ""
) -> Figure:
    """A Thing, the environment, an agent, a tenant or a machine, with a row for each port, in their order."""
    shape, name, remark = _owner_titles(ref)
    name, remark = (friendly, name) if friendly and friendly != name else (name, remark)
    title, subtitle, header, width = _heading(name, remark, _OWNER_WIDTHS)
    rows: list[CardRow] = []
    top, height = header + 3, text.BODY.line_height + ROW_PADDING
    for port in () if folded else sorted(ports, key=lambda port: (port.kind != "variable", port.kind)):
        lines, used = text.wrap(port.name, text.BODY, _OWNER_WIDTHS[1] - 2 * MARGIN - VALUE_ROOM)
        variable = declared.get(port.var) if port.var else None
        tag = _described(variable) if variable else _REMARKS.get(port.kind, "")
        rows.append(CardRow(top, height, lines, "port", tag, port=port))
        top, width = top + height, max(width, used + 2 * MARGIN + VALUE_ROOM)
    if not rows and not folded and ref.kind in ("thing", "env", "agent"):
        hint = "drag a rule here" if shape == "agent" and ref.id else "+ add a property"
        rows.append(CardRow(top, height, (hint,), "add"))
        top += height
    return Figure(
        ref, shape, (_rounded(width), top + 3 if rows else header), title, subtitle, header, tuple(rows), folded
    )


def note_figure(note: Note) -> Figure:
    lines, width = text.wrap(note.text or "Note", text.BODY, 240, 24)
    row = CardRow(6, len(lines) * text.BODY.line_height + ROW_PADDING, lines, "detail" if note.text else "hint")
    return Figure(
        Ref("note", note.id), "note", (_rounded(max(width + 2 * MARGIN + 6, 96)), row.height + 12), rows=(row,)
    )


def step_text(step: Step, context: Context = NO_CONTEXT) -> str:
    """A step as its card shows it: without a command's arguments, and foreign code without quoting."""
    if isinstance(step, Script):
        return " ".join(_NAMESPACE.sub("", step.text[:1000]).split())
    return show_step(replace(step, details="") if isinstance(step, Invoke) else step, context)


class _Rows:
    """Collects a rule's rows. Those past the limit of their section share one row that counts them."""

    def __init__(self, ref: Ref, header: float, folded: bool, limits: Mapping[str, int]) -> None:
        self.rows: list[CardRow] = []
        self.links: dict[PortLink, float] = {}
        self.width = 0.0
        self.bottom = header if folded else header + 4
        self.role: Role = "on"
        self._ref, self._folded, self._limits = ref, folded, limits
        self._count = 0

    def add(
        self,
        role: Role,
        tag: str,
        line: str,
        index: int,
        uses: Iterable[Use],
        depth: int = 0,
        leads_to: Ref | None = None,
    ) -> None:
        if role != self.role:
            self.close()
            self.role = role
        self._count += 1
        level = _HEADER / 2 if self._folded else self.bottom + 11
        for port, style in uses:
            self.links.setdefault(PortLink(self._ref, port, style), level)
        if not self._folded and self._count <= self._limits[role]:
            indent = min(depth, 5) * _INDENT
            lines, width = text.wrap(line, text.BODY, _RULE_WIDTHS[1] - TEXT_LEFT - MARGIN - HANGING - indent, 3)
            self.width = max(self.width, TEXT_LEFT + indent + width + HANGING * (len(lines) > 1) + MARGIN)
            self._append(lines, role, tag, index, indent, leads_to)

    def close(self) -> None:
        if not self._folded and (more := self._count - self._limits[self.role]) > 0:
            self._append((f"and {more:,} more",), "hint", "", -1, 0)
        self._count = 0

    def _append(
        self, lines: tuple[str, ...], role: Role, tag: str, index: int, indent: float, ref: Ref | None = None
    ) -> None:
        height = len(lines) * text.BODY.line_height + ROW_PADDING
        self.rows.append(CardRow(self.bottom, height, lines, role, tag, index, indent, ref=ref))
        self.bottom += height


class _Language:
    """Says a rule's parts as they are typed. HomeWording is its counterpart for a home."""

    def __init__(self, context: Context) -> None:
        self._context = context

    def trigger(self, trigger: Trigger) -> str:
        return show_trigger(trigger, self._context)

    def test(self, test: Expr) -> str:
        return show(test, self._context)

    def step(self, step: Step) -> str:
        return HomeWording(Home()).step(step) if isinstance(step, Repeat) else step_text(step, self._context)


class _Arm(NamedTuple):
    """Steps inside a step, under a heading of a few words and a condition, or of the step's own text."""

    words: str
    condition: Expr | None
    steps: Sequence[Step]


def _arms(step: Step) -> list[_Arm]:
    match step:
        case Branch(condition, then, [Branch() as further]):
            first, *rest = _arms(further)
            return [_Arm("if", condition, then), first._replace(words="else if"), *rest]
        case Branch(condition, then, otherwise):
            return [_Arm("if", condition, then), *[_Arm("else", None, otherwise)] * bool(otherwise)]
        case Choose(options, otherwise):
            arms = [_Arm("else if" if at else "if", each.condition, each.then) for at, each in enumerate(options)]
            return arms + [_Arm("else", None, otherwise)] * bool(otherwise)
        case While(condition, then):
            return [_Arm("while", condition, then)]
        case Parallel(branches):
            return [_Arm("alongside" if at else "in parallel", None, each) for at, each in enumerate(branches)]
        case Repeat(then) | Block(then):
            return [_Arm("sequence" * isinstance(step, Block), None, then)]
    return []


def _row_count(steps: Iterable[Step], depth: int) -> int:
    """How many rows the steps take if arms are folded from this depth on."""
    return sum(
        sum(1 + (_row_count(arm.steps, depth - 1) if depth else 0) for arm in _arms(step)) or 1 for step in steps
    )


class _StepRows:
    """Adds the rows of one step of a rule. An arm below the depth `deepest` is folded into its heading."""

    def __init__(self, rows: _Rows, rule: Rule, speech: HomeWording | _Language, index: int, deepest: int) -> None:
        self._rows, self._agent, self._speech, self._index, self._deepest = rows, rule.agent, speech, index, deepest

    def add(self, step: Step, depth: int) -> None:
        arms = _arms(step)
        if not arms:
            scripts = scripts_called(step) if isinstance(step, ActionCall) else []
            self._add(
                self._speech.step(step), used_by(step, self._agent), depth, *(Ref("rule", s) for s in scripts[:1])
            )
        for words, condition, steps in arms:
            heading = f"{words} {self._speech.test(condition)}" if condition else words or self._speech.step(step)
            uses = read_by(condition) if condition else [] if words else list(used_by(step, self._agent))
            if depth < self._deepest:
                self._add(heading, uses, depth)
                for inner in steps:
                    self.add(inner, depth + 1)
            else:
                hidden = list(flatten(steps))
                uses += (use for inner in hidden for use in used_by(inner, self._agent))
                self._add(f"{shortened(heading, 110)} … {counted(len(hidden), 'step')}", uses, depth)

    def _add(self, line: str, uses: Iterable[Use], depth: int, leads_to: Ref | None = None) -> None:
        self._rows.add("then", "" if self._rows.role == "then" else "then", line, self._index, uses, depth, leads_to)


def _rule_titles(rule: Rule, in_home: bool) -> tuple[str, str]:
    title = card_title(rule, in_home)
    remarks = (
        "script" if rule.id.startswith("script.") else rule.id if title != rule.title else "",
        "from a blueprint" if rule.blueprint else "",
        "" if rule.enabled else "disabled",
        rule.agent.name if rule.agent else "",
        f"authority {rule.authority}" if rule.authority else "",
        f"priority {rule.priority}" if rule.priority != 1 else "",
        f"mode {rule.mode}" if rule.mode != "single" else "",
    )
    return title, " · ".join(filter(None, remarks))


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
