"""Boolean circuits of and-gates over inputs, with literals as signed numbers."""

from collections.abc import Callable, Container, Iterable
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
        return -self.all_of([-each for each in signals])

    def choose(self, test: Signal, then: Signal, otherwise: Signal) -> Signal:
        if then == YES or otherwise == YES:
            return self.either(test, otherwise) if then == YES else self.either(-test, then)
        return then if then == otherwise else self.either(self.both(test, then), self.both(-test, otherwise))

    def evaluate(self, signal: Signal, known: dict[Signal, bool], value_of_input: Callable[[Signal], bool]) -> bool:
        """Adds the value of each node on the way to those that are `known`."""
        known[YES], pending = True, [abs(signal)]
        while pending:
            if (node := pending[-1]) in known:
                pending.pop()
            elif not (operands := self.gates[node]):
                known[node] = value_of_input(node)
            elif any(known.get(abs(each)) == (each < 0) for each in operands):
                known[node] = False
            elif missing := next((abs(each) for each in operands if abs(each) not in known), 0):
                pending.append(missing)
            else:
                known[node] = True
        return known[abs(signal)] == (signal > 0)

    def settled(self, signal: Signal, given: Container[Signal]) -> bool | None:
        """The value that these values of some inputs give the signal. None if they leave it open."""
        known: dict[Signal, bool | None] = {YES: True}

        def value(each: Signal) -> bool | None:
            if (node := abs(each)) not in known:
                if operands := [*map(value, self.gates[node])]:
                    known[node] = False if False in operands else None if None in operands else True
                else:
                    known[node] = True if node in given else False if -node in given else None
            return None if known[node] is None else known[node] == (each > 0)

        return value(signal)

    def _gate(self, operands: tuple[Signal, ...]) -> Signal:
        if (gate := self._made.get(operands)) is None:
            gate = self._made[operands] = len(self.gates)
            self.gates.append(operands)
        return gate
