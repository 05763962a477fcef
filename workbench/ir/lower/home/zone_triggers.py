"""How the triggers for a zone meet those for other zones, and those on the state of a person."""

import re

from workbench.ir.lower.home.frames import Frame, TriggerSource
from workbench.ir.lower.home.literals import (
    UNAVAILABLE,
)
from workbench.model.events import (
    Change,
    Hold,
    Trigger,
)
from workbench.model.expressions import (
    Unknown,
    Var,
    constant,
)


def with_overlaps(
    sources: list[TriggerSource], entity: str, zone: str, enters: bool, frame: Frame
) -> list[TriggerSource]:
    """Adds a source for the triggers of other zones.

    One move may enter, or leave, two zones that overlap. So a zone's trigger may fire with that of another.
    """
    crossings, apart = frame.world.crossings[entity, enters], frame.entities.settings(zone).get("apart_from", ())
    crossings.setdefault(zone, []).extend(trigger for each in sources for trigger in each.triggers)
    if zone == "zone.home":  # The other zone's trigger joins this one's, which gives the person's state too.
        return sources

    def others() -> list[Trigger]:
        near = (triggers for name, triggers in crossings.items() if name != zone and name not in apart)
        return list(dict.fromkeys(trigger for triggers in near for trigger in triggers))

    test = Unknown(f"whether {entity} {'enters' if enters else 'leaves'} {zone} together with a zone that overlaps it")
    return [*sources, TriggerSource([], sources[0].facts, test, others)]


def as_zone_states(state: Var, zone: str, enters: bool, hold: Hold, frame: Frame) -> list[Trigger]:
    """A zone trigger as changes of the person's state.

    Someone in a zone has its name as their state, so one update can leave this zone and enter another.
    """
    awaited = {str(name) for names in frame.world.links.states_awaited(state) for name in names}
    spellings = [name for name in sorted(awaited) if "zone." + re.sub(r"\W+", "_", name.lower()) == zone]
    names = tuple(map(constant, spellings or [frame.entities[zone].name or zone]))
    if enters:
        return [Change(state, target=names, not_source=(*names, UNAVAILABLE), hold=hold)]
    return [Change(state, source=names, not_target=(*names, UNAVAILABLE), hold=hold)]
