"""Runs the experiment of each suspicion, and turns the run that it finds into a timeline of the real rules."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from workbench.checks.pitfalls.bad_targets import bad_targets
from workbench.checks.pitfalls.dead_waits import dead_waits
from workbench.checks.pitfalls.home_index import HomeIndex
from workbench.checks.pitfalls.left_on import left_on
from workbench.checks.pitfalls.reconnects import reconnects
from workbench.checks.pitfalls.shadowing import shadowed_branches
from workbench.checks.pitfalls.snapshots import overwritten_snapshots
from workbench.checks.pitfalls.suspicions import Suspicion
from workbench.checks.property_decisions import GRACE_S
from workbench.ir.ghosts import FOUND, MONITOR, with_ghosts
from workbench.ir.lower.home.wording import without_stand_ins
from workbench.language.plurals import listing
from workbench.language.printing import shortened
from workbench.model.disturbances import Circumstances
from workbench.model.events import has_entity_id
from workbench.model.expressions import Var
from workbench.model.findings import KINDS, Finding
from workbench.model.footprints import reads, triggers_of, writes
from workbench.model.outcomes import Outcome, Shown, Unsettled
from workbench.model.project import Project
from workbench.model.report import Report, Undecided
from workbench.model.rules import Rule
from workbench.model.steps import Atomic, Branch, Invoke, Raise, Step, Write, with_blocks
from workbench.model.traces import Move, Scenario, Trace
from workbench.workers.jobs import WorkerError
from workbench.workers.pitfalls import RunExperiments
from workbench.workers.pool import Pool
from workbench.workers.searches import Simulate
from workbench.workers.threads import in_thread

_SOURCES = (bad_targets, left_on, reconnects, dead_waits, shadowed_branches, overwritten_snapshots)
_TRIES = 2


class Experiment(NamedTuple):
    suspicion: Suspicion
    entities: list[str]  # Those of all the suspicions that it stands for.
    project: Project


class Pitfalls:
    """One run of the checks for pitfalls.

    What the text alone proves stays here when a run is cancelled. `core` is the expansion of `authored`.
    """

    def __init__(self, authored: Project, core: Project, pool: Pool) -> None:
        self._authored = authored
        self._core = core
        self._pool = pool
        self._errors = {kind for kind, severity in authored.settings.severities if severity == "error"}
        self._outcomes: list[tuple[Experiment, Outcome]] = []

    async def run(self, seconds: float) -> None:
        planned = await in_thread(experiments_in, self._authored, self._core)
        self._outcomes = [(each, Unsettled("timeout")) for each in planned]
        asked = [(each.project, each.suspicion.kind in self._errors) for each in planned]
        try:
            outcomes = await self._pool.run(RunExperiments(asked, seconds), seconds + GRACE_S) if asked else []
        except WorkerError as error:
            outcomes = [Unsettled(error.reason)] * len(planned)
        self._outcomes = list(zip(planned, outcomes, strict=True))

    def report(self) -> Report:
        """The findings so far.

        A suspicion that is neither shown nor refuted counts only if the project makes an error of its kind.
        """
        causes: dict[Hashable, list[tuple[Experiment, Shown | None]]] = defaultdict(list)
        undecided = []
        for each, outcome in self._outcomes:
            suspicion, shown = each.suspicion, outcome if isinstance(outcome, Shown) else None
            is_error = suspicion.kind in self._errors
            if suspicion.evident or (shown and (is_error or not (shown.unknowns and suspicion.needs_certainty))):
                causes[_cause_of(suspicion)].append((each, shown))
            elif is_error and isinstance(outcome, Unsettled):
                message = f"This is neither shown nor ruled out: {_message([each])}"
                undecided.append(Undecided(outcome.reason, message, suspicion.rules))
        assumptions = self._core.home.assumptions
        return Report(tuple(map(_finding, causes.values())), unverified=tuple(undecided), assumptions=assumptions)


def experiments_in(authored: Project, core: Project) -> list[Experiment]:
    """The experiments for a home's suspicions. The first few entities of one cause and source stand for all."""
    home = HomeIndex(authored, core)
    alike: dict[Hashable, dict[Var | None, Suspicion]] = defaultdict(dict)
    for suspicion in (each for source in _SOURCES for each in source(home)):
        alike[_cause_of(suspicion), suspicion.source].setdefault(suspicion.variable, suspicion)
    return [
        Experiment(each, [var.owner for var in group if var], _experiment(home, each))
        for group in alike.values()
        for each in list(group.values())[:_TRIES]
    ]


def _cause_of(suspicion: Suspicion) -> Hashable:
    return suspicion.kind, suspicion.rules, suspicion.cause or suspicion.wording("", "")


def _message(experiments: list[Experiment]) -> str:
    entities = [name for each in experiments for name in each.entities]
    sources = " or ".join(dict.fromkeys(each.suspicion.source for each in experiments))
    return without_stand_ins(experiments[0].suspicion.wording(listing(entities or [""]), sources))


def _finding(outcomes: list[tuple[Experiment, Shown | None]]) -> Finding:
    (suspicion, _, _), shown = min(outcomes, key=lambda each: bool(each[1] and each[1].unknowns))
    unknowns = tuple(map(shortened, shown.unknowns)) if shown and not suspicion.evident else ()
    return Finding(
        suspicion.kind,
        KINDS[suspicion.kind].severity,
        _message([each for each, _ in outcomes]),
        suspicion.rules,
        suspicion.variable,
        example=_portable(shown.example) if shown else None,
        certain=not unknowns,
        unknowns=unknowns,
        cause=suspicion.cause,
    )


async def timeline_of(authored: Project, core: Project, finding: Finding, pool: Pool, seconds: float) -> Trace | None:
    if finding.example is None:
        return None
    home = HomeIndex(authored, core)
    rules = [each for rule in home.automations if rule.id in finding.rules for each in home.family(rule)]
    part = replace(_project_of(core, home.with_bystanders(rules)), circumstances=Circumstances())
    trace = (await pool.run(Simulate(part, finding.example), seconds)).trace
    return replace(trace, ending=finding.message)


def _experiment(home: HomeIndex, suspicion: Suspicion) -> Project:
    rules = _essential(home.with_bystanders(list(suspicion.experiment())))
    allowed = suspicion.disturbances
    controlled = [] if "by_hand" in allowed else [var for rule in rules for var in writes(rule) if has_entity_id(var)]
    circumstances = Circumstances(
        "dropout" in allowed, "restart" in allowed, frozenset([*controlled, *suspicion.steady])
    )
    return with_ghosts(replace(_project_of(home.core, rules), circumstances=circumstances))


def _project_of(core: Project, rules: Sequence[Rule]) -> Project:
    used = {var for rule in rules for var in (*reads(rule), *writes(rule))}
    return Project(rules=tuple(rules), variables=tuple(each for each in core.variables if each.var in used))


def _essential(rules: Sequence[Rule]) -> list[Rule]:
    """The rules without the steps that none of them can tell from doing nothing."""
    heard = {getattr(trigger, "name", "") for rule in rules for trigger in triggers_of(rule)}

    def kept(steps: Iterable[Step], read: set[Var]) -> Iterator[Step]:
        for step in steps:
            match step := with_blocks(step, lambda block: kept(block, read)):
                case Invoke() | Branch(then=(), otherwise=()) | Atomic(()):
                    pass
                case Write(target) if target not in read:
                    pass
                case Raise(event) if event not in heard:
                    pass
                case _:
                    yield step

    read: set[Var] = set()
    while read != (read := {FOUND, *(var for rule in rules for var in reads(rule))}):
        rules = [replace(rule, then=tuple(kept(rule.then, read))) for rule in rules]
    return list(rules)


def _portable(scenario: Scenario) -> Scenario:
    """The run as the rules make it without their ghosts. Playing it fills in the ends of timers."""
    moves: list[Move] = []
    for move in scenario.moves:
        if move.kind == "delay" and moves and moves[-1].kind == "delay":
            moves[-1] = replace(move, delay=moves[-1].delay + move.delay)
        elif move.kind != "fire":
            moves.append(move)
        elif move.fired and not move.fired[0].id.startswith(MONITOR):
            moves.append(replace(move, event=""))
        elif not move.fired and move.event.startswith("wait ") and MONITOR not in move.event:
            moves.append(move)  # Only the run says when a wait of unknown length ends.
    return Scenario(tuple(each for each in scenario.start if each[0].owner != MONITOR), tuple(moves))
