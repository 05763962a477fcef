import asyncio
import os
import signal

from msgspec.structs import replace

from tests.ui.results.projects import CALM, CLASH, COOL, ENDLESS
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref
from workbench.ui.latest_request import LatestRequest

BOTH = {Ref("rule", "cool"): "error", Ref("rule", "heat"): "error"}


def start_endless_search(shell, user, results):
    shell.document.load(ENDLESS)
    user.settle()
    user.click("Verify")
    user.wait_until(lambda: "states" in results.controls.progress_text.text() and shell.pool.busy_pids)


def test_each_verdict_has_its_own_badge(verify, results):
    badges = []
    for project in (CALM, CLASH, Project(rules=(COOL, COOL))):
        verify(project)
        badges.append(results.controls.badge.text().split(" · ")[0])
    assert badges == ["Clean", "Conflicts", "Unverified"]


def test_an_edit_makes_the_verdict_stale_and_undo_brings_it_back(verify, results, document, user):
    verify(CLASH)
    assert document.marks.severities == BOTH
    document.apply("Fix", CALM)
    assert results.controls.badge.text().startswith("Stale")
    assert document.marks.stale
    user.settle()
    assert results.controls.badge.text().startswith("Stale")
    assert (document.marks.severities, document.marks.stale) == ({}, False)
    document.undo_stack.undo()
    assert results.controls.badge.text().startswith("Conflicts")
    assert (document.marks.severities, document.marks.stale) == (BOTH, False)


def test_moving_a_node_leaves_the_verdict_standing(verify, results, document):
    verify(CALM)
    document.apply("Move", edits.move(CALM, {Ref("rule", "cool"): (5, 5)}))
    assert results.controls.badge.text() == "Clean"


def test_the_check_while_editing_marks_but_gives_no_verdict(results, document, user):
    document.apply("Draw", CLASH)
    user.settle()
    assert document.marks.severities == BOTH
    assert "hvac.mode" in document.marks.messages[Ref("rule", "heat")]
    document.apply("Fix", CALM)
    user.settle()
    assert results.verification.report is None
    assert results.controls.badge.text() == "Not verified yet"
    assert results.findings.placeholder.heading.text() == "Nothing found while editing"


def test_the_check_while_editing_can_be_switched_off(shell, document, user):
    shell.change_settings(replace(shell.settings, check_while_editing=False))
    document.apply("Draw", CLASH)
    user.settle()
    assert not document.marks.severities


def test_a_late_answer_is_never_delivered(shell, user):
    delivered, release, asked = [], asyncio.Event(), asyncio.Event()

    async def slow():
        asked.set()
        await release.wait()
        return "old"

    latest = LatestRequest(shell, delivered.append, delivered.append, patience=None)
    latest.ask(slow)
    user.finish(asked.wait())
    latest.ask(lambda: asyncio.sleep(0, "skipped"))
    latest.ask(lambda: asyncio.sleep(0, "new"))
    release.set()
    user.settle()
    assert delivered == ["new"]


def test_a_verdict_that_arrives_after_an_edit_is_stale_from_the_start(results, document, user):
    document.load(CALM)
    results.verification.start()
    document.apply("Break", CLASH)
    user.settle()
    assert results.controls.badge.text().startswith("Stale")
    assert document.marks.severities == BOTH


def test_the_current_report_is_about_the_project_as_it_is_on_return(results, document, user):
    document.load(CALM)
    results.verification.start()
    asked = asyncio.ensure_future(results.verification.current_report())
    document.apply("Break", CLASH)
    assert user.finish(asked).status == "conflicts"


def test_opening_another_project_forgets_the_verdict(verify, results, document, user):
    verify(CALM)
    results.verification.start()
    document.load(CALM)
    user.settle()
    assert results.controls.badge.text() == "Not verified yet"


def test_a_killed_worker_gives_unverified_and_the_next_verify_works(shell, user, results, verify):
    start_endless_search(shell, user, results)
    for pid in shell.pool.busy_pids:
        os.kill(pid, signal.SIGKILL)
    user.settle()
    assert results.controls.badge.text().startswith("Unverified")
    assert {entry.reason for entry in results.verification.report.unverified} == {"crash"}
    verify(CLASH)
    assert results.controls.badge.text().startswith("Conflicts")


def test_cancel_gives_unverified_and_frees_the_workers(shell, user, results):
    start_endless_search(shell, user, results)
    user.click("Cancel")
    user.settle()
    assert results.controls.badge.text().startswith("Unverified")
    assert {entry.reason for entry in results.verification.report.unverified} == {"cancelled"}
    assert not shell.pool.busy_pids
    assert results.findings.detail.sentence.text().startswith("Verify was cancelled")
