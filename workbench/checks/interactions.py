"""Has the workers check what automations, level-triggered rules and machines do to one another."""

from collections import defaultdict
from collections.abc import Callable, Coroutine, Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from workbench.checks.property_decisions import GRACE_S
from workbench.ir.lower.home.wording import with_runs_named, without_stand_ins
from workbench.ir.slicing import part_of
from workbench.language.printing import shortened
from workbench.model.events import CALENDAR, At
from workbench.model.expressions import AUTHORS_SCOPES, FALSE, Unknown, Value, Var, variables_in, walk
from workbench.model.findings import Finding
from workbench.model.folding import with_rest_folded
from workbench.model.footprints import Influence, every_step, reads, rule_expressions, triggers_of
from workbench.model.misfits import Misfits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Progress, Reason, Report, Undecided
from workbench.model.rules import Rule
from workbench.model.steps import Await, Delay, Raise, Script, Write, flatten
from workbench.workers.batching import all_of_them
from workbench.workers.interactions import FindInteractions, Share
from workbench.workers.jobs import WorkerError
from workbench.workers.pool import Pool
from workbench.workers.searches import Prepare

_MOST_SHOWN = 3
_WARNINGS = ("state_cascade", "state_env_cascade", "redundant", "never_fires", "stale_override")
_WORTH_TWO_WORKERS = 30  # Rules.


class Remembered:
    """The last project whose checks all ended, and what they found."""

    def __init__(self) -> None:
        self.project: Project | None = None
        self.parts: dict[Share, Report] = {}


class Interactions:
    """One run of the checks for races, loops and their warnings.

    What has been found stays here when a run is cancelled. The project is an expanded one.
    """

    def __init__(self, project: Project, pool: Pool, remembered: Remembered) -> None:
        self._automations = [rule for rule in project.rules if rule.is_automation and rule.enabled]
        undoes = any(each.change != "sets" and isinstance(each.cause, Write) for each in project.effects)
        self._is_needed = bool(self._automations or (project.rules and (undoes or _has_timed_answers(project))))
        self._project = project
        self._titles = {rule.id: rule.title for rule in project.rules}
        self._pool = pool
        self._remembered = remembered
        self._parts: dict[Share, Report] = {}
        # The count does not go by that of the workers, since each share has an allowance of effort.
        count = 2 if len(self._automations) >= _WORTH_TWO_WORKERS else 1
        self._shares = [Share(index, count) for index in range(count)]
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
            ended = await all_of_them(
                self._ask(FindInteractions(project, seconds, each), tell) for each in self._shares
            )
            if all(ended) and all(each.reason != "timeout" for part in self._parts.values() for each in part.undecided):
                remembered.project, remembered.parts = project, self._parts
        self._has_ended = True

    def report(self, reason: Reason = "timeout", message: str = "") -> Report:
        """The report so far. If the run has not ended, the rules that are still open are undecided for this reason."""
        if self._report is None:
            shares = (self._parts.get(each) for each in self._shares if self._is_needed)
            parts = [each if self._has_ended and each else self._stopped(each, reason, message) for each in shares]
            searched = with_rest_folded(each for part in parts for each in part.findings)
            parts += map(self._limits_of, self._automations)
            self._report = Report(
                tuple(map(_worded, searched)),
                unverified=_joined(each for part in parts for each in part.undecided),
                approximated=tuple(dict.fromkeys(each for part in parts for each in part.approximated)),
                assumptions=tuple(_assumptions(self._automations, self._project)),
            )
        return self._report

    async def _ask(self, job: FindInteractions, tell: Callable[[Progress], None]) -> bool:
        """Runs the job, and says whether it came to its end."""

        def heard(progress: Progress) -> None:
            self._parts |= {job.share: progress.so_far} if progress.so_far else {}
            tell(Progress(progress.text))

        try:
            self._parts[job.share] = await self._pool.run(job, job.seconds + GRACE_S, heard)
        except WorkerError as error:
            self._parts[job.share] = self._stopped(self._parts.get(job.share), error.reason, error.message)
            return False
        return True

    def _stopped(self, so_far: Report | None, reason: Reason, message: str) -> Report:
        """A share's last report of progress, with this reason for the rules that it had not got to.

        The report calls those late. It does not count the questions for warnings, which a project may make errors.
        """
        severities = self._project.settings.severities
        counts_all = not any(kind in _WARNINGS and severity == "error" for kind, severity in severities)
        if so_far and counts_all and (so_far.undecided or reason in ("timeout", "cancelled")):
            entries = (
                replace(each, reason=reason, message=message) if each.reason == "timeout" else each
                for each in so_far.undecided
            )
            return replace(so_far, unverified=tuple(entries))
        names = tuple(dict.fromkeys(rule.origin or rule.id for rule in self._project.rules if not rule.passive))
        return Report(so_far.findings if so_far else (), unverified=(Undecided(reason, message, names),))

    def _limits_of(self, rule: Rule) -> Report:
        """What the model leaves out of the rule, and what it takes as unknown."""
        name = rule.origin or rule.id
        title = self._titles.get(name, name)
        reasons = [gap.reason for gap in rule.open_gaps(self._project.effects)] if rule.gaps else []
        if any(isinstance(step, Script) for step in flatten(rule.then)):
            reasons.append("its script may do anything")
        told = f"{title}: {_some(reasons).removeprefix(f'{title}: ')}."
        unverified = (Undecided("unsupported", told, (name,), Ref("rule", name)),) if reasons else ()
        approximated = [f"{title}: left out ({gap.accepted}): {gap.reason}" for gap in rule.gaps if gap.accepted]
        nodes = (node for each in rule_expressions(rule) for node in walk(each))
        unknowns = dict.fromkeys(node.text for node in nodes if isinstance(node, Unknown))
        if texts := list(dict.fromkeys(shortened(without_stand_ins(each)) for each in unknowns)):
            approximated.append(f"{title}: unknown: {_some(texts)}")
        return Report(unverified=unverified, approximated=tuple(approximated))


def warming_up(project: Project, pool: Pool, seconds: float) -> list[Coroutine[Any, Any, Any]]:
    """Has two workers load the searches for a large home, while that is still being expanded."""
    if sum(rule.is_automation for rule in project.rules) < _WORTH_TWO_WORKERS:
        return []
    modules = (
        "workbench.engine.interactions.jobs",
        "workbench.engine.abstraction.symbolic.search",
        "workbench.engine.smt",
    )
    return [pool.run(Prepare(modules), seconds) for _ in range(min(2, pool.limits.workers))]


def _has_timed_answers(project: Project) -> bool:
    """Whether level-triggered rules can loop over time, through a clock or through a machine that waits."""
    clocks = {each.var for each in project.variables if each.type == "clock"}
    if clocks and any(not clocks.isdisjoint(reads(rule)) for rule in project.rules):
        return True
    arrows = [each for machine in project.machines for each in machine.transitions]
    tested = {var for each in arrows for var in variables_in(each.guard)}
    if clocks.isdisjoint(tested) and all(each.after is None for each in arrows):
        return False
    influence = Influence(project)
    return any(
        not tested.isdisjoint(influence.of_rule(rule)) or any(isinstance(step, Raise) for step in flatten(rule.then))
        for rule in project.rules
    )


def _worded(finding: Finding) -> Finding:
    start = f"{len(finding.rules)} rules have further findings like this one: " if finding.folded else ""
    return replace(finding, message=start + with_runs_named(without_stand_ins(finding.message), finding.variable))


def _joined(entries: Iterable[Undecided]) -> tuple[Undecided, ...]:
    """The entries, with those that differ only in their rules as one."""
    rules: dict[Undecided, dict[str, None]] = defaultdict(dict)
    for entry in entries:
        rules[replace(entry, message=without_stand_ins(entry.message), rules=())].update(dict.fromkeys(entry.rules))
    return tuple(replace(entry, rules=tuple(names)) for entry, names in rules.items())


def _assumptions(automations: list[Rule], project: Project) -> Iterator[str]:
    if not automations:
        return
    yield "Devices answer at once, and a cascade without waits ends before the next outside event."
    yield "No device appears under two names."
    if any(each.change != "sets" for each in project.effects):
        yield "A reading that effects push only one way comes to rest."
    if not project.is_home and _may_leave_a_declaration(project):
        yield "In a race or a loop, a write that leaves its variable's type or range is neither refused nor clamped."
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


def _may_leave_a_declaration(project: Project) -> bool:
    """Whether a computed or copied value is written where a range holds, or a type that it may not have."""
    declared, misfits = (
        {each.var: each for each in project.variables if each.var.scope in AUTHORS_SCOPES},
        Misfits(project),
    )
    writes = (step for step in every_step(project) if isinstance(step, Write))
    return any(
        target.low is not None or target.high is not None or misfits.test(target, write.value) != FALSE
        for write in writes
        if not isinstance(write.value, Value | Unknown) and (target := declared.get(write.target))
    )


def _some(texts: list[str]) -> str:
    more = len(texts) - _MOST_SHOWN
    return "; ".join(texts[:_MOST_SHOWN]) + (f"; and {more} more" if more > 0 else "")
