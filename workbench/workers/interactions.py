"""Questions about what automations, level-triggered rules and machines do to one another."""

from typing import ClassVar

from msgspec import Struct

from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.report import Report
from workbench.model.traces import Trace
from workbench.workers.jobs import Job


class Share(Struct, frozen=True):
    """One of so many parts into which the questions about a project are divided."""

    index: int = 0
    count: int = 1


WHOLE = Share()


class FindInteractions(Job[Report], frozen=True):
    """The job that checks how rules interact. Past the limit, its findings are folded but not yet worded so."""

    handler: ClassVar[str] = "workbench.engine.interactions.jobs:find_interactions"

    project: Project
    seconds: float
    share: Share = WHOLE


class ShowInteraction(Job[Trace | None], frozen=True):
    handler: ClassVar[str] = "workbench.engine.interactions.jobs:show_interaction"

    project: Project
    finding: Finding
