"""Random pieces of the model, with names that would break a careless printer."""

import os
from fractions import Fraction

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st

from workbench.model import events, steps
from workbench.model.expressions import (
    NULL,
    UNSET,
    And,
    Arithmetic,
    CallFilter,
    Calls,
    Compare,
    Conditional,
    InState,
    Not,
    Or,
    Predicate,
    ToolSet,
    Unknown,
    Value,
    Var,
    constant,
    number,
    shared,
)

HOSTILE = (
    *("and", "NOT", "is", "env", "true", "after", "if", "else", "wait", "for", "with", "as", "stop", "no", "deadlock"),
    *("never", "at", "event", "every", "sunrise", "changes", "tenant", "contains", "state", "note", "class", "end"),
    *("endm", "eq x = y .", "***(", "(* c *)", "*)", "a b", " a", "a.b", "a-b.c", "1st", "x;y", "a:b", "a/b", "%2F"),
    *(
        '"',
        "'",
        "`",
        "\\",
        "\\n",
        "a\nb",
        "a\r\nb",
        "\t",
        "\x00",
        "\x85",
        "\u2028",
        "```",
        "[*]",
        "-->",
        "--",
        "{",
        "}",
    ),
    *("<b>x</b>", "<br>", "]]>", "&amp;", "#59;", "%%", "%%{init: {}}%%", "direction LR", "<<fork>>", "{{ x }}"),
    *("größe", "温度", "مفتاح", "🚪", "e\u0301", "a\xa0b", "²", "x²", "٣", "İ"),
)


# A longer search for faults: WORKBENCH_FUZZ=20 tries twenty times as much.
EFFORT = int(os.environ.get("WORKBENCH_FUZZ", "1"))


def quick(examples=60):
    checks = list(HealthCheck)
    return settings(
        max_examples=examples * EFFORT, derandomize=True, database=None, deadline=None, suppress_health_check=checks
    )


names = st.sampled_from(("a", "b", "lamp", *HOSTILE)) | st.text(min_size=1, max_size=4)
integers = st.integers(-(10**30), 10**30).map(constant)
reals = (st.floats(allow_nan=False, allow_infinity=False) | st.fractions(max_denominator=1000)).map(constant)
constants = integers | reals | (st.booleans() | names).map(constant) | st.sampled_from((NULL, UNSET))
durations = st.fractions(0, 10**5, max_denominator=1000) | st.sampled_from((60, 3600)).map(Fraction)
variables = st.one_of(
    st.builds(Var, st.sampled_from(("thing", "tenant")), names, names),
    st.builds(Var, st.just("env"), st.just(""), names),
    names.map(shared),
)


def _is_as_parsed(node):
    # The parser works out a quotient of numbers, and refuses one by zero.
    numbers = [isinstance(side, Value) and side.is_number for side in (node.left, node.right)]
    by_zero = node.operator in ("/", "//", "%") and numbers[1] and node.right.data == 0
    return not by_zero and not (node.operator == "/" and all(numbers))


def _combined(operator, left, right):
    return (
        Conditional(Compare("<", left, right), right, left) if operator == "if" else Arithmetic(operator, left, right)
    )


values = st.recursive(
    constants | variables | st.builds(Unknown, names),
    lambda inner: st.builds(_combined, st.sampled_from((*"+-*/%", "//", "if")), inner, inner).filter(
        lambda node: isinstance(node, Conditional) or _is_as_parsed(node)
    ),
    max_leaves=4,
)
_tests = st.one_of(
    st.builds(Compare, st.sampled_from(("==", "!=", "<", "<=", ">", ">=")), values, values),
    st.builds(InState, names, names),
    st.builds(Unknown, names),
    st.booleans().map(constant),
    st.deferred(lambda: _call_tests),
    st.builds(Predicate, st.just("capability_required"), names, st.tuples(names.map(constant))),
    st.builds(Predicate, st.just("budget_within"), names, st.tuples(names.map(constant), integers, reals)),
)


def several(elements, least=0, most=3):
    return st.lists(elements, min_size=least, max_size=most).map(tuple)


_tool_sets = st.one_of(
    st.builds(ToolSet, st.sampled_from(("named", "budget")), names | st.sampled_from(("any", "data", "by", "Outside"))),
    st.builds(ToolSet, st.sampled_from(("outside", "data_from")), st.just("eu")),
    st.builds(ToolSet, st.sampled_from(("any", "sends_out"))),
)
_on_arguments = st.just(constant(True)) | st.builds(
    Compare, st.just("<"), names.map(lambda it: Var("argument", "", it)), integers
)
_filters = st.builds(CallFilter, several(_tool_sets, 1, 2), st.just("") | names, _on_arguments, st.just("") | names)
_call_tests = st.builds(
    Calls, st.just("called"), _filters, st.none() | _filters, st.sampled_from((None, Fraction(60))), names
)
conditions = st.recursive(
    _tests,
    lambda inner: st.builds(Not, inner) | st.builds(And, several(inner, 2)) | st.builds(Or, several(inner, 2)),
    max_leaves=4,
)
_ids = st.just("") | names
triggers = st.one_of(
    st.builds(events.Change, variables, several(constants), several(constants), hold=st.none() | durations, id=_ids),
    st.builds(events.Becomes, conditions, durations, _ids),
    st.builds(events.Event, names, several(st.tuples(names, constants), most=1), _ids),
    st.builds(events.At, st.integers(0, events.DAY - 1), st.sampled_from(("midnight", "sunrise", "sunset")), _ids),
    st.builds(events.Every, st.sampled_from((1, 90, 300, 7200))),
)
machine_steps = st.recursive(
    st.builds(steps.Write, variables, values) | st.builds(steps.Raise, names) | st.builds(steps.Script, names),
    lambda inner: st.builds(steps.Branch, conditions, several(inner), several(inner)),
    max_leaves=3,
)
rule_steps = st.one_of(
    machine_steps,
    st.builds(steps.Invoke, names, names, _ids),
    st.builds(steps.ToolCall, names, several(st.tuples(names, constants)), names, st.sampled_from(("de", "eu", "is"))),
    st.builds(steps.Approval, names),
    st.builds(steps.Grant, names, names),
    st.builds(steps.Delay, durations),
    st.builds(steps.Await, several(triggers, 1, 2), st.none() | durations),
    st.builds(steps.While, conditions, several(machine_steps)),
    st.just(steps.Stop()),
)
delays = durations.map(number)
