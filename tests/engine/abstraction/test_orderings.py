from fractions import Fraction

from hypothesis import given, settings
from hypothesis import strategies as st

from workbench.engine.abstraction.orderings import can_be_ordered
from workbench.engine.smt import solve
from workbench.model.expressions import Var
from workbench.model.rules import Variable

DECLARED = {
    0: Variable(Var("env", "", "free"), "number"),
    1: Variable(Var("env", "", "share"), "number", low=Fraction(0), high=Fraction(1)),
    2: Variable(Var("env", "", "any")),
}
AMOUNTS = st.sampled_from([("x", "0"), ("x", "1"), ("x", "2"), "0", "1", "-1/2"])
TESTS = st.tuples(
    st.sampled_from(["positive", "nonnegative", "zero"]), st.tuples(st.just("difference"), AMOUNTS, AMOUNTS)
)


def spelled(tree):
    return tree if isinstance(tree, str) else f"{tree[0]}({','.join(map(spelled, tree[1:]))})"


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.lists(TESTS | st.tuples(st.just("neg"), TESTS), max_size=5))
def test_it_agrees_with_the_solver(formulas):
    expected = solve(("both", "yes", "yes", *formulas), DECLARED) is not None
    assert can_be_ordered(map(spelled, formulas), DECLARED.__getitem__) == expected


def test_sums_and_integers_are_left_to_the_solver():
    assert can_be_ordered(["positive(difference(sum(x(0),1),x(1)))"], DECLARED.__getitem__) is None
    assert can_be_ordered(["positive(difference(x(0),0))"], lambda _: Variable(DECLARED[0].var, "integer")) is None
