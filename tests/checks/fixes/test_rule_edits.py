import pytest

from tests.sketch import call, project, rule, verified

HEAT, REST = rule("heat", "room.t < 21", "boiler.on := true"), rule("rest", "room.t > 19", "boiler.on := false")


def fixes(pool, *parts):
    sketch = project(*parts, jurisdictions=("eu",))
    return call(pool, "fixes", sketch, verified(pool, sketch).findings[0])


def test_a_conflict_gets_dead_bands_and_narrower_conditions(pool):
    offered = fixes(pool, HEAT, REST)
    assert [fix.title for fix in offered] == [
        'Let "heat" fire only when "rest" cannot: add “not (room.t > 19)”',
        'Let "rest" fire only when "heat" cannot: add “not (room.t < 21)”',
        'Add a dead band: "heat" fires below 18 on room.t',
        'Add a dead band: "rest" fires above 22 on room.t',
    ]
    assert offered[2].side_effects == ("From 18 to 19, neither rule fires.",)
    assert {verified(pool, fix.project).status for fix in offered} == {"clean"}


def test_a_fix_that_would_silence_a_rule_is_not_offered(pool):
    offered = fixes(pool, rule("wide", "s.t > 1", "f.v := 1"), rule("narrow", "s.t > 5", "f.v := 2"))
    assert [fix.title[:10] for fix in offered] == ['Let "wide"']


def test_a_fix_that_would_break_a_property_is_not_offered(pool):
    guarded = fixes(pool, rule("a", "s.a", "f.v := 1; g.v := s.b"), rule("b", "s.b", "f.v := 2"), "reachable g.v")
    assert [fix.title[:7] for fix in guarded] == ['Let "b"']


@pytest.mark.parametrize(
    "rules",
    [
        [rule("a", "true", "call wire() needs high_impact in eu", "bot")],
        [rule("a", "true", "call wire() needs high_impact in eu; approve pay", "bot")],
        [rule("a", "x", "grant read", "bot"), rule("b", "y", "grant read", "bot")],
        [rule("a", "x", "grant read as v1", "bot"), rule("b", "y", "grant read", "bot", priority=2)],
        [rule("a", "s.t > 5", "f.v := 1"), rule("b", "s.t > 9", "f.v := 1")],
        [rule("a", "true", "f.v := 1; f.v := 2")],
    ],
)
def test_other_findings_have_fixes_that_leave_nothing(pool, rules):
    offered = fixes(pool, *rules)
    assert offered
    assert not any(verified(pool, fix.project).findings for fix in offered)


def test_a_write_that_a_branch_reads_is_not_removed(pool):
    assert fixes(pool, rule("a", "true", "f.v := 1; if f.v == s.t { g.v := 1 }; f.v := 2; f.v := 3")) == []


def test_a_rule_is_not_removed_in_favour_of_one_that_may_not_run(pool):
    wide, narrow = rule("a", "t > 5", "approve x", "bot", authority=3), rule("b", "t > 9", "approve x", "bot")
    assert fixes(pool, wide, narrow) == []
    ranked = project(
        rule("a", "s.t > 5", "f.v := 1"),
        rule("b", "s.t > 9", "f.v := 1", priority=3),
        rule("c", "s.c", "f.v := 2", priority=2),
        priority_arbitrates=True,
    )
    (finding,) = (each for each in verified(pool, ranked).findings if each.kind == "redundant")
    assert call(pool, "fixes", ranked, finding) == []


def test_a_finding_whose_rule_is_gone_has_no_fix(pool):
    (finding,) = verified(pool, project(rule("a", "true", "f.v := 1; f.v := 2"))).findings
    assert call(pool, "fixes", project(HEAT), finding) == []
