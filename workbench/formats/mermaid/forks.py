"""Turns the branches of a fork, which Mermaid draws side by side in one flat diagram, into parallel regions."""

from msgspec.structs import replace

from workbench.model.edits.lookup import fresh_name
from workbench.model.expressions import MAX_NESTING
from workbench.model.machines import Hierarchy, Machine, State


def with_regions(machine: Machine) -> Machine:
    """Turns each fork and its join into a parallel state.

    A fork whose branches do not stay apart until they meet in one join is left as it is. Inner forks go first.
    """
    for _ in range(MAX_NESTING):
        hierarchy = Hierarchy(machine)
        states = dict(hierarchy.states)
        claimed: set[str] = set()
        for fork in reversed(machine.states):
            branches = _branches(hierarchy, fork.id) if fork.kind == "fork" and fork.id not in claimed else []
            if branches and all(map(claimed.isdisjoint, branches)):
                claimed.update((fork.id,), *branches)
                _enclose(states, fork, branches)
        if not claimed:
            break
        machine = replace(machine, states=tuple(states.values()))
    return machine


def _branches(hierarchy: Hierarchy, fork: str) -> list[set[str]]:
    level = hierarchy.states[fork].parent
    heads = [target for transition in hierarchy.outgoing(fork) for target in transition.targets]
    if len(heads) < 2 or any(hierarchy.states[head].parent != level for head in heads):
        return []
    branches, joins = [], set()
    for head in heads:
        branch: set[str] = set()
        pending = [head]
        while pending:
            state = hierarchy.states[pending.pop()]
            if state.id == fork or state.kind == "final" or level not in hierarchy.ancestors(state.id):
                return []
            sources = (hierarchy.states[transition.source] for transition in hierarchy.incoming(state.id))
            if state.kind == "join" and all(source.parent == level for source in sources):
                joins.add(state.id)  # The join of a fork inside the branch has its sources in regions by now.
            elif state.id not in branch:
                branch.add(state.id)
                pending += (target for transition in hierarchy.outgoing(state.id) for target in transition.targets)
                pending += (child.id for child in hierarchy.children(state.id) if child.kind != "final")
                pending += [state.parent] if state.parent != level else []
        branches.append(branch)
    apart = len(set().union(*branches)) == sum(map(len, branches))
    return branches if apart and len(joins) == 1 and all(branches) else []


def _enclose(states: dict[str, State], fork: State, branches: list[set[str]]) -> None:
    parallel = fresh_name(f"{fork.id}_branches", states)
    states[parallel] = State(parallel, "parallel", fork.parent, anonymous=True)
    for number, branch in enumerate(branches, 1):
        region = fresh_name(f"{fork.id}_branch_{number}", states)
        states[region] = State(region, parent=parallel, anonymous=True)
        states |= {name: replace(states[name], parent=region) for name in branch if states[name].parent == fork.parent}
