import asyncio

import pytest
from msgspec.structs import replace

from tests.sketch import found, machine, project, rule, variable, verified
from workbench.checks.verifier import Verifier

COUNT = variable("c.v", "integer", 0, 0, 10)
MODE = variable("c.v", "enumeration", '"a"', values=("a", "b"))
FLAG = variable("c.v", "boolean", "false")
STRIDE = rule("up", "c.v < 5", "c.v := c.v + shared(k)")
OTHER_MODE = 'c.v != "a" and c.v != "b"'


def like(declared, name="s.v", **changes):
    return replace(declared, var=variable(name).var, **changes)


def copy(when="true"):
    return rule("copy", when, "c.v := s.v")


def clashing(outside):
    return rule("a", outside, "f.v := 1"), rule("b", "s.b", "f.v := 2")


@pytest.mark.parametrize(
    ("parts", "outside", "possible"),
    [
        ([COUNT], "c.v > 10", False),
        ([COUNT, copy()], "c.v > 10", True),
        ([COUNT, like(COUNT), copy()], "c.v > 10 or c.v < 0 or (c.v > 1 and c.v < 2)", False),
        ([COUNT, copy("s.v <= 10")], "c.v > 10", False),
        ([COUNT, copy("s.v <= 10")], "c.v < 0", True),
        ([COUNT, copy("0 <= s.v <= 10")], "c.v > 1 and c.v < 2", True),
        ([COUNT, rule("up", "c.v < 10", "c.v := c.v + 1")], "c.v > 10", False),
        ([COUNT, rule("up", "c.v <= 10", "c.v := c.v + 1")], "c.v > 10", True),
        ([COUNT, rule("up", "s.go", "c.v := c.v + 1")], "c.v < 0", False),
        ([COUNT, rule("up", "s.go", "c.v := c.v + 1; if c.v > 10 { c.v := 0 }")], "c.v > 10", False),
        ([COUNT, rule("halve", "s.go", "c.v := c.v / 2")], "c.v > 1 and c.v < 2", True),
        ([COUNT, machine("m", "* -> s", "s -> s: tick / c.v := c.v + 1")], "c.v > 10", True),
        ([COUNT, rule("late", "s.go", "wait 1s; c.v := c.v + 1")], "c.v > 10", True),
        ([COUNT, like(COUNT), copy(), rule("far", "true", "s.v := t.v")], "c.v > 10", True),
        ([COUNT, like(COUNT, initial=None), copy()], "not (c.v > 5) and not (c.v <= 5)", True),
        ([COUNT, like(COUNT, initial=None), copy("s.v >= 0")], "not (c.v > 5) and not (c.v <= 5)", False),
        ([COUNT, variable("k", "parameter", 2), STRIDE], "c.v > 1 and c.v < 2", False),
        ([COUNT, variable("k", "parameter", 1.5), STRIDE], "c.v > 1 and c.v < 2", True),
        ([COUNT, copy("not (s.v < 0)")], "c.v != 0 and not (c.v > 0)", True),
        ([COUNT, copy("s.v >= 0")], "c.v != 0 and not (c.v > 0)", False),
        ([MODE, copy()], OTHER_MODE, True),
        ([MODE, like(MODE), copy()], OTHER_MODE, False),
        ([MODE, copy('s.v == "a" or s.v == "b"')], OTHER_MODE, False),
        ([MODE, like(MODE, values=("a", "c")), copy()], 'c.v == "c"', True),
        ([MODE, like(MODE, initial=None), copy()], OTHER_MODE, False),
        ([MODE, like(MODE, initial=None), copy()], 'not (c.v == "a") and not (c.v == "b")', True),
        ([FLAG, copy()], 'c.v == "on"', True),
        ([FLAG, like(FLAG), copy()], "not c.v and not (c.v == false)", False),
        ([variable("c.v", "text"), copy()], "c.v > 5", True),
        ([variable("c.v", "text"), like(MODE), copy()], "c.v > 5", False),
    ],
)
def test_a_declaration_rules_a_conflict_out_only_if_every_write_keeps_to_it(pool, parts, outside, possible):
    report = verified(pool, project(*parts, *clashing(outside)), timeout=3)
    assert (("state_conflict", "a", "b") in found(report)) == possible
    assert (("never_fires", "a") in found(report)) != possible


def test_a_loop_outside_the_range_that_another_rule_leaves_is_undecided(pool):
    toggles = rule("on", "c.v > 10 and not l.on", "l.on := true"), rule("off", "l.on", "l.on := false")
    (doubt,) = verified(pool, project(COUNT, copy(), *toggles)).undecided
    assert set(doubt.rules) == {"on", "off"}
    assert "guard that write" in doubt.message


def test_an_edit_takes_a_declaration_away_and_gives_it_back(pool):
    others = (COUNT, *clashing("c.v > 10"))
    versions = [project(*others, copy(when)) for when in ("s.v <= 10", "s.v <= 11", "s.v <= 9")]

    async def conflicts():
        verifier = Verifier(pool)
        return [len(found(await verifier.check(each), "state_conflict")) for each in versions]

    assert asyncio.run(conflicts()) == [0, 1, 0]


def test_a_loop_that_needs_text_in_a_numeric_variable_is_found(pool):
    flip = rule("flip", "c.v != 0 and not (c.v > 0)", "f.v := 1 - f.v")
    report = verified(pool, project(COUNT, variable("f.v", "integer", 0), copy("not (s.v < 0)"), flip))
    assert (found(report, "loop"), report.unverified) == ([("loop", "flip")], ())
