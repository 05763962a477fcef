"""Marks the time between two waits of an automation, in which triggers see its writes and properties do not."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.model.expressions import FALSE, TRUE, Var
from workbench.model.rules import Rule
from workbench.model.steps import Step, Stop, While, Write, is_pause, with_blocks


def with_steps_marked(rule: Rule, flag: Var) -> Rule:
    """The automation with the flag set as each of its steps begins, and cleared as it ends."""
    begin, end = Write(flag, TRUE), Write(flag, FALSE)

    def marked(steps: Iterable[Step]) -> Iterator[Step]:
        for step in steps:
            if isinstance(step, While):  # Others get their turn after each round.
                yield from (While(step.condition, (begin, *marked(step.then), end)), begin)
            elif is_pause(step):
                yield from (end, step, begin)
            else:
                yield from (end, step) if step == Stop() else [with_blocks(step, marked)]

    return replace(rule, then=(begin, *marked(rule.then), end))
