"""What the text of a system says about its clocks: where their values matter, and up to what size."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import TypeAlias

from workbench.engine.network import Network
from workbench.ir.lower.configurations import Configuration
from workbench.ir.lower.transitions import HISTORIES, Layout
from workbench.model.expressions import (
    TRUE,
    And,
    Arithmetic,
    Compare,
    Expr,
    Not,
    Number,
    Or,
    Value,
    Var,
    variables_in,
    walk,
)
from workbench.model.machines import TOP
from workbench.model.plain import PlainStep, flatten_plain, variables_of
from workbench.model.steps import Branch, Write

# A clock, and 1 if it has to be large enough or -1 if small enough.
Need: TypeAlias = tuple[Var, int]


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


def has_only_differences(network: Network) -> bool:
    """Whether clocks run at rate 1, and are compared with and set to only numbers or one other clock plus a number."""
    clocks = set(network.of_type("clock"))
    if any(rate != 1 for layout in network.layouts for state in layout.machine.states for _, rate in state.rates):
        return False

    def signs(node: Expr, sign: int = 1) -> list[int]:
        """That of each clock in a sum. One inside any other operation has 0."""
        if isinstance(node, Arithmetic) and node.operator in "+-":
            return signs(node.left, sign) + signs(node.right, -sign if node.operator == "-" else sign)
        return [sign] if node in clocks else [0] * len(clocks.intersection(variables_in(node)))

    steps = list(flatten_plain(network.steps))
    conditions = [*network.conditions, *(step.condition for step in steps if isinstance(step, Branch))]
    tests = (node for condition in conditions for node in walk(condition) if isinstance(node, Compare))
    sums = (sorted(signs(test.left) + signs(test.right, -1)) for test in tests)
    values = (step.value for step in steps if isinstance(step, Write) and step.target in clocks)
    return all(len(each) < 2 or each == [-1, 1] for each in sums) and all(signs(each) in ([], [1]) for each in values)


class ClockActivity:
    """How each clock can be read before it is next set: as having to be large enough, small enough, or both.

    A clock that is not read is dead. If only a larger value can help, a smaller one adds nothing, and vice versa.
    """

    def __init__(self, network: Network) -> None:
        self._clocks = set(network.of_type("clock"))
        commands = network.commands_outside_machines
        steps = [step for command in commands for step in command.steps]
        negated = network.synchronisation.negated_guards if network.synchronisation else ()
        always = self._both_ways([*network.tests, *negated, *(command.guard for command in commands)], steps)
        self._optional = self._both_ways(self._clocks, ()) - always
        self._by_state = {layout: self._live_in(layout) for layout in network.layouts}
        self._by_configuration: dict[Configuration, set[Need]] = {}

    def unneeded(self, configurations: Sequence[Configuration]) -> frozenset[Need]:
        unneeded = set(self._optional)
        for each in configurations:
            if each not in self._by_configuration:
                live = self._by_state[each.layout]
                self._by_configuration[each] = set().union(*(live[state] for state in each.active))
            unneeded -= self._by_configuration[each]
        return frozenset(unneeded)

    def _both_ways(self, expressions: Iterable[Expr], steps: Sequence[PlainStep]) -> set[Need]:
        read = [*(var for each in expressions for var in variables_in(each)), *variables_of(steps, targets=False)]
        return {(clock, sign) for clock in self._clocks.intersection(read) for sign in (1, -1)}

    def _needs(self, node: Expr, sign: int = 1) -> set[Need]:
        """For a condition that is to hold, or an amount that is to be large; with a sign of -1, the opposite."""
        match node:
            case And(operands) | Or(operands):
                return set().union(*(self._needs(operand, sign) for operand in operands))
            case Not(operand):
                return self._needs(operand, -sign)
            case Compare(">" | ">=", left, right) | Compare("<" | "<=", right, left) | Arithmetic("-", left, right):
                return self._needs(left, sign) | self._needs(right, -sign)
            case Arithmetic("+", left, right):
                return self._needs(left, sign) | self._needs(right, sign)
            case Var() if node in self._clocks:
                return {(node, sign)}
        return self._both_ways([node], ())

    def _live_in(self, layout: Layout) -> dict[str, set[Need]]:
        is_flat = all(state.parent == TOP and state.kind not in HISTORIES for state in layout.states.values())
        # Elsewhere a guard is also read negated, to see whether a transition of lower priority may be taken.
        one_way = is_flat and not layout.machine.run_to_completion
        live: dict[str, set[Need]] = defaultdict(set)
        flows: dict[str, list[tuple[str, set[Var]]]] = defaultdict(list)
        for state in (*layout.states, TOP):  # What an SCXML interpreter does belongs to no state.
            arrows = layout.arrows.get(state, ())
            steps = [*layout.exit.get(state, ()), *layout.entry.get(state, ())]
            steps += [step for arrow in arrows for step in arrow.steps]
            live[state] = self._needs(layout.invariants.get(state, TRUE)) | self._both_ways((), steps)
            for arrow in arrows:
                plain = one_way and arrow.after is None
                live[state] |= (
                    self._needs(arrow.guard) if plain else self._both_ways([arrow.guard, arrow.after or TRUE], ())
                )
                reset = {step.target for step in arrow.steps if isinstance(step, Write)}
                for target in arrow.targets:
                    flows[target].append((state, reset))
        if not is_flat or layout.duties:
            anywhere = set().union(*live.values())
            live = defaultdict(set, {state: set(anywhere) for state in layout.states})
        pending = list(live)
        for target in pending:
            for source, reset in flows[target]:
                if fresh := {need for need in live[target] - live[source] if need[0] not in reset}:
                    live[source] |= fresh
                    pending.append(source)
        for state, timer in layout.timers.items():
            live[state] |= self._both_ways([timer], ())
        return live
