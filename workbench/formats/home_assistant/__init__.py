"""Home Assistant configurations: automations with their scripts, scenes, groups and blueprints."""

from pathlib import Path

from workbench.formats.home_assistant.reading import read
from workbench.model.project import Project

__all__ = ["read", "render"]


def render(project: Project, path: Path) -> dict[Path, str]:
    from workbench.formats.home_assistant import export

    return export.render(project, path)
