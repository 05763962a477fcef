"""IMITATOR 3 models (`.imi`) and their property files (`.imiprop`)."""

from workbench.formats.imitator.reader import read
from workbench.formats.imitator.writer import render

__all__ = ["read", "render"]
