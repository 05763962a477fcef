"""From a project to a report. The window, the command line and the API all come through here."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Mapping
from fractions import Fraction

from msgspec.structs import replace

from workbench.checks.agents.examples import illustrating
from workbench.checks.agents.reporting import in_authors_terms
from workbench.checks.checking import Checker
from workbench.checks.decisions import GRACE_S
from workbench.checks.fixes.trials import Fix, verified_fixes
from workbench.checks.interactions import Interactions, Remembered
from workbench.checks.loops import loop_suspects
from workbench.checks.pacing import Work, batches, finish, paced
from workbench.checks.pairwise.rule_findings import statistics
from workbench.checks.searches import Searches
from workbench.checks.stakes import Stakes
from workbench.checks.vacuity import with_vacuity
from workbench.checks.validation import problems_in
from workbench.ir.lower.agents import needs_expansion, without_monitors
from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.templates import as_drawn, instantiated
from workbench.ir.slicing import part_of, reads_states
from workbench.model.disturbances import Circumstances
from workbench.model.findings import KINDS, PITFALLS, Finding
from workbench.model.footprints import writes
from workbench.model.project import Project
from workbench.model.report import Progress, Reason, Report, Statistics, Undecided
from workbench.model.traces import Scenario, Simulation, Trace
from workbench.workers.interactions import ShowInteraction
from workbench.workers.jobs import OnProgress, WorkerError
from workbench.workers.pool import Pool
from workbench.workers.searches import Illustrate, ListPaths, Prepare, Simulate, WriteModule

__all__ = ["DEFAULT_TIMEOUT", "MAX_PATHS", "Fix", "Verifier"]

DEFAULT_TIMEOUT = 60.0
MAX_PATHS = 200

_RANKS = {"error": 0, "warning": 1, "info": 2}
_KIND_ORDER = {kind: position for position, kind in enumerate(KINDS)}


class Verifier:
    """Runs every check on a project.

    Keeps its index between calls, so that a project that has changed a little is checked in little time.
    """

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        self._checker = Checker(pool)
        self._remembered = Remembered()

    async def verify(
        self, project: Project, timeout: float = DEFAULT_TIMEOUT, on_progress: OnProgress | None = None
    ) -> Report:
        """Checks the project in full.

        Never raises for bad input or a failed worker. When its task is cancelled, it returns what it has found.
        """
        tell = on_progress or _ignore
        parts: list[Report] = []
        started = time.monotonic()
        searches = Searches(project, self.pool, timeout, tell)
        figures, interactions = Statistics(), None
        try:
            await self._prepare(project, timeout)
            started = searches.started = time.monotonic()
            async with self._checker.lock:
                async with asyncio.timeout(timeout + GRACE_S):
                    core = await self._checker.check(project, parts, timeout, tell)
                checked = self._checker.checked
                if core and checked:
                    searches = Searches(core, self.pool, timeout, tell)
                    searches.started = started
                    index, findings = self._checker.index, [each for part in parts for each in part.findings]
                    figures = await paced(statistics(core, index))
                    searches.plan_loops(await paced(loop_suspects(checked, index, findings)))
            # From here on, each check knows which rules it has yet to decide.
            interactions = Interactions(checked or Project(), self.pool, self._remembered)
            if core and any(rule.on for rule in core.rules):
                from workbench.checks.pitfalls import Pitfalls

                tell(Progress("Looking for pitfalls"))
                pitfalls = Pitfalls(project, core, self.pool)
                try:
                    await pitfalls.run(searches.seconds_left / 3)
                finally:
                    parts.append(pitfalls.report())
            await interactions.run(searches.seconds_left / (2 if project.properties else 1), tell)
            if core:
                await searches.find_loops()
                await searches.run()
            parts.append(interactions.report())
            searched = searches.report("bad_input", "The project has problems that must be mended first.")
            if core:
                findings = [each for part in parts for each in part.findings]
                searched = await with_vacuity(core, searched, findings, self.pool, time.monotonic() - started, timeout)
            report = await paced(_combined(project, [*parts, searched]))
        except (WorkerError, TimeoutError, asyncio.CancelledError) as error:
            reason, message = _cause(error)
            everything = Report(unverified=(Undecided(reason, message, tuple(rule.id for rule in project.rules)),))
            stopped = interactions.report(reason, message) if interactions else everything
            kept = [each for each in parts if each is not stopped]
            report = finish(_combined(project, [*kept, stopped, searches.report(reason, message)]))
        return replace(report, statistics=figures, duration_s=time.monotonic() - started)

    async def check(self, project: Project, seconds: float = DEFAULT_TIMEOUT) -> Report:
        """All but the properties and the searches for loops of level-triggered rules, for marks that follow an edit.

        It is no verdict. `seconds` limits the search for what automations do to one another.
        """
        parts: list[Report] = []
        try:
            async with self._checker.lock:
                await self._checker.check(project, parts, DEFAULT_TIMEOUT, _ignore)
                interactions = Interactions(self._checker.checked or Project(), self.pool, self._remembered)
            await interactions.run(seconds, _ignore)
            parts.append(interactions.report())
        except WorkerError as error:
            parts.append(Report(unverified=(Undecided(*_cause(error), tuple(rule.id for rule in project.rules)),)))
        return await paced(_combined(project, parts))

    async def example(self, project: Project, finding: Finding) -> Trace | None:
        project, _ = instantiated(project)
        if illustration := illustrating(project, finding):
            trace = await self.counterexample_at(*illustration, {})
            return trace and replace(trace, ending=finding.message)
        if finding.kind in PITFALLS:
            from workbench.checks.pitfalls import timeline_of

            return await timeline_of(project, _core(project), finding, self.pool, DEFAULT_TIMEOUT)
        has_automations = any(rule.is_automation for rule in project.rules)
        if finding.kind == "property_violated" and (has_automations or needs_expansion(project)):
            return await self.counterexample_at(project, finding.elements[0].id, {})
        named = set(finding.rules)
        rules = [rule for rule in project.rules if rule.id in named]
        if (finding.example and finding.example.cast) or any(rule.is_automation for rule in rules):
            core = expanded(project)
            part = without_monitors(core, keep_messages=True) if needs_expansion(project) else core
            return await self.pool.run(ShowInteraction(part_of(part, part.rules), finding), DEFAULT_TIMEOUT)
        if finding.example is None:
            return None
        if needs_expansion(project) and not problems_in(project):
            project = expanded(project)
        named.update(ref.id for move in finding.example.moves for ref in move.fired if ref.kind == "rule")
        if project.settings.priority_arbitrates and finding.kind in ("loop", "property_violated"):
            # A rule that does not fire can still outrank a write of one that does.
            written = {var for rule in project.rules if rule.id in named for var in writes(rule)}
            named.update(
                rule.id for rule in project.rules if not (rule.is_automation or written.isdisjoint(writes(rule)))
            )
        part = part_of(project, [rule for rule in project.rules if rule.id in named])
        if not finding.elements and not reads_states(part):
            part = replace(part, machines=())
        trace = await self.pool.run(Illustrate(part, finding.example, finding.kind == "loop"), DEFAULT_TIMEOUT)
        return replace(trace, ending=f"{finding.message} {trace.ending}".strip())

    async def fixes(self, project: Project, finding: Finding) -> list[Fix]:
        return await verified_fixes(project, finding, Verifier(self.pool).verify)

    async def counterexample_at(
        self, project: Project, property_id: str, values: Mapping[str, Fraction]
    ) -> Trace | None:
        project = _core(project)
        (claim,) = (each for each in project.properties if each.id == property_id)
        searches = Searches(project, self.pool, DEFAULT_TIMEOUT, _ignore)
        return next(iter((await searches.at_values(claim, list(values.items()))).traces), None)

    async def simulate(self, project: Project, scenario: Scenario) -> Simulation:
        project = await asyncio.to_thread(_core, project) if project.is_home else _core(project)
        return await self.pool.run(Simulate(_whole(project), scenario), DEFAULT_TIMEOUT)

    async def paths(self, project: Project, scenario: Scenario, depth: int) -> list[Trace]:
        """Every way to go on from the scenario for `depth` steps, up to MAX_PATHS of them."""
        project = _core(project)
        return await self.pool.run(ListPaths(_whole(project), scenario, depth, MAX_PATHS), DEFAULT_TIMEOUT)

    async def maude_module(self, project: Project) -> str:
        return await self.pool.run(WriteModule(_whole(_core(project))), DEFAULT_TIMEOUT)

    async def engine_info(self) -> dict[str, str]:
        return await self.pool.run(Prepare(), DEFAULT_TIMEOUT)

    async def _prepare(self, project: Project, timeout: float) -> None:
        """The time of a verification counts from workers that are ready."""
        if project.properties and project.machines:
            parametric = any(each.type == "parameter" and each.initial is None for each in project.variables)
            modules = (
                "workbench.engine.search.properties",
                *(["workbench.engine.zones.polyhedral_domain"] if parametric else []),
            )
            await self.pool.run(Prepare(modules), timeout)


def _ignore(progress: Progress) -> None:
    pass


def _cause(error: BaseException) -> tuple[Reason, str]:
    if isinstance(error, WorkerError):
        return error.reason, error.message
    return (
        ("timeout", "The time limit was reached.")
        if isinstance(error, TimeoutError)
        else ("cancelled", "It was cancelled.")
    )


def _core(project: Project) -> Project:
    if problems := problems_in(project):
        raise WorkerError("bad_input", str(problems[0]))
    return expanded(project)


def _whole(project: Project) -> Project:
    circumstances = Circumstances() if project.is_home or any(each.unless for each in project.properties) else None
    return replace(part_of(project, project.rules), properties=project.properties, circumstances=circumstances)


def _on_templates(finding: Finding, project: Project) -> Finding:
    return replace(finding, elements=tuple(dict.fromkeys(as_drawn(ref, project) for ref in finding.elements)))


def _is_sure_loop(finding: Finding) -> bool:
    return finding.kind == "loop" and finding.severity == "error" and finding.certain


def _combined(project: Project, parts: list[Report]) -> Work[Report]:
    """The worst findings first, then those with most at stake, and within a kind in the order of the rules."""
    if needs_expansion(project):
        parts = [in_authors_terms(project, part) for part in parts]
    if project.has_code:
        parts = [
            replace(part, findings=tuple(_on_templates(each, project) for each in part.findings)) for part in parts
        ]
    rules = tuple([rule.id for rule in project.rules])
    place = dict(zip(rules, range(len(rules)), strict=True))
    chosen, stakes = dict(project.settings.severities), Stakes(project)
    groups: dict[tuple[int, int, int, bool], list[Finding]] = defaultdict(list)
    # Both searches for loops look at level-triggered rules whose effects are undone. The later one shows a whole round.
    loops = {frozenset(each.rules): each for part in parts for each in part.findings if _is_sure_loop(each)}
    for batch in batches([finding for part in parts for finding in part.findings], 2048):
        yield
        for each in batch:
            if _is_sure_loop(each) and loops[frozenset(each.rules)] is not each:
                continue
            # A finding that has been played down, such as a clash that priority settles, stays so.
            if each.kind in chosen and each.severity == KINDS[each.kind].severity:
                each = replace(each, severity=chosen[each.kind])
            groups[_RANKS[each.severity], stakes.rank(each), _KIND_ORDER[each.kind], each.folded].append(each)
    findings: list[Finding] = []
    for key in sorted(groups):
        yield
        findings += sorted(
            groups[key], key=lambda each: (place.get(each.rules[0], 0), each.message) if each.rules else (0, "")
        )
    return Report(
        tuple(findings),
        tuple(result for part in parts for result in part.properties),
        tuple(dict.fromkeys(entry for part in parts for entry in part.unverified)),
        tuple(dict.fromkeys(text for part in parts for text in part.approximated)),
        rules,
        assumptions=tuple(dict.fromkeys(text for part in parts for text in part.assumptions)),
    )
