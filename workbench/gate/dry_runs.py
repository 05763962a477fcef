"""Dry runs: what a change would add and resolve, before it is made."""

from collections.abc import Iterable

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.verifier import DEFAULT_TIMEOUT
from workbench.formats.files import refusal
from workbench.gate.baselines import FindingChanges, changes_in, difference, pruned, snapshot
from workbench.gate.gaps import is_lasting
from workbench.gate.gate import Gate, Run
from workbench.gate.inputs import Origin
from workbench.gate.merging import merged
from workbench.gate.weakening import Weakening, weakenings
from workbench.language.plurals import counted
from workbench.language.printing import quote
from workbench.model.findings import Finding
from workbench.model.home import Home
from workbench.model.project import Project
from workbench.model.report import Undecided, Verdict
from workbench.workers.jobs import OnProgress


class DryRun(Struct, frozen=True):
    """The verdicts before and after a change, and what stands in the way of applying it."""

    before: Run
    after: Run
    findings: FindingChanges
    errors: tuple[Finding, ...]  # Those that block now and did not before.
    undecided: tuple[Undecided, ...]  # What stands in the way of saying that the change adds no error.
    added: tuple[str, ...]
    changed: tuple[str, ...]
    removed: tuple[str, ...]
    weakenings: tuple[Weakening, ...] = ()
    allowed: frozenset[str] = frozenset()  # The names of the weakenings that have consent.

    @property
    def unconsented(self) -> list[Weakening]:
        return [each for each in self.weakenings if each.name not in self.allowed]

    def allowing(self, names: Iterable[str]) -> "DryRun":
        """The dry run with consent to these weakenings. Raises ProblemsError for a name that none has."""
        allowed = frozenset(names)
        if strays := sorted(allowed.difference(each.name for each in self.weakenings)):
            raise refusal(", ".join(strays), "the change weakens nothing of this name")
        return replace(self, allowed=allowed)

    @property
    def applied(self) -> Project:
        """The changed project, whose baseline no longer lets through what the change has mended."""
        return pruned(self.after.project, self.after.report)

    @property
    def status(self) -> Verdict:
        """The verdict on the change alone: faults that were there before do not count."""
        if any(each.certain for each in self.errors):
            return "conflicts"
        return "unverified" if self.errors or self.undecided or self.unconsented else "clean"

    @property
    def replaced(self) -> list[str]:
        before, after = self.before.project, self.after.project
        kinds = (("machine", before.machines, after.machines), ("property", before.properties, after.properties))
        return [f"{kind} {quote(each.id)}" for kind, old, new in kinds for each in old if each not in new]

    @property
    def extent(self) -> str:
        rules = (
            f"{counted(len(self.added), 'rule')} added, {len(self.changed):,} changed, {len(self.removed):,} removed."
        )
        return " ".join([rules, *(f"The {each} is replaced." for each in self.replaced)])

    @property
    def returned(self) -> list[Finding]:
        """Errors that are not new as findings, such as one whose acceptance the change undoes."""
        new = set(self.findings.new)
        return [finding for finding in self.errors if finding not in new]

    @property
    def objections(self) -> list[str]:
        needing_consent = [f"{each.message} That needs consent to {quote(each.name)}." for each in self.unconsented]
        return [each.explanation for each in self.errors] + [each.message for each in self.undecided] + needing_consent


def changed_project(
    project: Project, batches: Iterable[Project] = (), remove: Iterable[str] = (), *, exclusive: bool = False
) -> Project:
    """The project with the batches merged in and the named rules removed.

    With `exclusive`, only the batches' rules stay. Raises ProblemsError.
    """
    gone = set(remove)
    if missing := gone.difference(rule.id for rule in project.rules):
        raise refusal("", f"there is no rule {', '.join(map(repr, sorted(missing)))} to remove")
    batches = list(batches)
    if exclusive:
        gone |= {rule.id for rule in project.rules}.difference(rule.id for each in batches for rule in each.rules)
    rules = tuple(rule for rule in project.rules if rule.id not in gone)
    project = replace(project, rules=rules, sources=tuple(each for each in project.sources if each.rule not in gone))
    home = project.home
    for batch in batches:
        project = merged(project, replace(batch, home=_news_in(batch.home, home)), overwrite=True)
    return project


def _news_in(read: Home, known: Home) -> Home:
    """The scripts and entities in which a batch differs from the project's home.

    A batch is read with the project's home, and must not put back what an earlier batch has changed there.
    """
    scripts = tuple(script for script in read.scripts if script not in known.scripts)
    entities = {name: each for name, each in read.entities.items() if known.entities.get(name) != each}
    return replace(read, scripts=scripts, entities=entities)


async def dry_run(
    gate: Gate,
    project: Project,
    proposed: Project,
    origin: Origin,
    timeout: float = DEFAULT_TIMEOUT,
    on_progress: OnProgress | None = None,
) -> DryRun:
    before = await gate.run(project, origin, timeout, on_progress, record=False)
    after = await gate.run(proposed, replace(origin, text=None), timeout, on_progress, record=False)
    return await gate.verifier.compute(_compared, before, after)


def _compared(before: Run, after: Run) -> DryRun:
    def blocking(run: Run) -> list[Finding]:
        return [finding for finding in run.report.findings if finding.blocks]

    findings = changes_in(snapshot(before.project, before.report.findings), after.project, after.report)
    errors = difference(snapshot(before.project, blocking(before)), after.project, blocking(after)).new
    old, new = ({rule.id: rule for rule in run.project.authored} for run in (before, after))
    added = tuple(name for name in new if name not in old)
    changed = tuple(name for name, rule in new.items() if old.get(name, rule) != rule)
    # A gap that was there before is no fault of the change. A timeout or a crash may hide one, however often it came.
    old_gaps = {each for each in before.report.unverified if is_lasting(each)}
    touched = {*added, *changed}
    undecided = tuple(e for e in after.report.undecided if e not in old_gaps or not touched.isdisjoint(e.rules))
    removed = tuple(name for name in old if name not in new)
    weaker = weakenings(before.project, after.project, before.report, after.report)
    return DryRun(before, after, findings, errors, undecided, added, changed, removed, weaker)
