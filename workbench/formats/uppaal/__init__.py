"""UPPAAL's models (.xml, .xta) and queries (.q)."""

from workbench.formats.uppaal.reader import read

__all__ = ["read"]
