"""Gives templates, channels, arrays, records, functions and quantifiers their meaning, as plain machines."""

from workbench.model.problems import Problem
from workbench.model.project import Project


def instantiated(project: Project) -> tuple[Project, list[Problem]]:
    """The project with an instance for each use of a template, and what is wrong with its code."""
    if not project.has_code:
        return project, []
    from workbench.ir.lower.templates.instances import instances_of

    result = instances_of(project)
    return result.project, [each.problem for each in result.problems]
