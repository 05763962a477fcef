"""Edits of the layout alone.

A position is a node's top left corner on its diagram. A transition's position is how far its label lies from the
middle between its ends, so the label follows them.
"""

from collections.abc import Callable, Iterable, Mapping

from msgspec.structs import replace

from workbench.model.edits.lookup import agents_in, ids_of, things_in
from workbench.model.layout import Layout, Point
from workbench.model.link_keys import with_ends_changed
from workbench.model.project import Project
from workbench.model.refs import Ref


def move(project: Project, positions: Mapping[Ref, Point | None]) -> Project:
    """Sets the positions of elements. None forgets a position, and leaves it to the automatic layout."""
    merged = dict(project.layout.positions)
    for ref, point in positions.items():
        if point is None:
            merged.pop(ref, None)
        else:
            merged[ref] = point
    return replace(project, layout=replace(project.layout, positions=merged))


def bend(project: Project, bends: Mapping[Ref, tuple[Point, ...]]) -> Project:
    merged = {ref: points for ref, points in {**project.layout.bends, **bends}.items() if points}
    return replace(project, layout=replace(project.layout, bends=merged))


def collapse(project: Project, refs: Iterable[Ref], collapsed: bool = True) -> Project:
    before = project.layout.collapsed
    after = before.union(refs) if collapsed else before.difference(refs)
    return replace(project, layout=replace(project.layout, collapsed=after))


def relabelled(layout: Layout, change: Callable[[Ref], Ref | None]) -> Layout:
    """The layout under other Refs, without the entries for which `change` gives None."""
    return Layout(
        {new: point for ref, point in layout.positions.items() if (new := change(ref))},
        {new: points for ref, points in layout.bends.items() if (new := with_ends_changed(ref, change))},
        frozenset(filter(None, map(change, layout.collapsed))),
        layout.notes,
    )


def keep_layout(imported: Project, earlier: Project) -> Project:
    """A file that was imported again, with the notes and arrangement of the elements that it still has."""
    diagrams = {"", *ids_of(imported.machines)}
    notes = {note.id: note for note in imported.layout.notes + earlier.layout.notes if note.machine in diagrams}
    agents = agents_in(imported)
    present = {
        Ref("env"),
        Ref("variable"),
        *(Ref("note", note) for note in notes),
        *(Ref("thing", thing) for thing in things_in(imported)),
        *(Ref("agent", name, agent.tenant) for agent in agents for name in (agent.name, "")),
        *(Ref("rule", rule.id) for rule in imported.rules),
        *(Ref("machine", machine.id) for machine in imported.machines),
        *(Ref("state", state.id, machine.id) for machine in imported.machines for state in machine.states),
    }
    # Most formats give transitions no names, so an id counts only while it joins the same states.
    present.update(ref for ref, _, _ in _arrows(imported) & _arrows(earlier))
    kept = relabelled(earlier.layout, lambda ref: ref if ref in present else None)
    new = imported.layout
    layout = Layout(
        new.positions | kept.positions, new.bends | kept.bends, new.collapsed | kept.collapsed, tuple(notes.values())
    )
    return replace(imported, layout=layout)


def _arrows(project: Project) -> set[tuple[Ref, str, tuple[str, ...]]]:
    return {
        (Ref("transition", transition.id, machine.id), transition.source, transition.targets)
        for machine in project.machines
        for transition in machine.transitions
    }
