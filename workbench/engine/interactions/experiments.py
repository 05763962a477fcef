"""Searches a few rules with ghost variables for a run that shows a pitfall."""

import time
from collections.abc import Iterator, Sequence

from workbench.engine.abstraction.evaluation import Evaluator, Valuation
from workbench.engine.abstraction.monitors import Fault, Monitor
from workbench.engine.abstraction.questions import Effort, Question
from workbench.engine.abstraction.refinement import Refinement
from workbench.engine.abstraction.system import System
from workbench.ir.cones import Cone
from workbench.ir.dependencies import Action
from workbench.ir.ghosts import FOUND, ghost, raised
from workbench.ir.observations import Requested
from workbench.model.expressions import FALSE
from workbench.model.outcomes import Outcome, Unsettled
from workbench.model.plain import Observation, PlainStep
from workbench.model.project import Project
from workbench.workers.pitfalls import RunExperiments

_SEEN = ghost("seen")


class _FoundMonitor(Monitor):
    def __init__(self) -> None:
        super().__init__()
        self.keys = {("requests", FOUND)}
        self.transient = {_SEEN: FALSE}

    def follow(self, observation: Observation) -> Sequence[PlainStep]:
        return [raised(_SEEN)] if isinstance(observation, Requested) and observation.target == FOUND else []

    def faults(self, evaluator: Evaluator, case: Valuation, action: Action | None) -> Iterator[tuple[Fault, Valuation]]:
        return iter([(Fault(()), case)] if evaluator.slot(_SEEN) in case.changed else [])


class _FoundQuestion(Question):
    effort = Effort(0, 12_000)
    needs_proof = False
    starts_anywhere = False

    def __init__(self, system: System) -> None:
        super().__init__(system, [each for each in system.graph.actions.values() if each.rule], ())
        self._monitor = _FoundMonitor()

    def monitor(self, cone: Cone | None) -> Monitor:
        return self._monitor


def run_experiments(job: RunExperiments) -> list[Outcome]:
    deadline = time.monotonic() + job.seconds
    return [_outcome(*each) if time.monotonic() < deadline else Unsettled("timeout") for each in job.projects]


def _outcome(project: Project, needs_proof: bool) -> Outcome:
    question = _FoundQuestion(System(project))
    if needs_proof:
        question.needs_proof, question.effort = True, Effort()
    answer = Refinement(question).run()
    return next((shown for _, shown in answer.shown.values()), answer.outcome())
