import pytest

from tests.sketch import project, rule
from workbench.language.parsing import parse_variable
from workbench.model.inferred_types import inferred_type


@pytest.mark.parametrize(
    ("when", "then", "kind"),
    [
        ("a.v", "b.w := 1", "boolean"),
        ("a.v > 70", "b.w := 1", "number"),
        ("a.v < 3", "a.v := a.v + 1", "integer"),
        ("b.w", "a.v := 0.5", "number"),
        ("a.v == 'on'", "a.v := 'off'", "enumeration"),
        ("a.v == 'on'", "b.w := 1", "text"),
        ("a.v == 'on'", "a.v := 1", None),
        ("b.w", "b.w := a.v", None),
    ],
)
def test_types(when, then, kind):
    assert inferred_type(project(rule("r", when, then)), parse_variable("a.v")) == kind
