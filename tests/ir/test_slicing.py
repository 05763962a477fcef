"""A property has the same answer on its slice as on the whole project."""

import asyncio
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.automations import effect, rule
from tests.oracles.values import seeded
from tests.sketch import call, machine, project, state, statuses, variable, verified
from workbench.checks.property_decisions import decided
from workbench.checks.validation import problems_in
from workbench.ir.lower.unknown_tracking import unknowns_in
from workbench.ir.slicing import Slicer
from workbench.workers.searches import Decide, Strategy

FLAGS = ("a.p", "a.q", "a.r")


class RandomProject:
    """A few rules, machines and effects over few variables, so that some bear on the property and some do not.

    An automation is woken only by what comes before its target in FLAGS, so every cascade ends.
    """

    def __init__(self, seed):
        chance = self._chance = random.Random(seed)
        self._rare = chance.sample(("s.mode == 'day'", "env.time_of_day >= 22:00", "env.lux > 5", "unknown('u')"), 1)
        self._has_machine = chance.random() < 0.5
        self.may_lock_time = False
        declared = [
            *(variable(name, "boolean", "false") for name in FLAGS),
            variable("s.on", "boolean", chance.choice((None, "false"))),
            variable("s.door", "boolean", "false", input=True),
            variable("s.mode", "enumeration", values=("day", "night")),
            variable("env.lux", "number", 0),
            variable("x", "clock"),
        ]
        rules = [self._rule(f"r{serial}") for serial in range(chance.randint(1, 4))]
        machines = [self._machine()] if self._has_machine else []
        effects = dict.fromkeys(self._effect() for _ in range(chance.choice((0, 0, 1, 2))))
        self.project = project(*declared, *rules, *machines, self._claim(), effects=effects)

    def _atom(self):
        states = ["m is b"] * self._has_machine
        atom = self._chance.choice((*FLAGS, "s.on", "s.door", *self._rare, *self._rare, *states))
        return atom if self._chance.random() < 0.7 else f"not {atom}"

    def _write(self, targets=FLAGS):
        if "env.lux > 5" in self._rare and self._chance.random() < 0.3:
            return "env.lux := 0"
        return f"{self._chance.choice(targets)} := {self._chance.choice(('true', 'true', 'false'))}"

    def _rule(self, name):
        chance = self._chance
        if chance.random() < 0.4:
            return rule(name, "", self._write(), self._atom())
        at = chance.randrange(len(FLAGS))
        watched = chance.choice(("s.on", "s.door", *FLAGS[:at]))
        triggers = ("event e", f"{watched} changes", f"{watched} becomes true for 5s", "at 07:00")
        on = chance.choice((*triggers, *["unknown('t') becomes true"] * ("unknown('u')" in self._rare)))
        steps = [self._write(FLAGS[at:]), *chance.choice(([], [], ["wait 10s"], ["invoke heater.run"]))]
        chance.shuffle(steps)
        return rule(name, on, "; ".join(steps), self._atom() if chance.random() < 0.3 else "")

    def _machine(self):
        chance = self._chance
        guard, write = f"[{self._atom()}]", f" / {self._write()}" * (chance.random() < 0.5)
        kind = chance.choice(("go", "", "at once", "after 5s", "choice", "invariant", "entry"))
        if kind == "choice":
            guard = chance.choice(("s.on", "s.door"))
            lines = f"a -> c: go [{guard}]", f"c -> b: [not {guard}]{write}", f"c -> a: [{guard}]"
            return machine("m", "* -> a", *lines, states=[state("c", "choice")])
        self.may_lock_time = kind == "invariant"
        first = state("a", invariant="x <= 3" * self.may_lock_time, entry="if s.on { a.r := true }" * (kind == "entry"))
        trigger = "" if kind in ("invariant", "entry") else kind
        return machine("m", "* -> a", f"a -> b: {trigger} {guard}{write}", states=[first])

    def _effect(self):
        chance = self._chance
        cause = chance.choice(("s.on := true", "s.door := true", "a.p := true", "a.q := true", "invoke heater.run"))
        changes = (("raises", "env.lux"), ("sets", "env.lux", "0"), ("sets", "a.r", "true"))
        return effect(cause, *chance.choice(changes if "env.lux > 5" in self._rare else changes[2:]))

    def _claim(self):
        one, other = self._atom(), self._atom()
        unset = "not s.mode == 'day' and not s.mode == 'night'"
        claims = (f"never {one} and {other}", f"reachable {one}", f"eventually {one}", f"{one} leads to {other}")
        odd = (f"{one} leads to {other} within 7s", f"never {unset}", *["no deadlock"] * self._has_machine)
        return self._chance.choice((*claims, *claims, *odd))


def answer(pool, part, claim):
    """None if it is undecided. These searches all end, so the time is only a backstop."""
    decision = asyncio.run(decided(pool, Decide(part, claim, 120, strategy=Strategy(splitting=False)), None))
    if decision.result.status != "unverified":
        return "possible" if decision.unknowns else decision.result.status
    assert decision.undecided.reason in ("possible", "unsupported")
    return "possible" if decision.undecided.reason == "possible" else None


def answers(pool, seed):
    whole = RandomProject(seed).project
    assert not problems_in(whole)
    (claim,) = whole.properties
    part = Slicer(whole).for_property(claim)
    on_slice, on_whole = answer(pool, part, claim), answer(pool, whole, claim)
    # An unknown that has no bearing on the property can still keep an endless run from being certain.
    if (on_slice, on_whole) == ("violated", "possible") and unknowns_in(part, claim) != unknowns_in(whole, claim):
        return on_slice, on_slice
    return on_slice, on_whole


def test_a_slice_gives_the_answer_of_the_whole(pool):
    undecided = []

    @seeded(80)
    @given(seed=st.integers(0, 10**9))
    def compare(seed):
        sliced, whole = answers(pool, seed)
        undecided.append(None in (sliced, whole))
        assert sliced == whole or undecided[-1]

    compare()
    assert sum(undecided) <= len(undecided) // 20


FLAG, LUX, CLOCK = variable("a.p", "boolean", "false"), variable("env.lux", "number", 10), variable("x", "clock")
LATE = rule("late", "event e", "wait 10s; a.p := true")


def test_the_calendar_runs_for_a_slice_without_automations(pool):
    claims = "eventually env.time_of_day >= 22:00", "reachable env.time_of_day < 0"
    assert statuses(pool, FLAG, LATE, *claims) == ["holds", "violated"]


def test_a_wait_does_not_end_after_an_invariant_has_stopped_time(pool):
    stuck = machine("m", "* -> a", "a -> b: [x > 5]", states=[state("a", invariant="x <= 3"), state("b", "final")])
    assert statuses(pool, FLAG, CLOCK, LATE, stuck, "reachable a.p") == ["violated"]


@pytest.mark.parametrize("dimming", [rule("dim", "event e", "env.lux := 0"), rule("dim", "", "env.lux := 0", "s.dim")])
def test_the_effect_of_an_input_reaches_a_reading_that_rules_write(pool, dimming):
    lights = effect("lamp.on := true", "raises", "env.lux")
    assert statuses(pool, LUX, dimming, "never env.lux > 15") == ["holds"]
    assert statuses(pool, LUX, dimming, "never env.lux > 15", effects=[lights]) == ["violated"]


TIMER = machine("timer", "* -> running", "running -> done: after 5s", states=[state("done", "final")])
CHOICES = [state("c", "choice"), state("d", "choice")]
ENDLESS = {
    "eager transitions": machine("m", "* -> a", "a -> c: go", "c -> d: at once", "d -> c: at once"),
    "a raised event": machine("m", "* -> a", "a -> c: go / raise again", "c -> c: again / raise again"),
    "choices": machine("m", "* -> a", "a -> c: go", "c -> d", "d -> c", states=CHOICES),
    "an automation": rule("flip", "event e; a.p changes", "if a.p { a.p := false } else { a.p := true }"),
}


@pytest.mark.parametrize("endless", ENDLESS.values(), ids=ENDLESS)
def test_an_instant_that_never_ends_holds_up_a_machine_that_it_shares_nothing_with(pool, endless):
    drawn = project(FLAG, TIMER, endless, "eventually timer is done", severities=(("loop", "warning"),))
    (error,) = (each for each in verified(pool, drawn).findings if each.severity == "error")
    assert error.kind == "property_violated"
    assert call(pool, "example", drawn, error)


def test_a_wait_does_not_end_beside_a_machine_that_never_rests(pool):
    spinning = machine("m", "* -> a", "a -> b: at once", "b -> a: at once")
    assert statuses(pool, FLAG, LATE, spinning, "reachable a.p") == ["violated"]


def test_machines_whose_eager_transitions_come_to_rest_stay_out_of_the_slice(pool):
    lines = "* -> off", "off -> on: at once [room{0}.cold]", "on -> off: at once [not room{0}.cold]"
    heaters = [machine(f"m{serial}", *(line.format(serial) for line in lines)) for serial in range(24)]
    assert statuses(pool, TIMER, *heaters, "eventually timer is done") == ["holds"]


def test_an_unknown_guard_is_no_sure_end_of_an_instant(pool):
    lines = "* -> a", "a -> c: go", "c -> c: at once", "c -> a: at once [unknown('u')]"
    assert statuses(pool, TIMER, machine("m", *lines), "eventually timer is done") == ["unverified"]


@pytest.mark.parametrize(("guard", "status"), [("s.on", "unverified"), ("not a.p", "holds")])
def test_a_machine_that_is_caught_in_a_choice_holds_up_the_others(pool, guard, status):
    lines = "* -> a", "a -> c: go", "c -> a: [a.p] / a.p := false", f"c -> a: [{guard} and not a.p]"
    caught = machine("m", *lines, states=CHOICES[:1])
    assert statuses(pool, FLAG, TIMER, caught, "eventually timer is done") == [status]
