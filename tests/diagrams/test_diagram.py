import contextlib
import random

import pytest
from msgspec.structs import replace

from tests.diagrams.inspecting import crossings, drawn, overlaps
from tests.diagrams.samples import (
    door,
    home,
    many_rules,
    random_machine,
    rule,
    state,
)
from workbench.checks.machine_validation import machine_problems
from workbench.diagrams.diagram import finish
from workbench.formats import project_file
from workbench.model import edits
from workbench.paths import RESOURCES

EXAMPLES = sorted((RESOURCES / "examples").iterdir())


@pytest.mark.parametrize("path", EXAMPLES, ids=lambda path: path.name)
def test_every_example_is_drawn_without_collisions(path):
    project = project_file.read(path.read_text(encoding="utf-8"))
    for machine in ("", *(each.id for each in project.machines)):
        drawing = drawn(project, machine).drawing
        assert overlaps(drawing) == [] and crossings(drawing) == []


@pytest.mark.parametrize("name", ["washing-machine", "railway-crossing"])
def test_an_example_with_a_stored_layout_fits_a_small_screen_at_a_readable_size(name):
    project = project_file.read((RESOURCES / "examples" / f"{name}.workbench.json").read_text(encoding="utf-8"))
    for machine in ("", *(each.id for each in project.machines)):
        width, height = drawn(project, machine).drawing.bounds.size
        assert width * 0.7 < 790 and height * 0.7 < 390


@pytest.mark.parametrize("project", [many_rules(60), random_machine(300, nesting=0)], ids=["clusters", "columns"])
def test_large_diagrams_have_no_overlaps(project):
    assert overlaps(drawn(project, "door" if project.machines else "").drawing) == []


def random_edit(project, chance, diagrams):
    nodes = [ref for diagram in diagrams for ref in diagram.drawing.nodes]
    states = [ref for ref in nodes if ref.kind == "state"] or [state("none")]
    node, one, other, name = (
        chance.choice(nodes),
        chance.choice(states),
        chance.choice(states),
        f"n{chance.randrange(30)}",
    )
    at = chance.randrange(0, 2000, 8), chance.randrange(0, 2000, 8)
    return chance.choice(
        [
            lambda: edits.add_rule(project, rule(name, f"{name}.a > 1 or door is {one.id}", "lamp.b := 2"), at)[0],
            lambda: edits.add_thing(project, name, at)[0],
            lambda: edits.add_note(project, name, chance.choice(["", "door"]), at)[0],
            lambda: edits.add_state(project, "door", parent=chance.choice(["", one.id]), at=at)[0],
            lambda: edits.add_transition(project, "door", one.id, other.id)[0] if "initial" not in one.id else project,
            lambda: edits.reparent(project, "door", [one.id], chance.choice(["", other.id])),
            lambda: (
                edits.rename(project, node, name)[0] if node.kind != "machine" and "initial" not in node.id else project
            ),
            lambda: edits.remove(project, [node]) if node.kind != "machine" else project,
            lambda: edits.duplicate(project, [node])[0],
            lambda: edits.move(project, {node: at}),
            lambda: edits.collapse(project, [node], node not in project.layout.collapsed),
        ]
    )()


@pytest.mark.parametrize("seed", range(4, 10))
def test_following_random_edits_and_undos_gives_what_a_fresh_start_does(seed):
    chance = random.Random(seed)
    history = [replace(door(), rules=home().rules)]
    diagrams = [drawn(history[0]), drawn(history[0], "door")]
    for _ in range(50):
        with contextlib.suppress(edits.EditError):
            history.append(
                random_edit(history[-1], chance, diagrams) if chance.random() < 0.85 else chance.choice(history)
            )
        project = history[-1]
        for diagram in diagrams:
            finish(diagram.update(project))
            pinned = edits.move(project, diagram.unstored())
            fresh = drawn(project_file.read(project_file.write(pinned)), diagram.machine).drawing
            assert diagram.drawing.nodes == fresh.nodes
            assert diagram.drawing.edges == fresh.edges
        assert not [each for each in machine_problems(replace(project, rules=())) if "initial" not in each.message]
