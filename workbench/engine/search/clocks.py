"""What the text of a system says about its clocks: where their values matter, and up to what size."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence

from workbench.engine.system.arrows import Layout
from workbench.engine.system.charts import Configuration
from workbench.engine.system.network import Network, variables_of
from workbench.model.expressions import Compare, Expr, Number, Value, Var, variables_in, walk
from workbench.model.machines import TOP
from workbench.model.plain import PlainStep
from workbench.model.steps import Write


def ceilings(network: Network) -> dict[Var, Number]:
    """The largest constant that each clock is plainly compared with, for those that can be extrapolated."""
    found: dict[Var, Number] = dict.fromkeys(network.of_type("clock"), 0)
    parameters = set(network.of_type("parameter"))
    excluded = {clock for layout in network.layouts for state in layout.machine.states for clock, _ in state.rates}
    for test in (node for condition in network.conditions for node in walk(condition) if isinstance(node, Compare)):
        for clock, other in ((test.left, test.right), (test.right, test.left)):
            if isinstance(other, Value) and other.is_number and isinstance(clock, Var) and clock in found:
                found[clock] = max(found[clock], abs(other.data))
        if parameters and not parameters.isdisjoint(named := variables_in(test)):
            excluded.update(named)
    return {clock: ceiling for clock, ceiling in found.items() if clock not in excluded}


class Liveness:
    """A clock is dead while nothing can read it before it is next set."""

    def __init__(self, network: Network) -> None:
        self._clocks = set(network.of_type("clock"))
        steps = [step for rule in network.rules for step in rule.steps]
        self._always = self._read([*network.tests, *(rule.guard for rule in network.rules)], steps)
        self._by_state = {layout: self._live_in(layout) for layout in network.layouts}
        self._by_configuration: dict[Configuration, set[Var]] = {}

    def dead(self, configurations: Sequence[Configuration]) -> set[Var]:
        dead = self._clocks - self._always
        for each in configurations:
            if each not in self._by_configuration:
                live = self._by_state[each.layout]
                self._by_configuration[each] = set().union(*(live[state] for state in each.active))
            dead -= self._by_configuration[each]
        return dead

    def _read(self, conditions: Iterable[Expr], steps: Sequence[PlainStep]) -> set[Var]:
        read = [var for condition in conditions for var in variables_in(condition)]
        return self._clocks.intersection([*read, *variables_of(steps, targets=False)])

    def _live_in(self, layout: Layout) -> dict[str, set[Var]]:
        live: dict[str, set[Var]] = defaultdict(set)
        flows: dict[str, list[tuple[str, Collection[Var]]]] = defaultdict(list)
        for state in layout.states:
            arrows = layout.arrows.get(state, ())
            tests = [arrow.guard for arrow in arrows] + [arrow.after for arrow in arrows if arrow.after is not None]
            steps = [*layout.exit.get(state, ()), *layout.entry.get(state, ())]
            steps += [step for arrow in arrows for step in arrow.steps]
            live[state] = self._read(
                [*tests, *([layout.invariants[state]] if state in layout.invariants else [])], steps
            )
            for arrow in arrows:
                reset = {step.target for step in arrow.steps if isinstance(step, Write)}
                for target in arrow.targets:
                    flows[target].append((state, reset))
        if any(state.parent != TOP or state.kind.endswith("history") for state in layout.states.values()):
            anywhere = set().union(*live.values())
            live = defaultdict(set, {state: set(anywhere) for state in layout.states})
        pending = list(live)
        for target in pending:
            for source, reset in flows[target]:
                if fresh := live[target].difference(reset, live[source]):
                    live[source] |= fresh
                    pending.append(source)
        for state, timer in layout.timers.items():
            live[state].add(timer)
        return live
