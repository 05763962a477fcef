"""The closed schema of automations and scripts: what Home Assistant 2026.12 loads, and what it refuses."""

from workbench.formats.home_assistant.schema.structure import Schema

__all__ = ["Schema"]
