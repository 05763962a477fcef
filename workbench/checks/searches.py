"""Plans the searches of one verification, and shares its time between them."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress
from fractions import Fraction
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec.structs import replace

from workbench.checks.disturbances import assumptions_of, decide_in_home
from workbench.checks.property_decisions import GRACE_S, decided, may_count, no_decision
from workbench.checks.unset_arithmetic import may_be_vacuous, unset_operands
from workbench.ir.lower.unknown_tracking import unknowns_in
from workbench.ir.restless_machines import restless_machines
from workbench.ir.slicing import Slicer
from workbench.language.printing import quote, shortened, show
from workbench.model.expressions import FALSE
from workbench.model.findings import Finding
from workbench.model.machines import Machine
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.refs import Ref
from workbench.model.report import Progress, PropertyResult, Reason, Report, Undecided
from workbench.model.rules import Rule
from workbench.workers.batching import batches
from workbench.workers.jobs import OnProgress, WorkerError
from workbench.workers.pool import Pool
from workbench.workers.searches import (
    Decide,
    Decision,
    FindLoops,
    LoopAnswer,
    Prepare,
    SearchMachines,
    Strategy,
    Suspect,
    Sweep,
)
from workbench.workers.threads import in_thread

if TYPE_CHECKING:
    from workbench.checks.loops import LoopTrials

_FEWEST_SWEPT = 6  # Fewer do not repay the import of numpy.
_ALONE_S = 0.2  # Starting another worker takes about as long.
_FIRST_TRY_S = 0.5
_MOST_SHARES = 8  # Smaller shares of the time would decide nothing.


class Searches:
    """The searches of one verification. What has been found stays here when a run is cancelled."""

    def __init__(
        self, project: Project, pool: Pool, timeout: float, tell: Callable[[Progress], None], *, witnesses: bool = True
    ) -> None:
        self._strategy = Strategy(witnesses=witnesses)
        self.started = time.monotonic()
        self._project = project
        self._pool = pool
        self._timeout = timeout
        self._tell = tell
        self._slicer = Slicer(project)
        self._slices: dict[str, Project] = {}
        self._looping: list[Rule] = []
        self._named_looping: set[str] = set()
        self._stops_time: dict[str, bool] = {}  # For each restless machine that was searched.
        self._stoppers: dict[str, list[Rule | Machine]] = {}  # What a property's slice has only as it may stop time.
        self._decisions: dict[str, Decision] = {}
        self._loops: dict[object, Finding] = {}  # The same rules may keep several variables changing.
        self._findings: list[Finding] = []
        self._undecided: list[Undecided] = []
        self._suspected = project
        self._families: Sequence[Sequence[Suspect]] = ()
        self._open_suspects: dict[int, Suspect] = {}
        self._machines_are_open = project.settings.search_machines and bool(project.machines)

    @property
    def seconds_left(self) -> float:
        return max(self.started + self._timeout - time.monotonic(), 0.0)

    def note_looping(self, names: Collection[str]) -> None:
        """Names rules that may run for ever. An automation that does so in one instant holds up everything else."""
        self._named_looping = set(names)
        self._looping = [
            rule for rule in self._project.rules if rule.is_automation and (rule.origin or rule.id) in names
        ]

    async def run(self) -> None:
        project = self._project
        if not project.properties and not (project.settings.search_machines and project.machines):
            return
        await self._sweep()
        await self._decide_all([claim for claim in project.properties if claim.id not in self._decisions])
        if project.settings.search_machines and project.machines:
            await self._search_machines()

    async def _decide_all(self, claims: Sequence[Property]) -> None:
        """Decides the properties.

        Begins with one worker. The others join in if that does not soon get through the properties.
        """
        queue = deque((claim, len(claims) > 1) for claim in claims)
        lanes = [asyncio.ensure_future(self._work_through(queue))]

        async def join() -> None:
            await asyncio.sleep(_ALONE_S)
            if queue:
                with suppress(WorkerError):  # No property is to wait for a worker that is still starting.
                    await self._pool.run(Prepare((Decide.handler.partition(":")[0],)), self.seconds_left + GRACE_S)
                lanes.append(asyncio.ensure_future(self._work_through(queue)))

        joining = [asyncio.ensure_future(join()) for _ in claims[1 : self._pool.limits.workers]]
        try:
            for lane in lanes:
                await lane
        finally:
            for task in (*joining, *lanes):
                task.cancel()

    async def _work_through(self, queue: deque[tuple[Property, bool]]) -> None:
        """Decides properties until none is queued. Each comes with whether it has yet to have a short try.

        Most are decided at once, and must not wait behind one that never ends. Nor must a proof by induction.
        """
        while queue:
            claim, is_first = queue.popleft()
            turns = len(queue) // self._pool.limits.workers + 1 + self._project.settings.search_machines
            if is_first and (queue or may_count(Decide(await self._slice(claim), claim, 0))):
                await self._decide(claim, min(_FIRST_TRY_S, self.seconds_left / (len(queue) + 2)))
                if _reason(self._decisions[claim.id]) == "timeout":
                    queue.append((claim, False))
            else:
                await self._decide(claim, self.seconds_left / turns)

    async def _sweep(self) -> None:
        """Tries many properties of the same machines together, in one exploration."""
        if self._project.rules or len(self._project.properties) < _FEWEST_SWEPT:
            return
        alike: dict[object, list[Property]] = {}
        for claim in self._project.properties:
            part = await self._slice(claim)
            alike.setdefault((*map(id, part.machines), *part.effects), []).append(claim)
        for claims in alike.values():
            if len(claims) >= _FEWEST_SWEPT:
                self._tell(Progress(f"{len(claims)} properties: searching"))
                seconds = self.seconds_left * len(claims) / len(self._project.properties) / 3
                with suppress(WorkerError):
                    job = Sweep(self._slices[claims[0].id], tuple(claims), seconds)
                    results = await self._pool.run(job, seconds + GRACE_S)
                    self._decisions |= {result.id: Decision(result) for result in results}

    async def at_values(self, claim: Property, values: Sequence[tuple[str, Fraction]]) -> PropertyResult:
        return (await self._decision(await self._slice(claim), claim, self.seconds_left, None, values)).result

    def plan_loops(self, project: Project, families: Sequence[Sequence[Suspect]]) -> None:
        """Notes the suspects, and the project of which they are parts."""
        self._suspected, self._families = project, families
        self._open_suspects = {id(each): each for family in families for each in family}

    async def find_loops(self) -> None:
        """Searches the suspects for loops. If one of a family has no loop, none has."""
        families = self._families
        cleared = await self._cleared([family[0] for family in families])
        for suspect in (each for family in families if id(family[0]) in cleared for each in family[1:]):
            del self._open_suspects[id(suspect)]
        await self._cleared([each for family in families if id(family[0]) not in cleared for each in family[1:]])

    async def _cleared(self, suspects: Sequence[Suspect]) -> set[int]:
        """The identities of those with no loop. Each gets a short try first, lest a hard one take all the time."""
        cleared: set[int] = set()
        reserve = self.seconds_left / 2 if self._project.properties else 0.0
        for is_first in (False,) if len(suspects) == 1 else (True, False):
            late = []
            for batch in batches(suspects, 64):
                self._tell(Progress("Looking for loops"))
                seconds = max(self.seconds_left - reserve, 0.0)
                each = _FIRST_TRY_S if is_first else seconds / min(len(suspects), _MOST_SHARES)
                loops = await self._pool.run(FindLoops([*batch], seconds, each), seconds + GRACE_S)
                for suspect, loop in zip(batch, loops, strict=True):
                    if loop.example:
                        await self._confirm(suspect, loop, reserve)
                    elif not loop.doubt:
                        cleared.add(id(suspect))
                    elif is_first and loop.doubt.reason == "timeout":
                        late.append(suspect)
                        continue
                    else:
                        self._undecided.append(loop.doubt)
                    del self._open_suspects[id(suspect)]
            suspects = late
        return cleared

    async def _confirm(self, suspect: Suspect, loop: LoopAnswer, reserve: float) -> None:
        """Reports a loop only as it happens in the whole project."""
        assert loop.example is not None
        trials = await in_thread(self._loop_trials.of, suspect, loop.example)
        if not trials:
            self._note_loop(loop, suspect.project)
        for position, wholes in enumerate(trials):
            if suspect.followers and self._is_in_a_loop(wholes[0].rules[0]):
                continue
            for whole in wholes:
                shares = min(len(self._open_suspects) + len(trials) - position, _MOST_SHARES)
                seconds = max(self.seconds_left - reserve, 0.0) / shares
                (answer,) = await self._pool.run(FindLoops([whole], seconds, seconds), self.seconds_left + GRACE_S)
                if answer.example:
                    self._note_loop(answer, whole.project)
                    break
            else:
                self._undecided += [answer.doubt] if answer.doubt else []

    @cached_property
    def _loop_trials(self) -> "LoopTrials":
        from workbench.checks.loops import LoopTrials

        return LoopTrials(self._suspected)

    def _note_loop(self, loop: LoopAnswer, part: Project) -> None:
        from workbench.checks.loops import loop_finding

        finding = loop_finding(loop, part)
        if not (finding.elements and self._named_looping.issuperset(finding.rules)):
            self._loops.setdefault((frozenset(finding.rules), finding.elements != (), finding.certain), finding)

    def _is_in_a_loop(self, rule: str) -> bool:
        return rule in self._named_looping or any(each.certain and rule in each.rules for each in self._loops.values())

    def report(self, reason: Reason, message: str) -> Report:
        """The report so far. A property that was not decided, or not even begun, is undecided for this reason."""
        findings, undecided, results = [*self._loops.values(), *self._findings], [*self._undecided], []
        open_rules = dict.fromkeys(
            rule for each in self._open_suspects.values() for rule in each.rules or each.followers
        )
        if self._machines_are_open and reason != "bad_input":
            undecided.append(Undecided(reason, message, tuple(rule.id for rule in self._project.rules)))
        elif open_rules:
            undecided.append(Undecided(reason, message, tuple(open_rules)))
        for claim in self._project.properties:
            decision = self._decisions.get(claim.id) or no_decision(claim, reason, message)
            if decision.result.status == "holds":
                decision = _without_unfounded_proof(decision, claim, self._slices[claim.id])
            result, subject = decision.result, Ref("property", claim.id)
            rules = tuple(rule.id for rule in self._slices.get(claim.id, self._project).rules)
            results.append(result)
            if result.status == "violated":
                looping = tuple(each.id for each in self._stoppers.get(claim.id, ()) if isinstance(each, Rule))
                violation = _violation(claim, result, rules, looping)
                findings.append(replace(violation, certain=not decision.unknowns, unknowns=decision.unknowns))
            elif result.status == "unverified":
                cause = decision.undecided or Undecided(reason, message)
                undecided.append(
                    Undecided(cause.reason, f"Property {quote(claim.id)}: {cause.message}", rules, subject)
                )
        assumed = tuple(text for claim in self._project.properties for text in assumptions_of(claim))
        return Report(tuple(findings), tuple(results), tuple(undecided), assumptions=assumed)

    async def _slice(self, claim: Property) -> Project:
        if claim.id not in self._slices:
            part = await in_thread(self._slicer.for_property, claim)
            # What stops time takes runs away, which cannot break an invariant.
            if claim.kind not in ("never", "always") and (stoppers := await self._stoppers_outside(part)):
                part = await in_thread(self._slicer.for_property, claim, stoppers)
                self._stoppers[claim.id] = stoppers
            self._slices[claim.id] = part
        return self._slices[claim.id]

    async def _stoppers_outside(self, part: Project) -> list[Rule | Machine]:
        """The automations and machines that the slice lacks, and that may keep an instant from ending."""
        rules, machines = {each.id for each in part.rules}, {each.id for each in part.machines}
        return [
            *(each for each in self._looping if each.id not in rules),
            *[each for each in self._restless if each.id not in machines and await self._may_stop_time(each)],
        ]

    @cached_property
    def _restless(self) -> list[Machine]:
        return restless_machines(self._project)

    async def _may_stop_time(self, machine: Machine) -> bool:
        if machine.id not in self._stops_time:
            endless = Property("", "eventually", FALSE)
            part = replace(await in_thread(self._slicer.for_property, endless, [machine]), doubts_unknowns=True)
            job = Decide(part, endless, self.seconds_left / _MOST_SHARES, only_timelocks=True)
            try:
                decision = await self._pool.run(job, job.seconds + GRACE_S)
                self._stops_time[machine.id] = decision.result.status != "holds"
            except WorkerError:
                self._stops_time[machine.id] = True
        return self._stops_time[machine.id]

    async def _decide(self, claim: Property, seconds: float) -> None:
        part = await self._slice(claim)

        def heard(progress: Progress) -> None:
            if progress.partial:
                self._decisions[claim.id] = Decision(progress.partial)
            self._tell(Progress(f"{claim.id}: {progress.text}"))

        self._tell(Progress(f"{claim.id}: searching"))
        try:
            decision = await self._decision(part, claim, seconds, None if part.is_home else heard)
            self._decisions[claim.id] = _with_gaps(decision, claim, part)
        except WorkerError as error:
            so_far = self._decisions.get(claim.id)
            failure = no_decision(claim, error.reason, error.message)
            self._decisions[claim.id] = replace(failure, result=so_far.result) if so_far else failure

    async def _decision(
        self,
        part: Project,
        claim: Property,
        seconds: float,
        heard: OnProgress | None,
        values: Sequence[tuple[str, Fraction]] = (),
    ) -> Decision:
        strategy = replace(self._strategy, splitting=claim.id not in self._stoppers)  # It would cut them away.

        async def search(project: Project, sought: Property, limit: float) -> Decision:
            return await decided(self._pool, Decide(project, sought, limit, tuple(values), strategy=strategy), heard)

        if part.is_home or claim.unless:
            return await decide_in_home(part, claim, seconds, search)
        return await search(part, claim, seconds)

    async def _search_machines(self) -> None:
        part = await in_thread(self._slicer.for_property, Property("", "no_deadlock"))

        async def search(project: Project) -> tuple[list[Finding], Undecided | None]:
            job = SearchMachines(project, self.seconds_left)
            return await self._pool.run(job, job.seconds + GRACE_S, self._tell)

        findings, doubt = await search(part)
        self._findings += findings
        unknowns = tuple(map(shortened, unknowns_in(part)))
        if unknowns and not doubt and not any(each.kind == "time_lock" for each in findings):
            findings, doubt = await search(replace(part, doubts_unknowns=True))
            locks = (each for each in findings if each.kind == "time_lock")
            self._findings += [replace(each, certain=False, unknowns=unknowns) for each in locks]
        self._machines_are_open = False
        if doubt:
            message = f"The machines were not fully searched for time locks: {doubt.message}"
            self._undecided.append(Undecided(doubt.reason, message, tuple(rule.id for rule in part.rules)))


def _with_gaps(decision: Decision, claim: Property, part: Project) -> Decision:
    """Takes back a proof that depends on a rule with an open gap.

    A search that leaves out part of what a rule does can show a run, and cannot prove that there is none.
    """
    gapped = next((rule for rule in part.rules if rule.gaps and rule.open_gaps(part.effects)), None)
    if gapped is None or decision.result.traces or decision.undecided:
        return decision
    return no_decision(claim, "unsupported", f"It depends on {gapped.title}, of which a part is left out.")


def _without_unfounded_proof(decision: Decision, claim: Property, part: Project) -> Decision:
    """Takes back a proof that rests on arithmetic with a variable that has no value."""
    if not (may_be_vacuous(claim) and (unset := unset_operands(part))):
        return decision
    cause = f"It rests on arithmetic with {', '.join(map(show, unset))}, which has no first value. Declare one."
    result = replace(decision.result, status="unverified", message=cause, exact=False)
    return Decision(result, Undecided("unsupported", cause))


def _reason(decision: Decision) -> Reason | None:
    return decision.undecided.reason if decision.undecided else None


def _violation(claim: Property, result: PropertyResult, sliced: tuple[str, ...], looping: tuple[str, ...]) -> Finding:
    moves = result.traces[0].scenario.moves if result.traces else ()
    fired = tuple(dict.fromkeys(ref.id for move in moves for ref in move.fired if ref.kind == "rule"))
    values = ""
    if result.region and result.traces and result.region.text != "all values":
        values = f" That is possible {'exactly' if result.exact else 'at least'} when {result.region.text}."
    return Finding(
        "property_violated",
        "error",
        f"Property {quote(claim.id)} fails. {result.message}{values}",
        fired,
        example=result.traces[0].scenario if result.traces else None,
        elements=(Ref("property", claim.id),),
        implicated=looping if fired else sliced,
    )
