"""The experiments that show pitfalls."""

from typing import ClassVar

from workbench.model.outcomes import Outcome
from workbench.model.project import Project
from workbench.workers.jobs import Job


class RunExperiments(Job[list[Outcome]], frozen=True):
    """The job that finds out, for each project, whether a rule can write the ghost variable FOUND."""

    handler: ClassVar[str] = "workbench.engine.interactions.experiments:run_experiments"

    projects: list[tuple[Project, bool]]  # Each with whether a no has to be proved.
    seconds: float
