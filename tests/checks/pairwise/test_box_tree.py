import math

from hypothesis import given
from hypothesis import strategies as st

from tests.oracles.values import seeded
from workbench.checks.pairwise.box_tree import Boxed, BoxTree
from workbench.checks.pairwise.boxes import overlap

INTERVALS = st.tuples(st.sampled_from([-math.inf, 0, 1, 2]), st.sampled_from([2, 3, math.inf])) | st.sampled_from(
    [(0, 0), (1, 1), (-math.inf, 0)]
)
BOXES = st.dictionaries(st.sampled_from("xyz"), INTERVALS)
LABELS = st.sampled_from([None, "on", "off"])


def test_boxes_that_are_open_below_and_boxes_without_bounds_are_not_parted_for_ever():
    boxes = [{"x": (-math.inf, 1)}] * 5 + [{}] * 5
    tree = BoxTree([Boxed(serial, None, box) for serial, box in enumerate(boxes)])
    assert sorted(tree.matches(None, {"x": (2, 3)})) == [5, 6, 7, 8, 9]


@seeded(40)
@given(st.lists(st.tuples(LABELS, BOXES), min_size=9, max_size=40), LABELS, BOXES)
def test_it_finds_what_a_pass_over_all_boxes_does(members, label, sought):
    tree = BoxTree([Boxed(serial, *member) for serial, member in enumerate(members)])
    expected = [
        serial for serial, (its, box) in enumerate(members) if overlap(box, sought) and (label is None or its != label)
    ]
    assert sorted(tree.matches(label, sought)) == expected
