"""Reports for people at a terminal, in the `file:line: severity: message` form that editors can follow."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from textwrap import indent

from workbench.gate.acceptances import acceptances_by_finding, in_force
from workbench.gate.baselines import FindingChanges, since_baseline
from workbench.gate.gate import Run
from workbench.gate.reports.common import Locator, by_urgency, gap_handles, handle, name_of, overall, printable, summary
from workbench.language.narration import narrate
from workbench.language.plurals import counted
from workbench.model.expectations import CASCADES, EVADED, Acceptance
from workbench.model.findings import Finding
from workbench.model.folding import unfolded

SHOWN = 100
_TONES = {
    **dict.fromkeys(("error", "conflicts", "violated", "new"), "1;31"),
    **dict.fromkeys(("warning", "unverified", "undecided", "unchecked", "not resolved", "weakens"), "1;33"),
    **dict.fromkeys(("clean", "holds", "resolved", "modelled"), "1;32"),
}


class Terminal:
    def __init__(self, *, colour: bool = False, everything: bool = False) -> None:
        self._colour = colour
        self._limit = None if everything else SHOWN

    def runs(self, runs: Sequence[Run]) -> str:
        blocks = ["\n".join(self._run(run)) for run in runs]
        if len(runs) > 1:
            clean = sum(run.status == "clean" for run in runs)
            blocks.append(self.line("", overall(runs), f"{clean} of {len(runs)} inputs are clean, each on its own"))
        return "\n\n".join(blocks)

    def difference(self, change: FindingChanges, locator: Locator | None = None) -> str:
        new = (self._finding(each, locator, "new") for each in by_urgency(change.new)[: self._limit])
        resolved = (self.line("", "resolved", f"{e.message} [{e.kind}]") for e in change.resolved[: self._limit])
        evaded = (self.line("", "not resolved", f"{each.message} {EVADED}") for each in change.evaded)
        lines = [*new, *self._rest(change.new), *resolved, *self._rest(change.resolved), *evaded, _tally(change)]
        return "\n".join(lines)

    def listed(self, texts: Sequence[str]) -> str:
        return "\n".join([*(f"  {_one_line(text)}" for text in texts[: self._limit]), *self._rest(texts)])

    def line(self, place: str, word: str, text: str) -> str:
        tone = _TONES.get(word) or _TONES.get(word.rpartition(" ")[2], "1;36")
        marked = f"\x1b[{tone}m{word}\x1b[0m" if self._colour else word
        return (f"{_one_line(place)}: " if place else "") + f"{marked}: {_one_line(text)}"

    def _run(self, run: Run) -> Iterator[str]:
        report, locator = run.report, Locator(run)
        notes = [str(note) for note in run.imported.notes] if run.imported else []
        yield from self._capped("note", notes)
        yield from self._capped("approximated", report.approximated)
        yield from self._capped("assumed", report.assumptions)
        singles = unfolded(report.findings)
        lapsed = {
            singles[position]: each
            for position, each in acceptances_by_finding(run.project, singles).items()
            if not in_force(each)
        }
        shown = [each for each in report.findings if each.severity != "info" or self._limit is None]
        for finding in by_urgency(shown)[: self._limit]:
            state = "" if run.project.baseline is None else "known" if finding.known else "new"
            yield self._finding(finding, locator, state) + _lapse(finding, lapsed)
        yield from self._rest(shown)
        if quiet := len(report.findings) - len(shown):
            yield self.line("", "info", f"{counted(quiet, 'finding')} for information only; --all shows them.")
        if cascades := sum(each.blocks and each.kind in CASCADES for each in report.findings):
            advice = "If rules are meant to set each other off, give --allow-cascades; loops stay errors."
            yield self.line("", "note", f"Cascades make {counted(cascades, 'error')}. {advice}")
        if first := next((each for each in by_urgency(shown) if not each.accepted), None):
            advice = f"`workbench explain INPUT {handle(first)}` shows a finding's example and what to do about it."
            yield self.line("", "note", advice)
        gaps = gap_handles(run)
        for entry in report.undecided[: self._limit]:
            place = locator.text(entry) if run.imported else ""  # Otherwise the message begins with its place.
            yield self.line(
                place, "undecided", f"{entry.message} [{f'gap {gaps[entry]}' if entry in gaps else entry.reason}]"
            )
        yield from self._rest(report.undecided)
        for result in report.properties:
            yield self.line(f"property {result.id}", result.status, result.message)
            for trace in result.traces if result.status != "holds" or self._limit is None else ():
                yield indent(printable(narrate(trace)), "    ")
        if run.project.baseline is not None:
            yield "Against the baseline: " + _tally(since_baseline(run.project, report))
        timing = "cached" if run.receipt.cached else f"{report.duration_s:.2f} s"
        yield self.line(name_of(run), run.status, f"{summary(run)} ({timing})")

    def _finding(self, finding: Finding, locator: Locator | None, state: str) -> str:
        word = "accepted" if finding.accepted else f"{state} {finding.label}".strip()
        reason = f" Reason: {finding.accepted}" if finding.accepted else ""
        text = f"{finding.explanation}{reason} [{finding.kind} {handle(finding)}]"
        return self.line(locator.text(finding) if locator else "", word, text)

    def _capped(self, word: str, texts: Sequence[str]) -> Iterable[str]:
        """A few lines of remarks, which must not push the findings off the screen."""
        limit = self._limit and self._limit // 10
        return [*(self.line("", word, text) for text in texts[:limit]), *self._rest(texts, limit)]

    def _rest(self, entries: Sequence[object], limit: int | None = None) -> list[str]:
        hidden = len(entries) - (limit or self._limit or len(entries))
        return [f"... and {hidden:,} more; --all shows them."] if hidden > 0 else []


def _lapse(finding: Finding, lapsed: Mapping[Finding, Acceptance]) -> str:
    """The remark for a finding whose acceptance is no longer in force, or that of some of its parts."""
    ends = [lapsed[each].expires for each in unfolded([finding]) if each in lapsed]
    if not ends:
        return ""
    subject = f"the acceptance of {len(ends)} of them" if finding.parts else "its acceptance"
    last = max(filter(None, ends), default=None)
    return f" ({subject} {f'ended on {last}' if last else 'has no date'})"


def _tally(change: FindingChanges) -> str:
    return f"{counted(len(change.new), 'new finding')}, {len(change.resolved):,} resolved, {len(change.known):,} known."


def _one_line(text: str) -> str:
    return printable(text).replace("\n", "\\n")
