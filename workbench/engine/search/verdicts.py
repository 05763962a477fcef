"""The status of a property, and the sentences that go with it."""

from typing import Literal, NamedTuple

from workbench.engine.search.budget import Budget
from workbench.language.printing import show, show_duration
from workbench.model.properties import Property
from workbench.model.regions import Region
from workbench.model.report import PropertyResult
from workbench.model.traces import SearchNode, Trace

_FINALLY = "At the last step, "


class Evidenced(NamedTuple):
    traces: tuple[Trace, ...] = ()
    graph: tuple[SearchNode, ...] = ()
    region: Region | None = None


def result_of(claim: Property, found: Evidenced, budget: Budget, unfinished: bool = False) -> PropertyResult:
    """The result of a property, given what its search found.

    `holds` is said only with a witness, or after a search that nothing cut short.
    """
    exact = not unfinished and (budget.shortfall is None or (bool(found.traces) and found.region is None))
    wanted = claim.kind in ("reachable", "possibly_always")
    status: Literal["holds", "violated", "unverified"]
    if found.traces:
        status, message = "holds" if wanted else "violated", _found_sentence(found.traces[0])
        if found.region and found.region.start_needs:
            message += f" There is no run at all unless {found.region.start_needs}."
    elif budget.shortfall:
        status, message = "unverified", budget.shortfall.message
    else:
        status = "violated" if wanted else "holds"
        outcome = f"none meets {_named(claim)}" if wanted else "it holds in every run"
        if claim.kind == "possibly_always":
            outcome = f"no run keeps {_named(claim)} throughout"
        values = " for all values of the parameters" if found.region else ""
        if found.region and found.region.start_needs:
            values = f" for all values with which it can start ({found.region.start_needs})"
        message = f"The search covered every state ({budget.states:,}){values}: {outcome}."
    reachable = bool(found.traces) if found.traces or exact else None
    return PropertyResult(
        claim.id,
        status,
        message,
        found.traces,
        reachable,
        exact,
        found.region,
        budget.states,
        budget.depth,
        found.graph,
    )


def ending_of(claim: Property) -> str:
    if claim.kind == "no_deadlock":
        return "No transition can be taken any more, now or after any delay."
    if claim.within is not None:
        return f"More than {show_duration(claim.within)} has passed without {_named(claim)}."
    return f"{_FINALLY}{_named(claim)} is {'false' if claim.kind == 'always' else 'true'}."


def lasso_ending(claim: Property, trace: Trace, stops_time: bool) -> str:
    if trace.cycle_start is None:
        how = "Time cannot go on from here" if stops_time else "Nothing more has to happen from here"
    else:
        how = "This cycle repeats for ever with no time passing" if stops_time else "This cycle can repeat for ever"
    if claim.kind == "possibly_always":
        return f"{how}, so {_named(claim)} holds throughout."
    return f"{how}, so {_named(claim)} never comes."


def _named(claim: Property) -> str:
    """What the property waits for, or else its condition."""
    text = claim.wording or show(claim.response if claim.kind == "leads_to" else claim.condition)
    return f"“{text}”" if len(text) <= 100 else "the condition"


def _found_sentence(trace: Trace) -> str:
    steps = len(trace.steps) - 1
    when = f"After {steps} step{'s' * (steps != 1)}" if steps else "At the start"
    ending = trace.ending.removeprefix(_FINALLY)
    return f"{when}, {ending[0].lower()}{ending[1:]}"
