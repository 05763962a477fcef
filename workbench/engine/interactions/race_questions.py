"""The question whether some contests hold a race, and the contests between two runs of one rule."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from itertools import combinations

from workbench.engine.abstraction.convergence import Written
from workbench.engine.abstraction.graph import AbstractGraph, AbstractState
from workbench.engine.abstraction.model import AbstractModel
from workbench.engine.abstraction.monitors import Monitor
from workbench.engine.abstraction.questions import Effort, Question
from workbench.engine.abstraction.system import System
from workbench.engine.abstraction.visibility import Visibility
from workbench.engine.interactions.race_monitor import RaceMonitor
from workbench.ir.coincidence import Contest, united
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action, Key
from workbench.ir.observations import Requested, are_compatible
from workbench.ir.rivals import may_differ
from workbench.model.expressions import Var
from workbench.model.refs import Ref

_EFFORT_PER_VARIABLE = 5000


class RaceQuestion(Question):
    """Whether the writers of one contest can disagree in one instant."""

    is_symbolic = True

    def __init__(self, system: System, contest: Contest) -> None:
        super().__init__(system, contest.writers, contest.roots)
        self.contest = contest
        self.reported: Collection[tuple[Var, Ref]] = ()
        self.always = [each for each in contest.writers if each.kind == "lazy" or each in system.unhurried]
        self.effort = Effort(symbolic=Effort().symbolic + _EFFORT_PER_VARIABLE * len(contest.variables))
        self._one_rule = contest.one_rule
        self.visibility = Visibility(system, is_partial=True)

    def first_cone(self) -> tuple[Cone, Monitor]:
        """Takes in the rules that can run in the same instant and change a variable between two of its uses."""
        interference, graph = self.system.interference, self.system.graph
        while True:
            cone = self.cone_of(self.monitor(None), self.seeds, self.is_in_pool, whole=False)
            if cone.size > self.most_steps:
                return cone, self.monitor(None)
            readers = self._readers(cone)
            always = [each for each in interference.enabled_all_along(readers) if each not in self.always]
            roots = interference.further_roots(self.roots, self.pool, readers)
            if not roots and any(each.timer or each.moment for each in self.roots):
                roots = interference.roots_of_timers(self.roots, cone.actions)
            if not (roots or always):
                return self.with_final_monitor(cone, self.seeds, self.is_in_pool, whole=False)
            self.roots += roots
            self.always += always
            self.pool |= graph.downstream([*roots, *always])

    def _readers(self, cone: Cone) -> dict[Key, list[Action]]:
        """Those of each variable that an instant can use twice, since for one use any value is tried as it is.

        Waking an action of the cone counts as something that the writers read.
        """
        readers: dict[Var, list[Action]] = defaultdict(list)
        uses: Counter[Key] = Counter()
        for action in cone.actions:
            wakers = [each for each in self.system.graph.predecessors(action) if each in cone.actions]
            runs_once = not self._one_rule and len(wakers) < 2 and all(each.moment for each in wakers)
            read = cone.read_by(action)
            uses.update(dict.fromkeys(read | (action.provides & cone.needed), 1 if runs_once else 2))
            for var in read:
                readers[var].append(action)
        wakings: dict[Key, list[Action]] = {
            ("starts", each.name): self.seeds for each in cone.actions if each not in self.seeds
        }
        return wakings | {var: readers[var] for var in sorted(readers) if uses[var] > 1}

    def graph(self, model: AbstractModel) -> AbstractGraph:
        graph = super().graph(model)
        if not (model.precision.control or model.machines or model.reads_clocks or self._one_rule):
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
        if timing.current is None and len(timers) < 2 and self._before_timer_roots.isdisjoint(timers):
            return True
        named = (model.actions[name] for name in (*timers, *timing.due, *state.armed) if name in model.actions)
        parties = model.monitor.writers_so_far(model.evaluator, state.case)
        for action in (*graph.pending(state), *named, *self.always):
            parties |= self._parties_after.get(action, set())
        return len(parties) < 2

    @cached_property
    def _before_timer_roots(self) -> set[str]:
        """The timers, other than roots, that can lead to a root. They may start one that ends together with it."""
        leading = self.system.graph.upstream(each for each in self.roots if each.timer)
        return {each.name for each in leading if each.timer and each not in self.roots}

    @cached_property
    def _parties_after(self) -> dict[Action, set[Ref]]:
        """Those whose writes of the variables each action can lead to."""
        found: dict[Action, set[Ref]] = defaultdict(set)
        for party in dict.fromkeys(filter(None, (each.party for each in self.contest.writers))):
            for action in self.system.graph.upstream(each for each in self.contest.writers if each.party == party):
                found[action].add(party)
        return found

    def converges(self, model: AbstractModel) -> bool:
        return not self._one_rule and super().converges(model)

    def is_harmless(self, model: AbstractModel, written: Written) -> bool:
        assert isinstance(model.monitor, RaceMonitor)
        requests = (each for var in self.contest.variables for each in self.contest.requests(var))
        values = {
            term for _, var in model.monitor.cells_of_target() for term in written.get(model.evaluator.slot(var), ())
        }
        return len(values) < 2 and all(isinstance(each, Requested) for each in requests)

    def monitor(self, cone: Cone | None) -> Monitor:
        targets, writers = self.contest.variables, self.contest.writers
        if cone is None or self._one_rule:
            return RaceMonitor(self.system, targets, writers, one_rule=self._one_rule, reported=self.reported)
        parties: dict[Var, set[Ref | None]] = defaultdict(set)
        for action in cone.actions:
            for var in action.requests:
                parties[var] |= {action.party} if var in cone.needed else set()
        causes = [var for var, each in parties.items() if len(each) > 1]
        return RaceMonitor(self.system, targets, writers, causes, cone.actions)


def contests_within_rules(system: System, indirect: Iterable[Contest]) -> Iterator[Contest]:
    """The contests between two runs of a rule: the `indirect` ones, and those where one occasion meets two triggers."""
    graph = system.graph
    found: dict[tuple[Var, str], list[Contest]] = defaultdict(list)
    for contest in indirect:
        found[contest.variables[0], contest.one_rule].append(contest)
    for rule, actions in graph.by_rule.items():
        if len(system.rules[rule].on) < 2 or system.rules[rule].passive:
            continue
        entries = {each.name for each in actions if each.kind == "start" or (each.timer and not each.timer.is_wait)}
        wakers = dict.fromkeys(waker for name in sorted(entries) for waker in graph.predecessors(graph.actions[name]))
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
            if not met:
                continue
            writers = [each for each in graph.downstream(met) if each.rule == rule and each.kind != "summary"]
            roots = tuple(group if group[0].is_root else (each for each in graph.upstream(group) if each.is_root))
            for var in dict.fromkeys(var for each in writers for var in each.requests):
                requests = [request for each in writers for request in each.requests.get(var, ())]
                if may_differ(requests, requests):
                    own = tuple(each for each in writers if var in each.requests)
                    found[var, rule].append(Contest((var,), roots, own, one_rule=rule))
    return (united(each, graph) for each in found.values())
