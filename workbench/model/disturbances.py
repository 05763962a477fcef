"""What can upset a home from outside, and which of it a search lets happen."""

import json
from typing import Literal, TypeAlias

from msgspec import Struct

from workbench.model.events import has_entity_id
from workbench.model.expressions import Value, Var, constant
from workbench.model.home import Entity, Home

Disturbance: TypeAlias = Literal["by_hand", "dropout", "restart"]

DISTURBANCES: tuple[Disturbance, ...] = ("by_hand", "dropout", "restart")
# What is assumed of a home that is spared each one.
ABSENCES: dict[Disturbance, str] = {
    "by_hand": "nothing is changed by hand",
    "dropout": "no device drops out",
    "restart": "Home Assistant does not restart",
}
UNAVAILABLE = constant("unavailable")
NO_READING = (UNAVAILABLE, constant("unknown"))

_INTERNAL_DOMAINS = frozenset(
    {"automation", "counter", "group", "person", "scene", "schedule", "script", "sun", "timer", "zone"}
)
_RESTING_STATES = {
    **dict.fromkeys(("light", "switch", "fan", "siren", "humidifier", "climate", "water_heater"), "off"),
    **dict.fromkeys(("input_boolean", "script"), "off"),
    **dict.fromkeys(("cover", "valve"), "closed"),
    "lock": "locked",
    "timer": "idle",
    "automation": "on",
}


class Circumstances(Struct, frozen=True):
    """What the outside world can do to a home in one search."""

    dropouts: bool = True
    restarts: bool = True
    steady: frozenset[Var] = frozenset()  # Inputs that change only by dropping out and coming back as they were.
    resting: frozenset[Var] = frozenset()  # Inputs that begin in their resting state.


def domain_of_state(var: Var) -> str:
    """The domain of an entity's state, such as `light`. Empty for any other variable."""
    return var.owner.partition(".")[0] if has_entity_id(var) and var.name == "state" else ""


def can_drop_out(var: Var) -> bool:
    domain = domain_of_state(var)
    return bool(domain) and domain not in _INTERNAL_DOMAINS and not domain.startswith("input_")


def resting_state(var: Var) -> Value | None:
    """The state in which an entity is left when nothing is asked of it, if its domain has one."""
    state = _RESTING_STATES.get(domain_of_state(var))
    return constant(state) if state else None


def keeps_running(timer: str, home: Home) -> bool:
    """Whether the timer outlasts a restart."""
    return bool(json.loads(home.entities.get(timer, Entity()).settings or "{}").get("restore"))
