"""A small home that is split over files in each of the usual ways."""

FILES = {
    "configuration.yaml": """\
homeassistant:
  packages: !include_dir_named packages
automation: !include automations.yaml
automation rooms: !include_dir_list rooms
script: !include scripts.yaml
input_boolean:
  hall_motion: {name: Hall motion}
  hall_lamp: {name: Hall lamp}
  porch_lamp: {name: Porch lamp}
  guests: {name: Guests}
""",
    "automations.yaml": """\
# The porch.
- id: porch_on
  alias: Porch on at dusk
  triggers:
    - trigger: sun
      event: sunset
  conditions: &no_guests
    - condition: state
      entity_id: input_boolean.guests
      state: "off"
  actions:
    - action: input_boolean.turn_on   # The old lamp.
      target:
        entity_id: input_boolean.porch_lamp

- id: porch_off
  alias: Porch off at night
  triggers:
    - trigger: time
      at: "23:00:00"
  conditions: *no_guests
  actions:
    - action: script.porch_dark
""",
    "packages/hall.yaml": """\
timer:
  hall: {duration: 60}
automation:
    # Motion.
    - id: hall_light
      alias: Hall light on motion
      trigger:
        - platform: state
          entity_id: input_boolean.hall_motion
          to: "on"
      action:
        - service: input_boolean.turn_on
          entity_id: input_boolean.hall_lamp
        - delay: "00:10:00"
        - service: input_boolean.turn_off
          entity_id: input_boolean.hall_lamp
input_select:
  season: {options: [summer, winter]}
""",
    "rooms/guests.yaml": """\
# Guests leave at noon.
id: guests_leave
alias: Guests leave
triggers:
  - trigger: time
    at: "12:00:00"
actions:
  - action: input_boolean.turn_off
    target:
      entity_id: input_boolean.guests
""",
    "scripts.yaml": """\
porch_dark:
  alias: Darken the porch
  sequence:
    - action: input_boolean.turn_off
      target:
        entity_id: input_boolean.porch_lamp
""",
}


def write_home(folder, files=FILES, line_end="\n", mark=""):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes((mark + text.replace("\n", line_end)).encode())
    return folder


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes().decode() for path in folder.rglob("*.yaml")}
