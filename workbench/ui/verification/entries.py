"""Everything that a report has to say, as one list, and the marks that follow from it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, groupby
from operator import attrgetter
from typing import Literal, TypeAlias

from msgspec import Struct
from msgspec.structs import replace

from workbench.language.printing import show_variable
from workbench.model.findings import KINDS, PITFALLS, Finding, FindingKind, Severity
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Reason, Report, Undecided
from workbench.ui.document import Marks

Category: TypeAlias = Literal["invalid", "error", "undecided", "warning", "info"]

CATEGORIES: tuple[Category, ...] = ("invalid", "error", "undecided", "warning", "info")  # The most pressing first.
_REASONS: dict[Reason, str] = {
    "bad_input": "waits for valid input",
    "unsupported": "not supported",
    "possible": "possible error",
    "timeout": "out of time",
    "cancelled": "cancelled",
    "crash": "a worker crashed",
    "reply_too_large": "answer too large",
    "limit": "limit reached",
    "missing_engine": "engine missing",
}
# The check while editing does not look for these, so its silence on them means nothing.
_SEARCHED: tuple[FindingKind, ...] = (
    "property_violated",
    "loop",
    "time_lock",
    "project_check",
    "vacuous",
    "missing_capability",
    "exfiltration_path",
    *PITFALLS,
)
_MARKS: dict[Category, Severity] = {
    "invalid": "error",
    "error": "error",
    "undecided": "warning",
    "warning": "warning",
    "info": "info",
}
_CUT_SHORT = "The check while editing stops after a few seconds. Press F5 to check the rest."
_MESSAGES_PER_MARK = 3


class Entry(Struct, frozen=True, gc=False):
    """A finding, an input problem, something undecided or an approximation."""

    category: Category
    title: str
    message: str
    refs: tuple[Ref, ...] = ()
    finding: Finding | None = None
    variable: str = ""
    note: str = ""  # Its standing in a word: accepted, known, new.
    outdated: bool = False  # Carried over from a Verify of an earlier version of the project.
    search_text: str = ""
    cause: str = ""  # The first rule or machine that it is about.
    held: tuple[str, ...] = ()  # The rules that are withheld because it is undecided.
    reason: Reason | None = None  # Why it is undecided.

    def is_same_as(self, other: object) -> bool:
        """Whether it says the same of a later version of the project, although the example may differ."""
        if not isinstance(other, Entry) or self.variable != other.variable:
            return False
        return (self.title, self.refs) == (other.title, other.refs) and (
            self.finding is not None or self.message == other.message
        )


class DisplayedReport(Struct, frozen=True):
    """A report, prepared for display."""

    project: Project
    report: Report
    is_verdict: bool  # False for the check while editing.
    entries: tuple[Entry, ...]
    counts: Counter[Category]
    marks: Marks
    withheld: int
    accepted: int


def outcome_of(
    project: Project,
    report: Report,
    *,
    is_verdict: bool,
    earlier: Report | None = None,
    last: DisplayedReport | None = None,
) -> DisplayedReport:
    """Prepares a report for display.

    What only a search finds is carried over from `earlier`. The entries of `last` are used again where they fit.
    """
    has_baseline = project.baseline is not None
    fits = last is not None and (last.project.baseline is not None) == has_baseline
    # An edit leaves most findings the very objects that they were.
    made = {id(entry.finding): entry for entry in last.entries if not entry.outdated} if last and fits else {}
    is_cut_short = not is_verdict and any(entry.reason == "timeout" for entry in report.undecided)
    open_ones = (entry for entry in report.undecided if is_verdict or entry.reason != "timeout")
    entries = [_undecided(entry, report) for entry in open_ones]
    entries += [_entry("info", "Not all checked", _CUT_SHORT)] * is_cut_short
    entries += [made.get(id(finding)) or _found(finding, has_baseline) for finding in report.findings]
    entries += (_entry("info", "Approximated", text) for text in report.approximated)
    entries += (_entry("info", "Assumed", text) for text in report.assumptions)
    ranked = _by_category(entries)
    marks = _marks(ranked, report)  # What is carried over marks nothing.
    for finding in _carried_over(project, earlier, report, is_cut_short) if earlier else ():
        entry = _found(finding, has_baseline, outdated=True)
        ranked[entry.category].append(entry)
    counts = Counter({category: len(alike) for category, alike in ranked.items()})
    withheld = len(report.withheld) if is_verdict else 0
    accepted = sum(bool(entry.finding and entry.finding.accepted) for entry in ranked["info"])
    return DisplayedReport(
        project, report, is_verdict, tuple(chain(*ranked.values())), counts, marks, withheld, accepted
    )


def _carried_over(project: Project, earlier: Report, report: Report, is_cut_short: bool) -> list[Finding]:
    """The findings of the last Verify that the check while editing has not looked for."""
    if is_cut_short:
        found = {(each.kind, each.rules, each.variable) for each in report.findings}
        return [each for each in earlier.findings if (each.kind, each.rules, each.variable) not in found]
    kinds = (*_SEARCHED, "approval_gate_bypass") if project.tools else _SEARCHED  # Declared tools need a search for it.
    searched = [each for each in earlier.findings if each.kind in kinds]
    looked_for = {each.kind for each in report.findings} if searched else set()
    return [each for each in searched if each.kind not in looked_for]


def _by_category(entries: Iterable[Entry]) -> dict[Category, list[Entry]]:
    ranked: dict[Category, list[Entry]] = {category: [] for category in CATEGORIES}
    for category, alike in groupby(entries, attrgetter("category")):
        ranked[category] += alike
    return ranked


def _entry(
    category: Category,
    title: str,
    message: str,
    refs: tuple[Ref, ...] = (),
    finding: Finding | None = None,
    note: str = "",
    outdated: bool = False,
) -> Entry:
    variable = show_variable(finding.variable) if finding and finding.variable else ""
    words = [title, message, variable, note, finding.kind if finding else "", *(ref.id for ref in refs)]
    cause = refs[0].owner or refs[0].id if refs else ""
    return Entry(category, title, message, refs, finding, variable, note, outdated, "\n".join(words).casefold(), cause)


def _found(finding: Finding, has_baseline: bool, outdated: bool = False) -> Entry:
    standing = "accepted" if finding.accepted else "known" if finding.known else "new" if has_baseline else ""
    category: Category = "info" if finding.accepted else finding.severity
    title = KINDS[finding.kind].title
    if not finding.certain:
        category, title = "undecided" if finding.blocks else category, f"Possible: {title[0].lower()}{title[1:]}"
    refs = (*finding.elements, *_rules(finding.rules))
    if finding.kind == "no_jurisdiction_list":
        refs = (Ref("project"),)  # Whose form in the inspector has the list.
    note = "out of date" if outdated else standing
    return _entry(category, title, finding.explanation, refs, finding, note, outdated)


def _undecided(entry: Undecided, report: Report) -> Entry:
    subject = entry.subject
    # A failure of the run as a whole lists every rule, and is about none of them.
    about_rules = entry.reason == "unsupported" or (entry.reason != "bad_input" and entry.rules != report.rules)
    refs = (subject,) if subject else _rules(entry.rules) if about_rules else ()
    if entry.reason == "bad_input" and not _is_consequence(entry, report):
        return _entry("invalid", "Invalid input", entry.message, refs)
    return replace(
        _entry("undecided", f"Undecided: {_REASONS[entry.reason]}", entry.message, refs),
        held=entry.rules,
        reason=entry.reason,
    )


def _is_consequence(entry: Undecided, report: Report) -> bool:
    """Whether it only waits for a problem elsewhere to be mended."""
    if entry.subject is None:
        return bool(entry.rules)
    results = report.properties if entry.subject.kind == "property" else ()
    return any(result.id == entry.subject.id and entry.message.endswith(result.message) for result in results)


def _rules(ids: Iterable[str]) -> tuple[Ref, ...]:
    return tuple(Ref("rule", rule) for rule in ids)


def _marks(ranked: Mapping[Category, list[Entry]], report: Report) -> Marks:
    severities: dict[Ref, Severity] = {}
    for category in reversed(CATEGORIES):
        severities |= dict.fromkeys(chain.from_iterable(map(attrgetter("refs"), ranked[category])), _MARKS[category])
    return Marks(severities, False, _Messages(severities, tuple(chain(*ranked.values()))), report.findings)


class _Messages(Mapping[Ref, str]):
    """The messages for each element. Put together on request, since only tooltips and the inspector ask."""

    def __init__(self, marked: Collection[Ref], entries: tuple[Entry, ...]) -> None:
        self._marked, self._entries = marked, entries

    def __getitem__(self, ref: Ref) -> str:
        if ref not in self._marked:
            raise KeyError(ref)
        texts = [entry.message for entry in self._entries if ref in entry.refs]
        more = len(texts) - _MESSAGES_PER_MARK
        return "\n".join(texts if more <= 0 else [*texts[:_MESSAGES_PER_MARK], f"and {more:,} more"])

    def __iter__(self) -> Iterator[Ref]:
        return iter(self._marked)

    def __len__(self) -> int:
        return len(self._marked)

    def __eq__(self, other: object) -> bool:
        return self._entries == other._entries if isinstance(other, _Messages) else super().__eq__(other)
