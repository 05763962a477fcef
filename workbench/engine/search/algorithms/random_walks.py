"""Single deep runs of the rules, for a long cycle that lies beyond the reach of a breadth-first search."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import islice, pairwise
from random import Random

from workbench.engine.search.algorithms.covering import ZoneNode
from workbench.engine.search.algorithms.cycles import Links
from workbench.engine.search.budget import Budget
from workbench.engine.search.command_cases import Outcome
from workbench.engine.search.states import DiscreteState
from workbench.engine.search.zone_graph import ZoneGraph
from workbench.model.report import Undecided

_WALKS = 8
_SHARE_OF_TIME = 0.2
_STEPS_PER_RULE = 30
_MOST_TRIED = 64  # Inputs, to find a change that wakes a rule.


def walked_cycles(space: ZoneGraph, budget: Budget) -> Iterator[Links]:
    """Cycles of firings with no change of an input in them. That there are none proves nothing."""
    reserve = budget.seconds_left * (1 - _SHARE_OF_TIME)
    for seed in range(_WALKS):
        walk = _Walk(space, Random(seed), chasing=seed % 2 == 0)
        since_input: dict[DiscreteState, list[ZoneNode]] = defaultdict(list)
        for node in islice(walk.nodes(), _STEPS_PER_RULE * len(space.network.rules) + len(space.changes)):
            if budget.seconds_left < reserve:
                return
            if fault := space.network.fault(node.discrete.store):
                budget.shortfall = Undecided("unsupported", fault)  # It says more than a limit that has been reached.
                break
            if node.step.outcome.command.kind == "input":
                since_input.clear()
            if entry := next((each for each in since_input[node.discrete] if each.zone.equals(node.zone)), None):
                yield _closed(entry, node)
                break
            since_input[node.discrete].append(node)


class _Walk:
    """One random run of the rules.

    Chasing follows one wave round, from a quiet start. Otherwise all inputs are set, and waves take turns.
    """

    def __init__(self, space: ZoneGraph, chance: Random, chasing: bool) -> None:
        self._space = space
        self._chance = chance
        self._chasing = chasing
        self._waiting: dict[int, None] = {}  # The rules that can fire, in the order in which they came to.

    def nodes(self) -> Iterator[ZoneNode]:
        node = next((ZoneNode(step, zone, None) for step, zone in self._space.beginnings()), None)
        for change in () if self._chasing else self._space.changes:
            if node and (changed := self._any(node, self._space.input_changes(change, node.discrete.store))):
                yield (node := changed)
        while node := node and (self._fired(node) or self._nudged(node)):
            yield node

    def _fired(self, node: ZoneNode) -> ZoneNode | None:
        firings = self._space.firings.at(node.discrete)
        self._waiting = {rule: None for rule in (*self._waiting, *firings) if rule in firings}
        for rule in reversed(self._waiting) if self._chasing else self._waiting:
            if following := self._any(node, firings[rule]):
                del self._waiting[rule]
                return following
        return None

    def _nudged(self, node: ZoneNode) -> ZoneNode | None:
        space, changed = self._space, None
        for change in self._chance.sample(space.changes, min(len(space.changes), _MOST_TRIED)):
            changed = self._any(node, space.input_changes(change, node.discrete.store)) or changed
            if changed and space.firings.at(changed.discrete):
                break
        return changed

    def _any(self, node: ZoneNode, outcomes: list[Outcome]) -> ZoneNode | None:
        shuffled = self._chance.sample(outcomes, len(outcomes))
        arrivals = (each for outcome in shuffled for each in self._space.through(node.discrete, node.zone, outcome))
        return next((ZoneNode(step, zone, node) for step, zone in arrivals), None)


def _closed(entry: ZoneNode, again: ZoneNode) -> Links:
    nodes = [again]
    while nodes[-1] is not entry and (parent := nodes[-1].parent):
        nodes.append(parent)
    return {source: [(node.step, entry if node is again else node)] for node, source in pairwise(nodes)}
