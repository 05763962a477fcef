"""ExMaude's rule maps as JSON, with tuples as arrays."""

from workbench.formats.rule_json.reading import read, remarks
from workbench.formats.rule_json.writing import obstacles, revise, write

__all__ = ["obstacles", "read", "remarks", "revise", "write"]
