"""The rules that can fire in a discrete state, found without asking about every rule."""

from collections import defaultdict
from collections.abc import Iterable

from workbench.engine.network import Store
from workbench.engine.search.command_cases import Outcome, Outcomes
from workbench.engine.search.states import DiscreteState
from workbench.model.expressions import Compare, Expr, Value, Var, conjuncts


class Firings:
    """Finds the enabled rules incrementally.

    A rule is looked at again only if something that it reads has changed, and not to a value that rules it out.
    """

    def __init__(self, table: Outcomes) -> None:
        self._table = table
        self._network = network = table.semantics.network
        self._watchers: dict[int, list[int]] = defaultdict(list)
        self._waiting_for: dict[int, dict[object, list[int]]] = defaultdict(dict)
        for position, rule in enumerate(network.rules):
            wanted = {network.encoder.index(var): value for var, value in equalities(rule.guard)}
            for slot in table.semantics.compiled(rule).slots:
                if slot in wanted:
                    self._waiting_for[slot].setdefault(wanted[slot].data, []).append(position)
                else:
                    self._watchers[slot].append(position)

    def at(self, discrete: DiscreteState) -> dict[int, list[Outcome]]:
        """The outcomes of the rules that can fire in the state, by the position of the rule."""
        if discrete.firings is None:
            rules = self._network.rules
            stale: Iterable[int] = range(len(rules))
            firings = {}
            if discrete.origin and discrete.origin[0].firings is not None:
                earlier, step = discrete.origin
                firings = dict(discrete.origin[0].firings)
                stores = (earlier.store, discrete.store)
                stale = {each for slot, _ in step.writes for store in stores for each in self._readers(slot, store)}
            for position in stale:
                if outcomes := self._table.of(rules[position], discrete.store):
                    firings[position] = outcomes
                else:
                    firings.pop(position, None)
            discrete.firings = firings
        return discrete.firings

    def _readers(self, slot: int, store: Store) -> list[int]:
        readers, waiting, term = self._watchers.get(slot, []), self._waiting_for.get(slot), store[slot]
        if not waiting:
            return readers
        if term is None or "x(" in term:
            return readers + [position for positions in waiting.values() for position in positions]
        return readers + waiting.get(self._network.encoder.read(term).data, [])


def equalities(guard: Expr) -> Iterable[tuple[Var, Value]]:
    for test in conjuncts(guard):
        match test:
            case Compare("==", Var() as var, Value() as value):
                yield var, value
