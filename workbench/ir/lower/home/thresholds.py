"""The triggers and conditions that set a measurement against a threshold, such as `temperature.crossed_threshold`."""

import re
from fractions import Fraction
from typing import Any, NamedTuple

from workbench.ir.lower.home.literals import STATE, Malformed, amount_in
from workbench.model.expressions import Comparison


class Measure(NamedTuple):
    properties: dict[str, str]  # For each domain, the property that holds it.
    scale: Fraction = Fraction(1)  # How much of that property makes one unit of the threshold.


class Threshold(NamedTuple):
    bounds: tuple[tuple[Comparison, Fraction | str], ...]  # Each with a number or an entity.
    is_outside: bool = False  # It is enough that one of them is met.


_OF_SENSORS = {"sensor": STATE}
_HUMIDITY = dict.fromkeys(("climate", "humidifier"), "current_humidity") | {"weather": "humidity"}
_TEMPERATURE = dict.fromkeys(("climate", "water_heater"), "current_temperature") | {"weather": "temperature"}
# By the kind, without the words that say how it is tested.
_MEASURES = {
    **dict.fromkeys(("air_quality", "battery.level", "illuminance", "moisture", "power"), Measure(_OF_SENSORS)),
    **{f"{each}.target_humidity": Measure({each: "humidity"}) for each in ("climate", "humidifier")},
    **{f"{each}.target_temperature": Measure({each: "temperature"}) for each in ("climate", "water_heater")},
    "counter": Measure({"counter": STATE}),
    "humidity": Measure(_OF_SENSORS | _HUMIDITY),
    "light.brightness": Measure({"light": "brightness"}, Fraction(255, 100)),
    "media_player.volume": Measure({"media_player": "volume_level"}, Fraction(1, 100)),
    "sun.elevation": Measure({"sun": "elevation"}),
    "temperature": Measure(_OF_SENSORS | _TEMPERATURE),
    "todo.incomplete": Measure({"todo": STATE}),
}
_WORDING = re.compile(r"(?<=\.)is_|_?(crossed_threshold|changed|value)$")
_BOUNDS: dict[str, dict[str, Comparison]] = {
    "any": {},
    "above": {"value": ">"},
    "below": {"value": "<"},
    "between": {"value_min": ">=", "value_max": "<="},
    "outside": {"value_min": "<", "value_max": ">"},
}


def measure_of(kind: str, item: dict[str, Any]) -> Measure | None:
    name = _WORDING.sub("", kind)
    return _MEASURES.get(name) or _MEASURES.get(name.partition(".")[0]) if "threshold" in item else None


def threshold_in(item: dict[str, Any]) -> Threshold:
    """Reads the option `threshold`. Raises Malformed."""
    given = item["threshold"]
    if not isinstance(given, dict) or str(given.get("type")) not in _BOUNDS:
        raise Malformed("its threshold has no known type")
    bounds = ((relation, _bound(given.get(key))) for key, relation in _BOUNDS[given["type"]].items())
    return Threshold(tuple(bounds), given["type"] == "outside")


def _bound(given: Any) -> Fraction | str:
    if not isinstance(given, dict):
        raise Malformed("its threshold lacks a value")
    is_number = given.get("active_choice", "number" if "number" in given else "entity") == "number"
    return amount_in(given.get("number")) if is_number else str(given.get("entity"))
