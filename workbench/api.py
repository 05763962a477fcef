"""The Python API: the gate of the window and the command line as plain, blocking functions.

A source is a Project, a path, a list of paths that are read as one input, a Text, or the data of a JSON file.
Nothing here imports Qt.
"""

import asyncio
import json
import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Future
from datetime import date
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, ParamSpec, TypeAlias, TypeVar

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.fixes.trials import Fix
from workbench.checks.verifier import DEFAULT_TIMEOUT
from workbench.formats import project_file
from workbench.formats.files import refusal, save_text
from workbench.formats.imported import Imported
from workbench.gate import acceptances, baselines, coverage, dry_runs, explaining, simulating
from workbench.gate import health as self_test
from workbench.gate import recheck as rechecking
from workbench.gate.database import HistoryError
from workbench.gate.element_json import Edit, edited
from workbench.gate.export import plan_export, write_export
from workbench.gate.gate import Gate, Run
from workbench.gate.history import History
from workbench.gate.inputs import Origin, judged_by, origin_of, read_batch, read_input, read_within, save_over
from workbench.gate.policies import with_checks_path, with_policy
from workbench.gate.receipts import Receipt
from workbench.gate.reports.rendering import REPORTS, render_report
from workbench.gate.shared_gate import abandonment, call_gate, submit_to_gate
from workbench.model.findings import Finding
from workbench.model.problems import Problem, ProblemsError
from workbench.model.project import Project
from workbench.model.report import Undecided
from workbench.model.traces import Move, Simulation, Trace
from workbench.workers.jobs import OnProgress

if TYPE_CHECKING:
    from workbench.console.functions import (
        load,
        load_async,
        load_text,
        load_text_async,
        reduce,
        reduce_async,
        rewrite,
        rewrite_async,
        search,
        search_async,
    )
    from workbench.console.session import Session
    from workbench.workers.console_results import ConsoleError

__all__ = [
    "ConsoleError",
    "Edit",
    "HistoryError",
    "ProblemsError",
    "Project",
    "Run",
    "Session",
    "Text",
    "accept",
    "allow_cascades",
    "apply",
    "audit",
    "baseline",
    "call_async",
    "check",
    "commit",
    "diagram",
    "diff",
    "dry_run",
    "explain",
    "export",
    "health",
    "history",
    "load",
    "load_async",
    "load_text",
    "load_text_async",
    "options",
    "paths",
    "propose",
    "read",
    "recheck",
    "reduce",
    "reduce_async",
    "report",
    "rewrite",
    "rewrite_async",
    "save",
    "schema",
    "search",
    "search_async",
    "simulate",
    "verify",
    "verify_async",
]

T = TypeVar("T")
P = ParamSpec("P")
AnyPath: TypeAlias = str | os.PathLike[str]
Data: TypeAlias = Mapping[str, Any] | Sequence[Mapping[str, Any]]


class Text(Struct, frozen=True):
    """Input in memory, as a file would hold it. Without the extension of its format, the content has to tell."""

    content: str
    extension: str = ""


Source: TypeAlias = Project | Text | Data | AnyPath | Sequence[AnyPath]


def read(source: Source, *, policy: AnyPath | None = None) -> Project:
    """Read a file of any format as a project. Raises ProblemsError."""
    return _opened(source, policy)[0]


def save(project: Project, path: AnyPath) -> None:
    """Write a project file, whatever its verdict. Other formats are written by `export`."""
    if not os.fspath(path).lower().endswith(project_file.SUFFIX):
        raise refusal(Path(path), f"a project's name ends in {project_file.SUFFIX}; use export for other formats")
    save_text(Path(path), project_file.write(with_checks_path(project, Path(), Path(path).parent)))


def verify(
    source: Source,
    *,
    policy: AnyPath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    cache: bool = True,
    on_progress: OnProgress | None = None,
) -> Run:
    """Verify the source, and return the run with its report.

    Input that cannot be read, a timeout and a crash all give the status `unverified`.
    """
    return call_gate(lambda gate: _verify(gate, source, policy, timeout, on_progress), cache)


async def verify_async(
    source: Source,
    *,
    policy: AnyPath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    cache: bool = True,
    on_progress: OnProgress | None = None,
) -> Run:
    """Verify from any event loop, as `verify` does. Cancelling it stops the workers."""
    return await asyncio.wrap_future(
        submit_to_gate(lambda gate: _verify(gate, source, policy, timeout, on_progress), cache)
    )


def export(
    source: Source,
    target: AnyPath,
    *,
    admitted: bool = False,
    machine: str = "",
    tests: bool = False,
    policy: AnyPath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> Receipt:
    """Write the target and its receipt, or raise ProblemsError with the reasons and write nothing."""
    project, origin = _opened_in_time(source, policy, timeout)

    async def exported(gate: Gate) -> Receipt:
        plan = await plan_export(
            gate, project, Path(target), origin, timeout, partial=admitted, machine=machine, tests=tests
        )
        return write_export(gate, plan, admitted_only=admitted)

    return call_gate(exported)


def recheck(path: AnyPath, *, home: AnyPath | None = None, timeout: float = DEFAULT_TIMEOUT) -> rechecking.Recheck:
    """Whether an exported file still matches its receipt and is still clean: see `holds`."""
    return call_gate(lambda gate: rechecking.recheck(gate, Path(path), timeout, Path(home) if home else None))


def baseline(run: Run, *, prune: bool = False) -> Project:
    """The run's project with the run's findings as its baseline or, with `prune`, only without the resolved ones."""
    return (baselines.pruned if prune else baselines.with_baseline)(run.project, run.report)


def diff(run: Run) -> baselines.FindingChanges:
    """The findings that are new, known and resolved since the project's baseline."""
    return baselines.since_baseline(run.project, run.report)


def allow_cascades(source: Source, *, policy: AnyPath | None = None) -> Project:
    """The project with cascades as `info`, for rules that are meant to set each other off."""
    return acceptances.with_cascades_allowed(_opened(source, policy)[0])


def accept(project: Project, *findings: Finding | Undecided, reason: str, until: date | None) -> Project:
    """The project with these findings or gaps accepted.

    A gap is named by its entry in `report.unverified`. Only a cascade, as intended, takes None for `until`.
    """
    return acceptances.accept(project, findings, reason, until)


def dry_run(
    source: Source,
    *batches: Source,
    remove: Iterable[str] = (),
    policy: AnyPath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
) -> dry_runs.DryRun:
    """What adding the batches' rules, each in place of any with its id, and removing others would do."""
    project, origin = _opened_in_time(source, policy, timeout)
    added = (read_batch(files, project) if (files := _files_of(each)) else read(each) for each in batches)
    proposed = dry_runs.changed_project(project, added, [remove] if isinstance(remove, str) else remove)
    return call_gate(lambda gate: dry_runs.dry_run(gate, project, proposed, origin, timeout))


def apply(change: dry_runs.DryRun, *, allow_weaker: Iterable[str] = ()) -> Project:
    """Apply a dry run's change, and return the changed project.

    Raises ProblemsError if the change adds an error, or may, or has a weakening that is not named.
    """
    change = change.allowing([allow_weaker] if isinstance(allow_weaker, str) else allow_weaker)
    if change.status != "clean":
        raise ProblemsError(Problem("", text) for text in change.objections)
    return change.applied


def propose(
    source: Source,
    *edits: Edit | Fix,
    timeout: float = DEFAULT_TIMEOUT,
    on_progress: OnProgress | None = None,
) -> dry_runs.DryRun:
    """A dry run of edits to single elements, or of a fix that `explain` gave for this source."""
    project, origin = _opened(source, None)
    fixed = next((each.project for each in edits if isinstance(each, Fix)), project)
    proposed = edited(fixed, [each for each in edits if isinstance(each, Edit)])
    return call_gate(lambda gate: dry_runs.dry_run(gate, project, proposed, origin, timeout, on_progress))


def commit(change: dry_runs.DryRun, *, allow_weaker: Iterable[str] = ()) -> Project:
    """`apply` the change and save it over its project file or rule JSON, unless that has changed since."""
    project, origin = apply(change, allow_weaker=allow_weaker), change.before.origin
    if origin.text is None or not origin.paths:
        raise refusal(
            origin.name, "only a project file or rule JSON is changed in place; convert it to a project first"
        )
    opened = Imported(change.before.project, origin.format, paths=origin.paths, texts={origin.paths[0]: origin.text})
    save_over(opened, with_checks_path(project, Path(), origin.folder))

    async def recorded(gate: Gate) -> Project:
        gate.record(change.after)
        return project

    return call_gate(recorded)


def explain(run: Run, finding: Finding | str) -> explaining.Explanation:
    """The `example` and the verified `fixes` of one of the run's findings, or of the one with this id."""
    return call_gate(lambda gate: explaining.explain(gate.verifier, run, finding))


def check(
    source: Source,
    claim: str,
    *,
    policy: AnyPath | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    on_progress: OnProgress | None = None,
) -> Run:
    """A run with the typed property in place of the source's own. Nothing is saved or recorded."""
    project, origin = _opened(source, policy)
    project, origin = explaining.with_only(project, claim), replace(origin, text=None)
    return call_gate(lambda gate: gate.run(project, origin, timeout, on_progress, record=False))


def simulate(source: Source, *steps: str | Move) -> Simulation:
    """The `trace` after these steps. Each is a rule's id, `event NAME`, `VARIABLE := VALUE`, `wait 5s` or an option."""
    project = read(source)
    return call_gate(lambda gate: simulating.simulate(gate.verifier, project, steps))


def options(simulation: Simulation) -> list[str]:
    """The steps that can come next."""
    return list(simulating.options_of(simulation))


def paths(source: Source, *steps: str | Move, depth: int = 3) -> list[Trace]:
    """The ways to go on for `depth` steps after these, and at most 200 of them."""
    project = read(source)
    return call_gate(lambda gate: simulating.paths(gate.verifier, project, steps, depth))


def diagram(subject: Source | Trace, machine: str = "", *, kind: Literal["mermaid", "svg"] = "mermaid") -> str:
    """A machine or, without one, the rules, whatever their verdict. A trace is drawn as a sequence of messages."""
    from workbench.gate import pictures

    drawn = subject if isinstance(subject, Trace) else read(subject)
    return call_gate(lambda gate: pictures.diagram(drawn, machine, kind, gate.verifier.pool, DEFAULT_TIMEOUT))


def schema() -> dict[str, Any]:
    """The JSON Schema of the project file."""
    from workbench.formats.project_file.json_schema import json_schema

    return json_schema()


async def call_async(function: Callable[P, T], *arguments: P.args, **keywords: P.kwargs) -> T:
    """Run a function that uses this API without blocking the event loop. Cancelling it stops the workers."""
    abandoned: Future[None] = Future()
    token = abandonment.set(abandoned)
    try:
        return await asyncio.to_thread(function, *arguments, **keywords)
    finally:
        abandonment.reset(token)
        abandoned.set_result(None)


def audit(source: Source, *, policy: AnyPath | None = None, timeout: float = DEFAULT_TIMEOUT) -> coverage.Audit:
    project, origin = _opened_in_time(source, policy, timeout)
    return call_gate(lambda gate: coverage.audit(gate, project, origin, timeout))


def report(kind: str, *runs: Run) -> str:
    """The runs as "text", "json", "sarif", "junit" or "html"."""
    if kind not in REPORTS or not runs:
        raise ValueError(f"A report takes one of the kinds {', '.join(REPORTS)}, and at least one run.")
    return call_gate(lambda gate: render_report(kind, runs, gate.verifier))


def history() -> History:
    """The history database, with every run so far in it."""

    async def opened(gate: Gate) -> History:
        return gate.history

    return call_gate(opened)


def health() -> self_test.Health:
    return call_gate(self_test.health)


def __getattr__(name: str) -> Any:
    """The console is imported when one of its names is first used."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from workbench.console import functions, session
    from workbench.workers import console_results

    return getattr({"Session": session, "ConsoleError": console_results}.get(name, functions), name)


async def _verify(gate: Gate, source: Source, policy: AnyPath | None, timeout: float, tell: OnProgress | None) -> Run:
    if files := _files_of(source):
        run = await gate.run_files(files, Path(policy) if policy else None, timeout, tell)
        return replace(run, project=with_checks_path(run.project, run.origin.folder))
    try:
        project, origin = _opened(source, policy)
    except ProblemsError as error:
        return gate.unreadable(error, Origin(), timeout)
    return await gate.run(project, origin, timeout, tell)


def _opened(source: Source, policy: AnyPath | None) -> tuple[Project, Origin]:
    """The source's project under its policy, and where it came from.

    A project that is handed out names its checks by their whole path, since it no longer has a folder.
    """
    if isinstance(source, Project):
        return (with_policy(source, Path(), Path(policy)) if policy else source), Origin()
    if files := _files_of(source):
        imported = read_input(files, Path(policy) if policy else None)
    else:
        imported = judged_by(_in_memory(source), Path(policy) if policy else None)
    return with_checks_path(imported.project, imported.paths[0].parent), origin_of(imported)


def _opened_in_time(source: Source, policy: AnyPath | None, timeout: float) -> tuple[Project, Origin]:
    files = _files_of(source)
    return call_gate(
        lambda gate: read_within(lambda: _opened(source, policy), files, timeout, gate.verifier.pool.limits)
    )


def _files_of(source: Source) -> list[Path]:
    """The paths of a source. Empty for one in memory."""
    listed = source if isinstance(source, Sequence) and not isinstance(source, str) else [source]
    files = [Path(each) for each in listed if isinstance(each, str | os.PathLike)]
    return files if len(files) == len(listed) else []


def _in_memory(source: Source) -> Imported:
    from workbench.formats.memory_input import read_given

    if isinstance(source, Sequence) and not source:  # More likely a pattern that matched nothing than no rules.
        raise refusal("", "no file was given")
    try:
        text = source if isinstance(source, Text) else Text(json.dumps(source, indent=1))
    except (TypeError, ValueError, RecursionError) as error:
        raise refusal("<text>", f"this is not the data of a JSON file: {error}") from None
    return read_given(text.content.encode(errors="backslashreplace"), "<text>", text.extension)
