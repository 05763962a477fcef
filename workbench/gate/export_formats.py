"""The formats that can be exported, the text of each, and what keeps a project out of one."""

import re
from pathlib import Path

from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.validation import problems_in
from workbench.checks.verifier import DEFAULT_TIMEOUT
from workbench.formats import registry
from workbench.formats.files import refusal
from workbench.gate.gate import Gate
from workbench.language.printing import quote
from workbench.model.layout import Layout
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.workers.code import WriteCode
from workbench.workers.jobs import WorkerError

PYTHON = registry.Format("python", "Python controller", (".py",))
C = registry.Format("c", "C controller", (".c",))
MAUDE = registry.Format("maude", "Maude module", (".maude",))
# No reader turns these back into a project, so a receipt carries the one from which they follow.
GENERATED = {each.key: each for each in (PYTHON, C, MAUDE)}


class Rendering(Struct, frozen=True):
    texts: dict[Path, str]  # The main file comes first.
    unheld: set[str] = set()  # The properties that had to be left out.
    untested: tuple[str, ...] = ()  # The transitions and rules that no exported test takes.


def export_format(target: Path) -> registry.Format:
    """The format of that name. Raises ProblemsError."""
    suffix = target.suffix.lower()
    if target.is_dir():
        raise refusal(target, "this is a folder; name the file to write")
    if suffix == ".imiprop":
        raise refusal(target, "name the model, NAME.imi; its property files are written beside it")
    if suffix == ".h":
        raise refusal(target, "name the source, NAME.c; its header is written beside it")
    return next((each for each in GENERATED.values() if suffix in each.extensions), None) or registry.format_of(target)


async def rendered(
    gate: Gate, project: Project, target: Path, tests: bool = False, only_fit: bool = False
) -> Rendering:
    """Writes the project in the target format.

    With `only_fit` it may give no text. Raises ProblemsError with all that the format cannot hold.
    """
    chosen = export_format(target)
    if tests and chosen not in (PYTHON, C):
        raise refusal(target, "only a controller in Python or C comes with tests")
    if chosen.key == "rule_json" and project.machines and not project.rules:
        raise refusal(target, "Rule JSON cannot hold machines, and there is no rule")
    if chosen.key not in GENERATED:
        return await gate.verifier.compute(_with_the_properties_that_fit, project, target)
    try:
        if chosen == MAUDE:
            return Rendering({target: await gate.verifier.maude_module(project)})
        return await _controller(gate, WriteCode(project, chosen.key, target.stem, tests, only_fit), target)
    except WorkerError as error:
        raise refusal(target, error.message) from None


async def obstacles_to(gate: Gate, project: Project, target: Path) -> tuple[str, ...]:
    """What the format cannot hold. It takes no verification, and so says nothing about the verdict."""
    try:
        if problems := await gate.verifier.compute(problems_in, project):
            raise ProblemsError(problems)
        await rendered(gate, project, target, only_fit=True)
    except ProblemsError as error:
        return tuple(each.message if each.place == str(target) else str(each) for each in error.problems)
    return ()


async def _controller(gate: Gate, job: WriteCode, target: Path) -> Rendering:
    if not re.fullmatch(r"[A-Za-z]\w*", target.stem, re.ASCII) or not target.suffix.islower():
        example = f"my_controller{target.suffix.lower()}"
        raise refusal(target, f"a controller's file is named with letters, digits and underscores, as {example}")
    bare = replace(job.project, layout=Layout(), sources=(), baseline=None)
    files = await gate.verifier.pool.run(replace(job, project=bare), DEFAULT_TIMEOUT)
    if files.problems:
        raise ProblemsError(files.problems)
    untested = (
        f"{ref.kind} {quote(ref.id)}" + (f" of {quote(ref.owner)}" if ref.owner else "") for ref in files.untested
    )
    return Rendering({target.with_name(name): text for name, text in files.texts.items()}, untested=tuple(untested))


def _with_the_properties_that_fit(project: Project, target: Path) -> Rendering:
    """Renders the project without the properties that the format cannot hold.

    A property is not deployed, so it keeps nothing back.
    """
    unheld: set[str] = set()
    try:
        texts = registry.render(project, target)
    except ProblemsError as error:
        unheld = {each.subject.id for each in error.problems if each.subject and each.subject.kind == "property"}
        if not unheld:
            raise
        held = tuple(claim for claim in project.properties if claim.id not in unheld)
        texts = registry.render(replace(project, properties=held), target)
    return Rendering(dict(sorted(texts.items(), key=lambda each: each[0] != target)), unheld)
