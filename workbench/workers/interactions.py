"""Questions about what automations, level-triggered rules and machines do to one another."""

from typing import ClassVar

from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.report import Report
from workbench.model.traces import Trace
from workbench.workers.jobs import Job


class FindInteractions(Job[Report], frozen=True):
    """The job that checks how rules interact. The `errors` are races and loops; two workers can each take one half."""

    handler: ClassVar[str] = "workbench.engine.interactions.jobs:find_interactions"

    project: Project
    seconds: float
    errors: bool = True
    warnings: bool = True


class ShowInteraction(Job[Trace | None], frozen=True):
    handler: ClassVar[str] = "workbench.engine.interactions.jobs:show_interaction"

    project: Project
    finding: Finding
