"""Turns state diagrams into machines."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from workbench.formats.files import Lines, read_text, refusal
from workbench.formats.imported import Imported, Place
from workbench.formats.mermaid.annotations import built, fields_in
from workbench.formats.mermaid.forks import with_regions
from workbench.formats.mermaid.labels import with_label
from workbench.formats.mermaid.syntax import HEADER, PREAMBLE, TERMINAL, Arrow, Diagram, Node, Scope
from workbench.model.edits.lookup import fresh_name
from workbench.model.expressions import Var, variables_in
from workbench.model.layout import Layout, Note
from workbench.model.machines import TOP, Machine, State, StateKind, Transition
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Write, expressions_in, flatten

_MEANT_AS_OURS = re.compile(r":=|/ ?[\w.]{1,80} ?(?:[-+*]?=|\+\+|--)|\[[^][]{1,200}[<>=]")
_OWN_STEPS = re.compile(r"^(?:on ?)?(?:entry|exit) ?[/:].*?(?:=|\+\+|--)", re.IGNORECASE | re.MULTILINE)
_HEADER_LINE = re.compile(rf"^[ \t>]*+(?:<[^<>\n]*+>[ \t]*+)?({HEADER.pattern})[ \t]*+$", re.IGNORECASE | re.MULTILINE)
_FENCED = re.compile(r"^[ \t]*+(`{3,}+|~{3,}+)[ \t]*+\{?(\w*+).*+\n((?s:.*?))(?:^[ \t]*+\1|\Z)", re.MULTILINE)


def read(paths: Sequence[Path]) -> Imported:
    path = paths[0]
    text = read_text(path)
    spaced = text.replace("\xa0", " ").replace("\u3000", " ")  # From web pages, and from East Asian keyboards.
    spans = [(0, len(text))]
    if path.suffix.lower() == ".md" or text.lstrip().startswith("```"):
        blocks = (block for block in _FENCED.finditer(spaced) if block[2].lower() == "mermaid")
        spans = [block.span(3) for block in blocks if _is_state_diagram(block[3])]
        if not spans:
            raise refusal(path, "there is no ```mermaid block with a stateDiagram in it")
    return _Reader(path, text, _passed_over(spaced, spans)).imported([Diagram(spaced, *span) for span in spans])


def _passed_over(text: str, spans: list[tuple[int, int]]) -> list[tuple[int, str]]:
    """State diagrams in a quotation, in HTML or in a block of another language."""
    gaps = zip([0, *(end for _, end in spans)], [*(start for start, _ in spans), len(text)], strict=True)
    message = "this diagram is not in a ```mermaid block of its own, so it is not checked"
    return [(header.start(1), message) for gap in gaps for header in _HEADER_LINE.finditer(text, *gap)]


def _is_state_diagram(text: str) -> bool:
    preamble = PREAMBLE.match(text)
    return preamble is not None and HEADER.match(text, preamble.end()) is not None


class _Reader:
    def __init__(self, path: Path, text: str, remarks: list[tuple[int, str]]) -> None:
        self._path, self._text, self._lines = path, text, Lines(text)
        self._faults: list[tuple[int, str]] = []
        self._remarks = remarks
        self._places: dict[Ref, Place] = {}
        self._variables: dict[Var, Variable] = {}
        self._notes: list[Note] = []

    def imported(self, diagrams: list[Diagram]) -> Imported:
        project, properties = Project(self._path.stem), []
        for diagram in diagrams:
            self._faults += diagram.faults
            self._remarks += diagram.remarks
            for offset, subject, text in diagram.annotations:
                with self._annotation_at(offset):
                    if subject == "variable":
                        variable = built(Variable, fields_in(text))
                        self._variables[variable.var] = variable
                    elif subject == "property":
                        properties.append(built(Property, fields_in(text)))
                        self._place(Ref("property", properties[-1].id), offset)
                    elif subject == "project":
                        fields = fields_in(text)
                        if misplaced := sorted(fields.keys() & {"variables", "properties", "machines"}):
                            raise ValueError(f"give each of the {misplaced[0]} a comment of its own")
                        project = built(Project, fields, project)
                    elif subject not in ("machine", "state"):
                        raise ValueError(f"there is no subject '{subject}'")
        machines: dict[str, Machine] = {}
        for count, diagram in enumerate(diagrams, 1):
            machine = self._machine(diagram, fresh_name(self._path.stem + (f"_{count}" if machines else ""), machines))
            if machines.setdefault(machine.id, machine) is not machine:
                self._faults.append((diagram.offset, f'there is already a machine "{machine.id}"'))
        if self._faults:
            raise ProblemsError(self._problems(self._faults))
        project = replace(
            project,
            variables=tuple(self._variables.values()),
            machines=tuple(machines.values()),
            properties=tuple(properties),
            layout=Layout(notes=tuple(self._notes)),
        )
        notes = self._problems(self._remarks)
        return Imported(project, "mermaid", notes, texts={self._path: self._text}, places=self._places)

    def _problems(self, found: list[tuple[int, str]]) -> tuple[Problem, ...]:
        return tuple(Problem(f"{self._path}, {self._lines.place(at)}", message) for at, message in sorted(found))

    def _place(self, ref: Ref, offset: int) -> None:
        self._places.setdefault(ref, Place(self._path, self._lines.line(offset)))

    @contextmanager
    def _annotation_at(self, offset: int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._faults.append((offset, f"this workbench comment cannot be read: {error}"))

    def _machine(self, diagram: Diagram, name: str) -> Machine:
        machine = Machine(name, kept=tuple(diagram.kept), imported_from="mermaid")
        states = {node.name: _drawn_state(node) for node in diagram.nodes.values()}
        for offset, subject, text in diagram.annotations:
            with self._annotation_at(offset):
                if subject == "machine":
                    machine = built(Machine, fields_in(text), machine)
                elif subject == "state":
                    fields = fields_in(text)
                    if not isinstance(drawn := fields.pop("drawn", None), str) or drawn not in states:
                        raise ValueError(f"the diagram has no state {drawn}")
                    states[drawn] = built(State, fields, states[drawn])
        self._place(Ref("machine", machine.id), diagram.offset)
        tree = _Tree(diagram, states)
        transitions: list[Transition] = []
        for arrow in diagram.arrows:
            source = tree.end(arrow.source, arrow.scope, "initial")
            if source.kind != "final" or arrow.target != TERMINAL:  # That arrow only shows that the state is final.
                target = tree.end(arrow.target, arrow.scope, "final")
                transitions.append(self._transition(arrow, source, target, f"t{len(transitions) + 1}"))
                self._place(Ref("transition", transitions[-1].id, machine.id), arrow.offset)
        for node in diagram.nodes.values():
            state = states[node.name].id
            self._place(Ref("state", state, machine.id), node.offset)
            if _OWN_STEPS.search(states[node.name].label):
                message = f"the description of {state} is prose, so its entry and exit steps write nothing"
                self._remarks.append((node.offset, message))
            for key, text in node.kept:
                if key.startswith("mermaid.note"):
                    self._notes.append(Note(f"note_{len(self._notes) + 1}", f"{state}: {text}", machine.id))
        return with_regions(replace(machine, states=tree.states(), transitions=tuple(transitions)))

    def _transition(self, arrow: Arrow, source: State, target: State, identifier: str) -> Transition:
        transition = Transition(identifier, source.id, (target.id,))
        if arrow.label:
            transition = with_label(transition, arrow.label, source.kind, self._variables)
        if arrow.annotation:
            with self._annotation_at(arrow.annotation[0]):
                transition = built(Transition, fields_in(arrow.annotation[1]), transition)
        elif transition.label and _MEANT_AS_OURS.search(transition.label):
            message = "this label does not parse as event [guard] / steps, so it is prose and tests or writes nothing"
            self._remarks.append((arrow.offset, message))
        targets = [step.target for step in flatten(transition.steps) if isinstance(step, Write)]
        read = [var for each in (transition.guard, *expressions_in(transition.steps)) for var in variables_in(each)]
        for var in (*read, *targets):
            if var.scope == "shared" and var not in self._variables:
                self._variables[var] = Variable(var, input=True)
                self._remarks.append(
                    (arrow.offset, f"{var.name} is not declared, so it may have any value at any time")
                )
        return transition


def _drawn_state(node: Node) -> State:
    kind = "parallel" if len(node.regions) > 1 else node.kind
    return State(node.name, kind, label="\n".join(node.descriptions), kept=tuple(node.kept))


class _Tree:
    """Gives the states their parents, and adds the ones that a diagram leaves nameless."""

    def __init__(self, diagram: Diagram, states: dict[str, State]) -> None:
        self._diagram, self._named = diagram, states
        self._taken = {state.id for state in states.values()}
        self._added: dict[tuple[Scope, StateKind], State] = {}
        self._members: dict[Scope, int] = defaultdict(int)
        for node in diagram.nodes.values():
            self._members[node.scope] += states[node.name].parent == TOP
        for arrow in diagram.arrows:
            if arrow.source == TERMINAL or (arrow.target == TERMINAL and states[arrow.source].kind != "final"):
                self._members[arrow.scope] += 2

    def end(self, name: str, scope: Scope, kind: StateKind) -> State:
        return self._named[name] if name != TERMINAL else self._add(scope, kind, self._parent(scope))

    def states(self) -> tuple[State, ...]:
        nodes = self._diagram.nodes
        placed = [replace(s, parent=s.parent or self._parent(nodes[name].scope)) for name, s in self._named.items()]
        # Regions take their turns in the order in which they are drawn.
        order = {state.id: scope.number for (scope, kind), state in self._added.items() if kind == "normal"}
        order |= {state.id: nodes[name].scope.number for name, state in self._named.items()}
        parallel = {state.id for state in placed if state.kind == "parallel"}
        everything = (*self._added.values(), *placed)
        return tuple(sorted(everything, key=lambda state: order.get(state.id, 0) if state.parent in parallel else 0))

    def _parent(self, scope: Scope) -> str:
        if scope.owner is None:
            return TOP
        owner = self._named[scope.owner.name]
        if owner.kind != "parallel" or self._members[scope] == 1:
            return owner.id  # A state that is alone between two dividers is the region itself.
        return self._add(scope, "normal", owner.id).id

    def _add(self, scope: Scope, kind: StateKind, parent: str) -> State:
        if (scope, kind) not in self._added:
            word = {"initial": "start", "final": "end"}.get(kind, f"region_{scope.number + 1}")
            name = fresh_name(f"{parent}_{word}" if parent else word, self._taken)
            self._taken.add(name)
            self._added[scope, kind] = State(name, kind, parent, anonymous=True)
        return self._added[scope, kind]
