"""Writes machines as state diagrams. What Mermaid cannot draw goes into comments that the reader understands."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace

from workbench.formats.export_obstacles import Obstacles
from workbench.formats.mermaid.annotations import annotation
from workbench.formats.mermaid.labels import LABEL, escape, label_of, respelled, with_description, with_label
from workbench.formats.mermaid.syntax import TERMINAL
from workbench.language.printing import show_steps
from workbench.model.edits.lookup import fresh_name
from workbench.model.expressions import Expr, InState, Var, walk
from workbench.model.machines import TOP, Hierarchy, Kept, Machine, State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import expressions_in

_KEYWORDS = (
    "accTitle|accDescr|as|class|classDef|click|default|direction|hide|href|note|root|scale|state|stateDiagram|style"
)
_PLAIN_NAME = re.compile(rf"(?!(?:{_KEYWORDS})\b)\w+", re.IGNORECASE)
_HISTORY_MARKS = {"history": "H", "deep_history": "H*"}
_INDENT = "    "


def render(project: Project, path: Path) -> dict[Path, str]:
    obstacles, page = Obstacles("Mermaid"), path.suffix.lower() == ".md"
    obstacles.machines_only(project)
    for machine in project.machines[1:] if not page else ():
        obstacles.subject = Ref("machine", machine.id)
        obstacles.add("a second machine in one diagram; export one alone, or all to a .md file")
    obstacles.raise_any()
    whole = Project(
        things=project.things, initially=project.initially, settings=project.settings, events=project.events
    )
    shared = [
        *annotation("project", whole),
        *(line for variable in project.variables for line in annotation("variable", variable)),
        *(line for claim in project.properties for line in annotation("property", claim)),
    ]
    tested = {node for expression in _expressions(project) for node in walk(expression) if isinstance(node, InState)}
    declared = {variable.var for variable in project.variables}
    diagrams = [
        _MermaidWriter(machine, tested, declared).text(shared if machine is project.machines[0] else [])
        for machine in project.machines
    ]
    return {path: "\n".join(f"```mermaid\n{diagram}```\n" for diagram in diagrams) if page else diagrams[0]}


def _foreign(kept: Kept) -> Kept:
    """What the import of another format has kept. It is part of the machine's meaning."""
    return tuple(each for each in kept if not each[0].startswith("mermaid"))


def _expressions(project: Project) -> Iterator[Expr]:
    for claim in project.properties:
        yield from (claim.condition, claim.response)
    for machine in project.machines:
        for state in machine.states:
            yield from (state.invariant, *expressions_in(state.entry + state.exit))
        for transition in machine.transitions:
            yield from (transition.guard, *expressions_in(transition.steps))


class _MermaidWriter:
    def __init__(self, machine: Machine, tested: set[InState], declared: set[Var]) -> None:
        self._machine, self._declared = machine, declared
        self._hierarchy = Hierarchy(machine)
        self._tested = {test.state for test in tested if test.machine == machine.id}
        self._names: dict[str, str] = {}  # Of the states that are drawn; a nameless region has none.
        taken = {state.id for state in machine.states}
        terminals = set()
        for state in machine.states:
            if self._is_terminal(state) and (state.parent, state.kind) not in terminals:
                terminals.add((state.parent, state.kind))
                self._names[state.id] = TERMINAL
            elif _PLAIN_NAME.fullmatch(state.id):
                self._names[state.id] = state.id
            else:
                self._names[state.id] = fresh_name(f"s{len(self._names)}", taken)
                taken.add(self._names[state.id])
        for state in filter(self._is_nameless_region, machine.states):
            del self._names[state.id]
        # An arrow to or from [*] means the one of the braces that it is written in. The others come last, in order.
        self._arrows: dict[str, list[Transition]] = defaultdict(list)
        for transition in machine.transitions:
            ends = (end for end in (transition.source, *transition.targets) if self._names.get(end) == TERMINAL)
            terminal = next(ends, None)
            self._arrows[self._hierarchy.states[terminal].parent if terminal else TOP].append(transition)

    def text(self, shared: list[str]) -> str:
        machine = self._machine
        preamble = [text for key, text in machine.kept if key == "mermaid.preamble"]
        lines = [
            *annotation(
                "machine",
                replace(machine, states=(), transitions=(), kept=_foreign(machine.kept)),
                Machine("", imported_from="mermaid"),
            ),
            *shared,
            *(text for key, text in machine.kept if key == "mermaid"),
            *self._inside(TOP),
            *(line for state in machine.states if state.id in self._names for line in self._decorations(state)),
        ]
        return "\n".join((*preamble, "stateDiagram-v2", *(_INDENT + line for line in lines), ""))

    def _is_bare(self, state: State) -> bool:
        """Whether nothing would be lost with its name."""
        plain = State(state.id, state.kind, state.parent, anonymous=True)
        return (
            state.id not in self._tested
            and replace(state, anonymous=state.anonymous or state.kind == "initial") == plain
        )

    def _is_terminal(self, state: State) -> bool:
        hierarchy = self._hierarchy
        arrows = hierarchy.outgoing(state.id) if state.kind == "initial" else hierarchy.incoming(state.id)
        if state.kind not in ("initial", "final") or not arrows or not self._is_bare(state):
            return False
        if self._machine.run_to_completion and state.kind == "final" and state.parent != TOP:
            return False  # Its arrows would be written ahead of their turn, and there the first one wins.
        # Written in the wrong braces, an arrow would move its other end into them.
        others = [arrow.source if state.kind == "final" else (*arrow.targets, state.id)[0] for arrow in arrows]
        return all(len(arrow.targets) == 1 for arrow in arrows) and all(
            hierarchy.states[other].parent == state.parent
            or (state.parent == TOP and hierarchy.states[other].kind not in ("initial", "final"))
            for other in others
        )

    def _is_nameless_region(self, state: State) -> bool:
        hierarchy = self._hierarchy
        return (
            hierarchy.is_parallel(state.parent)
            and state.kind == "normal"
            and self._is_bare(state)
            and len(hierarchy.children(state.id)) > 1
            and not (hierarchy.incoming(state.id) or hierarchy.outgoing(state.id))
        )

    def _inside(self, parent: str) -> Iterator[str]:
        children = self._hierarchy.children(parent)
        regions = [child for child in children if child.kind not in _HISTORY_MARKS]
        for child in children:
            if self._hierarchy.is_parallel(parent) and child.kind not in _HISTORY_MARKS and child is not regions[0]:
                yield "--"
            if child.id not in self._names:
                yield from self._inside(child.id)
            elif self._names[child.id] != TERMINAL:
                yield from self._state(child)
        for transition in self._arrows.get(parent, ()):
            yield from self._arrow(transition)

    def _state(self, state: State) -> Iterator[str]:
        name, children = self._names[state.id], self._hierarchy.children(state.id)
        shown = State(name)
        if state.kind in ("choice", "fork", "join"):
            shown, line = State(name, state.kind), f"state {name} <<{state.kind}>>"
        elif label := (state.label or _HISTORY_MARKS.get(state.kind) or (state.id if name != state.id else "")).strip():
            shown, line = State(name, label=label), f'state "{escape(label)}" as {name}'
        else:
            line = f"state {name}" if children else name
        handlers = [(word, steps) for word, steps in (("entry", state.entry), ("exit", state.exit)) if steps]
        # Mermaid gives a composite state no description.
        described = [f"{word} / {respelled(show_steps(steps))}" for word, steps in handlers if not children]
        shown = replace(shown, label="\n".join(filter(None, (shown.label, *described))))
        shown = with_description(shown, self._declared)[0]
        if state.kind == "parallel" and sum(child.kind not in _HISTORY_MARKS for child in children) > 1:
            shown = replace(shown, kind="parallel")
        # Mermaid has no place beside the regions, so the history of a parallel state says whose it is.
        parent = state.parent if state.kind in _HISTORY_MARKS and self._hierarchy.is_parallel(state.parent) else TOP
        yield from annotation("state", replace(state, parent=parent, kept=_foreign(state.kept)), shown, drawn=name)
        yield line + " {" * bool(children)
        yield from (f"{name} : {escape(text)}" for text in described)
        if children:
            yield from (_INDENT + text for key, text in state.kept if key == "mermaid")
            yield from (_INDENT + inner for inner in self._inside(state.id))
            yield "}"
        elif state.kind == "final":
            yield f"{name} --> {TERMINAL}"

    def _arrow(self, transition: Transition) -> Iterator[str]:
        source, target = transition.source, (*transition.targets, transition.source)[0]
        shown, label = Transition(transition.id, source, (target,)), label_of(transition)
        kind, written = self._hierarchy.states[source].kind, dict(transition.kept).get(LABEL)
        if written and with_label(shown, written, kind, self._declared) == replace(transition, kept=()):
            label = written
        if label:
            shown = with_label(shown, label, kind, self._declared)
        yield from annotation("transition", replace(transition, kept=_foreign(transition.kept)), shown)
        yield f"{self._names[source]} --> {self._names[target]}" + (f" : {escape(label)}" if label else "")

    def _decorations(self, state: State) -> Iterator[str]:
        name = self._names[state.id]
        for key, text in state.kept:
            if key.startswith("mermaid.note "):
                yield f"note {key.removeprefix('mermaid.note ')} of {name} : {escape(text) or '#32;'}"
            elif key in ("mermaid.class", "mermaid.style", "mermaid.click"):
                yield f"{key.removeprefix('mermaid.')} {name} {text}"
