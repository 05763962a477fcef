"""What each write of a rule depends on, apart from the rule's condition. Variables are positions."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from workbench.model.expressions import TRUE, Var, variables_in
from workbench.model.plain import Drift, PlainStep
from workbench.model.steps import Branch, Write


class Flow(NamedTuple):
    sources: frozenset[int]  # Read for its value, or to choose its branch.
    copied: int | None  # The variable whose value, as it was before the firing, is all that is ever written.
    pushed: frozenset[bool]  # The directions in which effects push it: True is up.
    assigned: bool


def flows_in(steps: Sequence[PlainStep]) -> dict[int, Flow]:
    flows: dict[int, Flow] = {}

    def sources(variables: Iterable[Var]) -> frozenset[int]:
        positions = frozenset(int(var.name) for var in variables)
        return positions.union(*(flows[each].sources for each in positions if each in flows))

    def follow(steps: Sequence[PlainStep], chosen_by: frozenset[int]) -> None:
        for step in steps:
            if isinstance(step, Branch):
                follow(step.then + step.otherwise, chosen_by | sources(variables_in(step.condition)))
            elif isinstance(step, Write | Drift):
                value = step.value if isinstance(step, Write) else TRUE
                copied = int(value.name) if isinstance(value, Var) else None
                read = chosen_by | sources(variables_in(value))
                pushed = frozenset([step.rises] if isinstance(step, Drift) else [])
                flow = Flow(read, None if copied in flows else copied, pushed, not pushed)
                known = flows.get(target := int(step.target.name), flow)
                flows[target] = Flow(
                    flow.sources | known.sources,
                    flow.copied if flow.copied == known.copied else None,
                    flow.pushed | known.pushed,
                    flow.assigned or known.assigned,
                )

    follow(steps, frozenset())
    return flows
