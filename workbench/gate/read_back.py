"""Reads exported text back, so that what is verified is what is written."""

import os
from collections.abc import Hashable, Mapping
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

from msgspec.structs import replace

from workbench.formats import registry
from workbench.formats.files import refusal
from workbench.gate.acceptances import acceptances_by_finding
from workbench.gate.gate import Run
from workbench.gate.identities import FindingIdentities
from workbench.gate.inputs import Origin, origin_of, read_among
from workbench.gate.policies import under_policy
from workbench.language.printing import quote
from workbench.model.expectations import CASCADES, Acceptance, KnownFinding
from workbench.model.findings import Finding
from workbench.model.folding import unfolded
from workbench.model.problems import ProblemsError
from workbench.model.project import Project


def contents(texts: Mapping[Path, str], target: Path) -> dict[str, bytes]:
    """The bytes that `save_all` writes, by the path from the target's folder."""
    return {
        path.relative_to(target.parent).as_posix(): text.encode(errors="backslashreplace")
        for path, text in texts.items()
    }


def read_back(files: Mapping[str, bytes], policy: Project) -> tuple[Project, Origin]:
    """What files with these names and contents say, judged by the policy. The first is the main one."""
    try:
        with TemporaryDirectory(prefix="workbench-") as folder:
            paths = [Path(folder, name) for name in files]
            for path, content in zip(paths, files.values(), strict=True):
                path.parent.mkdir(parents=True, exist_ok=True)
                path.write_bytes(content)
            try:
                whole = paths if registry.format_of(paths[0]).several_files else paths[:1]
                imported = read_among(whole, policy)
            except ProblemsError as error:
                inside = folder + os.sep
                raise ProblemsError(replace(p, place=p.place.replace(inside, "")) for p in error.problems) from None
    except OSError as error:
        raise refusal("", f"the text cannot be read back for its check: {error.strerror}") from None
    project = without_checks(under_policy(imported.project, policy))
    origin = origin_of(imported)
    return project, origin if project == imported.project else replace(origin, text=None)


def without_checks(project: Project) -> Project:
    """The project without its checks file.

    A project's own checks run before the export, and their file does not travel with it.
    """
    return replace(project, settings=replace(project.settings, checks_file=""))


def counterparts(meant: Project, written: Project, target: Path) -> dict[str, str]:
    """The id that each written rule has in the project. Raises ProblemsError if one was lost or came from nowhere."""
    before, after = _exported_ids(meant), _exported_ids(written)
    if len(before) != len(after):
        strays = ", ".join(sorted({*before} ^ {*after})[:20])
        raise refusal(target, f"reading the text back does not give the admitted rules: {strays}")
    if meant.machines and not (written.rules or written.machines):
        raise refusal(target, f"this format holds no machine such as {quote(meant.machines[0].id)}")
    # An automation without an id is named after its place, so only the order tells which it is.
    return dict(zip(after, after if {*before} == {*after} else before, strict=True))


def carried_acceptances(meant: Run, written: Run, ids: Mapping[str, str]) -> tuple[Acceptance, ...]:
    """The project's acceptances, restated for the findings on the written text.

    A format may spell a rule otherwise, which is another identity.
    """
    findings = meant.report.findings
    # Of twin findings on the same rules, the acceptance that ends first speaks for both.
    ranked = sorted(
        acceptances_by_finding(meant.project, findings).items(), key=lambda each: each[1].expires or date.max
    )
    held = {_subject(findings[at], meant.project, {}): each for at, each in reversed(ranked) if findings[at].accepted}
    identities = FindingIdentities(written.project)
    return tuple(
        for_finding(acceptance, identities.known(finding))
        for finding in unfolded(written.report.findings if held else ())
        if finding.blocks and (acceptance := held.get(_subject(finding, written.project, ids)))
    )


def for_finding(acceptance: Acceptance, known: KnownFinding) -> Acceptance:
    """The acceptance for another form of its finding. That of a possible one still does not cover a certain one."""
    return replace(acceptance, finding=replace(known, standing=acceptance.finding.standing))


def _subject(finding: Finding, project: Project, ids: Mapping[str, str]) -> Hashable:
    """What a finding is about, in the terms that an export leaves alone."""
    if finding.kind == "property_violated":  # IMITATOR names a property after its file.
        return next(replace(each, id="") for each in project.properties if each.id == finding.elements[0].id)
    rules = [ids.get(rule, rule) for rule in finding.rules]
    states = frozenset(ref for ref in finding.elements if ref.kind != "transition")
    return finding.kind, tuple(rules if finding.kind in CASCADES else sorted(rules)), finding.variable, states


def left_out(meant: Project, written: Project, unheld: set[str]) -> tuple[str, ...]:
    """The machines and properties that the written text lacks.

    Formats may rename what they hold, so beyond `unheld` names are given only where the number has shrunk.
    """

    machines = lost_machines(meant, written)
    claims = _lost({each.id for each in meant.properties} - unheld, {each.id for each in written.properties})
    kinds = (("machine", machines), ("property", claims | unheld))
    return tuple(f"{kind} {quote(name)}" for kind, names in kinds for name in sorted(names))


def lost_machines(meant: Project, written: Project) -> set[str]:
    return _lost({each.id for each in meant.machines}, {each.id for each in written.machines})


def _lost(before: set[str], after: set[str]) -> set[str]:
    return before - after if len(after) < len(before) else set()


def _exported_ids(project: Project) -> list[str]:
    stand_ins = {each.rule for each in project.sources if not each.text}
    return [rule.id for rule in project.rules if rule.id not in stand_ins]
