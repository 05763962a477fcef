"""What the context menu offers for a state or a transition."""

from functools import partial

from msgspec.structs import replace

from workbench.diagrams.geometry import Box
from workbench.model import edits
from workbench.model.machines import Hierarchy, State
from workbench.model.refs import Ref
from workbench.ui.canvas.editor import Entry, PointerTarget
from workbench.ui.canvas.state_editor import STATE, StateEditor
from workbench.ui.canvas.state_prompts import DETAILS, detail_prompt


def entries(editor: StateEditor, hit: PointerTarget) -> list[Entry]:
    if not hit.node or hit.node.figure.ref.kind != "state":
        return editor.entries(hit)
    node, ref = hit.node, hit.node.figure.ref
    state = edits.state_of(editor.document.project, ref)
    if state.kind not in ("normal", "parallel", "final"):
        return ["insert.transition", *_switches(editor, state)]
    found: list[Entry] = ["verify.reachable", "verify.never", None]
    if state.kind != "final":
        inside = node.box.centre[0], node.box.bottom - 1
        found += ("insert.transition", ("Add State Inside", "", partial(editor.stamp, STATE, inside)))
    below = Box.at((node.box.left, node.heading_box.bottom), (node.figure.size[0], 30))
    for tag, title in DETAILS.items():
        found.append((f"{title}…", "", partial(editor.open_field, below, detail_prompt(editor, ref, tag))))
    return [*found, None, ("Start Here", "ray-start-arrow", partial(_start_at, editor, ref)), *_switches(editor, state)]


def _switches(editor: StateEditor, state: State) -> list[Entry]:
    tree = Hierarchy(edits.machine_of(editor.document.project, editor.machine))
    changes: dict[str, State] = {}
    if state.kind == "history":
        changes["Make Deep"] = replace(state, kind="deep_history")
    elif state.kind == "deep_history":
        changes["Make Shallow"] = replace(state, kind="history")
    elif state.kind in ("final", "parallel"):
        changes["Make Ordinary"] = replace(state, kind="normal")
    elif state.kind == "normal" and tree.children(state.id):
        changes["Make Parallel"] = replace(state, kind="parallel")
    elif state.kind == "normal" and not tree.outgoing(state.id):
        changes["Make Final"] = replace(state, kind="final")
    if state.kind in ("normal", "parallel"):
        changes["Let Time Pass" if state.urgent else "Make Urgent"] = replace(state, urgent=not state.urgent)
    return [(title, "", partial(_change, editor, title, state, changed)) for title, changed in changes.items()]


def _change(editor: StateEditor, title: str, old: State, new: State) -> None:
    project = edits.put_state(editor.pinned(), editor.machine, new)
    if (old.kind == "parallel") != (new.kind == "parallel"):
        project = edits.set_parallel(project, Ref("state", new.id, editor.machine), new.kind == "parallel")
    editor.document.apply(title, project)


def _start_at(editor: StateEditor, ref: Ref) -> None:
    project = edits.set_initial(editor.pinned(), ref)
    siblings = Hierarchy(edits.machine_of(project, ref.owner)).children(edits.state_of(project, ref).parent)
    dots = [Ref("state", each.id, ref.owner) for each in siblings if each.kind == "initial"]
    editor.document.apply("Set Initial State", editor.unplaced(project, dots))
