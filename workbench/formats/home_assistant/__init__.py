"""Home Assistant configurations: automations with their scripts, scenes, groups and blueprints."""

from workbench.formats.home_assistant.reading import read

__all__ = ["read"]
