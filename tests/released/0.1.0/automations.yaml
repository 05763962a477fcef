- id: morning
  triggers: [{trigger: time, at: "07:30:00"}]
  actions: [{action: cover.open_cover, target: {entity_id: cover.study}}]
- id: heat
  triggers: [{trigger: time, at: "07:30:00"}]
  conditions: [{condition: numeric_state, entity_id: sensor.forecast, above: 28}]
  actions: [{action: script.shade}]
- id: hall
  mode: restart
  triggers: [{trigger: state, entity_id: binary_sensor.hall, to: "on"}]
  actions:
    - {action: light.turn_on, target: {entity_id: light.hall}}
    - delay: 60
    - {action: light.turn_off, target: {entity_id: light.hall}}
