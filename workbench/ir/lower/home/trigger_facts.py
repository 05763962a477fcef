"""What a trigger on an entity tells its run, as the variable `trigger`."""

from msgspec.structs import replace

from workbench.ir.lower.home.frames import Frame
from workbench.ir.lower.home.literals import (
    STATE,
)
from workbench.ir.lower.home.symbols import (
    OPAQUE,
    Reading,
    StateObject,
    Symbol,
)
from workbench.model.events import (
    TRIGGER_FROM,
    event_data,
)
from workbench.model.expressions import (
    Var,
)

ANY_DATA = Reading(event_data(""), event_data(""))


def entity_facts(entity: str, platform: str, old: Symbol = OPAQUE, new: Symbol = None) -> dict[str, Symbol]:
    before = StateObject(entity, state=old, attributes=OPAQUE)
    return {"platform": platform, "entity_id": entity, "from_state": before, "to_state": StateObject(entity, state=new)}


def range_facts(var: Var, frame: Frame) -> dict[str, Symbol]:
    reading = frame.reading(var)
    is_told = var.name == STATE and isinstance(reading, Reading) and frame.world.readings.amount_of(var) == reading
    return entity_facts(var.owner, "numeric_state", replace(reading, var=TRIGGER_FROM) if is_told else OPAQUE)
