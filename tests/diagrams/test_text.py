import pytest

from workbench.diagrams import text


@pytest.mark.parametrize(
    "words", ["", "short", "a b " * 90, "x" * 10**6, "light.a_long_name." * 20, "灯" * 99, "a\n\nb\nc\nd"], ids=len
)
def test_wrapped_text_fits(words):
    lines, width = text.wrap(words, text.BODY, 150, 3)
    assert 1 <= len(lines) <= 3 and max(text.width(line, text.BODY) for line in lines) == width <= 150
    assert lines[-1].endswith("…") == (len(words) > 5)
