"""The states from which the simulation of a home starts."""

from collections.abc import Iterator, Mapping
from typing import Any

from workbench.ir.lower.expansion import expanded
from workbench.ir.lower.home.literals import stored
from workbench.model.events import has_entity_id
from workbench.model.expressions import Value, Var, constant
from workbench.model.footprints import reads, writes
from workbench.model.project import Project
from workbench.model.rules import Variable, fits
from workbench.model.traces import Bindings

_AT_REST = {
    "automation": "on",
    "alarm_control_panel": "disarmed",
    "lock": "locked",
    "timer": "idle",
    "vacuum": "docked",
    **dict.fromkeys(("cover", "valve"), "closed"),
    **dict.fromkeys(("person", "device_tracker"), "home"),
    **dict.fromkeys(("light", "switch", "fan", "binary_sensor", "input_boolean", "media_player", "climate"), "off"),
}


def starting_states(project: Project, today: Mapping[str, Mapping[str, Any]]) -> Bindings:
    """Each entity as it is `today`, by its `state` and `attributes`, or else at rest: off, closed, locked or idle."""
    core = expanded(project)
    declared = {each.var: each for each in core.variables}
    start = []
    for var in sorted({var for rule in core.rules for var in (*reads(rule), *writes(rule)) if has_entity_id(var)}):
        variable = declared.get(var, Variable(var))
        fitting = (value for value in _candidates(variable, today.get(var.owner)) if fits(variable, value))
        if variable.initial is None and (value := next(fitting, None)):
            start.append((var, value))
    return tuple(start)


def _candidates(variable: Variable, known: Mapping[str, Any] | None) -> Iterator[Value]:
    var: Var = variable.var
    if var.name != "state":
        if known and isinstance(attribute := known["attributes"].get(var.name), str | int | float):
            yield constant(attribute)
        return
    if known:
        yield stored(var, known["state"])
    if resting := _AT_REST.get(var.owner.partition(".")[0]):
        yield constant(resting)
    yield from variable.listed[:1]
