"""Mermaid draws a fork's branches side by side in one flat diagram. Here they become the regions that they mean."""

from msgspec.structs import replace

from workbench.model.edits.lookup import fresh_name
from workbench.model.machines import Hierarchy, Machine, State

MAX_FORKS = 200  # Each costs a pass over the machine. Any more are left for validation to report.


def with_regions(machine: Machine) -> Machine:
    """A fork whose branches do not stay apart until they meet in one join is left as it is."""
    forks = [state.id for state in machine.states if state.kind == "fork"][:MAX_FORKS]
    while forks:
        before = len(forks)
        for fork in forks[::-1]:
            if branches := _branches(Hierarchy(machine), fork):
                machine = _enclose(machine, fork, branches)
                forks.remove(fork)
        if len(forks) == before:
            break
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


def _enclose(machine: Machine, fork: str, branches: list[set[str]]) -> Machine:
    taken = {state.id for state in machine.states}
    level = next(state.parent for state in machine.states if state.id == fork)
    added = [State(fresh_name(f"{fork}_branches", taken), "parallel", level, anonymous=True)]
    parents: dict[str, str] = {}
    for number, branch in enumerate(branches, 1):
        added.append(State(fresh_name(f"{fork}_branch_{number}", taken), parent=added[0].id, anonymous=True))
        taken.add(added[-1].id)
        parents |= dict.fromkeys(branch, added[-1].id)
    moved = (replace(s, parent=parents[s.id]) if s.id in parents and s.parent == level else s for s in machine.states)
    return replace(machine, states=(*moved, *added))
