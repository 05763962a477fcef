- id: hall
  alias: Hall light
  mode: restart
  triggers:
    - {trigger: state, entity_id: binary_sensor.hall, to: "on", for: "00:00:05", id: motion}
    - {trigger: numeric_state, entity_id: sensor.lux, below: 40}
    - {trigger: sun, event: sunset, offset: "-00:30:00"}
  conditions:
    - {condition: time, after: "06:00:00", weekday: [mon, tue]}
    - "{{ states('sensor.lux') | float(0) < 40 and not is_state('light.hall', 'on') }}"
  actions:
    - action: light.turn_on
      target: &hall {entity_id: light.hall}
      data: {brightness: 120}
    - wait_for_trigger: [{trigger: state, entity_id: binary_sensor.hall, to: "off"}]
      timeout: {minutes: 2}
    - choose:
        - conditions: [{condition: trigger, id: motion}]
          sequence: [{delay: 30}, {action: light.turn_off, target: *hall}]
      default:
        - repeat: {count: 2, sequence: [{action: light.toggle, target: *hall}]}
