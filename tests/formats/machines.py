"""Random valid statecharts, and a way to compare two projects that leaves out made-up names."""

from collections import Counter

from hypothesis import strategies as st
from msgspec.structs import replace

from workbench.checks.machine_validation import machine_problems
from workbench.model.machines import TOP, Hierarchy, Machine, State, Transition
from workbench.model.project import Project

KINDS = (*["normal"] * 5, "parallel", "initial", "initial", "final", "choice", "history", "deep_history")


def _is_valid(states, transitions):
    return not machine_problems(Project(machines=(Machine("m", tuple(states), tuple(transitions)),)))


@st.composite
def machines(draw):
    random = draw(st.randoms(use_true_random=True))
    states, transitions = [State("s")], []
    for number in range(random.randrange(16)):
        parent = random.choice([TOP, *(state.id for state in states if state.kind in ("normal", "parallel"))])
        kind = random.choice(KINDS)
        state = State(f"s{number}", kind, parent, anonymous=kind == "initial" or random.random() < 0.4)
        states += [state] if _is_valid([*states, state], ()) else []
    for number in range(random.randrange(30)):
        targets = tuple(random.choice(states).id for _ in range(random.choice((0, 1, 1, 1, 1, 2))))
        events = random.choice(((), ("e",), ("e", "f")))
        transition = Transition(f"t{number}", random.choice(states).id, targets, events, internal=random.random() < 0.1)
        transitions += [transition] if _is_valid(states, [*transitions, transition]) else []
    return Machine("m", tuple(states), tuple(transitions), run_to_completion=random.random() < 0.5)


def meaning(project):
    return [_machine(machine) for machine in project.machines], project.variables, project.initially, project.properties


def _machine(machine):
    hierarchy = Hierarchy(machine)

    def name(state):
        """A nameless state is known by where it is."""
        if state == TOP or not hierarchy.states[state].anonymous:
            return state
        this = hierarchy.states[state]
        regions = [each.id for each in hierarchy.children(this.parent) if "history" not in each.kind]
        turn = regions.index(state) if hierarchy.is_parallel(this.parent) and state in regions else ""
        return f"{name(this.parent)}/{this.kind}{turn}"

    def arrows(state):
        found = [
            replace(t, id="", source="", targets=tuple(map(name, t.targets)), kept=())
            for t in hierarchy.outgoing(state)
        ]
        return tuple(found) if machine.run_to_completion else frozenset(Counter(found).items())

    def regions(state):
        return tuple(name(each.id) for each in hierarchy.children(state) if "history" not in each.kind)

    states = Counter(
        (
            replace(s, id=name(s.id), parent=name(s.parent), kept=()),
            arrows(s.id),
            s.kind == "parallel" and regions(s.id),
        )
        for s in machine.states
    )
    return machine.id, machine.run_to_completion, states
