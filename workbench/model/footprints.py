"""What rules, machines and properties read and write."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from msgspec.structs import replace

from workbench.model.events import Becomes, Change, Trigger, expressions_of
from workbench.model.expressions import FALSE, TRUE, Expr, Not, Unknown, Value, Var, all_of, variables_in, walk
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Effect, Rule
from workbench.model.steps import Await, Branch, Grant, Invoke, Step, Write, expressions_in, flatten


def reads(rule: Rule) -> list[Var]:
    return list(dict.fromkeys(var for each in rule_expressions(rule) for var in variables_in(each)))


def writes(rule: Rule) -> list[Var]:
    """The variables that a rule writes, with the capabilities that it grants and without physical effects."""
    written = targets_in(rule.then)
    if rule.agent:
        tenant = rule.agent.tenant
        written += [
            Var("capability", tenant, step.capability) for step in flatten(rule.then) if isinstance(step, Grant)
        ]
    return list(dict.fromkeys(written))


def writing_only(rule: Rule, variables: Collection[Var]) -> Rule:
    """Keeps only the rule's writes of these variables.

    Without its other writes, and the branches that held nothing else.
    """

    def kept(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if isinstance(step, Branch):
                then, otherwise = tuple(kept(step.then)), tuple(kept(step.otherwise))
                yield from [Branch(step.condition, then, otherwise)] if then or otherwise else ()
            elif not isinstance(step, Write) or step.target in variables:
                yield step

    return replace(rule, then=tuple(kept(rule.then)))


def targets_in(steps: Iterable[Step]) -> list[Var]:
    return [step.target for step in flatten(steps) if isinstance(step, Write)]


def rule_expressions(rule: Rule) -> list[Expr]:
    return [*expressions_of(rule.on), rule.when, *expressions_in(rule.then)]


def triggers_of(rule: Rule) -> list[Trigger]:
    """The triggers that start a rule, and those that it waits for."""
    return [*rule.on, *(each for step in flatten(rule.then) if isinstance(step, Await) for each in step.on)]


def things_followed(trigger: Trigger) -> list[str]:
    """The Things of which any property can meet the trigger. An unknown template may follow all that it names."""
    if isinstance(trigger, Change):
        return [trigger.variable.owner] if trigger.whole else []
    nodes = walk(trigger.condition) if isinstance(trigger, Becomes) else ()
    texts = (node.text.replace("states.", "") for node in nodes if isinstance(node, Unknown))
    return [name for text in texts for name in re.findall(r"\w+\.\w+", text)]


def followed_by(project: Project) -> set[str]:
    """The Things of which any property can meet some trigger."""
    return {thing for rule in project.rules for trigger in triggers_of(rule) for thing in things_followed(trigger)}


def follows_whole_things(rule: Rule) -> bool:
    return any(map(things_followed, triggers_of(rule)))


def machine_steps(machine: Machine) -> list[Step]:
    in_states = [step for state in machine.states for step in state.entry + state.exit]
    steps = in_states + [step for transition in machine.transitions for step in transition.steps]
    if interpreter := machine.interpreter:
        steps += [*interpreter.on_guard_error, *(step for duty in interpreter.duties for step in duty.steps)]
    return steps


def every_step(project: Project) -> Iterator[Step]:
    """The steps of all rules, and then of all machines, nested ones too."""
    for steps in (*(rule.then for rule in project.rules), *map(machine_steps, project.machines)):
        yield from flatten(steps)


def machine_expressions(machine: Machine) -> Iterator[Expr]:
    for state in machine.states:
        yield state.invariant
        yield from (clock for clock, _ in state.rates)
        yield from (condition for _, condition in state.running)
    for transition in machine.transitions:
        yield transition.guard
        if transition.after is not None:
            yield transition.after
        if transition.guard_error != FALSE:
            yield transition.guard_error
    for duty in machine.interpreter.duties if machine.interpreter else ():
        yield from (duty.guard, duty.due[0]) if duty.due else (duty.guard,)
    yield from expressions_in(machine_steps(machine))


def time_bounds(machine: Machine) -> list[Expr]:
    """What its invariants are made of. An `after` is one too: no write may move its moment into the past."""
    delays = (each.after for each in machine.transitions if each.after is not None)
    return [*(state.invariant for state in machine.states), *delays]


def property_expressions(claim: Property) -> list[Expr]:
    return [claim.condition, claim.response] + ([] if claim.within is None else [claim.within])


class Influence:
    """What steps change, directly or through the project's physical effects."""

    def __init__(self, project: Project) -> None:
        self.effects = _effects_by_cause(project.effects)

    def of_rule(self, rule: Rule) -> list[Var]:
        return self._with_effects(writes(rule), rule.then)

    def of_machine(self, machine: Machine) -> list[Var]:
        return self.of_steps(machine_steps(machine))

    def of_steps(self, steps: Sequence[Step]) -> list[Var]:
        return self._with_effects(targets_in(steps), steps)

    def foreseen_writes(
        self, steps: Iterable[Step], earlier: tuple[Step, ...] = (), path: Expr = TRUE
    ) -> Iterator[tuple[Var, Expr]]:
        """Each variable that the steps write, with the condition under which they do.

        A branch is left out if these steps, or the earlier ones, can change its condition.
        """
        for step in steps:
            if isinstance(step, Write):
                yield step.target, path
            elif isinstance(step, Branch) and not self._bears_on(earlier, step.condition):
                yield from self.foreseen_writes(step.then, earlier, all_of([path, step.condition]))
                yield from self.foreseen_writes(step.otherwise, earlier, all_of([path, Not(step.condition)]))
            earlier += (step,)

    def _bears_on(self, steps: tuple[Step, ...], condition: Expr) -> bool:
        changed = self.of_steps(steps)
        grants = any(isinstance(step, Grant) for step in flatten(steps))
        return any(var in changed or (grants and var.scope == "capability") for var in variables_in(condition))

    def _with_effects(self, written: list[Var], steps: Iterable[Step]) -> list[Var]:
        if not self.effects:
            return written
        causes: list[Var | Invoke] = [
            Invoke(each.thing, each.command) for each in flatten(steps) if isinstance(each, Invoke)
        ]
        causes += written
        reached = dict.fromkeys(written)
        for cause in causes:
            for effect in self.effects.get(cause, ()):
                if effect.target not in reached:
                    reached[effect.target] = None
                    causes.append(effect.target)
        return list(reached)


def _effects_by_cause(effects: Iterable[Effect]) -> dict[Var | Invoke, list[Effect]]:
    """Indexes effects by the variable that is written, or by the command without its details."""
    by_cause: dict[Var | Invoke, list[Effect]] = {}
    for effect in effects:
        cause = effect.cause
        key = cause.target if isinstance(cause, Write) else Invoke(cause.thing, cause.command)
        by_cause.setdefault(key, []).append(effect)
    return by_cause


def assigned_variables(project: Project) -> list[Var]:
    """The variables that rules and machines write, or set through effects. A push assigns nothing."""
    causes = [step for step in every_step(project) if isinstance(step, Write | Invoke)]
    setting = _effects_by_cause(each for each in project.effects if each.change == "sets")
    numeric = {each.var for each in project.variables if each.is_numeric} if setting else ()
    applied: set[Effect] = set()
    for step in causes if setting else ():
        is_settled = isinstance(step, Write) and isinstance(step.value, Value) and step.target not in numeric
        for effect in setting.get(step.target if isinstance(step, Write) else Invoke(step.thing, step.command), ()):
            if effect.value is not None and effect not in applied and (effect.cause == step or not is_settled):
                applied.add(effect)
                causes.append(Write(effect.target, effect.value))
    return list(dict.fromkeys(step.target for step in causes if isinstance(step, Write)))


def named_variables(project: Project) -> set[Var]:
    """The variables that the project's rules, machines, properties and effects name."""
    expressions = [each for claim in project.properties for each in property_expressions(claim)]
    named = {each.target for each in project.effects}
    for machine in project.machines:
        expressions += machine_expressions(machine)
        named.update(targets_in(machine_steps(machine)))
    return named.union(*map(variables_in, expressions), *map(reads, project.rules), *map(writes, project.rules))
