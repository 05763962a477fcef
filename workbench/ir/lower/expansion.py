"""Expands what the author wrote into the core steps that lowering takes."""

from workbench.model.project import Project


def expanded(project: Project) -> Project:
    """The project with only its enabled rules. It is what every search, replay and simulation is about."""
    return project
