"""A coarser slice, in which guards that no rule of it can influence, or that compare variables, come out either way."""

from collections.abc import Iterable

from msgspec.structs import replace

from workbench.language.printing import show
from workbench.model.events import TRIGGER_ID, Becomes, Trigger, trigger_variables
from workbench.model.expressions import (
    And,
    Arithmetic,
    Compare,
    Expr,
    Not,
    Or,
    Unknown,
    Value,
    Var,
    rewrite,
    variables_in,
)
from workbench.model.footprints import targets_in
from workbench.model.steps import Branch, Step, While
from workbench.workers.automations import Slice


def blurred(part: Slice, kept: Iterable[Var] = ()) -> Slice:
    """It can do all that the slice can, so what it cannot reach is out of reach. Tests of what is `kept` stay."""
    sharp = {TRIGGER_ID, *kept, *(effect.target for effect in part.effects)}
    for rule in part.rules:
        sharp.update(targets_in(rule.then), trigger_variables(rule.on))

    def is_free(condition: Expr) -> bool:
        return not isinstance(condition, Value) and sharp.isdisjoint(variables_in(condition))

    def guard(condition: Expr) -> Expr:
        if is_free(condition) or _relates_variables(condition):
            return condition if isinstance(condition, Unknown) else Unknown(show(condition))
        if isinstance(condition, And | Or):
            free = tuple(filter(is_free, condition.operands))
            others = [guard(each) for each in condition.operands if not is_free(each)]
            return type(condition)((*others, *([guard(type(condition)(free))] if free else ())))
        return Not(guard(condition.operand)) if isinstance(condition, Not) else condition

    def step(each: Step) -> Step:
        if isinstance(each, Branch):
            return Branch(guard(each.condition), tuple(map(step, each.then)), tuple(map(step, each.otherwise)))
        return While(guard(each.condition), tuple(map(step, each.then))) if isinstance(each, While) else each

    rules = (
        replace(rule, on=tuple(map(_crossing, rule.on)), when=guard(rule.when), then=tuple(map(step, rule.then)))
        if rule.on
        else rule
        for rule in part.rules
    )
    return replace(part, rules=tuple(rules))


def _relates_variables(node: Expr) -> bool:
    """Such a test has a case for each pair of values."""
    return isinstance(node, Compare) and isinstance(node.left, Var) and isinstance(node.right, Var)


def _crossing(trigger: Trigger) -> Trigger:
    """Any change of either side may be the one that makes a comparison true."""

    def loosened(node: Expr) -> Expr:
        if isinstance(node, Compare) and _relates_variables(node):
            return Compare(node.operator, Arithmetic("-", node.left, node.right), Unknown("0"))
        return node

    return replace(trigger, condition=rewrite(trigger.condition, loosened)) if isinstance(trigger, Becomes) else trigger
