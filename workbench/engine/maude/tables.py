"""Evaluates expressions and steps over known values, from one table for each operator that Maude fills on demand.

A command that reads ten variables would need an answer for each combination of all ten. Its operators need one for each
pair of operands, and share those with every other command.
"""

from collections.abc import Callable, Sequence
from operator import itemgetter
from typing import Any, TypeAlias

from workbench.engine.maude.encoding import Encoder, term_of
from workbench.engine.maude.interpreter import evaluate
from workbench.model.expressions import And, Arithmetic, Compare, Conditional, Expr, Not, Or, Value, Var
from workbench.model.plain import PlainStep, is_numeric
from workbench.model.steps import Branch, Write

Terms: TypeAlias = Sequence[Any]  # A store with a value in each slot that is read.
Evaluator: TypeAlias = Callable[[Terms], str]
# It changes the store in place, and notes what it has written.
Executor: TypeAlias = Callable[[list[Any], dict[int, str]], None]


class OperatorTable(dict[tuple[str, ...], str]):
    """What one operator gives for each tuple of operands. `reduce` asks Maude."""

    def __init__(self, template: str, reduce: Callable[[str], str] = lambda term: term_of(evaluate(term))) -> None:
        self._template = template
        self._reduce = reduce

    def __missing__(self, operands: tuple[str, ...]) -> str:
        answer = self[operands] = self._reduce(self._template.format(*operands))
        return answer


class OperatorTables:
    """Turns expressions and steps in plain form into functions of a store."""

    def __init__(self, encoder: Encoder) -> None:
        self._encoder = encoder
        self._tables: dict[str, OperatorTable] = {}

    def evaluator(self, node: Expr) -> Evaluator:
        if isinstance(node, Var):
            return itemgetter(self._encoder.index(node))
        if isinstance(node, Value):
            term = self._encoder.value(node)
            return lambda store: term
        if isinstance(node, Compare | Arithmetic):
            return self._operation(node)
        if isinstance(node, Not):
            return self._applied("neg({0})", self.evaluator(node.operand))
        if isinstance(node, Conditional):
            test, then, otherwise = map(self.evaluator, (node.test, node.then, node.otherwise))
            return lambda store: then(store) if test(store) == "yes" else otherwise(store)
        assert isinstance(node, And | Or), "the expression is not in plain form"
        decisive, neutral = ("no", "yes") if isinstance(node, And) else ("yes", "no")
        operands = [self.evaluator(each) for each in node.operands]

        def junction(store: Terms) -> str:
            for operand in operands:
                if operand(store) == decisive:
                    return decisive
            return neutral

        return junction

    def executor(self, steps: Sequence[PlainStep]) -> Executor:
        parts = [
            self._write(step) if isinstance(step, Write) else self._branch(step)
            for step in steps
            if isinstance(step, Write | Branch)
        ]

        def sequence(store: list[Any], written: dict[int, str]) -> None:
            for part in parts:
                part(store, written)

        return parts[0] if len(parts) == 1 else sequence

    def _table(self, template: str) -> OperatorTable:
        if template not in self._tables:
            self._tables[template] = OperatorTable(template)
        return self._tables[template]

    def _applied(self, template: str, operand: Evaluator) -> Evaluator:
        table = self._table(template)
        return lambda store: table[operand(store),]

    def _operation(self, node: Compare | Arithmetic) -> Evaluator:
        table = self._table(self._encoder.operation(node, "{0}", "{1}"))
        if isinstance(node.left, Var) and isinstance(node.right, Value):
            slot, term = self._encoder.index(node.left), self._encoder.value(node.right)
            return lambda store: table[store[slot], term]
        left, right = self.evaluator(node.left), self.evaluator(node.right)
        return lambda store: table[left(store), right(store)]

    def _write(self, step: Write) -> Executor:
        slot, value = self._encoder.index(step.target), self.evaluator(step.value)
        if is_numeric(step.target, self._encoder.declarations):
            value = self._applied("plain({0})", value)

        def write(store: list[Any], written: dict[int, str]) -> None:
            store[slot] = written[slot] = value(store)

        return write

    def _branch(self, step: Branch) -> Executor:
        test, then, otherwise = self.evaluator(step.condition), self.executor(step.then), self.executor(step.otherwise)
        return lambda store, written: (then if test(store) == "yes" else otherwise)(store, written)
