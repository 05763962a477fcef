"""The symbolic value of a template against what Jinja itself renders in each state of a small home."""

import operator
from contextlib import suppress
from datetime import time
from fractions import Fraction
from functools import partial
from itertools import product
from random import Random

import pytest
from jinja2 import Environment, TemplateError

from tests.language.strategies import EFFORT
from workbench.ir.lower.home.conditions import evaluate
from workbench.ir.lower.home.frames import Frame, Level, Unit, World
from workbench.ir.lower.home.literals import as_json, state_of, stored
from workbench.ir.lower.home.readings import mentioned_in
from workbench.ir.lower.home.sequences import sequence
from workbench.ir.lower.home.symbols import OPAQUE, BoundedNumber, Opaque, is_constant, is_sure
from workbench.language.printing import show
from workbench.model.expressions import (
    FALSE,
    And,
    Arithmetic,
    Compare,
    HomeCondition,
    Not,
    Or,
    Template,
    Unknown,
    Value,
)
from workbench.model.project import Project
from workbench.model.rules import Rule

HOME = {
    "light.a": ["on", "off", "unavailable"],
    "switch.b": ["on", "off"],
    "sensor.t": ["unavailable", "-1.5", "-0.5", "0", "2.5", "3.2"],
    "input_number.n": ["0.0", "3.0"],
}
OPERATORS = {"+": operator.add, "*": operator.mul, "<": operator.lt, "<=": operator.le, ">": operator.gt}
OPERATORS |= {">=": operator.ge, "==": operator.eq}


@pytest.fixture
def frame():
    root, rule = Level(), Rule("r")
    return Frame(World(Project(), sequence), Unit(rule, rule), root, root, root, [])


def rendered(text):
    """A function of the states that says whether the condition holds, or None if it raises an error."""
    states = {}

    def converter(convert):
        def converted(value, *default):
            try:
                return convert(value)
            except (ValueError, TypeError):
                if default:
                    return default[0]
                raise

        return converted

    functions = {
        "states": states.get,
        "is_state": lambda entity, wanted: states[entity] == wanted,
        "has_value": lambda entity: states[entity] != "unavailable",
        "iif": lambda test, one, other: one if test else other,
    }
    jinja = Environment()
    jinja.globals |= functions
    jinja.tests |= {"is_state": functions["is_state"]}
    jinja.filters |= functions | {"float": converter(float), "int": converter(lambda each: int(float(each)))}
    template = jinja.from_string(text)

    def holds(given):
        states.update(given)
        try:
            return template.render().strip().lower() == "true"
        except (ValueError, TypeError, TemplateError):
            return None

    return holds


def outcomes(node, states):
    """All the values that a core expression can have."""
    match node:
        case Unknown():
            return {True, False}
        case Value():
            return {node.data}
        case Not(operand):
            return {not each for each in outcomes(operand, states)}
        case And(operands) | Or(operands):
            parts = [outcomes(each, states) for each in operands]
            pick = all if isinstance(node, And) else any
            return {pick(map(max, parts)), pick(map(min, parts))}
        case Compare(sign, left, right) | Arithmetic(sign, left, right):
            (one,), (other,) = outcomes(left, states), outcomes(right, states)
            is_numeric = all(isinstance(each, int | Fraction) for each in (one, other))
            return {OPERATORS[sign](one, other) if is_numeric or sign == "==" else isinstance(node, Arithmetic) and ""}
    return {stored(state_of(node.owner), states[node.owner]).data}


def random_template(random):
    def pick(*makers):
        return random.choice(makers)()

    def entity():
        return random.choice(["'light.a'", "'switch.b'", "'light.' ~ 'a'"])

    def text(depth):
        return pick(
            lambda: random.choice(["'on'", "'off'", "'3'", "'3.0'", "'ON' | lower"]),
            lambda: f"states({entity()})",
            lambda: "states('input_number.n')",
            lambda: f"({text(depth - 1)} if {test(depth - 1)} else {text(depth - 1)})" if depth > 0 else "'on'",
            lambda: f"states({entity()}).replace('ff', 'n')",
            lambda: f"{{'on': 'off', 'off': 'on'}}.get(states({entity()}), '3')",
        )

    def amount(depth):
        conversion = random.choice(["float", "float(0)", "float(9)", "int", "int(-2)", "float(0) | round(0)"])
        return pick(
            lambda: str(random.choice([-1, 0, 1, 2, 2.5, 3])),
            lambda: f"(states('sensor.t') | {conversion})",
            lambda: f"(states('sensor.t') | {conversion})",
            lambda: "(states('input_number.n') | float)",
            lambda: f"({amount(depth - 1)} {random.choice('+-*')} {amount(depth - 1)})" if depth > 0 else "1",
            lambda: f"(['light.a', 'switch.b'] | {random.choice(['select', 'reject'])}('is_state', 'on')|list|count)",
            lambda: f"iif({test(depth - 1)}, 1, 3)" if depth > 0 else "2",
        )

    def test(depth):
        if depth > 0 and random.random() < 0.5:
            return pick(
                lambda: f"({test(depth - 1)} {random.choice(['and', 'or'])} {test(depth - 1)})",
                lambda: f"(not {test(depth - 1)})",
            )
        return pick(
            lambda: f"is_state({entity()}, {text(0)})",
            lambda: f"has_value({entity()})",
            lambda: f"({text(depth)} {random.choice(['==', '!='])} {text(depth)})",
            lambda: f"({text(depth)} in ['on', '3'])",
            lambda: f"({amount(depth)} {random.choice(['<', '<=', '>', '>=', '==', '!='])} {amount(depth)})",
            lambda: f"({amount(depth)} {random.choice(['<', '<=', '>', '>='])} {random.choice([-1, 0, 2, 3])})",
        )

    return pick(
        lambda: f"{{{{ {test(2)} }}}}",
        lambda: f"{{% if {test(1)} %}} True {{% elif {test(1)} %}}no{{% else %}}{{{{ {test(1)} }}}}{{% endif %}}",
        lambda: f"{{% set x = {amount(1)} %}}{{% if {test(1)} %}}{{% set x = 3 %}}{{% endif %}}{{{{ x > 2 }}}}",
        lambda: (
            "{% set ns = namespace(n=0) %}{% for e in ['light.a', 'switch.b'] %}"
            f"{{% if states(e) == {text(0)} %}}{{% set ns.n = ns.n + 1 %}}"
            "{% endif %}{% endfor %}{{ ns.n == 1 }}"
        ),
    )


def test_a_condition_allows_what_jinja_gives_and_is_mostly_exact(frame):
    random, count, exact = Random(1), 250 * EFFORT, 0
    for _ in range(count):
        text = random_template(random)
        holds, fails = evaluate(Template(text), frame)
        exact += is_sure(holds)
        real = rendered(text)
        for values in product(*HOME.values()):
            states = dict(zip(HOME, values, strict=True))
            truth = real(states)
            assert (truth is True) in {bool(each) for each in outcomes(holds, states)}, (text, states)
            assert (truth is None) in {bool(each) for each in outcomes(fails, states)}, (text, states)
    assert exact > 0.8 * count


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("states('a.c') | float(0) < 5", "not (a.c.state >= 5)"),
        ("states('a.c') | int > 5", "a.c.state >= 6"),
        ("states('a.c') == 5 or is_state('a.c', 5)", "false"),
        ("states.a.c.state == '5'", "a.c.state == 5"),
        ("is_state('counter.c', '5.0')", 'counter.c.state == "5.0"'),
        ("states('a.c') > '10'", """unknown("{{ states('a.c') > '10' }}")"""),
        ("now().hour >= 22", "env.time_of_day >= 22:00"),
        ("now() < today_at('07:00') + timedelta(minutes=30)", "env.time_of_day < 07:30"),
        ("now().strftime('%H:%M') > '18:00'", "env.time_of_day >= 18:01"),
        ("now().weekday() == 0", 'env.weekday == "mon"'),
        ("is_state('sun.sun', 'above_horizon')", "env.since_sunrise >= 0 and env.since_sunset < 0"),
        ("missing | default(3) == 3 and missing is not defined", "true"),
        ("min(f(), 5) > 5 or (range(20) | random) * 2 >= 40", "false"),
        ("'b2' | regex_search('b[1-4]') and not '' | regex_match('[^a]')", "true"),
        ("states('light.a') is match('on')", 'light.a.state == "on"'),
        ("'ON' is match('on', ignorecase=true)", """unknown("{{ 'ON' is match('on', ignorecase=true) }}")"""),
        ("range(10**9) | list | length > 0", 'unknown("{{ range(10**9) | list | length > 0 }}")'),
        ("('a' * 10**9) == ''", """unknown("{{ ('a' * 10**9) == '' }}")"""),
    ],
)
def test_conditions(text, meaning, frame):
    assert show(evaluate(Template(f"{{{{ {text} }}}}"), frame).holds) == meaning


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("{{ 'light.a' | replace('light', 'timer') }}", "timer.a"),
        ("{% if true %} [1, 2] {% endif %}", [1, 2]),
        ("{{ 'cover.Big Door' | regex_replace(find='cover.', replace='') | slugify }}", "big_door"),
        ("{{ '007' }}", "007"),
        ("notify.{{ states('sensor.who') }}", Opaque(r"notify\..*")),
        ("{% from 'a.jinja' import f %}{{ f }}", OPAQUE),
        ("{% macro f(a, b='y') %} {{ a ~ b }}{% endmacro %}<{{ f('x') }}{{ f(b=1, a=2) }}>", "< xy 21>"),
        ("{% set a = 1 %}{% macro f() %}{{ a }}{% endmacro %}{% for a in [2] %}{{ f() }}{% endfor %}", OPAQUE),
        ("{% macro f(a) %}{{ f(a) }}{% endmacro %}{{ f(1) }}", OPAQUE),
        ("{% set n = namespace(a=1) %}{% macro f() %}{% set n.a = 2 %}{% endmacro %}{{ f() }}", OPAQUE),
        ("{{ '%02d' | format(7) ~ '{:.1f}'.format(2) }}", "072.0"),
        ("{{ '%999999999d' | format(7) }}{{ '{0.real}'.format(2) }}", OPAQUE),
        ("{{ range(50, 256) | random }}", BoundedNumber(low=50, high=255)),
        ("{{ [f(), 1] | max }}", BoundedNumber(low=1)),
        ("{{ ([f(), 1] | max) * (now().minute - 1) }}", OPAQUE),
        ("{% set a = [1] %}{% do a.append(2) %}{{ a }}", OPAQUE),
        ("{{ broken", OPAQUE),
        ("{% set a %} {% set b = 1 %}x{{ b }}{% endset %}<{{ a }}{{ b }}>", "< x1>"),
    ],
)
def test_values(text, value, frame):
    assert frame.render(text).value == value


@pytest.mark.parametrize(
    "text", ["dict.values({'a': 1}) | list", "int('ff', base=16)", "'ff' | int(0, 16) + 1", "area_id is defined"]
)
def test_what_home_assistant_can_work_out_is_open_and_does_not_fail(text, frame):
    value, failure, _ = frame.render(f"{{{{ {text} }}}}")
    assert (is_constant(value), failure) == (False, FALSE)


def test_a_template_in_quotes_is_neither_true_nor_in_a_range(frame):
    text = '"{{ distance(1, 2) }}"'
    ranged = as_json({"condition": "numeric_state", "entity_id": "sensor.a", "above": 1, "value_template": text})
    assert [evaluate(each, frame).holds for each in (Template(text), HomeCondition(ranged))] == [FALSE, FALSE]


def test_the_members_of_variables_are_no_entities():
    text = "{% set ns = namespace(n=0) %}{% set ns.n = states.light.a.attributes.b %}{{ ns.n ~ fan.c ~ f('fan.c') }}"
    assert [var.owner for var in mentioned_in(text)] == ["light.a", "fan.c"]


def test_an_interval_holds_all_that_jinja_gives(frame):
    random, bounded = Random(2), 0

    def amount(depth):
        if not depth:
            return random.choice(["now().hour", "now().minute", "now().second", "-2", "0.5", "7"])
        one, other = amount(depth - 1), amount(random.randrange(depth))
        forms = [f"({one} {sign} {other})" for sign in "+-*/"] + [f"([{one}, {other}] | {f})" for f in ("min", "max")]
        return random.choice([*forms, f"({one} | int)", f"({one} | round(1))"])

    for _ in range(60 * EFFORT):
        text = f"{{{{ {amount(3)} }}}}"
        value, template = frame.render(text).value, Environment().from_string(text)
        bounded += isinstance(value, BoundedNumber)
        for moment in product((0, 2, 23), (0, 7, 59), (0, 59)) if isinstance(value, BoundedNumber) else ():
            with suppress(ZeroDivisionError):
                assert value.low <= float(template.render(now=partial(time, *moment))) <= value.high, (text, moment)
    assert bounded > 20 * EFFORT


def test_tests_that_build_on_each_other_do_not_grow_without_bound(frame):
    steps = "".join(f"{{% set x = x != is_state('switch.s{index}', 'on') %}}" for index in range(60))
    holds, _ = evaluate(Template(f"{{% set x = true %}}{steps}{{{{ x }}}}"), frame)
    assert not is_sure(holds) and len(show(holds)) < 100_000
