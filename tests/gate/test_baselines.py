import pytest
from msgspec.structs import replace

from tests.gate.expectations import tally
from tests.gate.samples import (
    CASCADE,
    CLEAN,
    OPEN,
    project,
    rule,
    with_rules,
)
from workbench.gate.baselines import since_baseline, with_baseline
from workbench.model.problems import ProblemsError
from workbench.model.report import Report, Undecided


def test_a_baseline_never_turns_the_verdict_clean(verify, based):
    report = verify(based)
    assert (report.status, report.withheld, report.findings[0].known) == ("conflicts", ["open", "shut"], True)


def test_a_baseline_shows_what_is_new_and_what_is_resolved(verify, based):
    assert tally(verify, with_rules(based, *CLEAN.rules)) == {"resolved": 1}
    assert tally(verify, with_rules(based, OPEN, *CASCADE.rules)) == {"new": 1, "resolved": 1}


def test_a_known_conflict_that_moves_to_another_device_is_new(verify, based):
    moved = (
        rule("open", "oven.temp > 25", 'oven.state := "open"'),
        rule("shut", "oven.rain", 'oven.state := "shut"'),
    )
    assert tally(verify, with_rules(based, *moved)) == {"new": 1, "resolved": 1}


def test_a_run_that_was_cut_short_resolves_nothing_and_is_no_baseline(based):
    short = Report(unverified=(Undecided("timeout", "Too slow."),))
    assert since_baseline(based, short).resolved == ()
    with pytest.raises(ProblemsError, match="Too slow"):
        with_baseline(based, short)


def test_a_standing_gap_allows_a_baseline_and_keeps_only_its_own_rules_from_counting_as_resolved(based):
    for rule_id, resolved in (("lamp", 1), ("open", 0)):
        report = Report(unverified=(Undecided("limit", "Too many cases.", (rule_id,)),))
        assert len(since_baseline(based, report).resolved) == resolved
        assert with_baseline(based, report).baseline == ()


def test_a_baseline_holds_when_other_findings_are_folded(verify):
    rules = [rule(f"r{n}", f"vent.k{n} == 1", f"vent.state := {n % 2}") for n in range(20)]
    based = with_baseline(project(*rules), verify(project(*rules)))
    assert tally(verify, with_rules(based, *(replace(each, id=each.id[::-1]) for each in rules))) == {"known": 51}
    assert tally(verify, with_rules(based, *rules[1:])) == {"known": 51, "resolved": 10}
    assert "new" not in tally(verify, with_rules(based, *rules[7:]))
    for added in (replace(rules[19], id="z"), rule("z", "vent.other == 1", "vent.state := 1")):
        changed = with_rules(based, *rules, added)
        new = since_baseline(changed, verify(changed)).new
        assert new and all("z" in each.rules for each in new)
