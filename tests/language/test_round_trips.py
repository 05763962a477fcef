from hypothesis import given
from hypothesis import strategies as st

from tests.language import strategies as some
from tests.language.strategies import quick
from workbench.language import parsing, printing
from workbench.language.expression_parser import NO_CONTEXT, Context
from workbench.model.machines import Transition
from workbench.model.properties import Property

contexts = st.sampled_from((NO_CONTEXT, Context("lamp"), Context(tenant="a")))


@quick()
@given(some.conditions, contexts)
def test_conditions(condition, context):
    assert parsing.parse_condition(printing.show(condition, context), context) == condition


@quick()
@given(some.constants)
def test_constants_keep_their_kind_and_their_exact_value(value):
    assert parsing.parse_constant(printing.show_value(value)) == value


@quick()
@given(some.variables, contexts)
def test_variables(var, context):
    assert parsing.parse_variable(printing.show_variable(var, context), context) == var


@quick()
@given(some.several(some.rule_steps), contexts, st.sampled_from(("; ", "\n")))
def test_steps(steps, context, separator):
    assert parsing.parse_steps(printing.show_steps(steps, context, separator), context) == steps


@quick()
@given(some.several(some.triggers), contexts, st.sampled_from(("; ", "\n")))
def test_triggers(triggers, context, separator):
    assert parsing.parse_triggers(printing.show_triggers(triggers, context, separator), context) == triggers


@quick()
@given(some.several(some.names) | some.delays, some.conditions, some.several(some.machine_steps, most=1))
def test_labels(trigger, guard, steps):
    events, after = (trigger, None) if isinstance(trigger, tuple) else ((), trigger)
    transition = Transition("t", "a", ("b",), events, guard, steps, after)
    assert parsing.parse_label(printing.show_label(transition), Transition("t", "a", ("b",))) == transition


@quick()
@given(
    st.builds(Property, st.just("p"), st.sampled_from(("never", "always", "reachable", "eventually")), some.conditions)
    | st.builds(Property, st.just("p"), st.just("leads_to"), some.conditions, some.conditions, st.none() | some.delays)
)
def test_properties(claim):
    assert parsing.parse_property(printing.show_property(claim), "p") == claim
