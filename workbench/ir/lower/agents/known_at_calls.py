"""What is sure at each call, from the steps before it in its own rule.

Most calls stand just after their `approve`, or in a branch that needs none. Seeing that here spares a search over
every rule that could have left an approval behind, whose states double with each rule that waits for an answer.
"""

from collections.abc import Callable, Iterable, Sequence

from msgspec import Struct

from workbench.ir.constant_folding import substituted
from workbench.ir.lower.agents.callers import Caller
from workbench.model.expressions import (
    FALSE,
    OPPOSITE,
    And,
    Arithmetic,
    Compare,
    Expr,
    Not,
    Or,
    Value,
    Var,
    conjuncts,
    negation,
    walk,
)
from workbench.model.steps import Approval, Ask, Branch, Grant, Invoke, Raise, Revoke, Step, ToolCall, Write, blocks_of

_MOST_PATHS = 32
_PLAIN = (Var, Value, Arithmetic, Compare, Not, And, Or)


class Approach(Struct, frozen=True):
    """One path to a call, since the last wait."""

    facts: frozenset[Expr] = frozenset()  # Conditions that still hold.
    deeds: tuple[Approval | ToolCall, ...] = ()

    def refutes(self, condition: Expr) -> bool:
        return any(self._refutes(test) for test in conjuncts(substituted(condition, {})))

    def brings_approval(self, category: str, may_use_it: Callable[[ToolCall], bool]) -> bool:
        for deed in reversed(self.deeds):
            if deed == Approval(category):
                return True
            if isinstance(deed, ToolCall) and may_use_it(deed):
                break
        return False

    def _refutes(self, test: Expr) -> bool:
        opposite = Compare(OPPOSITE[test.operator], test.left, test.right) if isinstance(test, Compare) else None
        return test == FALSE or negation(test) in self.facts or opposite in self.facts


def approaches(caller: Caller) -> list[frozenset[Approach]]:
    """The ways in which each call can be reached. For each of the caller's calls, in the order of its steps."""
    found: list[frozenset[Approach]] = []
    unknown = frozenset([Approach()])

    def after(steps: Sequence[Step], paths: frozenset[Approach]) -> frozenset[Approach]:
        for step in steps:
            if isinstance(step, ToolCall):
                found.append(paths)
            if isinstance(step, Approval | ToolCall):
                earlier = unknown if isinstance(step, Approval) and caller.can_wait else paths
                paths = frozenset(Approach(each.facts, (*each.deeds, step)) for each in earlier)
            elif isinstance(step, Branch):
                taken = after(step.then, _knowing(paths, step.condition))
                paths = taken | after(step.otherwise, _knowing(paths, negation(step.condition)))
            elif isinstance(step, Write | Invoke | Raise):  # Through an effect it may change any variable.
                paths = frozenset(Approach(deeds=each.deeds) for each in paths)
            elif not isinstance(step, Ask | Grant | Revoke):  # It may take time, or repeat.
                for block in blocks_of(step):
                    after(block, unknown)
                paths = unknown
            paths = paths if len(paths) <= _MOST_PATHS else unknown
        return paths

    for body in caller.bodies:
        after(body, _knowing(unknown, caller.rule.when) if caller.rule and caller.is_level_triggered else unknown)
    return found


def is_plain(test: Expr) -> bool:
    """Whether it has no unknown, and nothing that a call, an approval or a grant changes."""
    return all(isinstance(node, _PLAIN) for node in walk(test))


def _knowing(paths: Iterable[Approach], condition: Expr) -> frozenset[Approach]:
    """Adds a condition's plain tests to the facts of each path."""
    facts = set(filter(is_plain, conjuncts(condition)))
    return frozenset(Approach(each.facts | facts, each.deeds) for each in paths)
