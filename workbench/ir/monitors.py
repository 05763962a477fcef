"""Drops the upkeep of monitors, the variables that only properties read."""

from collections.abc import Container, Iterable, Iterator

from msgspec.structs import replace

from workbench.model.expressions import Expr, Var, variables_in
from workbench.model.footprints import assigned_variables, machine_expressions, property_expressions, rule_expressions
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Rule
from workbench.model.steps import Announce, Atomic, Branch, Step, Write, blocks_of, with_blocks


def with_monitors_of(project: Project, claim: Property) -> Project:
    """The project with only the monitors that bear on the property. It is the same object if it has no others."""
    written = {var for var in assigned_variables(project) if var.scope == "monitor"}
    needed = _read(property_expressions(claim), written)
    while needed != written:
        part = replace(
            project,
            rules=rules_keeping(project.rules, needed),
            machines=tuple(_machine_keeping(each, needed) for each in project.machines),
        )
        tests = [each for rule in part.rules for each in rule_expressions(rule)]
        tests += (each for machine in part.machines for each in machine_expressions(machine))
        if not (fresh := _read(tests, written) - needed):
            return project if part == project else part
        needed |= fresh
    return project


def rules_keeping(rules: Iterable[Rule], monitors: Container[Var], *, messages: bool = True) -> tuple[Rule, ...]:
    """The rules without their writes to any other monitor, and without the helpers that did nothing else."""
    kept = (
        rule if (then := tuple(_keeping(rule.then, monitors, messages))) == rule.then else replace(rule, then=then)
        for rule in rules
    )
    return tuple(rule for rule in kept if rule.then or not rule.passive)


def _machine_keeping(machine: Machine, monitors: Container[Var]) -> Machine:
    def kept(steps: Iterable[Step]) -> tuple[Step, ...]:
        return tuple(_keeping(steps, monitors, messages=True))

    states = tuple(replace(each, entry=kept(each.entry), exit=kept(each.exit)) for each in machine.states)
    transitions = tuple(replace(each, steps=kept(each.steps)) for each in machine.transitions)
    changed = replace(machine, states=states, transitions=transitions)
    return machine if changed == machine else changed


def _keeping(steps: Iterable[Step], monitors: Container[Var], messages: bool) -> Iterator[Step]:
    for step in steps:
        if isinstance(step, Announce) and not messages:
            continue
        if isinstance(step, Write) and step.target.scope == "monitor" and step.target not in monitors:
            continue
        rest = with_blocks(step, lambda block: _keeping(block, monitors, messages))
        is_implied = isinstance(rest, Atomic) or (isinstance(rest, Branch) and rest.implied)
        if not is_implied or rest == step or any(blocks_of(rest)):
            yield rest


def _read(expressions: Iterable[Expr], monitors: set[Var]) -> set[Var]:
    return {var for each in expressions for var in variables_in(each) if var in monitors}
