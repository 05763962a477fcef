"""What every kind of report says about a run."""

import re
import zlib
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

from workbench.formats import registry
from workbench.formats.imported import FileLine
from workbench.gate.gaps import gap_owner, rules_with_open_gaps
from workbench.gate.gate import Run
from workbench.gate.inputs import SEVERAL
from workbench.language.plurals import counted
from workbench.model.findings import Finding
from workbench.model.refs import Ref
from workbench.model.report import Undecided, Verdict

# Control characters would steer a terminal, and XML has no way to hold them or half a surrogate pair.
_UNPRINTABLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")
_NAMED_LINE = re.compile(r"(.+?), line ([0-9]+)[,:]")  # How the message about an unreadable file begins.


class Locator:
    """Finds the file and line of a finding.

    They are looked up on first use, since that takes another pass over a JSON file.
    """

    def __init__(self, run: Run) -> None:
        self._run = run

    def places(self, subject: Finding | Undecided) -> list[FileLine]:
        """The places of a finding, the cause first. What has no line of its own gets line 0 of the main file."""
        others = subject.elements if isinstance(subject, Finding) else (subject.subject,)
        refs = (*others, *(Ref("rule", rule) for rule in subject.rules[:10]))
        found = [self._places[ref] for ref in refs if ref is not None and ref in self._places]
        if self._run.imported is None and (named := _NAMED_LINE.match(subject.message)):
            found = [FileLine(Path(named[1]), int(named[2]))] if Path(named[1]) in self._run.origin.paths else []
        return list(dict.fromkeys(found)) or [FileLine(path, 0) for path in self._run.origin.paths[:1]]

    def text(self, subject: Finding | Undecided) -> str:
        place = next(iter(self.places(subject)), None)
        return "" if place is None else f"{place.path}:{place.line}" if place.line else str(place.path)

    @cached_property
    def _places(self) -> dict[Ref, FileLine]:
        imported = self._run.imported
        return {} if imported is None else imported.places if imported.format == SEVERAL else registry.places(imported)


def name_of(run: Run) -> str:
    return str(run.origin.paths[0]) if run.origin.paths else run.project.name or "project"


def overall(runs: Iterable[Run]) -> Verdict:
    verdicts = {run.status for run in runs}
    return "conflicts" if "conflicts" in verdicts else "unverified" if "unverified" in verdicts else "clean"


def handle(finding: Finding) -> str:
    """A short name by which `workbench accept` finds the finding again."""
    return _short(finding.kind, finding.message, *finding.rules, *machines_of(finding))


def gap_handles(run: Run) -> dict[Undecided, str]:
    """The short name of each undecided entry that reports the gaps of a rule."""
    open_rules = rules_with_open_gaps(run.project) if run.report.unverified else {}
    owners = {entry: gap_owner(entry, open_rules) for entry in run.report.undecided if open_rules}
    return {
        entry: _short("gap", rule, *(gap.reason for gap in open_rules[rule].gaps))
        for entry, rule in owners.items()
        if rule
    }


def _short(*texts: str) -> str:
    return zlib.crc32("\n".join(texts).encode("utf-8", "backslashreplace")).to_bytes(4).hex()


def machines_of(finding: Finding) -> list[str]:
    if not finding.elements:
        return []
    owners = (ref.id if ref.kind == "machine" else ref.owner for ref in finding.elements if ref.kind != "property")
    return list(dict.fromkeys(owners))


def by_urgency(findings: Iterable[Finding]) -> list[Finding]:
    rank = {"error": 0, "warning": 1, "info": 3}
    return sorted(
        findings, key=lambda each: (2 if each.accepted else rank[each.severity], not each.certain, each.known)
    )


def printable(text: str) -> str:
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def summary(run: Run) -> str:
    """The run in one line, such as "2 errors, 1 warning; 3 of 5 rules admitted"."""
    report, counts = run.report, run.receipt.counts
    parts = [counted(counts[noun + "s"], noun) for noun in ("error", "warning") if counts[noun + "s"]]
    if accepted := sum(1 for finding in report.findings if finding.accepted):
        parts.append(f"{accepted:,} accepted")
    if possible := len(report.unverified) - len(report.undecided):
        parts.append(counted(possible, "possible error"))
    if report.undecided:
        parts.append(f"{len(report.undecided):,} undecided")
    groups = [", ".join(parts)]
    if report.rules:
        groups.append(f"{len(report.admitted):,} of {counted(len(report.rules), 'rule')} admitted")
    if run.project.machines:
        groups.append(counted(len(run.project.machines), "machine"))
    if report.properties:
        held = sum(each.status == "holds" for each in report.properties)
        groups.append(f"{held} of {counted(len(report.properties), 'property', 'properties')} proved")
    return "; ".join(filter(None, groups)) or "nothing to check"
