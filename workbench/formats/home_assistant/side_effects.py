"""Actions that stay commands, since their writes do not tell all that they do, but that are at odds with others."""

from typing import Any

from workbench.formats.home_assistant.scalars import OFF, ON, STATE, domain_of, state_of
from workbench.formats.home_assistant.services import PLAYBACK
from workbench.model.expressions import Compare, Expr, Unknown, constant
from workbench.model.steps import Branch, Step, Write

_PLAYING = constant("playing")
_WRITES: dict[str, dict[str, Expr]] = {
    "cover.close_cover_tilt": {"current_tilt_position": constant(0)},
    "cover.open_cover_tilt": {"current_tilt_position": constant(100)},
    "cover.stop_cover": {"current_position": Unknown("where it has got to")},
    "fan.decrease_speed": {"percentage": Unknown("the speed after a step down")},
    "fan.increase_speed": {STATE: ON, "percentage": Unknown("the speed after a step up")},
    "media_player.play_media": {PLAYBACK: _PLAYING},
    "media_player.volume_down": {"volume_level": Unknown("the volume after a step down")},
    "media_player.volume_up": {"volume_level": Unknown("the volume after a step up")},
    "valve.stop_valve": {"current_position": Unknown("where it has got to")},
}
# The property, the value that it leaves if it has it, and what it gets then.
_TOGGLES: dict[str, tuple[str, Expr, Expr]] = {
    "climate.toggle": (STATE, OFF, Unknown("the last mode")),
    "media_player.media_play_pause": (PLAYBACK, _PLAYING, constant("paused")),
}


def side_effects(service: str, entity: str, data: dict[Any, Any]) -> list[Step]:
    """An announcement or an entry in a player's queue leaves the playback alone."""
    action = f"{domain_of(entity)}.{service}"
    if action in _TOGGLES:
        name, one, other = _TOGGLES[action]
        variable = state_of(entity, name)
        return [Branch(Compare("==", variable, one), (Write(variable, other),), (Write(variable, one),))]
    if data.get("announce") or data.get("enqueue") in ("add", "next", True):
        return []
    return [Write(state_of(entity, name), value) for name, value in _WRITES.get(action, {}).items()]
