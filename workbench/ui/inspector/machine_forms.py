"""Machines, their states and their transitions."""

from collections.abc import Iterable
from fractions import Fraction
from functools import partial
from typing import Any

from msgspec.structs import replace

from workbench.language.parsing import parse_steps
from workbench.language.printing import show_label, show_number, show_variable
from workbench.model import edits
from workbench.model.edits.connecting import CONTAINER_KINDS
from workbench.model.edits.initials import with_initial_arrows
from workbench.model.edits.parts import parts_of
from workbench.model.expressions import Value, Var
from workbench.model.inferred_types import inferred_type
from workbench.model.machines import TOP, Hierarchy, Machine, State, StateKind, Transition, event_name
from workbench.model.project import Project
from workbench.model.properties import PropertyKind
from workbench.model.refs import Ref
from workbench.model.rules import Agent, VariableType
from workbench.model.steps import Write
from workbench.ui.adding_properties import ask_about
from workbench.ui.elements import transition_ends
from workbench.ui.inspector import creating, slots, template_fields
from workbench.ui.inspector.event_sources import add_event_sources
from workbench.ui.inspector.form import E, Form
from workbench.ui.inspector.slots import Scope, SlotSyntax
from workbench.ui.inspector.world_forms import add_shared_commands, variable_links
from workbench.ui.inventory import inventory_of

_KINDS: dict[StateKind, str] = {
    "normal": "State",
    "parallel": "Parallel regions",
    "final": "Final state",
    "choice": "Choice",
    "fork": "Fork",
    "join": "Join",
    "history": "History",
    "deep_history": "Deep history",
}


def _read_rates(text: str, _: Scope) -> tuple[tuple[Var, Fraction], ...]:
    rates = {}
    for step in parse_steps(text):
        if not (isinstance(step, Write) and isinstance(step.value, Value) and step.value.is_number):
            raise ValueError("Give each clock a number, as in x = 0, y = 2.")
        rates[step.target] = Fraction(step.value.data)
    return tuple(rates.items())


_RATES = SlotSyntax(
    _read_rates,
    lambda rates, _: ", ".join(f"{show_variable(clock)} = {show_number(rate)}" for clock, rate in rates),
    slots.VARIABLE.words,
)
_EVENTS = SlotSyntax(slots.NAMES.read, slots.NAMES.write, lambda scope: inventory_of(scope.project).names("event"))
_STATES = SlotSyntax(slots.NAMES.read, slots.NAMES.write, slots.state_names, code=False)


def _offer_declarations(form: Form[Any]) -> None:
    def missing() -> Var | None:
        if form.scope().in_template:  # It may be among the declarations, where the editor does not look.
            return None
        return creating.first_undeclared(form.project, parts_of(form.element))

    def declare(kind: VariableType) -> None:
        if var := missing():
            creating.declare(form.shell, var, kind)

    form.remark(lambda: f"{show_variable(var)} is not declared yet." if (var := missing()) else "")

    def is_used_as(kind: VariableType) -> bool:
        return (var := missing()) is not None and inferred_type(form.project, var) == kind

    offers: dict[VariableType, str] = {"boolean": "true or false", "number": "a number", "text": "text"}
    for kind, words in offers.items():
        form.command(f"Declare it as {words}", "variable", partial(declare, kind), partial(is_used_as, kind))
    form.command("Declare it as a clock", "timer-outline", partial(declare, "clock"), missing)
    form.command("Declare it as a parameter", "tune-variant", partial(declare, "parameter"), missing)
    form.command("Declare it as a whole number", "variable", partial(declare, "integer"), missing)


class MachineForm(Form[Machine]):
    def read(self, project: Project) -> Machine:
        return edits.machine_of(project, self.ref.id)

    def write(self, project: Project, element: Machine) -> Project:
        return edits.put_machine(project, element)

    def build(self) -> None:
        self.name()
        tip = "The first enabled transition wins, one without an event is taken at once, and events match by prefix."
        self.switch("Run to completion, as in SCXML", "run_to_completion", tip)
        template_fields.add_template_rows(self)
        self.choice("Agent", "agent", self._agents, lambda: inventory_of(self.project).agents)
        self.links("Clocks, parameters and variables", lambda: variable_links(self.project, "shared"))
        add_shared_commands(self)
        add_event_sources(self, self._events)
        self.links("Properties", lambda: ((claim.id, Ref("property", claim.id)) for claim in self.project.properties))
        self.command("Add property", "plus", self.shell.actions["insert.property"].trigger)

    def _events(self) -> Iterable[str]:
        return (event_name(self.element, event) for each in self.element.transitions for event in each.events)

    def _agents(self) -> dict[Agent | None, str]:
        return {None: "No agent"} | {
            each: f"{each.name} of {each.tenant}" for each in inventory_of(self.project).agents
        }


class _MachinePartForm(Form[E]):
    def scope(self) -> Scope:
        in_template = any(each.id == self.ref.owner and each.has_code for each in self.project.machines)
        return Scope(self.project, in_template=in_template)


class StateForm(_MachinePartForm[State]):
    def read(self, project: Project) -> State:
        self._tree = Hierarchy(edits.machine_of(project, self.ref.owner))
        return self._tree.states[self.ref.id]

    def write(self, project: Project, element: State) -> Project:
        return edits.put_state(project, self.ref.owner, element)

    def build(self) -> None:
        def rests() -> bool:
            return self.element.kind in ("normal", "parallel", "final")

        def is_dot() -> bool:
            return self.element.kind == "initial"

        self.text("Name", (lambda: self.element.name, self.rename), slots.name())
        self.remark(lambda: "The machine, or the state around this dot, starts where its arrow points.", is_dot)
        self.text("Label", "label", slots.PROSE, "shown in place of the name", shown=lambda: not is_dot())
        self.choice("Kind", (lambda: self.element.kind, self._set_kind), _KINDS, lambda: not is_dot())
        self.choice("Inside", (lambda: self.element.parent, self._move), self._parents, lambda: not is_dot())
        self.text("Invariant", "invariant", template_fields.GUARD, "such as x <= 5", shown=rests)
        self.text("On entry", "entry", template_fields.STEPS, "such as x := 0", shown=rests)
        self.text("On exit", "exit", template_fields.STEPS, "nothing", shown=rests)
        self.text("Clock rates", "rates", _RATES, "all 1; x = 0 stops x", shown=rests)
        _offer_declarations(self)
        self.switch("Urgent: no time passes here", "urgent", shown=rests)
        tip = "No time passes here, and the next step is one of a machine in a committed state."
        self.switch("Committed: it moves on first", "committed", tip, shown=rests)
        self.command("Start here", "ray-start-arrow", self._start_here, self._could_start)
        self.heading("Ask", rests)
        self.command("Can this be reached?", "map-marker-question-outline", partial(self._ask, "reachable"), rests)
        self.command("This never happens", "shield-check-outline", partial(self._ask, "never"), rests)
        self.links("Transitions", self._transitions)

    def _transitions(self) -> Iterable[tuple[str, Ref]]:
        for each in dict.fromkeys(self._tree.outgoing(self.ref.id) + self._tree.incoming(self.ref.id)):
            yield (
                ": ".join(filter(None, (transition_ends(each), show_label(each) or each.label))),
                Ref("transition", each.id, self.ref.owner),
            )

    def _parents(self) -> dict[str, str]:
        containers = (each.id for each in self._tree.states.values() if each.kind in CONTAINER_KINDS)
        return {TOP: "The machine itself"} | {name: name for name in containers if name != self.ref.id}

    def _move(self, parent: str) -> None:
        project = edits.reparent(self.project, self.ref.owner, [self.ref.id], parent)
        if project is not self.project:
            inside = (self.element, *self._tree.descendants(self.ref.id))
            unplaced = dict.fromkeys(Ref("state", each.id, self.ref.owner) for each in inside)
            self.document.apply("Move State", edits.move(project, unplaced))

    def _set_kind(self, kind: StateKind) -> None:
        state = self.element
        if kind not in CONTAINER_KINDS and self._tree.children(state.id):
            raise edits.EditError("Move the states inside it out first.")
        if kind == "final" and self._tree.outgoing(state.id):
            raise edits.EditError("No transition leaves a final state. Remove those that do first.")
        if kind not in (*CONTAINER_KINDS, "final"):  # It is never rested in, so the fields for that go.
            state = State(state.id, kind, state.parent, state.label, anonymous=state.anonymous, kept=state.kept)
        machine = edits.machine_of(self.write(self.project, replace(state, kind=kind)), self.ref.owner)
        self.document.apply("Edit State", edits.put_machine(self.project, with_initial_arrows(machine, [state.id])))

    def _could_start(self) -> bool:
        tree, state = self._tree, self.element
        sources = (tree.states.get(each.source) for each in tree.incoming(state.id))
        starts = any(source and source.kind == "initial" for source in sources)
        in_regions = state.parent in tree.states and tree.is_parallel(state.parent)
        return state.kind != "initial" and not starts and not in_regions

    def _start_here(self) -> None:
        self.document.apply("Set Initial State", edits.set_initial(self.project, self.ref))

    def _ask(self, kind: PropertyKind) -> None:
        ask_about(self.shell, self.ref, kind)


class TransitionForm(_MachinePartForm[Transition]):
    def read(self, project: Project) -> Transition:
        return edits.transition_of(project, self.ref)

    def write(self, project: Project, element: Transition) -> Project:
        if element.after is not None and element.events:
            raise edits.EditError("A transition has events or a delay, not both. Clear the other first.")
        if element.after is not None or element.events:
            element = replace(element, eager=False)
        return edits.put_transition(project, self.ref.owner, element)

    def build(self) -> None:
        self.choice("From", (lambda: self.element.source, self._set_source), self._states)
        self.text("To", (lambda: self.element.targets, self._set_targets), _STATES, "nowhere: it stays")
        select = template_fields.SELECTIONS
        self.text("Select", "select", select, "such as i : id_t", shown=lambda: self._has_code(self.element.select))
        channel = template_fields.CHANNEL
        self.text(
            "Channel", "sync", channel, "go! sends, go? receives", shown=lambda: self._has_code(self.element.sync)
        )
        self.text("Events", "events", _EVENTS, "none")
        self.text("After", "after", slots.optional(slots.DURATION), "a delay, such as 5s")
        self.text("Guard", "guard", template_fields.GUARD, "such as x >= 2")
        self.text("Updates", "steps", template_fields.STEPS, "such as x := 0")
        _offer_declarations(self)
        self.text("Label", "label", slots.PROSE, "an occasion from outside")
        self.remark(lambda: "With a label in prose, the transition may be taken or not.", lambda: self.element.label)
        tip = "Otherwise it may be taken at any later moment, or be missed."
        self.switch("Eager: taken as soon as its guard holds", "eager", tip, self._has_no_trigger)
        self.switch("Internal: the source stays active", "internal", "For a transition to a state inside its source.")
        self.name()
        add_event_sources(self, lambda: (event_name(self._machine, each) for each in self.element.events))

    @property
    def _machine(self) -> Machine:
        return edits.machine_of(self.project, self.ref.owner)

    def _has_no_trigger(self) -> bool:
        way = self.element
        is_automatic = self._machine.run_to_completion or self._machine.has_code
        return way.eager or not (way.events or way.after is not None or way.sync or is_automatic)

    def _has_code(self, text: str) -> bool:
        return bool(text) or self.scope().in_template

    def _states(self) -> dict[str, str]:
        return {state.id: state.id for state in edits.machine_of(self.project, self.ref.owner).states}

    def _set_source(self, source: str) -> None:
        self.document.apply("Edit Transition", edits.reconnect(self.project, self.ref, source=source))

    def _set_targets(self, targets: tuple[str, ...]) -> None:
        project = self.write(self.project, replace(self.element, targets=()))
        for index, target in enumerate(targets):
            project = edits.reconnect(project, self.ref, target=target, index=index)
        self.document.apply("Edit Transition", project)
