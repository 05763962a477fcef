from fractions import Fraction

import pytest

from workbench.language.expression_parser import Context
from workbench.language.parsing import parse_condition, parse_constant, parse_property, parse_steps
from workbench.language.tokens import MAX_LENGTH, ExpressionError
from workbench.model.expressions import MAX_DIGITS, MAX_NESTING, Value


@pytest.mark.parametrize(
    ("typed", "plain"),
    [
        ("a.x OR a.y And NOT a.z", "a.x or (a.y and (not a.z))"),
        ("a.x && !a.y || a.z", "(a.x and not a.y) or a.z"),
        ("a.x = 'on'", 'a.x == "on"'),
        ("1 < a.x <= 5", "1 < a.x and a.x <= 5"),
        ("a.x - 1 - 2 * 3 > 0", "((a.x - 1) - (2 * 3)) > 0"),
        ("not a.x == 1", "not (a.x == 1)"),
        ("\ta.x\r\n  >\u00a01 ", "a.x > 1"),
        ("a.x > 2min", "a.x > 120"),
        ("m is not s", "not (m is s)"),
        ("", "true"),
    ],
)
def test_spellings_and_precedence(typed, plain):
    assert parse_condition(typed) == parse_condition(plain)


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("0.1", Value("real", Fraction(1, 10))),
        ("0.1f", Value("real", Fraction(0.1))),
        ("1.0", Value("real", Fraction(1))),
        ("1/3", Value("real", Fraction(1, 3))),
        ("9007199254740993", Value("integer", 2**53 + 1)),
        ("250ms", Value("real", Fraction(1, 4))),
    ],
)
def test_numbers_are_exact(text, value):
    assert parse_constant(text) == value


def in_a_lamp(text):
    return parse_condition(text, Context("lamp"))


def as_property(text):
    return parse_property(text, "p")


@pytest.mark.parametrize(
    ("parse", "marked", "cause"),
    [
        (parse_condition, "a.x > ▶", "found the end"),
        (parse_condition, "a.x > 1 and\n  ▶) ", "found ')'"),
        (parse_condition, "(a.x > 1▶", "expected ')'"),
        (parse_condition, 'a.x == ▶"on', "not closed"),
        (parse_condition, "a.x > 1 and ▶a.y + 1", "not a condition"),
        (parse_condition, "a.x / ▶0 > 1", "division by zero"),
        (parse_condition, "a.x > ▶5kg", "units"),
        (parse_condition, "a.x > 1▶,5", "expected the end"),
        (parse_condition, "a.name ▶contains 'x'", "'contains' is not supported"),
        (parse_condition, "▶matches(a.name, 'x')", "'matches' is not supported"),
        (parse_condition, "▶sin(1) > 0", "no function 'sin'"),
        (parse_condition, "▶front-door.open", "backticks"),
        (parse_condition, "▶capability_required('x')", "agent rule"),
        (in_a_lamp, "state == ▶on", "in quotes"),
        (parse_steps, "a.x := 1 ▶a.y := 2", "';' or a new line"),
        (parse_steps, "a.x ▶== 1", "':='"),
        (parse_steps, "▶1 := 2", "expected a variable"),
        (parse_steps, "wait ▶-1", "duration"),
        (parse_steps, "if a.x { a.y := 1▶", "'}'"),
        (as_property, "▶a.x > 1", "never, always"),
    ],
)
def test_an_error_names_its_place_and_cause(parse, marked, cause):
    with pytest.raises(ExpressionError) as caught:
        parse(marked.replace("▶", ""))
    assert caught.value.position == marked.index("▶")
    assert cause in caught.value.message


@pytest.mark.parametrize(
    ("text", "limit"),
    [
        ("(" * 5000 + "a.x" + ")" * 5000, MAX_NESTING),
        ("not " * 5000 + "a.x", MAX_NESTING),
        ("a.x > " + "-" * 5000 + "1", MAX_NESTING),
        ("a.x" + " + 1" * 5000 + " > 0", MAX_NESTING),
        ("a.x > " + "9" * 5000, MAX_DIGITS),
        ("a.x > 1e999999999", MAX_DIGITS),
        (" " * MAX_LENGTH + "a.x", f"{MAX_LENGTH:,}"),
    ],
    ids=["brackets", "not", "minus", "sum", "digits", "exponent", "length"],
)
def test_a_limit_is_named(text, limit):
    with pytest.raises(ExpressionError, match=str(limit)):
        parse_condition(text)


def test_nesting_up_to_the_limit_is_read():
    assert parse_condition("(" * MAX_NESTING + "a.x" + ")" * MAX_NESTING) == parse_condition("a.x")
