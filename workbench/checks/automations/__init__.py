"""Checks of edge-triggered rules. The work is imported on first use, since most projects have none."""

from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.report import PropertyResult, Report
from workbench.model.rules import Rule
from workbench.model.traces import Scenario, Simulation, Trace
from workbench.workers.pool import Pool

_STEP_TIMEOUT = 30.0


def is_automation(rule: Rule) -> bool:
    return rule.is_automation


async def findings(project: Project, pool: Pool, timeout: float) -> Report:
    """With what is unverified and approximated. A worker's failure makes the rules concerned unverified."""
    from workbench.checks.automations.survey import survey

    return (await survey(project, pool, timeout)).report()


async def example(project: Project, finding: Finding, pool: Pool) -> Trace | None:
    """The finding's timeline, replayed in Maude; None if it is not one of ours. Raises WorkerError."""
    from workbench.checks.automations.survey import survey

    return await (await survey(project, pool, _STEP_TIMEOUT, finding)).example(finding)


async def decide(project: Project, claim: Property, pool: Pool, timeout: float) -> PropertyResult:
    """Raises WorkerError."""
    from workbench.checks.automations import runs

    return await runs.decide(project, claim, pool, timeout)


async def simulate(project: Project, scenario: Scenario, pool: Pool) -> Simulation:
    """Raises WorkerError."""
    from workbench.checks.automations import runs

    return await runs.simulate(project, scenario, pool, _STEP_TIMEOUT)


async def paths(project: Project, scenario: Scenario, depth: int, most: int, pool: Pool) -> list[Trace]:
    """The ways to go on from the scenario for so many steps. Raises WorkerError."""
    from workbench.checks.automations import runs

    return await runs.paths(project, scenario, depth, most, pool, _STEP_TIMEOUT)
