from fractions import Fraction

import pytest

from tests.sketch import variable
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
