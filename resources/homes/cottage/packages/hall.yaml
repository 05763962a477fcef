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
