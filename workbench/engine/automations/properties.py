"""Decides a property by searching all that the rules and the outside world can do."""

from collections.abc import Iterator
from itertools import product

from msgspec.structs import replace

from workbench.engine.automations.cycles import Component, components
from workbench.engine.automations.exploration import WATCH, Edge, Exploration, Starts, search
from workbench.engine.automations.program import Program
from workbench.engine.automations.replay import Player
from workbench.engine.automations.schedule import scenario_of
from workbench.engine.automations.stepper import Stepper, TooLarge
from workbench.language.printing import show, show_seconds
from workbench.model.events import CALENDAR
from workbench.model.expressions import UNSET, Arithmetic, Value, Var, negation, variables_in, walk
from workbench.model.footprints import targets_in
from workbench.model.report import PropertyResult
from workbench.model.steps import Write, flatten
from workbench.model.traces import Trace
from workbench.workers.automations import Decide
from workbench.workers.jobs import WorkerError

MAX_MOVES = 1_500_000


def decide(job: Decide) -> PropertyResult:
    claim = job.claim
    if claim.within is not None and not (isinstance(claim.within, Value) and claim.within.is_number):
        return PropertyResult(claim.id, "unverified", "With edge-triggered rules, the deadline must be a constant.")
    inquiry = _Search(job)
    try:
        trace = inquiry.run()
        if trace is None and inquiry.stepper.withheld:
            inquiry.stepper.guessing = True
            trace = inquiry.run()
        if trace is None and inquiry.exploration.calendar.has_sun:
            inquiry.exploration.loose_clock = inquiry.stepper.guessing = True
            if inquiry.find():
                return PropertyResult(
                    claim.id,
                    "unverified",
                    "Nothing was found on the days that were tried, but other times of sunrise and sunset may matter.",
                )
    except TooLarge:
        return PropertyResult(
            claim.id, "unverified", f"The search was cut short after {inquiry.states:,} states.", states=inquiry.states
        )
    guessed = trace is not None and inquiry.stepper.guessing
    result = PropertyResult(
        claim.id,
        "holds",
        f"It holds in all {inquiry.states:,} states.",
        (),
        trace is not None,
        trace is None,
        states=inquiry.states,
    )
    if trace is None:
        return (
            result
            if claim.kind != "reachable"
            else replace(result, status="violated", message=f"None of the {inquiry.states:,} states has it.")
        )
    message = trace.ending.removesuffix(".") + (
        ", depending on a template or value that is unknown." if guessed else "."
    )
    result = replace(result, message=message, traces=(trace,), depth=len(trace.steps) - 1)
    return replace(result, status="violated" if claim.kind != "reachable" else "unverified" if guessed else "holds")


class _Search:
    def __init__(self, job: Decide) -> None:
        self._claim = claim = job.claim
        self._outside = job.outside
        self._deadline = claim.within.data if isinstance(claim.within, Value) else None
        self._is_liveness = claim.kind in ("eventually", "leads_to")
        bad = negation(claim.condition) if claim.kind == "always" else claim.condition
        self._program = program = Program(
            job.part, _exactly_known(job), (bad, claim.condition if claim.kind == "eventually" else claim.response)
        )
        if not program.conditions_are_exact:
            raise WorkerError(
                "unsupported", "The property does arithmetic on a variable that is not a small declared integer."
            )
        self.stepper = Stepper(program, "anything", MAX_MOVES)
        self.exploration = Exploration(self.stepper, job.outside, [self._deadline or 1])
        self._armed = [program.numbers[rule.id] for rule in job.part.rules if not rule.on]
        self._starts: dict[int, dict[Var, Value]] = {}
        self._truths: dict[tuple[int, int], bool] = {}
        self.states = 0

    def run(self) -> Trace | None:
        if not (found := self.find()):
            return None
        lead, cycle = found
        scenario, counts = scenario_of(lead + (cycle or []), self.exploration, self._starts[lead[0].node.state])
        player = Player(self._program, "anything", dict(scenario.start), self._armed)
        for move in scenario.moves:
            player.play(move)
        if player.stepper.holds(player.outcome.state, self._program.conditions[self._is_liveness]) == self._is_liveness:
            raise WorkerError("crash", "The counterexample does not show the violation when it is replayed.")
        return player.trace(scenario, counts[len(lead) - 1] if cycle else None, self._ending())

    def find(self) -> tuple[list[Edge], list[Edge] | None] | None:
        """The way to a violation or witness, and the cycle that follows it if there is one."""
        self.states = 0
        waiting = []
        for edge in search(self._roots(), self._successors, self.stepper):
            self.states += 1
            node, report = edge.node, edge.outcome.report
            if not self._is_liveness:
                if self._holds(node.state, 0):
                    return edge.path(), None
            elif edge.due == (WATCH,) or (
                node.owed and not (report.urgent or report.optional or report.timers or node.deadlines.timers)
            ):
                return edge.path(), None
            elif node.owed and self._deadline is None and not (edge.before and edge.before.node.owed):
                waiting.append(edge)
        for component in components(
            waiting, lambda edge: (each for each in self._successors(edge) if each.node.owed), self.stepper
        ):
            if stops := _fair_stops(component):
                return component.entry.path(), component.tour(stops)
        return None

    def _roots(self) -> Iterator[Edge]:
        """An input without a declared start may have any value, and any other variable is unset."""
        program = self._program
        fixed = {var: UNSET for var in program.variables if var not in self._outside and var not in CALENDAR}
        fixed |= {
            each.var: each.initial
            for each in program.part.declarations
            if each.initial is not None and each.var in program.variables
        }
        tested = variables_in(self._claim.condition) + variables_in(self._claim.response)
        free = [var for var in dict.fromkeys(tested) if var not in fixed and var not in CALENDAR]
        for values in product(*map(program.values, free)):
            start = fixed | dict(zip(free, values, strict=True))
            for root in self.exploration.roots(start, self._armed, -1):
                self._starts[root.node.state] = start
                yield self._observed(root, self._claim.kind == "eventually")

    def _successors(self, edge: Edge) -> Iterator[Edge]:
        if self._claim.kind != "eventually" or edge.node.owed:
            yield from (self._observed(each, edge.node.owed) for each in self.exploration.successors(edge))

    def _observed(self, edge: Edge, owed: bool) -> Edge:
        if not self._is_liveness:
            return edge
        node, deadlines = edge.node, edge.node.deadlines
        owes = (owed or (self._claim.kind == "leads_to" and self._holds(node.state, 0))) and not self._holds(
            node.state, 1
        )
        starts: Starts = (
            ((WATCH, self._deadline, self._deadline),) if owes and not owed and self._deadline is not None else ()
        )
        deadlines = self.exploration.with_timers(
            deadlines if owes else deadlines.keeping(set(deadlines.timers) - {WATCH}), starts
        )
        return edge._replace(node=node._replace(owed=owes, deadlines=deadlines), starts=edge.starts + starts)

    def _holds(self, state: int, condition: int) -> bool:
        if (state, condition) not in self._truths:
            self._truths[state, condition] = self.stepper.holds(state, self._program.conditions[condition])
        return self._truths[state, condition]

    def _ending(self) -> str:
        claim = self._claim
        if not self._is_liveness:
            return f"Here {show(claim.condition)} {'does not hold' if claim.kind == 'always' else 'holds'}."
        awaited = show(claim.condition if claim.kind == "eventually" else claim.response)
        return (
            f"From here {awaited} need never hold."
            if self._deadline is None
            else f"{show_seconds(self._deadline)} have passed, and {awaited} has not held."
        )


def _fair_stops(component: Component) -> list[Edge]:
    """The edges that a cycle needs so that no rule and no timer is kept waiting for ever; none if it cannot be."""
    edges = [edge for out in component.edges.values() for edge in out]

    def duties(edge: Edge) -> set[str]:
        report = edge.outcome.report
        return {*report.urgent, *report.optional, *report.timers, *edge.node.deadlines.timers}

    stops = edges[:1]
    for duty in sorted(duties(edges[0])) if edges else ():
        relief = (
            edge
            for edge in edges
            if duty in (edge.move, *edge.due, *dict(edge.outcome.report.started)) or duty not in duties(edge)
        )
        if (stop := next(relief, None)) is None:
            return []
        stops.append(stop)
    return stops


def _exactly_known(job: Decide) -> set[Var]:
    """The variables that no input reaches, whose values the search therefore computes and need not choose."""
    writes = [step for rule in job.part.rules for step in flatten(rule.then) if isinstance(step, Write)]
    known = {*targets_in(writes), *(each.var for each in job.part.declarations if each.initial)}
    known -= {*job.outside, *(effect.target for effect in job.part.effects)}
    while (
        spoiled := {
            step.target
            for step in writes
            if not all(isinstance(node, Value | Arithmetic) or node in known for node in walk(step.value))
        }
        & known
    ):
        known -= spoiled
    return known
