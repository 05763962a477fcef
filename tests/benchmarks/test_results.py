"""The result panels on long paths and long lists, painted as on a screen."""

# ruff: noqa: F401, F811
import itertools
from fractions import Fraction

import pytest
from msgspec.structs import replace

from tests.ui.conftest import document, features, loop, open_window, shell, user
from tests.ui.results.conftest import results
from tests.ui.results.projects import rule
from workbench.model.expressions import Var, constant, number, shared
from workbench.model.findings import Finding
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.model.report import Report
from workbench.model.traces import Move, Scenario, Trace, TraceStep
from workbench.ui.verification.entries import outcome_of


def long_trace(length):
    def step(n):
        changes = ((shared("x"), number(n % 17)), (Var("thing", f"lamp{n % 20}", "on"), constant(n % 3 == 0)))
        states = tuple(Ref("state", f"s{(n + m) // 3 % 7}", f"machine{m}") for m in range(4))
        move = Move("delay", delay=Fraction(1, 3)) if n % 2 else Move("fire", (Ref("rule", "r"),))
        return TraceStep(move if n else None, f"step {n}", changes, states, Fraction((n + 1) // 2, 3))

    return Trace(Scenario(), tuple(map(step, range(length))))


def many_findings(count):
    kinds = ("state_conflict", "state_cascade", "env_conflict")
    findings = (
        Finding(kinds[n % 3], "error", f"r{n} and r{n + 1} clash.", (f"r{n}", f"r{n + 1}"), Var("thing", f"t{n}", "on"))
        for n in range(count)
    )
    return Report(tuple(findings))


@pytest.mark.parametrize("length", [1_000, 10_000])
def test_open_a_path(benchmark, results, qapp, length):
    trace = long_trace(length)

    def opened():
        results.stepper.open("Long", [trace], project=Project())
        qapp.processEvents()

    benchmark.pedantic(opened, rounds=5, warmup_rounds=1)
    assert results.stepper.view.steps.row_count == length


@pytest.mark.parametrize("length", [1_000, 10_000])
def test_scrub_one_frame(benchmark, results, qapp, length):
    results.stepper.open("Long", [long_trace(length)], project=Project())
    positions = itertools.cycle(range(1, length, 37))

    def frame():
        results.stepper.view.slider.setValue(next(positions))
        qapp.processEvents()

    benchmark.pedantic(frame, rounds=200, warmup_rounds=5)
    assert results.stepper.view.steps.current_row == results.stepper.playback.index > 0


@pytest.mark.parametrize("count", [5_000, 50_000])
def test_list_findings(benchmark, results, qapp, count):
    entries = list(outcome_of(Project(), many_findings(count), is_verdict=True).entries)
    listing = results.findings.list
    results.findings.setCurrentIndex(1)

    def listed():
        listing.show_entries(entries, "By kind")
        listing.advance(-1)
        qapp.processEvents()

    benchmark.pedantic(listed, rounds=10)
    assert listing.row_count == count + 3


@pytest.mark.parametrize("count", [1_000, 10_000])
def test_marks_follow_an_edit(benchmark, document, user, qtbot, count):
    rules = tuple(rule(f"r{n}", f"t{n // 2}.level == {n % 2}", f"t{n // 2}.mode := {n % 2}") for n in range(count))
    calm = Project(rules=rules)
    document.load(calm)
    user.settle()
    values = itertools.count(2)

    def edited():
        clashing = rule("r0", "t0.level >= 0", f"t0.mode := {next(values)}")
        with qtbot.waitSignal(document.marks_changed, check_params_cb=lambda: not document.marks.stale):
            document.apply("Edit", replace(calm, rules=(clashing, *rules[1:])))

    benchmark.pedantic(edited, rounds=10)
    assert set(document.marks.severities) == {Ref("rule", "r0"), Ref("rule", "r1")}
