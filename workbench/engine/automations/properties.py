"""Decides a property by searching all that the rules and the outside world can do."""

from collections.abc import Iterator
from itertools import product

from msgspec.structs import replace

from workbench.engine.automations.cycles import components
from workbench.engine.automations.exploration import WATCH, Edge, Exploration, Starts, search
from workbench.engine.automations.program import Program
from workbench.engine.automations.replay import Player
from workbench.engine.automations.schedule import scenario_of
from workbench.engine.automations.stepper import Stepper, TooLarge, rule_number
from workbench.language.printing import show, show_seconds, show_variable
from workbench.model.events import CALENDAR, UNKNOWN_DELAY, is_run_local
from workbench.model.expressions import UNSET, Arithmetic, Unknown, Value, Var, negation, variables_in, walk
from workbench.model.footprints import targets_in
from workbench.model.report import PropertyResult
from workbench.model.steps import Await, Step, Write, flatten
from workbench.model.traces import Trace
from workbench.workers.automations import Decide, is_open_ended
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
    if doubt := inquiry.doubt(trace is not None):
        return PropertyResult(claim.id, "unverified", doubt, states=inquiry.states)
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
            job.part,
            _exactly_known(job),
            (bad, claim.condition if claim.kind == "eventually" else claim.response),
            [way for way in job.outside if isinstance(way, Var)],
        )
        if not program.conditions_are_exact:
            raise WorkerError(
                "unsupported", "The property does arithmetic on a variable that is not a small declared integer."
            )
        self.stepper = Stepper(program, "anything", MAX_MOVES)
        self.exploration = Exploration(self.stepper, job.outside, [self._deadline or 1])
        self._armed = [program.numbers[rule.id] for rule in job.part.rules if not rule.on]
        guards = (node for rule in job.part.rules if not rule.on for node in walk(rule.when))
        self.exploration.aligned = True
        # An unknown guard may come to hold at any time, so its rule has no moment at which it is due.
        self.exploration.eager = self._deadline is not None and not any(isinstance(each, Unknown) for each in guards)
        self._may_hang = {
            program.numbers[rule.id] for rule in job.part.rules if any(map(_may_hang, flatten(rule.then)))
        }
        self.stepper.withheld = self._is_liveness and bool(self._may_hang)
        self._crowded = False  # A waking was lost: anywhere or, once a run has been found, on that run.
        self._starts: dict[int, dict[Var, Value]] = {}
        self._truths: dict[tuple[int, int], bool] = {}
        self.states = 0

    def run(self) -> Trace | None:
        if not (found := self.find()):
            return None
        lead, cycle = found
        # A waking that is lost in the last instant may as well come after a bad state.
        last = len(lead) if self._is_liveness else max((at for at, edge in enumerate(lead) if edge.instant), default=0)
        self._crowded = not cycle and any("crowded" in edge.outcome.report.notes for edge in lead[:last])
        scenario, counts = scenario_of(lead + (cycle or []), self.exploration, self._starts[lead[0].node.state])
        player = Player(self._program, "anything", dict(scenario.start), self._armed)
        for move in scenario.moves:
            player.play(move)
        if player.stepper.holds(player.outcome.state, self._program.conditions[self._is_liveness]) == self._is_liveness:
            raise WorkerError("crash", "The counterexample does not show the violation when it is replayed.")
        return player.trace(scenario, counts[len(lead) - 1] if cycle else None, self._ending(bool(cycle)))

    def doubt(self, found: bool) -> str:
        """Why the answer cannot be trusted, if it cannot."""
        if self._crowded:
            return "A rule can be woken in the same way three times at one instant, and the search keeps only two."
        program = self._program
        var = program.domains.undersampled(
            lambda var: var in self._outside or var in program.unsure or is_run_local(var)
        )
        if found or var is None:
            return ""
        return (
            f"Nothing was found with the values of {show_variable(var)} that were tried, but it is compared with "
            "a stored or computed value, so others may matter. Declare it as a small integer."
        )

    def find(self) -> tuple[list[Edge], list[Edge] | None] | None:
        """The way to a violation or witness, and the cycle that follows it if there is one."""
        self.states = 0
        waiting, hurried = [], []
        for edge in search(self._roots(), self._successors, self.stepper):
            self.states += 1
            node = edge.node
            if not self._is_liveness:
                if self._holds(node.state, 0):
                    return edge.path(), None
            elif edge.due == (WATCH,) or (node.owed and not self._duties(edge)):
                return edge.path(), None
            elif node.owed and self._deadline is None and not (edge.before and edge.before.node.owed):
                waiting.append(edge)
            if node.owed and self._holds_up_time(edge):
                hurried.append(edge)
        for component in components(hurried, self._firings, self.stepper):
            if stops := component.fair_stops(_jobs):
                return component.entry.path(), component.tour(stops)
        for component in components(
            waiting, lambda edge: (each for each in self._successors(edge) if each.node.owed), self.stepper
        ):
            if stops := component.fair_stops(self._duties):
                return component.entry.path(), component.tour(stops)
        return None

    def _holds_up_time(self, edge: Edge) -> bool:
        report = edge.outcome.report
        return bool(report.urgent or (self.exploration.eager and report.optional))

    def _firings(self, edge: Edge) -> Iterator[Edge]:
        """The moves of a cascade that stops time. A repeat of unknown count does end."""
        report = edge.outcome.report
        for move in report.urgent + report.optional if self._holds_up_time(edge) else ():
            for each in self.exploration.taken(edge, move, edge.node, instant=False):
                if (seen := self._observed(each, True)).node.owed and not (each.outcome.unsure and "resume" in move):
                    yield seen

    def _duties(self, edge: Edge) -> set[str]:
        """What cannot be kept waiting for ever. Something unknown that a run waits for need never come."""
        hanging = self._may_hang if self.stepper.guessing else ()
        timers = (
            each for each in edge.outcome.report.timers if "sleep" not in each or rule_number(each) not in hanging
        )
        return {*_jobs(edge), *timers, *edge.node.deadlines.timers}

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
            for each in self.exploration.successors(edge):
                self._crowded = self._crowded or "crowded" in each.outcome.report.notes
                yield self._observed(each, edge.node.owed)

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

    def _ending(self, endless: bool) -> str:
        claim = self._claim
        if not self._is_liveness:
            return f"Here {show(claim.condition)} {'does not hold' if claim.kind == 'always' else 'holds'}."
        awaited = show(claim.condition if claim.kind == "eventually" else claim.response)
        return (
            f"From here {awaited} need never hold."
            if self._deadline is None or endless
            else f"{show_seconds(self._deadline)} have passed, and {awaited} has not held."
        )


def _may_hang(step: Step) -> bool:
    if not isinstance(step, Await) or step.timeout is not None:
        return False
    awaited = [getattr(each, "condition", None) for each in step.on if is_open_ended(each)]
    return bool(awaited) and not any(
        isinstance(each, Unknown) and each.text.startswith(UNKNOWN_DELAY) for each in awaited
    )


def _jobs(edge: Edge) -> set[str]:
    return {*edge.outcome.report.urgent, *edge.outcome.report.optional}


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
