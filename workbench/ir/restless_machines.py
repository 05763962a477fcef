"""The machines whose text allows them never to come to rest in an instant."""

from collections.abc import Callable, Iterator

from workbench.model.event_sources import EventSources
from workbench.model.expressions import MIRRORED, TRUE, Compare, Expr, Value, Var, conjuncts, number
from workbench.model.footprints import every_step
from workbench.model.graphs import cycles_among
from workbench.model.machines import DONE, EVERY_EVENT, HISTORIES, TOP, Hierarchy, Machine, Transition, event_matches
from workbench.model.project import Project
from workbench.model.steps import Write

_PASSED_THROUGH = ("choice", "fork", "join")


def restless_machines(project: Project) -> list[Machine]:
    """Those with a cycle of transitions that no time can part, or with a choice whose ways out all have guards.

    They may hold up all else. What the guards say is not read, so most of these machines do come to rest.
    """
    raised = EventSources(project).raised if project.machines else set()
    return [
        machine
        for machine in project.machines
        if _has_immediate_cycle(machine, raised) or _may_stay_in_a_choice(machine)
    ]


def spinning_machines(project: Project) -> list[Machine]:
    """Those with a cycle of transitions that needs nothing from outside, and in which no time has to pass."""
    raised = EventSources(project).raised
    writes = (step for step in every_step(project) if isinstance(step, Write))
    clocks = {each.var for each in project.variables if each.type == "clock"}
    clocks -= {step.target for step in writes if step.value != number(0)}
    clocks -= {each.target for each in project.effects}
    return [machine for machine in project.machines if _can_spin(machine, raised, clocks)]


def immediate_followers(machine: Machine) -> Callable[[Transition], list[Transition]]:
    """The function that gives the transitions which may have to follow one at once, with no event raised."""
    hierarchy = Hierarchy(machine)

    def followers(arrow: Transition) -> list[Transition]:
        leaving = (each for state in _active_after(arrow, hierarchy) for each in hierarchy.outgoing(state))
        return [each for each in leaving if each != arrow and _is_immediate(each, hierarchy, machine, set())]

    return followers


def _can_spin(machine: Machine, raised: set[str], clocks: set[Var]) -> bool:
    """A cycle takes time if it both resets one of the clocks, which are only ever set to 0, and waits for it."""
    hierarchy = Hierarchy(machine)

    def resets(arrow: Transition, clock: Var) -> bool:
        entered = () if arrow.internal else (hierarchy.states[each].entry for each in arrow.targets)
        return any(Write(clock, number(0)) in steps for steps in (arrow.steps, *entered))

    def spins(arrows: list[Transition]) -> bool:
        for cycle in _cycles(arrows, hierarchy):
            awaited = (clock for each in cycle for clock in _awaited(each.guard) if clock in clocks)
            clock = next((clock for clock in awaited if any(resets(each, clock) for each in cycle)), None)
            if (
                clock is None
                or spins([each for each in cycle if not resets(each, clock)])
                or spins([each for each in cycle if clock not in _awaited(each.guard)])
            ):
                return True
        return False

    def is_unprompted(arrow: Transition) -> bool:
        is_prose = bool(arrow.label) and not arrow.events and arrow.after is None
        is_plain = not (arrow.events or is_prose) and arrow.after is None
        is_passed = hierarchy.states[arrow.source].kind not in ("normal", "parallel")
        return is_plain or is_passed or _is_immediate(arrow, hierarchy, machine, raised)

    return spins(list(filter(is_unprompted, machine.transitions)))


def _awaited(guard: Expr) -> Iterator[Var]:
    """What has to be above 0 for the guard to hold."""
    for test in (each for each in conjuncts(guard) if isinstance(each, Compare) and each.operator in MIRRORED):
        for side, operator, bound in (
            (test.left, test.operator, test.right),
            (test.right, MIRRORED[test.operator], test.left),
        ):
            if isinstance(side, Var) and operator in (">", ">=", "==") and _is_positive(bound):
                yield side


def _is_positive(amount: Expr) -> bool:
    return isinstance(amount, Value) and amount.is_number and amount.data > 0


def _may_stay_in_a_choice(machine: Machine) -> bool:
    surely_left = {each.source for each in machine.transitions if each.guard == TRUE}
    return any(state.kind == "choice" and state.id not in surely_left for state in machine.states)


def _has_immediate_cycle(machine: Machine, raised: set[str]) -> bool:
    hierarchy = Hierarchy(machine)
    return bool(
        _cycles([each for each in machine.transitions if _is_immediate(each, hierarchy, machine, raised)], hierarchy)
    )


def _is_immediate(arrow: Transition, hierarchy: Hierarchy, machine: Machine, raised: set[str]) -> bool:
    if arrow.events:
        return any(
            each.startswith((DONE, EVERY_EVENT)) or any(event_matches(machine, each, event) for event in raised)
            for each in arrow.events
        )
    if arrow.after is not None:
        return not _is_positive(arrow.after)
    return arrow.eager or machine.run_to_completion or hierarchy.states[arrow.source].kind in _PASSED_THROUGH


def _cycles(arrows: list[Transition], hierarchy: Hierarchy) -> list[list[Transition]]:
    """The groups of these transitions that can follow each other round."""
    named = {each.id: each for each in arrows}

    def following(name: str) -> Iterator[str]:
        return (each.id for state in _active_after(named[name], hierarchy) for each in hierarchy.outgoing(state))

    return [[named[name] for name in group] for group in cycles_among(named, following)]


def _active_after(arrow: Transition, hierarchy: Hierarchy) -> Iterator[str]:
    """The states around and inside its targets, and in the regions that are entered with them."""
    for target in arrow.targets or (arrow.source,):
        around = hierarchy.ancestors(target)
        entered = around[0] if hierarchy.states[target].kind in HISTORIES else target
        outermost = next((each for each in reversed(around) if hierarchy.is_parallel(each)), entered)
        yield from (each for each in (target, *around) if each != TOP)
        yield from (each.id for each in hierarchy.descendants(outermost))
