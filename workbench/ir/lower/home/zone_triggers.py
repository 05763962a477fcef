"""The triggers for a zone, as changes of the state of whoever moves.

That state names only the smallest zone that they are in. So a move into another zone may enter this one too, unless
the two lie apart, and the same goes for leaving.
"""

import re
from functools import partial

from workbench.ir.lower.home.event_triggers import event_sources
from workbench.ir.lower.home.frames import Frame, TriggerSource, World
from workbench.ir.lower.home.literals import ABSENT, HOME_ZONE, UNAVAILABLE, is_in_zone, state_of
from workbench.model.events import Change, Hold, Trigger
from workbench.model.expressions import Unknown, Value, all_of, constant, negation

_NOWHERE = ("not_home", *ABSENT)


def of_other_zone(entity: str, zone: str, enters: bool, hold: Hold, frame: Frame) -> list[TriggerSource]:
    """The sources for a zone other than home. Crossing its edge need not change the state."""
    world = frame.world
    world.links.add_triggers([Change(state_of(entity))])

    def by_name() -> list[Trigger]:
        names = _names_of(zone, entity, world)
        return [_move(entity, names, names, enters, hold)]

    sources = event_sources("zone", {"entity_id": entity, "zone": zone, "enters": enters}, frame)
    return [each._replace(further=by_name) for each in sources]


def through_other_zones(entity: str, zone: str, enters: bool, hold: Hold, world: World) -> TriggerSource:
    """The source for the moves that cross this zone's edge together with another's."""
    world.crossings[entity].add(zone)
    # The outside world chooses where the move ends, so that no move both enters and leaves.
    is_inside = is_in_zone(entity, zone)
    unknown = Unknown(
        f"whether {entity} {'enters' if enters else 'leaves'} {zone} together with a zone that overlaps it"
    )
    guard = all_of((is_inside if enters else negation(is_inside), unknown))
    return TriggerSource(
        [],
        {"platform": "zone", "entity_id": entity},
        guard,
        partial(overlapping_moves, entity, zone, enters, hold, world),
    )


def overlapping_moves(entity: str, zone: str, enters: bool, hold: Hold, world: World) -> list[Trigger]:
    """For the second pass: the trigger for entering or leaving any zone that triggers name, and that may overlap."""
    crossed = (name for each in world.crossings[entity] for name in _names_of(each, entity, world))
    names = {*map(constant, _awaited(entity, world).difference(_NOWHERE)), *crossed}
    apart = {zone, *world.entities.settings(zone).get("apart_from", ())}
    near = names.difference(*(_names_of(each, entity, world) for each in apart))
    own = _names_of(zone, entity, world)
    return [_move(entity, tuple(sorted(near, key=repr)), own, enters, hold)] if near else []


def _awaited(entity: str, world: World) -> set[str]:
    return {str(name) for names in world.links.states_awaited(state_of(entity)) for name in names}


def _names_of(zone: str, entity: str, world: World) -> tuple[Value, ...]:
    """The states that stand for the zone."""
    if zone == HOME_ZONE:
        return (constant("home"),)
    spellings = [
        name for name in sorted(_awaited(entity, world)) if "zone." + re.sub(r"\W+", "_", name.lower()) == zone
    ]
    return tuple(map(constant, spellings or [world.entities[zone].name or zone]))


def _move(entity: str, names: tuple[Value, ...], own: tuple[Value, ...], enters: bool, hold: Hold) -> Change:
    """The change to or from one of these names, whose other side is not the zone itself."""
    if enters:
        return Change(state_of(entity), target=names, not_source=(*own, UNAVAILABLE), hold=hold)
    return Change(state_of(entity), source=names, not_target=(*own, UNAVAILABLE), hold=hold)
