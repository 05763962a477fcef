"""Keeps, for a slice that has lost all automations, the meaning that they give to time and to inputs.

Beside automations there is a calendar. An input changes only between cascades, not even in a choice, and is never unset
if it is an enumeration. That makes each input part of the state, so a slice gets it only if it can tell.
"""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.model.events import CALENDAR
from workbench.model.expressions import Expr, Var, variables_in
from workbench.model.footprints import (
    assigned_variables,
    every_step,
    machine_expressions,
    property_expressions,
    rule_expressions,
)
from workbench.model.machines import DONE, EVERY_EVENT, Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Variable
from workbench.model.steps import Raise, Write, expressions_in


def in_surroundings(part: Project, claim: Property) -> Project:
    """The slice of a project with automations, made to answer the property as the whole does."""
    if part.beside_automations or any(rule.is_automation for rule in part.rules):
        return part
    declared = {each.var: each for each in part.variables}
    written = set(assigned_variables(part))
    raises = any(isinstance(step, Raise) for step in every_step(part))

    def inputs_in(expressions: Iterable[Expr]) -> list[Variable]:
        read = (declared.get(var) or Variable(var) for var in _read_in(expressions))
        return [each for each in read if each.input or not (each.var in written or each.type in ("clock", "parameter"))]

    everything = [*property_expressions(claim), *(each for rule in part.rules for each in rule_expressions(rule))]
    everything += (each for machine in part.machines for each in machine_expressions(machine))
    at_start: list[Expr] = [claim.condition] if claim.kind in ("eventually", "possibly_always") else []
    at_start += (each for machine in part.machines for each in _read_at_start(machine))
    causes: list[Expr] = [each.cause.target for each in part.effects if isinstance(each.cause, Write)]
    at_start += [*everything, *causes] if causes else ()
    has_cascades = raises or any(map(_has_cascades, part.machines))
    if (
        part.is_home
        or not _read_in([*everything, *causes]).isdisjoint(CALENDAR)
        or any(each.initial is None for each in inputs_in(at_start))
        or (part.machines and has_cascades and inputs_in(everything))
    ):
        return replace(part, beside_automations=True)
    # Nothing tells with which value these start, and one that has a first value is never unset.
    listing = (each for each in inputs_in(everything) if each.type == "enumeration" and each.values)
    declared |= {each.var: replace(each, initial=each.listed[0]) for each in listing if each.initial is None}
    return replace(part, variables=tuple(declared.values()))


def _read_in(expressions: Iterable[Expr]) -> set[Var]:
    return {var for each in expressions for var in variables_in(each)}


def _read_at_start(machine: Machine) -> Iterator[Expr]:
    """What it may read before any input has had a chance to change."""
    initials = {state.id for state in machine.states if state.kind == "initial"}
    for state in machine.states:
        yield from (state.invariant, *expressions_in(state.entry))
    for transition in machine.transitions:
        yield from (transition.guard, *expressions_in(transition.steps)) if transition.source in initials else ()
        yield from () if transition.after is None else (transition.after,)


def _has_cascades(machine: Machine) -> bool:
    """Whether one of its steps can lead to another at once."""
    return (
        machine.run_to_completion
        or any(state.kind in ("choice", "fork", "join") for state in machine.states)
        or any(each.eager for each in machine.transitions)
        or any(event.startswith((DONE, EVERY_EVENT)) for each in machine.transitions for event in each.events)
    )
