"""Loops: after finitely many outside events, rules can fire for ever."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from functools import cached_property, partial
from itertools import accumulate, pairwise
from typing import TYPE_CHECKING

from workbench.engine.abstraction.concretization import Replay, SpuriousError
from workbench.engine.abstraction.convergence import Written
from workbench.engine.abstraction.evaluation import Valuation
from workbench.engine.abstraction.feasibility import never_started
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState
from workbench.engine.abstraction.lassos import Arc, Arcs, Lassos, unrolled
from workbench.engine.abstraction.model import AbstractModel, Precision
from workbench.engine.abstraction.monitors import Fault
from workbench.engine.abstraction.questions import FEW_RULES, Effort, Question
from workbench.engine.abstraction.refinement import Refinement
from workbench.engine.abstraction.system import System
from workbench.engine.abstraction.termination import ends_by_itself
from workbench.engine.interactions.agenda import Agenda, Allowance, Item, Retry
from workbench.engine.interactions.findings import Ledger, occasion
from workbench.ir.cones import Cone
from workbench.ir.cycles import LastingCycles, goes_on
from workbench.ir.dependencies import Action
from workbench.ir.lower.fifo_queue import OVERFLOW
from workbench.ir.observations import TimerStarted, Woken
from workbench.language.plurals import listing
from workbench.language.printing import show_variable
from workbench.model.expressions import BOOKKEEPING, Compare, Number, Value, Var
from workbench.model.outcomes import Proved, Shown
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.rules import Variable

if TYPE_CHECKING:
    from workbench.engine.abstraction.recurrence import Recurrence

SLOW_S = 60  # A loop that waits this long in each round is only a warning.
_ROUNDS = Variable(Var("state", "loop", "rounds"), "integer", low=Fraction(0))
_AFTER = Var("state", "loop", "after")
_MOST_DRIFTING = 12
_NEAREST_ROOTS = 3
_ALLOWANCE = Allowance((Retry(1),), 800_000)
_EFFORT_FOR_A_WARNING = Effort(30_000, 15_000)
_MOST_TRIED = 40  # Actions of a cycle whose links are tried one by one.


class LoopQuestion(Question):
    """Whether each rule of the `core`, a group of actions that can set each other off, can run for ever."""

    def __init__(self, system: System, core: Sequence[Action], cores: Sequence[Action]) -> None:
        roots = [each for each in system.graph.upstream(core) if each.is_root]
        super().__init__(system, core, roots)
        self.core = set(core)
        # Two such groups can keep each other going without either setting the other off.
        self.pool |= system.graph.downstream(cores)
        self._cores = set(cores)
        self.is_exhausted = lambda: not self._wants(is_sure=True)
        self.wants_guesses = lambda: self._wants(is_sure=False)
        self.cycles: dict[Fault, list[Action]] = {}  # Those of the faults that were shown.
        self._lassos: dict[AbstractState, Arcs] = {}

    def graph(self, model: AbstractModel) -> AbstractGraph:
        nearest = [each for each in self.roots if each.kind in ("stimulus", "tick")][:_NEAREST_ROOTS]
        roots = self.roots_of(model) if model.precision.in_flight else nearest
        return AbstractGraph(model, roots, closing=True)

    def candidates(self, graph: AbstractGraph) -> Iterator[tuple[Fault, AbstractState]]:
        model = graph.model
        counters = {model.evaluator.slot(var) for var in model.counters}
        if counters and self._is_ranked(model):
            return
        lassos = Lassos(graph, self.core, counters, dives=not model.precision.in_flight)
        model.evaluator.is_guessing = self.wants_guesses()
        for _ in lassos.stages():
            drifting, lassos.drifting = lassos.drifting[:_MOST_DRIFTING], []
            for is_sure in (True, False):
                arcs = [arc for arc in lassos.arcs if not (is_sure and arc.arrival.case.unsure)]
                for kept in dict.fromkeys([tuple(arc for arc in arcs if not _is_slow(arc.action)), tuple(arcs)]):
                    for part in lassos.components(list(kept)):
                        yield from self._through_each_rule(lassos, part)
            for path in drifting:
                for part in lassos.components(path):
                    yield from self._through_each_rule(lassos, part, whole=path)
            model.evaluator.is_guessing = self.wants_guesses()

    def first_searches(self, cone: Cone) -> list[tuple[Precision, bool]]:
        """Puts a quick, incomplete search first.

        Most loops need only one of the nearest outside events, and are found much sooner without the others' timers.
        """
        is_large = len(self.roots) > _NEAREST_ROOTS or any(each.timer for each in cone.steps)
        return [(Precision(in_flight=False), False)] * is_large + [(Precision(), True)]

    def is_harmless(self, model: AbstractModel, written: Written) -> bool:
        """Whether those writes rule a loop out.

        If each variable is only ever given one value, changes come to an end, and so does what they wake.
        """
        defaults, core = model.evaluator.defaults, self.core
        needs_change = all(
            isinstance(link.cause, Var)
            for each in core
            for link in each.links
            if self.system.graph.actions[link.target] in core
        )
        is_untimed = not any(each.timer for each in core)
        return (
            needs_change
            and is_untimed
            and all(len(terms) < 2 for slot, terms in written.items() if slot not in defaults)
        )

    def _wants(self, is_sure: bool) -> bool:
        parties = filter(None, (party_of(self.system, each) for each in self.core))
        return any(self.is_wanted(Fault((each,), manner="fast"), is_sure) for each in parties)

    def confirmed(self, model: AbstractModel, fault: Fault, state: AbstractState) -> tuple[Fault, Shown]:
        cycle = self._lassos[state]
        replay = Replay(model, state.path(), goes_on=True)
        first, last = replay.marks[cycle[0].source], replay.marks[state]
        example = replay.scenario
        moves, stores = example.moves[first:last], [replay.run.stores[first], replay.run.store]
        for _ in range(2):
            if not replay.again(moves):
                raise SpuriousError(replay.blamed)
            stores.append(replay.run.store)
        values = [replay.values_in(store) for store in stores]
        if not (any(one == other for one, other in pairwise(values)) or _repeats(model, cycle, *values[-2:])):
            raise SpuriousError(replay.blamed)
        self.cycles[fault] = [arc.action for arc in cycle if arc.action in self._cores and arc.action]
        # Wakings that pile up in the cycle are as real as those that it takes up.
        unknowns = tuple(each for each in self.unknowns(replay, state) if each != OVERFLOW)
        return fault, Shown(example, unknowns=unknowns)

    def is_ranked_anywhere(self) -> bool:
        cone, monitor = self.first_cone()
        return self._is_ranked(AbstractModel(self.system, cone, monitor, Precision(), self.effort.refined))

    def _is_ranked(self, exact: AbstractModel) -> bool:
        """Whether every cycle ends even if the counters may have any values."""
        model = AbstractModel(
            self.system, exact.cone, exact.monitor, exact.precision, exact.evaluator.most_effort, forgetful=True
        )
        return Lassos(self.graph(model), self.core).are_ruled_out()

    def _through_each_rule(
        self, lassos: Lassos, part: Arcs, whole: Arcs | None = None
    ) -> Iterator[tuple[Fault, AbstractState]]:
        earliest: dict[Action, Arc] = {}
        for arc in sorted(part, key=lambda arc: arc.source.depth):
            if arc.action in self.core and arc.action:
                earliest.setdefault(arc.action, arc)
        seen: set[Fault] = set()
        for action, arc in earliest.items():
            party = party_of(self.system, action)
            if not party or (fast := Fault((party,), manner="fast")) in seen or not self.is_wanted(fast, True):
                continue
            cycle = whole or lassos.cycle(part, arc)
            fault = fast if self._round_length(cycle) < SLOW_S else fast._replace(manner="slow")
            if self._counts(cycle) and fault not in seen:
                seen.add(fault)
                self._lassos[state := unrolled(cycle)] = cycle
                yield fault, state

    def _round_length(self, cycle: Arcs) -> Number:
        """The time that the cycle takes, divided among the rounds of the step that sets others off most often.

        One cycle of states can hold many rounds, as when they count or a slower timer runs beside them.
        """
        instants: dict[object, set[int]] = defaultdict(set)
        steps, count = [arc.arrival.step for arc in cycle], sum(arc.arrival.step.begins for arc in cycle)
        for instant, step in zip(accumulate(each.begins for each in steps), steps, strict=True):
            if step.action in self.core and any(isinstance(each, Woken | TimerStarted) for each in step.marks):
                instants[step.command].add(instant % count if count else 0)
        return Fraction(sum(each.elapsed or 0 for each in steps), max(map(len, instants.values()), default=1))

    def _counts(self, cycle: Arcs) -> bool:
        """Whether a rule of the core is in the cycle. Machines that only answer each other are no loop of rules."""
        return any(arc.action in self.core and arc.action and arc.action.rule for arc in cycle)


def settles(project: Project) -> bool:
    """Whether its level-triggered rules are proved to come to rest, from any state."""
    system = System(project)
    cores = system.graph.feedback(system.graph.actions.values())
    everything = [each for core in cores for each in core]
    return all(LoopQuestion(system, core, everything).is_ranked_anywhere() for core in cores)


class Loops:
    """Searches every cycle of the dependency graph, and reports its loops."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._system = system = ledger.system
        self._named: dict[Ref, tuple[bool, bool]] = {}  # Whether its loop is fast, and whether it is certain.
        self._findings: dict[Action, list[tuple[list[Action], Fault, Shown]]] = {}  # By the first of each core.
        self._ended: set[Action] = set()  # The first of each core that is proved to end.
        self._fast: dict[Action, list[Action]] = {}
        self._doubted: list[Ref] = []
        self._cycles = LastingCycles(system.graph, system.rules, {each.target for each in system.project.effects})
        cores = self._cores_among(system.graph.actions.values())
        self.cores = sorted(cores, key=lambda core: -len(system.graph.downstream(core)))  # Causes before effects.
        suspects = {each for core in cores for each in core}
        groups = self._cycles.groups(system.graph.actions.values())
        self._clocks = [each for group in groups for each in group if each not in suspects]
        items = (Item(self._rules(each), partial(self._begin, each), partial(self._end, each)) for each in self.cores)
        self._agenda = Agenda(ledger, items, _ALLOWANCE)

    def run(self) -> None:
        self._agenda.run("Looking for loops")
        if doubted := [each for each in self._doubted if self._named.get(each) != (True, True)]:
            rules = [each.id for each in doubted if each.kind == "rule"]
            self._ledger.leave_open("limit", "It could not be decided whether the rules can go on for ever.", rules)

    def _begin(self, core: list[Action]) -> Refinement | None:
        is_withheld = all(map(self._is_fast, self._parties(core)))
        if is_withheld and len(self._system.rules) > FEW_RULES and not self._system.project.accepted:
            return None
        if ends_by_itself(self._system, core, self._endless_beside(core)):
            self._ended.add(core[0])
            return None
        question = LoopQuestion(self._system, core, [each for group in self.cores for each in group])
        question.pool |= self._system.graph.downstream(self._clocks)
        question.is_wanted = self._is_wanted
        question.on_shown = lambda fault, shown: self._keep(core[0], question.cycles[fault], fault, shown)
        if not self._fast_parts(core):
            question.needs_proof, question.effort = False, _EFFORT_FOR_A_WARNING
        return None if question.is_exhausted() else Refinement(question)

    def _fast_parts(self, core: list[Action]) -> list[Action]:
        """Those of its actions that may go round without a long wait. A loop through none of them is only a warning."""
        if core[0] not in self._fast:
            quick = [each for each in core if not _is_slow(each)]
            parts = [core] if len(quick) == len(core) else filter(self._may_loop, self._cycles.groups(quick))
            endless = self._endless_beside(core)
            left = (each for each in parts if each is core or not ends_by_itself(self._system, each, endless))
            self._fast[core[0]] = [each for part in left for each in part]
        return self._fast[core[0]]

    def _endless_beside(self, core: list[Action]) -> list[Action]:
        """The cycles that may run for ever, with the core itself. Only an earlier one can be ruled out for it."""
        position = self.cores.index(core)
        groups = (each for at, each in enumerate(self.cores) if at >= position or self._may_go_on(each))
        return [*self._clocks, *(each for group in groups for each in group)]

    def _may_go_on(self, core: list[Action]) -> bool:
        """Whether the core may run for ever in a clean project, because its loop is accepted or only a warning."""
        if core[0] in self._ended:
            return False
        waits = any(each.timer or each in self._system.clock_readers for each in core)
        is_accepted = any(each.finding.kind == "loop" for each in self._system.project.accepted)
        return is_accepted or (waits and not all(map(self._is_fast, self._parties(core))))

    def _is_fast(self, party: Ref) -> bool:
        return party in self._named and self._named[party][0]

    def _end(self, core: list[Action], answer: Refinement | None) -> None:
        for actions, fault, shown in self._findings.pop(core[0], ()):
            if any(self._named[each] == _grade(fault, shown) for each in self._parties(actions)):
                self._report(actions, fault, shown)
        if answer and answer.outcome() == Proved():
            self._ended.add(core[0])
        elif answer is None or answer.gave_up:
            self._doubted += self._parties(self._fast_parts(core))
        elif answer.open:
            suspects = self._parties(self._fast_parts(core))
            self._doubted += [each.parties[0] for each in answer.open.values() if each.parties[0] in suspects]

    def _is_wanted(self, fault: Fault, is_sure: bool) -> bool:
        known = self._named.get(fault.parties[0])
        return known is None or (fault.manner == "fast", is_sure) > known

    def _keep(self, first: Action, actions: list[Action], fault: Fault, shown: Shown) -> None:
        grade = _grade(fault, shown)
        if any(
            grade > self._named.get(each, (False, False)) or each not in self._named for each in self._parties(actions)
        ):
            self._findings.setdefault(first, []).append((actions, fault, shown))
        for party in self._parties(actions):
            self._named[party] = max(self._named.get(party, grade), grade)

    def _report(self, actions: list[Action], fault: Fault, shown: Shown) -> None:
        ledger, parties = self._ledger, self._parties(actions)
        names = {each.name for each in actions}
        causes = (link.cause for each in actions for link in each.links if link.target in names)
        variables = (each for each in causes if isinstance(each, Var))
        variable = min(variables, key=lambda var: var.scope in BOOKKEEPING, default=None)
        if all(each.kind == "resume" for each in actions) and len(parties) == 1:
            deed = "repeats its steps without a wait"
        else:
            deed = "keep starting each other" if len(parties) > 1 else "keeps starting itself"
        through = f" through {show_variable(variable)}" if variable else ""
        who = listing(map(ledger.title, parties))
        message = f"{occasion(shown.example, first=True)}, {who} {deed}{through}, for ever."
        ledger.add("loop", message, parties, variable, shown, "warning" if fault.manner == "slow" else None)

    def _cores_among(self, actions: Iterable[Action]) -> list[list[Action]]:
        """The groups that may loop, once the links that cannot be taken for ever are left out."""
        cycles, cores = self._cycles, []
        for core in filter(self._may_loop, cycles.groups(actions)):
            if needless := self._links_that_die_out(core) or self._impossible_links(core):
                cycles.cut(needless)
            cores += self._cores_among(core) if needless else [core]
        return cores

    def _links_that_die_out(self, core: list[Action]) -> list[tuple[Action, str]]:
        if any(each.kind == "machine" for each in core):  # The graph has its links, and not the steps behind them.
            return []
        members = set(core)
        links = dict.fromkeys(
            (one, other) for one in core for other in self._cycles.successors(one) if other in members
        )
        return [(one, other.name) for one, other in links if self._recurrence.dies_out(one, other)]

    def _impossible_links(self, core: list[Action]) -> list[tuple[Action, str]]:
        cycles, impossible = self._cycles, []
        for action in (each for each in core if each.flag) if len(core) <= _MOST_TRIED else ():
            onward = (each for each in cycles.successors(action) if cycles.leads_back(action, each))
            targets = (each.name for each in onward if each.flag or each.timer)
            origins = cycles.origins(action) if goes_on(action) else None
            impossible += [(action, each) for each in never_started(self._system, action, targets, origins)]
        return impossible

    @cached_property
    def _recurrence(self) -> "Recurrence":
        from workbench.engine.abstraction.recurrence import Recurrence

        return Recurrence(self._system, self._cycles)

    def _may_loop(self, core: list[Action]) -> bool:
        """Whether the group has to be searched here.

        Loops of level-triggered rules and machines alone have a search of their own. It undoes no effect, lets no time
        pass and wakes no automation.
        """
        system = self._system
        if not any(each.rule in system.sources.automations.each for each in core):
            waits = any(each in system.clock_readers for each in core)
            if any(each.rule and (waits or not system.undone.isdisjoint(each.provides)) for each in core):
                return True
            links = (link for each in core if each.rule for link in each.links if link.target == each.name)
            return any(isinstance(link.cause, str) for link in links)  # It raises an event that an automation hears.
        started = {each.rule for each in core if self._cycles.restarts(each)}
        waiting = (each for each in core if each.timer and each.timer.takes_time)
        clocks = {each for each in waiting if each.rule not in started or system.rules[each.rule].countdown}
        rest = [each for each in core if each not in clocks and each.kind != "summary"]
        return len(rest) == len(core) or any(map(self._may_loop, self._cycles.groups(rest)))

    def _parties(self, actions: Sequence[Action]) -> list[Ref]:
        return list(dict.fromkeys(filter(None, (party_of(self._system, each) for each in actions))))

    def _rules(self, core: list[Action]) -> list[str]:
        return [each.id for each in self._parties(core) if each.kind == "rule"]


def party_of(system: System, action: Action) -> Ref | None:
    """Whom a loop names for the action. The world's own processes are not named."""
    if action.kind == "machine":
        return Ref("machine", action.command.fired[0].owner)
    rule = system.rules.get(action.rule)
    return Ref("rule", rule.origin or rule.id) if rule and not rule.passive else None


def _grade(fault: Fault, shown: Shown) -> tuple[bool, bool]:
    return fault.manner == "fast", not shown.unknowns


def _is_slow(action: Action | None) -> bool:
    return bool(action and action.timer and (action.timer.seconds or 0) >= SLOW_S)


def _repeats(model: AbstractModel, cycle: Arcs, before: dict[Var, Value], after: dict[Var, Value]) -> bool:
    """Whether the cycle goes the same way after any number of further rounds, each of which adds the same amounts."""
    evaluator = model.evaluator
    moved = [var for var in after if after[var] != before[var]]
    if not all(before[var].is_number and after[var].is_number and var.scope != "hidden" for var in moved):
        return False
    model.declarations[_ROUNDS.var] = _ROUNDS
    rounds = f"x({evaluator.slot(_ROUNDS.var)})"

    def term(var: Var, extra: Number) -> str:
        step = after[var].data - before[var].data
        return f"n(sum({after[var].data + extra * step},product({step},{rounds})))"

    case = Valuation({})
    for var, value in after.items():
        evaluator.put(case, evaluator.slot(var), term(var, 0) if var in moved else evaluator.encoder.value(value))
    for step in (arc.arrival.step for arc in cycle if arc.arrival.step.command):
        assert step.command is not None
        compiled = model.compiled(step.command, step.action)
        holding, failing = compiled.guard(case)
        if failing or len(cases := compiled.take(holding)) != 1:
            return False
        (case,) = cases
    for var, value in after.items():
        case.values[evaluator.slot(_AFTER)] = term(var, 1) if var in moved else evaluator.encoder.value(value)
        if var.scope != "hidden" and evaluator.test(Compare("differs", var, _AFTER))(case.fork())[0]:
            return False
    return True
