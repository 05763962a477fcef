import pytest

from tests.diagrams.samples import home
from tests.model.edits.samples import starts
from workbench.checks.machine_validation import machine_problems
from workbench.model import edits
from workbench.model.project import Project
from workbench.model.refs import Ref


@pytest.mark.parametrize(
    ("wanted", "fresh"), [("new", "new"), ("lamp", "lamp_3"), ("lamp_2", "lamp_3"), ("t9", "t10"), ("7", "8")]
)
def test_fresh_names(wanted, fresh):
    assert edits.fresh_name(wanted, {"lamp", "lamp_2", "t9", "7"}) == fresh


def test_a_new_thing_does_not_take_the_name_of_one_that_is_only_mentioned():
    assert edits.add_thing(home(), "lamp")[1] == Ref("thing", "lamp_2")


def test_a_new_machine_and_each_new_region_can_be_entered():
    project, machine = edits.add_machine(Project())
    project, _ = edits.add_state(project, machine.id, parent="idle", name="inner")
    project, _ = edits.add_state(project, machine.id, parent="idle", name="second")
    assert starts(project) == {"": ("idle",), "idle": ("inner",)}
    assert machine_problems(project) == []
