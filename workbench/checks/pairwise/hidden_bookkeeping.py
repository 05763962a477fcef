"""Hides the bookkeeping of calls and approvals from the checks of pairs, which follow every path through a rule."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import count

from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Var, number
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

    def anew(node: Expr) -> Expr:
        if isinstance(node, Var) and node in written:
            return Var("ledger", f"reading {next(serials)} in {rule.id}", node.name)
        return node

    def kept(block: Iterable[Step]) -> Iterator[Step]:
        for step in (with_blocks(each, kept) for each in block):
            is_idle = isinstance(step, Branch) and step.implied and not any(blocks_of(step))
            if not (is_idle or (isinstance(step, Write) and step.target in written)):
                yield step

    def outcome(var: Var) -> Step:
        first, *others = written[var]
        return Branch(Compare("==", anew(var), TRUE), (first,), tuple(others), implied=True) if others else first

    return (*rewrite_steps(kept(steps), anew), *map(outcome, written))
