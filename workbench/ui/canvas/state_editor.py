"""Drawing a machine."""

import math
from collections.abc import Sequence
from typing import cast

from workbench.diagrams.elements import CardRow, Edge, Key, Node
from workbench.diagrams.geometry import Box, between, minus, plus, snapped
from workbench.diagrams.nested_diagram import label_base
from workbench.language.printing import show_label
from workbench.model import edits
from workbench.model.layout import Point
from workbench.model.machines import TOP, StateKind
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui.canvas.editor import NOTE, Editor, Handle, PointerTarget, Stamp, undo_step
from workbench.ui.canvas.inline import Prompt
from workbench.ui.canvas.state_prompts import DETAILS, caption_prompt, detail_prompt, detail_text, transition_prompt
from workbench.ui.elements import transition_ends

STATE = Stamp("normal", "State", "card-outline", "machine", (96, 40))
STAMPS = (
    STATE,
    Stamp("final", "Final", "record-circle-outline", "machine", (96, 40)),
    Stamp("choice", "Choice", "rhombus-outline", "machine", (32, 32)),
    Stamp("history", "History", "alpha-h-circle-outline", "machine", (32, 32)),
    Stamp("fork", "Fork", "call-split", "machine", (56, 8)),
    Stamp("join", "Join", "call-merge", "machine", (56, 8)),
    NOTE,
)

_LABEL_ROOM = 160  # Between a state and the next one that is made from it.
_SMALL_MOVE = 40.0
_STICKY = 56.0  # A child that is dropped this near to its container enlarges it, and does not leave it.
_STICKY_INSIDE = 4.0


class StateEditor(Editor):
    stamps = STAMPS
    empty_hint = ("Draw the first state", "Double-click to add a state, then drag from one of its handles.")

    @property
    def machine(self) -> str:
        return self.diagram.machine

    def handles(self, node: Node) -> list[Handle]:
        if node.figure.shape in ("note", "final", "end"):
            return []
        box, (x, y) = node.box.grown(9), node.box.centre
        sides = (((box.right, y), (1, 0)), ((x, box.bottom), (0, 1)), ((box.left, y), (-1, 0)), ((x, box.top), (0, -1)))
        if node.figure.shape == "initial" and self.drawing.edges_of(node.figure.ref):
            return []
        return [Handle(node.figure.ref, point, direction) for point, direction in sides]

    def edge_handles(self, edge: Edge) -> list[Handle]:
        curves = self.drawing.route_of(edge).curves
        handles = [Handle(end.ref, curves[n][-1], (0, 0), edge=edge, end=n) for n, end in enumerate(edge.targets)]
        return [Handle(edge.source.ref, curves[0][0], (0, 0), edge=edge, end=-1), *handles]

    def target_of(self, handle: Handle, hit: PointerTarget) -> Box | None:
        node = hit.node
        if not node or node.figure.shape == "note":
            return None
        # The room inside a container is open ground for those that are in it.
        near = (
            handle.ref if not handle.edge else handle.edge.source.ref if handle.end >= 0 else handle.edge.targets[0].ref
        )
        return node.box if hit.on_heading or node.figure.ref not in self.drawing.ancestors(near) else None

    def connect(self, handle: Handle, hit: PointerTarget) -> None:
        project, created = self.pinned(), None
        if hit.node and self.target_of(handle, hit):
            target = hit.node.figure.ref
        else:
            corner = snapped(Box.around(hit.point, STATE.size).corner)
            project, target = created = edits.add_state(
                project, self.machine, "normal", self.parent_at(hit.point), at=corner
            )
        if handle.edge and isinstance(ref := handle.edge.key, Ref):
            if handle.end < 0:
                project = edits.reconnect(project, ref, source=target.id)
            else:
                project = edits.reconnect(project, ref, target=target.id, index=handle.end)
        else:
            project, ref = edits.add_transition(project, self.machine, handle.ref.id, target.id)
        if created:
            self.apply_and_edit("Add State", project, target)
        elif handle.edge:
            self.document.apply("Reconnect Transition", project)
        else:
            self.apply_and_edit("Add Transition", project, ref)

    def click_handle(self, handle: Handle) -> None:
        """Adds a new state on that side, in the same parent, with a transition to it."""
        node, (dx, dy) = self.drawing.nodes[handle.ref], handle.direction
        centre = handle.point[0] + dx * (_LABEL_ROOM + 40), handle.point[1] + dy * 100
        spot = self.diagram.free_spot(handle.ref, Box.around(centre, STATE.size))
        parent = node.figure.parent.id if node.figure.parent else TOP
        project, ref = edits.add_state(self.pinned(), self.machine, parent=parent, at=spot)
        self.apply_and_edit("Add State", edits.add_transition(project, self.machine, handle.ref.id, ref.id)[0], ref)

    def container_for(self, moving: Sequence[Ref], point: Point) -> Node | None:
        states = [self.drawing.nodes[ref] for ref in moving if ref.kind == "state"]
        if all(node.figure.shape == "initial" for node in states):
            return None
        own = set(self.diagram.inside(moving))
        under = self.drawing.nodes_in(Box.at(point, (0, 0)).grown(0.01))
        inner = next(
            (n for n in reversed(under) if n.figure.shape in ("state", "region") and n.figure.ref not in own), None
        )
        parent = self.drawing.nodes.get(states[0].figure.parent) if states[0].figure.parent else None
        # The margin of a grandparent is narrow, and must not all count as the parent's.
        if (
            parent
            and parent.box.grown(_STICKY_INSIDE if inner else _STICKY).holds(point)
            and (not inner or inner.figure.ref in self.drawing.ancestors(parent.figure.ref))
        ):
            return parent
        return inner

    def drop(self, refs: Sequence[Ref], by: Point, pointer: Point) -> None:
        container = self.container_for(refs, pointer)
        parent = container.figure.ref if container else None
        roots = [r for r in refs if r.kind == "state" and not any(outer in refs for outer in self.drawing.ancestors(r))]
        figures = [self.drawing.nodes[ref].figure for ref in roots]
        if not figures or figures[0].parent == parent or all(figure.shape == "initial" for figure in figures):
            super().drop(refs, by, pointer)
            return
        before = self.shifted(dict.fromkeys(refs, by))
        project = edits.reparent(before, self.machine, {ref.id for ref in roots}, parent.id if parent else TOP)
        dots = [
            e.source.ref
            for r in roots
            for e in self.drawing.edges_of(r)
            if self.diagram.figures[e.source.ref].shape == "initial"
        ]
        project = edits.collapse(self.unplaced(project, dots), [parent] if parent else [], False)
        self.document.apply("Move into State" if parent else "Move out of State", project)

    def can_bend(self, edge: Edge) -> bool:
        return True

    def ends_of(self, bent: Ref) -> list[Ref]:
        if (bent.kind, bent.owner) != ("transition", self.machine) or not edits.exists(self.document.project, bent):
            return []
        found = edits.transition_of(self.document.project, bent)
        return [Ref("state", state, self.machine) for state in (found.source, *found.targets)]

    def stranded_labels(self, moves: dict[Ref, Point]) -> list[Ref]:
        drawing, stranded = self.drawing, []
        for edge in {edge.key: edge for ref in moves for edge in drawing.edges_of(ref)}.values():
            ends = edge.source, edge.targets[0]
            shifts = [moves.get(end.ref, (0, 0)) for end in ends]
            if edge.label_at and not edge.bends and math.dist(*shifts) > _SMALL_MOVE:
                label = plus(edge.label_at, between(shifts[0], shifts[1]))
                ways = [(end.box.moved(by).nearest(label), label) for end, by in zip(ends, shifts, strict=True)]
                around = drawing.nodes_in(Box.spanning(point for way in ways for point in way).grown(1))
                walls = [
                    node.box
                    for node in around
                    if not node.holds_others and node.figure.ref not in (*moves, *(end.ref for end in ends))
                ]
                if any(wall.crossing(*way) for wall in walls for way in ways):
                    stranded.append(cast(Ref, edge.key))
        return stranded

    def move_label(self, edge: Edge, centre: Point, merge: str = "") -> None:
        offset = minus(centre, label_base(edge.source.box, edge.targets[0].box))
        self.document.apply("Move Label", edits.move(self.pinned(), {cast(Ref, edge.key): offset}), merge=merge)

    def set_bends(self, edge: Edge, bends: Sequence[Point]) -> None:
        """Sets the bends of a transition.

        The label goes back onto the line when the first bend comes or the last one goes.
        """
        ref, project = cast(Ref, edge.key), self.pinned()
        if not (bends and edge.bends):
            project = edits.move(project, {ref: None})
        self.document.apply("Bend Transition" if bends else "Straighten", edits.bend(project, {ref: tuple(bends)}))

    def click(self, hit: PointerTarget) -> list[Ref]:
        return [hit.row.ref] if hit.row and hit.row.ref else super().click(hit)

    def add(self, kind: str, corner: Point, pointer: Point | None) -> tuple[Project, Ref]:
        parent = self.parent_at(pointer) if pointer else TOP
        return edits.add_state(self.pinned(), self.machine, cast(StateKind, kind), parent, at=corner)

    def prompt_for(self, key: Key, row: CardRow | None) -> tuple[Box, Prompt] | None:
        if not isinstance(key, Ref):
            return None
        if key.kind == "transition":
            box = self.drawing.box_of(self.diagram.shown_as(key) or key)
            return (Box.around(box.centre, (0, 24)), transition_prompt(self, key)) if box else None
        node = self.drawing.nodes.get(key)
        if node and row and row.tag in DETAILS:
            return node.row_box(row), detail_prompt(self, key, row.tag)
        if node and node.figure.shape in ("initial", "end", "choice", "bar", "history"):
            return None
        if node and key.kind == "state" and (state := edits.state_of(self.document.project, key)).label:
            return node.heading_box, caption_prompt(self, key, state)
        return super().prompt_for(key, row)

    def connect_by_name(self, source: Ref) -> None:
        """Adds a transition by keyboard.

        The user types the target's name, which makes the state if there is none, and then the label.
        """
        box = self.drawing.nodes[source].box
        states = [
            each.id for each in edits.machine_of(self.document.project, self.machine).states if each.kind != "initial"
        ]

        def change(text: str) -> tuple[Project, list[Ref]]:
            project, name = self.pinned(), text.strip()
            if name not in states:
                parent = edits.state_of(project, source).parent
                spot = self.diagram.free_spot(source, Box.at((box.right + _LABEL_ROOM, box.top), STATE.size))
                project, made = edits.add_state(project, self.machine, parent=parent, name=name, at=spot)
                name = made.id
            project, ref = edits.add_transition(project, self.machine, source.id, name)
            return project, [ref]

        def label(merge: str) -> None:
            made = self.document.selection[0]
            self.view.bring_into_view([made, *self.ends_of(made)], may_zoom=False)
            self.edit(made, merge=merge)

        self.open_field(
            Box.at((box.left, box.bottom + 4), (box.width, 30)),
            Prompt("Target", "", change, lambda: states, "name of the target", next_prompt=label),
            undo_step("Add Transition"),
        )

    def describe(self, key: Key) -> str:
        project = self.document.project
        if isinstance(key, Ref) and key.kind == "transition":
            transition = edits.transition_of(project, key)
            return "\n".join(filter(None, (transition_ends(transition), transition.label, show_label(transition))))
        if isinstance(key, Ref) and key.kind == "state":
            state = edits.state_of(project, key)
            kind = "State" if state.kind == "normal" else f"{state.kind.replace('_', ' ').capitalize()} state"
            details = (f"{title}: {text}" for tag, title in DETAILS.items() if (text := detail_text(state, tag)))
            return "\n".join(filter(None, (f"{kind} {state.id}", state.label, *details)))
        return super().describe(key)

    def parent_at(self, point: Point) -> str:
        under = self.drawing.nodes_in(Box.at(point, (0, 0)).grown(0.01))
        return next(
            (n.figure.ref.id for n in reversed(under) if n.figure.shape in ("state", "region") and not n.figure.folded),
            TOP,
        )

    def unplaced(self, project: Project, dots: list[Ref]) -> Project:
        """Forgets the positions of initial dots, so that they find new places beside their new states."""
        for dot in dots:
            self.diagram.automatic.pop(dot, None)
        return edits.move(project, dict.fromkeys(dots))
