import random

import pytest

from tests.engine.code.test_against_the_model import compiled_and_run, random_journey
from tests.engine.code.test_export import exported
from tests.language.strategies import EFFORT
from tests.networks import RandomNetwork, network
from workbench.engine.code.building import program_of
from workbench.engine.code.export import first_run
from workbench.engine.code.refusals import Refusals
from workbench.engine.code.transition_tours import Exercise, disagreement
from workbench.model.problems import ProblemsError

QUEUE = """typedef int[0,2] id_t; chan ask[id_t], done; urgent chan go[id_t]; broadcast chan tick;
process Worker(const id_t id) { clock x; bool heard; state idle, waiting, busy { x <= 2 }; init idle;
  trans idle -> waiting { guard x >= id + 1; sync ask[id]!; }, waiting -> busy { sync go[id]?; assign x = 0; },
    waiting -> waiting { guard !heard; sync tick?; assign heard = true; },
    busy -> idle { guard x >= 2; sync done!; assign x = 0, heard = false; }; }
process Desk() { id_t list[3]; int[0,3] len; bool taken;
  bool is_empty() { return len == 0; }
  void pop() { for (i : int[0,1]) list[i] = list[i + 1]; list[2] = 0; len--; }
  state open, noting; commit noting; init open;
  trans open -> noting { select e : id_t; guard len < 3; sync ask[e]?; assign list[len++] = e; },
    noting -> open { sync tick!; }, open -> open { sync done?; assign taken = false; },
    open -> open { guard !taken && !is_empty(); sync go[list[0]]!; assign taken = true, pop(); }; }
system Worker, Desk;"""


def test_templates_with_arrays_functions_and_channels_run_in_c(gate, tmp_path):
    exported(gate, tmp_path / "desk.c", network(QUEUE, "A[] not deadlock"), tests=True)
    assert compiled_and_run(tmp_path, "desk.c", "test_desk.c").returncode == 0


def test_every_run_of_a_random_network_is_one_of_the_model():
    joint = 0
    for seed in (30, 64, 113, *range(200, 200 + 4 * EFFORT)):  # The first three use a channel, and come to rest.
        drawn = network(RandomNetwork(seed).xta())
        program = program_of(drawn, "plant", Refusals("Python"))
        exercise = Exercise(program)
        try:
            journey = random_journey(exercise, random.Random(seed), length=8)
        except exercise.fault:  # Many never come to rest.
            continue
        assert disagreement(first_run(drawn, program), journey) == "", seed
        joint += any(len(move.fired) > 1 for moves in journey.moves for move in moves)
    assert joint


def test_priorities_are_refused():
    with pytest.raises(ProblemsError, match="priorities"):
        program_of(network(QUEUE.replace("Worker, Desk;", "Worker < Desk;")), "desk", Refusals("C"))
