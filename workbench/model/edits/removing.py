"""Removing elements, with the links and the layout that belong to them.

Properties are never weakened on the way: one that names something removed stays, and validation points at it.
"""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct
from msgspec.structs import astuple, replace

from workbench.model.edits.arranging import relabelled
from workbench.model.edits.entities import called_entities
from workbench.model.edits.initials import with_initial_arrows
from workbench.model.edits.lookup import agents_in, thing_named_by
from workbench.model.edits.parts import parts_of, substitute
from workbench.model.expressions import TRUE, And, Expr, Not, Or, Var
from workbench.model.machines import Hierarchy, Machine
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Rule
from workbench.model.steps import ActionCall, Block, Branch, Choose, Option, Parallel, Repeat, Step, While, with_blocks


def remove(project: Project, refs: Iterable[Ref]) -> Project:
    """Removes elements.

    A Thing takes the tests and steps of rules that use it along, an agent its rules, and a state all inside it.
    """
    gone = set(refs)
    things = {ref.id for ref in gone if ref.kind == "thing"}
    agents = {(ref.owner, ref.id) for ref in gone if ref.kind == "agent"}
    machines = {ref.id for ref in gone if ref.kind == "machine"}
    gone.update(Ref("rule", r.id) for r in project.rules if r.agent and (r.agent.tenant, r.agent.name) in agents)
    gone.update(Ref("note", note.id) for note in project.layout.notes if note.machine in machines)
    kept_machines = tuple(_without_states(each, gone) for each in project.machines if each.id not in machines)

    def kept(ref: Ref) -> Ref | None:
        return None if ref in gone or (ref.kind in ("state", "transition") and ref.owner in machines) else ref

    notes = tuple(note for note in project.layout.notes if Ref("note", note.id) not in gone)
    project = replace(
        project,
        things=tuple(thing for thing in project.things if thing not in things),
        agents=tuple(agent for agent in project.agents if (agent.tenant, agent.name) not in agents),
        rules=tuple(rule for rule in project.rules if Ref("rule", rule.id) not in gone),
        effects=tuple(each for index, each in enumerate(project.effects) if Ref("effect", str(index)) not in gone),
        properties=tuple(each for each in project.properties if Ref("property", each.id) not in gone),
        machines=tuple(
            replace(each, agent=None) if each.agent and astuple(each.agent) in agents else each
            for each in kept_machines
        ),
        tools=tuple(each for each in project.tools if Ref("tool", each.name) not in gone),
        approvals=tuple(each for each in project.approvals if Ref("approval", each.name) not in gone),
        sources=tuple(source for source in project.sources if Ref("rule", source.rule) not in gone),
        layout=replace(relabelled(project.layout, kept), notes=notes),
    )
    if agents:
        inhabited = {agent.tenant for agent in agents_in(project)}
        project = replace(project, tenants=tuple(each for each in project.tenants if each.name in inhabited))
    scripts = tuple(each for each in project.home.scripts if Ref("rule", each.id) not in gone)
    if scripts != project.home.scripts:
        project = replace(project, home=replace(project.home, scripts=scripts))
    if not things:
        return project
    rules = tuple(replace(rule, thing="") if rule.thing in things else rule for rule in project.rules)

    def spared(part: Any) -> Any:
        """Takes the removed Things out of a call that has other targets too."""
        others = tuple(each for each in part.entities if each not in things) if isinstance(part, ActionCall) else ()
        return replace(part, entities=others) if others and others != part.entities else part

    return _without(
        replace(project, rules=substitute(rules, spared)),
        lambda part: thing_named_by(part) in things or not things.isdisjoint(called_entities(part)),
    )


def remove_variable(project: Project, var: Var) -> Project:
    """Removes a variable's declaration, and the tests and steps of rules that use it."""
    return _without(project, lambda part: part == var)


def without_uses(rule: Rule, doomed: Callable[[Struct], bool]) -> Rule:
    """The rule without each event, test and step that has a doomed part."""

    def uses(piece: object) -> bool:
        return any(map(doomed, parts_of(piece)))

    def condition(expression: Expr) -> Expr | None:
        if not uses(expression):
            return expression
        if isinstance(expression, And | Or):
            rest = tuple(each for each in map(condition, expression.operands) if each is not None)
            return type(expression)(rest) if len(rest) > 1 else rest[0] if rest else None
        if isinstance(expression, Not) and (operand := condition(expression.operand)) is not None:
            return Not(operand)
        return None

    def steps(before: tuple[Step, ...]) -> tuple[Step, ...]:
        after: list[Step] = []
        for step in before:
            if not uses(step):
                after.append(step)
            elif isinstance(step, Branch) and (test := condition(step.condition)) is not None:
                after.append(replace(step, condition=test, then=steps(step.then), otherwise=steps(step.otherwise)))
            elif isinstance(step, While) and (test := condition(step.condition)) is not None:
                after.append(While(test, steps(step.then)))
            elif isinstance(step, Choose):
                tests = ((condition(each.condition), each.then) for each in step.options)
                options = tuple(Option(test, steps(then)) for test, then in tests if test is not None)
                after.append(Choose(options, steps(step.otherwise)))
            elif isinstance(step, Block | Parallel | Repeat) and not uses(inner := with_blocks(step, steps)):
                after.append(inner)
        return tuple(after)

    if not uses((rule.on, rule.when, rule.then)):
        return rule
    on = tuple(event for event in rule.on if not uses(event))
    return replace(rule, on=on, when=condition(rule.when) or TRUE, then=steps(rule.then))


def _without(project: Project, doomed: Callable[[Struct], bool]) -> Project:
    return replace(
        project,
        variables=tuple(each for each in project.variables if not doomed(each.var)),
        effects=tuple(each for each in project.effects if not any(map(doomed, parts_of(each)))),
        rules=tuple(without_uses(rule, doomed) for rule in project.rules),
    )


def _without_states(machine: Machine, gone: set[Ref]) -> Machine:
    """Removes the states and transitions in `gone`, and adds to it whatever had to go with them."""
    tree = Hierarchy(machine)
    chosen = [state for state in machine.states if Ref("state", state.id, machine.id) in gone]
    states = {each.id for state in chosen for each in (state, *tree.descendants(state.id))}
    transitions = []
    for transition in machine.transitions:
        ref = Ref("transition", transition.id, machine.id)
        targets = tuple(target for target in transition.targets if target not in states)
        if ref in gone or transition.source in states or (transition.targets and not targets):
            gone.add(ref)
        else:
            transitions.append(transition if targets == transition.targets else replace(transition, targets=targets))
    if not states and len(transitions) == len(machine.transitions):
        return machine
    rest = replace(
        machine, states=tuple(s for s in machine.states if s.id not in states), transitions=tuple(transitions)
    )
    rest = with_initial_arrows(rest, (state.parent for state in chosen if state.kind != "initial"))
    gone.update(Ref("state", state, machine.id) for state in tree.states.keys() - {s.id for s in rest.states})
    return rest
