import random
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.oracles.values import seeded
from tests.sketch import variable
from workbench.engine import smt
from workbench.engine.differences import BeyondDifferencesError, solve_differences
from workbench.engine.smt import UndecidableError, solve

WHOLE, ANY = variable("s.n", "integer"), variable("s.t", "number", low="-7/2")
X = ("x", "0")


@pytest.mark.parametrize(
    ("formula", "declared", "amount"),
    [
        (("zero", ("difference", ("quotient", X, "2"), "3/2")), WHOLE, 3),
        (("zero", ("difference", X, "3/2")), WHOLE, None),
        (("both", ("positive", ("difference", X, "1/2")), ("positive", ("difference", "1", X))), WHOLE, None),
        (("neg", ("whole", X)), WHOLE, None),
        (("nonnegative", ("difference", "-7/2", X)), ANY, Fraction(-7, 2)),
        (("positive", ("difference", "-7/2", X)), ANY, None),
    ],
)
def test_integers_and_fractions_mix_exactly(formula, declared, amount):
    assert solve(formula, {0: declared}) == (None if amount is None else {0: amount})


def test_an_irrational_solution_decides_nothing():
    with pytest.raises(UndecidableError):
        solve(("zero", ("difference", ("product", X, X), "2")), {0: ANY})


@seeded(60)
@given(seed=st.integers(0, 10**9))
def test_differences_are_decided_as_z3_decides_them(seed):
    chance = random.Random(seed)

    def formula(depth):
        if depth:
            operator = chance.choice(["both", "both", "either"])
            return (operator, formula(depth - 1), ("neg", formula(0)) if chance.random() < 0.3 else formula(depth - 1))
        first, second = (("x", str(each)) for each in chance.sample(range(3), 2))
        amount = chance.choice([first, ("difference", first, second)])
        bound = chance.choice(["-2", "0", "1", "1/2", "3"])
        return (chance.choice(["positive", "nonnegative", "zero"]), ("difference", *chance.sample([amount, bound], 2)))

    tree = formula(chance.randint(1, 3))
    unknowns = {
        at: variable("v.x", chance.choice(["integer", "number"]), low=chance.choice([None, 1])) for at in range(3)
    }
    try:
        amounts = solve_differences(tree, unknowns)
    except BeyondDifferencesError:
        return
    for at, amount in (amounts or {}).items():
        tree = ("both", tree, ("zero", ("difference", ("x", str(at)), str(amount))))
    assert (smt.solve(tree, unknowns) is None) == (amounts is None)
