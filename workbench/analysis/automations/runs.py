"""Properties and simulation of projects with edge-triggered rules."""

from workbench.analysis.automations.slicing import slice_for
from workbench.analysis.automations.wiring import Wiring
from workbench.analysis.pacing import finish
from workbench.model.expressions import Expr, InState, Unknown, Var, walk
from workbench.model.footprints import machine_steps, property_expressions, reads, rule_expressions, targets_in
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.report import PropertyResult
from workbench.model.steps import Write
from workbench.model.traces import Scenario, Simulation, Trace
from workbench.workers.automations import Decide, ListRuns, Simulate, Slice, Stimulus
from workbench.workers.pool import Pool


async def decide(project: Project, claim: Property, pool: Pool, timeout: float) -> PropertyResult:
    wiring = _wiring(project)
    nodes = [node for each in property_expressions(claim) for node in walk(each)]
    variables = [node for node in nodes if isinstance(node, Var)]
    causes = [
        each.cause.target for each in wiring.effects if each.target in variables and isinstance(each.cause, Write)
    ]
    subjects = [giver for var in variables + causes for giver in wiring.givers.get(var, ())]
    part = slice_for(wiring, subjects, variables + causes, None)
    if obstacle := _obstacle(
        wiring, claim, part, variables + [var for rule in part.rules for var in reads(rule)], nodes
    ):
        return PropertyResult(claim.id, "unverified", obstacle)
    return await pool.run(Decide(part, claim, _outside(wiring, part, variables)), timeout)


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


def _obstacle(wiring: Wiring, claim: Property, part: Slice, variables: list[Var], nodes: list[Expr]) -> str:
    """Why the search could not be trusted, if it could not."""
    project = wiring.project
    steps = [step for machine in project.machines for step in machine_steps(machine)]
    in_rules = [node for rule in part.rules for each in rule_expressions(rule) for node in walk(each)]
    declared = [each for var in variables if (each := wiring.declarations.get(var))]
    if (
        claim.kind == "no_deadlock"
        or not set(targets_in(steps)).isdisjoint(variables)
        or any(isinstance(node, InState) for node in (*nodes, *in_rules))
    ):
        return "A property cannot depend on both a machine and an edge-triggered rule."
    if any(each.type == "clock" or (each.type == "parameter" and each.initial is None) for each in declared):
        return "A property cannot depend on both an edge-triggered rule and a clock or an open parameter."
    if any(isinstance(node, Unknown) for node in nodes):
        return "The property itself has an unknown part."
    if any(var.scope == "thing" and "." in var.owner for var in variables):
        for rule in project.rules:
            if rule.enabled and rule.open_gaps(wiring.effects):
                return f"What {rule.title} writes is not known. Declare its effects, or accept that they are left out."
    return ""
