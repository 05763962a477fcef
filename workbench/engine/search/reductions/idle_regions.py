"""Empties the parallel regions that have no bearing on a property."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.model.events import Event
from workbench.model.expressions import FALSE, TRUE, Expr, InState, Var, walk
from workbench.model.footprints import (
    follows_whole_things,
    machine_expressions,
    machine_steps,
    rule_expressions,
    targets_in,
    triggers_of,
)
from workbench.model.machines import Hierarchy, Machine, Transition
from workbench.model.project import Project
from workbench.model.steps import Branch, Write, flatten


def without_idle_regions(project: Project, asked: Iterable[Expr], with_timed: bool = False) -> Project:
    """The project without the regions that have no bearing on what is asked.

    What is left can do the same as before. `with_timed` also empties those that hold up time, so it can do more.
    """
    regions = [region for machine in project.machines for region in _regions(project, machine, with_timed)]
    if not regions or project.effects or any(map(follows_whole_things, project.rules)):
        return project
    asked = [*asked, project.initially, *(each for rule in project.rules for each in rule_expressions(rule))]
    while True:
        machines = tuple(_emptied(machine, regions) for machine in project.machines)
        read = _mentioned([*asked, *(each for machine in machines for each in machine_expressions(machine))])
        idle = [region for region in regions if read.isdisjoint(region.effects)]
        if len(idle) == len(regions):
            return replace(project, machines=machines) if regions else project
        regions = idle


class _Region:
    def __init__(self, machine: Machine, hierarchy: Hierarchy, state: str) -> None:
        states = tuple(hierarchy.descendants(state))
        self.inside = {each.id for each in states}
        transitions = tuple(arrow for each in states for arrow in hierarchy.outgoing(each.id))
        self.machine = Machine(machine.id, states, transitions)
        self.effects = {*targets_in(machine_steps(self.machine)), *(InState(machine.id, each) for each in self.inside)}


def _regions(project: Project, machine: Machine, with_timed: bool) -> Iterator[_Region]:
    """The regions that can affect the rest only through the variables that they write and the states they are in."""
    if machine.instance_of or (machine.interpreter and machine.interpreter.current_event):
        return
    if not any(state.kind == "parallel" for state in machine.states):
        return
    hierarchy = Hierarchy(machine)
    others = [each for other in project.machines if other is not machine for each in other.transitions]
    heard = [event for each in others for event in each.events]
    heard += [each.name for rule in project.rules for each in triggers_of(rule) if isinstance(each, Event)]
    for state in machine.states:
        if not (hierarchy.is_parallel(state.parent) and hierarchy.children(state.id)):
            continue
        region = _Region(machine, hierarchy, state.id)
        around = _leaving(state.id, hierarchy)
        # An event that the region takes would otherwise be free for one of those, or be missed by a partner.
        rivals = {_first_word(each) for each in (*heard, *(event for arrow in around for event in arrow.events))}
        own = {_first_word(event) for arrow in region.machine.transitions for event in arrow.events}
        entering = (arrow.source for each in region.inside for arrow in hierarchy.incoming(each))
        leaving = (target for arrow in region.machine.transitions for target in arrow.targets)
        if (
            region.inside.issuperset([*entering, *leaving])
            and not (own & rivals or (own and rivals and "*" in own | rivals))
            and _is_self_contained(region.machine, machine.run_to_completion)
            and (with_timed or not _limits_delays(region.machine))
        ):
            yield region


def _leaving(region: str, hierarchy: Hierarchy) -> Iterator[Transition]:
    """The transitions that end the region from outside it: from a state around it, or from a region beside it."""
    around = (region, *hierarchy.ancestors(region))
    for state in around:
        yield from hierarchy.outgoing(state)
        for beside in hierarchy.children(state) if hierarchy.is_parallel(state) else ():
            inside = {each.id for each in hierarchy.descendants(beside.id)}
            for source in () if beside.id in around else (beside.id, *sorted(inside)):
                yield from (
                    each for each in hierarchy.outgoing(source) if not inside.issuperset((source, *each.targets))
                )


def _is_self_contained(part: Machine, run_to_completion: bool) -> bool:
    initials = {state.id for state in part.states if state.kind == "initial"}
    return (
        all(state.kind in ("normal", "parallel", "initial") for state in part.states)
        and not any(state.rates or state.committed for state in part.states)
        and all(type(step) in (Write, Branch) for step in flatten(machine_steps(part)))
        and not any(
            arrow.eager
            or arrow.guard_error != FALSE
            or (arrow.guard != TRUE if arrow.source in initials else run_to_completion and not arrow.events)
            for arrow in part.transitions
        )
    )


def _limits_delays(part: Machine) -> bool:
    """Whether a self-contained region can hold up time.

    It has no clock rates, and no transitions that are taken at once.
    """
    timed_states = any(state.invariant != TRUE or state.urgent for state in part.states)
    return timed_states or any(arrow.after is not None for arrow in part.transitions)


def _emptied(machine: Machine, regions: list[_Region]) -> Machine:
    gone = {state for region in regions if region.machine.id == machine.id for state in region.inside}
    parents = {state.parent for state in machine.states if state.id in gone}
    states = (replace(each, kind="normal") if each.id in parents else each for each in machine.states)
    return replace(
        machine,
        states=tuple(each for each in states if each.id not in gone),
        transitions=tuple(each for each in machine.transitions if each.source not in gone),
    )


def _mentioned(expressions: Iterable[Expr]) -> set[Expr]:
    return {node for each in expressions for node in walk(each) if isinstance(node, Var | InState)}


def _first_word(event: str) -> str:
    return event.partition(".")[0] or "*"
