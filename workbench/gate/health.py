"""The versions in use, and a self-test: small projects with known answers, through real workers."""

import platform
import sqlite3
from importlib import metadata

from msgspec import Struct

from workbench import __version__
from workbench.checks.verifier import Verifier
from workbench.formats import project_file
from workbench.formats.files import read_text
from workbench.gate.database import HistoryError
from workbench.gate.gate import Gate
from workbench.gate.pictures import picture
from workbench.gate.receipts import code_revision
from workbench.language.parsing import parse_condition, parse_property, parse_steps
from workbench.model.problems import ProblemsError
from workbench.model.project import Project
from workbench.model.report import Report
from workbench.model.rules import Rule
from workbench.paths import EXAMPLES

_LIBRARIES = ("maude", "pplitepy", "z3-solver", "pygraphviz", "PySide6-Essentials")
_TIMEOUT_S = 30
_MISSING = "not installed"


class SelfTest(Struct, frozen=True):
    name: str
    fault: str = ""  # Empty if it passed.


class Health(Struct, frozen=True):
    versions: dict[str, str]
    tests: tuple[SelfTest, ...]

    @property
    def healthy(self) -> bool:
        return not any(test.fault for test in self.tests)

    @property
    def text(self) -> str:
        width = max(map(len, self.versions))
        tests = (f"FAILED  {each.name}: {each.fault}" if each.fault else f"passed  {each.name}" for each in self.tests)
        return "\n".join([*(f"{name:<{width}}  {text}" for name, text in self.versions.items()), "", *tests])


async def health(gate: Gate) -> Health:
    versions = {
        "workbench": __version__,
        "code": code_revision(),
        **await gate.engine(),
        **{f"{name} package": _installed(name) for name in _LIBRARIES},
        "python": f"{platform.python_version()} on {platform.system()} {platform.machine()}",
        "sqlite": sqlite3.sqlite_version,
        "history": str(gate.history.path),
    }
    heat = _rule("heat", "room.temp < 18", 'room.mode := "heat"')
    thermostat = Project(rules=(heat, _rule("cool", "room.temp > 24", 'room.mode := "cool"')))
    clash = Project(rules=(heat, _rule("save", "room.empty", 'room.mode := "off"')))
    unsafe = Project(rules=(heat,), properties=(parse_property('never room.mode == "heat"', "cold"),))
    # PPLite has no wheel for Windows, and only parameters need it.
    model, example = ("a timed machine with parameters", "coffee-machine")
    if _installed("pplitepy") == _MISSING:
        model, example = ("a timed machine", "railway-crossing")
    timed = project_file.read(read_text(EXAMPLES / f"{example}.workbench.json"))
    tests = []
    verifier = Verifier(gate.verifier.pool)  # The gate's own has an index of the open project, and remembers answers.
    for name, project, kinds in (
        ("a thermostat's two rules are clean", thermostat, []),
        ("two rules that clash are found", clash, ["state_conflict"]),
        ("a violated property is found", unsafe, ["property_violated"]),
        (f"{model} is proved", timed, []),
    ):
        tests.append(SelfTest(name, _fault(await verifier.verify(project, _TIMEOUT_S), kinds)))
    return Health(versions, (*tests, await _drawing(gate, clash), _history(gate)))


def _rule(name: str, when: str, then: str) -> Rule:
    return Rule(name, parse_condition(when), parse_steps(then))


def _fault(report: Report, expected: list[str]) -> str:
    if report.unverified:
        return report.unverified[0].message
    found = [finding.kind for finding in report.findings if finding.blocks]
    return "" if found == expected else f"it gave {found or 'no error'}"


async def _drawing(gate: Gate, project: Project) -> SelfTest:
    name = "a diagram is laid out"
    try:
        svg = await picture(project, gate.verifier.pool, _TIMEOUT_S)
    except ProblemsError as error:
        return SelfTest(name, str(error))
    return SelfTest(name, "" if project.rules[0].id in svg else "a rule is missing from it")


def _history(gate: Gate) -> SelfTest:
    name = "the history is sound"
    try:
        gate.history.check()
    except HistoryError as error:
        return SelfTest(name, str(error))
    return SelfTest(name)


def _installed(name: str) -> str:
    try:
        return metadata.version(name)
    except metadata.PackageNotFoundError:
        return _MISSING
