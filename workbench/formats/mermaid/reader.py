"""Turns state diagrams into machines."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from msgspec.structs import replace

from workbench.formats.files import Lines, read_text, refusal
from workbench.formats.imported import FileLine, Imported
from workbench.formats.mermaid.annotations import built, fields_in
from workbench.formats.mermaid.forks import with_regions
from workbench.formats.mermaid.labels import LABEL, label_of, with_description, with_label
from workbench.formats.mermaid.pages import diagram_spans, passed_over, without_margins
from workbench.formats.mermaid.syntax import TERMINAL, MermaidArrow, MermaidDiagram, MermaidNode, MermaidScope
from workbench.model.edits.lookup import fresh_name
from workbench.model.expressions import TRUE, Expr, Unknown, Var, variables_in
from workbench.model.layout import Layout, Note
from workbench.model.machines import TOP, Machine, State, StateKind, Transition
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Script, Step, Write, expressions_in, flatten


def read(paths: Sequence[Path]) -> Imported:
    path = paths[0]
    text = read_text(path)
    spaced = text.replace("\xa0", " ").replace("\u3000", " ")  # From web pages, and from East Asian keyboards.
    spans = [(0, len(text))]
    if path.suffix.lower() == ".md" or text.lstrip().startswith(("```", ":::")):
        spaced = without_margins(spaced)
        if not (spans := diagram_spans(spaced)):
            raise refusal(path, "there is no ```mermaid block with a stateDiagram in it")
    return _MermaidReader(path, text, passed_over(spaced, spans)).imported(
        [MermaidDiagram(spaced, *span) for span in spans]
    )


class _MermaidReader:
    def __init__(self, path: Path, text: str, remarks: list[tuple[int, str]]) -> None:
        self._path, self._text, self._lines = path, text, Lines(text)
        self._faults: list[tuple[int, str]] = []
        self._remarks = remarks
        self._places: dict[Ref, FileLine] = {}
        self._variables: dict[Var, Variable] = {}
        self._undeclared: set[Var] = set()
        self._notes: list[Note] = []

    def imported(self, diagrams: list[MermaidDiagram]) -> Imported:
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
        self._places.setdefault(ref, FileLine(self._path, self._lines.line(offset)))

    @contextmanager
    def _annotation_at(self, offset: int) -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            self._faults.append((offset, f"this workbench comment cannot be read: {error}"))

    def _machine(self, diagram: MermaidDiagram, name: str) -> Machine:
        machine = Machine(name, kept=tuple(diagram.kept), imported_from="mermaid")
        declared = [var for var in self._variables if var not in self._undeclared]
        described = {name: with_description(_drawn_state(node), declared) for name, node in diagram.nodes.items()}
        states = {name: state for name, (state, _) in described.items()}
        for offset, subject, text in diagram.annotations:
            with self._annotation_at(offset):
                if subject == "machine":
                    machine = built(Machine, fields_in(text), machine)
                elif subject == "state":
                    fields = fields_in(text)
                    if not isinstance(drawn := fields.pop("drawn", None), str) or drawn not in states:
                        raise ValueError(f"the diagram has no state {drawn}")
                    states[drawn] = built(State, fields, states[drawn])
                    if "label" in fields:
                        described[drawn][1].clear()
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
            self._take_in(TRUE, states[node.name].entry + states[node.name].exit, node.offset)
            for reaction in described[node.name][1]:
                transitions.append(replace(reaction, id=f"t{len(transitions) + 1}", source=state))
                self._take_in(reaction.guard, reaction.steps, node.offset)
            for key, text in node.kept:
                if key.startswith("mermaid.note"):
                    self._notes.append(Note(f"note_{len(self._notes) + 1}", f"{state}: {text}", machine.id))
        return with_regions(replace(machine, states=tree.states(), transitions=tuple(transitions)))

    def _transition(self, arrow: MermaidArrow, source: State, target: State, identifier: str) -> Transition:
        transition = Transition(identifier, source.id, (target.id,))
        if arrow.label:
            transition = with_label(transition, arrow.label, source.kind, self._variables)
            if label_of(transition) != arrow.label:
                transition = replace(transition, kept=((LABEL, arrow.label),))
        if arrow.annotation:
            with self._annotation_at(arrow.annotation[0]):
                transition = built(Transition, fields_in(arrow.annotation[1]), transition)
        self._take_in(transition.guard, transition.steps, arrow.offset)
        return transition

    def _take_in(self, guard: Expr, steps: tuple[Step, ...], offset: int) -> None:
        """Declares the names that they use, and notes what is not understood."""
        targets = [step.target for step in flatten(steps) if isinstance(step, Write)]
        read = [var for each in (guard, *expressions_in(steps)) for var in variables_in(each)]
        for var in (*read, *targets):
            if var.scope == "shared" and var not in self._variables:
                self._variables[var] = Variable(var, input=True)
                self._undeclared.add(var)
                self._remarks.append((offset, f"{var.name} is not declared, so it may have any value at any time"))
        if isinstance(guard, Unknown):
            self._remarks.append((offset, f"{guard.text!r} is not understood, so it may hold or not"))
        for step in flatten(steps) if len(self._variables) > len(self._undeclared) else ():
            if isinstance(step, Script):
                self._remarks.append((offset, f"{step.text!r} is not understood, so it may write any variable"))


def _drawn_state(node: MermaidNode) -> State:
    kind = "parallel" if len(node.regions) > 1 else node.kind
    return State(node.name, kind, label="\n".join(node.descriptions), kept=tuple(node.kept))


class _Tree:
    """Gives the states their parents, and adds the ones that a diagram leaves nameless."""

    def __init__(self, diagram: MermaidDiagram, states: dict[str, State]) -> None:
        self._diagram, self._named = diagram, states
        self._taken = {state.id for state in states.values()}
        self._added: dict[tuple[MermaidScope, StateKind], State] = {}
        self._members: dict[MermaidScope, int] = defaultdict(int)
        for node in diagram.nodes.values():
            self._members[node.scope] += states[node.name].parent == TOP
        for arrow in diagram.arrows:
            if arrow.source == TERMINAL or (arrow.target == TERMINAL and states[arrow.source].kind != "final"):
                self._members[arrow.scope] += 2

    def end(self, name: str, scope: MermaidScope, kind: StateKind) -> State:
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

    def _parent(self, scope: MermaidScope) -> str:
        if scope.owner is None:
            return TOP
        owner = self._named[scope.owner.name]
        if owner.kind != "parallel" or self._members[scope] == 1:
            return owner.id  # A state that is alone between two dividers is the region itself.
        return self._add(scope, "normal", owner.id).id

    def _add(self, scope: MermaidScope, kind: StateKind, parent: str) -> State:
        if (scope, kind) not in self._added:
            word = {"initial": "start", "final": "end"}.get(kind, f"region_{scope.number + 1}")
            name = fresh_name(f"{parent}_{word}" if parent else word, self._taken)
            self._taken.add(name)
            self._added[scope, kind] = State(name, kind, parent, anonymous=True)
        return self._added[scope, kind]
