"""ExMaude's rule maps as JSON, with tuples as arrays."""

from workbench.formats.rule_json.reading import read
from workbench.formats.rule_json.writing import obstacles, write

__all__ = ["obstacles", "read", "write"]
