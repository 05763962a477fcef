"""Properties and simulation of projects with edge-triggered rules."""

from collections import Counter

from msgspec.structs import replace

from workbench.checks.automations.slicing import slice_for
from workbench.checks.automations.wiring import Wiring
from workbench.checks.pacing import finish
from workbench.model.events import At, Change, Every, is_entity, is_run_local
from workbench.model.expressions import FALSE, Expr, InState, Unknown, Var, variables_in, walk
from workbench.model.footprints import Influence, property_expressions, reads, rule_expressions, targets_in, writes
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.report import PropertyResult
from workbench.model.rules import Variable
from workbench.model.sources import EXCLUSIVE
from workbench.model.steps import Await, Delay, Raise, While, Write, flatten
from workbench.model.traces import Scenario, Simulation, Trace
from workbench.workers.automations import Decide, ListRuns, Simulate, Slice, Stimulus
from workbench.workers.pool import Pool


async def decide(project: Project, claim: Property, pool: Pool, timeout: float) -> PropertyResult:
    wiring = _wiring(project)
    nodes = [node for each in property_expressions(claim) for node in walk(each)]
    variables = [node for node in nodes if isinstance(node, Var)]
    causes = wiring.behind(variables)
    subjects = [giver for var in variables + causes for giver in wiring.givers.get(var, ())]
    part = slice_for(wiring, subjects, variables + causes, None)
    if obstacle := _obstacle(
        wiring, claim, part, variables + [var for rule in part.rules for var in reads(rule)], nodes
    ):
        return PropertyResult(claim.id, "unverified", obstacle)
    unnamed = _unnamed_attributes(wiring, part)
    part = replace(
        part, declarations=(*part.declarations, *(Variable(var, "boolean", initial=FALSE) for var in unnamed))
    )
    result = await pool.run(Decide(part, claim, _outside(wiring, part, variables + unnamed)), timeout)
    if not result.traces and result.status != "unverified" and (omission := _omission(wiring, part)):
        return replace(result, status="unverified", message=omission, reachable=None, exact=False)
    return result


async def simulate(project: Project, scenario: Scenario, pool: Pool, timeout: float) -> Simulation:
    return await pool.run(_simulation(project, scenario), timeout)


async def paths(project: Project, scenario: Scenario, depth: int, most: int, pool: Pool, timeout: float) -> list[Trace]:
    return await pool.run(ListRuns(_simulation(project, scenario), depth, most), timeout)


def _simulation(project: Project, scenario: Scenario) -> Simulate:
    wiring = _wiring(project)
    part = Slice(tuple(each.rule for each in wiring.profiles.values()), wiring.effects, project.variables)
    return Simulate(part, scenario, _outside(wiring, part, [each.var for each in project.variables]))


def _wiring(project: Project) -> Wiring:
    wiring = Wiring(project)
    finish(wiring.add_rules())
    return wiring


def _outside(wiring: Wiring, part: Slice, variables: list[Var]) -> tuple[Stimulus, ...]:
    ways: list[Stimulus] = [*variables, *(each.cause.target for each in part.effects if isinstance(each.cause, Write))]
    for rule in part.rules:
        ways += [*(signal for signal, _ in wiring.senses(wiring.profiles[rule.id])), *reads(rule)]
    return tuple(filter(wiring.is_outside, dict.fromkeys(ways)))


def _unnamed_attributes(wiring: Wiring, part: Slice) -> list[Var]:
    """An entity also updates when an attribute changes that no rule names. One stands for them all."""
    triggers = (trigger for rule in part.rules for trigger in rule.on + wiring.profiles[rule.id].awaited)
    updated = (trigger.variable for trigger in triggers if isinstance(trigger, Change) and trigger.whole)
    return sorted(
        {Var("thing", var.owner, "other_attribute") for var in updated if is_entity(var) and wiring.is_outside(var)}
    )


def _obstacle(wiring: Wiring, claim: Property, part: Slice, variables: list[Var], nodes: list[Expr]) -> str:
    """Why the search could not be trusted, if it could not."""
    project = wiring.project
    influence = Influence(project)
    by_machines = {var for machine in project.machines for var in influence.of_machine(machine)}
    by_machines.update(
        var for machine in project.machines for state in machine.states for var in variables_in(state.invariant)
    )
    in_rules = [node for rule in part.rules for each in rule_expressions(rule) for node in walk(each)]
    declared = [each for var in variables if (each := wiring.declarations.get(var))]
    if claim.kind == "no_deadlock":
        return "Deadlock is not searched for where edge-triggered rules take part."
    if not by_machines.isdisjoint(variables) or any(isinstance(node, InState) for node in (*nodes, *in_rules)):
        return "A property cannot depend on both a machine and an edge-triggered rule."
    if any(each.type == "clock" or (each.type == "parameter" and each.initial is None) for each in declared):
        return "A property cannot depend on both an edge-triggered rule and a clock or an open parameter."
    if any(isinstance(node, Unknown) for node in nodes):
        return "The property itself has an unknown part."
    sliced, has_entities = {rule.id for rule in part.rules}, any(map(is_entity, variables))
    for rule in project.rules:
        if rule.enabled and (has_entities or rule.id in sliced) and rule.open_gaps(wiring.effects):
            return f"What {rule.title} writes is not known. Declare its effects, or accept that they are left out."
        if (
            rule.enabled
            and rule.gaps
            and not rule.on
            and rule.when != FALSE
            and not set(writes(rule)).isdisjoint(variables)
        ):
            return f"{rule.title} has no trigger that could be read, so it is not known when it writes."
    priorities: dict[Var, int] = {}
    for rule in part.rules:
        if project.settings.priority_arbitrates and any(
            priorities.setdefault(var, rule.priority) != rule.priority for var in writes(rule)
        ):
            return "A property cannot depend on both an edge-triggered rule and a write that priority settles."
        if any(isinstance(step, While) and _polls(wiring, step) for step in flatten(rule.then)):
            return f"{rule.title} repeats without a wait until something changes from outside. Put a wait in the loop."
    return ""


def _omission(wiring: Wiring, part: Slice) -> str:
    """Which runs the search leaves out, if any. What it finds is real all the same, but it can prove nothing."""
    moments = {
        replace(trigger, id="")
        for rule in part.rules
        for trigger in rule.on + wiring.profiles[rule.id].awaited
        if isinstance(trigger, At | Every)
    }
    if len(moments) > 1 and any(isinstance(each, Every) and not each.keeps_to_the_clock for each in moments):
        return "A pattern that is shorter than 5 minutes, or does not divide the day, may coincide with another time."
    if script := _shared_script(wiring, part):
        return f"A call of {script} may be dropped or queued while it runs for another, which is not followed."
    for rule in part.rules:
        if not rule.on and any(isinstance(step, Delay | Await | Raise) for step in flatten(rule.then)):
            return f"{rule.title} may run again and again while its condition holds. Give it a trigger."
    return ""


def _shared_script(wiring: Wiring, part: Slice) -> str:
    """One that is written out in several rules, or in one with parallel runs, though it has one run at a time."""
    calls = [
        (each.rule, text) for each in wiring.project.sources for place, text in each.meanings if place == EXCLUSIVE
    ]
    copies = Counter(script for _, script in calls)
    modes = {rule.id: rule.mode for rule in part.rules}
    shared = (
        script
        for rule, script in calls
        if rule in modes and (copies[script] > 1 or modes[rule] == "parallel" or script.startswith("automation."))
    )
    return next(shared, "")


def _polls(wiring: Wiring, loop: While) -> bool:
    """Nothing comes from outside during a cascade, so the search would never see such a loop end."""
    written = targets_in(loop.then)
    return not any(isinstance(step, Delay | Await) for step in flatten(loop.then)) and any(
        wiring.is_outside(var) and not is_run_local(var) and var not in written for var in variables_in(loop.condition)
    )
