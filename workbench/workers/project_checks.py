"""The job that runs a project's own checks."""

from typing import ClassVar

from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.workers.jobs import Job


class RunChecks(Job[list[Finding]], frozen=True):
    """The job that runs a project's own checks.

    It leaves the project's modules in the interpreter, so its worker must do nothing else afterwards.
    """

    handler: ClassVar[str] = "workbench.engine.project_checks:run_checks"
    project: Project
    modules: str  # Nothing but modules and views, each on its own line number.
    last_module: str
