"""Declares the variables of a home that the user has not."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from fractions import Fraction

from workbench.ir.lower.home.comparisons import DATE_PARTS, date_part
from workbench.ir.lower.home.frames import World
from workbench.ir.lower.home.literals import STATE, domain_of, stored
from workbench.ir.lower.home.readings import LAST_LEVEL, LEVELS
from workbench.model.expressions import FALSE, TRUE, Expr, Var, constant
from workbench.model.rules import Rule, Variable
from workbench.model.steps import Write, flatten


def declarations(rules: Sequence[Rule], world: World) -> Iterator[Variable]:
    """The declarations that a home's variables need.

    Whatever an automation writes can also be changed by hand. Known states let a misspelt one be noticed.
    """
    written: dict[Var, set[Expr]] = defaultdict(set)
    for step in (step for rule in rules for step in flatten(rule.then)):
        if isinstance(step, Write):
            written[step.target].add(step.value)
    for var in sorted(world.links.read):
        if most := LEVELS.get((domain_of(var.owner), var.name)):
            last = Var("thing", var.owner, LAST_LEVEL)
            yield Variable(last, "integer", low=Fraction(1), high=Fraction(most), initial=constant(most), input=True)
    for name, most in DATE_PARTS.items():
        if (var := date_part(name)) in world.links.read:
            yield Variable(var, "integer", low=Fraction(1), high=Fraction(most), input=True)
    for var in sorted({*written, *world.links.read}):
        if var.scope == "state" and var.name == "runner":
            yield Variable(var, initial=constant(0))
        elif var.scope == "state" and var in written and written[var] <= {TRUE, FALSE}:
            yield Variable(var, "boolean", initial=FALSE)
        elif var.scope == "thing" and "." in var.owner and (world.is_imported or var.owner in world.commanded):
            yield from filter(None, [_of_entity(var, written.get(var), world)])


def _of_entity(var: Var, values: set[Expr] | None, world: World) -> Variable | None:
    states = world.entities.states(var.owner) if var.name == STATE else ()
    options = {stored(var, each) for each in states}
    if states and options.issuperset(values or ()) and all(each.kind == "text" for each in options):
        return Variable(var, "enumeration", states, input=True)
    if var.name == STATE and domain_of(var.owner) in ("input_number", "counter"):
        settings = world.entities.settings(var.owner)
        bounds = (
            settings.get(first, settings.get(second)) for first, second in (("min", "minimum"), ("max", "maximum"))
        )
        low, high = (Fraction(repr(each)) if type(each) in (int, float) else None for each in bounds)
        if low is None or high is None or low <= high:
            return Variable(
                var, "integer" if domain_of(var.owner) == "counter" else "number", (), low, high, input=True
            )
    if var.name == STATE and domain_of(var.owner) == "zone":  # How many people are in it.
        return Variable(var, "integer", low=Fraction(0), input=True)
    return None if values is None else Variable(var, input=True)
