"""Boolean circuits of and-gates over inputs, with literals as signed numbers."""

from collections.abc import Callable, Collection, Iterable
from typing import TypeAlias

Signal: TypeAlias = int  # A node, or with a minus sign its negation.
YES, NO = 1, -1


class Circuit:
    """A Boolean circuit.

    Equal gates are made once. An input is part of the state, or a `choice` that is picked anew in each step.
    """

    def __init__(self) -> None:
        self.gates: list[tuple[Signal, ...]] = [(), ()]  # By node. An input has no operands.
        self.choices: set[Signal] = set()
        self.groups: dict[Signal, tuple[Signal, ...]] = {}  # The inputs of which exactly one holds, by each of them.
        self.exclusions: set[Signal] = set()  # The gates that say no more than that some inputs of one group are false.
        self._made: dict[tuple[Signal, ...], Signal] = {}

    def input(self, is_choice: bool) -> Signal:
        self.gates.append(())
        if is_choice:
            self.choices.add(len(self.gates) - 1)
        return len(self.gates) - 1

    def one_of(self, count: int, is_choice: bool) -> tuple[Signal, ...]:
        """So many signals of which exactly one holds."""
        if count < 3:
            return (YES,) if count == 1 else (-(bit := self.input(is_choice)), bit)
        group = tuple(self.input(is_choice) for _ in range(count))
        self.groups |= dict.fromkeys(group, group)
        return group

    def both(self, one: Signal, other: Signal) -> Signal:
        if one == YES:
            return other
        if other in (YES, one):
            return one
        if one == NO or other == NO or one == -other:
            return NO
        return self._gate((one, other) if one < other else (other, one))

    def either(self, one: Signal, other: Signal) -> Signal:
        return -self.both(-one, -other)

    def all_of(self, signals: Iterable[Signal]) -> Signal:
        operands = {*signals} - {YES}
        if NO in operands or not operands.isdisjoint([-each for each in operands]):
            return NO
        return self._gate(tuple(sorted(operands))) if len(operands) > 1 else next(iter(operands), YES)

    def any_of(self, signals: Iterable[Signal]) -> Signal:
        negated = [-each for each in signals]
        return -negated[0] if len(negated) == 1 else -self.all_of(negated)

    def choose(self, test: Signal, then: Signal, otherwise: Signal) -> Signal:
        if then == YES or otherwise == YES:
            return self.either(test, otherwise) if then == YES else self.either(-test, then)
        return then if then == otherwise else self.either(self.both(test, then), self.both(-test, otherwise))

    def _gate(self, operands: tuple[Signal, ...]) -> Signal:
        if (gate := self._made.get(operands)) is None:
            gate = self._made[operands] = len(self.gates)
            self.gates.append(operands)
            group = None if -operands[0] in self.choices else self.groups.get(-operands[0])
            if group and -operands[-1] >= group[0]:  # The inputs of a group are numbered in a row.
                self.exclusions.add(gate)
        return gate

    def as_inputs(self, signals: Iterable[Signal]) -> set[Signal]:
        """The same values, with each exclusion or its negation as the inputs that it makes false."""
        found: set[Signal] = set()
        for signal in signals:
            if abs(signal) not in self.exclusions:
                found.add(signal)
            elif signal > 0:
                found.update(self.gates[signal])
            else:
                allowed = self.gates[-signal]
                found.update(-each for each in self.groups[-allowed[0]] if -each not in allowed)
        return found


class TernarySimulation:
    """Works out the signals of a circuit from its inputs. None is a value that is left open."""

    def __init__(self, circuit: Circuit, value_of_input: Callable[[Signal], bool | None]) -> None:
        self._gates = circuit.gates
        self._value_of_input = value_of_input
        self._known: dict[Signal, bool | None] = {YES: True, NO: False}

    @classmethod
    def of(cls, circuit: Circuit, given: Collection[Signal]) -> "TernarySimulation":
        """The simulation in which the `given` values of inputs and exclusions hold, and all else is left open."""
        inputs = circuit.as_inputs(given)

        def value(bit: Signal) -> bool | None:
            is_excluded = -bit in inputs or any(each in inputs for each in circuit.groups.get(bit, ()))
            return True if bit in inputs else False if is_excluded else None

        simulation = cls(circuit, value)
        simulation._known |= {sign * each: sign > 0 for each in given for sign in (1, -1)}
        return simulation

    def value(self, signal: Signal) -> bool | None:
        known, pending = self._known, [abs(signal)]
        while pending:
            if (node := pending[-1]) in known:
                pending.pop()
                continue
            values = [known[each] for each in self._gates[node] if each in known]
            if not self._gates[node]:
                holds = self._value_of_input(node)
            elif False in values or len(values) == len(self._gates[node]):
                holds = False if False in values else None if None in values else True
            else:
                pending.append(next(abs(each) for each in self._gates[node] if each not in known))
                continue
            known[node], known[-node] = holds, None if holds is None else not holds
        return known[signal]
