"""Random networks of timed automata against an explicit search of their regions, at fixed parameter values."""

import asyncio
import operator
import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.oracles.graphs import components, explore, labels_in, reached_from
from tests.oracles.values import seeded
from tests.sketch import machine, project, state, variable
from workbench.model.project import SearchOptions
from workbench.workers.searches import UNREDUCED, Decide, Strategy

REDUCTIONS = ("hull", "splitting", "symmetry", "merging", "forgetting", "extrapolation")
ONE_OFF = [Strategy(**{name: False}) for name in REDUCTIONS]
CEILING = 3
UNIT = 8  # Clocks count eighths, which leave room between the fractional parts of three of them.
FIRST = (0, 0, (0, 0), 0, 0, None)
TESTS = {"<": operator.lt, "<=": operator.le, "==": operator.eq, ">=": operator.ge, ">": operator.gt}


class Model:
    """Two machines of three states, two clocks, a flag, and one event that they share.

    Half of the models also compare the clocks with each other, set them to 1, and have transitions with no event.
    """

    def __init__(self, seed, bounds):
        chance = random.Random(seed)
        rich = chance.random() < 0.5

        def guard():
            tests = [
                (chance.choice("xy"), chance.choice(list(TESTS)), chance.choice(bounds))
                for _ in range(chance.randrange(3))
            ]
            diagonal = ("x - y", chance.choice(list(TESTS)), chance.randint(-2, 2))
            return [diagonal, *tests[1:]] if rich and chance.random() < 0.3 else tests

        def edge(name, serial):
            event = chance.choice(["both", f"{name}{serial}", "" if rich else f"{name}{serial}"])
            flag = (chance.choice([None, None, 0, 1]), chance.choice([None, None, 0, 1]))
            source = serial if serial < 3 else chance.randrange(3)
            return (
                source,
                chance.choice([source + 1, chance.randrange(3)]) % 3,
                event,
                guard(),
                {clock: int(rich and chance.random() < 0.3) for clock in chance.sample("xy", chance.randrange(3))},
                flag,
            )

        self.edges = {name: [edge(name, serial) for serial in range(chance.randint(2, 5))] for name in "ab"}
        self.invariants = {
            (name, place): [(chance.choice("xy"), chance.choice(["<", "<="]), chance.choice(bounds[1:]))]
            * (chance.random() < 0.4)
            for name, place in product("ab", range(3))
        }
        if chance.random() < 0.5:  # Machines that are pushed forwards, so that some waits do end.
            for name, clock in zip("ab", "xy", strict=True):
                for place in range(3):
                    self.invariants[name, place] = [
                        (clock, chance.choice(["<", "<=", "<="]), chance.choice(bounds[1:]))
                    ]
                    tests = [(clock, chance.choice([">", ">=", ">="]), chance.choice(bounds[:2]))] * chance.randrange(2)
                    event = "" if rich and chance.random() < 0.5 else f"{name}on"
                    self.edges[name].append((place, (place + 1) % 3, event, tests, {clock: 0}, (None, None)))
                del self.edges[name][chance.randrange(2) : -3]
        self.urgent = {(name, place) for name, place in product("ab", (1, 2)) if chance.random() < 0.1}
        self.goal = (chance.choice("ab"), chance.choice((1, 2)))
        self.goal_test = guard()[:1]
        self.deadline = chance.randrange(CEILING + 1)

    def project(self, claim, parametric):
        def text(tests):
            return " and ".join(f"{clock} {test} {bound}" for clock, test, bound in tests)

        def line(source, target, event, guard, resets, flag):
            tests = " and ".join(filter(None, [text(guard), "" if flag[0] is None else f"n == {flag[0]}"])) or "true"
            steps = [f"{clock} := {amount}" for clock, amount in resets.items()]
            steps += [] if flag[1] is None else [f"n := {flag[1]}"]
            return f"s{source} -> s{target}: {event} [{tests}] / {'; '.join(steps)}"

        machines = [
            machine(
                name,
                "* -> s0",
                *(line(*edge) for edge in self.edges[name]),
                "never -> never: / n := 0",
                states=[
                    state(f"s{at}", invariant=text(self.invariants[name, at]), urgent=(name, at) in self.urgent)
                    for at in range(3)
                ],
            )
            for name in "ab"
        ]
        there = f"{self.goal[0]} is s{self.goal[1]}"
        claims = {
            "never": f"never {there} and {text(self.goal_test) or 'true'}",
            "deadlock": "no deadlock",
            "eventually": f"eventually {there}",
            "within": f"a is s0 leads to {there} within {self.deadline}",
        }
        declared = [variable("x", "clock"), variable("y", "clock"), variable("n", "integer", 0)]
        declared += [variable("p", "parameter", low=1, high=CEILING)] if parametric else []
        return project(*machines, *declared, claims[claim])

    def graph(self, p, observer=None):
        """A state is (a, b, (n, x - y), x, y, w). The observer's clock w is None until its wait begins."""
        shared = all(any(edge[2] == "both" for edge in edges) for edges in self.edges.values())

        def valid(node):
            return all(self.meets(self.invariants[name, at], node, p) for name, at in zip("ab", node, strict=False))

        def steps(node):
            options = [
                [
                    (side, edge)
                    for edge in self.edges[name]
                    if edge[0] == node[side] and self.meets(edge[3], node, p) and edge[5][0] in (None, node[2][0])
                ]
                for side, name in enumerate("ab")
            ]
            moves = [[each] for side in options for each in side if not (shared and each[1][2] == "both")]
            moves += product(*([each for each in side if each[1][2] == "both"] for side in options)) if shared else []
            for move in moves:
                after, (n, gap) = list(node), node[2]
                for side, (_, target, _, _, resets, flag) in move:
                    after[side], n = target, n if flag[1] is None else flag[1]
                    for clock, amount in resets.items():
                        after[3 + "xy".index(clock)] = amount * UNIT
                        gap = standard_gap(after[3] - after[4])
                after[2] = n, gap
                if valid(after):
                    yield "move", region(after)
                    side, edge = move[0]
                    if not edge[2]:
                        yield f"owed {side} {[each is edge for each in self.edges['ab'[side]]]}", region(after)
            if not any((name, at) in self.urgent for name, at in zip("ab", node, strict=False)):
                later = next_region(node)
                if valid(later):
                    yield "wait", later
            if observer:
                yield from observer(node)

        return explore([FIRST] if valid(FIRST) else [], steps)

    def meets(self, tests, node, p):
        values = {"x": node[3], "y": node[4], "x - y": node[2][1]}
        return all(TESTS[test](values[clock], UNIT * (p if bound == "p" else bound)) for clock, test, bound in tests)

    def is_there(self, node):
        return node["ab".index(self.goal[0])] == self.goal[1]

    def fails(self, claim, p=None):
        """None if there is no initial state."""
        if not self.graph(p):
            return None
        if claim == "never":
            return any(self.is_there(node) and self.meets(self.goal_test, node, p) for node in self.graph(p))
        if claim == "deadlock":
            return bool(stuck(self.graph(p)))
        return self.keeps_waiting(p, claim == "within")

    def keeps_waiting(self, p, bounded):
        def observer(node):
            if node[5] is None and node[0] == 0 and (bounded or node == FIRST):
                yield "begin", region([*node[:5], 0])
            elif node[5] is not None and node[5] >= UNIT and not bounded:
                yield "tick", region([*node[:5], 0])

        graph = self.graph(p, observer)
        begun = [to for _, to, labels in graph.edges(data="labels") if "begin" in labels and not self.is_there(to)]
        unanswered = graph.subgraph(node for node in graph if node[5] is not None and not self.is_there(node))
        waiting = reached_from(unanswered, begun)
        if bounded and any(node[5] > self.deadline * UNIT for node in waiting):
            return True
        if not bounded and any("tick" in labels_in(part) and is_fair(graph, part) for part in components(waiting)):
            return True
        return not set(waiting) <= set(reached_from(graph.reverse(), filter(self.is_there, graph)))


def is_fair(graph, part):
    enabled = [set().union(*(edge["labels"] for edge in graph[node].values())) for node in part]
    return not any(label.startswith("owed") for label in set.intersection(*enabled) - labels_in(part))


def standard_gap(gap):
    """Guards compare it with -2 to 2, so a clock above the ceiling is far enough from one that has just been set."""
    return max(-2 * UNIT - 1, min(gap - gap % UNIT + bool(gap % UNIT), 2 * UNIT + 1))


def stuck(graph):
    def can_move(node):
        seen = set()
        while node and node not in seen:
            seen.add(node)
            if any("move" in edge["labels"] for edge in graph[node].values()):
                return True
            node = next(iter(graph[node]), None)
        return False

    return [node for node in graph if not can_move(node)]


def next_region(node):
    parts = [value % UNIT for value in node[3:] if value is not None and value <= CEILING * UNIT]
    delay = UNIT - max(parts) if parts and all(parts) else 1
    return region([*node[:3], *(None if value is None else value + delay for value in node[3:])])


def region(node):
    """One point of the region: only the order of the fractional parts counts, and nothing above the ceiling."""
    parts = sorted({value % UNIT for value in node[3:] if value is not None and value <= CEILING * UNIT} | {0})

    def standard(value):
        return (CEILING + 1) * UNIT if value > CEILING * UNIT else value - value % UNIT + 2 * parts.index(value % UNIT)

    return (*node[:3], *(None if value is None else standard(value) for value in node[3:]))


def decide(pool, sketch, **options):
    return asyncio.run(pool.run(Decide(sketch, sketch.properties[0], **options), 60)).result


@pytest.mark.parametrize("claim", ["never", "deadlock", "eventually", "within"])
@seeded(25)
@given(seed=st.integers(0, 10**9))
def test_without_parameters_the_search_ends_and_agrees(pool, claim, seed):
    model = Model(seed, [0, 1, 2, 3])
    expected = {None: "unverified", True: "violated", False: "holds"}[model.fails(claim)]
    sketch = model.project(claim, parametric=False)
    assert decide(pool, sketch, seconds=30).status == expected
    for hull in (True, False):
        assert decide(pool, sketch, seconds=30, strategy=Strategy("always", hull)).status == expected
    unfolded = replace(sketch, settings=replace(sketch.settings, search=SearchOptions(depth=4, folding=False)))
    shallow = replace(sketch, settings=replace(sketch.settings, search=SearchOptions(depth=12)))
    assert decide(pool, unfolded, seconds=30).status in (expected, "unverified")
    assert decide(pool, shallow, seconds=30, strategy=UNREDUCED).status in (expected, "unverified")
    assert decide(pool, shallow, seconds=30, strategy=ONE_OFF[seed % len(ONE_OFF)]).status in (expected, "unverified")


@pytest.mark.parametrize("claim", ["never", "deadlock"])
@pytest.mark.parametrize("is_reduced", [True, False])
@seeded(15)
@given(seed=st.integers(0, 10**9))
def test_a_region_has_the_values_for_which_the_property_fails(pool, claim, is_reduced, seed):
    model = Model(seed, [0, 1, 2, "p", "p"])
    sketch = model.project(claim, parametric=True)
    sketch = replace(sketch, settings=replace(sketch.settings, search=SearchOptions(depth=14)))
    strategy = Strategy() if is_reduced else [UNREDUCED, *ONE_OFF][seed % (1 + len(ONE_OFF))]
    result = decide(pool, sketch, seconds=30, strategy=strategy)
    for p in range(1, CEILING + 1):
        inside = result.region.contains({"p": p}) if result.region else result.status == "violated"
        assert inside == bool(model.fails(claim, p)) or (not result.exact and not inside)
