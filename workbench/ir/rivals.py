"""The pairs of actions that could make a race, if they ran in one instant."""

from collections import defaultdict
from collections.abc import Container, Iterable
from itertools import combinations, product

from workbench.ir.dependencies import Action, DependencyGraph
from workbench.ir.observations import Pushed, Requested
from workbench.model.expressions import Value, Var

LARGE_CYCLE = 30  # Actions.
_MOST_TANGLED = 200


def may_differ(ours: Iterable[Requested | Pushed], theirs: Iterable[Requested | Pushed]) -> bool:
    """Whether two sets of writes can disagree. Two additions commute, and a push contradicts only the opposite push."""

    def differ(one: Requested | Pushed, other: Requested | Pushed) -> bool:
        if isinstance(one, Pushed) or isinstance(other, Pushed):
            return isinstance(one, Pushed) and isinstance(other, Pushed) and one.rises != other.rises
        return not (one.manner == other.manner == "adds" or (isinstance(one.value, Value) and one.value == other.value))

    return any(differ(one, other) for one in ours for other in theirs)


class Rivals:
    """For each action its rivals, with the variables that the two may write differently.

    One of the `automations` takes part in each race. Two actions are also rivals if each starts a run of one
    automation, with data that decides what it writes. `relays` has those tasks.
    """

    def __init__(self, graph: DependencyGraph, automations: Container[str]) -> None:
        self.of: dict[Action, dict[Action, list[Var]]] = defaultdict(lambda: defaultdict(list))
        self.relays: dict[tuple[Action, Action], list[Action]] = defaultdict(list)
        # Those with too many writers in a large cycle to compare in pairs. Nothing is known of races on them.
        self.crowded: dict[Var, list[Action]] = {}
        self._graph = graph
        self._add_writers(automations)
        for entry in (each for each in graph.actions.values() if each.kind == "start" and contradictory(each)):
            self._add_senders(entry)

    def _add_writers(self, automations: Container[str]) -> None:
        graph = self._graph
        # Writers that ask for the same are compared once.
        alike: dict[Var, dict[frozenset[Requested | Pushed], list[Action]]] = defaultdict(lambda: defaultdict(list))
        for action in graph.actions.values():
            for var, requests in action.requests.items():
                alike[var][frozenset(requests)].append(action)
        tangled = graph.downstream(
            each for group in graph.feedback(graph.actions.values()) if len(group) > LARGE_CYCLE for each in group
        )
        for var, groups in alike.items():
            writers = [each for listed in groups.values() for each in listed]
            if sum(each in tangled for each in writers) > _MOST_TANGLED:
                self.crowded[var] = writers
                continue
            for (ours, these), (theirs, those) in combinations(groups.items(), 2):
                is_checked = these[0].rule in automations or those[0].rule in automations
                if is_checked and may_differ(ours, theirs):
                    pairs = product(these, those)
                    for one, other in pairs if these[0].party != those[0].party else filter(self._start_apart, pairs):
                        self.of[one][other].append(var)
                        self.of[other][one].append(var)

    def _start_apart(self, pair: tuple[Action, Action]) -> bool:
        """Whether the two start one rule through different triggers. The changes of one variable come in order."""
        one, other = pair
        if not (one.kind == other.kind == "start" and one.rule == other.rule and one is not other):
            return False
        return _are_unordered(self._graph.causes_of(one) | self._graph.causes_of(other))

    def _add_senders(self, entry: Action) -> None:
        cells = {var for var in entry.read if (var.scope, var.owner) == ("state", entry.rule) and var != entry.flag}
        wakers = (each for each in self._graph.predecessors(entry) if each.rule != entry.rule)
        causes = {
            each: {link.cause for link in each.links if link.target == entry.name}
            for each in wakers
            if each.kind != "stimulus" and not cells.isdisjoint(each.provides)
        }
        for one, other in combinations(causes, 2):
            if (one.rule != other.rule or not one.rule) and _are_unordered(causes[one] | causes[other]):
                for ours, theirs in ((one, other), (other, one)):
                    self.of[ours].setdefault(theirs, [])
                    self.relays[ours, theirs].append(entry)


def contradictory(action: Action) -> list[Var]:
    """The variables on which two runs of the action may disagree."""
    return [var for var, requests in action.requests.items() if may_differ(requests, requests)]


def _are_unordered(causes: set[Var | str]) -> bool:
    return len(causes) > 1 or not any(isinstance(each, Var) for each in causes)
