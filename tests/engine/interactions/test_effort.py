"""Shapes whose number of orders or cases explodes unless the search cuts them down."""

import pytest

from tests.automations import check, found, home, rule
from workbench.engine.abstraction.refinement import Refinement
from workbench.engine.abstraction.system import System
from workbench.engine.interactions import agenda
from workbench.engine.interactions.findings import Ledger
from workbench.engine.interactions.jobs import find_interactions
from workbench.engine.interactions.loops import Loops
from workbench.engine.interactions.race_questions import RaceQuestion
from workbench.engine.interactions.races import Races
from workbench.model.outcomes import Proved
from workbench.workers.interactions import FindInteractions, Share

ON, OFF = 'light.x.state := "on"', 'light.x.state := "off"'


def test_a_remote_with_many_buttons_is_decided(pool):
    buttons = "; ".join(f"event remote(button = {n})" for n in range(30))
    idle = "".join(f"if event.press == {n} {{ f.other := {n} }} else {{ " for n in range(20))
    remote = rule("remote", buttons, f"{idle} if event.press == 99 {{ {ON} }} {'}' * 20}")
    timer = rule(
        "timer",
        "event start",
        f'wait for {{ event end }} within 1min; if light.x.state == "off" {{ {OFF} }}',
        mode="restart",
    )
    assert check(home(remote, timer), pool)[0].status == "clean"


def test_thresholds_that_are_themselves_inputs_are_decided(pool):
    crossings = "s.lux < s.low becomes true; s.lux > s.high becomes true"
    guard = "f.auto == 1 and s.low > 3 and s.high < 500"
    keeper = rule("keeper", crossings, f"if trigger.to <= s.low {{ {ON} }}", guard)
    fade = rule("fade", "event bed", f"f.auto := 0; wait 7s; {OFF}", mode="restart")
    assert check(home(fade, keeper), pool)[0].status == "clean"


def test_many_rules_that_step_through_modes_on_one_button_are_decided(pool):
    steps = [rule(f"r{n}", "event e", f"f.mode := {n + 1}", f"f.mode == {n}") for n in range(14)]
    assert found(home(*steps), pool) == {("state_conflict", f"r{n}", f"r{n + 1}") for n in range(13)}


@pytest.mark.parametrize("last", ["copies", "inverts"])
def test_a_hub_with_many_mirrors_is_decided(last, pool):
    def mirror(source, target, values=("on", "off")):
        writes = (f'{{ switch.{target}.state := "{each}" }}' for each in values)
        steps = f'if switch.{source}.state == "on" {" else ".join(writes)}'
        return rule(f"{source} to {target}", f"switch.{source}.state changes", steps)

    count = 5 if last == "copies" else 1
    mirrors = [each for n in range(count) for each in (mirror("hub", f"s{n}"), mirror(f"s{n}", "hub"))]
    back = mirror("end", "hub", ("on", "off") if last == "copies" else ("off", "on"))
    sleep = rule("sleep", "s.motion changes to 0 for 10min", 'switch.hub.state := "off"')
    report, _ = check(home(*mirrors, mirror("hub", "end"), back, sleep), pool)
    kinds = {each.kind for each in report.findings if each.severity == "error"}
    assert (report.status, kinds) == (
        ("clean", set()) if last == "copies" else ("conflicts", {"loop", "state_conflict"})
    )


def test_many_rules_that_set_one_flag_are_decided(pool):
    setters = [rule(f"r{n}", "event e", f"f.flag := 1; f.v{n} := 1", f"p.home{n}") for n in range(14)]
    follower = rule("a", "f.flag changes to 1", f"if s.night {{ {ON} }}")
    assert not found(home(*setters, follower, rule("b", "event e", OFF, "not s.night")), pool)


def test_a_sensor_between_two_thresholds_that_are_inputs_is_decided(pool):
    bright = rule("bright", "s.lux > s.high becomes true for 5min", ON, "s.lux > s.high and s.high > s.low")
    dark = rule("dark", "s.lux < s.low becomes true for 5min", OFF, "s.lux < s.low and s.high > s.low")
    assert not found(home(bright, dark), pool)


def test_retries_that_hand_a_script_to_each_other_are_no_loop():
    def retry(n):
        wait = f"wait for {{ script.x.runner changes to not {n} }} within 10s"
        rounds = f"while script.x.runner == {n} and not fan.x.fast {{ {wait} }}"
        steps = f"script.x.runner := {n}; {rounds}; if script.x.runner == {n} {{ script.x.runner := 0 }}"
        return rule(f"r{n}", f"at 0{n}:00", steps, mode="restart")

    assert not Loops(Ledger(System(home(*map(retry, range(1, 9)))), 60)).cores


def test_a_queue_of_runs_that_choose_by_their_trigger_is_decided(pool):
    triggers = 'at 09:00 as "daily"; light.x.state changes to "on" for 10min as "long"'
    steps = f'if trigger.id == "daily" {{ {ON}; wait 1s }}; if trigger.id == "long" {{ {OFF} }}'
    assert check(home(rule("a", triggers, steps, mode="queued")), pool, False)[0].status == "clean"


def test_a_trigger_with_an_unknown_part_may_read_the_sun(pool):
    dawn = rule("a", 'env.since_sunrise >= 0 and unknown("{{ x }}") becomes true', ON)
    assert check(home(dawn), pool, False)[0].status == "clean"


def test_many_rules_that_put_back_their_own_setting_are_no_loop(pool):
    def keeper(n):
        triggers = f"heat.r{n}.target changes for 1h; home.mode.state changes"
        return rule(f"k{n}", triggers, f"heat.r{n}.target := wish.r{n}.state", mode="queued")

    modes = [
        rule(f"m{n}", f"event e{n}", f"home.mode.state := {n}; wait {n + 1}s; wish.r{n}.state := 20") for n in range(15)
    ]
    assert check(home(*map(keeper, range(15)), *modes), pool, False)[0].status == "clean"


def test_a_queue_that_a_countdown_feeds_is_no_loop(pool):
    triggers = 'at 09:00 as "daily"; light.x.state changes to "on" as "lit"; event over as "over"'
    steps = f'if trigger.id == "daily" {{ {ON}; wait 1s }}; if trigger.id == "lit" {{ raise count }}'
    keeper = rule("a", triggers, f'{steps}; if trigger.id == "over" {{ {OFF} }}', mode="queued")
    countdown = rule("timer", "event count", "wait 10min; raise over", mode="restart", passive=True, countdown=True)
    assert not Loops(Ledger(System(home(keeper, countdown)), 60)).cores


def test_the_shares_of_a_large_project_find_all_that_one_search_finds(pool):
    rules = [
        each
        for n in range(12)
        for each in (
            rule(f"a{n}", f"event e{n // 3}", f"f.v{n // 6} := {n}; g.v{n} := 1"),
            rule(f"b{n}", f"event late{n}", f"wait 20s; g.v{n} := 2"),
            rule(f"c{n}", f"h.v{n} changes", f"h.v{n} := h.v{n} + 1"),
        )
    ]
    project = home(*rules)
    whole, *halves = (
        {(each.kind, *each.rules) for each in find_interactions(FindInteractions(project, 60, share)).findings}
        for share in (Share(), Share(0, 2), Share(1, 2))
    )
    assert {kind for kind, *_ in whole} == {"state_conflict", "loop", "stale_override"}
    assert all(halves)
    assert halves[0].isdisjoint(halves[1])
    assert found(project, pool) == halves[0] | halves[1] == whole


def test_findings_are_folded_across_shares(pool):
    rules = [rule(f"r{n}", f"event e{n // 2}", f"f.v := {n}") for n in range(140)]
    *listed, folded = check(home(*rules), pool, False)[0].findings
    assert (len(listed), len(folded.rules)) == (50, 40)
    assert folded.message.startswith("40 rules have further findings like this one: On the event")


def test_an_example_finds_room_for_its_events_beside_a_pattern_of_every_second(pool):
    pulse = rule("pulse", "every 1s", "g.ready := 1")
    waiter = rule("a", "event arm", f"wait for {{ event go }}; if g.ready == 1 {{ {ON} }}")
    assert ("state_conflict", "a", "b") in found(home(pulse, waiter, rule("b", "event go", OFF)), pool)


def test_an_example_leaves_out_the_rules_that_cannot_run_before_it_ends(pool):
    nightly = rule("nightly", "at 03:00", "g.ready := 0")
    soon = rule("soon", "event go", "wait 1s; g.other := 1; if g.other == 0 { g.ready := 0 }")
    rivals = rule("a", "event go", f"wait 5s; if g.ready == 1 {{ {ON} }}"), rule("b", "event go", f"wait 5s; {OFF}")
    report, _ = check(home(nightly, soon, *rivals), pool, False)
    assert [each.example.cast for each in report.findings if each.kind == "state_conflict"] == [("soon", "a", "b")]


def test_a_race_is_ruled_out_without_the_rules_that_only_write_what_it_reads(pool):
    others = [
        rule(
            f"w{n}", "event e", f"wait {n + 1}s; if f.a{n} == 1 {{ f.mode := {n} }} else {{ f.a{n} := 1 }}; f.b{n} := 1"
        )
        for n in range(12)
    ]
    on, off = (
        rule("on", "event e", ON, "s.t > 5 and f.mode != 3"),
        rule("off", "event e", OFF, "s.t < 5 and f.mode != 4"),
    )
    system = System(home(on, off, *others, rule("now", "event e", "f.mode := 0")))
    (contest,) = (each for each in Races(Ledger(system, 60)).questions if each.variables[0].owner == "light.x")
    answer = Refinement(question := RaceQuestion(system, contest)).run()
    assert answer.outcome() == Proved()
    assert {each.rule for each in question.first_cone()[0].actions} == {"on", "off", ""}


@pytest.mark.parametrize(("written", "races"), [("f.mode := 1", True), ("f.mode := 2", False)])
def test_a_rule_that_was_left_out_is_taken_in_where_a_path_needs_its_write(written, races, pool):
    rules = rule("on", "event e", ON, "f.mode == 0"), rule("off", "event e", OFF, "f.mode == 1")
    assert (("state_conflict", "on", "off") in found(home(*rules, rule("w", "event e", written)), pool)) == races


@pytest.mark.parametrize(("wait", "undecided"), [("1min", set()), ("59s", {"a"})])
def test_only_a_cycle_that_could_be_an_error_has_to_be_decided(wait, undecided, monkeypatch):
    monkeypatch.setattr(agenda, "_GLANCE", 0)
    monkeypatch.setattr(agenda, "_IF_SMALL", agenda.Allowance((), 0))
    ledger = Ledger(System(home(rule("a", "event e; event again", f"wait {wait}; raise again", mode="restart"))), 60)
    Loops(ledger).run()
    assert {name for each in ledger.report().unverified for name in each.rules} == undecided
