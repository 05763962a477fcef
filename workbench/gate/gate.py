"""The one verification that the window, the command line and the API share."""

import asyncio
import time
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from datetime import UTC, datetime
from functools import cache, partial
from pathlib import Path
from typing import TypeVar, TypeVarTuple

from msgspec import Struct
from msgspec.structs import asdict, replace

from workbench import __version__
from workbench.checks.property_decisions import GRACE_S
from workbench.checks.verifier import DEFAULT_TIMEOUT, Verifier
from workbench.formats import registry
from workbench.formats.imported import Imported
from workbench.gate.acceptances import acceptances_by_finding, with_cascades_allowed
from workbench.gate.baselines import mark_accepted_and_known
from workbench.gate.cache import cache_report, cached_report, is_repeatable
from workbench.gate.gaps import with_expired_gaps_open
from workbench.gate.history import History, StoredInput
from workbench.gate.history_writer import HistoryWriter
from workbench.gate.inputs import Origin, origin_of, read_input, read_within, unreadable
from workbench.gate.receipts import Failure, Receipt, code_revision, digest
from workbench.model.layout import Layout
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.report import Report, Undecided, Verdict, all_open
from workbench.workers.batching import raise_if_cancelled
from workbench.workers.jobs import OnProgress, WorkerError
from workbench.workers.pool import Pool
from workbench.workers.threads import limited

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_START_UP_S = 10
_LOOK_EVERY_S = 0.01
_MOST_LOOKS = 10
_LARGE_TEXT = 1_000_000
_MAX_FAILURES = 100


class Run(Struct, frozen=True):
    """One verification: the project, its report and its receipt."""

    project: Project
    report: Report
    receipt: Receipt
    origin: Origin = Origin()
    imported: Imported | None = None  # If the project was read from files for this run.
    stored: StoredInput | None = None

    @property
    def status(self) -> Verdict:
        return self.receipt.status


class Gate:
    """Adds cache, project checks, acceptances, baseline and history to a Verifier.

    History is written in the background, and a fault in it is only a warning that `flush` gives.
    """

    def __init__(
        self,
        verifier: Verifier,
        history: History | None = None,
        *,
        use_cache: bool = True,
        allow_cascades: bool = False,
    ) -> None:
        self.verifier = verifier
        self.history = history or History()
        self.use_cache = use_cache
        self.allow_cascades = allow_cascades
        self._writer = HistoryWriter()
        self._revision = cache(code_revision)  # Of the code that this process has loaded.
        if use_cache:
            self._writer.later(self._revision)
        self._engine: dict[str, str] = {}
        # Moving a node or accepting one more finding changes the input's digest, and must not cost another search.
        self._latest: tuple[object, Report] | None = None

    async def verify(
        self,
        project: Project,
        path: Path | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        on_progress: OnProgress | None = None,
    ) -> Report:
        """Verify a project that is open in the window, and record the run.

        Never raises for bad input or a failed worker. Cancelling it may still give what was found until then.
        """
        run = await self._run(project, Origin((path,) if path else ()), timeout, on_progress, True)
        return run.report

    async def run_files(
        self,
        paths: Sequence[Path],
        policy: Path | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        on_progress: OnProgress | None = None,
    ) -> Run:
        """Read one input and verify it. One that cannot be read, or not in time, is `unverified`."""
        deadline = time.monotonic() + timeout
        try:
            imported = await read_within(lambda: read_input(paths, policy), paths, timeout, self.verifier.pool.limits)
        except ProblemsError as error:
            return self.unreadable(error, Origin(tuple(paths)), timeout)
        left = max(deadline - time.monotonic(), 0.0)
        run = await self.run(imported.project, origin_of(imported), left, on_progress)
        return replace(run, imported=imported)

    async def run(
        self,
        project: Project,
        origin: Origin,
        timeout: float = DEFAULT_TIMEOUT,
        on_progress: OnProgress | None = None,
        *,
        record: bool = True,
    ) -> Run:
        run = await self._run(project, origin, timeout, on_progress, record)
        raise_if_cancelled()
        return run

    async def _run(
        self, project: Project, origin: Origin, timeout: float, on_progress: OnProgress | None, record: bool
    ) -> Run:
        started = time.perf_counter()
        deadline = started + timeout
        judged = with_expired_gaps_open(with_cascades_allowed(project) if self.allow_cascades else project)
        if judged is not project:
            project, origin = judged, replace(origin, text=None)
        try:
            stored, cached, checks = None, False, ""
            try:
                if self.use_cache:
                    stored = await self._compute(deadline, _stored, project, origin)
                    self._keep_if_large(stored if record else None)
                    report, cached = await self._decide(project, stored, _seconds_until(deadline), on_progress)
                else:
                    await self.engine()
                    verifying = self.verifier.verify(project, timeout, on_progress)
                    paperwork = partial(self._paperwork, project, origin, record)
                    report, stored = await _alongside(verifying, self.verifier.pool, paperwork)
                if project.settings.checks_file:
                    from workbench.gate.project_checks import with_project_checks

                    limits, left = self.verifier.pool.limits, timeout - report.duration_s
                    report, checks = await with_project_checks(limits, project, origin.folder, report, left)
                if any(rule.on or rule.agent for rule in project.rules):
                    from workbench.gate.redaction import scrubbed

                    report = await self._compute(deadline, scrubbed, report, project)
            except WorkerError as error:  # A report that may hold secrets cannot be shown.
                report = all_open(project, error.reason, error.message)
            if project.baseline or project.accepted:
                report = await self._with_standings(project, report, deadline)
            run = self._concluded(project, report, origin, stored, timeout, cached)
            if checks:
                run = replace(run, receipt=replace(run.receipt, engine=run.receipt.engine | {"project_checks": checks}))
        except asyncio.CancelledError:
            if record:
                self._record_cancelled(project, origin, timeout, time.perf_counter() - started)
            raise
        if record:
            self.record(run)
        return run

    async def _with_standings(self, project: Project, report: Report, deadline: float) -> Report:
        """Marks the findings that are accepted or in the baseline. If that fails, no rule is admitted."""
        try:
            return await self._compute(deadline, mark_accepted_and_known, project, report)
        except WorkerError as error:
            message = f"The findings could not be compared with the acceptances and the baseline. {error}"
            return replace(report, unverified=(*report.unverified, Undecided(error.reason, message, report.rules)))

    async def _compute(self, deadline: float, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """Has the verifier call the function. Even past the deadline it gets a moment, lest findings be lost."""
        async with limited(_seconds_until(deadline) + GRACE_S, self.verifier.pool.limits.memory_bytes):
            return await self.verifier.compute(function, *arguments)

    def unreadable(self, error: ProblemsError, origin: Origin, timeout: float) -> Run:
        run = self._concluded(Project(), unreadable(error), origin, None, timeout)
        self.record(run)
        return run

    def record(self, run: Run) -> None:
        self._writer.later(lambda: self._write(run))

    def flush(self) -> list[str]:
        """Wait until everything is in the history. Returns what has gone wrong with it since the last call."""
        return self._writer.warnings().result()

    async def flushed(self) -> list[str]:
        return await asyncio.wrap_future(self._writer.warnings())

    async def engine(self) -> dict[str, str]:
        """The engine's versions and revisions; empty if no worker starts. Asking also waits until one is ready."""
        if not self._engine:
            try:
                async with asyncio.timeout(_START_UP_S):
                    self._engine = await self.verifier.engine_info()
            except (WorkerError, TimeoutError):
                return {}
        return self._engine

    async def _decide(
        self, project: Project, stored: StoredInput | None, timeout: float, tell: OnProgress | None
    ) -> tuple[Report, bool]:
        engine = await self.engine()
        is_current = await asyncio.to_thread(self._is_current)
        if not (engine and stored and is_current):
            return await self.verifier.verify(project, timeout, tell), False
        started = time.perf_counter()
        key = digest(repr((stored.sha256, stored.format, sorted(engine.items()), self._revision())))
        # Once anything is accepted, the search also looks for the races that follow from another.
        judged = replace(project, layout=Layout(), baseline=None, accepted=()), bool(project.accepted)
        report = self._latest[1] if self._latest and self._latest[0] == judged else None
        report = report or await asyncio.to_thread(self._writer.guarded, lambda: cached_report(self.history.path, key))
        if report:
            self._latest = judged, report
            return replace(report, duration_s=time.perf_counter() - started), True
        fresh = await self.verifier.verify(project, timeout, tell)
        if is_repeatable(fresh):
            self._latest = judged, fresh
            self._writer.later(
                lambda: cache_report(self.history.path, key, _now(), fresh) if self._is_current() else None
            )
        return fresh, False

    def _paperwork(self, project: Project, origin: Origin, record: bool) -> StoredInput | None:
        """Prepares what cache, receipt and history need, and returns the input as they store it."""
        self._revision()
        _ = self.history.path
        stored = _stored(project, origin)
        self._keep_if_large(stored if record else None)
        return stored

    def _keep_if_large(self, stored: StoredInput | None) -> None:
        """Has the history compress a large input on another core, while it is verified."""
        if stored and len(stored.text) > _LARGE_TEXT:
            self._writer.later(partial(self.history.keep_input, stored))

    def _is_current(self) -> bool:
        """Whether the code on the disk is still that which this process loaded. After an update it is not."""
        return code_revision() == self._revision()

    def _concluded(
        self,
        project: Project,
        report: Report,
        origin: Origin,
        stored: StoredInput | None,
        timeout: float,
        cached: bool = False,
    ) -> Run:
        relied_on = [finding for finding in report.findings if finding.accepted]
        severities = Counter(
            finding.severity
            for finding in report.findings
            if not (finding.accepted or (finding.blocks and not finding.certain))
        )
        receipt = Receipt(
            time=_now(),
            source=origin.name or project.name,
            input_sha256=stored.sha256 if stored else "",
            engine={"workbench": __version__, "code": self._revision()} | self._engine,
            limits=asdict(self.verifier.pool.limits) | {"timeout_s": round(timeout, 1)},
            status=report.status,
            duration_s=report.duration_s,
            cached=cached,
            counts={"rules": len(report.rules), "errors": severities["error"], "warnings": severities["warning"]},
            unverified=tuple(
                Failure(each.reason, each.message, each.rules) for each in report.unverified[:_MAX_FAILURES]
            ),
            approximated=report.approximated[:_MAX_FAILURES],
            assumptions=report.assumptions,
            accepted=tuple(acceptances_by_finding(project, relied_on).values()),
        )
        return Run(project, report, receipt, origin, stored=stored)

    def _record_cancelled(self, project: Project, origin: Origin, timeout: float, duration: float) -> None:
        report = replace(all_open(project, "cancelled", "The run was cancelled."), duration_s=duration)
        run = self._concluded(project, report, origin, None, timeout)

        def write() -> None:
            stored = _stored(project, origin)
            receipt = replace(run.receipt, input_sha256=stored.sha256 if stored else "")
            self._write(replace(run, receipt=receipt, stored=stored))

        self._writer.later(write)

    def _write(self, run: Run) -> None:
        self.history.record(run.receipt, run.stored, run.report.findings)


async def _alongside(verifying: Awaitable[Report], pool: Pool, chore: Callable[[], T]) -> tuple[Report, T]:
    """Does the chore in a thread once a worker is busy, or the planning proves long. At once it would delay that."""
    begun = cache(lambda: asyncio.get_running_loop().run_in_executor(None, chore))

    async def begin_when_idle() -> None:
        for _ in range(_MOST_LOOKS):
            await asyncio.sleep(_LOOK_EVERY_S)
            if pool.busy_pids:
                break
        begun()

    waiting = asyncio.ensure_future(begin_when_idle())
    try:
        return await verifying, await begun()
    finally:
        waiting.cancel()


def _stored(project: Project, origin: Origin) -> StoredInput | None:
    """The input as text for history and cache, or None for a project that cannot be written down."""
    if origin.text is not None:
        return StoredInput(digest(origin.text), origin.format, origin.text)
    from workbench.formats import project_file

    try:
        text = project_file.write(project)
    except (ProblemsError, RecursionError):
        return None
    return StoredInput(digest(text), registry.PROJECT.key, text)


def _seconds_until(deadline: float) -> float:
    return max(deadline - time.perf_counter(), 0.0)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="seconds")
