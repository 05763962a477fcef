"""The made-up home of the guide for home owners."""

import json

ENTITIES = {
    "Hall": {"light.hall": "Hall light", "binary_sensor.hall_motion": "Hall motion", "lock.front_door": "Front door"},
    "Kitchen": {"light.kitchen": "Kitchen light", "switch.coffee": "Coffee maker", "binary_sensor.leak": "Leak sensor"},
    "Living room": {"light.sofa": "Sofa lamp", "cover.living_room": "Living room blind", "media_player.tv": "TV"},
    "Bedroom": {"cover.bedroom": "Bedroom blind", "light.bedside": "Bedside lamp"},
    "Bathroom": {"fan.bathroom": "Bathroom fan", "sensor.bathroom_humidity": "Bathroom humidity"},
    "Garden": {"light.porch": "Porch light", "valve.main": "Main water valve"},
}
HALL = """\
automation:
  # Light the way.
  - id: hall_light
    alias: Hall light on motion
    triggers:
      - trigger: state
        entity_id: binary_sensor.hall_motion
        to: "on"
    actions:
      - action: light.turn_on
        target:
          entity_id: light.hall
      - delay: "00:05:00"
      - action: light.turn_off
        target:
          entity_id: light.hall
"""
_OTHERS = (
    ("Lock up at night", "time, at: '23:00:00'", "lock.lock", "lock.front_door"),
    ("Coffee in the morning", "time, at: '06:45:00'", "switch.turn_on", "switch.coffee"),
    ("Coffee maker off", "time, at: '08:00:00'", "switch.turn_off", "switch.coffee"),
    ("Kitchen light at dusk", "sun, event: sunset", "light.turn_on", "light.kitchen"),
    ("Water off on a leak", "state, entity_id: binary_sensor.leak, to: 'on'", "valve.close_valve", "valve.main"),
    ("Dim for a film", "state, entity_id: media_player.tv, to: playing", "light.turn_off", "light.sofa"),
    ("Blind down at sunset", "sun, event: sunset", "cover.close_cover", "cover.living_room"),
    ("Blind up at sunrise", "sun, event: sunrise", "cover.open_cover", "cover.living_room"),
    ("Wake-up light", "time, at: '06:30:00'", "light.turn_on", "light.bedside"),
    ("Open the bedroom blind", "time, at: '07:00:00'", "cover.open_cover", "cover.bedroom"),
    ("Fan on", "numeric_state, entity_id: sensor.bathroom_humidity, above: 70", "fan.turn_on", "fan.bathroom"),
    ("Fan off", "numeric_state, entity_id: sensor.bathroom_humidity, below: 55", "fan.turn_off", "fan.bathroom"),
    ("Porch light at dusk", "sun, event: sunset", "light.turn_on", "light.porch"),
    ("Porch light off", "time, at: '23:00:00'", "light.turn_off", "light.porch"),
)
_AUTOMATION = """\
- id: '{}'
  alias: {}
  triggers:
    - {{trigger: {}}}
  actions:
    - action: {}
      target:
        entity_id: {}
"""


def _registry(key, entries):
    return json.dumps({"version": 1, "data": {key: entries}})


FILES = {
    "configuration.yaml": "homeassistant:\n  packages: !include_dir_named packages\n"
    "automation: !include automations.yaml\n",
    "packages/hall.yaml": HALL,
    "automations.yaml": "".join(_AUTOMATION.format(1700000000 + n, *each) for n, each in enumerate(_OTHERS)),
    ".storage/core.area_registry": _registry("areas", [{"id": area.lower(), "name": area} for area in ENTITIES]),
    ".storage/core.device_registry": _registry("devices", []),
    ".storage/core.entity_registry": _registry(
        "entities",
        [
            {"id": entity, "entity_id": entity, "name": name, "area_id": area.lower(), "platform": "demo"}
            for area, entities in ENTITIES.items()
            for entity, name in entities.items()
        ],
    ),
}
