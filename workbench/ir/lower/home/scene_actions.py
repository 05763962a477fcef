"""The actions with which a scene puts an entity into a state."""

from collections.abc import Iterator
from typing import Any

from workbench.ir.lower.home.actions import ARGUMENTS, COLORS, CONSTANTS, PLAYBACK
from workbench.ir.lower.home.literals import STATE, domain_of
from workbench.ir.lower.home.symbols import Symbol, is_constant


def reproduction(entity: str, wanted: Symbol) -> Iterator[tuple[str, dict[str, Any]]]:
    """The actions that put an entity into the wanted state.

    Each action with its arguments. Scene files do use bare `on` and `off`.
    """
    domain = domain_of(entity)
    settings = {
        key: each for key, each in (wanted if isinstance(wanted, dict) else {STATE: wanted}).items() if each is not None
    }
    if isinstance(state := settings.get(STATE), bool):
        state = settings[STATE] = "on" if state else "off"
    if domain == "media_player" and state in ("playing", "paused", "idle"):
        yield "media_player.turn_on", {}
    if domain in ("cover", "valve") and "current_position" in settings:
        action = None
    elif action := action_for(entity, state) if is_constant(state) else None:
        extras = (*COLORS, "brightness_pct") if action == "light.turn_on" else ()
        yield action, _arguments(action, settings) | {key: settings[key] for key in extras if key in settings}
    if state == "off" and action:
        return
    done = {*ARGUMENTS.get(action or "", {}).values(), *([STATE] if action else [])}
    for other, names in ARGUMENTS.items():
        if domain_of(other) == domain and (fresh := (set(names.values()) & settings.keys()) - done):
            done |= fresh
            yield other, _arguments(other, settings)


def action_for(entity: str, state: object) -> str | None:
    """The action that gives the entity this state and needs no argument."""
    domain = domain_of(entity)
    fitting = (
        action
        for action, values in CONSTANTS.items()
        if domain_of(action) == domain and state is not None and state in (values.get(STATE), values.get(PLAYBACK))
    )
    return next(fitting, None)


def _arguments(action: str, settings: dict[str, Symbol]) -> dict[str, Symbol]:
    return {key: settings[name] for key, name in ARGUMENTS.get(action, {}).items() if name in settings}


def refused_state(entities: object) -> str:
    """An entity of a scene whose state is a number or is missing. Home Assistant takes only text."""
    for entity, wanted in entities.items() if isinstance(entities, dict) else ():
        if type(wanted.get(STATE) if isinstance(wanted, dict) else wanted) in (int, float, type(None), list):
            return str(entity)
    return ""
