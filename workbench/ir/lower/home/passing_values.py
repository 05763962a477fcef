"""Values that a run sets and takes back without a wait between.

Home Assistant starts an automation inside the write that triggers it, so its tests can see such a value. A run is one
step here, so it gives others a turn before it takes back a value that they can tell.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from workbench.model.events import trigger_variables
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Value, Var, variables_in
from workbench.model.rules import Rule
from workbench.model.steps import Await, Branch, Delay, Step, While, Write, flatten, with_blocks

_IS_DUE = Var("local", "", "others are due")
# Other rules get their turn after each round of a loop, and no time passes.
_TURN = (Write(_IS_DUE, TRUE), While(Compare("==", _IS_DUE, TRUE), (Write(_IS_DUE, FALSE),)))


def with_turns(rules: list[Rule]) -> list[Rule]:
    testers: dict[Var, list[Rule]] = defaultdict(list)
    for rule in (each for each in rules if each.enabled and not each.passive):
        tests = (rule.when, *(step.condition for step in rule.then if isinstance(step, Branch) and not step.implied))
        for var in {var for test in tests for var in variables_in(test) if var.scope == "thing"}:
            testers[var].append(rule)

    def turned(steps: Sequence[Step], rule: Rule) -> Iterator[Step]:
        held: dict[Var, Expr] = {}  # What these steps have set since the run last waited.
        for step in steps:
            inner = list(flatten([step]))
            writes = {each.target: each.value for each in inner if isinstance(each, Write)}
            for var in (var for var, value in writes.items() if var in testers and held.get(var, value) != value):
                others = (each for each in testers[var] if each is not rule)
                if isinstance(held[var], Value) and any(_is_woken(each, held) for each in others):
                    yield from _TURN
                    held = {}
                    break
            held = {} if any(isinstance(each, Await | Delay | While) for each in inner) else held | writes
            yield with_blocks(step, lambda block: turned(block, rule)) if isinstance(step, Branch | While) else step

    def may_take_back(rule: Rule) -> bool:
        tested = [each.target for each in flatten(rule.then) if isinstance(each, Write) and each.target in testers]
        return bool(rule.on) and not rule.passive and len(tested) > len(set(tested))

    return [replace(rule, then=tuple(turned(rule.then, rule))) if may_take_back(rule) else rule for rule in rules]


def _is_woken(rule: Rule, written: dict[Var, Expr]) -> bool:
    return not written.keys().isdisjoint(trigger_variables(rule.on))
