"""Decides a property of a home, and says which disturbances a violation needs."""

import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from itertools import combinations
from typing import TypeAlias

from msgspec.structs import replace

from workbench.ir.constant_folding import substituted
from workbench.ir.ghosts import MONITOR, ghost, holds, raised, with_ghosts, without_monitor
from workbench.language.plurals import listing
from workbench.language.printing import quote, show
from workbench.model.disturbances import (
    ABSENCES,
    DISTURBANCES,
    NO_READING,
    Circumstances,
    Disturbance,
    domain_of_state,
    resting_state,
)
from workbench.model.events import Becomes, has_entity_id, trigger_variables
from workbench.model.expressions import FALSE, TRUE, Expr, Var, all_of, any_of, negation, variables_in
from workbench.model.footprints import reads, writes
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.report import PropertyResult
from workbench.model.rules import Rule
from workbench.model.traces import Trace
from workbench.workers.searches import Decision

Search: TypeAlias = Callable[[Project, Property, float], Awaitable[Decision]]
Allowed: TypeAlias = tuple[Disturbance, ...]

_ANEW = ghost("anew")


async def decide_in_home(part: Project, claim: Property, seconds: float, search: Search) -> Decision:
    """Decides a property of a home.

    That takes one search if it holds. Otherwise each smaller set of disturbances is tried, in the time that is left.
    """
    inquiry = _HomeInquiry(part, claim, time.monotonic() + seconds, search)
    allowed = tuple(each for each in DISTURBANCES if each not in claim.unless)
    whole = await inquiry.under(allowed, shares=1)
    if whole.result.status != "violated" or not whole.result.traces:
        return whole
    smaller = [subset for size in range(len(allowed)) for subset in combinations(allowed, size)]
    broken: dict[Allowed, Decision] = {}
    proved: list[Allowed] = []
    for position, subset in enumerate(smaller):
        if not any(set(each) <= set(subset) for each in broken):
            decision = await inquiry.under(subset, shares=min(len(smaller) - position, 3))
            proved += [subset] if decision.result.status == "holds" else []
            broken |= {subset: decision} if decision.result.status == "violated" else {}
    return _explained(broken or {allowed: whole}, allowed, proved, inquiry.controlled)


def assumptions_of(claim: Property) -> Iterator[str]:
    if claim.unless:
        yield f"Property {quote(claim.id)} assumes that {listing(ABSENCES[each] for each in claim.unless)}."
    if "by_hand" in claim.unless:
        yield "Where nothing is changed by hand, what automations control begins off, closed, locked or idle."
    if "restart" in claim.unless:
        yield "Where Home Assistant does not restart, a property counts from the first moment at which it is met."


class _HomeInquiry:
    def __init__(self, part: Project, claim: Property, deadline: float, search: Search) -> None:
        self.controlled = _entities_written(rule for rule in part.rules if not rule.passive)
        # A group or a template is steady with its sources, if it is told of every change of them.
        self._derived = _entities_written(
            rule
            for rule in part.rules
            if rule.passive and {*reads(rule)} <= {*trigger_variables(rule.on), *writes(rule)}
        )
        self._part = part
        self._claim = claim
        self._deadline = deadline
        self._search = search
        self._fault = _fault_of(claim)

    async def under(self, allowed: Allowed, shares: int) -> Decision:
        seconds = max(self._deadline - time.monotonic(), 0.0) / shares
        steady = frozenset() if "by_hand" in allowed else self.controlled | self._derived
        circumstances = Circumstances("dropout" in allowed, "restart" in allowed, steady, self._resting(steady))
        part, claim = replace(self._part, circumstances=circumstances), self._claim
        if allowed == DISTURBANCES:
            return await self._search(part, claim, seconds)
        watcher = Rule(MONITOR, then=(raised(_ANEW),), on=(Becomes(self._fault),), passive=True)
        part = with_ghosts(replace(part, rules=(*part.rules, watcher)))
        # A home that is at fault from its first moment has just started, unless it can never be otherwise.
        if "restart" not in allowed and self._fault != FALSE:
            relief = await self._search(part, Property(claim.id, "reachable", negation(self._fault)), seconds / 2)
            claim = _counted_anew(claim) if relief.result.status == "holds" else claim
        decision = await self._search(part, claim, seconds)
        return replace(decision, result=self._as_asked(decision.result, claim))

    def _resting(self, steady: frozenset[Var]) -> frozenset[Var]:
        """The entities to start at rest, which leaves out those whose rest is itself the fault."""
        resting = {var: state for var in steady & self.controlled if (state := resting_state(var))}
        is_fault = substituted(self._fault, resting) == TRUE
        return frozenset(resting).difference(variables_in(self._fault) if is_fault else ())

    def _as_asked(self, result: PropertyResult, searched: Property) -> PropertyResult:
        def worded(text: str) -> str:
            return text.replace(show(searched.condition), show(self._claim.condition))

        traces = tuple(replace(without_monitor(each), ending=worded(each.ending)) for each in result.traces)
        message = worded(result.message)
        if traces and len(traces[0].steps) != len(result.traces[0].steps):  # It counts the monitor's steps too.
            message = traces[0].ending
        return replace(result, message=message, traces=traces, graph=())


def _entities_written(rules: Iterable[Rule]) -> frozenset[Var]:
    return frozenset(var for rule in rules for var in writes(rule) if has_entity_id(var))


def _fault_of(claim: Property) -> Expr:
    """The state that breaks the property, or that leaves it owing something."""
    if claim.kind == "leads_to":
        return all_of([claim.condition, negation(claim.response)])
    return {"never": claim.condition, "always": negation(claim.condition)}.get(claim.kind, FALSE)


def _counted_anew(claim: Property) -> Property:
    if claim.kind == "always":
        return replace(claim, condition=any_of([claim.condition, negation(holds(_ANEW))]))
    return replace(claim, condition=all_of([claim.condition, holds(_ANEW)]))


def _explained(
    broken: dict[Allowed, Decision], allowed: Allowed, proved: list[Allowed], controlled: frozenset[Var]
) -> Decision:
    """Adds to a violation which disturbances it needs.

    `broken` has the least sets of disturbances that are known to break the property, the smallest first.
    """
    fewest, decision = next(iter(broken.items()))
    ways = ", or ".join(_in_words(each, broken[each].result.traces[0], controlled) for each in broken)
    culprits = tuple(each for each in allowed if any(each in subset for subset in broken))
    is_exact = tuple(each for each in allowed if each not in culprits) in proved
    if not fewest:
        lead = "It needs no disturbance."
    else:
        lead = f"It holds, unless {ways}." if is_exact else f"That happens if {ways}."
    message = f"{lead} {decision.result.message}" if is_exact else f"{decision.result.message} {lead}"
    result = replace(decision.result, message=message, disturbances=fewest, culprits=culprits if is_exact else ())
    return replace(decision, result=result)


def _in_words(disturbances: Allowed, trace: Trace, controlled: frozenset[Var]) -> str:
    changes = [each for move in trace.scenario.moves if move.kind == "input" for each in move.values]
    start = trace.steps[0].changes
    by_hand = [var for var, value in changes if var in controlled and value not in NO_READING]
    by_hand = by_hand or [var for var, value in start if var in controlled and value != resting_state(var)]
    absent = [var for var, value in (*changes, *start) if domain_of_state(var) and value in NO_READING]

    def named(variables: Iterable[Var], otherwise: str) -> str:
        return next((var.owner for var in variables), otherwise)

    phrases = {
        "by_hand": f"{named(by_hand, 'something')} is changed by hand",
        "dropout": f"{named(absent, 'a device')} drops out",
        "restart": "Home Assistant restarts",
    }
    return " and ".join(phrases[each] for each in disturbances)
