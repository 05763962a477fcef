- id: "1760000000001"
  alias: Lock up at night
  triggers:
    - trigger: time
      at: "23:00:00"
  actions:
    - action: lock.lock
      target:
        entity_id: lock.front_door

- id: "1760000000002"
  alias: Coffee in the morning
  triggers:
    - trigger: time
      at: "06:45:00"
  actions:
    - action: switch.turn_on
      target:
        entity_id: switch.coffee

- id: "1760000000003"
  alias: Coffee maker off
  triggers:
    - trigger: time
      at: "08:00:00"
  actions:
    - action: switch.turn_off
      target:
        entity_id: switch.coffee

- id: "1760000000004"
  alias: Kitchen light at dusk
  triggers:
    - trigger: sun
      event: sunset
  actions:
    - action: light.turn_on
      target:
        entity_id: light.kitchen

- id: "1760000000005"
  alias: Water off on a leak
  triggers:
    - trigger: state
      entity_id: binary_sensor.leak
      to: "on"
  actions:
    - action: valve.close_valve
      target:
        entity_id: valve.main

- id: "1760000000006"
  alias: Dim for a film
  triggers:
    - trigger: state
      entity_id: media_player.tv
      to: playing
  actions:
    - action: light.turn_off
      target:
        entity_id: light.sofa

- id: "1760000000007"
  alias: Blind down at sunset
  triggers:
    - trigger: sun
      event: sunset
  actions:
    - action: cover.close_cover
      target:
        entity_id: cover.living_room

- id: "1760000000008"
  alias: Blind up at sunrise
  triggers:
    - trigger: sun
      event: sunrise
  actions:
    - action: cover.open_cover
      target:
        entity_id: cover.living_room

- id: "1760000000009"
  alias: Wake-up light
  triggers:
    - trigger: time
      at: "06:30:00"
  actions:
    - action: light.turn_on
      target:
        entity_id: light.bedside

- id: "1760000000010"
  alias: Open the bedroom blind
  triggers:
    - trigger: time
      at: "07:00:00"
  actions:
    - action: cover.open_cover
      target:
        entity_id: cover.bedroom

- id: "1760000000011"
  alias: Keep the bedroom cool
  triggers:
    - trigger: time
      at: "07:00:00"
  conditions:
    - condition: numeric_state
      entity_id: sensor.forecast_high
      above: 28
  actions:
    - action: cover.close_cover
      target:
        entity_id: cover.bedroom

- id: "1760000000012"
  alias: Fan on
  triggers:
    - trigger: numeric_state
      entity_id: sensor.bathroom_humidity
      above: 70
  actions:
    - action: fan.turn_on
      target:
        entity_id: fan.bathroom

- id: "1760000000013"
  alias: Fan off
  triggers:
    - trigger: numeric_state
      entity_id: sensor.bathroom_humidity
      below: 55
  actions:
    - action: fan.turn_off
      target:
        entity_id: fan.bathroom

- id: "1760000000014"
  alias: Porch light at dusk
  triggers:
    - trigger: sun
      event: sunset
  actions:
    - action: light.turn_on
      target:
        entity_id: light.porch

- id: "1760000000015"
  alias: Porch light off
  triggers:
    - trigger: time
      at: "23:00:00"
  actions:
    - action: light.turn_off
      target:
        entity_id: light.porch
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
