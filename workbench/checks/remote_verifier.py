"""The window's verifier, which does all its planning in another process."""

import time
from collections.abc import Callable, Mapping
from fractions import Fraction
from typing import TypeVar, TypeVarTuple, cast

from msgspec.structs import replace

from workbench.checks.fixes.trials import Fix
from workbench.checks.verifier import DEFAULT_TIMEOUT, Verifier
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.report import Report, all_open
from workbench.model.traces import Scenario, Simulation, Trace
from workbench.workers.jobs import OnProgress, WorkerError
from workbench.workers.planner.client import Planner

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")
_STUCK_S = 30.0  # So long after its own limit, the planner will not answer any more.


class RemoteVerifier(Verifier):
    """Forwards each call to the Verifier that the planner hosts."""

    def __init__(self, planner: Planner) -> None:
        super().__init__(planner.pool)
        self._call = planner.call

    async def verify(
        self, project: Project, timeout: float = DEFAULT_TIMEOUT, on_progress: OnProgress | None = None
    ) -> Report:
        started = time.monotonic()
        try:
            seconds = 2 * timeout + _STUCK_S  # It may first wait for a worker for as long.
            report = self._call(
                "verify", project, timeout, seconds=seconds, on_progress=on_progress, answers_cancel=True
            )
            return cast(Report, await report)
        except WorkerError as error:
            return replace(all_open(project, error.reason, error.message), duration_s=time.monotonic() - started)

    async def check(self, project: Project, seconds: float = DEFAULT_TIMEOUT) -> Report:
        try:
            return cast(
                Report, await self._call("check", project, seconds, seconds=DEFAULT_TIMEOUT + seconds + _STUCK_S)
            )
        except WorkerError as error:
            return all_open(project, error.reason, error.message)

    async def example(self, project: Project, finding: Finding) -> Trace | None:
        return cast(Trace | None, await self._call("example", project, finding))

    async def fixes(self, project: Project, finding: Finding) -> list[Fix]:
        return cast(list[Fix], await self._call("fixes", project, finding))

    async def counterexample_at(
        self, project: Project, property_id: str, values: Mapping[str, Fraction]
    ) -> Trace | None:
        return cast(Trace | None, await self._call("counterexample_at", project, property_id, values))

    async def simulate(self, project: Project, scenario: Scenario) -> Simulation:
        return cast(Simulation, await self._call("simulate", project, scenario))

    async def paths(self, project: Project, scenario: Scenario, depth: int) -> list[Trace]:
        return cast(list[Trace], await self._call("paths", project, scenario, depth))

    async def maude_module(self, project: Project) -> str:
        return cast(str, await self._call("maude_module", project))

    async def compute(self, function: Callable[[*Arguments], T], *arguments: *Arguments) -> T:
        """The function must be one that pickle can name, from a module that does not import Qt."""
        return cast(T, await self._call("compute", function, *arguments))
