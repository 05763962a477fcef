"""Drawing rules: a drag from a port to a rule makes a condition, and one from a rule to a port an action."""

import re
from collections.abc import Sequence
from functools import partial
from typing import cast

from msgspec.structs import replace
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from workbench.diagrams.elements import CardRow, Edge, Key, Node, Port, PortLink, Role
from workbench.diagrams.geometry import Box, minus, snapped
from workbench.diagrams.ports import ENVIRONMENT, SHARED, variable_port
from workbench.diagrams.routing import link_ends
from workbench.language.expression_parser import Context
from workbench.language.parsing import parse_condition, parse_steps, parse_triggers
from workbench.language.printing import show, show_steps, show_triggers
from workbench.model import edits
from workbench.model.expressions import Var, all_of, conjuncts
from workbench.model.layout import Point
from workbench.model.link_keys import ends_of_key
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule, Variable
from workbench.ui import elements
from workbench.ui.canvas.editor import NOTE, Editor, Entry, Handle, PointerTarget, Stamp
from workbench.ui.canvas.inline import Prompt
from workbench.ui.canvas.rule_parts import relinked, with_action, with_reading, without_link
from workbench.ui.widgets.vocabulary import words

RULE = Stamp("rule", "Rule", "lightning-bolt-outline", "rule", (176, 82), 0.42)
THING = Stamp("thing", "Thing", "cube-outline", "thing", (160, 58), 0.13)
AGENT = Stamp("agent", "Agent", "robot-outline", "agent", (160, 70), 0.87)
ENV = Stamp("env", "Env", "weather-partly-cloudy", "env", (176, 58), 0.13)

_SECTIONS: dict[Role, tuple[str, str]] = {
    "on": ("Event", 'hall.motion changes to "on"'),
    "when": ("Condition", "hall.motion and env.lux < 40"),
    "then": ("Action", 'lamp.state := "on"'),
}
_LAST_VALUE = re.compile(r"(?:==|:=|>) (?=[^ ]*$)")
_MOST_NEIGHBOURS = 12


class RuleEditor(Editor):
    stamps = (RULE, THING, AGENT, ENV, NOTE)
    empty_hint = (
        "Draw your first rule",
        "Drag a Thing and a rule from the palette, or double-click for a rule. Then drag from a property to the rule "
        "for a condition, and from the rule to a property for an action.",
    )

    def handles(self, node: Node) -> list[Handle]:
        figure = node.figure
        if figure.shape == "rule":
            level = next((row.middle for row in figure.rows if row.role == "then"), figure.header / 2)
            return _on_both_sides(node, level, None)
        rows = [row for row in figure.rows[:200] if row.role in ("port", "add")]
        return [handle for row in rows for handle in _on_both_sides(node, row.middle, row.port)]

    def edge_handles(self, edge: Edge) -> list[Handle]:
        if not self.can_bend(edge):
            return []
        start, out, end, back = link_ends(edge)
        return [
            Handle(edge.source.ref, start, (out, 0), edge=edge, end=-1),
            Handle(edge.targets[0].ref, end, (back, 0), edge=edge),
        ]

    def can_bend(self, edge: Edge) -> bool:
        return isinstance(edge.key, PortLink) and edge.key.user.kind == "rule"

    def set_bends(self, edge: Edge, bends: Sequence[Point]) -> None:
        project = edits.bend(self.pinned(), {cast(PortLink, edge.key).bends_key: tuple(bends)})
        self.document.apply("Bend Link" if bends else "Straighten", project)

    def ends_of(self, bent: Ref) -> list[Ref]:
        return list(ends[:2]) if (ends := ends_of_key(bent)) else []

    def handle_in_row(self, hit: PointerTarget) -> Handle | None:
        if hit.node and hit.row and hit.row.role in ("port", "add"):
            return _on_both_sides(hit.node, hit.row.middle, hit.row.port)[1]
        return None

    def target_of(self, handle: Handle, hit: PointerTarget) -> Box | None:
        if not hit.node or hit.node.figure.shape == "note":
            return None
        wants_rule = (handle.ref.kind == "rule") == bool(handle.edge)
        if wants_rule != (hit.node.figure.shape == "rule"):
            return None
        return hit.node.row_box(hit.row) if hit.row and hit.row.port else hit.node.box

    def connect(self, handle: Handle, hit: PointerTarget) -> None:
        target = hit.node.figure.ref if hit.node else None
        if target == handle.ref and not handle.edge:
            return
        if target and not self.target_of(handle, hit):
            raise edits.EditError("A link joins a rule and a property, a command or a tool.")
        project = self.pinned()
        if handle.edge and isinstance(link := handle.edge.key, PortLink):
            if target:
                self._relink(project, link, target, hit.port)
        elif handle.ref.kind == "rule":
            rule = edits.rule_of(project, handle.ref.id)
            if target is None:
                target = self._new_owner(project, rule)
                if target not in self.drawing.nodes:
                    project = edits.move(project, {target: _corner_at(hit.point, handle, THING)})
            self._link(project, rule, hit.port or self._new_port(target, True), True, is_new=not hit.port)
        else:
            if target is None:
                project, target = edits.add_rule(project, at=_corner_at(hit.point, handle, RULE))
            port = handle.port or self._new_port(handle.ref, False)
            shift = QGuiApplication.keyboardModifiers() & Qt.KeyboardModifier.ShiftModifier
            as_event = bool(shift or (hit.row and hit.row.role == "on"))
            acts = port.kind in ("tool", "command")
            self._link(project, edits.rule_of(project, target.id), port, acts, as_event, is_new=not handle.port)

    def click(self, hit: PointerTarget) -> list[Ref]:
        if hit.edge and isinstance(hit.edge.key, PortLink):
            return [hit.edge.key.user]
        var = hit.port.var if hit.port else None
        if var and elements.variable_of(ref := elements.variable_ref(var)):
            return [ref]
        return super().click(hit)

    def double_click(self, hit: PointerTarget) -> None:
        if hit.row and hit.row.ref and edits.exists(self.document.project, hit.row.ref):
            self.document.reveal([hit.row.ref])
        else:
            super().double_click(replace(hit, row=hit.row and replace(hit.row, ref=None)))

    def add(self, kind: str, corner: Point, pointer: Point | None) -> tuple[Project, Ref]:
        project = self.pinned()
        if kind == "env":
            return edits.move(project, {ENVIRONMENT: corner}), ENVIRONMENT
        if kind == "rule":
            return edits.add_rule(project, at=corner)
        return edits.add_thing(project, at=corner) if kind == "thing" else edits.add_agent(project, at=corner)

    def prompt_for(self, key: Key, row: CardRow | None) -> tuple[Box, Prompt] | None:
        if isinstance(key, PortLink):
            edge, card = self.drawing.edges[key], self.drawing.nodes[key.user]
            level = (edge.source if key.style == "action" else edge.targets[0]).level or 0
            return self.prompt_for(key.user, card.row_at((0, card.box.top + level)))
        if var := elements.variable_of(key) if key.id else None:
            key = variable_port(var).owner
            rows = self.drawing.nodes[key].figure.rows if key in self.drawing.nodes else ()
            row = next((each for each in rows if each.port and each.port.var == var), None)
        if not (node := self.drawing.nodes.get(key)):
            return None
        if row and key.kind == "rule" and row.role in _SECTIONS:
            return node.row_box(row), self._section_prompt(key, row.role, row.index)
        if row and row.port:
            var = row.port.var
            return (node.row_box(row), self._property_prompt(key, var)) if var and var.name == row.port.name else None
        if (row and row.role == "add" and key.kind != "agent") or (key == ENVIRONMENT and not row):
            return Box.at((node.box.left, node.box.bottom - 24), (node.box.width, 22)), self._property_prompt(key, None)
        if key.kind == "agent" and not key.id:
            return node.box, Prompt(
                "Tenant", key.owner, lambda text: (edits.rename_tenant(self.pinned(), key.owner, text), [])
            )
        return super().prompt_for(key, row)

    def append(self, ref: Ref, role: Role = "then") -> None:
        """Type a new row: for a rule in this section, and for any other card a property."""
        if self.view.catch_up() and (node := self.drawing.nodes.get(ref)):
            below = Box.at((node.box.left, node.box.bottom), (node.box.width, 30))
            if ref.kind == "rule":
                self.open_field(below, self._section_prompt(ref, role, -1))
            elif ref.kind in ("thing", "env", "agent"):
                self.open_field(below, self._property_prompt(ref, None))

    def entries(self, hit: PointerTarget) -> list[Entry]:
        if not hit.node or hit.node.figure.shape == "note":
            return super().entries(hit)
        ref = hit.node.figure.ref
        own: list[Entry] = ["insert.property_of_thing"] if ref.kind in ("thing", "env", "agent") else []
        if ref.kind == "rule":
            own = ["insert.condition", "insert.action", "insert.event"]
        elif ref.kind == "machine":
            own = [("Open Machine", "state-machine", partial(self.document.reveal, [ref]))]
        far = [edge for edge in self.drawing.far_edges_of(ref) if hit.port in (None, cast(PortLink, edge.key).port)]
        ends = dict.fromkeys(end.ref for edge in far for end in (edge.source, *edge.targets) if end.ref != ref)
        jumps: list[Entry] = [
            (
                f"Go to {' '.join(self.drawing.nodes[end].figure.title)}",
                "arrow-right",
                partial(self.document.reveal, [end]),
            )
            for end in list(ends)[:_MOST_NEIGHBOURS]
        ]
        return [*own, None, *jumps]

    def describe(self, key: Key) -> str:
        if isinstance(key, PortLink):
            verb = "acts on" if key.style == "action" else "reads"
            return f"{key.user.id} {verb} {key.port.name} of {super().describe(key.port.owner)}"
        if key.kind == "effect":
            return elements.effect_text(self.document.project.effects[int(key.id)])
        if key.kind != "rule":
            return super().describe(key)
        rule = edits.rule_of(self.document.project, key.id)
        sections = (f"{role} {text}" for role in _SECTIONS if (text := _section_text(rule, role, slice(None))))
        return "\n".join(filter(None, (f"Rule {rule.id}", rule.description, *sections)))

    def delete(self) -> None:
        if isinstance(link := self.view.picked, PortLink):
            if link.user.kind != "rule":
                raise edits.EditError("This link comes from the machine's transitions. Change it there.")
            project = self.pinned()
            project = edits.put_rule(project, without_link(edits.rule_of(project, link.user.id), link))
            self.document.apply("Delete Link", self._keeping(project, link.port))
        elif self.document.selection == (ENVIRONMENT,):
            if any(row.port for row in self.drawing.nodes[ENVIRONMENT].figure.rows):
                raise edits.EditError("The environment stays while it has properties. Delete those first.")
            self.document.apply("Delete Environment", edits.move(self.pinned(), {ENVIRONMENT: None}), select=())
        else:
            super().delete()

    def _keeping(self, project: Project, port: Port) -> Project:
        """Declares the Thing of a port that is about to lose its last link, since its card would vanish with that."""
        owner = port.owner
        if owner.kind == "thing" and owner.id not in project.things and len(self.drawing.edges_of(owner)) == 1:
            return replace(project, things=(*project.things, owner.id))
        return project

    def _link(
        self, project: Project, rule: Rule, port: Port, acts: bool, as_event: bool = False, *, is_new: bool = False
    ) -> None:
        """Links a rule to a port.

        Typing then replaces the value or, if the port is new and so has a made-up name, that too.
        """
        changed = with_action(project, rule, port) if acts else with_reading(project, rule, port, as_event)
        role: Role = "then" if acts else "on" if changed.on != rule.on else "when"
        index = len({"on": changed.on, "when": conjuncts(changed.when), "then": changed.then}[role]) - 1

        def new_row(node: Node) -> CardRow:
            hidden = CardRow(node.box.height, 22, (), role, index=index)
            return next((row for row in node.figure.rows if (row.role, row.index) == (role, index)), hidden)

        made_up = port.name if port.kind == "tool" else _section_text(changed, role, slice(index, None))
        title, ref = f"Add {_SECTIONS[role][0]}", Ref("rule", rule.id)
        self.apply_and_edit(title, edits.put_rule(project, changed), ref, new_row, made_up if is_new else "")

    def _relink(self, project: Project, link: PortLink, target: Ref, port: Port | None) -> None:
        rule = edits.rule_of(project, link.user.id)
        if target.kind != "rule":
            port = port or self._new_port(target, link.style == "action")
            if port != link.port:
                project = edits.put_rule(project, relinked(project, rule, link, port))
                self.document.apply("Move Link", self._keeping(project, link.port))
        elif target != link.user:
            project = edits.put_rule(project, without_link(rule, link))
            self._link(project, edits.rule_of(project, target.id), link.port, link.style == "action")

    def _new_owner(self, project: Project, rule: Rule) -> Ref:
        if rule.agent:
            return Ref("agent", rule.agent.name, rule.agent.tenant)
        return Ref("thing", edits.fresh_name("thing1", {ref.id for ref in self.diagram.figures if ref.kind == "thing"}))

    def _new_port(self, owner: Ref, acts: bool) -> Port:
        figure = self.diagram.figures.get(owner)
        taken = {row.port.name for row in figure.rows if row.port} if figure else set()
        if owner.kind == "machine":
            raise edits.EditError('Type the test, such as "pump is running", or drag from one of the states shown.')
        if owner.kind == "agent" and owner.id and acts:
            return Port(owner, "tool", edits.fresh_name("tool1", taken))
        return variable_port(_var_of(owner, edits.fresh_name("state", taken)))

    def _section_prompt(self, ref: Ref, role: Role, index: int) -> Prompt:
        """The prompt for one event, test or step; for a new one if `index` is negative. Empty text removes it."""
        rule = edits.rule_of(self.document.project, ref.id)
        context = Context.of(rule)
        part = slice(index, index + 1) if index >= 0 else slice(1 << 30, None)
        shown = _section_text(rule, role, part)

        def change(text: str) -> tuple[Project, list[Ref]]:
            on, when, then = list(rule.on), list(conjuncts(rule.when)), list(rule.then)
            project = self.pinned()
            if role == "on":
                on[part] = parse_triggers(text, context)
            elif role == "when":
                when[part] = [parse_condition(text, context)]
            else:
                then[part] = parse_steps(text, context)
            edited = replace(rule, on=tuple(on), when=all_of(when), then=tuple(then))
            return edits.put_rule(project, edits.fit_for_its_steps(project, edited)), [ref]

        value = _LAST_VALUE.search(shown)
        completions = partial(words, self.document.project, context)
        name, hint = _SECTIONS[role]
        return Prompt(name, shown, change, completions, hint, (value.end() if value else len(shown), len(shown)))

    def _property_prompt(self, owner: Ref, old: Var | None) -> Prompt:
        def change(text: str) -> tuple[Project, list[Ref]]:
            project, var = self.pinned(), replace(old, name=text.strip()) if old else _var_of(owner, text.strip())
            if old:
                return edits.rename_variable(project, old, var), [owner]
            figure = self.diagram.figures.get(variable_port(var).owner)
            if not var.name or (figure and any(row.port and row.port.var == var for row in figure.rows)):
                raise edits.EditError(f'There is a property "{var.name}" already.' if var.name else "Type a name.")
            return edits.declare(project, Variable(var)), [owner]

        return Prompt("Property", old.name if old else "", change, hint="temperature")


def _section_text(rule: Rule, role: Role, part: slice) -> str:
    context = Context.of(rule)
    if role == "when":
        tests = conjuncts(rule.when)[part]
        return show(all_of(tests), context) if tests else ""
    return show_triggers(rule.on[part], context) if role == "on" else show_steps(rule.then[part], context)


def _var_of(owner: Ref, name: str) -> Var:
    if owner in (ENVIRONMENT, SHARED):
        return Var("env" if owner == ENVIRONMENT else "shared", "", name)
    return Var("tenant", owner.owner, name) if owner.kind == "agent" else Var("thing", owner.id, name)


def _on_both_sides(node: Node, level: float, port: Port | None) -> list[Handle]:
    y = node.box.top + level
    return [Handle(node.figure.ref, (x, y), (side, 0), port) for x, side in ((node.box.left, -1), (node.box.right, 1))]


def _corner_at(point: Point, handle: Handle, stamp: Stamp) -> Point:
    """The corner for a new card, so that its first row meets the link where it was dropped."""
    return snapped(minus(point, (0 if point[0] >= handle.point[0] else stamp.size[0], 44)))
