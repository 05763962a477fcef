"""Symbolic execution: the steps of one command as a circuit. Maude says what each operator gives."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import product
from operator import countOf
from typing import Any, TypeAlias

from workbench.engine.abstraction.evaluation import drift_as_branch, tree_for
from workbench.engine.abstraction.symbolic.circuits import NO, YES, Signal
from workbench.engine.abstraction.symbolic.encoding import Alternatives, Encoding, Register
from workbench.engine.abstraction.symbolic.predicates import LinearPredicate, linear
from workbench.engine.linear import CONSTANT, Form
from workbench.ir.observations import TimerStarted
from workbench.model.expressions import TRUE, And, Arithmetic, Compare, Conditional, Expr, Not, Or, Value, Var
from workbench.model.plain import Drift, PlainStep
from workbench.model.steps import Branch, Write

# Whether a test and each of its parts hold, by their identities.
Outcomes: TypeAlias = dict[int, Signal]

_SETTLED = {"yes": YES, "no": NO}


class _History:
    """The writes of one register so far. Whether it holds a value is worked out only if something asks."""

    __slots__ = ("first", "members", "signals", "writes")

    def __init__(self, first: Alternatives) -> None:
        self.first = first
        self.members = dict.fromkeys(first)
        self.writes: list[tuple[Signal, Alternatives]] = []
        self.signals: dict[Any, tuple[int, Signal]] = {}  # For some members, after so many writes.


class Execution:
    """What a command does, in terms of the state before it and of its choices."""

    def __init__(self, encoding: Encoding) -> None:
        self.on_timer: Callable[[TimerStarted, Signal], None] = lambda timer, path: None
        self.guesses: list[Signal] = []  # Each holds where a step rests on something that is not understood.
        self._encoding = encoding
        self._evaluator = encoding.evaluator
        self._circuit = encoding.circuit
        self._histories: dict[Register, _History] = {}
        self.outcomes: dict[int, Outcomes] = {}  # By the identity of each branch.
        self.results: dict[int, Alternatives] = {}  # By the identity of each write that can give several values.
        self._atoms: dict[Compare, tuple[int, Signal]] = {}  # With the count of writes that it has seen.

    def run(self, steps: Iterable[PlainStep], path: Signal = YES) -> None:
        """Runs the steps in the states in which the `path` holds."""
        both = self._circuit.both
        for step in steps:
            self._evaluator.effort += 1
            if type(step) is Write:
                self._write(step, path)
            elif type(step) is Branch:
                holds = self.decide(step.condition, path, self.outcomes.setdefault(id(step), {}))
                for side, taken in ((step.then, holds), (step.otherwise, -holds)):
                    if side and (inner := both(path, taken)) != NO:
                        self.run(side, inner)
            elif type(step) is Drift:
                self.run([drift_as_branch(step)], path)
            elif type(step) is TimerStarted:
                self.on_timer(step, path)

    def decide(self, condition: Expr, path: Signal = YES, outcomes: Outcomes | None = None) -> Signal:
        holds, surely, possibly = self._test(condition, {} if outcomes is None else outcomes)
        if surely != possibly:
            self.guesses.append(self._circuit.all_of((path, possibly, -surely)))
        return holds

    def assign(self, register: Register, value: Alternatives, path: Signal = YES) -> None:
        if (history := self._histories.get(register)) is None:
            history = self._histories[register] = _History(self._encoding.value(register))
        history.members = dict.fromkeys(value) if path == YES else history.members | dict.fromkeys(value)
        history.writes.append((path, value))

    def holds(self, register: Register, *members: Any) -> Signal:
        """Whether the register has one of these values after the steps so far."""
        circuit, others = self._circuit, list[Signal]()
        if (history := self._histories.get(register)) is None:
            return self._among(self._encoding.value(register), members)
        seen, signal = history.signals.get(members) or (0, self._among(history.first, members))
        for path, value in history.writes[seen:]:
            if (is_given := self._among(value, members)) != NO:
                signal = circuit.choose(path, is_given, circuit.all_of((signal, *others)) if others else signal)
                others = []
            elif signal != NO:
                others.append(-path)
        history.signals[members] = len(history.writes), circuit.all_of((signal, *others)) if others else signal
        return history.signals[members][1]

    def _among(self, value: Alternatives, members: tuple[Any, ...]) -> Signal:
        if len(members) == 1:
            return value.get(members[0], NO)
        return self._circuit.any_of([value[each] for each in members if each in value])

    def value(self, register: Register) -> Alternatives:
        if (history := self._histories.get(register)) is None:
            return self._encoding.value(register)
        return {member: signal for member in history.members if (signal := self.holds(register, member)) != NO}

    def next_state(self, bits: Sequence[Signal]) -> Signal:
        """Whether one of these inputs of the state holds after the command. Several must be of one register."""
        if predicate := self._encoding.predicates.by_input.get(bits[0]):
            is_written = any(slot in self._histories for slot, _ in predicate.terms)
            return self._weakest_precondition(predicate) if is_written else bits[0]
        register, members = self._encoding.meanings[bits[0]][0], [self._encoding.meanings[each][1] for each in bits]
        if isinstance(register, int) and register in self._histories and any("x(" in each for each in members):
            terms = self._histories[register].members
            members = [each for each in terms if self._encoding.stored(register, each) in members]
        return self.holds(register, *members)

    def _test(self, condition: Expr, outcomes: Outcomes) -> tuple[Signal, Signal, Signal]:
        """Whether it holds, whether it does for all outcomes of the unknowns, and whether it does for some."""
        if type(condition) is Compare:
            holds = outcomes[id(condition)] = self._atom(condition)
            return (holds, NO, YES) if self._evaluator.is_guess(condition) else (holds, holds, holds)
        if type(condition) is Not:
            holds, surely, possibly = self._test(condition.operand, outcomes)
            outcomes[id(condition)] = -holds
            return -holds, -possibly, -surely
        if not isinstance(condition, And | Or):
            return (YES, YES, YES) if condition == TRUE else (NO, NO, NO)
        join = self._circuit.all_of if type(condition) is And else self._circuit.any_of
        plain, sure, possible = zip(*(self._test(each, outcomes) for each in condition.operands), strict=True)
        holds = outcomes[id(condition)] = join(plain)
        return (holds, holds, holds) if sure == possible else (holds, join(sure), join(possible))

    def _atom(self, test: Compare) -> Signal:
        circuit, evaluator = self._circuit, self._evaluator
        if type(test.left) is Var and type(test.right) is Value:
            slot, right = evaluator.slot(test.left), evaluator.encoder.value(test.right)
            history = self._histories.get(slot)
            version = len(history.writes) if history else 0
            if (known := self._atoms.get(test)) and known[0] == version:
                return known[1]
            terms = history.members if history else self._encoding.value(slot)
            table = evaluator.table(test)
            truths = {term: self._formula(table[term, right]) for term in terms}
            evaluator.effort += len(truths) // 2
            # The shorter of the two ways to say it gives the more general cubes.
            sign = 1 if 2 * countOf(truths.values(), YES) <= len(truths) else -1
            alike: dict[Signal, list[str]] = defaultdict(list)
            for term, truth in truths.items():
                alike[sign * truth].append(term)
            cases = [circuit.both(self.holds(slot, *terms), each) for each, terms in alike.items() if each != NO]
            self._atoms[test] = version, sign * circuit.any_of(cases)
            return self._atoms[test][1]
        cases = [circuit.both(where, self._formula(truth)) for truth, where in self._operation(test).items()]
        return circuit.any_of(cases)

    def _formula(self, truth: str) -> Signal:
        return _SETTLED.get(truth) or self._encoding.predicates.holds(tree_for(truth))

    def _value_of(self, expression: Expr) -> Alternatives:
        circuit = self._circuit
        if type(expression) is Var:
            return self.value(self._evaluator.slot(expression))
        if type(expression) is Value:
            return {self._evaluator.encoder.value(expression): YES}
        if type(expression) is Conditional:
            test, then, otherwise = (
                self._test(expression.test, {})[0],
                *map(self._value_of, (expression.then, expression.otherwise)),
            )
            return {
                term: circuit.choose(test, then.get(term, NO), otherwise.get(term, NO)) for term in then | otherwise
            }
        assert isinstance(expression, Arithmetic | Compare)
        return self._operation(expression)

    def _operation(self, expression: Arithmetic | Compare) -> Alternatives:
        circuit, table = self._circuit, self._evaluator.table(expression)
        lefts, rights = self._value_of(expression.left), self._value_of(expression.right)
        self._evaluator.spend(len(lefts) * len(rights) // 2)
        results: dict[str, list[Signal]] = defaultdict(list)
        for left, ours in lefts.items():
            partners: dict[str, list[Signal]] = defaultdict(list)
            for right, theirs in rights.items():
                partners[table[left, right]].append(theirs)
            most = max(partners, key=lambda term: len(partners[term]), default="")
            for term, listed in partners.items():
                rest = (each for other in partners if other != most for each in partners[other])
                results[term].append(
                    circuit.both(ours, -circuit.any_of(rest) if term == most else circuit.any_of(listed))
                )
        return {term: circuit.any_of(listed) for term, listed in results.items()}

    def _write(self, step: Write, path: Signal) -> None:
        evaluator = self._evaluator
        if self._encoding.is_choice(slot := evaluator.slot(step.target)):  # The clock of a timer.
            return
        if type(step.value) is not Value and evaluator.is_guess(step.value):
            self.guesses.append(path)
        value: Alternatives = {}
        limits = self._encoding.value(slot) if step.target in self._encoding.counts else None
        for term, where in self._value_of(step.value).items():
            if limits is None or term in limits:
                term = evaluator.as_written(slot, term)
                value[term] = self._circuit.either(value.get(term, NO), where)
        if len(value) > 1:
            self.results[id(step)] = value
        self.assign(slot, value, path)

    def _weakest_precondition(self, predicate: LinearPredicate) -> Signal:
        circuit, (bound, is_strict), cases = self._circuit, predicate.bound, list[Signal]()
        for arms in product(*(self._amounts(slot) for slot, _ in predicate.terms)):
            self._evaluator.spend(len(arms))
            if (where := circuit.all_of(each for _, each in arms)) == NO:
                continue
            total: Form = defaultdict(int, {CONSTANT: -bound})
            for (form, _), (_, factor) in zip(arms, predicate.terms, strict=True):
                for slot, each in (form or {}).items():
                    total[slot] += factor * each
            is_linear = all(form is not None for form, _ in arms)
            above = (
                self._encoding.predicates.above(total, is_strict, predicate.depth + 1)
                if is_linear
                else circuit.input(True)
            )
            cases.append(circuit.both(where, above))
        return circuit.any_of(cases)

    def _amounts(self, slot: int) -> list[tuple[Form | None, Signal]]:
        """What the slot's unknown amount becomes. It stays as it was while the slot holds something else."""
        found: list[tuple[Form | None, Signal]] = []
        for term in self._histories[slot].members if slot in self._histories else ():
            if "x(" in (stored := self._encoding.stored(slot, term)) and stored != term:
                found.append((linear(tree_for(term)[1]), self.holds(slot, term)))
        return [*found, ({slot: 1}, -self._circuit.any_of(where for _, where in found))]
