"""The YAML of one rule, to read or to copy."""

from workbench.formats.files import refusal
from workbench.formats.home_assistant.export import rule_text
from workbench.formats.home_assistant.splicing import body_of
from workbench.formats.home_assistant.written_conditions import Unwritable
from workbench.model.rules import Rule
from workbench.model.sources import Source


def standalone_text(rule: Rule, source: Source | None) -> str:
    """A list item that can be pasted anywhere, since it has no aliases or includes. Raises ProblemsError."""
    try:
        text = rule_text(rule, source)
    except Unwritable as error:
        raise refusal(f'"{rule.title}"', str(error)) from None
    if not text:
        raise refusal(f'"{rule.title}"', "it has no YAML of its own")
    return source.standalone if source and source.standalone and text == source.text else text


def excerpt(rule: Rule, source: Source | None) -> tuple[int, list[str]]:
    """The number of its first line in its file, and its lines. After an edit the number is 0. Raises ProblemsError."""
    text = standalone_text(rule, source)
    if source is None or text not in (source.text, source.standalone):
        return 0, body_of(text)
    lines = body_of(source.text)
    before_first_key = next(at for at, line in enumerate(lines) if line.partition("#")[0].strip(" -"))
    return max(source.line - before_first_key, 1), lines
