import pytest

from workbench.language.parsing import parse_steps, parse_triggers
from workbench.language.printing import show_steps, show_triggers
from workbench.language.tokens import ExpressionError
from workbench.model.events import At, Every, rewrite_triggers, trigger_variables
from workbench.model.expressions import Var


@pytest.mark.parametrize(
    "text",
    [
        "hall.motion changes",
        'hall.motion changes from "on" to "off" or "idle" for 2min as "clear"',
        'hall.motion changes from not "unavailable" to not 1 or 2 for unknown',
        "hall.motion updates",
        'light.hall.state changes to "on"; env.time_of_day >= 17:00 and env.time_of_day < 22:30:15 becomes true',
        "env.lux < 40 and hall.motion becomes true for 90s",
        'event zha.button(command = "on", endpoint = 2); at 07:30; at 23:59:59',
        "sunset - 30min; sunrise; sunrise + 1h; every 5min; every 1h plus 5min",
        "event.kind changes; at.home changes",
    ],
)
def test_triggers_print_as_they_were_typed(text):
    assert show_triggers(parse_triggers(text)) == text


@pytest.mark.parametrize(
    "text",
    [
        'wait for { hall.motion changes to "off"; at 07:00 } within 5min else stop; stop',
        "while door.open { wait 1min; raise nag(count = 1) }",
        'invoke light.hall.flash with "{}"',
    ],
)
def test_steps_print_as_they_were_typed(text):
    assert show_steps(parse_steps(text)) == text


def test_letter_case_and_line_breaks_do_not_matter():
    assert parse_triggers("AT 7:05\n\nEvery 2h;") == (At(25500), Every(7200))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("at 24:00", "time of day"),
        ("at 7", "time of day"),
        ("every 7min", "divide a day"),
        ("env.lux < 4", "becomes true"),
        ("a.b changes for -1s", "duration"),
        ("event e(k = a.b)", "constants"),
    ],
)
def test_errors_name_the_cause(text, cause):
    with pytest.raises(ExpressionError, match=cause):
        parse_triggers(text)


def test_variables_are_listed_and_renamed():
    old, new = Var("thing", "a", "b"), Var("thing", "c", "d")
    triggers = rewrite_triggers(parse_triggers("a.b changes; a.b > 1 becomes true"), lambda e: new if e == old else e)
    assert trigger_variables(triggers) == [new]
