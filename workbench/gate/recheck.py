"""Checking that exported files still match their receipt, and still get its verdict."""

from pathlib import Path, PurePosixPath, PureWindowsPath

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from workbench.checks.verifier import DEFAULT_TIMEOUT
from workbench.formats import project_file
from workbench.formats.files import in_file, read_bytes, read_text, refusal
from workbench.gate.export_formats import GENERATED, rendered
from workbench.gate.gate import Gate, Run
from workbench.gate.inputs import Origin, read_within
from workbench.gate.read_back import read_back, without_checks
from workbench.gate.receipts import SUFFIX, VERSION, Receipt, digest, receipt_path
from workbench.model.machine_extraction import only_machine
from workbench.model.problems import ProblemsError
from workbench.model.project import Project


class Recheck(Struct, frozen=True):
    """Whether an export still matches its receipt, and today's verdict on it."""

    receipt: Receipt
    mismatches: tuple[str, ...] = ()
    run: Run | None = None  # Today's verdict. Files that do not match get none.
    home: Path | None = None  # The folder whose scripts, scenes and blueprints were read, in place of the receipt's.

    @property
    def holds(self) -> bool:
        return not self.mismatches and self.run is not None and self.run.report.status == "clean"

    @property
    def engine_changes(self) -> list[str]:
        now = self.run.receipt.engine if self.run else {}
        return [
            f"{name} was {was}, is {now[name]}"
            for name, was in self.receipt.engine.items()
            if now.get(name, was) != was
        ]


class _Header(Struct):
    receipt: int


def read_receipt(path: Path) -> Receipt:
    """Read a receipt file. Raises ProblemsError."""
    text = read_text(path)
    try:
        if msgspec.json.decode(text, type=_Header).receipt > VERSION:
            raise refusal(path, "a newer version of Rule Workbench wrote this receipt; update the program")
        return msgspec.json.decode(text, type=Receipt)
    except (msgspec.DecodeError, RecursionError) as error:
        raise refusal(path, f"this is not a receipt: {error}") from None


async def recheck(gate: Gate, path: Path, timeout: float = DEFAULT_TIMEOUT, home: Path | None = None) -> Recheck:
    """Compare an export with its receipt, and verify it again.

    `path` is an exported file or its receipt. Raises ProblemsError if either cannot be read.
    """
    place = path if path.name.endswith(SUFFIX) else receipt_path(path)
    receipt = read_receipt(place)
    decision = receipt.export
    if decision is None or not decision.files:
        raise refusal(place, "this is not the receipt of an export")
    # The main file goes by the receipt's present name, so that the pair can be renamed.
    main = place.name.removesuffix(SUFFIX)
    digests = dict(zip([main, *list(decision.files)[1:]], decision.files.values(), strict=True))
    for name in digests:
        if any(each.anchor or ".." in each.parts for each in (PurePosixPath(name), PureWindowsPath(name))):
            raise refusal(place, f"it names {name}, which is outside its folder")
    contents = {name: read_bytes(place.parent / name) for name in digests}
    if changed := [
        f"{name} {_change(contents[name], was)}" for name, was in digests.items() if digest(contents[name]) != was
    ]:
        return Recheck(receipt, tuple(changed))
    try:
        context = project_file.read(receipt.context) if receipt.context else Project()
    except ProblemsError as error:
        raise ProblemsError(in_file(place, error.problems)) from None
    exported = (place.parent / main,)
    if decision.format not in GENERATED:
        root = (home or _home_around(place.parent)) if decision.format == "home_assistant" else None

        def read() -> tuple[Project, Origin]:
            return read_back(contents, _with_home_in(root, context) if root else context)

        project, origin = await read_within(read, exported, timeout, gate.verifier.pool.limits)
        return Recheck(receipt, (), await gate.run(project, replace(origin, paths=exported), timeout), root)
    context = without_checks(context)
    part = only_machine(context, decision.machine) if decision.machine else context
    has_tests = any(name.startswith("test_") for name in list(decision.files)[1:])
    again = await rendered(gate, part, place.parent / Path(decision.target).name, has_tests)
    if list(map(digest, again.texts.values())) != list(digests.values()):
        return Recheck(receipt, (f"{main} is not what this version writes for the project in the receipt",))
    return Recheck(receipt, (), await gate.run(context, Origin(exported), timeout))


def _home_around(folder: Path) -> Path | None:
    """The configuration folder that an export lies in, such as two levels above packages/heating/."""
    for each in (folder, *folder.resolve().parents[:3]):
        if (each / "configuration.yaml").is_file():
            return each
    return folder if any((folder / name).exists() for name in ("scripts.yaml", "scenes.yaml", "blueprints")) else None


def _with_home_in(root: Path, context: Project) -> Project:
    from workbench.formats.home_assistant.reading import home_in

    if not root.is_dir():
        raise refusal(root, "there is no such folder")
    return replace(context, home=home_in(root, context.home))


def _change(content: bytes, was: str) -> str:
    if digest(content.replace(b"\r\n", b"\n")) == was:
        return "has other line ends than were exported (in Git, mark it `-text` in .gitattributes)"
    return "has changed since it was exported"
