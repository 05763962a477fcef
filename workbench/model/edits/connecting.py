"""Edits the links of rules, the ends of transitions, and the nesting of states."""

from collections.abc import Collection

from msgspec.structs import replace

from workbench.model.edits.arranging import bend, move
from workbench.model.edits.changing import put_machine, put_rule, put_state, put_transition
from workbench.model.edits.initials import starting_at, with_initial_arrows
from workbench.model.edits.lookup import EditError, machine_of, rule_of, state_of, transition_of
from workbench.model.expressions import Expr, all_of, conjuncts
from workbench.model.machines import TOP, Hierarchy, Machine
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.steps import Step

CONTAINER_KINDS = ("normal", "parallel")


def add_condition(project: Project, rule: str, condition: Expr) -> Project:
    before = rule_of(project, rule)
    return put_rule(project, replace(before, when=all_of(dict.fromkeys(conjuncts(before.when) + conjuncts(condition)))))


def add_step(project: Project, rule: str, step: Step) -> Project:
    before = rule_of(project, rule)
    return put_rule(project, replace(before, then=(*before.then, step)))


def reconnect(
    project: Project, ref: Ref, source: str | None = None, target: str | None = None, index: int = 0
) -> Project:
    """Move a transition's source, or its target at `index`. Its bends belonged to the old route, and go."""
    before = transition_of(project, ref)
    targets = before.targets
    if target is not None:
        targets = tuple(dict.fromkeys((*targets[:index], target, *targets[index + 1 :])))
    after = replace(before, source=before.source if source is None else source, targets=targets)
    if after == before:
        return project
    for each in after.targets:
        check_ends(machine_of(project, ref.owner), after.source, each)
    return bend(move(put_transition(project, ref.owner, after), {ref: None}), {ref: ()})


def set_initial(project: Project, ref: Ref) -> Project:
    machine, state = machine_of(project, ref.owner), state_of(project, ref)
    if state.kind == "initial" or Hierarchy(machine).is_parallel(state.parent):
        raise EditError("Only a state outside a parallel state's regions can be entered first.")
    return put_machine(project, starting_at(machine, state))


def set_parallel(project: Project, ref: Ref, parallel: bool) -> Project:
    """Makes a state parallel, or not.

    The children of a parallel state are all active, so its initial arrow goes, and comes back with `False`.
    """
    project = put_state(project, ref.owner, replace(state_of(project, ref), kind="parallel" if parallel else "normal"))
    return put_machine(project, with_initial_arrows(machine_of(project, ref.owner), [ref.id]))


def reparent(project: Project, machine: str, states: Collection[str], parent: str) -> Project:
    """Move states, with all that is in them, into `parent`. The regions on both sides keep an initial arrow."""
    owner = machine_of(project, machine)
    check_parent(owner, parent)
    tree = Hierarchy(owner)
    if parent != TOP and any(each in states for each in (parent, *tree.ancestors(parent))):
        raise EditError("A state cannot go inside itself.")
    moved = {
        state.id
        for state in owner.states
        if state.id in states
        and state.parent != parent
        and state.kind != "initial"
        and not any(each in states for each in tree.ancestors(state.id))
    }
    if not moved:
        return project
    staying = {each.name for each in tree.children(parent)}
    if clash := next((each for each in sorted(moved) if each in staying), None):
        raise EditError(f'"{parent}" already has a state "{clash}".')
    left = [state.parent for state in owner.states if state.id in moved]
    owner = replace(owner, states=tuple(replace(s, parent=parent) if s.id in moved else s for s in owner.states))
    return put_machine(project, with_initial_arrows(_with_arrows_in_their_regions(owner, moved), [*left, parent]))


def check_parent(machine: Machine, parent: str) -> None:
    if parent != TOP and not any(state.id == parent and state.kind in CONTAINER_KINDS for state in machine.states):
        raise EditError(f'"{parent}" cannot hold other states.')


def check_ends(machine: Machine, source: str, target: str) -> None:
    kinds = {state.id: state.kind for state in machine.states}
    for end in (source, target):
        if end not in kinds:
            raise EditError(f'There is no state "{end}".')
    if kinds[source] == "final":
        raise EditError("No transition leaves a final state.")
    if kinds[target] == "initial":
        raise EditError("No transition enters an initial dot. Aim at the state that it points to.")


def _with_arrows_in_their_regions(machine: Machine, moved: set[str]) -> Machine:
    """Mends the initial arrows to moved states.

    Each follows its state as far as the edge of its own region, or goes.
    """
    tree = Hierarchy(machine)
    transitions = []
    for transition in machine.transitions:
        source = tree.states.get(transition.source)
        if source and source.kind == "initial":
            lines = [[target, *tree.ancestors(target)] for target in transition.targets if target in tree.states]
            if any(source.parent not in line for line in lines):
                continue
            if len(lines) == 1 and lines[0][0] in moved:
                transition = replace(transition, targets=(lines[0][lines[0].index(source.parent) - 1],))
        transitions.append(transition)
    return replace(machine, transitions=tuple(transitions))
