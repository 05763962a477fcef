"""Large questions are cut down, and one that stays large costs the others nothing."""

import asyncio

import pytest

from tests.automations import found, home, rule
from workbench.checks import automations
from workbench.checks.automations.asking import MAX_GIVEN_UP, forget_answers
from workbench.checks.automations.exclusion import exclusive
from workbench.language.parsing import parse_condition
from workbench.workers.jobs import WorkerError

ON, OFF = 'light.x.state := "on"', 'light.x.state := "off"'
RACES = [rule(f"{name}{n}", f"event e{n}", f"f.v{n} := {value}") for n in range(40) for value, name in enumerate("ab")]


class Obstructed:
    """The real workers, except that a job about the rule `slow` runs out of time."""

    def __init__(self, pool):
        self.limits, self.jobs, self._pool = pool.limits, [], pool

    async def run(self, job, timeout):
        self.jobs.append(job)
        if any("slow" in each.rules for each in job.questions):
            raise WorkerError("timeout", "The time limit was reached.")
        return await self._pool.run(job, timeout)


@pytest.mark.parametrize(
    ("one", "other", "expected"),
    [
        ("s.t < 5", "s.t >= 5", True),
        ("s.t <= 5", "s.t >= 5", False),
        ("s.t == 1", "s.t == 1.0", False),
        ("s.t < 5", "s.u > 5", False),
        ('s.t == "a" or s.t == "b"', 's.u > 1 and s.t == "c"', True),
        ('s.t == "a" or s.u == "b"', 's.t == "c"', False),
        ('not (s.t == "a")', 's.t == "a" and s.u > 1', True),
        ('not (s.t == "a")', 's.t == "b"', False),
        ('s.t != "a"', 's.t == "c"', False),
    ],
)
def test_tests_exclude_each_other_only_if_that_is_plain(one, other, expected):
    one, other = parse_condition(one), parse_condition(other)
    assert exclusive(one, other) == exclusive(other, one) == expected


def test_a_question_that_times_out_leaves_only_its_own_rules_undecided(pool):
    forget_answers()
    project = home(rule("slow", "event e", ON), rule("rival", "event e", OFF), *RACES)
    report = asyncio.run(automations.findings(project, Obstructed(pool), 60))
    assert [(each.reason, each.rules) for each in report.unverified] == [("timeout", ("slow", "rival"))]
    assert len(report.findings) == len(RACES) // 2


def test_hard_questions_come_last_and_a_rule_gets_only_a_few(pool):
    forget_answers()
    rivals = [rule(f"r{n}", "event e", OFF, f"s.t == {n}") for n in range(100)]
    workers = Obstructed(pool)
    report = asyncio.run(automations.findings(home(rule("slow", "event e", ON), *rivals, *RACES), workers, 60))
    kinds = [job.thorough for job in workers.jobs if any(each.goal == "clash" for each in job.questions)]
    assert kinds == sorted(kinds)
    assert sum(job.thorough and "slow" in job.questions[0].rules for job in workers.jobs) < 3 * MAX_GIVEN_UP
    assert {name for each in report.unverified for name in each.rules} == {"slow", *(each.id for each in rivals)}
    assert sum(each.kind == "state_conflict" for each in report.findings) == len(RACES) // 2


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
    assert not found(home(remote, timer), pool)


def test_thresholds_that_are_themselves_inputs_are_decided(pool):
    crossings = "s.lux < s.low becomes true; s.lux > s.high becomes true"
    guard = "f.auto == 1 and s.low > 3 and s.high < 500"
    keeper = rule("keeper", crossings, f"if trigger.to <= s.low {{ {ON} }}", guard)
    assert not found(home(rule("fade", "event bed", f"f.auto := 0; wait 7s; {OFF}", mode="restart"), keeper), pool)


def test_many_rules_that_step_through_modes_on_one_button_are_decided(pool):
    steps = [rule(f"r{n}", "event e", f"f.mode := {n + 1}", f"f.mode == {n}") for n in range(14)]
    assert found(home(*steps), pool) == {("state_conflict", f"r{n}", f"r{n + 1}") for n in range(13)}


@pytest.mark.parametrize("last", ["copies", "inverts"])
def test_a_hub_with_many_mirrors_is_decided(last, pool):
    def mirror(source, target, values=("on", "off")):
        writes = (f'{{ switch.{target}.state := "{each}" }}' for each in values)
        steps = f'if switch.{source}.state == "on" {" else ".join(writes)}'
        return rule(f"{source} to {target}", f"switch.{source}.state changes", steps)

    count = 8 if last == "copies" else 2
    mirrors = [each for n in range(count) for each in (mirror("hub", f"s{n}"), mirror(f"s{n}", "hub"))]
    back = mirror("end", "hub", ("on", "off") if last == "copies" else ("off", "on"))
    sleep = rule("sleep", "s.motion changes to 0 for 10min", 'switch.hub.state := "off"')
    kinds = {kind for kind, *_ in found(home(*mirrors, mirror("hub", "end"), back, sleep), pool)}
    assert kinds == (set() if last == "copies" else {"loop", "state_conflict"})


def test_many_rules_that_set_one_flag_are_decided(pool):
    setters = [rule(f"r{n}", "event e", f"f.flag := 1; f.v{n} := 1", f"p.home{n}") for n in range(14)]
    follower = rule("a", "f.flag changes to 1", f"if s.night {{ {ON} }}")
    assert not found(home(*setters, follower, rule("b", "event e", OFF, "not s.night")), pool)
