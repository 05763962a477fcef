"""The machines whose text allows them never to come to rest in an instant, and so to hold up all else."""

from collections.abc import Iterator

from workbench.model.event_sources import EventSources
from workbench.model.expressions import TRUE, Value
from workbench.model.graphs import cycles_among
from workbench.model.machines import DONE, HISTORIES, TOP, Hierarchy, Machine, Transition, event_matches
from workbench.model.project import Project

_PASSED_THROUGH = ("choice", "fork", "join")


def restless_machines(project: Project) -> list[Machine]:
    """Those with a cycle of transitions that no time can part, or with a choice whose ways out all have guards.

    What the guards say is not read, so most of these machines do come to rest.
    """
    raised = EventSources(project).raised if project.machines else set()
    return [
        machine
        for machine in project.machines
        if _has_immediate_cycle(machine, raised) or _may_stay_in_a_choice(machine)
    ]


def _may_stay_in_a_choice(machine: Machine) -> bool:
    surely_left = {each.source for each in machine.transitions if each.guard == TRUE}
    return any(state.kind == "choice" and state.id not in surely_left for state in machine.states)


def _has_immediate_cycle(machine: Machine, raised: set[str]) -> bool:
    hierarchy = Hierarchy(machine)

    def is_immediate(arrow: Transition) -> bool:
        if arrow.events:
            return any(
                each.startswith(DONE) or any(event_matches(machine, each, event) for event in raised)
                for each in arrow.events
            )
        if arrow.after is not None:
            return not (isinstance(arrow.after, Value) and arrow.after.is_number and arrow.after.data > 0)
        return arrow.eager or machine.run_to_completion or hierarchy.states[arrow.source].kind in _PASSED_THROUGH

    immediate = {each.id: each for each in machine.transitions if is_immediate(each)}

    def following(name: str) -> Iterator[str]:
        return (each.id for state in _active_after(immediate[name], hierarchy) for each in hierarchy.outgoing(state))

    return bool(cycles_among(immediate, following))


def _active_after(arrow: Transition, hierarchy: Hierarchy) -> Iterator[str]:
    """The states around and inside its targets, and in the regions that are entered with them."""
    for target in arrow.targets or (arrow.source,):
        around = hierarchy.ancestors(target)
        entered = around[0] if hierarchy.states[target].kind in HISTORIES else target
        outermost = next((each for each in reversed(around) if hierarchy.is_parallel(each)), entered)
        yield from (each for each in (target, *around) if each != TOP)
        yield from (each.id for each in hierarchy.descendants(outermost))
