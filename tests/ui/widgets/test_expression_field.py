import pytest

from workbench.language.parsing import parse_condition
from workbench.ui.widgets.expression_field import ExpressionField


@pytest.fixture
def field(shell):
    made = ExpressionField("Condition", parse_condition, lambda: ["hall.motion", "hall.lamp"])
    shell.add_view("field", "Field", made)
    shell.show_view(made)
    return made


def test_a_field_completes_and_commits(field, user):
    values = []
    field.committed.connect(values.append)
    user.fill("Condition", "not mot", then="Tab")
    user.press("Return")
    assert values == [parse_condition("not hall.motion")]


def test_a_field_keeps_bad_text_and_says_why_until_escape(field, user):
    field.set_text("hall.lamp")
    user.fill("Condition", "hall.lux <")
    assert "Expected a value" in field.error.text() and field.text() == "hall.lux <"
    user.press("Escape")
    assert field.text() == "hall.lamp" and field.error.isHidden()
