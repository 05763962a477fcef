"""The checks of what automations, level-triggered rules and machines do to one another."""
