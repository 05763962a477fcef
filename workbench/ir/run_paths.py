"""Data-flow analysis over the paths through one run of an automation."""

from collections.abc import Callable, Hashable, Iterable, Iterator
from fractions import Fraction
from typing import TypeAlias, TypeVar

from msgspec.structs import replace

from workbench.ir.constant_folding import substituted
from workbench.model.events import TRIGGER_ID, TRIGGER_THING, TRIGGER_TO, Change, Trigger, trigger_variables
from workbench.model.expressions import FALSE, TRUE, Expr, Value, Var, constant
from workbench.model.rules import Rule
from workbench.model.steps import Atomic, Await, Branch, Delay, Step, Stop, While, Write, flatten

K = TypeVar("K", bound=Hashable)
Facts: TypeAlias = dict[K, Fraction]  # Each with the longest time for which it has held on some path.


def follow(steps: Iterable[Step], facts: Facts[K], transfer: Callable[[Step, Facts[K]], Facts[K]]) -> Facts[K]:
    """Forward data flow: the facts that may hold after the steps. `transfer` is given every step but the branches."""
    for step in steps:
        if isinstance(step, Branch | While):
            taken = follow(step.then, facts, transfer)
            other = follow(step.otherwise, facts, transfer) if isinstance(step, Branch) else facts
            facts = other | {key: max(time, other.get(key, time)) for key, time in taken.items()}
        elif isinstance(step, Atomic):
            facts = follow(step.then, facts, transfer)
        else:
            facts = transfer(step, facts)
            if step == Stop():
                return {}
    return facts


def run_on(rule: Rule, trigger: Trigger, given: dict[Var, Expr] | None = None) -> tuple[Step, ...]:
    """The steps without the branches that a run for this trigger cannot take."""
    known: dict[Var, Expr] = {TRIGGER_ID: constant(trigger.id), **(given or {})}
    if isinstance(trigger, Change):
        known[TRIGGER_THING] = constant(trigger.variable.owner)
        if len(trigger.target) == 1:
            known |= dict.fromkeys((TRIGGER_TO, trigger.variable), trigger.target[0])

    own = trigger_variables([trigger])

    def kept(steps: Iterable[Step], known: dict[Var, Expr]) -> Iterator[Step]:
        for step in steps:
            if not isinstance(step, Branch):
                yield step
            elif (test := substituted(step.condition, known)) in (TRUE, FALSE):
                yield from kept(step.then if test == TRUE else step.otherwise, known)
            else:
                yield replace(step, then=tuple(kept(step.then, known)), otherwise=tuple(kept(step.otherwise, known)))
            if any(var in known for var in own) and any(
                is_wait(each) or (isinstance(each, Write) and each.target in own) for each in flatten([step])
            ):
                known = {var: value for var, value in known.items() if var not in own}

    return () if substituted(rule.when, known) == FALSE else tuple(kept(rule.then, known))


def is_wait(step: Step) -> bool:
    return isinstance(step, Delay | Await)


def is_endless(step: Step) -> bool:
    return isinstance(step, Await) and step.timeout is None and not step.unknown


def admits(trigger: Change, source: Value | None = None, target: Value | None = None) -> bool:
    """Whether the change may be from and to these values."""
    ends = ((source, trigger.source, trigger.not_source), (target, trigger.target, trigger.not_target))
    return all(not value or (value in (wanted or [value]) and value not in barred) for value, wanted, barred in ends)
