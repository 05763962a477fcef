"""Properties and loops of random rules against an explicit search that stores every input."""

import networkx as nx
from hypothesis import given
from hypothesis import strategies as st

from tests.oracles.graphs import components, explore, labels_in, reached_from
from tests.oracles.random_rules import CONSTANTS, DOMAIN, conditions, rule_sets
from tests.oracles.values import holds, seeded, writes_of
from tests.sketch import found, verified
from workbench.model.expressions import Var
from workbench.model.footprints import writes
from workbench.model.project import Project
from workbench.model.properties import Property
from workbench.model.rules import Variable

VARIABLES = [Var("thing", "a", "x"), Var("thing", "b", "x"), Var("env", "", "sensor")]
FEW = [CONSTANTS[0], CONSTANTS[1], CONSTANTS[3]]
RULES = rule_sets(4, 1, VARIABLES, VARIABLES[:2], FEW)
STARTS = st.tuples(*[st.sampled_from(FEW)] * 3)
TESTS = conditions(VARIABLES, FEW)


def graph_of(rules, start):
    written = {var for each in rules for var in writes(each)}

    def steps(values):
        state = dict(zip(VARIABLES, values, strict=True))
        for each in rules:
            after = state | writes_of(each.then, state)
            if holds(each.when, state) and after != state:
                yield each.id, tuple(after.values())
        for var in set(VARIABLES) - written:
            yield from (("input", tuple((state | {var: value}).values())) for value in DOMAIN)

    first = tuple((value.kind, value.data) for value in start)
    return explore([first], steps), first


def meets(condition, values):
    return holds(condition, dict(zip(VARIABLES, values, strict=True)))


def waits_for_ever(graph, sources, goal):
    waiting = graph.subgraph(node for node in graph if not meets(goal, node)).copy()
    for part in components(reached_from(waiting, [node for node in sources if node in waiting])):
        enabled = [set().union(*(graph[node][to]["labels"] for to in graph[node])) for node in part]
        if not set.intersection(*enabled) - labels_in(part) - {"input"}:
            return True
    return False


def project_of(rules, start, *claims):
    variables = tuple(Variable(var, initial=value) for var, value in zip(VARIABLES, start, strict=True))
    return Project(rules=rules, variables=variables, properties=claims)


def states_in(trace, start):
    first = dict(zip(VARIABLES, start, strict=True))
    valued = (first | trace.values_at(index) for index in range(len(trace.steps)))
    return [tuple((state[var].kind, state[var].data) for var in VARIABLES) for state in valued]


@seeded(50)
@given(RULES, STARTS, TESTS, TESTS)
def test_properties_agree_with_an_explicit_search(pool, rules, start, first, second):
    graph, initial = graph_of(rules, start)
    claims = [Property("never", "never", first), Property("eventually", "eventually", first)]
    claims.append(Property("leads", "leads_to", first, second))
    never, eventually, leads = verified(pool, project_of(rules, start, *claims)).properties
    bad = [node for node in graph if meets(first, node)]
    assert never.status == ("violated" if bad else "holds")
    assert eventually.status == ("violated" if waits_for_ever(graph, [initial], first) else "holds")
    assert leads.status == ("violated" if waits_for_ever(graph, bad, second) else "holds")
    for trace in never.traces:
        assert meets(first, states_in(trace, start)[-1])
        fewest = min(
            map(
                nx.shortest_path_length(
                    graph, initial, weight=lambda _, __, edge: int("input" not in edge["labels"])
                ).get,
                bad,
            )
        )
        assert sum(move.kind == "fire" for move in trace.scenario.moves) == fewest
    for trace in eventually.traces:
        assert not any(meets(first, state) for state in states_in(trace, start))
    for trace in leads.traces:
        assert not any(meets(second, state) for state in states_in(trace, start)[trace.cycle_start or -1 :])


@seeded(40)
@given(RULES, STARTS)
def test_rules_that_can_fire_for_ever_are_never_admitted_together(pool, rules, start):
    graph, _ = graph_of(rules, start)
    firings = graph.edge_subgraph((a, b) for a, b, labels in graph.edges(data="labels") if labels != {"input"})
    endless = [labels_in(part) for part in components(firings) if len(part) > 1]
    report = verified(pool, project_of(rules, start))
    assert not report.unverified
    for loop in endless:
        assert loop & set(report.withheld)
    if not found(report, "state_conflict"):
        assert bool(found(report, "loop")) >= bool(endless)
    if len(rules) == 2:
        assert bool(found(report, "loop")) <= bool(endless)
