"""The meaning of expressions, written again in the plainest way. It shares no logic with the engine."""

import operator
from fractions import Fraction

from hypothesis import HealthCheck, Phase, settings

from tests.language.strategies import EFFORT
from workbench.model.expressions import And, Arithmetic, Compare, InState, Not, Or, Value, Var
from workbench.model.steps import Branch, Write

UNSET = ("unset", None)
_ORDER = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_ARITHMETIC = {"+": operator.add, "-": operator.sub, "*": operator.mul}


def seeded(examples):
    """WORKBENCH_FUZZ=20 runs twenty times as many examples, with a new seed."""
    return settings(
        max_examples=examples * EFFORT,
        derandomize=EFFORT == 1,
        deadline=None,
        database=None,
        phases=[Phase.generate],  # The models are small already, and shrinking a seed only takes time.
        suppress_health_check=list(HealthCheck),
    )


def plain(amount):
    return ("integer", int(amount)) if amount == int(amount) else ("real", Fraction(amount))


def is_number(value):
    return value[0] in ("integer", "real")


def value_of(expression, state):
    if isinstance(expression, Value):
        return expression.kind, expression.data
    if isinstance(expression, Var):
        return state.get(expression, UNSET)
    left, right = value_of(expression.left, state), value_of(expression.right, state)
    return plain(_ARITHMETIC[expression.operator](left[1], right[1])) if is_number(left) and is_number(right) else UNSET


def holds(condition, state):
    match condition:
        case Value():
            return condition.data
        case Not():
            return not holds(condition.operand, state)
        case And():
            return all(holds(each, state) for each in condition.operands)
        case Or():
            return any(holds(each, state) for each in condition.operands)
        case InState():
            return state[condition.machine] == condition.state
    assert isinstance(condition, Compare)
    left, right = value_of(condition.left, state), value_of(condition.right, state)
    numbers = is_number(left) and is_number(right)
    if condition.operator in _ORDER:
        return numbers and _ORDER[condition.operator](left[1], right[1])
    computed = isinstance(condition.left, Arithmetic) or isinstance(condition.right, Arithmetic)
    equal = left[1] == right[1] if numbers and computed else left == right
    return UNSET not in (left, right) and equal == (condition.operator == "==")


def writes_of(steps, state, written=None):
    written = {} if written is None else written
    for step in steps:
        if isinstance(step, Write):
            written[step.target] = value_of(step.value, state | written)
        elif isinstance(step, Branch):
            writes_of(step.then if holds(step.condition, state | written) else step.otherwise, state, written)
    return written
