"""Statecharts with clocks and parameters."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from fractions import Fraction
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.model.expressions import FALSE, TRUE, Code, Expr, Var
from workbench.model.rules import Agent
from workbench.model.steps import Step, Updates

StateKind: TypeAlias = Literal[
    "normal", "parallel", "final", "initial", "choice", "fork", "join", "history", "deep_history"
]
# Pieces of an imported file that the model has no field for, by a key of the format's own, for the export.
Kept: TypeAlias = tuple[tuple[str, str], ...]

EventSource: TypeAlias = Literal["outside", "internal", "both"]

TOP = ""
HISTORIES = ("history", "deep_history")  # The kinds of state that remember where a region was.
VARIANT_MARK = " # "  # In an instance, it parts the id that the author gave a transition from the values chosen.
DONE = "done.state."
EVERY_EVENT = "*"


class EventDeclaration(Struct, frozen=True):
    name: str  # EVERY_EVENT stands for all that have no declaration of their own.
    source: EventSource


class State(Struct, frozen=True):
    """A state or pseudo-state.

    A `normal` state with children has one of them active; a `parallel` one has all of them active, as its regions.
    Entering a state takes a transition of its `initial` child. A history state's own transition is its default.
    """

    id: str
    kind: StateKind = "normal"
    parent: str = TOP
    label: str = ""
    invariant: Expr = TRUE
    urgent: bool = False  # No time passes here.
    rates: tuple[tuple[Var, Fraction], ...] = ()  # Clocks that do not run at rate 1 here; 0 stops one.
    entry: tuple[Step, ...] = ()
    exit: tuple[Step, ...] = ()
    anonymous: bool = False  # The file gave it no name, as with Mermaid's `[*]` and `--`.
    kept: Kept = ()
    committed: bool = False  # No time passes here, and the next step is one of a machine in such a state.
    # Only expansion sets it: a clock that `rates` stops runs after all while its condition on the data holds.
    running: tuple[tuple[Var, Expr], ...] = ()

    @property
    def name(self) -> str:
        """The state's own name.

        Where states in several parents share a name, the id of each is its parent's, a dot and that name.
        """
        return self.id.removeprefix(f"{self.parent}.") if self.parent else self.id


class Transition(Struct, frozen=True):
    id: str
    source: str
    targets: tuple[str, ...]  # Several enter parallel regions together; none runs the steps and stays.
    events: tuple[str, ...] = ()  # Any one of them triggers it.
    guard: Expr = TRUE
    steps: tuple[Step, ...] = ()
    after: Expr | None = None  # It is taken when the source has been active for exactly this long.
    label: str = ""  # Prose. It stands for an unknown occasion from outside, so the transition may be taken or not.
    internal: bool = False  # A transition to descendants of its source leaves the source active.
    kept: Kept = ()
    eager: bool = False  # It has no trigger, and is taken as soon as its guard holds.
    guard_error: Expr = FALSE  # When reading the guard is an error. Only expansion sets it.
    select: str = ""  # As in `i : id_t`. It stands for one transition for each value.
    sync: str = ""  # `channel!` sends, and `channel?` receives. Expansion works out any index in it.


class Duty(Struct, frozen=True):
    """A step that an SCXML interpreter takes between two macrosteps, such as delivering a delayed event."""

    description: str  # It names the step in traces, so it is unique in the project.
    guard: Expr
    steps: tuple[Step, ...]
    due: tuple[Var, Fraction] | None = None  # It waits until this clock has this value.
    optional: bool = False  # It may be put off for ever.


class Interpreter(Struct, frozen=True):
    """What SCXML adds to a statechart. Only expansion makes one; the machine's steps then raise its done events."""

    duties: tuple[Duty, ...] = ()
    on_guard_error: tuple[Step, ...] = ()
    current_event: Var | None = None  # It holds the last private event that was taken, or EVERY_EVENT after another.
    # If all that its duties deliver may also come from outside: the variables of its queue and timers.
    dispensable: tuple[Var, ...] = ()


class MachineTemplate(Struct, frozen=True):
    """What makes a machine a pattern for several. Both parts are in the language of templates, as written."""

    parameters: str = ""
    declarations: str = ""  # Each instance has its own of what is declared here.


class Channel(Struct, frozen=True):
    """One sender and one receiver move together or, with `broadcast`, one sender and all who can receive."""

    name: str
    broadcast: bool = False
    urgent: bool = False  # No time passes while it can be used.
    priority: int = 0  # It is used only while no step with a higher one is possible. A step with no channel has 0.


class Machine(Struct, frozen=True):
    """One statechart. Machines that share an event take it together or not at all.

    With `run_to_completion` (SCXML's semantics) the first enabled transition of a state wins, one without an event
    is taken at once, events match by prefix, and a raised event may also come from outside.
    """

    id: str
    states: tuple[State, ...] = ()
    transitions: tuple[Transition, ...] = ()
    run_to_completion: bool = False
    kept: Kept = ()
    imported_from: str = ""  # The key of its file format, whose conventions decide how grave a dead end is.
    invoked_as: str = ""  # The name by which an <invoke> of another machine runs it. It then runs only in that way.
    interpreter: Interpreter | None = None
    agent: Agent | None = None  # Who makes its tool calls.
    template: MachineTemplate | None = None  # It then runs only as the instances that `Project.system` asks for.
    # Expansion sets the next two.
    instance_of: str = ""
    priority: int = 0  # It moves only while no machine with a higher one can.

    @property
    def is_scxml(self) -> bool:
        """Whether its scripts and unknowns are pieces of an SCXML document."""
        kept = (key for pieces in (self.kept, *(state.kept for state in self.states)) for key, _ in pieces)
        return self.run_to_completion and (self.imported_from == "scxml" or any(k.startswith("scxml") for k in kept))

    @property
    def has_code(self) -> bool:
        return not self.instance_of and (
            self.template is not None
            or any(isinstance(state.invariant, Code) for state in self.states)
            or any(
                each.sync or each.select or isinstance(each.guard, Code) or Updates in map(type, each.steps)
                for each in self.transitions
            )
        )

    @property
    def state_count(self) -> int:
        """The number of states, as a reader of the diagram would count them."""
        if self.invoked_as:
            return 0
        return sum(
            not each.anonymous and each.kind not in ("initial", "history", "deep_history") for each in self.states
        )


class Hierarchy:
    """Look-ups over a valid machine's states. `TOP` stands for the machine itself."""

    def __init__(self, machine: Machine) -> None:
        self.states = {state.id: state for state in machine.states}
        self._children: dict[str, list[State]] = defaultdict(list)
        self._outgoing: dict[str, list[Transition]] = defaultdict(list)
        self._incoming: dict[str, list[Transition]] = defaultdict(list)
        for state in machine.states:
            self._children[state.parent].append(state)
        for transition in machine.transitions:
            self._outgoing[transition.source].append(transition)
            for target in transition.targets:
                self._incoming[target].append(transition)

    def children(self, state: str) -> list[State]:
        return self._children.get(state, [])

    def outgoing(self, state: str) -> list[Transition]:
        return self._outgoing.get(state, [])

    def incoming(self, state: str) -> list[Transition]:
        return self._incoming.get(state, [])

    def ancestors(self, state: str) -> list[str]:
        """The states around a state, from its parent outwards and ending with TOP."""
        chain = []
        while state != TOP:
            state = self.states[state].parent
            chain.append(state)
        return chain

    def descendants(self, state: str) -> Iterator[State]:
        for child in self.children(state):
            yield child
            yield from self.descendants(child.id)

    def only_child(self, state: str) -> State | None:
        """The child to enter when there is no choice, and so no need for an initial state."""
        children = [each for each in self.children(state) if each.kind not in ("initial", "history", "deep_history")]
        return children[0] if len(children) == 1 else None

    def is_parallel(self, state: str) -> bool:
        return state != TOP and self.states[state].kind == "parallel"


def private_event(name: str, machine: str, serial: int) -> str:
    """An event of one SCXML machine alone. No pattern matches it, and it never comes from outside."""
    return f"{name} (for {machine}, {serial})" if serial > 1 else f"{name} (for {machine})"


def is_private(event: str) -> bool:
    return event.endswith(")") and " (for " in event


def event_name(machine: Machine, listened: str) -> str:
    """The name of an event that a transition listens for.

    A pattern such as `door.*` stands for the shortest event that it matches.
    """
    return (listened.removesuffix("*").removesuffix(".") or EVERY_EVENT) if machine.run_to_completion else listened


def event_matches(machine: Machine, listened: str, event: str) -> bool:
    """Whether a transition that lists `listened` is triggered by `event`."""
    if not machine.run_to_completion or is_private(event):
        return listened == event
    prefix = listened.removesuffix("*").removesuffix(".")
    return not prefix or event == prefix or event.startswith(prefix + ".")


def with_steps_changed(machine: Machine, change: Callable[[tuple[Step, ...]], Iterable[Step]]) -> Machine:
    """Applies `change` to the steps of every entry, exit and transition."""
    states = (replace(each, entry=tuple(change(each.entry)), exit=tuple(change(each.exit))) for each in machine.states)
    transitions = (replace(each, steps=tuple(change(each.steps))) for each in machine.transitions)
    return replace(machine, states=tuple(states), transitions=tuple(transitions))
