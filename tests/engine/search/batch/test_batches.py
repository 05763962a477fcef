"""The search in batches against the search of one state at a time, and both against TChecker where it is installed."""

import asyncio
import random
import shutil
import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests import automations
from tests.engine.search.reductions.test_reductions import DECLARED, chart
from tests.engine.search.test_timed_oracle import ONE_OFF, decide
from tests.ir.test_slicing import RandomProject
from tests.oracles.timed_automata import RandomAutomata
from tests.oracles.values import seeded
from tests.sketch import machine, project, rule, state, statuses, variable
from workbench.workers.searches import UNREDUCED, SearchMachines, Strategy

SEEDS = st.integers(0, 10**9)
ONE_BY_ONE = Strategy("never", splitting=False)
IN_BATCHES = [Strategy("always", hull, splitting=False) for hull in (True, False)]


def assert_same_answers(pool, sketch, seconds=1):
    """A search of one state at a time that does not end in time leaves the two kinds of batch to be compared."""
    answers = [decide(pool, sketch, seconds=seconds, strategy=each) for each in (ONE_BY_ONE, *IN_BATCHES)]
    ended = [each for each in answers if "time limit" not in each.message]
    assert len({each.status for each in ended}) <= 1, [each.message for each in answers]


@pytest.mark.parametrize("kind", ["never", "deadlock", "eventually", "leads", "within"])
@seeded(6)
@given(seed=SEEDS, timed=st.booleans(), twins=st.booleans())
def test_networks_get_the_same_answers(pool, kind, seed, timed, twins):
    assert_same_answers(pool, RandomAutomata(seed, timed, twins).project(kind))


@seeded(10)
@given(seed=SEEDS, timed=st.booleans(), twins=st.booleans(), kind=st.sampled_from(["eventually", "leads"]))
def test_waits_without_fairness_get_the_same_answers(pool, seed, timed, twins, kind):
    sketch = RandomAutomata(seed, timed, twins).project(kind)
    assert_same_answers(pool, replace(sketch, properties=(replace(sketch.properties[0], is_query=True),)))


@seeded(15)
@given(seed=SEEDS)
def test_statecharts_with_rules_and_inputs_get_the_same_answers(pool, seed):
    chance = random.Random(seed)
    parts = [*DECLARED, *(chart(name, chance) for name in "mk"[: chance.choice([1, 2])])]
    for serial in range(chance.randrange(3)):
        parts.append(rule(f"r{serial}", chance.choice(["s.a", "not s.a", "m is b"]), f"f.v := {chance.randrange(2)}"))
    claims = ["never m is d and x > 2", "no deadlock", "eventually m is d", "m is b leads to m is a"]
    assert_same_answers(pool, project(*parts, chance.choice([*claims, "m is b leads to m is a within 3s"])))


@seeded(40)
@given(seed=SEEDS)
def test_projects_with_automations_get_the_same_answers(pool, seed):
    assert_same_answers(pool, RandomProject(seed).project)


def test_events_come_from_outside_in_a_large_project_that_starts_with_a_cascade(pool):
    flags = [f"k.f{serial}" for serial in range(9)]
    parts = [variable(flag, "boolean", "false") for flag in flags]
    parts += [automations.rule(flag, f"event set{flag[-1]}", f"{flag} := true") for flag in flags]
    parts += [automations.rule("clear", "event go", "k.f0 := false")]
    starter = machine("m", "* -> a", "a -> a: again", states=[state("a", entry="raise go")])
    assert statuses(pool, *parts, starter, f"never {' and '.join(flags)}") == ["violated"]


@seeded(8)
@given(seed=SEEDS, timed=st.sampled_from([True, True, False]))
def test_time_locks_and_dead_transitions_are_the_same(pool, seed, timed):
    sketch, answers = RandomAutomata(seed, timed).project(), set()
    for strategy in (ONE_BY_ONE, *IN_BATCHES):
        findings, doubt = asyncio.run(pool.run(SearchMachines(sketch, 1, strategy), 60))
        dead = frozenset(each.message for each in findings if each.kind == "dead_transition")
        answers |= set() if doubt else {(dead, any(each.kind == "time_lock" for each in findings))}
    assert len(answers) <= 1


@pytest.mark.skipif(not shutil.which("tck-reach"), reason="TChecker is not installed")
@seeded(10)
@given(seed=SEEDS, timed=st.sampled_from([True, True, False]), twins=st.booleans())
def test_tchecker_agrees(pool, seed, timed, twins):
    network = RandomAutomata(seed, timed, twins)
    command = ["tck-reach", "-a", "covreach", "-l", "seen"]
    said = subprocess.run(command, input=network.tchecker(), capture_output=True, text=True, check=True).stdout
    expected = {"true": "violated", "false": "holds"}[said.partition("REACHABLE ")[2].split()[0]]
    for strategy in (Strategy(), Strategy("always"), *IN_BATCHES):
        assert decide(pool, network.project(), seconds=30, strategy=strategy).status == expected
    for strategy in (ONE_BY_ONE, UNREDUCED, *ONE_OFF):
        assert decide(pool, network.project(), seconds=0.3, strategy=strategy).status in (expected, "unverified")


@pytest.mark.parametrize("strategy", IN_BATCHES)
@pytest.mark.parametrize(
    ("limit", "step", "status"),
    [("3", "1", "violated"), ("2.5", "1", "holds"), ("0.3", "0.1", "violated"), ("86400", "28800", "violated")],
)
def test_fractions_large_constants_and_bounds_that_vary(pool, strategy, limit, step, status):
    """Three rounds fit only if the last may end at the limit. Each bound is a variable, so it has to be learnt."""
    lines = ["* -> a", f"a -> a: [x >= f.step and f.n < 3] / x := 0; f.n := f.n + 1; f.step := {step}"]
    declared = [variable("x", "clock"), variable("y", "clock"), variable("f.n", "integer", 0, 0, 3)]
    timer = machine("m", *lines, states=[state("a", invariant=f"y <= {limit}")])
    sketch = project(timer, *declared, variable("f.step", "number", step), "never f.n == 3")
    assert decide(pool, sketch, seconds=30, strategy=strategy).status == status


def test_states_wider_than_a_word_are_told_apart(pool):
    """A token passes 150 flags. Every state differs from all the others in two bits."""
    flags = [variable(f"f.v{at}", "boolean", str(at == 0).lower()) for at in range(151)]
    rules = [rule(f"r{at}", f"f.v{at}", f"f.v{at} := false; f.v{at + 1} := true") for at in range(150)]
    safe = decide(pool, project(*flags, *rules, "never f.v150 and f.v0"), seconds=30, strategy=IN_BATCHES[0])
    assert (safe.status, safe.states) == ("holds", 151)
    (trace,) = decide(pool, project(*flags, *rules, "never f.v150"), seconds=30, strategy=IN_BATCHES[0]).traces
    assert len(trace.steps) == 151


def test_a_write_out_of_range_is_met_in_batches_too(pool):
    counters = [variable(f"c.n{at}", "integer", 0, 0, 9) for at in range(3)]
    rules = [rule(f"r{at}", f"c.n{at} < {9 + (at == 2)}", f"c.n{at} := c.n{at} + 1") for at in range(3)]
    result = decide(pool, project(*counters, *rules, "never c.n0 + c.n1 + c.n2 > 30"), seconds=30)
    assert result.status == "unverified" and "above its limit" in result.message


@pytest.mark.parametrize(("wanted", "status"), [(2, "holds"), (3, "violated")])
def test_a_machine_that_waits_for_rules_is_not_in_deadlock(pool, wanted, status):
    dials = [variable(f"v.x{at}", "integer", 0) for at in range(4)]
    rules = [rule(f"r{at}{k}", f"v.x{at} == {k}", f"v.x{at} := {(k + 1) % 3}") for at in range(4) for k in range(3)]
    waiting = machine("m", "* -> a", f"a -> b: [v.x0 == {wanted} and v.x1 == 2 and v.x2 == 2 and v.x3 == 2]", "b -> a")
    sketch = project(*dials, *rules, waiting, "no deadlock")
    assert decide(pool, sketch, seconds=30, strategy=IN_BATCHES[0]).status == status


def test_many_rules_and_transitions_that_each_wait_for_one_value(pool):
    rules = [rule(f"r{at}_{k}", f"v.x == {at}", f"v.x := {(at * k + 1) % 200}") for at in range(200) for k in (1, 7)]
    lines = [f"s{at} -> s{(at * k + 1) % 200}: e{k}" for at in range(200) for k in (1, 7)]
    for parts in ([variable("v.x", "integer", 0), *rules], [machine("m", "* -> s0", *lines)]):
        result = decide(pool, project(*parts, "no deadlock"), seconds=30, strategy=IN_BATCHES[0])
        assert (result.status, result.states) == ("holds", 200)


@pytest.mark.parametrize("strategy", IN_BATCHES)
def test_a_guard_in_which_the_clock_cancels_out_is_no_way_on(pool, strategy):
    stuck = machine("m", "* -> a", "a -> b", "b -> a: [x > x + 1]")
    sketch = project(stuck, variable("x", "clock"), "no deadlock")
    assert decide(pool, sketch, seconds=30, strategy=strategy).status == "violated"


def polling(seed):
    """A job that must end by a deadline, beside machines that have to set their own clocks again and again."""
    chance, parts = random.Random(seed), []

    def test(clock, relations):
        return f"{clock} {chance.choice(relations)} {chance.choice([0, 1, 1, 2, 2, 3])}"

    for name in "pq"[: chance.choice([1, 2])]:
        clock = f"x{name}"
        guards = ["true", "true", test(clock, ["<", "<=", ">", ">=", "=="]), test("y", ["<", "<=", ">="])]
        ways = [(source, chance.choice("ab"), chance.choice(guards)) for source in chance.choice(["ab", "aab", "abb"])]
        lines = [f"{a} -> {b}: [{guard}]" + f" / {clock} := 0" * (chance.random() < 0.85) for a, b, guard in ways]
        limits = [f"{clock} {chance.choice(['< 1', '< 2', '<= 1', '<= 2', '<= 3'])}", test(clock, ["<="])]
        states = [state(each, invariant=limit) for each, limit in zip("ab", limits, strict=True)]
        parts += [variable(clock, "clock"), machine(name, "* -> a", *lines, states=states)]
    job = machine("job", "* -> busy", "busy -> done: [y == 4]", states=[state("busy", invariant="y <= 4")])
    return [*parts, variable("y", "clock"), job]


@seeded(12)
@given(seed=SEEDS, deadline=st.sampled_from(["", " within 4s"]))
def test_waits_beside_machines_that_poll_get_the_same_answers(pool, seed, deadline):
    assert_same_answers(pool, project(*polling(seed), f"job is busy leads to job is done{deadline}"))


@pytest.mark.parametrize(("guard", "status"), [("true", "holds"), ("y < 700", "violated")])
def test_the_rounds_of_polling_machines_need_not_be_counted(pool, guard, status):
    job = machine("job", "* -> busy", "busy -> done: [y == 800]", states=[state("busy", invariant="y <= 800")])
    parts = [variable("y", "clock"), job]
    for at in range(4 if status == "holds" else 1):
        limit = state("a", invariant=f"x{at} < {50 + at}")
        parts += [
            variable(f"x{at}", "clock"),
            machine(f"p{at}", "* -> a", f"a -> a: [{guard}] / x{at} := 0", states=[limit]),
        ]
    assert decide(pool, project(*parts, "eventually job is done"), seconds=20).status == status
