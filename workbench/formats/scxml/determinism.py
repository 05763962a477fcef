"""Where SCXML would decide what a drawn machine leaves open: it takes the first transition, and takes it at once."""

import operator
from collections.abc import Iterable, Iterator
from itertools import combinations

from workbench.formats.scxml.document import TIMER_PREFIX
from workbench.model.expressions import ORDERINGS, TRUE, Compare, Expr, Value, conjuncts, negation
from workbench.model.footprints import machine_steps
from workbench.model.machines import TOP, Hierarchy, Machine, Transition
from workbench.model.steps import Raise, flatten

_TESTS = {"==": operator.eq, "!=": operator.ne, **ORDERINGS}


def differences(machine: Machine, added: Iterable[str] = ()) -> Iterator[tuple[Transition, str]]:
    """The transitions that SCXML would take differently, each with the reason.

    `added` are the events that the export itself brings in.
    """
    if machine.run_to_completion:
        return
    hierarchy = Hierarchy(machine)
    events = {event for transition in machine.transitions for event in transition.events}
    events |= {step.event for step in flatten(machine_steps(machine)) if isinstance(step, Raise)}.union(added)
    finished = {state.parent for state in machine.states if state.kind == "final"} - {TOP}
    events |= {f"done.state.{state}" for state in finished}
    events |= {TIMER_PREFIX for transition in machine.transitions if transition.after is not None}
    extended = {event[:index] for event in events for index, mark in enumerate(event) if mark == "."}
    by_event: dict[tuple[str, str], list[Transition]] = {}
    for transition in machine.transitions:
        waits = transition.events or transition.after is not None
        if not (waits or transition.eager) and hierarchy.states[transition.source].kind in ("normal", "parallel"):
            yield transition, "a transition that may be taken at any time; give it an event, 'after' or 'at once'"
        for event in transition.events:
            if event in extended or event.endswith(("*", ".")):
                yield transition, f'the event "{event}", which it would match by prefix'
        for event in transition.events or ([] if waits else [""]):
            by_event.setdefault((transition.source, event), []).append(transition)
    for own in by_event.values():
        for first, second in combinations(own, 2):
            if not _exclude_each_other(first.guard, second.guard):
                yield first, f'a free choice between this transition and "{second.id}"; give them opposite guards'


def _exclude_each_other(first: Expr, second: Expr) -> bool:
    """Whether it is plain, from one test of each, that two guards cannot hold together."""
    if negation(first) == second and first != TRUE:
        return True
    return any(
        negation(one) == other or _contradict(one, other) for one in conjuncts(first) for other in conjuncts(second)
    )


def _contradict(one: Expr, other: Expr) -> bool:
    if not (isinstance(one, Compare) and isinstance(other, Compare) and one.left == other.left):
        return False
    if one.right == other.right:
        bounds = [0, 0]
    elif isinstance(one.right, Value) and isinstance(other.right, Value):
        # Only the order of the two constants matters.
        ordered = one.right.is_number and other.right.is_number
        bounds = [0, 2 * ((other.right.data > one.right.data) - (other.right.data < one.right.data)) if ordered else 2]
    else:
        return False
    return not any(_TESTS[one.operator](at, bounds[0]) and _TESTS[other.operator](at, bounds[1]) for at in range(-3, 4))
