# A made-up home, for the guide "Check and mend your home".
homeassistant:
  packages: !include_dir_named packages

automation: !include automations.yaml
