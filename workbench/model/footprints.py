"""What rules, machines and properties read and write."""

from collections.abc import Iterable, Iterator

from workbench.model.events import expressions_of
from workbench.model.expressions import Expr, Var, variables_in
from workbench.model.machines import Machine
from workbench.model.properties import Property
from workbench.model.rules import Rule
from workbench.model.steps import Grant, Step, Write, expressions_in, flatten


def reads(rule: Rule) -> list[Var]:
    return list(dict.fromkeys(var for each in rule_expressions(rule) for var in variables_in(each)))


def writes(rule: Rule) -> list[Var]:
    """A grant writes its capability. Physical effects are not included."""
    written = targets_in(rule.then)
    if rule.agent:
        tenant = rule.agent.tenant
        written += [
            Var("capability", tenant, step.capability) for step in flatten(rule.then) if isinstance(step, Grant)
        ]
    return list(dict.fromkeys(written))


def targets_in(steps: Iterable[Step]) -> list[Var]:
    return [step.target for step in flatten(steps) if isinstance(step, Write)]


def rule_expressions(rule: Rule) -> list[Expr]:
    return [*expressions_of(rule.on), rule.when, *expressions_in(rule.then)]


def machine_steps(machine: Machine) -> list[Step]:
    in_states = [step for state in machine.states for step in state.entry + state.exit]
    return in_states + [step for transition in machine.transitions for step in transition.steps]


def machine_expressions(machine: Machine) -> Iterator[Expr]:
    for state in machine.states:
        yield state.invariant
        yield from (clock for clock, _ in state.rates)
    for transition in machine.transitions:
        yield transition.guard
        if transition.after is not None:
            yield transition.after
    yield from expressions_in(machine_steps(machine))


def property_expressions(claim: Property) -> list[Expr]:
    return [claim.condition, claim.response] + ([] if claim.within is None else [claim.within])
