import pytest
from msgspec.structs import replace

from tests.gate.samples import CLASH, CLEAN, FOLLOW, NEXT_WEEK, OPEN, SHUT, blocking, project, rule
from workbench.gate.acceptances import accept
from workbench.gate.dry_runs import changed_project, dry_run
from workbench.gate.inputs import Origin
from workbench.model.problems import ProblemsError
from workbench.model.project import Settings
from workbench.model.rules import Gap


@pytest.fixture
def tried(gate, run):
    def attempt(base, *rules, remove=(), timeout=60):
        return run(dry_run(gate, base, changed_project(base, [project(*rules)], remove), Origin(), timeout))

    return attempt


def test_a_batch_that_adds_an_error_is_turned_down(tried):
    result = tried(CLEAN, SHUT, rule("fan", "attic.temp > 30", "attic.fan := true"))
    assert (result.status, result.added) == ("conflicts", ("shut", "fan"))
    assert [each.kind for each in result.findings.new] == ["state_conflict"]


def test_a_rule_with_a_known_id_takes_its_place_and_can_resolve_a_finding(tried):
    mended = rule("shut", "vent.temp < 20", 'vent.state := "shut"')
    result = tried(CLASH, mended)
    assert (result.status, result.changed, len(result.findings.resolved)) == ("clean", ("shut",), 1)
    assert [each.id for each in result.after.project.rules] == ["open", "shut", "lamp"]


def test_errors_that_were_there_before_do_not_count(tried):
    result = tried(CLASH, remove=["lamp"])
    assert (result.status, result.after.status, result.removed) == ("clean", "conflicts", ("lamp",))
    assert tried(CLASH, FOLLOW).status == "conflicts"


def test_a_change_that_undoes_an_acceptance_adds_an_error(tried, verify):
    held = accept(CLASH, blocking(verify(CLASH)), "known", NEXT_WEEK)
    result = tried(held, rule("open", "vent.heat > 25", 'vent.state := "open"'))
    assert result.status == "conflicts" and len(result.returned + list(result.findings.new)) == 1


def test_what_is_undecided_stops_a_change_unless_it_is_an_old_gap(tried):
    unread = replace(FOLLOW, gaps=(Gap("Not modelled."),))
    assert tried(project(OPEN), unread).status == "unverified"
    assert tried(project(unread), OPEN).status == "clean"
    assert tried(project(OPEN), SHUT, timeout=0).status == "unverified"


def test_two_rules_with_one_id_in_a_batch_are_reported_and_neither_is_dropped(tried):
    result = tried(CLEAN, OPEN, replace(SHUT, id="open"))
    assert result.status == "unverified" and len(result.after.project.rules) == 3


def test_a_batch_cannot_loosen_the_policy(verify):
    lenient = replace(
        accept(CLASH, blocking(verify(CLASH)), "trust me", NEXT_WEEK),
        settings=Settings(jurisdictions=("us",), severities=(("state_conflict", "info"),)),
    )
    strict = replace(CLEAN, settings=Settings(jurisdictions=("eu",)))
    changed = changed_project(strict, [lenient])
    assert (changed.settings, changed.accepted) == (strict.settings, ())


def test_a_change_that_makes_no_sense_is_refused():
    with pytest.raises(ProblemsError, match="no rule 'nope'"):
        changed_project(CLEAN, remove=["nope"])
    with pytest.raises(ProblemsError, match=r"vent\.temp is declared"):
        changed_project(project(start={"vent.temp": 1}), [project(start={"vent.temp": 2})])


def test_an_exclusive_batch_removes_the_other_rules():
    assert changed_project(CLASH, [project(SHUT)], exclusive=True).rules == (SHUT,)
