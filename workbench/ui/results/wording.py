"""Verdicts and counts in words, and the icon and colour that go with each."""

from collections import Counter

from msgspec import Struct

from workbench.language.plurals import counted
from workbench.model.report import Report, Verdict
from workbench.ui import theme
from workbench.ui.verification.entries import CATEGORIES, Category, DisplayedReport


class Look(Struct, frozen=True):
    title: str
    icon: str
    tint: str


VERDICTS: dict[Verdict, Look] = {
    "clean": Look("Clean", "check-circle", "success"),
    "conflicts": Look("Conflicts", theme.SEVERITY_ICONS["error"], "error"),
    "unverified": Look("Unverified", "help-circle", "warning"),
}
CATEGORY_LOOKS: dict[Category, Look] = {
    "invalid": Look("Problems", "alert-circle-outline", "error"),
    "error": Look("Errors", theme.SEVERITY_ICONS["error"], "error"),
    "undecided": Look("Undecided", "help-circle", "warning"),
    "warning": Look("Warnings", theme.SEVERITY_ICONS["warning"], "warning"),
    "info": Look("Notes", theme.SEVERITY_ICONS["info"], "info"),
}
_NOUNS: dict[Category, tuple[str, str]] = {
    "invalid": ("problem", "problems"),
    "error": ("error", "errors"),
    "undecided": ("undecided", "undecided"),
    "warning": ("warning", "warnings"),
    "info": ("note", "notes"),
}
_MEANINGS: dict[Verdict, str] = {
    "clean": "Every check finished, and no error stands.",
    "conflicts": "At least one error stands.",
    "unverified": "Something could not be decided, so nothing says that the project is safe.",
}


def tally(outcome: DisplayedReport) -> str:
    """The counts of a report in words.

    Accepted findings are listed among the notes, but a verdict that rests on them says so.
    """
    counts = outcome.counts - Counter[Category]({"info": outcome.accepted})
    parts = [counted(counts[category], *_NOUNS[category]) for category in CATEGORIES if counts[category]]
    return ", ".join([*parts, f"{outcome.accepted:,} accepted"] if outcome.accepted else parts)


def meaning(outcome: DisplayedReport) -> str:
    report = outcome.report
    sentence = _MEANINGS[report.status]
    if any(entry.reason == "cancelled" for entry in report.unverified):
        sentence = f"Verify was cancelled, so there may be more. {sentence}"
    if not report.rules:
        return sentence
    admitted = len(report.rules) - outcome.withheld
    return f"{sentence} {counted(admitted, 'rule')} admitted" + (
        f", {outcome.withheld:,} withheld." if outcome.withheld else "."
    )


def statistics(report: Report) -> str:
    figures = report.statistics
    parts = [f"Checked in {report.duration_s:.2f} s" if report.duration_s >= 0.01 else "Checked in under 0.01 s"]
    if figures.partitions:
        largest = counted(figures.largest_partition, "rule")
        parts.append(f"{counted(figures.partitions, 'partition')}, the largest with {largest}")
    if figures.pairs_checked or figures.pairs_skipped:
        parts.append(f"{counted(figures.pairs_checked, 'pair')} checked, {figures.pairs_skipped:,} skipped")
    return " · ".join(parts)
