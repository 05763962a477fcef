"""Mermaid `stateDiagram` text, alone (`.mmd`) or in the fenced blocks of a Markdown page (`.md`)."""

from workbench.formats.mermaid.reader import read
from workbench.formats.mermaid.writer import render

__all__ = ["read", "render"]
