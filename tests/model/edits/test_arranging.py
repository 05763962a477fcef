import pytest

from tests.diagrams.samples import arrow, door, state, transition
from tests.model.edits.samples import starts
from workbench.model import edits
from workbench.model.edits import EditError
from workbench.model.refs import Ref


def test_moving_states_keeps_every_region_enterable():
    inside = edits.reparent(door(), "door", ["closed"], "open")
    assert starts(inside) == {"": ("open",), "open": ("closed",)}
    assert starts(edits.reparent(inside, "door", ["closed"], "")) == {"": ("open",)}
    assert starts(edits.set_parallel(inside, state("open"), True)) == {"": ("open",)}
    with pytest.raises(EditError, match="inside itself"):
        edits.reparent(inside, "door", ["open"], "closed")


def test_transitions_that_no_machine_can_have_are_refused():
    project, final = edits.add_state(door(), "door", "final")
    for source, target in ((final.id, "open"), ("open", "initial"), ("open", "nowhere")):
        with pytest.raises(EditError):
            edits.add_transition(project, "door", source, target)


def test_a_reimport_keeps_the_layout_of_what_is_still_there():
    earlier = edits.bend(
        edits.add_note(door(), "mine", "door", (5, 5))[0], {arrow("t2"): ((1, 1),), arrow("t3"): ((2, 2),)}
    )
    again = edits.remove(door(placed=False), [state("locked")])
    again = edits.put_transition(again, "door", transition("t3", "open", "closed"))
    kept = edits.keep_layout(again, earlier).layout
    assert set(kept.positions) == {state("initial"), state("closed"), state("open"), Ref("note", "note1")}
    assert set(kept.bends) == {arrow("t2")} and kept.notes == earlier.layout.notes
