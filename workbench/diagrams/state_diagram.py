"""The diagram of one machine."""

import math
from collections import defaultdict
from collections.abc import Iterable

from workbench.diagrams.cards import note_figure
from workbench.diagrams.diagram import Placement, Work, gradually
from workbench.diagrams.elements import Figure, Label
from workbench.diagrams.geometry import minus, plus
from workbench.diagrams.nested_diagram import NestedDiagram, NestedEdge
from workbench.diagrams.state_figures import state_figure, transition_label
from workbench.model.layout import Layout
from workbench.model.machines import TOP, Hierarchy, Machine, State, Transition
from workbench.model.project import Project
from workbench.model.refs import Ref

_ATTACHED = 80.0  # An initial dot this near to its state moves with it.


class StateDiagram(NestedDiagram):
    def __init__(self, machine: str) -> None:
        super().__init__()
        self.machine = machine
        self._read_from: tuple[Machine | None, Layout] = None, Layout()
        self._tree = Hierarchy(Machine(machine))
        self._hosts: dict[Ref, Ref] = {}  # What stands for each state and transition that is not drawn by itself.
        self._figures: dict[str, tuple[tuple[object, ...], Figure]] = {}
        self._labels: dict[str, tuple[Transition, Label]] = {}

    def shown_as(self, ref: Ref) -> Ref | None:
        return self._hosts.get(ref) or super().shown_as(ref)

    def inside(self, refs: Iterable[Ref]) -> list[Ref]:
        found = dict.fromkeys(refs)
        for ref in list(found):
            if ref.kind == "state":
                found.update((self._ref(each.id), None) for each in self._descendants(ref.id))
            for edge in self.drawing.edges_of(ref):
                dot, state = edge.source.box.centre, edge.targets[0].box
                if self.figures[edge.source.ref].shape == "initial" and math.dist(dot, state.nearest(dot)) < _ATTACHED:
                    found[edge.source.ref] = None
        return list(found)

    def unstored(self) -> Placement:
        """The positions to store. What a collapsed state hides keeps its place relative to it."""
        placement = super().unstored()
        for ref, host in self._hosts.items():
            node, origin, home = self.drawing.nodes.get(host), self.home(host), self.home(ref)
            if node and origin and home:
                placement[ref] = plus(home, minus(node.box.corner, origin)) if ref.kind == "state" else home
        return placement

    def _read(self, project: Project) -> Work[dict[Ref, None]]:
        machine = next((each for each in project.machines if each.id == self.machine), Machine(self.machine))
        (earlier, layout), self._read_from = self._read_from, (machine, project.layout)
        if machine is earlier and (layout.collapsed, layout.notes) == (project.layout.collapsed, project.layout.notes):
            return {} if layout is project.layout else {Ref("machine", self.machine): None}
        self._tree = Hierarchy(machine)
        figures: dict[Ref, Figure] = {}
        hosts: dict[Ref, Ref] = {}
        staying = defaultdict(list)
        for transition in machine.transitions:
            if not transition.targets:
                staying[transition.source].append(transition)

        def read_state(state: State) -> None:
            ref, outer = self._ref(state.id), self._ref(state.parent)
            if outer in hosts or (outer in figures and figures[outer].folded):
                hosts[ref] = hosts.get(outer, outer)
                return
            parent = outer if outer in figures else None
            folded = ref in project.layout.collapsed if self._tree.children(state.id) else None
            looks = (parent, staying.get(state.id, ()), folded, bool(parent) and self._tree.is_parallel(state.parent))
            known = self._figures.get(state.id)
            if not known or known[0] != (state, *looks):
                known = self._figures[state.id] = (state, *looks), state_figure(state, self.machine, *looks)
            figures[ref] = known[1]

        yield from gradually(self._outside_in(), read_state, 2)
        figures |= {Ref("note", n.id): note_figure(n) for n in project.layout.notes if n.machine == self.machine}
        connections: list[NestedEdge] = []
        yield from gradually(machine.transitions, lambda each: self._connect(each, figures, hosts, connections), 2)
        for ref, figure in self.figures.items():
            if figure.shape == "initial" and ref not in figures and ref not in hosts:
                self.automatic.pop(ref, None)  # Its name is soon used again, for another region.
        changed = dict.fromkeys((Ref("machine", self.machine), *self.figures, *figures))
        self.figures, self.connections, self._hosts = figures, connections, hosts
        self._containers = {figure.parent for figure in figures.values()}
        return changed

    def _connect(
        self, transition: Transition, figures: dict[Ref, Figure], hosts: dict[Ref, Ref], found: list[NestedEdge]
    ) -> None:
        ref = Ref("transition", transition.id, self.machine)
        ends = [self._ref(state) for state in (transition.source, *transition.targets)]
        source, *targets = (hosts.get(end, end) for end in ends)
        targets = [target for target in dict.fromkeys(targets) if target in figures]
        if source not in figures:
            return
        if not targets or (targets == [source] and any(end in hosts for end in ends)):
            hosts[ref] = source
            return
        known = self._labels.get(transition.id)
        if not known or known[0] is not transition:
            known = self._labels[transition.id] = transition, transition_label(transition)
        found.append(NestedEdge(ref, "transition", source, tuple(targets), known[1]))

    def _outside_in(self) -> list[State]:
        """Every state once. One whose parent is missing, or that is its own ancestor, is drawn at the top level."""
        ordered = self._descendants(TOP)
        seen = {state.id for state in ordered}
        return ordered + [state for state in self._tree.states.values() if state.id not in seen]

    def _descendants(self, state: str) -> list[State]:
        found: dict[str, State] = {}
        pending = [state]
        for parent in pending:
            children = {child.id: child for child in self._tree.children(parent) if child.id not in found}
            found |= children
            pending += children
        return list(found.values())

    def _ref(self, state: str) -> Ref:
        return Ref("state", state, self.machine)
