"""The triggers on buttons, scenes and event entities, whose state is the time of their last use."""

from typing import Any

from workbench.ir.lower.home import purposes
from workbench.ir.lower.home.event_triggers import entries
from workbench.ir.lower.home.frames import TriggerSource
from workbench.ir.lower.home.literals import (
    amount_in,
    value_of,
)
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    StateObject,
)
from workbench.ir.lower.home.trigger_facts import ANY_DATA, entity_facts
from workbench.model.events import (
    Event,
    Trigger,
)
from workbench.model.expressions import (
    Unknown,
)


def of_uses(entity: str, types: list[Any]) -> list[TriggerSource]:
    """The sources for a button or event entity, whose attributes are the data of its events."""
    facts = entity_facts(entity, "state") | {"to_state": StateObject(entity, state=OPAQUE, attributes=ANY_DATA)}
    events: list[Trigger] = [Event(entity, (("event_type", value_of(each)),)) for each in types]
    return [TriggerSource(events or [Event(entity)], facts)]


def of_button(entity: str, kind: str, item: dict[str, Any]) -> list[TriggerSource]:
    """The sources for a press or a hold of an event entity. It fires at the first of its types that the entity has."""
    (usual, *others), count = purposes.EVENT_TYPES[kind], item.get("press_count", 1)
    if str(count) != "1":
        data = entries({"event_type": "multi_press", "press_count": int(amount_in(count))})
        return [each._replace(triggers=[Event(entity, data)]) for each in of_uses(entity, [])]
    test = Unknown(f"which types of event {entity} has")
    return of_uses(entity, [usual]) + [each._replace(guard=test) for each in of_uses(entity, others) if others]
