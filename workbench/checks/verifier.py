"""From a project to a report. The window, the command line and the API all come through here."""

import asyncio
import time
from collections.abc import AsyncIterator, Callable, Collection, Mapping
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from fractions import Fraction
from typing import TYPE_CHECKING, TypeVar, TypeVarTuple

from msgspec.structs import replace

from workbench.checks.interactions import Interactions, Remembered, warming_up
from workbench.checks.merged_report import merged_report
from workbench.checks.property_decisions import GRACE_S
from workbench.checks.quick_checks import Checker
from workbench.checks.searches import Searches
from workbench.checks.vacuity import with_vacuity
from workbench.checks.validation import problems_in
from workbench.ir.lower.agents import needs_expansion
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.templates import instantiated
from workbench.ir.slicing import part_of
from workbench.model.disturbances import Circumstances
from workbench.model.findings import PITFALLS, Finding
from workbench.model.folding import unfolded
from workbench.model.project import Project
from workbench.model.report import Progress, Report, Statistics, all_open
from workbench.model.traces import Scenario, Simulation, Trace
from workbench.workers.batching import all_of_them
from workbench.workers.jobs import CANCELLED, OnProgress, WorkerError
from workbench.workers.pool import Pool
from workbench.workers.searches import Illustrate, ListPaths, Prepare, Simulate, WriteModule
from workbench.workers.threads import in_thread, limited

if TYPE_CHECKING:
    from workbench.checks.fixes.trials import Fix

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
DEFAULT_TIMEOUT = 60.0
MAX_PATHS = 200


class Verifier:
    """Runs every check on a project, and replays, simulates and mends what they find.

    It plans in this process and sends the searches to the pool. It keeps its index between calls, so that a project
    that has changed a little is checked in little time.
    """

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._lock = asyncio.Lock()
        self._checker = Checker(pool)
        self._remembered = Remembered()

    async def verify(
        self, project: Project, timeout: float = DEFAULT_TIMEOUT, on_progress: OnProgress | None = None
    ) -> Report:
        """Checks the project in full.

        Never raises for bad input or a failed worker. At a limit, or when its task is cancelled, it returns what it
        has found.
        """
        tell = on_progress or _ignore
        parts: list[Report] = []
        started = time.monotonic()
        searches = Searches(project, self.pool, timeout, tell)
        figures, interactions = Statistics(), None
        try:
            await self._prepare(project, timeout)
            started = searches.started = time.monotonic()
            async with self._limited(timeout):
                async with self._own_checker() as checker:
                    checking = checker.check(project, parts, timeout, tell)
                    core, *_ = await all_of_them([checking, *warming_up(project, self.pool, timeout)])
                    checked = checker.checked
                    if core and checked:
                        searches = Searches(core, self.pool, timeout, tell)
                        searches.started = started
                    if core and checked and checked.rules:
                        from workbench.checks.loops import loop_suspects
                        from workbench.checks.pairwise.rule_findings import statistics

                        index, findings = checker.rules.index, [each for part in parts for each in part.findings]
                        figures = await in_thread(statistics, core, index)
                        searches.plan_loops(checked, await in_thread(loop_suspects, checked, index, findings))
                # From here on, each check knows which rules it has yet to decide.
                interactions = Interactions(checked or Project(), self.pool, self._remembered)
                seconds = searches.seconds_left / (2 if project.properties else 1)
                await all_of_them([interactions.run(seconds, tell), self._find_pitfalls(project, core, seconds, parts)])
                interacting = interactions.report()
                if core:
                    searches.note_looping({rule for each in _fast_loops(interacting) for rule in each.rules})
                    await searches.find_loops()
                    await searches.run()
                searched = searches.report("bad_input", "The project has problems that must be mended first.")
                if core:
                    findings = [each for part in (*parts, interacting) for each in part.findings]
                    spent = time.monotonic() - started
                    searched = await with_vacuity(core, searched, findings, self.pool, spent, timeout)
        except (WorkerError, asyncio.CancelledError) as error:
            cause = error if isinstance(error, WorkerError) else CANCELLED
            interacting = (
                interactions.report(cause.reason, cause.message)
                if interactions
                else all_open(project, cause.reason, cause.message)
            )
            searched = searches.report(cause.reason, cause.message)
        report = merged_report(project, [*parts, interacting, searched])
        return replace(report, statistics=figures, duration_s=time.monotonic() - started)

    async def check(self, project: Project, seconds: float = DEFAULT_TIMEOUT) -> Report:
        """Runs the quick checks, for marks that follow an edit. It gives no verdict.

        It leaves out properties and loops of level-triggered rules. `seconds` limits the search for what automations
        do to one another.
        """
        parts: list[Report] = []
        try:
            async with self._limited(DEFAULT_TIMEOUT + seconds):
                async with self._own_checker() as checker:
                    await checker.check(project, parts, DEFAULT_TIMEOUT, _ignore)
                    interactions = Interactions(checker.checked or Project(), self.pool, self._remembered)
                await interactions.run(seconds, _ignore)
                parts.append(interactions.report())
        except WorkerError as error:
            parts.append(all_open(project, error.reason, error.message))
        return merged_report(project, parts)

    async def example(self, project: Project, finding: Finding) -> Trace | None:
        """Replays the run that shows the finding, or the first of its parts, if it has one."""
        from workbench.checks.agents.examples import illustrating
        from workbench.checks.replays import replay_job

        finding = unfolded([finding])[0]
        project, _ = await self.compute(instantiated, project)
        if illustration := await self.compute(illustrating, project, finding):
            trace = await self.counterexample_at(*illustration, {})
            return trace and replace(trace, ending=finding.message)
        if finding.kind in PITFALLS:
            from workbench.checks.pitfalls import timeline_of

            return await timeline_of(project, await self.compute(_core, project), finding, self.pool, DEFAULT_TIMEOUT)
        has_automations = any(rule.is_automation for rule in project.rules)
        if finding.kind == "property_violated" and (has_automations or project.effects or needs_expansion(project)):
            return await self._counterexample(
                project, finding.elements[0].id, {}, (*finding.rules, *finding.implicated)
            )
        job = await self.compute(replay_job, project, finding)
        if isinstance(job, Illustrate):
            replayed = await self.pool.run(job, DEFAULT_TIMEOUT)
            return replace(replayed, ending=f"{finding.message} {replayed.ending}".strip())
        return await self.pool.run(job, DEFAULT_TIMEOUT) if job else None

    async def fixes(self, project: Project, finding: Finding) -> "list[Fix]":
        """The edits that are verified to remove the finding."""
        from workbench.checks.fixes.trials import verified_fixes

        return await verified_fixes(project, finding, Verifier(self.pool).verify)

    async def counterexample_at(
        self, project: Project, property_id: str, values: Mapping[str, Fraction]
    ) -> Trace | None:
        """A run that breaks the property, with these values for the parameters."""
        return await self._counterexample(project, property_id, values, ())

    async def _counterexample(
        self, project: Project, property_id: str, values: Mapping[str, Fraction], involved: Collection[str]
    ) -> Trace | None:
        """The same, where these rules are known to take part. One that loops may do so only by holding up time."""
        project = await self.compute(_core, project)
        (claim,) = (each for each in project.properties if each.id == property_id)
        searches = Searches(project, self.pool, DEFAULT_TIMEOUT, _ignore)
        searches.note_looping(involved)
        return next(iter((await searches.at_values(claim, list(values.items()))).traces), None)

    async def simulate(self, project: Project, scenario: Scenario) -> Simulation:
        return await self.pool.run(Simulate(await self.compute(_whole, project), scenario), DEFAULT_TIMEOUT)

    async def paths(self, project: Project, scenario: Scenario, depth: int) -> list[Trace]:
        """Every way to go on from the scenario for `depth` steps, up to MAX_PATHS of them."""
        job = ListPaths(await self.compute(_whole, project), scenario, depth, MAX_PATHS)
        return await self.pool.run(job, DEFAULT_TIMEOUT)

    async def maude_module(self, project: Project) -> str:
        return await self.pool.run(WriteModule(await self.compute(_whole, project)), DEFAULT_TIMEOUT)

    async def engine_info(self) -> dict[str, str]:
        return await self.pool.run(Prepare(), DEFAULT_TIMEOUT)

    async def compute(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Calls a pure function where the planning is done, which has the latest expansion at hand.

        A cancel stops it. Raises WorkerError if it needs too much memory.
        """
        async with limited(None, self.pool.limits.memory_bytes):
            return await in_thread(function, *arguments)

    async def _find_pitfalls(self, project: Project, core: Project | None, seconds: float, parts: list[Report]) -> None:
        """Adds their report to the parts, even if it is stopped."""
        if core and any(rule.on for rule in core.rules):
            from workbench.checks.pitfalls import Pitfalls

            pitfalls = Pitfalls(project, core, self.pool)
            try:
                await pitfalls.run(seconds)
            finally:
                parts.append(pitfalls.report())

    def _limited(self, timeout: float) -> AbstractAsyncContextManager[None]:
        return limited(timeout + GRACE_S, self.pool.limits.memory_bytes)

    @asynccontextmanager
    async def _own_checker(self) -> AsyncIterator[Checker]:
        """Lends the checker to one caller at a time, and replaces one that was stopped in the middle of its work."""
        async with self._lock:
            try:
                yield self._checker
            except BaseException:
                self._checker = Checker(self.pool)
                raise

    async def _prepare(self, project: Project, timeout: float) -> None:
        """Has a worker load what the searches need, since the time of a verification counts from ready workers."""
        if project.properties and project.machines:
            parametric = any(each.type == "parameter" and each.initial is None for each in project.variables)
            modules = (
                "workbench.engine.search.properties",
                *(["workbench.engine.zones.polyhedral_domain"] if parametric else []),
            )
            await self.pool.run(Prepare(modules), timeout)


def _ignore(progress: Progress) -> None:
    pass


def _fast_loops(report: Report) -> list[Finding]:
    """The loops that were shown and do not wait long, whatever the project accepts and whichever severity it gives."""
    return [each for each in report.findings if each.kind == "loop" and each.certain and each.severity == "error"]


def _core(project: Project) -> Project:
    """The expansion of a valid project."""
    if problems := problems_in(project):
        raise WorkerError("bad_input", str(problems[0]))
    return expanded(project)


def _whole(project: Project) -> Project:
    """All that a simulation of the project needs."""
    project = _core(project)
    circumstances = Circumstances() if project.is_home or any(each.unless for each in project.properties) else None
    return replace(part_of(project, project.rules), properties=project.properties, circumstances=circumstances)
