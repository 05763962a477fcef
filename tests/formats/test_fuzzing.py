"""Damaged files get a clear refusal, or are read as something that can be validated, saved and exported."""

import os
import random
import re
from contextlib import suppress

import pytest

from tests.formats.reading import SAMPLES
from tests.language.strategies import EFFORT, HOSTILE
from workbench.checks.machine_structure import structural_findings
from workbench.checks.validation import problems_in
from workbench.formats import project_file, registry
from workbench.formats.files import save_all
from workbench.language import parsing
from workbench.language.tokens import ExpressionError
from workbench.model.machines import Transition
from workbench.model.problems import ProblemsError

RUNS = 80 * EFFORT
PIECE = re.compile(r'\w+|"[^"\n]*"|\s+|.')
ODD = (*HOSTILE, "0", "-1", "1e999", "9" * 1100, "null", "[]", "{}", '""', "True", "accepting", "/", "/ 0", "(" * 80)


def damaged(text, chance):
    for _ in range(chance.choice((1, 1, 1, 2, 4))):
        pieces = (PIECE.findall(text) if chance.random() < 0.7 else text.splitlines(keepends=True)) or [""]
        at = chance.randrange(len(pieces))
        alike = [
            piece
            for piece in pieces
            if (piece[:1].isalpha(), piece[:1] == '"') == (pieces[at][:1].isalpha(), pieces[at][:1] == '"')
        ]
        odd = chance.choice(ODD)
        pieces[at] = chance.choice(
            ("", pieces[at] * 2, odd, f'"{odd}"', pieces[at] + chance.choice(pieces), *chance.choices(alike, k=3))
        )
        text = "".join(pieces)
    return text


def exercise(path):
    """Whether the whole file was understood. A damaged automation is read as a gap, which keeps it unverified."""
    try:
        imported = registry.read([path])
    except ProblemsError as error:
        assert error.problems and all(problem.place and problem.message for problem in error.problems)
        return False
    project = imported.project
    registry.places(imported)
    assert project_file.read(project_file.write(project)) == project
    structural_findings(project)
    if not problems_in(project):
        for extension in (".md", ".scxml", ".imi") if project.machines else (".json", ".yaml"):
            texts = {}
            with suppress(ProblemsError):
                texts = registry.render(project, path.with_name("exported" + extension))
            if texts:
                save_all(texts)
                registry.read([path.with_name("exported" + extension)])
    return not any(rule.gaps for rule in project.rules)


@pytest.mark.parametrize("name", sorted(path.name for path in SAMPLES.iterdir() if path.is_file()))
def test_damaged_files(tmp_path, name, monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda descriptor: None)
    original, path = (SAMPLES / name).read_text("utf-8"), tmp_path / name
    if path.suffix == ".imiprop":
        path.with_suffix(".imi").write_bytes((SAMPLES / name).with_suffix(".imi").read_bytes())
    accepted = 0
    for run in range(RUNS):
        path.write_text(damaged(original, random.Random(run)), "utf-8")
        accepted += exercise(path.with_suffix(".imi") if path.suffix == ".imiprop" else path)
    assert 0 < accepted < RUNS


@pytest.mark.parametrize(
    ("parse", "text"),
    [
        (parsing.parse_condition, "not (a.x + 1.5 * env.y >= 2min or m is s) and tenant(t).budget_within('b', 1, 2)"),
        (
            parsing.parse_steps,
            "if a.x { call f(k = 1) needs c in de } else { wait for { at 07:30 } within 5s }; a.y := 'b'",
        ),
        (parsing.parse_triggers, "a.x changes from 1 to 'b' for 2s as 'i'; event e(k = 1); sunset - 1h; every 5min"),
        (lambda text: parsing.parse_label(text, Transition("t", "a", ())), "after 5s [x < p] / x := 0, raise e.f"),
        (lambda text: parsing.parse_property(text, "p"), "m is s leads to a.x == unset within 2 * p"),
    ],
    ids=["condition", "steps", "triggers", "label", "property"],
)
def test_damaged_expressions(parse, text):
    parse(text)
    for run in range(RUNS * 4):
        typed = damaged(text, random.Random(run))
        try:
            parse(typed)
        except ExpressionError as error:
            assert 0 <= error.position <= len(typed)
