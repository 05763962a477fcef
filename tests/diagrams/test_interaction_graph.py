from workbench.diagrams.diagram import answer
from workbench.diagrams.interaction_graph import BuildInteractionGraph, Filter


def test_a_variable_that_many_rules_use_is_one_hub_and_not_every_pair():
    found = answer(
        BuildInteractionGraph([(f"r{n}", ("v",), ("v",)) for n in range(50)], [[f"r{n}" for n in range(50)]])
    )
    assert (found.hubs, len(found.touches)) == ((("v", "r0"),), 100)


def test_a_neighbourhood_has_a_radius_and_does_not_spread_through_what_is_only_read():
    chain = [(f"r{n}", (f"v{n}", "input"), (f"v{n + 1}",)) for n in range(5)]
    found = answer(BuildInteractionGraph(chain, [[name for name, _, _ in chain]], Filter(around=("r0",), steps=2)))
    assert found.partitions[0].shown == ("r0", "r1", "r2")


def test_no_edge_joins_two_partitions():
    footprints = [(name, (), ("notify()", name[0])) for name in ("a1", "a2", "b1", "b2", "lone")]
    found = answer(BuildInteractionGraph(footprints, [["a1", "a2"], ["b1", "b2"], ["lone"]]))
    assert [(each.source, each.target) for each in found.touches] == [("a1", "a2"), ("b1", "b2")]
