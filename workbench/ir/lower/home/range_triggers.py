"""The triggers on a number that enters a range or passes a threshold."""

from typing import Any

from msgspec.structs import replace

from workbench.ir.lower.home.clock_uses import CLOCK_ENTITIES
from workbench.ir.lower.home.comparisons import contains
from workbench.ir.lower.home.conditions import (
    is_entity_limit,
    meets_threshold,
    numeric_value,
    within_range,
)
from workbench.ir.lower.home.frames import Frame, TriggerSource
from workbench.ir.lower.home.literals import (
    ABSENT,
    as_json,
    state_of,
)
from workbench.ir.lower.home.symbols import (
    Reading,
    Symbol,
    is_sure,
    named,
)
from workbench.ir.lower.home.trigger_facts import entity_facts, range_facts
from workbench.model.disturbances import NO_READING
from workbench.model.events import (
    TRIGGER_FROM,
    TRIGGER_TO,
    Becomes,
    Change,
    Hold,
)
from workbench.model.expressions import (
    Expr,
    Unknown,
    Var,
    all_of,
    any_of,
    negation,
    variables_in,
)


def of_range(entity: str, item: dict[str, Any], hold: Hold, frame: Frame) -> list[TriggerSource]:
    """The sources for a `numeric_state` trigger.

    It listens only to its own entity, so a limit that moves takes effect at that entity's next change.
    """
    value, facts = numeric_value(entity, item, frame), entity_facts(entity, "numeric_state")
    if isinstance(value, Reading):
        facts = range_facts(state_of(entity, item.get("attribute")), frame)
    text = f"whether {entity} is in the range of {as_json(item)}"
    inside = named(within_range(value, item, frame), text)
    limits = [item[key] for key in ("above", "below") if is_entity_limit(item.get(key))]
    if item.get("value_template") and (further := _at_own_updates(entity, inside, text, hold, frame)):
        return [TriggerSource([Becomes(inside, hold)], facts), further._replace(facts=facts)]
    if not limits or hold != 0 or not isinstance(value, Reading):
        return [TriggerSource([Becomes(inside, hold)], facts)]
    was_inside = named(within_range(replace(value, var=TRIGGER_FROM), item, frame), text)
    moved = Unknown(f"whether {' or '.join(limits)} has moved past {entity}")
    return [TriggerSource([_to_a_number(value.var)], facts, all_of((inside, any_of((negation(was_inside), moved)))))]


def _to_a_number(var: Var) -> Change:
    """The change that may pass a limit which can be set. Unlike a trigger on every change, it is not sure to fire."""
    return Change(var, not_target=NO_READING)


def _at_own_updates(entity: str, inside: Expr, text: str, hold: Hold, frame: Frame) -> TriggerSource | None:
    """The source for a template that something else has brought into range, which shows only at the next update."""
    state = state_of(entity)
    triggers = list(CLOCK_ENTITIES.get(entity, ())) if hold == 0 and not is_sure(inside) else []
    if frame.world.readings.is_stored(state) and any(var.owner != entity for var in variables_in(inside)):
        triggers = [Change(state, whole=True, hold=hold)]
    return TriggerSource(triggers, {}, all_of((inside, Unknown(text)))) if triggers else None


def of_threshold(var: Var, kind: str, item: dict[str, Any], hold: Hold, frame: Frame) -> list[TriggerSource]:
    """The sources for a kind with a threshold. No change from or to `unavailable` or `unknown` counts."""
    value, text = numeric_value(var.owner, {"attribute": var.name}, frame), f"whether {kind} {as_json(item)} fires"

    def meets(amount: Symbol) -> Expr:
        return named(meets_threshold(amount, kind, item, frame), text)

    if not isinstance(value, Reading):
        return [TriggerSource([Becomes(meets(value), hold)], entity_facts(var.owner, kind))]
    old, new = (replace(value, var=each) for each in (TRIGGER_FROM, TRIGGER_TO))
    facts, was_present = range_facts(var, frame), negation(contains(ABSENT, old))
    if kind.endswith("changed"):
        return [TriggerSource([Change(value.var)], facts, all_of((was_present, meets(new))))]
    if hold == 0 and set(variables_in(meets(value))) != {value.var}:  # A limit that moves starts nothing.
        return [
            TriggerSource([_to_a_number(value.var)], facts, all_of((was_present, meets(new), negation(meets(old)))))
        ]
    return [TriggerSource([Becomes(meets(value), hold)], facts, was_present)]
