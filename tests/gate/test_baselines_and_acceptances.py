import json
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from tests import sketch
from tests.gate.samples import (
    CASCADE,
    CLASH,
    CLEAN,
    LAMP,
    NEXT_WEEK,
    OPEN,
    SHUT,
    blocking,
    project,
    reopened,
    rule,
    with_rules,
)
from workbench.formats import registry, rule_json
from workbench.gate import acceptances
from workbench.gate.acceptances import accept, revoke
from workbench.gate.baselines import mark_accepted_and_known, since_baseline, with_baseline
from workbench.language.parsing import parse_variable
from workbench.model import edits
from workbench.model.expressions import constant
from workbench.model.problems import ProblemsError
from workbench.model.project import Settings
from workbench.model.refs import Ref
from workbench.model.report import Report, Undecided


@pytest.fixture
def accepted(verify):
    return reopened(accept(CLASH, blocking(verify(CLASH)), "OPS-12", NEXT_WEEK))


@pytest.fixture
def based(verify):
    return reopened(with_baseline(CLASH, verify(CLASH)))


def tally(verify, changed):
    change = since_baseline(changed, verify(changed))
    return {name: len(getattr(change, name)) for name in ("new", "known", "resolved") if getattr(change, name)}


HARMLESS = {
    "reordered": lambda p: with_rules(p, *reversed(p.rules)),
    "moved": lambda p: edits.move(p, {Ref("rule", "open"): (40.0, 80.0)}),
    "described": lambda p: with_rules(p, *(replace(each, description="Why.") for each in p.rules)),
    "rule renamed": lambda p: edits.rename(p, Ref("rule", "open"), "zzz")[0],
    "rules renamed in the file": lambda p: with_rules(p, *(replace(r, id=r.id[::-1] + "x") for r in p.rules)),
    "Thing renamed": lambda p: edits.rename(p, Ref("thing", "vent"), "roof")[0],
    "variable renamed": lambda p: edits.rename_variable(p, parse_variable("vent.state"), parse_variable("vent.flap")),
    "another rule removed": lambda p: with_rules(p, OPEN, SHUT),
}


@pytest.mark.parametrize("change", HARMLESS)
def test_identity_survives(verify, accepted, based, change):
    assert verify(HARMLESS[change](accepted)).status == "clean"
    assert tally(verify, HARMLESS[change](based)) == {"known": 1}


def test_the_order_of_a_condition_is_no_part_of_its_meaning(verify):
    first = project(rule("open", "vent.temp > 25 and vent.day == true", 'vent.state := "open"'), SHUT)
    held = accept(first, blocking(verify(first)), "known", NEXT_WEEK)
    turned = rule("open", "vent.day == true and vent.temp > 25", 'vent.state := "open"')
    assert verify(with_rules(held, turned, SHUT)).status == "clean"


@pytest.mark.parametrize(
    "changed",
    [
        rule("open", "vent.temp > 20", 'vent.state := "open"'),
        rule("open", "vent.smoke > 25", 'vent.state := "open"'),
        rule("open", "vent.temp > 25", 'vent.state := "ajar"'),
        rule("open", "vent.temp > 25.0", 'vent.state := "open"; vent.fan := 1'),
        replace(OPEN, priority=9),
    ],
)
def test_an_acceptance_ends_when_its_rules_change_in_meaning(verify, accepted, changed):
    assert verify(with_rules(accepted, changed, SHUT, LAMP)).withheld == ["open", "shut"]


def test_an_accepted_finding_stays_visible_and_is_named_in_the_receipt(verified, accepted):
    result = verified(accepted)
    assert (result.status, result.report.withheld) == ("clean", [])
    assert [(each.kind, each.accepted) for each in result.report.findings] == [("state_conflict", "OPS-12")]
    assert [(each.reason, each.expires) for each in result.receipt.accepted] == [("OPS-12", NEXT_WEEK)]


def test_an_acceptance_holds_on_its_last_day_and_not_after(verify, accepted):
    report = verify(CLASH)
    assert mark_accepted_and_known(accepted, report, NEXT_WEEK).status == "clean"
    assert mark_accepted_and_known(accepted, report, NEXT_WEEK + timedelta(days=1)).status == "conflicts"


def test_an_acceptance_does_not_spread_to_a_copy_or_a_look_alike(verify, accepted):
    elsewhere = [
        rule("open2", "roof.temp > 25", 'roof.state := "open"'),
        rule("shut2", "roof.rain == true", 'roof.state := "shut"'),
    ]
    grown = with_rules(accepted, replace(SHUT, id="copy"), *accepted.rules, *elsewhere)
    assert {frozenset(each.rules) for each in blocking(verify(grown))} == {
        frozenset({"open", "copy"}),
        frozenset({"open2", "shut2"}),
    }
    both = accept(grown, [each for each in blocking(verify(grown)) if "copy" in each.rules], "too", NEXT_WEEK)
    assert [each.reason for each in both.accepted] == ["OPS-12", "too"]


def test_an_accepted_violation_does_not_cover_a_later_rule_that_violates_the_property_too(verify):
    first, second = (rule(name, f"{name}.pressed == true", 'door.lock := "open"') for name in ("first", "second"))
    unsafe = project(first, claims={"locked": 'never door.lock == "open"'}, start={"door.lock": "shut"})
    held = reopened(accept(unsafe, blocking(verify(unsafe)), "known", NEXT_WEEK))
    assert verify(with_rules(held, LAMP, first)).status == "clean"
    assert verify(edits.rename(held, Ref("thing", "door"), "gate")[0]).status == "clean"
    assert verify(with_rules(held, first, second)).status == "conflicts"


def test_accepting_again_replaces_and_revoking_blocks_again(verify, accepted):
    findings = verify(accepted).findings
    again = accept(accepted, findings, "OPS-13", NEXT_WEEK)
    assert [each.reason for each in again.accepted] == ["OPS-13"]
    assert verify(revoke(again, findings)).status == "conflicts"


@pytest.mark.parametrize(
    ("reason", "until", "cause"), [(" ", NEXT_WEEK, "reason"), ("x", None, "expiry"), ("x", date(2001, 1, 1), "past")]
)
def test_an_acceptance_needs_a_reason_and_a_day_to_come(verify, reason, until, cause):
    with pytest.raises(ProblemsError, match=cause):
        accept(CLASH, blocking(verify(CLASH)), reason, until)


@pytest.mark.parametrize("edit", [{"expires": None}, {"reason": " "}])
def test_an_acceptance_that_was_edited_to_lack_either_has_no_force(verify, accepted, edit):
    assert verify(replace(accepted, accepted=(replace(accepted.accepted[0], **edit),))).status == "conflicts"


def test_a_cascade_can_be_intended_for_good(verify):
    intended = accept(CASCADE, blocking(verify(CASCADE)), acceptances.INTENDED, None)
    assert mark_accepted_and_known(intended, verify(CASCADE), date.max).status == "clean"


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


def test_a_state_keeps_its_identity_under_a_new_name_and_passes_it_to_no_other(verify, tmp_path):
    def machine(arrows):
        (tmp_path / "m.mmd").write_text("stateDiagram-v2\n[*] --> A\n" + arrows.replace(";", "\n") + "\n")
        return registry.read([tmp_path / "m.mmd"]).project

    first = machine("A --> B : go;B --> A;A --> Stuck : fail")
    baseline = with_baseline(first, verify(first)).baseline
    assert [each.kind for each in baseline] == ["dead_end"]
    renamed = machine("A --> Lost : fail;A --> B : go;B --> A")
    assert tally(verify, replace(renamed, baseline=baseline)) == {"known": 1}
    shifted = machine("A --> B : go;Stuck --> A;A --> Stuck : fail")
    assert tally(verify, replace(shifted, baseline=baseline)) == {"new": 1, "resolved": 1}
    held = accept(first, blocking(verify(first)), "later", NEXT_WEEK)
    assert verify(edits.rename(held, Ref("state", "Stuck", first.machines[0].id), "Lost")[0]).status == "clean"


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


def accepting_all(verify, content):
    content = reopened(accept(content, blocking(verify(content)), "OPS-1", NEXT_WEEK))
    assert verify(content).status == "clean"
    return content


def test_another_list_of_jurisdictions_does_not_move_an_acceptance_to_the_other_call(verify):
    calls = [["invoke_tool", "search", {}, "web", place] for place in ("cn", "us")]
    rules = [{"id": "ask", "agent_id": ["acme", "bot"], "trigger": ["always"], "invocations": calls}]
    content = rule_json.read(json.dumps({"rules": rules, "jurisdictions": ["us"]}))
    content = accepting_all(verify, with_baseline(content, verify(content)))
    (finding,) = blocking(verify(replace(content, settings=Settings(jurisdictions=("cn",)))))
    assert not finding.known


@pytest.mark.parametrize(
    ("parts", "name", "value"),
    [
        ([sketch.rule("open", "vent.temp > limit", 'vent.state := "open"'), SHUT], "limit", 30),
        ([sketch.rule("count", "pump.n < limit", "pump.n := pump.n + 1"), "never pump.n > 4"], "limit", 50),
        ([sketch.rule("count", "pump.n < limit", "pump.n := pump.n + 1"), "never pump.n > 4"], "pump.n", 2),
    ],
)
def test_an_acceptance_ends_with_a_named_constant_or_a_first_value(verify, parts, name, value):
    declared = (sketch.variable("limit", "parameter", 5), sketch.variable("pump.n", "integer", 0))
    content = accepting_all(verify, sketch.project(*declared, *parts))
    var = parse_variable(name)
    renamed = edits.rename_variable(content, var, replace(var, name="other"))
    assert verify(renamed).status == "clean"
    changed = tuple(replace(each, initial=constant(value)) if each.var == var else each for each in declared)
    assert verify(replace(content, variables=changed)).status == "conflicts"


def test_an_accepted_loop_does_not_cover_a_later_rule_that_loops_too(verify):
    flips = [rule(f"to-{to}", f"lamp.state == {was}", f"lamp.state := {to}") for was, to in ((1, 2), (2, 1), (3, 4))]
    content = project(*flips, settings=Settings(severities=(("state_cascade", "info"),)))
    content = accepting_all(verify, content)
    assert verify(with_rules(content, *flips, LAMP)).status == "clean"
    later = with_rules(content, *flips, rule("to-3", "lamp.state == 4", "lamp.state := 3"))
    assert "loop" in [each.kind for each in blocking(verify(later))]


def test_of_two_acceptances_of_one_finding_the_longer_counts_and_the_other_covers_no_copy(verify, accepted):
    (held,) = accepted.accepted
    expired = replace(held, expires=date.today() - timedelta(days=1))
    for both in ((expired, held), (held, expired)):
        assert verify(replace(accepted, accepted=both)).status == "clean"
    twice = replace(accepted, accepted=(held, replace(held, reason="OPS-13")))
    copied = with_rules(twice, *twice.rules, replace(SHUT, id="shut-too"))
    assert [each.rules for each in blocking(verify(copied))] == [("open", "shut-too")]
    assert revoke(twice, verify(twice).findings).accepted == ()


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
