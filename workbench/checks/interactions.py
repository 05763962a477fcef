"""Has the workers check what automations, level-triggered rules and machines do to one another."""

from collections.abc import Callable, Coroutine, Iterator
from typing import Any

from msgspec.structs import replace

from workbench.checks.property_decisions import GRACE_S
from workbench.ir.slicing import part_of
from workbench.language.printing import shortened
from workbench.model.events import CALENDAR, At
from workbench.model.expressions import FALSE, Unknown, Var, variables_in, walk
from workbench.model.findings import Finding
from workbench.model.footprints import Influence, rule_expressions, triggers_of
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Progress, Reason, Report, Undecided
from workbench.model.rules import Rule
from workbench.model.steps import Await, Delay, Raise, Script, Write, flatten
from workbench.workers.batching import all_of_them
from workbench.workers.interactions import FindInteractions
from workbench.workers.jobs import WorkerError
from workbench.workers.pool import Pool
from workbench.workers.searches import Prepare

_MOST_SHOWN = 3
_WORTH_TWO_WORKERS = 60  # Rules.


class Remembered:
    """The last project whose checks all ended, and what they found."""

    def __init__(self) -> None:
        self.project: Project | None = None
        self.parts: dict[bool, Report] = {}


class Interactions:
    """One run of the checks for races, loops and their warnings.

    What has been found stays here when a run is cancelled. The project is an expanded one.
    """

    def __init__(self, project: Project, pool: Pool, remembered: Remembered) -> None:
        self._automations = [rule for rule in project.rules if rule.is_automation and rule.enabled]
        undoes = any(each.change != "sets" and isinstance(each.cause, Write) for each in project.effects)
        self._is_needed = bool(self._automations or (project.rules and (undoes or _has_timed_answers(project))))
        self._project = project
        self._pool = pool
        self._remembered = remembered
        self._parts: dict[bool, Report] = {}  # By whether they hold the errors.
        self._report: Report | None = None
        self._has_ended = not self._is_needed

    async def run(self, seconds: float, tell: Callable[[Progress], None]) -> None:
        if not self._is_needed:
            return
        rules = [rule for rule in self._project.rules if rule.enabled]
        project = replace(part_of(self._project, rules), sources=(), accepted=self._project.accepted)
        remembered = self._remembered
        if remembered.project == project:
            self._parts = remembered.parts
        else:
            is_split = len(rules) >= _WORTH_TWO_WORKERS and self._pool.limits.workers > 1
            halves = [(True, False), (False, True)] if is_split else [(True, True)]
            await all_of_them(self._ask(FindInteractions(project, seconds, *each), tell) for each in halves)
            if all(each.reason == "limit" for part in self._parts.values() for each in part.undecided):
                remembered.project, remembered.parts = project, self._parts
        self._has_ended = True

    def report(self, reason: Reason = "timeout", message: str = "") -> Report:
        """The report so far. If the run has not ended, the rules that are still open are undecided for this reason."""
        if self._report is None:
            parts = [*self._parts.values(), *map(self._limits_of, self._automations)]
            if not self._has_ended:
                parts = [_stopped(each, reason, message) for each in parts]
                parts += [] if True in self._parts else [self._all_open(reason, message)]
            self._report = Report(
                tuple(each for part in parts for each in part.findings),
                unverified=tuple(each for part in parts for each in part.undecided),
                approximated=tuple(each for part in parts for each in part.approximated),
                assumptions=tuple(_assumptions(self._automations)),
            )
        return self._report

    async def _ask(self, job: FindInteractions, tell: Callable[[Progress], None]) -> None:
        def heard(progress: Progress) -> None:
            self._parts |= {job.errors: progress.so_far} if progress.so_far else {}
            tell(Progress(progress.text))

        try:
            self._parts[job.errors] = await self._pool.run(job, job.seconds + GRACE_S, heard)
        except WorkerError as error:
            so_far = self._parts.get(job.errors)
            if so_far and so_far.undecided and job.errors:
                self._parts[True] = _stopped(so_far, error.reason, error.message)
            elif error.reason != "timeout" or job.errors:
                failed = self._all_open(error.reason, error.message)
                self._parts[job.errors] = replace(failed, findings=so_far.findings if so_far else ())

    def _all_open(self, reason: Reason, message: str) -> Report:
        names = tuple(dict.fromkeys(rule.origin or rule.id for rule in self._project.rules if not rule.passive))
        return Report(unverified=(Undecided(reason, message, names),))

    def _limits_of(self, rule: Rule) -> Report:
        """What the model leaves out of the rule, and what it takes as unknown."""
        name = rule.origin or rule.id
        reasons = [gap.reason for gap in rule.open_gaps(self._project.effects)] if rule.gaps else []
        if any(isinstance(step, Script) for step in flatten(rule.then)):
            reasons.append("its script may do anything")
        told = f"{rule.title}: {_some(reasons)}."
        unverified = (Undecided("unsupported", told, (name,), Ref("rule", name)),) if reasons else ()
        findings = []
        if rule.gaps and not rule.on and rule.when == FALSE:
            findings.append(
                Finding("never_fires", "warning", f"{rule.title} never runs: {rule.gaps[0].reason}.", (name,))
            )
        approximated = [f"{rule.title}: left out ({gap.accepted}): {gap.reason}" for gap in rule.gaps if gap.accepted]
        nodes = (node for each in rule_expressions(rule) for node in walk(each))
        if texts := list(dict.fromkeys(shortened(node.text) for node in nodes if isinstance(node, Unknown))):
            approximated.append(f"{rule.title}: unknown: {_some(texts)}")
        return Report(tuple(findings), unverified=unverified, approximated=tuple(approximated))


def warming_up(project: Project, pool: Pool, seconds: float) -> list[Coroutine[Any, Any, Any]]:
    """Has two workers load the searches for a large home, while that is still being expanded."""
    if sum(rule.is_automation for rule in project.rules) < _WORTH_TWO_WORKERS:
        return []
    modules = ("workbench.engine.interactions.jobs", "workbench.engine.abstraction.symbolic.search")
    return [pool.run(Prepare(modules), seconds) for _ in range(min(2, pool.limits.workers))]


def _has_timed_answers(project: Project) -> bool:
    """Whether a machine that waits can be moved by a level-triggered rule, so that the two may loop over time."""
    clocks = {each.var for each in project.variables if each.type == "clock"}
    arrows = [each for machine in project.machines for each in machine.transitions]
    tested = {var for each in arrows for var in variables_in(each.guard)}
    if clocks.isdisjoint(tested) and all(each.after is None for each in arrows):
        return False
    influence = Influence(project)
    return any(
        not tested.isdisjoint(influence.of_rule(rule)) or any(isinstance(step, Raise) for step in flatten(rule.then))
        for rule in project.rules
    )


def _stopped(so_far: Report, reason: Reason, message: str) -> Report:
    """The report of progress with this reason for the rules that it had not got to, which it calls late."""
    entries = (
        replace(each, reason=reason, message=message) if each.reason == "timeout" else each for each in so_far.undecided
    )
    return replace(so_far, unverified=tuple(entries))


def _assumptions(automations: list[Rule]) -> Iterator[str]:
    if not automations:
        return
    yield "Devices answer at once, and a cascade without waits ends before the next outside event."
    yield "No device appears under two names."
    triggers = [each for rule in automations for each in triggers_of(rule)]
    steps = (step for rule in automations for step in flatten(rule.then))
    if any(getattr(each, "hold", 0) != 0 for each in triggers) or any(
        isinstance(each, Await | Delay) for each in steps
    ):
        yield "Two waits that different outside events started never end at the very same instant."
    nodes = (node for rule in automations for each in rule_expressions(rule) for node in walk(each))
    if any(isinstance(each, At) and each.origin != "midnight" for each in triggers) or any(
        isinstance(node, Var) and node in CALENDAR[2:] for node in nodes
    ):
        yield "The sun rises before noon and sets between noon and midnight, at the same times each day."


def _some(texts: list[str]) -> str:
    more = len(texts) - _MOST_SHOWN
    return "; ".join(texts[:_MOST_SHOWN]) + (f"; and {more} more" if more > 0 else "")
