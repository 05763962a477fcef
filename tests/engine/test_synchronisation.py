import shutil
import subprocess

import pytest

from tests.engine.module_export.test_module import searched_in_plain_maude
from tests.language.strategies import EFFORT
from tests.networks import RandomNetwork, answers, assert_answers, network
from tests.oracles.networks import Explored
from tests.sketch import call, verified
from workbench.engine.abstraction.induction import prove
from workbench.engine.search.batch.sweep import sweep
from workbench.engine.search.properties import decide
from workbench.ir.lower.expansion import expanded
from workbench.workers.searches import Decide, ProveByInduction, Sweep

PAIRS = [(first, second) for first in range(3) for second in range(3)]
REACHING = [f"E<> P0.l{first} && P1.l{second}" for first, second in PAIRS]


@pytest.mark.parametrize("seed", range(12 * EFFORT))
def test_random_networks_agree_with_an_exploration_state_by_state(pool, seed):
    drawn = RandomNetwork(seed)
    explored = Explored(drawn)
    states = explored.following
    expected = {
        query: any(state[0][:2] == pair for state in states) for query, pair in zip(REACHING, PAIRS, strict=True)
    }
    expected["E<> n == 2 && x >= 2 && y <= 1"] = any(n == 2 and x >= 2 and y <= 1 for _, x, y, n in states)
    got = answers(pool, network(drawn.xta(), *expected, "E[] !P0.l1", "A<> n == 1", "P0.l1 --> P1.l0"))
    assert got[:-3] == [*expected.values()]
    # Between whole times there are further deadlocks, so only a run that is found this way must be found.
    premises = {state for state in states if state[0][0] == 1}
    assert all(isinstance(each, bool) for each in got)
    assert got[-3] or explored.start not in explored.lasting(lambda state: state[0][0] != 1)
    assert not got[-2] or explored.start not in explored.lasting(lambda state: state[3] != 1)
    assert not got[-1] or premises.isdisjoint(explored.lasting(lambda state: state[0][1] != 0))


@pytest.mark.skipif(not shutil.which("tck-reach"), reason="TChecker is not installed")
@pytest.mark.parametrize("seed", range(1000, 1000 + 5 * EFFORT))
def test_random_networks_agree_with_tchecker(pool, seed):
    drawn = RandomNetwork(seed, urgent_channels=False)
    for _, _, edges in drawn.processes:  # TChecker allows no guard on the receiver of a broadcast.
        edges[:] = [(*edge[:3], None, *edge[4:]) if edge[4] == "all?" else edge for edge in edges]

    def reaches(first, second):
        command = ["tck-reach", "-a", "covreach", "-l", f"P0_l{first},P1_l{second}"]
        output = subprocess.run(command, input=drawn.tchecker(), capture_output=True, text=True, check=True).stdout
        return "REACHABLE true" in output

    assert answers(pool, network(drawn.xta(), *REACHING)) == [reaches(*pair) for pair in PAIRS]


def test_the_sender_writes_first_and_both_guards_are_read_before_that(pool):
    text = """chan c; int n, seen;
    process R() { state a, b; init a; trans a -> b { guard n == 0; sync c?; assign seen = n; }; }
    process S() { state a, b; init a; trans a -> b { sync c!; assign n = 7; }; }
    system R, S;"""
    assert_answers(pool, text, {"E<> R.b && seen == 7": True, "A[] R.b == S.b": True})
    trace = verified(pool, network(text, "E<> R.b")).properties[0].traces[0]
    (message,) = trace.steps[-1].messages
    assert (message.sender.name, message.receiver.name, message.text) == ("S", "R", "c")
    assert call(pool, "simulate", network(text), trace.scenario).trace.steps[-1].states == trace.steps[-1].states


def test_a_broadcast_is_lost_whole_if_a_receiver_would_break_its_invariant(pool):
    text = """broadcast chan c; clock x;
    process S() { state a, b; init a; trans a -> b { guard x > 2; sync c!; }; }
    process R() { state a, b { x <= 1 }; init a; trans a -> b { guard %s; sync c?; }; }
    system S, R;"""
    assert_answers(pool, text % "true", {"E<> S.b": False})
    assert_answers(pool, text % "x < 5", {"E<> S.b": True, "E<> S.b && x < 5": False})


def test_many_receivers_with_guards_do_not_multiply(pool):
    text = """broadcast chan c; int n;
    process S() { state a, b; init a; trans a -> b { sync c!; }; }
    process R(const int[1,30] id) { bool on = id % 2;
        state a; init a; trans a -> a { guard on; sync c?; assign n++; }; }
    system S, R;"""
    assert_answers(pool, text, {"A[] S.b imply n == 15": True})


def test_priorities_of_channels_come_before_those_of_processes(pool):
    text = """broadcast chan low, high; clock x; %s
    process A() { state a, b; init a; trans a -> b { sync high!; }; }
    process B() { state a, b { x <= 3 }; init a; trans a -> b { guard x >= 1; sync low!; }; }
    system A < B;"""
    first = "E<> A.b && B.a && x >= 1 && x <= 3 && y == 0"
    timed = text.replace("clock x;", "clock x, y;").replace("sync high!;", "sync high!; assign y = 0;")
    assert_answers(pool, timed % "", {first: False, "E<> A.b && B.a && x > 3 && y == 0": True})
    assert_answers(pool, timed % "chan priority low < high;", {first: True, "E<> B.b && A.a": False})


def test_nothing_has_to_happen_and_runs_that_stop_time_count(pool):
    text = "clock x; process P() { state a %s, b; init a; trans a -> b { guard x >= 1; } %s; } system P;"
    assert_answers(pool, text % ("", ""), {"A<> P.b": False, "E[] P.a": True, "A[] not deadlock": False})
    assert_answers(pool, text % ("{ x <= 2 }", ""), {"A<> P.b": True, "E[] P.a": False, "P.a --> P.b": True})
    assert_answers(pool, text % ("{ x <= 2 }", ", a -> a {}"), {"A<> P.b": False})
    assert_answers(pool, text % ("{ x < 1 }", ""), {"A<> P.b": False, "E<> deadlock && P.a": True})


def test_a_condition_on_clocks_must_hold_all_through_a_delay(pool):
    text = "clock x; process P() { state a { x <= 4 }, b; init a; trans a -> b { guard x >= 3; }; } system P;"
    expected = {
        "A<> x == 2": True,
        "A<> P.a && x > 3": False,
        "E[] x < 2 || x >= 2": True,
        "E[] x < 2 || x > 2": False,
        "E[] P.b || x < 1 || x >= 1 && x <= 3": True,
        "x > 3 && P.a --> x == 4": True,
        "x == 1 --> P.b && x < 4": False,
        "A[] deadlock imply P.b": True,
        "E<> !deadlock && P.b": False,
    }
    assert_answers(pool, text, expected)


CALLERS = """chan take, give; typedef int[1,%d] id_t;
process Lock() { state free, held; init free; trans free -> held { sync take?; }, held -> free { sync give?; }; }
process User(const id_t id) { state idle, keen, busy; init idle;
    trans idle -> keen {}, keen -> busy { sync take!; }, busy -> idle { sync give!; }; }
system Lock, User;"""


def test_instances_that_share_channels_are_folded_also_under_a_quantifier(pool):
    queries = "A[] (sum (i : id_t) User(i).busy) <= 1", "A[] not (User(3).busy && User(7).busy)"
    report = verified(pool, network(CALLERS % 30, *queries))
    assert [each.status for each in report.properties] == ["holds", "holds"]


def test_instances_that_differ_only_in_their_channels_are_not_folded(pool):
    text = """chan c[2]; process S() { state a, b; init a; trans a -> b { sync c[1]!; }; }
    process R(const int[0,1] id) { state a, b, d; init a; trans a -> b {}, b -> d { sync c[id]?; }; } system S, R;"""
    assert_answers(pool, text, {"E<> S.b && exists (i : int[0,1]) R(i).a": True})


@pytest.mark.parametrize("seed", range(500, 500 + 6 * EFFORT))
def test_one_sweep_gives_the_answers_of_separate_searches(seed):
    waits = [f"P{at}.l{source} --> P{at}.l{target}" for at in (0, 1) for source, target in ((1, 2), (2, 0), (0, 1))]
    queries = [*REACHING[:4], *waits, "A<> n == 1", "A[] not deadlock", "A[] P0.l1 imply x <= 2", "E<> x - y > 1"]
    queries[-1] = queries[-1] if seed % 2 else "E<> P1.l1 && y > 2"
    core = expanded(network(RandomNetwork(seed).xta(), *queries))
    together = {each.id: each.status for each in sweep(Sweep(core, core.properties, 30))}
    apart = {each.id: decide(Decide(core, each, 30)).result.status for each in core.properties if each.id in together}
    assert together == apart and len(together) >= 4


def test_a_clock_runs_only_while_a_variable_says_so(pool):
    text = """clock now; int[0,2] turn; bool is_mine(int id) { return turn == id; }
    process Task(const int[0,1] id) { clock used; state busy { used' == is_mine(id) && used <= 3 }, done; init busy;
        trans busy -> done { guard used == 3; assign turn = 1 - id; }; }
    process Cpu() { state first { now <= 2 }, second; init first;
        trans first -> second { guard now == 2; assign turn = 1; }; }
    system Task, Cpu;"""
    expected = {"E<> Task(1).done && now == 5": True, "E<> Task(0).done && now < 6": False, "A<> Task(0).done": True}
    assert_answers(pool, text, expected)


@pytest.mark.parametrize("seed", range(30, 30 + 2 * EFFORT))
def test_an_exported_module_reaches_the_same_states(pool, tmp_path, seed):
    drawn = RandomNetwork(seed)
    explored = Explored(drawn)
    near = {explored.start}
    for _ in range(9):  # As deep as the search in Maude goes.
        near |= {each for state in near for each in explored.following[state]}
    goals = [f"goal-query-{serial}" for serial in range(1, len(PAIRS) + 1)]
    expected = [str(any(state[0][:2] == pair for state in near)) for pair in PAIRS]
    assert searched_in_plain_maude(pool, network(drawn.xta(), *REACHING), tmp_path, *goals) == expected


def test_induction_does_not_overlook_a_broadcast_that_is_not_yet_enabled():
    text = """broadcast chan c; int n; bool hit;
    process P() { state a; init a; trans a -> a { guard n < 9000; assign n++; },
        a -> a { guard n == 9000; sync c!; assign hit = true; }; } system P;"""
    core = expanded(network(text, "A[] !hit"))
    assert not prove(ProveByInduction(core, core.properties[0]))
