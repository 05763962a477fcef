"""Decides one property of a slice, by search or by induction, and tells a certain answer from a possible one."""

import asyncio
import time
from contextlib import suppress

from msgspec.structs import replace

from workbench.ir.lower.unknown_tracking import at_best, for_certain, unknowns_in
from workbench.ir.restless_machines import restless_machines
from workbench.language.printing import shortened
from workbench.model.expressions import FALSE, TRUE, Arithmetic, Unknown, walk
from workbench.model.footprints import every_step, time_bounds
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.report import PropertyResult, Reason, Undecided
from workbench.model.steps import Write
from workbench.workers.jobs import OnProgress, WorkerError
from workbench.workers.pool import Pool
from workbench.workers.searches import Decide, Decision, ProveByInduction

# A search stops by itself at its deadline. It then gets this long to replay and describe what it has found.
GRACE_S = 3.0
_HEAD_START_S = 0.45  # Most searches end sooner, and a second worker would only slow them down.


async def decided(pool: Pool, job: Decide, heard: OnProgress | None) -> Decision:
    deadline = time.monotonic() + job.seconds
    if any(each.interpreter for each in job.project.machines):
        from workbench.ir.lower.scxml.own_sends import without_own_sends

        job = replace(job, project=without_own_sends(job.project, job.claim))
    unknowns = tuple(map(shortened, unknowns_in(job.project, job.claim)))

    async def search(job: Decide, heard: OnProgress | None = None) -> Decision:
        job = replace(job, seconds=max(deadline - time.monotonic(), 0))
        decision = await _by_search_or_induction(pool, job, heard)
        if _overflows(decision) and not job.project.counts_every_run:
            return await search(replace(job, project=replace(job.project, counts_every_run=True)))
        message = "The only run that was found needs more runs to wait at once than are kept apart."
        return no_decision(job.claim, "limit", message) if _overflows(decision) else decision

    decision = await search(replace(job, claim=at_best(job.claim)), None if unknowns else heard)
    if not unknowns:
        return decision
    # No second search tells whether a region, or a run through an unknown invariant, is there for certain.
    if doubted := unknowns if decision.result.region else _unknown_invariants(job.project):
        if decision.result.status == "violated":
            return replace(decision, unknowns=doubted)
        if decision.result.status == "holds" and job.claim.kind not in ("always", "never"):
            return no_decision(job.claim, "possible", f"It may rest on some outcome of {', '.join(doubted[:3])}.")
        return decision
    if decision.result.status == "holds" and _needs_ways_out(job):
        doubtful = await search(replace(job, project=replace(job.project, doubts_unknowns=True)))
        return replace(doubtful, unknowns=unknowns) if doubtful.result.traces else doubtful
    if not decision.result.traces:
        return decision
    project, claim = for_certain(job.project, job.claim)
    if (certain := await search(replace(job, project=project, claim=claim))).result.traces:
        ending = decision.result.traces[0].ending
        traces = tuple(replace(each, ending=ending) for each in certain.result.traces)
        return replace(certain, result=replace(certain.result, message=decision.result.message, traces=traces))
    if decision.result.status == "holds":
        return no_decision(job.claim, "possible", f"It is reached only for some outcome of {', '.join(unknowns[:3])}.")
    return replace(decision, unknowns=unknowns)


async def _by_search_or_induction(pool: Pool, job: Decide, heard: OnProgress | None) -> Decision:
    search = asyncio.ensure_future(pool.run(job, job.seconds + GRACE_S, heard))
    try:
        if not may_count(job):
            return await search
        await asyncio.wait([search], timeout=_HEAD_START_S)
        if search.done() and not search.exception() and not search.result().undecided:
            return search.result()
        proof = asyncio.ensure_future(_is_inductive(pool, job))
        try:
            await asyncio.wait([search, proof], return_when=asyncio.FIRST_COMPLETED)
            is_settled = search.done() and not search.exception() and not search.result().undecided
            if not is_settled and await proof:
                message = "No step can break it, whatever the counters hold: it holds in every run."
                return Decision(PropertyResult(job.claim.id, "holds", message, reachable=False, exact=True))
            return await search
        finally:
            proof.cancel()
    finally:
        search.cancel()


async def _is_inductive(pool: Pool, job: Decide) -> bool:
    with suppress(WorkerError):
        return await pool.run(ProveByInduction(job.project, job.claim), job.seconds + GRACE_S)
    return False


def may_count(job: Decide) -> bool:
    """Whether it asks for an invariant of a model that computes, so that a search may have to count for long."""
    project, claim = job.project, job.claim
    if claim.kind not in ("never", "always") or job.fixed or claim.obstacle or claim.undefined != FALSE:
        return False
    if any(each.type == "parameter" and each.initial is None for each in project.variables) or project.circumstances:
        return False
    return any(isinstance(step, Write) and isinstance(step.value, Arithmetic) for step in every_step(project))


def _overflows(decision: Decision) -> bool:
    moves = (move for trace in decision.result.traces[:1] for move in trace.scenario.moves)
    if not (hidden := [var for move in moves for var, _ in move.values if var.scope == "hidden"]):
        return False
    from workbench.ir.lower.fifo_queue import is_overflow

    return any(map(is_overflow, hidden))


def no_decision(claim: Property, reason: Reason, message: str) -> Decision:
    return Decision(PropertyResult(claim.id, "unverified", message), Undecided(reason, message))


def _unknown_invariants(project: Project) -> tuple[str, ...]:
    """The unknowns in invariants and delays. A search lets each suit it, which gives every run and promises none."""
    nodes = (node for machine in project.machines for each in time_bounds(machine) for node in walk(each))
    return tuple(dict.fromkeys(shortened(node.text) for node in nodes if isinstance(node, Unknown)))


def _needs_ways_out(job: Decide) -> bool:
    """Whether the property fails if a machine is stuck behind an unknown guard, in a deadlock or with time stopped."""
    states = (state for machine in job.project.machines for state in machine.states)
    can_stop_time = any(state.invariant != TRUE or state.urgent or state.kind == "choice" for state in states) or bool(
        restless_machines(job.project)
    )
    return job.claim.kind == "no_deadlock" or (job.claim.kind in ("eventually", "leads_to") and can_stop_time)
