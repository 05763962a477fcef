"""Races: one outside event leads, at one instant, to two writes that disagree."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from itertools import combinations

from workbench.engine.abstraction.convergence import Written
from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.monitors import Fault, Monitor
from workbench.engine.abstraction.refinement import Question, Refinement
from workbench.engine.abstraction.system import System
from workbench.engine.interactions.agenda import Agenda, Item
from workbench.engine.interactions.findings import Ledger, occasion, written
from workbench.ir.coincidence import Coincidences, Contest, may_differ
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.observations import Pushed, Requested, RunChanged, are_compatible
from workbench.language.printing import show_variable
from workbench.model.events import trigger_variables
from workbench.model.expressions import UNSET, Compare, Expr, Value, Var, constant
from workbench.model.findings import FindingKind
from workbench.model.footprints import writes
from workbench.model.outcomes import Shown
from workbench.model.plain import Observation, PlainStep, branch, is_numeric
from workbench.model.refs import Ref
from workbench.model.rules import Variable
from workbench.model.steps import Write

_EARLIER = "earlier run"
_MANY_VARIABLES = 4
_NOTHING = Value("jurisdiction", "")  # No rule can write it.


class RaceMonitor(Monitor):
    """Keeps each party's last write of the instant. With `one_rule`, the parties are two runs of that rule.

    A race on one of the `causes` ends a run, since a clash on the target would only follow from it. So would a clash
    of two runs that one of the `reported` writes comes between.
    """

    def __init__(
        self,
        system: System,
        target: Var,
        causes: Collection[Var],
        actions: Iterable[Action],
        one_rule: str = "",
        reported: Collection[tuple[Var, Ref]] = (),
    ) -> None:
        super().__init__()
        self.keys = {("requests", var) for var in (target, *causes, *(var for var, _ in reported))}
        self.keys |= {("runs", one_rule)} if one_rule else set()
        self._reported = reported
        self._system = system
        self._target = target
        self._one_rule = one_rule
        self._cells: dict[tuple[Var, Ref], tuple[Var, Var]] = {}  # The manner of the write, and its value.
        self._computed: dict[Var, list[Var]] = defaultdict(list)
        self._parties: dict[int, tuple[Var, Ref]] | None = None
        self._values: dict[int, int] = {}
        for action in actions:
            for var in (target, *causes):
                for request in action.requests.get(var, ()):
                    self._add(var, request.party, request)
                    if one_rule:
                        self._add(var, _earlier(request.party), request)

    def follow(self, observation: Observation) -> Sequence[PlainStep]:
        if isinstance(observation, RunChanged):
            is_new = observation.stage == "started" and observation.rule == self._one_rule
            return list(self._handed_on()) if is_new else []
        if isinstance(observation, Requested) and (observation.target, observation.party) in self._reported:
            return [Write(cell, self.transient[cell]) for cells in self.cells_of_target() for cell in cells]
        if (
            not isinstance(observation, Requested | Pushed)
            or (observation.target, observation.party) not in self._cells
        ):
            return ()
        manner, value = self._cells[observation.target, observation.party]
        if isinstance(observation, Pushed):
            return [Write(manner, constant("raises" if observation.rises else "lowers"))]
        noted: PlainStep = Write(manner, constant(observation.manner))
        if observation.manner == "adds":  # An addition to a value that the party has set itself commutes with nothing.
            noted = branch(Compare("==", manner, constant("sets")), [], [noted])
        return [noted, Write(value, observation.value)]

    def conditions(self) -> Iterator[Expr]:
        for (var, _), (_, value) in self._cells.items():
            yield from (Compare("!=", value, each) for each in self._computed[var][:1])

    def faults(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> Iterator[tuple[Fault, Valuation]]:
        for fault, test in self._clashes(evaluator, case, of_target=True):
            yield from ((fault, part) for part in evaluator.test(test)(case.fork())[0][:1])

    def ends_the_run(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> bool:
        if self._system.project.accepted:  # What follows from a race that is accepted has to be found too.
            return False
        clashes = (*self._clashes(evaluator, case, of_target=True), *self._clashes(evaluator, case, of_target=False))
        reported = (each for each in clashes if has_automation(self._system, each[0]))
        errors = (
            test for fault, test in reported if fault.manner == "clash" and not is_arbitrated(self._system, fault)
        )
        return any(not evaluator.test(test)(case.fork())[1] for test in errors)

    def writers_so_far(self, evaluator: Evaluator, case: Valuation) -> set[Ref]:
        cells = self._cells.items()
        return {
            party
            for (var, party), (manner, _) in cells
            if var == self._target and evaluator.slot(manner) in case.values
        }

    def cells_of_target(self) -> list[tuple[Var, Var]]:
        return [cells for (var, _), cells in self._cells.items() if var == self._target]

    def values(self, fault: Fault) -> tuple[Var, ...]:
        cells = [self._cells[self._target, party] for party in fault.parties]
        return tuple(manner if fault.manner == "pushes" else value for manner, value in cells)

    def _add(self, var: Var, party: Ref, request: Requested | Pushed) -> None:
        if (var, party) not in self._cells:
            manner, value = (Var("state", f"race {party!r}", f"{part} {var!r}") for part in ("manner", "value"))
            self._cells[var, party] = manner, value
            self.transient |= {manner: UNSET, value: _NOTHING}
            if is_numeric(var, self._system.network.declarations):
                self._system.network.declarations[value] = Variable(value, "number")
        if isinstance(request, Requested) and not isinstance(request.value, Value):
            self._computed[var].append(self._cells[var, party][1])

    def _handed_on(self) -> Iterator[PlainStep]:
        for (var, party), cells in self._cells.items():
            if party.owner != _EARLIER:
                moved = zip(self._cells[var, _earlier(party)], cells, strict=True)
                steps = [step for old, new in moved for step in (Write(old, new), Write(new, self.transient[new]))]
                yield branch(Compare("!=", cells[0], constant("")), steps)

    def _clashes(self, evaluator: Evaluator, case: Valuation, of_target: bool) -> Iterator[tuple[Fault, Expr]]:
        """The pairs of writes of which the last step has made one, each with the test that they disagree."""
        if self._parties is None:
            self._parties = {evaluator.slot(manner): key for key, (manner, _) in self._cells.items()}
            self._values = {evaluator.slot(value): evaluator.slot(manner) for manner, value in self._cells.values()}
        fresh = {self._values.get(slot, slot) for slot in case.changed} & self._parties.keys()
        made = [slot for slot in case.values if slot in self._parties] if fresh else []
        for one, other in combinations(sorted(made, key=fresh.__contains__), 2):
            (var, ours), (same, theirs) = self._parties[one], self._parties[other]
            if other not in fresh or var != same or (var == self._target) != of_target:
                continue
            if self._one_rule and ours.id != theirs.id:
                continue
            manners = {evaluator.encoder.read(str(case.values[slot])).data for slot in (one, other)}
            if manners == {"raises", "lowers"}:
                yield Fault((ours, theirs), var, "pushes"), constant(True)
            elif manners != {"adds"} and manners.isdisjoint(("raises", "lowers")):
                test = Compare("differs", self._cells[var, ours][1], self._cells[var, theirs][1])
                yield Fault((ours, theirs), var, "toggles" if manners == {"toggles"} else "clash"), test


class MeetingMonitor(RaceMonitor):
    """Takes writes of any of the variables as writes of the first, and any two of them as a clash."""

    def __init__(self, system: System, variables: Sequence[Var], actions: Sequence[Action], one_rule: str) -> None:
        super().__init__(system, variables[0], (), actions, one_rule)
        self.keys |= {("requests", var) for var in variables}
        self._variables = set(variables)

    def follow(self, observation: Observation) -> Sequence[PlainStep]:
        if isinstance(observation, Requested | Pushed) and observation.target in self._variables:
            cells = self._cells.get((self._target, observation.party))
            return [Write(cells[0], constant("sets"))] if cells else []
        return super().follow(observation)

    def faults(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> Iterator[tuple[Fault, Valuation]]:
        return ((fault, case) for fault, _ in self._clashes(evaluator, case, of_target=True))


class MeetingQuestion(Question):
    """Whether two of the writers can write any of the variables in one instant. One search spares one for each."""

    def __init__(self, system: System, contests: Sequence[Contest], one_rule: str) -> None:
        super().__init__(system, contests[0].writers, contests[0].roots)
        self.always = [each for each in self.seeds if each.kind == "lazy"]
        self._variables = [each.variable for each in contests]
        self._one_rule = one_rule

    def monitor(self, cone: Cone | None) -> Monitor:
        return MeetingMonitor(self.system, self._variables, self.seeds, self._one_rule)


class RaceQuestion(Question):
    """Whether the writers of one contest can disagree in one instant."""

    def __init__(self, system: System, contest: Contest, one_rule: str = "") -> None:
        super().__init__(system, contest.writers, contest.roots)
        self.contest = contest
        self.reported: Collection[tuple[Var, Ref]] = ()
        self.always = [each for each in contest.writers if each.kind == "lazy"]
        self._one_rule = one_rule

    def graph(self, model: AbstractModel) -> AbstractGraph:
        graph = super().graph(model)
        if not (model.precision.control or model.machines or self._one_rule):
            graph.is_hopeless = partial(self._is_hopeless, graph)
        return graph

    def _is_hopeless(self, graph: AbstractGraph, state: AbstractState) -> bool:
        """Whether no race is left to find from here, other than those of the contests that begin at a timer."""
        model, timing = graph.model, state.timing
        assert isinstance(model.monitor, RaceMonitor)
        cohorts = [each for each in (*timing.cohorts, timing.current) if each]
        if any(each.anchor for each in cohorts):
            return False
        timers = [name for each in cohorts for name, _ in each.timers]
        if timing.current is None and len(timers) < 2:
            return True
        named = (model.actions[name] for name in (*timers, *timing.due, *state.armed) if name in model.actions)
        parties = model.monitor.writers_so_far(model.evaluator, state.case)
        for action in (*graph.pending(state), *named, *self.always):
            parties |= self._parties_after.get(action, set())
        return len(parties) < 2 and not any(each.kind == "summary" for each in self.contest.writers)

    @cached_property
    def _parties_after(self) -> dict[Action, set[Ref]]:
        """Those whose writes of the variable each action can lead to."""
        found: dict[Action, set[Ref]] = defaultdict(set)
        for party in dict.fromkeys(filter(None, (each.party for each in self.contest.writers))):
            for action in self.system.graph.upstream(each for each in self.contest.writers if each.party == party):
                found[action].add(party)
        return found

    def is_harmless(self, model: AbstractModel, written: Written) -> bool:
        assert isinstance(model.monitor, RaceMonitor)
        requests = (each for writer in self.contest.writers for each in writer.requests[self.contest.variable])
        values = {
            term for _, var in model.monitor.cells_of_target() for term in written.get(model.evaluator.slot(var), ())
        }
        return len(values) < 2 and all(isinstance(each, Requested) for each in requests)

    def monitor(self, cone: Cone | None) -> Monitor:
        target, writers = self.contest.variable, self.contest.writers
        if cone is None or self._one_rule:
            return RaceMonitor(self.system, target, (), writers, self._one_rule, self.reported)
        parties: dict[Var, set[Ref | None]] = defaultdict(set)
        for action in cone.steps:
            for var in action.requests:
                parties[var] |= {action.party} if var in cone.needed and var != target else set()
        return RaceMonitor(self.system, target, [var for var, each in parties.items() if len(each) > 1], cone.steps)


class Races:
    """Searches every contest of a project, and reports its races."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._system = system = ledger.system
        self._found: dict[object, tuple[Fault, Shown, Contest]] = {}
        self._open: dict[object, Fault] = {}
        automations = system.sources.automations.each
        coincidences = Coincidences(system.graph, automations)
        for var, writers in coincidences.crowded.items():
            self._leave_open(var, rules_of(writers))
        contests = [(each, "") for each in coincidences.contests(system.roots)]
        # A finding names a state rather than another property, so states are asked about first.
        self.questions = sorted(
            [*contests, *self._within_one_rule()], key=lambda each: each[0].variable.name != "state"
        )
        self._alike: dict[object, list[Contest]] = defaultdict(list)
        self._are_apart: dict[object, bool] = {}
        for contest, one_rule in self.questions:
            self._alike[contest.roots, contest.writers, one_rule].append(contest)
        items = (
            Item(rules_of(each[0].writers), partial(self._begin, *each), partial(self._end, *each))
            for each in self.questions
        )
        self._agenda = Agenda(ledger, items)

    def run(self) -> None:
        self._agenda.run("Looking for races")
        for fault, shown, contest in self._found.values():
            if shown.unknowns:
                self._report(fault, shown, contest)
        for fault in (each for identity, each in self._open.items() if identity not in self._found):
            self._leave_open(fault.variable, [each.id for each in fault.parties if each.kind == "rule"])

    def _begin(self, contest: Contest, one_rule: str) -> Refinement | None:
        if self._is_known(contest, one_rule) or self._never_meet(contest, one_rule):
            return None
        question = RaceQuestion(self._system, contest, one_rule)
        question.reported = self._reported_causes(contest, one_rule) if one_rule else ()
        question.is_wanted = self._is_wanted
        question.on_shown = lambda fault, shown: self._keep(fault, shown, contest)
        question.is_exhausted = lambda: self._is_known(contest, one_rule)
        question.wants_guesses = lambda: not self._is_known(contest, one_rule, unless_sure=True)
        return Refinement(question)

    def _end(self, contest: Contest, one_rule: str, answer: Refinement | None) -> None:
        if answer:
            self._open |= {identity: fault for identity, fault in answer.open.items() if fault.manner != "toggles"}
        if (answer is None or answer.gave_up) and not self._is_known(contest, one_rule):
            self._leave_open(contest.variable, rules_of(contest.writers))

    def _reported_causes(self, contest: Contest, rule: str) -> list[tuple[Var, Ref]]:
        """The writes of other rules that start this one, and that race in an error of their own."""
        system = self._system
        watched = set(trigger_variables(system.rules[rule].on)) - {contest.variable}
        return [
            (raced.variable, party)
            for fault, shown, raced in (() if system.project.accepted else self._found.values())
            if raced.variable in watched
            and fault.manner == "clash"
            and not (shown.unknowns or is_arbitrated(system, fault))
            for party in fault.parties
            if party.id != rule
        ]

    def _never_meet(self, contest: Contest, one_rule: str) -> bool:
        if (group := (contest.roots, contest.writers, one_rule)) not in self._are_apart:
            alike = self._alike[group]
            is_worth_it = len(alike) >= _MANY_VARIABLES
            self._are_apart[group] = is_worth_it and MeetingQuestion(self._system, alike, one_rule).is_ruled_out()
        return self._are_apart[group]

    def _keep(self, fault: Fault, shown: Shown, contest: Contest) -> None:
        if not shown.unknowns:
            self._report(fault, shown, contest)
        if not shown.unknowns or fault.identity not in self._found:
            self._found[fault.identity] = fault, shown, contest

    def _is_wanted(self, fault: Fault, is_sure: bool) -> bool:
        """One finding for each pair: a certain race before a possible one."""
        if not has_automation(self._system, fault):
            return False
        known = self._found.get(fault.identity)
        if known and not (is_sure and known[1].unknowns):
            return False
        return not self._ledger.would_fold(self._kind(fault), fault.variable, fault.parties)

    def _is_known(self, contest: Contest, one_rule: str, unless_sure: bool = False) -> bool:
        """Whether the contest can add nothing to the findings, or with `unless_sure` nothing but certain ones."""
        var, is_sure = contest.variable, dict[Ref, bool]()
        for writer in contest.writers:
            if party := writer.party:
                is_sure[party] = is_sure.get(party) or var in self._system.surely_requests(writer)
        is_sure |= {_earlier(party): sure for party, sure in is_sure.items() if one_rule}
        pairs = [(party, _earlier(party)) for party in is_sure if party.owner != _EARLIER] if one_rule else None
        return not any(
            self._is_wanted(Fault((one, other), var, "clash"), not unless_sure and is_sure[one] and is_sure[other])
            for one, other in pairs or combinations(is_sure, 2)
        )

    def _leave_open(self, variable: Var | None, rules: Iterable[str]) -> None:
        name = show_variable(variable) if variable else "a variable"
        self._ledger.leave_open("limit", f"It could not be decided whether the rules race on {name}.", rules)

    def _kind(self, fault: Fault) -> FindingKind:
        assert fault.variable is not None
        if fault.manner == "toggles":
            return "redundant"
        rules = self._system.project.rules if self._system.project.effects else ()
        own = (
            [each for each in rules if party.id in (each.id, each.origin)]
            for party in fault.parties
            if party.kind == "rule"
        )
        is_effect = rules and any(all(fault.variable not in writes(rule) for rule in listed) for listed in own)
        return "env_conflict" if is_effect or fault.variable.scope == "env" else "state_conflict"

    def _report(self, fault: Fault, shown: Shown, contest: Contest) -> None:
        ledger, variable = self._ledger, contest.variable
        if self._is_reversed(fault, contest):
            fault, shown = (
                fault._replace(parties=fault.parties[::-1]),
                Shown(shown.example, shown.values[::-1], shown.unknowns),
            )
        when, name = occasion(shown.example), show_variable(variable)
        first, second = map(ledger.title, fault.parties)
        requests = [each for writer in contest.writers for each in writer.requests[variable]]
        constants = {each.value for each in requests if isinstance(each, Requested)}
        ours, theirs = (written(value, value in constants) for value in shown.values)
        is_one_rule = fault.parties[0].id == fault.parties[1].id
        if fault.manner == "pushes":
            told = f"{first} {shown.values[0].data} {name} and {second} {shown.values[1].data} it."
        elif fault.manner == "toggles":
            both = (
                f"two triggers start {first}, which toggles {name} twice"
                if is_one_rule
                else f"{first} and {second} both toggle {name}"
            )
            told = f"{both}, so it ends up as it was."
        elif is_one_rule:
            runs = f"one run sets {name} to {ours} and the other to {theirs}"
            told = f"two triggers start {first}, and {runs} at the same instant."
        else:
            told = f"{first} sets {name} to {ours} and {second} sets it to {theirs} at the same instant."
        if is_arbitrated(self._system, fault):
            ledger.add(
                self._kind(fault), f"{when}, {told} Priority settles it.", fault.parties, variable, shown, "info"
            )
        else:
            ledger.add(self._kind(fault), f"{when}, {told}", fault.parties, variable, shown)

    def _is_reversed(self, fault: Fault, contest: Contest) -> bool:
        """The cause comes first, and otherwise the one that the project has first."""
        graph = self._system.graph
        ours, theirs = ([each for each in contest.writers if each.party == party] for party in fault.parties)
        if not (ours and theirs):
            return False
        leads, follows = (
            not graph.downstream(one).keys().isdisjoint(other) for one, other in ((ours, theirs), (theirs, ours))
        )
        if leads != follows:
            return follows
        order = self._system.order
        return order.get(fault.parties[0].id, len(order)) > order.get(fault.parties[1].id, len(order))

    def _within_one_rule(self) -> Iterator[tuple[Contest, str]]:
        """One change or event that meets two triggers of a rule."""
        graph = self._system.graph
        for rule, actions in graph.by_rule.items():
            if len(self._system.rules[rule].on) < 2 or self._system.rules[rule].passive:
                continue
            entries = {each.name for each in actions if each.kind == "start" or (each.timer and not each.timer.is_wait)}
            wakers = dict.fromkeys(
                waker for name in sorted(entries) for waker in graph.predecessors(graph.actions[name])
            )
            ticks = [each for each in wakers if each.moment]
            groups = [[each] for each in wakers if each.rule != rule and not each.moment] + ([ticks] if ticks else [])
            for group in groups:
                links = [link for waker in group for link in waker.links if link.target in entries]
                pairs = [
                    (one, other)
                    for one, other in combinations(links, 2)
                    if (one.cause == other.cause or group[0].kind in ("stimulus", "machine", "lazy"))
                    and (one.target != other.target or not group[0].rule)
                    and are_compatible(one.demands, other.demands)
                ]
                met = dict.fromkeys(graph.actions[link.target] for pair in pairs for link in pair)
                writers = [each for each in graph.downstream(met) if each.rule == rule and each.kind != "summary"]
                roots = (
                    tuple(each for each in graph.upstream(group) if each.kind not in ("start", "resume"))
                    if group[0].kind in ("start", "resume")
                    else tuple(group)
                )
                for var in dict.fromkeys(var for each in writers for var in each.requests):
                    requests = [request for each in writers for request in each.requests.get(var, ())]
                    if may_differ(requests, requests):
                        yield Contest(var, roots, tuple(each for each in writers if var in each.requests)), rule


def rules_of(actions: Iterable[Action]) -> list[str]:
    """The authors' rules in whose names they write."""
    return list(dict.fromkeys(party.id for each in actions if (party := each.party) and party.kind == "rule"))


def has_automation(system: System, fault: Fault) -> bool:
    """Clashes among level-triggered rules and machines alone are no races."""
    rules, automations = system.rules, system.sources.automations.each
    return any(each.kind == "rule" and (each.id in automations or each.id not in rules) for each in fault.parties)


def is_arbitrated(system: System, fault: Fault) -> bool:
    if not system.project.settings.priority_arbitrates:
        return False
    rules = [system.rules.get(each.id) if each.kind == "rule" else None for each in fault.parties]
    return len({each.priority for each in rules if each}) > 1


def _earlier(party: Ref) -> Ref:
    return Ref(party.kind, party.id, _EARLIER)
