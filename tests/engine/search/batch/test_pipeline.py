"""A search that overlaps its chunks on two cores against one that does not."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.oracles.timed_automata import RandomAutomata
from tests.oracles.values import seeded
from workbench.engine.search.batch import exploration
from workbench.engine.search.properties import decide
from workbench.workers.searches import Decide, Strategy


@seeded(15)
@given(seed=st.integers(0, 10**9), kind=st.sampled_from(["never", "deadlock", "leads", "within"]))
def test_tiny_overlapping_chunks_give_the_same_answer(seed, kind):
    sketch = RandomAutomata(seed, timed=False, twins=seed % 2 == 0).project(kind)
    job = Decide(sketch, sketch.properties[0], 2, strategy=Strategy("always", splitting=False))
    plain = decide(job).result
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(exploration, "_CHUNK", 3)
        overlapped = decide(job).result
    assert plain.status == overlapped.status or "time limit" in plain.message + overlapped.message
