"""No path exports an unchecked rule as verified."""

import asyncio
import json
import os
import shutil
import signal
import subprocess
import sys
from datetime import date, timedelta

import pytest
from msgspec.structs import replace

from tests.gate.samples import (
    CLASH,
    CLEAN,
    LAMP,
    NEXT_WEEK,
    OPEN,
    SHUT,
    blocking,
    exported_ids,
    project,
    reopened,
    rule,
    saved,
    with_rules,
)
from workbench.checks.verifier import Verifier
from workbench.formats import registry, rule_json
from workbench.gate import acceptances
from workbench.gate.export import plan_export, write_export
from workbench.gate.gate import Gate
from workbench.gate.inputs import Origin, origin_of, read_batch
from workbench.gate.receipts import digest, receipt_path
from workbench.gate.recheck import recheck
from workbench.ir.lower.home import with_found_gaps
from workbench.language.parsing import parse_variable
from workbench.model.problems import ProblemsError
from workbench.model.project import Settings
from workbench.model.rules import Gap, Variable
from workbench.paths import EXAMPLES, SPECIFICATIONS


@pytest.fixture
def target(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "rules.json"


@pytest.fixture
def export(gate, run, target):
    def exported(content, admitted=False, to=target, origin=None, timeout=60):
        plan = run(plan_export(gate, content, to, origin or Origin(), timeout))
        return write_export(gate, plan, admitted_only=admitted)

    return exported


@pytest.fixture
def refused(export, target):
    def attempt(content, cause, **options):
        with pytest.raises(ProblemsError, match=cause):
            export(content, **options)
        assert not list(target.parent.iterdir())

    return attempt


def test_a_clean_project_leaves_whole_with_a_receipt(export, target, gate):
    export(CLEAN, origin=Origin((target.parent / "secret-folder" / "home.workbench.json",)))
    assert exported_ids(target) == ["open", "lamp"]
    text = receipt_path(target).read_text()
    receipt = json.loads(text)
    assert receipt["export"]["files"] == {"rules.json": digest(target.read_bytes())}
    assert (receipt["status"], receipt["export"]["outcome"]) == ("clean", "everything")
    assert {"workers", "reply_bytes", "memory_bytes", "timeout_s"} <= receipt["limits"].keys()
    assert len(receipt["engine"]) > 3 and "secret-folder" not in text
    gate.flush()
    assert [entry.receipt.action for entry in gate.history.entries()] == ["export"]


def test_a_conflict_blocks_the_export_and_the_refusal_is_recorded(refused, gate):
    refused(CLASH, "open")
    gate.flush()
    (entry,) = gate.history.entries()
    assert (entry.receipt.action, list(entry.receipt.export.withheld)) == ("export refused", ["open", "shut"])


def test_only_the_admitted_rules_leave_and_the_receipt_says_why(export, target):
    decision = export(CLASH, admitted=True).export
    assert exported_ids(target) == list(decision.admitted) == ["lamp"]
    assert decision.outcome == "admitted" and "vent.state" in decision.withheld["shut"]


def test_removing_the_withheld_rules_must_not_break_a_property(refused, verify):
    arm = rule("arm", 'alarm.state == "off"', 'alarm.state := "armed"; vent.state := "open"')
    whole = project(
        arm, SHUT, LAMP, claims={"armed": 'eventually alarm.state == "armed"'}, start={"alarm.state": "off"}
    )
    report = verify(whole)
    assert (report.properties[0].status, report.admitted) == ("holds", ["lamp"])
    refused(whole, "without the withheld rules", admitted=True)


def test_a_second_way_to_a_bad_state_is_withheld_too(refused):
    ways = [rule(name, f'door.key == "{name}"', 'door.lock := "open"') for name in ("one", "two")]
    relock = rule("relock", 'door.key == "none"', 'door.lock := "shut"')
    whole = project(*ways, LAMP, claims={"safe": 'never door.lock == "open"'}, start={"door.lock": "shut"})
    refused(whole, r"door\.lock is written by withheld rules alone", admitted=True)
    refused(with_rules(whole, *ways, relock), "No rule is left", admitted=True)


def test_the_text_is_checked_and_not_the_project_behind_it(gate, run, target, refused, monkeypatch):
    faithful = rule_json.write
    monkeypatch.setattr(rule_json, "write", lambda given: faithful(with_rules(given, OPEN, replace(SHUT, id="lamp"))))
    assert run(plan_export(gate, CLEAN, target, partial=False)).refusals[0].startswith("as rules.json would hold it")
    refused(CLEAN, "rules.json", admitted=True)


def test_a_rule_that_a_writer_loses_stops_the_export(refused, monkeypatch):
    faithful = rule_json.write
    monkeypatch.setattr(rule_json, "write", lambda given: faithful(with_rules(given, OPEN)))
    refused(CLEAN, "lamp")


def test_what_a_format_cannot_hold_is_refused_by_name(refused):
    refused(project(OPEN, rule("count", "hall.motion == true", "hall.visits := 1; wait 5s")), "count")


def test_an_undecided_rule_is_withheld(export, refused, target):
    unread = project(OPEN, replace(LAMP, gaps=(Gap("It calls a service that is not modelled."),)))
    refused(unread, "not modelled")
    export(unread, admitted=True)
    assert exported_ids(target) == ["open"]


def test_rules_that_a_declaration_keeps_apart_are_withheld_from_a_format_that_loses_it(export, refused, target, verify):
    rare = rule("rare", "vent.temp > 90", 'vent.state := "shut"')
    whole = replace(project(OPEN, rare, LAMP), variables=(Variable(parse_variable("vent.temp"), "number", high=50),))
    assert verify(whole).status == "clean"
    refused(whole, "rare")
    assert export(whole, admitted=True).export.withheld["rare"].startswith("As rules.json would hold it")
    assert exported_ids(target) == ["lamp"]


def test_machines_that_a_format_does_not_hold_are_named(export, refused):
    coffee = registry.read([EXAMPLES / "coffee-machine.workbench.json"]).project
    refused(coffee, "cannot hold machines")
    assert 'machine "machine"' in export(with_rules(coffee, LAMP)).export.left_out


def test_a_property_that_the_format_cannot_state_is_left_out_by_name(gate, run, export, target):
    coffee = registry.read([EXAMPLES / "coffee-machine.workbench.json"]).project
    receipt = export(coffee, to=(written := target.with_suffix(".imi")))
    assert receipt.export.left_out == ('property "x-never-passes-y"',)
    assert len(receipt.export.files) == len(coffee.properties)
    assert run(recheck(gate, written)).holds


def test_an_accepted_gap_of_an_automation_holds_in_the_exported_text(gate, run, export, refused, target, tmp_path):
    (tmp_path / "home.yaml").write_text("# Moves every line.\n" + HOME.replace("light.turn_on", "script.shine"))
    home, written = registry.read([tmp_path / "home.yaml"]).project, target.with_name("out.yaml")
    refused(home, "script.shine", to=written)
    (light,) = with_found_gaps(home).rules
    export(with_rules(home, replace(light, gaps=(replace(light.gaps[0], accepted="Harmless."),))), to=written)
    assert run(recheck(gate, written)).holds


def test_automations_are_read_back_and_tried_among_the_scripts_of_their_home(gate, run, export, target, tmp_path):
    calling = HOME.replace("{action: light.turn_on, target: {entity_id: light.hall}}", "{action: script.shine}")
    (home := tmp_path / "home").mkdir()
    (home / "automations.yaml").write_text(calling)
    (home / "scripts.yaml").write_text("shine: {sequence: [{action: light.turn_on, entity_id: light.hall}]}")
    imported, written = reopened(registry.read([home]).project), target.with_name("out.yaml")
    assert export(imported, to=written).export.outcome == "everything"
    assert run(recheck(gate, written)).holds
    assert run(gate.run_files([written])).status == "unverified"
    assert not any(each.gaps for each in read_batch([written], imported).rules)


def test_what_an_import_left_undecided_reaches_the_gate(refused):
    gapped = replace(CLEAN, rules=tuple(replace(rule, gaps=(Gap("An include is missing."),)) for rule in CLEAN.rules))
    refused(gapped, "include is missing", admitted=True)


def test_a_stale_verdict_admits_nothing(refused, verify):
    assert verify(CLEAN).status == "clean"
    refused(with_rules(CLEAN, *CLEAN.rules, SHUT), "shut")


def test_a_file_that_changes_during_the_export_does_not_get_in(gate, run, target, tmp_path):
    imported = registry.read([saved(CLEAN, tmp_path / "in.json")])
    saved(CLASH, tmp_path / "in.json")
    write_export(gate, run(plan_export(gate, imported.project, target, origin_of(imported))))
    assert exported_ids(target) == ["open", "lamp"]
    assert run(gate.run_files([tmp_path / "in.json"])).status == "conflicts"


def test_a_cancelled_export_gives_no_plan_and_poisons_no_later_one(gate, run, target, refused):
    async def cancelled_after(turns):
        task = asyncio.create_task(plan_export(gate, CLASH, target))
        for _ in range(turns):
            await asyncio.sleep(0.001)
        task.cancel()
        return (await asyncio.gather(task, return_exceptions=True))[0]

    for turns in (1, 3, 8):
        outcome = run(cancelled_after(turns))
        assert isinstance(outcome, asyncio.CancelledError) or outcome.admitted == ["lamp"]
    refused(CLASH, "shut")


def test_a_timeout_exports_nothing_even_when_the_admitted_rules_would_do(refused):
    refused(project(OPEN, SHUT), "time", admitted=True, timeout=0)


def test_a_crash_exports_no_rule_that_was_in_doubt_and_is_not_cached(pool, run, target):
    gate = Gate(Verifier(pool))
    run(gate.engine())

    async def killing():
        task = asyncio.create_task(plan_export(gate, CLASH, target))
        while not task.done():
            for pid in pool.busy_pids:
                os.kill(pid, signal.SIGKILL)
            await asyncio.sleep(0)
        return task.result()

    for pid in pool.pids:
        os.kill(pid, signal.SIGSTOP)  # So that none answers before it is killed.
    plan = run(killing())
    for pid in pool.pids:
        os.kill(pid, signal.SIGCONT)
    assert plan.whole.status == "unverified"
    assert plan.refusals or plan.admitted == ["lamp"]
    gate.flush()
    assert run(gate.verify(CLASH)).status == "conflicts"


class AfterNextWeek(date):
    @classmethod
    def today(cls):
        return NEXT_WEEK + timedelta(days=1)


def test_an_acceptance_lets_rules_out_until_it_expires(gate, run, verify, export, target, monkeypatch):
    held = acceptances.accept(CLASH, blocking(verify(CLASH)), "OPS-12", NEXT_WEEK)
    assert [each.reason for each in export(held).accepted] == ["OPS-12"]
    assert exported_ids(target) == ["open", "shut", "lamp"]
    assert run(recheck(gate, target)).holds
    other = target.with_name("later.json")
    waiting = run(plan_export(gate, held, other))

    monkeypatch.setattr(acceptances, "date", AfterNextWeek)
    with pytest.raises(ProblemsError, match="expired"):
        write_export(gate, waiting)
    with pytest.raises(ProblemsError, match="shut"):
        export(held, to=other)
    assert not other.exists()
    assert run(recheck(gate, target)).run.status == "conflicts"


def test_a_cache_from_before_a_specification_changed_is_not_used(tmp_path, target):
    """A copy of the program whose specification is first blind to conflicts, and then mended."""
    copy = tmp_path / "program"
    shutil.copytree(SPECIFICATIONS.parent / "workbench", copy / "workbench")
    shutil.copytree(SPECIFICATIONS, copy / "maude")
    (copy / "pyproject.toml").touch()
    source = saved(CLASH, tmp_path / "in.json")

    def command(*arguments):
        return subprocess.run([sys.executable, "-m", "workbench.cli", *arguments], cwd=copy, capture_output=True)

    specification = copy / "maude" / "expressions.maude"
    sound = specification.read_text()
    specification.write_text(sound.replace("eq equal(T, U) = truth(T == U) .", "eq equal(T, U) = no ."))
    assert command("verify", source).returncode == 0
    assert json.loads(command("verify", source, "--json").stdout)["cached"]
    specification.write_text(sound)
    assert command("export", source, target).returncode == 1
    assert not target.exists()


def test_the_input_is_never_written_over(export, tmp_path):
    source = saved(CLASH, tmp_path / "in.json")
    (tmp_path / "link.json").symlink_to(source)
    with pytest.raises(ProblemsError, match="is an input"):
        export(CLASH, admitted=True, to=tmp_path / "link.json", origin=Origin((source,)))
    assert exported_ids(source) == ["open", "shut", "lamp"]


def test_the_policy_travels_in_the_receipt(gate, run, export, target):
    export(replace(CLASH, settings=Settings(severities=(("state_conflict", "warning"),))))
    assert run(recheck(gate, target)).holds
    assert run(gate.run_files([target])).status == "conflicts"


MACHINE = "stateDiagram-v2\n[*] --> Idle\nIdle --> Busy : start\nBusy --> Idle : stop\n"
HOME = """
- id: light
  triggers: [{trigger: state, entity_id: binary_sensor.hall, to: "on"}]
  actions: [{action: light.turn_on, target: {entity_id: light.hall}}]
"""


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("rules.json", "out.json"),
        ("rules.json", "out.workbench.json"),
        ("rules.json", "out.maude"),
        ("machine.mmd", "out.scxml"),
        ("machine.mmd", "out.mmd"),
        ("home.yaml", "out.yaml"),
        ("coffee.workbench.json", "out.imi"),
    ],
)
def test_every_format_has_a_receipt_that_notices_a_change(gate, run, export, tmp_path, target, source, name):
    saved(CLEAN, tmp_path / "rules.json")
    coffee = registry.read([EXAMPLES / "coffee-machine.workbench.json"]).project
    saved(replace(coffee, properties=coffee.properties[:1]), tmp_path / "coffee.workbench.json")
    (tmp_path / "machine.mmd").write_text(MACHINE)
    (tmp_path / "home.yaml").write_text(HOME)
    imported, written = registry.read([tmp_path / source]), target.with_name(name)
    export(imported.project, to=written, origin=origin_of(imported))
    assert run(recheck(gate, written)).holds and run(recheck(gate, receipt_path(written))).holds
    written.write_bytes(written.read_bytes() + b"\n")
    result = run(recheck(gate, written))
    assert not result.holds and result.mismatches == (f"{name} has changed since it was exported",)


def test_a_receipt_that_was_made_to_fit_a_changed_file_gets_the_true_verdict(gate, run, export, target):
    export(CLEAN)
    before = digest(target.read_bytes())
    saved(CLASH, target)
    receipt = receipt_path(target)
    receipt.write_text(receipt.read_text().replace(before, digest(target.read_bytes())))
    result = run(recheck(gate, target))
    assert (result.holds, result.run.status) == (False, "conflicts")


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda receipt: receipt | {"receipt": 99}, "newer version"),
        (lambda receipt: receipt | {"export": None}, "not the receipt of an export"),
        (lambda receipt: [receipt], "not a receipt"),
        (lambda r: r | {"export": r["export"] | {"files": r["export"]["files"] | {"../x": "0"}}}, "outside its folder"),
    ],
)
def test_a_bad_receipt_is_refused_with_its_cause(gate, run, export, target, edit, cause):
    export(CLEAN)
    receipt = receipt_path(target)
    receipt.write_text(json.dumps(edit(json.loads(receipt.read_text()))))
    with pytest.raises(ProblemsError, match=cause):
        run(recheck(gate, target))


@pytest.mark.parametrize("when", ["env.temp >= 25", "25 < vent.temp"])
def test_an_acceptance_follows_a_rule_that_the_format_spells_otherwise(
    gate, run, verify, export, target, monkeypatch, when
):
    content = project(rule("open", when, 'vent.state := "open"'), SHUT)
    receipt = export(acceptances.accept(content, blocking(verify(content)), "OPS-1", NEXT_WEEK))
    assert [each.reason for each in receipt.accepted] == ["OPS-1"] and run(recheck(gate, target)).holds

    monkeypatch.setattr(acceptances, "date", AfterNextWeek)
    assert not run(recheck(gate, target)).holds


def test_a_property_file_is_no_target(refused, target):
    refused(CLEAN, "name the model", to=target.with_suffix(".imiprop"))
