"""Cycles that are cut without a search, since what they need cannot recur."""

from random import Random

import pytest

from tests.automations import home, rule
from tests.language.strategies import EFFORT
from tests.oracles import automations as oracle
from workbench.engine.abstraction.system import System
from workbench.engine.interactions.findings import Ledger
from workbench.engine.interactions.loops import Loops

ON, OFF = 'light.x.state := "on"', 'light.x.state := "off"'
KEEP = 'wait 1s; if {} {{ ac.x.state := "cool"; wait 1s }} else {{ ac.x.state := "off" }}'
FINISH = 'if not (timer.x.state == "idle") { timer.x.state := "idle"; raise finished }'
POLL = rule("poll", "event go", 'while door.x.open { wait 1s }; timer.x.state := "active"')
# The first rules settle, and the second may not.
CASES = {
    "one value": (
        [rule("a", "light.x.state changes", f"wait 1s; {OFF}")],
        [rule("a", "light.x.state changes", f"{ON}; wait 1s; {OFF}", mode="restart")],
    ),
    "values that a settled test chooses between": (
        [rule("a", "ac.x.state changes", KEEP.format("room.hot"), mode="queued")],
        [rule("a", "ac.x.state changes", KEEP.format('ac.x.state == "off"'), mode="queued")],
    ),
    "an unknown test that chooses between values": (
        [rule("a", "ac.x.state changes", 'wait 1s; if unknown("hot") { ac.x.state := "cool" }')],
        [rule("a", "ac.x.state changes", KEEP.format('unknown("hot")'), mode="queued")],
    ),
    "a copy of a settled variable": (
        [rule("a", "ac.x.target changes", "wait 1s; ac.x.target := wish.x.state", mode="queued")],
        [rule("a", "ac.x.target changes", "wait 1s; ac.x.target := ac.x.target + 1", mode="queued")],
    ),
    "an event behind a test that its own write makes false": (
        [rule("a", "event finished", FINISH), POLL],
        [rule("a", "event finished", f'timer.x.state := "active"; {FINISH}'), POLL],
    ),
}


def cores(project):
    return Loops(Ledger(System(project), 60)).cores


@pytest.mark.parametrize("name", CASES)
def test_only_the_cycle_that_can_last_is_left_to_search(name):
    settling, lasting = CASES[name]
    assert not cores(home(*settling))
    assert cores(home(*lasting))


@pytest.mark.parametrize("batch", range(2 * EFFORT))
def test_no_loop_of_the_brute_force_is_cut(batch):
    projects = [
        oracle.random_project(Random(seed), timed=bool(seed % 2)) for seed in range(40 * batch, 40 * batch + 40)
    ]
    cut = [each for each in projects if _has_cycle(each) and not cores(each)]
    assert cut
    assert not any(oracle.can_loop(each, 600) for each in cut)


def _has_cycle(project):
    graph = System(project).graph
    return bool(graph.feedback(each for each in graph.actions.values() if each.rule))
