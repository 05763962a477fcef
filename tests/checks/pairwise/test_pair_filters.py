"""Pairs that are skipped before Maude is asked: the findings stay, and the questions grow no faster than the rules."""

from itertools import permutations

import pytest

from tests.sketch import found, project, rule, variable, verified


def test_bands_of_a_difference_are_paired_only_with_their_neighbours(pool):
    bands = [
        rule(f"r{at}", f"r.t - r.goal >= {at} and r.t < r.goal + {at + 1}", f"r.valve := {at}") for at in range(60)
    ]
    stray = rule("stray", "2 * r.goal - 2 * r.t == -61", "r.valve := -1")
    report = verified(pool, project(*bands, stray))
    assert found(report) == [("state_conflict", "r30", "stray")]
    assert report.statistics.pairs_checked < 130


def test_a_write_moves_the_sums_that_it_is_part_of(pool):
    rules = [
        rule(f"r{at}", f"r.t - r.goal > {at} and r.t - r.goal < {at + 1}", f"l.on{at} := true") for at in range(40)
    ]
    report = verified(pool, project(*rules, rule("set", "r.t - r.goal < -5", "r.goal := 20")))
    assert len(found(report, "state_cascade")) == 40


def test_rules_that_overlap_without_implying_each_other_need_no_questions(pool):
    rules = [rule(f"r{at}", f"s.t > {at} and s.h < {at}", "fan.on := true") for at in range(100)]
    report = verified(pool, project(*rules))
    assert not report.findings and report.statistics.pairs_checked == 0


@pytest.mark.parametrize(
    ("declared", "conditions"),
    [
        ([], ("s.t > 3 and s.h < 2", "s.t >= 3")),
        ([variable("s.t", "integer", 0)], ("s.t > 3 and s.h < 2", "s.t >= 4")),
        ([variable("s.t", "number", 0, low=0)], ("s.t < 9 and s.h < 2", "s.t >= 0")),
        ([variable("s.t", "number", 0, low=0)], ("s.h < 2", "s.t >= 0 and s.h < 3")),
        ([variable("s.t", "integer", 0)], ("s.t >= 3 and s.t != 3 and s.t != 4 and s.h < 2", "s.t >= 5")),
    ],
)
def test_an_implication_is_still_found(pool, declared, conditions):
    for first, second in permutations(conditions):
        rules = [rule("a", first, "fan.on := true"), rule("b", second, "fan.on := true")]
        assert len(found(verified(pool, project(*declared, *rules)), "redundant")) == 1


def test_two_rules_with_many_writes_clash_on_just_the_variables_that_differ(pool):
    rules = [
        rule(name, f"{name}.x > 1", "; ".join(f"d{at}.x := {int(name == 'a' and at % 50 == 0)}" for at in range(200)))
        for name in "ab"
    ]
    findings = verified(pool, project(*rules)).findings
    assert sorted(each.variable.owner for each in findings) == ["d0", "d100", "d150", "d50"]
    assert all(len(each.example.start) == 2 for each in findings)
