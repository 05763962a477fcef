"""Random statecharts with rules, inputs and clocks get the same answers with less of the work left out."""

import random

from hypothesis import given
from hypothesis import strategies as st

from tests.engine.search.test_timed_oracle import decide
from tests.oracles.values import seeded
from tests.sketch import machine, project, rule, state, statuses, variable
from workbench.model.project import SearchOptions
from workbench.workers.searches import UNREDUCED, Strategy

GUARDS = ["true"] * 3 + ["s.a", "not s.a", "f.v == 1", "f.v == 0", "x >= 2", "x < 1", "y > 1", "s.b and x <= 2"]
STEPS = [""] * 3 + ["x := 0", "y := 0", "f.v := 1", "f.v := 0", "raise ping"]
INVARIANTS = [""] * 3 + ["x <= 3", "y < 2"]
DECLARED = [variable("x", "clock"), variable("y", "clock"), variable("f.v", "integer", 0)]
DECLARED += [variable("s.a", "boolean", "false"), variable("s.b", "boolean", "false")]
# A wait that names an input has it in the state.
NEVER_TRUE = "s.a and not s.a or s.b and not s.b"


def chart(name, chance):
    pick, parent = chance.choice, "p" if chance.random() < 0.4 else ""
    states = [state("a", invariant=pick(INVARIANTS), entry=pick(["", "", "x := 0"]))]
    states += [state(each, parent=parent, invariant=pick(INVARIANTS), urgent=chance.random() < 0.1) for each in "bd"]
    lines, sources, targets = ["* -> a"], "abd" + parent, "abd"
    if parent:
        states += [state("p", invariant=pick(INVARIANTS), exit=pick(["", "y := 0"])), state("h", "history", "p")]
        lines, targets = [*lines, "*p -> b"], "abdph"
    if chance.random() < 0.3:
        test = pick(["s.a", "x < 2", "f.v == 1"])
        lines += [f"c -> {pick(targets)}: [{test}] / {pick(STEPS)}", f"c -> {pick(targets)}: [not ({test})]"]
        states, targets = [*states, state("c", "choice")], targets + "c"
    for source in (*"abd", *chance.choices(sources, k=chance.randrange(3))):
        trigger = pick(["", "", f"{name}_event", "ping", "after 1s", "after 2s"])
        lines.append(f"{source} -> {pick(targets)}: {trigger} [{pick(GUARDS)}] / {pick(STEPS)}")
    return machine(name, *lines, states=states)


@seeded(8)
@given(seed=st.integers(0, 10**9))
def test_slicing_forgetting_and_loose_inputs_change_no_answer(pool, seed):
    chance = random.Random(seed)
    parts = [*DECLARED, *(chart(name, chance) for name in "mk"[: chance.choice([1, 1, 2])])]
    for serial in range(chance.randrange(3)):
        parts.append(rule(f"r{serial}", chance.choice(["s.a", "not s.a", "m is b"]), f"f.v := {chance.randrange(2)}"))
    claims = ["never m is d and x > 2", "eventually m is d", "m is b leads to m is a"]
    deadline = "m is b leads to m is a{} within 3s"
    inputs_stored = statuses(pool, *parts, deadline.format(""), deadline.format(f" or {NEVER_TRUE}"))
    assert set(inputs_stored) != {"holds", "violated"}
    for claim, status in zip(claims, statuses(pool, *parts, *claims), strict=True):
        is_wait = not claim.startswith("never")
        whole = project(*parts, f"{claim} or {NEVER_TRUE}", search=SearchOptions(depth=None if is_wait else 8))
        assert {status, decide(pool, whole, seconds=30, strategy=Strategy() if is_wait else UNREDUCED).status} != {
            "holds",
            "violated",
        }
