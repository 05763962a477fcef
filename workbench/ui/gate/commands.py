"""The gate's commands that need no view of their own, and what its views share."""

import asyncio
import re

from workbench.formats import project_file
from workbench.formats.files import save_text
from workbench.gate import recheck as rechecking
from workbench.gate.baselines import with_baseline
from workbench.gate.health import health
from workbench.gate.inputs import Origin, refuse_inputs
from workbench.gate.receipts import SUFFIX
from workbench.gate.reports.rendering import REPORTS, render_report
from workbench.gate.reports.terminal import Terminal
from workbench.language.plurals import counted
from workbench.model.problems import ProblemsError
from workbench.ui.gate.accepting import change_expectations
from workbench.ui.shell import Shell
from workbench.ui.verification.runs import Verification
from workbench.ui.widgets.dialogs import show_text


def origin_in(shell: Shell) -> Origin:
    document = shell.document
    return Origin((*filter(None, [document.path]), *document.sources))


def file_stem(shell: Shell) -> str:
    """The name to suggest for an export or a report, without its extension."""
    path = next(iter(origin_in(shell).paths), None)
    if path is None:
        project = shell.document.project
        name = project.name or (project.machines[0].id if project.machines else "")
        return re.sub(r"[^\w-]+", "-", name).strip("-").lower()[:60] or "rules"
    return path.name.removesuffix(project_file.SUFFIX) if path.name.endswith(project_file.SUFFIX) else path.stem


def recorded(shell: Shell) -> None:
    shell.gate_used.emit()


async def take_baseline(shell: Shell) -> None:
    report = await shell.service(Verification).current_report()
    project = shell.document.project
    try:
        changed = await shell.verifier.compute(with_baseline, project, report)
    except ProblemsError as error:
        shell.notify(f"No baseline was taken: {error.problems[0]}", "warning", key="baseline")
        return
    if shell.document.project is not project:
        shell.notify("No baseline was taken, since the project changed in the meantime.", "warning", key="baseline")
        return
    change_expectations(shell, "Take baseline", changed, "baseline")
    shell.show_message(f"The baseline has {counted(len(report.findings), 'finding')}.")


async def save_report(shell: Shell) -> None:
    filters = [f"{title} (*{extension})" for title, extension in REPORTS.values()]
    path = await shell.choose_save_path("Save Report", f"{file_stem(shell)}-report", filters)
    if path is None:
        return
    kind = next((name for name, (_, extension) in REPORTS.items() if path.suffix.lower() == extension), "html")
    shell.show_message("Writing the report…")
    try:
        refuse_inputs([path], origin_in(shell).paths)
        run = await shell.gate.run(shell.document.project, origin_in(shell), shell.settings.timeout)
        await asyncio.to_thread(
            save_text, path, await render_report(kind, [run], shell.verifier, shell.settings.timeout)
        )
    except ProblemsError as error:
        shell.notify(str(error), "error", key="report")
    else:
        shell.show_message(f"Saved the report as {path.name}.")
    recorded(shell)


async def recheck(shell: Shell) -> None:
    for path in await shell.choose_files("Check an Export", [f"Receipts (*{SUFFIX})", "All files (*)"]):
        try:
            result = await rechecking.recheck(shell.gate, path, shell.settings.timeout)
        except ProblemsError as error:
            shell.notify(str(error), "error", key="recheck")
            return
        name = path.name.removesuffix(SUFFIX)
        if result.holds:
            shell.notify(f"{name} matches its receipt and is still clean.", "success", key="recheck")
        elif result.run is None:
            shell.notify(f"The receipt does not hold: {'; '.join(result.mismatches)}.", "error", key="recheck")
        else:
            text = f"{name} matches its receipt, but the verdict today is {result.run.status}."
            shell.notify(text, "error", details=Terminal().runs([result.run]), key="recheck")
        recorded(shell)


async def self_test(shell: Shell) -> None:
    shell.show_message("Running the self-test…")
    result = await health(shell.gate)
    shell.show_message("")
    show_text(shell.window, "Self-Test Passed" if result.healthy else "Self-Test Failed", result.text)
