"""A pitfall that the text suggests, with the experiment that would show it.

The experiment is a few rules with ghost variables written into them. It succeeds if a search can make FOUND true.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction
from typing import NamedTuple

from msgspec.structs import replace

from workbench.ir.ghosts import FOUND, MONITOR, raised
from workbench.model.disturbances import Disturbance
from workbench.model.events import Trigger
from workbench.model.expressions import TRUE, Expr, Var
from workbench.model.findings import Cause, FindingKind
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Delay, Step, with_blocks


class Suspicion(NamedTuple):
    """A pitfall that a search has yet to confirm.

    Those that differ only in their variable and source have one cause, and become one finding.
    """

    kind: FindingKind
    rules: tuple[str, ...]  # The one to edit comes first.
    variable: Var | None
    wording: Callable[[str, str], str]  # The message, given the entities that it happens to and its sources.
    experiment: Callable[[], Iterable[Rule]]  # In core steps. They stand in for the rules of the same id.
    disturbances: tuple[Disturbance, ...] = ()
    source: str = ""  # What sets it off, if the message names that.
    cause: Cause | None = None
    steady: tuple[Var, ...] = ()  # Inputs that change only by dropping out.
    evident: bool = False  # The text alone proves it, so the search only adds a timeline.
    needs_certainty: bool = False  # An unknown test on its way is probably the guard against it.


def found_if(condition: Expr) -> Step:
    return raised(FOUND) if condition == TRUE else Branch(condition, (raised(FOUND),), implied=True)


def monitor(trigger: Trigger, when: Expr = TRUE, *steps: Step) -> Rule:
    return Rule(MONITOR, when, steps or (raised(FOUND),), on=(trigger,))


def lasting(condition: Expr, seconds: Fraction) -> tuple[Step, ...]:
    """The steps of a monitor that looks again after some time."""
    return Delay(seconds), found_if(condition)


def edited(rule: Rule, edit: Callable[[Step], Iterable[Step]]) -> Rule:
    """The rule with each step, at any depth, replaced by the steps that `edit` gives for it."""

    def block(steps: Iterable[Step]) -> list[Step]:
        return [with_blocks(each, block) if each is step else each for step in steps for each in edit(step)]

    return replace(rule, then=tuple(block(rule.then)))
