"""Keeps every region of a machine enterable while it is being drawn."""

from collections.abc import Iterable

from msgspec.structs import replace

from workbench.model.edits.lookup import fresh_name, ids_of
from workbench.model.machines import Hierarchy, Machine, State, Transition

RESTING_KINDS = ("normal", "parallel", "final")


def with_initial_arrows(machine: Machine, regions: Iterable[str]) -> Machine:
    """Give each of these regions an arrow to its first state if it has none, and drop one that is of no more use."""
    for region in dict.fromkeys(regions):
        tree = Hierarchy(machine)
        if region and region not in tree.states:
            continue
        children = tree.children(region)
        initials = {child.id for child in children if child.kind == "initial"}
        first = next((child for child in children if child.kind in RESTING_KINDS), None)
        if first is None or tree.is_parallel(region):
            machine = replace(
                machine,
                states=tuple(state for state in machine.states if state.id not in initials),
                transitions=tuple(each for each in machine.transitions if each.source not in initials),
            )
        elif not any(map(tree.outgoing, initials)):
            machine = starting_at(machine, first)
    return machine


def starting_at(machine: Machine, state: State) -> Machine:
    """The machine with the initial arrow of the state's region pointing at it."""
    initial = next((each for each in machine.states if each.kind == "initial" and each.parent == state.parent), None)
    if initial is None:
        initial = State(fresh_name("initial", ids_of(machine.states)), "initial", state.parent, anonymous=True)
        machine = replace(machine, states=(*machine.states, initial))
    arrow = next((each for each in machine.transitions if each.source == initial.id), None)
    if arrow is None:
        arrow = Transition(fresh_name("t1", ids_of(machine.transitions)), initial.id, (state.id,))
        return replace(machine, transitions=(*machine.transitions, arrow))
    aimed = replace(arrow, targets=(state.id,))
    return replace(machine, transitions=tuple(aimed if each is arrow else each for each in machine.transitions))
