"""Running the Maude file in which a project keeps checks of its own."""

import time
from itertools import islice
from pathlib import Path

from msgspec.structs import replace

from workbench.console.statements import LOADS, split, tokens_of
from workbench.formats.files import read_text, refusal
from workbench.gate.receipts import digest
from workbench.model.findings import Finding
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.report import Reason, Report, Undecided
from workbench.workers.jobs import WorkerError
from workbench.workers.pool import Pool
from workbench.workers.process import Limits
from workbench.workers.project_checks import RunChecks


async def with_project_checks(
    limits: Limits, project: Project, folder: Path, report: Report, timeout: float
) -> tuple[Report, str]:
    """The report with their findings, and the digest of their file. If they fail, no rule is decided."""
    path, started, revision = folder / project.settings.checks_file, time.perf_counter(), ""

    def failed(reason: Reason, cause: str) -> Report:
        entry = Undecided(reason, f"The project's checks gave no answer: {cause}", report.rules)
        return replace(report, unverified=(*report.unverified, entry))

    try:
        text = read_text(path)
        revision, job = digest(text), RunChecks(project, *_modules(text, path))
        if any(each.reason in ("bad_input", "cancelled") for each in report.unverified):
            return failed("unsupported", "they run only on a project that is free of mistakes."), revision
        # A worker of their own, so that their modules can replace none of ours and reach no other project.
        with Pool(replace(limits, workers=1)) as pool:
            findings = _weighed(project, await pool.run(job, timeout))
    except ProblemsError as error:
        return failed("bad_input", str(error)), revision
    except WorkerError as error:
        return failed(error.reason, f"{path.name}: {error}"), revision
    duration = report.duration_s + time.perf_counter() - started
    return replace(report, findings=report.findings + findings, duration_s=duration), revision


def _weighed(project: Project, findings: list[Finding]) -> tuple[Finding, ...]:
    severity = dict(project.settings.severities).get("project_check")
    return tuple(replace(each, severity=severity) if severity else each for each in findings)


def _modules(text: str, path: Path) -> tuple[str, str]:
    """The modules without anything between them, and the name of the last. Opening a project runs no command."""
    pieces: list[str] = []
    line, name = 1, ""
    for statement in split(text):
        words = [token.text for token in islice(tokens_of(statement.text), 2)]
        place = f"{path}, line {statement.line}"
        if statement.kind == "command" and words[0] in LOADS and Path(words[-1].strip('"')).stem == "checks":
            continue  # It lets plain Maude load the file.
        if statement.kind == "command":
            raise refusal(place, f"only modules and views may stand here, not the command {words[0]}")
        if not statement.complete:
            raise refusal(place, "this module or comment has no end")
        pieces += "\n" * (statement.line - line) or " ", statement.text
        line = statement.line + statement.text.count("\n")
        name = name if words[0] == "view" else words[-1]
    if not name:
        raise refusal(path, "there is no module in this file")
    return "".join(pieces) + "\n", name
