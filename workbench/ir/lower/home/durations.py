"""What the files tell of a duration that a template gives."""

import re
from fractions import Fraction
from typing import Any

from workbench.ir.lower.home.comparisons import compare
from workbench.ir.lower.home.frames import Frame
from workbench.ir.lower.home.intervals import bounds
from workbench.ir.lower.home.literals import amount_in, as_json, seconds_in
from workbench.ir.lower.home.symbols import LinearSum, Reading, Symbol, is_constant
from workbench.model.expressions import FALSE, TRUE, Compare, Expr, Unknown, Var, all_of

_RANDOM = re.compile(r"\{\{[\s(]*range\(\s*(?:(\d+)\s*,\s*)?(\d+)\s*\)\s*\|\s*random[\s)]*(?:\|\s*int[\s)]*)?\}\}")
_OUTPUT = re.compile(r"\{\{.*?\}\}", re.DOTALL)
_SOME_TIME = re.compile("[1-9]")


def shortest(written: Any) -> Fraction:
    """The lower bound of a random duration, or else zero."""

    def least(text: Any) -> Any:
        if isinstance(text, dict):
            return {unit: least(each) for unit, each in text.items()}
        return _RANDOM.sub(lambda found: found[1] or "0", text) if isinstance(text, str) else text

    try:
        return seconds_in(least(written))
    except (ValueError, TypeError):
        return Fraction(0)


def longest_of(written: Any, duration: Symbol, frame: Frame) -> Fraction | None:
    """The upper bound of a random duration, or of one that helpers with a maximum give."""

    def most(text: Any, value: Symbol) -> Any:
        if isinstance(value, dict):
            return {unit: most(text[unit], each) for unit, each in value.items()} if isinstance(text, dict) else None
        if isinstance(value, LinearSum) and all(weight > 0 for _, weight in value.terms):
            tops = [(frame.entities.settings(var.owner).get("max"), weight) for var, weight in value.terms]
            return value.offset + sum(amount_in(top) * weight for top, weight in tops)
        return value if is_constant(value) else _RANDOM.sub(r"\2", str(text))

    try:
        return seconds_in(most(written, duration)) or None
    except (ValueError, TypeError):
        return None


def is_skipped(written: Any, frame: Frame) -> Expr:
    """The test that a delay is zero, so that the run goes on in the same instant.

    Only skipping rests on the unknown: where the other test fails, the run waits for certain.
    """
    text = f"the delay {written if isinstance(written, str) else as_json(written)}"
    parts = written.values() if isinstance(written, dict) else [written]
    is_zero = FALSE if shortest(written) else all_of(_is_zero(str(each), frame) for each in parts)
    is_zero = Compare("==", Var("env", "", f"{text} is short"), TRUE) if is_zero == TRUE else is_zero
    return all_of((is_zero, Unknown(f"whether {text} is zero")))


def _is_zero(text: str, frame: Frame) -> Expr:
    """A test that holds if the text comes to zero."""
    if "{%" in text:
        return _is_nothing(frame.render(text).value, frame)
    if _SOME_TIME.search(_OUTPUT.sub("", text)):
        return FALSE
    return all_of(_is_nothing(frame.render(each).value, frame) for each in _OUTPUT.findall(text))


def _is_nothing(amount: Symbol, frame: Frame) -> Expr:
    if is_constant(amount):
        return FALSE if _SOME_TIME.search(str(amount)) else TRUE
    if isinstance(amount, Reading) and not amount.is_text:
        amount = LinearSum(((amount.var, Fraction(1)),))
    if not isinstance(amount, LinearSum):
        return FALSE if (known := bounds(amount)) and known.low >= 1 else TRUE
    lows = [(frame.entities.settings(var.owner).get("min"), weight) for var, weight in amount.terms]
    if all(isinstance(low, int | float) and weight > 0 for low, weight in lows):
        least = amount.offset + sum(amount_in(low) * weight for low, weight in lows)
        if least >= amount.unit or (least > 0 and not amount.rounding):
            return FALSE
    return compare("<=", amount, 0)
