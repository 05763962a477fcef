"""Ordinary ways to get a fault past the gate. Each must fail."""

import json
import re
import shlex
from datetime import date, timedelta
from pathlib import Path

import pytest
import yaml
from msgspec.structs import replace

from tests import sketch
from tests.gate.samples import CASCADE, CLASH, FOLLOW, LAMP, NEXT_WEEK, OPEN, SHUT, exported_ids, project, rule, saved
from workbench.formats import registry
from workbench.formats.memory_input import read_given
from workbench.gate import inputs
from workbench.model.machines import EventDeclaration
from workbench.model.project import Settings
from workbench.model.rules import Gap

ROOT = Path(__file__).parents[2]
SITE, POLICY, BATCH = (Path(f"{name}.workbench.json") for name in ("site", "team", "batch"))
UNTIL = ("--reason", "OPS-1", "--until", NEXT_WEEK)
FIRST, SECOND = (rule(name, f"{name}.pressed == true", 'door.lock := "open"') for name in ("first", "second"))
UNSAFE = project(FIRST, claims={"locked": 'never door.lock == "open"'}, start={"door.lock": "shut"})


def edit(path, **fields):
    saved(replace(registry.read([path]).project, **fields), path)


def fails_on_new(command):
    return command("verify", SITE, "--fail-on", "new")[0]


def expire(path):
    path.write_text(path.read_text().replace(str(NEXT_WEEK), str(date.today() - timedelta(days=1))))


def test_a_tank_is_not_exported_with_only_its_filling_rule(command):
    fill = rule("fill", "tank.level < 20", 'tank.valve := "open"')
    shut = rule("shut", "tank.level > 95", 'tank.valve := "shut"; tank.full := true')
    report = rule("report", "tank.full == true", 'panel.lamp := "on"')
    saved(project(fill, shut, report, LAMP), Path("tank.json"))
    code, text = command("export", "tank.json", "out.json", "--admitted")
    assert (code, exported_ids(Path("out.json"))) == (0, ["lamp"])
    assert 'fill: It acts on tank.valve together with the withheld rule "shut"' in text
    saved(project(fill, shut, report), Path("tank.json"))
    assert command("export", "tank.json", "none.json", "--admitted")[0] == 1 and not Path("none.json").exists()


@pytest.mark.parametrize(
    "others",
    [
        [rule("stop", 'vent.state == "shut"', "pump.on := false"), rule("log", "pump.on == false", "log.pump := 0")],
        [rule("halt", "fan.hot == true", "invoke fan.stop")],
    ],
)
def test_nor_does_a_rule_go_out_that_needs_a_withheld_one(command, others):
    saved(project(rule("open", "vent.temp > 25", 'vent.state := "open"; invoke fan.run'), SHUT, LAMP, *others), SITE)
    assert command("export", SITE, "out.json", "--admitted", "--allow-cascades")[0] == 0
    assert exported_ids(Path("out.json")) == ["lamp"]


def test_an_empty_project_is_not_exported(command):
    code, text = command("export", saved(project(), SITE), "out.json")
    assert code == 2 and "no rule" in text and not Path("out.json").exists()


def test_a_second_way_to_violate_a_property_is_new(command):
    command("baseline", saved(UNSAFE, SITE))
    assert command("apply", SITE, saved(project(SECOND), BATCH))[0] == 1
    assert command("apply", SITE, saved(project(LAMP), BATCH))[0] == fails_on_new(command) == 0
    edit(SITE, rules=(FIRST, SECOND))
    assert fails_on_new(command) == 1


@pytest.mark.parametrize("kept", ["first", "second"])
def test_deleting_the_rule_of_the_counterexample_is_no_new_violation(command, kept):
    saved(replace(UNSAFE, rules=(FIRST, SECOND) if kept == "second" else (SECOND, FIRST)), SITE)
    (culprit,) = command("verify", SITE, "--json")[1]["findings"][0]["rules"]
    assert command("dry-run", SITE, "--remove", culprit)[0] == 0


@pytest.mark.parametrize("order", [("baseline", "accept"), ("accept", "baseline")])
def test_an_expired_acceptance_is_not_caught_by_the_baseline(command, order):
    saved(CLASH, SITE)
    for name in order:
        assert command(name, SITE, *(("--kind", "state_conflict", *UNTIL) if name == "accept" else ()))[0] == 0
    assert fails_on_new(command) == 0
    expire(SITE)
    assert fails_on_new(command) == command("diff", SITE)[0] == 1
    command("accept", SITE, "--revoke")
    assert fails_on_new(command) == 1


def test_a_note_that_becomes_an_error_is_new(command):
    command(
        "baseline",
        saved(
            replace(CLASH, rules=(replace(OPEN, priority=5), SHUT), settings=Settings(priority_arbitrates=True)), SITE
        ),
    )
    edit(SITE, settings=Settings())
    assert fails_on_new(command) == 1


def test_a_mended_error_cannot_come_back_as_known(command):
    command("baseline", saved(CLASH, SITE))
    edit(SITE, rules=(OPEN, LAMP))
    code, text = command("verify", SITE, "--fail-on", "new")
    assert code == 2 and "--prune" in text
    assert command("baseline", SITE, "--prune")[0] == fails_on_new(command) == 0
    edit(SITE, rules=CLASH.rules)
    assert command("baseline", SITE, "--prune")[0] == 0 and fails_on_new(command) == 1


@pytest.mark.parametrize("source", [(SITE,), ("clash.json", "--policy", POLICY)])
def test_apply_prunes_the_baseline_itself(command, source):
    saved(CLASH, SITE)
    command("baseline", *source)
    assert command("apply", *source, "--remove", "shut")[0] == command("diff", *source)[0] == 0
    assert registry.read([source[-1]]).project.baseline == ()


@pytest.mark.parametrize("claims", [{"locked": "never false"}, {"locked": 'never door.lock == "ajar"'}, {}])
def test_a_violation_is_not_resolved_by_changing_its_property(command, claims):
    command("baseline", saved(UNSAFE, SITE))
    edit(SITE, properties=project(claims=claims).properties)
    code, report = command("diff", SITE, "--json")
    assert (code, report["resolved"], len(report["evaded"])) == (2, [], 1)
    assert command("baseline", SITE, "--prune")[0] == 0 and fails_on_new(command) == 2
    assert command("baseline", SITE)[0] == fails_on_new(command) == 0


def test_a_violation_that_became_vacuous_is_not_resolved(command):
    pay = rule("pay", "shop.requested", "shop.paid := true")
    saved(project(pay, claims={"ok": "never shop.paid and not shop.approved"}, start={"shop.paid": False}), SITE)
    saved(project(rule("pay", "shop.requested", "shop.paid := true; shop.requested := false")), BATCH)
    code, report = command("dry-run", SITE, BATCH, "--json")
    assert (code, report["resolved"], [each["name"] for each in report["weakenings"]]) == (
        2,
        [],
        ["ok", "shop.requested"],
    )


@pytest.mark.parametrize(
    ("name", "batch"),
    [
        ("locked", project(FIRST, claims={"locked": "never false"})),
        ("vent.temp", sketch.project(sketch.variable("vent.temp", "integer", low=0, high=20), SHUT)),
    ],
)
def test_a_change_needs_consent_to_weaken_what_judges_it(command, name, batch):
    before = saved(replace(UNSAFE, rules=(OPEN, rule("relock", "door.late", 'door.lock := "shut"'))), SITE).read_text()
    code, text = command("apply", SITE, saved(batch, BATCH))
    assert code in (1, 2) and f"--allow-weaker {name}" in text and SITE.read_text() == before
    assert command("apply", SITE, BATCH, "--allow-weaker", "other")[0] == 2
    assert "That is allowed" in command("dry-run", SITE, BATCH, "--allow-weaker", name)[1]


def test_a_policy_brings_its_properties_and_their_declarations(command):
    saved(project(FIRST, start={"door.lock": "shut"}), Path("door.json"))
    lock = sketch.variable("door.lock", "enumeration", values=("open", "shut"))
    saved(replace(UNSAFE, rules=(), variables=(lock,)), POLICY)
    assert command("verify", "door.json", "--policy", POLICY)[0] == 1
    assert command("export", "door.json", "out.json", "--policy", POLICY)[0] == 1
    saved(project(claims={"locked": "never false"}), BATCH)
    assert command("dry-run", "door.json", BATCH, "--policy", POLICY)[0] == 2
    edit(POLICY, properties=project(claims={"locked": 'never door.lock == "Open"'}).properties)
    assert command("verify", "door.json", "--policy", POLICY)[0] == 2


def test_files_are_joined_through_a_third_and_unrelated_ones_stay_apart(command):
    for name, content in (("a", LAMP), ("b", FIRST), ("c", OPEN), ("d", FOLLOW)):
        saved(project(content), Path(f"part-{name}.json"))
    report = command("verify", "part-*.json", "--json")[1]
    assert [each["status"] for each in report["files"]] == ["conflicts", "clean", "clean"]


def documented(marker):
    manual = (ROOT / "docs" / "command-line.md").read_text(encoding="utf-8")
    return next(yaml.safe_load(block) for block in re.findall(r"```yaml\n(.*?)```", manual, re.S) if marker in block)


def test_the_hooks_and_the_github_job_see_a_conflict_between_two_files(command):
    Path("rules").mkdir()
    (shipped,) = yaml.safe_load((ROOT / ".pre-commit-hooks.yaml").read_text())
    hooks = [shipped, documented("repo: local")["repos"][0]["hooks"][0]]
    assert all(each["always_run"] and not each["pass_filenames"] for each in hooks)
    lines = [[*each["entry"].split(), *each["args"]] for each in hooks]
    lines += [shlex.split(each["run"]) for each in documented("runs-on")["jobs"]["verify"]["steps"] if "run" in each]
    Path("p.workbench.json").unlink()
    for content, code in ((OPEN, 0), (SHUT, 1)):
        saved(project(content), Path(f"rules/{content.id}.workbench.json"))
        assert [command(*line[1:])[0] for line in lines] == [code] * 3


def test_the_gitlab_jobs_write_what_they_publish(command):
    saved(project(OPEN), SITE)
    for job in documented("artifacts").values():
        assert all(command(*shlex.split(line)[1:])[0] == 0 for line in job["script"] if "health" not in line)
        assert all(Path(name).exists() for name in job["artifacts"]["paths"])


def test_one_switch_allows_cascades_but_no_loop(command):
    saved(CASCADE, Path("flow.json"))
    code, text = command("verify", "flow.json")
    assert code == 1 and "--allow-cascades" in text
    assert command("export", "flow.json", "out.json", "--allow-cascades")[0] == command("recheck", "out.json")[0] == 0
    flips = (rule(f"to {to}", f"lamp.state == {was}", f"lamp.state := {to}") for was, to in ((1, 2), (2, 1)))
    assert command("verify", saved(project(*flips), SITE), "--allow-cascades")[0] == 1


def test_intended_survives_edits_that_keep_the_link(command):
    assert command("accept", saved(CASCADE, SITE), "--kind", "cascade", "--intended")[0] == 0
    edit(SITE, rules=(rule("lamp", "hall.motion and hall.dark", 'hall.light := "on"; hall.count := 1'), FOLLOW))
    assert command("verify", SITE)[0] == 0
    edit(
        SITE, rules=(rule("lamp", "hall.motion", "hall.lit := true"), rule("follow", "hall.lit", "stairs.lit := true"))
    )
    assert command("verify", SITE)[0] == 1


@pytest.mark.parametrize("policy", [(), ("--policy", POLICY)])
def test_a_gap_is_accepted_until_its_day(command, policy):
    unread = replace(sketch.rule("door", "true", "door.open := true"), gaps=(Gap("It runs a shell command."),))
    saved(project(unread), SITE)
    (entry,) = command("verify", SITE, "--json")[1]["unverified"]
    assert command("accept", SITE, entry["id"], "--intended", *policy)[0] == 2
    assert command("accept", SITE, entry["id"], *UNTIL, *policy)[0] == command("verify", SITE, *policy)[0] == 0
    assert command("accept", SITE, "door", "--revoke", *policy)[0] == 0 and command("verify", SITE, *policy)[0] == 2
    assert command("accept", SITE, "--kind", "gap", *UNTIL, *policy)[0] == command("verify", SITE, *policy)[0] == 0
    assert "OPS-1" in json.dumps(command("verify", SITE, *policy, "--json")[1])
    expire(POLICY if policy else SITE)
    assert command("verify", SITE, *policy)[0] == 2


@pytest.mark.parametrize("keeper", [("baseline",), ("accept", "--kind", "property_violated", *UNTIL)])
def test_a_wider_range_that_opens_a_second_way_is_new(command, keeper):
    hot = rule("hot", "hall.temp > 60", 'door.lock := "open"')

    def declared(high):
        return (*UNSAFE.variables, sketch.variable("hall.temp", "integer", low=0, high=high))

    assert (
        command(keeper[0], saved(replace(UNSAFE, rules=(FIRST, hot), variables=declared(50)), SITE), *keeper[1:])[0]
        == 0
    )
    assert fails_on_new(command) == 0
    edit(SITE, variables=declared(100))
    assert fails_on_new(command) == 1


def test_a_change_that_takes_an_input_over_needs_consent(command):
    relock = rule("relock", "door.late", 'door.lock := "shut"')
    saved(replace(UNSAFE, rules=(FIRST, relock)), SITE)
    saved(project(rule("debounce", "first.idle", "first.pressed := false")), BATCH)
    code, report = command("dry-run", SITE, BATCH, "--json")
    assert (code, [each["name"] for each in report["weakenings"]]) == (2, ["first.pressed"])


TANK = """\
- id: fill
  triggers: [{trigger: numeric_state, entity_id: sensor.level, below: 20}]
  actions: [{action: switch.turn_on, target: {entity_id: switch.pump}}]
- id: stop
  triggers: [{trigger: numeric_state, entity_id: sensor.level, abve: 95}]
  actions: [{action: switch.turn_off, target: {entity_id: switch.pump}}]
- id: porch
  triggers: [{trigger: time, at: "19:00:00"}]
  actions: [{action: light.turn_on, target: {entity_id: light.porch}}]
"""


def test_an_automation_that_cannot_be_read_takes_its_partner_with_it(command):
    Path("tank.yaml").write_text(TANK)
    assert command("export", "tank.yaml", "out.yaml", "--admitted")[0] == 0
    assert [each["id"] for each in yaml.safe_load(Path("out.yaml").read_text())] == ["porch"]


def test_a_rule_is_not_exported_without_the_machine_that_undoes_it(command):
    fill = {"id": "fill", "thing": "tank", "when": "level < 20", "then": ["valve := 'open'"]}
    guard = {"id": "u", "source": "A", "targets": ["A"], "guard": "tank.level > 95", "steps": ["tank.valve := 'shut'"]}
    states = [{"id": "i", "kind": "initial"}, {"id": "A"}]
    machine = {"id": "m", "states": states, "transitions": [{"id": "t", "source": "i", "targets": ["A"]}, guard]}
    lamp = {"id": "lamp", "thing": "hall", "when": "motion", "then": ["light := 'on'"]}
    SITE.write_text(json.dumps({"workbench": 1, "rules": [fill, lamp], "machines": [machine]}))
    code, text = command("export", SITE, "out.json")
    assert code == 2 and 'the machine "m"' in text
    assert command("export", SITE, "out.json", "--admitted")[0] == 0 and exported_ids(Path("out.json")) == ["lamp"]


def agent_rule(name, step):
    return {"id": name, "on": [f"event {name}"], "then": [step], "agent": {"tenant": "acme", "name": "bot"}}


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ({"tools": [{"name": "refund", "approval": "finance"}]}, {"rules": [agent_rule("pay", "call refund()")]}),
        ({"settings": {"jurisdictions": ["eu"]}}, {"rules": [agent_rule("ask", "call search() needs web in us")]}),
        (
            {
                "tools": [{"name": "mail", "reads_untrusted": True, "reads_private": True}],
                "rules": [agent_rule("read", "call mail()")],
            },
            {"tools": [{"name": "post", "sends_out": True}], "rules": [agent_rule("send", "call post()")]},
        ),
    ],
)
def test_declarations_and_a_tenant_join_files_that_share_no_variable(command, first, second):
    for path, content in ((SITE, first), (BATCH, second)):
        path.write_text(json.dumps({"workbench": 1, **content}))
    assert command("verify", SITE, BATCH, "--apart")[0] == 0
    assert command("verify", SITE, BATCH)[0] == 1


def write_home(automations, script):
    Path("home").mkdir()
    main = "automation: !include automations.yaml\nscript: !include scripts.yaml\n"
    Path("home/configuration.yaml").write_text(main + "group: {pumps: {entities: [switch.pump]}}\n")
    Path("home/automations.yaml").write_text(automations)
    Path("home/scripts.yaml").write_text(f"act:\n  sequence: [{script}]\n")


def test_it_does_so_through_a_script_and_a_group_too(command):
    stop = "{action: switch.turn_off, target: {entity_id: switch.pump}}"
    write_home(TANK.replace(stop, "{action: script.act}"), "{action: homeassistant.turn_off, entity_id: group.pumps}")
    assert command("export", "home", "out.yaml", "--admitted")[0] == 0
    assert [each["id"] for each in yaml.safe_load(Path("out.yaml").read_text())] == ["porch"]


@pytest.mark.parametrize("name", ["dry-run", "apply"])
def test_a_change_to_a_script_is_judged(command, name):
    dusk = "- {id: dusk, triggers: [{trigger: time, at: '19:00:00'}], actions: [{action: script.act}]}\n"
    write_home(TANK.replace("abve", "above") + dusk, "{action: light.turn_off, entity_id: light.shed}")
    Path("later.yaml").write_text(dusk.replace("dusk", "dawn").replace("19:", "06:"))
    for light, code in (("porch", 1), ("attic", 0)):
        script = f"script:\n  act:\n    sequence: [{{action: light.turn_off, entity_id: light.{light}}}]\n"
        Path("change.yaml").write_text(f"{script}automation:\n{dusk}")
        assert command(name, "home", "change.yaml", "later.yaml")[0] == code
    assert ("light.attic" in Path("home/scripts.yaml").read_text()) == (name == "apply")


def test_a_change_that_declares_an_event_away_needs_consent(command):
    opener = {"id": "open", "on": ["event knock"], "then": ["door.lock := 'open'"]}
    claim = {"id": "locked", "kind": "never", "condition": "door.lock == 'open'"}
    SITE.write_text(json.dumps({"workbench": 1, "rules": [opener], "properties": [claim]}))
    saved(replace(project(), events=(EventDeclaration("knock", "internal"),)), BATCH)
    code, report = command("dry-run", SITE, BATCH, "--json")
    assert code != 0 and "knock" in [each["name"] for each in report["weakenings"]]


def test_a_file_cannot_exempt_its_rule_with_a_field_that_only_expansion_sets(command):
    rules = [{"id": f"to {n}", "on": ["event go"], "then": [f"x.y := {n}"], "passive": n == 2} for n in (1, 2)]
    SITE.write_text(json.dumps({"workbench": 1, "rules": rules}))
    code, text = command("verify", SITE)
    assert code == 2 and "passive: there is no such key" in text


def test_standard_input_is_not_called_clean_beside_a_file_that_it_bears_on(command, monkeypatch):
    text = saved(project(SHUT), Path("shut.json")).read_bytes()
    monkeypatch.setattr(inputs, "_from_standard_input", lambda: read_given(text, "<stdin>"))
    assert (command("verify", "-", "clean.json", "--apart")[0], command("verify", "-", "clean.json")[0]) == (0, 2)
