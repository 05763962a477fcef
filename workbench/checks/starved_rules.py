"""A quick guess at the level-triggered rules that wait for a value which nothing supplies. A search confirms it."""

from collections import defaultdict

from workbench.model.expressions import (
    ORDERINGS,
    UNSET,
    And,
    Compare,
    Expr,
    Not,
    Or,
    Predicate,
    Value,
    Var,
    variables_in,
)
from workbench.model.footprints import Influence
from workbench.model.project import Project
from workbench.model.rules import Rule
from workbench.model.steps import Write, flatten


def starved_rules(project: Project) -> list[tuple[Rule, Var]]:
    """The rules that seem to wait for a value that nothing supplies.

    Each with the variable to blame. Values spread from the first ones through the rules that they can enable.
    """
    level = [rule for rule in project.rules if not (rule.is_automation or rule.origin)]
    values = _first_values(project, level)
    readers: dict[Var, list[Rule]] = defaultdict(list)
    for rule in level:
        for var in variables_in(rule.when):
            readers[var].append(rule)
    waiting, pending = {id(rule): rule for rule in level}, level[::-1]
    while pending:
        if id(rule := pending.pop()) not in waiting or not _may_be(rule.when, True, values):
            continue
        del waiting[id(rule)]
        for step in flatten(rule.then):
            if isinstance(step, Write) and step.target in values and step.value not in values[step.target]:
                if isinstance(step.value, Value):
                    values[step.target].add(step.value)
                else:
                    del values[step.target]
                pending += readers[step.target]
    blamed = ((rule, _to_blame(rule.when, values)) for rule in waiting.values())
    return [(rule, var) for rule, var in blamed if var]


def _first_values(project: Project, level: list[Rule]) -> dict[Var, set[Value]]:
    """The first values of the variables that only these rules change. Any other may hold anything."""
    values = {step.target: {UNSET} for rule in level for step in flatten(rule.then) if isinstance(step, Write)}
    free = [effect.target for effect in project.effects]
    for each in project.variables:
        if each.input or each.type == "clock":
            free.append(each.var)
        elif each.initial and each.var in values:
            values[each.var] = {each.initial}
    influence = Influence(project)
    free += (var for rule in project.rules if rule.is_automation or rule.origin for var in influence.of_rule(rule))
    free += (var for machine in project.machines for var in influence.of_machine(machine))
    for var in free:
        values.pop(var, None)
    return values


def _may_be(condition: Expr, wanted: bool, values: dict[Var, set[Value]]) -> bool:
    match condition:
        case Predicate():
            return _may_be(condition.meaning, wanted, values)
        case Not(operand):
            return _may_be(operand, not wanted, values)
        case And(operands) | Or(operands):
            combine = all if isinstance(condition, And) == wanted else any
            return combine(_may_be(each, wanted, values) for each in operands)
        case Compare(relation, Var() as var, Value() as value) if var in values:
            return any(_holds(held, relation, value) == wanted for held in values[var])
        case Compare() if wanted:
            return all(values.get(var) != {UNSET} for var in variables_in(condition))
    return True


def _holds(held: Value, relation: str, value: Value) -> bool:
    numbers = held.is_number and value.is_number
    if relation in ORDERINGS:
        return numbers and ORDERINGS[relation](held.data, value.data)
    return held != UNSET and (held.data == value.data if numbers else held == value) == (relation == "==")


def _to_blame(condition: Expr, values: dict[Var, set[Value]]) -> Var | None:
    """The variable that rules the condition out alone or, failing that, the first that has a part in it."""
    limited = [var for var in variables_in(condition) if var in values]
    alone = (var for var in limited if not _may_be(condition, True, {var: values[var]}))
    return next(alone, limited[0] if limited else None)
