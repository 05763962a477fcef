"""What gestures mean on a diagram. This much is common to all; each kind of diagram adds its own."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import count
from typing import TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.diagrams.elements import CardRow, Edge, Key, Node, Port
from workbench.diagrams.geometry import Box, Size, plus, snapped
from workbench.model import edits
from workbench.model.layout import Point
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui import elements
from workbench.ui.canvas.inline import InlineField, Prompt
from workbench.ui.canvas.view import View

# A line of a context menu: a title, an icon and what it does; the name of a registered action; or None for a rule.
Entry: TypeAlias = tuple[str, str, Callable[[], object]] | str | None

_merges = count()


def undo_step(title: str) -> str:
    """A new key for an undo step. The edits that are applied with it as their `merge` are undone together."""
    return f"{title}#{next(_merges)}"


class PointerTarget(Struct, frozen=True):
    """What is under the pointer."""

    point: Point
    node: Node | None = None
    row: CardRow | None = None
    edge: Edge | None = None

    @property
    def port(self) -> Port | None:
        return self.row.port if self.row else None

    @property
    def on_heading(self) -> bool:
        """Whether it is on a node itself, and not in the room that a container has for its children."""
        node = self.node
        return node is not None and (
            not node.holds_others or self.point[1] <= node.box.top + max(node.figure.size[1], 14)
        )


class Handle(Struct, frozen=True):
    """Where a new connection starts or, with `edge`, where an existing one can be taken by its end."""

    ref: Ref
    point: Point
    direction: Point
    port: Port | None = None
    edge: Edge | None = None
    end: int = 0  # The source is -1, and the targets count from 0.


class Stamp(Struct, frozen=True):
    """An entry of the palette."""

    kind: str
    title: str
    icon: str
    tint: str
    size: Size
    across: float = 0.5  # Where in the view it appears unless it is dropped, so that links run from left to right.


NOTE = Stamp("note", "Note", "note-text-outline", "warning", (96, 34))


class Editor:
    stamps: Sequence[Stamp] = ()
    is_read_only = False
    can_delete = False  # Although it is read-only.
    empty_hint = ("", "")

    def __init__(self, view: View) -> None:
        self.view, self.document = view, view.document
        self.diagram, self.drawing = view.diagram, view.drawing
        self.field: InlineField | None = None
        self.hub: Ref | None = None  # The node whose edges the keyboard goes round.

    def handles(self, node: Node) -> list[Handle]:
        return []

    def edge_handles(self, edge: Edge) -> list[Handle]:
        return []

    def handle_in_row(self, hit: PointerTarget) -> Handle | None:
        """The handle of the row that was hit, if that starts a connection wherever it is grabbed."""
        return None

    def target_of(self, handle: Handle, hit: PointerTarget) -> Box | None:
        """What lights up as the target of a connection that is dropped here."""
        return None

    def connect(self, handle: Handle, hit: PointerTarget) -> None:
        """Connects the handle to what was hit. Raises EditError, as do the other edits."""

    def click_handle(self, handle: Handle) -> None:
        """Does what a short drag into the open would."""
        reach = plus(handle.point, handle.direction, 170 if handle.direction[0] else 100)
        self.connect(handle, PointerTarget(self.drawing.node_grid.free_spot(Box.around(reach, (120, 48)), 16).centre))

    def container_for(self, moving: Sequence[Ref], point: Point) -> Node | None:
        """The node that these would be inside of if they were dropped here."""
        return None

    def click(self, hit: PointerTarget) -> list[Ref]:
        """What a click selects."""
        if hit.edge and isinstance(hit.edge.key, Ref):
            return [hit.edge.key]
        return [hit.node.figure.ref] if hit.node else []

    def select(self, hit: PointerTarget) -> None:
        refs = self.click(hit)
        self.view.select(refs, hit.edge.key if hit.edge and hit.edge.key not in refs else None)

    def double_click(self, hit: PointerTarget) -> None:
        if hit.edge:
            self.edit(hit.edge.key)
        elif hit.node and hit.on_heading:
            self.edit((hit.row and hit.row.ref) or hit.node.figure.ref, hit.row)
        elif self.stamps:
            self.stamp(self.stamps[0], hit.point)

    def entries(self, hit: PointerTarget) -> list[Entry]:
        """The part of the context menu that is particular to what was hit."""
        if (edge := hit.edge) and (edge.bends or edge.label_at) and self.can_bend(edge):
            return [("Straighten", "vector-line", partial(self.set_bends, edge, ()))]
        return []

    def describe(self, key: Key) -> str:
        """An element in full, for tooltips and screen readers."""
        node = self.drawing.nodes.get(key) if isinstance(key, Ref) else None
        return " ".join(node.figure.title or node.figure.rows[0].lines) if node else ""

    def stamp(self, stamp: Stamp, centre: Point | None = None) -> None:
        """Add an element there, or else at its usual place in the view, and start typing its name."""
        seen = self.view.in_view
        box = Box.around(centre or (seen.left + seen.width * stamp.across, seen.centre[1]), stamp.size)
        corner = snapped((box if centre else self.drawing.node_grid.free_spot(box, 24)).corner)
        if stamp is NOTE:
            project, ref = edits.add_note(self.pinned(), "", self.diagram.machine, corner)
        else:
            project, ref = self.add(stamp.kind, corner, centre)
        self.apply_and_edit(f"Add {stamp.title}", project, ref)

    def add(self, kind: str, corner: Point, pointer: Point | None) -> tuple[Project, Ref]:
        raise edits.EditError("Nothing can be added here.")

    def prompt_for(self, key: Key, row: CardRow | None) -> tuple[Box, Prompt] | None:
        """How to edit the element, or this row of it, in place."""
        if not isinstance(key, Ref) or not (node := self.drawing.nodes.get(key)):
            return None
        heading = Box.at(node.box.corner, (node.figure.size[0], node.figure.header or node.box.height))
        if key.kind == "note":
            note = edits.note_of(self.document.project, key.id)
            return heading, Prompt(
                "Note", note.text, lambda text: (edits.put_note(self.pinned(), replace(note, text=text)), [key])
            )
        return (heading, self.name_prompt(key)) if key.id else None

    def name_prompt(self, ref: Ref) -> Prompt:
        def change(text: str) -> tuple[Project, list[Ref]]:
            project, renamed = edits.rename(self.pinned(), ref, text)
            return project, [renamed]

        name = edits.state_of(self.document.project, ref).name if ref.kind == "state" else ref.id
        return Prompt("Name", name, change)

    def edit(self, key: Key, row: CardRow | None = None, merge: str = "", made_up: str = "") -> None:
        """Opens a field over the element or its row.

        `made_up` is the part of the text that only stands in for what the user will type.
        """
        if self.view.catch_up() and (found := self.prompt_for(key, row)):
            box, prompt = found
            if made_up and (start := prompt.text.find(made_up)) >= 0:
                prompt = replace(prompt, selected=(start, start + len(made_up)))
            self.open_field(box, prompt, merge)

    def open_field(self, box: Box, prompt: Prompt, merge: str = "") -> None:
        if self.field and self.field.is_open:
            self.field.dismiss()
        self.field = InlineField(self.view, box, prompt, merge)

    def apply_and_edit(
        self,
        title: str,
        project: Project,
        ref: Ref,
        row: Callable[[Node], CardRow | None] | None = None,
        made_up: str = "",
    ) -> None:
        """Applies an edit that makes something, and starts the typing of its text, as one undo step."""
        merge = undo_step(title)
        self.document.apply(title, project, select=[ref], merge=merge)
        if self.view.catch_up():
            self.view.bring_into_view([ref], may_zoom=False)
            self.edit(ref, row(self.drawing.nodes[ref]) if row else None, merge, made_up)

    def pinned(self) -> Project:
        """The project with every position that is shown, so that an edit moves nothing else."""
        project = self.document.project
        unstored = self.diagram.unstored() if self.view.catch_up() else {}
        return edits.move(project, unstored) if unstored else project

    def shifted(self, moves: dict[Ref, Point]) -> Project:
        """The project with each node moved by its own amount, with what is inside it.

        A bend moves if both of its ends do.
        """
        project = self.pinned()
        positions = project.layout.positions
        amounts = {inner: by for ref, by in moves.items() for inner in self.diagram.inside([ref])} | moves
        bends = {
            ref: tuple(plus(point, amounts[ends[0]]) for point in points)
            for ref, points in project.layout.bends.items()
            if (ends := self.ends_of(ref)) and all(end in amounts for end in ends)
        }
        moved = edits.move(project, {ref: plus(positions[ref], by) for ref, by in amounts.items() if ref in positions})
        if stranded := self.stranded_labels(amounts):
            moved = edits.move(moved, dict.fromkeys(stranded))
        return edits.bend(moved, bends) if bends else moved

    def stranded_labels(self, moves: dict[Ref, Point]) -> list[Ref]:
        """The labels that these moves would leave where their line can only reach them by a detour."""
        return []

    def ends_of(self, bent: Ref) -> list[Ref]:
        """The nodes that a transition or a link joins, if it is on this diagram."""
        return []

    def can_bend(self, edge: Edge) -> bool:
        return False

    def set_bends(self, edge: Edge, bends: Sequence[Point]) -> None:
        """Sets the bends of an edge. Without any, it finds its own way again."""

    def move_label(self, edge: Edge, centre: Point, merge: str = "") -> None:
        """Moves the label of an edge. Only transitions have labels."""

    def drop(self, refs: Sequence[Ref], by: Point, pointer: Point) -> None:
        if by != (0, 0):
            self.document.apply("Move", self.shifted(dict.fromkeys(refs, by)))

    def fold(self, refs: Iterable[Ref]) -> None:
        nodes = [node for ref in refs if (node := self.drawing.nodes.get(ref)) and node.figure.folded is not None]
        if nodes:
            closing = not nodes[0].figure.folded
            project = edits.collapse(self.pinned(), (node.figure.ref for node in nodes), closing)
            self.document.apply("Collapse" if closing else "Expand", project)

    def delete(self) -> None:
        # A machine's card among the rules only stands for the machine, which is deleted on its own tab.
        doomed = [ref for ref in self.document.selection if self.view.key_for(ref) and ref.kind != "machine"]
        if not elements.deletable(doomed):
            raise edits.EditError("This card goes by itself once no rule uses it.")
        elements.delete(self.document, doomed)
