"""UPPAAL's models (.xml, .xta) and queries (.q)."""

from pathlib import Path

from workbench.formats.uppaal.reader import read
from workbench.model.project import Project

__all__ = ["read", "render"]


def render(project: Project, path: Path) -> dict[Path, str]:
    from workbench.formats.uppaal.writer import write

    return {path: write(project, path)}
