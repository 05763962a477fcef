"""The unknowns that an automation has without saying so, because its lowering cannot follow what it reads."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from workbench.ir.lower.calendar import with_phase_tests
from workbench.language.printing import show
from workbench.model.events import CALENDAR, Becomes, Trigger, is_run_local
from workbench.model.expressions import Expr, Unknown, Var, rewrite
from workbench.model.footprints import reads
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Raise, Step, ToolCall, While, Write, with_blocks


def with_implied_unknowns(rule: Rule) -> Rule:
    if not (rule.is_automation and any(var in CALENDAR or _is_local(var) for var in reads(rule))):
        return rule
    then = tuple(steps_with_implied_unknowns(rule.then))
    return replace(rule, on=_triggers(rule.on), when=with_phase_tests(rule.when), then=then)


def as_trigger(condition: Expr) -> Expr:
    """A trigger is tested by whoever writes, so the variables of a run are unknown to it."""
    return with_phase_tests(rewrite(condition, lambda node: Unknown(show(node)) if _is_local(node) else node))


def _is_local(node: Expr) -> bool:
    return isinstance(node, Var) and (node.scope == "local" or is_run_local(node))


def _triggers(triggers: Iterable[Trigger]) -> tuple[Trigger, ...]:
    return tuple(
        replace(each, condition=as_trigger(each.condition)) if isinstance(each, Becomes) else each for each in triggers
    )


def steps_with_implied_unknowns(steps: Iterable[Step]) -> Iterator[Step]:
    for step in (with_blocks(each, steps_with_implied_unknowns) for each in steps):
        if isinstance(step, Branch | While):
            yield replace(step, condition=with_phase_tests(step.condition))
        elif isinstance(step, Write):
            yield Write(step.target, with_phase_tests(step.value))
        elif isinstance(step, Raise):
            yield Raise(step.event, _values(step.data))
        elif isinstance(step, ToolCall):
            yield replace(step, arguments=_values(step.arguments))
        else:
            yield replace(step, on=_triggers(step.on)) if isinstance(step, Await) else step


def _values(named: Iterable[tuple[str, Expr]]) -> tuple[tuple[str, Expr], ...]:
    return tuple((key, with_phase_tests(value)) for key, value in named)
