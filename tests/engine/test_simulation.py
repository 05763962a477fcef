from fractions import Fraction

import pytest

from tests.sketch import call, machine, project, rule, state, variable
from workbench.language.parsing import parse_constant, parse_variable
from workbench.model.refs import Ref
from workbench.model.traces import Move, Scenario
from workbench.workers.jobs import WorkerError

LAMP = project(
    machine(
        "m", "* -> off", "off -> on: press / x := 0", "on -> off: [x > 3]", states=[state("on", invariant="x <= p")]
    ),
    variable("x", "clock"),
    variable("p", "parameter", low=4),
    variable("s.lux", "integer", 50, 0, 100),
    rule("dim", "m is on and s.lux < 40", "lamp.level := 2"),
)
PRESS = Move("fire", (Ref("transition", "t1", "m"),), "press")


def options(pool, *moves):
    return [option.text for option in call(pool, "simulate", LAMP, Scenario(moves=moves)).options]


def change(name, value):
    return Move("input", values=((parse_variable(name), parse_constant(value)),))


def test_what_can_happen_next(pool):
    first = options(pool)
    assert first[0] == "press: off → on"
    assert "s.lux becomes 39" in first
    assert [text for text in options(pool, PRESS) if " pass" in text] == [
        "1 s passes",
        "3 s pass",
        "4 s pass",
        "5 s pass",
    ]
    assert options(pool, PRESS, change("s.lux", "7"), Move("delay", delay=Fraction(7, 2)))[:2] == [
        '"dim" fires',
        "on → off",
    ]


@pytest.mark.parametrize(
    "move",
    [
        PRESS,
        Move("delay", delay=Fraction(-1)),
        change("s.lux", "101"),
        change("lamp.level", "1"),
        Move("fire", (Ref("rule", "dim"),)),
    ],
)
def test_an_impossible_move_is_refused_by_its_number(pool, move):
    with pytest.raises(WorkerError, match="Step 2 is not possible"):
        options(pool, PRESS, move)


def test_all_paths_up_to_a_depth(pool):
    sketch = project(machine("m", "* -> a", "a -> b: l", "a -> c: r", "b -> a: back"))
    paths = call(pool, "paths", sketch, Scenario(), 3)
    assert ["".join(step.states[0].id for step in path.steps) for path in paths] == ["abab", "abac", "ac"]
