"""Races: one outside event leads, at one instant, to two writes that disagree."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from typing import Literal

from workbench.engine.abstraction.monitors import Fault
from workbench.engine.abstraction.refinement import Refinement
from workbench.engine.interactions.agenda import Agenda, Allowance, Item, Retry
from workbench.engine.interactions.findings import Ledger, occasion, written
from workbench.engine.interactions.race_monitor import earlier_run, has_automation, is_arbitrated, race
from workbench.engine.interactions.race_questions import RaceQuestion, contests_within_rules
from workbench.engine.interactions.shares import dealt
from workbench.ir.coincidence import Coincidences, Contest, united
from workbench.ir.dependencies import Action
from workbench.ir.lower.home.entities import is_stand_in
from workbench.ir.observations import Requested, is_argument
from workbench.ir.rivals import Rivals
from workbench.language.plurals import first_few
from workbench.language.printing import show_variable
from workbench.model.events import trigger_variables
from workbench.model.expressions import Var
from workbench.model.findings import FindingKind, Severity
from workbench.model.footprints import writes
from workbench.model.outcomes import Shown
from workbench.model.refs import Ref

_MANY_VARIABLES = 6
_PAIRS_TOGETHER = 4
_MOST_NAMED = 8
# A solver learns value by value what two variables that mirror each other can hold. Listing does that sooner.
_RETRIES = (
    Retry(0.15, symbolic=True),
    Retry(0.3, most_steps=1000),
    Retry(0.4, symbolic=True),
    Retry(2, most_steps=300),
    Retry(1.25, symbolic=True),
)
_ALLOWANCE = Allowance(_RETRIES, 500_000, effort_for_each=80_000)


class Races:
    """Searches every contest of a project, and reports its races.

    Each contest gets a glance. Those that need more are divided by pairs of parties, and all that is left of one pair
    becomes one question, since a pair gets one finding.
    """

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._system = system = ledger.system
        self._found: dict[object, tuple[Fault, Shown, Contest]] = {}
        self._open: dict[object, Fault] = {}
        self._hard: dict[object, list[Contest]] = {}  # By their parties.
        rivals = Rivals(system.graph, system.sources.automations.each)
        for var, writers in rivals.crowded.items():
            self._leave_open(var, rules_of(writers))
        # A finding names a state rather than another property, so states are asked about first.
        found = list(Coincidences(system.graph, rivals, system.unhurried).contests(system.roots))
        within = contests_within_rules(system, [each for each in found if each.one_rule])
        contests = (*(each for each in found if not each.one_rule), *within)
        self.questions = self._own(sorted(contests, key=lambda each: each.variables[0].name != "state"))
        self._contested: dict[object, list[Var]] = defaultdict(list)  # By the parties, once for each contest.
        for part in (part for each in self.questions for part in each.by_pair()):
            self._contested[part.parties] += part.variables
        items = (
            Item(
                rules_of(each.writers),
                partial(self._glance, each),
                partial(self._end, each),
                partial(self._divide, each),
                len(each.by_pair()),
            )
            for each in self.questions
        )
        self._agenda = Agenda(ledger, items, _ALLOWANCE)

    def run(self) -> None:
        self._agenda.run("Looking for races")
        for fault, shown, contest in self._found.values():
            if shown.unknowns:
                self._report(fault, shown, contest)
        for fault in (each for identity, each in self._open.items() if identity not in self._found):
            self._leave_open(fault.variable, [each.id for each in fault.parties if each.kind == "rule"])

    def _own(self, contests: list[Contest]) -> list[Contest]:
        """The contests with only the pairs of this share. The first few pairs of one contest stay together."""
        hands: dict[object, object] = {}
        by_variable: dict[Var, object] = {}
        for position, contest in enumerate(contests):
            fresh = [each.parties for each in contest.by_pair() if each.parties not in hands]
            for serial, parties in enumerate(fresh):
                # Whether two runs of a rule race may depend on the findings about what starts it.
                watched = trigger_variables(self._system.rules[contest.one_rule].on) if contest.one_rule else ()
                causes = (by_variable[var] for var in watched if var in by_variable)
                hands[parties] = next(causes, (position, serial // _PAIRS_TOGETHER))
                by_variable.setdefault(contest.variables[0], hands[parties])
        own = set(dealt(self._ledger.share, list(hands), lambda parties: [hands[parties]]))
        parts = ([part for part in each.by_pair() if part.parties in own] for each in contests)
        return [united(each, self._system.graph) for each in parts if each]

    def _glance(self, contest: Contest) -> Refinement | Literal["hard"] | None:
        parts = [each for each in contest.by_pair() if not self._is_known(each)]
        if parts and all(
            each.parties in self._hard or len(self._contested[each.parties]) >= _MANY_VARIABLES for each in parts
        ):
            return "hard"
        return self._begin(contest)

    def _divide(self, contest: Contest, answer: Refinement | None) -> Iterator[Item]:
        left = None if answer is None or answer.gave_up else {each.identity[0] for each in answer.open.values()}
        for part in contest.by_pair():
            if left is None or frozenset(_pair_of(part)) in left:
                if part.parties not in self._hard:
                    parts = self._hard[part.parties] = []
                    size = sum(each.size for each in self._system.graph.downstream(part.roots))
                    yield Item(
                        rules_of(part.writers), partial(self._begin_pair, parts), partial(self._end, part), size=size
                    )
                self._hard[part.parties].append(part)

    def _begin_pair(self, parts: list[Contest]) -> Refinement | None:
        return self._begin(united(parts, self._system.graph))

    def _begin(self, contest: Contest) -> Refinement | None:
        if self._is_known(contest):
            return None
        question, pairs = RaceQuestion(self._system, contest), {frozenset(_pair_of(each)) for each in contest.by_pair()}
        question.reported = self._reported_causes(contest) if contest.one_rule else ()
        question.is_wanted = lambda fault, is_sure: fault.identity[0] in pairs and self._is_wanted(fault, is_sure)
        question.on_shown = lambda fault, shown: self._keep(fault, shown, contest)
        question.is_exhausted = lambda: self._is_known(contest)
        question.wants_guesses = lambda: not self._is_known(contest, unless_sure=True)
        return Refinement(question)

    def _end(self, contest: Contest, answer: Refinement | None) -> None:
        if answer:
            self._open |= {identity: fault for identity, fault in answer.open.items() if fault.manner != "toggles"}
        for part in contest.by_pair() if answer is None or answer.gave_up else ():
            faults = (race(self._system, _pair_of(part), var) for var in reversed(part.variables))
            self._open |= {each.identity: each for each in faults if self._is_wanted(each, True)}

    def _reported_causes(self, contest: Contest) -> list[tuple[Var, Ref]]:
        """The writes of other rules that start this one, and that race in an error of their own."""
        system, rule = self._system, contest.one_rule
        watched = set(trigger_variables(system.rules[rule].on)).difference(contest.variables)
        return [
            (fault.variable, party)
            for fault, shown, _ in (self._found.values() if system.blocks_every_race else ())
            if fault.variable
            and fault.variable in watched
            and fault.manner == "clash"
            and not (shown.unknowns or is_arbitrated(system, fault))
            for party in fault.parties
            if party.id != rule
        ]

    def _keep(self, fault: Fault, shown: Shown, contest: Contest) -> None:
        pairs = list(zip(shown.values[::2], shown.values[1::2], strict=True))
        shown = Shown(shown.example, next((each for each in pairs if each[0] != each[1]), pairs[0]), shown.unknowns)
        if not shown.unknowns:
            self._report(fault, shown, contest)
        if not shown.unknowns or fault.identity not in self._found:
            self._found[fault.identity] = fault, shown, contest

    def _is_wanted(self, fault: Fault, is_sure: bool) -> bool:
        """Whether the fault would add to the findings. Each pair gets one: a certain race before a possible one."""
        if not has_automation(self._system, fault):
            return False
        known = self._found.get(fault.identity)
        if known and not (is_sure and known[1].unknowns):
            return False
        severity: Severity | None = "info" if is_arbitrated(self._system, fault) else None
        return not self._ledger.would_fold(self._kind(fault), fault.variable, fault.parties, severity, is_sure)

    def _is_known(self, contest: Contest, unless_sure: bool = False) -> bool:
        """Whether the contest can add nothing to the findings, or with `unless_sure` nothing but certain ones."""
        for part in contest.by_pair():
            for var in part.variables:
                sure = {each.party for each in part.writers if var in self._system.surely_requests(each)}
                if self._is_wanted(race(self._system, _pair_of(part), var), not unless_sure and sure >= part.parties):
                    return False
        return True

    def _leave_open(self, variable: Var | None, rules: Iterable[str]) -> None:
        name = show_variable(variable) if variable else "a variable"
        self._ledger.leave_open("limit", f"It could not be decided whether the rules race on {name}.", rules)

    def _kind(self, fault: Fault) -> FindingKind:
        assert fault.variable is not None
        if fault.manner == "toggles":
            return "redundant"
        if is_argument(fault.variable):
            return "tool_call_conflict"
        rules = self._system.project.rules if self._system.project.effects else ()
        own = (
            [each for each in rules if party.id in (each.id, each.origin)]
            for party in fault.parties
            if party.kind == "rule"
        )
        is_effect = rules and any(all(fault.variable not in writes(rule) for rule in listed) for listed in own)
        return "env_conflict" if is_effect or fault.variable.scope == "env" else "state_conflict"

    def _report(self, fault: Fault, shown: Shown, contest: Contest) -> None:
        ledger, variable = self._ledger, fault.variable
        assert variable is not None
        leader = self._leader(fault, contest)
        if (leader or self._first_in_project(fault)) != fault.parties[0]:
            fault, shown = (
                fault._replace(parties=fault.parties[::-1]),
                Shown(shown.example, shown.values[::-1], shown.unknowns),
            )
        when, name = occasion(shown.example), show_variable(variable)
        first, second = map(ledger.title, fault.parties)
        constants = {each.value for each in contest.requests(variable) if isinstance(each, Requested)}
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
        elif is_argument(variable):
            told = f"{first} calls {variable.name} with {ours} and {second} calls it with {theirs} at the same instant."
        elif is_one_rule:
            runs = f"one run sets {name} to {ours} and the other to {theirs}"
            told = f"two triggers start {first}, and {runs} at the same instant."
        else:
            told = f"{first} sets {name} to {ours} and {second} sets it to {theirs} at the same instant."
        # To accept the finding is to accept these too.
        if further := self._further_things(fault) if fault.manner != "toggles" else []:
            told += f" They may also disagree on {first_few(further, _MOST_NAMED)}."
        severity: Severity | None = "info" if is_arbitrated(self._system, fault) else None
        message = f"{when}, {told}{' Priority settles it.' if severity else ''}"
        ledger.add(self._kind(fault), message, fault.parties, variable, shown, severity, is_relayed=bool(leader))

    def _further_things(self, fault: Fault) -> list[str]:
        """The other entities and variables that the finding stands for."""

        def name(var: Var) -> str:
            return var.owner if self._system.project.is_entity(var) else show_variable(var)

        assert fault.variable is not None
        parties = frozenset(each for each in fault.parties if each != earlier_run(each))
        contested = () if fault.is_per_variable else self._contested[parties]
        names = dict.fromkeys(name(var) for var in contested if not (is_stand_in(var.owner) or is_argument(var)))
        return [each for each in names if each != name(fault.variable)]

    def _leader(self, fault: Fault, contest: Contest) -> Ref | None:
        """The party whose write can set off the other's, if only one can."""
        graph = self._system.graph
        ours, theirs = ([each for each in contest.writers if each.party == party] for party in fault.parties)
        leads, follows = (
            not graph.downstream(one).keys().isdisjoint(other) for one, other in ((ours, theirs), (theirs, ours))
        )
        return fault.parties[follows] if leads != follows else None

    def _first_in_project(self, fault: Fault) -> Ref:
        order = self._system.order
        return min(fault.parties, key=lambda party: order.get(party.id, len(order)))


def rules_of(actions: Iterable[Action]) -> list[str]:
    """The authors' rules in whose names they write."""
    return list(dict.fromkeys(party.id for each in actions if (party := each.party) and party.kind == "rule"))


def _pair_of(contest: Contest) -> tuple[Ref, ...]:
    """The two parties of a contest that has no more."""
    parties = tuple(dict.fromkeys(filter(None, (each.party for each in contest.writers))))
    return (*parties, earlier_run(parties[0])) if contest.one_rule else parties
