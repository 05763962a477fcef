"""Runs all the checks of level-triggered rules that need no search."""

from collections.abc import Callable

from msgspec.structs import replace

from workbench.checks.pairwise.index import RuleIndex, context_of
from workbench.checks.pairwise.range_invariants import RangeInvariants
from workbench.checks.pairwise.rule_findings import review
from workbench.model.expressions import Var
from workbench.model.footprints import named_variables
from workbench.model.project import Project
from workbench.model.report import Progress, Report
from workbench.model.rules import Rule
from workbench.workers.pool import Pool
from workbench.workers.threads import in_thread


class RuleChecker:
    """Keeps the index of rules up to date from one version of a project to the next, and reports from it."""

    def __init__(self, pool: Pool) -> None:
        self.index = RuleIndex(Project(), pool)
        self._pool = pool
        self._ranges = RangeInvariants(pool)

    async def check(self, project: Project, timeout: float, tell: Callable[[Progress], None]) -> Report:
        assumed = await self._ranges.widened(project, timeout, tell)
        if self.index.context != context_of(assumed):
            self.index = RuleIndex(assumed, self._pool)
        level: list[Rule] = []
        timed: list[Rule] = []
        indexed = self.index.entries
        for rule in project.rules:
            (level if id(rule) in indexed or not rule.is_automation else timed).append(rule)
        await self.index.update(level, timeout, tell)
        return await in_thread(lambda: review(project, self.index, _named_elsewhere(project, timed)))


def _named_elsewhere(project: Project, automations: list[Rule]) -> set[Var]:
    if len(automations) == len(project.rules):
        return set()
    return named_variables(replace(project, rules=tuple(automations))) | {each.var for each in project.variables}
