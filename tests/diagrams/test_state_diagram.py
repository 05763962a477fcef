import pytest

from tests.diagrams.inspecting import crossings, drawn, overlaps
from tests.diagrams.samples import (
    random_machine,
)
from workbench.diagrams.state_figures import transition_label
from workbench.model.machines import Machine, State, Transition
from workbench.model.project import Project


@pytest.mark.parametrize("seed", range(12))
def test_random_machines_are_drawn_without_collisions(seed):
    drawing = drawn(random_machine(14, seed), "door").drawing
    assert len(drawing.nodes) == 14
    assert overlaps(drawing) == [] and crossings(drawing) == []
    assert all(
        drawing.nodes[outer].box.encloses(node.box)
        for ref, node in drawing.nodes.items()
        for outer in drawing.ancestors(ref)
    )


def test_a_broken_machine_is_drawn_as_far_as_it_goes():
    states = (
        State("a", parent="b"),
        State("b", parent="a"),
        State("c", parent="gone"),
        State("c"),
        State("d", parent="d"),
    )
    transitions = (Transition("t", "a", ("gone",)), Transition("t", "a", ("c",)), Transition("u", "gone", ("a",)))
    drawing = drawn(Project(machines=(Machine("door", states, transitions),)), "door").drawing
    assert {ref.id for ref in drawing.nodes} == {"a", "b", "c", "d"}


def test_very_deep_nesting_is_drawn():
    states = tuple(State(f"s{n}", parent=f"s{n - 1}" if n else "") for n in range(1200))
    assert len(drawn(Project(machines=(Machine("door", states),)), "door").drawing.nodes) == 1200


def test_the_label_of_an_eager_transition_says_so():
    assert transition_label(Transition("t", "a", ("b",), eager=True)).lines == (("event", "at once"),)
