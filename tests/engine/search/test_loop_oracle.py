"""Loops among random rules that copy, flip and branch on a few bits, against all their states."""

import random
from itertools import product

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.oracles.graphs import components, explore, labels_in
from tests.oracles.values import holds, plain, seeded, writes_of
from tests.sketch import call, found, project, rule, variable, verified
from workbench.language.parsing import parse_steps, parse_variable
from workbench.model.footprints import writes
from workbench.model.rules import Effect

NAMES = ["a.v", "b.v", "c.v", "s.v"]
DECLARED = [variable(name, "integer", 0, 0, 1) for name in NAMES]
VARIABLES = [each.var for each in DECLARED]
BITS = [plain(0), plain(1)]


def random_rules(chance):
    def test():
        return f"{chance.choice(NAMES)} == {chance.choice([0, 1, 0, 1, *NAMES])}"

    def step():
        source = chance.choice(NAMES)
        write = f"{chance.choice(NAMES[:3])} := {chance.choice([0, 1, source, source, f'1 - {source}'])}"
        return f"if {test()} {{ {write} }}" if chance.random() < 0.25 else write

    def some(part, joint):
        return joint.join(part() for _ in range(chance.randint(1, 2)))

    return [rule(f"r{serial}", some(test, " and "), some(step, "; ")) for serial in range(chance.randint(1, 4))]


def endless_firings(rules, starts):
    written = {var for each in rules for var in writes(each)}

    def steps(values):
        state = dict(zip(VARIABLES, values, strict=True))
        for each in rules:
            if holds(each.when, state) and (after := state | writes_of(each.then, state)) != state:
                yield each.id, tuple(after.values())
        for var in set(VARIABLES) - written:
            yield from (("input", tuple((state | {var: bit}).values())) for bit in BITS)

    graph = explore(starts, steps)
    firings = graph.edge_subgraph((a, b) for a, b, labels in graph.edges(data="labels") if labels != {"input"})
    return [labels_in(part) for part in components(firings) if len(part) > 1]


@seeded(60)
@given(seed=st.integers(0, 10**9))
def test_rules_that_fire_for_ever_have_a_loop_or_a_conflict(pool, seed):
    rules = random_rules(random.Random(seed))
    report = verified(pool, project(*DECLARED, *rules))
    assert not report.unverified
    if endless_firings(rules, [(BITS[0],) * len(NAMES)]):
        assert found(report, "loop", "state_conflict")
    anywhere = endless_firings(rules, list(product(BITS, repeat=len(NAMES))))
    for _, *named in found(report, "loop"):
        assert any(cycle.issuperset(named) for cycle in anywhere)


def loops(pool, *parts, **options):
    report = verified(pool, project(*parts, **options))
    assert not report.unverified
    return [set(named) for _, *named in found(report, "loop")]


def test_a_copy_may_wait_for_a_condition_that_its_loop_brings_about(pool):
    rules = rule("flip", "true", "a.v := 1 - b.v"), rule("copy", "c.v == a.v", "b.v := a.v")
    assert loops(pool, *DECLARED, *rules) == []
    assert loops(pool, *DECLARED, *rules, rule("follow", "true", "c.v := a.v")) == [{"flip", "copy", "follow"}]


@pytest.mark.parametrize(
    ("when", "then", "expected"),
    [("s.b", "r.t := 20", [{"heat", "other"}]), ("not s.a", "r.t := 20", []), ("s.b", "invoke r.heat", [])],
)
def test_a_push_and_a_write_can_undo_each_other(pool, when, then, expected):
    heating = Effect(parse_steps("invoke r.heat")[0], parse_variable("r.t"), "raises")
    rules = rule("heat", "s.a", "invoke r.heat"), rule("other", when, then)
    assert loops(pool, variable("r.t", "number", 20), *rules, effects=[heating]) == expected


def test_a_write_that_gives_way_can_close_a_loop(pool):
    rules = [
        rule("up", "a.v == 0 and c.v == 0", "a.v := 1; b.v := 1"),
        rule("down", "a.v == 1 and b.v == 0", "a.v := 0; c.v := 1"),
        rule("hold", "true", "b.v := 0; c.v := 0", priority=2),
    ]
    sketch = project(*DECLARED, *rules, priority_arbitrates=True)
    (loop,) = (each for each in verified(pool, sketch).findings if each.kind == "loop")
    assert set(loop.rules) == {"up", "down"}
    assert call(pool, "example", sketch, loop).cycle_start is not None


def test_a_write_that_gives_way_drives_no_loop(pool):
    rules = (
        rule("low", "true", "b.v := b.v * a.v + 1 - a.v; a.v := 1 - a.v"),
        rule("high", "true", "a.v := 1", priority=2),
    )
    assert loops(pool, *DECLARED, *rules, priority_arbitrates=True) == []


def test_a_rule_outside_a_loop_can_outrank_the_write_that_would_end_it(pool):
    rules = [
        rule("up", "true", "a.v := 1; b.v := 1"),
        rule("down", "a.v == 1 and b.v == 0", "a.v := 0", priority=1),
        rule("hold", "true", "b.v := 0", priority=2),
    ]
    assert loops(pool, *DECLARED, *rules, priority_arbitrates=True) == [{"up", "down"}]


@pytest.mark.parametrize(("second", "expected"), [("b.v := 0; c.v := 1", []), ("c.v := 1", [{"flip"}])])
def test_a_loop_that_the_rules_before_it_never_let_begin_is_none(pool, second, expected):
    modes = rule("first", "s.v == 0", "b.v := 1; c.v := 0"), rule("second", "s.v == 1", second)
    assert loops(pool, *DECLARED, *modes, rule("flip", "b.v == 1 and c.v == 1", "a.v := 1 - a.v")) == expected


def test_copies_of_some_rules_are_cleared_together_only_if_their_declarations_are_alike(pool):
    parts = []
    for thing, start, is_input in (("a", 3, False), ("b", 3, False), ("c", 1, False), ("d", 1, False), ("e", 3, True)):
        parts += [rule(f"{thing}{old}", f"{thing}.v == {old}", f"{thing}.v := {3 - old}") for old in (1, 2)]
        parts.append(variable(f"{thing}.v", initial=start, input=is_input))
    assert [min(rules) for _, *rules in found(verified(pool, project(*parts)), "loop")] == ["c1", "d1", "e1"]
