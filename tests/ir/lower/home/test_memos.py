"""What is not understood comes out the same while nothing that it reads has changed."""

from itertools import product

import pytest
from jinja2 import Environment, TemplateError

from tests.home_files import BUTTON, OFF, ON, automation, call, event, state, verified, when
from workbench.ir.lower.home.claims import claims_of, exclude_each_other

WORD = "states('sensor.a')[:3]"
WET = f"'e' in {WORD}"


def template(text):
    return f'"{{{{ {text} }}}}"'


def branch(test, then, otherwise=""):
    return f"{{if: [{template(test)}], then: [{then}], else: [{otherwise}]}}"


def errors(text, pool, tmp_path):
    report = verified(text, pool, tmp_path)
    assert {each.reason for each in report.unverified} <= {"possible"}
    return [(each.kind, each.certain) for each in report.findings if each.severity == "error"]


def opposed(one, other, trigger=BUTTON):
    return automation(trigger, ON, when(template(one))) + automation(trigger, OFF, when(template(other)))


APART = {
    "plain and negated": opposed(WET, f"not ({WET})"),
    "by the sensor that it reads": opposed(WET, f"not ({WET})", state("sensor.a")),
    "two constants": opposed(f"{WORD} == 'wet'", f"{WORD} in ['dry', 'hot']"),
    "two ranges": opposed(f"{WORD} | float(0) > 5", f"is_state('light.b', 'on') and 5 >= {WORD} | float(0)"),
    "two sides": opposed("now() > states('sensor.a') | as_datetime", "states('sensor.a') | as_datetime >= now()"),
    "two runs of one automation": automation(
        f"{BUTTON}, {event('[pressed, held]')}", branch(WET, ON, OFF), "mode: parallel"
    ),
    "under not": automation(BUTTON, ON, when(template(WET))) + automation(BUTTON, OFF, when(f"not: {template(WET)}")),
    "the same branches": automation(BUTTON, branch(WET, ON, OFF)) * 2,
    "a condition and an else": automation(BUTTON, ON, when(template(WET))) + automation(BUTTON, branch(WET, ON, OFF)),
    "through a name": automation(
        BUTTON, ON, when(f'"{{% set w = {WORD} %}} {{{{ w == name }}}}"') + ", variables: {name: a}"
    )
    + automation(BUTTON, OFF, when(template(f"{WORD} != 'a'"))),
}
TEXT = "'e' in states('input_text.a')"
POSSIBLE = {
    "the same test": opposed(WET, WET),
    "ranges that meet": opposed(f"{WORD} | float(0) >= 5", f"{WORD} | float(0) <= 5"),
    "by chance": opposed("[true, false] | random", "not [true, false] | random"),
    "of the trigger": opposed("trigger.event.context.id[0] == 'a'", "trigger.event.context.id[0] != 'a'"),
    "an error fails both": automation(BUTTON, branch(WET, "", ON)) + automation(BUTTON, branch(f"not {WET}", "", OFF)),
    "written in between": automation(
        BUTTON, f"{ON}, {call('input_text.set_value', 'input_text.a', 'value: x')}", when(template(TEXT))
    )
    + automation(BUTTON, OFF, when(template(f"not {TEXT}"))),
    "changed during a wait": automation(BUTTON, f"{{delay: 5}}, {ON}", when(template(WET)))
    + automation(BUTTON, f"{{delay: 5}}, {branch(f'not {WET}', OFF)}"),
    "in an else": automation(BUTTON, branch(WET, ON, OFF)) + automation(BUTTON, branch(WET, ON, ON)),
}


@pytest.mark.parametrize("name", APART)
def test_tests_that_exclude_each_other_make_no_race(name, pool, tmp_path):
    assert errors(APART[name], pool, tmp_path) == []


@pytest.mark.parametrize("name", POSSIBLE)
def test_others_make_a_possible_one(name, pool, tmp_path):
    assert errors(POSSIBLE[name], pool, tmp_path) == [("state_conflict", False)]


def test_tests_that_exclude_each_other_make_no_loop(pool, tmp_path):
    there = automation(event("a"), "{event: b}", when(template(WET)))
    assert errors(there + automation(event("b"), "{event: a}", when(template(f"not {WET}"))), pool, tmp_path) == []


def test_outcomes_that_jinja_gives_together_are_never_excluded():
    forms = ["X", "X == 1", "X != 'a'", "X > 1", "2 >= X", "X <= 1", "X < 'b'", "X >= 'b'", "X > 'a'", "X in ['a', 1]"]
    forms += ["X not in ['a']", "X == none", "X == true", "X < Y", "Y <= X", "X == Y", "X and Y", "X or Y"]
    texts = [f"{{{{ {sign}({form}) }}}}" for form in forms for sign in ("", "not ")]
    texts = [each.replace("X", "state_attr('a.a', 0)").replace("Y", "state_attr('a.a', 1)") for each in texts]
    values = [None, True, False, 0, 1, 1.5, 3, float("nan"), "", "a", "aa", "b", "TRUE", [], [1], {1}, {2}]
    compiled = {text: Environment().from_string(text) for text in texts}
    claims = {(text, holds): claims_of(text, {}, holds) for text in texts for holds in (True, False)}
    together = set()
    for pair in product(values, repeat=2):
        made = set()
        for text in texts:
            try:
                holds = compiled[text].render(state_attr=lambda _, at: pair[at]).lower() == "true"  # noqa: B023
            except (TemplateError, TypeError):
                holds = False
            made.update(claims[text, holds])
        together.update(each for each in product(made, repeat=2) if each[0].term == each[1].term)
    assert len(together) > 200
    assert [each for each in together if exclude_each_other(*each)] == []


def dimmed(helper, key):
    return call("light.turn_on", "light.a", f"{key}: " + template(f"states('input_number.{helper}') | int"))


@pytest.mark.parametrize("key", ["brightness", "brightness_pct", "color_temp_kelvin"])
def test_one_rounded_reading_gives_one_value(key, pool, tmp_path):
    assert errors(automation(BUTTON, dimmed("a", key)) * 2, pool, tmp_path) == []
    assert errors(automation(BUTTON, dimmed("a", key)) + automation(BUTTON, dimmed("b", key)), pool, tmp_path)


def test_a_rounded_reading_that_is_written_in_between_may_give_two(pool, tmp_path):
    step = dimmed("a", "color_temp_kelvin")
    text = automation(BUTTON, step) + automation(BUTTON, f"{call('input_number.increment', 'input_number.a')}, {step}")
    assert errors(text, pool, tmp_path) == [("state_conflict", False)]


def test_parallel_branches_disagree_on_two_rounded_readings(pool, tmp_path):
    steps = ", ".join(dimmed(each, "color_temp_kelvin") for each in "ab")
    assert verified(automation(BUTTON, f"{{parallel: [{steps}]}}"), pool, tmp_path).status == "unverified"
