"""What the engine says of the examples, of imported machines, and of the files in the manual."""

import asyncio
import re
from fractions import Fraction
from itertools import product
from pathlib import Path

import pytest
from msgspec.structs import replace

from tests.formats.reading import exported_and_read, imported, sample
from workbench import api
from workbench.checks.verifier import Verifier
from workbench.formats import project_file, registry
from workbench.language.parsing import parse_property
from workbench.paths import EXAMPLES

EXPECTED = {
    "building": [
        ("state_cascade", "air-when-hot", "close-valve-for-window"),
        ("state_conflict", "light-off-at-night", "light-on-motion"),
    ],
    "coffee-machine": [],
    "dosing-agent": [("approval_gate_bypass", "emergency-dose")],
    "fischer": [("property_violated",)],
    "railway-crossing": [],
    "support-desk": [
        ("approval_gate_bypass", "pay"),
        ("exfiltration_path", "answer"),
        ("missing_capability", "pay"),
        ("property_violated", "answer", "read"),
        ("property_violated", "look-up"),
        ("property_violated", "pass-back", "pass-on"),
        ("property_violated", "pay"),
        ("property_violated", "read", "translate"),
        ("property_violated", "research"),
    ],
    "warehouse": [("state_conflict", "cart-3-charge", "cart-3-work")],
    "washing-machine": [],
}
GRID = [Fraction(n, 2) for n in range(7)]


@pytest.fixture
def verify(pool):
    def verify(project, *claims):
        properties = tuple(parse_property(text, text) for text in claims) or project.properties
        report = asyncio.run(Verifier(pool).verify(replace(project, properties=properties)))
        assert not report.unverified
        return report

    return verify


def example(name):
    return registry.read([EXAMPLES / f"{name}{project_file.SUFFIX}"]).project


def statuses(report):
    return [result.status for result in report.properties]


def assert_region(result, inside):
    """`inside` takes the parameters by name, and gives None outside their domain."""
    assert result.exact
    for point in product(GRID, repeat=len(result.region.parameters)):
        values = dict(zip(result.region.parameters, point, strict=True))
        assert inside(**values) in (None, result.region.contains(values)), values


@pytest.mark.parametrize("path", sorted(EXAMPLES.iterdir()), ids=lambda path: path.name)
def test_each_example_shows_what_it_says(verify, path):
    project = registry.read([path]).project
    report = verify(project)
    expected = EXPECTED[path.name.removesuffix(project_file.SUFFIX)]
    hand_offs = ("loop", "state_cascade") if project.tools else ()  # Its last property is about those.
    assert (
        sorted((each.kind, *sorted(each.rules)) for each in report.findings if each.kind not in hand_offs) == expected
    )
    assert report.status == ("conflicts" if expected else "clean")
    assert project.description and len(report.properties) == len(project.properties) > 0
    assert project_file.write(project) == path.read_text("utf-8")


@pytest.mark.parametrize(("name", "admitted"), [("building", 2), ("warehouse", 7), ("dosing-agent", 2)])
def test_the_admitted_rules_of_an_example_can_be_exported(tmp_path, name, admitted):
    api.export(example(name), tmp_path / "rules.json", admitted=True)
    assert len(registry.read([tmp_path / "rules.json"]).project.rules) == admitted


def test_the_coffee_is_done_if_it_may_take_longer_than_the_sugar(verify):
    done, never = verify(example("coffee-machine")).properties
    assert_region(done, lambda p1, p2, p3: p3 >= p2)
    assert done.traces and never.reachable is False


@pytest.mark.parametrize("extension", [".workbench.json", ".md", ".imi"])
def test_fischer_fails_if_writing_outlasts_waiting_also_after_an_export(verify, tmp_path, extension):
    project = example("fischer")
    project = exported_and_read(replace(project, properties=project.properties[:1]), tmp_path / f"f{extension}")
    assert_region(verify(project).properties[0], lambda write_time, wait_time: write_time > wait_time)


def test_an_imitator_model_with_a_fast_clock(verify):
    (gone,) = verify(sample("kettle.imi").project).properties
    assert_region(gone, lambda boil, patience: patience <= boil if boil >= 1 else None)


def test_scxml_takes_the_first_transition_and_counts(verify):
    claims = ("always tries <= 2", "reachable lock is gone", "never lock is gone and lock is open")
    assert statuses(verify(sample("lock.scxml").project, *claims)) == ["holds"] * 3


def test_a_mermaid_statechart(verify):
    claims = ("always plays <= 1", "reachable player is Playing and player is Dark")
    assert statuses(verify(sample("player.mmd").project, *claims)) == ["holds"] * 2


def test_the_branches_of_a_flat_fork_run_side_by_side(verify, tmp_path):
    text = "stateDiagram\nstate f <<fork>>\nstate j <<join>>\n[*]-->f; f-->a; f-->b; a-->j; b-->j; j-->c; c-->[*]"
    claims = ("reachable m is a and m is b", "never m is a and m is c", "reachable m is c")
    assert statuses(verify(imported(tmp_path / "m.mmd", text).project, *claims)) == ["holds"] * 3


@pytest.mark.parametrize(("language", "name"), [("json", "a.workbench.json"), ("mermaid", "a.mmd")])
def test_the_files_in_the_manual(verify, tmp_path, language, name):
    manual = (Path(__file__).parents[2] / "docs" / "formats.md").read_text("utf-8")
    report = verify(imported(tmp_path / name, re.search(f"```{language}\n(.*?)```", manual, re.DOTALL)[1]).project)
    assert (report.status, statuses(report)) == ("clean", ["holds"])


def imitator(tmp_path, locations, query):
    automaton = f"automaton job actions: ; {locations} accepting loc done: invariant True end"
    start = "init := { discrete = loc[job] := busy, ; continuous = & x = 0 & p >= 0 ; } end"
    (tmp_path / "m.imi").write_text(f"var x : clock; p : parameter; {automaton} {start}")
    (tmp_path / "m.imiprop").write_text(f"property := #synth {query};")
    return registry.read([tmp_path / "m.imi", tmp_path / "m.imiprop"]).project


@pytest.mark.parametrize(
    ("location", "fails_for"),
    [
        ("invariant True when x >= p goto done;", "no values"),
        ("invariant x <= p when x >= 2 goto done;", "p < 2"),
        ("invariant True when x <= p goto done;", "all values"),
        ("invariant x <= p when True goto done; when x >= 3 do {x := 0} goto busy;", "p >= 3"),
    ],
)
def test_imitators_af_counts_stuck_and_endless_runs_but_not_idling(verify, tmp_path, location, fails_for):
    project = imitator(tmp_path, f"loc busy: {location}", "AF(accepting)")
    assert verify(project).properties[0].region.text == fails_for


def test_values_with_no_first_state_are_not_called_safe(verify, tmp_path):
    project = imitator(tmp_path, "loc busy: invariant x + 3 <= p when x >= 2 goto done;", "AGnot(accepting)")
    (result,) = verify(project).properties
    assert result.region.text == "p >= 5" and "no run at all unless p >= 3" in result.message
    assert not all(row.holds({"p": 2}) for row in result.region.domain)
