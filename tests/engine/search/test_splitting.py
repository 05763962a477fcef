"""Properties that are decided on parts of a project."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec.structs import replace

from tests.engine.search.test_timed_oracle import decide
from tests.oracles.values import seeded
from tests.sketch import machine, project, rule, state, variable
from workbench.language.parsing import parse_label, parse_triggers
from workbench.model.machines import Transition
from workbench.workers.searches import Strategy


def heating(zones, broken=None):
    parts = [variable(f"z{at}.{name}", "boolean", "false") for at in range(zones) for name in ("heat", "cool")]
    for at in range(zones):
        parts.append(rule(f"h{at}", f"z{at}.t < 18", f"z{at}.heat := true; z{at}.cool := false"))
        cooling = f"z{at}.cool := true" + ("" if at == broken else f"; z{at}.heat := false")
        parts.append(rule(f"c{at}", f"z{at}.t > 25", cooling))
    return project(*parts, "never " + " or ".join(f"z{at}.heat and z{at}.cool" for at in range(zones)))


def regions(count, claim, event=""):
    states, lines = [state("all", "parallel")], ["* -> all"]
    for at in range(count):
        states += [state(f"r{at}", parent="all"), *(state(f"{name}{at}", parent=f"r{at}") for name in "abc")]
        lines += [f"*r{at} -> a{at}", f"a{at} -> b{at}: {event or f'on{at}'}", f"b{at} -> c{at}", f"c{at} -> a{at}"]
    return project(machine("m", *lines, states=states), claim)


def test_independent_zones_cost_their_sum(pool):
    result = decide(pool, heating(40), seconds=30)
    assert result.status == "holds" and result.states < 200


def test_a_fault_in_one_zone_is_replayed_in_the_whole_project(pool):
    (trace,) = decide(pool, heating(40, broken=33), seconds=30).traces
    assert [move.fired[0].id for move in trace.scenario.moves if move.fired] == ["h33", "c33"]


@pytest.mark.parametrize(
    ("claim", "status"),
    [("never m is a3 and m is b3", "holds"), ("m is b3 leads to m is a3", "holds"), ("eventually m is c3", "violated")],
)
def test_a_property_about_one_region_leaves_the_others_out(pool, claim, status):
    result = decide(pool, regions(16, claim), seconds=30)
    assert result.status == status and result.states < 20


def test_regions_that_were_left_out_take_a_shared_event_in_the_trace(pool):
    (trace,) = decide(pool, regions(5, "never m is c3", event="tick"), seconds=30).traces
    assert {"b0", "b4", "c3"} <= {ref.id for ref in trace.steps[-1].states}


def ring(chance):
    """Rules and machines in a row, each of which reads its neighbours."""

    def test(at):
        return f"v.x{(at + chance.choice([-1, 0, 0, 1])) % 5} {chance.choice(['==', '!=', '<'])} {chance.randrange(3)}"

    def write(at):
        return f"v.x{(at + (chance.random() < 0.15)) % 5} := {chance.randrange(3)}"

    parts = [variable(f"v.x{at}", "integer", 0, 0, 2) for at in range(5)]
    parts += [rule(f"r{at}{each}", f"{test(at)} and {test(at)}", write(at)) for at in range(5) for each in "ab"]
    parts += [variable("t", "clock")]
    states = [state("all", "parallel"), *(state(f"r{at}", parent="all") for at in range(2))]
    lines = ["* -> all", *(["all -> out: e0"] if chance.random() < 0.3 else [])]
    for at in range(2):
        states += [state(f"a{at}", parent=f"r{at}", invariant=chance.choice(["", "", "t <= 2"]))]
        states += [state(f"b{at}", parent=f"r{at}")]
        steps = chance.choice(["", "t := 0", write(2 * at)])
        lines += [f"*r{at} -> a{at}", f"a{at} -> b{at}: {chance.choice(['', 'e0', 'e1'])} [{test(2 * at)}] / {steps}"]
        lines += [f"b{at} -> a{at}: [{chance.choice(['true', 't > 2', f'm is a{1 - at}'])}]"]
    goals = [f"v.x{at} == {chance.randint(1, 2)} and {test(at)}" for at in chance.sample(range(5), 2)]
    goals += ["m is b0 and t > 3"] * chance.randrange(2)
    return project(*parts, machine("m", *lines, states=states), "never " + " or ".join(goals))


@seeded(25)
@given(seed=st.integers(0, 10**9))
def test_splitting_changes_no_answer(pool, seed):
    sketch = ring(random.Random(seed))
    whole = decide(pool, sketch, seconds=30, strategy=Strategy("never", splitting=False))
    assert decide(pool, sketch, seconds=30, strategy=Strategy("always")).status == whole.status


def crowd():
    """Rules that make a search wide, and the condition that all of them have fired."""
    names = [f"z.v{at}" for at in range(10)]
    parts = [each for name in names for each in (variable(name, "boolean", "false"), rule(name, "", f"{name} := true"))]
    return [*parts, variable("lamp.on", "boolean", "false")], " and ".join(names)


def test_a_neighbourhood_assumes_no_range_of_a_counter(pool):
    parts, late = crowd()
    rules = rule("count", late, "s.n := s.n + 1"), rule("warn", "s.n > 3", "lamp.on := true")
    sketch = project(*parts, variable("s.n", "integer", 0, 0, 3), *rules, "never lamp.on")
    assert decide(pool, sketch, seconds=30).status == "unverified"


def test_a_neighbourhood_has_the_machines_that_start_before_it(pool):
    parts, late = crowd()
    first = machine("first", "* -> a: / s.v := true", f"a -> a: go [{late}] / s.v := false")
    second = machine("second", "* -> a: / if s.v { lamp.on := true }", f"a -> b: [lamp.on and {late}]")
    sketch = project(*parts, variable("s.v", "boolean", "false"), first, second, "never second is b")
    assert decide(pool, sketch, seconds=30).status == "violated"


def test_a_region_is_kept_for_a_trigger_that_follows_its_thing(pool):
    (chart,) = regions(7, "never false").machines
    late = " and ".join(f"m is c{at}" for at in range(7))
    spin = parse_label(f"[{late}] / fan.speed := 2", Transition("spin", "c0", ("c0",)))
    chart = replace(chart, transitions=(*chart.transitions, spin))
    watch = rule("watch", "", "lamp.on := true", on=parse_triggers("fan.state updates"))
    declared = [variable(each, "boolean", "false") for each in ("fan.state", "lamp.on")]
    keep = rule("keep", "", "fan.state := false")
    assert decide(pool, project(*declared, chart, watch, keep, "never lamp.on"), seconds=30).status == "violated"


def test_a_write_that_nothing_reads_is_a_step_of_an_endless_run(pool):
    rules = rule("flip", "s.a", "s.v := 1; s.b := true"), rule("flop", "s.a", "s.v := 2; s.b := true")
    declared = variable("s.a", "boolean", "true"), variable("s.b", "boolean", "false")
    end = rule("end", "s.b", "s.a := false")
    assert decide(pool, project(*declared, *rules, end, "possibly always s.a"), seconds=30).status == "holds"


def test_a_region_is_kept_if_it_can_stop_another_from_leaving(pool):
    states = [state("all", "parallel"), *(state(f"r{each}", parent="all") for each in "abc")]
    states += [state(each, parent=f"r{each[0]}") for each in ("a", "b", "c", "c2")]
    lines = "* -> all", "*rc -> c", "a -> a: go", "b -> out: go", "c -> c2: go"
    assert decide(pool, project(machine("m", *lines, states=states), "never m is c2"), seconds=30).status == "violated"
