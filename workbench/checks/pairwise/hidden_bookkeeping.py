"""Hides the bookkeeping of calls and approvals from the checks of pairs, which follow every path through a rule."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import count

from msgspec.structs import replace

from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Var, number, rewrite
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Step, Write, blocks_of, flatten, rewrite_steps, with_blocks


def without_bookkeeping(rule: Rule, exact: Container[Var] = ()) -> tuple[Step, ...]:
    """The rule's steps with the writes of each ledger variable, but the `exact` ones, replaced by one last write.

    The findings about those variables are not reported. The last write only tells the search for loops whether the
    rule adds to the variable, resets it, or may do either.
    """
    steps = rule.then
    if not rule.agent:
        return steps
    writes = [step for step in flatten(steps) if isinstance(step, Write) and step.target.scope == "ledger"]
    writes = [step for step in writes if step.target not in exact]
    if not writes:
        return steps
    written: dict[Var, dict[Write, None]] = defaultdict(dict)
    for write in writes:
        written[write.target][write if write.value in (TRUE, FALSE, number(0)) else Write(write.target, number(1))] = (
            None
        )
    serials = count()
    changed: set[Var] = set()  # By the steps so far. What is read of these may be anything.

    def anew(node: Expr) -> Expr:
        if isinstance(node, Var) and node in changed:
            return Var("ledger", f"reading {next(serials)} in {rule.id}", node.name)
        return node

    def kept(block: Iterable[Step]) -> Iterator[Step]:
        for step in block:
            if isinstance(step, Branch):
                rest = with_blocks(replace(step, condition=rewrite(step.condition, anew)), kept)
                yield from [rest] if any(blocks_of(rest)) or not step.implied else []
            elif isinstance(step, Write) and step.target in written:
                changed.add(step.target)
            else:
                yield from rewrite_steps([step], anew)

    def outcome(var: Var) -> Step:
        first, *others = written[var]
        return Branch(Compare("==", anew(var), TRUE), (first,), tuple(others), implied=True) if others else first

    return (*kept(steps), *map(outcome, written))
