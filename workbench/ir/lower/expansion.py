"""Expands what the author wrote into the core steps that lowering takes."""

from workbench.ir.lower.agents import agents_expanded
from workbench.ir.lower.clock_ranges import with_clock_ranges
from workbench.ir.lower.home import home_expanded
from workbench.ir.lower.templates import instantiated
from workbench.ir.lower.unknown_steps import with_sketched_steps
from workbench.model.project import Project


def expanded(project: Project) -> Project:
    """The project with only its enabled rules. It is what every search, replay and simulation is about."""
    project, _ = instantiated(project)
    project = home_expanded(project)
    project = with_sketched_steps(project)
    if documents := [machine for machine in project.machines if machine.is_scxml and not machine.interpreter]:
        from workbench.ir.lower.scxml.documents import with_interpreters

        project = with_interpreters(project, documents)
    return with_clock_ranges(agents_expanded(project))
