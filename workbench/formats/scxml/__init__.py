"""W3C State Chart XML."""

from workbench.formats.scxml.reader import read
from workbench.formats.scxml.writer import render

__all__ = ["read", "render"]
