"""Machines that can trade places get the answers of machines that cannot, from fewer states."""

import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.benchmarks.corpora import fischer, told_apart
from tests.oracles.values import seeded
from tests.sketch import machine, project, rule, state, statuses, variable, verified
from workbench.model.expressions import shared

GUARDS = ["true"] * 4 + ["turn == 0", "turn == #", "turn != #", "n < 2", "own# == 1", "s#.on", "x# >= 2", "x# < 1"]
STEPS = ["", "", "x# := 0", "turn := #", "turn := 0", "own# := 1 - own#", "if n < 3 { n := n + 1 }", "n := own#"]
TRIGGERS = ["", "", "", "go#", "after 2s"]
# Each makes one machine special, in a way that is easy to miss.
FLAWS = ["turn == 3", "turn > 2", "own2 == 1", "m3 is b", "x2 > 1", "s3.on"]
CLAIMS = ["never n == 3", "never n == 2 and turn == 0", "no deadlock", "n == 1 leads to n != 1 within 3s"]


def result(pool, sketch):
    (decided,) = verified(pool, sketch, timeout=3).properties
    return decided


def triplets(lines, states=lambda number: ()):
    parts = [variable("turn", "integer", 0), variable("n", "integer", 0)]
    for number in "123":
        parts += [variable(f"x{number}", "clock"), variable(f"own{number}", "integer", 0)]
        parts += [variable(f"s{number}.on", "boolean", "false")]
        parts.append(machine(f"m{number}", *(line.replace("#", number) for line in lines), states=states(number)))
    return parts


@seeded(12)
@given(seed=st.integers(0, 10**9))
def test_folding_twins_changes_no_answer(pool, seed):
    chance = random.Random(seed)
    pick, bound = chance.choice, chance.choice(["", "x# <= 2"])
    lines = [
        f"{source} -> {target}: {pick(TRIGGERS)} [{pick(GUARDS)}] / {pick(STEPS)}"
        for source, target in ("ab", "bc", pick(["ca", "cb", "ba"]))
    ]
    parts = triplets(["* -> a", *lines], lambda number: [state("b", invariant=bound.replace("#", number))])
    if chance.random() < 0.4:
        parts.append(rule("flaw", pick(FLAWS).replace("turn", "shared(turn)"), "shared(n) := 3"))
    sketch = project(*parts, pick([*CLAIMS, f"never n == 1 and {pick(FLAWS)}"]))
    assert {result(pool, sketch).status, result(pool, told_apart(sketch)).status} != {"holds", "violated"}


@pytest.mark.parametrize("times", [("2", "2"), ("2", "1"), ("a", "b")])
def test_fischers_protocol_has_the_same_answer_and_region(pool, times):
    folded, whole = result(pool, fischer(5, *times)), result(pool, told_apart(fischer(5, *times)))
    assert (folded.status, folded.exact, folded.region) == (whole.status, True, whole.region)
    assert folded.states < whole.states


@pytest.mark.parametrize("special", ["turn == 3", "turn > 2", "turn + 1 == 4", "own3 == 1", "m3 is b", "x3 < x1 - 1"])
def test_a_machine_that_can_be_told_from_the_others_is_searched(pool, special):
    lines = ["* -> a", "a -> b: [turn == 0] / turn := #; own# := 1; x# := 0"]
    assert statuses(pool, *triplets(lines), f"reachable {special}") == ["holds"]


def test_the_order_of_machines_that_take_an_event_together_counts(pool):
    lines = ["* -> a", "a -> b: / own# := 1", "a -> c: all / turn := #", "b -> d: all", "d -> e: [turn == #] / n := 1"]
    parts = triplets([*lines, "c -> f: [turn == #] / n := 2", "c -> g: [turn != #] / n := 3"])
    assert statuses(pool, *parts, "reachable n == 1", "reachable n == 2", "reachable n == 3") == [
        "violated",
        "holds",
        "holds",
    ]


def test_identical_devices_cost_states_by_their_number_and_not_by_their_combinations(pool):
    lines = ["* -> off", "off -> warm: on# [n < 12] / n := n + 1", "warm -> hot: up#", "hot -> off: off# / n := n - 1"]
    devices = [machine(f"m{at}", *(line.replace("#", str(at)) for line in lines)) for at in range(16)]
    decided = result(pool, project(*devices, variable("n", "integer", 0), "never n > 12"))
    assert (decided.status, decided.states) == ("holds", 13 * 14 // 2)


@pytest.mark.parametrize("stopped", ["123".replace(running, "") for running in "123"])
def test_a_machine_whose_clock_another_stops_is_no_twin(pool, stopped):
    lines = ["* -> a", "a -> b: [n == 0] / n := 1", "b -> c: / x# := 0", "c -> d: [x# >= 2] / n := 2"]
    rates = tuple((shared(f"x{number}"), Fraction(0)) for number in stopped)
    stopper = machine("stopper", "* -> s", states=[state("s", rates=rates)])
    assert statuses(pool, *triplets(lines), stopper, "never n == 2") == ["violated"]
