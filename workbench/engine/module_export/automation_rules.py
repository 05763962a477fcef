"""The rewrite rules of an exported module for automations, their timers and the calendar, and its time step."""

from collections.abc import Iterator
from fractions import Fraction
from math import gcd, lcm
from typing import Literal, NamedTuple

from workbench.engine.network import Network, Store
from workbench.ir.commands import Command
from workbench.ir.lower.calendar import Calendar
from workbench.ir.tasks import ZERO
from workbench.model.expressions import Compare, Expr, Value, Var, all_of, any_of, negation, number, variables_in, walk
from workbench.model.plain import PlainStep, branch
from workbench.model.steps import Write


class _Phase(NamedTuple):
    label: str
    is_current: Expr
    tick: Command
    invariant: Expr


class AutomationRules:
    """Writes automations as guarded rewrite rules.

    What `AutomationSources` decides from a store is here a part of each guard.
    """

    def __init__(self, network: Network) -> None:
        sources = network.automations
        self._tasks = sources.automations.tasks if sources else []
        self._timers = sources.automations.timers if sources else []
        self._phases = list(_phases(sources.calendar)) if sources else []
        self._ticking = any_of(all_of([each.is_current, each.tick.guard]) for each in self._phases)
        flags = dict.fromkeys(task.flag for task in self._tasks if task.flag)
        self.idle = all_of(Compare("==", flag, ZERO) for flag in flags)

    def rules(self) -> Iterator[tuple[str, Command]]:
        """The commands, each with its label. Those of automations without a trigger are among the network's own."""
        for task in self._tasks:
            if task.kind != "lazy":
                yield task.name, _guarded(task.command, *([Compare("!=", task.flag, ZERO)] if task.flag else []))
        for timer in self._timers:
            is_running = Compare("==", timer.control, timer.running)
            yield timer.name, _guarded(timer.expiry, is_running, *([negation(self._ticking)] if timer.clock else []))
        for label, is_current, tick, _ in self._phases:
            yield label, _guarded(tick, is_current)

    def from_outside(self, command: Command) -> Command:
        """Guards a command from outside, so that it comes neither in a cascade nor at a deadline."""
        return _guarded(command, self.idle, negation(self._ticking), self._within_timers("<"))

    @property
    def invariant(self) -> Expr:
        ends = (any_of([negation(each.is_current), each.invariant]) for each in self._phases)
        return all_of([self._within_timers("<="), *ends])

    def stopped(self, rates: dict[Var, Var]) -> Iterator[PlainStep]:
        """The steps that keep the clock of a timer still while it does not run, so that the states are few."""
        for clock in dict.fromkeys(each.clock for each in self._timers if each.clock in rates and each.clock):
            running = any_of(Compare("==", each.control, each.running) for each in self._timers if each.clock == clock)
            yield branch(running, [], [Write(rates[clock], ZERO), Write(clock, ZERO)])

    def _within_timers(self, operator: Literal["<", "<="]) -> Expr:
        return all_of(
            any_of([Compare("!=", each.control, each.running), Compare(operator, each.clock, number(each.seconds))])
            for each in self._timers
            if each.clock and each.seconds is not None
        )


def time_step(network: Network, store: Store) -> Fraction:
    """Half the largest time that divides all that clocks start at or are compared with, to land on and between them."""
    clocks = set(network.of_type("clock"))
    tests = (node for each in network.conditions for node in walk(each) if isinstance(node, Compare))
    nodes = [node for test in tests if not clocks.isdisjoint(variables_in(test)) for node in walk(test)]
    known = (store[network.encoder.index(var)] for var in (*clocks, *nodes) if isinstance(var, Var))
    values = [*(each for each in nodes if isinstance(each, Value)), *map(network.encoder.read, filter(None, known))]
    amounts = [Fraction(each.data) for each in values if each.is_number]
    dials = network.automations.calendar.dials.values() if network.automations else ()
    amounts += [Fraction(mark) for dial in dials for mark in (*dial.marks, dial.period)]
    common = Fraction(gcd(*(each.numerator for each in amounts)), lcm(*(each.denominator for each in amounts)))
    return common / 2 or Fraction(1)


def _phases(calendar: Calendar) -> Iterator[_Phase]:
    for origin, dial in calendar.dials.items():
        for mark in dial.marks:
            is_current = Compare("==", calendar.phases[origin], number(mark))
            tick, invariant = calendar.tick(origin, mark), calendar.invariant(origin, mark)
            yield _Phase(f"{origin} plus {dial.end_of(mark)}", is_current, tick, invariant.guard)


def _guarded(command: Command, *tests: Expr) -> Command:
    return Command("transition", all_of([*tests, command.guard]), command.steps)
