import json
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from tests import sketch
from tests.automations import home
from tests.automations import rule as automation
from tests.gate.samples import (
    CASCADE,
    CLASH,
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
from workbench.formats import rule_json
from workbench.gate import acceptances
from workbench.gate.acceptances import accept, revoke
from workbench.gate.baselines import mark_accepted_and_known, with_baseline
from workbench.language.parsing import parse_variable
from workbench.model import edits
from workbench.model.expressions import constant
from workbench.model.problems import ProblemsError
from workbench.model.project import Settings
from workbench.model.refs import Ref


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


def test_accepting_a_race_uncovers_the_one_that_follows_from_it_in_the_same_session(verify):
    first = (automation(name, "event e", f"f.mode := {at}") for at, name in enumerate("ab", 1))
    then = (automation(name, f"f.mode changes to {at}", f"lamp.level := {at}") for at, name in enumerate("cd", 1))
    content = home(*first, *then)
    after = verify(acceptances.accept(content, blocking(verify(content)), "Either mode will do.", NEXT_WEEK))
    assert [each.rules for each in blocking(after)] == [("c", "d")]
