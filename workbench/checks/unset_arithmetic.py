"""Finds arithmetic on variables that have no value, which makes a proof worthless."""

from collections.abc import Iterator, Sequence

from workbench.model.expressions import (
    Arithmetic,
    Expr,
    Var,
    variables_in,
    walk,
)
from workbench.model.footprints import assigned_variables, machine_steps, property_expressions
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.steps import Step, Write, expressions_in


def unset_operands(part: Project) -> list[Var]:
    """The variables that are computed with although they start unset. Such a result is unset too, for good."""
    written = dict.fromkeys(assigned_variables(part))
    for each in part.variables:
        if each.initial is not None or each.input or each.type == "clock":
            written.pop(each.var, None)
    unset = {var for var in written if var.scope in ("thing", "env", "tenant", "shared") and not part.is_entity(var)}
    if not unset:
        return []
    blocks: list[tuple[Expr, Sequence[Step]]] = [(rule.when, rule.then) for rule in part.rules]
    blocks += [(each, ()) for claim in part.properties for each in property_expressions(claim)]
    for machine in part.machines:
        blocks += [(each.guard, each.steps) for each in machine.transitions]
        blocks += [(each.invariant, steps) for each in machine.states for steps in (each.entry, each.exit)]
    return list(
        dict.fromkeys(var for guard, steps in blocks for var in _computed_with(guard, steps, unset) if var in unset)
    )


def _computed_with(guard: Expr, steps: Sequence[Step], unset: set[Var]) -> Iterator[Var]:
    """The operands of arithmetic, but for those that an earlier one of the steps has set."""
    assigned: set[Var] = set()
    for step in (None, *steps):
        for node in (node for each in (expressions_in([step]) if step else [guard]) for node in walk(each)):
            if isinstance(node, Arithmetic):
                yield from (var for var in variables_in(node) if var not in assigned)
        if isinstance(step, Write):
            copied = variables_in(step.value) if isinstance(step.value, Var) else ()
            if not any(var in unset and var not in assigned for var in copied):
                assigned.add(step.target)


def all_steps(part: Project) -> list[Step]:
    return [step for rule in part.rules for step in rule.then] + [
        step for machine in part.machines for step in machine_steps(machine)
    ]


def may_be_vacuous(claim: Property) -> bool:
    """Whether a proof of it can be empty. A query asks only what it says, and a witness speaks for itself."""
    return claim.kind not in ("reachable", "possibly_always") and not claim.is_query
