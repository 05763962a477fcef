"""Random level-triggered rules over a few variables, and every value that their constants can tell apart."""

from fractions import Fraction

from hypothesis import strategies as st

from tests.oracles.values import UNSET, plain
from workbench.model.expressions import TRUE, And, Compare, Not, Or, Var, constant
from workbench.model.rules import Rule
from workbench.model.steps import Branch, Write

VARIABLES = [Var("thing", "a", "x"), Var("thing", "b", "x"), Var("env", "", "x")]
CONSTANTS = [constant(each) for each in (1, 2, 1.0, "on", "off", True)]
DOMAIN = [
    *(plain(amount) for amount in (0, 1, Fraction(3, 2), 2, 3)),
    *(("real", Fraction(amount)) for amount in (1, 2)),
    *(("text", text) for text in ("on", "off", "else")),
    ("boolean", True),
    UNSET,
]


def conditions(variables=VARIABLES, constants=CONSTANTS):
    names = st.sampled_from(variables)
    tests = st.builds(Compare, st.sampled_from(["==", "==", "!="]), names, st.sampled_from(constants)) | st.builds(
        Compare, st.sampled_from(["<", "<=", ">", ">="]), names, st.sampled_from(CONSTANTS[:3])
    )
    return st.recursive(
        tests,
        lambda inner: (
            st.builds(Not, inner) | st.builds(And, st.tuples(inner, inner)) | st.builds(Or, st.tuples(inner, inner))
        ),
        max_leaves=3,
    )


def rule_sets(most, least=1, variables=VARIABLES, written=VARIABLES, constants=CONSTANTS):
    tests = conditions(variables, constants)
    write = st.builds(Write, st.sampled_from(written), st.sampled_from(constants))
    step = st.one_of(*[write] * 5, st.builds(Branch, tests, st.tuples(write), st.lists(write, max_size=1).map(tuple)))
    bodies = st.tuples(st.one_of(*[tests] * 7, st.just(TRUE)), st.lists(step, min_size=1, max_size=2).map(tuple))
    return st.lists(bodies, min_size=least, max_size=most).map(
        lambda drawn: tuple(Rule(f"r{serial}", when, then) for serial, (when, then) in enumerate(drawn))
    )
