"""Outside a home, a dot in the name of a Thing changes no result."""

import asyncio

import pytest
from msgspec.structs import replace

from tests.automations import home, rule
from workbench.checks.verifier import Verifier
from workbench.gate.withholding import with_companions
from workbench.language.parsing import parse_property

NAMES = ("`plant_pump`", "`plant.pump`")


@pytest.mark.parametrize("thing", NAMES)
def test_a_late_write_is_stale(thing, pool):
    project = home(rule("late", "event go", f"wait 1min; {thing}.speed := 2"))
    assert [each.kind for each in asyncio.run(Verifier(pool).check(project)).findings] == ["stale_override"]


def test_arithmetic_on_an_unset_variable_is_judged_alike(pool):
    def outcome(thing):
        project = home(rule("count", "event go", f"{thing}.starts := {thing}.starts + 1"))
        project = replace(project, variables=(), properties=(parse_property(f"never {thing}.starts > 3", "few"),))
        report = asyncio.run(Verifier(pool).verify(project))
        return report.status, [each.kind for each in report.findings], [each.status for each in report.properties]

    plain, dotted = map(outcome, NAMES)
    assert plain == dotted != ("clean", [], ["holds"])


@pytest.mark.parametrize("thing", NAMES)
def test_the_reader_of_a_flag_is_withheld_with_its_writer(thing):
    project = home(
        rule("sets", "event go", f"{thing}.ready := true"),
        rule("reads", "event run", "valve.open := true", f"{thing}.ready"),
    )
    assert set(with_companions(replace(project, variables=()), {"sets": "It races."})) == {"sets", "reads"}
