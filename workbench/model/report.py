"""The outcome of a verification."""

from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import force_setattr, replace

from workbench.model.disturbances import Disturbance
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.regions import Region
from workbench.model.traces import SearchNode, Trace

Verdict: TypeAlias = Literal["clean", "conflicts", "unverified"]
Reason: TypeAlias = Literal[
    "bad_input",
    "unsupported",
    "possible",
    "timeout",
    "cancelled",
    "crash",
    "reply_too_large",
    "limit",
    "missing_engine",
]


class Undecided(Struct, frozen=True):
    reason: Reason
    message: str
    rules: tuple[str, ...] = ()
    subject: Ref | None = None
    of_finding: bool = False  # It stands for a possible error. `Report` makes these itself.


class PropertyResult(Struct, frozen=True):
    id: str
    status: Literal["holds", "violated", "unverified"]
    message: str
    traces: tuple[Trace, ...] = ()  # Counterexamples, or the witnesses of `reachable`.
    reachable: bool | None = None  # Whether the target, bad state or deadlock is reached for some parameter values.
    exact: bool = False  # The search was complete, so `region` is the whole of it.
    region: Region | None = None  # The parameter values for which it is reached.
    states: int = 0
    depth: int = 0
    graph: tuple[SearchNode, ...] = ()  # What the search explored around the first trace.
    disturbances: tuple[Disturbance, ...] = ()  # The fewest that a violation in a home needs.
    culprits: tuple[Disturbance, ...] = ()  # Without these it holds, if that was proved.


class Statistics(Struct, frozen=True):
    partitions: int = 0
    largest_partition: int = 0
    pairs_checked: int = 0
    pairs_skipped: int = 0


class Progress(Struct, frozen=True):
    text: str
    done: int = 0
    total: int = 0  # Zero when it is not known.
    partial: PropertyResult | None = None  # What a search has found so far, in case it is cancelled.
    so_far: "Report | None" = None  # The same for a check that gives findings, with the rules that are still open.


class Report(Struct, frozen=True):
    findings: tuple[Finding, ...] = ()
    properties: tuple[PropertyResult, ...] = ()
    unverified: tuple[Undecided, ...] = ()
    approximated: tuple[str, ...] = ()  # What was treated as unknown, so that every outcome was explored.
    rules: tuple[str, ...] = ()  # The ids of all the project's rules.
    statistics: Statistics = Statistics()
    duration_s: float = 0.0
    assumptions: tuple[str, ...] = ()  # Facts about the world on which the verdict rests, each a sentence.

    def __post_init__(self) -> None:
        """Marks the rules or the property of each possible error as unverified, for as long as it blocks."""
        possible = [each for each in self.findings if not each.certain]
        stated = self.undecided
        if not possible and len(stated) == len(self.unverified):
            return
        force_setattr(self, "unverified", (*stated, *(_as_undecided(each) for each in possible if each.blocks)))
        claims = {ref.id for each in possible if each.kind == "property_violated" for ref in each.elements}
        results = (replace(each, status="unverified") if each.id in claims else each for each in self.properties)
        force_setattr(self, "properties", tuple(results))

    def __repr__(self) -> str:
        # `asyncio.run` prints its result into an error that it then discards, which takes seconds for a large report.
        return f"<Report: {self.status}, {len(self.findings)} findings, {len(self.unverified)} undecided>"

    @property
    def status(self) -> Verdict:
        if any(finding.blocks and finding.certain for finding in self.findings):
            return "conflicts"
        return "unverified" if self.unverified else "clean"

    @property
    def undecided(self) -> tuple[Undecided, ...]:
        """The entries of `unverified` that do not repeat a finding."""
        return tuple(each for each in self.unverified if not each.of_finding)

    @property
    def withheld(self) -> list[str]:
        """The rules that an export must leave out.

        Both sides of a conflict are among them, since nothing says which was meant.
        """
        blocked = self._blocked()
        return [rule for rule in self.rules if rule in blocked]

    @property
    def admitted(self) -> list[str]:
        blocked = self._blocked()
        return [rule for rule in self.rules if rule not in blocked]

    def _blocked(self) -> set[str]:
        blocked = {rule for finding in self.findings if finding.blocks for rule in finding.rules + finding.implicated}
        return blocked.union(*(entry.rules for entry in self.unverified))


def all_open(project: Project, reason: Reason, message: str) -> Report:
    """The report of a run that has decided no rule."""
    rules = tuple(rule.id for rule in project.rules)
    return Report(unverified=(Undecided(reason, message, rules),), rules=rules)


def _as_undecided(finding: Finding) -> Undecided:
    claim = next((ref for ref in finding.elements if ref.kind == "property"), None)
    return Undecided("possible", finding.explanation, finding.rules + finding.implicated, claim, of_finding=True)
