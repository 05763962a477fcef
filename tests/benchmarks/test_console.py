"""Symbolic searches through a session. tests/benchmarks/maudese.py compares them with MaudeSE."""

import pytest

from tests.console import models
from tests.console.driver import Driver

PROOFS = {
    "coffee": (models.COFFEE, models.COFFEE_CLOCKS_CROSS),
    "fischer-2": (models.fischer(2), models.fischer_clash(2, "<")),
    "fischer-3": (models.fischer(3), models.fischer_clash(3, "<")),
    "tanks-20": (models.TANKS, models.tanks_hold(20, 7)),
    "tanks-65": (models.TANKS, models.tanks_hold(65, 7)),
}


@pytest.mark.parametrize("name", PROOFS)
def test_folded_proof(benchmark, name):
    module, query = PROOFS[name]
    with Driver() as maude:
        maude.ask(module)
        assert benchmark.pedantic(maude.ask, (query,), rounds=3).exhausted


@pytest.mark.parametrize("equations", [500, 5000])
def test_loading(benchmark, equations):
    text = "".join(f"eq f({number}) = {number + 1} .\n" for number in range(equations))

    def load():
        with Driver() as maude:
            return maude.ask(f"fmod F is protecting NAT . op f : Nat -> Nat .\n{text}endfm reduce f(7) .")

    assert benchmark.pedantic(load, rounds=2).term == "8"
