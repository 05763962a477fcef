"""A SAT solver (MiniSat, through PySAT) that is told of each gate of a circuit when a question first needs it."""

from collections.abc import Callable, Iterable, Sequence
from itertools import combinations

from pysat.solvers import Minisat22

from workbench.engine.abstraction.effort import EffortError, EffortMeter
from workbench.engine.abstraction.symbolic.circuits import NO, YES, Circuit, Signal

_MOST_CONFLICTS = 2000  # In one call.


class CircuitSolver:
    """A SAT solver over a circuit.

    `on_input` hears of each input that joins the solver. The work is counted by the `meter`.
    """

    def __init__(
        self, circuit: Circuit, on_input: Callable[["CircuitSolver", Signal], None], meter: EffortMeter
    ) -> None:
        self.literals: dict[Signal, int] = {YES: 1, NO: -1}  # The solver's own numbers, which have no gaps.
        self._circuit = circuit
        self._on_input = on_input
        self._meter = meter
        self._solver = Minisat22(bootstrap_with=[[1]])
        self._count = 1
        self.add = self._solver.add_clause

    def close(self) -> None:
        """Frees the solver's memory. The cycle collector does not see that, and would come too late."""
        self._solver.delete()

    def new_variable(self) -> int:
        self._count += 1
        return self._count

    def literal(self, signal: Signal) -> int:
        if signal not in self.literals:
            self._load(abs(signal))
        return self.literals[signal]

    def solve(self, assumptions: Sequence[int]) -> bool:
        self._meter.spend(6)
        self._solver.conf_budget(_MOST_CONFLICTS)
        # Otherwise PySAT swaps the handler of SIGINT around each call, which takes longer than most calls do.
        if (answer := self._solver.solve_limited(assumptions, expect_interrupt=True)) is None:
            raise EffortError
        self._meter.effort += self._count // (100 if answer else 1000)
        return bool(answer)

    def core(self) -> list[int]:
        """Assumptions that were enough to make the last question fail."""
        return self._solver.get_core() or []

    def justification(self, signals: Iterable[Signal]) -> set[Signal]:
        """Values of inputs, out of the last solution, that make these signals hold whatever the other inputs are."""
        solution, literals, gates = self._solver.get_model(), self.literals, self._circuit.gates
        exclusions = self._circuit.exclusions
        seen, inputs, pending = {YES}, set(), list(signals)
        while pending:
            if (signal := pending.pop()) in seen:
                continue
            seen.add(signal)
            if not (operands := gates[abs(signal)]) or abs(signal) in exclusions:
                inputs.add(signal)
            elif signal > 0:
                pending += operands
            else:
                failing = [-each for each in operands if solution[abs(literals[each]) - 1] != literals[each]]
                if seen.isdisjoint(failing):
                    pending.append(min(failing, key=self._cost))
        self._meter.effort += len(seen) // 4 + self._count // 200
        return inputs

    def _cost(self, signal: Signal) -> int:
        return 0 if abs(signal) in self._circuit.choices else abs(signal)

    def _load(self, top: Signal) -> None:
        literals, gates, add, before, pending = self.literals, self._circuit.gates, self.add, self._count, [top]
        while pending:
            if (node := pending[-1]) in literals:
                pending.pop()
            elif not (operands := gates[node]):
                self._load_input(node)
            elif missing := [abs(each) for each in operands if each not in literals]:
                pending += missing
            else:
                own = self._number(node)
                for each in operands:
                    add([-own, literals[each]])
                add([own, *[literals[-each] for each in operands]])
        self._meter.effort += 2 * (self._count - before)

    def _load_input(self, node: Signal) -> None:
        group = self._circuit.groups.get(node, (node,))
        numbers = [self._number(each) for each in group]
        if len(group) > 1:
            self.add(numbers)
            self._at_most_one(numbers)
        for each in group:
            self._on_input(self, each)

    def _at_most_one(self, numbers: list[int]) -> None:
        while len(numbers) > 6:
            first, rest = self.new_variable(), numbers[4:]
            self._at_most_one([*numbers[:4], -first])
            numbers = [first, *rest]
        for one, other in combinations(numbers, 2):
            self.add([-one, -other])

    def _number(self, node: Signal) -> int:
        self.literals[node] = own = self.new_variable()
        self.literals[-node] = -own
        return own
