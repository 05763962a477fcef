"""Rewrites consecutive `if`s that overwrite each other as one if-else chain, so paths add and do not multiply."""

from collections.abc import Sequence

from workbench.model.plain import PlainStep, branch, flatten_plain, variables_of
from workbench.model.steps import Branch, Write

_LONGEST_CHAIN = 32  # It is a nesting, and nestings are followed by recursion.


def chained(steps: Sequence[PlainStep]) -> tuple[PlainStep, ...]:
    """Nests the branches that overwrite each other.

    `if a { v := 1 }; if b { v := 2 }` becomes `if b { v := 2 } else { if a { v := 1 } }`.
    """
    result: list[PlainStep] = []
    length = 0
    for step in steps:
        if isinstance(step, Branch) and result and length < _LONGEST_CHAIN and _overrides(step, result[-1]):
            result[-1] = branch(step.condition, step.then, [result[-1], *step.otherwise])
            length += 1
        else:
            result.append(step)
            length = 0
    return tuple(result)


def _overrides(later: Branch, earlier: PlainStep) -> bool:
    if not isinstance(earlier, Branch):
        return False
    deeds = [step for step in flatten_plain([earlier]) if not isinstance(step, Branch)]
    replaced = {step.target for step in later.then if isinstance(step, Write)}
    replaced.difference_update(variables_of([later], targets=False))
    return all(isinstance(step, Write) and step.target in replaced for step in deeds)
