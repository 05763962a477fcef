"""What the text of a system says about its clocks: where their values matter, and up to what size."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from math import inf
from typing import TypeAlias

from workbench.engine.network import Network
from workbench.ir.lower.configurations import Configuration
from workbench.ir.lower.transitions import MachineStructure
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
from workbench.model.machines import HISTORIES, TOP
from workbench.model.plain import Drift, PlainStep, flatten_plain
from workbench.model.steps import Branch, Write

# A clock, and 1 if it has to be large enough or -1 if small enough.
Need: TypeAlias = tuple[Var, int]
# The largest constant of each need, which is VARYING where it is not a plain number.
Needs: TypeAlias = dict[Need, Number | float]
VARYING = inf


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


def never_negative(network: Network) -> list[Var]:
    """The clocks that start at 0 or more, are set only to such constants, and never run backwards."""

    def is_safe(value: Expr) -> bool:
        return isinstance(value, Value) and value.is_number and value.data >= 0

    states = (state for layout in network.layouts for state in layout.machine.states)
    excluded = {clock for state in states for clock, rate in state.rates if rate < 0}
    for step in flatten_plain([*network.steps, *network.opening.steps]):
        if isinstance(step, Drift) or (isinstance(step, Write) and not is_safe(step.value)):
            excluded.add(step.target)
    clocks = (each for each in network.of_type("clock") if not network.declaration(each).free_start)
    return [each for each in clocks if each not in excluded and is_safe(network.initial_value(each))]


def has_only_differences(network: Network) -> bool:
    """Whether clocks run at rate 1, and are compared with and set to only numbers or one other clock plus a number."""
    clocks = set(network.of_type("clock"))
    if any(rate != 1 for layout in network.layouts for state in layout.machine.states for _, rate in state.rates):
        return False

    def signs(node: Expr, sign: int = 1) -> list[int]:
        """The sign of each clock in a sum. One inside any other operation has 0."""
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

    A clock that is not read is dead. If only a larger value can help, a smaller one adds nothing, and vice versa. The
    constants of these needs are the L and U bounds of each state of each machine.
    """

    def __init__(self, network: Network) -> None:
        self._clocks = set(network.of_type("clock"))
        commands = network.commands_outside_machines
        steps = [step for command in commands for step in command.steps]
        negated = network.synchronisation.negated_guards if network.synchronisation else ()
        self.everywhere = self._both_ways([*network.tests, *negated, *(command.guard for command in commands)], steps)
        self._optional = {(clock, sign) for clock in self._clocks for sign in (1, -1)} - self.everywhere.keys()
        self._by_state = {layout: self._live_in(layout) for layout in network.layouts}
        self._by_configuration: dict[Configuration, Needs] = {}

    def needs(self, configuration: Configuration) -> Needs:
        if configuration not in self._by_configuration:
            live = self._by_state[configuration.layout]
            self._by_configuration[configuration] = _joined(live[state] for state in configuration.active)
        return self._by_configuration[configuration]

    def unneeded(self, configurations: Sequence[Configuration]) -> frozenset[Need]:
        return frozenset(self._optional.difference(*map(self.needs, configurations)))

    def _both_ways(self, conditions: Iterable[Expr], steps: Sequence[PlainStep] = ()) -> Needs:
        read = list(conditions)
        for step in flatten_plain(steps):
            read += [step.condition] if isinstance(step, Branch) else [step.value] if isinstance(step, Write) else []
        return _joined(self._needs(each, sign) for each in read for sign in (1, -1))

    def _needs(self, node: Expr, sign: int = 1, constant: Number | float = VARYING) -> Needs:
        """The bounds that an expression needs of each clock.

        For a condition that is to hold, or an amount that is to be large; with a sign of -1, the opposite.
        """
        match node:
            case Var() | Value():
                return {(node, sign): constant} if isinstance(node, Var) and node in self._clocks else {}
            case And(operands) | Or(operands):
                return _joined(self._needs(operand, sign) for operand in operands)
            case Not(operand):
                return self._needs(operand, -sign)
            case Compare(operator, left, right):
                numbers = [each.data for each in (left, right) if isinstance(each, Value) and each.is_number]
                signs = [sign] if operator in (">", ">=") else [-sign] if operator in ("<", "<=") else [1, -1]
                sides = [(side, way * each) for side, way in ((left, 1), (right, -1)) for each in signs]
                return _joined(self._needs(side, each, numbers[0] if numbers else VARYING) for side, each in sides)
            case Arithmetic("+" | "-" as operator, left, right):
                return _joined([self._needs(left, sign), self._needs(right, sign if operator == "+" else -sign)])
        return {(clock, each): VARYING for clock in self._clocks.intersection(variables_in(node)) for each in (1, -1)}

    def _live_in(self, layout: MachineStructure) -> dict[str, Needs]:
        is_flat = all(state.parent == TOP and state.kind not in HISTORIES for state in layout.states.values())
        live: dict[str, Needs] = defaultdict(dict)
        flows: dict[str, list[tuple[str, set[Var]]]] = defaultdict(list)
        for state in (*layout.states, TOP):  # What an SCXML interpreter does belongs to no state.
            arrows = layout.arrows.get(state, ())
            steps = [*layout.exit.get(state, ()), *(step for arrow in arrows for step in arrow.steps)]
            steps += () if is_flat else layout.entry.get(state, ())
            needs = [self._needs(layout.invariants.get(state, TRUE)), self._both_ways((), steps)]
            for arrow in arrows:
                # Elsewhere a guard is also read negated, to see whether time may pass or another transition be taken.
                one_way = is_flat and not (layout.machine.run_to_completion or arrow.eager) and arrow.after is None
                needs.append(self._needs(arrow.guard) if one_way else self._both_ways([arrow.guard]))
                for target in arrow.targets:
                    entry = layout.entry.get(target, ())
                    needs.append(self._both_ways((), entry))
                    reset = {step.target for step in (*arrow.steps, *entry) if isinstance(step, Write)}
                    flows[target].append((state, reset))
            live[state] = _joined(needs)
        if not is_flat or layout.duties:
            live = defaultdict(dict, dict.fromkeys(layout.states, _joined(live.values())))
        pending = list(live)
        for target in pending:
            for source, reset in flows[target]:
                carried = {need: constant for need, constant in live[target].items() if need[0] not in reset}
                if (joined := _joined([live[source], carried])) != live[source]:
                    live[source] = joined
                    pending.append(source)
        for state, timer in layout.timers.items():
            timeouts = (Compare("==", timer, arrow.after) for arrow in layout.arrows[state] if arrow.after is not None)
            live[state] = _joined([live[state], self._both_ways(timeouts)])
        return live


def _joined(all_needs: Iterable[Needs]) -> Needs:
    joined: Needs = {}
    for needs in all_needs:
        for need, constant in needs.items():
            joined[need] = max(joined.get(need, constant), constant)
    return joined
