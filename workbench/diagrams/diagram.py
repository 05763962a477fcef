"""What all diagrams share: following a project, and finding places for nodes that it gives none."""

import pkgutil
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Generator, Iterable
from itertools import compress
from operator import is_not
from typing import Any, TypeAlias, TypeVar

from workbench.diagrams.drawing import Drawing
from workbench.diagrams.elements import Figure
from workbench.diagrams.geometry import Box, plus, snapped, union
from workbench.model.layout import Layout, Point
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.workers.jobs import Job

T = TypeVar("T")
Request: TypeAlias = Job[Any] | Callable[[], Any]  # What is worked out elsewhere: a job, or a pure function.
# Drawing is a generator. It yields None where it may pause, and a request where it needs the answer sent in.
Work: TypeAlias = Generator[Request | None, Any, T]
Placement: TypeAlias = dict[Ref, Point]

NODE_GAP = 24.0

_BATCH = 100
_FEW = 6


class Diagram(ABC):
    machine = ""  # Whose diagram it is; empty for the rules.

    centre: Ref | None = None  # The node that a view stays with if it cannot show everything legibly.
    was_laid_out_anew = False  # The latest update has moved everything, so a view has to frame it again.

    def __init__(self) -> None:
        self.drawing = Drawing()
        self.figures: dict[Ref, Figure] = {}
        self.layout = Layout()
        # Positions that were computed for want of stored ones. They enter the project with the first move.
        self.automatic: Placement = {}

    def update(self, project: Project) -> Work[None]:
        """Bring the drawing in line with the project. Small diagrams never pause."""
        changed = yield from self._read(project)
        before, after = self.layout.positions, project.layout.positions
        self.layout = project.layout
        missing: list[Ref] = []

        def note_move(ref: Ref) -> None:
            # Storing the automatic positions moves nothing.
            old, new = before.get(ref), after.get(ref)
            if old != new and (old or self.automatic.get(ref)) != (new or self.automatic.get(ref)):
                changed[ref] = None

        def note_missing(ref: Ref) -> None:
            if self._needs_place(ref) and self.home(ref) is None:
                missing.append(ref)

        if before is not after:
            yield from gradually(_differing(before, after), note_move, 20)
        yield from gradually(changed, note_missing, 40)
        self._inherit_place(missing, changed)
        if len(missing) > _FEW or (len(missing) > 1 and not any(map(self.home, self.figures))):
            yield from self._lay_out_missing(missing)
            missing = []
        yield from self._arrange(changed)
        for ref in missing:
            wanted = Box.at(self._suggest_place(ref), self.figures[ref].size)
            self.automatic[ref] = self.free_spot(ref, wanted)
            yield from self._arrange({ref: None})

    def home(self, ref: Ref) -> Point | None:
        """Where the node belongs. It is drawn elsewhere only to keep it from covering another."""
        return self.layout.positions.get(ref) or self.automatic.get(ref)

    def unstored(self) -> Placement:
        """The positions to store so that the project describes what is shown."""
        stored = self.layout.positions
        return {ref: at for ref, node in self.drawing.nodes.items() if stored.get(ref) != (at := node.box.corner)}

    def inside(self, refs: Iterable[Ref]) -> list[Ref]:
        """These nodes and all that move with them."""
        return list(refs)

    def shown_as(self, ref: Ref) -> Ref | None:
        """The element itself, the collapsed one that hides it, or None if it is not in this diagram."""
        return ref if ref in self.figures or ref in self.drawing.edges else None

    @abstractmethod
    def lay_out(self, refs: Collection[Ref]) -> Work[Placement]:
        """Fresh positions for these nodes, beginning at the origin."""

    @abstractmethod
    def _read(self, project: Project) -> Work[dict[Ref, None]]:
        """Update `figures`, and say which came, went or changed."""

    @abstractmethod
    def _arrange(self, changed: dict[Ref, None]) -> Work[None]:
        """Update the drawing. Nodes without a home are left out."""

    @abstractmethod
    def _suggest_place(self, ref: Ref) -> Point:
        """A position for a new node, near what it is connected to."""

    def _needs_place(self, ref: Ref) -> bool:
        return ref in self.figures

    def free_spot(self, ref: Ref, wanted: Box) -> Point:
        return snapped(self.drawing.node_grid.free_spot(wanted, NODE_GAP).corner)

    def _below_everything(self) -> Point:
        bounds = self.drawing.bounds
        return (bounds.left, bounds.bottom + 2 * NODE_GAP) if self.drawing.nodes else (0.0, 0.0)

    def _inherit_place(self, missing: list[Ref], changed: dict[Ref, None]) -> None:
        # One node went and one of its kind came: it was renamed.
        if len(missing) == 1:
            gone = [ref for ref in changed if ref not in self.figures and ref in self.drawing.nodes]
            if len(gone) == 1 and gone[0].kind == missing[0].kind:
                self.automatic[missing.pop()] = self.drawing.nodes[gone[0]].box.corner

    def _lay_out_missing(self, missing: list[Ref]) -> Work[None]:
        placement = yield from self.lay_out(missing)
        origin = self._origin_for(missing)
        if origin != (0, 0):
            placement = {ref: at if ref.kind == "transition" else plus(at, origin) for ref, at in placement.items()}
        self.automatic |= placement

    def _origin_for(self, missing: list[Ref]) -> Point:
        if len(missing) == len(self.figures):
            return 0, 0
        placed = [Box.at(home, figure.size) for ref, figure in self.figures.items() if (home := self.home(ref))]
        bounds = union(placed)
        return snapped((bounds.left, bounds.bottom + 4 * NODE_GAP)) if placed else (0, 0)


def _differing(before: Placement, after: Placement) -> list[Ref]:
    """The nodes whose positions differ.

    An edit leaves the other positions the same objects and, unless it removes one, in the same order.
    """
    refs = list(after)
    if refs[: len(before)] == list(before):
        return [*compress(refs, map(is_not, before.values(), after.values())), *refs[len(before) :]]
    return [ref for ref, point in after.items() if before.get(ref) is not point] + list(before.keys() - after.keys())


def gradually(items: Iterable[T], do: Callable[[T], object], cheapness: int = 1) -> Work[None]:
    """Call `do` on each, pausing every few milliseconds' worth. `cheapness` is how many cost as much as one card."""
    for count, item in enumerate(items, 1):
        do(item)
        if count % (_BATCH * cheapness) == 0:
            yield None


def answer(job: Request) -> Any:
    """Answers a request in this process."""
    return pkgutil.resolve_name(job.handler)(job) if isinstance(job, Job) else job()


def finish(work: Work[T]) -> T:
    """Runs the work to its end in this process, jobs included. The window does not: Graphviz would stall it."""
    try:
        job = next(work)
        while True:
            job = work.send(job and answer(job))
    except StopIteration as stop:
        result: T = stop.value
        return result
