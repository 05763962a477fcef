"""Every run of exported code is a run of the model: in Python, and in C, which must do just the same."""

import random
import subprocess
from fractions import Fraction

import pytest

from tests.engine.code.projects import random_project
from tests.language.strategies import EFFORT
from workbench.engine.code.building import program_of
from workbench.engine.code.c_source import CPrinter
from workbench.engine.code.export import first_run
from workbench.engine.code.refusals import Refusals
from workbench.engine.code.transition_tours import CallerAction, Exercise, Journey, disagreement, input_candidates

STRICT = ["-std=c99", "-pedantic", "-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Werror"]
TRAPPING = ["-fsanitize=undefined", "-fsanitize-undefined-trap-on-error"]


def compiled_and_run(folder, *sources):
    subprocess.run(["cc", *STRICT, *TRAPPING, *sources, "-o", "tests"], cwd=folder, check=True)
    return subprocess.run([folder / "tests"], capture_output=True, text=True)


def random_journey(exercise, dice, length=40):
    controller, response = exercise.started()
    journey, candidates = Journey((response,), (tuple(controller.moves),)), input_candidates(exercise.program)
    for _ in range(length):
        offered = list(exercise.prompts(controller, candidates))
        offered.append(CallerAction("advance", int(controller.now * 1000) + dice.choice((1, 250, 1000, 7000))))
        verb = dice.choice([*{each.verb: None for each in offered}])
        try:
            result = exercise.apply(controller, dice.choice([each for each in offered if each.verb == verb]))
        except exercise.fault:
            continue
        if result:
            controller, response = result
            journey = Journey((*journey.responses, response), (*journey.moves, tuple(controller.moves)))
    return journey


@pytest.mark.parametrize("seed", range(8 * EFFORT))
def test_random_projects(tmp_path, seed):
    project, dice, refusals = random_project(seed), random.Random(seed), Refusals("C")
    program = program_of(project, "plant", refusals)
    exercise = Exercise(program)
    journeys = [random_journey(exercise, dice) for _ in range(2)]
    assert any(move.fired for journey in journeys for moves in journey.moves for move in moves)
    start = first_run(project, program)
    assert [disagreement(start.fork(), each) for each in journeys] == ["", ""]
    printer = CPrinter(program, refusals)
    for name, text in printer.files().items():
        (tmp_path / name).write_text(text)
    (tmp_path / "test.c").write_text(printer.render("test.c.jinja", journeys=journeys))
    refusals.raise_any()
    assert compiled_and_run(tmp_path, "plant.c", "test.c").stdout == "2 runs, 0 failures\n"


def test_the_comparison_can_fail():
    project = random_project(0)
    program = program_of(project, "plant", Refusals("Python"))
    journey = random_journey(Exercise(program), random.Random(0))
    hasty = [[m for m in moves if m.delay == Fraction(0)] for moves in journey.moves]
    assert disagreement(first_run(project, program), journey._replace(moves=hasty))
