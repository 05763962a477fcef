"""Drawing a machine."""

from collections.abc import Sequence
from functools import partial
from typing import cast

from msgspec.structs import replace

from workbench.diagrams.elements import Edge, Key, Node, Row
from workbench.diagrams.geometry import Box, minus, snapped
from workbench.diagrams.nested_diagram import label_base
from workbench.language.parsing import parse_condition, parse_label, parse_steps
from workbench.language.printing import show, show_label, show_steps
from workbench.language.tokens import ExpressionError
from workbench.model import edits
from workbench.model.expressions import TRUE, InState
from workbench.model.layout import Point
from workbench.model.machines import TOP, Hierarchy, StateKind, Transition
from workbench.model.project import Project
from workbench.model.properties import Property, PropertyKind
from workbench.model.refs import Ref
from workbench.ui.canvas.editor import NOTE, Editor, Entry, Handle, Hit, Stamp
from workbench.ui.canvas.inline import Prompt
from workbench.ui.elements import transition_ends
from workbench.ui.widgets.vocabulary import words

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

_DETAILS = {"while": "Invariant", "entry": "Entry Steps", "exit": "Exit Steps"}
_STICKY = 56.0  # A child that is dropped this near to its container enlarges it, and does not leave it.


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

    def target_of(self, handle: Handle, hit: Hit) -> Box | None:
        node = hit.node
        if not node or node.figure.shape == "note":
            return None
        # The room inside a container is open ground for those that are in it.
        near = (
            handle.ref if not handle.edge else handle.edge.source.ref if handle.end >= 0 else handle.edge.targets[0].ref
        )
        return node.box if hit.on_heading or node.figure.ref not in self.drawing.ancestors(near) else None

    def connect(self, handle: Handle, hit: Hit) -> None:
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
        """A new state on that side, in the same parent."""
        node, (dx, dy) = self.drawing.nodes[handle.ref], handle.direction
        centre = handle.point[0] + dx * 170, handle.point[1] + dy * 100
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
        if (
            parent
            and parent.box.grown(_STICKY).holds(point)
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
        # The dots that pointed at them now point elsewhere, and find new places beside their new states.
        dots = [
            e.source.ref
            for r in roots
            for e in self.drawing.edges_of(r)
            if self.diagram.figures[e.source.ref].shape == "initial"
        ]
        for dot in dots:
            self.diagram.automatic.pop(dot, None)
        project = edits.collapse(edits.move(project, dict.fromkeys(dots)), [parent] if parent else [], False)
        self.document.apply("Move into State" if parent else "Move out of State", project)

    def ends_of(self, transition: Ref) -> list[Ref]:
        if transition.owner != self.machine or not edits.exists(self.document.project, transition):
            return []
        found = edits.transition_of(self.document.project, transition)
        return [Ref("state", state, self.machine) for state in (found.source, *found.targets)]

    def move_label(self, edge: Edge, centre: Point, merge: str = "") -> None:
        offset = minus(centre, label_base(edge.source.box, edge.targets[0].box))
        self.document.apply("Move Label", edits.move(self.pinned(), {cast(Ref, edge.key): offset}), merge=merge)

    def set_bends(self, edge: Edge, bends: Sequence[Point]) -> None:
        """The label goes back onto the line when the first bend comes or the last one goes."""
        ref, project = cast(Ref, edge.key), self.pinned()
        if not (bends and edge.bends):
            project = edits.move(project, {ref: None})
        self.document.apply("Bend Transition" if bends else "Straighten", edits.bend(project, {ref: tuple(bends)}))

    def click(self, hit: Hit) -> list[Ref]:
        return [hit.row.ref] if hit.row and hit.row.ref else super().click(hit)

    def add(self, kind: str, corner: Point, pointer: Point | None) -> tuple[Project, Ref]:
        parent = self.parent_at(pointer) if pointer else TOP
        return edits.add_state(self.pinned(), self.machine, cast(StateKind, kind), parent, at=corner)

    def prompt_for(self, key: Key, row: Row | None) -> tuple[Box, Prompt] | None:
        if not isinstance(key, Ref):
            return None
        if key.kind == "transition":
            box = self.drawing.box_of(self.diagram.shown_as(key) or key)
            return (Box.around(box.centre, (0, 24)), self._label_prompt(key)) if box else None
        node = self.drawing.nodes.get(key)
        if node and row and row.tag in _DETAILS:
            return node.row_box(row), self._detail_prompt(key, row.tag)
        if node and node.figure.shape in ("initial", "end", "choice", "bar", "history"):
            return None
        if node and key.kind == "state" and (state := edits.state_of(self.document.project, key)).label:

            def relabel(text: str) -> tuple[Project, list[Ref]]:
                return edits.put_state(self.pinned(), self.machine, replace(state, label=text.strip())), [key]

            return node.heading_box, Prompt("Label", state.label, relabel)
        return super().prompt_for(key, row)

    def connect_by_name(self, source: Ref) -> None:
        """For the keyboard: type the target's name, which makes the state if there is none."""
        box = self.drawing.nodes[source].box
        states = [
            each.id for each in edits.machine_of(self.document.project, self.machine).states if each.kind != "initial"
        ]

        def change(text: str) -> tuple[Project, list[Ref]]:
            project, name = self.pinned(), text.strip()
            if name not in states:
                parent = edits.state_of(project, source).parent
                spot = self.diagram.free_spot(source, Box.at((box.right + 120, box.top), STATE.size))
                project, made = edits.add_state(project, self.machine, parent=parent, name=name, at=spot)
                name = made.id
            project, ref = edits.add_transition(project, self.machine, source.id, name)
            return project, [ref]

        self.open_field(
            Box.at((box.left, box.bottom + 4), (box.width, 30)),
            Prompt("Target", "", change, lambda: states, "name of the target"),
        )

    def claim(self, state: Ref, kind: PropertyKind) -> None:
        """Add the property, unless the project has it already, and select it."""
        project, condition = self.document.project, InState(self.machine, state.id)
        known = next((each for each in project.properties if (each.kind, each.condition) == (kind, condition)), None)
        if known:
            ref = Ref("property", known.id)
        else:
            name = f"{state.id}-is-reachable" if kind == "reachable" else f"never-{state.id}"
            project, ref = edits.add_property(project, Property(name, kind, condition))
        self.document.apply("Add Property", project, select=[ref])
        self.view.shell.show_message(f'The property "{ref.id}" is in the project. Verify (F5) gives the answer.')

    def entries(self, hit: Hit) -> list[Entry]:
        if edge := hit.edge:
            return (
                [("Straighten", "vector-line", partial(self.set_bends, edge, ()))]
                if edge.bends or edge.label_at
                else []
            )
        if not hit.node or hit.node.figure.ref.kind != "state":
            return []
        node, ref = hit.node, hit.node.figure.ref
        state = edits.state_of(self.document.project, ref)

        def changing(title: str, icon: str, **fields: object) -> Entry:
            return (
                title,
                icon,
                lambda: self.document.apply(
                    title, edits.put_state(self.pinned(), self.machine, replace(state, **fields))
                ),
            )

        if state.kind in ("history", "deep_history"):
            deep = state.kind == "deep_history"
            return [
                changing("Make Shallow" if deep else "Make Deep", "history", kind="history" if deep else "deep_history")
            ]
        if state.kind not in ("normal", "parallel", "final"):
            return [] if state.kind == "initial" else ["insert.transition"]
        below = Box.at((node.box.left, node.heading_box.bottom), (node.figure.size[0], 30))
        found: list[Entry] = ["verify.reachable", "verify.never", None, "insert.transition"]
        found += (
            (f"{title}…", "", partial(self.open_field, below, self._detail_prompt(ref, tag)))
            for tag, title in _DETAILS.items()
        )
        if state.kind != "final":
            found.append(
                ("Add State Inside", "", partial(self.stamp, STATE, (node.box.centre[0], node.box.bottom - 1)))
            )
        found += (None, ("Start Here", "ray-start-arrow", partial(self._start_at, ref)))
        if node.figure.folded is not None:
            parallel = state.kind == "parallel"
            found.append(
                (
                    "Make Sequential" if parallel else "Make Parallel",
                    "view-split-vertical",
                    partial(self._set_parallel, ref, not parallel),
                )
            )
        elif state.kind == "final" or not Hierarchy(edits.machine_of(self.document.project, self.machine)).outgoing(
            ref.id
        ):
            final = state.kind == "final"
            found.append(
                changing(
                    "Make Ordinary" if final else "Make Final",
                    "record-circle-outline",
                    kind="normal" if final else "final",
                )
            )
        return [
            *found,
            changing("Let Time Pass" if state.urgent else "Make Urgent", "timer-off-outline", urgent=not state.urgent),
        ]

    def describe(self, key: Key) -> str:
        project = self.document.project
        if isinstance(key, Ref) and key.kind == "transition":
            transition = edits.transition_of(project, key)
            return "\n".join(filter(None, (transition_ends(transition), transition.label, show_label(transition))))
        if isinstance(key, Ref) and key.kind == "state":
            state = edits.state_of(project, key)
            kind = "State" if state.kind == "normal" else f"{state.kind.replace('_', ' ').capitalize()} state"
            details = (
                f"{title}: {text}" for tag, title in _DETAILS.items() if (text := self._detail_prompt(key, tag).text)
            )
            return "\n".join(filter(None, (f"{kind} {state.id}", state.label, *details)))
        return super().describe(key)

    def parent_at(self, point: Point) -> str:
        under = self.drawing.nodes_in(Box.at(point, (0, 0)).grown(0.01))
        return next(
            (n.figure.ref.id for n in reversed(under) if n.figure.shape in ("state", "region") and not n.figure.folded),
            TOP,
        )

    def _start_at(self, ref: Ref) -> None:
        project = edits.set_initial(self.pinned(), ref)
        parent = edits.state_of(project, ref).parent
        states = edits.machine_of(project, self.machine).states
        dots = [
            Ref("state", each.id, self.machine) for each in states if each.kind == "initial" and each.parent == parent
        ]
        for dot in dots:
            self.diagram.automatic.pop(dot, None)
        self.document.apply("Set Initial State", edits.move(project, dict.fromkeys(dots)))

    def _set_parallel(self, ref: Ref, parallel: bool) -> None:
        self.document.apply(
            "Make Parallel" if parallel else "Make Sequential", edits.set_parallel(self.pinned(), ref, parallel)
        )

    def _label_prompt(self, ref: Ref) -> Prompt:
        transition = edits.transition_of(self.document.project, ref)
        only_prose = bool(transition.label) and not show_label(transition)

        def read(text: str) -> Transition:
            try:
                return parse_label(text, replace(transition, label="") if only_prose else transition)
            except ExpressionError:
                if only_prose and not any(mark in text for mark in ("[", ":=")):
                    return replace(transition, label=text.strip())
                raise

        def change(text: str) -> tuple[Project, list[Ref]]:
            return edits.put_transition(self.pinned(), self.machine, read(text)), [ref]

        shown = transition.label if only_prose else show_label(transition)
        return Prompt("Transition", shown, change, partial(words, self.document.project), "event [guard] / x := 0")

    def _detail_prompt(self, ref: Ref, tag: str) -> Prompt:
        state = edits.state_of(self.document.project, ref)

        def change(text: str) -> tuple[Project, list[Ref]]:
            fields = {"invariant": parse_condition(text)} if tag == "while" else {tag: parse_steps(text)}
            return edits.put_state(self.pinned(), self.machine, replace(state, **fields)), [ref]

        invariant = "" if state.invariant == TRUE else show(state.invariant)
        shown = invariant if tag == "while" else show_steps(getattr(state, tag))
        return Prompt(
            _DETAILS[tag],
            shown,
            change,
            partial(words, self.document.project),
            "x <= 5" if tag == "while" else "x := 0",
        )
