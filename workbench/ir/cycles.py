"""The cycles of the dependency graph that could last, without the steps that a run takes only once."""

from collections.abc import Collection, Iterable, Mapping
from functools import cache

from workbench.ir.dependencies import Action, DependencyGraph
from workbench.model.expressions import Var
from workbench.model.footprints import targets_in
from workbench.model.graphs import cycles_among, strong_components
from workbench.model.rules import Rule
from workbench.model.steps import Raise, Step, While, flatten

_BEGINNINGS = ("start", "lazy")


class LastingCycles:
    """Finds the cycles of the dependency graph that could last.

    A cycle in which a rule is never started again can rely only on the steps inside that rule's `while` loops.
    """

    def __init__(self, graph: DependencyGraph, rules: Mapping[str, Rule], affected: Collection[Var]) -> None:
        """Indexes the graph. `affected` are the variables that effects change."""
        self._graph = graph
        self._rules = rules
        self._affected = affected
        self.caused_once = cache(self._caused_once)
        self._spent: set[Action] = set()  # They go on with runs of which there are only finitely many.
        self._impossible: set[tuple[Action, str]] = set()
        self._starts: dict[Action, set[str]] = {}
        self.cut(())

    def cut(self, links: Iterable[tuple[Action, str]]) -> None:
        """Leaves out the links from these actions to those of these names."""
        self._impossible.update(links)
        while self._find_spent():
            pass

    def origins(self, action: Action) -> set[str] | None:
        """The tasks that start the runs in which a cycle comes to the action. None if one run can come back to it."""
        return self._starts[action] if self.caused_once(action.rule) is None else None

    def restarts(self, action: Action) -> bool:
        """Whether a cycle through the action can start its rule again, if only to have a new run wait for it."""
        return any(self._graph.actions[name].rule == action.rule for name in self._starts[action])

    def leads_back(self, action: Action, target: Action) -> bool:
        """Whether the target can set the action off again, if only by starting a run that comes to it."""
        return self._starts[action] is self._starts[target]

    def groups(self, within: Iterable[Action]) -> list[list[Action]]:
        return cycles_among(within, self.successors)

    def _find_spent(self) -> bool:
        def following(action: Action) -> list[Action]:
            own = self._graph.by_rule[action.rule] if action.kind in _BEGINNINGS else []
            return [*self.successors(action), *filter(goes_on, own)]

        before = len(self._spent)
        for group in strong_components(self._graph.actions.values(), following):
            started = {each.rule for each in group if each.kind in _BEGINNINGS}
            names = {each.name for each in group if each.kind in _BEGINNINGS}
            self._starts |= dict.fromkeys(group, names)
            self._spent.update(each for each in group if goes_on(each) and each.rule not in started)
        return len(self._spent) > before

    def successors(self, action: Action) -> list[Action]:
        once = self.caused_once(action.rule) if action in self._spent else ()
        names = [] if once is None else [each.target for each in action.links if each.cause not in once]
        return [self._graph.actions[name] for name in names if (action, name) not in self._impossible]

    def _caused_once(self, name: str) -> set[Var | str] | None:
        """The variables and events of the steps outside its loops, and of no others. None if it has no loop."""
        steps = self._rules[name].then
        if not (loops := [each for each in flatten(steps) if isinstance(each, While)]):
            return None
        return _caused_by(steps) - _caused_by(loops) - {*self._affected}


def goes_on(action: Action) -> bool:
    """Whether it continues a run that has started."""
    return action.kind in ("resume", "summary")


def _caused_by(steps: Collection[Step]) -> set[Var | str]:
    return {*targets_in(steps), *(each.event for each in flatten(steps) if isinstance(each, Raise))}
